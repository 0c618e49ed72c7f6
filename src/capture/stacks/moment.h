/* What every thread of a process is in at this moment, for `weft stacks` and for snapshots. */
#ifndef CAPTURE_STACKS_MOMENT_H
#define CAPTURE_STACKS_MOMENT_H

#include "capture/kernel/procfs.h"
#include "capture/profile/blocked.h"
#include "capture/profile/stack_tap.h"

struct thread_moment {
    int32_t tid;
    char name[COMM_BYTES];
    int64_t ts;
    bool is_blocked;            /* Otherwise it is running, or waiting for a CPU. */
    struct unwound_stack stack; /* Empty if it is running and could not be caught. */
    struct wait_cause cause;    /* The rest is for a blocked one. */
    bool has_timeout;
    int64_t turns;   /* How often it had taken a CPU, which tells later whether it has run. */
    size_t deadlock; /* Which cycle it is in, from 1; or 0. */
};

struct process_moment {
    int32_t pid;
    struct symbols *symbols; /* Names the frames. */
    struct address_space *space;
    VEC(struct thread_moment) threads; /* By their ids. */
    size_t deadlocks;
};

struct moment_options {
    bool never_stops;      /* A running thread that no perf event catches goes without a stack. */
    struct stack_tap *tap; /* Of the profile that traces the process, or NULL. */
    const char *left_out;  /* The name of threads that are of no interest, or NULL. */
};

/* Leaves the process as it was. Call moment_free even after a failure. */
weft_status moment_take(pid_t pid, struct moment_options options, struct process_moment *moment,
                        weft_error *err);
/* NULL if it has no such thread. */
struct thread_moment *moment_thread(const struct process_moment *moment, int32_t tid);
/* Adds the stacks to `definitions` as samples of the kind "stack", laid out as a recording's definitions. */
void moment_write(struct process_moment *moment, struct buffer *definitions);
void moment_free(struct process_moment *moment);

#endif
