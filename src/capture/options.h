/* What the launcher is to watch, beside the trace points that the program writes. */
#ifndef CAPTURE_OPTIONS_H
#define CAPTURE_OPTIONS_H

#include <stdbool.h>
#include <stdint.h>

#include "capture/preload/options.h"

enum ptrace_use {
    PTRACE_AUTO, /* Unless it is known to change what the program does. */
    PTRACE_ALWAYS,
    PTRACE_NEVER
};

struct capture_options {
    bool sched;        /* When the threads of the target's process tree ran. */
    bool system;       /* The same for the whole machine, which includes that. */
    bool waits;        /* The stacks of blocked threads. */
    int64_t sample_hz; /* How often to take the stacks of running threads; 0 for never. */
    enum ptrace_use ptrace;
    struct preload_options preload;
};

static inline bool capture_has_profile(const struct capture_options *options) {
    return options->sample_hz || options->waits;
}

/* Whether there is anything to watch from outside the program. */
static inline bool capture_is_wanted(const struct capture_options *options) {
    return options->sched || options->system || capture_has_profile(options);
}

#endif
