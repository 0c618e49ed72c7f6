/* Indexes: derived tables that list the rows of another table by the cells of one column, and then by row.
 *
 * Slices need none by track, time or parent: a track's rows are adjacent and in time order, and a slice's
 * descendants follow it. */
#ifndef STORE_INDEX_H
#define STORE_INDEX_H

#include "store/store.h"

enum index_id {
    INDEX_SLICE_BY_LABEL,
    INDEX_FLOW_BY_SLICE_IN,
    INDEX_FLOW_BY_SLICE_OUT,
    INDEX_SCHED_BY_UTID,
    INDEX_COUNT
};

/* Builds the index, unless the store has it. Do this before the two calls below. */
weft_status index_build(struct store *store, enum index_id index, weft_error *err);
/* The entries in the index of the rows whose cell lies in [low, high]. */
struct rows index_find(const struct store *store, enum index_id index, int64_t low, int64_t high);
/* The row at an entry. */
uint32_t index_row(const struct store *store, enum index_id index, uint32_t entry);

/* The index of a column, or INDEX_COUNT. */
enum index_id index_of_column(const struct store *store, const struct column *column);
bool index_is_built(const struct store *store, enum index_id index);
/* Builds every index, that of strings too: for a store that is to be saved. */
weft_status index_build_all(struct store *store, weft_error *err);

#endif
