/* A profile is a tree of nodes, a list of sampled nodes and a list of their times. Nodes name their children
 * in a whole profile, and their parent in a chunk. The oldest profiles nest them, under "head". */
#include "import/json/v8_profile.h"

#define MICROSECOND_DIGITS 3
#define NESTING_MAX_DEPTH 1000
#define NO_ID INT64_MIN

/* One call of v8_profiles_read. */
struct v8_reading {
    struct v8_profiles *profiles;
    struct json_reader *reader;
    struct model *model;
    struct v8_chunk chunk;
    int64_t start_ts, end_ts;
    bool has_head;
    VEC(uint32_t) children; /* Of the nodes being read, whose own ids may come after. */
};

void v8_profiles_init(struct v8_profiles *profiles, struct frame_tree *tree) {
    *profiles = (struct v8_profiles){.tree = tree, .chunk_order.arena = model_arena(tree->model)};
    profiles->profiles.space = profiles->profile_ids.space = profiles->chunks.space =
        profiles->sampled_nodes.space = profiles->times.space = profiles->hits.space =
            model_space(tree->model);
}

void v8_profiles_free(struct v8_profiles *profiles) {
    vec_free(&profiles->profiles);
    map_free(&profiles->profile_ids);
    vec_free(&profiles->chunks);
    sorter_free(&profiles->chunk_order);
    vec_free(&profiles->sampled_nodes);
    vec_free(&profiles->times);
    vec_free(&profiles->hits);
}

/* ---- Nodes ---- */

/* Scope 0 is left to the file's other stacks. */
static uint32_t take_node_id(struct v8_reading *reading) {
    const int64_t id = json_take_scaled(reading->reader, 0, NO_ID);
    return frame_tree_node(reading->profiles->tree, (uint64_t)reading->chunk.profile + 1, (uint64_t)id);
}

/* Returns false, having taken nothing, if the member is not one of a frame's. */
static bool read_frame_member(struct v8_reading *reading, struct profile_frame *frame) {
    struct json_reader *reader = reading->reader;
    if (json_key_is(reader, "functionName")) {
        frame->name = model_string(reading->model, json_take_text(reader));
    } else if (json_key_is(reader, "url")) {
        const struct text url = json_take_text(reader);
        frame->source_file = url.length ? model_string(reading->model, url) : STRING_NONE;
    } else if (json_key_is(reader, "lineNumber")) { /* From 0, but in the oldest profiles. */
        const int64_t line = json_take_scaled(reader, 0, -1);
        frame->source_line = line >= 0 && line < INT32_MAX ? (uint32_t)line + !reading->has_head : 0;
    } else if (json_key_is(reader, "scriptId") || json_key_is(reader, "callUID")) {
        json_ignore(reader);
    } else {
        return false;
    }
    return true;
}

/* The script serves as the mapping, which keeps functions of one name apart in summaries. */
static uint32_t add_frame(struct model *model, struct profile_frame *frame) {
    const struct text name = model_string_text(model, frame->name);
    if (text_equal(name, TEXT("(root)")))
        return NO_ROW;
    if (!name.length)
        frame->name = model_string(model, TEXT("(anonymous)"));
    if (frame->source_file != STRING_NONE)
        frame->mapping = profile_mapping(model, frame->source_file, STRING_NONE);
    return profile_frame(model, frame);
}

static uint32_t read_node(struct v8_reading *reading, int depth);

static void read_children(struct v8_reading *reading, int depth) {
    struct json_reader *reader = reading->reader;
    for (bool in = json_enter_array(reader); in && json_next_element(reader);) {
        const uint32_t child =
            json_peek(reader) == '{' ? read_node(reading, depth + 1) : take_node_id(reading);
        model_require(reading->model, vec_push(&reading->children, child));
    }
}

static void read_call_frame(struct v8_reading *reading, struct profile_frame *frame) {
    for (bool in = json_enter_object(reading->reader); in && json_next_member(reading->reader);)
        if (!read_frame_member(reading, frame))
            json_skip(reading->reader);
}

static uint32_t read_node(struct v8_reading *reading, int depth) {
    struct json_reader *reader = reading->reader;
    struct frame_tree *tree = reading->profiles->tree;
    struct profile_frame frame = {.mapping = NO_ROW, .rel_pc = CELL_NULL};
    const size_t first_child = reading->children.count;
    uint32_t node = NO_ROW, parent = NO_ROW;
    int64_t hits = 0;
    if (depth > NESTING_MAX_DEPTH)
        json_reader_fail(reader, "nodes nest more than 1,000 deep");
    for (bool in = json_enter_object(reader); in && json_next_member(reader);) {
        if (json_key_is(reader, "id"))
            node = take_node_id(reading);
        else if (json_key_is(reader, "parent") && json_peek(reader) != 'n')
            parent = take_node_id(reading);
        else if (json_key_is(reader, "children"))
            read_children(reading, depth);
        else if (json_key_is(reader, "hitCount"))
            hits = json_take_scaled(reader, 0, 0);
        else if (json_key_is(reader, "callFrame"))
            read_call_frame(reading, &frame);
        else if (!read_frame_member(reading, &frame))
            json_skip(reader);
    }
    frame_tree_define(tree, node, add_frame(reading->model, &frame));
    if (parent != NO_ROW)
        frame_tree_set_parent(tree, node, parent);
    while (reading->children.count > first_child)
        frame_tree_set_parent(tree, reading->children.items[--reading->children.count], node);
    if (hits > 0)
        model_require(reading->model, vec_push(&reading->profiles->hits, (struct v8_hits){node, hits}));
    return node;
}

/* ---- Profiles ---- */

static void read_list(struct v8_reading *reading) {
    struct json_reader *reader = reading->reader;
    struct v8_profiles *profiles = reading->profiles;
    const bool of_nodes = json_key_is(reader, "nodes"), of_samples = json_key_is(reader, "samples");
    reading->chunk.has_whole_times |= json_key_is(reader, "timestamps");
    for (bool in = json_enter_array(reader); in && json_next_element(reader) && model_ok(reading->model);) {
        if (of_nodes) {
            read_node(reading, 0);
        } else if (of_samples) {
            const uint32_t node = take_node_id(reading);
            if (!reader->cause)
                model_require(reading->model, vec_push(&profiles->sampled_nodes, node));
        } else {
            const int64_t time = json_take_scaled(reader, MICROSECOND_DIGITS, CELL_NULL);
            if (time == CELL_NULL)
                json_reader_fail(reader, "expected a number of microseconds");
            else
                model_require(reading->model, vec_push(&profiles->times, time));
        }
    }
}

static void read_object(struct v8_reading *reading, bool is_outermost) {
    struct json_reader *reader = reading->reader;
    for (bool in = json_enter_object(reader); in && json_next_member(reader) && model_ok(reading->model);) {
        if (json_key_is(reader, "nodes") || json_key_is(reader, "samples") ||
            json_key_is(reader, "timeDeltas") || json_key_is(reader, "timestamps")) {
            read_list(reading);
        } else if (json_key_is(reader, "head")) {
            reading->has_head = true;
            read_node(reading, 0);
        } else if (json_key_is(reader, "startTime")) {
            reading->start_ts = json_take_scaled(reader, MICROSECOND_DIGITS, CELL_NULL);
        } else if (json_key_is(reader, "endTime")) {
            reading->end_ts = json_take_scaled(reader, MICROSECOND_DIGITS, CELL_NULL);
        } else if (is_outermost && (json_key_is(reader, "cpuProfile") || json_key_is(reader, "profile"))) {
            read_object(reading, false);
        } else {
            json_skip(reader);
        }
    }
}

/* The oldest profiles give their start and end in seconds, which have been read as microseconds. */
static int64_t bound_of(const struct v8_reading *reading, int64_t ts) {
    if (ts != CELL_NULL && reading->has_head && __builtin_mul_overflow(ts, 1000000, &ts))
        return CELL_NULL;
    return ts < -TIME_LIMIT_NS || ts > TIME_LIMIT_NS ? CELL_NULL : ts;
}

/* A profile without a list of samples has only how often each node was hit. The hits share its time. */
static void add_hits(struct v8_reading *reading, const struct v8_profile *profile) {
    struct v8_profiles *profiles = reading->profiles;
    const bool timed = profile->start_ts != CELL_NULL && profile->end_ts > profile->start_ts;
    struct profile_sample sample = {
        .ts = CELL_NULL,
        .type = import_sample_type(reading->model, "cpu", timed ? "nanoseconds" : "count"),
        .utid = profile->utid,
        .cpu = NO_ROW};
    double all = 0;
    for (size_t i = 0; i < profiles->hits.count; i++)
        all += (double)profiles->hits.items[i].count;
    for (size_t i = 0; i < profiles->hits.count; i++) {
        const struct v8_hits *hits = &profiles->hits.items[i];
        sample.weight =
            timed ? (int64_t)MIN((double)(profile->end_ts - profile->start_ts) * ((double)hits->count / all),
                                 (double)TIME_LIMIT_NS)
                  : hits->count;
        sample.callsite = frame_tree_callsite(profiles->tree, hits->node);
        profile_add_sample(reading->model, &sample);
    }
}

void v8_profiles_read(struct v8_profiles *profiles, struct json_reader *reader, uint64_t id, uint64_t subid,
                      uint32_t utid, int64_t ts) {
    struct model *model = profiles->tree->model;
    uint32_t *number = map_slot(&profiles->profile_ids, id, subid);
    if (number && *number == MAP_ABSENT &&
        vec_push(&profiles->profiles, (struct v8_profile){utid, CELL_NULL, CELL_NULL, CELL_NULL}))
        *number = (uint32_t)profiles->profiles.count - 1;
    if (!model_require(model, number && *number != MAP_ABSENT))
        return;
    struct v8_reading reading = {
        .profiles = profiles,
        .reader = reader,
        .model = model,
        .chunk = {*number, .first_node = profiles->sampled_nodes.count, .first_time = profiles->times.count},
        .start_ts = CELL_NULL,
        .end_ts = CELL_NULL,
        .children.space = model_space(model)};
    profiles->hits.count = 0;
    read_object(&reading, true);
    vec_free(&reading.children);

    struct v8_profile *profile = &profiles->profiles.items[reading.chunk.profile];
    if (reading.start_ts != CELL_NULL) {
        profile->start_ts = bound_of(&reading, reading.start_ts);
        profile->utid = utid;
    }
    profile->end_ts = MAX(profile->end_ts, bound_of(&reading, reading.end_ts));
    reading.chunk.node_count = profiles->sampled_nodes.count - reading.chunk.first_node;
    reading.chunk.time_count = profiles->times.count - reading.chunk.first_time;
    const struct event place = {.ts = ts, .order = (uint32_t)profiles->chunks.count};
    if (reading.chunk.node_count)
        model_require(model, vec_push(&profiles->chunks, reading.chunk) &&
                                 sorter_add(&profiles->chunk_order, place));
    else if (profiles->hits.count && !reader->cause)
        add_hits(&reading, profile);
}

/* ---- Samples ---- */

/* Without times of their own, the samples are spread evenly over the profile. */
static int64_t time_of(const struct v8_profiles *profiles, const struct v8_chunk *chunk, size_t index) {
    struct v8_profile *profile = &profiles->profiles.items[chunk->profile];
    if (!chunk->time_count && profile->start_ts != CELL_NULL && profile->end_ts >= profile->start_ts)
        return profile->start_ts +
               (profile->end_ts - profile->start_ts) / (int64_t)chunk->node_count * (int64_t)index;
    if (index >= chunk->time_count)
        return CELL_NULL;
    const int64_t time = profiles->times.items[chunk->first_time + index];
    if (chunk->has_whole_times)
        return time;
    return __builtin_add_overflow(profile->reached_ts, time, &profile->reached_ts) ? CELL_NULL
                                                                                   : profile->reached_ts;
}

static void add_chunk(struct v8_profiles *profiles, const struct v8_chunk *chunk, int64_t chunk_ts) {
    struct model *model = profiles->tree->model;
    struct v8_profile *profile = &profiles->profiles.items[chunk->profile];
    if (profile->reached_ts == CELL_NULL)
        profile->reached_ts = profile->start_ts != CELL_NULL ? profile->start_ts : chunk_ts;
    struct profile_sample sample = {.weight = WEIGHT_UNTIL_NEXT,
                                    .type = import_sample_type(model, "cpu", "nanoseconds"),
                                    .utid = profile->utid,
                                    .cpu = NO_ROW};
    for (size_t i = 0; i < chunk->node_count && model_ok(model); i++) {
        sample.ts = time_of(profiles, chunk, i);
        sample.callsite = profiles->sampled_nodes.items[chunk->first_node + i];
        if (sample.ts != CELL_NULL)
            frame_tree_add_sample(profiles->tree, &sample);
        else
            model_warn(model, STAT_profile_damaged, -1, "a sample has no time");
    }
    if (profile->end_ts != CELL_NULL)
        frame_tree_set_end(profiles->tree, profile->utid, sample.type, profile->end_ts);
}

static bool add_chunks(void *context, const struct event *in_time_order, size_t count) {
    struct v8_profiles *profiles = context;
    for (size_t i = 0; i < count; i++)
        add_chunk(profiles, &profiles->chunks.items[in_time_order[i].order], in_time_order[i].ts);
    return true;
}

void v8_profiles_finish(struct v8_profiles *profiles) {
    if (model_ok(profiles->tree->model))
        model_require(profiles->tree->model, sorter_drain(&profiles->chunk_order, add_chunks, profiles));
}
