/* The recorder's own descriptors. */
#ifndef SDK_HELD_FILE_H
#define SDK_HELD_FILE_H

#include <sys/stat.h>

#include "ring/system.h"

/* A descriptor that the host may close behind our back, and then reuse for a file of its own. */
struct held_file {
    int fd;
    bool owned;
    uint64_t device, inode;
};

/* Moves an owned descriptor out of the way of those that programs expect to be free. */
LOCAL void held_file_take(struct held_file *file, int fd, bool owned);
/* These two return false if the descriptor is no longer that file's. */
LOCAL bool held_file_stat(const struct held_file *file, struct stat *status);
LOCAL bool held_file_is_intact(const struct held_file *file);
LOCAL void held_file_close(struct held_file *file);

#endif
