/* What a user of an Android device would have noticed: apps' starts and slow frames. */
#include <ctype.h>

#include "analysis/report/parts.h"
#include "analysis/why/coincidence.h"

#define MAX_STARTS 3

static bool add_user_delay(const struct report_maker *maker, struct report_user_delay delay, uint32_t slice) {
    return vec_push(&maker->report->user_delays, delay) &&
           why_explain(maker->store, slice, NULL, &vec_last(&maker->report->user_delays)->why, NULL) ==
               WEFT_OK;
}

/* The span belongs to the system's server, so it is looked for whatever the filter, which must keep the app.
 */
static bool find_starts(const struct report_maker *maker) {
    const struct store *store = maker->store;
    struct ranking starts = {0};
    for (uint32_t track = 0; track < store_rows(store, TABLE_TRACK); track++) {
        const struct rows rows = store_track_slices(store, track);
        if (store_get(store, TABLE_TRACK, TRACK_UTID, track) != CELL_NULL)
            continue;
        for (uint32_t slice = rows.first;
             slice < rows.end && coincidence_launched_package(store, slice).length; slice++) {
            const struct interval time = slice_interval(store, slice);
            if (filter_overlap(maker->filter, time.ts, time.end_ts) > 0 &&
                filter_keeps_thread(store, maker->filter, coincidence_launched_thread(store, slice)))
                ranking_add(&starts, slice, 0, interval_length(time), slice);
        }
    }
    bool ok = ranking_sort(&starts);
    for (size_t i = 0; ok && i < MIN(starts.rows.count, MAX_STARTS); i++) {
        const uint32_t slice = starts.rows.items[i].example;
        ok = add_user_delay(
            maker, (struct report_user_delay){.package = coincidence_launched_package(store, slice)}, slice);
    }
    ranking_free(&starts);
    return ok;
}

/* "Choreographer#doFrame", perhaps with the frame's number. */
static bool is_frame(struct text name) {
    const struct text prefix = TEXT("Choreographer#doFrame");
    return text_starts_with(name, prefix) &&
           (name.length == prefix.length ||
            (name.length > prefix.length + 1 && isdigit((unsigned char)name.data[prefix.length + 1])));
}

struct frame_counter {
    const struct slice_scan *scan;
    VEC(bool) is_frame; /* For each label. */
    struct report_user_delay delay;
    uint32_t slowest;
    int64_t slowest_dur;
};

static void count_frames(void *context, unsigned shard, const struct slice_scan_run *block) {
    (void)shard;
    struct frame_counter *counter = context;
    int64_t labels[SLICE_SCAN_ROWS];
    slice_scan_read(counter->scan, block, SLICE_LABEL, labels);
    for (uint32_t i = 0; i < block->count; i++) {
        if ((uint64_t)labels[i] >= counter->is_frame.count || !counter->is_frame.items[labels[i]])
            continue;
        const int64_t dur = store_get(counter->scan->store, TABLE_SLICE, SLICE_DUR, block->first + i);
        counter->delay.frames++;
        counter->delay.slow_frames += dur > REPORT_FRAME_BUDGET_NS;
        if (dur > counter->slowest_dur) {
            counter->slowest = block->first + i;
            counter->slowest_dur = dur;
        }
    }
}

static bool find_slow_frames(const struct report_maker *maker, const struct slice_scan *threads) {
    const struct store *store = maker->store;
    struct frame_counter counter = {.scan = threads};
    bool ok = scratch_make(&counter.is_frame, store, store_rows(store, TABLE_LABEL));
    bool any = false;
    for (uint32_t label = 0; label < counter.is_frame.count; label++) {
        counter.is_frame.items[label] = is_frame(store_text(store, TABLE_LABEL, LABEL_NAME, label));
        any |= counter.is_frame.items[label];
    }
    if (any)
        slice_scan_visit(threads, 1, count_frames, &counter);
    ok = ok && (!counter.delay.slow_frames || add_user_delay(maker, counter.delay, counter.slowest));
    vec_free(&counter.is_frame);
    return ok;
}

bool report_find_user_delays(const struct report_maker *maker, const struct slice_scan *threads) {
    return find_starts(maker) && find_slow_frames(maker, threads);
}
