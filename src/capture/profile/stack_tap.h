/* Lets another thread have the next stack that the ptrace source samples of one thread. A thread can have
 * only one tracer, so without perf events that is the only way to the stack of a profiled one that is
 * running. */
#ifndef CAPTURE_PROFILE_STACK_TAP_H
#define CAPTURE_PROFILE_STACK_TAP_H

#include "capture/profile/stack.h"

struct stack_tap {
    pthread_mutex_t turn; /* Held by the one thread that waits. */
    pthread_mutex_t lock; /* For the rest. */
    pthread_cond_t filled;
    int32_t tid; /* Whose stack is wanted; 0 for none, and once `copy` has it. */
    void *memory;
    size_t capacity;
    struct stack_copy copy;
};

#define STACK_TAP_IDLE                                                                                       \
    ((struct stack_tap){.turn = PTHREAD_MUTEX_INITIALIZER,                                                   \
                        .lock = PTHREAD_MUTEX_INITIALIZER,                                                   \
                        .filled = PTHREAD_COND_INITIALIZER})

/* For the thread that samples. */
void stack_tap_offer(struct stack_tap *tap, int32_t tid, const struct stack_copy *copy);
/* Waits a moment for a sample, and copies it into `memory`. Without one, the result has no registers. */
struct stack_copy stack_tap_take(struct stack_tap *tap, int32_t tid, void *memory, size_t capacity);

#endif
