/* What is being recorded: a command that the launcher runs, a process that was running already, or nothing
 * but the machine. There is one at a time, since it takes the launcher's signals. For the main thread. */
#ifndef CAPTURE_TARGET_H
#define CAPTURE_TARGET_H

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

enum target_kind {
    TARGET_NONE,
    TARGET_LAUNCHED,
    TARGET_ATTACHED
};

struct target {
    enum target_kind kind;
    pid_t pid; /* 0 for TARGET_NONE. Any thread may read these two. */
    const char *program;
    int gate, report; /* A command waits on one pipe, and says on the other why it could not exec. */
    int process_fd; /* An attached process's /proc/PID/stat, which a later one with its pid does not share. */
    int wait_status;
    int64_t over_ns; /* When target_is_over said so. */
    bool terminated, reaped;
    bool adopts_orphans, orphans_terminated;
};

/* Makes a TARGET_NONE, and catches the signals that end a recording. */
void target_init(struct target *target);
/* Each of those signals calls `wake`, in its handler. NULL turns that off. */
void target_wake_on_signals(void (*wake)(void *context), void *context);
/* Waits for a command that has been forked, and gives the signals back. */
void target_close(struct target *target);

/* Makes the recording last until the command's descendants have ended too, and lets signals reach them once
 * the command is gone. Returns -1, with errno set, on failure. */
int target_adopt_orphans(struct target *target);
/* Forks the command, which waits before its exec, so that the sources can see all of its life. */
weft_status target_fork(struct target *target, char *const *command, weft_error *err);
/* Lets it exec. If that fails, *exit_status is 126 or 127, as a shell gives it. */
weft_status target_release(const struct target *target, int *exit_status, weft_error *err);
weft_status target_attach(struct target *target, pid_t pid, weft_error *err);

/* Whether the recording is over. A command's lasts until it has ended, and once `overdue` it is sent SIGTERM.
 * Any other ends when it is overdue, at a signal, or with the process. */
bool target_is_over(struct target *target, bool overdue);
/* Waits for a command, unless that has been done. The thread that traces the command may make the first call,
 * if it has ended before the main thread makes another. */
void target_reap(struct target *target);

struct target_outcome {
    int exit_status; /* As a shell gives it. */
    int signal;
};

/* Reaps a command, and says how it ended. Zeroes for other targets. */
struct target_outcome target_outcome(struct target *target);

#endif
