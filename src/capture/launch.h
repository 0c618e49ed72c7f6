/* Records a command, a running process or the machine, from start to finish. */
#ifndef CAPTURE_LAUNCH_H
#define CAPTURE_LAUNCH_H

#include "capture/collector.h"

struct launch_options {
    struct recorder_options recorder;
    struct capture_options capture;
    char *const *command; /* Ends with NULL. If it is empty, the run ends with its duration or a signal. */
    pid_t pid;            /* Instead of a command: a running process, whose end also ends the run. */
    bool follows_daemon;  /* The run lasts until all of the command's descendants have ended too. */
    int64_t duration_ns;  /* 0 for no limit. At the limit a command is sent SIGTERM. */
    void (*note)(const char *format, ...) PRINTF_LIKE(1, 2);
    void (*warn)(const char *format, ...) PRINTF_LIKE(1, 2);
};

struct launch_result {
    bool ran;
    int exit_status; /* As a shell gives it: 128 + a signal, and 126 or 127 if it could not be run. */
    int signal;
    struct collector_totals collected;
    struct recorder_totals totals;
};

/* A failure of the recording does not end the command: it is reported when that has ended too. */
weft_status launch_run(const struct launch_options *options, struct launch_result *result, weft_error *err);

#endif
