/* Slices summed up by name and by stack, on all cores. Any number of threads may summarise one store.
 *
 * A slice that never ended lasts until the trace's end. Percentiles are exact and by nearest rank: p90 is
 * the shortest duration that at least 90% of the slices do not exceed. Sums stop at INT64_MAX. */
#ifndef ANALYSIS_SUMMARY_H
#define ANALYSIS_SUMMARY_H

#include "analysis/call_tree/call_tree.h"
#include "analysis/filter.h"
#include "base/vec.h"

struct summary_row {
    uint32_t label;   /* A row of TABLE_LABEL that has the category and the name. */
    uint32_t slowest; /* The first slice that lasts max_dur; NO_ROW if count is 0. */
    int64_t count, total_dur, self_dur;
    int64_t min_dur, p50_dur, p90_dur, p99_dur, max_dur;
};

struct name_summary {
    VEC(struct summary_row) rows; /* One for each (category, name) with a slice; most self time first. */
};

/* filter may be NULL. Free the result even after a failure. */
weft_status summary_by_name(const struct store *store, const struct slice_filter *filter,
                            struct name_summary *out, weft_error *err);
void name_summary_free(struct name_summary *summary);

struct stack_summary {
    struct call_tree tree;        /* Sorted. */
    VEC(struct summary_row) rows; /* For each node. count is 0 for an ancestor that the filter left out. */
    uint32_t spans_left_out;      /* Set by summary_of_heavy_stacks. */
};

weft_status summary_by_stack(const struct store *store, const struct slice_filter *filter,
                             struct stack_summary *out, weft_error *err);
/* For a flame graph: the same of call_tree_of_work's tree, and without percentiles. */
weft_status summary_of_heavy_stacks(const struct store *store, const struct slice_filter *filter,
                                    double least_share, struct stack_summary *out, weft_error *err);
void stack_summary_free(struct stack_summary *summary);

#endif
