/* What an aggregate keeps of a group's values: its state, a few words that start as zeros.
 *
 * Most results do not depend on the order of the values, so threads keep states of their own and merge them.
 * A sum of reals does, and so does one of integers that could overflow or round on the way. An accumulator
 * that meets such a sum says so, and the work is then done again in order, by one thread. */
#ifndef SQL_EXECUTOR_GROUP_ACCUMULATOR_H
#define SQL_EXECUTOR_GROUP_ACCUMULATOR_H

#include "sql/executor/context.h"

/* One thread's, for one aggregate. Start it zeroed but for the first four. */
struct accumulator {
    struct exec_context *context;
    struct exec_aggregate aggregate;
    bool is_in_order;
    struct arena *lists; /* For the values of a percentile or a group_concat. */

    bool needs_order;
    unsigned __int128 magnitude; /* The sum of its integers without their signs. */
    int64_t *spare, *spare_end;  /* Words from `lists`. */
    VEC(int64_t) scratch;
};

#define ACCUMULATOR_MAX_WORDS 5

int accumulator_words(enum exec_aggregate_kind kind, bool is_in_order);
void accumulator_free(struct accumulator *accumulator);

/* Value i goes to the state at states + numbers[i] * stride. */
struct state_targets {
    int64_t *states;
    size_t stride;
    const uint32_t *numbers; /* NULL if all go to the first. */
};

/* `values` is NULL to count rows. Those for count(distinct) must each come once. */
void accumulator_add(struct accumulator *accumulator, const struct exec_vector *values, uint32_t count,
                     struct state_targets targets);
/* For min and max: below, at or above zero, as the value is better than the state's, equal, or worse. NULL is
 * worse than any other. */
int accumulator_rank(const struct accumulator *accumulator, const int64_t *state, struct exec_value value);
/* Of states that are not in order. */
void accumulator_merge(const struct accumulator *accumulator, int64_t *into, const int64_t *from);
struct exec_value accumulator_result(struct accumulator *accumulator, const int64_t *state);

/* The value of the state of a min or a max. */
static inline struct exec_value accumulator_extreme(const int64_t *state) {
    return state[0] ? (struct exec_value){(enum exec_type)state[0], state[1]} : EXEC_NO_VALUE;
}

static inline bool aggregate_is_extreme(enum exec_aggregate_kind kind) {
    return kind == AGGREGATE_MIN || kind == AGGREGATE_MAX;
}

#endif
