/* Newer drivers intern the names of queues and stages. Older ones list them once, and refer to them by their
 * places in the lists. Stages that overlap on one queue do not nest, so they are async slices. */
#include "import/perfetto/render_stages.h"

#include <inttypes.h>

#include "import/perfetto/event_args.h"
#include "import/perfetto/sequence.h"

#define STAGE_SCOPE 0x737461676573U /* Keeps these ids apart from other async slices'. */

/* The fields of GpuRenderStageEvent, and of the messages inside it. */
enum {
    STAGE_EVENT_ID = 1,
    STAGE_DURATION,
    STAGE_QUEUE_INDEX,
    STAGE_INDEX,
    STAGE_CONTEXT,
    STAGE_EXTRA_DATA,
    STAGE_LISTS,
    STAGE_GPU = 11,
    STAGE_QUEUE_IID = 13,
    STAGE_IID,
    STAGE_NAME = 17,
    STAGE_NAME_IID = 20
};
enum {
    LISTS_QUEUES = 2,
    LISTS_STAGES,
    ENTRY_NAME = 1,
    ENTRY_VALUE
};

/* The numbers that become arguments, by field. */
static const char *const NUMBER_KEYS[] = {
    [STAGE_EVENT_ID] = "event_id", [STAGE_CONTEXT] = "context_id",  [8] = "render_target",
    [9] = "render_pass",           [10] = "submission_id",          [STAGE_GPU] = "gpu_id",
    [12] = "command_buffer",       [16] = "render_pass_instance_id"};

static void read_lists(struct perfetto_reader *reader, struct text lists) {
    struct proto_reader proto = proto_open(lists);
    struct proto_message entry;
    uint64_t counts[LISTS_STAGES + 1] = {0};
    for (struct proto_field field; proto_next(&proto, &field);) {
        if (field.number != LISTS_QUEUES && field.number != LISTS_STAGES) {
            reader_skip_fields(reader, 1);
        } else if (reader_decode(reader, &entry, field.bytes)) {
            model_require(reader->model, map_put(&reader->render_names, field.number, counts[field.number]++,
                                                 reader_name(reader, &entry, ENTRY_NAME)));
            reader_count_unread(reader, field.bytes, FIELD_BIT(ENTRY_NAME));
        }
    }
    reader_check(reader, &proto);
}

/* The name of the event's queue or stage. Where the file has none, it is made from the number. */
static uint32_t name_of(struct perfetto_reader *reader, const struct proto_message *event, uint32_t list) {
    const uint32_t iid_field = list == LISTS_QUEUES ? STAGE_QUEUE_IID : STAGE_IID;
    const bool is_interned = message_has(event, iid_field);
    const uint64_t number = message_uint(event, is_interned            ? iid_field
                                                : list == LISTS_QUEUES ? STAGE_QUEUE_INDEX
                                                                       : STAGE_INDEX);
    const uint32_t name = is_interned ? sequence_string(reader, PB_INTERNED_GPU_SPECIFICATIONS, number)
                                      : map_get(&reader->render_names, list, number);
    if (name != MAP_ABSENT && name != STRING_NONE)
        return name;
    reader->scratch.length = 0;
    buffer_printf(&reader->scratch,
                  list == LISTS_QUEUES ? "Unknown GPU Queue %" PRIu64 : "render stage(%" PRIu64 ")", number);
    return model_string(reader->model, buffer_text(&reader->scratch));
}

static uint32_t stage_name_of(struct perfetto_reader *reader, const struct proto_message *event) {
    if (message_has(event, STAGE_NAME_IID))
        return sequence_string(reader, PB_INTERNED_EVENT_NAMES, message_uint(event, STAGE_NAME_IID));
    return message_has(event, STAGE_NAME) ? reader_name(reader, event, STAGE_NAME)
                                          : name_of(reader, event, LISTS_STAGES);
}

static uint32_t track_name_of(struct perfetto_reader *reader, const struct proto_message *event) {
    const uint32_t queue = name_of(reader, event, LISTS_QUEUES);
    if (!message_uint(event, STAGE_GPU))
        return queue;
    reader->scratch.length = 0;
    buffer_add_text(&reader->scratch, model_string_text(reader->model, queue));
    buffer_printf(&reader->scratch, " (GPU %d)", message_int32(event, STAGE_GPU));
    return model_string(reader->model, buffer_text(&reader->scratch));
}

static uint32_t read_arguments(struct perfetto_reader *reader, const struct proto_message *event,
                               struct text bytes) {
    uint64_t read = (FIELD_BIT(STAGE_IID + 1) - 1) | FIELD_BIT(STAGE_NAME) | FIELD_BIT(STAGE_NAME_IID);
    struct proto_reader proto = proto_open(bytes);
    struct proto_message entry;
    for (struct proto_field field;
         proto_find(&proto, STAGE_EXTRA_DATA, &field) && reader_decode(reader, &entry, field.bytes);)
        event_args_add_named(
            reader, message_text(&entry, ENTRY_NAME).data ? message_text(&entry, ENTRY_NAME) : TEXT(""),
            ARG_STRING,
            model_string(reader->model, message_text(&entry, ENTRY_VALUE).data
                                            ? message_text(&entry, ENTRY_VALUE)
                                            : TEXT("")));
    for (uint32_t number = 0; number < COUNT_OF(NUMBER_KEYS); number++) {
        if (NUMBER_KEYS[number] && message_has(event, number)) {
            event_args_add_named(reader, text_of(NUMBER_KEYS[number]), ARG_UINT, message_int(event, number));
            read |= FIELD_BIT(number);
        }
    }
    event_args_add_named(
        reader, TEXT("hw_queue_id"), ARG_INT,
        message_int(event, message_has(event, STAGE_QUEUE_IID) ? STAGE_QUEUE_IID : STAGE_QUEUE_INDEX));
    const uint32_t pid = map_get(&reader->sequence->interned, message_uint(event, STAGE_CONTEXT),
                                 PB_INTERNED_GRAPHICS_CONTEXTS);
    if (pid != MAP_ABSENT)
        event_args_add_named(reader, TEXT("pid"), ARG_INT, pid);
    reader_count_unread(reader, bytes, read);
    return event_args_take(reader);
}

void render_stages_read(struct perfetto_reader *reader, struct text bytes, int64_t ts) {
    struct model *model = reader->model;
    struct proto_message event;
    if (!reader_decode(reader, &event, bytes))
        return;
    read_lists(reader, message_text(&event, STAGE_LISTS));
    if (!message_has(&event, STAGE_EVENT_ID) && !message_has(&event, STAGE_DURATION))
        return;
    int64_t end_ts;
    if (__builtin_add_overflow(ts, message_uint(&event, STAGE_DURATION), &end_ts))
        end_ts = INT64_MAX;
    const uint64_t id = hash_pair(STAGE_SCOPE, model_next_order(model));
    const uint32_t track_name = track_name_of(reader, &event);
    const uint32_t label = model_label(model, STRING_NONE, stage_name_of(reader, &event));
    async_add_on(model, ASYNC_BEGIN, NO_ROW, id, ts,
                 (struct details){.label = label, .args = read_arguments(reader, &event, bytes)}, track_name);
    async_add_on(model, ASYNC_END, NO_ROW, id, end_ts, (struct details){0}, track_name);
}
