/* The signal that a process dies of. */
#ifndef CAPTURE_PROFILE_CRASH_H
#define CAPTURE_PROFILE_CRASH_H

#include <signal.h>

#include "capture/profile/writer.h"

struct crash_cause {
    int signal, code;   /* As in siginfo_t. */
    uint64_t address;   /* Of a fault. */
    int32_t sender_pid; /* 0 unless a process sent it. */
};

struct crash_cause crash_cause_of(const siginfo_t *info);
/* Whether the thread's own instruction raised it. */
bool crash_is_fault(const struct crash_cause *cause);
uint32_t crash_cause_write(const struct crash_cause *cause, struct profile_writer *writer);

#endif
