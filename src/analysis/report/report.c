/* Makes a report: summarises the slices, and runs the other parts. */
#include "analysis/report/parts.h"

static bool find_threads_and_outliers(const struct report_maker *maker,
                                      const struct tally_name_grouping *names, const struct track_sets *sets,
                                      const struct track_set *work) {
    struct report *report = maker->report;
    /* Async instants share their span's name, and make its median 0. */
    if (!report_add_outliers(maker, &report->names, 0) || !report_add_outliers(maker, &report->spans, 1))
        return false;
    report_choose_outliers(maker);
    const size_t count = report->outliers.count;
    struct report_peers *peer_sets = mem_zeroed(count + 1, sizeof *peer_sets);
    if (!peer_sets)
        return false;
    for (size_t i = 0; i < count; i++) {
        const uint32_t utid =
            store_get_row(maker->store, TABLE_SLICE, SLICE_UTID, report->outliers.items[i].name.slowest);
        peer_sets[i].scan = utid != NO_ROW ? &sets->threads.scan : &sets->spans.scan;
        peer_sets[i].label = report->outliers.items[i].name.label;
        peer_sets[i].population = report->outliers.items[i].name.count;
    }
    bool ok = report_pass_over_slices(maker, &work->scan, names, peer_sets, count, true) &&
              (!count || work == &sets->spans ||
               report_pass_over_slices(maker, &sets->spans.scan, names, peer_sets, count, false));
    for (size_t i = 0; i < count; i++) {
        ok = ok && report_explain_outlier(maker->store, &report->outliers.items[i], &peer_sets[i]);
        vec_free(&peer_sets[i].slices);
    }
    mem_free(peer_sets);
    return ok;
}

static bool find_groups_and_tails(const struct report_maker *maker, const struct slice_scan *scan,
                                  const struct tally_name_grouping *names) {
    struct report *report = maker->report;
    if (report->options.grouping != REPORT_GROUPS_BESIDE || !report->patterns.of_label.count)
        return report_find_tails(maker, scan, names, &report->names);
    struct tally_name_grouping groups;
    const bool ok = tally_name_grouping_init(&groups, scan, &report->patterns) &&
                    tally_names(scan, &groups, &report->groups) &&
                    report_find_tails(maker, scan, &groups, &report->groups);
    tally_name_grouping_free(&groups);
    return ok;
}

static bool summarise(const struct report_maker *maker, const struct track_sets *sets,
                      const struct tally_name_grouping *names) {
    struct report *report = maker->report;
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
    report->categories_left_out = work->scan.filter.categories_left_out;
    for (size_t i = 0; i < work->tracks.count; i++) {
        if (!vec_push(&report->tracks, work->tracks.items[i]))
            return false;
    }
    for (size_t i = 0; i < report->names.rows.count; i++) {
        report->slices += report->names.rows.items[i].count;
        report->self_dur = time_add(report->self_dur, report->names.rows.items[i].self_dur);
    }
    return find_threads_and_outliers(maker, names, sets, work) &&
           find_groups_and_tails(maker, &work->scan, names) &&
           (work != &sets->threads || report_find_cpu_names(maker, &work->scan, names));
}

static bool sum_categories(const struct report_maker *maker) {
    struct report *report = maker->report;
    struct map indexes = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < report->names.rows.count; i++) {
        const struct summary_row *name = &report->names.rows.items[i];
        const uint64_t category = (uint64_t)store_get(maker->store, TABLE_LABEL, LABEL_CATEGORY, name->label);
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

static bool find_slices(const struct report_maker *maker) {
    struct track_sets sets;
    struct tally_name_grouping names = {0};
    const bool ok = track_sets_init(&sets, maker->store, maker->filter) &&
                    (maker->report->options.grouping == REPORT_EXACT_NAMES ||
                     name_patterns_find(maker->store, NAME_PATTERN_MIN_NAMES, &maker->report->patterns)) &&
                    tally_name_grouping_init(&names, &sets.threads.scan, report_patterns(maker->report)) &&
                    summarise(maker, &sets, &names) && sum_categories(maker) &&
                    report_find_user_delays(maker, &sets.threads.scan) &&
                    (!maker->report->options.split_key || report_split(maker, &sets, &names));
    maker->report->totals_left_out = sets.totals;
    tally_name_grouping_free(&names);
    track_sets_free(&sets);
    return ok;
}

static bool find_losses(const struct report_maker *maker) {
    const struct store *store = maker->store;
    for (uint32_t row = 0; row < store_rows(store, TABLE_STATS); row++) {
        if (store_get(store, TABLE_STATS, STATS_VALUE, row) > 0 &&
            text_equal(store_text(store, TABLE_STATS, STATS_NAME, row), TEXT("ring_overwritten_blocks")))
            maker->report->wrapped = true;
        if (store_get(store, TABLE_STATS, STATS_VALUE, row) > 0 &&
            !text_equal(store_text(store, TABLE_STATS, STATS_SEVERITY, row), TEXT("info")) &&
            !vec_push(&maker->report->losses, row))
            return false;
    }
    return true;
}

/* Beside a recorded command, the rest of the system is left out unless the filter asks for it. */
static bool find_samples_and_build(const struct report_maker *maker) {
    struct report *report = maker->report;
    struct slice_filter filter = *maker->filter;
    if (!filter.threads && !filter.processes && report->of_command.count)
        filter.kept_processes = report->of_command.items;
    report->sample_filter = filter;
    return report_profile_make(maker->store, &filter, text_of(report->options.kind), maker->top,
                               &report->profile) &&
           report_waits_make(maker->store, &filter, &report->waits) &&
           report_calls_make(maker->store, &filter, &report->calls) &&
           report_heap_make(maker->store, &filter, &report->heap) &&
           report_build_make(maker->store, &filter, report->command_upid, &report->build);
}

weft_status report_make(struct store *store, const struct report_options *options, struct report *out,
                        weft_error *err) {
    const struct slice_filter *filter = &options->filter;
    const struct report_maker maker = {store, filter, options->top, out};
    *out = (struct report){.options = *options,
                           .time = {store_start_ts(store), store_end_ts(store)},
                           .cpu_source = CPU_SOURCE_NONE,
                           .filtered = filter->threads || filter->processes || filter->categories ||
                                       filter->has_window};
    if (options->kind && samples_require_kind(store, text_of(options->kind), err) != WEFT_OK)
        return WEFT_ERR_ARG;
    if (filter->has_window) {
        out->time = interval_intersect(out->time, (struct interval){filter->start_ts, filter->end_ts});
        out->time.end_ts = MAX(out->time.ts, out->time.end_ts);
    }
    const bool ok =
        report_find_endings(&maker) && report_find_command(&maker) && report_find_crashes(&maker) &&
        report_find_stacks(&maker) && find_samples_and_build(&maker) && report_find_positions(&maker) &&
        report_find_cpu_use(&maker) && find_slices(&maker) && report_find_tasks(&maker) &&
        report_find_growths(&maker) && find_losses(&maker) && report_gpus_make(store, filter, &out->gpus) &&
        report_requests_make(store, filter, &out->requests);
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
    name_patterns_free(&report->patterns);
    name_summary_free(&report->groups);
    vec_free(&report->of_command);
    for (size_t i = 0; i < report->user_delays.count; i++)
        why_free(&report->user_delays.items[i].why);
    vec_free(&report->user_delays);
    for (size_t i = 0; i < report->tails.count; i++)
        why_tail_free(&report->tails.items[i].tail);
    vec_free(&report->tails);
    report_profile_free(&report->profile);
    vec_free(&report->waits.sites);
    vec_free(&report->crashes);
    vec_free(&report->stacks);
    report_calls_free(&report->calls);
    vec_free(&report->heap.sites);
    report_gpus_free(&report->gpus);
    report_requests_free(&report->requests);
    report_build_free(&report->build);
}
