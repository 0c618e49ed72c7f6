/* The report's findings from `weft record --calls`: locks by the time lost to them, and files and peers. */
#ifndef ANALYSIS_REPORT_CALLS_H
#define ANALYSIS_REPORT_CALLS_H

#include "analysis/calls.h"
#include "analysis/filter.h"

enum report_call_class {
    REPORT_CALL_LOCK,   /* Mutexes and read-write locks. */
    REPORT_CALL_SIGNAL, /* Other waits for a thread, which are often for work to come. */
    REPORT_CALL_WORK,   /* I/O in the middle of work. */
    REPORT_CALL_IDLE,   /* An event loop's waits, and sleeps. */
    REPORT_CALL_CLASSES
};

/* The calls on one lock, or on one file or peer. Those on nothing are grouped by their name and caller. */
struct report_call_group {
    int64_t dur, count, bytes;
    uint32_t longest; /* A slice. */
    /* The longest of the calls with the name and the caller that took most time, and that time. */
    uint32_t usual;
    int64_t usual_dur;
    /* The turn of the function that held the waiters up for longest, and for how long it did. */
    struct lock_turn holder;
    int64_t holder_dur;
    bool several_holders; /* That function did so on several threads. */
};

struct report_calls {
    VEC(struct report_call_group) groups[REPORT_CALL_CLASSES]; /* Longest first. */
};

/* Returns false when memory runs out. Free the result even then. */
bool report_calls_make(struct store *store, const struct slice_filter *filter, struct report_calls *out);
void report_calls_free(struct report_calls *calls);

/* A call's path, peer, listening address or host; no text if it has none. A client has no port here. */
struct text report_call_target(const struct store *store, uint32_t slice);

#endif
