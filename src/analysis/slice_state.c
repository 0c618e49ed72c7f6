/* A thread's states are summed once, so that a slice's parts are the difference of two running totals,
 * however many states it spans. Time that no state covers is unknown, so the four parts always sum to the
 * slice. */
#include "analysis/slice_state.h"

#include "analysis/timeline.h"
#include "base/vec.h"
#include "store/writer.h"

struct activity_totals {
    int64_t ns[TIMELINE_UNKNOWN];
};

struct period {
    int64_t ts, end_ts;
    enum timeline_activity part;
    struct activity_totals before;
};

struct state_builder {
    struct store *store;
    struct stop *stop;
    struct table_writer writer;
    int64_t end_ts;
    VEC(struct period) periods; /* Of one thread, in time order. */
    VEC(int64_t) watched_since; /* For each file: from when a switch could not have been missed. */
};

/* In ftrace text, slices and switches share a buffer. Elsewhere the slices may reach further back. */
static bool find_watched_times(struct state_builder *builder) {
    const struct store *store = builder->store;
    for (uint32_t file = 0; file < store_rows(store, TABLE_FILE); file++)
        if (!vec_push(&builder->watched_since, INT64_MAX))
            return false;
    for (uint32_t ucpu = 0; ucpu < store_rows(store, TABLE_CPU); ucpu++) {
        const struct rows rows = store_cpu_sched(store, ucpu);
        const uint32_t file = store_get_row(store, TABLE_CPU, CPU_FILE_ID, ucpu);
        if (rows.first == rows.end || file >= builder->watched_since.count)
            continue;
        int64_t *since = &builder->watched_since.items[file];
        const int64_t first_ts = store_get(store, TABLE_SCHED, SCHED_TS, rows.first);
        if (text_equal(store_text(store, TABLE_FILE, FILE_FORMAT, file), TEXT("ftrace")))
            *since = store_start_ts(store);
        else
            *since = MIN(*since, first_ts);
    }
    return true;
}

static int64_t within_trace(const struct state_builder *builder, int64_t ts) {
    return MAX(store_start_ts(builder->store), MIN(ts, builder->end_ts));
}

static bool add_period(struct state_builder *builder, int64_t ts, int64_t end_ts,
                       enum timeline_activity part) {
    struct period period = {ts, end_ts, part, {{0}}};
    if (builder->periods.count) {
        const struct period *last = vec_last(&builder->periods);
        period.ts = MAX(ts, last->end_ts);
        period.before = last->before;
        period.before.ns[last->part] += last->end_ts - last->ts;
    }
    return part == TIMELINE_UNKNOWN || period.ts >= end_ts || vec_push(&builder->periods, period);
}

/* A thread whose first state came from leaving a CPU had been running until then. */
static bool add_time_before_states(struct state_builder *builder, uint32_t utid, struct rows states) {
    const struct store *store = builder->store;
    const uint32_t file = store_get_row(store, TABLE_THREAD, THREAD_FILE_ID, utid);
    if (file >= builder->watched_since.count)
        return true;
    const int64_t since = within_trace(builder, builder->watched_since.items[file]);
    if (states.first == states.end)
        return !text_equal(store_text(store, TABLE_FILE, FILE_FORMAT, file), TEXT("ftrace")) ||
               add_period(builder, since, within_trace(builder, store_file_end_ts(store, file)),
                          TIMELINE_RUNNING);
    if (store_get(store, TABLE_THREAD_STATE, STATE_CPU, states.first) != CELL_NULL ||
        store_get(store, TABLE_THREAD_STATE, STATE_WAKER_UTID, states.first) != CELL_NULL)
        return true;
    const int64_t first_ts = store_get(store, TABLE_THREAD_STATE, STATE_TS, states.first);
    return add_period(builder, since, within_trace(builder, first_ts), TIMELINE_RUNNING);
}

static bool load_thread(struct state_builder *builder, uint32_t utid) {
    const struct store *store = builder->store;
    const struct rows states = store_thread_states(store, utid);
    const int64_t start_ts = store_start_ts(store);
    builder->periods.count = 0;
    bool ok = add_time_before_states(builder, utid, states);
    for (uint32_t row = states.first; ok && row < states.end; row++) {
        const int64_t stored_ts = store_get(store, TABLE_THREAD_STATE, STATE_TS, row);
        const int64_t ts = MAX(start_ts, MIN(stored_ts, builder->end_ts));
        const int64_t dur = store_get(store, TABLE_THREAD_STATE, STATE_DUR, row);
        ok = add_period(builder, ts, dur < 0 ? builder->end_ts : ts + MIN(dur, builder->end_ts - ts),
                        timeline_activity_of(store, row));
    }
    return ok;
}

/* The totals up to ts. *next is the first period that begins after an earlier time, and moves on to ts. */
static struct activity_totals totals_at(const struct state_builder *builder, int64_t ts, size_t *next) {
    const struct period *periods = builder->periods.items;
    const size_t count = builder->periods.count;
    size_t step = 1;
    for (; *next + step <= count && periods[*next + step - 1].ts <= ts; step *= 2)
        *next += step;
    for (; step; step /= 2)
        if (*next + step <= count && periods[*next + step - 1].ts <= ts)
            *next += step;
    if (*next == 0)
        return (struct activity_totals){{0}};
    const struct period *period = &periods[*next - 1];
    struct activity_totals totals = period->before;
    totals.ns[period->part] += MAX(period->ts, MIN(ts, period->end_ts)) - period->ts;
    return totals;
}

static void add_slices(struct state_builder *builder, struct rows slices) {
    const struct store *store = builder->store;
    const int64_t start_ts = store_start_ts(store);
    size_t next = 0;
    for (uint32_t slice = slices.first; slice < slices.end && !stop_ask_at(builder->stop, slice); slice++) {
        const int64_t stored_ts = store_get(store, TABLE_SLICE, SLICE_TS, slice);
        const int64_t whole_dur = interval_length(slice_interval(store, slice));
        const int64_t ts = MAX(start_ts, MIN(stored_ts, builder->end_ts));
        const int64_t dur = MIN(whole_dur, builder->end_ts - ts);
        const struct activity_totals first = totals_at(builder, ts, &next);
        size_t further = next;
        const struct activity_totals last = totals_at(builder, ts + dur, &further);
        int64_t cells[SLICE_STATE_STORED] = {
            [SLICE_STATE_SLICE_ID] = slice, [SLICE_STATE_DUR] = dur, [SLICE_STATE_UNKNOWN_DUR] = dur};
        for (int part = 0; part < TIMELINE_UNKNOWN; part++) {
            cells[SLICE_STATE_RUNNING_DUR + part] = last.ns[part] - first.ns[part];
            cells[SLICE_STATE_UNKNOWN_DUR] -= last.ns[part] - first.ns[part];
        }
        table_writer_add(&builder->writer, cells);
    }
}

static weft_status build(struct store *store, void *stop, weft_error *err) {
    struct state_builder builder = {
        .store = store, .stop = stop, .end_ts = store_end_ts(store), .periods.space = store->space};
    uint32_t loaded = NO_ROW;
    table_writer_open(&builder.writer, store, TABLE_SLICE_STATE);
    bool ok = find_watched_times(&builder);
    for (uint32_t track = 0; ok && !stop_fired(stop) && track < store_rows(store, TABLE_TRACK); track++) {
        const uint32_t utid = store_get_row(store, TABLE_TRACK, TRACK_UTID, track);
        const struct rows slices = store_track_slices(store, track);
        if (utid == NO_ROW || slices.first == slices.end)
            continue;
        ok = utid == loaded || load_thread(&builder, utid);
        loaded = utid;
        add_slices(&builder, slices);
    }
    ok = table_writer_close(&builder.writer) && ok;
    vec_free(&builder.periods);
    vec_free(&builder.watched_since);
    if (stop_fired(stop))
        return stop_error(err);
    return ok ? WEFT_OK : space_error(store->space, err);
}

weft_status slice_state_build(struct store *store, struct stop *stop, weft_error *err) {
    return store_derive_with(store, TABLE_SLICE_STATE, build, stop, err);
}
