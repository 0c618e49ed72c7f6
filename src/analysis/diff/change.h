/* Estimates how each of many series changed between two sets of runs, with intervals that hold for all the
 * series together. It knows nothing of traces. */
#ifndef ANALYSIS_DIFF_CHANGE_H
#define ANALYSIS_DIFF_CHANGE_H

#include <stdbool.h>
#include <stddef.h>

#define DIFF_MAX_RUNS 1000 /* On both sides together. */

struct diff_series {
    size_t series;
    size_t runs[2]; /* Before and after; each at least 1. */
    /* A series after another, each with its runs before and then its runs after. NAN is a missing value. */
    const double *values;
    /* With one run a side: the least variance that each series' log ratio can have. NULL stands for 0. */
    const double *least_variances;
    double tests;   /* The number of comparisons to correct for. */
    bool paired;    /* The nth runs of the two sides were made one after the other. */
    unsigned looks; /* And how often they are all made, as runs come in. 0 stands for once. */
};

struct diff_change {
    double before, after; /* A typical run's value; NAN if there is none. */
    double change;        /* 0.1 is 10% more. INFINITY from 0, and NAN if unknown. */
    double low, high;     /* Its 95% interval; NAN with one run a side. */
    int direction;        /* 1 or -1 if the change is beyond the noise, and otherwise 0. */
};

/* Returns false when memory runs out. */
bool diff_estimate_changes(const struct diff_series *table, struct diff_change *estimates);

/* The value that Student's t with that many degrees of freedom exceeds with probability `tail`. */
double student_quantile(double tail, unsigned freedom);

#endif
