/* The grammar of a line. An event is one of
 *
 *     COMM-TID [(PID)] [CPU] [FLAGS] SECONDS: NAME: BODY
 *     COMM-TID CPUFLAGS SECONDS: NAME: BODY          the latency format, whose time may be "123us"
 *
 * A comm may hold any character, so the line is read outwards from each candidate for the CPU until one fits.
 */
#include "import/ftrace/line.h"

#include "base/decimal.h"
#include "import/ftrace/cursor.h"
#include "import/ftrace/graph.h"

#define NS_PER_SECOND 1000000000
#define COMM_MAX_BYTES 16
/* No writer's column, with the name of an instance before it, is wider. */
#define WRITER_MAX_BYTES 160

ALWAYS_INLINE const char *skip_blanks_back(const char *first, const char *at) {
    while (at > first && is_blank(at[-1]))
        at--;
    return at;
}

/* Reads the digits that end at *at, and moves back over them. */
ALWAYS_INLINE bool take_digits_back(const char *first, const char **at, int64_t *value) {
    const char *end = *at, *next = end;
    uint64_t sum = 0;
    for (uint64_t scale = 1; next > first && is_digit(next[-1]); scale *= 10)
        sum += (uint64_t)(*--next - '0') * scale;
    *at = next;
    *value = (int64_t)sum;
    return next < end && end - next <= DIGITS_MAX;
}

/* "(  123)" or "(-----)", ending at *at. */
ALWAYS_INLINE bool take_pid_back(const char *first, const char **at, int64_t *pid) {
    const char *next = *at - 1;
    if (!take_digits_back(first, &next, pid))
        *pid = -1;
    while (next > first && (next[-1] == ' ' || next[-1] == '-'))
        next--;
    if (next == first || next[-1] != '(')
        return false;
    *at = skip_blanks_back(first, next - 1);
    return true;
}

/* trace-cmd puts "instance: " before the writer of an event of another buffer. */
ALWAYS_INLINE struct text clean_comm(struct text comm, bool *has_instance) {
    struct cursor cursor = cursor_of(comm);
    *has_instance = comm.length > COMM_MAX_BYTES && skip_past(&cursor, TEXT(": "));
    if (*has_instance)
        skip_blanks(&cursor);
    comm = cursor_rest(cursor);
    return text_equal(comm, TEXT("<...>")) || !comm.length ? (struct text){0} : comm;
}

ALWAYS_INLINE bool parse_writer(const char *first, const char *end, struct ftrace_line *line) {
    const char *at = skip_blanks_back(first, end);
    line->writer_pid = -1;
    if (at > first && at[-1] == ')' && !take_pid_back(first, &at, &line->writer_pid))
        return false;
    if (!take_digits_back(first, &at, &line->writer.tid) || at == first || at[-1] != '-')
        return false;
    line->writer.comm = clean_comm(text_between(first, at - 1), &line->has_unkept);
    return true;
}

ALWAYS_INLINE void take_flags(struct cursor *cursor, struct ftrace_line *line) {
    ftrace_line_set_flags(line, take_token(cursor));
    skip_blanks(cursor);
}

ALWAYS_INLINE bool take_fraction(struct cursor *cursor, const char *number, int64_t seconds, int64_t *ts) {
    static const int32_t SCALES[] = {0, 100000000, 10000000, 1000000, 100000, 10000, 1000, 100, 10, 1};
    const char *first = cursor->at;
    int64_t fraction;
    if (UNLIKELY(!take_digits(cursor, &fraction) || cursor->at - first > 9 || seconds > INT32_MAX))
        return decimal_to_scaled(text_between(number, cursor->at), 9, ts);
    *ts = seconds * NS_PER_SECOND + fraction * SCALES[cursor->at - first];
    return true;
}

/* The time, and the colon after it. */
ALWAYS_INLINE bool take_time(struct cursor *cursor, struct ftrace_line *line) {
    const char *number = cursor->at;
    const bool fits = take_digits(cursor, &line->ts);
    if (cursor->at == number)
        return false;
    if (LIKELY(take_char(cursor, '.')))
        return fits && take_fraction(cursor, number, line->ts, &line->ts) && take_char(cursor, ':');
    const struct text digits = text_between(number, cursor->at);
    line->unitless = !take_text(cursor, TEXT("us"));
    if (!line->unitless && cursor->at < cursor->end && *cursor->at != ':')
        cursor->at++; /* A sign for the length of the delay. */
    return decimal_to_scaled(digits, line->unitless ? 0 : 3, &line->ts) && take_char(cursor, ':');
}

/* "name: body", and the kernel's other forms: "sys_read(fd: 3)", "sys_read -> 0x1", "callee <-caller". */
ALWAYS_INLINE bool parse_name_and_body(struct cursor cursor, struct ftrace_line *line) {
    skip_blanks(&cursor);
    if (UNLIKELY(take_text(&cursor, TEXT("(+"))) && skip_past(&cursor, TEXT(")")))
        skip_blanks(&cursor); /* trace-cmd's --ts-diff. */
    const char *first = cursor.at;
    while (cursor.at < cursor.end &&
           (*cursor.at > ':' || (*cursor.at != ':' && *cursor.at != ' ' && *cursor.at != '(')))
        cursor.at++;
    line->name = text_between(first, cursor.at);
    if (UNLIKELY(!take_char(&cursor, ':')) && line->name.length && *first == '<') {
        line->kind = LINE_STACK_FRAME;
        return true;
    }
    skip_blanks(&cursor);
    line->body = cursor_rest(cursor);
    if (!line->name.length)
        return false;
    ftrace_fields_parse(line);
    return true;
}

ALWAYS_INLINE bool take_cpu(struct cursor *cursor, struct ftrace_line *line) {
    int64_t cpu;
    const bool ok = take_digits(cursor, &cpu);
    line->cpu = (uint32_t)MIN(cpu, UINT32_MAX);
    return ok;
}

static bool parse_after_bracket(struct cursor cursor, struct ftrace_line *line) {
    if (!take_cpu(&cursor, line) || !take_char(&cursor, ']'))
        return false;
    skip_blanks(&cursor);
    line->has_flags = line->in_interrupt = false;
    if (cursor.at < cursor.end && !is_digit(*cursor.at))
        take_flags(&cursor, line);
    return take_time(&cursor, line) && parse_name_and_body(cursor, line);
}

static bool parse_usual_event(struct cursor cursor, struct ftrace_line *line) {
    const char *limit = cursor.at + MIN(cursor.end - cursor.at, WRITER_MAX_BYTES);
    for (const char *at = cursor.at; (at = memchr(at, '[', (size_t)(limit - at))); at++)
        if (parse_writer(cursor.at, at, line) &&
            parse_after_bracket((struct cursor){at + 1, cursor.end}, line))
            return true;
    return false;
}

static bool parse_latency_event(struct cursor cursor, struct ftrace_line *line) {
    const char *limit = cursor.at + MIN(cursor.end - cursor.at, WRITER_MAX_BYTES);
    for (const char *at = cursor.at + 1; at < limit; at++) {
        struct cursor rest = {at, cursor.end};
        if (!is_blank(at[-1]) || !take_cpu(&rest, line) || !parse_writer(cursor.at, at, line))
            continue;
        take_flags(&rest, line);
        if (take_time(&rest, line) && parse_name_and_body(rest, line))
            return true;
    }
    return false;
}

/* "KEPT/WRITTEN" */
static void parse_entry_counts(struct cursor cursor, struct ftrace_line *line) {
    int64_t kept, written;
    if (take_digits(&cursor, &kept) && take_char(&cursor, '/') && take_digits(&cursor, &written) &&
        written > kept) {
        line->kind = LINE_OVERWRITTEN;
        line->value = written - kept;
    }
}

static void parse_comment(struct cursor cursor, struct ftrace_line *line) {
    line->kind = LINE_NOTHING;
    if (take_text(&cursor, TEXT("# tracer: "))) {
        line->kind = LINE_TRACER;
        line->body = cursor_rest(cursor);
    } else if (take_text(&cursor, TEXT("# entries-in-buffer/entries-written: ")) ||
               (take_text(&cursor, TEXT("# latency: ")) && skip_past(&cursor, TEXT(" #")))) {
        parse_entry_counts(cursor, line);
    } else if (take_text(&cursor, TEXT("##### CPU ")) && skip_past(&cursor, TEXT(" buffer started"))) {
        line->kind = LINE_OVERWRITTEN;
        line->value = 0;
    }
}

/* "CPU:3 [LOST 318 EVENTS]" from the kernel, "CPU:3 [318 EVENTS DROPPED]" from trace-cmd. */
static bool parse_loss(struct cursor cursor, struct ftrace_line *line) {
    if (!skip_past(&cursor, TEXT("CPU:")) || !take_cpu(&cursor, line) || !take_text(&cursor, TEXT(" [")))
        return false;
    take_text(&cursor, TEXT("LOST "));
    take_digits(&cursor, &line->value);
    skip_blanks(&cursor);
    return take_text(&cursor, TEXT("EVENTS"));
}

static bool is_preamble(struct cursor cursor) {
    static const char *const STARTS[] = {
        "version = ", "cpus=", "TRACE:", "capturing trace", "done", "--------------------", "(Overruns: "};
    for (size_t i = 0; i < COUNT_OF(STARTS); i++)
        if (take_text(&cursor, text_of(STARTS[i])))
            return true;
    return take_text(&cursor, TEXT("CPU ")) && skip_past(&cursor, TEXT(" is empty"));
}

static void parse_non_event(struct cursor cursor, struct ftrace_line *line) {
    if (cursor.at == cursor.end || is_preamble(cursor))
        line->kind = LINE_NOTHING;
    else if (*cursor.at == '#')
        parse_comment(cursor, line);
    else if (parse_loss(cursor, line))
        line->kind = LINE_LOST;
    else
        line->kind = take_text(&cursor, TEXT("=> ")) ? LINE_STACK_FRAME : LINE_BAD;
}

/* Old versions of systrace kept the text in a JavaScript string, and ended each line with \n\ . */
static struct text trim_end(struct text text) {
    while (text.length && (text.data[text.length - 1] == '\r' || is_blank(text.data[text.length - 1])))
        text.length--;
    if (text.length >= 3 && memcmp(text.data + text.length - 3, "\\n\\", 3) == 0)
        text.length -= 3;
    return text;
}

void ftrace_line_parse(struct text text, struct ftrace_line *line) {
    line->text = trim_end(text);
    line->unitless = line->timeless = false;
    struct cursor cursor = cursor_of(line->text);
    skip_blanks(&cursor);
    /* A comm that begins with '#' is padded, or else has no blank after it. */
    const bool comment = line->text.length > 1 && text.data[0] == '#' && is_blank(text.data[1]);
    if (comment || cursor.at == cursor.end ||
        !((is_digit(*cursor.at) && graph_parse_line(cursor, line)) || parse_usual_event(cursor, line) ||
          parse_latency_event(cursor, line) || graph_parse_line(cursor, line)))
        parse_non_event(cursor, line);
}
