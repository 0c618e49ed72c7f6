/* The kinds of record that each become one row, once their thread is known. */
#include "model/kernel/tracker.h"

/* ---- A row of ftrace_event ---- */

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

/* ---- A slice ---- */

struct KERNEL_SHORT_BODY slice_body {
    int64_t dur;
    uint32_t label;
};

struct slice_with_args_body {
    struct slice_body slice;
    uint32_t args;
};

static void apply_slice(struct kernel_tracker *tracker, const struct kernel_record *record) {
    const struct slice_with_args_body *body = record->body;
    const struct details details = {.label = body->slice.label,
                                    .args = record->bytes == sizeof *body ? body->args : ARGS_NONE};
    const uint32_t utid = kernel_subject_thread(tracker, record);
    if (utid != NO_ROW)
        slice_complete(tracker->model, track_of_thread(tracker->model, utid), record->ts, body->slice.dur,
                       details);
}

static const struct kernel_kind SLICE = {apply_slice, sizeof(struct slice_body), 0};
static const struct kernel_kind SLICE_WITH_ARGS = {apply_slice, sizeof(struct slice_with_args_body), 0};

void kernel_slice(struct model *model, int64_t ts, int64_t dur, uint32_t ref, uint32_t label, uint32_t args) {
    const struct kernel_site site = {ts, CPU_UNKNOWN, ref};
    const struct slice_with_args_body body = {{dur, label}, args};
    if (args == ARGS_NONE)
        kernel_enqueue(model, &SLICE, site, &body.slice);
    else
        kernel_enqueue(model, &SLICE_WITH_ARGS, site, &body);
}
