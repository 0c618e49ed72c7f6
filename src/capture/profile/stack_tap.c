/* See stack_tap.h. */
#include "capture/profile/stack_tap.h"

#include <time.h>

/* A thread that waits for a CPU on a busy machine gets one by then. */
#define PATIENCE_NS (150 * NS_PER_MS)

void stack_tap_offer(struct stack_tap *tap, int32_t tid, const struct stack_copy *copy) {
    pthread_mutex_lock(&tap->lock);
    if (tap->tid == tid) {
        tap->copy = *copy;
        tap->copy.memory = (struct text){tap->memory, MIN(copy->memory.length, tap->capacity)};
        memcpy(tap->memory, copy->memory.data, tap->copy.memory.length);
        tap->tid = 0;
        pthread_cond_signal(&tap->filled);
    }
    pthread_mutex_unlock(&tap->lock);
}

struct stack_copy stack_tap_take(struct stack_tap *tap, int32_t tid, void *memory, size_t capacity) {
    pthread_mutex_lock(&tap->turn);
    pthread_mutex_lock(&tap->lock);
    tap->tid = tid;
    tap->memory = memory;
    tap->capacity = capacity;
    tap->copy = (struct stack_copy){0};
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    const int64_t ns = now.tv_nsec + PATIENCE_NS;
    const struct timespec deadline = {now.tv_sec + ns / NS_PER_S, ns % NS_PER_S};
    while (tap->tid && pthread_cond_timedwait(&tap->filled, &tap->lock, &deadline) == 0)
        continue;
    tap->tid = 0;
    const struct stack_copy copy = tap->copy;
    pthread_mutex_unlock(&tap->lock);
    pthread_mutex_unlock(&tap->turn);
    return copy;
}
