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

/* The same for one that may be negative. */
static inline int64_t time_add_signed(int64_t time, int64_t dur) {
    int64_t sum;
    return __builtin_add_overflow(time, dur, &sum) ? (dur < 0 ? INT64_MIN : INT64_MAX) : sum;
}

/* Multiplies a duration by a factor that is not negative. A factor of 1 is exact. */
static inline int64_t time_scale(int64_t dur, double factor) {
    const double product = (double)dur * factor + 0.5;
    return factor == 1 ? dur : product < 9e18 ? (int64_t)product : INT64_MAX;
}

/* When a row ends, given its ts and its dur, which is -1 if it lasts until its file's end. */
static inline int64_t row_end_ts(const struct store *store, enum table_id table, uint32_t row, int64_t ts,
                                 int64_t dur) {
    return LIKELY(dur >= 0) ? time_add(ts, dur) : MAX(ts, store_unfinished_end_ts(store, table, row));
}

/* The same where the row is not at hand: it lasts until the trace's end. */
static inline int64_t time_end(const struct store *store, int64_t ts, int64_t dur) {
    return dur >= 0 ? time_add(ts, dur) : MAX(ts, store_end_ts(store));
}

struct interval {
    int64_t ts, end_ts;
};

static inline struct interval slice_interval(const struct store *store, uint32_t slice) {
    const int64_t ts = store_get(store, TABLE_SLICE, SLICE_TS, slice);
    return (struct interval){
        ts, row_end_ts(store, TABLE_SLICE, slice, ts, store_get(store, TABLE_SLICE, SLICE_DUR, slice))};
}

static inline int64_t interval_length(struct interval interval) {
    return time_between(interval.ts, interval.end_ts);
}

static inline struct interval interval_intersect(struct interval a, struct interval b) {
    return (struct interval){MAX(a.ts, b.ts), MIN(a.end_ts, b.end_ts)};
}

/* From start_ts to end_ts, either of which may be CELL_NULL, within the time of a file. */
static inline struct interval life_interval(const struct store *store, uint32_t file, int64_t start_ts,
                                            int64_t end_ts) {
    return interval_intersect(
        (struct interval){start_ts, end_ts == CELL_NULL ? INT64_MAX : end_ts},
        (struct interval){store_file_start_ts(store, file), store_file_end_ts(store, file)});
}

static inline struct interval thread_life(const struct store *store, uint32_t utid) {
    return life_interval(store, store_get_row(store, TABLE_THREAD, THREAD_FILE_ID, utid),
                         store_get(store, TABLE_THREAD, THREAD_START_TS, utid),
                         store_get(store, TABLE_THREAD, THREAD_END_TS, utid));
}

static inline struct interval process_life(const struct store *store, uint32_t upid) {
    return life_interval(store, store_get_row(store, TABLE_PROCESS, PROCESS_FILE_ID, upid),
                         store_get(store, TABLE_PROCESS, PROCESS_START_TS, upid),
                         store_get(store, TABLE_PROCESS, PROCESS_END_TS, upid));
}

/* Whether `outer` is `inner` or one of its ancestors. */
static inline bool slice_encloses(const struct store *store, uint32_t outer, uint32_t inner) {
    while (inner != NO_ROW && inner > outer)
        inner = slice_parent(store, inner);
    return inner == outer;
}

/* For qsort: negative if a is the smaller. */
#define ORDER_OF(a, b) (((a) > (b)) - ((a) < (b)))

#endif
