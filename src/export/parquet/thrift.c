/* Thrift's compact protocol: a field is its id's distance from the last one and its type, then its value. */
#include "export/parquet/thrift.h"

#include <assert.h>

#include "export/parquet/encoding.h"
#include "formats/protobuf.h"

#define SHORT_FORM_LIMIT 15

static void add_field(struct thrift *thrift, int field, enum thrift_type type) {
    if (field == THRIFT_ELEMENT)
        return;
    const int distance = field - thrift->last_field[thrift->depth];
    assert(distance > 0 && distance <= SHORT_FORM_LIMIT);
    buffer_add_char(thrift->out, (char)(distance << 4 | (int)type));
    thrift->last_field[thrift->depth] = field;
}

void thrift_begin(struct thrift *thrift, int field) {
    assert(thrift->depth + 1 < THRIFT_MAX_DEPTH);
    add_field(thrift, field, THRIFT_STRUCT);
    thrift->last_field[++thrift->depth] = 0;
}

void thrift_end(struct thrift *thrift) {
    buffer_add_char(thrift->out, 0);
    thrift->depth--;
}

void thrift_i32(struct thrift *thrift, int field, int32_t value) {
    add_field(thrift, field, THRIFT_I32);
    encode_zigzag(thrift->out, value);
}

void thrift_i64(struct thrift *thrift, int field, int64_t value) {
    add_field(thrift, field, THRIFT_I64);
    encode_zigzag(thrift->out, value);
}

void thrift_binary(struct thrift *thrift, int field, struct text value) {
    add_field(thrift, field, THRIFT_BINARY);
    buffer_add_varint(thrift->out, value.length);
    buffer_add_text(thrift->out, value);
}

void thrift_list(struct thrift *thrift, int field, enum thrift_type type, size_t count) {
    add_field(thrift, field, THRIFT_LIST);
    buffer_add_char(thrift->out, (char)(MIN(count, SHORT_FORM_LIMIT) << 4 | type));
    if (count >= SHORT_FORM_LIMIT)
        buffer_add_varint(thrift->out, count);
}
