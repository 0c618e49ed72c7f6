/* Reads a record's options and arguments. */
#ifndef IMPORT_NATIVE_FIELDS_H
#define IMPORT_NATIVE_FIELDS_H

#include "import/native/state.h"

/* Whether it opens or closes a dictionary or an array. */
static inline bool field_is_bracket(const struct wire_field *field) {
    return field->encoding >= ENCODING_DICT && field->encoding <= ENCODING_CLOSE;
}

/* The type and the bits of any other field. A string's id is left for the caller to find. */
static inline struct arg fields_scalar(const struct wire_field *field) {
    static const uint8_t types[ENCODING_TEXT + 1] = {
        [ENCODING_FALSE] = ARG_BOOL,       [ENCODING_TRUE] = ARG_BOOL,       [ENCODING_INT32] = ARG_INT,
        [ENCODING_STRING_ID] = ARG_STRING, [ENCODING_INT64] = ARG_INT,       [ENCODING_UINT64] = ARG_UINT,
        [ENCODING_DOUBLE] = ARG_REAL,      [ENCODING_POINTER] = ARG_POINTER, [ENCODING_TEXT] = ARG_STRING};
    return (struct arg){.type = types[field->encoding],
                        .bits = (int64_t)field->bits | (field->encoding == ENCODING_TRUE)};
}

static inline struct hash128 fields_hash(struct field_reader fields) {
    return hash_bytes_wide(fields.at, (size_t)(fields.end - fields.at));
}

/* Reads all that a record's site and fields say. The arguments stay in native->args. */
void fields_read_event(struct native *native, uint32_t site, struct field_reader fields,
                       struct native_event *event);
/* The set of fields that are all arguments. False if there are others. */
bool fields_read_args_alone(struct native *native, struct field_reader fields, struct hash128 digest,
                            uint32_t *set);
/* What the model knows such a set by, from the hash of its fields. The ids in them hold for one file. */
static inline struct hash128 fields_set_digest(const struct native *native, struct hash128 hash) {
    return (struct hash128){hash.low, hash.high + model_file_id(native->model)};
}

void fields_read_metadata(struct native *native, struct field_reader fields);

#endif
