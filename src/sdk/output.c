/* Where a session's ring lives, and how its events reach their destination.
 * A streaming session has a drain thread in the process that started it. When the output is a file and that
 * thread is gone, the writers of the remaining processes drain for themselves. */
#include "sdk/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sdk/held_file.h"
#include "sdk/host.h"
#include "sdk/leader.h"
#include "sdk/process.h"
#include "sdk/registry.h"

#define DEFAULT_SESSION_BYTES ((size_t)8 << 20)
#define FLUSH_PATIENCE_NS (10 * NS_PER_S)

enum drain_thread_state {
    DRAIN_THREAD_NONE,
    DRAIN_THREAD_RUNNING,
    DRAIN_THREAD_STOPPING
};

/* ---- Writing ---- */

static int append_to_memory(weft_session *session, const void *data, size_t bytes) {
    if (bytes > session->memory_capacity - session->memory_used) {
        const size_t capacity = 2 * (session->memory_used + bytes);
        unsigned char *memory = system_map(capacity);
        if (!memory)
            return ENOMEM;
        if (session->memory)
            memcpy(memory, session->memory, session->memory_used);
        system_unmap(session->memory, session->memory_capacity);
        session->memory = memory;
        session->memory_capacity = capacity;
    }
    memcpy(session->memory + session->memory_used, data, bytes);
    session->memory_used += bytes;
    return 0;
}

/* Daemons close all their descriptors. The file is then opened again, if it is still the same one. */
static int reopen_output(weft_session *session) {
    const int fd =
        session->output.owned ? open(session->path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NONBLOCK) : -1;
    if (fd < 0)
        return session->output.owned ? errno : EBADF;
    struct held_file file;
    held_file_take(&file, fd, true);
    if (file.device != session->output.device || file.inode != session->output.inode) {
        held_file_close(&file);
        return ESTALE;
    }
    STORE_RELAXED(&session->output.fd, file.fd);
    return 0;
}

static int write_output(void *context, const void *data, size_t bytes) {
    weft_session *session = context;
    if (session->destination == DESTINATION_MEMORY)
        return append_to_memory(session, data, bytes);
    const int error = held_file_is_intact(&session->output) ? 0 : reopen_output(session);
    return error ? error : system_write(session->output.fd, data, bytes);
}

static struct encoder_output session_output(weft_session *session) {
    return (struct encoder_output){.write = write_output, .context = session};
}

/* ---- Opening ---- */

/* The path must still lead to the file after the program changes its directory. */
static bool keep_absolute_path(weft_session *session, const char *given) {
    char directory[SESSION_PATH_BYTES] = "", path[SESSION_PATH_BYTES];
    if (!ring_file_resolve(given, path))
        return false;
    const bool relative = path[0] != '/' && getcwd(directory, sizeof directory);
    return snprintf(session->path, sizeof session->path, "%s%s%s", relative ? directory : "",
                    relative ? "/" : "", path) < (int)sizeof session->path - 32;
}

/* Takes over `fd`. */
static int create_ring_in(weft_session *session, int fd, const weft_session_options *options) {
    if (fd < 0)
        return errno;
    const bool never_drained = options->output == WEFT_OUTPUT_NONE && options->policy != WEFT_POLICY_FILL;
    const struct ring_options ring = {
        .bytes = options->buffer_bytes ? options->buffer_bytes : DEFAULT_SESSION_BYTES,
        .policy = never_drained ? POLICY_RING : (enum ring_policy)options->policy,
        .tick_source = system_tick_source(),
        .filter = options->categories};
    held_file_take(&session->ring_file, fd, true);
    const int error = ring_create(&session->ring, session->ring_file.fd, &ring);
    session->ring.fd = -1; /* The held file closes it. */
    return error;
}

/* The ring takes its name only when it is whole. */
static weft_status open_ring_file(weft_session *session, const weft_session_options *options,
                                  weft_error *err) {
    struct stat status;
    if (stat(session->path, &status) == 0 && !S_ISREG(status.st_mode))
        return fail_with(err, WEFT_ERR_IO, options->path, "a ring must be a regular file", 0);
    char temporary[SESSION_PATH_BYTES + 16];
    (void)snprintf(temporary, sizeof temporary, "%s.XXXXXX", session->path);
    const int fd = mkostemp(temporary, O_CLOEXEC);
    int error = create_ring_in(session, fd, options);
    if (!error && (ring_file_set_aside(session->path) < 0 || rename(temporary, session->path) != 0))
        error = errno;
    if (error && fd >= 0)
        (void)unlink(temporary);
    if (error)
        return fail_with(err, WEFT_ERR_IO, options->path, "cannot create the ring", error);
    session->destination = DESTINATION_RING_FILE;
    if (session->inherited && !ring_file_is_in_memory(session->ring_file.fd))
        complain("%s is not on a memory file system such as /dev/shm, so writeback can stall trace points",
                 options->path);
    return WEFT_OK;
}

/* The lock keeps a second recorder from emptying the file. */
static weft_status open_output_file(weft_session *session, const char *given_path, weft_error *err) {
    const int fd = ring_file_set_aside(session->path) < 0
                       ? -1
                       : open(session->path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY, 0666);
    if (fd < 0)
        return fail_with(err, WEFT_ERR_IO, given_path, "cannot create the recording", errno);
    held_file_take(&session->output, fd, true);
    struct stat status;
    if (!held_file_stat(&session->output, &status) || !S_ISREG(status.st_mode))
        return WEFT_OK;
    if (flock(session->output.fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return fail_with(err, WEFT_ERR_LIMIT, given_path, "another session is recording to it", 0);
    if (ftruncate(session->output.fd, 0) != 0)
        return fail_with(err, WEFT_ERR_IO, given_path, "cannot empty the file", errno);
    return WEFT_OK;
}

static weft_status open_destination(weft_session *session, const weft_session_options *options,
                                    weft_error *err) {
    if (options->output == WEFT_OUTPUT_NONE)
        return WEFT_OK;
    session->destination =
        options->path || options->output == WEFT_OUTPUT_FD ? DESTINATION_FILE : DESTINATION_MEMORY;
    if (options->path)
        return open_output_file(session, options->path, err);
    if (options->output == WEFT_OUTPUT_FD) {
        held_file_take(&session->output, options->fd, false);
        if (!held_file_is_intact(&session->output))
            return fail_with(err, WEFT_ERR_ARG, NULL, "cannot record to the descriptor", EBADF);
    }
    return WEFT_OK;
}

weft_status output_open(weft_session *session, const weft_session_options *options, weft_error *err) {
    if (options->path && !keep_absolute_path(session, options->path))
        return fail_with(err, WEFT_ERR_ARG, options->path, "cannot create the recording", ENAMETOOLONG);
    if (options->path && options->policy == WEFT_POLICY_RING)
        return open_ring_file(session, options, err);
    int error = create_ring_in(session, memfd_create("weft-ring", MFD_CLOEXEC), options);
    if (error)
        return fail_with(err, WEFT_ERR_NOMEM, options->path, "cannot allocate the ring", error);
    (void)fchmod(session->ring_file.fd, 0600);
    const weft_status status = open_destination(session, options, err);
    if (status != WEFT_OK || !ring_streams(&session->ring))
        return status;

    session->drain = drain_create(&session->ring, session_output(session), true);
    error = session->drain ? drain_encoder(session->drain)->error : ENOMEM;
    if (error)
        return fail_with(err, WEFT_ERR_IO, options->path, "cannot write the recording", error);
    if (session->inherited) {
        struct ring_header *header = session->ring.header;
        memcpy(header->output, session->path, sizeof header->output);
        header->output_device = session->output.device;
        header->output_inode = session->output.inode;
    }
    return WEFT_OK;
}

void output_join(weft_session *session) {
    const struct ring_header *header = session->ring.header;
    if (!ring_streams(&session->ring)) {
        session->destination = header->launched ? DESTINATION_NONE : DESTINATION_RING_FILE;
        return;
    }
    if (header->launched)
        return;
    memcpy(session->path, header->output, sizeof session->path - 1);
    session->destination = DESTINATION_FILE;
    session->output = (struct held_file){-1, true, header->output_device, header->output_inode};
    session->drain = drain_create(&session->ring, session_output(session), false);
    if (LOAD_RELAXED(&header->leader_pid) == this_process.pid && !drain_is_attended(&session->ring))
        output_start_thread(session); /* An exec ended the first one. */
}

/* ---- Draining ---- */

static bool may_drain(const weft_session *session) {
    return session->drain && (session->inherited || session->owner_pid == this_process.pid) &&
           !LOAD_RELAXED(&session->ring.header->closed) && !LOAD_RELAXED(&session->discarded);
}

void output_drain(weft_session *session, enum drain_pass pass) {
    const struct host_state host = host_state_save();
    const int error = may_drain(session) ? drain_run(session->drain, pass) : 0;
    if (error && error != ETIMEDOUT)
        session_fail(session, "cannot write the recording", error);
    host_state_restore(host);
}

/* Once the process is exiting, any other thread may be killed in the middle of a write. */
bool output_is_unattended(const weft_session *session) {
    if (!may_drain(session) || !session_is_active(session) ||
        (LOAD_RELAXED(&this_process.exiting) && !this_thread.exiting))
        return false;
    const int saved_errno = errno;
    const bool attended = drain_is_attended(&session->ring);
    errno = saved_errno;
    return !attended;
}

static void *drain_continually(void *argument) {
    weft_session *session = argument;
    (void)prctl(PR_SET_NAME, "weft-drain");
    drain_attend(&session->ring, true);
    system_wake(&session->drain_thread_state);
    for (uint32_t seen = 0; LOAD_RELAXED(&session->drain_thread_state) == DRAIN_THREAD_RUNNING &&
                            !LOAD_RELAXED(&session->ring.header->closed);) {
        drain_await_request(&session->ring, &seen, DRAIN_PERIOD_NS);
        output_drain(session, DRAIN_EVENTS);
    }
    drain_attend(&session->ring, false);
    return NULL;
}

/* Without the thread, the writers drain. */
void output_start_thread(weft_session *session) {
    const char *wanted = secure_getenv("WEFT_DRAIN_THREAD");
    if (!session->drain || (wanted && strcmp(wanted, "0") == 0) ||
        system_start_thread(&session->drain_thread, drain_continually, session) != 0)
        return;
    while (LOAD_RELAXED(&session->drain_thread_state) == DRAIN_THREAD_NONE)
        system_wait(&session->drain_thread_state, DRAIN_THREAD_NONE, NS_PER_S);
}

void output_stop_thread(weft_session *session) {
    if (session->owner_pid != this_process.pid ||
        LOAD_RELAXED(&session->drain_thread_state) != DRAIN_THREAD_RUNNING)
        return;
    STORE_RELAXED(&session->drain_thread_state, DRAIN_THREAD_STOPPING);
    system_wake(&session->ring.header->drain_requests);
    pthread_join(session->drain_thread, NULL);
}

/* Another process drains: the second pass to end from now began after now. */
static void await_two_passes(const struct ring *ring) {
    struct ring_header *header = ring->header;
    const uint32_t before = LOAD_RELAXED(&header->drain_passes);
    const int64_t since = system_now_ns();
    while (LOAD_RELAXED(&header->drain_passes) - before < 2 && drain_is_attended(ring) &&
           system_now_ns() - since < FLUSH_PATIENCE_NS) {
        const uint32_t passes = LOAD_RELAXED(&header->drain_passes);
        system_wake(&header->drain_requests);
        system_wait(&header->drain_passes, passes, NS_PER_MS);
    }
}

/* The thread is marked busy so that its signal handlers do not start a pass inside this one. */
static void drain_as_caller(weft_session *session, enum drain_pass pass) {
    const bool entered = weft_enter_();
    output_drain(session, pass);
    if (entered)
        weft_leave_();
}

void output_flush(weft_session *session) {
    const struct host_state host = host_state_save();
    if (may_drain(session))
        drain_as_caller(session, DRAIN_EVENTS);
    else if (ring_streams(&session->ring))
        await_two_passes(&session->ring);
    host_state_restore(host);
}

void output_finish(weft_session *session, enum run_ending ending) {
    const struct ring *ring = &session->ring;
    const bool is_own = !session->inherited && session->owner_pid == this_process.pid;
    output_stop_thread(session);
    const uint32_t heir = ring_depart(ring, this_process.pid);
    if (is_own)
        ring_set_ending(ring, ending, -1);
    else if (session->inherited && session->destination != DESTINATION_NONE)
        leadership_give_up(session, heir, ending);
    if (session->drain) {
        drain_as_caller(session, session->inherited ? DRAIN_SUMMARY : DRAIN_LAST);
    } else if (is_own && session->destination >= DESTINATION_FILE) {
        const int error = snapshot_write(ring, (struct snapshot_options){0}, session_output(session), NULL);
        if (error)
            session_fail(session, "cannot write the recording", error);
    }
}

/* Late writers may still touch the pages, and then get new ones. */
void output_discard_ring(weft_session *session) {
    const struct ring *ring = &session->ring;
    const uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE), skip = -(uintptr_t)ring->blocks % page;
    const size_t bytes = (size_t)ring->block_count * ring->block_words * 4;
    STORE_RELAXED(&session->discarded, 1);
    held_file_close(&session->output);
    if (bytes > skip)
        (void)madvise((char *)ring->blocks + skip, (bytes - skip) / page * page, MADV_REMOVE);
}

void output_give_up_ring(weft_session *session) {
    const struct host_state host = host_state_save();
    if (session->owner_pid == this_process.pid && session->destination == DESTINATION_NONE)
        output_discard_ring(session);
    held_file_close(&session->ring_file);
    host_state_restore(host);
}

void output_check(weft_session *session) {
    struct stat status;
    if (!LOAD_RELAXED(&this_process.exiting) && leadership_take(session))
        output_drain(session, DRAIN_SUMMARY); /* The file must no longer say that the run has ended. */
    if (LOAD_RELAXED(&session->ring.header->closed))
        session_deactivate(session);
    else if (session->destination == DESTINATION_RING_FILE && held_file_stat(&session->ring_file, &status) &&
             status.st_nlink == 0)
        session_fail(session, "the ring was deleted", 0);
    else if (session->drain && session->path[0] && held_file_stat(&session->output, &status) &&
             S_ISREG(status.st_mode) && status.st_nlink == 0)
        session_fail(session, "the recording was deleted", 0);
}

int output_snapshot(const weft_session *session, const char *path, const char *trigger) {
    const struct snapshot_options options = {.live = true, .trigger = trigger, .asks_for_stacks = true};
    return LOAD_RELAXED(&session->discarded) ? ENODATA : snapshot_save(&session->ring, options, path, NULL);
}

void output_close(weft_session *session) {
    drain_destroy(session->drain);
    system_unmap(session->memory, session->memory_capacity);
    held_file_close(&session->output);
    held_file_close(&session->ring_file);
    ring_close(&session->ring);
}
