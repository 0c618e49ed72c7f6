/* The sampled allocations that have not been freed, by their addresses. */
#ifndef PRELOAD_LIVE_SET_H
#define PRELOAD_LIVE_SET_H

#include "preload/preload.h"

#define LIVE_SET_BITS 19

struct live_allocation;

extern struct live_allocation *live_set_buckets[1 << LIVE_SET_BITS] __attribute__((visibility("hidden")));
extern uintptr_t live_set_mask __attribute__((visibility("hidden"))); /* 0 until something is sampled. */

/* Neighbours in the heap have neighbouring buckets, so a program that stays in its cache keeps us there too.
 */
static inline struct live_allocation **live_set_bucket(const void *memory) {
    return &live_set_buckets[((uintptr_t)memory >> 4 ^ (uintptr_t)memory >> 23) &
                             LOAD_RELAXED(&live_set_mask)];
}

/* Relaxed: whoever frees the memory has learned of it after it was added. */
static inline bool live_set_may_have(const void *memory) {
    return LOAD_RELAXED(live_set_bucket(memory)) != NULL;
}

/* These two also record the change. `weight` is how many bytes the sample stands for. */
void live_set_add(const void *memory, uint64_t weight);
/* Call it before the memory is freed. Returns its weight, or 0 if it was not sampled. */
uint64_t live_set_remove(const void *memory);

#endif
