/* Builds the call tree of slices in one pass. Each shard builds a tree of its own, in which a node's
 * `function` is still a label. The trees are then merged in order, so that the nodes stand in the order of
 * their first slices on any number of cores. */
#include "analysis/call_tree/slices.h"

#include "analysis/call_tree/slice_blocks.h"
#include "analysis/interval.h"
#include "analysis/scratch.h"
#include "base/parallel.h"

#define WEIGHT_BUCKETS ((size_t)1 << 19)

struct tree_builder {
    struct stack_id_reader reader;
    VEC(int64_t) weights; /* Only when light stacks are left out: the buckets, and then all self time. */
    int64_t least_weight;
    struct slice_tree shards[PARALLEL_MAX_THREADS];
};

/* ---- Finding the light stacks ---- */

static void weigh_block(void *context, unsigned shard, const struct slice_scan_run *block) {
    const struct tree_builder *builder = context;
    int64_t stacks[SLICE_SCAN_ROWS];
    int64_t durs[SLICE_SCAN_ROWS];
    int64_t self_durs[SLICE_SCAN_ROWS];
    slice_scan_read(builder->reader.scan, block, SLICE_STACK_ID, stacks);
    slice_scan_read_durs(builder->reader.scan, block, durs);
    slice_scan_read_self_durs(builder->reader.scan, block, self_durs);
    int64_t *weights = builder->weights.items + (size_t)shard * (WEIGHT_BUCKETS + 1);
    int64_t self_dur = weights[WEIGHT_BUCKETS];
    for (uint32_t i = 0; i < block->count; i++) {
        int64_t *weight = &weights[(uint64_t)stacks[i] % WEIGHT_BUCKETS];
        *weight = time_add(*weight, durs[i]);
        self_dur = time_add(self_dur, self_durs[i]);
    }
    weights[WEIGHT_BUCKETS] = self_dur;
}

/* Stacks share buckets, so a bucket's weight is at least that of each of its stacks. */
static bool weigh_stacks(struct tree_builder *builder, double least_share) {
    const struct slice_scan *scan = builder->reader.scan;
    const unsigned shards = slice_scan_shards(scan, WEIGHT_BUCKETS * sizeof(int64_t));
    if (!scratch_make(&builder->weights, scan->store, shards * (WEIGHT_BUCKETS + 1)))
        return false;
    slice_scan_visit(scan, shards, weigh_block, builder);
    int64_t *weights = builder->weights.items;
    for (size_t i = WEIGHT_BUCKETS + 1; i < builder->weights.count; i++)
        weights[i % (WEIGHT_BUCKETS + 1)] = time_add(weights[i % (WEIGHT_BUCKETS + 1)], weights[i]);
    builder->least_weight = (int64_t)(least_share * (double)weights[WEIGHT_BUCKETS]);
    return true;
}

static void drop_light_stacks(const struct tree_builder *builder, uint32_t count, int64_t *stacks) {
    for (uint32_t i = 0; builder->least_weight && i < count; i++) {
        if (builder->weights.items[(uint64_t)stacks[i] % WEIGHT_BUCKETS] < builder->least_weight)
            stacks[i] = CELL_NULL;
    }
}

/* ---- Building ---- */

static void add_block(void *context, unsigned index, const struct slice_scan_run *block) {
    struct tree_builder *builder = context;
    int64_t stacks[SLICE_SCAN_ROWS];
    stack_id_reader_read(&builder->reader, block, stacks);
    drop_light_stacks(builder, block->count, stacks);
    slice_tree_add_block(&builder->shards[index], builder->reader.scan, block, stacks);
}

/* Uses the other tree up: each of its nodes' `depth` comes to hold that node's index in `tree`. */
static bool merge_shard(struct call_tree *tree, struct call_tree *other, struct stop *stop) {
    struct call_tree_node *nodes = other->nodes.items;
    for (size_t i = 0; i < other->nodes.count; i++) {
        if (i + CALL_TREE_PREFETCH_AHEAD < other->nodes.count)
            call_tree_prefetch(tree, nodes[i + CALL_TREE_PREFETCH_AHEAD].stack_id);
        const uint32_t parent = nodes[i].parent == NO_ROW ? NO_ROW : nodes[nodes[i].parent].depth;
        nodes[i].depth = call_tree_add_stack(tree, parent, nodes[i].function, nodes[i].stack_id);
        if (nodes[i].depth == NO_ROW || stop_ask_at(stop, i))
            return false;
        call_tree_add_weights(&tree->nodes.items[nodes[i].depth], &nodes[i]);
    }
    return true;
}

bool call_tree_of_slices(const struct slice_scan *scan, double least_share, struct call_tree *out) {
    struct tree_builder builder = {0};
    const unsigned shards = slice_scan_shards(scan, 0);
    const bool prunes = least_share * scan->rows > 1 && !filter_has_categories(&scan->filter);
    bool ok = stack_id_reader_open(&builder.reader, scan) && (!prunes || weigh_stacks(&builder, least_share));
    for (unsigned i = 0; i < shards; i++)
        builder.shards[i].tree = call_tree_empty(scan->store);
    if (ok)
        slice_scan_visit(scan, shards, add_block, &builder);
    *out = builder.shards[0].tree;
    for (unsigned i = 0; i < shards; i++) {
        struct slice_tree *shard = &builder.shards[i];
        ok = ok && !shard->failed && !stop_fired(scan->filter.stop);
        vec_free(&shard->missing);
        if (i == 0)
            continue;
        vec_free(&shard->tree.slots);
        ok = ok && merge_shard(out, &shard->tree, scan->filter.stop);
        call_tree_free(&shard->tree);
    }
    ok = ok && slice_tree_name_functions(out);
    if (ok && prunes) { /* The totals stay sums of durations, which hold the descendants that have no node. */
        out->total = builder.weights.items[WEIGHT_BUCKETS];
        out->least = builder.least_weight;
    } else if (ok) {
        call_tree_sum_totals(out);
    }
    vec_free(&builder.weights);
    stack_id_reader_close(&builder.reader);
    return ok;
}

bool call_tree_of_work(const struct track_sets *sets, double least_share, struct call_tree *out,
                       const struct track_set **used) {
    const struct track_set *set = &sets->threads;
    bool ok = call_tree_of_slices(&set->scan, least_share, out);
    if (ok && !out->nodes.count && !out->total) {
        call_tree_free(out);
        set = &sets->spans;
        ok = call_tree_of_slices(&set->scan, least_share, out);
    }
    if (used)
        *used = set;
    return ok;
}

/* ---- Tallying ---- */

struct node_grouping {
    struct tally_grouping grouping;
    struct stack_id_reader reader;
    const struct call_tree *tree;
};

static void classify_by_node(const struct tally_grouping *grouping, const struct slice_scan *scan,
                             const struct slice_scan_run *block, int64_t *groups) {
    (void)scan;
    const struct node_grouping *nodes = (const struct node_grouping *)grouping;
    stack_id_reader_read(&nodes->reader, block, groups);
    for (uint32_t i = 0; i < block->count; i++) {
        if (i + CALL_TREE_PREFETCH_AHEAD < block->count)
            call_tree_prefetch(nodes->tree, groups[i + CALL_TREE_PREFETCH_AHEAD]);
        const uint32_t node = call_tree_find(nodes->tree, groups[i]);
        groups[i] = MIN(node, grouping->count);
    }
}

bool call_tree_tally(const struct slice_scan *scan, const struct call_tree *tree, bool percentiles,
                     struct summary_row *rows) {
    struct node_grouping nodes = {.grouping = {(uint32_t)tree->nodes.count, classify_by_node}, .tree = tree};
    const bool ok = stack_id_reader_open(&nodes.reader, scan) &&
                    (!tree->nodes.count || tally_groups(scan, &nodes.grouping, percentiles, rows));
    for (uint32_t node = 0; node < tree->nodes.count; node++)
        rows[node].label = call_tree_function_of(tree, node)->row;
    stack_id_reader_close(&nodes.reader);
    return ok;
}
