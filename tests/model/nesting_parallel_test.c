/* Tracks that span many chunks and jobs: every row against the tree that it was made from, on any number of
 * threads. A slice's thread_ts carries its place in that tree. */
#include "support/support.h"

#include "base/parallel.h"
#include "model/model.h"

struct node {
    int64_t ts, dur, self_dur;
    uint32_t parent, depth, track, descendants;
};

struct forest {
    VEC(struct node) nodes;
    struct model *model;
    uint64_t seed;
};

enum spelling {
    CHILDREN_FIRST,
    BEGIN_AND_END,
    SPELLINGS
};

static struct details numbered(struct forest *forest, uint32_t node) {
    return (struct details){.extra = model_thread_time(forest->model, node, CELL_NULL)};
}

/* A random walk up and down; `climb` in 100 is the chance of going deeper. */
static void grow_track(struct forest *forest, uint32_t tid, uint32_t slices, uint64_t climb) {
    struct model *model = forest->model;
    const uint32_t track = track_of_thread(model, thread_of_pair(model, process_of_pid(model, 1), tid));
    const enum spelling spelling = tid % SPELLINGS;
    int64_t now = -1000;
    for (uint32_t open = NO_ROW; slices || open != NO_ROW;) {
        now += 1 + (int64_t)random_below(&forest->seed, 1000);
        const uint32_t count = (uint32_t)forest->nodes.count;
        if (slices && (open == NO_ROW || random_below(&forest->seed, 100) < climb)) {
            const uint32_t depth = open == NO_ROW ? 0 : forest->nodes.items[open].depth + 1;
            assert_true(vec_push(&forest->nodes,
                                 (struct node){.ts = now, .parent = open, .depth = depth, .track = track}));
            if (spelling == BEGIN_AND_END)
                slice_begin(model, track, now, numbered(forest, count));
            open = count;
            slices--;
            continue;
        }
        struct node *node = &forest->nodes.items[open];
        node->dur = now - node->ts;
        node->self_dur += node->dur;
        node->descendants = count - open - 1;
        if (spelling == BEGIN_AND_END)
            slice_end(model, track, now, (struct details){0});
        else
            slice_complete(model, track, node->ts, node->dur, numbered(forest, open));
        if ((open = node->parent) != NO_ROW)
            forest->nodes.items[open].self_dur -= node->dur;
    }
}

static void check_rows(const struct store *store, const struct forest *forest) {
    assert_int_equal(store_rows(store, TABLE_SLICE), forest->nodes.count);
    for (uint32_t row = 0; row < forest->nodes.count; row++) {
        const struct node *node = &forest->nodes.items[row];
        const int64_t expected[][2] = {
            {SLICE_THREAD_TS, row},        {SLICE_TS, node->ts},
            {SLICE_DUR, node->dur},        {SLICE_SELF_DUR, node->self_dur},
            {SLICE_DEPTH, node->depth},    {SLICE_PARENT_ID, cell_of_row(node->parent)},
            {SLICE_TRACK_ID, node->track}, {SLICE_END_TS, node->ts + node->dur},
        };
        for (size_t i = 0; i < COUNT_OF(expected); i++)
            assert_int_equal(store_get(store, TABLE_SLICE, (int)expected[i][0], row), expected[i][1]);
        if (row % 997 == 0) {
            assert_int_equal(store_slice_descendants(store, row).end, row + 1 + node->descendants);
            assert_int_equal(store_slice_at(store, node->track, node->ts + node->dur), row);
        }
    }
}

static void rows_match_their_trees(void **state) {
    (void)state;
    /* Sizes that end tracks and jobs inside chunks and on their edges; shallow, wandering and very deep. */
    static const uint32_t tracks[][2] = {
        {8 * CHUNK_ROWS, 40}, {40000, 50}, {1, 50},          {3, 50},  {33000, 90},
        {20000, 100},         {17000, 30}, {CHUNK_ROWS, 50}, {500, 45}};
    for (unsigned threads = 1; threads <= 5; threads += 2) {
        parallel_set_threads(threads);
        struct store *store = store_create(0, NULL);
        struct forest forest = {.model = model_create(store), .seed = threads};
        model_begin_file(forest.model, "forest", "test", 0);
        for (uint32_t i = 0; i < COUNT_OF(tracks); i++)
            grow_track(&forest, i + threads / 2, tracks[i][0], tracks[i][1]);
        model_end_file(forest.model);
        assert_int_equal(model_finish(forest.model, NULL), WEFT_OK);
        model_destroy(forest.model);
        check_rows(store, &forest);
        vec_free(&forest.nodes);
        store_destroy(store);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(rows_match_their_trees)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
