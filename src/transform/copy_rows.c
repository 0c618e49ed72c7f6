/* The scheduler's tables, ftrace_event and task: their rows are copied, with new ids and times. */
#include "analysis/interval.h"
#include "transform/copy_state.h"

struct copier {
    struct store_copy *copy;
    int64_t move_ns;
    int64_t cells[TABLE_MAX_COLUMNS];
};

/* Reads a row, and tells whether it is of this file and of a thread that the cut keeps. */
static bool read_row(struct copier *copier, enum table_id table, uint32_t row, int utid_column) {
    const struct store_copy *copy = copier->copy;
    for (int column = 0; column < schema_table(table)->stored_count; column++)
        copier->cells[column] = copy_cell(copy, table, column, row);
    return filter_keeps_thread(copy->source, &copy->cut.filter, cell_to_row(copier->cells[utid_column]));
}

static void move_time(struct copier *copier, int column) {
    if (copier->cells[column] != CELL_NULL)
        copier->cells[column] = time_add(copier->cells[column], copier->move_ns);
}

/* What is kept whole may reach beyond the window, and the trace must hold it. */
static bool keeps_span(struct copier *copier, int ts_column, int64_t *dur) {
    struct model *model = copier->copy->model;
    if (!copy_keeps_span(copier->copy, &copier->cells[ts_column], dur))
        return false;
    move_time(copier, ts_column);
    model->start_ts = MIN(model->start_ts, MAX(copier->cells[ts_column], -TIME_LIMIT_NS));
    model->end_ts = MAX(model->end_ts, MIN(time_add(copier->cells[ts_column], MAX(*dur, 0)), TIME_LIMIT_NS));
    return true;
}

static void map_thread(struct copier *copier, int column) {
    copier->cells[column] = cell_of_row(copy_thread(copier->copy, copier->cells[column]));
}

static void add_row(struct copier *copier, enum table_id table) {
    const struct table_spec *spec = schema_table(table);
    for (int column = 0; column < spec->stored_count; column++)
        if (spec->columns[column].type == COLUMN_TEXT)
            copier->cells[column] = copy_string(copier->copy, copier->cells[column]);
    table_writer_add(model_writer(copier->copy->model, table), copier->cells);
}

static void copy_cpu(struct copier *copier, uint32_t ucpu) {
    struct model *model = copier->copy->model;
    const struct rows rows = store_cpu_sched(copier->copy->source, ucpu);
    const uint32_t first = model_writer(model, TABLE_SCHED)->rows;
    for (uint32_t row = rows.first; row < rows.end; row++) {
        if (!read_row(copier, TABLE_SCHED, row, SCHED_UTID) ||
            !keeps_span(copier, SCHED_TS, &copier->cells[SCHED_DUR]))
            continue;
        copier->cells[SCHED_UCPU] = model_writer(model, TABLE_CPU)->rows;
        map_thread(copier, SCHED_UTID);
        add_row(copier, TABLE_SCHED);
    }
    const int64_t cpu[CPU_STORED] = {
        [CPU_CPU] = copy_cell(copier->copy, TABLE_CPU, CPU_CPU, ucpu),
        [CPU_FILE_ID] = model_file_id(model),
        [CPU_FIRST_ROW] = first,
        [CPU_ROW_COUNT] = model_writer(model, TABLE_SCHED)->rows - first,
    };
    table_writer_add(model_writer(model, TABLE_CPU), cpu);
}

static void copy_states(struct copier *copier, uint32_t utid) {
    struct model *model = copier->copy->model;
    const struct rows rows = store_thread_states(copier->copy->source, utid);
    const uint32_t first = model_writer(model, TABLE_THREAD_STATE)->rows;
    for (uint32_t row = rows.first; row < rows.end; row++) {
        if (!read_row(copier, TABLE_THREAD_STATE, row, STATE_UTID) ||
            !keeps_span(copier, STATE_TS, &copier->cells[STATE_DUR]))
            continue;
        map_thread(copier, STATE_UTID);
        map_thread(copier, STATE_WAKER_UTID);
        add_row(copier, TABLE_THREAD_STATE);
    }
    const uint32_t count = model_writer(model, TABLE_THREAD_STATE)->rows - first;
    if (count) {
        struct thread *thread = thread_at(model, copy_thread(copier->copy, utid));
        thread->first_state = first;
        thread->state_count = count;
    }
}

/* These tables have no file of their own. A row of the idle thread, or of none, goes with the first. */
static bool is_of_file(const struct store_copy *copy, enum table_id table, int utid_column, uint32_t row) {
    const uint32_t utid = store_get_row(copy->source, table, utid_column, row);
    return MAX(copy_cell(copy, TABLE_THREAD, THREAD_FILE_ID, utid), 0) == copy->file;
}

static void copy_event(struct copier *copier, uint32_t row) {
    int64_t dur = 0;
    if (!read_row(copier, TABLE_FTRACE_EVENT, row, FTRACE_UTID) || !keeps_span(copier, FTRACE_TS, &dur))
        return;
    const uint32_t args = copy_arg_set(copier->copy, copier->cells[FTRACE_ARG_SET_ID]);
    copier->cells[FTRACE_ARG_SET_ID] = args == ARGS_NONE ? CELL_NULL : (int64_t)args;
    map_thread(copier, FTRACE_UTID);
    add_row(copier, TABLE_FTRACE_EVENT);
}

/* A task is never trimmed: its durations are the point of it. */
static void copy_task(struct copier *copier, uint32_t row) {
    if (!read_row(copier, TABLE_TASK, row, TASK_UTID))
        return;
    int64_t ts = copier->cells[TASK_POST_TS] != CELL_NULL ? copier->cells[TASK_POST_TS]
                                                          : copier->cells[TASK_DISPATCH_TS];
    int64_t dur =
        copier->cells[TASK_FINISH_TS] == CELL_NULL ? -1 : time_between(ts, copier->cells[TASK_FINISH_TS]);
    if (!copy_keeps_span(copier->copy, &ts, &dur))
        return;
    for (int column = TASK_POST_TS; column <= TASK_FINISH_TS; column++)
        move_time(copier, column);
    map_thread(copier, TASK_UTID);
    add_row(copier, TABLE_TASK);
}

void copy_file_rows(struct store_copy *copy, int64_t move_ns) {
    const struct store *source = copy->source;
    struct copier copier = {.copy = copy, .move_ns = move_ns};
    for (uint32_t ucpu = 0; ucpu < store_rows(source, TABLE_CPU); ucpu++)
        if (copy_cell(copy, TABLE_CPU, CPU_FILE_ID, ucpu) == copy->file)
            copy_cpu(&copier, ucpu);
    for (uint32_t utid = 0; utid < store_rows(source, TABLE_THREAD); utid++)
        if (copy_cell(copy, TABLE_THREAD, THREAD_FILE_ID, utid) == copy->file)
            copy_states(&copier, utid);
    for (uint32_t row = 0; row < store_rows(source, TABLE_FTRACE_EVENT); row++)
        if (is_of_file(copy, TABLE_FTRACE_EVENT, FTRACE_UTID, row))
            copy_event(&copier, row);
    for (uint32_t row = 0; row < store_rows(source, TABLE_TASK); row++)
        if (is_of_file(copy, TABLE_TASK, TASK_UTID, row))
            copy_task(&copier, row);
}
