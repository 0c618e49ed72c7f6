/* The fields of the events that Weft understands, as the kernel prints them (key=value) and as trace-cmd's
 * plugins do (comm:tid [priority]). A comm may hold blanks, colons and equals signs, so it runs up to the
 * first place where all that must follow it does. */
#include "import/ftrace/calls.h"
#include "import/ftrace/cursor.h"
#include "import/ftrace/line.h"

/* "COMM<key>TID<next>" */
ALWAYS_INLINE bool take_keyed_thread(struct cursor *cursor, struct text key, struct text next,
                                     struct named_tid *thread) {
    for (const char *at = cursor->at; at < cursor->end; at++) {
        struct cursor rest = {at, cursor->end};
        if (*at == ' ' && take_text(&rest, key) && take_digits(&rest, &thread->tid) &&
            take_text(&rest, next)) {
            thread->comm = text_between(cursor->at, at);
            *cursor = rest;
            return true;
        }
    }
    return false;
}

/* "COMM:TID [PRIORITY]" */
static bool take_compact_thread(struct cursor *cursor, struct named_tid *thread, int64_t *priority) {
    for (const char *at = cursor->at; at < cursor->end; at++) {
        struct cursor rest = {at + 1, cursor->end};
        if (*at == ':' && take_digits(&rest, &thread->tid) && take_text(&rest, TEXT(" [")) &&
            take_int(&rest, priority) && take_char(&rest, ']')) {
            thread->comm = text_between(cursor->at, at);
            *cursor = rest;
            return true;
        }
    }
    return false;
}

/* The plugin prints as "W" the bit that means "I" on its own, and "K" beside "D". */
static struct text mend_compact_state(struct text state) {
    if (text_equal(state, TEXT("W")))
        return TEXT("I");
    return text_equal(state, TEXT("D|W")) ? TEXT("DK") : state;
}

static bool parse_compact_switch(struct cursor cursor, struct ftrace_line *line) {
    if (!take_compact_thread(&cursor, &line->first, &line->value) || !take_char(&cursor, ' '))
        return false;
    line->state = mend_compact_state(take_token(&cursor));
    return take_text(&cursor, TEXT(" ==> ")) && take_compact_thread(&cursor, &line->second, &line->value);
}

static bool parse_switch(struct cursor cursor, struct ftrace_line *line) {
    if (!take_text(&cursor, TEXT("prev_comm=")))
        return parse_compact_switch(cursor, line);
    if (!take_keyed_thread(&cursor, TEXT(" prev_pid="), TEXT(" prev_prio="), &line->first) ||
        !take_int(&cursor, &line->value) || !take_text(&cursor, TEXT(" prev_state=")))
        return false;
    line->state = take_token(&cursor);
    take_text(&cursor, TEXT(" ==>"));
    return take_text(&cursor, TEXT(" next_comm=")) &&
           take_keyed_thread(&cursor, TEXT(" next_pid="), TEXT(" next_prio="), &line->second) &&
           take_int(&cursor, &line->value);
}

/* Wake-ups, exits and the like: "comm=COMM pid=TID prio=..." */
static bool parse_thread(struct cursor cursor, struct ftrace_line *line) {
    struct cursor keyed = cursor;
    if (take_text(&keyed, TEXT("comm=")))
        return take_keyed_thread(&keyed, TEXT(" pid="), TEXT(" prio="), &line->first) ||
               take_keyed_thread(&keyed, TEXT(" pid="), TEXT(""), &line->first);
    return take_compact_thread(&cursor, &line->first, &line->value);
}

static bool parse_cpu_value(struct cursor cursor, struct ftrace_line *line) {
    return take_text(&cursor, TEXT("state=")) && take_int(&cursor, &line->value) &&
           take_text(&cursor, TEXT(" cpu_id=")) && take_digits(&cursor, &line->first.tid);
}

/* The text up to `next`, which is taken too. */
static bool take_before(struct cursor *cursor, struct text next, struct text *text) {
    const char *first = cursor->at;
    if (!skip_past(cursor, next))
        return false;
    *text = text_between(first, cursor->at - next.length);
    return true;
}

static bool parse_new_task(struct cursor cursor, struct ftrace_line *line) {
    if (!take_text(&cursor, TEXT("pid=")) || !take_digits(&cursor, &line->first.tid) ||
        !take_text(&cursor, TEXT(" comm=")) ||
        !take_before(&cursor, TEXT(" clone_flags="), &line->first.comm))
        return false;
    uint64_t flags;
    const bool ok = take_hex(&cursor, &flags);
    line->value = (int64_t)flags;
    return ok;
}

static bool parse_fork(struct cursor cursor, struct ftrace_line *line) {
    return skip_past(&cursor, TEXT(" child_comm=")) &&
           take_keyed_thread(&cursor, TEXT(" child_pid="), TEXT(""), &line->first);
}

static bool parse_exec(struct cursor cursor, struct ftrace_line *line) {
    if (!take_text(&cursor, TEXT("filename=")) ||
        !take_keyed_thread(&cursor, TEXT(" pid="), TEXT(" old_pid="), &line->first))
        return false;
    line->first.comm = path_last_part(line->first.comm);
    return take_digits(&cursor, &line->value);
}

/* Some kernels leave the pid out, and then mean the writer. */
static bool parse_rename(struct cursor cursor, struct ftrace_line *line) {
    line->first.tid = line->writer.tid;
    if (take_text(&cursor, TEXT("pid=")) && !take_digits(&cursor, &line->first.tid))
        return false;
    if (!skip_past(&cursor, TEXT(" newcomm=")))
        return false;
    if (!take_before(&cursor, TEXT(" oom_score_adj="), &line->first.comm))
        line->first.comm = cursor_rest(cursor);
    return true;
}

static bool parse_marker(struct cursor cursor, struct ftrace_line *line) {
    line->body = cursor_rest(cursor);
    return true;
}

/* A driver's marker is printed in atrace's form, but `trace-cmd report -R` shows its fields instead. */
static bool is_typed_marker(const struct ftrace_line *line) {
    return text_ends_with(line->name, TEXT("tracing_mark_write")) && line->body.length > 1 &&
           line->body.data[1] == '|';
}

/* trace-cmd shows a marker after its writer in the kernel, by name or by address, or as raw fields. */
static bool parse_print(struct cursor cursor, struct ftrace_line *line) {
    struct cursor rest = cursor;
    const bool raw = take_text(&rest, TEXT("ip="));
    const struct text source = take_token(&rest);
    if (raw && take_text(&rest, TEXT(" buf=")))
        return parse_marker(rest, line);
    if (!source.length || source.data[source.length - 1] != ':' || memchr(source.data, '|', source.length))
        return parse_marker(cursor, line);
    take_char(&rest, ' ');
    return parse_marker(rest, line);
}

#define EVENT(name, kind, parse)                                                                             \
    { {name, sizeof(name) - 1}, kind, parse }

/* The commonest come first. Kernels that could not name the marker's function called the event "0". */
static const struct {
    struct text name;
    enum line_kind kind;
    bool (*parse)(struct cursor, struct ftrace_line *);
} EVENTS[] = {
    EVENT("sched_switch", LINE_SWITCH, parse_switch),
    EVENT("tracing_mark_write", LINE_MARKER, parse_marker),
    EVENT("sched_waking", LINE_WAKING, parse_thread),
    EVENT("sched_wakeup", LINE_WAKEUP, parse_thread),
    EVENT("funcgraph_entry", LINE_CALL, calls_parse_event),
    EVENT("funcgraph_exit", LINE_RETURN, calls_parse_event),
    EVENT("cpu_idle", LINE_IDLE, parse_cpu_value),
    EVENT("cpu_frequency", LINE_FREQUENCY, parse_cpu_value),
    EVENT("print", LINE_MARKER, parse_print),
    EVENT("0", LINE_MARKER, parse_marker),
    EVENT("sched_wakeup_new", LINE_WAKING, parse_thread),
    EVENT("fgraph_retaddr_entry", LINE_CALL, calls_parse_event),
    EVENT("task_newtask", LINE_NEW_TASK, parse_new_task),
    EVENT("task_rename", LINE_RENAME, parse_rename),
    EVENT("sched_process_fork", LINE_FORK, parse_fork),
    EVENT("sched_process_exec", LINE_EXEC, parse_exec),
    EVENT("sched_process_exit", LINE_EXIT, parse_thread),
    EVENT("sched_process_free", LINE_FREE, parse_thread),
};

enum line_kind ftrace_kind_of_event(struct text name) {
    for (size_t i = 0; i < COUNT_OF(EVENTS); i++)
        if (text_equal(name, EVENTS[i].name))
            return EVENTS[i].kind;
    return LINE_OTHER;
}

void ftrace_fields_parse(struct ftrace_line *line) {
    line->kind = LINE_OTHER;
    for (size_t i = 0; i < COUNT_OF(EVENTS); i++) {
        if (text_equal(line->name, EVENTS[i].name)) {
            line->kind = EVENTS[i].kind;
            if (!EVENTS[i].parse(cursor_of(line->body), line))
                line->kind = LINE_BAD_FIELDS;
            return;
        }
    }
    if (is_typed_marker(line))
        line->kind = LINE_MARKER;
}
