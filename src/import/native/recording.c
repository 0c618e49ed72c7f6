/* Reads a recording: chunks are read in order, unpacked and decoded side by side, and committed in order.
 * The reading step takes the clock's chunks itself, so each piece has all the pairs that came before it.
 * A chunk whose checksum is wrong is skipped, and reading goes on at the next header that is sound. */
#include <zstd.h>

#include "base/checksum.h"
#include "base/parallel.h"
#include "import/native/definitions.h"
#include "import/native/events.h"
#include "import/native/native.h"
#include "import/native/streams.h"
#include "import/native/tracks.h"

struct chunk_job {
    struct chunk_header header;
    int64_t offset;
    int64_t skipped_at; /* Where bytes before it were not a chunk, or -1. */
    struct timebase clock;
    const unsigned char *data; /* Unpacked; NULL if it is damaged. */
    bool out_of_memory;
    ZSTD_DCtx *zstd;
    struct decoded_chunk decoded;
    struct plain_args plain;
    unsigned char stored[CHUNK_MAX_BYTES + DECODE_SLACK_BYTES], raw[CHUNK_MAX_BYTES + DECODE_SLACK_BYTES];
};

struct recording_reader {
    /* The reading step's. Workers keep using an array of points after it is outgrown. */
    struct input *input;
    struct arena arrays;
    struct timebase_point *points;
    size_t point_count, point_capacity;
    int64_t skipped_at, cut_at;
    bool out_of_memory;
    struct chunk_job *pieces[PARALLEL_MAX_THREADS];

    /* The committing step's, but for its clock pairs. */
    struct native native;
    struct recording_summary summary;
};

bool recording_detect(struct text head) {
    return text_starts_with(head, TEXT(RECORDING_MAGIC));
}

/* ---- Reading ---- */

static bool is_sound(const struct chunk_header *header) {
    return header->marker == CHUNK_MARKER &&
           checksums_agree(header->header_checksum, chunk_header_checksum(header)) &&
           header->stored_bytes <= CHUNK_MAX_BYTES && header->raw_bytes <= CHUNK_MAX_BYTES;
}

static void skip_damage(struct recording_reader *reader, struct text ahead) {
    if (reader->skipped_at < 0)
        reader->skipped_at = input_offset(reader->input);
    const char *next = memchr(ahead.data + 1, CHUNK_MARKER & 0xff, ahead.length - 1);
    input_skip(reader->input, next ? (size_t)(next - ahead.data) : ahead.length);
}

/* The checksum is tested before the chunk is taken, since a writer that was killed may have left only its
 * start, with the next writer's chunks right after. */
static bool read_chunk(struct recording_reader *reader, struct chunk_job *piece) {
    struct chunk_header *header = &piece->header;
    for (;;) {
        struct text ahead = input_peek(reader->input, sizeof *header);
        piece->offset = input_offset(reader->input);
        if (ahead.length < sizeof *header) {
            reader->cut_at = ahead.length > 0 && reader->cut_at < 0 ? piece->offset : reader->cut_at;
            return false;
        }
        memcpy(header, ahead.data, sizeof *header);
        if (is_sound(header)) {
            const size_t bytes = sizeof *header + header->stored_bytes;
            ahead = input_peek(reader->input, bytes);
            if (ahead.length < bytes && reader->cut_at < 0)
                reader->cut_at = piece->offset;
            if (ahead.length >= bytes &&
                checksums_agree(header->checksum,
                                (uint32_t)wire_hash(ahead.data + sizeof *header, header->stored_bytes, 0))) {
                memcpy(piece->stored, ahead.data + sizeof *header, header->stored_bytes);
                input_skip(reader->input, bytes);
                reader->cut_at = -1;
                return true;
            }
        }
        skip_damage(reader, ahead);
    }
}

static void unpack_chunk(struct chunk_job *piece) {
    const struct chunk_header *header = &piece->header;
    piece->data = header->codec == CHUNK_CODEC_PLAIN && header->raw_bytes == header->stored_bytes
                      ? piece->stored
                      : NULL;
    if (header->codec != CHUNK_CODEC_ZSTD)
        return;
    piece->zstd = piece->zstd ? piece->zstd : ZSTD_createDCtx();
    piece->out_of_memory = !piece->zstd;
    if (piece->zstd && ZSTD_decompressDCtx(piece->zstd, piece->raw, header->raw_bytes, piece->stored,
                                           header->stored_bytes) == header->raw_bytes)
        piece->data = piece->raw;
}

static bool add_clock_pair(struct recording_reader *reader, struct clock_pair pair) {
    const struct timebase_point point = {(int64_t)pair.ticks, pair.monotonic_ns};
    const struct timebase_point *last = reader->point_count ? &reader->points[reader->point_count - 1] : NULL;
    if (last && (point.from <= last->from || point.to < last->to))
        return true;
    if (!reader->points || reader->point_count == reader->point_capacity) {
        const size_t capacity = 2 * reader->point_capacity + 256;
        struct timebase_point *points = arena_alloc(&reader->arrays, capacity * sizeof *points);
        if (!points)
            return false;
        if (last)
            memcpy(points, reader->points, reader->point_count * sizeof *points);
        reader->points = points;
        reader->point_capacity = capacity;
    }
    reader->points[reader->point_count++] = point;
    return vec_push(&reader->native.pairs, pair);
}

static bool read_piece(void *context, unsigned worker) {
    struct recording_reader *reader = context;
    if (!reader->pieces[worker])
        reader->pieces[worker] = mem_zeroed(1, sizeof(struct chunk_job));
    struct chunk_job *piece = reader->pieces[worker];
    reader->out_of_memory |= !piece;
    while (piece && !reader->out_of_memory && read_chunk(reader, piece)) {
        if (piece->header.type != CHUNK_CLOCK) {
            piece->clock = (struct timebase){reader->points, reader->point_count};
            piece->skipped_at = reader->skipped_at;
            reader->skipped_at = -1;
            return true;
        }
        unpack_chunk(piece);
        struct clock_pair pair;
        for (size_t at = 0; piece->data && at + sizeof pair <= piece->header.raw_bytes; at += sizeof pair) {
            memcpy(&pair, piece->data + at, sizeof pair);
            reader->out_of_memory |= !add_clock_pair(reader, pair);
        }
    }
    return false;
}

static void parse_piece(void *context, unsigned worker) {
    struct chunk_job *piece = ((struct recording_reader *)context)->pieces[worker];
    unpack_chunk(piece);
    if (piece->data && piece->header.type == CHUNK_EVENTS)
        piece->out_of_memory |=
            !decode_chunk(&piece->decoded, piece->data, piece->header.raw_bytes, piece->clock) ||
            !plain_args_read(&piece->plain, &piece->decoded, piece->data);
}

/* ---- Committing ---- */

static void warn_of_skipped(struct native *native, int64_t offset) {
    if (offset >= 0)
        model_warn(native->model, STAT_recording_damaged, offset, "a chunk is damaged, and was skipped");
}

static bool commit_piece(void *context, unsigned worker) {
    struct recording_reader *reader = context;
    struct native *native = &reader->native;
    struct chunk_job *piece = reader->pieces[worker];
    native->offset = piece->offset;
    native->clock = piece->clock;
    warn_of_skipped(native, piece->skipped_at);
    if (!model_require(native->model, !piece->out_of_memory))
        return false;
    if (!piece->data) {
        native_damaged(native, "a chunk cannot be unpacked");
    } else if (piece->header.type == CHUNK_DEFINITIONS) {
        definitions_import(native, piece->data, piece->header.raw_bytes);
    } else if (piece->header.type == CHUNK_SUMMARY) {
        memcpy(&reader->summary, piece->data, MIN(piece->header.raw_bytes, sizeof reader->summary));
    } else if (piece->header.type == CHUNK_EVENTS) {
        for (size_t i = 0; i < piece->decoded.runs.count; i++) {
            const struct decoded_run *run = &piece->decoded.runs.items[i];
            streams_commit_run(native, &piece->decoded, &piece->plain, run, piece->data);
        }
        if (piece->decoded.damaged)
            native_damaged(native, "a chunk's events are damaged");
    }
    return model_ok(native->model);
}

static void import_summary(struct model *model, const struct recording_summary *summary) {
    static const char *const endings[ENDING_COUNT] = {"unknown",  "exited",  "signal",
                                                      "snapshot", "trigger", "stopped"};
    static const enum stat_id stats[] = {STAT_ring_overwritten_blocks,
                                         STAT_ring_overwritten_events,
                                         STAT_dropped_buffer_full,
                                         STAT_dropped_no_block,
                                         STAT_dropped_reentered,
                                         STAT_events_cut,
                                         STAT_names_inline,
                                         STAT_sink_missed_events,
                                         STAT_trigger_suppressed,
                                         STAT_recording_damaged,
                                         STAT_scope_out_of_turn,
                                         STAT_trigger_failed,
                                         STAT_process_not_joined,
                                         STAT_heap_not_seen};
    _Static_assert(COUNT_OF(stats) == LOSS_HEAP_NOT_SEEN + 1, "each loss has its stat");
    for (size_t loss = 0; loss < COUNT_OF(stats); loss++)
        model_count(model, stats[loss], (int64_t)(summary->losses[loss] & INT64_MAX >> 1));
    const enum run_ending ending = summary->ending < ENDING_COUNT ? summary->ending : ENDING_UNKNOWN;
    model_metadata_text(model, TEXT("run_end"), text_of(endings[ending]));
    model_metadata_text(model, TEXT("recording_policy"),
                        text_of(summary->policy == POLICY_RING   ? "ring"
                                : summary->policy == POLICY_FILL ? "fill"
                                                                 : "stream"));
    if ((ending == ENDING_EXITED || ending == ENDING_SIGNAL) && summary->status >= 0)
        model_metadata_int(model, ending == ENDING_EXITED ? TEXT("exit_code") : TEXT("exit_signal"),
                           summary->status);
    if (ending == ENDING_TRIGGER)
        model_metadata_text(
            model, TEXT("trigger"),
            (struct text){summary->trigger, strnlen(summary->trigger, sizeof summary->trigger)});
    if (summary->end_ns != 0)
        model_reach(model, summary->end_ns);
}

static void finish_reading(struct recording_reader *reader) {
    struct native *native = &reader->native;
    struct model *model = native->model;
    if (!model_require(model, !reader->out_of_memory) || !model_ok(model))
        return;
    if (reader->skipped_at != reader->cut_at)
        warn_of_skipped(native, reader->skipped_at);
    if (reader->cut_at >= 0)
        model_warn(model, STAT_input_cut_short, reader->cut_at, "the recording is cut short, inside a chunk");
    else if (reader->summary.ending == ENDING_UNKNOWN && reader->summary.policy <= POLICY_STREAM_DROP)
        model_warn(model, STAT_input_cut_short, input_offset(reader->input),
                   "the recording has no ending: it is still being written, or its recorder was killed");
    if (reader->summary.losses[LOSS_OVERWRITTEN_BLOCKS] > 0)
        model_set_wrapped(model);
    profile_records_finish(&native->profile, model, reader->summary.end_ns,
                           reader->summary.losses[LOSS_OVERWRITTEN_BLOCKS] > 0);
    events_finish(native);
    code_finish(&native->code, model, &native->profile);
    heap_finish(&native->heap, &native->code, model, reader->summary.losses[LOSS_OVERWRITTEN_BLOCKS] > 0);
    tracks_place_all(native);
    import_summary(model, &reader->summary);
    model_set_clock(model, TRACE_CLOCK_MONOTONIC);
    if (native->pairs.count > 0) {
        const struct clock_pair *pair = vec_last(&native->pairs);
        model_sync_clock(model, TRACE_CLOCK_BOOTTIME, pair->boottime_ns, pair->monotonic_ns);
        model_sync_clock(model, TRACE_CLOCK_REALTIME, pair->realtime_ns, pair->monotonic_ns);
    }
}

static void free_reader(struct recording_reader *reader) {
    struct native *native = &reader->native;
    for (size_t i = 0; i < COUNT_OF(reader->pieces); i++) {
        if (!reader->pieces[i])
            continue;
        ZSTD_freeDCtx(reader->pieces[i]->zstd);
        decoded_chunk_free(&reader->pieces[i]->decoded);
        plain_args_free(&reader->pieces[i]->plain);
        mem_free(reader->pieces[i]);
    }
    arena_clear(&reader->arrays);
    for (size_t i = 0; i < native->streams.count; i++)
        vec_free(&native->streams.items[i].open);
    code_free(&native->code);
    heap_records_free(&native->heap);
    profile_records_free(&native->profile);
    vec_free(&native->definitions);
    vec_free(&native->streams);
    map_free(&native->stream_of_writer);
    map_free(&native->identities);
    vec_free(&native->args);
    buffer_free(&native->path);
    vec_free(&native->flows);
    vec_free(&native->tracks);
    map_free(&native->track_of_id);
    vec_free(&native->track_marks);
    vec_free(&native->pairs);
    vec_free(&native->user_syncs);
    vec_free(&native->deferred);
}

weft_status recording_read(struct input *input, struct model *model, weft_error *err) {
    struct recording_header header;
    if (input_read(input, &header, sizeof header) != sizeof header)
        return error_set(err, WEFT_ERR_FORMAT, input_name(input), input_offset(input),
                         "the recording is cut short, inside its header");
    if (header.version < 1 || header.version > RECORDING_VERSION)
        return error_set(err, WEFT_ERR_FORMAT, input_name(input), MAGIC_BYTES,
                         "this is a recording of format version %u, and this Weft reads versions 1 to %u%s",
                         header.version, RECORDING_VERSION,
                         header.version > RECORDING_VERSION ? "; it needs a newer Weft" : "");
    struct recording_reader reader = {.input = input, .skipped_at = -1, .cut_at = -1, .native.model = model};
    arena_init(&reader.arrays, NULL);
    reader.native.deferred.space = reader.native.track_marks.space = model_space(model);

    pipeline_run(&(struct pipeline){read_piece, parse_piece, commit_piece}, &reader);
    finish_reading(&reader);
    streams_claim_threads(&reader.native);
    free_reader(&reader);
    return WEFT_OK;
}
