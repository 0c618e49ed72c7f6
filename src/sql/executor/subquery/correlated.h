/* A subquery that reads the rows of an outer query. It is run as a join, for a whole batch of those rows at
 * once. */
#ifndef SQL_EXECUTOR_SUBQUERY_CORRELATED_H
#define SQL_EXECUTOR_SUBQUERY_CORRELATED_H

#include "sql/executor/context.h"

/* Plans it, and sets its `answer`. Its sources and expressions must be ready. Returns exec_goes_on. */
bool correlated_prepare(struct exec_context *context, struct exec_expr *subquery);

#endif
