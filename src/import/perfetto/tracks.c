/* Track descriptors. A uuid gets a track of the model at its first event, and its owner, parent and name at
 * the file's end, when every descriptor is known. */
#include "import/perfetto/tracks.h"

#include "import/perfetto/chrome_types.h"

#define MAX_TRACK_NESTING 100
#define TRACK_FIELDS_READ                                                                                    \
    (FIELD_BIT(PB_TRACK_UUID) | FIELD_BIT(PB_TRACK_NAME) | FIELD_BIT(PB_TRACK_PROCESS) |                     \
     FIELD_BIT(PB_TRACK_THREAD) | FIELD_BIT(PB_TRACK_PARENT_UUID) | FIELD_BIT(PB_TRACK_CHROME_PROCESS) |     \
     FIELD_BIT(PB_TRACK_CHROME_THREAD) | FIELD_BIT(PB_TRACK_COUNTER) |                                       \
     FIELD_BIT(PB_TRACK_APART_FROM_SYSTEM) | FIELD_BIT(PB_TRACK_STATIC_NAME) |                               \
     FIELD_BIT(PB_TRACK_ATRACE_NAME) | FIELD_BIT(PB_TRACK_MERGE_BEHAVIOR))

struct perfetto_track *tracks_look_up(struct perfetto_reader *reader, uint64_t uuid) {
    struct perfetto_sequence *sequence = reader->sequence;
    uint32_t index = map_get(&reader->descriptor_ids, uuid, 0);
    if (index == MAP_ABSENT) {
        struct perfetto_track added = {.tracks = {NO_ROW, NO_ROW}, .multiplier = 1};
        if (uuid == 0)
            added.name = model_string(reader->model, TEXT("Default Track"));
        index = (uint32_t)reader->descriptors.count;
        if (!model_require(reader->model, vec_push(&reader->descriptors, added) &&
                                              map_put(&reader->descriptor_ids, uuid, 0, index)))
            return NULL;
    }
    sequence->last_uuid = uuid;
    sequence->last_descriptor = index;
    return &reader->descriptors.items[index];
}

/* ---- Processes and threads ---- */

/* Whether a descriptor has had this process or thread already, so that another one means that its id was
 * used again. */
static bool claim_owner(struct perfetto_reader *reader, enum track_owner owner, uint32_t id) {
    const bool claimed = map_get(&reader->described_owners, owner, id) != MAP_ABSENT;
    model_require(reader->model, map_put(&reader->described_owners, owner, id, 0));
    return claimed;
}

/* Chrome may leave names out, for privacy, and give only a type. */
static void name_after_chrome_type(struct perfetto_reader *reader, uint32_t *name, const char *of_type) {
    if (!*name)
        *name = model_string(reader->model, text_of(of_type));
}

/* The type that Chrome's own descriptor in this field of a track's gives, or 0. */
static uint64_t chrome_type_in(struct perfetto_reader *reader, const struct proto_message *track,
                               uint32_t number) {
    struct proto_message chrome;
    reader_count_unread(reader, message_text(track, number), FIELD_BIT(PB_CHROME_TYPE));
    return reader_decode(reader, &chrome, message_text(track, number)) ? message_uint(&chrome, PB_CHROME_TYPE)
                                                                       : 0;
}

static void name_process(struct perfetto_reader *reader, uint32_t upid, const struct proto_message *message,
                         struct text bytes) {
    struct process *process = process_at(reader->model, upid);
    struct proto_reader proto = proto_open(bytes);
    struct proto_field program;
    const uint32_t name = reader_name(reader, message, PB_PROCESS_NAME);
    if (name)
        process->name = name;
    else if (!process->name && proto_find(&proto, PB_PROCESS_CMDLINE, &program) && program.bytes.length)
        process->name = model_string(reader->model, program.bytes);
    name_after_chrome_type(reader, &process->name,
                           chrome_process_name(message_uint(message, PB_PROCESS_CHROME_TYPE)));
    reader_count_unread(reader, bytes,
                        FIELD_BIT(PB_PROCESS_PID) | FIELD_BIT(PB_PROCESS_CMDLINE) |
                            FIELD_BIT(PB_PROCESS_CHROME_TYPE) | FIELD_BIT(PB_PROCESS_NAME) |
                            FIELD_BIT(PB_PROCESS_START_NS));
    const int64_t start_ts = message_int(message, PB_PROCESS_START_NS);
    if (start_ts > 0 && start_ts <= TIME_LIMIT_NS && process->start_ts == CELL_NULL)
        process->start_ts = start_ts;
}

void tracks_describe_process(struct perfetto_reader *reader, struct text descriptor) {
    struct proto_message message;
    if (reader_decode(reader, &message, descriptor))
        name_process(
            reader,
            namespaces_process(&reader->namespaces, reader->model, message_int32(&message, PB_PROCESS_PID)),
            &message, descriptor);
}

static void describe_process(struct perfetto_reader *reader, struct perfetto_track *descriptor,
                             const struct proto_message *track) {
    struct model *model = reader->model;
    struct proto_message message;
    if (!reader_decode(reader, &message, message_text(track, PB_TRACK_PROCESS)))
        return;
    if (descriptor->owner == OWNER_GLOBAL && message_has(&message, PB_PROCESS_PID)) {
        descriptor->owner = OWNER_PROCESS;
        descriptor->owner_id =
            namespaces_process(&reader->namespaces, model, message_int32(&message, PB_PROCESS_PID));
        if (!message_has(track, PB_TRACK_COUNTER) &&
            claim_owner(reader, OWNER_PROCESS, descriptor->owner_id)) {
            descriptor->owner_id = process_start(model, process_at(model, descriptor->owner_id)->pid);
            claim_owner(reader, OWNER_PROCESS, descriptor->owner_id);
        }
    }
    if (descriptor->owner != OWNER_PROCESS)
        return;
    name_process(reader, descriptor->owner_id, &message, message_text(track, PB_TRACK_PROCESS));
    name_after_chrome_type(reader, &process_at(model, descriptor->owner_id)->name,
                           chrome_process_name(chrome_type_in(reader, track, PB_TRACK_CHROME_PROCESS)));
}

static uint32_t thread_of_message(struct perfetto_reader *reader, const struct proto_message *message) {
    return namespaces_thread(&reader->namespaces, reader->model, message_int32(message, PB_THREAD_PID),
                             message_int(message, PB_THREAD_TID));
}

/* A thread's descriptor also makes it the sequence's own, for events that name no track. */
static void name_thread(struct perfetto_reader *reader, uint32_t utid, const struct proto_message *message,
                        struct text bytes) {
    const uint32_t name = reader_name(reader, message, PB_THREAD_NAME);
    if (name)
        thread_at(reader->model, utid)->name = name;
    name_after_chrome_type(reader, &thread_at(reader->model, utid)->name,
                           chrome_thread_name(message_uint(message, PB_THREAD_CHROME_TYPE)));
    reader_count_unread(reader, bytes,
                        FIELD_BIT(PB_THREAD_PID) | FIELD_BIT(PB_THREAD_TID) |
                            FIELD_BIT(PB_THREAD_CHROME_TYPE) | FIELD_BIT(PB_THREAD_NAME) |
                            FIELD_BIT(PB_THREAD_REFERENCE_US) | FIELD_BIT(PB_THREAD_REFERENCE_CPU_US));
    reader->sequence->utid = utid;
    reader->sequence->reference_ns = ns_of_us(message_int(message, PB_THREAD_REFERENCE_US));
    reader->sequence->reference_cpu_ns = ns_of_us(message_int(message, PB_THREAD_REFERENCE_CPU_US));
}

void tracks_describe_thread(struct perfetto_reader *reader, struct text descriptor) {
    struct proto_message message;
    if (reader_decode(reader, &message, descriptor))
        name_thread(reader, thread_of_message(reader, &message), &message, descriptor);
}

static void describe_thread(struct perfetto_reader *reader, struct perfetto_track *descriptor,
                            const struct proto_message *track) {
    struct model *model = reader->model;
    struct proto_message message;
    if (!reader_decode(reader, &message, message_text(track, PB_TRACK_THREAD)))
        return;
    if (descriptor->owner == OWNER_GLOBAL && message_has(&message, PB_THREAD_TID)) {
        descriptor->owner = OWNER_THREAD;
        descriptor->owner_id = thread_of_message(reader, &message);
        if (!message_has(track, PB_TRACK_COUNTER) &&
            claim_owner(reader, OWNER_THREAD, descriptor->owner_id)) {
            const uint32_t upid = thread_at(model, descriptor->owner_id)->upid;
            descriptor->owner_id = thread_start(model, thread_at(model, descriptor->owner_id)->tid);
            thread_set_process(model, descriptor->owner_id, upid);
            claim_owner(reader, OWNER_THREAD, descriptor->owner_id);
        }
    }
    if (descriptor->owner != OWNER_THREAD)
        return;
    name_thread(reader, descriptor->owner_id, &message, message_text(track, PB_TRACK_THREAD));
    name_after_chrome_type(reader, &thread_at(model, descriptor->owner_id)->name,
                           chrome_thread_name(chrome_type_in(reader, track, PB_TRACK_CHROME_THREAD)));
}

/* ---- Descriptors ---- */

static void describe_counter(struct perfetto_reader *reader, struct perfetto_track *descriptor,
                             struct text bytes) {
    static const char *const units[] = PB_UNIT_NAMES;
    struct model *model = reader->model;
    struct proto_message counter;
    if (!reader_decode(reader, &counter, bytes))
        return;
    const uint64_t type = message_uint(&counter, PB_COUNTER_TYPE);
    const uint64_t unit = message_uint(&counter, PB_COUNTER_UNIT);
    descriptor->unit = unit && unit < COUNT_OF(units) ? model_string(model, text_of(units[unit]))
                                                      : reader_name(reader, &counter, PB_COUNTER_UNIT_NAME);
    if (type == PB_COUNTS_THREAD_TIME || type == PB_COUNTS_INSTRUCTIONS) {
        const bool time = type == PB_COUNTS_THREAD_TIME;
        descriptor->unit = model_string(model, time ? TEXT("ns") : TEXT("count"));
        if (!descriptor->name)
            descriptor->name =
                model_string(model, time ? TEXT("thread_time") : TEXT("thread_instruction_count"));
    }
    descriptor->counts_thread_time =
        text_equal(model_string_text(model, descriptor->name), TEXT("thread_time"));
    descriptor->hidden =
        text_equal(message_text(&counter, PB_COUNTER_CATEGORIES), TEXT(PB_SLICE_TIMES_CATEGORY));
    descriptor->multiplier = MAX(message_int(&counter, PB_COUNTER_MULTIPLIER), 1);
    descriptor->incremental = message_uint(&counter, PB_COUNTER_IS_INCREMENTAL);
    reader_count_unread(reader, bytes,
                        FIELD_BIT(PB_COUNTER_TYPE) | FIELD_BIT(PB_COUNTER_UNIT) |
                            FIELD_BIT(PB_COUNTER_MULTIPLIER) | FIELD_BIT(PB_COUNTER_IS_INCREMENTAL) |
                            FIELD_BIT(PB_COUNTER_UNIT_NAME) |
                            (descriptor->hidden ? FIELD_BIT(PB_COUNTER_CATEGORIES) : 0));
}

void tracks_describe_track(struct perfetto_reader *reader, struct text bytes) {
    static const uint32_t name_fields[] = {PB_TRACK_ATRACE_NAME, PB_TRACK_STATIC_NAME, PB_TRACK_NAME};
    struct proto_message track;
    if (!reader_decode(reader, &track, bytes))
        return;
    struct perfetto_track *descriptor = tracks_find(reader, message_uint(&track, PB_TRACK_UUID));
    if (!descriptor)
        return;
    descriptor->described = true;
    reader_count_unread(reader, bytes, TRACK_FIELDS_READ);
    for (size_t i = 0; i < COUNT_OF(name_fields); i++)
        if (message_has(&track, name_fields[i]))
            descriptor->name = model_string(reader->model, message_text(&track, name_fields[i]));
    if (message_has(&track, PB_TRACK_PARENT_UUID))
        descriptor->parent_uuid = message_uint(&track, PB_TRACK_PARENT_UUID);
    descriptor->apart_from_system |= message_uint(&track, PB_TRACK_APART_FROM_SYSTEM) != 0;
    descriptor->never_merged |= message_uint(&track, PB_TRACK_MERGE_BEHAVIOR) == PB_MERGE_NONE;
    if (message_has(&track, PB_TRACK_THREAD))
        describe_thread(reader, descriptor, &track);
    else if (message_has(&track, PB_TRACK_PROCESS))
        describe_process(reader, descriptor, &track);
    if (message_has(&track, PB_TRACK_COUNTER))
        describe_counter(reader, descriptor, message_text(&track, PB_TRACK_COUNTER));
}

/* ---- Tracks of the model ---- */

static struct perfetto_track *parent_of(const struct perfetto_reader *reader,
                                        const struct perfetto_track *descriptor) {
    const uint32_t index =
        descriptor->parent_uuid ? map_get(&reader->descriptor_ids, descriptor->parent_uuid, 0) : MAP_ABSENT;
    return index == MAP_ABSENT ? NULL : &reader->descriptors.items[index];
}

/* The top of a descriptor's chain of parents, or the first in it that has an owner. NULL if it is a loop, or
 * too long. */
static const struct perfetto_track *root_of(const struct perfetto_reader *reader,
                                            const struct perfetto_track *descriptor) {
    for (int depth = 0; depth < MAX_TRACK_NESTING; depth++) {
        const struct perfetto_track *parent =
            descriptor->owner == OWNER_GLOBAL ? parent_of(reader, descriptor) : NULL;
        if (!parent)
            return descriptor;
        descriptor = parent;
    }
    return NULL;
}

const struct perfetto_track *tracks_owner(const struct perfetto_reader *reader,
                                          const struct perfetto_track *descriptor) {
    const struct perfetto_track *root = root_of(reader, descriptor);
    return root && root->owner != OWNER_GLOBAL ? root : NULL;
}

static uint32_t own_track(struct perfetto_reader *reader, struct perfetto_track *descriptor,
                          enum track_kind kind) {
    if (descriptor->tracks[kind] == NO_ROW)
        descriptor->tracks[kind] =
            track_create(reader->model, (struct track_info){.kind = kind, .parent = NO_ROW});
    return descriptor->tracks[kind];
}

uint32_t tracks_counter(struct perfetto_reader *reader, struct perfetto_track *descriptor) {
    return own_track(reader, descriptor, TRACK_COUNTER);
}

static bool is_thread_itself(const struct perfetto_track *descriptor) {
    return descriptor->owner == OWNER_THREAD && !descriptor->apart_from_system;
}

/* Programs make a nameless track for each request. Those share tracks that are named after their slices. */
void tracks_place_slices(struct perfetto_reader *reader, struct perfetto_track *descriptor) {
    const struct perfetto_track *parent = parent_of(reader, descriptor);
    const bool directly_owned = descriptor->parent_uuid ? parent && parent->owner == OWNER_PROCESS : true;
    if (descriptor->described && descriptor->owner == OWNER_GLOBAL && !descriptor->name &&
        !descriptor->never_merged && directly_owned) {
        descriptor->place = PLACE_ASYNC;
        descriptor->async_upid = parent ? parent->owner_id : NO_ROW;
        return;
    }
    descriptor->place = PLACE_OWN_TRACK;
    if (is_thread_itself(descriptor))
        descriptor->tracks[TRACK_SLICES] = track_of_thread(reader->model, descriptor->owner_id);
    else
        own_track(reader, descriptor, TRACK_SLICES);
}

/* Gives tracks to the groups above a used descriptor, although they have no events. */
static void create_parents(struct perfetto_reader *reader, const struct perfetto_track *descriptor) {
    if (!root_of(reader, descriptor)) {
        model_warn(reader->model, STAT_perfetto_bad_track, -1,
                   "the parents of a track form a loop, or are more than %d", MAX_TRACK_NESTING - 1);
        return;
    }
    struct perfetto_track *parent;
    for (; descriptor->owner == OWNER_GLOBAL && (parent = parent_of(reader, descriptor)); descriptor = parent)
        if (parent->owner == OWNER_GLOBAL && parent->tracks[TRACK_COUNTER] == NO_ROW)
            own_track(reader, parent, TRACK_SLICES);
}

static void settle_track(struct perfetto_reader *reader, const struct perfetto_track *descriptor,
                         uint32_t track) {
    struct model *model = reader->model;
    struct track_info *info = track_at(model, track);
    const struct perfetto_track *root = root_of(reader, descriptor);
    const struct perfetto_track *parent = root && root != descriptor ? parent_of(reader, descriptor) : NULL;
    if (root) {
        info->owner = root->owner;
        info->owner_id = root->owner_id;
    }
    if (parent && parent->owner == OWNER_GLOBAL)
        info->parent = parent->tracks[parent->tracks[TRACK_SLICES] == NO_ROW ? TRACK_COUNTER : TRACK_SLICES];
    if (info->kind == TRACK_COUNTER)
        info->unit = descriptor->unit;
    if (info->kind == TRACK_COUNTER || !is_thread_itself(descriptor))
        info->name = descriptor->name;
    else if (thread_at(model, descriptor->owner_id)->track == NO_ROW)
        thread_at(model, descriptor->owner_id)->track = track;
}

void tracks_settle(struct perfetto_reader *reader) {
    for (size_t i = 0; i < reader->descriptors.count; i++) {
        const struct perfetto_track *descriptor = &reader->descriptors.items[i];
        if (descriptor->tracks[TRACK_SLICES] != NO_ROW || descriptor->tracks[TRACK_COUNTER] != NO_ROW)
            create_parents(reader, descriptor);
    }
    for (size_t i = 0; i < reader->descriptors.count; i++)
        for (int kind = TRACK_SLICES; kind <= TRACK_COUNTER; kind++)
            if (reader->descriptors.items[i].tracks[kind] != NO_ROW)
                settle_track(reader, &reader->descriptors.items[i],
                             reader->descriptors.items[i].tracks[kind]);
}
