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

/* ---- A row of android_logs ---- */

struct log_body {
    int32_t priority;
    uint32_t tag, message;
};

static void apply_log(struct kernel_tracker *tracker, const struct kernel_record *record) {
    const struct log_body *body = record->body;
    const int64_t cells[LOG_STORED] = {
        [LOG_TS] = record->ts + vec_last(&tracker->model->files)->shift_ns,
        [LOG_UTID] = cell_of_row(kernel_subject_thread(tracker, record)),
        [LOG_PRIO] = body->priority,
        [LOG_TAG] = body->tag,
        [LOG_MSG] = body->message,
    };
    table_writer_add(model_writer(tracker->model, TABLE_LOG), cells);
}

static const struct kernel_kind LOG_ENTRY = {apply_log, sizeof(struct log_body), 0};

void kernel_log(struct model *model, int64_t ts, uint32_t ref, int32_t priority, uint32_t tag,
                uint32_t message) {
    kernel_enqueue(model, &LOG_ENTRY, (struct kernel_site){ts, CPU_UNKNOWN, ref},
                   &(struct log_body){priority, tag, message});
}
