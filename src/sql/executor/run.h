/* Runs a bound query: first its subqueries, and then its clauses in SQL's order. */
#ifndef SQL_EXECUTOR_RUN_H
#define SQL_EXECUTOR_RUN_H

#include "sql/executor/row_list.h"
#include "sql/executor/table_copies.h"

/* Works out the query's constants and subqueries. Returns exec_goes_on. */
bool run_prepare(struct exec_context *context, struct table_copies *copies, const struct exec_query *query);
/* Then gives its rows, on which its outputs can be worked out. With `can_stream` it gives up on rows that are
 * very many and in no order. Free the list even after a failure. Returns exec_goes_on. */
bool run_rows(struct exec_context *context, const struct exec_query *query, bool can_stream,
              struct row_list *list);

#endif
