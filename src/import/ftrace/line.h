/* One line of ftrace text, parsed. Parsing touches nothing but the line, so it can run on any thread. */
#ifndef IMPORT_FTRACE_LINE_H
#define IMPORT_FTRACE_LINE_H

#include "base/text.h"

enum line_kind {
    LINE_NOTHING,     /* Blank, a comment, or a tool's preamble. */
    LINE_BAD,         /* Not ftrace text. */
    LINE_STACK_FRAME, /* " => function" */
    LINE_LOST,        /* `value` events of the CPU, or an unknown number for 0. */
    LINE_OVERWRITTEN, /* `value` old events fell out of the buffers, or an unknown number for 0. */
    LINE_TRACER,      /* The header names the tracer, in `body`. */
    /* The rest are events, which have a time, a CPU and a writer. */
    LINE_OTHER,
    LINE_BAD_FIELDS, /* An event that Weft knows, whose fields it cannot read. */
    LINE_MARKER,     /* `body` is its text. */
    LINE_SWITCH,     /* From `first` to `second`, whose priority is `value`. */
    LINE_WAKING,     /* Of `first`, as in the next kinds. */
    LINE_WAKEUP,
    LINE_FREQUENCY, /* `value`, on the CPU whose number is first.tid. */
    LINE_IDLE,
    LINE_NEW_TASK, /* `value` is the clone flags. */
    LINE_FORK,
    LINE_EXEC, /* `value` is the old tid. */
    LINE_RENAME,
    LINE_EXIT,
    LINE_FREE
};

struct named_tid {
    int64_t tid;
    struct text comm; /* Its data is NULL when unknown. */
};

/* All text points into the line. */
struct ftrace_line {
    enum line_kind kind;
    uint32_t cpu;
    struct text text; /* The whole line. */
    int64_t ts;
    bool unitless; /* The time is a bare count. */
    bool has_flags, in_interrupt;
    bool has_instance; /* The name of a buffer stands before the writer. */
    struct named_tid writer;
    int64_t writer_pid; /* -1 when unknown. */
    struct text name, body;

    struct named_tid first, second;
    int64_t value;
    uint32_t first_argument, argument_count; /* In its piece's list, if it has them. */
    struct text state;                       /* For a switch: letters, or the kernel's bits in decimal. */
};

/* `text` is without its newline. */
void ftrace_line_parse(struct text text, struct ftrace_line *line);
/* For line.c: sets the kind of an event, and its fields, from its name and body. */
void ftrace_fields_parse(struct ftrace_line *line);

static inline bool ftrace_line_is_event(const struct ftrace_line *line) {
    return line->kind >= LINE_OTHER;
}

/* Whether the event becomes a row of ftrace_event. */
static inline bool ftrace_line_has_arguments(const struct ftrace_line *line) {
    return line->kind == LINE_OTHER || line->kind == LINE_BAD_FIELDS || line->kind >= LINE_NEW_TASK;
}

#endif
