/* Stacks and samples as a recording keeps them. docs/internals/format-recording.md is the specification.
 *
 * A RECORD_PROFILE holds one block, and a block is nothing but LEB128 varints and text: its writer's number,
 * the id that its first definition takes, and then entries. Each entry begins with its kind. Definitions take
 * the ids that follow, one by one. An id means nothing to another writer, and is never used twice.
 *
 * Below, a name in capitals is a reference to a definition, and 0 refers to none. Most references are to what
 * was just defined, and those are kept short: see profile_reference_encode. A time, tid or pid is the
 * difference from the previous one in the block, folded so that small negative numbers stay small. */
#ifndef WIRE_PROFILE_H
#define WIRE_PROFILE_H

#include <stdint.h>

#define PROFILE_BLOCK_MAX_BYTES 2048
#define PROFILE_NEAR_IDS 64

/* Files keep these numbers. */
enum profile_entry {
    PROFILE_TEXT_PART = 1, /* bytes, text: the start of the next string, if that is too long for one entry. */
    PROFILE_STRING = 2,    /* bytes in the parts before it, bytes, text */
    PROFILE_MAPPING = 3,   /* PATH, BUILD_ID */
    PROFILE_LOCATION = 4, /* MAPPING, address, count, and for each frame, outermost first: NAME, FILE, line */
    PROFILE_CALLSITES = 5, /* PARENT, count, and for each a LOCATION: a chain, which takes `count` ids. */
    PROFILE_ARGS = 6,      /* count, and for each: KEY, a profile_arg_type, and the value or a STRING */
    PROFILE_SAMPLE = 7,    /* a profile_sample_kind, time, tid, pid, CPU + 1 or 0, CALLSITE, weight, ARGS */
    PROFILE_COMMAND = 8,   /* time, pid, STRING: the process's command line from now on; none if not known. */
    PROFILE_EXIT = 9,      /* time, pid, its exit status as a shell gives it */
    PROFILE_COUNT = 10,    /* a profile_counter, how many more */
    PROFILE_KEY = 11,      /* a number by which other records refer to a stack, CALLSITE */
    PROFILE_METADATA = 12, /* one argument, as in PROFILE_ARGS */
    PROFILE_THREAD = 13,   /* time, tid, pid, NAME: for a thread that no other record describes. */
    PROFILE_START = 14,    /* time, pid, 0: the command begins, whose fork is no part of the recording. */
};

enum profile_sample_kind {
    PROFILE_CPU,
    PROFILE_WAIT,
    PROFILE_OPEN_WAIT, /* It lasts until the end, unless the thread has a sample at or after its time. */
    PROFILE_CRASH,
    PROFILE_STACK,    /* What a thread was in at a snapshot. */
    PROFILE_RUNNABLE, /* No sample: the weight is how long the thread has waited for a CPU so far. */
    PROFILE_SAMPLE_KINDS
};

enum profile_arg_type {
    PROFILE_ARG_INT,
    PROFILE_ARG_POINTER,
    PROFILE_ARG_STRING
};

enum profile_counter {
    PROFILE_SAMPLES_LOST,
    PROFILE_STACKS_TRUNCATED,
    PROFILE_COUNTERS
};

/* An odd reference counts back from the id that the next definition will take; an even one is an id. */
static inline uint64_t profile_reference_encode(uint32_t id, uint32_t next_id) {
    return id && next_id - id < PROFILE_NEAR_IDS ? (uint64_t)(next_id - id) << 1 | 1 : (uint64_t)id << 1;
}

static inline uint32_t profile_reference_decode(uint64_t reference, uint32_t next_id) {
    return reference & 1 ? next_id - (uint32_t)(reference >> 1) : (uint32_t)(reference >> 1);
}

static inline uint64_t profile_difference_encode(int64_t value, int64_t previous) {
    const uint64_t difference = (uint64_t)value - (uint64_t)previous;
    return difference << 1 ^ (0 - (difference >> 63));
}

static inline int64_t profile_difference_decode(uint64_t folded, int64_t previous) {
    return (int64_t)((uint64_t)previous + (folded >> 1 ^ (0 - (folded & 1))));
}

#endif
