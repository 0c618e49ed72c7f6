/* Debug annotations become flat arguments with Perfetto's keys, such as "debug.box.sides[1]". */
#include "import/perfetto/annotations.h"

#include "import/json/json.h"
#include "import/perfetto/event_args.h"
#include "import/perfetto/sequence.h"
#include "import/perfetto/typed_args.h"

static uint32_t string_value(struct perfetto_reader *reader, struct text text) {
    return model_string(reader->model, text.data ? text : TEXT(""));
}

/* The deprecated NestedValue. */
static void add_nested(struct perfetto_reader *reader, uint32_t path, struct text nested, int depth) {
    struct proto_reader proto = proto_open(nested);
    struct proto_reader keys = proto;
    uint32_t index = 0;
    for (struct proto_field field, key;
         proto_next(&proto, &field) && !event_args_over_limit(reader, depth);) {
        if (field.number == PB_NESTED_VALUES && proto_find(&keys, PB_NESTED_KEYS, &key))
            add_nested(reader, event_args_member(reader, path, string_value(reader, key.bytes)), field.bytes,
                       depth + 1);
        else if (field.number == PB_NESTED_ELEMENTS)
            add_nested(reader, event_args_element(reader, path, index++), field.bytes, depth + 1);
        else if (field.number == PB_NESTED_INT || field.number == PB_NESTED_REAL)
            event_args_add_at(reader, path, field.number == PB_NESTED_INT ? ARG_INT : ARG_REAL,
                              (int64_t)field.value);
        else if (field.number == PB_NESTED_BOOL)
            event_args_add_at(reader, path, ARG_BOOL, field.value != 0);
        else if (field.number == PB_NESTED_STRING)
            event_args_add_at(reader, path, ARG_STRING, string_value(reader, field.bytes));
    }
    reader_check(reader, &proto);
}

static uint32_t interned_value(struct perfetto_reader *reader, uint64_t iid) {
    struct perfetto_memo *memo = memo_for(reader, iid, MEMO_ARG_STRING);
    if (memo_holds(reader, memo, iid, MEMO_ARG_STRING))
        return memo->value;
    const uint32_t id = sequence_string(reader, PB_INTERNED_STRING_VALUES, iid);
    return id ? memo_keep(reader, memo, iid, MEMO_ARG_STRING, id) : STRING_NONE;
}

/* Returns false if the field is no plain value. */
ALWAYS_INLINE bool read_scalar(struct perfetto_reader *reader, const struct proto_field *field,
                               struct arg *arg) {
    arg->bits = (int64_t)field->value;
    switch (field->number) {
    case PB_ANNOTATION_INT:
        arg->type = ARG_INT;
        return true;
    case PB_ANNOTATION_UINT:
        arg->type = ARG_UINT;
        return true;
    case PB_ANNOTATION_REAL:
        arg->type = ARG_REAL;
        return true;
    case PB_ANNOTATION_POINTER:
        arg->type = ARG_POINTER;
        return true;
    case PB_ANNOTATION_BOOL:
        *arg = (struct arg){arg->key, ARG_BOOL, field->value != 0};
        return true;
    case PB_ANNOTATION_STRING:
        *arg = (struct arg){arg->key, ARG_STRING, string_value(reader, field->bytes)};
        return true;
    case PB_ANNOTATION_STRING_IID:
        arg->bits = interned_value(reader, field->value);
        arg->type = arg->bits ? ARG_STRING : ARG_NULL;
        return true;
    default:
        return false;
    }
}

static uint32_t name_of(struct perfetto_reader *reader, struct text annotation) {
    struct proto_reader proto = proto_open(annotation);
    for (struct proto_field field; proto_next(&proto, &field);) {
        if (field.number == PB_ANNOTATION_NAME_IID)
            return sequence_string(reader, PB_INTERNED_ANNOTATION_NAMES, field.value);
        if (field.number == PB_ANNOTATION_NAME)
            return model_string(reader->model, field.bytes);
    }
    return STRING_NONE;
}

static void add_flattened(void *reader, struct arg arg) {
    event_args_add(reader, arg);
}

static void add_json(struct perfetto_reader *reader, uint32_t path, struct text json) {
    if (text_equal(json, TEXT("{}"))) /* Weft's writer fills the gaps in arrays with these. */
        return;
    if (text_equal(json, TEXT("null")))
        event_args_add_at(reader, path, ARG_NULL, 0);
    else if (!json_flatten(reader->model, model_string_text(reader->model, path), json, add_flattened,
                           reader))
        event_args_add_at(reader, path, ARG_STRING, string_value(reader, json));
}

static typed_args_annotation_reader add_below;

/* The value is a message, whose type the annotation names. */
static void add_message(struct perfetto_reader *reader, uint32_t path, struct text annotation, int depth) {
    struct proto_message fields;
    if (!reader_decode(reader, &fields, annotation))
        return;
    const uint32_t type = message_has(&fields, PB_ANNOTATION_TYPE_NAME_IID)
                              ? sequence_string(reader, PB_INTERNED_TYPE_NAMES,
                                                message_uint(&fields, PB_ANNOTATION_TYPE_NAME_IID))
                              : reader_name(reader, &fields, PB_ANNOTATION_TYPE_NAME);
    typed_args_add_message(reader, path, proto_schema_type_id(model_string_text(reader->model, type)),
                           message_text(&fields, PB_ANNOTATION_MESSAGE), depth + 1, add_below);
}

static void add_value(struct perfetto_reader *reader, uint32_t path, struct text annotation, int depth) {
    struct proto_reader proto = proto_open(annotation);
    uint32_t index = 0;
    bool has_message = false;
    struct arg arg = {0};
    for (struct proto_field field; proto_next(&proto, &field) && !event_args_over_limit(reader, depth);) {
        if (read_scalar(reader, &field, &arg))
            event_args_add_at(reader, path, arg.type, arg.bits);
        else if (field.number == PB_ANNOTATION_ENTRIES)
            add_below(reader, path, field.bytes, depth + 1);
        else if (field.number == PB_ANNOTATION_ELEMENTS)
            add_value(reader, event_args_element(reader, path, index++), field.bytes, depth + 1);
        else if (field.number == PB_ANNOTATION_NESTED)
            add_nested(reader, path, field.bytes, depth + 1);
        else if (field.number == PB_ANNOTATION_JSON)
            add_json(reader, path, field.bytes);
        else if (field.number == PB_ANNOTATION_MESSAGE)
            has_message = true;
        else if (field.number != PB_ANNOTATION_NAME && field.number != PB_ANNOTATION_NAME_IID &&
                 field.number != PB_ANNOTATION_TYPE_NAME && field.number != PB_ANNOTATION_TYPE_NAME_IID)
            reader_skip_fields(reader, 1);
    }
    if (has_message && !proto.damaged)
        add_message(reader, path, annotation, depth);
    reader_check(reader, &proto);
}

/* Most annotations are an interned name and then a plain value. */
static bool add_plain(struct perfetto_reader *reader, struct text annotation) {
    struct proto_reader proto = proto_open(annotation);
    struct proto_field name;
    struct proto_field value;
    struct arg arg = {0};
    if (!proto_next_inline(&proto, &name) || name.number != PB_ANNOTATION_NAME_IID ||
        !proto_next_inline(&proto, &value) || proto.at != proto.end || !read_scalar(reader, &value, &arg))
        return false;
    struct perfetto_memo *memo = memo_for(reader, name.value, MEMO_ARG_KEY);
    if (UNLIKELY(!memo_holds(reader, memo, name.value, MEMO_ARG_KEY)))
        memo_keep(reader, memo, name.value, MEMO_ARG_KEY,
                  model_arg_key(reader->model,
                                event_args_member(reader, STRING_NONE, name_of(reader, annotation))));
    event_args_add(reader, (struct arg){memo->value, arg.type, arg.bits});
    return true;
}

static void add_below(struct perfetto_reader *reader, uint32_t path, struct text annotation, int depth) {
    add_value(reader, event_args_member(reader, path, name_of(reader, annotation)), annotation, depth);
}

void annotations_add(struct perfetto_reader *reader, struct text annotation) {
    if (!add_plain(reader, annotation))
        add_below(reader, STRING_NONE, annotation, 0);
}

void annotations_add_typed(struct perfetto_reader *reader, struct text event) {
    typed_args_add(reader, event, add_below);
}
