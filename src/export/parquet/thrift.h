/* Writes Thrift's compact protocol, in which Parquet keeps its metadata. Within a struct, fields must come
 * in rising order of id. Failure shows in the buffer. */
#ifndef EXPORT_PARQUET_THRIFT_H
#define EXPORT_PARQUET_THRIFT_H

#include "base/text.h"

#define THRIFT_MAX_DEPTH 8
/* In place of a field's id: the value is an element of a list, or the outermost struct. */
#define THRIFT_ELEMENT 0

enum thrift_type {
    THRIFT_I32 = 5,
    THRIFT_I64 = 6,
    THRIFT_BINARY = 8,
    THRIFT_LIST = 9,
    THRIFT_STRUCT = 12
};

struct thrift {
    struct buffer *out;
    int depth;
    int last_field[THRIFT_MAX_DEPTH];
};

void thrift_begin(struct thrift *thrift, int field);
void thrift_end(struct thrift *thrift);
void thrift_i32(struct thrift *thrift, int field, int32_t value);
void thrift_i64(struct thrift *thrift, int field, int64_t value);
void thrift_binary(struct thrift *thrift, int field, struct text value);
/* Exactly `count` elements must follow. */
void thrift_list(struct thrift *thrift, int field, enum thrift_type type, size_t count);

#endif
