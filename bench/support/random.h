/* Seeded pseudo-random numbers (SplitMix64) for benchmarks and tests. A seed gives the same sequence on
 * every machine. The state is any 64-bit value. */
#ifndef WEFT_BENCH_RANDOM_H
#define WEFT_BENCH_RANDOM_H

#include <stdint.h>

static inline uint64_t random_next(uint64_t *state) {
    uint64_t bits = (*state += 0x9e3779b97f4a7c15U);
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

/* A number in [0, limit); limit is not 0. */
static inline uint64_t random_below(uint64_t *state, uint64_t limit) {
    return random_next(state) % limit;
}

/* A number in [0, 1). */
static inline double random_unit(uint64_t *state) {
    return (double)(random_next(state) >> 11) / (double)(UINT64_C(1) << 53);
}

#endif
