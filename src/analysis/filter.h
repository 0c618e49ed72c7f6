/* Which part of a trace an analysis looks at. */
#ifndef ANALYSIS_FILTER_H
#define ANALYSIS_FILTER_H

#include "analysis/interval.h"
#include "base/stop.h"
#include "store/store.h"

/* A zeroed filter keeps everything; what is kept must pass every field that is set. */
struct slice_filter {
    const uint32_t *tracks; /* NULL: every track. In any order; repeats and unknown ids are ignored. */
    size_t track_count;
    /* Lists such as "worker-*,1234", or NULL. An item is a name, in which * and ? are wildcards, or for a
     * thread or a process its id. */
    const char *threads, *processes, *categories;
    const char *categories_left_out; /* The same kind of list. */
    const bool *kept_processes;      /* NULL, or for each upid whether to keep it. */
    /* Keeps what overlaps [start_ts, end_ts), cut to that window: durations and self times count only the
     * time inside it. */
    bool has_window;
    int64_t start_ts, end_ts;
    struct stop *stop; /* Or NULL. A summary that it ends fails with WEFT_ERR_CANCELLED. */
};

bool filter_keeps_thread(const struct store *store, const struct slice_filter *filter, uint32_t utid);
/* For what belongs to a process but to none of its threads. A list of threads is not consulted. */
bool filter_keeps_process(const struct store *store, const struct slice_filter *filter, uint32_t upid);
/* By the track's thread and process; `tracks` is not consulted. */
bool filter_keeps_owner(const struct store *store, const struct slice_filter *filter, uint32_t track);

static inline bool filter_has_categories(const struct slice_filter *filter) {
    return filter->categories || filter->categories_left_out;
}

/* All time if it has no window. */
static inline struct interval filter_window(const struct slice_filter *filter) {
    return filter->has_window ? (struct interval){filter->start_ts, filter->end_ts}
                              : (struct interval){INT64_MIN, INT64_MAX};
}

/* A group such as "net,debug" is kept if any of its members is. */
bool filter_keeps_category(const struct slice_filter *filter, struct text category);
/* How much of [ts, end_ts] lies in the window; -1 if none of it does. */
int64_t filter_overlap(const struct slice_filter *filter, int64_t ts, int64_t end_ts);

/* Whether the text fits a pattern with * and ?. */
bool filter_pattern_matches(struct text pattern, struct text text);
bool filter_matches_any(struct text text, const char *const *patterns, size_t count);

#endif
