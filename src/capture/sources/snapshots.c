/* The source that takes a process's stacks when it saves a snapshot of its own, as a trigger makes it do.
 * They go back to the process, for that snapshot alone: ring/stacks.c is the other end.
 *
 * Each request gets a thread. It may take seconds, and a thread that it has stopped is sure to be let go only
 * when the thread that stopped it ends. */
#include <errno.h>
#include <unistd.h>

#include "capture/descendants.h"
#include "capture/sources/source.h"
#include "capture/stacks/moment.h"

/* Stacks that are taken late would mislead, so a request beyond these goes without. */
#define MAX_REQUESTS 16
#define SOCKET_PATIENCE_S 5
#define MAX_GENERATIONS 256

struct stacks_request {
    struct moment_options options;
    void (*warn)(const char *format, ...) PRINTF_LIKE(1, 2);
    pthread_t thread;
    bool is_taken; /* The thread has yet to be joined. */
    int socket;
    pid_t pid;
};

struct stacks_server {
    int listener;
    struct stacks_request requests[MAX_REQUESTS];
};

static void send_stacks(int socket, struct process_moment *moment) {
    struct buffer definitions = {0};
    int64_t ts = 0;
    if (recv(socket, &ts, sizeof ts, MSG_WAITALL) != sizeof ts)
        return;
    for (size_t i = 0; i < moment->threads.count; i++)
        moment->threads.items[i].ts = ts;
    moment_write(moment, &definitions);
    const uint32_t words = (uint32_t)(definitions.length / 4);
    if (!definitions.failed && send(socket, &words, sizeof words, MSG_NOSIGNAL) == sizeof words)
        (void)send(socket, definitions.data, definitions.length, MSG_NOSIGNAL);
    buffer_free(&definitions);
}

static void *serve_request(void *context) {
    const struct stacks_request *request = context;
    const struct timeval patience = {.tv_sec = SOCKET_PATIENCE_S};
    struct process_moment moment;
    weft_error err;
    pthread_setname_np(pthread_self(), "weft-snapshot");
    (void)setsockopt(request->socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    (void)setsockopt(request->socket, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    const weft_status status = moment_take(request->pid, request->options, &moment, &err);
    if (status == WEFT_OK)
        send_stacks(request->socket, &moment);
    else if (status != WEFT_ERR_ARG) /* That says that the process has ended. */
        request->warn("a snapshot goes without stacks: %s", err.cause);
    close(request->socket);
    moment_free(&moment);
    return NULL;
}

/* Anyone can connect. Another user's process is served only if it is part of the run. */
static bool may_ask(struct ucred peer) {
    struct procfs_status status = {.parent_pid = peer.pid};
    for (int i = 0; i < MAX_GENERATIONS && peer.uid != geteuid() && status.parent_pid != getpid(); i++)
        if (!procfs_status(status.parent_pid, &status))
            return false;
    return peer.uid == geteuid() || status.parent_pid == getpid();
}

static struct moment_options options_for(const struct capture *capture, pid_t pid) {
    struct followed *followed = capture->followed;
    const struct followed_process *process = followed ? followed_process(followed, pid) : NULL;
    const bool is_stopped_for_samples =
        process && process->is_traced && followed->period_ns && !followed->sees_switches;
    return (struct moment_options){.never_stops = capture->options.ptrace == PTRACE_NEVER,
                                   .tap = is_stopped_for_samples ? &followed->tap : NULL,
                                   .left_out = RING_TRIGGER_THREAD};
}

static struct stacks_request *idle_request(struct stacks_server *server) {
    for (size_t i = 0; i < MAX_REQUESTS; i++) {
        struct stacks_request *request = &server->requests[i];
        request->is_taken = request->is_taken && pthread_tryjoin_np(request->thread, NULL) != 0;
        if (!request->is_taken)
            return request;
    }
    return NULL;
}

static void poll_snapshots(void *state, struct capture *capture, bool last) {
    struct stacks_server *server = state;
    if (last || !capture_is_ready(capture, server->listener))
        return;
    const int socket = accept4(server->listener, NULL, NULL, SOCK_CLOEXEC);
    if (socket < 0 && errno == EMFILE) /* Or it would be ready for ever. */
        (void)shutdown(server->listener, SHUT_RDWR);
    if (socket < 0)
        return;
    struct stacks_request *request = idle_request(server);
    struct ucred peer;
    socklen_t bytes = sizeof peer;
    if (request && getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &bytes) == 0 && may_ask(peer)) {
        *request = (struct stacks_request){.options = options_for(capture, peer.pid),
                                           .warn = capture->warn,
                                           .socket = socket,
                                           .pid = peer.pid};
        request->is_taken = system_start_thread(&request->thread, serve_request, request) == 0;
    }
    if (!request || !request->is_taken)
        close(socket);
}

static void close_snapshots(void *state) {
    struct stacks_server *server = state;
    close(server->listener);
    for (size_t i = 0; i < MAX_REQUESTS; i++)
        if (server->requests[i].is_taken)
            pthread_join(server->requests[i].thread, NULL);
    mem_free(server);
}

static weft_status open_snapshots(struct capture *capture, void **state, weft_error *err) {
    const int listener = capture->target->kind == TARGET_LAUNCHED
                             ? descendants_listen(recorder_ring(capture->recorder), SOCK_STREAM)
                             : -1;
    if (listener < 0)
        return WEFT_OK;
    struct stacks_server *server = *state = mem_zeroed(1, sizeof *server);
    if (!server) {
        close(listener);
        return error_nomem(err);
    }
    server->listener = listener;
    return capture_watch(capture, listener) ? WEFT_OK : error_nomem(err);
}

const struct source snapshots_source = {
    .open = open_snapshots, .poll = poll_snapshots, .close = close_snapshots};
