/* CREATE TABLE ... AS SELECT on the columns.
 *
 * Putting rows into one of SQLite's tables takes far longer than finding them. So the table is made empty,
 * and its rows are kept as columns, where later queries of the executor want them anyway. They are deferred:
 * SQLite gets them only once it is to run a statement that could read or change them. */
#ifndef SQL_EXECUTOR_CREATE_TABLE_H
#define SQL_EXECUTOR_CREATE_TABLE_H

#include "sql/connection.h"

/* With `replaces`, a table of that name is dropped once the query has run. Returns false, having changed
 * nothing, to leave the statement to SQLite, as it does any other kind. Otherwise sets *code to SQLite's.
 * `account` is as for executor_answer. */
bool executor_create_table(struct sql_connection *connection, const char *sql, bool replaces,
                           struct buffer *account, int *code);
/* Gives SQLite all deferred rows. Returns its code. */
int executor_write_deferred(struct sql_connection *connection);
/* Call it after a DROP, which needs no rows. */
void executor_forget_dropped(struct sql_connection *connection);

#endif
