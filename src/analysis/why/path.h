/* The first half of why_explain: the critical path. */
#ifndef ANALYSIS_WHY_PATH_H
#define ANALYSIS_WHY_PATH_H

#include "analysis/why/why.h"

/* Given the origin, ts and dur, fills the steps, the waits and unscheduled_dur. False if memory runs out or
 * it is stopped. */
bool why_trace_path(const struct store *store, struct stop *stop, struct why *why);

static inline struct why_place why_place_of(const struct store *store, uint32_t slice) {
    const uint32_t track = store_get_row(store, TABLE_SLICE, SLICE_TRACK_ID, slice);
    return (struct why_place){store_get_row(store, TABLE_TRACK, TRACK_UTID, track), track, slice};
}

#endif
