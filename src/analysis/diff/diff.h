/* What changed between two sets of runs. Slices are matched by category and name, and by stack, and sampled
 * functions by name; threads, processes and times play no part. Runs are added one at a time, so only one
 * store need be open. */
#ifndef ANALYSIS_DIFF_DIFF_H
#define ANALYSIS_DIFF_DIFF_H

#include "analysis/cpu_time.h"
#include "analysis/diff/change.h"
#include "analysis/filter.h"
#include "analysis/name_patterns.h"
#include "base/map.h"
#include "base/vec.h"

enum diff_metric {
    DIFF_SELF,
    DIFF_TOTAL,
    DIFF_COUNT,
    DIFF_MEDIAN,
    DIFF_P99,
    DIFF_CPU, /* Self time on a CPU. */
    DIFF_METRICS
};

#define DIFF_METRIC_NAMES "self|total|count|median|p99|cpu"

static inline bool diff_is_percentile(enum diff_metric metric) {
    return metric == DIFF_MEDIAN || metric == DIFF_P99;
}

enum diff_side {
    DIFF_BEFORE,
    DIFF_AFTER
};

/* A name, or a stack. */
struct diff_entry {
    struct text category, name;
    bool is_span; /* Its slices are on no thread. */
    /* For a pattern of names that differ only in an id: the most names that it had in a run. Otherwise 0. */
    uint32_t pattern_names;
    uint32_t pattern; /* For a name: the entry of its pattern, or NO_ROW. */
    bool is_function; /* It comes from samples, and its category is a binary. */
    double shares[2]; /* For a function: its largest share of a run, by self and by total weight. */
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
    bool unsure; /* It does not fail, but the runs cannot rule out that it should. */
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
    /* How often the caller may conclude as runs come in, and stop at a clear answer. Intervals are widened to
     * hold for all those times together. 0 stands for once. */
    unsigned looks;
    bool paired; /* As in struct diff_series. */
};

struct diff_totals {
    enum diff_side side;
    int64_t wall_dur, self_dur, cpu_dur;
    int64_t sampled_weight, samples;
    int64_t requests; /* For a run of requests: how many its sums are divided by. Otherwise 0. */
};

/* What keeps a gate from passing. */
struct diff_doubt {
    const struct diff_entry *entry; /* NULL for the whole run. */
    struct diff_change change;
    size_t more_runs; /* A side; roughly how many would settle it. DIFF_MAX_RUNS if no fewer would. */
};

struct diff {
    /* The caller may set these three before the first run. */
    bool groups_names; /* Compares patterns of names too. */
    bool reads_cpu;    /* For DIFF_CPU. */
    const char *kind;  /* Of the samples to compare. */
    /* The first run sets these. */
    bool has_slices, has_functions;
    struct text unit; /* Of the functions' weights. */
    enum cpu_source cpu_source;
    struct arena text;
    size_t runs[2];
    int64_t requests[2]; /* 0 unless the runs are of requests. */
    struct diff_entries names, stacks;
    VEC(struct diff_totals) run_totals;
    /* These are set by diff_conclude. */
    struct diff_options options;
    struct diff_change wall, self, cpu;
    struct diff_change sampled; /* The weight of all samples. */
    bool whole_fails;           /* See diff_whole. */
    size_t failures;            /* With that one. */
    bool unsure;                /* Nothing fails, but the runs cannot rule out that something should. */
    struct diff_doubt doubt;    /* Then: what needs the most runs. */
};

void diff_init(struct diff *diff);
void diff_free(struct diff *diff);
/* The store is not needed afterwards. After a failure, only free the diff. */
weft_status diff_add_run(struct diff *diff, enum diff_side side, const struct store *store,
                         const struct slice_filter *filter, weft_error *err);
/* Needs a run on each side. More runs may be added afterwards, and it may be called again. */
weft_status diff_conclude(struct diff *diff, const struct diff_options *options, weft_error *err);

/* The sum over a run that the gate judges beside the names, or NULL: its time on a CPU, or a profile's
 * weight. */
static inline const struct diff_change *diff_whole(const struct diff *diff) {
    if (diff->options.metric == DIFF_CPU)
        return &diff->cpu;
    return diff->has_functions && !diff->has_slices ? &diff->sampled : NULL;
}

/* Whether a side has repeated runs. */
static inline bool diff_knows_noise(const struct diff *diff) {
    return diff->run_totals.count > 2;
}

/* Whether the entry is a pattern that stands for enough names to be compared. */
static inline bool diff_is_group(const struct diff_entry *entry) {
    return entry->pattern_names >= NAME_PATTERN_MIN_NAMES;
}

/* Whether it is a name, or a stack that ends in one, for which such a pattern speaks. */
static inline bool diff_is_grouped(const struct diff *diff, const struct diff_entry *entry) {
    const struct diff_entry *names = diff->names.entries.items;
    const uint32_t pattern = entry->of_name == NO_ROW ? entry->pattern : names[entry->of_name].pattern;
    return pattern != NO_ROW && diff_is_group(&names[pattern]);
}

static inline bool diff_is_new(const struct diff_entry *entry) {
    return entry->runs[DIFF_BEFORE] == 0;
}

static inline bool diff_has_vanished(const struct diff_entry *entry) {
    return entry->runs[DIFF_AFTER] == 0;
}

#endif
