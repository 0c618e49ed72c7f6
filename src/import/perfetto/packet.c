/* Framing, and a decoder that tries the usual fields in their usual order first. */
#include "import/perfetto/packet.h"

#define PACKET_TAG PROTO_TAG(PB_TRACE_PACKET, WIRE_BYTES)
#define LAST_PACKET_FIELD 1999

size_t packet_measure(struct text rest) {
    struct proto_reader proto = proto_open(rest);
    uint64_t length;
    if (UNLIKELY(*proto.at++ != PACKET_TAG))
        return 0;
    if (UNLIKELY(!proto_varint(&proto, &length)))
        return rest.length <= VARINT_MAX_BYTES ? rest.length + 1 : 0;
    return length <= UINT32_MAX ? (size_t)(proto.at - (const uint8_t *)rest.data) + length : 0;
}

/* Every other field of a packet is a message. */
static bool is_number_field(uint64_t number) {
    switch (number) {
    case PB_PACKET_TRUSTED_UID:
    case PB_PACKET_TIMESTAMP:
    case PB_PACKET_SEQUENCE_ID:
    case PB_PACKET_SEQUENCE_FLAGS:
    case PB_PACKET_STATE_CLEARED:
    case PB_PACKET_PREVIOUS_DROPPED:
    case PB_PACKET_CLOCK_ID:
    case PB_PACKET_TRUSTED_PID:
    case PB_PACKET_FIRST_ON_SEQUENCE:
    case PB_PACKET_MACHINE_ID:
        return true;
    default:
        return false;
    }
}

/* Numbers above those that Weft knows may be of either kind. */
static bool tag_fits(uint64_t tag) {
    const uint64_t number = tag >> 3;
    if (number > PB_PACKET_ZSTD)
        return number <= LAST_PACKET_FIELD && ((tag & 7) == WIRE_VARINT || (tag & 7) == WIRE_BYTES);
    return number && (tag & 7) == (is_number_field(number) ? WIRE_VARINT : WIRE_BYTES);
}

static bool fields_are_sound(struct text record, bool may_be_cut) {
    struct proto_reader proto = proto_open(record);
    uint64_t length;
    proto.at++;
    if (!proto_varint(&proto, &length))
        return false;
    while (proto.at < proto.end) {
        struct proto_reader ahead = proto;
        struct proto_field field;
        uint64_t tag;
        if (!proto_varint(&ahead, &tag) || !tag_fits(tag))
            return false;
        if (!proto_next(&proto, &field))
            return may_be_cut;
    }
    return true;
}

bool packet_is_sound(struct text record) {
    return fields_are_sound(record, false);
}

bool packet_begins_soundly(struct text start) {
    return fields_are_sound(start, true);
}

/* Takes the field if it is that number. Each call is a branch of its own, which the processor learns. */
ALWAYS_INLINE bool take_number(struct proto_reader *proto, uint32_t number, uint64_t *value) {
    const uint64_t tag = PROTO_TAG(number, WIRE_VARINT);
    const size_t tag_bytes = tag < 0x80 ? 1 : 2;
    if ((size_t)(proto->end - proto->at) <= tag_bytes ||
        proto->at[0] != (tag < 0x80 ? tag : (uint8_t)(tag | 0x80)) ||
        (tag >= 0x80 && proto->at[1] != tag >> 7))
        return false;
    struct proto_reader ahead = {proto->at + tag_bytes, proto->end, false};
    if (!proto_varint(&ahead, value))
        return false;
    proto->at = ahead.at;
    return true;
}

static void decode_event(struct perfetto_packet *packet) {
    struct proto_reader proto = proto_open(packet->body);
    uint32_t flags = packet->flags;
    for (struct proto_field field; proto.at < proto.end;) {
        const uint8_t *const start = proto.at;
        if (take_number(&proto, PB_EVENT_TYPE, &field.value))
            packet->type = (uint32_t)field.value;
        if (take_number(&proto, PB_EVENT_TRACK_UUID, &packet->track_uuid))
            flags |= EVENT_HAS_TRACK;
        if (packet->category_iid == NO_CATEGORY_IID)
            take_number(&proto, PB_EVENT_CATEGORY_IIDS, &packet->category_iid);
        take_number(&proto, PB_EVENT_NAME_IID, &packet->name_iid);
        if (proto.at != start || !proto_next_inline(&proto, &field))
            continue;
        if (field.number != PB_EVENT_ANNOTATIONS) {
            flags |= EVENT_HAS_MORE;
            continue;
        }
        if (!(flags & EVENT_HAS_ANNOTATIONS))
            packet->annotations.data = (const char *)start;
        packet->annotations.length = (size_t)((const char *)proto.at - packet->annotations.data);
        flags |= EVENT_HAS_ANNOTATIONS;
    }
    packet->flags = proto.damaged ? flags | PACKET_DAMAGED : flags;
}

ALWAYS_INLINE void decode_field(struct perfetto_packet *packet, const struct proto_field *field) {
    if (LIKELY(field->number == PB_PACKET_TRACK_EVENT && field->type == WIRE_BYTES)) {
        packet->flags |= packet->kind ? PACKET_HAS_SECOND_BODY : 0;
        packet->kind = field->number;
        packet->body = field->bytes;
        return;
    }
    switch (field->number) {
    case PB_PACKET_TIMESTAMP:
        packet->timestamp = field->value;
        packet->flags |= PACKET_HAS_TIMESTAMP;
        break;
    case PB_PACKET_SEQUENCE_ID:
        packet->sequence_id = (uint32_t)field->value;
        break;
    case PB_PACKET_SEQUENCE_FLAGS:
        packet->flags |= field->value & (PACKET_CLEARS_STATE | PACKET_NEEDS_STATE);
        break;
    case PB_PACKET_CLOCK_ID:
        packet->clock_id = (uint32_t)field->value;
        break;
    case PB_PACKET_MACHINE_ID:
        packet->machine_id = (uint32_t)field->value;
        break;
    case PB_PACKET_STATE_CLEARED:
        packet->flags |= field->value ? PACKET_CLEARS_STATE : 0;
        break;
    case PB_PACKET_PREVIOUS_DROPPED:
        packet->flags |= field->value ? PACKET_AFTER_LOSS : 0;
        break;
    case PB_PACKET_INTERNED_DATA:
    case PB_PACKET_DEFAULTS:
        packet->flags |= PACKET_ADDS_STATE;
        break;
    default:
        if (field->type == WIRE_BYTES && !packet->kind) {
            packet->kind = field->number;
            packet->body = field->bytes;
        } else if (field->type == WIRE_BYTES) {
            packet->flags |= PACKET_HAS_SECOND_BODY;
        }
    }
}

/* The numbers that nearly every packet has, without the general decoder. */
ALWAYS_INLINE void decode_usual_fields(struct perfetto_packet *packet, struct proto_reader *proto) {
    uint64_t value;
    take_number(proto, PB_PACKET_TRUSTED_UID, &value);
    if (take_number(proto, PB_PACKET_SEQUENCE_ID, &value))
        packet->sequence_id = (uint32_t)value;
    if (take_number(proto, PB_PACKET_SEQUENCE_FLAGS, &value))
        packet->flags |= value & (PACKET_CLEARS_STATE | PACKET_NEEDS_STATE);
    take_number(proto, PB_PACKET_TRUSTED_PID, &value);
    if (take_number(proto, PB_PACKET_TIMESTAMP, &packet->timestamp))
        packet->flags |= PACKET_HAS_TIMESTAMP;
}

bool packet_next(struct proto_reader *records, struct perfetto_packet *packet) {
    struct proto_field field;
    if (!proto_next_inline(records, &field))
        return false;
    /* Field by field: clearing the whole takes a string instruction, which costs as much as all the rest. */
    packet->bytes = field.bytes;
    packet->body = (struct text){0};
    packet->timestamp = packet->track_uuid = packet->name_iid = 0;
    packet->category_iid = NO_CATEGORY_IID;
    packet->kind = packet->sequence_id = packet->clock_id = packet->machine_id = packet->flags =
        packet->type = 0;
    struct proto_reader proto = proto_open(field.bytes);
    while (proto.at < proto.end) {
        decode_usual_fields(packet, &proto);
        if (proto_next_inline(&proto, &field))
            decode_field(packet, &field);
    }
    if (UNLIKELY(proto.damaged))
        packet->flags |= PACKET_DAMAGED;
    else if (packet->kind == PB_PACKET_TRACK_EVENT)
        decode_event(packet);
    return true;
}
