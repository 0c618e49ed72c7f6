/* Work on all cores. With one thread, or when no thread can be started, the caller does it all. */
#ifndef BASE_PARALLEL_H
#define BASE_PARALLEL_H

#include <stdbool.h>
#include <stddef.h>

#define PARALLEL_MAX_THREADS 64

/* The cores that this process may use, or WEFT_THREADS, or what parallel_set_threads last set. */
unsigned parallel_threads(void);
/* 0 returns to the default. */
void parallel_set_threads(unsigned threads);

/* Calls run once for each job in [0, jobs), handing them out in order, and waits for all.
 * `worker`, below parallel_threads(), names the thread, to index its scratch state. */
void parallel_for(size_t jobs, void (*run)(void *context, size_t job, unsigned worker), void *context);

/* A stream cut into pieces. A worker takes one piece through all three steps, so that it stays in that
 * core's cache. Reads run one at a time, and so do commits, both in stream order; a read, parses and a
 * commit overlap. */
struct pipeline {
    bool (*read)(void *context, unsigned worker); /* False: there is no further piece. */
    void (*parse)(void *context, unsigned worker);
    bool (*commit)(void *context, unsigned worker); /* False: stop, and commit nothing more. */
};

void pipeline_run(const struct pipeline *steps, void *context);

#endif
