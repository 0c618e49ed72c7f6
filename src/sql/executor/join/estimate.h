/* Guesses the sizes that a plan depends on, from a sample of each source's rows. */
#ifndef SQL_EXECUTOR_JOIN_ESTIMATE_H
#define SQL_EXECUTOR_JOIN_ESTIMATE_H

#include "sql/executor/batch.h"

struct source_estimate {
    double scanned; /* The rows that a scan looks at, */
    double rows;    /* and those that meet the source's own conditions. */
    struct exec_batch sample;
    VEC(struct estimated_key {
        const struct exec_expr *expr;
        double chance;
    })
    keys;
};

/* Free it even after a failure. */
void estimate_source(struct exec_worker *worker, const struct exec_source *source, exec_expr_list conditions,
                     struct source_estimate *estimate);
void estimate_free(struct source_estimate *estimate);
/* The chance that two of its rows have one value of the key. It is 0 for a key that seems to be unique. */
double estimate_equal_chance(struct exec_worker *worker, struct source_estimate *estimate,
                             struct exec_expr *key);

#endif
