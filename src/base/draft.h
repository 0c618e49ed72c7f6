/* A file that is being written, and takes the place of its path in one step when it is whole. */
#ifndef BASE_DRAFT_H
#define BASE_DRAFT_H

#include <limits.h>
#include <stdbool.h>

#include "base/error.h"

struct draft {
    int fd;
    bool direct;              /* A device, a pipe or standard output: there is nothing to put in place. */
    bool replaces;            /* There was a file at the path. */
    char path[PATH_MAX];      /* With symbolic links followed. */
    char temporary[PATH_MAX]; /* Its name meanwhile; empty while it has none. */
};

/* "-" is standard output. These two return false with errno set, and then hold nothing. */
bool draft_open(struct draft *draft, const char *path);
bool draft_publish(struct draft *draft);
void draft_discard(struct draft *draft);

/* For tests: acts as on a file system that has no nameless files. */
void draft_force_names(bool force);

#endif
