/* The summary by category and name. */
#include "analysis/interval.h"
#include "analysis/scratch.h"
#include "analysis/tally.h"
#include "base/map.h"

static void classify_by_name(const struct tally_grouping *grouping, const struct slice_scan *scan,
                             const struct slice_scan_run *block, int64_t *groups) {
    const struct tally_name_grouping *names = (const struct tally_name_grouping *)grouping;
    const uint32_t *group_of_label = names->group_of_label.items;
    const uint64_t labels = names->group_of_label.count;
    const uint32_t left_out = grouping->count;
    const uint32_t count = block->count;
    slice_scan_read(scan, block, SLICE_LABEL, groups);
    for (uint32_t i = 0; i < count; i++)
        groups[i] = LIKELY((uint64_t)groups[i] < labels) ? group_of_label[groups[i]] : left_out;
}

bool tally_name_grouping_init(struct tally_name_grouping *names, const struct slice_scan *scan,
                              const struct name_patterns *patterns) {
    const struct store *store = scan->store;
    const uint32_t labels = store_rows(store, TABLE_LABEL);
    *names = (struct tally_name_grouping){.grouping.classify = classify_by_name,
                                          .label_of_group.space = store->space};
    struct map groups = {.space = store->space};
    bool ok = scratch_make(&names->group_of_label, store, labels);
    for (uint32_t label = 0; ok && label < labels; label++) {
        names->group_of_label.items[label] = NO_ROW;
        if (filter_has_categories(&scan->filter) &&
            !filter_keeps_category(&scan->filter, store_text(store, TABLE_LABEL, LABEL_CATEGORY, label)))
            continue;
        uint32_t *group = map_slot(&groups, (uint64_t)store_get(store, TABLE_LABEL, LABEL_CATEGORY, label),
                                   name_patterns_key(patterns, store, label));
        ok = group && (*group != MAP_ABSENT || vec_push(&names->label_of_group, label));
        if (ok && *group == MAP_ABSENT)
            *group = names->grouping.count++;
        if (ok)
            names->group_of_label.items[label] = *group;
    }
    for (uint32_t label = 0; ok && label < labels; label++)
        names->group_of_label.items[label] = MIN(names->group_of_label.items[label], names->grouping.count);
    map_free(&groups);
    return ok;
}

void tally_name_grouping_free(struct tally_name_grouping *names) {
    vec_free(&names->group_of_label);
    vec_free(&names->label_of_group);
}

int summary_compare_by_self(const void *left, const void *right) {
    const struct summary_row *a = left;
    const struct summary_row *b = right;
    return a->self_dur != b->self_dur ? ORDER_OF(b->self_dur, a->self_dur) : ORDER_OF(a->label, b->label);
}

bool tally_names(const struct slice_scan *scan, const struct tally_name_grouping *names,
                 struct name_summary *out) {
    if (!scratch_make(&out->rows, scan->store, names->grouping.count) ||
        !tally_groups(scan, &names->grouping, true, out->rows.items))
        return false;
    size_t kept = 0;
    for (size_t group = 0; group < out->rows.count; group++) {
        out->rows.items[group].label = names->label_of_group.items[group];
        if (out->rows.items[group].count)
            out->rows.items[kept++] = out->rows.items[group];
    }
    out->rows.count = kept;
    scratch_sort(&out->rows, summary_compare_by_self);
    return true;
}

weft_status summary_by_name(const struct store *store, const struct slice_filter *filter,
                            struct name_summary *out, weft_error *err) {
    struct slice_scan scan;
    struct tally_name_grouping names = {0};
    *out = (struct name_summary){0};
    const bool ok = slice_scan_plan(&scan, store, filter) && tally_name_grouping_init(&names, &scan, NULL) &&
                    tally_names(&scan, &names, out);
    tally_name_grouping_free(&names);
    slice_scan_free(&scan);
    return stop_fired(scan.filter.stop) ? stop_error(err) : analysis_status(store, ok, err);
}

void name_summary_free(struct name_summary *summary) {
    vec_free(&summary->rows);
}
