/* The columns of tables that SQLite holds, such as those of CREATE PERFETTO TABLE. Each column is read out
 * when a query first needs it, and kept until a statement may have changed the table. Those of virtual tables
 * are not kept. */
#ifndef SQL_EXECUTOR_TABLE_COPIES_H
#define SQL_EXECUTOR_TABLE_COPIES_H

#include "sql/executor/context.h"

struct table_copy {
    const char *schema;
    char *name;
    int column_count;
    struct exec_column *columns;
    bool *is_read; /* For each column. */
    bool is_counted;
    uint32_t rows;
    bool is_deferred; /* SQLite's table is still empty: see create_table.h. */
};

/* Returns false when memory runs out. Free it either way. */
bool table_copy_init(struct table_copy *copy, const char *schema, struct text name, int column_count);
void table_copy_free(struct table_copy *copy);

/* Their texts are in the pool. A zeroed one is empty. */
struct table_copies {
    VEC(struct table_copy) tables;
};

/* Gives a SOURCE_SQLITE its rows, and the columns that it uses. Returns exec_goes_on. */
bool table_copies_load(struct table_copies *copies, struct exec_context *context, struct exec_source *source);
/* NULL if there is none. */
struct table_copy *table_copies_find(const struct table_copies *copies, const char *schema, const char *name);
/* Takes the copy over, in place of any of its name. There must be room for one more. */
void table_copies_replace(struct table_copies *copies, struct table_copy copy);
/* Returns SQLite's code. */
int table_copies_write_deferred(struct table_copies *copies, struct sql_connection *connection,
                                const struct exec_pool *pool);
/* These drop the copies whose tables are gone, and all that are not deferred. */
void table_copies_drop_missing(struct table_copies *copies, sqlite3 *sqlite);
void table_copies_forget(struct table_copies *copies);
void table_copies_free(struct table_copies *copies);

#endif
