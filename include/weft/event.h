/* Events, their arguments, tracks and clocks, as plain functions. <weft/trace.h> puts macros on top.
 *
 * Any thread may call any function here. None keeps a pointer that it is given, unless it says so, and
 * none changes errno. Those that record an event are also safe in a signal handler. */
#ifndef WEFT_EVENT_H
#define WEFT_EVENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <weft/status.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Limits. What exceeds one is cut, and counted in the trace's stats. ---- */

#define WEFT_MAX_NAME_BYTES 255    /* Names, categories, keys and units. */
#define WEFT_MAX_STRING_BYTES 4096 /* One string argument. */
#define WEFT_MAX_ARGS 256          /* List entries of one event; a dictionary or an array adds two. */
#define WEFT_MAX_EVENT_BYTES 8192  /* All arguments of one event; a quarter of it in rings below 4 MiB. */

/* ---- Events ---- */

typedef enum weft_kind {
    WEFT_KIND_BEGIN,
    WEFT_KIND_END,
    WEFT_KIND_INSTANT,
    WEFT_KIND_COMPLETE,    /* Takes WEFT_OPTION_TIME and WEFT_OPTION_DURATION. */
    WEFT_KIND_COUNTER,     /* Takes one of the WEFT_OPTION_VALUE types. */
    WEFT_KIND_ASYNC_BEGIN, /* These six take WEFT_OPTION_ID. */
    WEFT_KIND_ASYNC_INSTANT,
    WEFT_KIND_ASYNC_END,
    WEFT_KIND_FLOW_BEGIN,
    WEFT_KIND_FLOW_STEP,
    WEFT_KIND_FLOW_END,
    WEFT_KIND_METADATA, /* Each argument becomes a row of the metadata table. */
    WEFT_KIND_TASK      /* See <weft/task.h>. */
} weft_kind;

typedef enum weft_arg_type {
    WEFT_ARG_LAST, /* Ends the list. */
    WEFT_ARG_INT,
    WEFT_ARG_UINT,
    WEFT_ARG_DOUBLE,
    WEFT_ARG_BOOL,
    WEFT_ARG_POINTER, /* In value.u. */
    WEFT_ARG_STRING,  /* Copied. NULL is recorded as a null. */
    WEFT_ARG_BYTES,   /* The same, but `extra` bytes long instead of terminated. */
    WEFT_ARG_LITERAL, /* A string that never changes or moves: stored once. */
    WEFT_ARG_DICT,    /* The entries up to the matching WEFT_ARG_CLOSE are its members. */
    WEFT_ARG_ARRAY,
    WEFT_ARG_CLOSE,
    WEFT_ARG_LAZY, /* value.fill is called with `key` as its user pointer, if the event is recorded. */

    /* Options say where and when the event goes. They may stand anywhere in the list, and have no key. */
    WEFT_OPTION_TRACK = 32,
    WEFT_OPTION_TIME, /* value.i, read from the weft_clock in `extra`. */
    WEFT_OPTION_DURATION,
    WEFT_OPTION_ID,
    WEFT_OPTION_VALUE_INT,
    WEFT_OPTION_VALUE_DOUBLE,
    WEFT_OPTION_NAME,
    WEFT_OPTION_CATEGORY,
    WEFT_OPTION_UNIT,
    WEFT_OPTION_FLOW,    /* The flow value.u passes through this slice, or begins in it. */
    WEFT_OPTION_FLOW_END /* It ends here. */
} weft_arg_type;

typedef struct weft_args weft_args;
typedef void weft_args_fill(weft_args *args, void *user);

/* One entry of an argument list. A zeroed entry ends the list. */
typedef struct weft_arg {
    const char *key;      /* NULL inside an array. */
    uint16_t type;        /* A weft_arg_type. */
    uint16_t literal_key; /* Nonzero promises that the key never changes or moves, which is faster. */
    uint32_t extra;
    union {
        uint64_t u;
        int64_t i;
        double d;
        const char *s;
        weft_args_fill *fill;
    } value;
} weft_arg;

/* For a weft_args_fill to call: appends a list to the event's arguments, and copies its strings. */
WEFT_API void weft_args_add(weft_args *args, const weft_arg *list);

/* Records one event with a category and a name that are made at run time. `args` may be NULL. */
WEFT_API void weft_emit(weft_kind kind, const char *category, const char *name, const weft_arg *args);

/* A trace point: cheaper than weft_emit for a name that is used often, and it has a source line. */
typedef struct weft_site weft_site;
/* Copies its strings; `file` may be NULL. The site lasts as long as the process. NULL if memory ran out. */
WEFT_API weft_site *weft_site_create(const char *category, const char *name, const char *file, uint32_t line);
WEFT_API bool weft_site_enabled(weft_site *site);
WEFT_API void weft_site_emit(weft_site *site, weft_kind kind, const weft_arg *args);

/* Whether any session is running, and whether one of them wants this category. */
WEFT_API bool weft_tracing_enabled(void);
WEFT_API bool weft_category_enabled(const char *category);
/* Gives the categories that match a glob a tag, for filters to select as #tag. The tags "debug" and "slow"
 * turn them off by default. */
WEFT_API weft_status weft_category_tag(const char *pattern, const char *tag);

/* These name the calling thread and its process, in running sessions and in later ones. */
WEFT_API void weft_thread_set_name(const char *name);
WEFT_API void weft_process_set_name(const char *name);

/* Flow ids are shared by all processes of a recording. This makes one that is private to the caller's. */
WEFT_API uint64_t weft_id_in_process(uint64_t id);

/* ---- Tracks ---- None of these but the first four is safe in a signal handler. */

typedef uint64_t weft_track;

WEFT_API weft_track weft_track_thread(void);
WEFT_API weft_track weft_track_process(void);
WEFT_API weft_track weft_track_global(void);
/* For fibers: until the next call, the calling thread's scopes, slices and instants go on this track, and a
 * scope that began there may end on any thread that has the track by then. 0 is the thread's own track. */
WEFT_API void weft_thread_set_track(weft_track track);
/* Describes a track of slices below `parent`. The same parent, name and id always give the same track. */
WEFT_API weft_track weft_track_create(weft_track parent, const char *name, uint64_t id);
/* The same for a track of counter values. `unit` may be NULL. */
WEFT_API weft_track weft_track_create_counter(weft_track parent, const char *name, const char *unit);

typedef struct weft_track_options {
    size_t size; /* sizeof(weft_track_options) */
    const char *name;
    const char *unit;
    weft_track parent; /* 0 keeps the parent that it has. */
} weft_track_options;

/* Sets or changes a track's descriptor, in running sessions and in later ones. NULL keeps a string. */
WEFT_API weft_status weft_track_describe(weft_track track, const weft_track_options *options);
/* Frees the descriptor: sessions that start later do not get it. */
WEFT_API void weft_track_erase(weft_track track);

/* ---- Clocks ---- */

typedef enum weft_clock {
    WEFT_CLOCK_TRACE,
    WEFT_CLOCK_MONOTONIC,
    WEFT_CLOCK_BOOTTIME,
    WEFT_CLOCK_REALTIME,
    WEFT_CLOCK_USER = 16, /* This and the numbers after it are the process's own, in any unit. */
    WEFT_CLOCK_USER_LAST = 47
} weft_clock;

/* The trace clock, in nanoseconds, and which of the system's clocks that is. */
WEFT_API int64_t weft_clock_now(void);
WEFT_API weft_clock weft_clock_of_trace(void);
/* Says that a user's clock read `reading` when the trace clock read trace_ns. Two sync points give its rate;
 * with one, it is taken to count nanoseconds. */
WEFT_API weft_status weft_clock_sync(weft_clock clock, int64_t reading, int64_t trace_ns);

#ifdef __cplusplus
}
#endif

#endif
