/* Messages of the trace's own schema become flat arguments under their fields' names, as in Perfetto:
 * "chrome_latency_info.component_info[0].time_us". An enum gives the name of its value. */
#include "import/perfetto/typed_args.h"

#include "base/input.h"
#include "import/perfetto/event_args.h"

#define SCHEMA_MAX_BYTES ((size_t)64 << 20)

static enum proto_wire_type wire_type_of(enum proto_type type) {
    switch (type) {
    case PROTO_DOUBLE:
    case PROTO_FIXED64:
    case PROTO_SFIXED64:
        return WIRE_FIXED64;
    case PROTO_FLOAT:
    case PROTO_FIXED32:
    case PROTO_SFIXED32:
        return WIRE_FIXED32;
    case PROTO_STRING:
    case PROTO_BYTES:
    case PROTO_MESSAGE:
        return WIRE_BYTES;
    default:
        return WIRE_VARINT;
    }
}

static struct arg number_of(const struct proto_schema *schema, const struct proto_schema_field *known,
                            uint64_t value) {
    const uint32_t narrow = (uint32_t)value;
    float real;
    switch (known->type) {
    case PROTO_DOUBLE:
        return (struct arg){0, ARG_REAL, (int64_t)value};
    case PROTO_FLOAT:
        memcpy(&real, &narrow, sizeof real);
        return (struct arg){0, ARG_REAL, cell_of_real(real)};
    case PROTO_BOOL:
        return (struct arg){0, ARG_BOOL, value != 0};
    case PROTO_UINT32:
    case PROTO_UINT64:
    case PROTO_FIXED32:
    case PROTO_FIXED64:
        return (struct arg){0, ARG_UINT, (int64_t)value};
    case PROTO_INT32:
    case PROTO_SFIXED32:
        return (struct arg){0, ARG_INT, (int32_t)narrow};
    case PROTO_SINT32:
    case PROTO_SINT64:
        return (struct arg){0, ARG_INT, (int64_t)(value >> 1 ^ -(value & 1))};
    case PROTO_ENUM: {
        const uint32_t name = proto_schema_enum_name(schema, known->type_id, (int32_t)narrow);
        return name ? (struct arg){0, ARG_STRING, name} : (struct arg){0, ARG_INT, (int32_t)narrow};
    }
    default:
        return (struct arg){0, ARG_INT, (int64_t)value};
    }
}

/* One message that is being read. */
struct typed_message {
    struct perfetto_reader *reader;
    uint32_t path; /* STRING_NONE for the event itself. */
    int depth;
    typed_args_annotation_reader *read_annotation;
    struct map elements; /* By number: the index of a repeated field's latest value. */
};

static uint32_t next_path(struct typed_message *message, const struct proto_schema_field *known,
                          uint32_t number) {
    struct perfetto_reader *reader = message->reader;
    const uint32_t path = message->path ? event_args_member(reader, message->path, known->name) : known->name;
    uint32_t *index = known->repeated ? map_slot(&message->elements, number, 0) : NULL;
    if (!known->repeated || !model_require(reader->model, index))
        return path;
    return event_args_element(reader, path, ++*index); /* MAP_ABSENT wraps round to 0. */
}

static void add_value(struct typed_message *message, const struct proto_schema_field *known,
                      const struct proto_field *field) {
    struct perfetto_reader *reader = message->reader;
    if (known->type == PROTO_MESSAGE &&
        known->type_id == proto_schema_type_id(TEXT(PB_ANNOTATION_MESSAGE_NAME))) {
        message->read_annotation(reader, message->path, field->bytes, message->depth + 1);
        return;
    }
    const uint32_t path = next_path(message, known, field->number);
    if (known->type == PROTO_MESSAGE) {
        typed_args_add_message(reader, path, known->type_id, field->bytes, message->depth + 1,
                               message->read_annotation);
        return;
    }
    const struct arg arg = known->type == PROTO_STRING
                               ? (struct arg){0, ARG_STRING, model_string(reader->model, field->bytes)}
                               : number_of(&reader->schema, known, field->value);
    event_args_add_at(reader, path, arg.type, arg.bits);
}

static void add_field(struct typed_message *message, const struct proto_schema_field *known,
                      const struct proto_field *field) {
    if (known && known->type != PROTO_BYTES && field->type == wire_type_of(known->type)) {
        add_value(message, known, field);
    } else if (known && known->type != PROTO_BYTES && known->repeated && field->type == WIRE_BYTES) {
        struct proto_reader packed = proto_open(field->bytes);
        for (struct proto_field each = {.number = field->number, .type = wire_type_of(known->type)};
             proto_payload(&packed, &each);)
            add_value(message, known, &each);
    } else {
        reader_skip_fields(message->reader, 1);
    }
}

void typed_args_add_message(struct perfetto_reader *reader, uint32_t path, uint64_t type_id,
                            struct text bytes, int depth, typed_args_annotation_reader *read_annotation) {
    struct typed_message message = {reader, path, depth, read_annotation, {0}};
    struct proto_reader proto = proto_open(bytes);
    if (event_args_over_limit(reader, depth))
        return;
    if (!bytes.length)
        event_args_add_at(reader, path, ARG_NULL, 0);
    for (struct proto_field field; proto_next(&proto, &field) && !event_args_over_limit(reader, depth);)
        add_field(&message, proto_schema_field(&reader->schema, type_id, field.number), &field);
    reader_check(reader, &proto);
    map_free(&message.elements);
}

/* Those of an event's fields that are arguments: its extensions, and the messages that Weft has no other use
 * for. */
static const struct proto_schema_field *argument_field(const struct perfetto_reader *reader,
                                                       uint32_t number) {
    static const uint64_t read_elsewhere =
        UINT64_C(1) << PB_EVENT_ANNOTATIONS | UINT64_C(1) << PB_EVENT_TASK_EXECUTION |
        UINT64_C(1) << PB_EVENT_LEGACY | UINT64_C(1) << PB_EVENT_LOG_MESSAGE | UINT64_C(1) << PB_EVENT_SOURCE;
    const struct proto_schema_field *known =
        proto_schema_field(&reader->schema, reader->event_type_id, number);
    if (!known || number >= PB_EVENT_FIRST_EXTENSION)
        return known;
    return known->type == PROTO_MESSAGE && (number >= 64 || !(read_elsewhere >> number & 1)) ? known : NULL;
}

bool typed_args_cover(const struct perfetto_reader *reader, uint32_t number) {
    return argument_field(reader, number) != NULL;
}

void typed_args_add(struct perfetto_reader *reader, struct text event,
                    typed_args_annotation_reader *read_annotation) {
    struct typed_message message = {reader, STRING_NONE, 0, read_annotation, {0}};
    struct proto_reader proto = proto_open(event);
    for (struct proto_field field; proto_next(&proto, &field);) {
        const struct proto_schema_field *known = argument_field(reader, field.number);
        if (known)
            add_field(&message, known, &field);
    }
    map_free(&message.elements);
}

static bool add_gzipped_schema(struct perfetto_reader *reader, struct text gzipped) {
    struct input *input;
    weft_error error;
    weft_status status = input_open_memory("", gzipped.data, gzipped.length, &input, &error);
    bool sound = false;
    if (status == WEFT_OK) {
        const struct text files = input_peek(input, SCHEMA_MAX_BYTES);
        status = input_status(input, &error);
        sound = status == WEFT_OK && files.length < SCHEMA_MAX_BYTES &&
                proto_schema_add(&reader->schema, reader->model, files);
        reader->packed_bytes += reader->nesting ? 0 : gzipped.length;
        reader->unpacked_bytes += files.length;
    }
    input_close(input);
    if (status == WEFT_ERR_NOMEM)
        model_fail(reader->model, status, error.cause);
    else if (!input_may_expand(reader->packed_bytes, reader->unpacked_bytes))
        model_fail(reader->model, WEFT_ERR_LIMIT, INPUT_EXPANDS_TOO_FAR);
    return sound;
}

void typed_args_describe(struct perfetto_reader *reader, struct text extension_descriptor) {
    struct proto_message descriptor;
    if (!reader_decode(reader, &descriptor, extension_descriptor))
        return;
    reader->event_type_id = proto_schema_type_id(TEXT(PB_EVENT_TYPE_NAME));
    reader_count_unread(reader, extension_descriptor,
                        FIELD_BIT(PB_EXTENSION_SET) | FIELD_BIT(PB_EXTENSION_SET_GZIP));
    const bool sound =
        message_has(&descriptor, PB_EXTENSION_SET_GZIP)
            ? add_gzipped_schema(reader, message_text(&descriptor, PB_EXTENSION_SET_GZIP))
            : proto_schema_add(&reader->schema, reader->model, message_text(&descriptor, PB_EXTENSION_SET));
    if (!sound)
        READER_WARN(reader, bad_packet, "the description of the trace's own messages is damaged");
}
