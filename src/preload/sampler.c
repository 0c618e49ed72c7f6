/* See sampler.h. */
#include "preload/sampler.h"

#include "preload/live_set.h"

WEFT_THREAD_LOCAL_ uint64_t sampler_bytes_left;
static WEFT_THREAD_LOCAL_ uint64_t random_state; /* 0 before the thread's first allocation. */
static WEFT_THREAD_LOCAL_ uint64_t picked;       /* Where in its stretch the next picked byte is. */

static uint64_t pick(uint64_t interval) {
    random_state = wire_hash(&random_state, sizeof random_state, 0) | 1;
    return picked = (random_state >> 1) % interval;
}

/* Children that went on with their parent's picks would all make the same error. */
static void pick_anew_in_child(void) {
    sampler_bytes_left = random_state = 0;
}

__attribute__((constructor)) static void watch_for_forks(void) {
    pthread_atfork(NULL, NULL, pick_anew_in_child);
}

static uint64_t weigh(uint64_t bytes, uint64_t interval) {
    if (random_state == 0) {
        random_state = preload_ticks() ^ (uintptr_t)&random_state;
        sampler_bytes_left = pick(interval);
    }
    if (bytes / 2 >= interval)
        return bytes;
    uint64_t weight = 0;
    for (; bytes > sampler_bytes_left; weight += interval) {
        const uint64_t rest_of_stretch = interval - picked;
        sampler_bytes_left += rest_of_stretch + pick(interval);
    }
    sampler_bytes_left -= bytes;
    return weight;
}

void *sampler_take(void *memory, uint64_t bytes) {
    if (preload_wants(PRELOAD_NOT_STARTED))
        preload_start();
    if (!preload_wants(PRELOAD_HEAP | PRELOAD_NOT_STARTED))
        sampler_bytes_left = UINT64_MAX;
    const uint64_t weight =
        memory && preload_wants(PRELOAD_HEAP) ? weigh(bytes, preload.heap_interval_bytes) : 0;
    if (weight)
        live_set_add(memory, weight);
    return memory;
}
