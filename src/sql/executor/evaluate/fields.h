/* Reads the store's columns, for any rows in any order. */
#ifndef SQL_EXECUTOR_EVALUATE_FIELDS_H
#define SQL_EXECUTOR_EVALUATE_FIELDS_H

#include "sql/executor/context.h"

/* At most VECTOR_ROWS rows of a table. NO_ROW reads as NULL. */
struct row_choice {
    const uint32_t *rows;
    uint32_t count;
    bool rises; /* Strictly, and without NO_ROW. */
};

void fields_read_column(const struct column *column, struct row_choice choice, int64_t *cells);
void fields_read(struct exec_context *context, const struct sql_field *field, struct row_choice choice,
                 struct exec_vector *out);

#endif
