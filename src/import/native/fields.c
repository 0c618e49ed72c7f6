/* Reads a record's fields: its options, and its arguments, which become flat paths such as "args.a.b[1]". */
#include "import/native/fields.h"

#include <inttypes.h>

#include "base/hash.h"
#include "import/native/identity.h"

#define MAX_ARG_DEPTH 256 /* More than an event can have. */

struct arg_level {
    uint32_t path_bytes;
    int32_t next_index; /* -1 in a dictionary. */
    uint32_t args_before;
};

struct arg_reader {
    struct native *native;
    uint32_t depth;
    struct arg_level levels[MAX_ARG_DEPTH];
};

static struct text key_text(const struct native *native, const struct wire_field *field) {
    if (field->role == ROLE_KEYED_ARG)
        return (struct text){field->key_text, field->key_bytes};
    const uint32_t string = definitions_string_of_id(native, field->key);
    return string == STRING_NONE ? TEXT("") : model_string_text(native->model, string);
}

static void build_path(struct arg_reader *reader, const struct wire_field *field) {
    struct buffer *path = &reader->native->path;
    struct arg_level *level = reader->depth ? &reader->levels[reader->depth - 1] : NULL;
    path->length = level ? MIN(level->path_bytes, path->length) : 0;
    if (level && level->next_index >= 0) {
        buffer_printf(path, "[%" PRId32 "]", level->next_index++);
    } else {
        buffer_add_text(path, level ? TEXT(".") : TEXT("args."));
        buffer_add_text(path, key_text(reader->native, field));
    }
    model_require(reader->native->model, !path->failed);
}

static uint32_t key_of_path(struct native *native) {
    return model_arg_key(native->model, model_string(native->model, buffer_text(&native->path)));
}

static uint32_t key_of_field(struct arg_reader *reader, const struct wire_field *field) {
    struct native *native = reader->native;
    const bool cached =
        reader->depth == 0 && field->role == ROLE_ARG && field->key < native->definitions.count;
    if (cached && definitions_known_key(native, field->key) != NO_ROW)
        return definitions_known_key(native, field->key);
    build_path(reader, field);
    const uint32_t key = key_of_path(native);
    if (cached)
        native->definitions.items[field->key].key = key + 1;
    return key;
}

static struct arg value_of_field(struct native *native, const struct wire_field *field) {
    struct arg arg = fields_scalar(field);
    if (arg.type == ARG_STRING && (arg.bits = definitions_string(native, field)) == STRING_NONE)
        arg.type = ARG_NULL;
    return arg;
}

/* A container with no members is kept as a null, so that it does not vanish. */
static void close_level(struct arg_reader *reader) {
    struct native *native = reader->native;
    const struct arg_level *level = &reader->levels[--reader->depth];
    native->path.length = MIN(level->path_bytes, native->path.length);
    if (native->args.count == level->args_before)
        model_require(native->model, vec_push(&native->args, (struct arg){key_of_path(native), ARG_NULL, 0}));
}

static void read_argument(struct arg_reader *reader, const struct wire_field *field) {
    struct native *native = reader->native;
    if (field->encoding == ENCODING_CLOSE) {
        if (reader->depth > 0)
            close_level(reader);
    } else if (field->encoding == ENCODING_DICT || field->encoding == ENCODING_ARRAY) {
        if (reader->depth == MAX_ARG_DEPTH)
            return;
        build_path(reader, field);
        reader->levels[reader->depth++] =
            (struct arg_level){(uint32_t)native->path.length, field->encoding == ENCODING_ARRAY ? 0 : -1,
                               (uint32_t)native->args.count};
    } else {
        struct arg arg = value_of_field(native, field);
        arg.key = key_of_field(reader, field);
        model_require(native->model, vec_push(&native->args, arg));
    }
}

static void start_args(struct arg_reader *reader, struct native *native) {
    reader->native = native;
    reader->depth = 0;
    native->args.count = 0;
}

bool fields_read_args_alone(struct native *native, struct field_reader fields, struct hash128 digest,
                            uint32_t *set) {
    const uint32_t known = model_find_arg_set(native->model, digest);
    if (known != ARGS_NONE) {
        *set = known;
        return true;
    }
    struct arg_reader reader;
    start_args(&reader, native);
    for (struct wire_field field; fields.at < fields.end;) {
        if (!field_read(&fields, &field) || field.role > ROLE_KEYED_ARG)
            return false;
        read_argument(&reader, &field);
    }
    *set = model_arg_set_by(native->model, digest, native->args.items, native->args.count);
    return true;
}

/* Returns whether the label has changed. */
static bool read_label_part(struct native *native, const struct wire_field *field, struct label *label) {
    if (field->role == ROLE_NAME)
        label->name = definitions_string(native, field);
    else if (field->role == ROLE_CATEGORY)
        label->category = definitions_string(native, field);
    else if (field->role == ROLE_FILE)
        label->source_file = definitions_string(native, field);
    else if (field->role == ROLE_LINE)
        label->source_line = (uint32_t)field->bits;
    else
        return false;
    return true;
}

static void read_option(struct native *native, const struct wire_field *field, struct native_event *event) {
    switch (field->role) {
    case ROLE_TRACK:
        event->track_id = field->bits;
        break;
    case ROLE_TIME:
        event->has_time = true;
        event->ts = (int64_t)field->bits;
        event->clock = field->key;
        break;
    case ROLE_DURATION:
        event->dur = (int64_t)field->bits;
        break;
    case ROLE_ID:
        event->id = field->bits;
        break;
    case ROLE_VALUE:
        event->value = (int64_t)field->bits;
        event->is_real = field->encoding == ENCODING_DOUBLE;
        break;
    case ROLE_UNIT:
        event->unit = definitions_string(native, field);
        break;
    case ROLE_FLOW:
        event->flow_count += model_require(
            native->model, vec_push(&native->flows, (struct native_flow){field->bits, field->key & 3}));
        break;
    case ROLE_PARENT: /* A mutex's owner, which may have no event of its own. */
        if (track_id_class(field->bits) == TRACK_CLASS_THREAD)
            (void)identity_thread_of_track(native, field->bits);
        break;
    default: /* A later version may add roles. */
        break;
    }
}

void fields_read_event(struct native *native, uint32_t site, struct field_reader fields,
                       struct native_event *event) {
    struct model *model = native->model;
    event->details.label = definitions_label(native, site);
    event->first_flow = native->flows.count;
    if (site >= FIRST_DEFINITION_ID && site >= native->definitions.count)
        native_damaged(native, "an event's trace point is not defined");
    struct label label = *label_at(model, event->details.label);
    const struct field_reader all_fields = fields;
    bool relabelled = false, only_args = true;
    uint32_t stack = NO_STACK;
    struct arg_reader reader;
    start_args(&reader, native);
    for (struct wire_field field; fields.at < fields.end;) {
        if (!field_read(&fields, &field)) {
            native_damaged(native, "an event's fields are cut short");
            break;
        }
        only_args &= field.role <= ROLE_KEYED_ARG;
        if (field.role <= ROLE_KEYED_ARG)
            read_argument(&reader, &field);
        else if (field.role == ROLE_STACK && field.text)
            stack = code_stack(&native->code, model, (struct text){field.text, field.text_bytes});
        else if (read_label_part(native, &field, &label))
            relabelled = true;
        else
            read_option(native, &field, event);
    }
    if (relabelled)
        event->details.label =
            model_label_at(model, label.category, label.name, label.source_file, label.source_line);
    event->details.label = code_label_with_stack(&native->code, model, event->details.label, stack);
    if (!only_args || native->args.count == 0) {
        event->details.args = model_arg_set(model, native->args.items, native->args.count);
        return;
    }
    /* The same set as a whole slice with these fields gets. */
    const struct hash128 digest = fields_set_digest(native, fields_hash(all_fields));
    event->details.args = model_arg_set_by(model, digest, native->args.items, native->args.count);
}

static void add_metadata(struct native *native, struct text name, struct arg value) {
    struct buffer text = {0};
    double real;
    memcpy(&real, &value.bits, sizeof real);
    if (value.type == ARG_STRING)
        buffer_add_text(&text, model_string_text(native->model, (uint32_t)value.bits));
    else if (value.type == ARG_REAL)
        buffer_add_real(&text, real);
    else if (value.bits < 0 && value.type != ARG_INT)
        buffer_printf(&text, "%" PRIu64, (uint64_t)value.bits);
    if (text.length > 0 || value.type == ARG_STRING || value.type == ARG_NULL)
        model_metadata_text(native->model, name, buffer_text(&text));
    else
        model_metadata_int(native->model, name, value.bits);
    model_require(native->model, !text.failed);
    buffer_free(&text);
}

void fields_read_metadata(struct native *native, struct field_reader fields) {
    struct arg_reader reader;
    start_args(&reader, native);
    for (struct wire_field field; field_read(&fields, &field);) {
        if (field.role > ROLE_KEYED_ARG)
            continue;
        if (field_is_bracket(&field)) {
            read_argument(&reader, &field);
            continue;
        }
        build_path(&reader, &field);
        const size_t prefix = MIN(strlen("args."), native->path.length);
        const struct text path = buffer_text(&native->path);
        add_metadata(native, (struct text){path.data + prefix, path.length - prefix},
                     value_of_field(native, &field));
    }
}
