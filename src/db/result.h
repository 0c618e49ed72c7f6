/* A query's whole result, column by column. It owns all its memory, so it outlives its database.
 *
 * In SQL each cell has its own type, while Arrow and Parquet want one for a column. So a result is read to
 * its end before it is written in those. */
#ifndef DB_RESULT_H
#define DB_RESULT_H

#include <weft/db.h>

#include "base/vec.h"
#include "store/column.h"

struct result_column {
    const struct weft_result *result;
    const char *name;
    const char *unique_name; /* The same, with "_1" or the like if an earlier column has that name. */
    /* The one type that can hold all its cells. A real can hold an integer, a text a number, and a blob
     * anything. */
    weft_type type;
    /* An integer, the bits of a real, or the place of a text or a blob in `texts`; CELL_NULL for NULL. */
    VEC(int64_t) cells;
    /* Each cell's weft_type. It is empty as long as `type` and the cells tell that. */
    VEC(uint8_t) types;
};

struct weft_result {
    atomic_uint users; /* Arrow's streams and arrays point into it. */
    struct space *space;
    struct arena arena;
    VEC(struct text) texts; /* Each is there once, with a NUL after it. */
    uint32_t rows;
    int column_count;
    struct result_column *columns;
};

/* Each call needs a weft_result_close of its own. Any thread may make either. */
weft_result *result_share(const weft_result *result);

static inline weft_type result_cell_type(const struct result_column *column, uint32_t row) {
    if (column->types.count)
        return column->types.items[row];
    return column->cells.items[row] == CELL_NULL ? WEFT_TYPE_NULL : column->type;
}

/* These two give a cell that is not NULL in the type of its column. A number's text lies in `scratch`. */
double result_cell_real(const struct result_column *column, uint32_t row);
struct text result_cell_text(const struct result_column *column, uint32_t row, struct buffer *scratch);

/* Writes one Parquet file, whole or not at all; see output_open for the path. */
weft_status result_write_parquet(const weft_result *result, const char *path, weft_error *err);

#endif
