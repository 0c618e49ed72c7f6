/* Walking forward through time: the innermost slice of a track, and the state of a thread. Each walk
 * starts with a search, and yields pieces that tile the interval asked for. */
#ifndef ANALYSIS_TIMELINE_H
#define ANALYSIS_TIMELINE_H

#include "analysis/interval.h"
#include "base/map.h"

/* Finds a thread's own track of slices. Set `store` and zero the rest; free the map afterwards. */
struct timeline_tracks {
    const struct store *store;
    struct map of_thread;
    bool read, failed;
};

/* NO_ROW if it has none. */
uint32_t timeline_track_of(struct timeline_tracks *tracks, uint32_t utid);

/* A time in which no slice of a track begins or ends. */
struct timeline_piece {
    struct interval time;
    uint32_t slice; /* The innermost, or NO_ROW. */
};

struct timeline_slice_walk {
    const struct store *store;
    struct interval left;
    struct rows later; /* The slices that have not begun. */
    uint32_t slice;
};

/* track may be NO_ROW. */
struct timeline_slice_walk timeline_walk_slices(const struct store *store, uint32_t track,
                                                struct interval time);
bool timeline_next_piece(struct timeline_slice_walk *walk, struct timeline_piece *piece);
/* The innermost slice that is open at that time and after it, or NO_ROW. */
uint32_t timeline_slice_at(const struct store *store, uint32_t track, int64_t ts);

/* In the order of slice_state's columns. */
enum timeline_activity {
    TIMELINE_RUNNING,
    TIMELINE_RUNNABLE,
    TIMELINE_BLOCKED,
    TIMELINE_UNKNOWN,
    TIMELINE_ACTIVITIES
};

enum timeline_activity timeline_activity_of(const struct store *store, uint32_t state_row);

/* A time in which a thread's state does not change. */
struct timeline_state {
    struct interval time;
    struct interval whole; /* Not cut to the interval of the walk. */
    enum timeline_activity activity;
    uint32_t row;      /* Of thread_state, or NO_ROW. */
    uint32_t next_row; /* The row of thread_state that begins as the whole ends, or NO_ROW. */
};

struct timeline_state_walk {
    const struct store *store;
    struct interval left;
    struct rows rows;
};

/* utid may be NO_ROW. */
struct timeline_state_walk timeline_walk_states(const struct store *store, uint32_t utid,
                                                struct interval time);
bool timeline_next_state(struct timeline_state_walk *walk, struct timeline_state *state);

#endif
