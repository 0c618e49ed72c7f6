/* What one slice spent its time on and waited for.
 *
 * The critical path is a row of steps that tile the slice's interval exactly. While the slice's thread
 * waits, the path runs through whichever thread ended the wait, and so on from there. The work is in
 * proportion to the path, not to the trace. */
#ifndef ANALYSIS_WHY_WHY_H
#define ANALYSIS_WHY_WHY_H

#include "analysis/filter.h"
#include "analysis/rivals.h"
#include "base/stop.h"
#include "base/vec.h"
#include "store/store.h"

enum why_state {
    WHY_WORKING,  /* On a CPU, or for all that the trace tells. */
    WHY_RUNNABLE, /* Waiting for a CPU. */
    WHY_BLOCKED   /* Asleep, and the trace does not show another thread that it waited for. */
};

/* The slice's own time, as its thread spent it. */
enum why_part {
    WHY_PART_OWN,
    WHY_PART_CHILDREN,
    WHY_PART_RUNNABLE,
    WHY_PART_BLOCKED,
    WHY_PARTS
};

enum why_link {
    WHY_LINK_WAKE,
    WHY_LINK_FLOW,
    WHY_LINK_QUEUE,   /* The waiter is a span that ends as a thread takes it up. */
    WHY_LINK_GPU,     /* The waiter is in a call that waits for an operation of a GPU. */
    WHY_LINK_JOIN,    /* A sample of the wait names the thread or the child that it waits to end. */
    WHY_LINK_LOCK,    /* A sample of the wait names the mutex's owner. */
    WHY_LINK_RELEASE, /* The wait is a slice of --calls locks. The waker's is the release, if there was one.
                       */
    WHY_LINK_CHILD    /* The waker is a child of the waiter, in a request. */
};

/* Where a thread was. Any of these may be NO_ROW: a track need not have a thread, nor a thread slices. */
struct why_place {
    uint32_t utid, track;
    uint32_t slice; /* The innermost. */
};

static inline struct why_place why_place_of(const struct store *store, uint32_t slice) {
    const uint32_t track = store_get_row(store, TABLE_SLICE, SLICE_TRACK_ID, slice);
    return (struct why_place){store_get_row(store, TABLE_TRACK, TRACK_UTID, track), track, slice};
}

/* A wait that another thread ended. */
struct why_wait {
    int64_t ts, dur;
    struct why_place waiter;
    struct why_place waker; /* As the wait ended. */
    enum why_link link;
    uint32_t outer;  /* The wait that the waiter was itself holding up, or NO_ROW. */
    uint32_t hops;   /* 1 if there is no outer wait. */
    uint32_t sample; /* Of the waiter, or NO_ROW. */
};

struct why_step {
    int64_t ts, dur;
    struct why_place place;
    enum why_state state;
    enum why_part part;
    uint32_t wait;   /* The wait that this step held up, or NO_ROW on the slice's own thread. */
    uint32_t ucpu;   /* For WHY_RUNNABLE: the CPU that it waited for, or NO_ROW. */
    uint32_t sample; /* For WHY_BLOCKED: a sample of the wait, or NO_ROW. */
    bool assumed;    /* For WHY_WORKING: the trace does not tell whether it ran or waited. */
};

/* Steps that are alike, summed up. causes.h says which are. */
struct why_cause {
    uint64_t key, subkey; /* Equal for like causes of other paths. */
    int64_t dur;
    int64_t slices;       /* How many slices that was. */
    int64_t leads;        /* In how many paths it was the largest cause. */
    struct why_step step; /* The longest of the steps, which stands for them. */
    uint32_t origin;      /* The slice in which that step's path starts, or NO_ROW. */
    /* If that step has a wait: the wait of the origin's own thread, and the one that the step held up. */
    struct why_wait first_wait, last_wait;
    bool several_threads; /* The steps are not all on that step's thread. */
    struct rivals rivals;
    /* Of the CPU samples in the steps: their weight, and the telling frame (see callsites.h) with most of it.
     */
    int64_t sampled_dur, callsite_dur;
    uint32_t callsite;
};

/* The CPU samples of one cause that have the same innermost function and the same telling function. */
struct why_function {
    int64_t dur, samples;
    uint32_t callsite; /* One of them. */
    uint32_t cause;
};

struct why_causes {
    struct rivals rivals;               /* Of all causes in the part WHY_PART_RUNNABLE together. */
    VEC(struct why_cause) list;         /* Longest first. */
    VEC(struct why_function) functions; /* Longest first. */
};

/* A thread's share of the path. */
struct why_thread {
    int64_t dur;
    struct why_place place; /* Of its first cause. */
};

/* The slice's direct children of one name. */
struct why_child {
    int64_t dur, count;
    uint32_t longest; /* A slice. */
};

/* For an operation of a GPU: why it began no earlier. */
struct why_launch {
    uint32_t call;       /* That launched it, or NO_ROW; the rest is set only if there is one. */
    int64_t queued_dur;  /* From that call's return until it began. */
    int64_t behind_dur;  /* For how much of that its stream ran earlier operations. */
    uint32_t behind;     /* The longest of those, or NO_ROW. */
    int64_t idle_dur;    /* For how long the device had been idle when it began. */
    uint32_t idle_cause; /* As gpu_find_gap_cause gives it. */
    int64_t idle_cause_dur;
};

struct why {
    struct why_launch launch;
    struct why_place subject; /* Without a slice for a stretch of a thread. */
    /* Where the path starts. That is the subject; or, for one on no thread that neither children nor flows
     * explain, a thread's slice that begins and ends with it, if there is one; or for an app's start, its
     * main thread. */
    struct why_place origin;
    int64_t ts, dur;          /* To the trace's end if the slice never ended. */
    int64_t parts[WHY_PARTS]; /* They sum to dur. */
    int64_t unscheduled_dur;  /* For how long the trace does not give the state of the slice's thread. */
    bool is_request;          /* The origin is a span, so the path runs through its children. */
    bool has_wakers;          /* Whether the trace tells who wakes whom. */
    uint32_t trigger;         /* The slice whose flow led to this one before it began, or NO_ROW. */
    uint32_t suspect; /* Without wakers: a slice that ended as the first cause's sleep did, or NO_ROW. */
    VEC(struct why_step) steps;     /* In time order. */
    VEC(struct why_wait) waits;     /* Each after its outer one. */
    struct why_causes causes;       /* They too sum to dur. */
    VEC(struct why_thread) threads; /* Longest first. */
    VEC(struct why_child) children; /* Longest first. */
};

/* Fails with WEFT_ERR_ARG if there is no such slice. `stop` may be NULL. Free the result even after a
 * failure. */
weft_status why_explain(struct store *store, uint32_t slice, struct stop *stop, struct why *out,
                        weft_error *err);
/* The same for a stretch of a thread, which need not have slices. It is cut to the thread's life. */
weft_status why_explain_stretch(struct store *store, uint32_t utid, struct interval time, struct stop *stop,
                                struct why *out, weft_error *err);
void why_free(struct why *why);
/* Finds the longest slice of that name. Fails with WEFT_ERR_ARG, and suggests a name, if there is none. */
weft_status why_find_slowest(struct store *store, struct text name, uint32_t *slice, weft_error *err);

/* Finds the thread that the filter keeps; of several, the one that ran longest in its window. *matches is how
 * many there were. Fails with WEFT_ERR_ARG if there is none. */
weft_status why_find_thread(const struct store *store, const struct slice_filter *filter, uint32_t *utid,
                            uint32_t *matches, weft_error *err);

/* Builds the table that why_find_slowest uses, if that has not been done. */
weft_status why_index_slowest(struct store *store, weft_error *err);

/* As JSON and SQL have them: the end of each constant's name, in lower case. */
const char *why_state_name(enum why_state state);
const char *why_part_name(enum why_part part);
const char *why_link_name(enum why_link link);

#endif
