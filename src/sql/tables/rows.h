/* Rows of values, held whole: the result of something computed. */
#ifndef SQL_TABLES_ROWS_H
#define SQL_TABLES_ROWS_H

#include "base/vec.h"
#include "store/column.h"

/* When memory runs out `failed` is set and stays set, so check it once, last. */
struct sql_rows {
    VEC(struct value) cells; /* A row after another. */
    struct arena text;
    size_t columns;
    bool failed;
};

void sql_rows_init(struct sql_rows *rows, struct space *space, size_t columns);
/* Leaves them empty and usable. */
void sql_rows_clear(struct sql_rows *rows);

/* Each adds the next cell. */
void sql_add_value(struct sql_rows *rows, struct value value); /* Its text must outlive the rows. */
void sql_add_int(struct sql_rows *rows, int64_t cell);         /* CELL_NULL is NULL. */
void sql_add_text(struct sql_rows *rows, struct text text);    /* Copies it. Without data it is NULL. */

static inline size_t sql_rows_count(const struct sql_rows *rows) {
    return rows->cells.count / rows->columns;
}

static inline const struct value *sql_rows_at(const struct sql_rows *rows, size_t row) {
    return &rows->cells.items[row * rows->columns];
}

#endif
