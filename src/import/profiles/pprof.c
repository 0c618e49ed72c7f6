/* pprof's protobuf: one message, whose samples refer to locations, those to functions and mappings, and all
 * to strings. These come in any order, so the file is kept whole, where it can spill, and passed over twice:
 * once to find the tables' entries, and once for the samples. */
#include <inttypes.h>

#include "formats/pprof.h"
#include "formats/protobuf.h"
#include "import/frame_name.h"
#include "import/limits.h"
#include "import/profiles/profiles.h"
#include "model/profile/profile.h"

#define READ_BYTES ((size_t)256 << 10)
#define HIGHEST_FIELD 31

/* A mapping, a location or a function. */
struct pprof_entry {
    struct text bytes;
    uint32_t first_frame, frame_count; /* For a location that a sample has used: from the innermost. */
};

struct pprof_string {
    struct text text;
    uint32_t id; /* STRING_NONE until it is used. */
};

struct pprof_reader {
    struct model *model;
    VEC(char) file;
    VEC(struct pprof_string) strings;
    VEC(struct pprof_entry) entries;
    struct map entry_ids; /* From the number of a table's field, and an id. */
    VEC(uint32_t) types, frames;
    VEC(uint64_t) locations; /* Of one sample. */
    VEC(struct arg) args;
    uint32_t last_kind, preferred_kind;
    struct buffer name;
};

/* ---- Telling the format ---- */

/* Whether the message has only numbers, but in the fields whose bits are set. */
static bool has_shape(struct text message, uint32_t highest, uint32_t with_bytes) {
    struct proto_reader proto = proto_open(message);
    for (struct proto_field field; proto_next(&proto, &field);)
        if (field.number > highest ||
            (field.type != WIRE_VARINT && !(field.type == WIRE_BYTES && with_bytes >> field.number & 1)))
            return false;
    return !proto.damaged;
}

static bool is_sound(const struct proto_field *field) {
    const bool has_bytes = field->type == WIRE_BYTES;
    switch (field->number) {
    case PPROF_SAMPLE_TYPE:
    case PPROF_PERIOD_TYPE:
        return has_bytes && has_shape(field->bytes, PPROF_TYPE_UNIT, 0);
    case PPROF_SAMPLE:
        return has_bytes && has_shape(field->bytes, HIGHEST_FIELD, UINT32_MAX);
    case PPROF_MAPPING:
    case PPROF_FUNCTION:
        return has_bytes && has_shape(field->bytes, HIGHEST_FIELD, 0);
    case PPROF_LOCATION:
        return has_bytes && has_shape(field->bytes, HIGHEST_FIELD, 1U << PPROF_LOCATION_LINE);
    case PPROF_STRING:
        return has_bytes;
    default:
        return field->number <= HIGHEST_FIELD &&
               (field->type == WIRE_VARINT || (has_bytes && field->number >= PPROF_COMMENT));
    }
}

/* The format has no signature. It takes sound fields of two tables, or of one if that fills the head. */
bool pprof_detect(struct text head) {
    struct proto_reader proto = proto_open(head);
    uint32_t tables = 0;
    size_t sound_bytes = 0;
    for (struct proto_field field; proto_next(&proto, &field) && is_sound(&field);) {
        if (field.number == PPROF_STRING && !(tables >> PPROF_STRING & 1) && field.bytes.length)
            return false; /* The first string is empty. */
        tables |= field.number <= PPROF_STRING ? 1U << field.number : 0;
        sound_bytes = (size_t)((const char *)proto.at - head.data);
    }
    return __builtin_popcount(tables) >= 2 ||
           (tables > 1U << PPROF_SAMPLE_TYPE && sound_bytes > IMPORT_HEAD_BYTES / 2);
}

/* ---- Tables ---- */

static struct text file_of(const struct pprof_reader *reader) {
    return (struct text){reader->file.items, reader->file.count};
}

static void warn_of_damage(struct pprof_reader *reader, struct text bytes, const char *cause) {
    model_warn(reader->model, STAT_profile_damaged, bytes.data ? bytes.data - reader->file.items : -1, "%s",
               cause);
}

static void decode(struct pprof_reader *reader, struct proto_message *message, struct text bytes) {
    if (!message_decode(message, bytes))
        warn_of_damage(reader, bytes, "a message is damaged");
}

/* STRING_NONE for an empty one. */
static uint32_t string_at(struct pprof_reader *reader, uint64_t index) {
    if (index >= reader->strings.count) {
        if (index)
            model_warn(reader->model, STAT_profile_damaged, -1, "there is no string %" PRIu64, index);
        return STRING_NONE;
    }
    struct pprof_string *string = &reader->strings.items[index];
    if (string->id == STRING_NONE && string->text.length)
        string->id = model_string(reader->model, string->text);
    return string->id;
}

static uint32_t string_in(struct pprof_reader *reader, const struct proto_message *message, uint32_t number) {
    return string_at(reader, message_uint(message, number));
}

static bool index_field(struct pprof_reader *reader, const struct proto_field *field) {
    if (field->number == PPROF_STRING)
        return vec_push(&reader->strings, (struct pprof_string){field->bytes, STRING_NONE});
    if (field->number < PPROF_MAPPING || field->number > PPROF_FUNCTION)
        return true;
    struct proto_message message;
    decode(reader, &message, field->bytes);
    return map_put(&reader->entry_ids, field->number, message_uint(&message, PPROF_ID),
                   (uint32_t)reader->entries.count) &&
           vec_push(&reader->entries, (struct pprof_entry){field->bytes, NO_ROW, 0});
}

/* Returns how far the file's fields are whole. */
static size_t index_tables(struct pprof_reader *reader) {
    struct proto_reader proto = proto_open(file_of(reader));
    size_t whole = 0;
    for (struct proto_field field; model_ok(reader->model) && proto_next(&proto, &field);) {
        model_require(reader->model, index_field(reader, &field));
        whole = (size_t)((const char *)proto.at - reader->file.items);
    }
    return whole;
}

/* NULL, with a warning, if there is none. */
static struct pprof_entry *entry_of(struct pprof_reader *reader, uint32_t table, uint64_t id) {
    const uint32_t index = map_get(&reader->entry_ids, table, id);
    if (index != MAP_ABSENT)
        return &reader->entries.items[index];
    model_warn(reader->model, STAT_profile_unknown_frame, -1, "there is no %s with the id %" PRIu64,
               table == PPROF_MAPPING    ? "mapping"
               : table == PPROF_LOCATION ? "location"
                                         : "function",
               id);
    return NULL;
}

/* An id of 0 refers to nothing, and gives an empty message. */
static void decode_entry(struct pprof_reader *reader, struct proto_message *message, uint32_t table,
                         uint64_t id) {
    const struct pprof_entry *entry = id ? entry_of(reader, table, id) : NULL;
    message_decode(message, entry ? entry->bytes : (struct text){0});
}

/* ---- Frames ---- */

static void add_frame(struct pprof_reader *reader, struct profile_frame frame, uint32_t binary,
                      struct text line_bytes) {
    struct proto_message line, function;
    decode(reader, &line, line_bytes);
    decode_entry(reader, &function, PPROF_FUNCTION, message_uint(&line, PPROF_LINE_FUNCTION));
    uint32_t name = string_in(reader, &function, PPROF_FUNCTION_NAME);
    if (name == STRING_NONE)
        name = string_in(reader, &function, PPROF_FUNCTION_SYSTEM_NAME);
    frame.name = import_frame_name(reader->model, name, binary, frame.rel_pc, &reader->name);
    frame.source_file = string_in(reader, &function, PPROF_FUNCTION_FILE);
    const uint64_t number = message_uint(&line, PPROF_LINE_NUMBER);
    frame.source_line = number <= INT32_MAX ? (uint32_t)number : 0;
    model_require(reader->model, vec_push(&reader->frames, profile_frame(reader->model, &frame)));
}

/* A location without lines is one frame, known by its address. */
static void resolve_location(struct pprof_reader *reader, struct pprof_entry *entry) {
    struct proto_message location, mapping;
    message_decode(&location, entry->bytes);
    decode_entry(reader, &mapping, PPROF_MAPPING, message_uint(&location, PPROF_LOCATION_MAPPING));
    const uint32_t binary = string_in(reader, &mapping, PPROF_MAPPING_FILE),
                   build_id = string_in(reader, &mapping, PPROF_MAPPING_BUILD_ID);
    const uint64_t address = message_uint(&location, PPROF_LOCATION_ADDRESS);
    struct profile_frame frame = {
        .mapping = binary || build_id ? profile_mapping(reader->model, binary, build_id) : NO_ROW,
        .rel_pc = address ? (int64_t)(address - message_uint(&mapping, PPROF_MAPPING_START) +
                                      message_uint(&mapping, PPROF_MAPPING_OFFSET))
                          : CELL_NULL};
    entry->first_frame = (uint32_t)reader->frames.count;
    struct proto_reader proto = proto_open(entry->bytes);
    struct proto_field line = {0}, next = {0};
    if (proto_find(&proto, PPROF_LOCATION_LINE, &next))
        line = next;
    do {
        frame.inlined = proto_find(&proto, PPROF_LOCATION_LINE, &next);
        add_frame(reader, frame, binary, line.bytes);
        line = next;
    } while (frame.inlined);
    entry->frame_count = (uint32_t)reader->frames.count - entry->first_frame;
}

/* ---- Samples ---- */

static uint32_t callsite_of(struct pprof_reader *reader, struct text sample) {
    struct proto_repeated ids = repeated_open(sample, PPROF_SAMPLE_LOCATION, WIRE_VARINT);
    reader->locations.count = 0;
    for (uint64_t id; repeated_next(&ids, &id);)
        if (!model_require(reader->model, vec_push(&reader->locations, id)))
            return NO_ROW;
    uint32_t callsite = NO_ROW;
    for (size_t i = reader->locations.count; i-- > 0;) {
        struct pprof_entry *location = entry_of(reader, PPROF_LOCATION, reader->locations.items[i]);
        if (location && location->first_frame == NO_ROW)
            resolve_location(reader, location);
        for (uint32_t frame = location ? location->frame_count : 0; frame-- > 0;)
            callsite = profile_callsite(reader->model, callsite,
                                        reader->frames.items[location->first_frame + frame]);
    }
    return callsite;
}

static uint32_t args_of(struct pprof_reader *reader, struct text sample) {
    struct model *model = reader->model;
    struct proto_reader proto = proto_open(sample);
    reader->args.count = 0;
    for (struct proto_field field; proto_find(&proto, PPROF_SAMPLE_LABEL, &field) && model_ok(model);) {
        if (reader->args.count == EVENT_MAX_ARGS) {
            import_warn_too_many_args(model, sample.data - reader->file.items);
            break;
        }
        struct proto_message label;
        decode(reader, &label, field.bytes);
        const uint32_t key = string_in(reader, &label, PPROF_LABEL_KEY);
        const uint32_t text = string_in(reader, &label, PPROF_LABEL_TEXT);
        model_count(model, STAT_profile_field_skipped, !key || message_uint(&label, PPROF_LABEL_UNIT));
        if (key != STRING_NONE)
            model_require(
                model,
                vec_push(&reader->args, (struct arg){model_arg_key(model, key), text ? ARG_STRING : ARG_INT,
                                                     text ? text : message_int(&label, PPROF_LABEL_NUMBER)}));
    }
    if (proto.damaged)
        warn_of_damage(reader, sample, "a sample is damaged");
    return model_ok(model) ? model_arg_set(model, reader->args.items, reader->args.count) : ARGS_NONE;
}

static void add_sample(struct pprof_reader *reader, struct text bytes) {
    struct profile_sample sample = {.ts = CELL_NULL, .utid = NO_ROW, .cpu = NO_ROW};
    struct proto_repeated values = repeated_open(bytes, PPROF_SAMPLE_VALUE, WIRE_VARINT);
    size_t count = 0;
    bool described = false;
    for (uint64_t value; repeated_next(&values, &value); count++) {
        if (!value || (int64_t)value == CELL_NULL || count >= reader->types.count)
            continue;
        if (!described) {
            sample.callsite = callsite_of(reader, bytes);
            sample.args = args_of(reader, bytes);
            described = true;
        }
        sample.type = reader->types.items[count];
        sample.weight = (int64_t)value;
        profile_add_sample(reader->model, &sample);
    }
    if (count != reader->types.count)
        warn_of_damage(reader, bytes, "a sample does not have one value for each of the profile's types");
}

/* ---- The rest ---- */

static void add_text(struct pprof_reader *reader, struct text name, uint64_t index) {
    const uint32_t text = string_at(reader, index);
    if (text != STRING_NONE)
        model_metadata_text(reader->model, name, model_string_text(reader->model, text));
}

static void read_type(struct pprof_reader *reader, struct text bytes) {
    struct model *model = reader->model;
    struct proto_message type;
    decode(reader, &type, bytes);
    uint32_t kind = string_in(reader, &type, PPROF_TYPE_NAME),
             unit = string_in(reader, &type, PPROF_TYPE_UNIT);
    kind = kind != STRING_NONE ? kind : model_string(model, TEXT("samples"));
    reader->last_kind = kind;
    unit = unit != STRING_NONE ? unit : model_string(model, TEXT("count"));
    model_require(model, vec_push(&reader->types, profile_sample_type(model, kind, unit)));
}

static void read_header_field(struct pprof_reader *reader, const struct proto_field *field) {
    struct proto_message type;
    struct proto_reader packed = proto_open(field->bytes);
    switch (field->number) {
    case PPROF_SAMPLE_TYPE:
        read_type(reader, field->bytes);
        break;
    case PPROF_TIME_NANOS:
        model_metadata_int(reader->model, TEXT("time_nanos"), (int64_t)field->value);
        break;
    case PPROF_DURATION_NANOS:
        model_metadata_int(reader->model, TEXT("duration_nanos"), (int64_t)field->value);
        break;
    case PPROF_PERIOD:
        model_metadata_int(reader->model, TEXT("period"), (int64_t)field->value);
        break;
    case PPROF_PERIOD_TYPE:
        decode(reader, &type, field->bytes);
        add_text(reader, TEXT("period_type"), message_uint(&type, PPROF_TYPE_NAME));
        add_text(reader, TEXT("period_unit"), message_uint(&type, PPROF_TYPE_UNIT));
        break;
    case PPROF_DEFAULT_SAMPLE_TYPE:
        reader->preferred_kind = string_at(reader, field->value);
        break;
    case PPROF_COMMENT:
        add_text(reader, TEXT("comment"), field->value);
        for (uint64_t index; proto_varint(&packed, &index);)
            add_text(reader, TEXT("comment"), index);
        break;
    default:
        model_count(reader->model, STAT_profile_field_skipped,
                    field->number > PPROF_STRING && (field->value || field->bytes.length));
    }
}

static void read_whole(struct pprof_reader *reader, struct input *input) {
    for (size_t got = READ_BYTES; got == READ_BYTES; reader->file.count += got) {
        if (!model_require(reader->model, vec_reserve(&reader->file, reader->file.count + READ_BYTES)))
            return;
        got = input_read(input, reader->file.items + reader->file.count, READ_BYTES);
    }
}

static weft_status read_profile(struct pprof_reader *reader, const char *name, weft_error *err) {
    const size_t whole = index_tables(reader);
    const char *cause = whole < reader->file.count ? "this pprof profile is cut short or damaged here" : NULL;
    if (reader->strings.count < 2)
        return error_set(err, WEFT_ERR_FORMAT, name, (int64_t)whole, "%s, before its table of strings",
                         cause ? cause : "this pprof profile ends");
    if (cause)
        model_warn(reader->model, STAT_profile_damaged, (int64_t)whole, "%s", cause);
    struct proto_reader proto = proto_open(file_of(reader));
    for (struct proto_field field; model_ok(reader->model) && proto_next(&proto, &field);)
        read_header_field(reader, &field);
    const uint32_t preferred = reader->preferred_kind ? reader->preferred_kind : reader->last_kind;
    if (preferred != STRING_NONE)
        model_metadata_text(reader->model, TEXT("default_sample_type"),
                            model_string_text(reader->model, preferred));
    proto = proto_open(file_of(reader));
    for (struct proto_field field; model_ok(reader->model) && proto_find(&proto, PPROF_SAMPLE, &field);)
        add_sample(reader, field.bytes);
    return WEFT_OK;
}

weft_status pprof_read(struct input *input, struct model *model, weft_error *err) {
    struct pprof_reader reader = {.model = model};
    reader.file.space = reader.strings.space = reader.entries.space = reader.entry_ids.space =
        reader.types.space = reader.frames.space = reader.locations.space = model_space(model);
    read_whole(&reader, input);
    const weft_status status = model_ok(model) ? read_profile(&reader, input_name(input), err) : WEFT_OK;
    vec_free(&reader.file);
    vec_free(&reader.strings);
    vec_free(&reader.entries);
    map_free(&reader.entry_ids);
    vec_free(&reader.types);
    vec_free(&reader.frames);
    vec_free(&reader.locations);
    vec_free(&reader.args);
    buffer_free(&reader.name);
    return status;
}
