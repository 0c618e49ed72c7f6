/* The slice_state table: how each slice of a thread divides into time on a CPU, waiting for one, and blocked.
 */
#ifndef ANALYSIS_SLICE_STATE_H
#define ANALYSIS_SLICE_STATE_H

#include "base/stop.h"
#include "store/store.h"

/* Makes sure that TABLE_SLICE_STATE has its rows, which are in the order of the slices. */
weft_status slice_state_build(struct store *store, struct stop *stop, weft_error *err);

#endif
