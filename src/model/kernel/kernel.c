/* The end of a file: applies its kernel events, and frees what they needed. */
#include "model/kernel/kernel.h"

#include "model/kernel/profile_records.h"

void kernel_destroy(struct model *model) {
    struct kernel_tracker *tracker = model->kernel;
    if (!tracker)
        return;
    sorter_free(&tracker->queue.sorter);
    arena_clear(&tracker->queue.long_bodies);
    lives_free(&tracker->lives);
    sched_free(&tracker->sched);
    marker_table_free(&tracker->markers);
    kernel_calls_free(&tracker->calls);
    binder_free(&tracker->binder);
    map_free(&tracker->tracepoint_names);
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
            kernel_calls_end(&tracker->calls, model);
            lives_end(&tracker->lives);
            kernel_add_process_lives(tracker);
            sched_write(&tracker->sched, vec_last(&model->files)->shift_ns);
        }
    }
    kernel_destroy(model);
}
