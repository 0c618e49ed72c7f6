/* Makes the data of the charts. */
#include "analysis/report/charts.h"

#include <math.h>

#include "analysis/call_tree/slices.h"
#include "analysis/report/parts.h"

struct counter {
    const struct slice_scan *scan;
    struct tally_name_grouping names;
    VEC(uint8_t) histogram_of_group; /* From 1; 0 for none. */
    int64_t starts[CHART_HISTOGRAMS][CHART_BARS];
    VEC(uint32_t) counts; /* By shard, histogram and bar. */
};

int64_t chart_bar_start(const struct summary_row *name, int bar) {
    const double low = (double)name->min_dur + 1;
    const double start = low * pow(((double)name->max_dur + 1) / low, (double)bar / CHART_BARS) - 1;
    return start >= (double)name->max_dur ? name->max_dur : MAX((int64_t)ceil(start), name->min_dur);
}

static void count_block(void *context, unsigned shard, const struct slice_scan_run *block) {
    const struct counter *counter = context;
    int64_t groups[SLICE_SCAN_ROWS];
    int64_t durs[SLICE_SCAN_ROWS];
    counter->names.grouping.classify(&counter->names.grouping, counter->scan, block, groups);
    slice_scan_read_durs(counter->scan, block, durs);
    for (uint32_t i = 0; i < block->count; i++) {
        const size_t histogram = counter->histogram_of_group.items[groups[i]];
        if (!histogram)
            continue;
        size_t bar = 0;
        for (size_t step = 32; step; step /= 2)
            bar +=
                bar + step < CHART_BARS && counter->starts[histogram - 1][bar + step] <= durs[i] ? step : 0;
        counter->counts.items[((size_t)shard * CHART_HISTOGRAMS + histogram - 1) * CHART_BARS + bar]++;
    }
}

static bool count_durations(const struct slice_scan *scan, const struct report *report,
                            struct report_charts *out) {
    struct counter counter = {.scan = scan};
    const unsigned shards = slice_scan_shards(scan, 0);
    const bool ok =
        tally_name_grouping_init(&counter.names, scan, report_patterns(report)) &&
        scratch_make(&counter.histogram_of_group, scan->store, counter.names.grouping.count + 1) &&
        scratch_make(&counter.counts, scan->store, shards * CHART_HISTOGRAMS * CHART_BARS);
    out->histogram_count = ok ? MIN(report->names.rows.count, CHART_HISTOGRAMS) : 0;
    for (size_t i = 0; i < out->histogram_count; i++) {
        const struct summary_row *name = &report->names.rows.items[i];
        counter.histogram_of_group.items[counter.names.group_of_label.items[name->label]] = (uint8_t)(i + 1);
        for (int bar = 0; bar < CHART_BARS; bar++)
            counter.starts[i][bar] = chart_bar_start(name, bar);
    }
    if (ok)
        slice_scan_visit(scan, shards, count_block, &counter);
    for (size_t i = 0; i < counter.counts.count; i++)
        out->histograms[i / CHART_BARS % CHART_HISTOGRAMS][i % CHART_BARS] += counter.counts.items[i];
    tally_name_grouping_free(&counter.names);
    vec_free(&counter.histogram_of_group);
    vec_free(&counter.counts);
    return ok;
}

weft_status report_make_charts(const struct store *store, const struct report *report,
                               struct report_charts *out, weft_error *err) {
    *out = (struct report_charts){0};
    if (report->waits.dur &&
        !(call_tree_of_samples(
              store, &(struct sample_query){.filter = &report->sample_filter, .kind = SAMPLE_KIND_WAIT},
              &out->waits) &&
          call_tree_sort(&out->waits, NULL)))
        return analysis_status(store, false, err);
    if (!report->slices)
        return WEFT_OK;
    struct slice_filter of_names = report->options.filter;
    of_names.categories_left_out = report->categories_left_out;
    of_names.tracks = report->tracks.items;
    of_names.track_count = report->tracks.count;
    struct slice_scan scan;
    const bool ok = slice_scan_plan(&scan, store, &of_names) && count_durations(&scan, report, out) &&
                    call_tree_of_slices(&scan, CHART_NARROWEST_FRAME, &out->slices) &&
                    call_tree_sort(&out->slices, NULL);
    slice_scan_free(&scan);
    return analysis_status(store, ok, err);
}

void report_free_charts(struct report_charts *charts) {
    call_tree_free(&charts->slices);
    call_tree_free(&charts->waits);
}
