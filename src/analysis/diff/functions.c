/* Functions are matched by name alone, since the two sides' binaries may have any names and paths. Code
 * without a name moves from build to build, so all of it in one binary counts as one function. */
#include "analysis/diff/functions.h"

#include "analysis/call_tree/samples.h"
#include "analysis/call_tree/views.h"
#include "analysis/callsites.h"
#include "analysis/diff/entries.h"
#include "analysis/scratch.h"

/* Stacks serve only to say where a function was called, and for flame graphs, so light ones are left out. */
#define LEAST_STACK_DIVISOR 10000

static void match_by_name(const void *context, struct call_tree_function *function) {
    (void)context;
    function->name = frame_name_without_address(function->name);
    function->module = (struct text){0};
}

static uint32_t entry_of(struct diff *diff, const struct call_tree *tree, uint32_t function) {
    const struct call_tree_function *named = &tree->functions.items[function];
    return diff_function_entry(diff, named->name, path_last_part(frame_binary(tree->store, named->row)));
}

static bool add_measurement(const struct diff *diff, struct diff_entries *family, enum diff_side side,
                            uint32_t entry, struct call_tree_sum sum) {
    if (entry == NO_ROW)
        return false;
    family->entries.items[entry].runs[side]++;
    return vec_push(&family->measurements, (struct diff_measurement){.entry = entry,
                                                                     .run = (uint32_t)diff->run_totals.count,
                                                                     .values = {[DIFF_SELF] = sum.self,
                                                                                [DIFF_CPU] = sum.self,
                                                                                [DIFF_TOTAL] = sum.total,
                                                                                [DIFF_COUNT] = sum.count}});
}

/* These tell how well a run was sampled, and nothing of the program. They keep no share, and so are not
 * compared. */
static bool is_mark(struct text name) {
    static const char *const marks[] = {"[not sampled]", "[not seen]", "[truncated]", "[no stack]"};
    return filter_matches_any(name, marks, COUNT_OF(marks));
}

static bool add_names(struct diff *diff, const struct call_tree *tree, enum diff_side side) {
    struct call_tree_sums sums;
    bool ok = call_tree_sum_functions(tree, &sums);
    for (size_t i = 0; ok && i < sums.rows.count && tree->total; i++) {
        const struct call_tree_sum *sum = &sums.rows.items[i];
        const uint32_t entry = entry_of(diff, tree, sum->function);
        ok = add_measurement(diff, &diff->names, side, entry, *sum);
        if (ok && !is_mark(tree->functions.items[sum->function].name)) {
            double *shares = diff->names.entries.items[entry].shares;
            shares[0] = MAX(shares[0], (double)sum->self / (double)tree->total);
            shares[1] = MAX(shares[1], (double)sum->total / (double)tree->total);
        }
    }
    vec_free(&sums.rows);
    return ok;
}

static bool add_stacks(struct diff *diff, const struct call_tree *tree, enum diff_side side) {
    VEC(uint32_t) entries = {0}; /* For each node. */
    bool ok = scratch_make(&entries, tree->store, tree->nodes.count);
    for (uint32_t i = 0; ok && i < tree->nodes.count; i++) {
        const struct call_tree_node *node = &tree->nodes.items[i];
        if (node->total <= tree->total / LEAST_STACK_DIVISOR)
            continue;
        const uint32_t name = entry_of(diff, tree, node->function);
        /* The id is changed so that it differs from that of slices with the same names. */
        entries.items[i] =
            name == NO_ROW
                ? NO_ROW
                : diff_stack_entry(diff, ~(uint64_t)node->stack_id,
                                   node->parent == NO_ROW ? NO_ROW : entries.items[node->parent], name);
        ok = add_measurement(
            diff, &diff->stacks, side, entries.items[i],
            (struct call_tree_sum){.self = node->self, .total = node->total, .count = node->count});
    }
    vec_free(&entries);
    return ok;
}

static bool is_own_profile(const struct store *store) {
    for (uint32_t row = 0; row < store_rows(store, TABLE_METADATA); row++) {
        if (text_equal(store_text(store, TABLE_METADATA, METADATA_NAME, row), TEXT("sampling_method")))
            return true;
    }
    return false;
}

weft_status diff_add_functions(struct diff *diff, const struct store *store,
                               const struct slice_filter *filter, struct diff_totals *totals,
                               weft_error *err) {
    if (diff->kind && samples_require_kind(store, text_of(diff->kind), err) != WEFT_OK)
        return WEFT_ERR_ARG;
    uint32_t series =
        diff->kind ? samples_find_series(store, text_of(diff->kind)) : samples_main_series(store);
    if (diff->reads_cpu)
        series = samples_find_series(store, SAMPLE_KIND_CPU);
    const struct text unit = store_text(store, TABLE_SAMPLE_SERIES, SAMPLE_SERIES_UNIT, series);
    if (!diff->run_totals.count) {
        diff->has_functions = series != NO_ROW && (!diff->has_slices || is_own_profile(store));
        diff->unit =
            (struct text){unit.length ? arena_copy(&diff->text, unit.data, unit.length) : "", unit.length};
    }
    if (!diff->has_functions || series == NO_ROW)
        return analysis_status(store, diff->unit.data, err);
    if (diff->unit.data && !text_equal(unit, diff->unit))
        return error_set(err, WEFT_ERR_ARG, NULL, -1,
                         "its samples are weighed in %.*s, and those of the first run in %.*s",
                         (int)unit.length, unit.length ? unit.data : "", (int)diff->unit.length,
                         diff->unit.data);
    struct call_tree tree;
    const struct sample_query query = {
        .filter = filter, .kind = store_text(store, TABLE_SAMPLE_SERIES, SAMPLE_SERIES_KIND, series)};
    const bool ok = call_tree_of_samples(store, &query, &tree) &&
                    call_tree_rename(&tree, match_by_name, NULL) && call_tree_sort(&tree, NULL) &&
                    add_names(diff, &tree, totals->side) && add_stacks(diff, &tree, totals->side);
    totals->sampled_weight = tree.total;
    int64_t lightest = INT64_MAX;
    for (size_t i = 0; i < tree.nodes.count; i++) {
        if (tree.nodes.items[i].count && tree.nodes.items[i].self >= tree.nodes.items[i].count)
            lightest = MIN(lightest, tree.nodes.items[i].self / tree.nodes.items[i].count);
        totals->samples += tree.nodes.items[i].count;
    }
    /* A row of a folded or pprof profile stands for many samples. Its lightest row is taken to be one. */
    if (store_get(store, TABLE_SAMPLE, SAMPLE_TS, store_series_samples(store, series).first) == CELL_NULL)
        totals->samples = MAX(totals->samples, tree.total / lightest);
    call_tree_free(&tree);
    return analysis_status(store, ok && diff->unit.data, err);
}
