/* Incremental state: what a sequence has interned, its defaults, and whether they can still be trusted. */
#include "import/perfetto/sequence.h"

#include <inttypes.h>

#include "import/perfetto/stacks.h"

void sequence_free(struct perfetto_sequence *sequence) {
    map_free(&sequence->interned);
    vec_free(&sequence->locations);
    vec_free(&sequence->totals);
    buffer_free(&sequence->event_defaults);
    buffer_free(&sequence->sample_defaults);
}

static bool select_sequence(struct perfetto_reader *reader, uint32_t id) {
    uint32_t index = map_get(&reader->sequence_ids, id, 0);
    if (index == MAP_ABSENT) {
        const struct perfetto_sequence added = {
            .id = id, .epoch = ++reader->epochs, .last_descriptor = NO_ROW, .utid = NO_ROW};
        index = (uint32_t)reader->sequences.count;
        reader->sequence = NULL;
        if (!model_require(reader->model, vec_push(&reader->sequences, added) &&
                                              map_put(&reader->sequence_ids, id, 0, index)))
            return false;
    }
    reader->sequence = &reader->sequences.items[index];
    return true;
}

static void clear_state(struct perfetto_reader *reader) {
    struct perfetto_sequence *sequence = reader->sequence;
    sequence_free(sequence);
    sequence->epoch = ++reader->epochs;
    sequence->default_uuid = 0;
    sequence->default_clock_id = 0;
    sequence->state_valid = true;
}

static void read_defaults(struct perfetto_reader *reader, struct text defaults) {
    struct perfetto_sequence *sequence = reader->sequence;
    struct proto_reader proto = proto_open(defaults);
    sequence->default_uuid = 0;
    sequence->default_clock_id = 0;
    sequence->event_defaults.length = sequence->sample_defaults.length = 0;
    for (struct proto_field field; proto_next(&proto, &field);) {
        struct proto_message event;
        if (field.number == PB_PACKET_CLOCK_ID) {
            sequence->default_clock_id = (uint32_t)field.value;
        } else if (field.number == PB_PACKET_TRACK_EVENT && reader_decode(reader, &event, field.bytes)) {
            sequence->default_uuid = message_uint(&event, PB_EVENT_TRACK_UUID);
            buffer_add_text(&sequence->event_defaults, field.bytes);
        } else if (field.number == PB_DEFAULTS_PERF_SAMPLE || field.number == PB_DEFAULTS_STACK_SAMPLE) {
            proto_add_text(&sequence->sample_defaults, field.number, field.bytes);
        } else {
            reader_skip_fields(reader, 1);
        }
    }
    reader_check(reader, &proto);
    model_require(reader->model, !sequence->event_defaults.failed && !sequence->sample_defaults.failed);
}

struct perfetto_location location_decode(struct perfetto_reader *reader,
                                         const struct proto_message *message) {
    return (struct perfetto_location){reader_name(reader, message, PB_SOURCE_FILE),
                                      reader_name(reader, message, PB_SOURCE_FUNCTION),
                                      (uint32_t)message_uint(message, PB_SOURCE_LINE)};
}

static void intern(struct perfetto_reader *reader, uint32_t kind, struct text bytes) {
    struct perfetto_sequence *sequence = reader->sequence;
    struct proto_message entry;
    if (!reader_decode(reader, &entry, bytes))
        return;
    uint32_t value = (uint32_t)sequence->locations.count;
    if (kind == PB_INTERNED_GRAPHICS_CONTEXTS) {
        value = (uint32_t)message_uint(&entry, PB_GRAPHICS_CONTEXT_PID);
    } else if (kind != PB_INTERNED_SOURCE_LOCATIONS) {
        const struct text text = message_text(&entry, PB_INTERNED_TEXT);
        value = model_string(reader->model, text.data ? text : TEXT(""));
    } else if (!model_require(reader->model,
                              vec_push(&sequence->locations, location_decode(reader, &entry)))) {
        return;
    }
    if (kind == PB_INTERNED_GRAPHICS_CONTEXTS || kind == PB_INTERNED_GPU_SPECIFICATIONS)
        reader_count_unread(reader, bytes, FIELD_BIT(PB_INTERNED_IID) | FIELD_BIT(PB_INTERNED_TEXT));
    uint32_t *slot = map_slot(&sequence->interned, message_uint(&entry, PB_INTERNED_IID), kind);
    if (!model_require(reader->model, slot))
        return;
    if (*slot != MAP_ABSENT && *slot != value)
        sequence->epoch = ++reader->epochs;
    *slot = value;
}

static void read_interned(struct perfetto_reader *reader, struct text interned) {
    struct proto_reader proto = proto_open(interned);
    for (struct proto_field field; proto_next(&proto, &field);) {
        switch (field.number) {
        case PB_INTERNED_CATEGORIES:
        case PB_INTERNED_EVENT_NAMES:
        case PB_INTERNED_ANNOTATION_NAMES:
        case PB_INTERNED_SOURCE_LOCATIONS:
        case PB_INTERNED_LOG_BODIES:
        case PB_INTERNED_GRAPHICS_CONTEXTS:
        case PB_INTERNED_GPU_SPECIFICATIONS:
        case PB_INTERNED_KERNEL_SYMBOLS:
        case PB_INTERNED_TYPE_NAMES:
        case PB_INTERNED_STRING_VALUES:
        case PB_INTERNED_CORRELATION_IDS:
            intern(reader, field.number, field.bytes);
            break;
        default:
            reader_skip_fields(reader, !stacks_intern(reader, field.number, field.bytes));
        }
    }
    reader_check(reader, &proto);
}

static void change_state(struct perfetto_reader *reader, const struct perfetto_packet *packet) {
    struct perfetto_sequence *sequence = reader->sequence;
    /* The service marks a sequence's first packet as following a loss, as it cannot know better. */
    if (packet->flags & PACKET_AFTER_LOSS && sequence->seen) {
        READER_WARN(reader, packets_lost, "sequence %u lost packets while it was recorded", sequence->id);
        sequence->lost_packets = true;
        sequence->loss_count++;
    }
    if (packet->flags & PACKET_CLEARS_STATE)
        clear_state(reader);
    else if (packet->flags & PACKET_AFTER_LOSS)
        sequence->state_valid = false;
    struct proto_reader proto = proto_open(packet->bytes);
    for (struct proto_field field; packet->flags & PACKET_ADDS_STATE && proto_next(&proto, &field);) {
        if (field.number == PB_PACKET_DEFAULTS)
            read_defaults(reader, field.bytes);
        else if (field.number == PB_PACKET_INTERNED_DATA)
            read_interned(reader, field.bytes);
    }
}

bool sequence_switch(struct perfetto_reader *reader, const struct perfetto_packet *packet) {
    if (UNLIKELY(!reader->sequence || reader->sequence->id != packet->sequence_id) &&
        !select_sequence(reader, packet->sequence_id))
        return false;
    if (UNLIKELY(packet->flags & (PACKET_CLEARS_STATE | PACKET_AFTER_LOSS | PACKET_ADDS_STATE)))
        change_state(reader, packet);
    reader->sequence->seen = true;
    if (LIKELY(reader->sequence->state_valid || !(packet->flags & PACKET_NEEDS_STATE)))
        return true;
    READER_WARN(reader, state_missing, "a packet of sequence %u builds on earlier ones that are lost",
                packet->sequence_id);
    return false;
}

static uint32_t find_interned(struct perfetto_reader *reader, uint32_t field, uint64_t iid) {
    const uint32_t value = map_get(&reader->sequence->interned, iid, field);
    if (value == MAP_ABSENT)
        READER_WARN(reader, unknown_iid, "sequence %u has not interned %" PRIu64 " in field %u",
                    reader->sequence->id, iid, field);
    return value;
}

uint32_t sequence_string(struct perfetto_reader *reader, uint32_t field, uint64_t iid) {
    const uint32_t id = find_interned(reader, field, iid);
    return id == MAP_ABSENT ? STRING_NONE : id;
}

const struct perfetto_location *sequence_location(struct perfetto_reader *reader, uint64_t iid) {
    const uint32_t index = find_interned(reader, PB_INTERNED_SOURCE_LOCATIONS, iid);
    return index == MAP_ABSENT ? NULL : &reader->sequence->locations.items[index];
}

struct perfetto_counter_total *sequence_total(struct perfetto_reader *reader, uint64_t uuid) {
    struct perfetto_sequence *sequence = reader->sequence;
    uint32_t index = map_get(&sequence->interned, uuid, 0);
    if (index == MAP_ABSENT) {
        index = (uint32_t)sequence->totals.count;
        if (!model_require(reader->model, vec_push(&sequence->totals, (struct perfetto_counter_total){0}) &&
                                              map_put(&sequence->interned, uuid, 0, index)))
            return NULL;
    }
    return &sequence->totals.items[index];
}
