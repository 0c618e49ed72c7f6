/* These objects are few beside a trace's other events, so they are read again here, by the plain reader. */
#include "import/json/stacks.h"

/* The scopes of nodes, apart from V8's, which count from 1. */
#define LISTED_FRAMES 0
#define INLINE_FRAMES ((uint64_t)1 << 63) /* With the parent node. The id is then a name. */

void json_stacks_init(struct json_stacks *stacks, struct model *model) {
    *stacks = (struct json_stacks){0};
    frame_tree_init(&stacks->tree, model);
    v8_profiles_init(&stacks->v8, &stacks->tree);
}

void json_stacks_close(struct json_stacks *stacks) {
    v8_profiles_finish(&stacks->v8);
    frame_tree_finish(&stacks->tree);
    v8_profiles_free(&stacks->v8);
    frame_tree_free(&stacks->tree);
    json_reader_free(&stacks->reader);
}

static void report(struct json_stacks *stacks) {
    json_reader_report(&stacks->reader, stacks->tree.model, STAT_json_syntax_error, STAT_json_field_skipped);
}

/* 7 and "7" are one id. */
static uint32_t listed_node(struct json_stacks *stacks, struct text id) {
    return id.data ? frame_tree_node(&stacks->tree, LISTED_FRAMES, hash_bytes(id.data, id.length, 0))
                   : NO_ROW;
}

static uint32_t inline_node(struct json_stacks *stacks, uint32_t parent, uint32_t name) {
    const uint32_t node = frame_tree_node(&stacks->tree, INLINE_FRAMES | parent, name);
    frame_tree_define(&stacks->tree, node, profile_frame_named(stacks->tree.model, name));
    frame_tree_set_parent(&stacks->tree, node, parent);
    return node;
}

/* Reads the member "sf" or "stack", whose first frame is the root. Returns false for any other. */
static bool read_stack(struct json_stacks *stacks, uint32_t *node) {
    struct json_reader *reader = &stacks->reader;
    if (json_key_is(reader, "sf")) {
        *node = listed_node(stacks, json_take_text(reader));
        return true;
    }
    if (!json_key_is(reader, "stack"))
        return false;
    *node = NO_ROW;
    for (bool in = json_enter_array(reader); in && json_next_element(reader);) {
        const uint32_t name = model_string(stacks->tree.model, json_take_text(reader));
        if (name != STRING_NONE)
            *node = inline_node(stacks, *node, name);
    }
    return true;
}

void json_stacks_add_frame(struct json_stacks *stacks, struct text member, int64_t offset) {
    struct model *model = stacks->tree.model;
    struct json_reader *reader = &stacks->reader;
    json_reader_reset(reader, member, offset);
    const uint32_t node = json_next_member(reader) ? listed_node(stacks, buffer_text(&reader->key)) : NO_ROW;
    struct profile_frame frame = {.mapping = NO_ROW, .rel_pc = CELL_NULL};
    for (bool in = json_enter_object(reader); in && json_next_member(reader);) {
        if (json_key_is(reader, "name")) {
            frame.name = model_string(model, json_take_text(reader));
        } else if (json_key_is(reader, "parent")) {
            frame_tree_set_parent(&stacks->tree, node, listed_node(stacks, json_take_text(reader)));
        } else if (json_key_is(reader, "category")) { /* The format has it for the binary or the library. */
            const struct text category = json_take_text(reader);
            if (category.length)
                frame.mapping = profile_mapping(model, model_string(model, category), STRING_NONE);
        } else if (json_key_is(reader, "line")) {
            const int64_t line = json_take_scaled(reader, 0, 0);
            frame.source_line = line > 0 && line <= INT32_MAX ? (uint32_t)line : 0;
        } else {
            json_skip(reader);
        }
    }
    frame_tree_define(&stacks->tree, node, profile_frame(model, &frame));
    report(stacks);
}

/* What a sample says of itself. Numbers that it does not give are CELL_NULL. */
struct written_sample {
    int64_t ts, weight, pid, tid, cpu;
    uint32_t name, thread_name, node;
};

static void read_sample(struct json_stacks *stacks, struct written_sample *sample, bool is_event) {
    struct json_reader *reader = &stacks->reader;
    for (bool in = json_enter_object(reader); in && json_next_member(reader);) {
        int64_t *number = json_key_is(reader, "weight") ? &sample->weight
                          : json_key_is(reader, "pid")  ? &sample->pid
                          : json_key_is(reader, "tid")  ? &sample->tid
                          : json_key_is(reader, "cpu")  ? &sample->cpu
                                                        : NULL;
        if (number)
            *number = json_take_scaled(reader, 0, CELL_NULL);
        else if (json_key_is(reader, "ts"))
            sample->ts = json_take_scaled(reader, 3, CELL_NULL);
        else if (json_key_is(reader, "name"))
            sample->name = model_string(stacks->tree.model, json_take_text(reader));
        else if (json_key_is(reader, "comm"))
            sample->thread_name = model_string(stacks->tree.model, json_take_text(reader));
        else if (is_event && json_key_is(reader, "ph"))
            json_ignore(reader);
        else if (!read_stack(stacks, &sample->node))
            json_skip(reader);
    }
}

/* The section's samples seldom give a pid, so the tid alone must find the thread. */
static uint32_t thread_of_sample(struct model *model, const struct written_sample *sample) {
    const int64_t tid = sample->tid != CELL_NULL ? sample->tid : 0;
    if (sample->pid == CELL_NULL && tid != 0)
        return thread_of_tid(model, tid);
    return thread_of_pair(model, process_of_pid(model, sample->pid != CELL_NULL ? sample->pid : 0), tid);
}

void json_stacks_add_sample(struct json_stacks *stacks, struct text object, int64_t offset, uint32_t utid) {
    struct model *model = stacks->tree.model;
    struct written_sample written = {CELL_NULL, CELL_NULL, CELL_NULL, CELL_NULL, CELL_NULL, .node = NO_ROW};
    json_reader_reset(&stacks->reader, object, offset);
    read_sample(stacks, &written, utid != NO_ROW);
    report(stacks);
    if (stacks->reader.cause)
        return;
    if (written.ts == CELL_NULL) {
        model_warn(model, STAT_json_samples_skipped, offset, "a sample has no \"ts\"");
        return;
    }
    const bool weighed = written.weight != CELL_NULL, named = model_string_text(model, written.name).length;
    struct profile_sample sample = {
        .ts = written.ts,
        .weight = weighed ? written.weight : WEIGHT_UNTIL_NEXT,
        .type = import_sample_type(model, "cpu", weighed ? "count" : "nanoseconds"),
        .callsite =
            written.node == NO_ROW && named ? inline_node(stacks, NO_ROW, written.name) : written.node,
        .utid = utid != NO_ROW ? utid : thread_of_sample(model, &written),
        .cpu = written.cpu >= 0 && written.cpu <= UINT16_MAX ? (uint32_t)written.cpu : NO_ROW};
    if (named) {
        const uint32_t key = model_arg_key(model, model_string(model, TEXT("name")));
        sample.args = model_arg_set(model, &(struct arg){key, ARG_STRING, written.name}, 1);
    }
    if (thread_at(model, sample.utid)->name == STRING_NONE)
        thread_at(model, sample.utid)->name = written.thread_name;
    frame_tree_add_sample(&stacks->tree, &sample);
}

/* Leaves the reader at the value of the object's member with this name, if it has one. */
static bool find_member(struct json_reader *reader, const char *name) {
    for (bool in = json_enter_object(reader); in && json_next_member(reader); json_ignore(reader))
        if (json_key_is(reader, name))
            return true;
    return false;
}

void json_stacks_add_v8_event(struct json_stacks *stacks, struct text event, int64_t offset, uint64_t id,
                              uint32_t utid, int64_t ts) {
    struct json_reader *reader = &stacks->reader;
    json_reader_reset(reader, event, offset);
    /* Chrome ends some profiles with a chunk that has nothing in it. */
    if (find_member(reader, "args") && find_member(reader, "data"))
        v8_profiles_read(&stacks->v8, reader, id, thread_at(stacks->tree.model, utid)->upid, utid, ts);
    report(stacks);
}

uint32_t json_stacks_label(struct json_stacks *stacks, struct text event, int64_t offset, uint32_t label) {
    struct json_reader *reader = &stacks->reader;
    uint32_t node = NO_ROW;
    json_reader_reset(reader, event, offset);
    for (bool in = json_enter_object(reader); in && json_next_member(reader);)
        if (!read_stack(stacks, &node))
            json_ignore(reader);
    report(stacks);
    return frame_tree_label(&stacks->tree, label, node);
}
