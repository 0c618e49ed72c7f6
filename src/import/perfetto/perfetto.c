/* Takes a Perfetto trace's packets in order: puts their times on one clock, unpacks the compressed ones, and
 * hands each to the part that reads its kind. */
#include "import/perfetto/perfetto.h"

#include "base/parallel.h"
#include "import/perfetto/android_log.h"
#include "import/perfetto/bundle.h"
#include "import/perfetto/frame_timeline.h"
#include "import/perfetto/ftrace_losses.h"
#include "import/perfetto/generic_kernel.h"
#include "import/perfetto/gpu.h"
#include "import/perfetto/heap_dumps.h"
#include "import/perfetto/metadata.h"
#include "import/perfetto/packages.h"
#include "import/perfetto/render_stages.h"
#include "import/perfetto/samples.h"
#include "import/perfetto/sequence.h"
#include "import/perfetto/stacks.h"
#include "import/perfetto/system.h"
#include "import/perfetto/track_event.h"
#include "import/perfetto/tracks.h"
#include "import/perfetto/typed_args.h"
#include "import/records.h"

#define MAX_HELD_BYTES ((size_t)64 << 20)
#define MAX_RELEASES 16 /* Each may read the same packets again. */
#define MAX_NESTING 2
#define INFLATE_STEP_BYTES ((size_t)64 << 10)
#define DETECT_PACKETS 4

static void read_packet(struct perfetto_reader *reader, const struct perfetto_packet *packet);

/* ---- Packets inside something else ---- */

/* Reads the whole packets at the start of `records`, and returns their length. */
static size_t read_whole_packets(struct perfetto_reader *reader, struct text records) {
    size_t start = 0;
    while (start < records.length && model_ok(reader->model)) {
        const struct text rest = {records.data + start, records.length - start};
        const size_t length = packet_measure(rest);
        if (length > rest.length && length <= RECORD_MAX_BYTES)
            break;
        struct proto_reader proto = proto_open(rest);
        struct perfetto_packet packet;
        if (!length || !packet_next(&proto, &packet)) {
            READER_WARN(reader, bad_packet, "packets that are compressed or embedded are damaged");
            return records.length;
        }
        read_packet(reader, &packet);
        start += length;
    }
    return start;
}

/* The limit on expansion holds for all of a file's compressed packets together. Returns false if it is
 * passed. */
static bool count_unpacked(struct perfetto_reader *reader, size_t bytes) {
    reader->unpacked_bytes += bytes;
    return input_may_expand(reader->packed_bytes, reader->unpacked_bytes);
}

static weft_status read_unpacked(struct perfetto_reader *reader, struct input *input, weft_error *err) {
    struct text window;
    for (size_t wanted = INFLATE_STEP_BYTES;
         (window = input_peek(input, wanted)).length && model_ok(reader->model);) {
        const size_t taken = read_whole_packets(reader, window);
        if (!count_unpacked(reader, taken))
            return error_set(err, WEFT_ERR_LIMIT, NULL, -1, INPUT_EXPANDS_TOO_FAR);
        if (!taken && window.length < wanted)
            break;
        input_skip(input, taken);
        wanted = taken ? INFLATE_STEP_BYTES : MAX(packet_measure(window), window.length + 1);
    }
    if (input_status(input, err) == WEFT_OK && window.length)
        return error_set(err, WEFT_ERR_FORMAT, NULL, -1, "the last is cut short");
    return input_status(input, err);
}

static void read_compressed(struct perfetto_reader *reader, const struct perfetto_packet *packet) {
    struct input *input = NULL;
    weft_error error;
    if (reader->nesting == MAX_NESTING) {
        READER_WARN(reader, bad_packet, "compressed packets nest too deeply");
        return;
    }
    reader->packed_bytes += reader->nesting ? 0 : packet->body.length;
    weft_status status = input_open_memory("", packet->body.data, packet->body.length, &input, &error);
    if (status == WEFT_OK) {
        if (packet->kind == PB_PACKET_DEFLATED && input_peek(input, 1).length &&
            *input_peek(input, 1).data != '\n')
            input_inflate_rest(input);
        reader->nesting++;
        status = read_unpacked(reader, input, &error);
        reader->nesting--;
    }
    input_close(input);
    if (status == WEFT_ERR_FORMAT)
        READER_WARN(reader, bad_packet, "compressed packets: %s", error.cause);
    else if (status != WEFT_OK)
        model_fail(reader->model, status, error.cause);
}

/* ---- Packets that come before the snapshot that they need ---- */

static void hold(struct perfetto_reader *reader, const struct perfetto_packet *packet) {
    proto_add_text(&reader->held, PB_TRACE_PACKET, packet->bytes);
    model_require(reader->model, !reader->held.failed);
}

/* If the snapshot never came, the held clock becomes the trace's own where it still can. */
static void release_held(struct perfetto_reader *reader) {
    struct buffer held = reader->held;
    const int64_t offset = reader->offset;
    reader->held = (struct buffer){0};
    if (!clocks_reach(&reader->clocks, reader->held_sequence_id, reader->held_clock_id)) {
        clocks_adopt(&reader->clocks, reader->held_sequence_id, reader->held_clock_id);
        reader->never_hold = true;
    }
    reader->never_hold |= ++reader->releases > MAX_RELEASES;
    reader->offset = reader->held_offset;
    read_whole_packets(reader, buffer_text(&held));
    reader->offset = offset;
    buffer_free(&held);
}

static void hold_more(struct perfetto_reader *reader, const struct perfetto_packet *packet) {
    hold(reader, packet);
    const bool is_snapshot = packet->kind == PB_PACKET_CLOCK_SNAPSHOT;
    if (is_snapshot)
        clocks_add_snapshot(&reader->clocks, packet->sequence_id, packet->body, true);
    if (reader->held.length > MAX_HELD_BYTES ||
        (is_snapshot && clocks_reach(&reader->clocks, reader->held_sequence_id, reader->held_clock_id)))
        release_held(reader);
}

/* ---- One packet ---- */

static bool needs_time(const struct perfetto_packet *packet) {
    return packet->kind == PB_PACKET_PERF_SAMPLE || packet->kind == PB_PACKET_STACK_SAMPLE ||
           packet->kind == PB_PACKET_TRACK_EVENT || packet->kind == PB_PACKET_PROCESS_STATS ||
           packet->kind == PB_PACKET_SYS_STATS || packet->kind == PB_PACKET_GPU_COUNTERS ||
           packet->kind == PB_PACKET_RENDER_STAGE || packet->kind == PB_PACKET_FRAME_TIMELINE ||
           packet->kind == PB_PACKET_TASK_STATE || packet->kind == PB_PACKET_CPU_FREQUENCY;
}

/* Every packet's time is worked out, since on an incremental clock it moves those after it. Returns false if
 * the packet is not to be read now. */
static bool find_time(struct perfetto_reader *reader, const struct perfetto_packet *packet, int64_t *ts) {
    struct perfetto_sequence *sequence = reader->sequence;
    struct perfetto_clocks *clocks = &reader->clocks;
    const uint32_t clock_id = packet->clock_id ? packet->clock_id : sequence->default_clock_id;
    *ts = (int64_t)packet->timestamp;
    if (!clock_id)
        return true;
    if (UNLIKELY(clock_id != sequence->last_clock_id || sequence->last_clock == NO_ROW)) {
        sequence->last_clock_id = clock_id;
        sequence->last_clock = clocks_find(clocks, sequence->id, clock_id);
    }
    if (sequence->last_clock == NO_ROW) {
        if (clock_id == clocks->primary_id)
            return true;
    } else {
        const int64_t before_ns = clocks->clocks.items[sequence->last_clock].last_ns;
        if (LIKELY(clocks_convert_reading(clocks, sequence->last_clock, packet->timestamp, ts)))
            return true;
        if (needs_time(packet) && !reader->never_hold)
            clocks->clocks.items[sequence->last_clock].last_ns = before_ns;
    }
    *ts = CELL_NULL;
    if (!needs_time(packet))
        return true;
    if (reader->never_hold) {
        READER_WARN(reader, unknown_clock, "no snapshot ties clock %u to the trace's clock", clock_id);
        return false;
    }
    reader->held_sequence_id = sequence->id;
    reader->held_clock_id = clock_id;
    reader->held_offset = reader->offset;
    sequence->seen = false; /* It will be entered again. */
    hold(reader, packet);
    return false;
}

static uint32_t trusted_pid_of(const struct perfetto_packet *packet) {
    struct proto_reader proto = proto_open(packet->bytes);
    struct proto_field field;
    return proto_find(&proto, PB_PACKET_TRUSTED_PID, &field) ? (uint32_t)field.value : 0;
}

static void read_other_kind(struct perfetto_reader *reader, const struct perfetto_packet *packet,
                            int64_t ts) {
    reader->namespaces.trusted_pid = trusted_pid_of(packet);
    switch (packet->kind) {
    case PB_PACKET_TRACK_DESCRIPTOR:
        tracks_describe_track(reader, packet->body);
        break;
    case PB_PACKET_THREAD_DESCRIPTOR:
        tracks_describe_thread(reader, packet->body);
        break;
    case PB_PACKET_PROCESS_DESCRIPTOR:
        tracks_describe_process(reader, packet->body);
        break;
    case PB_PACKET_CLOCK_SNAPSHOT:
        clocks_add_snapshot(&reader->clocks, packet->sequence_id, packet->body, false);
        break;
    case PB_PACKET_EXTENSION_DESCRIPTOR:
        typed_args_describe(reader, packet->body);
        break;
    case PB_PACKET_FTRACE_EVENTS:
        bundle_read(reader, packet->body);
        break;
    case PB_PACKET_FTRACE_STATS:
        ftrace_losses_read_stats(reader, packet->body);
        break;
    case PB_PACKET_PROCESS_TREE:
        system_read_process_tree(reader, packet->body, ts);
        break;
    case PB_PACKET_PROCESS_STATS:
        system_read_process_stats(reader, packet->body, ts);
        break;
    case PB_PACKET_SYS_STATS:
        system_read_stats(reader, packet->body, ts);
        break;
    case PB_PACKET_ANDROID_LOG:
        android_log_read(reader, packet->body);
        break;
    case PB_PACKET_PACKAGES:
        packages_read(reader, packet->body);
        break;
    case PB_PACKET_FRAME_TIMELINE:
        frame_timeline_read(reader, packet->body, ts);
        break;
    case PB_PACKET_RENDER_STAGE:
        render_stages_read(reader, packet->body, ts);
        break;
    case PB_PACKET_TASK_STATE:
    case PB_PACKET_TASK_RENAME:
    case PB_PACKET_TASK_TREE:
    case PB_PACKET_CPU_FREQUENCY:
        generic_kernel_read(reader, packet, ts);
        break;
    case PB_PACKET_PERF_SAMPLE:
        samples_read_perf(reader, packet->body, ts);
        break;
    case PB_PACKET_STACK_SAMPLE:
        samples_read_stack(reader, packet->body, packet->flags & PACKET_HAS_TIMESTAMP ? ts : CELL_NULL);
        break;
    case PB_PACKET_STREAMING_PROFILE:
        samples_read_streaming(reader, packet->body);
        break;
    case PB_PACKET_HEAP_PROFILE:
        heap_dumps_read(reader, packet->body, ts);
        break;
    case PB_PACKET_MODULE_SYMBOLS:
        stacks_read_symbols(reader, packet->body);
        break;
    case PB_PACKET_GPU_COUNTERS:
        gpu_read_counters(reader, packet->body, ts);
        break;
    default:
        if (!metadata_read(reader, packet))
            READER_WARN(reader, packet_skipped, "Weft does not read packets with field number %u",
                        packet->kind);
    }
}

/* Returns false if the packet is done with. */
static bool screen_packet(struct perfetto_reader *reader, const struct perfetto_packet *packet) {
    if (packet->flags & PACKET_DAMAGED) {
        READER_WARN(reader, bad_packet, "a packet is damaged");
    } else if (packet->kind == PB_PACKET_DEFLATED || packet->kind == PB_PACKET_ZSTD) {
        read_compressed(reader, packet);
    } else if (reader->held.length) {
        hold_more(reader, packet);
    } else if (reader->machine_known && packet->machine_id != reader->machine_id) {
        READER_WARN(reader, packet_skipped,
                    "Weft reads only the first machine's packets, not those of machine %u",
                    packet->machine_id);
    } else {
        reader->machine_id = packet->machine_id;
        reader->machine_known |= packet->kind != PB_PACKET_SYNC_MARKER;
        return true;
    }
    return false;
}

static void read_packet(struct perfetto_reader *reader, const struct perfetto_packet *packet) {
    const bool ordinary = packet->kind == PB_PACKET_TRACK_EVENT && !(packet->flags & PACKET_DAMAGED) &&
                          !reader->held.length && packet->machine_id == reader->machine_id;
    if ((UNLIKELY(!ordinary) && !screen_packet(reader, packet)) || !sequence_enter(reader, packet))
        return;
    if (UNLIKELY(packet->flags & PACKET_HAS_SECOND_BODY))
        READER_WARN(reader, packet_skipped, "a packet holds two kinds of data, and only one is read");
    int64_t ts = CELL_NULL;
    if (packet->flags & PACKET_HAS_TIMESTAMP && packet->kind != PB_PACKET_CLOCK_SNAPSHOT &&
        !find_time(reader, packet, &ts))
        return;
    if (ts > reader->latest_ts && ts <= TIME_LIMIT_NS && needs_time(packet)) {
        reader->latest_ts = ts;
        /* A time on no named clock is on whichever turns out to be the trace's. */
        reader->clocks.primary_fixed |= packet->clock_id || reader->sequence->default_clock_id;
    }
    if (LIKELY(packet->kind == PB_PACKET_TRACK_EVENT))
        track_event_read(reader, packet, ts);
    else
        read_other_kind(reader, packet, ts == CELL_NULL ? reader->latest_ts : ts);
}

/* ---- The reader ---- */

struct perfetto_reader *perfetto_open(struct model *model) {
    struct perfetto_reader *reader = mem_zeroed(1, sizeof *reader);
    if (model_require(model, reader)) {
        reader->model = reader->batch.model = model;
        clocks_init(&reader->clocks, model);
        stacks_init(reader);
    }
    return reader;
}

void perfetto_feed(struct perfetto_reader *reader, struct text piece, int64_t offset) {
    struct buffer *unfed = &reader->unfed;
    buffer_add_text(unfed, piece);
    reader->offset = offset;
    const size_t taken =
        model_require(reader->model, !unfed->failed) ? read_whole_packets(reader, buffer_text(unfed)) : 0;
    unfed->length -= taken;
    if (taken)
        memmove(unfed->data, unfed->data + taken, unfed->length);
}

void perfetto_close(struct perfetto_reader *reader) {
    if (!reader)
        return;
    while (reader->held.length && model_ok(reader->model))
        release_held(reader);
    batch_flush(&reader->batch);
    gpu_finish(reader);
    frame_timeline_finish(reader);
    heap_dumps_finish(reader);
    stacks_finish(reader);
    if (reader->unfed.length)
        READER_WARN(reader, bad_packet, "the last embedded packet is cut short");
    if (model_require(reader->model, !reader->scratch.failed) && model_ok(reader->model))
        tracks_settle(reader);
    namespaces_finish(&reader->namespaces, reader->model);
    clocks_finish(&reader->clocks);
    for (size_t i = 0; i < reader->sequences.count; i++)
        sequence_free(&reader->sequences.items[i]);
    vec_free(&reader->sequences);
    vec_free(&reader->descriptors);
    vec_free(&reader->args);
    vec_free(&reader->ftrace_cpus);
    proto_schema_free(&reader->schema);
    struct map *maps[] = {&reader->sequence_ids,   &reader->descriptor_ids, &reader->described_owners,
                          &reader->paths,          &reader->ftrace_names,   &reader->memory_owners,
                          &reader->ftrace_cpu_ids, &reader->render_names,   &reader->packages};
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        map_free(maps[i]);
    buffer_free(&reader->scratch);
    buffer_free(&reader->held);
    buffer_free(&reader->unfed);
    mem_free(reader);
}

/* ---- A whole file ---- */

struct decoded_piece {
    VEC(struct perfetto_packet) packets;
    bool failed;
};

struct file_reader {
    struct perfetto_reader *reader;
    struct decoded_piece pieces[PARALLEL_MAX_THREADS];
};

static void decode_packets(void *context, unsigned worker, struct text records) {
    struct decoded_piece *shared = &((struct file_reader *)context)->pieces[worker];
    struct decoded_piece piece = *shared; /* A copy, since its neighbours share its cache line. */
    struct proto_reader proto = proto_open(records);
    piece.packets.count = 0;
    while (!(piece.failed = !vec_reserve(&piece.packets, piece.packets.count + 1)) &&
           packet_next(&proto, &piece.packets.items[piece.packets.count]))
        piece.packets.count++;
    *shared = piece;
}

static void apply_packets(void *context, unsigned worker, struct text records, int64_t offset) {
    struct file_reader *file = context;
    struct perfetto_reader *reader = file->reader;
    const struct decoded_piece piece = file->pieces[worker];
    model_require(reader->model, !piece.failed);
    reader->offset = offset;
    for (size_t i = 0; i < piece.packets.count && model_ok(reader->model);) {
        const struct perfetto_packet *packet = &piece.packets.items[i++];
        reader->common_track = NO_ROW;
        const bool holding = reader->held.length;
        read_packet(reader, packet);
        reader->offset = offset + (packet_bytes_end(packet) - records.data);
        if (reader->common_track != NO_ROW && packet->kind == PB_PACKET_TRACK_EVENT && !holding)
            i = (size_t)(track_events_continue(reader, packet, piece.packets.items + piece.packets.count) -
                         piece.packets.items);
    }
}

weft_status perfetto_read(struct input *input, struct model *model, weft_error *err) {
    (void)err;
    static const struct record_format format = {
        1, STAT_perfetto_bad_packet, packet_measure, packet_is_sound, decode_packets, apply_packets};
    struct file_reader file = {.reader = perfetto_open(model)};
    if (file.reader)
        records_import(input, model, &format, &file);
    perfetto_close(file.reader);
    for (size_t i = 0; i < COUNT_OF(file.pieces); i++)
        vec_free(&file.pieces[i].packets);
    return WEFT_OK;
}

/* The format has no magic number, and its first byte is a newline: so the first packets must be sound. */
bool perfetto_detect(struct text head) {
    int sound = 0;
    for (struct text rest = head; rest.length && sound < DETECT_PACKETS;) {
        const size_t length = packet_measure(rest);
        if (length > rest.length)
            return sound || (head.length >= IMPORT_HEAD_BYTES && packet_begins_soundly(rest));
        if (!length || !packet_is_sound((struct text){rest.data, length}))
            return sound > 1;
        sound += length > 2;
        rest = (struct text){rest.data + length, rest.length - length};
    }
    return sound > 0;
}
