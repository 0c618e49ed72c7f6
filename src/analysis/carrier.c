/* Matches a span with a thread's slice by their times. */
#include "analysis/carrier.h"

#include "analysis/interval.h"

/* The two ends together may be off by this fraction of the span. */
#define TOLERANCE_DIVISOR 50
#define NEIGHBOURS 8

static int64_t distance(int64_t a, int64_t b) {
    return time_between(MIN(a, b), MAX(a, b));
}

uint32_t carrier_find(const struct store *store, uint32_t span) {
    const struct interval time = slice_interval(store, span);
    const uint32_t upid = store_get_row(store, TABLE_TRACK, TRACK_UPID,
                                        store_get_row(store, TABLE_SLICE, SLICE_TRACK_ID, span));
    int64_t least = interval_length(time) / TOLERANCE_DIVISOR + 1;
    uint32_t carrier = NO_ROW;
    for (uint32_t track = 0; track < store_rows(store, TABLE_TRACK); track++) {
        const uint32_t utid = store_get_row(store, TABLE_TRACK, TRACK_UTID, track);
        if (utid == NO_ROW ||
            (upid != NO_ROW && store_get_row(store, TABLE_THREAD, THREAD_UPID, utid) != upid))
            continue;
        const struct rows rows = store_track_slices(store, track);
        const uint32_t next =
            column_lower_bound(store_column(store, TABLE_SLICE, SLICE_TS), rows.first, rows.end, time.ts);
        const uint32_t end = next + MIN(rows.end - next, NEIGHBOURS);
        for (uint32_t slice = next - MIN(next - rows.first, NEIGHBOURS); slice < end; slice++) {
            const struct interval other = slice_interval(store, slice);
            const int64_t off = time_add(distance(other.ts, time.ts), distance(other.end_ts, time.end_ts));
            if (off < least) {
                least = off;
                carrier = slice;
            }
        }
    }
    return carrier;
}
