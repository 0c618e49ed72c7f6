/* extract_arg with a constant name. */
#ifndef SQL_EXECUTOR_EVALUATE_ARGUMENTS_H
#define SQL_EXECUTOR_EVALUATE_ARGUMENTS_H

#include "sql/executor/context.h"

/* Before the query runs. */
bool arguments_prepare(struct exec_context *context, struct exec_expr *call);
/* Any thread may call it. */
void arguments_extract(struct exec_context *context, const struct exec_expr *call,
                       const struct exec_vector *arg_sets, uint32_t count, struct exec_vector *out);

#endif
