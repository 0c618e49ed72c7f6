/* The columns of tables that SQLite holds, such as those of CREATE PERFETTO TABLE. Each column is read out
 * when a query first needs it, and kept until a statement may have changed the table. Those of virtual tables
 * are not kept. */
#ifndef SQL_EXECUTOR_TABLE_COPIES_H
#define SQL_EXECUTOR_TABLE_COPIES_H

#include "sql/executor/context.h"

struct table_copy {
    char *name; /* With its schema. */
    int column_count;
    struct exec_column *columns;
    bool *is_read; /* For each column. */
    bool is_counted;
    uint32_t rows;
};

/* Their texts are in the pool. A zeroed one is empty. */
struct table_copies {
    VEC(struct table_copy) tables;
};

/* Gives a SOURCE_SQLITE its rows, and the columns that it uses. Returns exec_goes_on. */
bool table_copies_load(struct table_copies *copies, struct exec_context *context, struct exec_source *source);
/* Leaves them empty and usable. */
void table_copies_clear(struct table_copies *copies);

#endif
