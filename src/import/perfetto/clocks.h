/* Converts the readings of a Perfetto trace's clocks to its primary one. Each snapshot links its clocks in
 * pairs. A reading follows the shortest chain of links, at each by the last snapshot that is not after it. */
#ifndef IMPORT_PERFETTO_CLOCKS_H
#define IMPORT_PERFETTO_CLOCKS_H

#include "model/model.h"

struct perfetto_clock {
    uint32_t id;
    bool incremental;
    int64_t unit_ns, last_ns;
    uint32_t first_link; /* Of those that lead from it; NO_ROW for none. */
    /* While `version` is that of the clocks, readings in [from_ns, to_ns) convert by adding shift_ns. */
    uint64_t version;
    int64_t from_ns, to_ns, shift_ns;
};

struct perfetto_clocks {
    struct model *model;
    uint32_t primary_id;
    bool primary_fixed; /* A snapshot has named it, or a time has been given on it. */
    bool has_snapshot;
    uint64_t version;
    VEC(struct perfetto_clock) clocks;
    VEC(struct perfetto_clock_link) links;
    struct map clock_ids, link_ids;
};

void clocks_init(struct perfetto_clocks *clocks, struct model *model);
/* Tells the model which clock the times are on, and frees the clocks. */
void clocks_finish(struct perfetto_clocks *clocks);

/* With `preview`, only links the clocks: the snapshot will be given again when its turn comes. */
void clocks_add_snapshot(struct perfetto_clocks *clocks, uint32_t sequence_id, struct text snapshot,
                         bool preview);

/* The index of a clock, or NO_ROW if no snapshot has had it. */
uint32_t clocks_find(const struct perfetto_clocks *clocks, uint32_t sequence_id, uint32_t clock_id);
/* Whether this clock's readings can be converted. */
bool clocks_reach(struct perfetto_clocks *clocks, uint32_t sequence_id, uint32_t clock_id);
/* Makes the primary clock one that this clock reaches, unless it is fixed. */
void clocks_adopt(struct perfetto_clocks *clocks, uint32_t sequence_id, uint32_t clock_id);

bool clocks_find_shift(struct perfetto_clocks *clocks, uint32_t index, int64_t ns);

/* These return false if there is no way to the primary clock. The first moves an incremental clock on. */
static inline bool clocks_convert_reading(struct perfetto_clocks *clocks, uint32_t index, uint64_t reading,
                                          int64_t *ts) {
    struct perfetto_clock *clock = &clocks->clocks.items[index];
    const int64_t ns =
        (int64_t)(reading * (uint64_t)clock->unit_ns + (clock->incremental ? (uint64_t)clock->last_ns : 0));
    clock->last_ns = ns;
    if (UNLIKELY(clock->version != clocks->version || ns < clock->from_ns || ns >= clock->to_ns) &&
        !clocks_find_shift(clocks, index, ns))
        return false;
    *ts = (int64_t)((uint64_t)ns + (uint64_t)clock->shift_ns);
    return true;
}

bool clocks_convert(struct perfetto_clocks *clocks, uint32_t sequence_id, uint32_t clock_id, uint64_t reading,
                    int64_t *ts);

#endif
