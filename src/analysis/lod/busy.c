/* Looks at events from evenly spaced rows, and sets the earliest and the latest few of them aside. */
#include "analysis/lod/busy.h"

#include <stdlib.h>

#include "analysis/lod/lod.h"
#include "analysis/scratch.h"

#define PROBES 2048U
#define LEAST_EVENTS 50
#define STRAY_ONE_IN 50 /* On each side. */
#define SHARE_ONE_IN 100

struct probes {
    int64_t begins[PROBES], ends[PROBES];
    size_t count;
};

static void probe(const struct store *store, struct probes *probes) {
    uint64_t rows = 0;
    for (size_t number = 0; lod_kind_numbered(number); number++)
        if (lod_kind_numbered(number)->in_overview)
            rows += store_rows(store, lod_kind_numbered(number)->columns.table);
    for (size_t number = 0; lod_kind_numbered(number); number++) {
        const struct lod_kind *kind = lod_kind_numbered(number);
        const uint32_t end = kind->in_overview ? store_rows(store, kind->columns.table) : 0;
        for (uint64_t row = 0; row < end && probes->count < PROBES; row += rows / PROBES + 1) {
            if (store_get(store, kind->columns.table, kind->columns.ts, (uint32_t)row) == CELL_NULL)
                continue;
            struct lod_item item;
            lod_read_rows(store, kind, (uint32_t)row, 1, &item);
            probes->begins[probes->count] = item.begin_ns;
            probes->ends[probes->count++] = item.end_ns;
        }
    }
}

/* The overview rules most traces out, without a read of their rows. */
static bool is_crowded(const struct store *store) {
    const size_t width = LOD_OVERVIEW_PARTS / SHARE_ONE_IN + 2;
    int64_t counts[LOD_OVERVIEW_PARTS], all = 0, in_window = 0, most = 0;
    lod_overview(store, counts);
    for (size_t part = 0; part < LOD_OVERVIEW_PARTS; part++) {
        const int64_t count = counts[part] = MIN(counts[part], (int64_t)UINT32_MAX);
        all += count;
        in_window += count - (part >= width ? counts[part - width] : 0);
        most = MAX(most, in_window);
    }
    return all - most <= all * 3 / STRAY_ONE_IN;
}

bool lod_find_busy_part(const struct store *store, struct interval *part) {
    struct probes probes = {0};
    if (is_crowded(store))
        probe(store, &probes);
    if (probes.count < LEAST_EVENTS)
        return false;
    qsort(probes.begins, probes.count, sizeof(int64_t), compare_int64);
    qsort(probes.ends, probes.count, sizeof(int64_t), compare_int64);
    size_t first = probes.count / STRAY_ONE_IN, last = probes.count - 1 - first;
    const int64_t span = probes.ends[last] - probes.begins[first];
    if (span <= 0 || span > time_between(store_start_ts(store), store_end_ts(store)) / SHARE_ONE_IN)
        return false;
    /* Those that were set aside come back if they are near. */
    const int64_t earliest = probes.begins[first] - span, latest = time_add(probes.ends[last], span);
    while (first > 0 && probes.begins[first - 1] >= earliest)
        first--;
    while (last + 1 < probes.count && probes.ends[last + 1] <= latest)
        last++;
    *part = (struct interval){time_add(store_start_ts(store), probes.begins[first]),
                              time_add(store_start_ts(store), probes.ends[last])};
    return true;
}
