#include "sql/executor/feed.h"

#include "base/parallel.h"

struct feed_run {
    const struct exec_feed *feed;
    struct exec_sink *sink;
    struct exec_worker workers[PARALLEL_MAX_THREADS];
};

static void run_job(void *context, size_t job, unsigned thread) {
    struct feed_run *run = context;
    struct exec_worker *worker = &run->workers[thread];
    worker->job = job;
    if (exec_sink_wants_more(worker->context, run->sink))
        run->feed->run_job(run->feed, worker, run->sink);
}

bool exec_feed_run(struct exec_context *context, const struct exec_feed *feed, struct exec_sink *sink) {
    struct feed_run run = {.feed = feed, .sink = sink};
    for (unsigned i = 0; i < PARALLEL_MAX_THREADS; i++)
        run.workers[i] = (struct exec_worker){.context = context, .thread = i};
    if (sink->needs_order || feed->is_small)
        for (size_t job = 0; job < feed->jobs; job++)
            run_job(&run, job, 0);
    else
        parallel_for(feed->jobs, run_job, &run);
    for (unsigned i = 0; i < PARALLEL_MAX_THREADS; i++)
        exec_worker_free(&run.workers[i]);
    return exec_goes_on(context);
}
