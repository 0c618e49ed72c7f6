/* Rewrites an aggregate query to run over groups of rows instead of the rows. */
#ifndef SQL_EXECUTOR_REWRITE_H
#define SQL_EXECUTOR_REWRITE_H

#include "sql/executor/groups.h"
#include "sql/executor/select.h"

/* Writes the new query, and gives the aggregation its measures and its scan the terms. Returns false if the
 * query does not aggregate, or needs something of the rows that their groups do not keep. */
bool rewrite_over_groups(const struct select *select, struct aggregation *aggregation, struct buffer *sql);

#endif
