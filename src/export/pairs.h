/* Which finished slices JSON and FXT write as a begin and an end, rather than as one complete event. Perfetto
 * reads complete events wrongly in two places:
 * - It ties a flow event to the latest one that began, even if that has ended. So the last child before a
 * flow event is a pair.
 * - In JSON it sorts them ahead of a begin of the same time. So a slice that starts with a begin is a pair
 * too. */
#ifndef EXPORT_PAIRS_H
#define EXPORT_PAIRS_H

#include "export/track_targets.h"

struct export_pairs {
    struct map slices;
};

/* Returns false when memory runs out. Call pairs_free in any case. */
bool pairs_choose(struct export_pairs *pairs, const struct track_targets *targets);
void pairs_free(struct export_pairs *pairs);

static inline bool pairs_have(const struct export_pairs *pairs, uint32_t slice) {
    return UNLIKELY(pairs->slices.count) && map_get(&pairs->slices, slice, 0) != MAP_ABSENT;
}

#endif
