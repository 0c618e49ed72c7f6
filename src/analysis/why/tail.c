/* Picks the slow and the typical slices of names, and compares the sums of their critical paths. */
#include "analysis/why/tail.h"

#include "analysis/callsites.h"
#include "analysis/scratch.h"
#include "analysis/why/causes.h"
#include "base/parallel.h"

#define MIN_FUNCTION_SAMPLES 3

/* Rows in this order are in no order of time or thread. */
static uint32_t scatter(uint32_t row) {
    row = (row ^ row >> 15) * 0x2c1b3c6dU;
    return (row ^ row >> 12) * 0x297a2d39U;
}

struct pick {
    int64_t dur;
    uint32_t slice, tail;
};

struct picker {
    const struct slice_scan *scan;
    const struct tally_grouping *grouping;
    const struct why_tail *tails;
    VEC(uint32_t) tail_of_group; /* Plus one. */
    VEC(uint32_t)
    pick_below; /* For each tail: a slice that is not slow is picked if it scatters below this. */
    struct {
        VEC(struct pick) picks;
        bool failed;
        char cache_line[64];
    } shards[PARALLEL_MAX_THREADS];
};

static void pick_in_block(void *context, unsigned shard, const struct slice_scan_run *block) {
    struct picker *picker = context;
    int64_t groups[SLICE_SCAN_ROWS];
    int64_t durs[SLICE_SCAN_ROWS];
    picker->grouping->classify(picker->grouping, picker->scan, block, groups);
    slice_scan_read_durs(picker->scan, block, durs);
    const uint32_t *tail_of_group = picker->tail_of_group.items;
    for (uint32_t i = 0; i < block->count; i++) {
        const uint32_t tail = tail_of_group[groups[i]] - 1;
        if (tail != NO_ROW && (durs[i] >= picker->tails[tail].threshold_dur ||
                               scatter(block->first + i) <= picker->pick_below.items[tail]))
            picker->shards[shard].failed |=
                !vec_push(&picker->shards[shard].picks, (struct pick){durs[i], block->first + i, tail});
    }
}

static int compare_by_dur(const void *left, const void *right) {
    const struct pick *a = left;
    const struct pick *b = right;
    return a->dur != b->dur ? ORDER_OF(a->dur, b->dur) : ORDER_OF(scatter(a->slice), scatter(b->slice));
}

static int compare_scattered(const void *left, const void *right) {
    return ORDER_OF(scatter(*(const uint32_t *)left), scatter(*(const uint32_t *)right));
}

/* Gives the tail about twice the slow slices that it may look at, and the middle half of the other picks. */
static bool deal_picks(const struct picker *picker, unsigned shards, uint32_t index, size_t most,
                       struct why_tail *tail) {
    VEC(struct pick) others = {0};
    struct pick slowest = {-1, NO_ROW, 0};
    bool ok = true;
    for (unsigned shard = 0; shard < shards; shard++) {
        for (size_t i = 0; ok && i < picker->shards[shard].picks.count; i++) {
            const struct pick pick = picker->shards[shard].picks.items[i];
            if (pick.tail != index)
                continue;
            const bool is_slow = pick.dur >= tail->threshold_dur;
            ok = is_slow ? vec_push(&tail->slow.slices, pick.slice) : vec_push(&others, pick);
            slowest = is_slow && pick.dur > slowest.dur ? pick : slowest;
        }
    }
    tail->slowest = slowest.slice;
    tail->slow_count = (int64_t)tail->slow.slices.count;
    if (tail->slow.slices.count > 2 * most) {
        const uint64_t below = ((uint64_t)most << 33) / tail->slow.slices.count;
        tail->slow.slices.count = 0;
        for (int64_t i = 0; i < tail->slow_count; i++) {
            if (scatter(tail->slow.slices.items[i]) <= below)
                tail->slow.slices.items[tail->slow.slices.count++] = tail->slow.slices.items[i];
        }
    }
    scratch_sort(&others, compare_by_dur);
    for (size_t i = others.count / 4; ok && i < others.count - others.count / 4; i++)
        ok = vec_push(&tail->typical.slices, others.items[i].slice);
    vec_free(&others);
    return ok;
}

static bool pick_slices(const struct slice_scan *scan, const struct tally_grouping *grouping, size_t most,
                        struct why_tail *tails, size_t count) {
    struct picker picker = {.scan = scan, .grouping = grouping, .tails = tails};
    const unsigned shards = slice_scan_shards(scan, 0);
    bool ok = scratch_make(&picker.tail_of_group, scan->store, (size_t)grouping->count + 1) &&
              scratch_make(&picker.pick_below, scan->store, count);
    for (uint32_t i = 0; ok && i < count; i++) {
        tails[i].threshold_dur = MAX(tails[i].threshold_dur, time_add(tails[i].median_dur, 1));
        picker.tail_of_group.items[tails[i].group] = i + 1;
        picker.pick_below.items[i] =
            (uint32_t)MIN(((uint64_t)most << 32) / (uint64_t)MAX(tails[i].count, 1), UINT32_MAX);
    }
    if (ok)
        slice_scan_visit(scan, shards, pick_in_block, &picker);
    for (unsigned shard = 0; shard < shards; shard++)
        ok = ok && !picker.shards[shard].failed;
    for (uint32_t i = 0; ok && i < count; i++)
        ok = deal_picks(&picker, shards, i, most, &tails[i]);
    for (unsigned shard = 0; shard < shards; shard++)
        vec_free(&picker.shards[shard].picks);
    vec_free(&picker.tail_of_group);
    vec_free(&picker.pick_below);
    return ok;
}

/* Slices are taken in scattered order, so that those which fit the budget are a fair sample. */
bool why_sum_paths(struct why_lookups *lookups, struct tail_budget budget, struct tail_side *side) {
    struct why_summer summer = {.lookups = lookups, .many_paths = true, .out = &side->causes};
    struct why path = {0};
    bool ok = true;
    size_t taken = 0;
    scratch_sort(&side->slices, compare_scattered);
    for (size_t steps = 0; ok && taken < MIN(side->slices.count, budget.slices) && steps < budget.steps;
         taken++) {
        const struct interval time = slice_interval(lookups->store, side->slices.items[taken]);
        path.subject = why_place_of(lookups->store, side->slices.items[taken]);
        path.ts = time.ts;
        path.dur = interval_length(time);
        ok = why_trace_subject(lookups, &path) && why_summer_add(&summer, &path);
        side->dur = time_add(side->dur, path.dur);
        steps += path.steps.count;
    }
    side->slices.count = taken;
    vec_free(&path.steps);
    vec_free(&path.waits);
    ok = why_summer_finish(&summer) && ok;
    for (size_t i = 0; i < side->causes.list.count; i++) {
        const struct why_cause *cause = &side->causes.list.items[i];
        side->parts[cause->step.part] = time_add(side->parts[cause->step.part], cause->dur);
        side->assumed_dur = time_add(
            side->assumed_dur, cause->step.assumed && cause->step.part <= WHY_PART_CHILDREN ? cause->dur : 0);
    }
    return ok;
}

static int compare_differences(const void *left, const void *right) {
    const struct tail_difference *a = left;
    const struct tail_difference *b = right;
    const int order = ORDER_OF(b->slow_dur - b->typical_dur, a->slow_dur - a->typical_dur);
    return order ? order : ORDER_OF(a->index, b->index);
}

static bool compare_causes(struct why_tail *tail) {
    struct ranking typical = {0};
    for (size_t i = 0; i < tail->typical.causes.list.count; i++) {
        const struct why_cause *cause = &tail->typical.causes.list.items[i];
        ranking_add(&typical, cause->key, cause->subkey, cause->dur, 0);
    }
    bool ok = !typical.failed;
    for (uint32_t i = 0; ok && i < tail->slow.causes.list.count; i++) {
        const struct why_cause *cause = &tail->slow.causes.list.items[i];
        ok = vec_push(&tail->causes, (struct tail_difference){
                                         i, tail_side_mean(&tail->slow, cause->dur),
                                         tail_side_mean(&tail->typical, ranking_weight(&typical, cause->key,
                                                                                       cause->subkey))});
    }
    scratch_sort(&tail->causes, compare_differences);
    ranking_free(&typical);
    return ok;
}

/* By the innermost telling function of each stack. A row's count is that of its samples. */
static void sum_functions(const struct store *store, const struct tail_side *side, struct ranking *out) {
    for (size_t i = 0; i < side->causes.functions.count; i++) {
        const struct why_function *function = &side->causes.functions.items[i];
        const uint32_t telling = callsite_telling(store, function->callsite);
        struct ranking_row *row =
            ranking_add(out, callsite_function(store, telling), 0, function->dur, telling);
        if (row)
            row->count += function->samples - 1;
    }
}

static bool compare_functions(const struct store *store, struct why_tail *tail) {
    struct ranking slow = {0};
    struct ranking typical = {0};
    sum_functions(store, &tail->slow, &slow);
    sum_functions(store, &tail->typical, &typical);
    bool ok = !slow.failed && !typical.failed;
    for (size_t i = 0; ok && i < slow.rows.count; i++) {
        const struct ranking_row *row = &slow.rows.items[i];
        const struct tail_difference difference = {
            row->example, tail_side_mean(&tail->slow, row->weight),
            tail_side_mean(&tail->typical, ranking_weight(&typical, row->key, 0))};
        ok = row->count < MIN_FUNCTION_SAMPLES || vec_push(&tail->functions, difference);
    }
    scratch_sort(&tail->functions, compare_differences);
    ranking_free(&slow);
    ranking_free(&typical);
    return ok;
}

bool why_compare_tails(const struct slice_scan *scan, const struct tally_grouping *grouping,
                       struct tail_budget budget, struct why_tail *tails, size_t count) {
    struct why_lookups lookups = why_lookups_for(scan->store, scan->filter.stop);
    bool ok = !count || pick_slices(scan, grouping, budget.slices, tails, count);
    for (struct why_tail *tail = tails; ok && tail < tails + count; tail++)
        ok = why_sum_paths(&lookups, budget, &tail->slow) &&
             why_sum_paths(&lookups, budget, &tail->typical) && compare_causes(tail) &&
             compare_functions(scan->store, tail) && why_compare_arguments(scan->store, tail);
    why_lookups_free(&lookups);
    return ok && !stop_fired(scan->filter.stop);
}

void why_tail_free(struct why_tail *tail) {
    vec_free(&tail->slow.slices);
    vec_free(&tail->typical.slices);
    why_causes_free(&tail->slow.causes);
    why_causes_free(&tail->typical.causes);
    vec_free(&tail->causes);
    vec_free(&tail->functions);
    vec_free(&tail->arguments);
}
