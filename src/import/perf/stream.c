#include "import/perf/stream.h"

#include "base/codec.h"
#include "formats/perf/bytes.h"
#include "import/perf/rounds.h"

#define HEADER_BYTES sizeof(struct perf_event_header)
#define UNPACK_BYTES ((size_t)256 << 10)
#define TRACING_DATA_MAX_BYTES ((uint64_t)256 << 20)

/* As in Linux's tools/lib/perf/include/perf/event.h. */
enum tool_record {
    TOOL_ATTRIBUTES = 64,
    TOOL_TRACING_DATA = 66,
    TOOL_BUILD_ID = 67,
    TOOL_END_OF_ROUND = 68,
    TOOL_ID_INDEX = 69,
    TOOL_HARDWARE_TRACE = 71,
    TOOL_THREAD_MAP = 73,
    TOOL_CPU_MAP = 74,
    TOOL_EVENT_UPDATE = 78,
    TOOL_TIME_CONVERSION = 79,
    TOOL_FEATURE = 80,
    TOOL_COMPRESSED = 81,
    TOOL_END_OF_START = 82,
    TOOL_COMPRESSED_PADDED = 83
};

struct perf_stream {
    struct input *input;
    struct perf_description *description;
    struct perf_rounds rounds;
    int64_t offset; /* Of the record that is being read. */
    /* All compressed records are one zstd stream, in which a record may straddle two of them. */
    struct codec *codec;
    struct buffer unpacked;
};

bool perf_stream_skip(struct input *input, uint64_t bytes) {
    for (size_t step; bytes > 0; bytes -= step) {
        step = MIN(input_peek(input, 1).length, bytes);
        if (step == 0)
            return false;
        input_skip(input, step);
    }
    return true;
}

static struct perf_event_header header_of(struct text bytes) {
    struct perf_event_header header = {0};
    if (bytes.length >= sizeof header)
        memcpy(&header, bytes.data, sizeof header);
    return header;
}

static void describe(struct perf_stream *stream, uint64_t feature, struct text section) {
    if (!perf_describe_feature(stream->description, feature, section))
        model_warn(stream->description->model, STAT_perf_record_damaged, stream->offset,
                   "a description of the recording is damaged");
}

static void add_record(struct perf_stream *stream, struct text record) {
    struct perf_description *description = stream->description;
    const uint32_t type = header_of(record).type;
    struct text body = {record.data + HEADER_BYTES, record.length - HEADER_BYTES}, fields = body;
    if (type < TOOL_ATTRIBUTES) {
        perf_rounds_add(&stream->rounds, record, stream->offset);
    } else if (type == TOOL_END_OF_ROUND) {
        perf_rounds_end_round(&stream->rounds);
    } else if (type == TOOL_ATTRIBUTES) {
        const struct text attributes = perf_take(&body, perf_take_number(&fields, 8) >> 32); /* Their size. */
        if (attributes.data)
            perf_describe_counter(description, attributes, body);
    } else if (type == TOOL_BUILD_ID) {
        describe(stream, PERF_FEATURE_BUILD_IDS, record);
    } else if (type == TOOL_FEATURE) {
        const uint64_t feature = perf_take_number(&body, 8);
        describe(stream, feature, body);
    } else if (type == TOOL_EVENT_UPDATE) {
        perf_describe_update(description, body);
    } else if (type == TOOL_THREAD_MAP) { /* A count, and the first thread: -1 for all. */
        description->follows_threads =
            perf_take_number(&body, 8) > 0 && (int32_t)perf_take_number(&body, 8) != -1;
    } else if (type != TOOL_ID_INDEX && type != TOOL_CPU_MAP && type != TOOL_TIME_CONVERSION &&
               type != TOOL_END_OF_START) {
        model_count(description->model, STAT_perf_record_skipped, 1);
    }
}

/* Takes the whole records off the front of what has been unpacked. */
static const char *add_unpacked(struct perf_stream *stream) {
    struct text rest = buffer_text(&stream->unpacked);
    while (rest.length >= HEADER_BYTES && header_of(rest).size <= rest.length) {
        if (header_of(rest).size < HEADER_BYTES)
            return "a compressed record is shorter than its header";
        add_record(stream, perf_take(&rest, header_of(rest).size));
    }
    memmove(stream->unpacked.data, rest.data, rest.length);
    stream->unpacked.length = rest.length;
    return NULL;
}

/* These three return what is wrong, or NULL. */
static const char *unpack(struct perf_stream *stream, struct text packed) {
    struct model *model = stream->description->model;
    const char *cause = NULL;
    if (!stream->codec && !model_require(model, (stream->codec = codec_create(CODEC_ZSTD))))
        return NULL;
    for (bool moved = true;
         moved && !cause && model_require(model, buffer_reserve(&stream->unpacked, UNPACK_BYTES));) {
        const size_t before = packed.length;
        const size_t bytes = codec_decode(stream->codec, &packed,
                                          stream->unpacked.data + stream->unpacked.length, UNPACK_BYTES);
        stream->unpacked.length += bytes;
        moved = bytes > 0 || packed.length < before;
        if (!input_count_unpacked(stream->input, bytes))
            return INPUT_EXPANDS_TOO_FAR;
        cause = add_unpacked(stream);
        if (!cause && !model_require(model, codec_status(stream->codec, false, &cause) != WEFT_ERR_NOMEM))
            return NULL;
    }
    return cause;
}

/* Two kinds of record are followed by data that their size leaves out. */
static const char *read_appendix(struct perf_stream *stream, uint32_t type, uint64_t bytes) {
    if (type == TOOL_TRACING_DATA && bytes <= TRACING_DATA_MAX_BYTES) {
        const struct text data = input_peek(stream->input, bytes);
        describe(stream, PERF_FEATURE_TRACING_DATA, (struct text){data.data, MIN(data.length, bytes)});
    } else {
        model_count(stream->description->model, STAT_perf_record_skipped, 1);
    }
    return perf_stream_skip(stream->input, bytes) ? NULL : "the file ends inside a record";
}

static const char *read_record(struct perf_stream *stream) {
    const struct perf_event_header header = header_of(input_peek(stream->input, HEADER_BYTES));
    const struct text record = {input_peek(stream->input, header.size).data, header.size};
    if (input_peek(stream->input, header.size).length < MAX(header.size, HEADER_BYTES))
        return "the file ends inside a record";
    if (header.size < HEADER_BYTES)
        return "a record is shorter than its header, so nothing after it can be read";
    struct text body = {record.data + HEADER_BYTES, record.length - HEADER_BYTES};
    const char *cause = NULL;
    if (header.type == TOOL_TRACING_DATA || header.type == TOOL_HARDWARE_TRACE) {
        const uint64_t bytes = perf_take_number(&body, header.type == TOOL_TRACING_DATA ? 4 : 8);
        input_skip(stream->input, record.length);
        return read_appendix(stream, header.type, bytes);
    }
    if (header.type == TOOL_COMPRESSED_PADDED)
        body = perf_take(&body, perf_take_number(&body, 8));
    if (header.type == TOOL_COMPRESSED || header.type == TOOL_COMPRESSED_PADDED)
        cause = body.data ? unpack(stream, body) : "a compressed record is shorter than its data";
    else
        add_record(stream, record);
    if (!cause)
        input_skip(stream->input, record.length);
    return cause;
}

void perf_stream_read(struct input *input, struct perf_description *description, int64_t end) {
    struct model *model = description->model;
    struct perf_stream stream = {input, description,
                                 .rounds = {perf_events_create(description), .held.space = model_space(model),
                                            .bytes.space = model_space(model)}};
    const char *cause = NULL;
    while (!cause && model_ok(model) && (stream.offset = input_offset(input)) < end &&
           input_peek(input, 1).length)
        cause = read_record(&stream);
    if (!cause && (stream.unpacked.length || (end != INT64_MAX && stream.offset < end)))
        cause = "the file ends before its last record";
    if (cause && model_ok(model))
        model_warn(model, STAT_perf_data_cut_short, stream.offset, "%s", cause);
    perf_rounds_finish(&stream.rounds);
    perf_events_finish(stream.rounds.events);
    codec_destroy(stream.codec);
    buffer_free(&stream.unpacked);
}
