/* The system calls of this machine in which threads block, and which argument says what they wait on. */
#ifndef CAPTURE_PROFILE_SYSCALLS_H
#define CAPTURE_PROFILE_SYSCALLS_H

#include <stdint.h>

enum syscall_object {
    SYSCALL_ON_NOTHING,
    SYSCALL_ON_DESCRIPTOR,
    SYSCALL_ON_PATH,
    SYSCALL_ON_POLLED, /* An array of struct pollfd, and its length. */
    SYSCALL_ON_FUTEX,
    SYSCALL_ON_CHILD
};

struct syscall_info {
    const char *name; /* NULL for one that is not listed. */
    enum syscall_object object;
    int arg;
};

struct syscall_info syscall_describe(int64_t number);

#endif
