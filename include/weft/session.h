/* Sessions: recording that the program itself starts and stops, with its sinks, snapshots and triggers.
 *
 * Any thread may call these, but not a signal handler, a sink or an argument callback unless a function
 * says so. Options begin with their own size; zero selects each default. `err` may be NULL. */
#ifndef WEFT_SESSION_H
#define WEFT_SESSION_H

#include <weft/event.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct weft_session weft_session;

typedef enum weft_policy {
    WEFT_POLICY_STREAM, /* Keep everything: a writer waits, for a bounded time, if the drain is behind. */
    WEFT_POLICY_STREAM_DROP, /* The same, but drop and count instead of waiting. */
    WEFT_POLICY_RING,        /* Keep the newest events. */
    WEFT_POLICY_FILL         /* Keep the oldest: stop when full. */
} weft_policy;

typedef enum weft_output {
    WEFT_OUTPUT_DEFAULT, /* To `path` if there is one, and else to memory. */
    WEFT_OUTPUT_FD,      /* To `fd`, which stays the caller's and must be open until the session stops. */
    WEFT_OUTPUT_NONE     /* Only for sinks and snapshots. The policy is then ring, unless it is fill. */
} weft_output;

typedef enum weft_sink {
    WEFT_SINK_NONE,
    WEFT_SINK_CALLBACK,
    WEFT_SINK_TRACE_MARKER, /* atrace lines, to the kernel's trace_marker file or to sink_path. */
    WEFT_SINK_FXT           /* A Fuchsia trace, to sink_path or else to sink_fd, which stays the caller's. */
} weft_sink;

/* What a callback is given. It and all that it points to last until the callback returns. */
typedef struct weft_event {
    size_t size;
    const char *category, *name; /* NULL where the event has none, as the end of a scope. */
    const char *file;
    const weft_arg *args; /* Arguments and options, terminated, with callbacks already run. */
    int64_t time_ns;      /* On the trace clock. */
    int64_t duration_ns;
    uint64_t id;
    weft_track track; /* 0 for the default, and for a scope. */
    uint32_t kind;    /* A weft_kind. */
    uint32_t line;
    int32_t pid, tid;
} weft_event;

/* Runs on the thread of the event, so on many at once. Returning false turns the sink off. */
typedef bool weft_event_callback(const weft_event *event, void *user);

typedef struct weft_session_options {
    size_t size;            /* sizeof(weft_session_options) */
    const char *categories; /* A filter such as "net.*,-net.verbose". */
    const char *path;       /* With WEFT_POLICY_RING this file is the ring itself, and outlives a crash. */
    size_t buffer_bytes;    /* At least 64 KiB; 8 MiB by default. */
    uint32_t policy;        /* A weft_policy. */
    uint32_t output;        /* A weft_output. */
    int32_t fd;
    uint32_t sink; /* A weft_sink: where each event is also sent, as it happens. */
    const char *sink_path;
    weft_event_callback *sink_callback;
    void *sink_user;
    int32_t sink_fd;
    uint32_t reserved;
} weft_session_options;

/* Keeps no pointer but sink_user. The caller owns *out and destroys it; on failure it is NULL. */
WEFT_API weft_status weft_session_start(const weft_session_options *options, weft_session **out,
                                        weft_error *err);
/* Returns once all events recorded so far, by any thread, are in a streaming session's output. */
WEFT_API weft_status weft_session_flush(weft_session *session, weft_error *err);
/* Completes the output. No callback runs after it returns. Sessions are also stopped at exit. */
WEFT_API weft_status weft_session_stop(weft_session *session, weft_error *err);
/* The recording of a stopped session whose output is memory. It lasts until the session is destroyed. */
WEFT_API const void *weft_session_data(const weft_session *session, size_t *bytes);
/* Stops the session if it still runs. */
WEFT_API void weft_session_destroy(weft_session *session);
/* The session of `weft record` or of WEFT_OUTPUT, or NULL. It is never destroyed. */
WEFT_API weft_session *weft_session_inherited(void);

/* Saves what the ring holds now as a recording, which appears whole or not at all. A NULL session is the
 * inherited one. Safe in a signal handler; after WEFT_ERR_IO, errno has the cause. */
WEFT_API weft_status weft_session_snapshot(weft_session *session, const char *path);

#define WEFT_MAX_TRIGGERS 8

typedef struct weft_trigger_options {
    size_t size;          /* sizeof(weft_trigger_options) */
    const char *name;     /* The scopes to watch; a glob. */
    const char *prefix;   /* Snapshots are PREFIX-PID-NUMBER.weft; "weft-trigger" by default. */
    int64_t threshold_ns; /* A scope that takes longer saves a snapshot. */
    int64_t interval_ns;  /* The least time between two snapshots; 10 s by default. */
    uint32_t max_files;   /* Only the newest are kept; 10 by default. */
    uint32_t watchdog;    /* Nonzero: do not wait for the scope to end. */
} weft_trigger_options;

/* Copies the options. A NULL session is the inherited one. */
WEFT_API weft_status weft_session_add_trigger(weft_session *session, const weft_trigger_options *options,
                                              weft_error *err);

/* Called on the thread that starts or stops the session. Each function may be NULL. */
typedef struct weft_observer {
    size_t size;                                         /* sizeof(weft_observer) */
    void (*on_setup)(weft_session *session, void *user); /* Before the session takes events. */
    void (*on_start)(weft_session *session, void *user); /* Once it does. */
    void (*on_stop)(weft_session *session, void *user);  /* While it still does. */
    void *user;
} weft_observer;

/* Copies the observer, and tells it at once of the sessions that are running. At most 16 at a time. */
WEFT_API weft_status weft_observer_add(const weft_observer *observer);
/* Removes the observer with the same contents. It is not called after this returns. */
WEFT_API void weft_observer_remove(const weft_observer *observer);

#ifdef __cplusplus
}
#endif

#endif
