/* Turns parsed lines into calls on the model, in file order. */
#ifndef IMPORT_FTRACE_EVENTS_H
#define IMPORT_FTRACE_EVENTS_H

#include "import/ftrace/arguments.h"
#include "import/ftrace/line.h"

#define RECENT_REFS 1024
#define RECENT_COMM_BYTES 16
#define RECENT_KEYS 256
#define QUOTED_LINE_BYTES 60
#define CLOCK_SYNC_MARKER "trace_event_clock_sync: "

/* Where a line names a thread, which decides what else it says of it. */
enum thread_role {
    THREAD_ROLE_WRITER,
    THREAD_ROLE_LEAVER, /* The thread that a switch takes off the CPU. */
    THREAD_ROLE_SUBJECT,
    THREAD_ROLE_COUNT
};

/* Interning is dear, and the same few threads and field names come again and again. */
struct recent_ref {
    int64_t tid, pid;
    char comm[RECENT_COMM_BYTES];
    uint32_t length; /* Of comm, plus one; 0 for none. */
    uint32_t ref;
};

struct recent_key {
    uint32_t name, key;
};

struct pending_loss {
    uint32_t cpu;
    int64_t count;
};

/* What is known of one CPU. */
struct ftrace_cpu {
    uint32_t cpu;
    int64_t first_ts;
    uint64_t event_count;
    uint32_t writer; /* For lines that do not name theirs: a ref, or REF_CURRENT until there is one. */
    bool writer_is_settled;
};

/* A zeroed one, with `model` set, is ready. */
struct ftrace_events {
    struct model *model;
    uint64_t event_count, bad_count;
    int64_t first_bad_offset;
    char first_bad[QUOTED_LINE_BYTES + 1];
    int64_t last_ts;
    int64_t shift_ns; /* Added to every time. */
    bool overwritten; /* Some CPU's buffer was. */
    VEC(struct ftrace_cpu) cpus;
    struct map cpu_ids;
    VEC(struct pending_loss) losses;  /* A notice has no time: it takes that of the next event. */
    const struct argument *arguments; /* The list that the lines refer to: set it before adding them. */
    VEC(struct arg) args;
    uint32_t typed_name; /* If set, the event is binary: this is its name, and `args` has its fields. */
    struct recent_ref refs[THREAD_ROLE_COUNT][RECENT_REFS];
    struct recent_key keys[RECENT_KEYS];
};

/* For a marker that ties the trace's clock to the monotonic clock: how far that clock is ahead. */
bool ftrace_line_syncs_clock(const struct ftrace_line *line, int64_t *ahead_ns);
/* `offset` is where the line begins in the file. */
void ftrace_events_add(struct ftrace_events *events, struct ftrace_line *line, int64_t offset);
/* Counts the lines that were skipped, unless the text was not ftrace text at all. Returns whether it was. */
bool ftrace_events_finish(struct ftrace_events *events);

#endif
