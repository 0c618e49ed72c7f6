/* Takes batches through the steps of a plan. Each row's matches follow one another, so the rows keep their
 * order. */
#ifndef SQL_EXECUTOR_JOIN_JOIN_H
#define SQL_EXECUTOR_JOIN_JOIN_H

#include "sql/executor/join/plan.h"
#include "sql/executor/source_scan.h"

/* What a correlated subquery can say of each outer row, by its position, to be spared matches. */
struct join_shortcuts {
    const bool *is_settled; /* If set: it needs no more. */
    /* If set, only the number of matches is wanted. Where that is known without looking at them, it is added
     * here, and the sink does not get them. */
    int64_t *counts;
    /* Set for the sink: whether the matches of each row come in the order that the plan was asked for. */
    bool are_in_order;
};

/* Gives the sink the rows that the batch leads to. `shortcuts` may be NULL. */
void join_push(struct exec_worker *worker, const struct join_plan *plan, struct exec_batch *batch,
               struct exec_sink *sink, struct join_shortcuts *shortcuts);

/* The rows of a query's FROM and WHERE. */
struct join_feed {
    struct exec_feed base;
    struct join_plan plan;
    struct source_scan scan;
};

/* The feed must not move. Close it even after a failure. Returns exec_goes_on. */
bool join_feed_open(struct join_feed *feed, struct exec_context *context, const struct exec_query *query);
void join_feed_close(struct join_feed *feed);

#endif
