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
    LINE_TASK_CHANGE, /* In function_graph text: the CPU's earlier lines were of `first`, the next are of
                         `second`. */
    /* The rest are events, which have a time, a CPU and a writer. */
    LINE_OTHER,
    LINE_BAD_FIELDS, /* An event that Weft knows, whose fields it cannot read. */
    LINE_MARKER,     /* `body` is its text. */
    LINE_SWITCH,     /* From `first` to `second`, whose priority is `value`. */
    LINE_WAKING,     /* Of `first`, as in the next kinds. */
    LINE_WAKEUP,
    LINE_CALL,      /* Of the function `name`, at `depth`, as in the next two. */
    LINE_RETURN,    /* After `value` nanoseconds, or -1 if that is unknown. `name` may be absent. */
    LINE_LEAF,      /* Both at once. */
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
    bool timeless; /* function_graph text need have neither a time nor a writer, whose tid is then -1. */
    bool unitless; /* The time is a bare count. */
    bool has_flags, in_interrupt;
    bool has_unkept; /* It says more than is kept, such as the name of its buffer. */
    struct named_tid writer;
    int64_t writer_pid; /* -1 when unknown. */
    struct text name, body;

    struct named_tid first, second;
    int64_t value;
    uint32_t depth;
    int32_t state_bits;                      /* For a switch whose `state` is absent. */
    uint32_t first_argument, argument_count; /* In its piece's list, if it has them. */
    struct text state;                       /* For a switch: letters, or the kernel's bits in decimal. */
};

/* `text` is without its newline. */
void ftrace_line_parse(struct text text, struct ftrace_line *line);
/* For line.c: sets the kind of an event, and its fields, from its name and body. */
void ftrace_fields_parse(struct ftrace_line *line);

/* The kind of an event that Weft knows by this name, or else LINE_OTHER. */
enum line_kind ftrace_kind_of_event(struct text name);

ALWAYS_INLINE bool ftrace_is_interrupt_flag(char flag) {
    return (flag | 0x20) == 'h' || (flag | 0x20) == 's' || (flag | 0x20) == 'z';
}

/* The third flag tells of hard and soft interrupts. PREEMPT_RT puts one of its own before it. Elsewhere the
 * fourth is a hexadecimal digit or a dot, so both places can be tried. */
ALWAYS_INLINE void ftrace_line_set_flags(struct ftrace_line *line, struct text flags) {
    line->has_flags = flags.length > 2;
    line->in_interrupt = (flags.length > 2 && ftrace_is_interrupt_flag(flags.data[2])) ||
                         (flags.length > 3 && ftrace_is_interrupt_flag(flags.data[3]));
}

static inline bool ftrace_line_is_event(const struct ftrace_line *line) {
    return line->kind >= LINE_OTHER;
}

/* Whether the event becomes a row of ftrace_event. */
static inline bool ftrace_line_has_arguments(const struct ftrace_line *line) {
    return line->kind == LINE_OTHER || line->kind == LINE_BAD_FIELDS || line->kind >= LINE_NEW_TASK;
}

#endif
