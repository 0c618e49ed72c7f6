/* The queue between the calls of kernel.h and their replay in time order. Private to the model. */
#ifndef MODEL_KERNEL_QUEUE_H
#define MODEL_KERNEL_QUEUE_H

#include "base/hash.h"
#include "model/kernel/lives.h"
#include "model/kernel/sched_state.h"
#include "model/state.h"

/* In the sorter, an event's label is its CPU and kind, and its args the site's ref. The rest is: */
enum queued_kind {
    /*                    extra            value */
    QUEUED_SWITCH,     /* next ref        priority << 32 | end state */
    QUEUED_SWITCH_IN,  /* -                - */
    QUEUED_SWITCH_OUT, /* -                preempted */
    QUEUED_WAKE,       /* woken ref       wake_kind */
    QUEUED_LOST,       /* -                - */
    QUEUED_FORK,       /* child ref       fork_kind */
    QUEUED_EXEC,       /* name             the ref of the old tid */
    QUEUED_RENAME,     /* name             - */
    QUEUED_EXIT,       /* -                - */
    QUEUED_FREE,       /* -                - */
    QUEUED_DESCRIBE,   /* process name     the parent's id, or NO_ROW */
    QUEUED_MARKER,     /* marker           the cookie, or the sample */
    QUEUED_EVENT       /* name             argument set */
};

#define QUEUED_KIND_BITS 4

/* An end state in the queue is a state of sched_state.h or the kernel's bits, shifted above one of these. */
enum {
    END_STATE_LETTERS = 1,
    END_STATE_BITS = 2,
    END_STATE_SHIFT = 2
};

enum marker_kind {
    MARKER_BEGIN,
    MARKER_END,
    MARKER_INSTANT,
    MARKER_ASYNC_BEGIN,
    MARKER_ASYNC_END,
    MARKER_TRACK_INSTANT,
    MARKER_INT_COUNTER,
    MARKER_REAL_COUNTER,
    MARKER_THREAD_COUNTER
};

/* What many markers, or the samples of a counter, have in common. */
struct marker {
    enum marker_kind kind;
    uint32_t pid;   /* An index into the refs' ids, or NO_ROW for the process of the site's ref. */
    uint32_t name;  /* A string id, as is the next. */
    uint32_t group; /* The name of an async slice's track, or a counter's unit. */
    uint32_t label;
};

/* The marker that some text stands for. Most texts come again and again, and then need no parsing. */
struct recent_marker {
    struct hash128 text;
    uint32_t marker;
};

#define RECENT_MARKERS 8192

struct kernel_tracker {
    struct sorter events;
    struct kernel_lives lives;
    VEC(struct marker) markers;
    struct map marker_ids;
    struct layout_evidence evidence;
    enum state_layout stated_layout;
    bool has_switches;
    struct recent_marker recent_markers[RECENT_MARKERS];
    uint32_t frequency_name, idle_name; /* String ids, made on first use. */
};

/* The current file's tracker, made on first use; NULL after a failure. */
struct kernel_tracker *kernel_tracker(struct model *model);
void kernel_enqueue(struct model *model, enum queued_kind kind, struct kernel_site site, uint32_t extra,
                    int64_t value);
/* Adds a queued marker to the slices or counters. utid is the thread that wrote it, or NO_ROW. */
void kernel_replay_marker(struct model *model, const struct event *event, uint32_t utid);

#endif
