/* Records and their fields, as rings and recordings hold them: little-endian 32-bit words.
 * docs/internals/format-recording.md is the specification. */
#ifndef WIRE_RECORD_H
#define WIRE_RECORD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* libweft is compiled as one unit, so that it adds nothing but weft_* to its host's names. */
#ifdef WEFT_ONE_UNIT
#define LOCAL static __attribute__((unused))
#define LOCAL_EXTERN static
#else
#define LOCAL
#define LOCAL_EXTERN extern
#endif

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "rings are written in the machine's byte order");

/* The kinds up to RECORD_TASK have the numbers of weft_kind. */
enum record_kind {
    RECORD_BEGIN, /* These two work on the thread's stack of open scopes. */
    RECORD_END,
    RECORD_INSTANT,
    RECORD_COMPLETE,
    RECORD_COUNTER,
    RECORD_ASYNC_BEGIN,
    RECORD_ASYNC_INSTANT,
    RECORD_ASYNC_END,
    RECORD_FLOW_BEGIN,
    RECORD_FLOW_STEP,
    RECORD_FLOW_END,
    RECORD_METADATA,
    RECORD_TASK,
    RECORD_TRACK_BEGIN = 24, /* These two are paired by time, on the track that they name. */
    RECORD_TRACK_END,
    RECORD_THREAD_NAME,
    RECORD_THREAD_EXIT,
    RECORD_PROCESS,
    RECORD_TRACK,
    RECORD_CLOCK_SYNC,
    RECORD_KERNEL,
    RECORD_SITE, /* These two are only ever definitions. */
    RECORD_STRING,
    RECORD_TIME = 63 /* Only in a block: [tag, whose site is where the previous one is][ticks, low][high]. */
};

/* In a block, an odd word is a whole end: its ticks since the base, doubled, plus one. Any other record is
 * [tag][ticks since the base], and with TAG_HAS_FIELDS also [count][that many words of fields]. */
#define TAG_SHORT_END 1U
#define TAG_HAS_FIELDS 2U
#define TIME_RECORD_WORDS 3U
#define MAX_WINDOW_TICKS ((uint64_t)1 << 31)

#define SITE_DROPPED 0U /* Stands in for a begin that was lost, so that its end closes nothing else. */
#define SITE_INLINE 1U  /* The fields say all. */
#define FIRST_DEFINITION_ID 2U
#define MAX_DEFINITION_ID 0xffffffU

static inline uint32_t tag_make(enum record_kind kind, uint32_t site) {
    return site << 8 | (uint32_t)kind << 2;
}

static inline enum record_kind tag_kind(uint32_t tag) {
    return (enum record_kind)(tag >> 2 & 63);
}

static inline uint32_t tag_site(uint32_t tag) {
    return tag >> 8;
}

/* A field is [key << 8 | role << 4 | encoding], a text for ROLE_KEYED_ARG, and then its value. */
enum field_role {
    ROLE_ARG,       /* The key is a string's id, or 0 for none. */
    ROLE_KEYED_ARG, /* The key is the text that follows. */
    ROLE_TRACK,
    ROLE_TIME, /* The key is the clock, numbered as weft_clock. */
    ROLE_DURATION,
    ROLE_ID,
    ROLE_VALUE,
    ROLE_NAME,
    ROLE_CATEGORY,
    ROLE_UNIT,
    ROLE_FLOW, /* The key is 1 where the flow ends. */
    ROLE_FILE,
    ROLE_LINE,
    ROLE_PARENT,
    ROLE_PID,
    ROLE_COUNT
};

enum field_encoding {
    ENCODING_NULL, /* These six have no value words. */
    ENCODING_FALSE,
    ENCODING_TRUE,
    ENCODING_DICT,
    ENCODING_ARRAY,
    ENCODING_CLOSE,
    ENCODING_INT32, /* These two have one. */
    ENCODING_STRING_ID,
    ENCODING_INT64, /* These four have two. */
    ENCODING_UINT64,
    ENCODING_DOUBLE,
    ENCODING_POINTER,
    ENCODING_TEXT /* [bytes][the text, padded with zeros to a whole word] */
};

/* Numbered as weft_clock. */
enum wire_clock {
    WIRE_CLOCK_TRACE,
    WIRE_CLOCK_MONOTONIC,
    WIRE_CLOCK_BOOTTIME,
    WIRE_CLOCK_REALTIME,
    WIRE_CLOCK_USER = 16
};

/* The top three bits of a track say what it is. A thread's has its pid and tid, a process's its pid. */
enum track_class {
    TRACK_CLASS_NONE,
    TRACK_CLASS_THREAD,
    TRACK_CLASS_PROCESS,
    TRACK_CLASS_GLOBAL,
    TRACK_CLASS_SLICES,
    TRACK_CLASS_COUNTER
};
#define TRACK_CLASS_SHIFT 61
#define TRACK_PID_SHIFT 30
#define TRACK_ID_MASK ((1U << TRACK_PID_SHIFT) - 1)

static inline uint64_t track_id_make(enum track_class class, uint32_t pid, uint32_t tid) {
    return (uint64_t) class << TRACK_CLASS_SHIFT | (uint64_t)pid << TRACK_PID_SHIFT | tid;
}

static inline enum track_class track_id_class(uint64_t track) {
    return (enum track_class)(track >> TRACK_CLASS_SHIFT);
}

static inline uint32_t field_head(enum field_role role, enum field_encoding encoding, uint32_t key) {
    return key << 8 | (uint32_t)role << 4 | (uint32_t)encoding;
}

static inline uint32_t words_for_bytes(size_t bytes) {
    return (uint32_t)((bytes + 3) / 4);
}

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

/* The checksum of chunks, and the hash of definitions. */
static inline uint64_t wire_hash(const void *data, size_t bytes, uint64_t seed) {
    const unsigned char *at = data;
    uint64_t hash = (seed ^ bytes) * 0x9e3779b97f4a7c15U + 1;
    for (; bytes >= 8; at += 8, bytes -= 8) {
        uint64_t word;
        memcpy(&word, at, 8);
        hash = (hash ^ word) * 0xd6e8feb86659fd93U;
        hash ^= hash >> 32;
    }
    uint64_t tail = 0;
    if (bytes == 4) /* As all fields end; a copy of a known size is no call. */
        memcpy(&tail, at, 4);
    else if (bytes > 0)
        memcpy(&tail, at, bytes);
    hash = (hash ^ tail) * 0xd6e8feb86659fd93U;
    return hash ^ hash >> 32;
}

#endif
