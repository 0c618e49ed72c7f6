/* The summary by stack: one pass finds the stacks, the tally measures them, and they are laid out as a
 * tree. Nothing recurses, since stacks may be very deep. */
#include "analysis/interval.h"
#include "analysis/scratch.h"
#include "analysis/tally.h"
#include "base/map.h"
#include "base/parallel.h"

struct stack_finder {
    struct grouping grouping;
    const struct scan *scan;
    struct name_grouping names; /* Only if the filter has categories. */
    struct {
        struct map slice_of_stack;
        bool failed;
    } shards[PARALLEL_MAX_THREADS];
    struct map row_of_stack;
    struct stack_summary found;
};

/* The block's stack ids, with CELL_NULL for slices of a category that is left out. */
static void read_stacks(const struct stack_finder *finder, const struct scan_run *block, int64_t *stacks) {
    scan_read(finder->scan, block, SLICE_STACK_ID, stacks);
    if (!finder->scan->filter.categories)
        return;
    const struct grouping *names = &finder->names.grouping;
    int64_t groups[SCAN_BLOCK_ROWS];
    names->classify(names, finder->scan, block, groups);
    for (uint32_t i = 0; i < block->count; i++)
        stacks[i] = groups[i] == names->count ? CELL_NULL : stacks[i];
}

static void discover_block(void *context, unsigned shard, const struct scan_run *block) {
    struct stack_finder *finder = context;
    struct map seen = finder->shards[shard].slice_of_stack; /* A copy, to keep off others' cache lines. */
    int64_t stacks[SCAN_BLOCK_ROWS];
    read_stacks(finder, block, stacks);
    for (uint32_t i = 0; i < block->count; i++) {
        if (stacks[i] == CELL_NULL)
            continue;
        uint32_t *slice = map_slot(&seen, (uint64_t)stacks[i], 0);
        if (!slice)
            finder->shards[shard].failed = true;
        else if (*slice == MAP_ABSENT)
            *slice = block->first + i;
    }
    finder->shards[shard].slice_of_stack = seen;
}

static void classify_by_stack(const struct grouping *grouping, const struct scan *scan,
                              const struct scan_run *block, int64_t *groups) {
    (void)scan;
    const struct stack_finder *finder = (const struct stack_finder *)grouping;
    read_stacks(finder, block, groups);
    for (uint32_t i = 0; i < block->count; i++) {
        const uint32_t row = map_get(&finder->row_of_stack, (uint64_t)groups[i], 0);
        groups[i] = MIN(row, grouping->count);
    }
}

/* Gives the slice's stack a row, and those of its ancestors. */
static bool add_stack(struct stack_finder *finder, uint32_t slice) {
    const struct store *store = finder->scan->store;
    for (uint32_t child = NO_ROW; slice != NO_ROW; slice = slice_parent(store, slice)) {
        const int64_t stack_id = store_get(store, TABLE_SLICE, SLICE_STACK_ID, slice);
        uint32_t *row = map_slot(&finder->row_of_stack, (uint64_t)stack_id, 0);
        if (!row)
            return false;
        const bool known = *row != MAP_ABSENT;
        if (!known) {
            const struct stack_row added = {.slices.label =
                                                store_get_row(store, TABLE_SLICE, SLICE_LABEL, slice),
                                            .stack_id = stack_id,
                                            .parent = NO_ROW,
                                            .depth = store_get_row(store, TABLE_SLICE, SLICE_DEPTH, slice)};
            if (!vec_push(&finder->found.rows, added))
                return false;
            *row = (uint32_t)finder->found.rows.count - 1;
        }
        struct stack_row *rows = finder->found.rows.items;
        if (child != NO_ROW && rows[*row].depth < rows[child].depth) /* So that damage makes no cycle. */
            rows[child].parent = *row;
        if (known)
            break;
        child = *row;
    }
    return true;
}

static bool discover_stacks(struct stack_finder *finder) {
    const unsigned shards = scan_shards(finder->scan, 0);
    for (unsigned shard = 0; shard < shards; shard++)
        finder->shards[shard].slice_of_stack.space = finder->scan->store->space;
    scan_visit(finder->scan, shards, discover_block, finder);
    bool ok = true;
    for (unsigned shard = 0; shard < shards; shard++) {
        struct map *seen = &finder->shards[shard].slice_of_stack;
        ok = ok && !finder->shards[shard].failed;
        for (size_t i = 0; ok && i < seen->capacity; i++)
            ok = !seen->entries[i].used || add_stack(finder, seen->entries[i].value);
        map_free(seen);
    }
    finder->grouping.count = (uint32_t)finder->found.rows.count;
    return ok;
}

/* What laying out needs to know of a found row. */
struct node {
    struct stack_row *row;
    uint32_t index;
};

static int compare_nodes(const void *left, const void *right) {
    const struct stack_row *a = ((const struct node *)left)->row;
    const struct stack_row *b = ((const struct node *)right)->row;
    if (a->depth != b->depth)
        return ORDER_OF(a->depth, b->depth);
    return a->subtree_dur != b->subtree_dur ? ORDER_OF(b->subtree_dur, a->subtree_dur)
                                            : ORDER_OF(a->stack_id, b->stack_id);
}

struct place {
    uint32_t below;      /* How many rows the subtree has besides this one. */
    uint32_t row, taken; /* Where it goes, and how many of the rows below it are given out. */
};

/* Copies the found rows into depth-first order. */
static bool lay_out(const struct store *store, const struct stack_summary *found, struct stack_summary *out) {
    const size_t count = found->rows.count;
    VEC(struct node) nodes = {0};
    VEC(struct place) places = {0};
    const bool ok = scratch_make(&nodes, store, count) && scratch_make(&places, store, count) &&
                    scratch_make(&out->rows, store, count);
    for (size_t i = 0; ok && i < count; i++)
        nodes.items[i] = (struct node){&found->rows.items[i], (uint32_t)i};
    if (ok)
        scratch_sort(&nodes, compare_nodes);
    for (size_t i = count; ok && i-- > 0;) {
        struct stack_row *row = nodes.items[i].row;
        row->subtree_dur = time_add(row->subtree_dur, row->slices.self_dur);
        if (row->parent == NO_ROW)
            continue;
        struct stack_row *parent = &found->rows.items[row->parent];
        parent->subtree_dur = time_add(parent->subtree_dur, row->subtree_dur);
        places.items[row->parent].below += places.items[nodes.items[i].index].below + 1;
    }
    if (ok)
        scratch_sort(&nodes, compare_nodes);
    struct place top = {.row = NO_ROW};
    for (size_t i = 0; ok && i < count; i++) {
        struct stack_row row = *nodes.items[i].row;
        struct place *place = &places.items[nodes.items[i].index];
        struct place *parent = row.parent == NO_ROW ? &top : &places.items[row.parent];
        place->row = parent->row + 1 + parent->taken;
        parent->taken += place->below + 1;
        row.parent = parent->row;
        out->rows.items[place->row] = row;
    }
    vec_free(&nodes);
    vec_free(&places);
    return ok;
}

weft_status summary_by_stack(const struct store *store, const struct slice_filter *filter, bool percentiles,
                             struct stack_summary *out, weft_error *err) {
    struct scan scan;
    struct stack_finder finder = {.grouping.classify = classify_by_stack,
                                  .scan = &scan,
                                  .row_of_stack.space = store->space,
                                  .found.rows.space = store->space};
    *out = (struct stack_summary){0};
    bool ok = scan_plan(&scan, store, filter) &&
              (!scan.filter.categories || name_grouping_init(&finder.names, &scan)) &&
              discover_stacks(&finder);
    if (ok && finder.found.rows.count)
        ok = tally_groups(&scan, &finder.grouping, percentiles, &finder.found.rows.items[0].slices,
                          sizeof(struct stack_row)) &&
             lay_out(store, &finder.found, out);
    stack_summary_free(&finder.found);
    map_free(&finder.row_of_stack);
    name_grouping_free(&finder.names);
    scan_free(&scan);
    return analysis_status(store, ok, err);
}

void stack_summary_free(struct stack_summary *summary) {
    vec_free(&summary->rows);
}
