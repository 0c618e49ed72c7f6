/* Joins slices with the scheduler's rows, with their own clocks, or with samples. */
#include "analysis/cpu_time.h"

#include "analysis/samples.h"
#include "analysis/scratch.h"
#include "analysis/timeline.h"
#include "analysis/track_sets.h"

static bool has_clock(const struct store *store, struct rows slices) {
    return store_get(store, TABLE_SLICE, SLICE_THREAD_DUR, slices.first) >= 0 ||
           store_get(store, TABLE_SLICE, SLICE_THREAD_DUR, slices.first + (slices.end - slices.first) / 2) >=
               0 ||
           store_get(store, TABLE_SLICE, SLICE_THREAD_DUR, slices.end - 1) >= 0;
}

static bool has_cpu_samples(const struct store *store) {
    return text_equal(store_text(store, TABLE_SAMPLE_SERIES, SAMPLE_SERIES_UNIT,
                                 samples_find_series(store, SAMPLE_KIND_CPU)),
                      TEXT("nanoseconds"));
}

enum cpu_source cpu_time_source(const struct store *store) {
    uint64_t all = 0;
    uint64_t scheduled = 0;
    uint64_t clocked = 0;
    for (uint32_t track = 0; track < store_rows(store, TABLE_TRACK); track++) {
        const uint32_t utid = store_get_row(store, TABLE_TRACK, TRACK_UTID, track);
        const struct rows slices = store_track_slices(store, track);
        if (utid == NO_ROW || slices.first == slices.end)
            continue;
        const struct rows states = store_thread_states(store, utid);
        all += slices.end - slices.first;
        scheduled += states.first < states.end ? slices.end - slices.first : 0;
        clocked += has_clock(store, slices) ? slices.end - slices.first : 0;
    }
    if (store_rows(store, TABLE_SCHED) && 2 * scheduled >= all)
        return CPU_FROM_SCHEDULER;
    if (2 * clocked > all)
        return CPU_FROM_THREAD_CLOCKS;
    return has_cpu_samples(store) ? CPU_FROM_SAMPLES : CPU_SOURCE_NONE;
}

const char *cpu_source_name(enum cpu_source source) {
    static const char *const names[] = {"scheduler", "thread clocks", "samples", NULL};
    return names[source];
}

struct cpu_pass {
    const struct store *store;
    struct interval window;
    cpu_time_visitor *visit;
    void *context;
    VEC(uint32_t) track_of_thread; /* Plus one; 0 for a thread that is not in the scan. */
    int64_t period, until_next;
    bool failed;
};

static void show(struct cpu_pass *pass, uint32_t slice, int64_t dur) {
    pass->failed = pass->failed || (slice != NO_ROW && !pass->visit(pass->context, slice, dur));
}

static void visit_stint(struct cpu_pass *pass, uint32_t track, struct interval time) {
    if (!pass->period) {
        struct timeline_slice_walk walk = timeline_walk_slices(pass->store, track, time);
        for (struct timeline_piece piece; timeline_next_piece(&walk, &piece);)
            show(pass, piece.slice, interval_length(piece.time));
        return;
    }
    const int64_t dur = interval_length(time);
    for (; pass->until_next < dur; pass->until_next = time_add(pass->until_next, pass->period))
        show(pass, timeline_slice_at(pass->store, track, time.ts + pass->until_next), pass->period);
    pass->until_next -= dur;
}

void cpu_time_visit_runs(const struct store *store, struct rows rows, struct interval window,
                         cpu_run_visitor *visit, void *context) {
    int64_t times[SLICE_SCAN_ROWS];
    int64_t durs[SLICE_SCAN_ROWS];
    int64_t utids[SLICE_SCAN_ROWS];
    for (uint32_t first = rows.first, count; first < rows.end; first += count) {
        count = MIN(rows.end - first, SLICE_SCAN_ROWS);
        column_read(store_column(store, TABLE_SCHED, SCHED_TS), first, count, times);
        column_read(store_column(store, TABLE_SCHED, SCHED_DUR), first, count, durs);
        column_read(store_column(store, TABLE_SCHED, SCHED_UTID), first, count, utids);
        for (uint32_t i = 0; i < count; i++) {
            const struct interval time = {times[i],
                                          row_end_ts(store, TABLE_SCHED, first + i, times[i], durs[i])};
            if (utids[i] > 0 && utids[i] < store_rows(store, TABLE_THREAD))
                visit(context, (uint32_t)utids[i], interval_intersect(time, window));
        }
    }
}

static struct rows all_runs(const struct store *store) {
    return (struct rows){0, store_rows(store, TABLE_SCHED)};
}

static void add_stint(void *context, uint32_t utid, struct interval time) {
    struct cpu_pass *pass = context;
    if (pass->track_of_thread.items[utid])
        visit_stint(pass, pass->track_of_thread.items[utid] - 1, time);
}

static bool find_tracks(struct cpu_pass *pass, const struct slice_scan *scan) {
    struct timeline_tracks tracks = {.store = pass->store};
    const bool ok = scratch_make(&pass->track_of_thread, pass->store, store_rows(pass->store, TABLE_THREAD));
    for (size_t i = 0; ok && i < scan->runs.count; i++) {
        const uint32_t utid = store_get_row(pass->store, TABLE_TRACK, TRACK_UTID, scan->runs.items[i].track);
        if (utid < pass->track_of_thread.count)
            pass->track_of_thread.items[utid] = timeline_track_of(&tracks, utid) + 1;
    }
    map_free(&tracks.of_thread);
    return ok && !tracks.failed;
}

/* A slice's clock counts for it, and against its parent if that has a clock too. */
static void add_clocks(void *context, unsigned shard, const struct slice_scan_run *block) {
    (void)shard;
    struct cpu_pass *pass = context;
    int64_t durs[SLICE_SCAN_ROWS];
    int64_t self_durs[SLICE_SCAN_ROWS];
    int64_t parents[SLICE_SCAN_ROWS];
    column_read(store_column(pass->store, TABLE_SLICE, SLICE_THREAD_DUR), block->first, block->count, durs);
    column_read(store_column(pass->store, TABLE_SLICE, SLICE_PARENT_ID), block->first, block->count, parents);
    for (uint32_t i = 0; i < block->count; i++) {
        const uint32_t parent = cell_to_row(parents[i]);
        self_durs[i] = durs[i] = MIN(durs[i], INT64_MAX / SLICE_SCAN_ROWS);
        if (durs[i] <= 0 || parent >= block->first + i)
            continue;
        if (parent >= block->first && durs[parent - block->first] >= 0)
            self_durs[parent - block->first] -= durs[i];
        else if (parent < block->first && store_get(pass->store, TABLE_SLICE, SLICE_THREAD_DUR, parent) >= 0)
            show(pass, parent, -durs[i]);
    }
    for (uint32_t i = 0; i < block->count; i++) {
        if (durs[i] >= 0)
            show(pass, block->first + i, self_durs[i]);
    }
}

static bool add_sample(void *context, const struct sample *sample) {
    struct cpu_pass *pass = context;
    show(pass, store_get_row(pass->store, TABLE_SAMPLE, SAMPLE_SLICE_ID, sample->row), sample->weight);
    return !pass->failed;
}

bool cpu_time_visit(const struct slice_scan *scan, enum cpu_source source, int64_t period,
                    cpu_time_visitor *visit, void *context) {
    struct cpu_pass pass = {.store = scan->store,
                            .window = filter_window(&scan->filter),
                            .visit = visit,
                            .context = context,
                            .period = period,
                            .until_next = period / 2};
    if (source == CPU_FROM_SAMPLES)
        return samples_visit(scan->store,
                             &(struct sample_query){.filter = &scan->filter, .kind = SAMPLE_KIND_CPU},
                             add_sample, &pass);
    pass.failed = source == CPU_FROM_SCHEDULER && !find_tracks(&pass, scan);
    if (source == CPU_FROM_THREAD_CLOCKS)
        slice_scan_visit(scan, 1, add_clocks, &pass);
    else if (source == CPU_FROM_SCHEDULER && !pass.failed)
        cpu_time_visit_runs(scan->store, all_runs(scan->store), pass.window, add_stint, &pass);
    vec_free(&pass.track_of_thread);
    return !pass.failed;
}

static void add_to_thread(void *durs, uint32_t utid, struct interval time) {
    ((int64_t *)durs)[utid] = time_add(((int64_t *)durs)[utid], interval_length(time));
}

static bool add_weight(void *total, const struct sample *sample) {
    *(int64_t *)total = time_add(*(int64_t *)total, sample->weight);
    return true;
}

static bool add_piece(void *total, uint32_t slice, int64_t dur) {
    (void)slice;
    *(int64_t *)total = time_add_signed(*(int64_t *)total, dur);
    return true;
}

int64_t cpu_time_total(const struct store *store, const struct slice_filter *filter, enum cpu_source source) {
    int64_t total = 0;
    bool ok = true;
    if (source == CPU_FROM_SAMPLES) {
        ok = samples_visit(store, &(struct sample_query){.filter = filter, .kind = SAMPLE_KIND_CPU},
                           add_weight, &total);
    } else if (source == CPU_FROM_THREAD_CLOCKS) {
        struct track_sets sets;
        ok = track_sets_init(&sets, store, filter) &&
             cpu_time_visit(&sets.threads.scan, source, 0, add_piece, &total);
        track_sets_free(&sets);
    } else if (source == CPU_FROM_SCHEDULER) {
        VEC(int64_t) durs = {0};
        ok = scratch_make(&durs, store, store_rows(store, TABLE_THREAD));
        if (ok)
            cpu_time_visit_runs(store, all_runs(store), filter_window(filter), add_to_thread, durs.items);
        for (uint32_t utid = 0; utid < durs.count; utid++)
            total = time_add(
                total, durs.items[utid] && filter_keeps_thread(store, filter, utid) ? durs.items[utid] : 0);
        vec_free(&durs);
    }
    return ok ? MAX(total, 0) : -1;
}
