/* The sessions that a process inherits: the launcher's, and that of WEFT_OUTPUT.
 * The first process to see WEFT_OUTPUT makes the ring, and leaves its descendants a variable to join it by.
 * A set-uid program sees none of these variables. */
#include "sdk/environment.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "sdk/control.h"
#include "sdk/held_file.h"
#include "sdk/host.h"
#include "sdk/output.h"
#include "sdk/process.h"
#include "sdk/registry.h"
#include "sdk/trigger.h"

#define OUTPUT_RING_VARIABLE "WEFT_OUTPUT_SESSION"

static weft_session *per_process_session; /* That of a WEFT_OUTPUT with %p in it. */

static const char *read_variable(const char *name) {
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}

struct ring_address {
    uint64_t id, key;
    uint64_t unknown_id_bits;
    int fd;
    const char *path;
};

static bool parse_address(const char *text, struct ring_address *address) {
    char *end;
    if (!text)
        return false;
    address->unknown_id_bits = 0;
    address->id = strtoull(text, &end, 16);
    if (*end != ':')
        return false;
    address->fd = (int)strtol(end + 1, &end, 10);
    if (*end != ':')
        return false;
    address->key = strtoull(end + 1, &end, 16);
    address->path = end + 1;
    return *end == ':';
}

/* Takes over `fd`. Returns 0 or an errno value. */
static int map_inherited_ring(weft_session *session, int fd, const struct ring_address *address) {
    if (fd < 0)
        return errno;
    held_file_take(&session->ring_file, fd, true);
    int error = ring_open(&session->ring, session->ring_file.fd, true);
    session->ring.fd = -1;
    if (!error && ((session->ring.header->id & ~address->unknown_id_bits) != address->id ||
                   LOAD_RELAXED(&session->ring.header->closed))) {
        ring_close(&session->ring);
        error = ENOENT;
    }
    if (error || WEFT_PRELOADED) /* The mapping alone keeps the file's lock. */
        held_file_close(&session->ring_file);
    return error;
}

static void adopt_session(weft_session *session, bool per_process) {
    if (per_process)
        per_process_session = session;
    ADD_RELAXED(&session->ring.header->processes, 1);
    if (this_process.inherited)
        return;
    this_process.inherited = session;
    if (!WEFT_PRELOADED && read_variable("WEFT_TRIGGER"))
        triggers_add_from_text(session, read_variable("WEFT_TRIGGER"));
}

static int join_ring(const struct ring_address *address, bool per_process) {
    weft_session *session = session_create();
    if (!session)
        return ENOMEM;
    int error = EBADF;
    if (address->fd >= 0)
        error = map_inherited_ring(session, fcntl(address->fd, F_DUPFD_CLOEXEC, 0), address);
    if (error)
        error = map_inherited_ring(session, open(address->path, O_RDWR | O_CLOEXEC | O_NOCTTY), address);
    if (!error) {
        session->inherited = session->joined = true;
        memcpy(session->filter, session->ring.header->filter, sizeof session->filter - 1);
        copy_text(session->path, sizeof session->path, address->path);
        ring_reclaim_blocks(&session->ring, this_process.pid, this_process.image);
        output_join(session);
        error = session_activate(session, NULL) == WEFT_OK ? 0 : EBUSY;
    }
    if (error)
        session_release(session);
    else
        adopt_session(session, per_process);
    return error;
}

/* Replaces %p with the process id and %% with %. Returns whether there was a %p. */
static bool expand_path(const char *pattern, char path[static SESSION_PATH_BYTES]) {
    bool per_process = false;
    size_t length = 0;
    for (; *pattern && length < SESSION_PATH_BYTES - 32; pattern++) {
        if (pattern[0] == '%' && pattern[1] == 'p') {
            length += (size_t)snprintf(path + length, 16, "%" PRIu32, this_process.pid);
            per_process = true;
            pattern++;
        } else {
            pattern += pattern[0] == '%' && pattern[1] == '%';
            path[length++] = *pattern;
        }
    }
    path[length] = '\0';
    return per_process;
}

/* A streaming ring has no name, so that it can never be left behind: descendants get its descriptor. */
static void bequeath_session(const weft_session *session, uint64_t key) {
    char path[SESSION_PATH_BYTES], value[SESSION_PATH_BYTES + 64];
    int fd = -1;
    if (session->destination == DESTINATION_RING_FILE) {
        copy_text(path, sizeof path, session->path);
    } else {
        fd = session->ring_file.fd;
        (void)fcntl(fd, F_SETFD, 0);
        (void)snprintf(path, sizeof path, "/proc/%" PRIu32 "/fd/%d", this_process.pid, fd);
    }
    (void)snprintf(value, sizeof value, "%" PRIx64 ":%d:%" PRIx64 ":%s", session->ring.header->id, fd, key,
                   path);
    (void)setenv(OUTPUT_RING_VARIABLE, value, 1);
}

static bool read_output_options(weft_session_options *options) {
    const char *ring = read_variable("WEFT_RING");
    const char *variable = ring ? "WEFT_RING" : "WEFT_BUFFER", *size = read_variable(variable);
    *options = (weft_session_options){.size = sizeof *options,
                                      .categories = read_variable("WEFT_CATEGORIES"),
                                      .policy = ring ? WEFT_POLICY_RING : WEFT_POLICY_STREAM};
    if (size && (!system_parse_size(size, &options->buffer_bytes) || options->buffer_bytes == 0)) {
        complain("%s=%s is not a size such as 16M; tracing is off", variable, size);
        return false;
    }
    return true;
}

static weft_status open_inherited_session(const weft_session_options *options, weft_session **out,
                                          weft_error *err) {
    weft_session *session = *out = session_create();
    if (!session)
        return fail_with(err, WEFT_ERR_NOMEM, options->path, "out of memory", 0);
    session->inherited = true;
    const weft_status status = session_open(session, options, err);
    if (status != WEFT_OK) {
        session_release(session);
        *out = NULL;
    }
    return status;
}

static void start_output_session(const char *pattern) {
    char path[SESSION_PATH_BYTES];
    const bool per_process = expand_path(pattern, path);
    const uint64_t key = wire_hash(path, strlen(path), 0);
    struct ring_address address;
    const bool descendant =
        parse_address(read_variable(OUTPUT_RING_VARIABLE), &address) && address.key == key;
    weft_session_options options;
    if ((descendant && join_ring(&address, per_process) == 0) || !read_output_options(&options))
        return;

    weft_session *session = NULL;
    weft_error err;
    options.path = path;
    weft_status status = descendant ? WEFT_ERR_LIMIT : open_inherited_session(&options, &session, &err);
    if (status == WEFT_ERR_LIMIT) {
        (void)snprintf(path + strlen(path), 16, ".%" PRIu32, this_process.pid);
        status = open_inherited_session(&options, &session, &err);
        if (status == WEFT_OK)
            complain("%s; recording to %s",
                     descendant ? "the ring of WEFT_OUTPUT is out of reach, as its descriptor was closed"
                                : "WEFT_OUTPUT belongs to another process",
                     path);
    }
    if (!session) {
        complain("%s: %s; tracing is off", path, err.cause);
        return;
    }
    bequeath_session(session, key);
    adopt_session(session, per_process);
}

/* Children that get files of their own must put them beside their parent's, wherever they have moved to. */
static void anchor_output_variable(const char *pattern) {
    char directory[SESSION_PATH_BYTES / 4], anchored[SESSION_PATH_BYTES];
    if (pattern[0] == '/' || !strstr(pattern, "%p") || !getcwd(directory, sizeof directory))
        return;
    size_t length = 0;
    for (const char *at = directory; *at; anchored[length++] = *at++) {
        if (*at == '%')
            anchored[length++] = '%';
    }
    (void)snprintf(anchored + length, sizeof anchored - length, "/%s", pattern);
    (void)setenv("WEFT_OUTPUT", anchored, 1);
}

/* The system lets only the launcher's own user through /proc. In another pid namespace the path may lead
 * anywhere, so nothing but a regular file is opened. */
static bool join_by_mark(uint64_t mark) {
    char path[64];
    struct stat status;
    (void)snprintf(path, sizeof path, "/proc/%u/fd/%u", (unsigned)(mark & RING_MARK_MASK),
                   (unsigned)(mark >> RING_MARK_FD_SHIFT) % RING_MARK_FDS);
    const struct ring_address address = {.id = mark >> RING_MARK_ID_SHIFT & RING_MARK_MASK,
                                         .unknown_id_bits = ~(uint64_t)RING_MARK_MASK,
                                         .fd = -1,
                                         .path = path};
    return !getauxval(AT_SECURE) && stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
           join_ring(&address, false) == 0;
}

static void report_absence(uint64_t mark) {
    struct sockaddr_un address;
    const socklen_t bytes = ring_mark_socket(mark, SOCK_DGRAM, &address);
    const int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return;
    (void)setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){.tv_usec = 200000},
                     sizeof(struct timeval));
    (void)sendto(fd, "", 1, MSG_NOSIGNAL, (const struct sockaddr *)&address, bytes);
    close(fd);
}

/* A variable that is there but empty asks for no recording. */
static void join_launcher(void) {
    const char *variable = secure_getenv(RING_VARIABLE);
    struct ring_address address;
    const int error = parse_address(variable, &address) ? join_ring(&address, false) : ENOENT;
    const uint64_t mark = error && !(variable && !*variable) ? ring_mark_find() : 0;
    if (!error || (mark && join_by_mark(mark)))
        return;
    if (mark)
        report_absence(mark);
    else if (error != ENOENT) /* Then the recording is simply over. */
        complain("%s: cannot join the recording: %s; tracing is off", address.path,
                 error == EPROTO ? "it is of another version of Weft" : strerror(error));
}

void environment_start_sessions(void) {
    static bool joined_launcher;
    if (!joined_launcher)
        join_launcher();
    joined_launcher = true;
    if (WEFT_PRELOADED)
        return;
    const char *pattern = read_variable("WEFT_OUTPUT");
    if (pattern) {
        anchor_output_variable(pattern);
        start_output_session(read_variable("WEFT_OUTPUT"));
    } else if (read_variable("WEFT_RING") && !read_variable(RING_VARIABLE)) {
        complain("WEFT_RING needs WEFT_OUTPUT, the ring's path; tracing is off");
    }
}

bool environment_after_fork(void) {
    weft_session *session = per_process_session;
    if (!session)
        return false;
    per_process_session = NULL;
    session_deactivate(session);
    session->stopped = true;
    held_file_close(&session->output);
    held_file_close(&session->ring_file);
    if (this_process.inherited == session)
        this_process.inherited = NULL;
    return true;
}
