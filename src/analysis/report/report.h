/* The findings of `weft report`: where the time went, and what looks wrong. Each list has the most
 * important first. It takes three passes over the slices, of which the summary by name has two. */
#ifndef ANALYSIS_REPORT_REPORT_H
#define ANALYSIS_REPORT_REPORT_H

#include "analysis/interval.h"
#include "analysis/rivals.h"
#include "analysis/summary.h"
#include "store/args.h"

/* What a recording says of how its run ended. */
struct report_ending {
    uint32_t file;
    struct text how; /* exited, signal, snapshot, trigger, stopped or unknown. */
    struct text command, trigger;
    int64_t exit_code, exit_signal; /* CELL_NULL if absent. */
};

/* Where a track was when the trace ended. */
struct report_position {
    uint32_t utid, track;
    uint32_t slice; /* The innermost that never ended; or else the last to begin. */
    bool open;
    int64_t ts; /* When it began if it is open, and else when the track's last slice ended. */
};

#define REPORT_THREAD_NAMES 3

struct report_thread {
    uint32_t utid, track; /* The track matters only if there is no thread. */
    int64_t self_dur;     /* The time in slices. */
    struct {
        uint32_t label;
        int64_t self_dur; /* 0 for those that are not there. */
    } heaviest[REPORT_THREAD_NAMES];
};

/* The slowest slice of a name, and how it differs from typical ones: those of at most twice the median. */
struct report_outlier {
    struct summary_row name;
    /* The descendants of one name whose self time explains much of the excess; `longest` is the outlier if
     * that is its own, and NO_ROW if nothing does. */
    struct {
        uint32_t longest;
        int64_t self_dur, count, usual_self_dur;
        double usual_count;
    } inside;
    uint32_t argument, usual_argument; /* Rows of TABLE_ARG, or NO_ROW; a typical slice may lack it. */
    /* Time that it did not run, if that explains much of the excess; otherwise all 0. runnable_dur is
     * CELL_NULL where only the thread's clock tells. */
    int64_t off_cpu_dur, runnable_dur, usual_off_cpu_dur;
};

struct report_spread {
    int64_t total, p50, p90, p99, max;
};

struct report_tasks {
    uint32_t first; /* A task of this name and priority. */
    int64_t count;
    struct report_spread queue, run;
};

/* A counter that never falls, and is still rising late in the trace. */
struct report_growth {
    uint32_t track, samples;
    double first, last;
    int64_t dur;
};

struct report_cpu_use {
    uint32_t id; /* A ucpu or a utid. */
    int64_t dur;
};

struct report_cpu_wait {
    uint32_t utid, slice;
    int64_t ts, dur;
    struct rivals rivals;
};

struct report {
    struct interval time;
    bool filtered;
    int64_t slices, self_dur; /* Of `names`. */
    uint32_t totals_left_out; /* Slices in which the producer sums up other slices. */
    VEC(struct report_ending) endings;
    bool ended_badly;
    bool wrapped; /* A ring lost its early events, so slices that outlived them have too much self time. */
    VEC(struct report_position) positions; /* Those that are not open only if it ended badly. */
    struct name_summary names;             /* On threads; on all tracks if no thread has a slice. */
    struct name_summary spans;             /* On other tracks, where self time is not a thread's work. */
    VEC(struct summary_row) categories;    /* Of `names`: only label and self_dur are set. */
    const char *split_key;
    struct arg_query split_query;
    struct name_summary split; /* By name and the value of that argument; the largest total first. */
    VEC(uint32_t) tracks;      /* Those of `names`. */
    VEC(struct report_thread) threads;
    VEC(struct report_outlier) outliers;
    VEC(struct report_tasks) tasks;
    VEC(struct report_growth) growths;
    VEC(struct report_cpu_use) cores, cpu_threads; /* Cores in their own order. */
    bool cores_partly_seen;            /* The scheduler's data is of the recorded processes alone. */
    VEC(struct summary_row) cpu_names; /* A label, and in self_dur an estimate of its self time on a CPU. */
    VEC(struct report_cpu_wait) cpu_waits;
    VEC(uint32_t) losses; /* Rows of stats. */
};

/* Looks for up to `top` outliers and waits for a CPU. split_key may be NULL. Free the result even after a
 * failure. */
weft_status report_make(const struct store *store, const struct slice_filter *filter, size_t top,
                        const char *split_key, struct report *out, weft_error *err);
void report_free(struct report *report);
/* The row of TABLE_ARG whose value a row of `split` stands for. */
uint32_t report_split_argument(const struct store *store, const struct report *report,
                               const struct summary_row *row);

#endif
