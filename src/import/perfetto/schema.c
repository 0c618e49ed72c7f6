/* Reads descriptors. Each function returns false at damage. A later description of a field wins. */
#include "import/perfetto/schema.h"

#define MAX_SCOPE_NESTING 32

/* A file and a message hold the same things, under different numbers. */
struct scope_layout {
    uint32_t name, fields, messages, enums, extensions;
};

static const struct scope_layout file_layout = {PROTO_FILE_PACKAGE, 0, PROTO_FILE_MESSAGES, PROTO_FILE_ENUMS,
                                                PROTO_FILE_EXTENSIONS};
static const struct scope_layout message_layout = {PROTO_MESSAGE_NAME, PROTO_MESSAGE_FIELDS,
                                                   PROTO_MESSAGE_MESSAGES, PROTO_MESSAGE_ENUMS,
                                                   PROTO_MESSAGE_EXTENSIONS};

uint64_t proto_schema_type_id(struct text name) {
    return hash_bytes(name.data, name.length, 0);
}

/* Adds the name in this field to the scope, and returns the type that the scope then stands for. */
static uint64_t enter_scope(struct proto_schema *schema, struct text bytes, uint32_t name_field) {
    struct proto_reader proto = proto_open(bytes);
    struct proto_field name;
    if (proto_find(&proto, name_field, &name) && name.bytes.length) {
        buffer_add_char(&schema->scope, '.');
        buffer_add_text(&schema->scope, name.bytes);
    }
    return proto_schema_type_id(buffer_text(&schema->scope));
}

static bool add_field(struct proto_schema *schema, struct model *model, uint64_t owner, struct text bytes) {
    struct proto_message field;
    if (!message_decode(&field, bytes) || !message_text(&field, PROTO_FIELD_NAME).length ||
        message_uint(&field, PROTO_FIELD_TYPE) > PROTO_SINT64)
        return false;
    if (message_has(&field, PROTO_FIELD_EXTENDEE))
        owner = proto_schema_type_id(message_text(&field, PROTO_FIELD_EXTENDEE));
    const struct proto_schema_field added = {
        model_string(model, message_text(&field, PROTO_FIELD_NAME)),
        (enum proto_type)message_uint(&field, PROTO_FIELD_TYPE),
        message_uint(&field, PROTO_FIELD_LABEL) == PROTO_LABEL_REPEATED,
        proto_schema_type_id(message_text(&field, PROTO_FIELD_TYPE_NAME))};
    const uint64_t number = message_uint(&field, PROTO_FIELD_NUMBER);
    const uint32_t index = map_get(&schema->field_ids, owner, number);
    if (index != MAP_ABSENT)
        schema->fields.items[index] = added;
    else
        model_require(model, vec_push(&schema->fields, added) && map_put(&schema->field_ids, owner, number,
                                                                         (uint32_t)schema->fields.count - 1));
    return true;
}

static bool add_enum(struct proto_schema *schema, struct model *model, struct text bytes) {
    const size_t outer_length = schema->scope.length;
    const uint64_t type_id = enter_scope(schema, bytes, PROTO_ENUM_NAME);
    schema->scope.length = outer_length;
    struct proto_reader proto = proto_open(bytes);
    struct proto_message value;
    for (struct proto_field field; proto_find(&proto, PROTO_ENUM_VALUES, &field);) {
        if (!message_decode(&value, field.bytes))
            return false;
        model_require(model, map_put(&schema->enum_names, type_id,
                                     (uint32_t)message_int32(&value, PROTO_VALUE_NUMBER),
                                     model_string(model, message_text(&value, PROTO_VALUE_NAME))));
    }
    return !proto.damaged;
}

static bool add_scope(struct proto_schema *schema, struct model *model, struct text bytes, int depth) {
    const struct scope_layout *layout = depth ? &message_layout : &file_layout;
    const size_t outer_length = schema->scope.length;
    const uint64_t type_id = enter_scope(schema, bytes, layout->name);
    struct proto_reader proto = proto_open(bytes);
    bool sound = depth <= MAX_SCOPE_NESTING;
    for (struct proto_field field; sound && proto_next(&proto, &field);) {
        if (field.number == layout->fields || field.number == layout->extensions)
            sound = add_field(schema, model, type_id, field.bytes);
        else if (field.number == layout->messages)
            sound = add_scope(schema, model, field.bytes, depth + 1);
        else if (field.number == layout->enums)
            sound = add_enum(schema, model, field.bytes);
    }
    schema->scope.length = outer_length;
    return sound && !proto.damaged;
}

bool proto_schema_add(struct proto_schema *schema, struct model *model, struct text files) {
    struct proto_reader proto = proto_open(files);
    bool sound = true;
    for (struct proto_field file; sound && proto_find(&proto, PROTO_SET_FILES, &file);)
        sound = add_scope(schema, model, file.bytes, 0);
    model_require(model, !schema->scope.failed);
    return sound && !proto.damaged;
}

void proto_schema_free(struct proto_schema *schema) {
    vec_free(&schema->fields);
    map_free(&schema->field_ids);
    map_free(&schema->enum_names);
    buffer_free(&schema->scope);
}

const struct proto_schema_field *proto_schema_field(const struct proto_schema *schema, uint64_t type_id,
                                                    uint32_t number) {
    const uint32_t index = map_get(&schema->field_ids, type_id, number);
    return index == MAP_ABSENT ? NULL : &schema->fields.items[index];
}

uint32_t proto_schema_enum_name(const struct proto_schema *schema, uint64_t type_id, int32_t value) {
    const uint32_t name = map_get(&schema->enum_names, type_id, (uint32_t)value);
    return name == MAP_ABSENT ? STRING_NONE : name;
}
