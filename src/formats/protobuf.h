/* The protocol buffer wire format. Reading never leaves the message, whatever its bytes. */
#ifndef FORMATS_PROTOBUF_H
#define FORMATS_PROTOBUF_H

#include <endian.h>

#include "base/text.h"

#define VARINT_MAX_BYTES 10

enum proto_wire_type {
    WIRE_VARINT = 0,
    WIRE_FIXED64 = 1,
    WIRE_BYTES = 2,
    WIRE_FIXED32 = 5
};

#define PROTO_TAG(number, wire_type) ((uint64_t)(number) << 3 | (wire_type))

/* ---- Reading ---- */

struct proto_reader {
    const uint8_t *at, *end;
    bool damaged; /* Reading stopped at bytes that are no field. */
};

/* A number has no bytes, and bytes have the value 0, so a field of the wrong type reads as empty. */
struct proto_field {
    uint32_t number;
    uint64_t value;
    enum proto_wire_type type; /* Beside `number`, the two would be compared as one, through memory. */
    struct text bytes;
};

static inline struct proto_reader proto_open(struct text message) {
    const uint8_t *start = (const uint8_t *)(message.data ? message.data : "");
    return (struct proto_reader){start, start + message.length, false};
}

ALWAYS_INLINE bool proto_varint(struct proto_reader *proto, uint64_t *value) {
    const uint8_t *at = proto->at;
    if (LIKELY(at < proto->end && *at < 0x80)) {
        *value = *at;
        proto->at++;
        return true;
    }
    if (proto->end - at >= 2 && at[1] < 0x80) {
        *value = (at[0] & 0x7fU) | (uint64_t)at[1] << 7;
        proto->at += 2;
        return true;
    }
    uint64_t sum = 0;
    for (unsigned shift = 0; shift < 64 && at < proto->end; shift += 7) {
        const uint8_t byte = *at++;
        sum |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            *value = sum;
            proto->at = at;
            return true;
        }
    }
    return false;
}

ALWAYS_INLINE bool proto_fixed(struct proto_reader *proto, size_t bytes, uint64_t *value) {
    if ((size_t)(proto->end - proto->at) < bytes)
        return false;
    uint64_t little = 0;
    memcpy(&little, proto->at, bytes);
    *value = le64toh(little);
    proto->at += bytes;
    return true;
}

ALWAYS_INLINE bool proto_payload(struct proto_reader *proto, struct proto_field *field) {
    if (field->type == WIRE_VARINT)
        return proto_varint(proto, &field->value);
    if (field->type == WIRE_BYTES) {
        uint64_t length;
        if (!proto_varint(proto, &length) || length > (uint64_t)(proto->end - proto->at))
            return false;
        field->bytes = (struct text){(const char *)proto->at, length};
        proto->at += length;
        return true;
    }
    if (field->type == WIRE_FIXED64)
        return proto_fixed(proto, 8, &field->value);
    return field->type == WIRE_FIXED32 && proto_fixed(proto, 4, &field->value);
}

/* Returns false at the message's end, and at damage. */
ALWAYS_INLINE bool proto_next_inline(struct proto_reader *proto, struct proto_field *field) {
    if (proto->at == proto->end)
        return false;
    uint64_t tag;
    if (LIKELY(proto_varint(proto, &tag) && tag >= 8 && tag <= UINT32_MAX)) {
        *field =
            (struct proto_field){.number = (uint32_t)(tag >> 3), .type = (enum proto_wire_type)(tag & 7)};
        if (LIKELY(proto_payload(proto, field)))
            return true;
    }
    proto->at = proto->end;
    proto->damaged = true;
    return false;
}

/* The same, for all but the hottest loops. */
bool proto_next(struct proto_reader *proto, struct proto_field *field);
/* The next field with this number. */
bool proto_find(struct proto_reader *proto, uint32_t number, struct proto_field *field);

/* The values of a repeated number, packed or not. */
struct proto_repeated {
    struct proto_reader message, packed;
    uint32_t number;
    enum proto_wire_type type;
};

struct proto_repeated repeated_open(struct text message, uint32_t number, enum proto_wire_type type);
bool repeated_next(struct proto_repeated *repeated, uint64_t *value);

/* A small message, decoded whole. It has the last of each field whose number is below MESSAGE_FIELDS. */
#define MESSAGE_FIELDS 32
struct proto_message {
    uint32_t present;
    struct proto_field fields[MESSAGE_FIELDS];
};

/* Returns false at damage; the fields before it are kept. */
bool message_decode(struct proto_message *message, struct text bytes);

static inline bool message_has(const struct proto_message *message, uint32_t number) {
    return message->present >> number & 1;
}

static inline uint64_t message_uint(const struct proto_message *message, uint32_t number) {
    return message_has(message, number) ? message->fields[number].value : 0;
}

static inline int64_t message_int(const struct proto_message *message, uint32_t number) {
    return (int64_t)message_uint(message, number);
}

static inline int32_t message_int32(const struct proto_message *message, uint32_t number) {
    return (int32_t)message_uint(message, number);
}

/* Its data is NULL if the field is absent. */
static inline struct text message_text(const struct proto_message *message, uint32_t number) {
    return message_has(message, number) ? message->fields[number].bytes : (struct text){0};
}

/* The value of a field of type float. */
static inline double proto_float(uint64_t bits) {
    const uint32_t low = (uint32_t)bits;
    float value;
    memcpy(&value, &low, sizeof value);
    return value;
}

/* ---- Writing ---- */

static inline char *varint_put(char *at, uint64_t value) {
    for (; value >= 0x80; value >>= 7)
        *at++ = (char)(value | 0x80);
    *at++ = (char)value;
    return at;
}

/* Without a tag. */
static inline void buffer_add_varint(struct buffer *out, uint64_t value) {
    char bytes[VARINT_MAX_BYTES];
    buffer_add(out, bytes, (size_t)(varint_put(bytes, value) - bytes));
}

static inline void proto_add_varint(struct buffer *out, uint32_t number, uint64_t value) {
    if (buffer_reserve(out, 2 * VARINT_MAX_BYTES)) {
        char *end = varint_put(varint_put(out->data + out->length, PROTO_TAG(number, WIRE_VARINT)), value);
        out->length = (size_t)(end - out->data);
    }
}

void proto_add_fixed64(struct buffer *out, uint32_t number, uint64_t bits);
/* Adds nothing for text whose data is NULL. */
void proto_add_text(struct buffer *out, uint32_t number, struct text text);

/* A nested message lies between these two. proto_end takes what proto_begin returned. */
static inline size_t proto_begin(struct buffer *out, uint32_t number) {
    if (buffer_reserve(out, VARINT_MAX_BYTES))
        out->length =
            (size_t)(varint_put(out->data + out->length, PROTO_TAG(number, WIRE_BYTES)) - out->data) + 1;
    return out->length;
}

void proto_end_long(struct buffer *out, size_t start);

static inline void proto_end(struct buffer *out, size_t start) {
    if (LIKELY(out->length - start < 0x80 && !out->failed))
        out->data[start - 1] = (char)(out->length - start);
    else
        proto_end_long(out, start);
}

#endif
