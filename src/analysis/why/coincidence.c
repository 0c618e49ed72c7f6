/* Matches slices by their times. */
#include "analysis/why/coincidence.h"

#include "analysis/timeline.h"

/* The two ends together may be off by this fraction of the span. */
#define TOLERANCE_DIVISOR 50
#define NEIGHBOURS 8
/* A releaser ends within this fraction of the wait. */
#define RELEASE_DIVISOR 5

static int64_t distance(int64_t a, int64_t b) {
    return time_between(MIN(a, b), MAX(a, b));
}

uint32_t coincidence_carrier(const struct store *store, uint32_t span) {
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

uint32_t coincidence_releaser(const struct store *store, uint32_t waiter_utid, struct interval wait) {
    const uint32_t upid = store_get_row(store, TABLE_THREAD, THREAD_UPID, waiter_utid);
    int64_t least = interval_length(wait) / RELEASE_DIVISOR;
    const int64_t earliest_end_ts = wait.end_ts - least;
    uint32_t releaser = NO_ROW;
    for (uint32_t track = 0; track < store_rows(store, TABLE_TRACK); track++) {
        const uint32_t utid = store_get_row(store, TABLE_TRACK, TRACK_UTID, track);
        if (utid == NO_ROW || utid == waiter_utid ||
            store_get_row(store, TABLE_THREAD, THREAD_UPID, utid) != upid)
            continue;
        uint32_t slice = timeline_slice_at(store, track, wait.ts + interval_length(wait) / 4);
        while (slice != NO_ROW && slice_interval(store, slice).end_ts < earliest_end_ts)
            slice = slice_parent(store, slice);
        const struct interval time = slice_interval(store, slice);
        if (slice == NO_ROW || time.end_ts > wait.end_ts || wait.end_ts - time.end_ts >= least)
            continue;
        /* One that slept through it was only another waiter. */
        int64_t blocked_dur = 0;
        struct timeline_state_walk walk = timeline_walk_states(store, utid, interval_intersect(time, wait));
        for (struct timeline_state spell; timeline_next_state(&walk, &spell);)
            blocked_dur += spell.activity == TIMELINE_BLOCKED ? interval_length(spell.time) : 0;
        if (blocked_dur < interval_length(wait) / 2) {
            least = wait.end_ts - time.end_ts;
            releaser = slice;
        }
    }
    return releaser;
}

struct text coincidence_launched_package(const struct store *store, uint32_t span) {
    const struct text prefix = TEXT("launching: ");
    const struct text name = store_text(store, TABLE_SLICE, SLICE_NAME, span);
    return text_starts_with(name, prefix)
               ? (struct text){name.data + prefix.length, name.length - prefix.length}
               : (struct text){0};
}

uint32_t coincidence_launched_thread(const struct store *store, uint32_t span) {
    const struct text package = coincidence_launched_package(store, span);
    uint32_t found = NO_ROW;
    for (uint32_t utid = 1; package.length && utid < store_rows(store, TABLE_THREAD); utid++) {
        const uint32_t upid = store_get_row(store, TABLE_THREAD, THREAD_UPID, utid);
        if (store_get(store, TABLE_THREAD, THREAD_TID, utid) ==
                store_get(store, TABLE_PROCESS, PROCESS_PID, upid) &&
            text_equal(store_text(store, TABLE_PROCESS, PROCESS_NAME, upid), package) &&
            interval_length(interval_intersect(thread_life(store, utid), slice_interval(store, span))))
            found = utid; /* Of an instance that was killed and its successor, the latter. */
    }
    return found;
}
