/* Operators and functions on vectors, with the results that SQLite gives. Each has a tight loop for the usual
 * types, and one that takes a value at a time for the others. */
#ifndef SQL_EXECUTOR_EVALUATE_OPERATORS_H
#define SQL_EXECUTOR_EVALUATE_OPERATORS_H

#include "sql/executor/context.h"

/* For OP_ADD to OP_TRUTH. `right` is NULL for those of one operand. Returns false if SQLite must work the
 * values out, as it must where one is a text. */
bool operators_compute(enum exec_op op, const struct exec_vector *left, const struct exec_vector *right,
                       uint32_t count, struct exec_vector *out);
/* For OP_EQUAL to OP_IS, OP_LEAST and OP_GREATEST. */
void operators_compare(const struct exec_pool *pool, enum exec_op op, const struct exec_vector *left,
                       const struct exec_vector *right, uint32_t count, struct exec_vector *out);

/* Of two conditions, each 0, 1 or NULL. `decisive` is the value that settles it: 0 for AND, and 1 for OR. */
static inline int64_t operators_combine(int64_t left, int64_t right, int64_t decisive) {
    const bool is_settled = (left == decisive) | (right == decisive);
    const bool is_unknown = (left == CELL_NULL) | (right == CELL_NULL);
    return is_settled ? decisive : is_unknown ? CELL_NULL : left;
}

#endif
