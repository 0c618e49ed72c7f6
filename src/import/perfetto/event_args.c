/* Each path is built once, and then found by its parent and its last step. */
#include "import/perfetto/event_args.h"

#define MAX_NESTING 64
#define ELEMENT_BIT ((uint64_t)1 << 32)

void event_args_add_at(struct perfetto_reader *reader, uint32_t path, enum arg_type type, int64_t bits) {
    event_args_add(reader, (struct arg){model_arg_key(reader->model, path), type, bits});
}

void event_args_add_named(struct perfetto_reader *reader, struct text path, enum arg_type type,
                          int64_t bits) {
    if (type != ARG_STRING || bits != STRING_NONE)
        event_args_add_at(reader, model_string(reader->model, path), type, bits);
}

uint32_t event_args_take(struct perfetto_reader *reader) {
    const size_t count = reader->args.count;
    reader->args.count = 0;
    return count ? model_arg_set(reader->model, reader->args.items, count) : ARGS_NONE;
}

/* `step` is a name's string id, or an index with ELEMENT_BIT. */
static uint32_t path_below(struct perfetto_reader *reader, uint32_t parent, uint64_t step) {
    struct model *model = reader->model;
    uint32_t path = map_get(&reader->paths, parent, step);
    if (path != MAP_ABSENT)
        return path;
    struct buffer *text = &reader->scratch;
    text->length = 0;
    buffer_add_text(text, parent ? model_string_text(model, parent) : TEXT("debug"));
    if (step & ELEMENT_BIT) {
        buffer_printf(text, "[%u]", (uint32_t)step);
    } else {
        const struct text name = model_string_text(model, (uint32_t)step);
        buffer_add_char(text, '.');
        for (size_t i = 0; i < name.length; i++)
            buffer_add_char(
                text, name.data[i] == '.' || name.data[i] == '[' || name.data[i] == ']' ? '_' : name.data[i]);
    }
    path = model_string(model, buffer_text(text));
    model_require(model, map_put(&reader->paths, parent, step, path));
    return path;
}

uint32_t event_args_member(struct perfetto_reader *reader, uint32_t path, uint32_t name) {
    return path_below(reader, path, name);
}

uint32_t event_args_element(struct perfetto_reader *reader, uint32_t path, uint32_t index) {
    return path_below(reader, path, ELEMENT_BIT | index);
}

bool event_args_over_limit(struct perfetto_reader *reader, int depth) {
    if (depth > MAX_NESTING)
        READER_WARN(reader, bad_event, "an argument nests more than %d deep", MAX_NESTING);
    return depth > MAX_NESTING || event_args_full(reader);
}
