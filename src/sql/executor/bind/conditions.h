/* Adds to a query conditions that follow from those that it has, so that fewer rows are looked at. */
#ifndef SQL_EXECUTOR_BIND_CONDITIONS_H
#define SQL_EXECUTOR_BIND_CONDITIONS_H

#include "sql/executor/bind/nodes.h"

/* Also to the subqueries in its FROM clause. */
void conditions_add_implied(struct node_maker *maker, struct exec_query *query);
/* Whether it reads a column of the query's sources other than through an expression that the query groups
 * by. */
bool conditions_reads_bare_column(struct node_maker *maker, const struct exec_query *query,
                                  struct exec_expr *expr);

#endif
