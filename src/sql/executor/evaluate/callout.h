/* Has SQLite work out an operator or a function that the executor does not do itself, so that its result is
 * SQLite's to the last digit. */
#ifndef SQL_EXECUTOR_EVALUATE_CALLOUT_H
#define SQL_EXECUTOR_EVALUATE_CALLOUT_H

#include "sql/executor/context.h"

/* Adds to a connection what these calls need. SQLite calls `destroy` on `owned` as the connection closes, or
 * at once after a failure. Returns SQLite's code. */
int callout_register(struct sql_connection *connection, void *owned, void (*destroy)(void *owned));
/* Gives the values for the chosen rows of the operands, one after another. Any thread may call it. An error
 * makes the executor give up, and SQLite then meets it again if it is one of the query. */
void callout_compute(struct exec_context *context, struct exec_expr *expr,
                     const struct exec_vector *const *operands, const uint32_t *chosen, uint32_t count,
                     struct exec_vector *out);

#endif
