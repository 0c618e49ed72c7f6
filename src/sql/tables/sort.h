/* Sorts that end when the query is stopped. They return false then, or when memory runs out, and the items
 * are of no further use: sql_give_up tells which it was. */
#ifndef SQL_TABLES_SORT_H
#define SQL_TABLES_SORT_H

#include "sql/connection.h"

/* As keyed_sort: stable, and in linear time. */
bool sort_by_key(struct sql_connection *connection, struct keyed *items, size_t count);
/* Each item's `row` is the id of a string. Sorts them by its bytes, and uses up their keys. */
bool sort_by_text(struct sql_connection *connection, struct keyed *items, size_t count);

#endif
