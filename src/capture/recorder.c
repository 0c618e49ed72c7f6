/* Owns the ring of `weft record`, and the file that it is drained or saved to. */
#include "capture/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/mem.h"
#include "capture/compressor.h"
#include "capture/rings.h"

#define DEFAULT_BUFFER_BYTES ((size_t)32 << 20)

struct recorder {
    struct ring ring;
    struct compressor compressor;
    int fd; /* Of a streaming recording. */
    struct snapshot_totals written;
    bool created_output, begun, keep_ring;
    weft_status status;
    weft_error error;
    char output[RING_PATH_BYTES], ring_path[RING_PATH_BYTES], address[RING_PATH_BYTES + 64];
};

static int create_ring_in_folder(struct recorder *recorder, const char *folder,
                                 const struct ring_options *options) {
    snprintf(recorder->ring_path, sizeof recorder->ring_path,
             "%s/" RING_NAME_PREFIX "%d-XXXXXX" RING_NAME_SUFFIX, folder, (int)getpid());
    const int fd = mkostemps(recorder->ring_path, sizeof RING_NAME_SUFFIX - 1, O_CLOEXEC);
    const int error = fd < 0 ? errno : ring_create(&recorder->ring, fd, options);
    if (error && fd >= 0) {
        unlink(recorder->ring_path);
        close(fd);
    }
    return error;
}

static weft_status create_ring(struct recorder *recorder, const struct recorder_options *given,
                               weft_error *err) {
    const struct ring_options options = {.bytes = given->bytes ? given->bytes : DEFAULT_BUFFER_BYTES,
                                         .policy = given->policy,
                                         .tick_source = system_tick_source(),
                                         .filter = given->categories,
                                         .only_drains = true};
    const char *folders[RING_MAX_FOLDERS];
    const size_t count = rings_folders(folders);
    int first_error = 0;
    for (size_t i = 0; i < count; i++) {
        const int error = create_ring_in_folder(recorder, folders[i], &options);
        if (!error)
            return WEFT_OK;
        first_error = first_error ? first_error : error;
    }
    errno = first_error;
    return error_errno(err, folders[0], "create the ring");
}

static weft_status refuse_busy_output(const char *output, weft_error *err) {
    return error_set(err, WEFT_ERR_IO, output, -1, "another process is recording to it");
}

/* A recorder that streams to a file holds its lock. */
static bool is_being_streamed_to(const char *output) {
    const int fd = open(output, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    const bool locked = fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (fd >= 0)
        close(fd);
    return locked;
}

static weft_status open_stream(struct recorder *recorder, weft_error *err) {
    recorder->fd = open(recorder->output, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    recorder->created_output = recorder->fd >= 0;
    if (recorder->fd < 0 && errno == EEXIST)
        recorder->fd = open(recorder->output, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY, 0666);
    struct stat status;
    if (recorder->fd < 0 || fstat(recorder->fd, &status) != 0)
        return error_errno(err, recorder->output, "create the recording");
    if (S_ISREG(status.st_mode) && flock(recorder->fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return refuse_busy_output(recorder->output, err);
    return WEFT_OK;
}

/* For an output that is replaced later on. Now is the time to learn that this cannot work. */
static weft_status probe_output(const char *output, weft_error *err) {
    struct stat status;
    if (stat(output, &status) == 0 && !S_ISREG(status.st_mode)) {
        errno = EISDIR;
        return S_ISDIR(status.st_mode) || access(output, W_OK) != 0
                   ? error_errno(err, output, "create the recording")
                   : WEFT_OK;
    }
    char probe[RING_PATH_BYTES];
    errno = ENAMETOOLONG;
    const bool fits = snprintf(probe, sizeof probe, "%s.XXXXXX", output) < (int)sizeof probe;
    const int fd = fits ? mkostemp(probe, O_CLOEXEC) : -1;
    if (fd < 0)
        return error_errno(err, output, "create the recording");
    unlink(probe);
    close(fd);
    return is_being_streamed_to(output) ? refuse_busy_output(output, err) : WEFT_OK;
}

static weft_status prepare_output(struct recorder *recorder, enum ring_policy policy, weft_error *err) {
    if (rings_path_is_live(recorder->output))
        return refuse_busy_output(recorder->output, err);
    return policy <= POLICY_STREAM_DROP && !ring_file_is_launchers_link(recorder->output)
               ? open_stream(recorder, err)
               : probe_output(recorder->output, err);
}

weft_status recorder_create(const struct recorder_options *options, struct recorder **out, weft_error *err) {
    struct recorder *recorder = *out = mem_zeroed(1, sizeof *recorder);
    if (!recorder)
        return error_nomem(err);
    recorder->fd = -1;
    weft_status status = compressor_create(&recorder->compressor) ? WEFT_OK : error_nomem(err);
    errno = ENAMETOOLONG;
    if (status == WEFT_OK && !ring_file_resolve(options->output, recorder->output))
        status = error_errno(err, options->output, "create the recording");
    if (status == WEFT_OK)
        status = prepare_output(recorder, options->policy, err);
    if (status == WEFT_OK)
        status = create_ring(recorder, options, err);
    if (status != WEFT_OK) {
        recorder_destroy(recorder);
        *out = NULL;
        return status;
    }
    recorder->ring.header->launched = 1;
    snprintf(recorder->address, sizeof recorder->address, "%" PRIx64 ":-1:0:%s", recorder->ring.header->id,
             recorder->ring_path);
    return WEFT_OK;
}

void recorder_destroy(struct recorder *recorder) {
    if (!recorder)
        return;
    if (recorder->ring.header && !recorder->keep_ring)
        unlink(recorder->ring_path);
    if (recorder->created_output && !recorder->begun)
        unlink(recorder->output);
    if (recorder->fd >= 0)
        close(recorder->fd);
    ring_close(&recorder->ring);
    compressor_destroy(&recorder->compressor);
    mem_free(recorder);
}

const char *recorder_address(const struct recorder *recorder) {
    return recorder->address;
}

const struct ring *recorder_ring(const struct recorder *recorder) {
    return &recorder->ring;
}

const char *recorder_ring_path(const struct recorder *recorder) {
    return recorder->ring_path;
}

bool recorder_ring_is_in_memory(const struct recorder *recorder) {
    return ring_file_is_in_memory(recorder->ring.fd);
}

weft_status recorder_status(const struct recorder *recorder, weft_error *err) {
    if (err && recorder->status != WEFT_OK)
        *err = recorder->error;
    return recorder->status;
}

/* Keeps the first failure, and tells the writers to stop. */
static weft_status fail_recording(struct recorder *recorder, int error, const char *action, weft_error *err) {
    if (recorder->status == WEFT_OK) {
        errno = error;
        recorder->status = error_errno(&recorder->error, recorder->output, action);
        STORE_RELAXED(&recorder->ring.header->closed, 1);
    }
    return recorder_status(recorder, err);
}

static void define_command(const struct ring *ring, const char *command) {
    uint32_t words[DEFINITION_MAX_WORDS / 4];
    struct field_writer fields = {words, 0, COUNT_OF(words)};
    field_put_text(&fields, field_head(ROLE_NAME, ENCODING_TEXT, 0), "command", strlen("command"));
    const uint32_t key = ring_intern(ring, RECORD_STRING, &fields, SHARE_STATIC);
    const size_t longest = sizeof words - 8, bytes = strlen(command);
    fields.count = 0;
    field_put_text(&fields, field_head(ROLE_ARG, ENCODING_TEXT, key), command,
                   bytes > longest ? wire_cut_text(command, longest) : bytes);
    ring_define(ring, RECORD_METADATA, &fields, SHARE_STATIC);
}

static weft_status begin_stream(struct recorder *recorder, bool set_aside, weft_error *err) {
    if (set_aside && recorder->fd >= 0)
        close(recorder->fd);
    if ((set_aside || recorder->fd < 0) && open_stream(recorder, NULL) != WEFT_OK)
        return fail_recording(recorder, errno, "create the recording", err);
    if (ftruncate(recorder->fd, 0) != 0 && errno != EINVAL) /* That is a pipe's or a device's answer. */
        return fail_recording(recorder, errno, "empty the file", err);
    return WEFT_OK;
}

/* Where there are no links, `weft snapshot --list` still finds the ring. */
static void link_output_to_ring(const struct recorder *recorder) {
    struct stat status;
    char link[RING_PATH_BYTES + 16];
    if (stat(recorder->output, &status) == 0 && !S_ISREG(status.st_mode))
        return;
    snprintf(link, sizeof link, "%s.%d", recorder->output, (int)getpid());
    if (symlink(recorder->ring_path, link) == 0 && rename(link, recorder->output) != 0)
        unlink(link);
}

weft_status recorder_begin(struct recorder *recorder, const char *command, int *set_aside, weft_error *err) {
    recorder->begun = true;
    if (*command)
        define_command(&recorder->ring, command);
    *set_aside = ring_file_set_aside(recorder->output);
    if (*set_aside < 0)
        return fail_recording(recorder, errno, "rename the ring of an earlier run", err);
    if (ring_streams(&recorder->ring))
        return begin_stream(recorder, *set_aside > 0, err);
    link_output_to_ring(recorder);
    return WEFT_OK;
}

bool recorder_stream(struct recorder *recorder, struct encoder_output *stream) {
    *stream = (struct encoder_output){encoder_write_fd, &recorder->fd, recorder->compressor};
    return recorder->begun && recorder->status == WEFT_OK && ring_streams(&recorder->ring);
}

void recorder_note_streamed(struct recorder *recorder, const struct encoder *encoder, int error) {
    if (error)
        (void)fail_recording(recorder, error, "write the recording", NULL);
    else
        recorder->written = (struct snapshot_totals){encoder->written_bytes, encoder->events};
}

void recorder_wake(struct recorder *recorder) {
    system_wake(&recorder->ring.header->drain_requests);
}

static weft_status finish_stream(struct recorder *recorder, weft_error *err) {
    struct stat status;
    int error =
        fstat(recorder->fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink == 0 ? ENOENT : 0;
    if (close(recorder->fd) != 0 && !error)
        error = errno;
    recorder->fd = -1;
    return error ? fail_recording(recorder, error, "write the recording", err) : WEFT_OK;
}

static weft_status finish_ring(struct recorder *recorder, weft_error *err) {
    const struct snapshot_options options = {.compressor = recorder->compressor};
    const int error = snapshot_save(&recorder->ring, options, recorder->output, &recorder->written);
    recorder->keep_ring = error != 0;
    return error ? error_set(err, WEFT_ERR_IO, recorder->output, -1,
                             "cannot save the ring: %s; it stays at %s", strerror(error), recorder->ring_path)
                 : WEFT_OK;
}

weft_status recorder_finish(struct recorder *recorder, struct recorder_totals *totals, weft_error *err) {
    const struct ring *ring = &recorder->ring;
    const struct recording_summary summary = ring_summary(ring);
    *totals = (struct recorder_totals){.dropped_events = summary.losses[LOSS_BUFFER_FULL] +
                                                         summary.losses[LOSS_NO_BLOCK] +
                                                         summary.losses[LOSS_REENTERED],
                                       .overwritten_events = summary.losses[LOSS_OVERWRITTEN_EVENTS],
                                       .absent_processes = summary.losses[LOSS_PROCESS_NOT_JOINED],
                                       .heaps_not_seen = summary.losses[LOSS_HEAP_NOT_SEEN],
                                       .failed_triggers = summary.losses[LOSS_TRIGGER_FAILED],
                                       .processes = LOAD_RELAXED(&ring->header->processes),
                                       .still_running = ring_file_is_live(ring->fd)};
    weft_status status = recorder_status(recorder, err);
    if (status == WEFT_OK)
        status = ring_streams(ring) ? finish_stream(recorder, err) : finish_ring(recorder, err);
    totals->bytes = recorder->written.bytes;
    totals->events = recorder->written.events;
    return status;
}
