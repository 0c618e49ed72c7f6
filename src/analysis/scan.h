/* A pass over the slices that a filter's tracks and window keep, on all cores.
 *
 * The slices are dealt into shards once. Every pass shows a shard the same blocks in the same order, which
 * is that of their rows, so one pass can count what the next will meet. */
#ifndef ANALYSIS_SCAN_H
#define ANALYSIS_SCAN_H

#include "analysis/filter.h"
#include "base/vec.h"

#define SCAN_BLOCK_ROWS 1024

/* Adjacent slices of one track; or one slice that the window cuts, with what is left of it. */
struct scan_run {
    uint32_t first, count, track;
    bool cut;
    int64_t dur, self_dur;
};

struct scan {
    const struct store *store;
    struct slice_filter filter;
    VEC(struct scan_run) runs;
    uint32_t rows;
};

/* filter may be NULL. Free the scan even after a failure. */
bool scan_plan(struct scan *scan, const struct store *store, const struct slice_filter *filter);
void scan_free(struct scan *scan);

/* How many shards are worth having, if each needs this much memory of its own. */
unsigned scan_shards(const struct scan *scan, size_t shard_bytes);

/* A block is a run of at most SCAN_BLOCK_ROWS. One thread at a time visits a shard. Blocks are left out
 * once the filter's stop has fired. */
typedef void scan_visitor(void *context, unsigned shard, const struct scan_run *block);
void scan_visit(const struct scan *scan, unsigned shards, scan_visitor *visit, void *context);

void scan_read(const struct scan *scan, const struct scan_run *block, int column, int64_t *cells);
/* Durations up to the trace's end and within the window: never negative. */
void scan_read_durs(const struct scan *scan, const struct scan_run *block, int64_t *durs);
void scan_read_self_durs(const struct scan *scan, const struct scan_run *block, int64_t *durs);

#endif
