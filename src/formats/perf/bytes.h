/* Takes little-endian fields off the front of some bytes. Once a field is missing, the bytes' data is NULL
 * and every later field is empty or 0. */
#ifndef FORMATS_PERF_BYTES_H
#define FORMATS_PERF_BYTES_H

#include "base/text.h"

static inline struct text perf_take(struct text *rest, uint64_t bytes) {
    if (!rest->data || bytes > rest->length)
        return *rest = (struct text){0};
    const struct text taken = {rest->data, bytes};
    *rest = (struct text){rest->data + bytes, rest->length - bytes};
    return taken;
}

static inline uint64_t perf_take_number(struct text *rest, size_t bytes) {
    uint64_t number = 0;
    const struct text taken = perf_take(rest, bytes);
    if (taken.data)
        memcpy(&number, taken.data, bytes);
    return number;
}

static inline struct text perf_until_zero(struct text text) {
    return (struct text){text.data, text.data ? strnlen(text.data, text.length) : 0};
}

/* Its length in 32 bits, then the text, padded with zeros. */
static inline struct text perf_take_string(struct text *rest) {
    return perf_until_zero(perf_take(rest, perf_take_number(rest, 4)));
}

#endif
