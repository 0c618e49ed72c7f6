/* The part of a report that comes from samples: what ran, what was blocked, and what crashed. */
#ifndef ANALYSIS_REPORT_PROFILE_H
#define ANALYSIS_REPORT_PROFILE_H

#include "analysis/call_tree/samples.h"
#include "analysis/call_tree/views.h"
#include "analysis/waits.h"

/* A stack of the outline, and those that differ from it only in how deep a recursion goes. */
struct report_path {
    uint32_t node; /* The heaviest of them. */
    int64_t weight;
};

/* The samples of one kind, which is "cpu" wherever the trace has it. */
struct report_profile {
    struct text kind, unit; /* Without data if the trace has no samples to rank. */
    int64_t weight, samples;
    struct call_tree tree;           /* Sorted. */
    struct call_tree_sums functions; /* Of that tree. */
    struct ranking telling_frames;   /* See callsite_weights_by_telling_frame. */
    struct ranking lines;            /* See callsite_weights_by_line. */
    struct call_tree outline;        /* Sorted: the tree of telling frames. */
    VEC(struct report_path) paths;   /* The heaviest first. */
    /* Its functions that call others, by total weight. One that passes nearly all on to a single other is
     * left out. */
    VEC(struct call_tree_sum) callers;
    struct ranking threads,
        processes;             /* By name. An example is a utid, and a count one of threads or processes. */
    struct ranking binaries;   /* Self weight by binary. An example is a function of `tree`. */
    VEC(uint32_t) other_kinds; /* A series of each. */
};

/* The waits that have one call and one calling function. */
struct report_wait {
    enum wait_class class;
    bool is_unseen; /* Neither the call nor its caller is known. */
    int64_t dur, count, longest_dur;
    int64_t estimated_dur, estimated_count; /* Of the waits that borrowed the stack of a like one. */
    uint32_t sample;                        /* The longest wait on the object that has the most time. */
    int64_t object_dur, objects;            /* That object's time, and how many objects there are. */
    uint32_t utid;                          /* The thread that has the most time. */
    int64_t threads;
};

struct report_waits {
    int64_t dur;
    VEC(struct report_wait) sites; /* By class, and then the most time first; unseen ones come last. */
};

/* A process that a signal killed. */
struct report_crash {
    uint32_t sample, utid;
    int64_t signal, address, sender_pid; /* CELL_NULL if absent. */
    struct text cause;
    bool ended_run; /* It is the recorded command itself. */
};

/* The threads that had the same stack, and waited for the same thing, when a snapshot was taken. */
struct report_stack {
    uint32_t sample; /* Of the first of them. */
    int64_t threads;
    int64_t deadlock;      /* The number of the cycle of mutex owners that it is in, or CELL_NULL. */
    enum wait_class class; /* WAIT_HELD_UP for one that was running, too. */
};

/* These give false when memory runs out. Free the results even then. `kind` may be without data. */
bool report_profile_make(const struct store *store, const struct slice_filter *filter, struct text kind,
                         size_t top, struct report_profile *out);
void report_profile_free(struct report_profile *profile);
bool report_waits_make(const struct store *store, const struct slice_filter *filter,
                       struct report_waits *out);

/* The row of telling_frames that has most of a function's self weight, or NULL. */
const struct ranking_row *report_profile_telling_frame(const struct report_profile *profile,
                                                       uint32_t function);

#endif
