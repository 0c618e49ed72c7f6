/* Makes a file's kernel tracker, and the refs that it gives out. */
#include "model/kernel/tracker.h"

struct kernel_tracker *kernel_tracker_create(struct model *model) {
    struct kernel_tracker *tracker = mem_zeroed(1, sizeof *tracker);
    if (!tracker) {
        model_fail_space(model);
        return NULL;
    }
    struct space *space = model_space(model);
    tracker->model = tracker->lives.model = tracker->sched.model = model;
    tracker->queue.sorter.arena = &model->staging;
    arena_init(&tracker->queue.long_bodies, space);
    tracker->markers.list.space = tracker->markers.indexes.space = tracker->markers.open_async.space = space;
    tracker->binder.transactions.space = tracker->binder.transaction_ids.space = space;
    tracker->valid_ts = tracker->overwritten_ts = INT64_MIN;
    model->kernel = tracker;
    return tracker;
}

uint32_t kernel_ref(struct model *model, int64_t tid, int64_t pid, uint32_t comm) {
    struct kernel_tracker *tracker = kernel_tracker(model);
    return tracker ? lives_ref(&tracker->lives, tid, pid, comm, false) : REF_CURRENT;
}

uint32_t kernel_ref_guessed(struct model *model, int64_t tid, int64_t pid, uint32_t comm) {
    struct kernel_tracker *tracker = kernel_tracker(model);
    return tracker ? lives_ref(&tracker->lives, tid, pid, comm, true) : REF_CURRENT;
}

uint32_t kernel_ref_unsettled(struct model *model) {
    const uint32_t idle = kernel_ref(model, 0, PID_UNKNOWN, STRING_NONE);
    if (idle == REF_CURRENT)
        return idle;
    struct kernel_lives *lives = &model->kernel->lives;
    const struct kernel_ref copy = lives->refs.items[idle - 1];
    return model_require(model, vec_push(&lives->refs, copy)) ? (uint32_t)lives->refs.count : REF_CURRENT;
}

void kernel_ref_settle(struct model *model, uint32_t unsettled, uint32_t ref) {
    if (unsettled != REF_CURRENT && ref != REF_CURRENT)
        model->kernel->lives.refs.items[unsettled - 1] = model->kernel->lives.refs.items[ref - 1];
}
