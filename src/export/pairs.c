/* A track's slices lie in order of time, each parent before its children. */
#include "export/pairs.h"

struct pair_chooser {
    struct export_pairs *pairs;
    const struct track_targets *targets;
    const struct store *store;
    bool *barred; /* By track: an end there might close a slice of another track of the same thread. */
};

static int64_t slice_cell(const struct store *store, int column, uint32_t slice) {
    return store_get(store, TABLE_SLICE, column, slice);
}

/* The innermost unfinished slice of a track, or NO_ROW. The others are its ancestors. */
static uint32_t last_unfinished(const struct store *store, uint32_t track) {
    const struct rows rows = store_track_slices(store, track);
    uint32_t slice = rows.first < rows.end ? rows.end - 1 : NO_ROW;
    while (slice != NO_ROW && slice_cell(store, SLICE_DUR, slice) >= 0)
        slice = slice_parent(store, slice);
    return slice;
}

/* Pairs the slice if it has a length, and then the descendants that start with it. */
static bool pair_from(const struct pair_chooser *chooser, uint32_t slice) {
    const struct store *store = chooser->store;
    const int64_t ts = slice_cell(store, SLICE_TS, slice);
    for (; !pairs_have(chooser->pairs, slice); slice++) {
        if (slice_cell(store, SLICE_DUR, slice) > 0 && !map_put(&chooser->pairs->slices, slice, 0, 0))
            return false;
        if (slice + 1 >= store_rows(store, TABLE_SLICE) || slice_parent(store, slice + 1) != slice ||
            slice_cell(store, SLICE_TS, slice + 1) != ts || slice_cell(store, SLICE_DUR, slice + 1) <= 0)
            break;
    }
    return true;
}

/* `ts` binds to the slice. */
static bool pair_before_flow(const struct pair_chooser *chooser, uint32_t slice, int64_t ts) {
    const struct store *store = chooser->store;
    const uint32_t track = store_get_row(store, TABLE_SLICE, SLICE_TRACK_ID, slice);
    uint32_t child = column_lower_bound(store_column(store, TABLE_SLICE, SLICE_TS), slice,
                                        store_track_slices(store, track).end, ts + 1) -
                     1;
    if (child == slice)
        return true;
    while (child != NO_ROW && slice_parent(store, child) != slice)
        child = slice_parent(store, child);
    if (child != NO_ROW && !chooser->barred[track] && slice_cell(store, SLICE_DUR, child) > 0)
        return pair_from(chooser, child);
    job_lose(chooser->targets->numbers.job, LOSS_flow_binding, 1);
    return true;
}

static bool pair_before_flows(const struct pair_chooser *chooser) {
    const struct store *store = chooser->store;
    for (uint32_t flow = 0; flow < store_rows(store, TABLE_FLOW); flow++) {
        const struct flow_times times = chooser->targets->flows[flow];
        if (times.in &&
            !(pair_before_flow(chooser, store_get_row(store, TABLE_FLOW, FLOW_SLICE_OUT, flow),
                               times.out_ts) &&
              pair_before_flow(chooser, store_get_row(store, TABLE_FLOW, FLOW_SLICE_IN, flow), times.in_ts)))
            return false;
    }
    return true;
}

/* An end comes before the flow events of its time. */
static void count_flows_at_ends(const struct pair_chooser *chooser) {
    const struct store *store = chooser->store;
    for (uint32_t flow = 0; flow < store_rows(store, TABLE_FLOW); flow++) {
        const uint32_t out = store_get_row(store, TABLE_FLOW, FLOW_SLICE_OUT, flow);
        const uint32_t in = store_get_row(store, TABLE_FLOW, FLOW_SLICE_IN, flow);
        const bool out_paired = pairs_have(chooser->pairs, out), in_paired = pairs_have(chooser->pairs, in);
        const struct flow_times times = chooser->targets->flows[flow];
        if ((out_paired || in_paired) && times.in)
            job_lose(chooser->targets->numbers.job, LOSS_flow_binding,
                     (uint64_t)(out_paired && times.out_ts == slice_cell(store, SLICE_END_TS, out)) +
                         (in_paired && times.in_ts == slice_cell(store, SLICE_END_TS, in)));
    }
}

static bool pair_below_unfinished(const struct pair_chooser *chooser, uint32_t track) {
    if (!chooser->targets->tracks[track].on_thread || chooser->barred[track])
        return true;
    for (uint32_t slice = last_unfinished(chooser->store, track); slice != NO_ROW;
         slice = slice_parent(chooser->store, slice))
        if (!pair_from(chooser, slice))
            return false;
    return true;
}

bool pairs_choose(struct export_pairs *pairs, const struct track_targets *targets) {
    const struct export_job *job = targets->numbers.job;
    const struct store *store = job->store;
    const struct pair_chooser chooser = {pairs, targets, store,
                                         job_alloc_rows(job, TABLE_TRACK, sizeof(bool))};
    *pairs = (struct export_pairs){.slices.space = store->space};
    bool ok = chooser.barred != NULL;
    for (uint32_t track = 0; ok && track < store_rows(store, TABLE_TRACK); track++) {
        chooser.barred[track] = targets->tracks[track].is_extra;
        if (targets->tracks[track].is_extra && last_unfinished(store, track) != NO_ROW)
            chooser.barred[store_get_row(store, TABLE_TRACK, TRACK_OVERFLOW_OF, track)] = true;
    }
    for (uint32_t track = 0; ok && track < store_rows(store, TABLE_TRACK); track++)
        ok = track_is_counter(store, track) || pair_below_unfinished(&chooser, track);
    ok = ok && pair_before_flows(&chooser);
    count_flows_at_ends(&chooser);
    job_free_rows(job, TABLE_TRACK, chooser.barred, sizeof(bool));
    return ok;
}

void pairs_free(struct export_pairs *pairs) {
    map_free(&pairs->slices);
}
