/* What perf.data and its text both say of threads: their samples, and when they took and left a CPU. */
#ifndef IMPORT_PERF_THREADS_H
#define IMPORT_PERF_THREADS_H

#include "model/kernel/kernel.h"

/* When and where a record was written. */
struct perf_origin {
    int64_t ts;       /* Or CELL_NULL. */
    int64_t pid, tid; /* Each may be -1. */
    uint32_t cpu;     /* Or CPU_UNKNOWN. */
    uint32_t comm;    /* A string id, or STRING_NONE. */
};

struct perf_open_state {
    uint32_t utid;
    int64_t ts;
    const char *state; /* NULL once the thread has ended. */
};

/* A zeroed one, with `model` set, is ready. */
struct perf_threads {
    struct model *model;
    /* Without CPUs the kernel's path cannot place a switch, so each thread's states are kept here. */
    VEC(struct perf_open_state) states;
    struct map state_ids;
};

struct kernel_site perf_site_of(struct model *model, const struct perf_origin *origin);
void perf_threads_add_sample(struct perf_threads *threads, const struct perf_origin *origin, uint32_t type,
                             uint32_t callsite, int64_t weight);
/* These two must come in time order. */
void perf_threads_switch(struct perf_threads *threads, const struct perf_origin *origin, bool out,
                         bool preempted);
void perf_threads_exit(struct perf_threads *threads, const struct perf_origin *origin);
/* Adds the states that never ended, and frees the rest. */
void perf_threads_finish(struct perf_threads *threads);

#endif
