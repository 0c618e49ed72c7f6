/* A stand-in for real work, for the examples with a planted cause. */
#ifndef EXAMPLES_WORK_H
#define EXAMPLES_WORK_H

#include <stdint.h>
#include <time.h>

static inline int64_t thread_cpu_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

/* Uses that much CPU time, however fast or busy the machine is. */
static inline void work_for_us(int64_t us) {
    const int64_t until = thread_cpu_us() + us;
    while (thread_cpu_us() < until)
        continue;
}

#endif
