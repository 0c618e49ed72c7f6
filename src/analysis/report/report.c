/* Makes a report: sorts the tracks into threads and others, and runs each part. */
#include "analysis/report/parts.h"

/* Slices that a producer adds, each alone on a thread made up for it, to sum up what other slices show. */
static const struct {
    const char *name, *argument_or_category;
} producer_totals[] = {
    {"Total *", "args.avg ms"},        /* clang -ftime-trace */
    {"PyTorch Profiler (*)", "Trace"}, /* Kineto */
};

static bool has_argument(const struct store *store, uint32_t slice, struct text key) {
    const struct rows rows = store_set_args(store, store_get(store, TABLE_SLICE, SLICE_ARG_SET_ID, slice));
    for (uint32_t row = rows.first; row < rows.end; row++) {
        if (text_equal(store_text(store, TABLE_ARG, ARG_KEY, row), key))
            return true;
    }
    return false;
}

static bool is_producer_total(const struct store *store, uint32_t slice) {
    const struct text name = store_text(store, TABLE_SLICE, SLICE_NAME, slice);
    for (size_t i = 0; i < COUNT_OF(producer_totals); i++) {
        const struct text mark = text_of(producer_totals[i].argument_or_category);
        if (filter_pattern_matches(text_of(producer_totals[i].name), name) &&
            (text_equal(store_text(store, TABLE_SLICE, SLICE_CATEGORY, slice), mark) || has_argument(store, slice, mark)))
            return true;
    }
    return false;
}

/* A set of tracks, and the scan of their slices. */
struct side {
    VEC(uint32_t) tracks;
    struct scan scan;
};

static bool sort_tracks(const struct reporter *reporter, struct side *threads, struct side *others) {
    const struct store *store = reporter->store;
    for (uint32_t track = 0; track < store_rows(store, TABLE_TRACK); track++) {
        const struct rows rows = store_track_slices(store, track);
        if (rows.first == rows.end || !filter_keeps_owner(store, reporter->filter, track))
            continue;
        struct side *side = store_get(store, TABLE_TRACK, TRACK_UTID, track) == CELL_NULL ? others : threads;
        if (rows.end - rows.first == 1 && is_producer_total(store, rows.first))
            reporter->report->totals_left_out++;
        else if (!vec_push(&side->tracks, track))
            return false;
    }
    return true;
}

static bool plan_side(const struct reporter *reporter, struct side *side) {
    static const uint32_t no_tracks[1];
    struct slice_filter filter = *reporter->filter;
    filter.tracks = side->tracks.count ? side->tracks.items : no_tracks;
    filter.track_count = side->tracks.count;
    return scan_plan(&side->scan, reporter->store, &filter);
}

static bool find_threads_and_outliers(const struct reporter *reporter, const struct name_grouping *names,
                                      const struct side *work, const struct side *spans) {
    struct report *report = reporter->report;
    if (!outliers_add(reporter, &report->names) || !outliers_add(reporter, &report->spans))
        return false;
    outliers_choose(reporter);
    const size_t count = report->outliers.count;
    struct peer_sample *samples = mem_zeroed(count + 1, sizeof *samples);
    if (!samples)
        return false;
    for (size_t i = 0; i < count; i++) {
        samples[i].label = report->outliers.items[i].name.label;
        samples[i].population = report->outliers.items[i].name.count;
    }
    bool ok = report_survey(reporter, &work->scan, names, samples, count, true) &&
              (!count || report_survey(reporter, &spans->scan, names, samples, count, false));
    for (size_t i = 0; i < count; i++) {
        ok = ok && outlier_explain(reporter->store, &report->outliers.items[i], &samples[i]);
        vec_free(&samples[i].slices);
    }
    mem_free(samples);
    return ok;
}

static bool find_slices(const struct reporter *reporter) {
    struct report *report = reporter->report;
    struct side sides[2] = {0};
    struct name_grouping names = {0};
    bool ok = sort_tracks(reporter, &sides[0], &sides[1]) && plan_side(reporter, &sides[0]) &&
              plan_side(reporter, &sides[1]) && name_grouping_init(&names, &sides[0].scan) &&
              tally_names(&sides[0].scan, &names, &report->names);
    const size_t work = report->names.rows.count ? 0 : 1;
    if (work == 1)
        name_summary_free(&report->names);
    ok = ok && (!sides[1].scan.rows || tally_names(&sides[1].scan, &names, work ? &report->names : &report->spans)) &&
         find_threads_and_outliers(reporter, &names, &sides[work], &sides[1 - work]);
    for (size_t i = 0; ok && i < sides[work].tracks.count; i++)
        ok = vec_push(&report->tracks, sides[work].tracks.items[i]);
    for (size_t i = 0; i < report->names.rows.count; i++) {
        report->slices += report->names.rows.items[i].count;
        report->self_dur = time_add(report->self_dur, report->names.rows.items[i].self_dur);
    }
    name_grouping_free(&names);
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        scan_free(&sides[i].scan);
        vec_free(&sides[i].tracks);
    }
    return ok;
}

static bool find_losses(const struct reporter *reporter) {
    const struct store *store = reporter->store;
    for (uint32_t row = 0; row < store_rows(store, TABLE_STATS); row++) {
        if (store_get(store, TABLE_STATS, STATS_VALUE, row) > 0 &&
            !text_equal(store_text(store, TABLE_STATS, STATS_SEVERITY, row), TEXT("info")) &&
            !vec_push(&reporter->report->losses, row))
            return false;
    }
    return true;
}

weft_status report_make(const struct store *store, const struct slice_filter *filter, size_t top,
                        struct report *out, weft_error *err) {
    const struct reporter reporter = {store, filter, top, out};
    *out = (struct report){.time = {store_start_ts(store), store_end_ts(store)},
                           .filtered = filter->threads || filter->processes || filter->categories || filter->has_window};
    if (filter->has_window) {
        out->time = interval_intersect(out->time, (struct interval){filter->start_ts, filter->end_ts});
        out->time.end_ts = MAX(out->time.ts, out->time.end_ts);
    }
    const bool ok = report_find_endings(&reporter) && report_find_positions(&reporter) && find_slices(&reporter) &&
                    report_find_tasks(&reporter) && report_find_growths(&reporter) &&
                    report_find_cpu_use(&reporter) && find_losses(&reporter);
    return analysis_status(store, ok, err);
}

void report_free(struct report *report) {
    vec_free(&report->endings);
    vec_free(&report->positions);
    name_summary_free(&report->names);
    name_summary_free(&report->spans);
    vec_free(&report->tracks);
    vec_free(&report->threads);
    vec_free(&report->outliers);
    vec_free(&report->tasks);
    vec_free(&report->growths);
    vec_free(&report->cores);
    vec_free(&report->cpu_threads);
    vec_free(&report->cpu_waits);
    vec_free(&report->losses);
}
