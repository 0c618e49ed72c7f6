/* OTLP as protobuf: TracesData messages one after another, bare or each after its length in four bytes, as
 * the collector's file exporter writes them. A TracesData is nothing but its ResourceSpans, so those are the
 * records that the file is cut into. The numbers are those of opentelemetry-proto's trace.proto and
 * common.proto. */
#include "base/parallel.h"
#include "formats/protobuf.h"
#include "import/records.h"
#include "import/spans/collector.h"
#include "import/spans/spans.h"

#define RECORD_TAG PROTO_TAG(1, WIRE_BYTES)
#define PREFIX_BYTES 4
#define TRACE_ID_BYTES 16
#define SPAN_ID_BYTES 8
#define DETECT_RECORDS 16

/* ResourceSpans and ScopeSpans have one shape: what holds for all, and then a list. */
enum {
    GROUP_HEAD = 1,
    GROUP_MEMBER = 2
};
enum {
    RESOURCE_ATTRIBUTE = 1,
    RESOURCE_DROPPED = 2
};
enum {
    SCOPE_NAME = 1,
    SCOPE_VERSION = 2
};
enum {
    PAIR_KEY = 1,
    PAIR_VALUE = 2
};
enum {
    ANY_STRING = 1,
    ANY_BOOL,
    ANY_INT,
    ANY_DOUBLE,
    ANY_ARRAY,
    ANY_PAIRS,
    ANY_BYTES
};
enum {
    LIST_VALUE = 1
};
enum {
    EVENT_TIME = 1,
    EVENT_NAME,
    EVENT_ATTRIBUTE,
    EVENT_DROPPED
};
enum {
    LINK_TRACE_ID = 1,
    LINK_SPAN_ID,
    LINK_TRACE_STATE,
    LINK_ATTRIBUTE,
    LINK_DROPPED
};
enum {
    STATUS_MESSAGE = 2,
    STATUS_CODE = 3
};
enum {
    OTLP_TRACE_ID = 1,
    OTLP_SPAN_ID,
    OTLP_TRACE_STATE,
    OTLP_PARENT_ID,
    OTLP_NAME,
    OTLP_KIND,
    OTLP_START,
    OTLP_END,
    OTLP_ATTRIBUTE,
    OTLP_DROPPED_ATTRIBUTES,
    OTLP_EVENT,
    OTLP_DROPPED_EVENTS,
    OTLP_LINK,
    OTLP_DROPPED_LINKS,
    OTLP_STATUS,
    OTLP_FLAGS
};

#define FIELD_BIT(number) (1U << (number))

struct otlp_reader {
    struct span_collector *collector;
    struct {
        struct span_batch batch;
        char apart[64]; /* Keeps neighbours off one cache line. */
    } workers[PARALLEL_MAX_THREADS];
};

/* ---- Messages ---- */

static uint32_t string_of(struct span_batch *batch, struct text text) {
    return text.length ? atoms_intern(&batch->atoms, ATOM_STRING, text) : ATOM_NONE;
}

/* Decodes a small message, and counts what it has besides the fields in `known`. */
static void decode(struct span_batch *batch, struct proto_message *message, struct text bytes,
                   uint32_t known) {
    batch->skips.damaged += !message_decode(message, bytes);
    batch->skips.fields += __builtin_popcount(message->present & ~known);
}

static void decode_pairs(struct span_batch *batch, struct text message, uint32_t number, uint32_t outer,
                         int depth);

static void decode_value(struct span_batch *batch, struct text value, uint32_t path, int depth) {
    struct proto_reader proto = proto_open(value);
    struct proto_field field;
    if (!proto_next_inline(&proto, &field)) {
        batch->skips.damaged += proto.damaged;
        span_batch_add_arg(batch, path, ARG_NULL, 0);
    } else if (field.number == ANY_STRING && field.type == WIRE_BYTES) {
        span_batch_add_arg(batch, path, ARG_STRING, atoms_intern(&batch->atoms, ATOM_STRING, field.bytes));
    } else if (field.number == ANY_INT || field.number == ANY_DOUBLE) {
        span_batch_add_arg(batch, path, field.number == ANY_INT ? ARG_INT : ARG_REAL, (int64_t)field.value);
    } else if (field.number == ANY_BOOL) {
        span_batch_add_arg(batch, path, ARG_BOOL, field.value != 0);
    } else if (field.number == ANY_BYTES) {
        span_batch_add_arg(batch, path, ARG_STRING, span_batch_hex(batch, field.bytes));
    } else if (field.number != ANY_ARRAY && field.number != ANY_PAIRS) {
        batch->skips.fields++;
    } else if (depth >= SPAN_VALUE_MAX_DEPTH) {
        batch->skips.too_deep++;
    } else if (field.number == ANY_PAIRS) {
        decode_pairs(batch, field.bytes, LIST_VALUE, path, depth + 1);
    } else {
        proto = proto_open(field.bytes);
        for (uint64_t i = 0; proto_find(&proto, LIST_VALUE, &field); i++)
            decode_value(batch, field.bytes, span_batch_index(batch, path, i), depth + 1);
        batch->skips.damaged += proto.damaged;
    }
}

static void decode_pair(struct span_batch *batch, struct text pair, uint32_t outer, int depth) {
    struct proto_reader proto = proto_open(pair);
    struct text key = {pair.data, 0}, value = {0};
    for (struct proto_field field; proto_next_inline(&proto, &field);) {
        if (field.number == PAIR_KEY && field.type == WIRE_BYTES)
            key = field.bytes;
        else if (field.number == PAIR_VALUE)
            value = field.bytes;
    }
    if (proto.damaged || !pair.data)
        batch->skips.damaged++;
    else
        decode_value(batch, value, atoms_intern(&batch->atoms, atom_tag(ATOM_KEY, outer), key), depth);
}

static void decode_pairs(struct span_batch *batch, struct text message, uint32_t number, uint32_t outer,
                         int depth) {
    struct proto_reader proto = proto_open(message);
    for (struct proto_field field; proto_find(&proto, number, &field);)
        decode_pair(batch, field.bytes, outer, depth);
    batch->skips.damaged += proto.damaged && depth > 0; /* The callers have counted an outer message's. */
}

static void add_with_attributes(struct span_batch *batch, struct span_item *item, struct text message,
                                uint32_t number) {
    item->first_arg = (uint32_t)batch->args.count;
    decode_pairs(batch, message, number, ATOM_NONE, 0);
    item->arg_count = (uint32_t)batch->args.count - item->first_arg;
    span_batch_add(batch, item);
}

static void decode_event(struct span_batch *batch, struct text bytes) {
    struct proto_message message;
    decode(batch, &message, bytes, FIELD_BIT(EVENT_DROPPED + 1) - 1);
    struct span_item event = {.type = ITEM_EVENT, .ts = message_int(&message, EVENT_TIME)};
    event.texts[SPAN_NAME] = string_of(batch, message_text(&message, EVENT_NAME));
    batch->skips.dropped += (uint32_t)message_uint(&message, EVENT_DROPPED);
    add_with_attributes(batch, &event, bytes, EVENT_ATTRIBUTE);
}

static void decode_link(struct span_batch *batch, struct text bytes, uint64_t nth) {
    struct proto_message message;
    decode(batch, &message, bytes, (FIELD_BIT(LINK_DROPPED + 1) - 1) & ~FIELD_BIT(LINK_TRACE_STATE));
    struct span_item link = {.first_arg = (uint32_t)batch->args.count};
    link.texts[SPAN_TRACE_ID] = span_batch_id_of_bytes(batch, message_text(&message, LINK_TRACE_ID));
    link.texts[SPAN_SPAN_ID] = span_batch_id_of_bytes(batch, message_text(&message, LINK_SPAN_ID));
    batch->skips.dropped += (uint32_t)message_uint(&message, LINK_DROPPED);
    const uint32_t path = span_batch_link_path(batch, nth);
    decode_pairs(batch, bytes, LINK_ATTRIBUTE, path, 0);
    span_batch_add_link(batch, &link, path);
}

static void decode_status(struct span_batch *batch, struct text bytes, struct span_item *span) {
    struct proto_message status;
    decode(batch, &status, bytes, FIELD_BIT(STATUS_MESSAGE) | FIELD_BIT(STATUS_CODE));
    const uint64_t code = message_uint(&status, STATUS_CODE);
    span->status = code < SPAN_STATUS_COUNT ? (uint8_t)code : SPAN_STATUS_UNSET;
    span->texts[SPAN_STATUS_MESSAGE] = string_of(batch, message_text(&status, STATUS_MESSAGE));
}

static void decode_parts(struct span_batch *batch, struct text bytes) {
    struct proto_reader proto = proto_open(bytes);
    uint64_t links = 0;
    for (struct proto_field field; proto_next(&proto, &field);) {
        if (field.number == OTLP_EVENT)
            decode_event(batch, field.bytes);
        else if (field.number == OTLP_LINK)
            decode_link(batch, field.bytes, links++);
    }
}

static void decode_span(struct span_batch *batch, struct text bytes, uint32_t offset) {
    struct proto_message message;
    if (!message_decode(&message, bytes)) {
        batch->skips.damaged++;
        return;
    }
    batch->skips.fields += __builtin_popcount(message.present >> (OTLP_FLAGS + 1));
    batch->skips.dropped += (int64_t)(uint32_t)message_uint(&message, OTLP_DROPPED_ATTRIBUTES) +
                            (uint32_t)message_uint(&message, OTLP_DROPPED_EVENTS) +
                            (uint32_t)message_uint(&message, OTLP_DROPPED_LINKS);
    const uint64_t kind = message_uint(&message, OTLP_KIND);
    struct span_item span = {.type = ITEM_SPAN,
                             .ts = message_int(&message, OTLP_START),
                             .end_ts = message_int(&message, OTLP_END),
                             .kind = kind < SPAN_KIND_COUNT ? (uint8_t)kind : SPAN_UNSPECIFIED,
                             .flags = message_int(&message, OTLP_FLAGS),
                             .offset = offset};
    span.texts[SPAN_NAME] = string_of(batch, message_text(&message, OTLP_NAME));
    span.texts[SPAN_TRACE_ID] = span_batch_id_of_bytes(batch, message_text(&message, OTLP_TRACE_ID));
    span.texts[SPAN_SPAN_ID] = span_batch_id_of_bytes(batch, message_text(&message, OTLP_SPAN_ID));
    span.texts[SPAN_PARENT_ID] = span_batch_id_of_bytes(batch, message_text(&message, OTLP_PARENT_ID));
    span.texts[SPAN_TRACE_STATE] = string_of(batch, message_text(&message, OTLP_TRACE_STATE));
    decode_status(batch, message_text(&message, OTLP_STATUS), &span);
    const size_t index = batch->items.count;
    add_with_attributes(batch, &span, bytes, OTLP_ATTRIBUTE);
    if (message_has(&message, OTLP_EVENT) || message_has(&message, OTLP_LINK))
        decode_parts(batch, bytes);
    if (!batch->failed)
        batch->items.items[index].part_count = (uint32_t)(batch->items.count - index - 1);
}

/* Opens a ResourceSpans or a ScopeSpans, and returns its resource or its scope. */
static struct text open_group(struct span_batch *batch, struct text bytes) {
    struct proto_message group;
    decode(batch, &group, bytes, FIELD_BIT(GROUP_HEAD) | FIELD_BIT(GROUP_MEMBER));
    span_batch_mark(batch, ITEM_OPEN);
    return message_text(&group, GROUP_HEAD);
}

static void decode_scope_spans(struct span_batch *batch, struct text bytes, const char *piece) {
    struct proto_message message;
    decode(batch, &message, open_group(batch, bytes), FIELD_BIT(SCOPE_NAME) | FIELD_BIT(SCOPE_VERSION));
    struct span_item scope = {.type = ITEM_SCOPE};
    scope.texts[SPAN_SCOPE_NAME] = string_of(batch, message_text(&message, SCOPE_NAME));
    scope.texts[SPAN_SCOPE_VERSION] = string_of(batch, message_text(&message, SCOPE_VERSION));
    span_batch_add(batch, &scope);
    struct proto_reader proto = proto_open(bytes);
    for (struct proto_field field; proto_find(&proto, GROUP_MEMBER, &field);)
        decode_span(batch, field.bytes, (uint32_t)((field.bytes.data ? field.bytes : bytes).data - piece));
    span_batch_mark(batch, ITEM_CLOSE);
}

static void decode_resource_spans(struct span_batch *batch, struct text bytes, const char *piece) {
    const struct text resource = open_group(batch, bytes);
    struct proto_message message;
    decode(batch, &message, resource, FIELD_BIT(RESOURCE_ATTRIBUTE) | FIELD_BIT(RESOURCE_DROPPED));
    batch->skips.dropped += (uint32_t)message_uint(&message, RESOURCE_DROPPED);
    add_with_attributes(batch, &(struct span_item){.type = ITEM_RESOURCE}, resource, RESOURCE_ATTRIBUTE);
    struct proto_reader proto = proto_open(bytes);
    for (struct proto_field field; proto_find(&proto, GROUP_MEMBER, &field);)
        decode_scope_spans(batch, field.bytes, piece);
    span_batch_mark(batch, ITEM_CLOSE);
}

/* ---- Records ---- */

/* A length below 160 MiB begins with a byte that is less than the tag. */
static bool is_prefix(struct text rest) {
    return (unsigned char)rest.data[0] < RECORD_TAG &&
           (rest.length <= PREFIX_BYTES || (unsigned char)rest.data[PREFIX_BYTES] <= RECORD_TAG);
}

static size_t measure(struct text rest) {
    if (is_prefix(rest))
        return PREFIX_BYTES;
    struct proto_reader proto = proto_open((struct text){rest.data + 1, rest.length - 1});
    uint64_t length;
    if (rest.data[0] != RECORD_TAG)
        return 0;
    if (!proto_varint(&proto, &length))
        return rest.length <= VARINT_MAX_BYTES ? rest.length + 1 : 0;
    return length <= UINT32_MAX ? (size_t)((const char *)proto.at - rest.data) + length : 0;
}

/* Takes the next field, which must have a length, off a message. Either may be cut short. */
static bool take_field(struct text *rest, uint32_t *number, struct text *bytes) {
    struct proto_reader proto = proto_open(*rest);
    uint64_t tag, length;
    if (!proto_varint(&proto, &tag) || (tag & 7) != WIRE_BYTES || !proto_varint(&proto, &length))
        return false;
    const size_t left = (size_t)(proto.end - proto.at);
    *number = (uint32_t)(tag >> 3);
    *bytes = (struct text){(const char *)proto.at, MIN(length, left)};
    *rest = (struct text){bytes->data + bytes->length, left - bytes->length};
    return true;
}

/* Whether there is a span with its two ids so many levels of members below. */
static bool holds_span(struct text message, int levels) {
    bool has_trace_id = false;
    uint32_t number;
    for (struct text bytes; take_field(&message, &number, &bytes);) {
        if (levels ? number == GROUP_MEMBER && holds_span(bytes, levels - 1)
                   : has_trace_id && number == OTLP_SPAN_ID && bytes.length == SPAN_ID_BYTES)
            return true;
        has_trace_id |= number == OTLP_TRACE_ID && bytes.length == TRACE_ID_BYTES;
    }
    return false;
}

static bool is_sound(struct text record) {
    uint32_t number;
    struct text bytes;
    return record.data[0] == RECORD_TAG ? take_field(&record, &number, &bytes) && holds_span(bytes, 2)
                                        : record.data[0] == 0;
}

bool otlp_protobuf_detect(struct text head) {
    for (int i = 0; i < DETECT_RECORDS && head.length; i++) {
        const size_t length = MIN(measure(head), head.length);
        if (length && head.data[0] == RECORD_TAG && is_sound((struct text){head.data, length}))
            return true;
        head = (struct text){head.data + length, head.length - length};
    }
    return false;
}

static void decode_records(void *context, unsigned worker, struct text records) {
    struct span_batch *batch = &((struct otlp_reader *)context)->workers[worker].batch;
    if (!span_batch_reset(batch))
        return;
    uint32_t number;
    for (struct text rest = records, bytes; rest.length >= 2;) {
        if (rest.data[0] != RECORD_TAG && rest.length >= PREFIX_BYTES)
            rest = (struct text){rest.data + PREFIX_BYTES, rest.length - PREFIX_BYTES};
        else if (take_field(&rest, &number, &bytes))
            decode_resource_spans(batch, bytes, records.data);
        else
            break;
    }
}

static void apply_records(void *context, unsigned worker, struct text records, int64_t offset) {
    (void)records;
    struct otlp_reader *reader = context;
    span_collector_add(reader->collector, &reader->workers[worker].batch, offset);
}

weft_status otlp_protobuf_read(struct input *input, struct model *model, weft_error *err) {
    static const struct record_format format = {1,        STAT_span_damaged, measure,
                                                is_sound, decode_records,    apply_records};
    struct otlp_reader reader = {.collector = span_collector_create(model, true)};
    if (!reader.collector)
        return error_nomem(err);
    records_import(input, model, &format, &reader);
    for (size_t i = 0; i < COUNT_OF(reader.workers); i++)
        span_batch_free(&reader.workers[i].batch);
    return span_collector_close(reader.collector, input_name(input), err);
}
