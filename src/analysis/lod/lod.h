/* Level of detail: what a track looks like at a given resolution, at a cost that follows the pixels asked
 * for and not the rows behind them.
 *
 * Time is cut into cells of 2^shift ns, counted from the trace's start. On each depth, rows that are
 * shorter than a cell and begin in the same one merge into one item; longer rows stay as they are. So every
 * row is part of exactly one item, and a depth has at most two items a cell. tree.h has the index. */
#ifndef ANALYSIS_LOD_LOD_H
#define ANALYSIS_LOD_LOD_H

#include "analysis/lod/kind.h"
#include "base/vec.h"

typedef VEC(struct lod_item) lod_items;

struct lod_window {
    int64_t begin_ns, end_ns; /* From the trace's start; both ends belong to it. */
    unsigned shift;
    uint32_t first_depth, end_depth;
};

/* Builds the index, if the store does not have it yet. The other functions need it. */
weft_status lod_index(struct store *store, weft_error *err);

/* The smallest shift with which at most `cells` cells are as long as span_ns. */
unsigned lod_shift(int64_t span_ns, uint32_t cells);

/* Replaces `items` with those that touch the window, each depth's in time order. For a plot, the value
 * before the window comes too. Returns false when memory runs out. */
bool lod_read(const struct store *store, struct lod_series series, struct lod_window window,
              lod_items *items);

/* How many slices, samples, counter values and context switches begin in each of these equal parts of the
 * trace. */
#define LOD_OVERVIEW_PARTS 1024
void lod_overview(const struct store *store, int64_t counts[static LOD_OVERVIEW_PARTS]);

#endif
