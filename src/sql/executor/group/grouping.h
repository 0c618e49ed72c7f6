/* GROUP BY, aggregates and DISTINCT. */
#ifndef SQL_EXECUTOR_GROUP_GROUPING_H
#define SQL_EXECUTOR_GROUP_GROUPING_H

#include "sql/executor/row_list.h"

struct grouping_request {
    exec_expr_list keys; /* Without any there is one group, even of no rows. */
    const struct exec_aggregate *aggregates;
    int aggregate_count;
    struct exec_source *results; /* Gets a column for each aggregate. NULL if there is none. */
    bool has_bare_columns;
};

/* Gives a row for each group, in no order. It is the group's first row, from which its keys can be read, with
 * the slots of the results and of the feed's order added. As in SQLite, a query with bare columns and a min
 * or max gets instead the row that has the value of the last of them. Free the list even after a failure.
 * Returns exec_goes_on. */
bool grouping_run(struct exec_context *context, const struct exec_feed *feed,
                  const struct grouping_request *request, struct row_list *groups);

#endif
