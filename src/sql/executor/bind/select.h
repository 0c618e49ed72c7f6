/* Binds a SELECT. A subquery, view or table of WITH that only filters and joins is merged into the query that
 * reads it. Any other becomes a source whose rows are worked out first. */
#ifndef SQL_EXECUTOR_BIND_SELECT_H
#define SQL_EXECUTOR_BIND_SELECT_H

#include "sql/executor/context.h"
#include "sql/executor/request.h"

/* Parses and binds a statement that SQLite has accepted. Returns NULL, with the reason in the context, if the
 * executor does not understand all of it. */
struct exec_query *bind_statement(struct exec_context *context, const struct exec_request *request);

#endif
