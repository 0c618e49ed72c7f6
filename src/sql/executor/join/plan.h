/* Chooses the order in which a query's sources are joined, and the way to each one's rows. The first source
 * is scanned, and each further one is a step that finds the matches of the rows so far. */
#ifndef SQL_EXECUTOR_JOIN_PLAN_H
#define SQL_EXECUTOR_JOIN_PLAN_H

#include "sql/executor/join/index.h"

#define JOIN_MAX_WAYS 4
/* A batch of so few rows does not call for an index of a whole table. */
#define JOIN_FEW_ROWS 64

enum join_way_kind {
    WAY_BY_ID,    /* The one key is the row's number. */
    WAY_BY_OWNER, /* The one key is a track, a CPU, a set of arguments or the like, whose rows are adjacent.
                   */
    WAY_BY_INDEX  /* Without keys and bounds, that gives every row. */
};

struct join_way {
    enum join_way_kind kind;
    struct join_search search;

    /* The index is built on first use. */
    pthread_mutex_t lock;
    atomic_bool has_index;
    struct join_index index;
    atomic_ullong spent; /* On indexes for one batch, in rows scanned. Relaxed: only a tally. */
};

struct join_step {
    const struct exec_source *source;
    int way_count; /* One for each side of an OR; their rows are pooled. */
    struct join_way *ways;
    exec_expr_list own;     /* The conditions on the source alone, */
    exec_expr_list bounds;  /* those that the bounds of its one way stand for, */
    exec_expr_list others;  /* and the others that a match must meet. */
    exec_expr_list on_rows; /* Those of WHERE that wait until a LEFT JOIN has added its rows of NULLs. */
};

struct join_plan {
    const struct exec_source *first; /* NULL if the rows come from outside. */
    exec_expr_list first_conditions;
    int step_count;
    struct join_step *steps;
};

/* How a correlated subquery is run. */
struct join_start {
    uint64_t outer_slots;
    const struct exec_sort_key *order; /* If set, matches are best found in this order. */
};

/* `start` is NULL for a query that reads no other. Free the plan even after a failure. Returns
 * exec_goes_on. */
bool join_plan_make(struct exec_context *context, const struct exec_query *query,
                    const struct join_start *start, struct join_plan *plan);
void join_plan_free(struct join_plan *plan);

#endif
