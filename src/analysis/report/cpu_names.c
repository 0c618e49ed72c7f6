/* Which names and threads the CPUs' time went to. In a trace of a whole system most self time is sleep, so
 * this is the better ranking. Joining every slice of a large trace with the scheduler's rows would cost far
 * more than the rest of the report, so there it looks at evenly spaced moments of the threads' CPU time, as a
 * profiler does. */
#include "analysis/report/parts.h"

#define MOMENTS 10000
#define ROWS_JOINED_EXACTLY 50000

struct cpu_summer {
    const struct store *store;
    const struct tally_name_grouping *names;
    VEC(int64_t) of_group, of_thread;
    struct rows track; /* That of the last slice. */
    uint32_t utid;
};

static bool add_piece(void *context, uint32_t slice, int64_t dur) {
    struct cpu_summer *summer = context;
    const struct store *store = summer->store;
    if (slice < summer->track.first || slice >= summer->track.end) {
        summer->track = store_track_slices(store, store_get_row(store, TABLE_SLICE, SLICE_TRACK_ID, slice));
        summer->utid = store_get_row(store, TABLE_SLICE, SLICE_UTID, slice);
    }
    const uint32_t label = store_get_row(store, TABLE_SLICE, SLICE_LABEL, slice);
    const uint32_t group =
        label < summer->names->group_of_label.count ? summer->names->group_of_label.items[label] : NO_ROW;
    if (group < summer->of_group.count && summer->utid < summer->of_thread.count) {
        summer->of_group.items[group] = time_add_signed(summer->of_group.items[group], dur);
        summer->of_thread.items[summer->utid] = time_add_signed(summer->of_thread.items[summer->utid], dur);
    }
    return true;
}

/* 0 if the join is to be exact. */
static int64_t choose_period(const struct report_maker *maker, const struct slice_scan *scan,
                             int64_t *has_slices) {
    const struct report *report = maker->report;
    if (report->cpu_source != CPU_FROM_SCHEDULER ||
        (uint64_t)scan->rows + store_rows(maker->store, TABLE_SCHED) <= ROWS_JOINED_EXACTLY)
        return 0;
    int64_t cpu_dur = 0;
    for (size_t i = 0; i < report->threads.count; i++) {
        if (report->threads.items[i].utid < store_rows(maker->store, TABLE_THREAD))
            has_slices[report->threads.items[i].utid] = true;
    }
    for (size_t i = 0; i < report->cpu_threads.count; i++)
        cpu_dur = time_add(
            cpu_dur, has_slices[report->cpu_threads.items[i].id] ? report->cpu_threads.items[i].dur : 0);
    memset(has_slices, 0, store_rows(maker->store, TABLE_THREAD) * sizeof *has_slices);
    return cpu_dur / MOMENTS + 1;
}

static int compare_names(const void *left, const void *right) {
    const struct report_cpu_name *a = left;
    const struct report_cpu_name *b = right;
    return a->dur != b->dur ? ORDER_OF(b->dur, a->dur) : ORDER_OF(a->row, b->row);
}

bool report_find_cpu_names(const struct report_maker *maker, const struct slice_scan *scan,
                           const struct tally_name_grouping *names) {
    const struct store *store = maker->store;
    struct report *report = maker->report;
    report->cpu_source = report->self_dur ? cpu_time_source(store) : CPU_SOURCE_NONE;
    if (report->cpu_source == CPU_SOURCE_NONE)
        return true;
    struct cpu_summer summer = {.store = store, .names = names};
    bool ok = scratch_make(&summer.of_group, store, names->grouping.count) &&
              scratch_make(&summer.of_thread, store, store_rows(store, TABLE_THREAD));
    const int64_t period = ok ? choose_period(maker, scan, summer.of_thread.items) : 0;
    report->cpu_estimated = period || report->cpu_source == CPU_FROM_SAMPLES;
    ok = ok && cpu_time_visit(scan, report->cpu_source, period, add_piece, &summer);
    for (uint32_t row = 0; ok && row < report->names.rows.count; row++) {
        const struct summary_row *name = &report->names.rows.items[row];
        const int64_t dur =
            MIN(summer.of_group.items[names->group_of_label.items[name->label]], name->self_dur);
        ok = dur <= 0 || vec_push(&report->cpu_names, (struct report_cpu_name){row, dur});
    }
    for (size_t at = 0; ok && at < report->threads.count; at++) {
        struct report_thread *thread = &report->threads.items[at];
        if (thread->utid < summer.of_thread.count)
            thread->cpu_dur = MAX(MIN(summer.of_thread.items[thread->utid], thread->self_dur), 0);
    }
    scratch_sort(&report->cpu_names, compare_names);
    vec_free(&summer.of_group);
    vec_free(&summer.of_thread);
    return ok;
}
