/* A trace's tracks, by what their slices stand for. Self time on a thread is that thread's time. Elsewhere,
 * as in an async request, it is mostly waiting for work that other slices show. Slices that only repeat
 * others, and those that stand for a process's life, are left out unless the filter names categories. */
#ifndef ANALYSIS_TRACK_SETS_H
#define ANALYSIS_TRACK_SETS_H

#include "analysis/slice_scan.h"

struct track_set {
    VEC(uint32_t) tracks;
    struct slice_scan scan;
};

struct track_sets {
    struct track_set threads, spans;
    uint32_t totals; /* Tracks in neither: they hold a producer's own sums. */
};

/* Free the sets even after a failure. */
bool track_sets_init(struct track_sets *sets, const struct store *store, const struct slice_filter *filter);
/* One scan of the threads and the spans together. Free it even after a failure. */
bool track_sets_plan_both(const struct track_sets *sets, struct slice_scan *scan);
void track_sets_free(struct track_sets *sets);

#endif
