/* Folding the rows of a scan into groups, on all cores. Each thread makes groups of its own. */
#ifndef SQL_EXECUTOR_FOLD_H
#define SQL_EXECUTOR_FOLD_H

#include "base/map.h"
#include "sql/tables/scan.h"

#define FOLD_MAX_KEYS 6
#define FOLD_MAX_MEASURES 12

/* Of the cells that are not NULL. */
struct totals {
    int64_t count;
    uint64_t sum;       /* Wraps around. */
    uint64_t magnitude; /* The sum of their absolute values, or UINT64_MAX: no partial sum can exceed it. */
    int64_t min, max;
};

#define TOTALS_NONE ((struct totals){.min = INT64_MAX, .max = INT64_MIN})

void totals_merge(struct totals *into, const struct totals *from);

struct measure {
    const struct sql_field *field; /* NULL counts the rows. */
    /* The field has reals that are to be added. They are taken as integers, and the fold gives up on any
     * other. */
    bool adds_reals;
};

struct groups {
    VEC(uint32_t) rows;        /* One row of each group, which stands for all in the key columns. */
    VEC(struct totals) totals; /* For each group, those of each measure. */
    struct key_numbers *numbers;
};

/* Start it zeroed, and set all up to `max_groups`. */
struct fold {
    struct sql_scan scan;
    int key_count, measure_count;
    const struct column *keys[FOLD_MAX_KEYS];
    struct measure measures[FOLD_MAX_MEASURES];
    size_t max_groups; /* For each thread. */

    unsigned threads;
    struct groups *groups; /* One for each thread. */
    atomic_bool gave_up;
};

/* The scan must have been started. Returns false if there are too many groups, if memory runs out or if the
 * query is interrupted. */
bool fold_run(struct fold *fold);
void fold_free(struct fold *fold);

#endif
