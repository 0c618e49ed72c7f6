/* Nothing in a block is trusted. A reference to something that was never defined is no damage, though: a ring
 * may have overwritten the definition. Whatever needs it is then left undefined too. */
#include "import/native/profile_records.h"

#include "formats/protobuf.h"
#include "wire/profile.h"

#define UNDEFINED MAP_ABSENT
#define MAX_ARGS 64

struct block_reader {
    struct profile_records *records;
    struct model *model;
    struct proto_reader bytes;
    uint32_t writer, next_id;
    int64_t ts, tid, pid;
    bool damaged;
    bool incomplete; /* The present entry refers to something undefined. */
};

static uint64_t take(struct block_reader *reader) {
    uint64_t value = 0;
    reader->damaged |= !proto_varint(&reader->bytes, &value);
    return value;
}

/* A number of things that each take a byte or more. */
static size_t take_count(struct block_reader *reader) {
    const uint64_t count = take(reader);
    reader->damaged |= count > (uint64_t)(reader->bytes.end - reader->bytes.at);
    return reader->damaged ? 0 : count;
}

static struct text take_text(struct block_reader *reader) {
    const size_t length = take_count(reader);
    reader->bytes.at += length;
    return (struct text){(const char *)reader->bytes.at - length, length};
}

static int64_t take_difference(struct block_reader *reader, int64_t *previous) {
    return *previous = profile_difference_decode(take(reader), *previous);
}

/* The model's id of what a reference stands for; `none` if that is nothing, or undefined. */
static uint32_t take_reference(struct block_reader *reader, enum profile_entry kind, uint32_t none) {
    const uint32_t id = profile_reference_decode(take(reader), reader->next_id);
    const uint32_t found =
        id ? map_get(&reader->records->defined, (uint64_t)reader->writer << 32 | id, kind) : UNDEFINED;
    reader->incomplete |= id && found == UNDEFINED;
    return found == UNDEFINED ? none : found;
}

static uint32_t take_string(struct block_reader *reader) {
    return take_reference(reader, PROFILE_STRING, STRING_NONE);
}

static void define(struct block_reader *reader, enum profile_entry kind, uint32_t value) {
    const uint64_t key = (uint64_t)reader->writer << 32 | reader->next_id++;
    if (!reader->incomplete && !reader->damaged)
        model_require(reader->model, map_put(&reader->records->defined, key, kind, value));
}

/* ---- Definitions ---- */

static void read_text_part(struct block_reader *reader) {
    buffer_add_text(&reader->records->text_parts, take_text(reader));
    model_require(reader->model, !reader->records->text_parts.failed);
}

static void read_string(struct block_reader *reader) {
    struct buffer *parts = &reader->records->text_parts;
    const uint64_t before = take(reader);
    reader->incomplete = before > parts->length;
    const size_t start = reader->incomplete ? 0 : parts->length - before;
    read_text_part(reader);
    const struct text all = buffer_text(parts);
    define(reader, PROFILE_STRING,
           model_string(reader->model, (struct text){all.data + start, all.length - start}));
    parts->length = start;
}

static void read_mapping(struct block_reader *reader) {
    const uint32_t path = take_string(reader), build_id = take_string(reader);
    define(reader, PROFILE_MAPPING,
           reader->incomplete ? NO_ROW : profile_mapping(reader->model, path, build_id));
}

static void read_location(struct block_reader *reader) {
    struct profile_records *records = reader->records;
    struct profile_frame frame = {.mapping = take_reference(reader, PROFILE_MAPPING, NO_ROW)};
    const int64_t address = (int64_t)take(reader);
    const size_t count = take_count(reader), first = records->frames.count;
    if (!model_require(reader->model, vec_reserve(&records->frames, first + count + 1)))
        return;
    frame.rel_pc = frame.mapping == NO_ROW ? CELL_NULL : address;
    records->frames.items[records->frames.count++] = (uint32_t)count;
    for (size_t i = 0; i < count; i++) {
        frame.name = take_string(reader);
        frame.source_file = take_string(reader);
        frame.source_line = (uint32_t)take(reader);
        frame.inlined = i > 0;
        records->frames.items[records->frames.count++] =
            reader->incomplete || reader->damaged ? NO_ROW : profile_frame(reader->model, &frame);
    }
    define(reader, PROFILE_LOCATION, (uint32_t)first);
}

static void read_callsites(struct block_reader *reader) {
    uint32_t callsite = take_reference(reader, PROFILE_CALLSITES, NO_ROW);
    const uint32_t first_id = reader->next_id;
    const size_t count = take_count(reader);
    for (uint32_t i = 0; i < count; i++) {
        reader->next_id = first_id; /* The whole chain's references count back from here. */
        const uint32_t location = take_reference(reader, PROFILE_LOCATION, NO_ROW);
        reader->incomplete |= location == NO_ROW;
        const uint32_t *frames = reader->incomplete ? NULL : &reader->records->frames.items[location];
        for (uint32_t k = 1; frames && k <= frames[0]; k++)
            callsite = profile_callsite(reader->model, callsite, frames[k]);
        reader->next_id = first_id + i;
        define(reader, PROFILE_CALLSITES, callsite);
    }
}

/* Returns the key's string id. */
static uint32_t take_arg(struct block_reader *reader, struct arg *arg) {
    const uint32_t key = take_string(reader);
    const uint64_t type = take(reader);
    arg->type = type == PROFILE_ARG_STRING ? ARG_STRING : type == PROFILE_ARG_POINTER ? ARG_POINTER : ARG_INT;
    arg->bits = arg->type == ARG_STRING ? take_string(reader) : (int64_t)take(reader);
    reader->incomplete |= key == STRING_NONE;
    return key;
}

static void read_args(struct block_reader *reader) {
    struct arg args[MAX_ARGS];
    const size_t count = take_count(reader);
    reader->damaged |= count > MAX_ARGS;
    for (size_t i = 0; i < count && !reader->damaged; i++) {
        const uint32_t key = take_arg(reader, &args[i]);
        args[i].key = reader->incomplete ? 0 : model_arg_key(reader->model, key);
    }
    define(reader, PROFILE_ARGS,
           reader->incomplete || reader->damaged ? ARGS_NONE : model_arg_set(reader->model, args, count));
}

/* ---- Events ---- */

static uint32_t string_of(struct model *model, const char *string) {
    return model_string(model, text_of(string));
}

static void add_sample(struct model *model, struct kernel_site site, enum profile_sample_kind kind,
                       struct profile_sample sample) {
    static const char *const names[PROFILE_SAMPLE_KINDS][2] = {[PROFILE_CPU] = {"cpu", "nanoseconds"},
                                                               [PROFILE_WAIT] = {"wait", "nanoseconds"},
                                                               [PROFILE_CRASH] = {"crash", "count"},
                                                               [PROFILE_STACK] = {"stack", "count"}};
    sample.type =
        profile_sample_type(model, string_of(model, names[kind][0]), string_of(model, names[kind][1]));
    kernel_sample(model, site, sample.type, sample.callsite, sample.weight, sample.args);
}

static void open_wait(struct block_reader *reader, uint32_t *index, struct open_wait wait) {
    struct profile_records *records = reader->records;
    if (*index != MAP_ABSENT)
        records->waits.items[*index] = wait;
    else if (model_require(reader->model, vec_push(&records->waits, wait)))
        *index = (uint32_t)records->waits.count - 1;
}

static void read_sample(struct block_reader *reader) {
    struct profile_records *records = reader->records;
    struct model *model = reader->model;
    const uint64_t kind = take(reader);
    const int64_t ts = take_difference(reader, &reader->ts), tid = take_difference(reader, &reader->tid);
    const int64_t pid = take_difference(reader, &reader->pid);
    const uint32_t cpu = (uint32_t)take(reader);
    struct profile_sample sample = {.callsite = take_reference(reader, PROFILE_CALLSITES, NO_ROW)};
    sample.weight = (int64_t)take(reader);
    sample.args = take_reference(reader, PROFILE_ARGS, ARGS_NONE);
    reader->damaged |= kind >= PROFILE_SAMPLE_KINDS || ts < 0 || ts > TIME_LIMIT_NS || sample.weight < 0 ||
                       sample.weight > TIME_LIMIT_NS - ts || tid <= 0;
    uint32_t *wait = reader->damaged ? NULL : map_slot(&records->wait_of_thread, (uint64_t)tid, 0);
    if (reader->damaged || !model_require(model, wait != NULL) || !wait)
        return;
    if (*wait != MAP_ABSENT && kind <= PROFILE_OPEN_WAIT && ts >= records->waits.items[*wait].site.ts)
        records->waits.items[*wait].over = true;
    const bool lasts = kind == PROFILE_WAIT || kind == PROFILE_OPEN_WAIT;
    records->latest_ts = MAX(records->latest_ts, lasts ? ts + sample.weight : ts);
    const struct kernel_site site = {ts, cpu ? cpu - 1 : CPU_UNKNOWN,
                                     kernel_ref(model, tid, pid, STRING_NONE)};
    if (reader->incomplete)
        records->undefined++;
    else if (kind == PROFILE_OPEN_WAIT)
        open_wait(reader, wait, (struct open_wait){site, sample.callsite, sample.args, false});
    else if (kind == PROFILE_RUNNABLE)
        kernel_counter(model, ts, site.ref, OWNER_THREAD, string_of(model, "cpu.runnable"),
                       string_of(model, "ns"), sample.weight);
    else
        add_sample(model, site, (enum profile_sample_kind)kind, sample);
}

static void read_process(struct block_reader *reader, enum profile_entry kind) {
    const int64_t ts = take_difference(reader, &reader->ts), pid = take_difference(reader, &reader->pid);
    const uint32_t value = kind == PROFILE_COMMAND ? take_string(reader) : (uint32_t)take(reader);
    reader->damaged |= pid <= 0;
    if (reader->damaged || reader->incomplete)
        return;
    const uint32_t ref = kernel_ref(reader->model, pid, pid, STRING_NONE);
    if (kind == PROFILE_COMMAND)
        kernel_command_line(reader->model, ts, ref, value);
    else if (kind == PROFILE_START)
        kernel_process_start(reader->model, ts, ref);
    else
        kernel_exit_status(reader->model, ts, ref, value);
}

static void read_thread(struct block_reader *reader) {
    const int64_t ts = take_difference(reader, &reader->ts), tid = take_difference(reader, &reader->tid);
    const int64_t pid = take_difference(reader, &reader->pid);
    const uint32_t name = take_string(reader);
    if (!reader->damaged)
        kernel_describe(reader->model, ts, kernel_ref_guessed(reader->model, tid, pid, name), STRING_NONE,
                        PID_UNKNOWN);
}

static void read_count(struct block_reader *reader) {
    static const enum stat_id stats[PROFILE_COUNTERS] = {STAT_samples_lost, STAT_stacks_truncated};
    const uint64_t counter = take(reader), count = take(reader);
    if (counter < PROFILE_COUNTERS && !reader->damaged)
        model_count(reader->model, stats[counter], (int64_t)(count & UINT32_MAX));
}

static void read_key(struct block_reader *reader) {
    const uint64_t key = take(reader);
    const uint32_t callsite = take_reference(reader, PROFILE_CALLSITES, NO_ROW);
    model_require(reader->model, map_put(&reader->records->callsite_of_key, key, 0, callsite));
}

static void read_metadata(struct block_reader *reader) {
    struct model *model = reader->model;
    struct arg arg;
    const uint32_t key = take_arg(reader, &arg);
    if (reader->damaged || reader->incomplete)
        return;
    if (arg.type == ARG_STRING)
        model_metadata_text(model, model_string_text(model, key),
                            model_string_text(model, (uint32_t)arg.bits));
    else
        model_metadata_int(model, model_string_text(model, key), arg.bits);
}

static void read_entry(struct block_reader *reader) {
    const uint64_t kind = take(reader);
    reader->incomplete = false;
    switch (kind) {
    case PROFILE_TEXT_PART:
        read_text_part(reader);
        break;
    case PROFILE_STRING:
        read_string(reader);
        break;
    case PROFILE_MAPPING:
        read_mapping(reader);
        break;
    case PROFILE_LOCATION:
        read_location(reader);
        break;
    case PROFILE_CALLSITES:
        read_callsites(reader);
        break;
    case PROFILE_ARGS:
        read_args(reader);
        break;
    case PROFILE_SAMPLE:
        read_sample(reader);
        break;
    case PROFILE_COMMAND:
    case PROFILE_START:
    case PROFILE_EXIT:
        read_process(reader, (enum profile_entry)kind);
        break;
    case PROFILE_THREAD:
        read_thread(reader);
        break;
    case PROFILE_COUNT:
        read_count(reader);
        break;
    case PROFILE_KEY:
        read_key(reader);
        break;
    case PROFILE_METADATA:
        read_metadata(reader);
        break;
    default:
        reader->damaged = true;
    }
}

bool profile_records_import(struct profile_records *records, struct model *model, struct text block) {
    struct block_reader reader = {.records = records, .model = model, .bytes = proto_open(block)};
    if (records->defined.capacity == 0)
        records->defined.space = model_space(model);
    reader.writer = (uint32_t)take(&reader);
    reader.next_id = (uint32_t)take(&reader);
    while (reader.bytes.at < reader.bytes.end && !reader.damaged && model_ok(model))
        read_entry(&reader);
    return !reader.damaged;
}

uint32_t profile_records_callsite(const struct profile_records *records, uint64_t key) {
    const uint32_t callsite = map_get(&records->callsite_of_key, key, 0);
    return callsite == MAP_ABSENT ? NO_ROW : callsite;
}

void profile_records_finish(struct profile_records *records, struct model *model, int64_t end_ns,
                            bool wrapped) {
    model_count(model, wrapped ? STAT_ring_overwritten_events : STAT_samples_lost, records->undefined);
    end_ns = end_ns > 0 && end_ns <= TIME_LIMIT_NS ? end_ns : records->latest_ts;
    for (size_t i = 0; i < records->waits.count; i++) {
        const struct open_wait *wait = &records->waits.items[i];
        if (wait->over || wait->site.ts > end_ns)
            continue;
        const struct arg unfinished = {model_arg_key(model, string_of(model, "unfinished")), ARG_INT, 1};
        add_sample(model, wait->site, PROFILE_WAIT,
                   (struct profile_sample){
                       .callsite = wait->callsite,
                       .weight = end_ns - wait->site.ts,
                       .args = arg_sets_merge(model, wait->args, model_arg_set(model, &unfinished, 1))});
    }
}

void profile_records_free(struct profile_records *records) {
    map_free(&records->defined);
    vec_free(&records->frames);
    buffer_free(&records->text_parts);
    vec_free(&records->waits);
    map_free(&records->wait_of_thread);
    map_free(&records->callsite_of_key);
}
