/* The samples of one thread and kind, but for those that have no time. The key is the call site.
 *
 * A sample is drawn for the time that it stands for: its weight if that is a time, and the usual gap between
 * samples if it counts events such as cycles. One that weighs bytes is a moment. None reaches past the next.
 */
#include <stdlib.h>

#include "analysis/interval.h"
#include "analysis/lod/kind.h"
#include "analysis/scratch.h"

#define PROBED_GAPS 15
#define PROBED_RUNS 4U
#define RUN_ROWS 256U
#define MAX_FIRST_LANES 24

static struct rows rows_with_times(const struct store *store, uint32_t series) {
    struct rows rows = store_series_samples(store, series);
    rows.first =
        column_lower_bound(store_column(store, TABLE_SAMPLE, SAMPLE_TS), rows.first, rows.end, CELL_NULL + 1);
    return rows;
}

static int64_t gap_after(const struct store *store, uint32_t sample) {
    return time_between(store_get(store, TABLE_SAMPLE, SAMPLE_TS, sample),
                        store_get(store, TABLE_SAMPLE, SAMPLE_TS, sample + 1));
}

/* The lower quartile of a few gaps, since the others may have sleep in them. */
static int64_t usual_gap(const struct store *store, struct rows rows) {
    if (rows.end - rows.first < 2)
        return 0;
    int64_t gaps[PROBED_GAPS];
    for (uint64_t i = 0; i < PROBED_GAPS; i++)
        gaps[i] = gap_after(store, rows.first + (uint32_t)(i * (rows.end - rows.first - 1) / PROBED_GAPS));
    qsort(gaps, PROBED_GAPS, sizeof *gaps, compare_int64);
    return gaps[PROBED_GAPS / 4];
}

static void set_lengths(const struct store *store, struct lod_item *items, uint32_t count) {
    const uint32_t series = store_get_row(store, TABLE_SAMPLE, SAMPLE_SERIES, items->row);
    const struct text unit = store_text(store, TABLE_SAMPLE_SERIES, SAMPLE_SERIES_UNIT, series);
    const struct rows rows = rows_with_times(store, series);
    const bool is_time = text_equal(unit, TEXT("nanoseconds"));
    const int64_t usual = is_time || text_equal(unit, TEXT("bytes")) ? 0 : usual_gap(store, rows);
    const int64_t length = time_between(store_start_ts(store), store_end_ts(store));
    for (uint32_t i = 0; i < count; i++) {
        int64_t room = length - items[i].begin_ns;
        if (i + 1 < count)
            room = time_between(items[i].begin_ns, items[i + 1].begin_ns);
        else if (items[i].row + 1 < rows.end)
            room = MIN(room, gap_after(store, items[i].row));
        items[i].busy_ns = MIN(is_time ? items[i].busy_ns : usual, room);
        items[i].end_ns = items[i].begin_ns + items[i].busy_ns;
    }
}

/* Enough for three stacks in four, going by a few runs of rows. A rare deep stack would leave most of the row
 * empty, so the page adds lanes only when a deeper frame is wide enough to see. */
static uint32_t count_lanes(const struct store *store, uint32_t series) {
    const struct rows rows = rows_with_times(store, series);
    uint32_t by_depth[MAX_FIRST_LANES] = {0}, count = 0;
    for (uint64_t first = rows.first; first < rows.end;
         first += MAX((rows.end - rows.first) / PROBED_RUNS, RUN_ROWS)) {
        for (uint64_t row = first; row < MIN(first + RUN_ROWS, rows.end); row++) {
            const uint32_t callsite = store_get_row(store, TABLE_SAMPLE, SAMPLE_CALLSITE_ID, (uint32_t)row);
            by_depth[MIN(MAX(store_get(store, TABLE_CALLSITE, CALLSITE_DEPTH, callsite), 0),
                         MAX_FIRST_LANES - 1)]++;
            count++;
        }
    }
    uint32_t lanes = 0;
    for (uint32_t covered = 0; 4 * covered < 3 * count; lanes++)
        covered += by_depth[lanes];
    return MAX(lanes, 2U);
}

const struct lod_kind lod_sample_kind = {
    .name = "sample",
    .owner = TABLE_SAMPLE_SERIES,
    .rows = rows_with_times,
    .columns = {TABLE_SAMPLE, .ts = SAMPLE_TS, .dur = SAMPLE_WEIGHT, .key = SAMPLE_CALLSITE_ID},
    .complete = set_lengths,
    .lanes = count_lanes,
    .keys_are_stacks = true,
    .in_overview = true,
};
