/* What the sources tell the profiler, and what it makes of each. */
#ifndef CAPTURE_PROFILE_OBSERVATION_H
#define CAPTURE_PROFILE_OBSERVATION_H

#include "capture/profile/crash.h"
#include "capture/profile/wait_history.h"

enum observation_kind {
    OBSERVED_FORK,  /* Of process `pid` by `parent_pid`. */
    OBSERVED_START, /* Of the command. */
    OBSERVED_EXEC,
    OBSERVED_MAPPING, /* `mapping`, whose path is `text`. */
    OBSERVED_THREAD_END,
    OBSERVED_PROCESS_END,
    OBSERVED_COMMAND,     /* The command line is `text`, which is empty if it was missed. */
    OBSERVED_EXIT_STATUS, /* `value`, as a shell gives it. */
    OBSERVED_CPU,         /* `value` nanoseconds, in `stack`, or without one in the frame `label`. */
    OBSERVED_RUNNABLE,    /* The thread has waited `value` nanoseconds for a CPU so far. */
    OBSERVED_BLOCKED,     /* The thread is in `stack`, for `cause`. */
    OBSERVED_WAIT,     /* It slept for `value` nanoseconds from `ts`; `sighting` says whether it was there. */
    OBSERVED_CRASH,    /* `crash`, in `stack`. */
    OBSERVED_LOSS,     /* Of `value` samples. */
    OBSERVED_METADATA, /* `label` is `text`, or without that `value`. */
    OBSERVED_RING_TURN /* What still holds must be written again, before the ring overwrites it. */
};

struct observation {
    enum observation_kind kind;
    int32_t pid, tid;
    uint32_t cpu;
    int64_t ts, value;
    const char *label; /* A constant. */
    struct text text;
    const struct stack_copy *stack; /* May be NULL, as may the next. */
    const struct wait_cause *cause;
    union {
        int32_t parent_pid;
        struct code_mapping mapping;
        enum wait_sighting sighting;
        struct crash_cause crash;
    };
};

struct profile_totals {
    uint64_t cpu_samples, waits, samples_lost;
};

/* What is known of the processes and threads that have been observed. */
struct observer;

/* NULL when memory runs out. */
struct observer *observer_create(const struct ring *ring);
/* A zero byte must follow the observation's text. */
void observer_take(struct observer *observer, const struct observation *observation);
/* Writes to the ring what need wait no longer. */
void observer_flush(struct observer *observer, int64_t now_ns);
/* Writes the rest, and frees the observer. */
struct profile_totals observer_finish(struct observer *observer);

#endif
