/* Finds slices by a name that the user typed: the longest, through a table that a saved store keeps; or all,
 * for their tail. */
#include <math.h>

#include "analysis/interval.h"
#include "analysis/percentile.h"
#include "analysis/scratch.h"
#include "analysis/tally.h"
#include "analysis/why/handoff.h"
#include "analysis/why/tail.h"
#include "store/writer.h"

#define SHOWN_NAME_BYTES 80
#define TAIL_BUDGET ((struct tail_budget){.slices = 1000, .steps = 2000000})

static void classify_by_label(const struct tally_grouping *grouping, const struct slice_scan *scan,
                              const struct slice_scan_run *block, int64_t *groups) {
    slice_scan_read(scan, block, SLICE_LABEL, groups);
    for (uint32_t i = 0; i < block->count; i++)
        groups[i] = (int64_t)MIN((uint64_t)groups[i], grouping->count);
}

static weft_status build_slowest(struct store *store, weft_error *err) {
    const struct tally_grouping labels = {store_rows(store, TABLE_LABEL), classify_by_label};
    struct slice_scan scan;
    struct name_summary summary = {0};
    bool ok = slice_scan_plan(&scan, store, NULL) && scratch_make(&summary.rows, store, labels.count) &&
              tally_groups(&scan, &labels, false, summary.rows.items);
    if (ok) {
        struct table_writer writer;
        table_writer_open(&writer, store, TABLE_SLOWEST_BY_LABEL);
        for (uint32_t label = 0; label < labels.count; label++)
            table_writer_add(&writer,
                             (int64_t[SLOWEST_STORED]){cell_of_row(summary.rows.items[label].slowest)});
        ok = table_writer_close(&writer);
    }
    name_summary_free(&summary);
    slice_scan_free(&scan);
    return analysis_status(store, ok, err);
}

weft_status why_index_slowest(struct store *store, weft_error *err) {
    return store_derive(store, TABLE_SLOWEST_BY_LABEL, build_slowest, err);
}

/* How many of the first bytes two names share, ignoring case; all of `typed` if the other contains it. */
static size_t likeness(const char *typed, const char *name) {
    if (strcasestr(name, typed))
        return strlen(typed) + 1;
    size_t shared = 0;
    while (typed[shared] && strncasecmp(typed + shared, name + shared, 1) == 0)
        shared++;
    return shared;
}

static weft_status refuse_name(const struct store *store, struct text name, weft_error *err) {
    struct buffer typed = {0};
    buffer_add_text(&typed, name);
    const char *likest = NULL;
    size_t best = name.length / 2;
    for (uint32_t label = 0; label < store_rows(store, TABLE_LABEL); label++) {
        const struct text other = store_text(store, TABLE_LABEL, LABEL_NAME, label);
        const size_t score =
            other.data && !text_equal(other, name) ? likeness(buffer_string(&typed), other.data) : 0;
        if (score > best) {
            best = score;
            likest = other.data;
        }
    }
    error_set(err, WEFT_ERR_ARG, NULL, -1,
              likest ? "no slice is named \"%.*s\"; did you mean \"%.*s\"?" : "no slice is named \"%.*s\"",
              SHOWN_NAME_BYTES, buffer_string(&typed), SHOWN_NAME_BYTES, likest);
    buffer_free(&typed);
    return WEFT_ERR_ARG;
}

/* The name is a pattern if no label has it exactly. */
static bool is_pattern(const struct store *store, struct text name) {
    if (!name.length || (!memchr(name.data, '*', name.length) && !memchr(name.data, '?', name.length)))
        return false;
    for (uint32_t label = 0; label < store_rows(store, TABLE_LABEL); label++) {
        if (text_equal(store_text(store, TABLE_LABEL, LABEL_NAME, label), name))
            return false;
    }
    return true;
}

static bool label_matches(const struct store *store, uint32_t label, struct text name, bool as_pattern) {
    const struct text other = store_text(store, TABLE_LABEL, LABEL_NAME, label);
    return other.data && (as_pattern ? filter_pattern_matches(name, other) : text_equal(other, name));
}

weft_status why_find_slowest(struct store *store, struct text name, uint32_t *slice, weft_error *err) {
    weft_status status = why_index_slowest(store, err);
    int64_t longest_dur = -1;
    const bool as_pattern = is_pattern(store, name);
    *slice = NO_ROW;
    for (uint32_t label = 0; status == WEFT_OK && label < store_rows(store, TABLE_LABEL); label++) {
        const uint32_t slowest = store_get_row(store, TABLE_SLOWEST_BY_LABEL, SLOWEST_SLICE_ID, label);
        if (slowest == NO_ROW || !label_matches(store, label, name, as_pattern))
            continue;
        const int64_t dur = interval_length(slice_interval(store, slowest));
        if (dur > longest_dur || (dur == longest_dur && slowest < *slice)) {
            longest_dur = dur;
            *slice = slowest;
        }
    }
    if (status == WEFT_OK)
        status = store_check(store, err);
    return status != WEFT_OK || *slice != NO_ROW ? status : refuse_name(store, name, err);
}

/* One group, of the labels that match. */
struct match_grouping {
    struct tally_grouping grouping;
    VEC(uint8_t) left_out; /* For each label, and then for all that are damaged. */
};

static void classify_by_match(const struct tally_grouping *grouping, const struct slice_scan *scan,
                              const struct slice_scan_run *block, int64_t *groups) {
    const struct match_grouping *matches = (const struct match_grouping *)grouping;
    const uint8_t *left_out = matches->left_out.items;
    const uint64_t last = matches->left_out.count - 1;
    slice_scan_read(scan, block, SLICE_LABEL, groups);
    for (uint32_t i = 0; i < block->count; i++)
        groups[i] = left_out[MIN((uint64_t)groups[i], last)];
}

static bool match_labels(const struct slice_scan *scan, struct text name, struct match_grouping *out) {
    const struct store *store = scan->store;
    const bool as_pattern = is_pattern(store, name);
    const bool ok = scratch_make(&out->left_out, store, (size_t)store_rows(store, TABLE_LABEL) + 1);
    for (uint32_t label = 0; label < out->left_out.count; label++)
        out->left_out.items[label] =
            !label_matches(store, label, name, as_pattern) ||
            !filter_keeps_category(&scan->filter, store_text(store, TABLE_LABEL, LABEL_CATEGORY, label));
    return ok;
}

struct duration_collector {
    const struct slice_scan *scan;
    const struct tally_grouping *grouping;
    VEC(int64_t) durs; /* It has room for all. */
};

static void collect_durations(void *context, unsigned shard, const struct slice_scan_run *block) {
    (void)shard;
    struct duration_collector *collector = context;
    int64_t groups[SLICE_SCAN_ROWS];
    int64_t durs[SLICE_SCAN_ROWS];
    collector->grouping->classify(collector->grouping, collector->scan, block, groups);
    slice_scan_read_durs(collector->scan, block, durs);
    for (uint32_t i = 0; i < block->count; i++) {
        if (groups[i] == 0)
            collector->durs.items[collector->durs.count++] = durs[i];
    }
}

/* The summary has p90 and p99. Any other percentile needs all the durations. */
static bool find_threshold(const struct slice_scan *scan, const struct tally_grouping *grouping,
                           const struct summary_row *summary, struct tail_threshold threshold, int64_t *out) {
    *out = threshold.percentile == 99   ? summary->p99_dur
           : threshold.percentile == 90 ? summary->p90_dur
                                        : threshold.dur;
    if (threshold.dur || threshold.percentile == 99 || threshold.percentile == 90)
        return true;
    struct duration_collector collector = {.scan = scan, .grouping = grouping};
    if (!scratch_make(&collector.durs, scan->store, summary->count))
        return false;
    collector.durs.count = 0;
    slice_scan_visit(scan, 1, collect_durations, &collector);
    const size_t count = collector.durs.count;
    const size_t reached = (size_t)ceil((double)count * threshold.percentile / 100 - 1e-9);
    if (count)
        *out = percentile_select(collector.durs.items, count, MIN(MAX(reached, 1), count) - 1);
    vec_free(&collector.durs);
    return true;
}

weft_status why_explain_tail(struct store *store, const struct slice_filter *filter, struct text name,
                             struct tail_threshold threshold, struct why_tail *out, weft_error *err) {
    *out = (struct why_tail){0};
    const weft_status status = handoff_prepare(store, err);
    if (status != WEFT_OK)
        return status;
    struct slice_scan scan;
    struct match_grouping matches = {.grouping = {1, classify_by_match}};
    struct summary_row summary = {0};
    bool ok = slice_scan_plan(&scan, store, filter) && match_labels(&scan, name, &matches) &&
              tally_groups(&scan, &matches.grouping, true, &summary);
    out->count = summary.count;
    out->median_dur = summary.p50_dur;
    ok = ok && (!summary.count ||
                (find_threshold(&scan, &matches.grouping, &summary, threshold, &out->threshold_dur) &&
                 why_compare_tails(&scan, &matches.grouping, TAIL_BUDGET, out, 1)));
    vec_free(&matches.left_out);
    slice_scan_free(&scan);
    if (stop_fired(scan.filter.stop))
        return stop_error(err);
    if (!ok || summary.count)
        return analysis_status(store, ok, err);
    uint32_t any;
    const weft_status found = why_find_slowest(store, name, &any, err);
    return found != WEFT_OK
               ? found
               : error_set(err, WEFT_ERR_ARG, NULL, -1, "the filter keeps no slice of that name");
}
