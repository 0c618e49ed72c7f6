/* Writes to a sink's file, which may be a pipe whose reader has stalled. */
#include <errno.h>
#include <limits.h>

#include "sdk/sink_kinds.h"

int sink_write(const struct sink *sink, const void *data, size_t bytes) {
    if (!held_file_is_intact(&sink->file))
        return EBADF;
    int error = 0;
    for (size_t at = 0; at < bytes && !error; at += PIPE_BUF) {
        const size_t part = bytes - at < PIPE_BUF ? bytes - at : PIPE_BUF; /* It fits a pipe that is ready. */
        error = system_await_writable(sink->file.fd)
                    ? system_write(sink->file.fd, (const char *)data + at, part)
                    : ETIMEDOUT;
    }
    return error;
}
