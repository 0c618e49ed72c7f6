/* The state that the parts of the Perfetto importer share. One thread at a time uses it.
 *
 * Each part calls only those on the lines below its own:
 *
 *     perfetto.c                                     takes the packets in order
 *     track_event.c  bundle.c  system.c  gpu.c  metadata.c     one kind of packet each
 *     android_log.c  frame_timeline.c  render_stages.c  generic_kernel.c
 *     samples.c  heap_dumps.c
 *     legacy.c  ftrace_layouts.c  ftrace_losses.c
 *     event.c  annotations.c
 *     tracks.c  typed_args.c
 *     sequence.c  event_args.c
 *     stacks.c
 *     reader.c  packet.c  clocks.c  schema.c  namespaces.c */
#ifndef IMPORT_PERFETTO_READER_H
#define IMPORT_PERFETTO_READER_H

#include "import/batch.h"
#include "import/perfetto/clocks.h"
#include "import/perfetto/namespaces.h"
#include "import/perfetto/packet.h"
#include "import/perfetto/profile_state.h"
#include "import/perfetto/schema.h"

#define MEMO_SLOTS 16384

/* A track's uuid, with what its descriptor said. The descriptor may come after its events, or never. */
struct perfetto_track {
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

struct perfetto_location {
    uint32_t file, function, line;
};

/* The sum so far of an incremental counter. */
struct perfetto_counter_total {
    bool is_real;
    int64_t integer;
    double real;
};

struct perfetto_gpu_counter {
    uint32_t track;
    bool looks_forwards;
    int64_t last_ts; /* Of the sample whose value is yet to come, or CELL_NULL. */
};

/* A frame that was really drawn, kept until its flow can be drawn. */
struct perfetto_frame {
    uint64_t display_token;
    int64_t ts;
    uint32_t extra;
    bool of_surface;
};

/* What is known of one CPU's stream of ftrace events. */
struct perfetto_ftrace_cpu {
    uint64_t last_reading; /* The time of its latest event, as the file has it. */
    uint32_t loss_count;   /* Its sequence's, at its latest bundle. */
    uint64_t overwritten;  /* What the kernel had counted by the latest statistics. */
    bool has_bundle;
};

/* The packets of one writer, and the state that they build on until it is cleared. */
struct perfetto_sequence {
    uint32_t id;
    uint32_t epoch; /* Unique among sequences, and new whenever an iid may have changed its meaning. */
    bool seen, state_valid, lost_packets;
    uint32_t loss_count;
    struct map interned; /* (iid, field): a string id or a location. (uuid, 0): a total. */
    VEC(struct perfetto_location) locations;
    VEC(struct perfetto_counter_total) totals;
    struct buffer event_defaults;
    struct buffer sample_defaults; /* The fields of TracePacketDefaults that are for samples. */
    uint64_t default_uuid;
    uint32_t default_clock_id;
    uint32_t last_clock_id, last_clock; /* These two pairs spare a look-up. */
    uint64_t last_uuid;
    uint32_t last_descriptor;
    uint32_t utid; /* From its latest thread descriptor, or NO_ROW. */
    int64_t reference_ns, reference_cpu_ns;
};

/* Remembers what iids of an epoch came to: a label, an argument's key or a string. */
struct perfetto_memo {
    uint64_t iid, other;
    uint32_t epoch, value;
};

struct perfetto_reader {
    struct model *model;
    int64_t offset; /* Of the packet being read, or of the compressed one around it. */
    int64_t latest_ts;
    struct perfetto_clocks clocks;
    uint32_t machine_id;
    bool machine_known, buffer_filled, clock_named;
    bool written_by_weft, service_lost_data;
    int nesting; /* Of compressed packets. */
    uint64_t packed_bytes, unpacked_bytes;

    VEC(struct perfetto_sequence) sequences;
    struct map sequence_ids;
    struct perfetto_sequence *sequence; /* That of the packet being read. */
    uint32_t epochs;

    VEC(struct perfetto_track) descriptors;
    struct map descriptor_ids;
    struct map described_owners;

    struct map paths; /* (parent path, name or index): a string id. */
    VEC(struct arg) args;
    struct buffer scratch;
    struct perfetto_memo memos[MEMO_SLOTS];
    struct import_batch batch; /* Of common track events. */
    uint32_t common_track;     /* That of the last track event if it was a common one, or else NO_ROW. */

    struct perfetto_profile_state profile;

    struct proto_schema schema;
    uint64_t event_type_id; /* Of TrackEvent, once there is a schema. */

    VEC(struct perfetto_gpu_counter) gpu_counters;
    struct map gpu_counter_ids; /* (GPU, id): an index into them. */
    struct map ftrace_names;    /* (event, field): a string id. */
    VEC(struct perfetto_ftrace_cpu) ftrace_cpus;
    struct map ftrace_cpu_ids;
    struct pid_namespaces namespaces;
    VEC(struct perfetto_frame) frames;
    struct map frame_ids;     /* frame_timeline.c has its keys. */
    struct map packages;      /* (name, uid): those that have a row. */
    struct map render_names;  /* (list, index): the name of a GPU's queue or stage. */
    struct map memory_owners; /* An address space's id: the task that last used it. */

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

/* Decodes a message inside a packet. Warns, and returns false, if it is damaged. */
bool reader_decode(struct perfetto_reader *reader, struct proto_message *message, struct text bytes);
/* Counts fields that are not read. */
static inline void reader_skip_fields(struct perfetto_reader *reader, int64_t count) {
    model_count(reader->model, STAT_perfetto_field_skipped, count);
}

/* Counts those of a message's fields that are not among `read`, a set of FIELD_BITs. */
#define FIELD_BIT(number) (UINT64_C(1) << (number))
void reader_count_unread(struct perfetto_reader *reader, struct text message, uint64_t read);
void reader_check(struct perfetto_reader *reader, const struct proto_reader *proto);
/* A string id; STRING_NONE for a field that is absent or empty. */
uint32_t reader_name(struct perfetto_reader *reader, const struct proto_message *message, uint32_t number);

#endif
