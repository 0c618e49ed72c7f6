/* The layout of a recording: a header, then chunks. Each chunk decodes on its own, and what its events
 * refer to has come before it. docs/internals/format-recording.md is the specification. */
#ifndef WIRE_RECORDING_H
#define WIRE_RECORDING_H

#include "wire/record.h"

#define RECORDING_MAGIC "\x89WEFTREC"
#define RECORDING_VERSION 2U /* It only adds kinds of record to version 1, so one reader takes both. */
#define MAGIC_BYTES 8

struct recording_header {
    char magic[MAGIC_BYTES];
    uint32_t version, flags;
};

/* It was saved from the ring of a run that died: a restart must not replace it. */
#define RECORDING_OF_CRASH 1U

enum chunk_type {
    CHUNK_DEFINITIONS = 1, /* Entries as in a ring's definitions. */
    CHUNK_CLOCK,           /* struct clock_pair, in order. */
    CHUNK_EVENTS,          /* Runs. */
    CHUNK_SUMMARY          /* struct recording_summary; the last one counts. */
};

enum chunk_codec {
    CHUNK_CODEC_PLAIN,
    CHUNK_CODEC_ZSTD
};

#define CHUNK_MARKER 0x4b4e4857U
#define CHUNK_MAX_BYTES ((size_t)128 << 10)

struct chunk_header {
    uint32_t marker;
    uint16_t type, codec;
    uint32_t stored_bytes, raw_bytes;
    uint32_t checksum;        /* Of the stored bytes. */
    uint32_t header_checksum; /* Of what precedes it here. */
};

/* A definition is [words << 10 | kind << 4 | flags][id][fields], and `words` counts all of that. */
#define DEFINITION_READY 1U
#define DEFINITION_DRAINED 2U
#define DEFINITION_ANSWERED 4U /* The launcher has dealt with this request. */
#define DEFINITION_REFUSED 8U  /* And does not want this function recorded. */
#define DEFINITION_HEAD_WORDS 2U
#define DEFINITION_MAX_WORDS 1024U

static inline uint32_t definition_words(uint32_t head) {
    return head >> 10;
}

static inline enum record_kind definition_kind(uint32_t head) {
    return (enum record_kind)(head >> 4 & 63);
}

/* The counter and the system's clocks, read together. */
struct clock_pair {
    uint64_t ticks;
    int64_t monotonic_ns, boottime_ns, realtime_ns;
};

#define THREAD_NAME_BYTES 64
/* If the last writer with this tid has said that it exited, this is another thread. */
#define RUN_STARTS_THREAD 1U
#define RUN_STARTS_BLOCK 2U /* Without it, `depth` and `carried` are 0 and mean nothing. */
#define RUN_NO_THREAD 4U    /* The launcher's records. */

/* A stretch of one block. The thread's name follows, and then the records: each is a varint of its ticks
 * since the previous one, doubled, plus one for a short end. Others go on with a varint of (site << 1) for a
 * plain begin or (tag << 1 | 1), and with TAG_HAS_FIELDS a varint count of words and the words. */
struct run_header {
    uint64_t ticks;         /* Of the first record. */
    uint64_t follows, ends; /* Places in the writer's output: its block number << 16 | a word. */
    uint32_t bytes;         /* Of the records. */
    uint32_t writer, pid, tid;
    uint32_t image;
    uint32_t birth; /* Tells apart the processes that have had this pid, in any namespace; 0 when unknown. */
    uint32_t depth; /* Scopes open at the start of the block. */
    uint16_t carried; /* The first records repeat the begins of so many of them, outermost first. */
    uint8_t flags, name_bytes;
};

enum ring_policy { /* Numbered as weft_policy. */
    POLICY_STREAM,
    POLICY_STREAM_DROP,
    POLICY_RING,
    POLICY_FILL
};

enum run_ending {
    ENDING_UNKNOWN,
    ENDING_EXITED, /* With a status, where one is known, and else -1. */
    ENDING_SIGNAL,
    ENDING_SNAPSHOT,
    ENDING_TRIGGER,
    ENDING_STOPPED,
    ENDING_COUNT
};

enum ring_loss {
    LOSS_OVERWRITTEN_BLOCKS,
    LOSS_OVERWRITTEN_EVENTS,
    LOSS_BUFFER_FULL,
    LOSS_NO_BLOCK, /* Every block belonged to another thread. */
    LOSS_REENTERED,
    LOSS_ARGS_CUT,
    LOSS_NAMES_INLINE,
    LOSS_SINK_FAILED,
    LOSS_TRIGGER_SUPPRESSED,
    LOSS_DAMAGED_BLOCKS,
    LOSS_OUT_OF_TURN,
    LOSS_TRIGGER_FAILED,
    LOSS_PROCESS_NOT_JOINED,
    LOSS_HEAP_NOT_SEEN,
    LOSS_COUNT = 16
};

struct recording_summary {
    uint32_t policy, ending;
    int32_t status; /* The exit status or the signal. */
    uint32_t reserved;
    int64_t end_ns; /* On CLOCK_MONOTONIC; 0 when unknown. */
    uint64_t losses[LOSS_COUNT];
    char trigger[256];
};

#endif
