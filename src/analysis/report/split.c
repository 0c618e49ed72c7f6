/* The summary by name and by the value of one argument: which header, which query, which tensor. */
#include "analysis/report/parts.h"
#include "base/map.h"

struct value_grouping {
    struct tally_grouping grouping;
    const struct tally_name_grouping *names;
    const struct slice_scan *scan;
    struct arg_query query;
    struct map group_of_value;
    bool failed;
};

/* The key of each slice's group; its subkey is 0 for a slice that has none. */
static void read_keys(const struct value_grouping *values, const struct slice_scan_run *block, int64_t *keys,
                      int64_t *subkeys) {
    const struct store *store = values->scan->store;
    const struct tally_grouping *names = &values->names->grouping;
    names->classify(names, values->scan, block, subkeys);
    slice_scan_read(values->scan, block, SLICE_ARG_SET_ID, keys);
    for (uint32_t i = 0; i < block->count; i++) {
        const uint32_t row = subkeys[i] == names->count ? NO_ROW : args_find(store, keys[i], &values->query);
        const struct arg arg = row == NO_ROW ? (struct arg){0} : args_get(store, row);
        keys[i] = arg.bits;
        subkeys[i] = row == NO_ROW ? 0 : (subkeys[i] + 1) << 8 | arg.type;
    }
}

static void discover_block(void *context, unsigned shard, const struct slice_scan_run *block) {
    (void)shard;
    struct value_grouping *values = context;
    int64_t keys[SLICE_SCAN_ROWS];
    int64_t subkeys[SLICE_SCAN_ROWS];
    read_keys(values, block, keys, subkeys);
    for (uint32_t i = 0; i < block->count; i++) {
        if (!subkeys[i])
            continue;
        uint32_t *group = map_slot(&values->group_of_value, (uint64_t)keys[i], (uint64_t)subkeys[i]);
        if (!group)
            values->failed = true;
        else if (*group == MAP_ABSENT)
            *group = values->grouping.count++;
    }
}

static void classify_by_value(const struct tally_grouping *grouping, const struct slice_scan *scan,
                              const struct slice_scan_run *block, int64_t *groups) {
    (void)scan;
    const struct value_grouping *values = (const struct value_grouping *)grouping;
    int64_t subkeys[SLICE_SCAN_ROWS];
    read_keys(values, block, groups, subkeys);
    for (uint32_t i = 0; i < block->count; i++) {
        const uint32_t group = map_get(&values->group_of_value, (uint64_t)groups[i], (uint64_t)subkeys[i]);
        groups[i] = MIN(group, grouping->count);
    }
}

static int compare_by_total(const void *left, const void *right) {
    const struct summary_row *a = left;
    const struct summary_row *b = right;
    return a->total_dur != b->total_dur ? ORDER_OF(b->total_dur, a->total_dur)
                                        : ORDER_OF(a->slowest, b->slowest);
}

bool report_split(const struct report_maker *maker, const struct track_sets *sets,
                  const struct tally_name_grouping *names) {
    const struct store *store = maker->store;
    struct report *report = maker->report;
    struct slice_scan scan;
    report->split_query = args_query(store, text_of(report->options.split_key));
    struct value_grouping values = {{0, classify_by_value},  names, &scan, report->split_query,
                                    {.space = store->space}, false};
    bool ok = track_sets_plan_both(sets, &scan);
    if (ok)
        slice_scan_visit(&scan, 1, discover_block, &values);
    ok = ok && !values.failed && scratch_make(&report->split.rows, store, values.grouping.count) &&
         tally_groups(&scan, &values.grouping, true, report->split.rows.items);
    for (size_t i = 0; ok && i < report->split.rows.count; i++)
        report->split.rows.items[i].label =
            store_get_row(store, TABLE_SLICE, SLICE_LABEL, report->split.rows.items[i].slowest);
    scratch_sort(&report->split.rows, compare_by_total);
    map_free(&values.group_of_value);
    slice_scan_free(&scan);
    return ok;
}

uint32_t report_split_argument(const struct store *store, const struct report *report,
                               const struct summary_row *row) {
    return args_find(store, store_get(store, TABLE_SLICE, SLICE_ARG_SET_ID, row->slowest),
                     &report->split_query);
}
