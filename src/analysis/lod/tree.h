/* The level-of-detail index, as its builder and its reader share it.
 *
 * A series of more than LOD_LEAF_ROWS rows has a tree. A leaf stands for that many adjacent rows, and any
 * other node for LOD_FANOUT nodes. Each node keeps a picture of its rows: their items at the finest shift
 * that fits the node's budget. A reader takes the picture where it is fine enough, and otherwise goes down,
 * at last to the rows. Only nodes that are many cells wide need that, so the work is bounded by the cells,
 * however unevenly the rows lie in time.
 *
 * Nodes are stored children first, and a tree's shape follows from its number of rows. */
#ifndef ANALYSIS_LOD_TREE_H
#define ANALYSIS_LOD_TREE_H

#include "analysis/lod/lod.h"

#define LOD_LEAF_ROWS 4096U
#define LOD_FANOUT_SHIFT 3
#define LOD_FANOUT (1U << LOD_FANOUT_SHIFT)
#define LOD_MAX_SHIFT 63U

static inline int64_t lod_series_cell(struct lod_series series) {
    return (int64_t)lod_kind_number(series.kind) << 32 | series.id;
}

/* The rows under a full node of this level; leaves have level 0. */
static inline uint64_t lod_node_rows(unsigned level) {
    return (uint64_t)LOD_LEAF_ROWS << (LOD_FANOUT_SHIFT * level);
}

static inline unsigned lod_root_level(struct rows rows) {
    unsigned level = 0;
    while (lod_node_rows(level) < rows.end - rows.first)
        level++;
    return level;
}

/* The rows of that child of a node at `level` which begins at row `first`. */
static inline struct rows lod_child_rows(struct rows parent, unsigned level, uint32_t first) {
    return (struct rows){first, (uint32_t)MIN((uint64_t)parent.end, first + lod_node_rows(level - 1))};
}

/* The smallest shift at which `next` joins `previous`, which is the item before it on its depth. */
static inline unsigned lod_joining_shift(const struct lod_item *previous, const struct lod_item *next) {
    /* An item of several rows was merged at a shift no greater than the one in question. */
    const uint64_t length = next->count == 1 ? (uint64_t)next->busy_ns : 0;
    const uint64_t differing = (uint64_t)(previous->begin_ns ^ next->begin_ns) | length;
    return differing ? 64 - (unsigned)__builtin_clzll(differing) : 0;
}

/* ---- Merging (merge.c) ---- */

struct lod_lane {
    size_t last;         /* One more than the index of the depth's latest item; 0 if it has none. */
    int64_t heaviest_ns; /* The busy time of the part that gave that item its row. */
};

/* Start with a zeroed one. */
struct lod_merger {
    VEC(struct lod_lane) lanes; /* By depth. */
    lod_items *out;
    unsigned shift;
    bool draws_lots; /* For samples: see wins_lot. */
    bool failed;     /* Memory ran out. */
};

/* Starts to add to `out`, leaving what it holds as it is. */
void lod_merger_start(struct lod_merger *merger, lod_items *out, unsigned shift);
void lod_merger_add(struct lod_merger *merger, const struct lod_item *items, size_t count);
/* The smallest shift, from `least` on, that merges these items into at most `budget`; or one above
 * LOD_MAX_SHIFT, when there are more depths than that. */
unsigned lod_merger_fit(struct lod_merger *merger, const lod_items *items, unsigned least, size_t budget);
void lod_merger_free(struct lod_merger *merger);

#endif
