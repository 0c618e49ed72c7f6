/* Makes a report: summarises the slices, and runs the other parts. */
#include "analysis/report/parts.h"

static bool find_threads_and_outliers(const struct reporter *reporter, const struct name_grouping *names,
                                      const struct track_sets *sets, const struct track_set *work) {
    struct report *report = reporter->report;
    /* Async instants share their span's name, and make its median 0. */
    if (!outliers_add(reporter, &report->names, 0) || !outliers_add(reporter, &report->spans, 1))
        return false;
    outliers_choose(reporter);
    const size_t count = report->outliers.count;
    struct peer_sample *samples = mem_zeroed(count + 1, sizeof *samples);
    if (!samples)
        return false;
    for (size_t i = 0; i < count; i++) {
        const uint32_t utid =
            store_get_row(reporter->store, TABLE_SLICE, SLICE_UTID, report->outliers.items[i].name.slowest);
        samples[i].scan = utid != NO_ROW ? &sets->threads.scan : &sets->spans.scan;
        samples[i].label = report->outliers.items[i].name.label;
        samples[i].population = report->outliers.items[i].name.count;
    }
    bool ok = report_pass_over_slices(reporter, &work->scan, names, samples, count, true) &&
              (!count || work == &sets->spans ||
               report_pass_over_slices(reporter, &sets->spans.scan, names, samples, count, false));
    for (size_t i = 0; i < count; i++) {
        ok = ok && outlier_explain(reporter->store, &report->outliers.items[i], &samples[i]);
        vec_free(&samples[i].slices);
    }
    mem_free(samples);
    return ok;
}

static bool summarise(const struct reporter *reporter, const struct track_sets *sets,
                      const struct name_grouping *names) {
    struct report *report = reporter->report;
    const struct track_set *work = &sets->threads;
    if (!tally_names(&work->scan, names, &report->names) ||
        (sets->spans.scan.rows && !tally_names(&sets->spans.scan, names, &report->spans)))
        return false;
    if (!report->names.rows.count) {
        const struct name_summary none = report->names;
        report->names = report->spans;
        report->spans = none;
        work = &sets->spans;
    }
    for (size_t i = 0; i < work->tracks.count; i++) {
        if (!vec_push(&report->tracks, work->tracks.items[i]))
            return false;
    }
    for (size_t i = 0; i < report->names.rows.count; i++) {
        report->slices += report->names.rows.items[i].count;
        report->self_dur = time_add(report->self_dur, report->names.rows.items[i].self_dur);
    }
    return find_threads_and_outliers(reporter, names, sets, work);
}

static bool sum_categories(const struct reporter *reporter) {
    struct report *report = reporter->report;
    struct map indexes = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < report->names.rows.count; i++) {
        const struct summary_row *name = &report->names.rows.items[i];
        const uint64_t category =
            (uint64_t)store_get(reporter->store, TABLE_LABEL, LABEL_CATEGORY, name->label);
        const uint32_t index = index_of_key(&indexes, category, 0, report->categories.count);
        ok = index != NO_ROW && (index < report->categories.count ||
                                 vec_push(&report->categories, (struct summary_row){.label = name->label}));
        if (ok)
            report->categories.items[index].self_dur =
                time_add(report->categories.items[index].self_dur, name->self_dur);
    }
    scratch_sort(&report->categories, summary_compare_by_self);
    map_free(&indexes);
    return ok;
}

static bool find_slices(const struct reporter *reporter) {
    struct track_sets sets;
    struct name_grouping names = {0};
    const bool ok = track_sets_init(&sets, reporter->store, reporter->filter) &&
                    name_grouping_init(&names, &sets.threads.scan) && summarise(reporter, &sets, &names) &&
                    sum_categories(reporter) &&
                    (!reporter->report->split_key || report_split(reporter, &sets, &names));
    reporter->report->totals_left_out = sets.totals;
    name_grouping_free(&names);
    track_sets_free(&sets);
    return ok;
}

static bool find_losses(const struct reporter *reporter) {
    const struct store *store = reporter->store;
    for (uint32_t row = 0; row < store_rows(store, TABLE_STATS); row++) {
        if (store_get(store, TABLE_STATS, STATS_VALUE, row) > 0 &&
            text_equal(store_text(store, TABLE_STATS, STATS_NAME, row), TEXT("ring_overwritten_blocks")))
            reporter->report->wrapped = true;
        if (store_get(store, TABLE_STATS, STATS_VALUE, row) > 0 &&
            !text_equal(store_text(store, TABLE_STATS, STATS_SEVERITY, row), TEXT("info")) &&
            !vec_push(&reporter->report->losses, row))
            return false;
    }
    return true;
}

weft_status report_make(const struct store *store, const struct slice_filter *filter, size_t top,
                        const char *split_key, struct report *out, weft_error *err) {
    const struct reporter reporter = {store, filter, top, out};
    *out = (struct report){.time = {store_start_ts(store), store_end_ts(store)},
                           .split_key = split_key,
                           .filtered = filter->threads || filter->processes || filter->categories ||
                                       filter->has_window};
    if (filter->has_window) {
        out->time = interval_intersect(out->time, (struct interval){filter->start_ts, filter->end_ts});
        out->time.end_ts = MAX(out->time.ts, out->time.end_ts);
    }
    const bool ok = report_find_endings(&reporter) && report_find_positions(&reporter) &&
                    find_slices(&reporter) && report_find_tasks(&reporter) &&
                    report_find_growths(&reporter) && report_find_cpu_use(&reporter) &&
                    report_find_cpu_names(&reporter) && find_losses(&reporter);
    return analysis_status(store, ok, err);
}

void report_free(struct report *report) {
    vec_free(&report->endings);
    vec_free(&report->positions);
    name_summary_free(&report->names);
    name_summary_free(&report->spans);
    name_summary_free(&report->split);
    vec_free(&report->categories);
    vec_free(&report->tracks);
    vec_free(&report->threads);
    vec_free(&report->outliers);
    vec_free(&report->tasks);
    vec_free(&report->growths);
    vec_free(&report->cores);
    vec_free(&report->cpu_threads);
    vec_free(&report->cpu_names);
    vec_free(&report->cpu_waits);
    vec_free(&report->losses);
}
