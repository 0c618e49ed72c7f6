/* A call stack refers to frames, a frame to a mapping, and all to strings. Each is worked out when a sample
 * first needs it. */
#include "import/perfetto/stacks.h"

#include <inttypes.h>

#include "import/frame_name.h"

#define RAW_BUILD_ID_BYTES 20
#define INLINED_SCOPE ((uint64_t)1 << 32) /* With a node: the scope of the nodes that are put before it. */

void stacks_init(struct perfetto_reader *reader) {
    struct perfetto_profile_state *state = &reader->profile;
    frame_tree_init(&state->tree, reader->model);
    state->bytes.space = state->entries.space = state->binaries.space = state->frames.space =
        state->frame_ids.space = state->nodes.space = state->symbols.space = state->symbol_ids.space =
            state->dumped.space = state->heap_totals.space = state->heap_total_ids.space =
                model_space(reader->model);
}

/* ---- Entries ---- */

bool stacks_intern(struct perfetto_reader *reader, uint32_t field, struct text entry) {
    if ((field < PB_INTERNED_FUNCTION_NAMES || field > PB_INTERNED_CALLSTACKS) &&
        (field < PB_INTERNED_BUILD_IDS || field > PB_INTERNED_MAPPINGS) &&
        (field < PB_INTERNED_TASK_CONTEXTS || field > PB_INTERNED_COUNTER_DESCRIPTORS))
        return false;
    struct perfetto_profile_state *state = &reader->profile;
    struct proto_message message;
    const struct perfetto_entry kept = {.start = state->bytes.count, .length = entry.length};
    if (entry.length && reader_decode(reader, &message, entry) &&
        model_require(reader->model,
                      vec_reserve(&state->bytes, kept.start + kept.length) &&
                          vec_push(&state->entries, kept) &&
                          map_put(&reader->sequence->interned, message_uint(&message, PB_INTERNED_IID), field,
                                  (uint32_t)state->entries.count - 1))) {
        memcpy(state->bytes.items + kept.start, entry.data, entry.length);
        state->bytes.count += entry.length;
    }
    return true;
}

/* NULL if there is none. An iid of 0 may stand for none, and is then no fault. */
static struct perfetto_entry *find_entry(struct perfetto_reader *reader, uint32_t field, uint64_t iid) {
    const uint32_t index = map_get(&reader->sequence->interned, iid, field);
    if (index != MAP_ABSENT)
        return &reader->profile.entries.items[index];
    if (iid)
        READER_WARN(reader, unknown_iid, "sequence %u has not interned %" PRIu64 " in field %u",
                    reader->sequence->id, iid, field);
    return NULL;
}

static struct text bytes_of(const struct perfetto_reader *reader, const struct perfetto_entry *entry) {
    return entry ? (struct text){reader->profile.bytes.items + entry->start, entry->length}
                 : (struct text){0};
}

struct text stacks_entry(struct perfetto_reader *reader, uint32_t field, uint64_t iid) {
    return bytes_of(reader, find_entry(reader, field, iid));
}

static struct text interned_text(struct perfetto_reader *reader, uint32_t field, uint64_t iid) {
    struct proto_message message;
    message_decode(&message, stacks_entry(reader, field, iid));
    return message_text(&message, PB_INTERNED_TEXT);
}

static uint32_t string_of(struct perfetto_reader *reader, struct text text) {
    return text.length ? model_string(reader->model, text) : STRING_NONE;
}

/* What `resolve` makes of the entry, which is worked out once; or NO_ROW. */
static uint32_t resolved(struct perfetto_reader *reader, uint32_t field, uint64_t iid,
                         uint32_t (*resolve)(struct perfetto_reader *, struct text)) {
    struct perfetto_entry *entry = find_entry(reader, field, iid);
    if (entry && !entry->is_resolved) {
        entry->resolved = resolve(reader, bytes_of(reader, entry));
        entry->is_resolved = true;
    }
    return entry ? entry->resolved : NO_ROW;
}

/* ---- Frames ---- */

/* Most writers give its bytes. Chrome and Go have longer ones, which are text already. */
static uint32_t build_id_of(struct perfetto_reader *reader, struct text id) {
    bool is_text = id.length > RAW_BUILD_ID_BYTES;
    for (size_t i = 0; i < id.length; i++)
        is_text &= id.data[i] > ' ' && id.data[i] <= '~';
    reader->scratch.length = 0;
    buffer_add_hex(&reader->scratch, id);
    return string_of(reader, is_text ? id : buffer_text(&reader->scratch));
}

/* A path comes in parts, each of which has a slash before it. Weft writes it whole. */
static uint32_t resolve_binary(struct perfetto_reader *reader, struct text bytes) {
    struct proto_message mapping;
    message_decode(&mapping, bytes);
    struct perfetto_binary binary = {
        .build_id = build_id_of(reader, interned_text(reader, PB_INTERNED_BUILD_IDS,
                                                      message_uint(&mapping, PB_MAPPING_BUILD_ID)))};
    struct buffer *path = &reader->scratch;
    path->length = 0;
    struct proto_repeated parts = repeated_open(bytes, PB_MAPPING_PATH, WIRE_VARINT);
    for (uint64_t iid; path->length <= STRING_MAX_BYTES && repeated_next(&parts, &iid);) {
        const struct text part = interned_text(reader, PB_INTERNED_MAPPING_PATHS, iid);
        if (part.length && !reader->profile.has_whole_paths && (path->length || part.data[0] != '/'))
            buffer_add_char(path, '/');
        buffer_add_text(path, part);
    }
    binary.path = string_of(reader, buffer_text(path));
    return model_require(reader->model, vec_push(&reader->profile.binaries, binary))
               ? (uint32_t)reader->profile.binaries.count - 1
               : NO_ROW;
}

/* Equal frames share a number, whichever sequences they come on. */
static uint32_t number_of_frame(struct perfetto_reader *reader, const struct perfetto_stack_frame *frame) {
    struct perfetto_profile_state *state = &reader->profile;
    const int64_t parts[] = {frame->known.name,        frame->known.rel_pc, frame->known.source_file,
                             frame->known.source_line, frame->binary.path,  frame->binary.build_id};
    const struct hash128 hash = hash_bytes_wide(parts, sizeof parts);
    uint32_t *number = map_slot(&state->frame_ids, hash.low, hash.high);
    if (!number) {
        model_fail_space(reader->model);
        return NO_ROW;
    }
    if (*number == MAP_ABSENT && model_require(reader->model, vec_push(&state->frames, *frame)))
        *number = (uint32_t)state->frames.count - 1;
    return *number;
}

static uint32_t string_in(struct perfetto_reader *reader, const struct proto_message *message,
                          uint32_t number, uint32_t field) {
    return message_has(message, number)
               ? string_of(reader, interned_text(reader, field, message_uint(message, number)))
               : STRING_NONE;
}

static uint32_t resolve_frame(struct perfetto_reader *reader, struct text bytes) {
    struct proto_message message;
    message_decode(&message, bytes);
    struct perfetto_stack_frame frame = {0};
    frame.known.name = string_in(reader, &message, PB_FRAME_NAME, PB_INTERNED_FUNCTION_NAMES);
    frame.known.source_file = string_in(reader, &message, PB_FRAME_SOURCE_PATH, PB_INTERNED_SOURCE_PATHS);
    frame.known.source_line = (uint32_t)message_uint(&message, PB_FRAME_LINE);
    frame.known.rel_pc =
        message_has(&message, PB_FRAME_REL_PC) ? message_int(&message, PB_FRAME_REL_PC) : CELL_NULL;
    const uint32_t binary =
        resolved(reader, PB_INTERNED_MAPPINGS, message_uint(&message, PB_FRAME_MAPPING), resolve_binary);
    if (binary != NO_ROW)
        frame.binary = reader->profile.binaries.items[binary];
    return number_of_frame(reader, &frame);
}

/* ---- Stacks ---- */

static uint32_t stack_with(struct perfetto_reader *reader, uint32_t parent, uint32_t frame) {
    struct perfetto_profile_state *state = &reader->profile;
    if (frame == NO_ROW)
        return parent;
    const size_t known = state->tree.nodes.count;
    const uint32_t node = frame_tree_node(&state->tree, parent, frame);
    if (state->tree.nodes.count > known) {
        frame_tree_set_parent(&state->tree, node, parent);
        model_require(reader->model, vec_push(&state->nodes, (struct perfetto_stack_node){node, frame}));
    }
    return node;
}

static uint32_t resolve_stack(struct perfetto_reader *reader, struct text bytes) {
    struct proto_repeated frames = repeated_open(bytes, PB_CALLSTACK_FRAMES, WIRE_VARINT);
    uint32_t node = NO_ROW;
    for (uint64_t iid; repeated_next(&frames, &iid);)
        node = stack_with(reader, node, resolved(reader, PB_INTERNED_FRAMES, iid, resolve_frame));
    return node;
}

uint32_t stacks_of_iid(struct perfetto_reader *reader, uint64_t iid) {
    return resolved(reader, PB_INTERNED_CALLSTACKS, iid, resolve_stack);
}

static struct perfetto_symbol decode_line(struct perfetto_reader *reader, struct text bytes) {
    struct proto_message line;
    reader_decode(reader, &line, bytes);
    struct perfetto_symbol symbol = {.name = reader_name(reader, &line, PB_LINE_FUNCTION)};
    symbol.source_file = reader_name(reader, &line, PB_LINE_FILE);
    symbol.source_line = (uint32_t)message_uint(&line, PB_LINE_NUMBER);
    return symbol;
}

uint32_t stacks_of_inline(struct perfetto_reader *reader, struct text callstack) {
    struct proto_reader proto = proto_open(callstack);
    uint32_t node = NO_ROW;
    for (struct proto_field field; proto_find(&proto, PB_INLINE_FRAMES, &field);) {
        const struct perfetto_symbol line = decode_line(reader, field.bytes);
        const struct perfetto_stack_frame frame = {
            .known = {line.name, NO_ROW, CELL_NULL, line.source_file, line.source_line}};
        node = stack_with(reader, node, number_of_frame(reader, &frame));
    }
    reader_check(reader, &proto);
    return node;
}

/* ---- Symbols ---- */

static uint64_t key_of_binary(struct perfetto_binary binary) {
    return binary.build_id != STRING_NONE ? binary.build_id : (uint64_t)binary.path << 32;
}

static void read_address(struct perfetto_reader *reader, struct perfetto_binary binary, struct text bytes) {
    struct perfetto_profile_state *state = &reader->profile;
    const uint32_t first = (uint32_t)state->symbols.count;
    struct proto_message address;
    reader_decode(reader, &address, bytes);
    struct proto_reader proto = proto_open(bytes);
    for (struct proto_field field; proto_find(&proto, PB_ADDRESS_LINES, &field);) {
        struct perfetto_symbol symbol = decode_line(reader, field.bytes);
        symbol.inlined = true;
        model_require(reader->model, vec_push(&state->symbols, symbol));
    }
    if (state->symbols.count == first)
        return;
    vec_last(&state->symbols)->inlined = false;
    model_require(reader->model, map_put(&state->symbol_ids, key_of_binary(binary),
                                         message_uint(&address, PB_ADDRESS_VALUE), first));
}

void stacks_read_symbols(struct perfetto_reader *reader, struct text module) {
    struct proto_message message;
    reader_decode(reader, &message, module);
    struct perfetto_binary binary = {.path = reader_name(reader, &message, PB_MODULE_PATH)};
    binary.build_id = build_id_of(reader, message_text(&message, PB_MODULE_BUILD_ID));
    struct proto_reader proto = proto_open(module);
    for (struct proto_field field; proto_find(&proto, PB_MODULE_ADDRESSES, &field);)
        read_address(reader, binary, field.bytes);
}

/* ---- The end of the file ---- */

/* The innermost function at the frame's address, or NULL. */
static const struct perfetto_symbol *symbol_of(const struct perfetto_profile_state *state,
                                               const struct perfetto_stack_frame *frame) {
    const uint64_t address = (uint64_t)frame->known.rel_pc;
    uint32_t index = map_get(&state->symbol_ids, key_of_binary(frame->binary), address);
    if (index == MAP_ABSENT)
        index = map_get(&state->symbol_ids,
                        key_of_binary((struct perfetto_binary){.path = frame->binary.path}), address);
    return index != MAP_ABSENT ? &state->symbols.items[index] : NULL;
}

static uint32_t add_frame(struct perfetto_reader *reader, const struct perfetto_stack_frame *frame,
                          const struct perfetto_symbol *symbol) {
    struct profile_frame known = frame->known;
    if (symbol) {
        known.name = symbol->name != STRING_NONE ? symbol->name : known.name;
        known.source_file = symbol->source_file;
        known.source_line = symbol->source_line;
        known.inlined = symbol->inlined;
    }
    known.name =
        import_frame_name(reader->model, known.name, frame->binary.path, known.rel_pc, &reader->scratch);
    known.mapping = frame->binary.path != STRING_NONE || frame->binary.build_id != STRING_NONE
                        ? profile_mapping(reader->model, frame->binary.path, frame->binary.build_id)
                        : NO_ROW;
    return profile_frame(reader->model, &known);
}

/* The functions that the innermost was inlined into go between the node and its parent. */
static void define_node(struct perfetto_reader *reader, struct perfetto_stack_node stack) {
    struct frame_tree *tree = &reader->profile.tree;
    const struct perfetto_stack_frame *frame = &reader->profile.frames.items[stack.frame];
    const struct perfetto_symbol *symbol = symbol_of(&reader->profile, frame);
    const uint32_t parent = tree->nodes.items[stack.node].parent;
    uint32_t node = stack.node;
    frame_tree_define(tree, node, add_frame(reader, frame, symbol));
    for (uint64_t depth = 0; symbol && symbol->inlined; depth++) {
        const uint32_t outer = frame_tree_node(tree, INLINED_SCOPE | stack.node, depth);
        frame_tree_define(tree, outer, add_frame(reader, frame, ++symbol));
        frame_tree_set_parent(tree, node, outer);
        node = outer;
    }
    frame_tree_set_parent(tree, node, parent);
}

void stacks_finish(struct perfetto_reader *reader) {
    struct perfetto_profile_state *state = &reader->profile;
    for (size_t i = 0; i < state->nodes.count && model_ok(reader->model); i++)
        define_node(reader, state->nodes.items[i]);
    frame_tree_finish(&state->tree);
    frame_tree_free(&state->tree);
    vec_free(&state->bytes);
    vec_free(&state->entries);
    vec_free(&state->binaries);
    vec_free(&state->frames);
    map_free(&state->frame_ids);
    vec_free(&state->nodes);
    vec_free(&state->symbols);
    map_free(&state->symbol_ids);
    vec_free(&state->dumped);
    vec_free(&state->heap_totals);
    map_free(&state->heap_total_ids);
    map_free(&state->timebase_counts);
    vec_free(&state->last_counts);
}
