/* Buffers and compresses; base/atomic_file.c makes the file appear whole. */
#include "base/output.h"

#include <errno.h>
#include <isa-l/igzip_lib.h>
#include <poll.h>
#include <strings.h>
#include <unistd.h>
#include <zstd.h>

#include "base/atomic_file.h"

#define FLUSH_BYTES ((size_t)128 << 10)
#define GZIP_STEP_BYTES ((size_t)1 << 30) /* Its lengths have 32 bits. */

struct gzip {
    struct isal_zstream stream;
    uint8_t level_state[ISAL_DEF_LVL2_DEFAULT];
};

struct output {
    struct buffer pending;
    uint64_t flushed_bytes;
    int failure; /* The errno of the first. */
    struct gzip *gzip;
    ZSTD_CCtx *zstd;
    char *name;
    struct atomic_file file;
    uint8_t packed[FLUSH_BYTES];
};

enum compression compression_of_path(const char *path, struct text *stem) {
    const char *dot = strrchr(path, '.');
    enum compression compression = COMPRESSION_NONE;
    if (dot && strcasecmp(dot, ".gz") == 0)
        compression = COMPRESSION_GZIP;
    else if (dot && (strcasecmp(dot, ".zst") == 0 || strcasecmp(dot, ".zstd") == 0))
        compression = COMPRESSION_ZSTD;
    if (stem)
        *stem = (struct text){path, compression == COMPRESSION_NONE ? strlen(path) : (size_t)(dot - path)};
    return compression;
}

static bool start_compressor(struct output *output, enum compression compression) {
    if (compression == COMPRESSION_GZIP) {
        struct gzip *gzip = output->gzip = mem_zeroed(1, sizeof *gzip);
        if (!gzip)
            return false;
        isal_deflate_init(&gzip->stream);
        gzip->stream.gzip_flag = IGZIP_GZIP;
        gzip->stream.level = 2;
        gzip->stream.level_buf = gzip->level_state;
        gzip->stream.level_buf_size = sizeof gzip->level_state;
    } else if (compression == COMPRESSION_ZSTD) {
        output->zstd = ZSTD_createCCtx();
        if (!output->zstd)
            return false;
        ZSTD_CCtx_setParameter(output->zstd, ZSTD_c_checksumFlag, 1);
    }
    return true;
}

weft_status output_open_as(const char *path, enum compression compression, struct output **out,
                           weft_error *err) {
    *out = NULL;
    struct output *output = mem_zeroed(1, sizeof *output);
    if (!output)
        return error_nomem(err);
    output->file.fd = -1;
    output->name = mem_strdup(strcmp(path, "-") == 0 ? "standard output" : path);
    weft_status status = WEFT_OK;
    if (!output->name || !start_compressor(output, compression))
        status = error_nomem(err);
    else if (!atomic_file_open(&output->file, path))
        status = error_errno(err, output->name, "write");
    if (status == WEFT_OK)
        *out = output;
    else
        output_abort(output);
    return status;
}

weft_status output_open(const char *path, struct output **out, weft_error *err) {
    return output_open_as(path, compression_of_path(path, NULL), out, err);
}

static void write_plain(struct output *output, const void *data, size_t bytes) {
    while (bytes && !output->failure) {
        const ssize_t written = write(output->file.fd, data, bytes);
        if (written > 0) {
            data = (const char *)data + written;
            bytes -= (size_t)written;
        } else if (written < 0 && errno == EAGAIN) {
            poll(&(struct pollfd){.fd = output->file.fd, .events = POLLOUT}, 1, -1);
        } else if (written == 0 || errno != EINTR) {
            output->failure = written == 0 ? EIO : errno;
        }
    }
}

static void write_gzip(struct output *output, const uint8_t *data, size_t bytes, bool last) {
    struct isal_zstream *stream = &output->gzip->stream;
    do {
        const size_t step = MIN(bytes, GZIP_STEP_BYTES);
        stream->next_in = (uint8_t *)data;
        stream->avail_in = (uint32_t)step;
        stream->end_of_stream = last && step == bytes;
        stream->next_out = output->packed;
        stream->avail_out = sizeof output->packed;
        if (isal_deflate(stream) != COMP_OK)
            output->failure = EIO;
        write_plain(output, output->packed, sizeof output->packed - stream->avail_out);
        data += step - stream->avail_in;
        bytes -= step - stream->avail_in;
    } while (!output->failure && (bytes || (last && stream->internal_state.state != ZSTATE_END)));
}

static void write_zstd(struct output *output, const void *data, size_t bytes, bool last) {
    ZSTD_inBuffer from = {data, bytes, 0};
    size_t left;
    do {
        ZSTD_outBuffer to = {output->packed, sizeof output->packed, 0};
        left = ZSTD_compressStream2(output->zstd, &to, &from, last ? ZSTD_e_end : ZSTD_e_continue);
        if (ZSTD_isError(left))
            output->failure = ENOMEM;
        write_plain(output, output->packed, to.pos);
    } while (!output->failure && (from.pos < from.size || (last && left)));
}

static void write_through(struct output *output, const void *data, size_t bytes, bool last) {
    output->flushed_bytes += bytes;
    if (output->failure)
        return;
    if (output->gzip)
        write_gzip(output, data, bytes, last);
    else if (output->zstd)
        write_zstd(output, data, bytes, last);
    else
        write_plain(output, data, bytes);
}

static void flush(struct output *output, bool last) {
    if (output->pending.failed && !output->failure)
        output->failure = ENOMEM;
    if (output->pending.length || last)
        write_through(output, buffer_text(&output->pending).data, output->pending.length, last);
    output->pending.length = 0;
}

void output_pump(struct output *output) {
    if (output->pending.length >= FLUSH_BYTES)
        flush(output, false);
}

bool output_flush(struct output *output) {
    flush(output, false);
    return output_ok(output);
}

void output_write(struct output *output, const void *data, size_t bytes) {
    if (bytes >= FLUSH_BYTES / 2) {
        flush(output, false);
        write_through(output, data, bytes, false);
    } else {
        buffer_add(&output->pending, data, bytes);
        output_pump(output);
    }
}

struct buffer *output_buffer(struct output *output) {
    return &output->pending;
}

uint64_t output_offset(const struct output *output) {
    return output->flushed_bytes + output->pending.length;
}

bool output_ok(const struct output *output) {
    return !output->failure && !output->pending.failed;
}

weft_status output_commit(struct output *output, weft_error *err) {
    flush(output, true);
    if (!output->failure && !atomic_file_commit(&output->file))
        output->failure = errno;
    weft_status status = WEFT_OK;
    errno = output->failure;
    if (output->failure)
        status = output->failure == ENOMEM ? error_nomem(err) : error_errno(err, output->name, "write");
    output_abort(output);
    return status;
}

void output_abort(struct output *output) {
    if (!output)
        return;
    atomic_file_discard(&output->file);
    buffer_free(&output->pending);
    ZSTD_freeCCtx(output->zstd);
    mem_free(output->gzip);
    mem_free(output->name);
    mem_free(output);
}
