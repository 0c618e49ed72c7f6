/* A private instance of tracefs, which leaves the machine as it found it however this process ends. */
#ifndef CAPTURE_KERNEL_INSTANCE_H
#define CAPTURE_KERNEL_INSTANCE_H

#include <limits.h>
#include <sys/types.h>

#include "base/text.h"

/* Where the markers go that programs write to the top-level trace_marker. */
enum marker_route {
    MARKERS_COPIED,   /* The kernel copies them to the instance. */
    MARKERS_BORROWED, /* They are read from the top-level buffer, which nobody else was using. */
    MARKERS_SHARED,   /* They are in the top-level buffer, among someone else's events. */
    MARKERS_MISSED
};

/* A file of the top level, and what to write back into it. */
struct saved_setting {
    char path[PATH_MAX];
    char value[32];
};

struct instance {
    struct tracefs_instance *tracefs;
    char path[PATH_MAX];
    enum marker_route markers;
    struct saved_setting saved[2];
    size_t saved_count;
    int lock_fd;  /* Keeps other recordings from borrowing the top level too. */
    int guard_fd; /* When it closes, the guard cleans up. */
    pid_t guard;
};

/* Makes an instance on CLOCK_MONOTONIC, with tracing off. Call instance_close even after a failure. */
weft_status instance_open(struct instance *instance, weft_error *err);
/* The instance's files must have been closed. */
void instance_close(struct instance *instance);

#endif
