/* What a blocked thread is waiting in and for, read from outside without stopping it. */
#ifndef CAPTURE_PROFILE_BLOCKED_H
#define CAPTURE_PROFILE_BLOCKED_H

#include "capture/profile/writer.h"
#include "symbols/address_space.h"
#include "symbols/machine.h"

enum thread_look {
    LOOK_BLOCKED,
    LOOK_RUNNING, /* Or waiting for a CPU. */
    LOOK_GONE,
    LOOK_REFUSED /* It takes the right to ptrace the thread, though not to use it. */
};

struct blocked_call {
    int64_t number; /* Of the system call; -1 outside one. */
    uint64_t args[6];
    uint64_t sp, pc;
};

#define WAIT_OBJECT_BYTES 256

struct wait_cause {
    char syscall[24];
    const char *object_kind; /* A constant, such as "file" or "mutex"; NULL if there is no object. */
    char object[WAIT_OBJECT_BYTES];
    int32_t owner_tid; /* The lock's holder, or the thread or child that is awaited; 0 when unknown. */
    uint64_t address;  /* Of a lock or a futex, which is not in `object` until wait_cause_name_address. */
};

/* Takes an open /proc/PID/task/TID/syscall, or the -1 and errno of a failure to open it. */
enum thread_look blocked_read_call(int syscall_fd, struct blocked_call *call);
struct registers blocked_registers(const struct blocked_call *call);
struct wait_cause blocked_read_cause(int32_t pid, int32_t tid, const struct blocked_call *call);
/* Completes the object of a lock or a futex: with its name if it is a global variable, or else its address.
 */
void wait_cause_name_address(struct wait_cause *cause, struct address_space *space);

#define WAIT_CAUSE_MAX_ARGS 4

/* Gives the arguments of a sample with this cause, which point into it, and returns their number. */
size_t wait_cause_args(const struct wait_cause *cause, struct profile_arg args[static WAIT_CAUSE_MAX_ARGS]);

#endif
