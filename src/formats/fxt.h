/* The Fuchsia trace format (FXT): https://fuchsia.dev/fuchsia-src/reference/tracing/trace-format
 * A file is a run of records, each a whole number of little-endian 64-bit words, the first its header.
 * This header needs nothing but the C library. */
#ifndef FORMATS_FXT_H
#define FORMATS_FXT_H

#include <stddef.h>
#include <stdint.h>

#define FXT_MAGIC UINT64_C(0x0016547846040010) /* A whole record, with which a file begins. */
#define FXT_WORD_BYTES ((size_t)8)
#define FXT_MAX_RECORD_WORDS 4095 /* But for large records. */
#define FXT_MAX_ARGS 15
#define FXT_MAX_STRING_BYTES 32000
#define FXT_DEFAULT_TICKS_PER_SECOND 1000000000

/* A string reference is 0 for the empty string, an index, or this flag and the length of inline text. */
#define FXT_STRING_INLINE 0x8000U
#define FXT_MAX_STRING_INDEX 0x7fff
/* A thread reference is an index, or 0 when the process and thread ids follow inline. */
#define FXT_MAX_THREAD_INDEX 255

enum fxt_record {
    FXT_RECORD_METADATA,
    FXT_RECORD_INITIALIZATION, /* Then: ticks a second. */
    FXT_RECORD_STRING,         /* Then: the text. */
    FXT_RECORD_THREAD,         /* Then: pid, tid. */
    FXT_RECORD_EVENT,          /* Then: time, thread, category, name, arguments, and its type's word. */
    FXT_RECORD_BLOB,           /* Then: name, payload. */
    FXT_RECORD_USER_OBJECT,
    FXT_RECORD_KERNEL_OBJECT, /* Then: id, name, arguments. */
    FXT_RECORD_SCHEDULING,
    FXT_RECORD_LOG, /* Then: time, thread, message. */
    FXT_RECORD_LARGE = 15
};

enum fxt_metadata {
    FXT_PROVIDER_INFO = 1, /* Then: the name. */
    FXT_PROVIDER_SECTION,
    FXT_PROVIDER_EVENT,
    FXT_TRACE_INFO
};

enum fxt_event {
    FXT_INSTANT,
    FXT_COUNTER, /* Its last word is the counter's id. */
    FXT_BEGIN,
    FXT_END,
    FXT_COMPLETE,    /* Its last word is the end time. */
    FXT_ASYNC_BEGIN, /* For this and the rest, the last word is the id. */
    FXT_ASYNC_INSTANT,
    FXT_ASYNC_END,
    FXT_FLOW_BEGIN,
    FXT_FLOW_STEP,
    FXT_FLOW_END
};

/* An argument is its header, its name, and for the wide types a word with the value. */
enum fxt_arg {
    FXT_ARG_NULL,
    FXT_ARG_INT32,
    FXT_ARG_UINT32,
    FXT_ARG_INT64,
    FXT_ARG_UINT64,
    FXT_ARG_DOUBLE,
    FXT_ARG_STRING,
    FXT_ARG_POINTER,
    FXT_ARG_KOID,
    FXT_ARG_BOOL,
    FXT_ARG_BLOB
};

enum fxt_scheduling {
    FXT_LEGACY_SWITCH, /* Then: time, outgoing thread, incoming thread. */
    FXT_SWITCH,        /* Then: time, outgoing tid, incoming tid, arguments. */
    FXT_WAKEUP         /* Then: time, tid, arguments. */
};

enum fxt_thread_state {
    FXT_THREAD_NEW,
    FXT_THREAD_RUNNING,
    FXT_THREAD_SUSPENDED,
    FXT_THREAD_BLOCKED,
    FXT_THREAD_DYING,
    FXT_THREAD_DEAD
};

#define FXT_OBJECT_PROCESS 1
#define FXT_OBJECT_THREAD 2 /* Its argument "process" gives its process. */
#define FXT_BLOB_PERFETTO 3 /* A piece of a Perfetto protobuf trace. */
#define FXT_PROVIDER_BUFFER_FULL 0
#define FXT_IDLE_WEIGHT INT32_MIN /* In a scheduling record, marks the idle thread. */

/* Weft's own conventions, which other readers pass over. A counter in one of these categories has one series,
 * its event's name is the whole of its name, and it belongs to the machine, the event's process or thread, or
 * the CPU that its id gives. A switch may carry the letters of Linux's state, such as "D" or "R+". */
#define FXT_COUNTER_CATEGORIES                                                                               \
    { "counter.global", "counter.process", "counter.thread", "counter.cpu" }
#define FXT_UNIT_ARG "unit"
#define FXT_STATE_ARG "outgoing_state"
#define FXT_IDLE_PRIORITY_ARG "idle_priority"
/* A thread with this argument holds the slices that overlap others on the thread that it names. */
#define FXT_PART_OF_ARG "weft.part_of"
/* Userspace objects of this name hold the arguments that the next event has no room for, or a counter's unit.
 */
#define FXT_MORE_ARGS_NAME "weft.more_args"

/* The fields of header words, each as its first bit and its width. */
#define FXT_BITS(first, last) ((first) << 8 | ((last) - (first) + 1))
enum fxt_field {
    FXT_TYPE = FXT_BITS(0, 3), /* These two are in records and arguments alike. */
    FXT_WORDS = FXT_BITS(4, 15),
    FXT_LARGE_WORDS = FXT_BITS(4, 35),

    FXT_METADATA_TYPE = FXT_BITS(16, 19),
    FXT_PROVIDER_ID = FXT_BITS(20, 51),
    FXT_PROVIDER_NAME_BYTES = FXT_BITS(52, 59),
    FXT_PROVIDER_EVENT_ID = FXT_BITS(52, 55),

    FXT_STRING_INDEX = FXT_BITS(16, 30),
    FXT_STRING_BYTES = FXT_BITS(32, 46),
    FXT_THREAD_INDEX = FXT_BITS(16, 23),

    FXT_EVENT_TYPE = FXT_BITS(16, 19),
    FXT_EVENT_ARGS = FXT_BITS(20, 23),
    FXT_EVENT_THREAD = FXT_BITS(24, 31),
    FXT_EVENT_CATEGORY = FXT_BITS(32, 47),
    FXT_EVENT_NAME = FXT_BITS(48, 63),

    FXT_ARG_NAME = FXT_BITS(16, 31),
    FXT_ARG_VALUE = FXT_BITS(32, 63), /* Of the narrow types; a blob's length. */
    FXT_ARG_TEXT = FXT_BITS(32, 47),

    FXT_BLOB_NAME = FXT_BITS(16, 31),
    FXT_BLOB_BYTES = FXT_BITS(32, 46),
    FXT_BLOB_TYPE = FXT_BITS(48, 55),

    FXT_OBJECT_TYPE = FXT_BITS(16, 23),
    FXT_OBJECT_OWNER = FXT_OBJECT_TYPE, /* In its place, a userspace object has a thread reference. */
    FXT_OBJECT_NAME = FXT_BITS(24, 39),
    FXT_OBJECT_ARGS = FXT_BITS(40, 43),

    FXT_SCHEDULING_ARGS = FXT_BITS(16, 19),
    FXT_SCHEDULING_CPU = FXT_BITS(20, 35),
    FXT_SCHEDULING_STATE = FXT_BITS(36, 39),
    FXT_SCHEDULING_TYPE = FXT_BITS(60, 63),

    FXT_LEGACY_CPU = FXT_BITS(16, 23),
    FXT_LEGACY_STATE = FXT_BITS(24, 27),
    FXT_LEGACY_OUTGOING = FXT_BITS(28, 35),
    FXT_LEGACY_INCOMING = FXT_BITS(36, 43),
    FXT_LEGACY_OUTGOING_PRIORITY = FXT_BITS(44, 51),
    FXT_LEGACY_INCOMING_PRIORITY = FXT_BITS(52, 59),

    FXT_LOG_BYTES = FXT_BITS(16, 30),
    FXT_LOG_THREAD = FXT_BITS(32, 39)
};

static inline uint64_t fxt_field_mask(enum fxt_field field) {
    return (UINT64_C(1) << (field & 0xff)) - 1;
}

static inline uint32_t fxt_get(uint64_t header, enum fxt_field field) {
    return (uint32_t)(header >> (field >> 8) & fxt_field_mask(field));
}

/* The bits to OR into a header. */
static inline uint64_t fxt_put(enum fxt_field field, uint64_t value) {
    return (value & fxt_field_mask(field)) << (field >> 8);
}

/* The start of a record's or an argument's header. `words` counts the header too. */
static inline uint64_t fxt_header(unsigned type, size_t words) {
    return fxt_put(FXT_TYPE, type) | fxt_put(FXT_WORDS, words);
}

/* Text is padded with zeros to whole words. */
static inline size_t fxt_words_for(size_t bytes) {
    return (bytes + FXT_WORD_BYTES - 1) / FXT_WORD_BYTES;
}

#endif
