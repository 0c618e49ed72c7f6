/* Track events: slices, instants, counter samples and the flows that they carry. */
#include "import/perfetto/track_event.h"

#include <inttypes.h>

#include "import/perfetto/annotations.h"
#include "import/perfetto/event_args.h"
#include "import/perfetto/legacy.h"
#include "import/perfetto/sequence.h"
#include "import/perfetto/stacks.h"
#include "import/perfetto/typed_args.h"

static uint32_t interned_name(struct perfetto_reader *reader, uint64_t iid) {
    return iid ? sequence_string(reader, PB_INTERNED_EVENT_NAMES, iid) : STRING_NONE;
}

/* ---- The common event: a type, an interned name and category, and perhaps annotations ---- */

ALWAYS_INLINE uint32_t interned_label(struct perfetto_reader *reader, const struct perfetto_packet *packet) {
    const uint64_t other = packet->category_iid;
    struct perfetto_memo *memo = memo_for(reader, packet->name_iid, other);
    if (LIKELY(memo_holds(reader, memo, packet->name_iid, other)))
        return memo->value;
    const uint32_t category =
        other == NO_CATEGORY_IID ? STRING_NONE : sequence_string(reader, PB_INTERNED_CATEGORIES, other);
    const uint32_t name = interned_name(reader, packet->name_iid);
    const uint32_t label = model_label(reader->model, category, name);
    const bool resolved = (name || !packet->name_iid) && (category || other == NO_CATEGORY_IID);
    return resolved ? memo_keep(reader, memo, packet->name_iid, other, label) : label;
}

ALWAYS_INLINE void read_common_event(struct perfetto_reader *reader, const struct perfetto_packet *packet,
                                     int64_t ts, uint32_t track) {
    static const int8_t values[] = {
        [PB_SLICE_BEGIN] = EVENT_BEGIN, [PB_SLICE_END] = EVENT_END, [PB_INSTANT] = 0};
    /* Begins and ends alternate past predicting, so an end takes the same path. */
    const uint32_t label = interned_label(reader, packet) & ((packet->type == PB_SLICE_END) - 1U);
    batch_add(&reader->batch, track, ts, values[packet->type], label);
    if (!(packet->flags & EVENT_HAS_ANNOTATIONS))
        return;
    struct proto_reader proto = proto_open(packet->annotations);
    for (struct proto_field field; proto_next_inline(&proto, &field);)
        if (field.number == PB_EVENT_ANNOTATIONS)
            annotations_add(reader, field.bytes);
    if (reader->args.count)
        batch_add_args(&reader->batch, reader->args.items, reader->args.count);
    reader->args.count = 0;
}

/* ---- Every other event ---- */

static void add_category(struct perfetto_reader *reader, struct perfetto_event *event, uint32_t category) {
    struct model *model = reader->model;
    if (event->category && category) {
        reader->scratch.length = 0;
        buffer_add_text(&reader->scratch, model_string_text(model, event->category));
        buffer_add_char(&reader->scratch, ',');
        buffer_add_text(&reader->scratch, model_string_text(model, category));
        category = model_string(model, buffer_text(&reader->scratch));
    }
    event->category = category ? category : event->category;
}

static void read_categories(struct perfetto_reader *reader, struct perfetto_event *event) {
    enum {
        MAX_CATEGORIES = 64
    };
    struct proto_repeated iids = repeated_open(event->packet->body, PB_EVENT_CATEGORY_IIDS, WIRE_VARINT);
    struct proto_reader names = proto_open(event->packet->body);
    int count = 0;
    for (uint64_t iid; repeated_next(&iids, &iid);)
        if (count++ < MAX_CATEGORIES)
            add_category(reader, event, sequence_string(reader, PB_INTERNED_CATEGORIES, iid));
    for (struct proto_field field; proto_find(&names, PB_EVENT_CATEGORIES, &field);)
        if (count++ < MAX_CATEGORIES)
            add_category(reader, event, model_string(reader->model, field.bytes));
    if (count > MAX_CATEGORIES)
        reader_skip_fields(reader, count - MAX_CATEGORIES);
}

static void add_location_args(struct perfetto_reader *reader, const struct perfetto_location *location,
                              const char *const keys[static 3]) {
    event_args_add_named(reader, text_of(keys[0]), ARG_STRING, location->file);
    event_args_add_named(reader, text_of(keys[1]), ARG_STRING, location->function);
    event_args_add_named(reader, text_of(keys[2]), ARG_UINT, location->line);
}

/* The file and the line go in the slice's label, and as in Perfetto in its arguments too. What Weft itself
 * wrote came from a label, and only goes back there. */
static void set_source(struct perfetto_reader *reader, struct perfetto_event *event,
                       const struct perfetto_location *source) {
    static const char *const keys[] = {"source.file_name", "source.function_name", "source.line_number"};
    if (source)
        event->source = *source;
    if (source && !reader->written_by_weft)
        add_location_args(reader, source, keys);
}

static void add_log_args(struct perfetto_reader *reader, const struct proto_message *log) {
    static const char *const keys[] = {"track_event.log_message.file_name",
                                       "track_event.log_message.function_name",
                                       "track_event.log_message.line_number"};
    event_args_add_named(reader, TEXT("track_event.log_message.message"), ARG_STRING,
                         sequence_string(reader, PB_INTERNED_LOG_BODIES, message_uint(log, PB_LOG_BODY_IID)));
    const struct perfetto_location *location =
        message_has(log, PB_LOG_SOURCE_IID) ? sequence_location(reader, message_uint(log, PB_LOG_SOURCE_IID))
                                            : NULL;
    if (location)
        add_location_args(reader, location, keys);
    if (message_has(log, PB_LOG_PRIORITY))
        event_args_add_named(reader, TEXT("track_event.priority"), ARG_INT,
                             message_int(log, PB_LOG_PRIORITY));
}

/* A number is spelled as Perfetto spells it. */
static void add_correlation_id(struct perfetto_reader *reader, const struct proto_field *field) {
    struct text id = field->bytes;
    if (field->number == PB_EVENT_CORRELATION_ID) {
        reader->scratch.length = 0;
        buffer_printf(&reader->scratch, "tp:#%" PRIu64, field->value);
        id = buffer_text(&reader->scratch);
    }
    event_args_add_named(reader, TEXT("correlation_id"), ARG_STRING,
                         field->number == PB_EVENT_CORRELATION_IID
                             ? sequence_string(reader, PB_INTERNED_CORRELATION_IDS, field->value)
                             : model_string(reader->model, id));
}

static void read_message_field(struct perfetto_reader *reader, struct perfetto_event *event,
                               const struct proto_field *field) {
    static const char *const task_keys[] = {"task.posted_from.file_name", "task.posted_from.function_name",
                                            "task.posted_from.line_number"};
    struct proto_message message;
    if (!reader_decode(reader, &message, field->bytes))
        return;
    if (field->number == PB_EVENT_SOURCE) {
        const struct perfetto_location source = location_decode(reader, &message);
        set_source(reader, event, &source);
    } else if (field->number == PB_EVENT_LOG_MESSAGE) {
        add_log_args(reader, &message);
    } else {
        const struct perfetto_location *location =
            sequence_location(reader, message_uint(&message, PB_TASK_POSTED_FROM_IID));
        if (location)
            add_location_args(reader, location, task_keys);
    }
}

/* Old writers give microseconds of the monotonic clock, or steps from their thread's reference. */
static void read_time_field(struct perfetto_reader *reader, struct perfetto_event *event,
                            const struct proto_field *field) {
    struct perfetto_sequence *sequence = reader->sequence;
    const bool cpu = field->number == PB_EVENT_CPU_DELTA_US || field->number == PB_EVENT_CPU_ABSOLUTE_US;
    int64_t *reference = cpu ? &sequence->reference_cpu_ns : &sequence->reference_ns;
    int64_t ns = ns_of_us((int64_t)field->value);
    if (field->number == PB_EVENT_DELTA_US || field->number == PB_EVENT_CPU_DELTA_US) {
        if (sequence->utid == NO_ROW || (sequence->lost_packets && !sequence->state_valid))
            return;
        ns = *reference = wrapping_add(*reference, ns);
    }
    if (cpu)
        event->thread_ts = ns >= -TIME_LIMIT_NS && ns <= TIME_LIMIT_NS ? ns : CELL_NULL;
    else if (!clocks_convert(&reader->clocks, 0, PB_MONOTONIC, (uint64_t)ns, &event->ts))
        event->ts = ns;
}

static void read_field(struct perfetto_reader *reader, struct perfetto_event *event,
                       const struct proto_field *field) {
    switch (field->number) {
    case PB_EVENT_TYPE:
    case PB_EVENT_NAME_IID:
    case PB_EVENT_TRACK_UUID:
    case PB_EVENT_CATEGORY_IIDS:
    case PB_EVENT_CATEGORIES:
    case PB_EVENT_EXTRA_UUIDS:
    case PB_EVENT_EXTRA_REAL_UUIDS:
        break;
    case PB_EVENT_NAME:
        event->name = model_string(reader->model, field->bytes);
        break;
    case PB_EVENT_ANNOTATIONS:
        annotations_add(reader, field->bytes);
        break;
    case PB_EVENT_COUNTER_VALUE:
    case PB_EVENT_COUNTER_REAL:
        event->counter = *field;
        break;
    case PB_EVENT_EXTRA_VALUES:
    case PB_EVENT_EXTRA_REALS:
        event->has_extra_counters = true;
        break;
    case PB_EVENT_FLOWS:
    case PB_EVENT_ENDING_FLOWS:
    case PB_EVENT_OLD_FLOWS:
    case PB_EVENT_OLD_ENDING_FLOWS:
        event->has_flows = true;
        break;
    case PB_EVENT_LEGACY:
        reader_decode(reader, &event->legacy, field->bytes);
        reader_count_unread(reader, field->bytes, LEGACY_FIELDS_READ);
        break;
    case PB_EVENT_CORRELATION_ID:
    case PB_EVENT_CORRELATION_TEXT:
    case PB_EVENT_CORRELATION_IID:
        add_correlation_id(reader, field);
        break;
    case PB_EVENT_CALLSTACK:
        event->stack = stacks_of_inline(reader, field->bytes);
        break;
    case PB_EVENT_CALLSTACK_IID:
        event->stack = stacks_of_iid(reader, field->value);
        break;
    case PB_EVENT_SOURCE_IID:
        set_source(reader, event, sequence_location(reader, field->value));
        break;
    case PB_EVENT_SOURCE:
    case PB_EVENT_TASK_EXECUTION:
    case PB_EVENT_LOG_MESSAGE:
        read_message_field(reader, event, field);
        break;
    case PB_EVENT_DELTA_US:
    case PB_EVENT_ABSOLUTE_US:
    case PB_EVENT_CPU_DELTA_US:
    case PB_EVENT_CPU_ABSOLUTE_US:
        read_time_field(reader, event, field);
        break;
    default:
        if (typed_args_cover(reader, field->number))
            event->has_typed_args = true;
        else
            reader_skip_fields(reader, 1);
    }
}

/* Scales a sample, and adds it to those before it if the counter is incremental. */
static struct perfetto_counter_total absolute_value(struct perfetto_reader *reader,
                                                    const struct perfetto_track *descriptor, uint64_t uuid,
                                                    bool is_real, uint64_t bits) {
    struct perfetto_counter_total alone = {0};
    struct perfetto_counter_total *total = descriptor->incremental ? sequence_total(reader, uuid) : &alone;
    if (!total)
        return alone;
    int64_t step;
    total->real +=
        (is_real ? cell_to_real((int64_t)bits) : (double)(int64_t)bits) * (double)descriptor->multiplier;
    total->is_real |= is_real || __builtin_mul_overflow((int64_t)bits, descriptor->multiplier, &step) ||
                      __builtin_add_overflow(total->integer, step, &total->integer);
    return *total;
}

static void add_sample(struct perfetto_reader *reader, struct perfetto_event *event, uint64_t uuid,
                       bool is_real, uint64_t bits, uint32_t args) {
    struct perfetto_track *descriptor = tracks_find(reader, uuid);
    if (!descriptor)
        return;
    const struct perfetto_counter_total value = absolute_value(reader, descriptor, uuid, is_real, bits);
    if (descriptor->counts_thread_time && !value.is_real && value.integer >= -TIME_LIMIT_NS &&
        value.integer <= TIME_LIMIT_NS)
        event->thread_ts = value.integer;
    if (descriptor->hidden)
        return;
    counter_add(reader->model, tracks_counter(reader, descriptor), event->ts,
                value.is_real ? cell_of_real(value.real) : value.integer, !value.is_real, args);
}

static void add_extra_samples(struct perfetto_reader *reader, struct perfetto_event *event, bool is_real) {
    const struct text body = event->packet->body;
    const uint32_t uuid_field = is_real ? PB_EVENT_EXTRA_REAL_UUIDS : PB_EVENT_EXTRA_UUIDS;
    struct proto_reader proto = proto_open(body);
    struct proto_field field;
    const bool own_uuids = proto_find(&proto, uuid_field, &field);
    struct proto_repeated uuids = repeated_open(
        own_uuids ? body : buffer_text(&reader->sequence->event_defaults), uuid_field, WIRE_VARINT);
    struct proto_repeated values = is_real ? repeated_open(body, PB_EVENT_EXTRA_REALS, WIRE_FIXED64)
                                           : repeated_open(body, PB_EVENT_EXTRA_VALUES, WIRE_VARINT);
    for (uint64_t value, uuid; repeated_next(&values, &value);) {
        if (repeated_next(&uuids, &uuid))
            add_sample(reader, event, uuid, is_real, value, ARGS_NONE);
        else
            READER_WARN(reader, bad_event, "an extra counter value has no track");
    }
}

__attribute__((noinline)) static void read_any_event(struct perfetto_reader *reader,
                                                     const struct perfetto_packet *packet, int64_t ts) {
    struct perfetto_event event;
    memset(&event, 0, offsetof(struct perfetto_event, legacy.fields));
    event.packet = packet;
    event.ts = ts;
    event.thread_ts = CELL_NULL;
    event.stack = NO_ROW;
    struct proto_reader proto = proto_open(packet->body);
    for (struct proto_field field; proto_next_inline(&proto, &field);)
        read_field(reader, &event, &field);
    if (event.ts == CELL_NULL) {
        READER_WARN(reader, bad_event, "a track event has no time");
        return;
    }
    if (event.has_typed_args)
        annotations_add_typed(reader, packet->body);
    read_categories(reader, &event);
    if (!event.name)
        event.name = interned_name(
            reader, packet->name_iid ? packet->name_iid : message_uint(&event.legacy, PB_LEGACY_NAME_IID));
    if (event.has_extra_counters) {
        add_extra_samples(reader, &event, false);
        add_extra_samples(reader, &event, true);
    }
    reader_skip_fields(reader, packet->type == PB_COUNTER ? event.has_flows : event.counter.number != 0);
    if (packet->type == PB_COUNTER && event.counter.number) {
        add_sample(reader, &event, event_track_uuid(reader, packet),
                   event.counter.number == PB_EVENT_COUNTER_REAL, event.counter.value,
                   model_arg_set(reader->model, reader->args.items, reader->args.count));
        reader->args.count = 0;
    } else if (message_has(&event.legacy, PB_LEGACY_PHASE)) {
        legacy_event_read(reader, &event);
    } else if (packet->type >= PB_SLICE_BEGIN && packet->type <= PB_INSTANT) {
        event_add(reader, &event, packet->type, event_destination(reader, packet));
    } else if (packet->type == PB_COUNTER) {
        READER_WARN(reader, bad_event, "a counter event has no value");
    } else {
        READER_WARN(reader, event_skipped, "Weft does not read track events of type %u", packet->type);
    }
}

void track_event_read(struct perfetto_reader *reader, const struct perfetto_packet *packet, int64_t ts) {
    const bool common = !(packet->flags & EVENT_HAS_MORE) &&
                        packet->type - PB_SLICE_BEGIN <= PB_INSTANT - PB_SLICE_BEGIN && ts != CELL_NULL;
    const uint32_t track = LIKELY(common) ? event_destination(reader, packet).track : NO_ROW;
    reader->common_track = track;
    if (LIKELY(track != NO_ROW)) {
        read_common_event(reader, packet, ts, track);
    } else {
        batch_flush(&reader->batch);
        read_any_event(reader, packet, ts);
        reader_skip_fields(reader, (int64_t)reader->args.count); /* Flows have no arguments. */
        reader->args.count = 0;
    }
}

/* Whether a packet goes on the same sequence, clock and track as a common one, and is common too. */
static inline bool continues(const struct perfetto_packet *packet, const struct perfetto_packet *first) {
    return ((packet->kind ^ first->kind) | (packet->sequence_id ^ first->sequence_id) |
            (packet->clock_id ^ first->clock_id) | (packet->machine_id ^ first->machine_id) |
            (packet->track_uuid ^ first->track_uuid) |
            ((packet->flags ^ first->flags) & ~(uint32_t)EVENT_HAS_ANNOTATIONS)) == 0 &&
           packet->type - PB_SLICE_BEGIN <= PB_INSTANT - PB_SLICE_BEGIN;
}

const struct perfetto_packet *track_events_continue(struct perfetto_reader *reader,
                                                    const struct perfetto_packet *first,
                                                    const struct perfetto_packet *end) {
    const struct perfetto_sequence *sequence = reader->sequence;
    const uint32_t track = reader->common_track;
    const uint32_t clock = first->clock_id || sequence->default_clock_id ? sequence->last_clock : NO_ROW;
    const struct perfetto_packet *packet = first + 1;
    if (first->flags & (PACKET_CLEARS_STATE | PACKET_AFTER_LOSS | PACKET_ADDS_STATE | PACKET_HAS_SECOND_BODY))
        return packet;
    for (; packet < end && continues(packet, first); packet++) {
        int64_t ts = (int64_t)packet->timestamp;
        if (clock != NO_ROW) /* It cannot fail, since it did not for the first. */
            clocks_convert_reading(&reader->clocks, clock, packet->timestamp, &ts);
        if (ts <= TIME_LIMIT_NS)
            reader->latest_ts = MAX(reader->latest_ts, ts);
        read_common_event(reader, packet, ts, track);
        reader->offset += packet_bytes_end(packet) - packet_bytes_end(packet - 1);
    }
    return packet;
}
