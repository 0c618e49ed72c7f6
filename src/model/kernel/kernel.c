/* The life of a file's kernel tracker, and the kind of record that any event can be. */
#include "model/kernel/kernel.h"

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
    tracker->complete_ts = INT64_MIN;
    model->kernel = tracker;
    return tracker;
}

void kernel_destroy(struct model *model) {
    struct kernel_tracker *tracker = model->kernel;
    if (!tracker)
        return;
    sorter_free(&tracker->queue.sorter);
    arena_clear(&tracker->queue.long_bodies);
    lives_free(&tracker->lives);
    sched_free(&tracker->sched);
    marker_table_free(&tracker->markers);
    mem_free(tracker);
    model->kernel = NULL;
}

void kernel_end_file(struct model *model) {
    struct kernel_tracker *tracker = model->kernel;
    if (tracker && model_ok(model)) {
        lives_begin(&tracker->lives);
        tracker->sched.first_utid = tracker->lives.first_utid;
        tracker->layout = layout_choose(tracker->evidence, tracker->layout);
        if (kernel_queue_apply(tracker)) {
            if (tracker->has_switches)
                thread_at(model, IDLE_UTID)->name = model_string(model, TEXT("swapper"));
            lives_end(&tracker->lives);
            sched_write(&tracker->sched, vec_last(&model->files)->shift_ns);
        }
    }
    kernel_destroy(model);
}

uint32_t kernel_ref(struct model *model, int64_t tid, int64_t pid, uint32_t comm) {
    struct kernel_tracker *tracker = kernel_tracker(model);
    return tracker ? lives_ref(&tracker->lives, tid, pid, comm, false) : REF_CURRENT;
}

uint32_t kernel_ref_guessed(struct model *model, int64_t tid, int64_t pid, uint32_t comm) {
    struct kernel_tracker *tracker = kernel_tracker(model);
    return tracker ? lives_ref(&tracker->lives, tid, pid, comm, true) : REF_CURRENT;
}

/* ---- Any event ---- */

struct event_body {
    uint32_t args, name;
};

static void apply_event(struct kernel_tracker *tracker, const struct kernel_record *record) {
    const struct event_body *body = record->body;
    const int64_t cells[FTRACE_STORED] = {
        [FTRACE_TS] = record->ts + vec_last(&tracker->model->files)->shift_ns,
        [FTRACE_NAME] = body->name,
        [FTRACE_CPU] = record->cpu ? (int64_t)record->cpu->number : CELL_NULL,
        [FTRACE_UTID] = cell_of_row(kernel_running_thread(tracker, record)),
        [FTRACE_ARG_SET_ID] = body->args == ARGS_NONE ? CELL_NULL : body->args,
    };
    table_writer_add(model_writer(tracker->model, TABLE_FTRACE_EVENT), cells);
}

static const struct kernel_kind EVENT = {apply_event, sizeof(struct event_body), 0};

void kernel_event(struct model *model, struct kernel_site site, uint32_t name, uint32_t args) {
    kernel_enqueue(model, &EVENT, site, &(struct event_body){args, name});
}
