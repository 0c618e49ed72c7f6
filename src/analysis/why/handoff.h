/* Flows as evidence of waiting. A flow says that one slice handed something to another, but not that the
 * receiver waited for it. It is taken to have waited if the sender let go during the time in question, and
 * the receiver went on promptly after that. */
#ifndef ANALYSIS_WHY_HANDOFF_H
#define ANALYSIS_WHY_HANDOFF_H

#include "analysis/interval.h"
#include "base/map.h"
#include "base/stop.h"
#include "base/vec.h"

/* Builds the indexes that all the rest needs. */
weft_status handoff_prepare(struct store *store, weft_error *err);

struct handoff {
    int64_t release_ts; /* When the sender let go. */
    int64_t arrival_ts; /* When the receiver had it; no earlier. */
    uint32_t sender, receiver;
};

/* The handoffs around one interval, read for each track when it is first asked about. Set the first three
 * fields and zero the rest. */
struct handoff_finder {
    const struct store *store;
    struct interval scope;
    struct stop *stop;
    struct map list_of_track;
    VEC(struct rows) lists;
    VEC(struct handoff) items; /* Each track's are adjacent, and in order of release. */
    bool failed;               /* Memory ran out, or it was stopped. */
};

/* The last handoff that ended a wait of that track, or NULL; valid until the next call. `asleep` says that
 * the thread is known to have been off the CPU. `slice` is the one that it was in, or NO_ROW. */
const struct handoff *handoff_find(struct handoff_finder *handoffs, uint32_t track, struct interval wait,
                                   bool asleep, uint32_t slice);
void handoff_finder_free(struct handoff_finder *handoffs);

/* The slice whose flow arrived in this one and was let go last before it began, or NO_ROW. */
uint32_t handoff_trigger(const struct store *store, uint32_t slice);

/* The slice that a flow from this one begins, just as this one ends; or NO_ROW. */
uint32_t handoff_taker(const struct store *store, uint32_t slice);

#endif
