/* The summary by stack: one pass finds the stacks, the tally measures them, and they are laid out as a
 * tree. Nothing recurses, since stacks may be very deep. */
#include "analysis/interval.h"
#include "analysis/scratch.h"
#include "analysis/stack_tree.h"
#include "analysis/tally.h"
#include "base/map.h"
#include "base/parallel.h"

#define WEIGHT_BUCKETS ((size_t)1 << 19)

struct shard {
    struct map seen;
    /* The first slice of each stack. Taking them from the map instead, in hash order, would fill the next map
     * in quadratic time. */
    VEC(uint32_t) firsts;
    bool failed;
    char cache_line[64];
};

struct stack_finder {
    struct tally_grouping grouping;
    const struct slice_scan *scan;
    struct tally_name_grouping names; /* Only if the filter has categories. */
    VEC(int64_t) weights; /* Only when light stacks are left out: the buckets, and then all self time. */
    int64_t least_weight;
    struct shard shards[PARALLEL_MAX_THREADS];
    VEC(uint32_t) missing; /* Slices whose stacks are about to get rows. */
    struct map row_of_stack;
    struct stack_summary found;
};

/* The block's stack ids, with CELL_NULL for slices of a category that is left out. */
static void read_stacks(const struct stack_finder *finder, const struct slice_scan_run *block,
                        int64_t *stacks) {
    slice_scan_read(finder->scan, block, SLICE_STACK_ID, stacks);
    if (!finder->scan->filter.categories)
        return;
    const struct tally_grouping *names = &finder->names.grouping;
    int64_t groups[SLICE_SCAN_ROWS];
    names->classify(names, finder->scan, block, groups);
    for (uint32_t i = 0; i < block->count; i++)
        stacks[i] = groups[i] == names->count ? CELL_NULL : stacks[i];
}

static bool is_light(const struct stack_finder *finder, int64_t stack_id) {
    return finder->least_weight &&
           finder->weights.items[(uint64_t)stack_id % WEIGHT_BUCKETS] < finder->least_weight;
}

static void discover_block(void *context, unsigned index, const struct slice_scan_run *block) {
    struct stack_finder *finder = context;
    struct shard *shard = &finder->shards[index];
    int64_t stacks[SLICE_SCAN_ROWS];
    read_stacks(finder, block, stacks);
    for (uint32_t i = 0; i < block->count && !shard->failed; i++) {
        if (stacks[i] == CELL_NULL || is_light(finder, stacks[i]))
            continue;
        uint32_t *seen = map_slot(&shard->seen, (uint64_t)stacks[i], 0);
        if (!seen || (*seen == MAP_ABSENT && !vec_push(&shard->firsts, block->first + i)))
            shard->failed = true;
        else
            *seen = 0;
    }
}

static void classify_by_stack(const struct tally_grouping *grouping, const struct slice_scan *scan,
                              const struct slice_scan_run *block, int64_t *groups) {
    (void)scan;
    const struct stack_finder *finder = (const struct stack_finder *)grouping;
    read_stacks(finder, block, groups);
    for (uint32_t i = 0; i < block->count; i++) {
        const uint32_t row = map_get(&finder->row_of_stack, (uint64_t)groups[i], 0);
        groups[i] = MIN(row, grouping->count);
    }
}

/* Gives the slice's stack a row, after those of its ancestors. */
static bool add_stack(struct stack_finder *finder, uint32_t slice) {
    const struct store *store = finder->scan->store;
    uint32_t parent = NO_ROW;
    for (; slice != NO_ROW && parent == NO_ROW; slice = slice_parent(store, slice)) {
        parent =
            map_get(&finder->row_of_stack, (uint64_t)store_get(store, TABLE_SLICE, SLICE_STACK_ID, slice), 0);
        if (parent == NO_ROW && !vec_push(&finder->missing, slice))
            return false;
    }
    while (finder->missing.count) {
        slice = finder->missing.items[--finder->missing.count];
        const struct stack_row added = {
            .slices.label = store_get_row(store, TABLE_SLICE, SLICE_LABEL, slice),
            .stack_id = store_get(store, TABLE_SLICE, SLICE_STACK_ID, slice),
            .parent = parent,
            .depth = parent == NO_ROW ? 0 : finder->found.rows.items[parent].depth + 1};
        parent = (uint32_t)finder->found.rows.count;
        if (!vec_push(&finder->found.rows, added) ||
            !map_put(&finder->row_of_stack, (uint64_t)added.stack_id, 0, parent))
            return false;
    }
    return true;
}

static bool discover_stacks(struct stack_finder *finder) {
    const unsigned shards = slice_scan_shards(finder->scan, 0);
    for (unsigned i = 0; i < shards; i++)
        finder->shards[i].seen.space = finder->shards[i].firsts.space = finder->scan->store->space;
    slice_scan_visit(finder->scan, shards, discover_block, finder);
    bool ok = true;
    for (unsigned i = 0; i < shards; i++) {
        struct shard *shard = &finder->shards[i];
        map_free(&shard->seen);
        ok = ok && !shard->failed;
        for (size_t first = 0; ok && first < shard->firsts.count; first++)
            ok = !stop_ask_at(finder->scan->filter.stop, first) &&
                 add_stack(finder, shard->firsts.items[first]);
        vec_free(&shard->firsts);
    }
    finder->grouping.count = (uint32_t)finder->found.rows.count;
    return ok;
}

static void weigh_block(void *context, unsigned shard, const struct slice_scan_run *block) {
    const struct stack_finder *finder = context;
    int64_t stacks[SLICE_SCAN_ROWS];
    int64_t durs[SLICE_SCAN_ROWS];
    int64_t self_durs[SLICE_SCAN_ROWS];
    slice_scan_read(finder->scan, block, SLICE_STACK_ID, stacks);
    slice_scan_read_durs(finder->scan, block, durs);
    slice_scan_read_self_durs(finder->scan, block, self_durs);
    int64_t *weights = finder->weights.items + (size_t)shard * (WEIGHT_BUCKETS + 1);
    int64_t self_dur = weights[WEIGHT_BUCKETS];
    for (uint32_t i = 0; i < block->count; i++) {
        int64_t *weight = &weights[(uint64_t)stacks[i] % WEIGHT_BUCKETS];
        *weight = time_add(*weight, durs[i]);
        self_dur = time_add(self_dur, self_durs[i]);
    }
    weights[WEIGHT_BUCKETS] = self_dur;
}

/* Stacks share buckets, so a bucket's weight is at least that of each of its stacks. */
static bool weigh_stacks(struct stack_finder *finder, double least_share) {
    const unsigned shards = slice_scan_shards(finder->scan, WEIGHT_BUCKETS * sizeof(int64_t));
    if (!scratch_make(&finder->weights, finder->scan->store, shards * (WEIGHT_BUCKETS + 1)))
        return false;
    slice_scan_visit(finder->scan, shards, weigh_block, finder);
    int64_t *weights = finder->weights.items;
    for (size_t i = WEIGHT_BUCKETS + 1; i < finder->weights.count; i++)
        weights[i % (WEIGHT_BUCKETS + 1)] = time_add(weights[i % (WEIGHT_BUCKETS + 1)], weights[i]);
    finder->least_weight = (int64_t)(least_share * (double)weights[WEIGHT_BUCKETS]);
    return true;
}

static weft_status summarise(const struct store *store, const struct slice_filter *filter, bool percentiles,
                             double least_share, struct stack_summary *out, weft_error *err) {
    struct slice_scan scan;
    struct stack_finder finder = {.grouping.classify = classify_by_stack,
                                  .scan = &scan,
                                  .row_of_stack.space = store->space,
                                  .found.rows.space = store->space};
    *out = (struct stack_summary){0};
    bool ok = slice_scan_plan(&scan, store, filter);
    const bool prunes = least_share * scan.rows > 1 && !scan.filter.categories;
    ok = ok && (!scan.filter.categories || tally_name_grouping_init(&finder.names, &scan)) &&
         (!prunes || weigh_stacks(&finder, least_share)) && discover_stacks(&finder) &&
         (!finder.found.rows.count ||
          tally_groups(&scan, &finder.grouping, percentiles, &finder.found.rows.items[0].slices,
                       sizeof(struct stack_row)));
    map_free(&finder.row_of_stack);
    ok = ok && stack_tree_lay_out(store, &finder.found, prunes, scan.filter.stop, out);
    out->least_dur = finder.least_weight;
    stack_summary_free(&finder.found);
    vec_free(&finder.missing);
    vec_free(&finder.weights);
    tally_name_grouping_free(&finder.names);
    slice_scan_free(&scan);
    return stop_fired(scan.filter.stop) ? stop_error(err) : analysis_status(store, ok, err);
}

weft_status summary_by_stack(const struct store *store, const struct slice_filter *filter, bool percentiles,
                             struct stack_summary *out, weft_error *err) {
    return summarise(store, filter, percentiles, 0, out, err);
}

weft_status summary_of_heavy_stacks(const struct store *store, const struct slice_filter *filter,
                                    double least_share, struct stack_summary *out, weft_error *err) {
    return summarise(store, filter, false, least_share, out, err);
}

void stack_summary_free(struct stack_summary *summary) {
    vec_free(&summary->rows);
}
