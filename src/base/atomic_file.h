/* A file that is being written, and takes the place of its path in one step when it is whole. */
#ifndef BASE_ATOMIC_FILE_H
#define BASE_ATOMIC_FILE_H

#include <limits.h>
#include <stdbool.h>

#include "base/error.h"

struct atomic_file {
    int fd;
    bool direct;              /* A device, a pipe or standard output: there is nothing to put in place. */
    bool replaces;            /* There was a file at the path. */
    char path[PATH_MAX];      /* With symbolic links followed. */
    char temporary[PATH_MAX]; /* Its name meanwhile; empty while it has none. */
};

/* "-" is standard output. These two return false with errno set, and then hold nothing. */
bool atomic_file_open(struct atomic_file *file, const char *path);
bool atomic_file_commit(struct atomic_file *file);
void atomic_file_discard(struct atomic_file *file);

/* For tests: acts as on a file system that has no nameless files. */
void atomic_file_force_names(bool force);

#endif
