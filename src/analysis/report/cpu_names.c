/* Which names the CPUs' time went to. In a trace of a whole system most self time is sleep, so this is often
 * the better list. Joining every slice with its thread's states would cost far more than the rest of the
 * report, so it looks at evenly spaced moments of the threads' CPU time, as a profiler does. */
#include "analysis/report/parts.h"
#include "analysis/timeline.h"

#define SAMPLES 10000

struct sampler {
    const struct reporter *reporter;
    struct thread_tracks tracks;
    struct map indexes;
    int64_t period, until_next;
    VEC(bool) kept; /* For each utid. */
};

static bool take_sample(struct sampler *sampler, uint32_t utid, int64_t ts) {
    const struct store *store = sampler->reporter->store;
    struct report *report = sampler->reporter->report;
    const uint32_t slice = timeline_slice_at(store, thread_tracks_find(&sampler->tracks, utid), ts);
    const uint32_t label = store_get_row(store, TABLE_SLICE, SLICE_LABEL, slice);
    if (label == NO_ROW || !filter_keeps_category(sampler->reporter->filter,
                                                  store_text(store, TABLE_LABEL, LABEL_CATEGORY, label)))
        return true;
    const uint32_t index =
        index_of_key(&sampler->indexes, (uint64_t)store_get(store, TABLE_LABEL, LABEL_CATEGORY, label),
                     (uint64_t)store_get(store, TABLE_LABEL, LABEL_NAME, label), report->cpu_names.count);
    if (index == NO_ROW || (index == report->cpu_names.count &&
                            !vec_push(&report->cpu_names, (struct summary_row){.label = label})))
        return false;
    report->cpu_names.items[index].self_dur =
        time_add(report->cpu_names.items[index].self_dur, sampler->period);
    return true;
}

static bool sample_stint(void *context, uint32_t utid, struct interval time) {
    struct sampler *sampler = context;
    if (utid >= sampler->kept.count || !sampler->kept.items[utid])
        return true;
    const int64_t dur = interval_length(time);
    for (; sampler->until_next < dur; sampler->until_next = time_add(sampler->until_next, sampler->period)) {
        if (!take_sample(sampler, utid, time.ts + sampler->until_next))
            return false;
    }
    sampler->until_next -= dur;
    return true;
}

bool report_find_cpu_names(const struct reporter *reporter) {
    const struct store *store = reporter->store;
    struct report *report = reporter->report;
    if (!report->cpu_threads.count || !report->self_dur)
        return true;
    struct sampler sampler = {.reporter = reporter, .tracks.store = store};
    bool ok = scratch_make(&sampler.kept, store, store_rows(store, TABLE_THREAD));
    int64_t cpu_dur = 0;
    for (size_t i = 0; ok && i < report->cpu_threads.count; i++) {
        const struct report_cpu_use *use = &report->cpu_threads.items[i];
        sampler.kept.items[use->id] = thread_tracks_find(&sampler.tracks, use->id) != NO_ROW;
        cpu_dur = time_add(cpu_dur, sampler.kept.items[use->id] ? use->dur : 0);
    }
    sampler.period = cpu_dur / SAMPLES + 1;
    sampler.until_next = sampler.period / 2;
    for (uint32_t ucpu = 0; ok && ucpu < store_rows(store, TABLE_CPU); ucpu++)
        ok = report_visit_stints(reporter, ucpu, sample_stint, &sampler);
    scratch_sort(&report->cpu_names, summary_compare_by_self);
    map_free(&sampler.tracks.of_thread);
    map_free(&sampler.indexes);
    vec_free(&sampler.kept);
    return ok && !sampler.tracks.failed;
}
