/* Forwards events as they happen. A sink that fails is turned off; the ring goes on, and counts what the
 * sink misses. */
#include "sdk/sink.h"

#include <errno.h>
#include <fcntl.h>

#include "sdk/clock.h"
#include "sdk/held_file.h"
#include "sdk/host.h"
#include "sdk/process.h"
#include "sdk/sink_kinds.h"

static int open_sink_file(struct sink *sink, const weft_session_options *options, const char **path) {
    int fd = options->sink_fd;
    if (sink->kind == WEFT_SINK_TRACE_MARKER && !*path) {
        *path = "/sys/kernel/tracing/trace_marker";
        fd = open(*path, O_WRONLY | O_CLOEXEC);
        if (fd < 0 && errno == ENOENT)
            fd = open("/sys/kernel/debug/tracing/trace_marker", O_WRONLY | O_CLOEXEC);
    } else if (*path) {
        const int mode = sink->kind == WEFT_SINK_FXT ? O_TRUNC : 0;
        fd = open(*path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY | O_APPEND | mode, 0666);
    }
    if (*path && fd < 0)
        return errno;
    held_file_take(&sink->file, fd, *path != NULL);
    return sink->kind == WEFT_SINK_FXT ? fxt_stream_open(sink) : 0;
}

weft_status sink_open(weft_session *session, const weft_session_options *options, weft_error *err) {
    if (options->sink == WEFT_SINK_NONE)
        return WEFT_OK;
    struct sink *sink = session->sink = system_map(sizeof *sink);
    if (!sink)
        return fail_with(err, WEFT_ERR_NOMEM, NULL, "out of memory", 0);
    *sink = (struct sink){.kind = (weft_sink)options->sink,
                          .callback = options->sink_callback,
                          .user = options->sink_user,
                          .file.fd = -1};
    const char *path = options->sink_path;
    const int error = sink->kind == WEFT_SINK_CALLBACK ? 0 : open_sink_file(sink, options, &path);
    return error ? fail_with(err, WEFT_ERR_IO, path, "cannot open the sink", error) : WEFT_OK;
}

static void complete_event(weft_event *event) {
    static const weft_arg no_args = {0};
    event->size = sizeof *event;
    event->pid = (int32_t)this_process.pid;
    event->tid = (int32_t)this_thread.tid;
    event->args = event->args ? event->args : &no_args;
    const weft_arg *time = find_option(event->args, WEFT_OPTION_TIME);
    const weft_arg *duration = find_option(event->args, WEFT_OPTION_DURATION);
    const weft_arg *id = find_option(event->args, WEFT_OPTION_ID);
    event->time_ns = time ? clock_to_trace_ns(time->extra, time->value.i) : weft_clock_now();
    event->duration_ns = duration ? duration->value.i : 0;
    if (time && duration && time->extra >= WEFT_CLOCK_USER)
        event->duration_ns =
            (int64_t)((uint64_t)clock_to_trace_ns(time->extra, (int64_t)(time->value.u + duration->value.u)) -
                      (uint64_t)event->time_ns);
    event->id = id ? id->value.u : 0;
}

static int deliver_event(const struct sink *sink, const weft_event *event) {
    if (sink->kind == WEFT_SINK_CALLBACK)
        return sink->callback(event, sink->user) ? 0 : ECANCELED;
    return sink->kind == WEFT_SINK_FXT ? fxt_stream_forward(sink, event) : marker_forward(sink, event);
}

/* `users` and `off` are sequentially consistent: either this thread sees the stop, or the stop sees it. */
void sink_forward(weft_session *session, weft_event *event) {
    struct sink *sink = session->sink;
    const struct host_state host = host_state_save();
    __atomic_fetch_add(&sink->users, 1, __ATOMIC_SEQ_CST);
    int error = ECANCELED;
    if (!__atomic_load_n(&sink->off, __ATOMIC_SEQ_CST)) {
        complete_event(event);
        error = deliver_event(sink, event);
    }
    if (error && session_is_active(session)) {
        ring_count(&session->ring, LOSS_SINK_FAILED, 1);
        if (!__atomic_exchange_n(&sink->off, 1, __ATOMIC_SEQ_CST) && error != ECANCELED)
            complain("cannot write to the sink: %s; it is off, and recording goes on", strerror(error));
    }
    __atomic_fetch_sub(&sink->users, 1, __ATOMIC_SEQ_CST);
    host_state_restore(host);
}

void sink_stop(weft_session *session) {
    struct sink *sink = session->sink;
    if (!sink)
        return;
    __atomic_store_n(&sink->off, 1, __ATOMIC_SEQ_CST);
    /* A busy caller may itself be inside: a callback can call exit. */
    for (uint32_t users; (users = __atomic_load_n(&sink->users, __ATOMIC_SEQ_CST)) != 0;) {
        if (LOAD_RELAXED(&weft_thread_v1.busy))
            return;
        system_wait(&sink->users, users, NS_PER_MS);
    }
    held_file_close(&sink->file);
}

/* Two processes cannot share the tables of one FXT stream. */
void sink_after_fork(weft_session *session) {
    if (session->sink) {
        session->sink->users = 0;
        session->sink->off |= session->sink->kind == WEFT_SINK_FXT;
    }
}

void sink_close(weft_session *session) {
    if (!session->sink)
        return;
    held_file_close(&session->sink->file);
    fxt_stream_close(session->sink->fxt);
    system_unmap(session->sink, sizeof *session->sink);
}
