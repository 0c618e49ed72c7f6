/* How rows move. A feed makes batches and a sink takes them, on all cores. The feed's work is cut into
 * numbered jobs, and its rows have one order, that of the jobs, however the threads share those out. */
#ifndef SQL_EXECUTOR_FEED_H
#define SQL_EXECUTOR_FEED_H

#include "sql/executor/batch.h"

#define FEED_JOB_ROWS (16 * CHUNK_ROWS)

/* Each kind of sink and of feed begins with one of these. */
struct exec_sink {
    /* The batch is not empty, and the sink may change it. */
    void (*take)(struct exec_sink *sink, struct exec_worker *worker, struct exec_batch *batch);
    bool needs_order;    /* One thread must give it all rows. */
    atomic_bool is_full; /* It wants no more. Relaxed: that only saves work. */
};

struct exec_feed {
    void (*run_job)(const struct exec_feed *feed, struct exec_worker *worker, struct exec_sink *sink);
    size_t jobs;
    uint64_t slots;   /* Those of its sources. */
    int order_slot;   /* Its rows never fall. It is POSITION_SLOT or one of `slots`. */
    bool is_small;    /* Threads would cost more than they save. */
    bool knows_count; /* Of its rows, */
    uint64_t count;   /* which is this. */
};

/* Returns exec_goes_on. */
bool exec_feed_run(struct exec_context *context, const struct exec_feed *feed, struct exec_sink *sink);

static inline bool exec_sink_wants_more(struct exec_context *context, const struct exec_sink *sink) {
    return !atomic_load_explicit(&sink->is_full, memory_order_relaxed) && exec_goes_on(context);
}

static inline size_t exec_jobs_for(uint64_t rows) {
    return (rows + FEED_JOB_ROWS - 1) / FEED_JOB_ROWS;
}

/* The rows of one job, of a feed that has so many. */
static inline struct rows exec_job_rows(size_t job, uint32_t rows) {
    const uint32_t first = (uint32_t)job * FEED_JOB_ROWS;
    return (struct rows){first, first + MIN(FEED_JOB_ROWS, rows - first)};
}

#endif
