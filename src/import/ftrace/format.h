/* The layout of a binary tracepoint, as its `format` file in tracefs describes it:
 *
 *     name: sched_waking
 *     ID: 318
 *     format:
 *         field:unsigned short common_type;  offset:0;  size:2;  signed:0;
 *         field:char comm[16];               offset:8;  size:16; signed:1;
 */
#ifndef IMPORT_FTRACE_FORMAT_H
#define IMPORT_FTRACE_FORMAT_H

#include <endian.h>

#include "base/text.h"

/* The fields that every event begins with. */
#define COMMON_TYPE_BYTES 2
#define COMMON_FLAGS_OFFSET 2
#define COMMON_TID_OFFSET 4
#define COMMON_BYTES 8

enum format_shape {
    SHAPE_NUMBER,
    SHAPE_POINTER,
    SHAPE_TEXT,
    SHAPE_ARRAY /* Of anything but characters. */
};

/* Where a field's bytes lie. */
enum format_place {
    PLACE_INLINE,   /* At its offset. With a size of 0 it runs to the record's end. */
    PLACE_DATA_LOC, /* Its own bytes hold a length above an offset, in 16 bits each. */
    PLACE_REL_LOC   /* The same, but that offset counts from the field's end. */
};

struct format_field {
    enum format_shape shape;
    enum format_place place;
    uint32_t offset, size;
    uint32_t element_count; /* Of an inline array; 0 if it is not known. */
    bool is_signed;
};

/* Returns false if the description lacks either. `name` points into it. */
bool format_read_header(struct text description, struct text *name, uint32_t *id);
/* Takes the next field off the description. Returns false after the last. */
bool format_next_field(struct text *description, struct text *name, struct format_field *field);

/* `bytes` is 1, 2, 4 or 8. */
static inline uint64_t format_load(const char *at, size_t bytes, bool big_endian) {
    uint16_t half;
    uint32_t word;
    uint64_t whole;
    switch (bytes) {
    case sizeof half:
        memcpy(&half, at, sizeof half);
        return big_endian ? be16toh(half) : le16toh(half);
    case sizeof word:
        memcpy(&word, at, sizeof word);
        return big_endian ? be32toh(word) : le32toh(word);
    case sizeof whole:
        memcpy(&whole, at, sizeof whole);
        return big_endian ? be64toh(whole) : le64toh(whole);
    default:
        return (unsigned char)*at;
    }
}

/* The field's bytes in a record. Their data is NULL if they do not lie inside it. */
static inline struct text format_field_bytes(const struct format_field *field, struct text record,
                                             bool big_endian) {
    size_t offset = field->offset, size = field->size;
    if (offset + size > record.length)
        return (struct text){0};
    if (field->place == PLACE_INLINE)
        return (struct text){record.data + offset, size ? size : record.length - offset};
    if (size != sizeof(uint32_t))
        return (struct text){0};
    const uint64_t place = format_load(record.data + offset, size, big_endian);
    offset = (place & UINT16_MAX) + (field->place == PLACE_REL_LOC ? offset + size : 0);
    size = place >> 16;
    return offset + size <= record.length ? (struct text){record.data + offset, size} : (struct text){0};
}

#endif
