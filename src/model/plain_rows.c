/* The rows of plain tables. They wait until their file ends, since only then is its shift known. */
#include <assert.h>

#include "model/trackers.h"
#include "store/reorder.h"

void model_add_row(struct model *model, enum table_id table, const int64_t *cells) {
    const struct table_spec *spec = schema_table(table);
    assert(schema_is_plain(spec) && !spec->is_grouped);
    for (int column = 0; column < spec->stored_count; column++)
        if (spec->columns[column].role == HOLDS_TIME && cells[column] != CELL_NULL &&
            !model_reach_inline(model, cells[column]))
            return;
    const struct schema_timing timing = schema_timing(spec);
    if (timing.duration_column != NO_COLUMN && cells[timing.time_column] != CELL_NULL &&
        cells[timing.duration_column] > 0 &&
        !model_reach_inline(model, cells[timing.time_column] +
                                       MIN(cells[timing.duration_column], TIME_LIMIT_NS + 1)))
        return;
    model->plain_cells[table].space = model_space(model);
    for (int column = 0; column < spec->stored_count && model_ok(model); column++)
        model_require(model, vec_push(&model->plain_cells[table], cells[column]));
}

void plain_rows_end_file(struct model *model) {
    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        const struct table_spec *spec = schema_table(table);
        for (size_t at = 0; at < model->plain_cells[table].count; at += (size_t)spec->stored_count) {
            int64_t *cells = model->plain_cells[table].items + at;
            for (int column = 0; column < spec->stored_count; column++) {
                if (spec->columns[column].role == HOLDS_TIME)
                    cells[column] = shifted_time(model, model_file_id(model), cells[column]);
                else if (spec->columns[column].role == HOLDS_ARG_SET && cells[column] == ARGS_NONE)
                    cells[column] = CELL_NULL;
            }
            table_writer_add(model_writer(model, table), cells);
        }
        vec_free(&model->plain_cells[table]);
    }
}

static bool end_chunk_with_files(struct store *store, enum table_id table, struct schema_timing timing,
                                 uint32_t index) {
    const struct column *column = store_column(store, table, timing.duration_column);
    const struct chunk *chunk = column_chunk(column, index);
    if (chunk->min >= 0 || chunk->min == CELL_NULL)
        return true;
    const uint32_t first = index << CHUNK_SHIFT, count = MIN(column->rows - first, CHUNK_ROWS);
    int64_t durs[CHUNK_ROWS];
    column_read(column, first, count, durs);
    for (uint32_t i = 0; i < count; i++) {
        const int64_t ts = durs[i] == -1 ? store_get(store, table, timing.time_column, first + i) : CELL_NULL;
        const int64_t end_ts = ts == CELL_NULL ? INT64_MAX : store_unfinished_end_ts(store, table, first + i);
        if (end_ts < store_end_ts(store))
            durs[i] = MAX(end_ts, ts) - ts;
    }
    return table_seal_chunk(&store->tables[table], timing.duration_column, index, durs);
}

static void order_tables(struct model *model) {
    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        const struct table_spec *spec = schema_table(table);
        if (schema_is_plain(spec) && spec->is_ordered && !spec->is_grouped)
            model_require(model, table_reorder(&model->store->tables[table], schema_find_owner(spec),
                                               spec->order_column));
    }
}

void plain_rows_finish(struct model *model) {
    order_tables(model);
    for (enum table_id table = 0; model->files.count > 1 && table < TABLE_COUNT; table++) {
        const struct schema_timing timing = schema_timing(schema_table(table));
        if (!schema_is_plain(schema_table(table)) || timing.duration_column == NO_COLUMN)
            continue;
        for (uint64_t row = 0; row < store_rows(model->store, table); row += CHUNK_ROWS)
            model_require(model,
                          end_chunk_with_files(model->store, table, timing, (uint32_t)(row >> CHUNK_SHIFT)));
    }
}
