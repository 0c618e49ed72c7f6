/* What the launcher is to watch from outside the program, beside the trace points that the program writes. */
#ifndef CAPTURE_OPTIONS_H
#define CAPTURE_OPTIONS_H

#include <stdbool.h>

struct capture_options {
    bool sched;  /* When the threads of the target's process tree ran. */
    bool system; /* The same for the whole machine, which includes that. */
};

/* Whether there is anything to watch. */
static inline bool capture_is_wanted(const struct capture_options *options) {
    return options->sched || options->system;
}

#endif
