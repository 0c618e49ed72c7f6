/* What the launcher tells the preloaded library, and the records that only that library writes.
 * docs/internals/preload.md explains them. */
#ifndef WIRE_PRELOAD_H
#define WIRE_PRELOAD_H

#include <stdint.h>

enum preload_part {
    PRELOAD_LOCKS = 1,
    PRELOAD_IO = 2,
    PRELOAD_HEAP = 4,
    PRELOAD_FUNCTIONS = 8
};

/* In the ring's header. */
struct preload_settings {
    uint32_t parts;
    uint32_t chooses_functions; /* A process must wait for the launcher's answer to each RECORD_FUNCTION. */
    uint64_t heap_interval_bytes, io_threshold_ns, least_function_ns;
};

/* The value of a ROLE_STACK is words, innermost first. Each is the id of a RECORD_CODE, or one of these. */
enum {
    STACK_UNKNOWN_CODE = 0, /* It belongs to no file, or there was no room to define it. */
    STACK_TRUNCATED = 1     /* Only as the last: the stack goes on. */
};

#define PRELOAD_MAX_FRAMES 240

/* The value of a RECORD_ALLOC or a RECORD_FREE. Each exec and each fork begins a new heap. */
struct heap_change {
    uint64_t serial; /* Counts the heap's changes, from 1. */
    uint64_t total;  /* The heap's estimated size after this one. */
    uint64_t detail; /* Of an allocation, its weight in bytes. Of a free, the allocation's serial. */
    uint32_t heap;
    uint32_t tally; /* The id of the allocation's RECORD_HEAP_TALLY, or 0. */
};

/* The value of a RECORD_HEAP_TALLY, which a flight recorder keeps up to date for each stack that allocates.
 *
 * A heap's epoch grows each time the heap is larger than ever. A tally notes what it held when it first
 * changes in an epoch. So at the heap's largest it held `at_peak` if its epoch is the heap's, else `live`. */
struct heap_tally {
    uint64_t live, at_peak, epoch;
    uint64_t
        heap_epoch;  /* Only in a heap's first tally, which is for the stacks that there was no room for. */
    uint64_t thread; /* The track of the thread that first used it. */
    uint32_t heap, reserved;
};

#endif
