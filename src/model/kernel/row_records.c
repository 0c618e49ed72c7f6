/* The kind of record that becomes a row of ftrace_event, once its thread is known. */
#include "model/kernel/tracker.h"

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
