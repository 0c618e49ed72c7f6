/* A subquery that aggregates, and is tied to the outer row by equalities alone, can be answered for all outer
 * rows by one GROUP BY. For `(select avg(dur) from slice n where n.name = s.name)` that is the mean of each
 * name. */
#ifndef SQL_EXECUTOR_SUBQUERY_GROUPED_H
#define SQL_EXECUTOR_SUBQUERY_GROUPED_H

#include "sql/executor/join/index.h"

struct grouped_subquery {
    struct exec_query rows;  /* The subquery without its equalities, */
    struct join_search keys; /* which are these. */
    pthread_mutex_t lock;    /* For grouping. */
    bool is_grouped;
    struct key_table
        groups; /* A group's number is its row in the results. One more row there is for no group. */
};

/* Returns whether the subquery is such a one. */
bool grouped_subquery_init(struct grouped_subquery *grouped, struct exec_context *context,
                           const struct exec_expr *subquery);
void grouped_subquery_free(struct grouped_subquery *grouped);
/* Any thread may call it, and the first does the grouping. The batch has the outer rows, and room for the
 * slot of the results. */
void grouped_subquery_answer(struct grouped_subquery *grouped, struct exec_worker *worker,
                             struct exec_batch *outer, struct exec_vector *out);

#endif
