/* The summaries against a plain reference that sorts, on random traces, filters and numbers of threads. */
#include <stdlib.h>

#include "analysis/builder.h"
#include "analysis/interval.h"
#include "analysis/percentile.h"
#include "analysis/summary.h"
#include "base/cpu.h"
#include "base/parallel.h"
#include "support/support.h"

struct kept {
    int64_t key, subkey, dur, self_dur;
    uint32_t slice;
};

struct reference {
    struct kept *slices; /* By key, and then by duration. */
    size_t count;
};

static int compare_keys(const void *left, const void *right) {
    const struct kept *a = left;
    const struct kept *b = right;
    return a->key != b->key ? ORDER_OF(a->key, b->key) : ORDER_OF(a->subkey, b->subkey);
}

static int compare_kept(const void *left, const void *right) {
    const struct kept *a = left;
    const struct kept *b = right;
    if (compare_keys(a, b))
        return compare_keys(a, b);
    return a->dur != b->dur ? ORDER_OF(a->dur, b->dur) : ORDER_OF(b->slice, a->slice);
}

static int64_t cell(const struct store *store, int column, uint32_t slice) {
    return store_get(store, TABLE_SLICE, column, slice);
}

static struct kept key_of(const struct store *store, uint32_t slice, bool by_stack) {
    return (struct kept){.key = cell(store, by_stack ? SLICE_STACK_ID : SLICE_NAME, slice),
                         .subkey = by_stack ? 0 : cell(store, SLICE_CATEGORY, slice),
                         .slice = slice};
}

static struct reference make_reference(const struct store *store, const struct slice_filter *filter,
                                       bool by_stack) {
    const uint32_t rows = store_rows(store, TABLE_SLICE);
    const int64_t start = filter->has_window ? filter->start_ts : INT64_MIN;
    const int64_t end = filter->has_window ? filter->end_ts : INT64_MAX;
    struct reference reference = {calloc(rows + 1, sizeof(struct kept)), 0};
    assert_non_null(reference.slices);
    for (uint32_t slice = 0; slice < rows; slice++) {
        const int64_t ts = cell(store, SLICE_TS, slice);
        const int64_t end_ts = cell(store, SLICE_END_TS, slice);
        struct kept *kept = &reference.slices[slice];
        *kept = key_of(store, slice, by_stack);
        kept->dur = kept->self_dur =
            ts < end && (ts >= start || end_ts > start) ? MIN(end_ts, end) - MAX(ts, start) : -1;
        if (kept->dur > 0 && cell(store, SLICE_DEPTH, slice) > 0)
            reference.slices[cell(store, SLICE_PARENT_ID, slice)].self_dur -= kept->dur;
    }
    for (uint32_t slice = 0; slice < rows; slice++) {
        const struct text category = store_text(store, TABLE_SLICE, SLICE_CATEGORY, slice);
        const int64_t tid =
            store_get(store, TABLE_THREAD, THREAD_TID, (uint32_t)cell(store, SLICE_UTID, slice));
        if (reference.slices[slice].dur >= 0 &&
            (!filter->categories || text_starts_with(category, TEXT("net"))) &&
            (!filter->threads || tid != 2))
            reference.slices[reference.count++] = reference.slices[slice];
    }
    qsort(reference.slices, reference.count, sizeof(struct kept), compare_kept);
    return reference;
}

static void check_row(const struct reference *reference, struct kept key, const struct summary_row *row) {
    const struct kept *first = bsearch(&key, reference->slices, reference->count, sizeof key, compare_keys);
    assert_non_null(first);
    while (first > reference->slices && compare_keys(first - 1, &key) == 0)
        first--;
    int64_t count = 0;
    int64_t total_dur = 0;
    int64_t self_dur = 0;
    for (; first + count < reference->slices + reference->count && compare_keys(first + count, &key) == 0;
         count++) {
        total_dur += first[count].dur;
        self_dur += first[count].self_dur;
    }
    assert_int_equal(row->count, count);
    assert_int_equal(row->total_dur, total_dur);
    assert_int_equal(row->self_dur, self_dur);
    assert_int_equal(row->min_dur, first->dur);
    assert_int_equal(row->p50_dur, first[count - 1 - count / 2].dur);
    assert_int_equal(row->p90_dur, first[count - 1 - count / 10].dur);
    assert_int_equal(row->p99_dur, first[count - 1 - count / 100].dur);
    assert_int_equal(row->max_dur, first[count - 1].dur);
    assert_int_equal(row->slowest, first[count - 1].slice);
}

static void check_names(const struct store *store, const struct slice_filter *filter) {
    const struct reference reference = make_reference(store, filter, false);
    struct name_summary summary;
    assert_int_equal(summary_by_name(store, filter, &summary, NULL), WEFT_OK);
    int64_t slices = 0;
    for (size_t i = 0; i < summary.rows.count; i++) {
        const struct summary_row *row = &summary.rows.items[i];
        const struct kept key = {.key = store_get(store, TABLE_LABEL, LABEL_NAME, row->label),
                                 .subkey = store_get(store, TABLE_LABEL, LABEL_CATEGORY, row->label)};
        check_row(&reference, key, row);
        assert_true(i == 0 || row[-1].self_dur >= row->self_dur);
        slices += row->count;
    }
    assert_int_equal(slices, reference.count);
    name_summary_free(&summary);
    free(reference.slices);
}

static void check_tree(const struct call_tree *tree, size_t at) {
    const struct call_tree_node *nodes = tree->nodes.items;
    int64_t total = nodes[at].self;
    int64_t sibling_total = INT64_MAX;
    for (size_t below = at + 1; below < tree->nodes.count && nodes[below].depth > nodes[at].depth; below++) {
        total += nodes[below].self;
        if (nodes[below].depth == nodes[at].depth + 1) {
            assert_int_equal(nodes[below].parent, at);
            assert_true(nodes[below].total <= sibling_total);
            sibling_total = nodes[below].total;
        }
    }
    assert_int_equal(nodes[at].total, total);
    assert_int_equal(nodes[at].parent == NO_ROW, nodes[at].depth == 0);
}

static void check_stacks(const struct store *store, const struct slice_filter *filter) {
    const struct reference reference = make_reference(store, filter, true);
    struct stack_summary summary;
    assert_int_equal(summary_by_stack(store, filter, &summary, NULL), WEFT_OK);
    int64_t slices = 0;
    for (size_t i = 0; i < summary.rows.count; i++) {
        const struct summary_row *row = &summary.rows.items[i];
        const struct call_tree_node *node = &summary.tree.nodes.items[i];
        if (row->count)
            check_row(&reference, (struct kept){.key = node->stack_id}, row);
        assert_int_equal(node->count, row->count);
        assert_int_equal(node->self, row->self_dur);
        check_tree(&summary.tree, i);
        slices += row->count;
    }
    assert_int_equal(slices, reference.count);
    stack_summary_free(&summary);
    free(reference.slices);
}

/* Half of the edges fall exactly on a slice's begin or end. */
static int64_t random_edge(const struct store *store, uint64_t *random) {
    const uint32_t slice = (uint32_t)random_below(random, store_rows(store, TABLE_SLICE));
    return cell(store, random_below(random, 2) ? SLICE_TS : SLICE_END_TS, slice) +
           (int64_t)random_below(random, 2);
}

static void small_traces_under_every_filter(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 160; seed++) {
        struct store *store = builder_random_store(seed, 30 + (uint32_t)seed * 8, seed % 3 ? 1 : 20);
        uint64_t random = seed;
        const int64_t edges[2] = {random_edge(store, &random), random_edge(store, &random)};
        const struct slice_filter filter = {.threads = seed & 1 ? "thread-1,3" : NULL,
                                            .categories = seed & 2 ? "n?t*" : NULL,
                                            .has_window = seed & 12,
                                            .start_ts = MIN(edges[0], edges[1]),
                                            .end_ts = MAX(edges[0], edges[1]) + 1};
        check_names(store, &filter);
        check_stacks(store, &filter);
        store_destroy(store);
    }
}

static void any_number_of_threads_and_any_vector_code(void **state) {
    (void)state;
    struct store *store = builder_random_store(1, 100000, 2);
    const enum simd best = cpu_simd();
    for (unsigned threads = 1; threads <= 3; threads += 2) {
        parallel_set_threads(threads);
        assert_true(cpu_use_simd(threads == 1 ? SIMD_PORTABLE : best));
        check_names(store, &(struct slice_filter){0});
    }
    check_stacks(store, &(struct slice_filter){
                            .has_window = true, .start_ts = 0, .end_ts = store_end_ts(store) - 100000});
    parallel_set_threads(0);
    store_destroy(store);
}

static void heavy_stacks_are_all_there_and_exact(void **state) {
    (void)state;
    struct store *store = builder_random_store(3, 6000, 3);
    const struct slice_filter filter = {
        .has_window = true, .start_ts = 1000, .end_ts = store_end_ts(store) / 2};
    struct stack_summary all;
    struct stack_summary heavy;
    assert_int_equal(summary_by_stack(store, &filter, &all, NULL), WEFT_OK);
    assert_int_equal(summary_of_heavy_stacks(store, &filter, 0.005, &heavy, NULL), WEFT_OK);
    assert_in_range(heavy.rows.count, 10, all.rows.count / 4);
    int64_t self_dur = 0;
    for (size_t i = 0; i < all.rows.count; i++)
        self_dur += all.rows.items[i].self_dur;
    size_t next = 0;
    for (size_t i = 0; i < all.rows.count; i++) {
        if (next < heavy.rows.count &&
            heavy.tree.nodes.items[next].stack_id == all.tree.nodes.items[i].stack_id)
            assert_int_equal(heavy.tree.nodes.items[next++].total, all.tree.nodes.items[i].total);
        else
            assert_true(all.tree.nodes.items[i].total <= self_dur / 200);
    }
    stack_summary_free(&all);
    stack_summary_free(&heavy);
    store_destroy(store);
}

static void a_track_that_is_named_twice_counts_once(void **state) {
    (void)state;
    struct store *store = builder_random_store(2, 300, 1);
    const uint32_t tracks[] = {1, 999, 1};
    struct stack_summary summary;
    assert_int_equal(
        summary_by_stack(store, &(struct slice_filter){.tracks = tracks, .track_count = 3}, &summary, NULL),
        WEFT_OK);
    int64_t slices = 0;
    for (size_t i = 0; i < summary.rows.count; i++)
        slices += summary.rows.items[i].count;
    assert_int_equal(slices, store_get(store, TABLE_TRACK, TRACK_ROW_COUNT, 1));
    stack_summary_free(&summary);
    store_destroy(store);
}

static void sums_stop_at_the_largest_integer(void **state) {
    (void)state;
    struct builder builder = builder_start();
    for (int tid = 1; tid <= 5; tid++)
        slice_complete(builder.model, builder_track(&builder, tid), 0, TIME_LIMIT_NS - tid,
                       (struct details){.label = builder_label(&builder, NULL, "long")});
    struct store *store = builder_finish(&builder);
    struct name_summary summary;
    assert_int_equal(summary_by_name(store, NULL, &summary, NULL), WEFT_OK);
    assert_int_equal(summary.rows.items[0].total_dur, INT64_MAX);
    assert_int_equal(summary.rows.items[0].p50_dur, TIME_LIMIT_NS - 3);
    assert_int_equal(duration_bucket(INT64_MAX), DURATION_BUCKETS - 1);
    name_summary_free(&summary);
    store_destroy(store);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(small_traces_under_every_filter),
                                       cmocka_unit_test(any_number_of_threads_and_any_vector_code),
                                       cmocka_unit_test(heavy_stacks_are_all_there_and_exact),
                                       cmocka_unit_test(a_track_that_is_named_twice_counts_once),
                                       cmocka_unit_test(sums_stop_at_the_largest_integer)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
