/* speedscope's JSON: a list of frames, and profiles that refer to them by their place. Each profile becomes a
 * thread. A sampled one has stacks and weights, and no times. An evented one opens and closes frames, which
 * become slices if it counts time. The frames may come last, so all is kept until the file ends. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/decimal.h"
#include "import/frame_tree.h"
#include "import/json/kind.h"
#include "import/json/reader.h"
#include "import/profiles/profiles.h"

#define NOT_A_FRAME (-1)

struct speedscope_unit {
    const char *name, *kind, *stored_as;
    double scale;
};

static const struct speedscope_unit units[] = {
    {"none", "cpu", "count", 1},
    {"bytes", "alloc", "bytes", 1},
    {"nanoseconds", "cpu", "nanoseconds", 1},
    {"microseconds", "cpu", "nanoseconds", 1e3},
    {"milliseconds", "cpu", "nanoseconds", 1e6},
    {"seconds", "cpu", "nanoseconds", 1e9},
};
#define FIRST_TIME_UNIT 2

struct speedscope_event {
    double at;
    int64_t frame;
    bool opens;
};

/* Where a profile's items lie in the reader's lists. */
struct speedscope_extent {
    size_t stacks, weights, events;
};

struct speedscope_profile {
    uint32_t name;
    const struct speedscope_unit *unit;
    struct speedscope_extent first, end;
};

/* A stack, as its caller's and one more frame. */
struct speedscope_stack {
    int64_t frame;
    uint32_t parent, callsite;
};

struct speedscope_reader {
    struct model *model;
    struct json_reader json;
    VEC(struct profile_frame) frames;
    VEC(struct speedscope_profile) profiles;
    VEC(struct speedscope_stack) stacks; /* Each after its parent. */
    struct map stack_ids;
    VEC(uint32_t) sampled_stacks;
    VEC(double) weights;
    VEC(struct speedscope_event) events;
};

bool speedscope_detect(struct text head) {
    return json_kind_of(head) == JSON_SPEEDSCOPE;
}

/* ---- Reading ---- */

static void read_frame(struct speedscope_reader *reader) {
    struct json_reader *json = &reader->json;
    struct profile_frame frame = {.mapping = NO_ROW, .rel_pc = CELL_NULL};
    for (bool in = json_enter_object(json); in && json_next_member(json);) {
        if (json_key_is(json, "name")) {
            frame.name = model_string(reader->model, json_take_text(json));
        } else if (json_key_is(json, "file")) {
            const struct text file = json_take_text(json);
            frame.source_file = file.length ? model_string(reader->model, file) : STRING_NONE;
        } else if (json_key_is(json, "line")) {
            const int64_t line = json_take_scaled(json, 0, 0);
            frame.source_line = line > 0 && line <= INT32_MAX ? (uint32_t)line : 0;
        } else {
            json_skip(json);
        }
    }
    if (frame.source_file != STRING_NONE)
        frame.mapping = profile_mapping(reader->model, frame.source_file, STRING_NONE);
    model_require(reader->model, json->cause || vec_push(&reader->frames, frame));
}

static uint32_t stack_with(struct speedscope_reader *reader, uint32_t parent, int64_t frame) {
    uint32_t *stack = map_slot(&reader->stack_ids, parent, (uint64_t)frame);
    if (stack && *stack == MAP_ABSENT &&
        vec_push(&reader->stacks, (struct speedscope_stack){frame, parent, NO_ROW}))
        *stack = (uint32_t)reader->stacks.count - 1;
    return model_require(reader->model, stack && *stack != MAP_ABSENT) ? *stack : NO_ROW;
}

static void read_sample(struct speedscope_reader *reader) {
    struct json_reader *json = &reader->json;
    uint32_t stack = NO_ROW;
    for (bool in = json_enter_array(json); in && json_next_element(json);)
        stack = stack_with(reader, stack, json_take_scaled(json, 0, NOT_A_FRAME));
    model_require(reader->model, json->cause || vec_push(&reader->sampled_stacks, stack));
}

static void read_weight(struct speedscope_reader *reader) {
    const double weight = json_take_real(&reader->json, NAN);
    model_require(reader->model, reader->json.cause || vec_push(&reader->weights, weight));
}

static void read_event(struct speedscope_reader *reader) {
    struct json_reader *json = &reader->json;
    struct speedscope_event event = {.at = NAN, .frame = NOT_A_FRAME};
    for (bool in = json_enter_object(json); in && json_next_member(json);) {
        if (json_key_is(json, "type"))
            event.opens = text_equal(json_take_text(json), TEXT("O"));
        else if (json_key_is(json, "at"))
            event.at = json_take_real(json, NAN);
        else if (json_key_is(json, "frame"))
            event.frame = json_take_scaled(json, 0, NOT_A_FRAME);
        else
            json_skip(json);
    }
    model_require(reader->model, json->cause || vec_push(&reader->events, event));
}

static void read_each(struct speedscope_reader *reader, void (*read)(struct speedscope_reader *)) {
    struct json_reader *json = &reader->json;
    for (bool in = json_enter_array(json); in && json_next_element(json) && model_ok(reader->model);)
        read(reader);
}

static const struct speedscope_unit *take_unit(struct speedscope_reader *reader) {
    const struct text name = json_take_text(&reader->json);
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (text_equal(name, text_of(units[i].name)))
            return &units[i];
    reader->json.skipped++;
    return &units[0];
}

static struct speedscope_extent extent_of(const struct speedscope_reader *reader) {
    return (struct speedscope_extent){reader->sampled_stacks.count, reader->weights.count,
                                      reader->events.count};
}

static void read_profile(struct speedscope_reader *reader) {
    struct json_reader *json = &reader->json;
    struct speedscope_profile profile = {.unit = &units[0], .first = extent_of(reader)};
    for (bool in = json_enter_object(json); in && json_next_member(json);) {
        if (json_key_is(json, "name"))
            profile.name = model_string(reader->model, json_take_text(json));
        else if (json_key_is(json, "unit"))
            profile.unit = take_unit(reader);
        else if (json_key_is(json, "samples"))
            read_each(reader, read_sample);
        else if (json_key_is(json, "weights"))
            read_each(reader, read_weight);
        else if (json_key_is(json, "events"))
            read_each(reader, read_event);
        else if (json_key_is(json, "type") || json_key_is(json, "startValue") ||
                 json_key_is(json, "endValue"))
            json_ignore(json);
        else
            json_skip(json);
    }
    profile.end = extent_of(reader);
    model_require(reader->model, vec_push(&reader->profiles, profile));
}

static void read_shared(struct speedscope_reader *reader) {
    struct json_reader *json = &reader->json;
    for (bool in = json_enter_object(json); in && json_next_member(json);) {
        if (json_key_is(json, "frames"))
            read_each(reader, read_frame);
        else
            json_skip(json);
    }
}

static void read_file(struct speedscope_reader *reader) {
    struct json_reader *json = &reader->json;
    for (bool in = json_enter_object(json); in && json_next_member(json) && model_ok(reader->model);) {
        if (json_key_is(json, "shared")) {
            read_shared(reader);
        } else if (json_key_is(json, "profiles")) {
            read_each(reader, read_profile);
        } else if (json_key_is(json, "name") || json_key_is(json, "exporter")) {
            const struct text value = json_take_text(json);
            if (value.data)
                model_metadata_text(reader->model, buffer_text(&json->key), value);
        } else if (json_key_is(json, "$schema") || json_key_is(json, "activeProfileIndex")) {
            json_ignore(json);
        } else {
            json_skip(json);
        }
    }
    if (json_peek(json))
        json_reader_fail(json, "expected the end of the file");
}

/* ---- Adding to the model ---- */

/* NULL, with a warning, if the file has no such frame. */
static const struct profile_frame *frame_at(const struct speedscope_reader *reader, int64_t index) {
    if (index >= 0 && (uint64_t)index < reader->frames.count)
        return &reader->frames.items[index];
    model_warn(reader->model, STAT_profile_unknown_frame, -1, "there is no frame %" PRId64, index);
    return NULL;
}

/* Gives call sites to the stacks from `first` on. */
static void add_stacks(struct speedscope_reader *reader, size_t first) {
    struct speedscope_stack *stacks = reader->stacks.items;
    for (size_t i = first; i < reader->stacks.count && model_ok(reader->model); i++) {
        const struct profile_frame *frame = frame_at(reader, stacks[i].frame);
        stacks[i].callsite = profile_callsite(
            reader->model, stacks[i].parent != NO_ROW ? stacks[stacks[i].parent].callsite : NO_ROW,
            frame ? profile_frame(reader->model, frame) : NO_ROW);
    }
}

/* py-spy's names are `Thread 12 "MainThread"`, with `Process 10 ` in front when it follows children. */
static uint32_t thread_of_profile(struct model *model, uint32_t name) {
    const struct text text = model_string_text(model, name);
    char pid[11] = "", tid[11];
    int start = 0;
    if (text.length && sscanf(text.data, "Process %10[0-9] Thread %10[0-9] \"%n", pid, tid, &start) < 2)
        sscanf(text.data, "Thread %10[0-9] \"%n", tid, &start);
    int64_t pid_number, tid_number;
    const uint32_t upid = start && decimal_to_int(text_of(pid), &pid_number)
                              ? process_of_pid(model, pid_number)
                              : process_of_name(model, model_string(model, TEXT("profile")));
    if (!start || text.length <= (size_t)start || !decimal_to_int(text_of(tid), &tid_number))
        return thread_made_up(model, upid, name);
    const uint32_t own_name =
        model_string(model, (struct text){text.data + start, text.length - (size_t)start - 1});
    const uint32_t utid = thread_of_pair(model, upid, tid_number);
    thread_at(model, utid)->name = model_string_text(model, own_name).length ? own_name : STRING_NONE;
    return utid;
}

/* CELL_NULL, with a warning, for what is not a number in range. */
static int64_t scaled(struct model *model, double value, const struct speedscope_unit *unit) {
    const double product = value * unit->scale;
    if (fabs(product) < (double)TIME_LIMIT_NS) {
        model_count(model, STAT_profile_weight_rounded,
                    unit < &units[FIRST_TIME_UNIT] && product != round(product));
        return llround(product);
    }
    model_warn(model, STAT_profile_damaged, -1, "a weight or a time is missing or out of range");
    return CELL_NULL;
}

static void add_sample(struct speedscope_reader *reader, const struct speedscope_unit *unit, uint32_t utid,
                       uint32_t stack, double weight) {
    const struct profile_sample sample = {
        .ts = CELL_NULL,
        .weight = scaled(reader->model, weight, unit),
        .type = import_sample_type(reader->model, unit->kind, unit->stored_as),
        .callsite = stack != NO_ROW ? reader->stacks.items[stack].callsite : NO_ROW,
        .utid = utid,
        .cpu = NO_ROW};
    if (sample.weight != CELL_NULL)
        profile_add_sample(reader->model, &sample);
}

static void add_slices(struct speedscope_reader *reader, const struct speedscope_profile *profile,
                       uint32_t utid) {
    struct model *model = reader->model;
    for (size_t i = profile->first.events; i < profile->end.events && model_ok(model); i++) {
        const struct speedscope_event *event = &reader->events.items[i];
        const int64_t ts = scaled(model, event->at, profile->unit);
        const struct profile_frame *frame = event->opens ? frame_at(reader, event->frame) : NULL;
        const uint32_t label =
            frame ? model_label_at(model, STRING_NONE, frame->name, frame->source_file, frame->source_line)
                  : LABEL_NONE;
        if (ts != CELL_NULL)
            slice_add(model, track_of_thread(model, utid), ts, event->opens ? EVENT_BEGIN : EVENT_END, label,
                      ARGS_NONE, EXTRA_NONE);
    }
}

/* Where events count something other than time, what lies between two is a sample of the open frames. */
static void add_gaps(struct speedscope_reader *reader, const struct speedscope_profile *profile,
                     uint32_t utid) {
    uint32_t stack = NO_ROW;
    for (size_t i = profile->first.events; i < profile->end.events && model_ok(reader->model); i++) {
        const struct speedscope_event *event = &reader->events.items[i];
        const size_t known = reader->stacks.count;
        if (stack != NO_ROW && event->at != event[-1].at)
            add_sample(reader, profile->unit, utid, stack, event->at - event[-1].at);
        if (event->opens)
            stack = stack_with(reader, stack, event->frame);
        else if (stack != NO_ROW)
            stack = reader->stacks.items[stack].parent;
        else
            model_count_stray_ends(reader->model, 1);
        add_stacks(reader, known);
    }
}

static void add_profile(struct speedscope_reader *reader, const struct speedscope_profile *profile) {
    const uint32_t utid = thread_of_profile(reader->model, profile->name);
    for (size_t i = profile->first.stacks, weight = profile->first.weights;
         i < profile->end.stacks && model_ok(reader->model); i++, weight++)
        add_sample(reader, profile->unit, utid, reader->sampled_stacks.items[i],
                   weight < profile->end.weights ? reader->weights.items[weight] : NAN);
    if (profile->unit >= &units[FIRST_TIME_UNIT])
        add_slices(reader, profile, utid);
    else
        add_gaps(reader, profile, utid);
}

weft_status speedscope_read(struct input *input, struct model *model, weft_error *err) {
    struct speedscope_reader reader = {.model = model, .json.input = input};
    reader.frames.space = reader.profiles.space = reader.stacks.space = reader.stack_ids.space =
        reader.sampled_stacks.space = reader.weights.space = reader.events.space = model_space(model);
    read_file(&reader);
    json_reader_report(&reader.json, model, STAT_profile_damaged, STAT_profile_field_skipped);
    weft_status status = WEFT_OK;
    if (reader.json.cause && (!reader.frames.count || (!reader.weights.count && !reader.events.count))) {
        status = error_set(err, WEFT_ERR_FORMAT, input_name(input), json_reader_offset(&reader.json),
                           "%s, before the profile has both frames and samples", reader.json.cause);
    } else {
        add_stacks(&reader, 0);
        for (size_t i = 0; i < reader.profiles.count && model_ok(model); i++)
            add_profile(&reader, &reader.profiles.items[i]);
    }
    json_reader_free(&reader.json);
    vec_free(&reader.frames);
    vec_free(&reader.profiles);
    vec_free(&reader.stacks);
    map_free(&reader.stack_ids);
    vec_free(&reader.sampled_stacks);
    vec_free(&reader.weights);
    vec_free(&reader.events);
    return status;
}
