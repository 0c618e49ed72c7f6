/* sum, total and avg as the loaded SQLite works them out, to the last bit, given the values in the same
 * order. */
#ifndef SQL_EXECUTOR_GROUP_SUM_H
#define SQL_EXECUTOR_GROUP_SUM_H

#include "sql/executor/query.h"

/* A zeroed one is empty. It lives among the words of a group's record. */
struct __attribute__((may_alias)) ordered_sum {
    int64_t count, integer;
    double real, error;
    bool is_real, has_overflowed;
};

/* The value is a number. */
void ordered_sum_add(struct ordered_sum *sum, struct exec_value value);
/* Returns false for a sum whose integers overflowed, which is an error. */
bool ordered_sum_result(const struct ordered_sum *sum, enum exec_aggregate_kind kind,
                        struct exec_value *result);

#endif
