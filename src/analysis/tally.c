/* Two passes, and no sort. The first adds each slice to its group's sums and to a histogram, which tells
 * in which bucket each percentile lies. The second collects only the durations of those buckets, a few in
 * a hundred, and the percentiles are selected from them. Where groups are too many for a histogram each,
 * a group has one bucket, and all its durations are collected. */
#include "analysis/tally.h"

#include "analysis/interval.h"
#include "analysis/percentile.h"
#include "analysis/scratch.h"
#include "base/parallel.h"

#define TARGETS 3
#define NO_BUCKET UINT16_MAX
#define HISTOGRAM_MAX_GROUPS 16384
#define HISTOGRAM_MIN_ROWS 128 /* For each group, on average. */

static const unsigned target_percents[TARGETS] = {50, 90, 99};

struct sums {
    uint64_t total_dur, self_dur; /* Kept at most INT64_MAX. */
    int64_t min_dur, max_dur;
    uint32_t count, slowest;
};

/* For one group in one shard: the buckets to collect, and where the next duration of each goes. */
struct collector {
    uint16_t buckets[TARGETS];
    uint32_t next[TARGETS];
};

/* Where a percentile will be among the collected durations. A count of 0 means that it is known. */
struct target {
    uint32_t first, count, rank;
};

struct tally_pass {
    const struct slice_scan *scan;
    const struct tally_grouping *grouping;
    struct summary_row *rows;
    unsigned shards;
    size_t slots; /* For each shard: the groups, one for what is left out, and a gap between shards. */
    VEC(struct sums) sums;
    VEC(uint32_t) histograms; /* Empty if each group has one bucket. */
    VEC(struct collector) collectors;
    VEC(struct target) targets;
    VEC(int64_t) collected;
};

static int64_t *percentile_of(struct summary_row *row, int target) {
    int64_t *const fields[TARGETS] = {&row->p50_dur, &row->p90_dur, &row->p99_dur};
    return fields[target];
}

ALWAYS_INLINE uint64_t add_capped(uint64_t sum, int64_t dur) {
    sum += (uint64_t)dur;
    return UNLIKELY((int64_t)sum < 0) ? INT64_MAX : sum;
}

static void sum_block(void *context, unsigned shard, const struct slice_scan_run *block) {
    const struct tally_pass *tally = context;
    int64_t groups[SLICE_SCAN_ROWS];
    int64_t durs[SLICE_SCAN_ROWS];
    int64_t self_durs[SLICE_SCAN_ROWS];
    tally->grouping->classify(tally->grouping, tally->scan, block, groups);
    slice_scan_read_durs(tally->scan, block, durs);
    slice_scan_read_self_durs(tally->scan, block, self_durs);

    const uint32_t count = block->count;
    struct sums *all_sums = tally->sums.items + shard * tally->slots;
    for (uint32_t i = 0; i < count; i++) {
        struct sums *sums = &all_sums[groups[i]];
        sums->count++;
        sums->total_dur = add_capped(sums->total_dur, durs[i]);
        sums->self_dur = add_capped(sums->self_dur, self_durs[i]);
        if (UNLIKELY(durs[i] < sums->min_dur))
            sums->min_dur = durs[i];
        if (UNLIKELY(durs[i] > sums->max_dur)) {
            sums->max_dur = durs[i];
            sums->slowest = block->first + i;
        }
    }
    if (!tally->histograms.count)
        return;
    uint32_t *histograms = tally->histograms.items + shard * tally->slots * DURATION_BUCKETS;
    for (uint32_t i = 0; i < count; i++)
        histograms[groups[i] * DURATION_BUCKETS + duration_bucket(durs[i])]++;
}

static void merge_sums(const struct tally_pass *tally, size_t group) {
    struct summary_row *row = &tally->rows[group];
    row->slowest = NO_ROW;
    for (unsigned shard = 0; shard < tally->shards; shard++) {
        const struct sums *sums = &tally->sums.items[shard * tally->slots + group];
        if (!sums->count)
            continue;
        if (!row->count || sums->min_dur < row->min_dur)
            row->min_dur = sums->min_dur;
        if (!row->count || sums->max_dur > row->max_dur) {
            row->max_dur = sums->max_dur;
            row->slowest = sums->slowest;
        }
        row->count += sums->count;
        row->total_dur = time_add(row->total_dur, (int64_t)sums->total_dur);
        row->self_dur = time_add(row->self_dur, (int64_t)sums->self_dur);
    }
}

static uint32_t shard_bucket_count(const struct tally_pass *tally, unsigned shard, size_t group,
                                   uint32_t bucket) {
    const size_t slot = shard * tally->slots + group;
    return tally->histograms.count ? tally->histograms.items[slot * DURATION_BUCKETS + bucket]
                                   : tally->sums.items[slot].count;
}

static uint32_t bucket_count(const struct tally_pass *tally, size_t group, uint32_t bucket) {
    uint32_t count = 0;
    for (unsigned shard = 0; shard < tally->shards; shard++)
        count += shard_bucket_count(tally, shard, group, bucket);
    return count;
}

/* Has every shard collect the bucket, each into its own stretch from `first` on. */
static void assign_bucket(const struct tally_pass *tally, size_t group, int target, uint32_t bucket,
                          uint32_t first) {
    for (unsigned shard = 0; shard < tally->shards; shard++) {
        struct collector *collector = &tally->collectors.items[shard * tally->slots + group];
        collector->buckets[target] = (uint16_t)bucket;
        collector->next[target] = first;
        first += shard_bucket_count(tally, shard, group, bucket);
    }
}

/* Finds the bucket of each percentile, and reserves room for it at *reserved unless the value is known. */
static void aim_group(const struct tally_pass *tally, size_t group, uint32_t *reserved) {
    struct summary_row *row = &tally->rows[group];
    struct target *targets = &tally->targets.items[group * TARGETS];
    uint32_t bucket = tally->histograms.count ? duration_bucket(row->min_dur) : 0;
    uint32_t below = 0;
    uint32_t assigned = NO_BUCKET;
    for (int i = 0; i < TARGETS; i++) {
        const uint32_t rank = (uint32_t)percentile_rank((size_t)row->count, target_percents[i]);
        targets[i] = (struct target){0};
        if (row->min_dur == row->max_dur || rank + 1 == row->count) {
            *percentile_of(row, i) = row->max_dur;
            continue;
        }
        while (below + bucket_count(tally, group, bucket) <= rank)
            below += bucket_count(tally, group, bucket++);
        if (tally->histograms.count && bucket < EXACT_BUCKETS) {
            *percentile_of(row, i) = bucket;
            continue;
        }
        const uint32_t count = bucket_count(tally, group, bucket);
        if (bucket != assigned) {
            assign_bucket(tally, group, i, bucket, *reserved);
            *reserved += count;
            assigned = bucket;
        }
        targets[i] = (struct target){*reserved - count, count, rank - below};
    }
}

static void collect_block(void *context, unsigned shard, const struct slice_scan_run *block) {
    const struct tally_pass *tally = context;
    int64_t groups[SLICE_SCAN_ROWS];
    int64_t durs[SLICE_SCAN_ROWS];
    tally->grouping->classify(tally->grouping, tally->scan, block, groups);
    slice_scan_read_durs(tally->scan, block, durs);

    /* First list the hits without a branch, as they are rare and cannot be predicted. */
    struct collector *collectors = tally->collectors.items + shard * tally->slots;
    const uint32_t mask = tally->histograms.count ? UINT16_MAX : 0;
    uint16_t hits[SLICE_SCAN_ROWS] = {0};
    uint32_t hit_count = 0;
    for (uint32_t i = 0; i < block->count; i++) {
        const uint16_t *wanted = collectors[groups[i]].buckets;
        const uint16_t bucket = (uint16_t)(duration_bucket(durs[i]) & mask);
        hits[hit_count] = (uint16_t)i;
        hit_count += (uint32_t)((bucket == wanted[0]) + (bucket == wanted[1]) + (bucket == wanted[2]));
    }
    for (uint32_t hit = 0; hit < hit_count; hit++) {
        struct collector *collector = &collectors[groups[hits[hit]]];
        const uint32_t bucket = duration_bucket(durs[hits[hit]]) & mask;
        const uint32_t at =
            collector->next[(bucket == collector->buckets[1]) + 2 * (bucket == collector->buckets[2])]++;
        if (LIKELY(at < tally->collected.count)) /* A mapped file may have changed since the first pass. */
            tally->collected.items[at] = durs[hits[hit]];
    }
}

static void select_shard(void *context, size_t shard, unsigned worker) {
    (void)worker;
    const struct tally_pass *tally = context;
    const size_t groups = tally->grouping->count;
    for (size_t group = groups * shard / tally->shards; group < groups * (shard + 1) / tally->shards;
         group++) {
        if (stop_ask_at(tally->scan->filter.stop, group))
            return;
        for (int i = 0; i < TARGETS; i++) {
            const struct target target = tally->targets.items[group * TARGETS + (size_t)i];
            if (target.count)
                *percentile_of(&tally->rows[group], i) =
                    percentile_select(tally->collected.items + target.first, target.count, target.rank);
        }
    }
}

static bool find_percentiles(struct tally_pass *tally) {
    const size_t groups = tally->grouping->count;
    if (!scratch_make(&tally->collectors, tally->scan->store, tally->shards * tally->slots) ||
        !scratch_make(&tally->targets, tally->scan->store, groups * TARGETS))
        return false;
    for (size_t i = 0; i < tally->collectors.count; i++)
        tally->collectors.items[i] = (struct collector){.buckets = {NO_BUCKET, NO_BUCKET, NO_BUCKET}};
    uint32_t reserved = 0;
    for (size_t group = 0; group < groups; group++) {
        if (stop_ask_at(tally->scan->filter.stop, group))
            return false;
        aim_group(tally, group, &reserved);
    }
    if (!reserved)
        return true;
    if (!scratch_make(&tally->collected, tally->scan->store, reserved))
        return false;
    slice_scan_visit(tally->scan, tally->shards, collect_block, tally);
    if (stop_fired(tally->scan->filter.stop))
        return false;
    parallel_for(tally->shards, select_shard, tally);
    return !stop_fired(tally->scan->filter.stop);
}

bool tally_groups(const struct slice_scan *scan, const struct tally_grouping *grouping, bool percentiles,
                  struct summary_row *rows) {
    const size_t groups = grouping->count;
    const bool histograms =
        percentiles && groups <= HISTOGRAM_MAX_GROUPS && scan->rows >= groups * HISTOGRAM_MIN_ROWS;
    struct tally_pass tally = {.scan = scan, .grouping = grouping, .rows = rows, .slots = groups + 8};
    tally.shards = slice_scan_shards(scan, groups * (sizeof(struct sums) + sizeof(struct collector) +
                                                     (histograms ? DURATION_BUCKETS * sizeof(uint32_t) : 0)));
    const size_t slots = tally.shards * tally.slots;
    bool ok = scratch_make(&tally.sums, scan->store, slots) &&
              (!histograms || scratch_make(&tally.histograms, scan->store, slots * DURATION_BUCKETS));
    if (ok) {
        for (size_t i = 0; i < slots; i++)
            tally.sums.items[i] = (struct sums){.min_dur = INT64_MAX, .max_dur = -1};
        slice_scan_visit(scan, tally.shards, sum_block, &tally);
        for (size_t group = 0; group < groups && !stop_ask_at(scan->filter.stop, group); group++)
            merge_sums(&tally, group);
        ok = !stop_fired(scan->filter.stop) && (!percentiles || find_percentiles(&tally));
    }
    vec_free(&tally.sums);
    vec_free(&tally.histograms);
    vec_free(&tally.collectors);
    vec_free(&tally.targets);
    vec_free(&tally.collected);
    return ok;
}
