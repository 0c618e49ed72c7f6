/* Finding samples: those that a filter keeps, and those of one thread at one time.
 *
 * A sample of the kind "wait" stands for the time from its ts until its weight has passed, so a window cuts
 * it. Any other sample belongs to the moment of its ts. */
#ifndef ANALYSIS_SAMPLES_H
#define ANALYSIS_SAMPLES_H

#include "analysis/filter.h"
#include "analysis/interval.h"
#include "base/map.h"

#define SAMPLE_KIND_CPU TEXT("cpu")
#define SAMPLE_KIND_WAIT TEXT("wait")
#define SAMPLE_KIND_CRASH TEXT("crash") /* The stack of the thread that a fatal signal hit. */
#define SAMPLE_KIND_STACK TEXT("stack") /* A thread's stack when a snapshot was taken. */

struct sample_query {
    const struct slice_filter *filter; /* Its threads, processes, window and stop count. */
    struct text kind;                  /* With NULL data: every kind. */
    const uint32_t *series;            /* NULL: every series. */
    size_t series_count;
};

struct sample {
    uint32_t row, utid, callsite;
    int64_t weight; /* Within the window. Negative weights count as 0. */
};

/* Shows each sample in turn. Returns false if `visit` did, or once the filter's stop has fired. */
typedef bool sample_visitor(void *context, const struct sample *sample);
bool samples_visit(const struct store *store, const struct sample_query *query, sample_visitor *visit,
                   void *context);

/* The first series of that kind, or NO_ROW. */
uint32_t samples_find_series(const struct store *store, struct text kind);
/* Whether the series is of a kind that is summed up, unlike a crash's or a snapshot's. */
bool samples_are_profile(const struct store *store, uint32_t series);
/* A series of the kind to show when none is asked for, or NO_ROW: the one that a pprof profile prefers, or
 * else "cpu", or else the first that is a time, or else the first. */
uint32_t samples_main_series(const struct store *store);
/* Fails with WEFT_ERR_ARG, and lists the kinds that there are, if the trace has none of this kind. */
weft_status samples_require_kind(const struct store *store, struct text kind, weft_error *err);

/* Finds a thread's samples by time. Set `store` and zero the rest; free the map afterwards. */
struct sample_finder {
    const struct store *store;
    struct map series_of_thread;
    bool read, failed;
};

/* The rows of the thread's CPU samples in that time, and of its waits that overlap it. Only samples that are
 * weighed in nanoseconds count. */
struct rows samples_on_cpu(struct sample_finder *finder, uint32_t utid, struct interval time);
struct rows samples_waiting(struct sample_finder *finder, uint32_t utid, struct interval time);

static inline struct interval sample_wait_interval(const struct store *store, uint32_t sample) {
    const int64_t ts = store_get(store, TABLE_SAMPLE, SAMPLE_TS, sample);
    return (struct interval){ts, time_add(ts, MAX(store_get(store, TABLE_SAMPLE, SAMPLE_WEIGHT, sample), 0))};
}

/* A sample's argument of that name: CELL_NULL, or no text, if it has none of that type. */
int64_t sample_number(const struct store *store, uint32_t sample, struct text name);
struct text sample_text(const struct store *store, uint32_t sample, struct text name);

static inline uint32_t sample_callsite(const struct store *store, uint32_t sample) {
    return store_get_row(store, TABLE_SAMPLE, SAMPLE_CALLSITE_ID, sample);
}

#endif
