/* The slices of a track. The key is the label. */
#include "analysis/lod/kind.h"

static void read_depths(const struct store *store, struct lod_item *items, uint32_t count) {
    int64_t depths[LOD_BATCH_ROWS];
    column_read(store_column(store, TABLE_SLICE, SLICE_DEPTH), items->row, count, depths);
    for (uint32_t i = 0; i < count; i++) /* Even in a damaged file, a slice is no deeper than its id. */
        items[i].depth = depths[i] < 0 ? 0 : (uint32_t)MIN(depths[i], (int64_t)items[i].row);
}

static uint32_t count_lanes(const struct store *store, uint32_t track) {
    return store_get_row(store, TABLE_TRACK, TRACK_MAX_DEPTH, track) + 1;
}

static struct text name_of_label(const struct store *store, int64_t label) {
    return store_text(store, TABLE_LABEL, LABEL_NAME, cell_to_row(label));
}

const struct lod_kind lod_slice_kind = {
    .name = "slice",
    .owner = TABLE_TRACK,
    .rows = store_track_slices,
    .columns = {TABLE_SLICE, .ts = SLICE_TS, .dur = SLICE_DUR, .key = SLICE_LABEL},
    .complete = read_depths,
    .lanes = count_lanes,
    .name_of_key = name_of_label,
    .in_overview = true,
};
