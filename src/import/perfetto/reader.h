/* What the parts of the Perfetto importer share. All of it is used by one thread at a time. */
#ifndef IMPORT_PERFETTO_READER_H
#define IMPORT_PERFETTO_READER_H

#include "import/batch.h"
#include "import/perfetto/clocks.h"
#include "import/perfetto/packet.h"
#include "import/perfetto/schema.h"

#define MEMO_SLOTS 16384

/* A track's uuid, with what its descriptor said. The descriptor may come after its events, or never. */
struct descriptor {
    uint64_t parent_uuid;
    uint32_t name, unit;
    enum track_owner owner; /* Other than OWNER_GLOBAL only if it describes a process or a thread itself. */
    uint32_t owner_id;
    uint32_t tracks[2]; /* By track_kind; NO_ROW until it is used so. */
    uint32_t async_upid;
    int64_t multiplier;
    enum {
        PLACE_UNDECIDED,
        PLACE_OWN_TRACK,
        PLACE_ASYNC
    } place;
    bool described, apart_from_system, never_merged;
    bool incremental, counts_thread_time, hidden;
};

struct source_location {
    uint32_t file, function, line;
};

/* The sum so far of an incremental counter. */
struct counter_total {
    bool is_real;
    int64_t integer;
    double real;
};

struct gpu_counter {
    uint32_t track;
    bool looks_forwards;
    int64_t last_ts; /* Of the sample whose value is yet to come, or CELL_NULL. */
};

/* The packets of one writer, and the state that they build on until it is cleared. */
struct sequence {
    uint32_t id;
    uint32_t epoch; /* Unique among sequences, and new whenever an iid may have changed its meaning. */
    bool seen, state_valid, lost_packets;
    struct map interned; /* (iid, field): a string id or a location. (uuid, 0): a total. */
    VEC(struct source_location) locations;
    VEC(struct counter_total) totals;
    struct buffer event_defaults;
    uint64_t default_uuid;
    uint32_t default_clock_id;
    uint32_t last_clock_id, last_clock; /* These two pairs spare a look-up. */
    uint64_t last_uuid;
    uint32_t last_descriptor;
    uint32_t utid; /* From its latest thread descriptor, or NO_ROW. */
    int64_t reference_ns, reference_cpu_ns;
};

/* Remembers what iids of an epoch came to: a label, an argument's key or a string. */
struct memo {
    uint64_t iid, other;
    uint32_t epoch, value;
};

struct perfetto_reader {
    struct model *model;
    int64_t offset; /* Of the packet being read, or of the compressed one around it. */
    int64_t latest_ts;
    struct clocks clocks;
    uint32_t machine_id;
    bool machine_known, buffer_filled, clock_named;
    int nesting; /* Of compressed packets. */
    uint64_t packed_bytes, unpacked_bytes;

    VEC(struct sequence) sequences;
    struct map sequence_ids;
    struct sequence *sequence; /* That of the packet being read. */
    uint32_t epochs;

    VEC(struct descriptor) descriptors;
    struct map descriptor_ids;
    struct map described_owners;

    struct map paths; /* (parent path, name or index): a string id. */
    VEC(struct arg) args;
    struct buffer scratch;
    struct memo memos[MEMO_SLOTS];
    struct import_batch batch; /* Of common track events. */
    uint32_t common_track;     /* That of the last track event if it was a common one, or else NO_ROW. */

    struct schema schema;
    uint64_t event_type_id; /* Of TrackEvent, once there is a schema. */

    VEC(struct gpu_counter) gpu_counters;
    struct map gpu_counter_ids; /* (GPU, id): an index into them. */
    struct map ftrace_names;    /* (event, field): a string id. */
    struct map memory_owners;   /* An address space's id: the task that last used it. */

    /* Packets that wait for a snapshot with the clock that the first of them uses. */
    struct buffer held;
    uint32_t held_sequence_id, held_clock_id;
    int64_t held_offset;
    int releases;
    bool never_hold;
    struct buffer unfed; /* The start of a packet, for perfetto_feed. */
};

#define READER_WARN(reader, stat, ...)                                                                       \
    model_warn((reader)->model, STAT_perfetto_##stat, (reader)->offset, __VA_ARGS__)

/* Microseconds as nanoseconds; out of any trace's range if they do not fit. */
static inline int64_t ns_of_us(int64_t us) {
    int64_t ns;
    return __builtin_mul_overflow(us, 1000, &ns) ? INT64_MAX : ns;
}

static inline int64_t wrapping_add(int64_t a, int64_t b) {
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

/* ---- perfetto.c ---- */

/* Decodes a message inside a packet. Warns, and returns false, if it is damaged. */
bool reader_decode(struct perfetto_reader *reader, struct message *message, struct text bytes);
void reader_check(struct perfetto_reader *reader, const struct proto *proto);
/* A string id; STRING_NONE for a field that is absent or empty. */
uint32_t reader_name(struct perfetto_reader *reader, const struct message *message, uint32_t number);

/* ---- sequence.c ---- */

/* Sets reader->sequence and applies the packet's changes to it. Returns false if the packet is unusable. */
bool sequence_switch(struct perfetto_reader *reader, const struct packet *packet);

/* The same, but quick when there is nothing to do. */
static inline bool sequence_enter(struct perfetto_reader *reader, const struct packet *packet) {
    const struct sequence *sequence = reader->sequence;
    return LIKELY(sequence && sequence->id == packet->sequence_id &&
                  !(packet->flags & (PACKET_CLEARS_STATE | PACKET_AFTER_LOSS | PACKET_ADDS_STATE)) &&
                  (sequence->state_valid || !(packet->flags & PACKET_NEEDS_STATE))) ||
           sequence_switch(reader, packet);
}

void sequence_free(struct sequence *sequence);
/* STRING_NONE or NULL, with a warning, for an iid that is unknown. */
uint32_t sequence_string(struct perfetto_reader *reader, uint32_t field, uint64_t iid);
const struct source_location *sequence_location(struct perfetto_reader *reader, uint64_t iid);
struct source_location location_decode(struct perfetto_reader *reader, const struct message *message);
/* NULL when memory runs out. */
struct counter_total *sequence_total(struct perfetto_reader *reader, uint64_t uuid);

/* What `other` is for memos that are not of labels, for which it is the category's iid. */
#define MEMO_ARG_KEY (UINT64_MAX - 1)
#define MEMO_ARG_STRING (UINT64_MAX - 2)

/* The memo for these iids. If memo_holds is false of it, work the value out and call memo_keep. */
static inline struct memo *memo_for(struct perfetto_reader *reader, uint64_t iid, uint64_t other) {
    /* Iids count up from 1, so the memos of one kind and epoch are given adjacent slots. */
    const uint64_t kind = other == MEMO_ARG_KEY ? 1 : other == MEMO_ARG_STRING ? 2 : 0;
    return &reader->memos[(iid + ((reader->sequence->epoch * 4 + kind) * 0x9e3779b97f4a7c15U >> 50)) %
                          MEMO_SLOTS];
}

static inline bool memo_holds(const struct perfetto_reader *reader, const struct memo *memo, uint64_t iid,
                              uint64_t other) {
    return memo->iid == iid && memo->other == other && memo->epoch == reader->sequence->epoch;
}

static inline uint32_t memo_keep(const struct perfetto_reader *reader, struct memo *memo, uint64_t iid,
                                 uint64_t other, uint32_t value) {
    *memo = (struct memo){iid, other, reader->sequence->epoch, value};
    return value;
}

/* ---- tracks.c ---- */

void tracks_describe_track(struct perfetto_reader *reader, struct text bytes);
/* For the packets of old writers, which describe the sequence's own thread or process. */
void tracks_describe_thread(struct perfetto_reader *reader, struct text descriptor);
void tracks_describe_process(struct perfetto_reader *reader, struct text descriptor);
/* Lasts until the next call; NULL when memory runs out. */
struct descriptor *tracks_look_up(struct perfetto_reader *reader, uint64_t uuid);

static inline struct descriptor *tracks_find(struct perfetto_reader *reader, uint64_t uuid) {
    const struct sequence *sequence = reader->sequence;
    if (LIKELY(sequence->last_uuid == uuid && sequence->last_descriptor != NO_ROW))
        return &reader->descriptors.items[sequence->last_descriptor];
    return tracks_look_up(reader, uuid);
}

uint32_t tracks_counter(struct perfetto_reader *reader, struct descriptor *descriptor);
/* Sets `place`, and with it tracks[TRACK_SLICES] or async_upid. */
void tracks_place_slices(struct perfetto_reader *reader, struct descriptor *descriptor);
/* The nearest descriptor of a process or a thread, from this one up; NULL for a global track. */
const struct descriptor *tracks_owner(const struct perfetto_reader *reader,
                                      const struct descriptor *descriptor);
/* Gives every track its owner, parent and name. */
void tracks_settle(struct perfetto_reader *reader);

/* ---- annotations.c ---- These add to reader->args. */

void annotations_add(struct perfetto_reader *reader, struct text annotation);
void annotations_add_named(struct perfetto_reader *reader, struct text path, enum arg_type type,
                           int64_t bits);
/* Empties reader->args into a set. */
uint32_t annotations_take(struct perfetto_reader *reader);
/* Paths and names are string ids. */
void annotations_add_at(struct perfetto_reader *reader, uint32_t path, enum arg_type type, int64_t bits);
void annotations_add_below(struct perfetto_reader *reader, uint32_t path, struct text annotation, int depth);
uint32_t annotations_member(struct perfetto_reader *reader, uint32_t path, uint32_t name);
uint32_t annotations_element(struct perfetto_reader *reader, uint32_t path, uint32_t index);
/* Whether a further argument would lie too deep, or be one too many. Warns if so. */
bool annotations_over_limit(struct perfetto_reader *reader, int depth);

/* ---- typed_args.c ---- */

void typed_args_describe(struct perfetto_reader *reader, struct text extension_descriptor);
/* Whether typed_args_add reads this field of a track event. */
bool typed_args_cover(const struct perfetto_reader *reader, uint32_t number);
/* These two add to reader->args. */
void typed_args_add(struct perfetto_reader *reader, struct text event);
void typed_args_add_message(struct perfetto_reader *reader, uint32_t path, uint64_t type_id,
                            struct text bytes, int depth);

/* ---- The packets that hold events ---- `ts` is CELL_NULL for a packet without a time. */

void track_event_read(struct perfetto_reader *reader, const struct packet *packet, int64_t ts);
/* After a common event: reads those that follow it on the same track, and returns the first that does not. */
const struct packet *track_events_continue(struct perfetto_reader *reader, const struct packet *first,
                                           const struct packet *end);
void bundle_read(struct perfetto_reader *reader, struct text bytes);
void system_read_process_tree(struct perfetto_reader *reader, struct text tree, int64_t ts);
void system_read_process_stats(struct perfetto_reader *reader, struct text stats, int64_t ts);
void system_read_stats(struct perfetto_reader *reader, struct text stats, int64_t ts);
void gpu_read_counters(struct perfetto_reader *reader, struct text counters, int64_t ts);
/* Ends their tracks, and frees their state. */
void gpu_finish(struct perfetto_reader *reader);

/* ---- metadata.c ---- Returns false for a kind of packet that it does not know. */

bool metadata_read(struct perfetto_reader *reader, const struct packet *packet);

#endif
