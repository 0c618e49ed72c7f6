/* Walks over a track's slices and a thread's states. Every step moves on in time or in rows, so a walk
 * ends even in a store whose rows are out of order. */
#include "analysis/timeline.h"

/* A thread's own track is its first one without a name, or failing that its first. */
uint32_t timeline_track_of(struct timeline_tracks *tracks, uint32_t utid) {
    const struct store *store = tracks->store;
    for (uint32_t track = 0; !tracks->read && track < store_rows(store, TABLE_TRACK); track++) {
        const uint32_t owner = store_get_row(store, TABLE_TRACK, TRACK_UTID, track);
        const struct rows slices = store_track_slices(store, track);
        if (owner == NO_ROW || slices.first == slices.end ||
            store_get(store, TABLE_TRACK, TRACK_OVERFLOW_OF, track) != CELL_NULL)
            continue;
        uint32_t *known = map_slot(&tracks->of_thread, owner, 0);
        if (!known)
            tracks->failed = true;
        else if (*known == MAP_ABSENT || (store_get(store, TABLE_TRACK, TRACK_NAME, *known) != CELL_NULL &&
                                          store_get(store, TABLE_TRACK, TRACK_NAME, track) == CELL_NULL))
            *known = track;
    }
    tracks->read = true;
    return map_get(&tracks->of_thread, utid, 0);
}

static uint32_t first_after(const struct store *store, enum table_id table, int column, struct rows rows,
                            int64_t ts) {
    return column_lower_bound(store_column(store, table, column), rows.first, rows.end, time_add(ts, 1));
}

static uint32_t leave_ended(const struct store *store, uint32_t slice, int64_t now) {
    while (slice != NO_ROW && slice_interval(store, slice).end_ts <= now)
        slice = slice_parent(store, slice);
    return slice;
}

struct timeline_slice_walk timeline_walk_slices(const struct store *store, uint32_t track,
                                                struct interval time) {
    const struct rows rows = track == NO_ROW ? (struct rows){0} : store_track_slices(store, track);
    const uint32_t next = first_after(store, TABLE_SLICE, SLICE_TS, rows, time.ts);
    return (struct timeline_slice_walk){store, time, {next, rows.end}, next > rows.first ? next - 1 : NO_ROW};
}

bool timeline_next_piece(struct timeline_slice_walk *walk, struct timeline_piece *piece) {
    const int64_t now = walk->left.ts;
    int64_t end_ts = walk->left.end_ts;
    if (now >= end_ts)
        return false;
    for (; walk->later.first < walk->later.end; walk->slice = walk->later.first++) {
        const int64_t ts = store_get(walk->store, TABLE_SLICE, SLICE_TS, walk->later.first);
        if (ts > now) {
            end_ts = MIN(end_ts, ts);
            break;
        }
    }
    walk->slice = leave_ended(walk->store, walk->slice, now);
    if (walk->slice != NO_ROW)
        end_ts = MIN(end_ts, slice_interval(walk->store, walk->slice).end_ts);
    *piece = (struct timeline_piece){{now, end_ts}, walk->slice};
    walk->left.ts = end_ts;
    return true;
}

uint32_t timeline_slice_at(const struct store *store, uint32_t track, int64_t ts) {
    return leave_ended(store, timeline_walk_slices(store, track, (struct interval){ts, ts}).slice, ts);
}

enum timeline_activity timeline_activity_of(const struct store *store, uint32_t state_row) {
    const struct text state = store_text(store, TABLE_THREAD_STATE, STATE_STATE, state_row);
    if (!state.length || strpbrk(state.data, "XZx")) /* Or it is dead. */
        return TIMELINE_UNKNOWN;
    if (text_equal(state, TEXT("Running")))
        return TIMELINE_RUNNING;
    return state.data[0] == 'R' ? TIMELINE_RUNNABLE : TIMELINE_BLOCKED;
}

static struct interval row_interval(const struct store *store, enum table_id table, int ts_column,
                                    int dur_column, uint32_t row) {
    const int64_t ts = store_get(store, table, ts_column, row);
    return (struct interval){ts, row_end_ts(store, table, row, ts, store_get(store, table, dur_column, row))};
}

static struct interval state_interval(const struct store *store, uint32_t row) {
    return row_interval(store, TABLE_THREAD_STATE, STATE_TS, STATE_DUR, row);
}

struct timeline_state_walk timeline_walk_states(const struct store *store, uint32_t utid,
                                                struct interval time) {
    struct rows rows = utid == NO_ROW ? (struct rows){0} : store_thread_states(store, utid);
    const uint32_t next = first_after(store, TABLE_THREAD_STATE, STATE_TS, rows, time.ts);
    if (next > rows.first)
        rows.first = next - 1;
    return (struct timeline_state_walk){store, time, rows};
}

bool timeline_next_state(struct timeline_state_walk *walk, struct timeline_state *state) {
    const struct store *store = walk->store;
    struct rows *rows = &walk->rows;
    if (walk->left.ts >= walk->left.end_ts)
        return false;
    while (rows->first < rows->end && state_interval(store, rows->first).end_ts <= walk->left.ts)
        rows->first++;

    *state = (struct timeline_state){
        .whole = walk->left, .activity = TIMELINE_UNKNOWN, .row = NO_ROW, .next_row = NO_ROW};
    if (rows->first < rows->end) {
        const struct interval row = state_interval(store, rows->first);
        if (row.ts > walk->left.ts) {
            state->whole.end_ts = row.ts;
            state->next_row = rows->first;
        } else {
            state->whole = row;
            state->row = rows->first;
            state->activity = timeline_activity_of(store, rows->first++);
            if (rows->first < rows->end && state_interval(store, rows->first).ts == row.end_ts)
                state->next_row = rows->first;
        }
    }
    state->time = interval_intersect(state->whole, walk->left);
    walk->left.ts = state->time.end_ts;
    return true;
}
