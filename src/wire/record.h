/* Records and their fields, as rings and recordings hold them: little-endian 32-bit words.
 * docs/internals/format-recording.md is the specification. */
#ifndef WIRE_RECORD_H
#define WIRE_RECORD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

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
    RECORD_ALLOC = 22, /* These two: see wire/preload.h. */
    RECORD_FREE,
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
    RECORD_PROFILE,       /* The launcher's, or a definition: see wire/profile.h. */
    RECORD_WHO = 48,      /* A request: which pid and tid has this thread, as the launcher sees them? */
    RECORD_OUTER_IDS,     /* Its answer. */
    RECORD_MODULE,        /* A program or a library. */
    RECORD_CODE,          /* Three requests to name an address in one: a place on a stack, */
    RECORD_FUNCTION,      /* a function, whose id then serves as a site's, */
    RECORD_VARIABLE,      /* and a variable, whose id serves as a string's. */
    RECORD_VARIABLE_NAME, /* The answer to the last. The others get a PROFILE_KEY. */
    RECORD_HEAP_TALLY,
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

/* The others only describe, and are not counted. */
static inline bool record_is_event(enum record_kind kind) {
    return kind <= RECORD_TRACK_END;
}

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
    ROLE_FLOW, /* The key is a flow_part. */
    ROLE_FILE,
    ROLE_LINE,
    ROLE_PARENT,
    ROLE_PID,
    ROLE_STACK, /* See wire/preload.h. */
    ROLE_COUNT
};

enum flow_part {
    FLOW_PART_JOINS,
    FLOW_PART_ENDS,
    FLOW_PART_BEGINS,  /* It may have several ends, */
    FLOW_PART_BRANCHES /* and this is one of them. */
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

/* Numbered as weft_clock, which lacks the ticks. */
enum wire_clock {
    WIRE_CLOCK_TRACE,
    WIRE_CLOCK_MONOTONIC,
    WIRE_CLOCK_BOOTTIME,
    WIRE_CLOCK_REALTIME,
    WIRE_CLOCK_TICKS, /* Only for the start of a complete event, which ends at the record's own time. */
    WIRE_CLOCK_USER = 16
};

/* The top three bits of a track say what it is. A thread's has its pid and tid, a process's its pid. Above
 * each of those lies one of the two low bytes of the process's birth. */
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
#define TRACK_BIRTH_SHIFT 22 /* No pid has more bits. */
#define TRACK_ID_MASK ((1U << TRACK_BIRTH_SHIFT) - 1)

static inline uint64_t track_id_make(enum track_class class, uint32_t pid, uint32_t tid) {
    return (uint64_t) class << TRACK_CLASS_SHIFT | (uint64_t)pid << TRACK_PID_SHIFT | tid;
}

static inline uint64_t track_id_born(enum track_class class, uint32_t birth, uint32_t pid, uint32_t tid) {
    return track_id_make(class, pid | (birth >> 8 & 0xff) << TRACK_BIRTH_SHIFT,
                         tid | (birth & 0xff) << TRACK_BIRTH_SHIFT);
}

static inline uint32_t track_id_birth(uint64_t track) {
    return (uint32_t)(track >> (TRACK_PID_SHIFT + TRACK_BIRTH_SHIFT) & 0xff) << 8 |
           (track >> TRACK_BIRTH_SHIFT & 0xff);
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

#endif
