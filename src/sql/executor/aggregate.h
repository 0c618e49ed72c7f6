/* The native path for aggregate queries.
 *
 * The rows of the query's largest table are filtered and folded into groups on the columns, by all cores.
 * SQLite then runs the same query over those groups instead of the rows, with each count or sum turned into a
 * total of the groups' own. So expressions, joins, HAVING, ORDER BY and LIMIT stay SQLite's, and mean what
 * they always do. */
#ifndef SQL_EXECUTOR_AGGREGATE_H
#define SQL_EXECUTOR_AGGREGATE_H

#include "sql/connection.h"

typedef VEC(sqlite3_value *) value_list;

/* Gives the cells of all rows of a statement that SQLite has accepted. Returns false, having done nothing, if
 * it is not of a plain enough shape, if the answer could differ from SQLite's, or if anything fails. */
bool aggregate_answer(struct sql_connection *connection, const char *sql, value_list *answer);
void values_free(value_list *values);

#endif
