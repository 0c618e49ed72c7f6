/* The values of a counter's track. The key is the bits of an item's last value, as a double. */
#include <math.h>

#include "analysis/lod/kind.h"

/* The kernel writes this state when a CPU stops idling. It is drawn as a gap, or it would set the scale. */
static bool means_not_idle(const struct store *store, const struct lod_item *item) {
    if (cell_to_real(item->key) != UINT32_MAX)
        return false;
    const uint32_t track = store_get_row(store, TABLE_COUNTER, COUNTER_TRACK_ID, item->row);
    return text_equal(store_text(store, TABLE_TRACK, TRACK_NAME, track), TEXT("cpuidle"));
}

static void read_values(const struct store *store, struct lod_item *items, uint32_t count) {
    for (struct lod_item *item = items; item < items + count; item++) {
        if (means_not_idle(store, item))
            item->key = CELL_NULL;
        item->low = item->high = item->key == CELL_NULL ? NAN : cell_to_real(item->key);
    }
}

const struct lod_kind lod_counter_kind = {
    .name = "counter",
    .owner = TABLE_TRACK,
    .rows = store_track_counter_rows,
    .columns = {TABLE_COUNTER, .ts = COUNTER_TS, .dur = COUNTER_DUR, .key = COUNTER_VALUE},
    .complete = read_values,
    .is_plot = true,
    .in_overview = true,
};
