/* What changed between two sets of runs. Slices are matched by category and name, and by stack; threads,
 * processes and times play no part. Runs are added one at a time, so only one store need be open. */
#ifndef ANALYSIS_DIFF_DIFF_H
#define ANALYSIS_DIFF_DIFF_H

#include "analysis/diff/change.h"
#include "analysis/filter.h"
#include "base/map.h"
#include "base/vec.h"

enum diff_metric {
    DIFF_SELF,
    DIFF_TOTAL,
    DIFF_COUNT,
    DIFF_MEDIAN,
    DIFF_P99,
    DIFF_METRICS
};

#define DIFF_METRIC_NAMES "self|total|count|median|p99"

enum diff_side {
    DIFF_BEFORE,
    DIFF_AFTER
};

/* A name, or a stack. */
struct diff_entry {
    struct text category, name;
    bool is_span;     /* Its slices are on no thread. */
    uint32_t parent;  /* For a stack: an earlier stack, or NO_ROW. */
    uint32_t of_name; /* For a stack: its entry among the names. */
    uint32_t stacks;  /* For a name: how many stacks end in it... */
    uint32_t blamed;  /* ...and the one that moved most in its direction. */
    uint32_t runs[2]; /* In how many runs of each side it has slices. */
    /* These are set by diff_conclude. */
    struct diff_change metrics[DIFF_METRICS];
    int direction; /* Of the chosen metric, as in struct diff_change. */
    double shift;  /* How far the chosen metric moved. */
    bool fails;
};

/* Sums of squares over slices. */
struct diff_squares {
    double dur, self_dur;
};

/* What one run has of one entry. */
struct diff_measurement {
    uint32_t entry, run;
    int64_t values[DIFF_METRICS];
    struct diff_squares squares; /* Only for names, in a side's first run. */
};

struct diff_entries {
    VEC(struct diff_entry) entries;
    VEC(struct diff_measurement) measurements;
    struct map entry_of_key;
    /* Changes beyond the noise first, and then by size. Of stacks, only those whose name has others. */
    VEC(const struct diff_entry *) ranking;
};

struct diff_options {
    enum diff_metric metric;
    double fail_above;    /* A fraction, or NAN for no limit. */
    int64_t ignore_below; /* Entries with less than this time a run, on both sides, count as unchanged. */
};

struct diff_totals {
    int64_t wall_dur, self_dur;
    int64_t requests; /* For a run of requests: how many its sums are divided by. Otherwise 0. */
};

struct diff {
    struct arena text;
    size_t runs[2];
    int64_t requests[2]; /* 0 unless the runs are of requests. */
    struct diff_entries names, stacks;
    VEC(struct diff_totals) run_totals;
    /* These are set by diff_conclude. */
    struct diff_options options;
    struct diff_change wall, self;
    size_t failures;
};

void diff_init(struct diff *diff);
void diff_free(struct diff *diff);
/* All runs before come first. The store is not needed afterwards. After a failure, only free the diff. */
weft_status diff_add_run(struct diff *diff, enum diff_side side, const struct store *store,
                         const struct slice_filter *filter, weft_error *err);
/* Needs a run on each side. */
weft_status diff_conclude(struct diff *diff, const struct diff_options *options, weft_error *err);

/* Whether a side has repeated runs. */
static inline bool diff_knows_noise(const struct diff *diff) {
    return diff->run_totals.count > 2;
}

static inline bool diff_is_new(const struct diff_entry *entry) {
    return entry->runs[DIFF_BEFORE] == 0;
}

static inline bool diff_has_vanished(const struct diff_entry *entry) {
    return entry->runs[DIFF_AFTER] == 0;
}

#endif
