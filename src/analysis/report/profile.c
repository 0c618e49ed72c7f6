/* Ranks the functions, paths and lines of a profile. */
#include "analysis/report/profile.h"

#include "analysis/callsites.h"
#include "analysis/scratch.h"
#include "base/hash.h"

/* A function is only a way to another if it passes on all but this fraction of its total. */
#define KEPT_DIVISOR 12
#define LONGEST_RECURSION 4 /* In functions that call each other in a circle. */

struct owner_summer {
    const struct store *store;
    struct ranking threads; /* By utid. */
    uint32_t utid;
    int64_t weight; /* Of that thread's samples that are not yet in the ranking. */
};

static bool add_to_thread(void *context, const struct sample *sample) {
    struct owner_summer *summer = context;
    if (sample->utid != summer->utid && summer->utid != NO_ROW)
        ranking_add(&summer->threads, summer->utid, 0, summer->weight, summer->utid);
    summer->weight = time_add(sample->utid == summer->utid ? summer->weight : 0, sample->weight);
    summer->utid = sample->utid;
    return true;
}

static bool sum_owners(const struct store *store, const struct sample_query *query,
                       struct report_profile *out) {
    struct owner_summer summer = {.store = store, .utid = NO_ROW};
    struct ranking processes = {0};
    bool ok = samples_visit(store, query, add_to_thread, &summer) &&
              add_to_thread(&summer, &(struct sample){.utid = NO_ROW});
    for (size_t i = 0; i < summer.threads.rows.count; i++) {
        const struct ranking_row *row = &summer.threads.rows.items[i];
        const int64_t name = store_get(store, TABLE_THREAD, THREAD_NAME, row->example);
        ranking_add(&out->threads, (uint64_t)name, name == CELL_NULL ? row->key : 0, row->weight,
                    row->example);
        ranking_add(&processes, store_get_row(store, TABLE_THREAD, THREAD_UPID, row->example), 0, row->weight,
                    row->example);
    }
    for (size_t i = 0; i < processes.rows.count; i++) {
        const struct ranking_row *row = &processes.rows.items[i];
        ranking_add(&out->processes,
                    (uint64_t)store_get(store, TABLE_PROCESS, PROCESS_NAME, (uint32_t)row->key), 0,
                    row->weight, row->example);
    }
    ok = ok && !summer.threads.failed && !processes.failed && ranking_sort(&out->threads) &&
         ranking_sort(&out->processes);
    ranking_free(&summer.threads);
    ranking_free(&processes);
    return ok;
}

/* A number for the node's path, which is the same at every depth of a recursion. `keys` has its ancestors'.
 */
static uint64_t path_key(const struct call_tree *tree, const uint64_t *keys, uint32_t node) {
    const struct call_tree_node *nodes = tree->nodes.items;
    uint32_t above = nodes[node].parent;
    for (int steps = 0; steps < LONGEST_RECURSION && above != NO_ROW; steps++, above = nodes[above].parent)
        if (nodes[above].function == nodes[node].function)
            return keys[above];
    return hash_pair(nodes[node].parent == NO_ROW ? 0 : keys[nodes[node].parent], nodes[node].function);
}

static bool find_paths(struct report_profile *profile, size_t top) {
    struct ranking paths = {0};
    const struct call_tree *tree = &profile->outline;
    VEC(uint64_t) keys = {0};
    bool ok = scratch_make(&keys, tree->store, tree->nodes.count);
    for (uint32_t node = 0; ok && node < tree->nodes.count; node++) {
        keys.items[node] = path_key(tree, keys.items, node);
        if (tree->nodes.items[node].self > 0 &&
            !text_equal(call_tree_function_of(tree, node)->name, TEXT("[not sampled]")))
            ranking_add(&paths, keys.items[node], 0, tree->nodes.items[node].self, node);
    }
    ok = ok && ranking_sort(&paths);
    for (size_t i = 0; ok && i < MIN(paths.rows.count, top); i++)
        ok = vec_push(&profile->paths,
                      (struct report_path){paths.rows.items[i].example, paths.rows.items[i].weight});
    ranking_free(&paths);
    vec_free(&keys);
    return ok;
}

static int compare_totals(const void *left, const void *right) {
    const struct call_tree_sum *a = left;
    const struct call_tree_sum *b = right;
    return a->total != b->total ? ORDER_OF(b->total, a->total) : ORDER_OF(a->heaviest, b->heaviest);
}

/* For each function: the most that it passes to one other function that calls further. */
static bool find_passed_weights(const struct call_tree *tree, const struct call_tree_sums *sums,
                                int64_t *passed) {
    struct ranking calls = {0};
    VEC(bool) calls_further = {0};
    const bool ok = scratch_make(&calls_further, tree->store, tree->functions.count);
    for (size_t i = 0; ok && i < sums->rows.count; i++)
        calls_further.items[sums->rows.items[i].function] =
            sums->rows.items[i].total > sums->rows.items[i].self;
    for (size_t i = 0; ok && i < tree->nodes.count; i++) {
        const struct call_tree_node *node = &tree->nodes.items[i];
        const uint32_t caller =
            node->parent == NO_ROW ? node->function : tree->nodes.items[node->parent].function;
        if (caller == node->function || !node->total || !calls_further.items[node->function])
            continue;
        const struct ranking_row *row = ranking_add(&calls, caller, node->function, node->total, 0);
        passed[caller] = row ? MAX(passed[caller], row->weight) : 0;
    }
    const bool failed = calls.failed;
    ranking_free(&calls);
    vec_free(&calls_further);
    return ok && !failed;
}

static bool find_callers(struct report_profile *profile) {
    const struct call_tree *tree = &profile->outline;
    struct call_tree_sums sums;
    VEC(int64_t) passed = {0};
    bool ok = call_tree_sum_functions(tree, &sums) &&
              scratch_make(&passed, tree->store, tree->functions.count) &&
              find_passed_weights(tree, &sums, passed.items);
    /* An interpreter's functions are in the outline only where no script ran, so their totals there are not
     * theirs. */
    struct ranking totals = {0};
    FOR_EACH_ITEM (sum, &profile->functions.rows)
        ok = ok && ranking_add(&totals, profile->tree.functions.items[sum->function].hash, 0, sum->total, 0);
    for (size_t i = 0; ok && i < sums.rows.count; i++) {
        const struct call_tree_sum *sum = &sums.rows.items[i];
        const int64_t nearly_all = sum->total - sum->total / KEPT_DIVISOR;
        if (sum->self < nearly_all && passed.items[sum->function] < nearly_all &&
            sum->total == ranking_weight(&totals, tree->functions.items[sum->function].hash, 0))
            ok = vec_push(&profile->callers, *sum);
    }
    scratch_sort(&profile->callers, compare_totals);
    vec_free(&sums.rows);
    vec_free(&passed);
    ranking_free(&totals);
    return ok;
}

static bool sum_binaries(struct report_profile *profile) {
    for (size_t i = 0; i < profile->functions.rows.count && profile->functions.rows.items[i].self; i++) {
        const struct call_tree_sum *sum = &profile->functions.rows.items[i];
        const uint32_t mapping = store_get_row(profile->tree.store, TABLE_FRAME, FRAME_MAPPING,
                                               profile->tree.functions.items[sum->function].row);
        if (mapping != NO_ROW)
            ranking_add(&profile->binaries,
                        (uint64_t)store_get(profile->tree.store, TABLE_MAPPING, MAPPING_NAME, mapping), 0,
                        sum->self, sum->function);
    }
    return ranking_sort(&profile->binaries);
}

static bool list_other_kinds(const struct store *store, struct report_profile *profile) {
    struct ranking kinds = {0};
    bool ok = true;
    for (uint32_t series = 0; ok && series < store_rows(store, TABLE_SAMPLE_SERIES); series++) {
        const struct text kind = store_text(store, TABLE_SAMPLE_SERIES, SAMPLE_SERIES_KIND, series);
        const struct ranking_row *row =
            ranking_add(&kinds, (uint64_t)store_get(store, TABLE_SAMPLE_SERIES, SAMPLE_SERIES_KIND, series),
                        0, 0, series);
        ok = row != NULL;
        if (ok && row->count == 1 && samples_are_profile(store, series) &&
            !store_series_lasts(store, series) && !text_equal(kind, profile->kind))
            ok = vec_push(&profile->other_kinds, series);
    }
    ranking_free(&kinds);
    return ok;
}

bool report_profile_make(const struct store *store, const struct slice_filter *filter, struct text kind,
                         size_t top, struct report_profile *out) {
    *out = (struct report_profile){0};
    const uint32_t series = kind.data ? samples_find_series(store, kind) : samples_main_series(store);
    if (series == NO_ROW || (!kind.data && store_series_lasts(store, series)))
        return true;
    out->kind = store_text(store, TABLE_SAMPLE_SERIES, SAMPLE_SERIES_KIND, series);
    out->unit = store_text(store, TABLE_SAMPLE_SERIES, SAMPLE_SERIES_UNIT, series);
    const struct sample_query query = {.filter = filter, .kind = out->kind};
    struct callsite_weights weights;
    const bool ok = callsite_weights_sum(store, &query, &weights) &&
                    call_tree_of_callsites(&weights, &out->tree) && call_tree_sort(&out->tree, NULL) &&
                    call_tree_sum_functions(&out->tree, &out->functions) &&
                    callsite_weights_by_telling_frame(&weights, &out->telling_frames) &&
                    callsite_weights_by_line(&weights, &out->lines) &&
                    call_tree_of_telling_frames(&weights, &out->outline) &&
                    call_tree_sort(&out->outline, NULL) && find_paths(out, top) && find_callers(out) &&
                    sum_owners(store, &query, out) && sum_binaries(out) && list_other_kinds(store, out);
    out->weight = weights.weight;
    out->samples = weights.count;
    vec_free(&weights.rows);
    return ok;
}

const struct ranking_row *report_profile_telling_frame(const struct report_profile *profile,
                                                       uint32_t function) {
    const uint32_t name = store_get_row(profile->tree.store, TABLE_FRAME, FRAME_NAME,
                                        profile->tree.functions.items[function].row);
    for (size_t i = 0; i < profile->telling_frames.rows.count; i++) {
        if (profile->telling_frames.rows.items[i].key == name)
            return &profile->telling_frames.rows.items[i];
    }
    return NULL;
}

void report_profile_free(struct report_profile *profile) {
    call_tree_free(&profile->tree);
    call_tree_free(&profile->outline);
    vec_free(&profile->functions.rows);
    ranking_free(&profile->telling_frames);
    ranking_free(&profile->lines);
    vec_free(&profile->paths);
    vec_free(&profile->callers);
    ranking_free(&profile->threads);
    ranking_free(&profile->processes);
    ranking_free(&profile->binaries);
    vec_free(&profile->other_kinds);
}
