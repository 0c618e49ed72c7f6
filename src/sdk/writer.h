/* A writer appends one thread's records to one session's ring. */
#ifndef SDK_WRITER_H
#define SDK_WRITER_H

#include <weft/inline.h>

#include "sdk/session.h"

#define SCRATCH_WORDS (LARGE_BLOCK_WORDS / 2 + LARGE_BLOCK_WORDS / 8)

/* A list in which callbacks have been run. Its strings are copied, where a callback gave them. */
struct weft_args {
    uint32_t count, text_used;
    bool cut;
    weft_arg list[WEFT_MAX_ARGS + 32];
    char text[WEFT_MAX_EVENT_BYTES];
};

/* The outermost open scope that a trigger watches. */
struct trigger_watch {
    uint32_t depth;   /* With that scope open; 0 for none. */
    int64_t since_ns; /* Negated once the watchdog has reported it. */
};

/* A name or a category that was made at run time and used lately. */
struct recent_name {
    uint32_t id, category_id; /* 0 until they are needed. */
    uint16_t bytes;
    uint8_t filter_epoch; /* At which it was last judged as a category; 0 for never. */
    bool is_wanted;
    char text[52];
};

#define RECENT_NAME_BITS 7

/* One thread's output to one session. Its stack of open scopes is, from the bottom: those carried into the
 * block, those hidden because there was no room to carry them, those begun in the block, and those whose
 * begin was dropped. The lane lists the first and the third. */
struct ring_writer {
    struct weft_lane_v1 lane;
    weft_session *session;
    uint32_t carried, hidden, dropped;
    uint32_t key;       /* The session's, when the literals were last forgotten. */
    uint32_t quick_key; /* The same, unless the session has a sink or reads no counter: then 0. */
    struct trigger_watch watches[WEFT_MAX_TRIGGERS];
    uint32_t tid;
    bool thread_is_named;             /* These two are for other threads to read. */
    struct ring_writer *next, **link; /* In the list of all writers, under the registry lock. */

    uint32_t id, sequence;
    uint64_t ticket, held_ticket; /* 0 for none. */
    uint32_t preamble_end, last_time_at;
    uint64_t block_ticks, next_chores_ticks;
    uint64_t retry_ticks; /* Nonzero while events are being dropped. */
    enum ring_loss drop_reason;
    bool starts_thread;
    bool borrows; /* Between records it only holds its block, which may then be taken away. */
    uint32_t copied_words;

    struct recent_name recent_names[1 << RECENT_NAME_BITS]; /* By a hash of the text. */
    uint32_t scratch[SCRATCH_WORDS];
    struct weft_args expanded;
    uint32_t block_copy[LARGE_BLOCK_WORDS]; /* A borrower's copy of its block, to carry scopes from. */
};

static inline uint64_t writer_ticks(const struct ring_writer *writer) {
    return WEFT_LIKELY_(writer->session->ring.tick_source == TICKS_COUNTER) ? weft_ticks_()
                                                                            : (uint64_t)system_now_ns();
}

static inline uint32_t writer_depth(const struct ring_writer *writer) {
    return (uint32_t)(writer->lane.cursor >> 32) + writer->hidden + writer->dropped;
}

/* Adds a record, or counts it as dropped. An end needs an open scope. `fields` may be NULL. */
LOCAL void writer_add(struct ring_writer *writer, uint32_t tag, uint64_t ticks,
                      const struct field_writer *fields);
/* Adds a descriptor where it is never overwritten, or else among the events. */
LOCAL void writer_describe(struct ring_writer *writer, enum record_kind kind,
                           const struct field_writer *fields);
/* To be called when the watches change. */
LOCAL void writer_update_floor(struct ring_writer *writer);
LOCAL void writer_release_blocks(struct ring_writer *writer);

/* Takes the kernel's name for the thread, unless the program gave it one. Returns whether that changed it. */
LOCAL bool thread_read_kernel_name(void);
/* Has each of the thread's writers record its name. `ticks` is the time for `current`, which may be NULL. */
LOCAL void writers_announce_name(uint64_t ticks, const struct ring_writer *current);
/* Both: announces the kernel's name if that has changed. */
LOCAL void writers_refresh_name(uint64_t ticks, const struct ring_writer *current);

#endif
