/* Which names the CPUs' time went to. In a trace of a whole system most self time is sleep, so this is often
 * the better list. Joining every slice with its thread's states would cost far more than the rest of the
 * report, so it looks at evenly spaced moments of the threads' CPU time, as a profiler does. */
#include "analysis/report/parts.h"
#include "analysis/timeline.h"

#define MOMENTS 10000

struct estimator {
    const struct report_maker *maker;
    struct timeline_tracks tracks;
    struct map indexes;
    int64_t period, until_next;
    VEC(bool) kept; /* For each utid. */
};

static bool look_at_moment(struct estimator *estimator, uint32_t utid, int64_t ts) {
    const struct store *store = estimator->maker->store;
    struct report *report = estimator->maker->report;
    const uint32_t slice = timeline_slice_at(store, timeline_track_of(&estimator->tracks, utid), ts);
    const uint32_t label = store_get_row(store, TABLE_SLICE, SLICE_LABEL, slice);
    if (label == NO_ROW || !filter_keeps_category(estimator->maker->filter,
                                                  store_text(store, TABLE_LABEL, LABEL_CATEGORY, label)))
        return true;
    const uint32_t index =
        index_of_key(&estimator->indexes, (uint64_t)store_get(store, TABLE_LABEL, LABEL_CATEGORY, label),
                     (uint64_t)store_get(store, TABLE_LABEL, LABEL_NAME, label), report->cpu_names.count);
    if (index == NO_ROW || (index == report->cpu_names.count &&
                            !vec_push(&report->cpu_names, (struct summary_row){.label = label})))
        return false;
    report->cpu_names.items[index].self_dur =
        time_add(report->cpu_names.items[index].self_dur, estimator->period);
    return true;
}

static bool look_at_run(void *context, uint32_t utid, struct interval time) {
    struct estimator *estimator = context;
    if (utid >= estimator->kept.count || !estimator->kept.items[utid])
        return true;
    const int64_t dur = interval_length(time);
    for (; estimator->until_next < dur;
         estimator->until_next = time_add(estimator->until_next, estimator->period)) {
        if (!look_at_moment(estimator, utid, time.ts + estimator->until_next))
            return false;
    }
    estimator->until_next -= dur;
    return true;
}

bool report_find_cpu_names(const struct report_maker *maker) {
    const struct store *store = maker->store;
    struct report *report = maker->report;
    if (!report->cpu_threads.count || !report->self_dur)
        return true;
    struct estimator estimator = {.maker = maker, .tracks.store = store};
    bool ok = scratch_make(&estimator.kept, store, store_rows(store, TABLE_THREAD));
    int64_t cpu_dur = 0;
    for (size_t i = 0; ok && i < report->cpu_threads.count; i++) {
        const struct report_cpu_use *use = &report->cpu_threads.items[i];
        estimator.kept.items[use->id] = timeline_track_of(&estimator.tracks, use->id) != NO_ROW;
        cpu_dur = time_add(cpu_dur, estimator.kept.items[use->id] ? use->dur : 0);
    }
    estimator.period = cpu_dur / MOMENTS + 1;
    estimator.until_next = estimator.period / 2;
    for (uint32_t ucpu = 0; ok && ucpu < store_rows(store, TABLE_CPU); ucpu++)
        ok = report_visit_sched(maker, ucpu, look_at_run, &estimator);
    scratch_sort(&report->cpu_names, summary_compare_by_self);
    map_free(&estimator.tracks.of_thread);
    map_free(&estimator.indexes);
    vec_free(&estimator.kept);
    return ok && !estimator.tracks.failed;
}
