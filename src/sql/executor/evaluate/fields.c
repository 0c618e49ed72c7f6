#include "sql/executor/evaluate/fields.h"

/* Unpacking this many stored cells with vector code costs as much as picking out one. */
#define CELLS_FOR_A_PICK 8
#define RECENT_TEXTS 8
#define PREFETCH_ROWS 32
#define MOST_CELLS_UNPACKED (4 * VECTOR_ROWS)

static struct rows span_of(struct row_choice choice) {
    if (choice.rises)
        return (struct rows){choice.rows[0], choice.rows[choice.count - 1] + 1};
    uint32_t first = NO_ROW;
    uint32_t end = 0;
    for (uint32_t i = 0; i < choice.count; i++) {
        first = MIN(first, choice.rows[i]);
        end = MAX(end, choice.rows[i] + 1);
    }
    return (struct rows){MIN(first, end), end};
}

static inline void prefetch_cell(const struct column *column, uint32_t row) {
    if (!column->chunks || row >= column->rows)
        return;
    const struct chunk *chunk = column_chunk(column, row >> CHUNK_SHIFT);
    if (chunk->width)
        __builtin_prefetch((const char *)chunk_data(column, chunk) +
                           (size_t)(row % CHUNK_ROWS) * chunk->width);
}

void fields_read_column(const struct column *column, struct row_choice choice, int64_t *cells) {
    const uint32_t *rows = choice.rows;
    if (!choice.count)
        return;
    if (column->spec->kind == COLUMN_ROW_ID) {
        for (uint32_t i = 0; i < choice.count; i++)
            cells[i] = rows[i] < column->rows ? (int64_t)rows[i] : CELL_NULL;
        return;
    }
    const struct rows span = span_of(choice);
    const uint32_t length = span.end - span.first;
    if (choice.rises && length == choice.count) {
        column_read(column, span.first, length, cells);
    } else if (length <= MIN(choice.count * (column->chunks ? CELLS_FOR_A_PICK : 2), MOST_CELLS_UNPACKED)) {
        int64_t all[MOST_CELLS_UNPACKED + 1];
        column_read(column, span.first, length, all);
        all[length] = CELL_NULL;
        for (uint32_t i = 0; i < choice.count; i++)
            cells[i] = all[MIN(rows[i] - span.first, length)];
    } else {
        for (uint32_t i = 0; i < choice.count; i++) {
            if (i + PREFETCH_ROWS < choice.count)
                prefetch_cell(column, rows[i + PREFETCH_ROWS]);
            cells[i] = column_get(column, rows[i]);
        }
    }
}

/* For a value that its cell does not tell. */
static struct exec_value read_slowly(struct exec_context *context, const struct sql_field *field,
                                     uint32_t row, struct buffer *scratch) {
    scratch->length = 0;
    const struct value value = field_value(field, row, scratch);
    return exec_had_memory(context, !scratch->failed) ? pool_import_value(context->pool, value)
                                                      : EXEC_NO_VALUE;
}

static bool cell_tells_value(const struct sql_field *field, int64_t cell) {
    if (field->type == COLUMN_TEXT)
        return cell > STRING_NONE || cell == CELL_NULL;
    if (field->type == COLUMN_INT)
        return cell != CELL_NULL;
    return fabs(cell_to_real(cell)) < EXACT_REAL_LIMIT;
}

static void read_untold_values(struct exec_context *context, const struct sql_field *field,
                               struct row_choice choice, struct exec_vector *out) {
    bool are_told = true;
    for (uint32_t i = 0; i < choice.count; i++)
        are_told &= cell_tells_value(field, out->cells[i]);
    if (are_told)
        return;
    struct buffer scratch = {0};
    struct recent_value {
        int64_t cell;
        struct exec_value value;
    } recent[RECENT_TEXTS] = {0};
    for (uint32_t i = 0; i < choice.count; i++) {
        const int64_t cell = out->cells[i];
        if (choice.rows[i] == NO_ROW || cell_tells_value(field, cell)) {
            vector_set(out, i, vector_get(out, i));
            continue;
        }
        struct recent_value *known = &recent[(uint64_t)cell % RECENT_TEXTS];
        if (field->type != COLUMN_TEXT || cell != known->cell || !cell)
            *known = (struct recent_value){cell, read_slowly(context, field, choice.rows[i], &scratch)};
        vector_set(out, i, known->value);
    }
    buffer_free(&scratch);
    vector_settle(out, choice.count);
}

void fields_read(struct exec_context *context, const struct sql_field *field, struct row_choice choice,
                 struct exec_vector *out) {
    fields_read_column(field->path[0], choice, out->cells);
    for (int step = 1; step < field->steps; step++) {
        uint32_t rows[VECTOR_ROWS];
        for (uint32_t i = 0; i < choice.count; i++)
            rows[i] = cell_to_row(out->cells[i]);
        fields_read_column(field->path[step], (struct row_choice){rows, choice.count, false}, out->cells);
    }
    out->type = field->type == COLUMN_INT ? EXEC_INT : field->type == COLUMN_TEXT ? EXEC_TEXT : EXEC_REAL;
    if (!field_has_cells(field))
        read_untold_values(context, field, choice, out);
}
