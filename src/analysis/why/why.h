/* What one slice spent its time on and waited for.
 *
 * The critical path is a row of steps that tile the slice's interval exactly. While the slice's thread
 * waits, the path runs through whichever thread ended the wait, and so on from there. The work is in
 * proportion to the path, not to the trace. */
#ifndef ANALYSIS_WHY_WHY_H
#define ANALYSIS_WHY_WHY_H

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
    WHY_LINK_QUEUE /* The waiter is a span that ends as a thread takes it up. */
};

/* Where a thread was. Any of these may be NO_ROW: a track need not have a thread, nor a thread slices. */
struct why_place {
    uint32_t utid, track;
    uint32_t slice; /* The innermost. */
};

/* A wait that another thread ended. */
struct why_wait {
    int64_t ts, dur;
    struct why_place waiter;
    struct why_place waker; /* As the wait ended. */
    enum why_link link;
    uint32_t outer; /* The wait that the waiter was itself holding up, or NO_ROW. */
    uint32_t hops;  /* 1 if there is no outer wait. */
};

struct why_step {
    int64_t ts, dur;
    struct why_place place;
    enum why_state state;
    enum why_part part;
    uint32_t wait;  /* The wait that this step held up, or NO_ROW on the slice's own thread. */
    uint32_t rival; /* For WHY_RUNNABLE: the thread that had the CPU for longest meanwhile, or NO_ROW. */
};

/* The steps with one state, on one thread, in slices of one stack. */
struct why_cause {
    int64_t dur;
    int64_t slices;   /* How many slices that was. */
    uint32_t longest; /* The longest of the steps, which stands for them. */
    uint32_t rival;   /* Of all the steps together. */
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

struct why {
    struct why_place subject;
    /* Where the path starts. That is the subject; or, for one on no thread that neither children nor flows
     * explain, a thread's slice that begins and ends with it, if there is one. */
    struct why_place origin;
    int64_t ts, dur;          /* To the trace's end if the slice never ended. */
    int64_t parts[WHY_PARTS]; /* They sum to dur. */
    int64_t unscheduled_dur;  /* For how long the trace does not give the state of the slice's thread. */
    bool has_wakers;          /* Whether the trace tells who wakes whom. */
    uint32_t trigger;         /* The slice whose flow led to this one before it began, or NO_ROW. */
    uint32_t suspect; /* Without wakers: a slice that ended as the first cause's sleep did, or NO_ROW. */
    VEC(struct why_step) steps;     /* In time order. */
    VEC(struct why_wait) waits;     /* Each after its outer one. */
    VEC(struct why_cause) causes;   /* Longest first; they too sum to dur. */
    VEC(struct why_thread) threads; /* Longest first. */
    VEC(struct why_child) children; /* Longest first. */
};

/* Fails with WEFT_ERR_ARG if there is no such slice. `stop` may be NULL. Free the result even after a
 * failure. */
weft_status why_explain(struct store *store, uint32_t slice, struct stop *stop, struct why *out,
                        weft_error *err);
void why_free(struct why *why);
/* Finds the longest slice of that name. Fails with WEFT_ERR_ARG, and suggests a name, if there is none. */
weft_status why_find_slowest(struct store *store, struct text name, uint32_t *slice, weft_error *err);

/* Builds the table that why_find_slowest uses, if that has not been done. */
weft_status why_index_slowest(struct store *store, weft_error *err);

/* "working", "runnable", "blocked"; "own", "children", "runnable", "blocked"; "wake", "flow", "queue". */
const char *why_state_name(enum why_state state);
const char *why_part_name(enum why_part part);
const char *why_link_name(enum why_link link);

#endif
