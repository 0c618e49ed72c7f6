/* Arithmetic on times that cannot overflow, whatever a store holds. */
#ifndef ANALYSIS_INTERVAL_H
#define ANALYSIS_INTERVAL_H

#include "store/store.h"

/* The time from ts to end_ts; 0 if that is backwards. */
static inline int64_t time_between(int64_t ts, int64_t end_ts) {
    return end_ts > ts ? (int64_t)MIN((uint64_t)end_ts - (uint64_t)ts, (uint64_t)INT64_MAX) : 0;
}

/* Adds a duration that is not negative, stopping at INT64_MAX. */
static inline int64_t time_add(int64_t time, int64_t dur) {
    int64_t sum;
    return __builtin_add_overflow(time, dur, &sum) ? INT64_MAX : sum;
}

/* When a row ends, given its ts and its dur, which is -1 if it lasts until the trace's end. */
static inline int64_t time_end(const struct store *store, int64_t ts, int64_t dur) {
    return dur >= 0 ? time_add(ts, dur) : MAX(ts, store_end_ts(store));
}

struct interval {
    int64_t ts, end_ts;
};

static inline struct interval slice_interval(const struct store *store, uint32_t slice) {
    const int64_t ts = store_get(store, TABLE_SLICE, SLICE_TS, slice);
    return (struct interval){ts, time_end(store, ts, store_get(store, TABLE_SLICE, SLICE_DUR, slice))};
}

static inline int64_t interval_length(struct interval interval) {
    return time_between(interval.ts, interval.end_ts);
}

static inline struct interval interval_intersect(struct interval a, struct interval b) {
    return (struct interval){MAX(a.ts, b.ts), MIN(a.end_ts, b.end_ts)};
}

/* Always an earlier row, so that a walk to the root ends; or NO_ROW. */
static inline uint32_t slice_parent(const struct store *store, uint32_t slice) {
    const uint32_t parent = store_get_row(store, TABLE_SLICE, SLICE_PARENT_ID, slice);
    return parent < slice ? parent : NO_ROW;
}

/* For qsort: negative if a is the smaller. */
#define ORDER_OF(a, b) (((a) > (b)) - ((a) < (b)))

#endif
