/* Finds the part of a trace that is worth opening on, when a few stray events make it far too long. */
#ifndef ANALYSIS_LOD_BUSY_H
#define ANALYSIS_LOD_BUSY_H

#include "analysis/interval.h"

/* Whether nearly all events lie within a hundredth of the trace, and if so where. It needs lod_index. */
bool lod_find_busy_part(const struct store *store, struct interval *part);

#endif
