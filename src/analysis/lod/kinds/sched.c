/* The threads that ran on a CPU. The key is the utid. */
#include "analysis/lod/kind.h"

/* The idle thread gets a depth of its own, so that it is never merged with work. */
static void set_idle_apart(const struct store *store, struct lod_item *items, uint32_t count) {
    (void)store;
    for (uint32_t i = 0; i < count; i++)
        items[i].depth = items[i].key == 0;
}

const struct lod_kind lod_sched_kind = {
    .name = "sched",
    .owner = TABLE_CPU,
    .rows = store_cpu_sched,
    .columns = {TABLE_SCHED, .ts = SCHED_TS, .dur = SCHED_DUR, .key = SCHED_UTID},
    .complete = set_idle_apart,
    .in_overview = true,
};
