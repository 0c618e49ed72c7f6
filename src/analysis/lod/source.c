/* Reads the rows of each kind of series as items. Whatever the cells hold, an item lies within the trace. */
#include <math.h>

#include "analysis/lod/tree.h"
#include "store/strings.h"

static const struct {
    enum table_id owner, table;
    int ts, dur, key;
    struct rows (*rows)(const struct store *store, uint32_t id);
} sources[LOD_KINDS] = {
    [LOD_SLICES] = {TABLE_TRACK, TABLE_SLICE, SLICE_TS, SLICE_DUR, SLICE_LABEL, store_track_slices},
    [LOD_COUNTER] = {TABLE_TRACK, TABLE_COUNTER, COUNTER_TS, -1, COUNTER_VALUE, store_track_counter_rows},
    [LOD_SCHED] = {TABLE_CPU, TABLE_SCHED, SCHED_TS, SCHED_DUR, SCHED_UTID, store_cpu_sched},
    [LOD_STATES] = {TABLE_THREAD, TABLE_THREAD_STATE, STATE_TS, STATE_DUR, STATE_STATE, store_thread_states},
};

uint32_t lod_series_count(const struct store *store, enum lod_kind kind) {
    return store_rows(store, sources[kind].owner);
}

struct rows lod_series_rows(const struct store *store, struct lod_series series) {
    if (series.id >= lod_series_count(store, series.kind))
        return (struct rows){0, 0};
    return sources[series.kind].rows(store, series.id);
}

const struct column *lod_time_column(const struct store *store, enum lod_kind kind) {
    return store_column(store, sources[kind].table, sources[kind].ts);
}

static int64_t clamp(int64_t value, int64_t high) {
    return value < 0 ? 0 : MIN(value, high);
}

static void read_spans(const struct store *store, enum lod_kind kind, uint32_t first, uint32_t count,
                       struct lod_item *items) {
    const enum table_id table = sources[kind].table;
    const uint64_t start = (uint64_t)store_start_ts(store);
    const int64_t length = clamp((int64_t)((uint64_t)store_end_ts(store) - start), INT64_MAX);
    int64_t times[LOD_BATCH_ROWS], durations[LOD_BATCH_ROWS] = {0}, keys[LOD_BATCH_ROWS];
    column_read(store_column(store, table, sources[kind].ts), first, count, times);
    column_read(store_column(store, table, sources[kind].key), first, count, keys);
    if (sources[kind].dur >= 0)
        column_read(store_column(store, table, sources[kind].dur), first, count, durations);
    for (uint32_t i = 0; i < count; i++) {
        const int64_t begin = clamp((int64_t)((uint64_t)times[i] - start), length);
        const int64_t busy = durations[i] < 0 ? length - begin : MIN(durations[i], length - begin);
        items[i] = (struct lod_item){.begin_ns = begin,
                                     .end_ns = begin + busy,
                                     .busy_ns = busy,
                                     .key = keys[i],
                                     .row = first + i,
                                     .count = 1};
    }
}

static void read_depths(const struct store *store, uint32_t first, uint32_t count, struct lod_item *items) {
    int64_t depths[LOD_BATCH_ROWS];
    column_read(store_column(store, TABLE_SLICE, SLICE_DEPTH), first, count, depths);
    for (uint32_t i = 0; i < count; i++)
        items[i].depth = (uint32_t)clamp(depths[i], first + i);
}

/* Asleep, idle or dead. */
static bool is_at_rest(const struct store *store, int64_t state) {
    const struct text text = strings_get(store, state);
    return text.length == 1 && strchr("SIXZx", text.data[0]);
}

void lod_source_read(const struct store *store, enum lod_kind kind, uint32_t first, uint32_t count,
                     struct lod_item *items) {
    read_spans(store, kind, first, count, items);
    if (kind == LOD_SLICES) {
        read_depths(store, first, count, items);
        return;
    }
    for (struct lod_item *item = items; item < items + count; item++) {
        if (kind == LOD_COUNTER)
            item->low = item->high = item->key == CELL_NULL ? NAN : cell_to_real(item->key);
        else
            item->depth = kind == LOD_SCHED ? item->key == 0 : is_at_rest(store, item->key);
    }
}
