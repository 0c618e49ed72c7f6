/* Remembers the results of a costly expression by the values of its operands, so that a function of a text,
 * or a correlated subquery, is worked out once for each distinct value. */
#ifndef SQL_EXECUTOR_EVALUATE_MEMO_H
#define SQL_EXECUTOR_EVALUATE_MEMO_H

#include "sql/executor/batch.h"

/* Fills the register's vector. What is new is worked out by the expression's `answer`, or else by SQLite. */
void memo_recall(struct exec_worker *worker, struct exec_expr *expr, const struct exec_batch *batch,
                 const struct exec_vector *const *operands, struct exec_register *kept);

#endif
