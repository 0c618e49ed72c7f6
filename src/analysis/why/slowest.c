/* Finds the longest slice of a name, through a table that a saved store keeps. */
#include "analysis/interval.h"
#include "analysis/scratch.h"
#include "analysis/tally.h"
#include "analysis/why/why.h"
#include "store/writer.h"

#define SHOWN_NAME_BYTES 80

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

weft_status why_find_slowest(struct store *store, struct text name, uint32_t *slice, weft_error *err) {
    weft_status status = why_index_slowest(store, err);
    int64_t longest_dur = -1;
    *slice = NO_ROW;
    for (uint32_t label = 0; status == WEFT_OK && label < store_rows(store, TABLE_LABEL); label++) {
        const struct text other = store_text(store, TABLE_LABEL, LABEL_NAME, label);
        const uint32_t slowest = store_get_row(store, TABLE_SLOWEST_BY_LABEL, SLOWEST_SLICE_ID, label);
        if (slowest == NO_ROW || !other.data || !text_equal(other, name))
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
