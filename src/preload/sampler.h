/* Picks the allocations to record, and says how many bytes each stands for.
 *
 * Think of all that a thread allocates as laid end to end, and cut into stretches of one interval. One byte
 * of each stretch is picked at random, and the allocation that holds it stands for the whole stretch. Every
 * byte has the same chance, so the estimate has no bias, and no rhythm of the program can fall in step with
 * it. An allocation of two intervals or more is always recorded, with its true size. */
#ifndef PRELOAD_SAMPLER_H
#define PRELOAD_SAMPLER_H

#include "preload/preload.h"

/* The thread's bytes before the next one that is picked. */
extern WEFT_THREAD_LOCAL_ uint64_t sampler_bytes_left __attribute__((visibility("hidden")));

/* True for nearly all allocations. For the others, call sampler_take with the result. */
static inline bool sampler_passes(uint64_t bytes) {
    if (!WEFT_LIKELY_(bytes <= sampler_bytes_left))
        return false;
    sampler_bytes_left -= bytes;
    return true;
}

/* Returns `memory`, which may be NULL. */
void *sampler_take(void *memory, uint64_t bytes);

#endif
