/* CPU use by core and by thread, and the longest waits for a CPU. */
#include "analysis/cpu_time.h"
#include "analysis/report/parts.h"
#include "analysis/timeline.h"

static int64_t dur_in_window(const struct report_maker *maker, int64_t ts, int64_t dur) {
    const int64_t overlap = filter_overlap(maker->filter, ts, time_end(maker->store, ts, dur));
    return MAX(overlap, 0);
}

/* Adds to the last of the cores. cpu_threads has an item for each utid, whose id is NO_ROW if it is not to
 * count. */
static void add_run(void *context, uint32_t utid, struct interval time) {
    const struct report *report = context;
    if (utid < report->cpu_threads.count && report->cpu_threads.items[utid].id != NO_ROW) {
        struct report_cpu_use *thread = &report->cpu_threads.items[utid];
        thread->dur = time_add(thread->dur, interval_length(time));
        vec_last(&report->cores)->dur = time_add(vec_last(&report->cores)->dur, interval_length(time));
    }
}

/* Keeps the waits in order, the longest first, and at most `top` of them. */
static bool offer_wait(const struct report_maker *maker, struct report_cpu_wait wait) {
    struct report *report = maker->report;
    if (report->cpu_waits.count < maker->top && !vec_push(&report->cpu_waits, wait))
        return false;
    size_t at = report->cpu_waits.count - 1;
    for (; at > 0 && report->cpu_waits.items[at - 1].dur < wait.dur; at--)
        report->cpu_waits.items[at] = report->cpu_waits.items[at - 1];
    report->cpu_waits.items[at] = wait;
    return true;
}

static bool read_waits(const struct report_maker *maker, uint32_t utid) {
    const struct store *store = maker->store;
    struct report *report = maker->report;
    const struct rows rows = store_thread_states(store, utid);
    int64_t durs[SLICE_SCAN_ROWS];
    for (uint32_t first = rows.first, count; first < rows.end; first += count) {
        count = MIN(rows.end - first, SLICE_SCAN_ROWS);
        column_read(store_column(store, TABLE_THREAD_STATE, STATE_DUR), first, count, durs);
        for (uint32_t i = 0; i < count; i++) {
            /* A wait that never ends is more often a gap in the trace, and is left out with the short ones.
             */
            const int64_t to_beat =
                report->cpu_waits.count < maker->top ? 0 : vec_last(&report->cpu_waits)->dur;
            if (durs[i] <= (report->profile.samples ? 0 : to_beat) ||
                timeline_activity_of(store, first + i) != TIMELINE_RUNNABLE)
                continue;
            const int64_t ts = store_get(store, TABLE_THREAD_STATE, STATE_TS, first + i);
            const struct report_cpu_wait wait = {utid, NO_ROW, MAX(ts, report->time.ts),
                                                 dur_in_window(maker, ts, durs[i]), RIVALS_NONE};
            report->runnable_dur = time_add(report->runnable_dur, report->profile.samples ? wait.dur : 0);
            if (wait.dur > to_beat && !offer_wait(maker, wait))
                return false;
        }
    }
    return true;
}

static struct rivals *rivals_of_wait(void *waits, uint64_t index) {
    return &((struct report_cpu_wait *)waits)[index].rivals;
}

static bool describe_waits(const struct report_maker *maker) {
    const struct store *store = maker->store;
    struct report_cpu_wait *waits = maker->report->cpu_waits.items;
    struct timeline_tracks tracks = {.store = store};
    struct ranking runners = {0};
    for (size_t i = 0; i < maker->report->cpu_waits.count; i++) {
        const struct interval time = {waits[i].ts, time_add(waits[i].ts, waits[i].dur)};
        struct timeline_state_walk walk = timeline_walk_states(store, waits[i].utid, time);
        struct timeline_state spell;
        if (timeline_next_state(&walk, &spell))
            rivals_add(store, rivals_awaited_cpu(store, waits[i].utid, &spell), time, i, &runners);
        waits[i].slice = timeline_slice_at(store, timeline_track_of(&tracks, waits[i].utid), waits[i].ts);
    }
    rivals_sum(store, &runners, rivals_of_wait, waits);
    const bool ok = !tracks.failed && !runners.failed;
    ranking_free(&runners);
    map_free(&tracks.of_thread);
    return ok;
}

static int compare_uses(const void *left, const void *right) {
    const struct report_cpu_use *a = left;
    const struct report_cpu_use *b = right;
    if ((a->of_command && a->dur) != (b->of_command && b->dur))
        return a->of_command && a->dur ? -1 : 1;
    return a->dur != b->dur ? ORDER_OF(b->dur, a->dur) : ORDER_OF(a->id, b->id);
}

/* A profile without the scheduler's events counts each thread's waits for a CPU in a counter, in nanoseconds
 * so far. */
static void sum_runnable_counters(const struct report_maker *maker) {
    const struct store *store = maker->store;
    struct report *report = maker->report;
    const struct column *times = store_column(store, TABLE_COUNTER, COUNTER_TS);
    for (uint32_t track = 0; report->profile.samples && track < store_rows(store, TABLE_TRACK); track++) {
        if (!text_equal(store_text(store, TABLE_TRACK, TRACK_NAME, track), TEXT("cpu.runnable")) ||
            !filter_keeps_owner(store, maker->filter, track))
            continue;
        const struct rows rows = store_track_counter_rows(store, track);
        const uint32_t first = column_lower_bound(times, rows.first, rows.end, report->time.ts);
        const uint32_t end = column_lower_bound(times, first, rows.end, time_add(report->time.end_ts, 1));
        const int64_t before =
            first > rows.first ? store_get(store, TABLE_COUNTER, COUNTER_INT_VALUE, first - 1) : 0;
        if (first < end)
            report->runnable_dur = time_add(
                report->runnable_dur,
                time_between(MAX(before, 0), store_get(store, TABLE_COUNTER, COUNTER_INT_VALUE, end - 1)));
    }
}

bool report_find_cpu_use(const struct report_maker *maker) {
    const struct store *store = maker->store;
    struct report *report = maker->report;
    const uint32_t threads = store_rows(store, TABLE_THREAD);
    if (!store_rows(store, TABLE_SCHED)) {
        sum_runnable_counters(maker);
        return true;
    }
    if (!scratch_make(&report->cpu_threads, store, threads))
        return false;
    for (uint32_t utid = 0; utid < threads; utid++) {
        const bool counts = utid != 0 && filter_keeps_thread(store, maker->filter, utid);
        report->cpu_threads.items[utid].id = counts ? utid : NO_ROW;
        report->cpu_threads.items[utid].of_command = report_is_of_command(store, report, utid);
        const bool waits_matter = !report->of_command.count || maker->filter->threads ||
                                  maker->filter->processes || report->cpu_threads.items[utid].of_command;
        if (counts && waits_matter && !read_waits(maker, utid))
            return false;
    }
    for (uint32_t ucpu = 0; ucpu < store_rows(store, TABLE_CPU); ucpu++) {
        const struct rows rows = store_cpu_sched(store, ucpu);
        if (rows.first < rows.end && !vec_push(&report->cores, (struct report_cpu_use){.id = ucpu}))
            return false;
        cpu_time_visit_runs(store, rows, report->time, add_run, report);
    }
    scratch_sort(&report->cpu_threads, compare_uses);
    while (report->cpu_threads.count && vec_last(&report->cpu_threads)->dur == 0)
        report->cpu_threads.count--;
    return describe_waits(maker);
}
