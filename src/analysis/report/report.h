/* The findings of `weft report`: where the time went, and what looks wrong. Each list has the most
 * important first. It takes three passes over the slices, of which the summary by name has two, and one more
 * if a name has a tail. */
#ifndef ANALYSIS_REPORT_REPORT_H
#define ANALYSIS_REPORT_REPORT_H

#include "analysis/cpu_time.h"
#include "analysis/report/build.h"
#include "analysis/report/calls.h"
#include "analysis/report/gpus.h"
#include "analysis/report/heap.h"
#include "analysis/report/profile.h"
#include "analysis/report/request_kinds.h"
#include "analysis/why/tail.h"
#include "store/args.h"

/* What a recording says of how its run ended. */
struct report_ending {
    uint32_t file;
    struct text how; /* exited, signal, snapshot, trigger, stopped or unknown. */
    struct text command, trigger;
    int64_t exit_code, exit_signal, pid; /* CELL_NULL if absent. */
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
    int64_t cpu_dur;      /* The part of that on a CPU, if the report has a cpu_source. */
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
    bool of_command;
};

struct report_cpu_wait {
    uint32_t utid, slice;
    int64_t ts, dur;
    struct rivals rivals;
};

/* A name's self time on a CPU. */
struct report_cpu_name {
    uint32_t row; /* Of `names`. */
    int64_t dur;
};

/* What a user of the traced system would have noticed: an app's start, or the slowest of its frames. */
struct report_user_delay {
    struct text package;         /* For a start. */
    int64_t frames, slow_frames; /* For frames. */
    struct why why;
};

#define REPORT_FRAME_BUDGET_NS 16666667

struct report_tail {
    uint32_t label;
    struct why_tail tail;
};

enum report_grouping {
    REPORT_GROUP_NAMES,   /* Names that differ only in an id count as one. */
    REPORT_GROUPS_BESIDE, /* They do so only in `groups` and `tails`. */
    REPORT_EXACT_NAMES
};

struct report_options {
    struct slice_filter filter;
    size_t top;            /* How many outliers, paths and waits for a CPU to look for. */
    const char *split_key; /* Or NULL. */
    const char *kind;      /* Of the samples to rank, or NULL. */
    enum report_grouping grouping;
};

struct report {
    struct report_options options;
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
    struct name_patterns patterns;
    struct name_summary groups; /* With REPORT_GROUPS_BESIDE, if there are patterns: `names`, grouped. */
    struct arg_query split_query;
    struct name_summary split;       /* By name and the value of that argument; the largest total first. */
    VEC(uint32_t) tracks;            /* Those of `names`. */
    const char *categories_left_out; /* Of those tracks. */
    VEC(struct report_thread) threads;
    VEC(struct report_outlier) outliers;
    VEC(struct report_tasks) tasks;
    VEC(struct report_growth) growths;
    VEC(struct report_cpu_use) cores, cpu_threads; /* Cores in their own order. */
    bool cores_partly_seen; /* The scheduler's data is of the recorded processes alone. */
    enum cpu_source cpu_source;
    bool cpu_estimated; /* cpu_names and the threads' cpu_dur come from a sample of moments. */
    VEC(struct report_cpu_name) cpu_names;
    int64_t runnable_dur; /* With a profile: for how long threads waited for a CPU. */
    /* Where the trace shows other processes beside a recorded command: for each upid, whether it is the
     * command's. */
    VEC(bool) of_command;
    uint32_t command_upid; /* The recorded command, or NO_ROW. */
    VEC(struct report_user_delay) user_delays;
    VEC(struct report_tail) tails;
    struct slice_filter sample_filter;
    struct report_profile profile;
    struct report_waits waits;
    struct report_calls calls;
    struct report_heap heap;
    struct report_gpus gpus;
    struct report_build build;
    struct report_requests requests;
    VEC(struct report_crash) crashes;
    VEC(struct report_stack) stacks; /* Deadlocks first, and idle threads last. */
    VEC(struct report_cpu_wait) cpu_waits;
    VEC(uint32_t) losses; /* Rows of stats. */
};

/* Free the result even after a failure. */
weft_status report_make(struct store *store, const struct report_options *options, struct report *out,
                        weft_error *err);
/* The patterns by which `names` and the other lists of slices are grouped, or NULL. */
static inline const struct name_patterns *report_patterns(const struct report *report) {
    return report->options.grouping == REPORT_GROUP_NAMES ? &report->patterns : NULL;
}

static inline bool report_is_of_command(const struct store *store, const struct report *report,
                                        uint32_t utid) {
    const uint32_t upid = store_get_row(store, TABLE_THREAD, THREAD_UPID, utid);
    return upid < report->of_command.count && report->of_command.items[upid];
}

void report_free(struct report *report);
/* The row of TABLE_ARG whose value a row of `split` stands for. */
uint32_t report_split_argument(const struct store *store, const struct report *report,
                               const struct summary_row *row);

#endif
