/* The parts of the wire format that are not worth having in line. */
#include "formats/protobuf.h"

bool proto_next(struct proto_reader *proto, struct proto_field *field) {
    return proto_next_inline(proto, field);
}

bool proto_find(struct proto_reader *proto, uint32_t number, struct proto_field *field) {
    while (proto_next_inline(proto, field))
        if (field->number == number)
            return true;
    return false;
}

struct proto_repeated repeated_open(struct text message, uint32_t number, enum proto_wire_type type) {
    return (struct proto_repeated){proto_open(message), proto_open(TEXT("")), number, type};
}

bool repeated_next(struct proto_repeated *repeated, uint64_t *value) {
    struct proto_field field = {.type = repeated->type};
    while (!proto_payload(&repeated->packed, &field)) {
        struct proto_field next;
        if (!proto_find(&repeated->message, repeated->number, &next))
            return false;
        if (next.type != WIRE_BYTES) {
            *value = next.value;
            return true;
        }
        repeated->packed = proto_open(next.bytes);
    }
    *value = field.value;
    return true;
}

bool message_decode(struct proto_message *message, struct text bytes) {
    struct proto_reader proto = proto_open(bytes);
    message->present = 0;
    for (struct proto_field field; proto_next_inline(&proto, &field);) {
        if (field.number < MESSAGE_FIELDS) {
            message->present |= 1U << field.number;
            message->fields[field.number] = field;
        }
    }
    return !proto.damaged;
}

void proto_add_fixed64(struct buffer *out, uint32_t number, uint64_t bits) {
    char tag[VARINT_MAX_BYTES];
    buffer_add(out, tag, (size_t)(varint_put(tag, PROTO_TAG(number, WIRE_FIXED64)) - tag));
    bits = htole64(bits);
    buffer_add(out, &bits, sizeof bits);
}

void proto_add_text(struct buffer *out, uint32_t number, struct text text) {
    if (!text.data)
        return;
    const size_t start = proto_begin(out, number);
    buffer_add_text(out, text);
    proto_end(out, start);
}

/* proto_begin left one byte for the length: make room for the rest. */
void proto_end_long(struct buffer *out, size_t start) {
    char length[VARINT_MAX_BYTES];
    const size_t more = (size_t)(varint_put(length, out->length - start) - length) - 1;
    if (out->failed || !buffer_reserve(out, more))
        return;
    memmove(out->data + start + more, out->data + start, out->length - start);
    memcpy(out->data + start - 1, length, more + 1);
    out->length += more;
}
