/* Numbers in the machine's byte order, from any address. */
#ifndef BASE_WORD_H
#define BASE_WORD_H

#include <stdint.h>
#include <string.h>

#include "base/mem.h"

ALWAYS_INLINE uint64_t load_word(const char *at) {
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return word;
}

ALWAYS_INLINE int32_t load_int32(const void *at) {
    int32_t value;
    memcpy(&value, at, sizeof value);
    return value;
}

#endif
