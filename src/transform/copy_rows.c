/* Reads each row, asks whether the cut keeps it, and writes it with new ids and times. */
#include "transform/copy_rows.h"

#include "transform/copy_ids.h"

#define ROWS_AHEAD 64U

struct copier {
    struct store_copy *copy;
    int64_t move_ns;
    enum table_id table;
    const struct table_spec *spec;
    struct schema_timing timing;
    int owner_column;    /* Or NO_COLUMN. */
    uint32_t last_owner; /* Rows often have the owner of the one before, and filters are slow. */
    bool keeps_last_owner;
    int64_t cells[TABLE_MAX_COLUMNS];
    struct rows ahead; /* The rows whose cells have been read ahead, which is much faster than one by one. */
    int64_t cells_ahead[TABLE_MAX_COLUMNS][ROWS_AHEAD];
};

static bool keeps_owner(const struct copier *copier, uint32_t owner) {
    const struct store *source = copier->copy->source;
    const struct slice_filter *filter = &copier->copy->cut.filter;
    if (copier->owner_column == NO_COLUMN || (!filter->threads && !filter->processes))
        return true;
    switch (copier->spec->columns[copier->owner_column].target) {
    case TABLE_THREAD:
        return filter_keeps_thread(source, filter, owner);
    case TABLE_PROCESS:
        return !filter->threads && filter_keeps_process(source, filter, owner);
    default:
        return filter_keeps_owner(source, filter, owner);
    }
}

static struct copier copier_of(struct store_copy *copy, enum table_id table, int64_t move_ns) {
    const struct table_spec *spec = schema_table(table);
    struct copier copier = {.copy = copy,
                            .move_ns = move_ns,
                            .table = table,
                            .spec = spec,
                            .timing = schema_timing(spec),
                            .owner_column = schema_find_owner(spec),
                            .last_owner = NO_ROW};
    copier.keeps_last_owner = keeps_owner(&copier, NO_ROW);
    return copier;
}

/* A row of no file, such as the idle thread's, goes with the first. */
static bool is_of_file(const struct copier *copier, uint32_t row) {
    if (store_rows(copier->copy->source, TABLE_FILE) == 1)
        return true;
    const uint32_t file = store_file_of_row(copier->copy->source, copier->table, row);
    return (file == NO_ROW ? 0 : file) == copier->copy->file;
}

/* A row with several times is never trimmed, since what lies between them is the point of it. */
static bool keeps_times(struct copier *copier) {
    const struct schema_timing *timing = &copier->timing;
    int64_t dur = 0;
    if (timing->time_count == 0)
        return true;
    if (timing->time_count == 1) {
        const bool lasts =
            timing->duration_column != NO_COLUMN && copier->cells[timing->duration_column] != CELL_NULL;
        return copy_keeps_span(copier->copy, &copier->cells[timing->time_column],
                               lasts ? &copier->cells[timing->duration_column] : &dur);
    }
    int64_t ts = INT64_MAX, end_ts = CELL_NULL;
    for (int column = 0; column < copier->spec->stored_count; column++) {
        if (copier->spec->columns[column].role == HOLDS_TIME && copier->cells[column] != CELL_NULL) {
            ts = MIN(ts, copier->cells[column]);
            end_ts = MAX(end_ts, copier->cells[column]);
        }
    }
    dur = time_between(ts, end_ts);
    return copy_keeps_span(copier->copy, &ts, &dur);
}

/* Reads a row into `cells`, and tells whether the cut keeps it. */
static bool read_row(struct copier *copier, uint32_t row) {
    const struct table *table = &copier->copy->source->tables[copier->table];
    if (row < copier->ahead.first || row >= copier->ahead.end) {
        copier->ahead = (struct rows){row, row + MIN(ROWS_AHEAD, table->rows - row)};
        for (int column = 0; column < copier->spec->stored_count; column++)
            column_read(&table->columns[column], row, copier->ahead.end - row, copier->cells_ahead[column]);
    }
    for (int column = 0; column < copier->spec->stored_count; column++)
        copier->cells[column] = copier->cells_ahead[column][row - copier->ahead.first];
    const uint32_t owner =
        copier->owner_column == NO_COLUMN ? NO_ROW : cell_to_row(copier->cells[copier->owner_column]);
    if (owner != copier->last_owner) {
        copier->last_owner = owner;
        copier->keeps_last_owner = keeps_owner(copier, owner);
    }
    return copier->keeps_last_owner && keeps_times(copier);
}

/* What is kept whole may reach beyond the window, and its file must hold it. */
static void stretch_file(const struct copier *copier) {
    const struct schema_timing *timing = &copier->timing;
    if (timing->duration_column == NO_COLUMN || copier->cells[timing->time_column] == CELL_NULL)
        return;
    struct source_file *file = vec_last(&copier->copy->model->files);
    const int64_t ts = MAX(copier->cells[timing->time_column], -TIME_LIMIT_NS);
    file->start_ts = MIN(file->start_ts, ts);
    file->end_ts =
        MAX(file->end_ts, MIN(time_add(ts, MAX(copier->cells[timing->duration_column], 0)), TIME_LIMIT_NS));
}

/* `group`, unless it is NO_ROW, is the cell for the column that the table is grouped by. */
static void write_row(struct copier *copier, uint32_t group) {
    const struct table_spec *spec = copier->spec;
    for (int column = 0; column < spec->stored_count; column++) {
        int64_t *cell = &copier->cells[column];
        if (group != NO_ROW && column == spec->group_column)
            *cell = group;
        else if (spec->columns[column].role == HOLDS_TIME && *cell != CELL_NULL)
            *cell = time_add(*cell, copier->move_ns);
        else if (spec->columns[column].role != HOLDS_VALUE && *cell != CELL_NULL)
            *cell = copy_reference(copier->copy, &spec->columns[column], *cell);
    }
    stretch_file(copier);
    table_writer_add(model_writer(copier->copy->model, copier->table), copier->cells);
}

/* Returns the rows that the group has in the model. */
static struct rows copy_group(struct copier *copier, uint32_t owner, uint32_t new_owner) {
    const struct table_writer *writer = model_writer(copier->copy->model, copier->table);
    const struct rows rows = store_group_rows(copier->copy->source, copier->table, owner);
    const uint32_t first = writer->rows;
    for (uint32_t row = rows.first; row < rows.end; row++)
        if (read_row(copier, row))
            write_row(copier, new_owner);
    return (struct rows){first, writer->rows};
}

/* Each row is written after the groups that it heads, when it is known where those lie. */
static void copy_table(struct store_copy *copy, enum table_id table, int64_t move_ns) {
    struct copier copier = copier_of(copy, table, move_ns);
    enum table_id grouped[TABLE_COUNT];
    int grouped_count = 0;
    for (enum table_id other = 0; other < TABLE_COUNT; other++) {
        const struct table_spec *spec = schema_table(other);
        if (spec->is_grouped && spec->columns[spec->group_column].target == table)
            grouped[grouped_count++] = other;
    }
    for (uint32_t row = 0; row < store_rows(copy->source, table) && model_ok(copy->model); row++) {
        if (!is_of_file(&copier, row) || !read_row(&copier, row))
            continue;
        for (int i = 0; i < grouped_count; i++) {
            struct copier members = copier_of(copy, grouped[i], move_ns);
            const struct rows rows = copy_group(&members, row, model_writer(copy->model, table)->rows);
            copier.cells[members.spec->first_row_column] = rows.first;
            copier.cells[members.spec->first_row_column + 1] = rows.end - rows.first;
        }
        write_row(&copier, NO_ROW);
    }
}

/* Where the thread's states begin; INT64_MAX if it has none. */
static int64_t first_state_ts(const struct store *source, uint32_t utid) {
    const struct rows rows = store_thread_states(source, utid);
    return rows.first < rows.end ? store_get(source, TABLE_THREAD_STATE, STATE_TS, rows.first) : INT64_MAX;
}

/* Of the leader and its twins, the next by the time of its first state and then by its row; or NO_ROW. */
static uint32_t next_twin(const struct store_copy *copy, uint32_t leader, uint32_t after) {
    const int64_t after_ts = after == NO_ROW ? CELL_NULL : first_state_ts(copy->source, after);
    uint32_t best = NO_ROW, twin = leader;
    int64_t best_ts = INT64_MAX;
    do {
        const int64_t ts = first_state_ts(copy->source, twin);
        if ((ts > after_ts || (ts == after_ts && twin > after)) && ts != INT64_MAX &&
            (ts < best_ts || (ts == best_ts && twin < best))) {
            best = twin;
            best_ts = ts;
        }
        twin = twin_of(&copy->twins.threads, twin).next;
    } while (twin != leader);
    return best;
}

/* A thread is in one state at a time, so of what two files tell for the same time the second is left out. */
static void copy_states_of(struct copier *copier, uint32_t leader) {
    struct store_copy *copy = copier->copy;
    int64_t told_until = CELL_NULL;
    for (uint32_t utid = NO_ROW; (utid = next_twin(copy, leader, utid)) != NO_ROW;) {
        const struct rows rows = store_thread_states(copy->source, utid);
        const int64_t from_ts = told_until;
        for (uint32_t row = rows.first; row < rows.end; row++) {
            if (!read_row(copier, row))
                continue;
            int64_t *ts = &copier->cells[STATE_TS], *dur = &copier->cells[STATE_DUR];
            const int64_t end_ts = time_end(copy->source, *ts, *dur);
            if (*ts < from_ts && end_ts <= from_ts) {
                model_count(copy->model, STAT_states_told_twice, 1);
                continue;
            }
            *ts = MAX(*ts, from_ts);
            *dur = *dur < 0 ? -1 : time_between(*ts, end_ts);
            told_until = end_ts;
            write_row(copier, NO_ROW);
        }
    }
}

/* Threads head these groups, and the model writes the threads' rows. */
static void copy_thread_states(struct store_copy *copy, int64_t move_ns) {
    struct copier copier = copier_of(copy, TABLE_THREAD_STATE, move_ns);
    const struct table_writer *writer = model_writer(copy->model, TABLE_THREAD_STATE);
    for (uint32_t utid = 0; utid < store_rows(copy->source, TABLE_THREAD); utid++) {
        if (copy_cell(copy, TABLE_THREAD, THREAD_FILE_ID, utid) != copy->file ||
            twin_of(&copy->twins.threads, utid).leader != utid)
            continue;
        const uint32_t first = writer->rows;
        copy_states_of(&copier, utid);
        if (writer->rows > first) {
            struct thread *thread = thread_at(copy->model, copy_thread(copy, utid));
            thread->first_state = first;
            thread->state_count = writer->rows - first;
        }
    }
}

void copy_file_rows(struct store_copy *copy, int64_t move_ns) {
    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        if (schema_is_plain(schema_table(table)) && !schema_table(table)->is_grouped)
            copy_table(copy, table, move_ns);
    copy_thread_states(copy, move_ns);
}
