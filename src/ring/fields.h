/* Reads and writes the fields of a record, as wire/record.h lays them out. */
#ifndef RING_FIELDS_H
#define RING_FIELDS_H

#include <string.h>

#include "wire/record.h"

static inline uint32_t wire_word(const void *bytes) {
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

/* A field that was read. Its texts point into the bytes that it was read from. */
struct wire_field {
    enum field_role role;
    enum field_encoding encoding;
    uint32_t key, key_bytes, text_bytes;
    const char *key_text, *text;
    uint64_t bits;
};

struct field_reader {
    const unsigned char *at, *end;
};

static inline bool field_read_text(struct field_reader *reader, const char **text, uint32_t *bytes) {
    const size_t left = (size_t)(reader->end - reader->at);
    if (left < 4)
        return false;
    *bytes = wire_word(reader->at);
    const size_t padded = ((size_t)*bytes + 3) & ~(size_t)3;
    if (*bytes > left - 4 || padded > left - 4)
        return false;
    *text = (const char *)reader->at + 4;
    reader->at += 4 + padded;
    return true;
}

/* False at the end, and at a field that is damaged. The bytes need no alignment, and are not trusted. */
static inline bool field_read(struct field_reader *reader, struct wire_field *field) {
    if (reader->end - reader->at < 4)
        return false;
    const uint32_t head = wire_word(reader->at);
    reader->at += 4;
    *field = (struct wire_field){.role = head >> 4 & 15, .encoding = head & 15, .key = head >> 8};
    if (field->role == ROLE_KEYED_ARG && !field_read_text(reader, &field->key_text, &field->key_bytes))
        return false;
    if (field->encoding < ENCODING_INT32)
        return true;
    if (field->encoding >= ENCODING_TEXT)
        return field->encoding == ENCODING_TEXT && field_read_text(reader, &field->text, &field->text_bytes);
    const bool wide = field->encoding >= ENCODING_INT64;
    if (reader->end - reader->at < (wide ? 8 : 4))
        return false;
    if (wide)
        memcpy(&field->bits, reader->at, 8);
    else
        field->bits = (uint64_t)(int64_t)(int32_t)wire_word(reader->at);
    reader->at += wide ? 8 : 4;
    return true;
}

/* The number in each role's last field, and 0 for the roles that have none. */
struct field_numbers {
    uint64_t of[16];
};

static inline struct field_numbers field_read_numbers(struct field_reader fields) {
    struct field_numbers numbers = {{0}};
    for (struct wire_field field; field_read(&fields, &field);)
        numbers.of[field.role] = field.bits;
    return numbers;
}

/* Builds fields in private memory. Each call adds nothing, and returns false, if there is no room. */
struct field_writer {
    uint32_t *words;
    uint32_t count, capacity;
};

static inline bool field_put(struct field_writer *writer, uint32_t head, uint64_t bits) {
    const uint32_t encoding = head & 15;
    const uint32_t value_words = encoding >= ENCODING_INT64 ? 2 : encoding >= ENCODING_INT32;
    if (writer->capacity - writer->count <= value_words)
        return false;
    uint32_t *words = writer->words + writer->count;
    words[0] = head;
    if (value_words > 0)
        words[1] = (uint32_t)bits;
    if (value_words > 1)
        words[2] = (uint32_t)(bits >> 32);
    writer->count += 1 + value_words;
    return true;
}

static inline bool field_put_text(struct field_writer *writer, uint32_t head, const char *text,
                                  size_t bytes) {
    const uint32_t text_words = words_for_bytes(bytes);
    if (writer->capacity - writer->count < 2 + text_words)
        return false;
    uint32_t *words = writer->words + writer->count;
    words[1 + text_words] = 0;
    words[0] = head;
    words[1] = (uint32_t)bytes;
    memcpy(words + 2, text, bytes);
    writer->count += 2 + text_words;
    return true;
}

/* The longest start of a longer text that has at most `limit` bytes and splits no UTF-8 sequence. */
static inline size_t wire_cut_text(const char *text, size_t limit) {
    size_t bytes = limit;
    while (bytes > 0 && limit - bytes < 3 && ((unsigned char)text[bytes] & 0xc0) == 0x80)
        bytes--;
    return bytes;
}

#endif
