/* The recorder's descriptors. The host may close any and reuse its number, so each is known by its inode. */
#include "sdk/held_file.h"

#include <fcntl.h>
#include <unistd.h>

#define FIRST_HELD_FD 200

void held_file_take(struct held_file *file, int fd, bool owned) {
    const int moved = owned ? fcntl(fd, F_DUPFD_CLOEXEC, FIRST_HELD_FD) : -1;
    if (moved >= 0) {
        close(fd);
        fd = moved;
    }
    struct stat status = {0};
    (void)fstat(fd, &status);
    *file = (struct held_file){fd, owned, status.st_dev, status.st_ino};
}

bool held_file_stat(const struct held_file *file, struct stat *status) {
    const int fd = LOAD_RELAXED(&file->fd);
    return fd >= 0 && fstat(fd, status) == 0 && status->st_dev == file->device &&
           status->st_ino == file->inode;
}

bool held_file_is_intact(const struct held_file *file) {
    struct stat status;
    return held_file_stat(file, &status);
}

void held_file_close(struct held_file *file) {
    if (file->owned && held_file_is_intact(file))
        close(file->fd);
    STORE_RELAXED(&file->fd, -1);
}
