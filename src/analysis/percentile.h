/* Exact percentiles by nearest rank, and the buckets that narrow the search for them. */
#ifndef ANALYSIS_PERCENTILE_H
#define ANALYSIS_PERCENTILE_H

#include <stddef.h>
#include <stdint.h>

/* Which of `count` values in order, from 0, is that percentile. count is at least 1. */
static inline size_t percentile_rank(size_t count, unsigned percent) {
    const size_t reached = (count * percent + 99) / 100;
    return reached ? reached - 1 : 0;
}

/* The value that sorting would put at `rank`. Reorders the values, in linear time on average. */
int64_t percentile_select(int64_t *values, size_t count, size_t rank);

/* Durations fall into 16 buckets for each power of two, and below EXACT_BUCKETS into one each. */
#define DURATION_BUCKETS 960
#define EXACT_BUCKETS 32

static inline uint32_t duration_bucket(int64_t dur) {
    const uint32_t shift = (uint32_t)(63 ^ __builtin_clzll((uint64_t)dur | 16)) - 4;
    return shift * 16 + (uint32_t)((uint64_t)dur >> shift);
}

#endif
