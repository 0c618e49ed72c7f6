/* Works out expressions for a batch, each once however often the query has it. */
#ifndef SQL_EXECUTOR_EVALUATE_EVALUATE_H
#define SQL_EXECUTOR_EVALUATE_EVALUATE_H

#include "sql/executor/batch.h"

/* The vector is good until the worker is given another batch, or this one changes. */
const struct exec_vector *exec_evaluate(struct exec_worker *worker, struct exec_expr *expr,
                                        const struct exec_batch *batch);
/* Sets codes[i] to the pool's codes of exprs[i]. `room` has VECTOR_ROWS words for each. */
void exec_evaluate_codes(struct exec_worker *worker, exec_expr_list exprs, const struct exec_batch *batch,
                         int64_t *room, const int64_t **codes);
/* Keeps the rows that meet all conditions. `tags` is NULL, or has a number for each row that stays with
 * it. */
void exec_filter(struct exec_worker *worker, exec_expr_list conditions, struct exec_batch *batch,
                 uint32_t *tags);
/* Keeps the rows in which a source has a row of its relation, and not just of that relation's table. */
void exec_filter_members(struct exec_context *context, const struct exec_source *source,
                         struct exec_batch *batch, uint32_t *tags);

#endif
