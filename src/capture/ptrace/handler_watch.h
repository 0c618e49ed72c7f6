/* Tells a thread that returns from a system call from one that returns to the same place from a signal
 * handler.
 *
 *     epoll_wait is broken off by an ignored signal           the thread stops: the call must be made again
 *     epoll_wait is broken off by a handled signal, and
 *     an ignored one comes just as the handler returns        the thread stops: EINTR must stand
 *
 * On AArch64 the two stops have the same registers, and the kernel has forgotten which it was. So when a
 * handler breaks off such a call, the thread stops at each system call up to the first one after the
 * handler's return. Where the kernel remembers calls, no thread is ever watched. */
#ifndef CAPTURE_PTRACE_HANDLER_WATCH_H
#define CAPTURE_PTRACE_HANDLER_WATCH_H

#include "capture/ptrace/system_call.h"

/* It starts zeroed. */
struct handler_watch {
    int handlers;       /* How many have yet to return. */
    int calls_left;     /* A handler may leave by longjmp, so the watch does not wait for ever. */
    uint64_t broken_sp; /* Of the call that the outermost one broke off. */
    bool has_returned;  /* The thread's last call was a handler's return. */
    bool has_seen_all;  /* No handler can have begun, or gone on, unwatched. */
};

/* While this holds the thread must be resumed with PTRACE_SYSCALL. */
static inline bool handler_watch_is_on(const struct handler_watch *watch) {
    return watch->handlers > 0 || watch->has_returned;
}

/* For a thread that is stopped to take a signal that it handles. */
void handler_watch_begin(struct handler_watch *watch, int32_t tid);
/* At each stop for a system call. */
void handler_watch_step(struct handler_watch *watch, int32_t tid);
/* For a call that looks broken off: whether that is a handler's doing. */
bool handler_watch_explains(struct handler_watch *watch, int32_t tid, const struct system_call *call);

#endif
