/* Merges items by the rule in lod.h. Merging at one shift and then at a greater one gives the same spans and
 * counts as merging at the greater one alone, which is what lets pictures be made from pictures. */
#include <math.h>

#include "analysis/lod/tree.h"

static struct lod_lane *lane_of(struct lod_merger *merger, uint32_t depth) {
    if (LIKELY(depth < merger->lanes.count))
        return &merger->lanes.items[depth];
    const size_t count = (size_t)depth + 1;
    if (!vec_reserve(&merger->lanes, count)) {
        merger->failed = true;
        return NULL;
    }
    memset(merger->lanes.items + merger->lanes.count, 0,
           (count - merger->lanes.count) * sizeof(struct lod_lane));
    merger->lanes.count = count;
    return &merger->lanes.items[depth];
}

void lod_merger_start(struct lod_merger *merger, lod_items *out, unsigned shift) {
    merger->lanes.count = 0;
    merger->out = out;
    merger->shift = shift;
}

/* Merged samples show one of their stacks. Were it always the longest sample's, a chart would overstate
 * whatever delays the sampler, such as a garbage collector. So each part has a chance in proportion to its
 * time. */
static bool wins_lot(const struct lod_item *joined, const struct lod_item *part) {
    uint64_t lot = ((uint64_t)part->row << 32 | joined->count) * 0x9e3779b97f4a7c15U;
    lot = (lot ^ lot >> 32) * 0xd6e8feb86659fd93U;
    return (double)(lot >> 11) * 0x1p-53 * (double)joined->busy_ns <= (double)part->busy_ns;
}

static void join(struct lod_item *item, struct lod_lane *lane, const struct lod_item *next, bool draws_lots) {
    item->end_ns = MAX(item->end_ns, next->end_ns);
    item->busy_ns = (int64_t)((uint64_t)item->busy_ns + (uint64_t)next->busy_ns);
    item->count += next->count;
    if (next->low < item->low || isnan(item->low))
        item->low = next->low;
    if (next->high > item->high || isnan(item->high))
        item->high = next->high;
    if (draws_lots ? wins_lot(item, next) : next->busy_ns >= lane->heaviest_ns) {
        lane->heaviest_ns = next->busy_ns;
        item->row = next->row;
        item->key = next->key;
    }
}

void lod_merger_add(struct lod_merger *merger, const struct lod_item *items, size_t count) {
    lod_items *out = merger->out;
    if (!vec_reserve(out, out->count + count)) {
        merger->failed = true;
        return;
    }
    for (size_t i = 0; i < count; i++) {
        const struct lod_item *next = &items[i];
        struct lod_lane *lane = lane_of(merger, next->depth);
        if (!lane)
            return;
        if (lane->last && lod_joining_shift(&out->items[lane->last - 1], next) <= merger->shift) {
            join(&out->items[lane->last - 1], lane, next, merger->draws_lots);
        } else {
            out->items[out->count++] = *next;
            *lane = (struct lod_lane){out->count, next->busy_ns};
        }
    }
}

unsigned lod_merger_fit(struct lod_merger *merger, const lod_items *items, unsigned least, size_t budget) {
    size_t joins[LOD_MAX_SHIFT + 2] = {0};
    merger->lanes.count = 0;
    for (size_t i = 0; i < items->count; i++) {
        struct lod_lane *lane = lane_of(merger, items->items[i].depth);
        if (!lane)
            return LOD_MAX_SHIFT + 1;
        if (lane->last)
            joins[lod_joining_shift(&items->items[lane->last - 1], &items->items[i])]++;
        lane->last = i + 1;
    }
    size_t left = items->count;
    unsigned shift = 0;
    for (; shift <= LOD_MAX_SHIFT; shift++) {
        left -= joins[shift];
        if (shift >= least && left <= budget)
            break;
    }
    return shift;
}

void lod_merger_free(struct lod_merger *merger) {
    vec_free(&merger->lanes);
}
