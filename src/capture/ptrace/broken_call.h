/* Mends a system call that being traced has broken off.
 *
 * Stopping a thread for a sample wakes it from a system call, as a signal would. So does a signal that the
 * program ignores, since the kernel no longer drops it unseen. Most calls then start again by themselves. But
 * some, such as epoll_wait, fail with EINTR, and a long write returns a short count. Without the tracer the
 * program would have seen neither, so the tracer makes the thread call again, for the rest:
 *
 *     write(1, data, 1000) is stopped after 400   broken_call_begin: back to the call's instruction
 *     the thread enters the kernel                broken_call_step:  it becomes write(1, data + 400, 600)
 *     the kernel returns 600                      broken_call_step:  the old arguments, and the result 1000
 *
 * If any other stop comes between those, broken_call_cancel puts things back as they were. */
#ifndef CAPTURE_PTRACE_BROKEN_CALL_H
#define CAPTURE_PTRACE_BROKEN_CALL_H

#include "capture/ptrace/handler_watch.h"
#include "capture/ptrace/system_call.h"

enum mending_stage {
    MENDING_NONE,
    MENDING_REWOUND,
    MENDING_REWOUND_UNCHANGED, /* Once the thread has made the same call again, nothing is left to do. */
    MENDING_INSIDE
};

/* One for each thread. It starts zeroed. */
struct broken_call {
    enum mending_stage stage;
    struct system_call broken; /* As the call returned, with the count so far. */
    struct system_call rest;   /* The call that does the rest. */
    uint64_t wanted;           /* Bytes that `rest` asks for; 0 if it is no transfer. */
    int64_t began_ns;          /* When the program made the call. */
    bool is_broken_again; /* That same call is not over. The caller clears this once the thread goes on. */
    bool has_changed_first_argument; /* Until the thread's next call, the kernel's copy is that of `rest`. */
    struct handler_watch watch;
};

/* Whether the thread must be resumed with PTRACE_SYSCALL. */
static inline bool broken_call_needs_steps(const struct broken_call *call) {
    return call->stage != MENDING_NONE || call->has_changed_first_argument ||
           handler_watch_is_on(&call->watch);
}

/* For a thread that is stopped on its way back to the program, and will run no handler. `slept_ns` is how
 * long the call has waited so far, which is taken off its timeout. */
void broken_call_begin(struct broken_call *call, int32_t tid, int64_t slept_ns);
/* At each stop for a system call. */
void broken_call_step(struct broken_call *call, int32_t tid);
void broken_call_cancel(struct broken_call *call, int32_t tid);
/* For a thread that is about to be let go for good: does what can be done without tracing it further. */
void broken_call_abandon(struct broken_call *call, int32_t tid);

#endif
