/* What the slow slices of a name spend their time on, beside the typical ones.
 *
 * Slow slices are those that last at least a threshold, such as the name's p99. Typical ones are the middle
 * half of the rest. The critical paths of each side are summed by cause, and causes are ranked by how much
 * more time they take in a slow slice than in a typical one. Of many slices, some are picked by a hash of
 * their row, so the cost is bounded and the answer is the same on any number of cores. */
#ifndef ANALYSIS_WHY_TAIL_H
#define ANALYSIS_WHY_TAIL_H

#include "analysis/tally.h"
#include "analysis/why/why.h"

struct tail_side {
    VEC(uint32_t) slices; /* Those that were looked at. The rest sums up their paths. */
    int64_t dur, parts[WHY_PARTS], assumed_dur;
    struct why_causes causes;
};

/* Times are for one slice, on average. */
struct tail_difference {
    uint32_t index; /* Of a slow side's cause, or for a function a call site. */
    int64_t slow_dur, typical_dur;
};

/* An argument whose value sets the slow slices apart. Rows are of TABLE_ARG. */
struct tail_argument {
    uint32_t slow_row;
    /* For a number that is far larger or smaller: the two rows are the sides' medians. Otherwise NO_ROW, and
     * the shares say how many slices of each side have slow_row's value. */
    uint32_t typical_row;
    double slow_share, typical_share;
};

struct why_tail {
    /* The caller sets these four. */
    uint32_t group; /* In the grouping that is used to pick. */
    int64_t count, median_dur, threshold_dur;
    int64_t slow_count;
    uint32_t slowest; /* NO_ROW if no slice is slow. */
    struct tail_side slow, typical;
    VEC(struct tail_difference) causes, functions; /* The largest difference first. */
    VEC(struct tail_argument) arguments;           /* The clearest first. */
};

/* How much is looked at on each side. A side gets at least one slice. */
struct tail_budget {
    size_t slices, steps;
};

struct why_lookups;

/* Sums up the paths of the side's slices, and drops those that do not fit the budget. */
bool why_sum_paths(struct why_lookups *lookups, struct tail_budget budget, struct tail_side *side);

/* Finds the slices of several tails in one pass, and compares them. A threshold is raised to just above the
 * median if it is not above it. Needs handoff_prepare. False if memory runs out or the scan's stop fires. */
bool why_compare_tails(const struct slice_scan *scan, const struct tally_grouping *grouping,
                       struct tail_budget budget, struct why_tail *tails, size_t count);

/* One of the two is above 0. */
struct tail_threshold {
    double percentile;
    int64_t dur;
};

/* For the slices of one name that the filter keeps. If none has exactly that name, it is a pattern with * and
 * ?. Fails with WEFT_ERR_ARG if there are none. Free the result even after a failure. */
weft_status why_explain_tail(struct store *store, const struct slice_filter *filter, struct text name,
                             struct tail_threshold threshold, struct why_tail *out, weft_error *err);
void why_tail_free(struct why_tail *tail);

/* Part of why_compare_tails: fills `arguments` from the sides' slices. */
bool why_compare_arguments(const struct store *store, struct why_tail *tail);

static inline int64_t tail_side_mean(const struct tail_side *side, int64_t dur) {
    return side->slices.count ? dur / (int64_t)side->slices.count : 0;
}

#endif
