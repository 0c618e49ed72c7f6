/* A pass over the slices that a filter's tracks and window keep, on all cores.
 *
 * The slices are dealt into shards once. Every pass shows a shard the same blocks in the same order, which
 * is that of their rows, so one pass can count what the next will meet. */
#ifndef ANALYSIS_SLICE_SCAN_H
#define ANALYSIS_SLICE_SCAN_H

#include "analysis/filter.h"
#include "base/vec.h"

#define SLICE_SCAN_ROWS 1024

/* Adjacent slices of one track; or one slice that the window cuts, with what is left of it. */
struct slice_scan_run {
    uint32_t first, count, track;
    bool cut;
    int64_t dur, self_dur;
};

struct slice_scan {
    const struct store *store;
    struct slice_filter filter;
    VEC(struct slice_scan_run) runs;
    uint32_t rows;
};

/* filter may be NULL. Free the scan even after a failure. */
bool slice_scan_plan(struct slice_scan *scan, const struct store *store, const struct slice_filter *filter);
void slice_scan_free(struct slice_scan *scan);

/* How many shards are worth having, if each needs this much memory of its own. */
unsigned slice_scan_shards(const struct slice_scan *scan, size_t shard_bytes);

/* A block is a run of at most SLICE_SCAN_ROWS. One thread at a time visits a shard. Blocks are left out
 * once the filter's stop has fired. */
typedef void slice_scan_visitor(void *context, unsigned shard, const struct slice_scan_run *block);
void slice_scan_visit(const struct slice_scan *scan, unsigned shards, slice_scan_visitor *visit,
                      void *context);

void slice_scan_read(const struct slice_scan *scan, const struct slice_scan_run *block, int column,
                     int64_t *cells);
/* Durations up to the trace's end and within the window: never negative. */
void slice_scan_read_durs(const struct slice_scan *scan, const struct slice_scan_run *block, int64_t *durs);
void slice_scan_read_self_durs(const struct slice_scan *scan, const struct slice_scan_run *block,
                               int64_t *durs);

#endif
