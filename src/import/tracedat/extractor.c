#include "import/tracedat/extractor.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "import/tracedat/child.h"

#define PIPE_BYTES (1 << 20)
#define READ_BYTES ((size_t)128 << 10)

weft_status extractor_start(struct extractor *extractor, int file, weft_error *err) {
    int ends[2];
    const weft_status status = tracedat_child_load(err);
    if (status != WEFT_OK)
        return status;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_set(err, WEFT_ERR_IO, NULL, -1, "making a pipe to read it: %s", strerror(errno));
    fcntl(ends[1], F_SETPIPE_SZ, PIPE_BYTES); /* The usual size works too, with more switches. */
    *extractor = (struct extractor){.pid = fork(), .fd = ends[0]};
    if (extractor->pid == 0) {
        close(ends[0]);
        tracedat_child_run(file, ends[1]);
    }
    const int cause = errno;
    close(ends[1]);
    if (extractor->pid > 0)
        return WEFT_OK;
    close(ends[0]);
    return error_set(err, WEFT_ERR_IO, NULL, -1, "starting a process to read it: %s", strerror(cause));
}

/* Makes sure that this many bytes have been received and not taken. */
static bool receive(struct extractor *extractor, size_t bytes) {
    struct buffer *received = &extractor->received;
    if (LIKELY(received->length - extractor->taken >= bytes))
        return true;
    received->length -= extractor->taken;
    if (received->length)
        memmove(received->data, received->data + extractor->taken, received->length);
    extractor->taken = 0;
    while (received->length < bytes && buffer_reserve(received, READ_BYTES)) {
        const ssize_t got = read(extractor->fd, received->data + received->length, READ_BYTES);
        if (got == 0 || (got < 0 && errno != EINTR))
            break;
        received->length += (size_t)MAX(got, 0);
    }
    return received->length >= bytes;
}

bool extractor_next(struct extractor *extractor, struct extracted *header, struct text *payload) {
    if (!receive(extractor, sizeof *header))
        return false;
    memcpy(header, extractor->received.data + extractor->taken, sizeof *header);
    if (!receive(extractor, sizeof *header + header->length))
        return false;
    *payload = (struct text){extractor->received.data + extractor->taken + sizeof *header, header->length};
    extractor->taken += sizeof *header + header->length;
    return true;
}

/* A child that is still at work ends at its next write. */
bool extractor_stop(struct extractor *extractor) {
    const bool had_memory = !extractor->received.failed;
    int status = 0;
    close(extractor->fd);
    while (waitpid(extractor->pid, &status, 0) < 0 && errno == EINTR)
        continue;
    buffer_free(&extractor->received);
    return had_memory && !(WIFEXITED(status) && WEXITSTATUS(status) == TRACEDAT_CHILD_OUT_OF_MEMORY);
}
