/* From a ring to a recording: the encoder of chunks, and its two users, the drain and the snapshot.
 * Nothing here allocates but by mmap, so all of it may run in a signal handler.
 * Functions that return an int give 0 or an errno value. */
#ifndef RING_ENCODER_H
#define RING_ENCODER_H

#include "ring/ring.h"

/* A zeroed one compresses nothing. */
struct compressor {
    /* Returns the size of the zstd frame, or 0 if that needs more than `capacity`. */
    size_t (*compress)(void *context, void *frame, size_t capacity, const void *data, size_t bytes);
    void *context;
};

struct encoder_output {
    int (*write)(void *context, const void *data, size_t bytes);
    void *context;
    struct compressor compressor;
};

/* A `write` whose context points to a descriptor. */
LOCAL int encoder_write_fd(void *context, const void *data, size_t bytes);

/* A chunk is written once it has this much, which keeps what it decodes to within a core's cache. */
#define CHUNK_TARGET_BYTES ((size_t)48 << 10)

struct chunk_buffer {
    struct chunk_header header;
    unsigned char data[CHUNK_MAX_BYTES];
};

/* Large: map it. Zeroed but for `output`, it is ready. After a failure it writes nothing more. */
struct encoder {
    struct encoder_output output;
    int error;
    uint64_t written_bytes, events, damaged_blocks;
    enum chunk_type type;
    size_t used;
    struct chunk_buffer raw, packed;
};

LOCAL void encoder_start_file(struct encoder *encoder, uint32_t flags);
/* Adds bytes, at most CHUNK_TARGET_BYTES, that will lie whole in a chunk of that type. */
LOCAL void encoder_add(struct encoder *encoder, enum chunk_type type, const void *data, size_t bytes);
/* Adds the definition at `at`, whose head is `head`. */
LOCAL void encoder_add_definition(struct encoder *encoder, const struct ring *ring, uint32_t at,
                                  uint32_t head);
/* Adds the records of a copied block from word `from` (0 for its start) to word `end`, but none later than
 * `until_ticks`. */
LOCAL void encoder_add_run(struct encoder *encoder, const struct ring *ring, const uint32_t *block,
                           uint32_t from, uint32_t end, uint64_t until_ticks);
LOCAL void encoder_flush(struct encoder *encoder);

/* ---- drain.c ---- */

/* The usual time between two passes. */
#define DRAIN_PERIOD_NS (50 * NS_PER_MS)

struct drain;

enum drain_pass {
    DRAIN_EVENTS,  /* With a summary only if a loss has been counted. */
    DRAIN_SUMMARY, /* With one in any case. */
    DRAIN_LAST     /* The same, and later passes of this drain do nothing. */
};

/* NULL if memory ran out. Writes the recording's header if `starts_file`. */
LOCAL struct drain *drain_create(const struct ring *ring, struct encoder_output output, bool starts_file);
/* Says that no other process drains this ring, so the lock can lie where the program cannot spoil it. */
LOCAL void drain_set_only_one(struct drain *drain);
/* Has `prepare` called in each pass, once its events are fixed. What that defines is written before them. */
LOCAL void drain_set_preparation(struct drain *drain, void (*prepare)(void *context), void *context);
LOCAL void drain_destroy(struct drain *drain);
/* Moves all that has been published to the output, and frees the full blocks. Threads of any process may
 * call it: they take turns. */
LOCAL int drain_run(struct drain *drain, enum drain_pass pass);
LOCAL const struct encoder *drain_encoder(const struct drain *drain);
/* Names the calling thread as the one that drains unasked, or with false says that none does. */
LOCAL void drain_attend(const struct ring *ring, bool attending);
LOCAL bool drain_is_attended(const struct ring *ring);
/* For that thread: sleeps until a writer asks or the time has passed. *seen is its own, and starts as 0. */
LOCAL void drain_await_request(const struct ring *ring, uint32_t *seen, int64_t at_most_ns);
/* For writers: claims a block, asking for the drain in good time and waiting for it as the policy says. */
LOCAL enum ring_claim drain_claim_block(const struct ring *ring, uint32_t own_pid, uint64_t *ticket);
/* The same for the thread that drains, which makes room itself. */
LOCAL enum ring_claim drain_claim_own_block(struct drain *drain, uint32_t own_pid, uint64_t *ticket);

/* ---- snapshot.c ---- */

struct snapshot_options {
    bool live;           /* Writers may be running: the snapshot ends now, and on this machine's clock. */
    const char *trigger; /* The scope that asked for it, or NULL. */
    struct compressor compressor;     /* For snapshot_save. */
    const uint32_t *more_definitions; /* Whole entries, to be written after the ring's own. */
    size_t more_words;
    bool asks_for_stacks; /* Instead of those: this process's stacks, if its launcher will take them. */
};

struct snapshot_totals {
    uint64_t bytes, events;
};

/* Writes a whole recording of what the ring holds. Each thread's events are a stretch without a gap.
 * `totals` may be NULL. */
LOCAL int snapshot_write(const struct ring *ring, struct snapshot_options options,
                         struct encoder_output output, struct snapshot_totals *totals);
/* The same to a private file, which appears whole or not at all. */
LOCAL int snapshot_save(const struct ring *ring, struct snapshot_options options, const char *path,
                        struct snapshot_totals *totals);

#endif
