/* The kernel's events as a recording keeps them, in the byte order of its other records. Each begins with a
 * head that gives its size, and means the same whichever records before it were overwritten. */
#ifndef WIRE_KERNEL_H
#define WIRE_KERNEL_H

#include <stdint.h>

#define KERNEL_RECORD_MAX_BYTES 1024
#define KERNEL_BLOCK_MAX_BYTES 2048 /* Of the whole records that one RECORD_KERNEL holds. */
#define KERNEL_NO_CPU UINT32_MAX

/* Files keep these numbers. The first three are a head alone; the rest have a body, and perhaps text. */
enum kernel_record_kind {
    KERNEL_SWITCH_IN = 1,
    KERNEL_SWITCH_OUT = 2,
    KERNEL_EXIT = 3,
    KERNEL_SWITCH = 4,         /* To `other`, whose priority is `number`; `value` is prev_state's bits. */
    KERNEL_WAKE = 5,           /* Of `other`. */
    KERNEL_FORK = 6,           /* Of `other`, in process `number`; the text is its name. */
    KERNEL_EXEC = 7,           /* `other` is the old tid, and the text the new name. */
    KERNEL_RENAME = 8,         /* The text is the new name. */
    KERNEL_DESCRIBE = 9,       /* The thread's pid and name; `other` is the parent's pid, or 0. */
    KERNEL_LOST = 10,          /* `value` events of the CPU, or an unknown number for 0. */
    KERNEL_FREQUENCY = 11,     /* `value` kHz, on the CPU `number`. */
    KERNEL_IDLE = 12,          /* The CPU `number` enters the idle state `value`. */
    KERNEL_MARKER = 13,        /* The text. */
    KERNEL_CPU_TIME = 14,      /* `value` ns so far, and `number` percent in the last `other` us. */
    KERNEL_MEMORY = 15,        /* The process has `value` bytes resident. */
    KERNEL_ADDRESS_SPACE = 16, /* The process has `value` bytes mapped. */
    KERNEL_RELEASE = 17        /* The text is the kernel's version. */
};

enum {
    KERNEL_FLAG_PREEMPTED = 1,    /* Of a switch out. */
    KERNEL_FLAG_IN_INTERRUPT = 2, /* Of a wake-up. */
    KERNEL_FLAG_CUT = 4,          /* The text did not fit. */
    KERNEL_FLAG_MARKERS_ONLY = 8, /* Of a loss: it left no gap in the schedule. */
    KERNEL_FLAG_NO_WAKER = 16,    /* Of a wake-up: only its time is known. */
};

struct kernel_head {
    int64_t ts;     /* Nanoseconds of CLOCK_MONOTONIC. */
    uint16_t bytes; /* Of the whole record: a multiple of 8. Zero bytes pad the text. */
    uint8_t kind, flags;
    uint32_t cpu;
    int32_t tid, pid; /* Of the thread that ran, or that the record is about. The pid is 0 when unknown. */
};

struct kernel_body {
    int32_t other; /* A tid. */
    int32_t number;
    int64_t value;
};

#define KERNEL_TEXT_MAX_BYTES                                                                                \
    (KERNEL_RECORD_MAX_BYTES - sizeof(struct kernel_head) - sizeof(struct kernel_body))

#endif
