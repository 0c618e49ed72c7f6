/* A result as one Parquet file. */
#include "db/result.h"
#include "export/parquet/table.h"

/* In a column of texts, the cell of a number is the complement of its row. */
static void read_cells(const void *source, uint32_t first, uint32_t count, int64_t *cells) {
    const struct result_column *column = source;
    memcpy(cells, column->cells.items + first, count * sizeof *cells);
    for (uint32_t row = first; column->types.count && row < first + count; row++) {
        const weft_type type = result_cell_type(column, row);
        if (type != WEFT_TYPE_NULL && column->type == WEFT_TYPE_REAL)
            cells[row - first] = cell_of_real(result_cell_real(column, row));
        else if (type != WEFT_TYPE_NULL && type < WEFT_TYPE_TEXT && column->type >= WEFT_TYPE_TEXT)
            cells[row - first] = ~(int64_t)row;
    }
}

static struct text text_of_cell(const void *source, int64_t cell, struct buffer *scratch) {
    const struct result_column *column = source;
    return cell >= 0 ? column->result->texts.items[cell] : result_cell_text(column, (uint32_t)~cell, scratch);
}

weft_status result_write_parquet(const weft_result *result, const char *path, weft_error *err) {
    VEC(struct parquet_field) fields = {0};
    struct output *output = NULL;
    weft_status status = WEFT_OK;
    for (int i = 0; i < result->column_count && status == WEFT_OK; i++) {
        const struct result_column *column = &result->columns[i];
        const enum field_type type = column->type >= WEFT_TYPE_TEXT   ? FIELD_TEXT
                                     : column->type == WEFT_TYPE_REAL ? FIELD_REAL
                                                                      : FIELD_INT;
        if (column->type == WEFT_TYPE_INT && column->types.count) /* Only the least integer causes that. */
            for (uint32_t row = 0; row < result->rows && status == WEFT_OK; row++)
                if (column->cells.items[row] == CELL_NULL && column->types.items[row] == WEFT_TYPE_INT)
                    status = error_set(err, WEFT_ERR_LIMIT, path, -1,
                                       "Weft cannot write the least 64-bit integer, which the column %s has",
                                       column->name);
        if (!vec_push(&fields, (struct parquet_field){column->unique_name, type, column, read_cells,
                                                      text_of_cell, column->type == WEFT_TYPE_BLOB}))
            status = error_nomem(err);
    }
    if (status == WEFT_OK)
        status = output_open(path, &output, err);
    if (status == WEFT_OK &&
        !parquet_write_table(&(struct field_table){"result", result->rows, fields.count, fields.items},
                             output))
        status = error_nomem(err);
    if (status == WEFT_OK)
        status = output_commit(output, err);
    else
        output_abort(output);
    vec_free(&fields);
    return status;
}
