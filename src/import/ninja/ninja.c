/* Each line of the log tells of one output: "START END MTIME PATH HASH", with tabs between, and times in
 * milliseconds from the start of its build. Lines with equal times and hashes are one edge. Each build
 * becomes a process, and its edges become slices on as many threads as ran at once. */
#include "import/ninja/ninja.h"

#include "base/decimal.h"
#include "import/limits.h"
#include "import/lines.h"
#include "import/ninja/builds.h"
#include "model/slices/lanes.h"

#define HEADER TEXT("# ninja log v")
#define OLDEST_VERSION 5
#define NEWEST_VERSION 7
#define HASH_MAX_DIGITS 16
#define NS_PER_MS 1000000

enum ninja_field {
    FIELD_START,
    FIELD_END,
    FIELD_MTIME,
    FIELD_PATH,
    FIELD_HASH,
    FIELD_COUNT
};

struct ninja_output {
    uint32_t path; /* A string id. */
    uint32_t next; /* Of the same edge, or NO_ROW. */
};

struct ninja_build {
    uint32_t upid;
    struct lanes jobs; /* Their ids are tracks. */
};

struct ninja_reader {
    struct model *model;
    VEC(struct ninja_edge) edges;
    VEC(struct ninja_output) outputs;
    struct map edge_ids; /* From an edge's hash and times. */
    struct map makers;   /* From a path to the latest edge that made it. */
    VEC(struct ninja_build) builds;
    int64_t last_tid;
    VEC(struct arg) args;
    struct buffer scratch;
};

/* The first line that is not empty. */
static struct text first_line(struct text head) {
    struct text line = TEXT("");
    while (!line.length && lines_take(&head, &line))
        continue;
    return line;
}

bool ninja_detect(struct text head) {
    return text_starts_with(first_line(head), HEADER);
}

/* ---- Lines ---- */

static bool split_fields(struct text line, struct text fields[static FIELD_COUNT]) {
    for (int i = 0; i < FIELD_HASH; i++) {
        const char *tab = memchr(line.data, '\t', line.length);
        if (!tab)
            return false;
        fields[i] = (struct text){line.data, (size_t)(tab - line.data)};
        line = (struct text){tab + 1, line.length - fields[i].length - 1};
    }
    fields[FIELD_HASH] = line;
    return true;
}

static bool is_hash(struct text text) {
    for (size_t i = 0; i < text.length; i++)
        if (!text.data[i] || !strchr("0123456789abcdefABCDEF", text.data[i]))
            return false;
    return text.length && text.length <= HASH_MAX_DIGITS;
}

static bool read_time(struct text milliseconds, int64_t *ns) {
    int64_t value;
    if (!decimal_to_int(milliseconds, &value) || value < 0 || value > INT32_MAX)
        return false;
    *ns = value * NS_PER_MS;
    return true;
}

static bool add_output(struct ninja_reader *reader, struct ninja_edge line, uint32_t path) {
    const uint32_t output = (uint32_t)reader->outputs.count, maker = map_get(&reader->makers, path, 0);
    uint32_t *known =
        map_slot(&reader->edge_ids, line.command_hash,
                 (uint64_t)(line.start_ns / NS_PER_MS) << 32 | (uint64_t)(line.end_ns / NS_PER_MS));
    if (!known || !vec_push(&reader->outputs, (struct ninja_output){path, NO_ROW}))
        return false;
    /* A quick command may take just as long in two builds. */
    if (*known == MAP_ABSENT || (maker != MAP_ABSENT && maker >= *known)) {
        line.first_output = line.last_output = output;
        line.rebuilds = maker;
        *known = (uint32_t)reader->edges.count;
        return vec_push(&reader->edges, line) && map_put(&reader->makers, path, 0, *known);
    }
    struct ninja_edge *edge = &reader->edges.items[*known];
    edge->last_output = reader->outputs.items[edge->last_output].next = output;
    edge->mtime = MAX(edge->mtime, line.mtime);
    return map_put(&reader->makers, path, 0, *known);
}

static void read_line(struct ninja_reader *reader, const struct text_line *line) {
    struct model *model = reader->model;
    struct text fields[FIELD_COUNT];
    struct ninja_edge edge = {0};
    if (!split_fields(line->text, fields) || !fields[FIELD_PATH].length || !is_hash(fields[FIELD_HASH])) {
        model_warn(model, STAT_ninja_bad_line, line->offset,
                   "expected a start, an end, an mtime, a path and a hash, with tabs between");
    } else if (!read_time(fields[FIELD_START], &edge.start_ns) ||
               !read_time(fields[FIELD_END], &edge.end_ns) ||
               !decimal_to_int(fields[FIELD_MTIME], &edge.mtime) || edge.end_ns < edge.start_ns) {
        model_warn(model, STAT_ninja_bad_line, line->offset, "the times are not whole numbers in order");
    } else {
        edge.command_hash = model_string(model, fields[FIELD_HASH]);
        model_require(model, add_output(reader, edge, model_string(model, fields[FIELD_PATH])));
    }
}

/* ---- Slices ---- */

static uint32_t numbered(struct ninja_reader *reader, const char *before, size_t number, const char *after) {
    reader->scratch.length = 0;
    buffer_printf(&reader->scratch, "%s%zu%s", before, number, after);
    model_require(reader->model, !reader->scratch.failed);
    return model_string(reader->model, buffer_text(&reader->scratch));
}

static void add_builds(struct ninja_reader *reader) {
    struct model *model = reader->model;
    for (size_t i = 0; i < reader->edges.count; i++) {
        while (reader->builds.count <= reader->edges.items[i].build && model_ok(model)) {
            const uint32_t upid = process_start(model, ++reader->last_tid);
            process_at(model, upid)->name = numbered(reader, "build ", reader->builds.count + 1, "");
            model_require(model, vec_push(&reader->builds, (struct ninja_build){.upid = upid}));
        }
    }
}

static uint32_t free_track(struct ninja_reader *reader, const struct ninja_edge *edge) {
    struct model *model = reader->model;
    struct ninja_build *build = &reader->builds.items[edge->build];
    const int64_t busy_until = MAX(edge->end_ns, edge->start_ns + 1);
    uint32_t track = lanes_reuse(&build->jobs, edge->start_ns, busy_until);
    if (track != NO_LANE)
        return track;
    const uint32_t utid = thread_of_pair(model, build->upid, ++reader->last_tid);
    thread_at(model, utid)->name = numbered(reader, "job ", build->jobs.heap.count + 1, "");
    track = track_of_thread(model, utid);
    return track != NO_ROW && model_require(model, lanes_add(&build->jobs, track, busy_until)) ? track
                                                                                               : NO_ROW;
}

static uint32_t args_of(struct ninja_reader *reader, const struct ninja_edge *edge) {
    struct model *model = reader->model;
    reader->args.count = 0;
    bool ok =
        vec_push(&reader->args, (struct arg){model_arg_key(model, model_string(model, TEXT("command_hash"))),
                                             ARG_STRING, edge->command_hash});
    for (uint32_t at = edge->first_output; at != NO_ROW && ok; at = reader->outputs.items[at].next) {
        if (reader->args.count == EVENT_MAX_ARGS) {
            import_warn_too_many_args(model, -1);
            break;
        }
        const uint32_t key = model_arg_key(model, numbered(reader, "outputs[", reader->args.count - 1, "]"));
        ok = vec_push(&reader->args, (struct arg){key, ARG_STRING, reader->outputs.items[at].path});
    }
    return model_require(model, ok) ? model_arg_set(model, reader->args.items, reader->args.count)
                                    : ARGS_NONE;
}

static bool add_slices(void *context, const struct event *events, size_t count) {
    struct ninja_reader *reader = context;
    struct model *model = reader->model;
    for (size_t i = 0; i < count && model_ok(model); i++) {
        const struct ninja_edge *edge = &reader->edges.items[events[i].order];
        const uint32_t label =
            model_label(model, STRING_NONE, reader->outputs.items[edge->first_output].path);
        const struct details details = {label, args_of(reader, edge), EXTRA_NONE};
        slice_complete(model, free_track(reader, edge), edge->start_ns, edge->end_ns - edge->start_ns,
                       details);
    }
    return true;
}

static void add_edges(struct ninja_reader *reader) {
    struct model *model = reader->model;
    struct sorter by_start = {.arena = model_arena(model)};
    ninja_assign_builds(model, reader->edges.items, reader->edges.count);
    add_builds(reader);
    for (uint32_t i = 0; i < reader->edges.count && model_ok(model); i++)
        model_require(
            model, sorter_add(&by_start, (struct event){.ts = reader->edges.items[i].start_ns, .order = i}));
    model_require(model, sorter_drain(&by_start, add_slices, reader));
    const int64_t wall_start = ninja_last_build_start(reader->edges.items, reader->edges.count);
    if (wall_start != CELL_NULL)
        model_sync_clock(model, TRACE_CLOCK_REALTIME, wall_start, 0);
}

static void reader_free(struct ninja_reader *reader) {
    for (size_t i = 0; i < reader->builds.count; i++)
        lanes_free(&reader->builds.items[i].jobs);
    vec_free(&reader->builds);
    vec_free(&reader->edges);
    vec_free(&reader->outputs);
    vec_free(&reader->args);
    map_free(&reader->edge_ids);
    map_free(&reader->makers);
    buffer_free(&reader->scratch);
}

weft_status ninja_read(struct input *input, struct model *model, weft_error *err) {
    const struct text header = first_line(input_peek(input, IMPORT_HEAD_BYTES));
    int64_t version;
    if (!decimal_to_int((struct text){header.data + HEADER.length, header.length - HEADER.length}, &version))
        return error_set(err, WEFT_ERR_FORMAT, input_name(input), 0,
                         "this ninja log does not give its version");
    if (version < OLDEST_VERSION || version > NEWEST_VERSION)
        return error_set(err, WEFT_ERR_FORMAT, input_name(input), 0,
                         "this is a ninja log of version %lld, and Weft reads versions %d to %d",
                         (long long)version, OLDEST_VERSION, NEWEST_VERSION);
    struct space *space = model_space(model);
    struct ninja_reader reader = {.model = model,
                                  .edges.space = space,
                                  .outputs.space = space,
                                  .edge_ids.space = space,
                                  .makers.space = space,
                                  .builds.space = space};
    for (struct text_line line; lines_next(input, model, &line);)
        if (line.text.length && line.text.data[0] != '#')
            read_line(&reader, &line);
    if (model_ok(model))
        add_edges(&reader);
    reader_free(&reader);
    return WEFT_OK;
}
