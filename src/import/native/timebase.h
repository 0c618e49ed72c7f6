/* Converts one clock's readings into another's, along straight lines between the sync points, and at the
 * rate of the whole span outside them. */
#ifndef IMPORT_NATIVE_TIMEBASE_H
#define IMPORT_NATIVE_TIMEBASE_H

#include <stdint.h>

#include "base/mem.h"

struct timebase_point {
    int64_t from, to;
};

/* Points in rising order of `from`. With one, the two clocks run at one rate; with none they are the same. */
struct timebase {
    const struct timebase_point *points;
    size_t count;
};

/* The part of the line that holds for readings from `from` to before from + span. */
struct timebase_segment {
    int64_t from, to;
    uint64_t span;
    uint64_t rate; /* With TIMEBASE_FRACTION_BITS after the point. */
};

#define TIMEBASE_FRACTION_BITS 40

struct timebase_segment timebase_find_segment(struct timebase timebase, int64_t reading);

/* Keeps in `segment`, which starts zeroed, the one that it used last. */
static inline int64_t timebase_convert(struct timebase timebase, struct timebase_segment *segment,
                                       int64_t reading) {
    if (UNLIKELY((uint64_t)reading - (uint64_t)segment->from >= segment->span))
        *segment = timebase_find_segment(timebase, reading);
    __extension__ const unsigned __int128 scaled =
        (unsigned __int128)((uint64_t)reading - (uint64_t)segment->from) * segment->rate;
    return (int64_t)((uint64_t)segment->to + (uint64_t)((scaled >> (TIMEBASE_FRACTION_BITS - 1)) + 1) / 2);
}

#endif
