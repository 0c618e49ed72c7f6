/* Each column before the last can be turned off, so each is known by its look:
 *
 *     TIME | CPU) COMM-TID | FLAGS | DURATION | CALL, or an event inside a comment
 *     CPU) COMM-TID => COMM-TID
 */
#include "import/ftrace/graph.h"

#include "base/decimal.h"
#include "import/ftrace/calls.h"

#define MAX_FLAGS 8

/* The text before the next bar, without blanks around it; *rest is what follows the bar. */
static bool peek_column(struct cursor cursor, struct text *column, struct cursor *rest) {
    const char *bar = memchr(cursor.at, '|', cursor_rest(cursor).length);
    if (!bar || (bar > cursor.at && !is_blank(bar[-1])))
        return false;
    *column = trim_blanks(text_between(cursor.at, bar));
    *rest = (struct cursor){bar + 1, cursor.end};
    return !text_starts_with(*column, TEXT("/*"));
}

static bool parse_task(struct text text, struct named_tid *thread) {
    const char *dash = text.length ? memrchr(text.data, '-', text.length) : NULL;
    if (!dash || !decimal_to_int(text_between(dash + 1, text.data + text.length), &thread->tid))
        return false;
    thread->comm = text_between(text.data, dash);
    if (text_equal(thread->comm, TEXT("<...>")))
        thread->comm = (struct text){0};
    return true;
}

static bool take_cpu_column(struct cursor *cursor, struct ftrace_line *line) {
    struct cursor rest = *cursor;
    int64_t cpu;
    skip_blanks(&rest);
    if (!take_digits(&rest, &cpu) || !take_char(&rest, ')'))
        return false;
    line->cpu = (uint32_t)MIN(cpu, UINT32_MAX);
    *cursor = rest;
    return true;
}

static bool parse_task_change(struct cursor cursor, struct ftrace_line *line) {
    const char *first = cursor.at;
    line->kind = LINE_TASK_CHANGE;
    return skip_past(&cursor, TEXT(" => ")) &&
           parse_task(trim_blanks(text_between(first, cursor.at - 3)), &line->first) &&
           parse_task(trim_blanks(cursor_rest(cursor)), &line->second);
}

/* An event is "NAME: BODY". Anything else was written to trace_marker, or by trace_printk. */
static void parse_comment(struct cursor cursor, struct ftrace_line *line) {
    if (text_ends_with(cursor_rest(cursor), TEXT(" */")))
        cursor.end -= 3;
    struct cursor rest = cursor;
    while (rest.at < rest.end && is_word_char(*rest.at))
        rest.at++;
    line->name = text_between(cursor.at, rest.at);
    if (line->name.length && take_text(&rest, TEXT(": ")) &&
        !text_equal(line->name, TEXT("trace_event_clock_sync"))) {
        line->body = cursor_rest(rest);
        ftrace_fields_parse(line);
    } else {
        line->kind = LINE_MARKER;
        line->body = cursor_rest(cursor);
    }
}

bool graph_parse_line(struct cursor cursor, struct ftrace_line *line) {
    const char *first = cursor.at;
    struct text column;
    struct cursor rest;
    int64_t since_start;
    *line = (struct ftrace_line){.text = line->text, .writer.tid = -1, .writer_pid = -1, .value = -1};
    if (peek_column(cursor, &column, &rest) && memchr(column.data, '.', column.length) &&
        decimal_to_scaled(column, 9, &line->ts))
        cursor = rest;
    line->timeless = cursor.at == first;
    /* The latency tracers count from their start, in a column like that of durations but before the CPU. */
    struct cursor after_cpu;
    if (peek_column(cursor, &column, &rest) && calls_parse_duration(column, &since_start) &&
        (after_cpu = rest, take_cpu_column(&after_cpu, line))) {
        line->ts = line->timeless ? since_start : line->ts;
        line->timeless = false;
        cursor = rest;
    }
    const bool has_cpu = take_cpu_column(&cursor, line);
    if (has_cpu && !peek_column(cursor, &column, &rest) && parse_task_change(cursor, line))
        return true;
    for (struct named_tid writer; peek_column(cursor, &column, &rest); cursor = rest) {
        if (text_equal(column, TEXT("==========>")) || text_equal(column, TEXT("<=========="))) {
            line->kind = LINE_NOTHING; /* The calls between these two are an interrupt's. */
            return true;
        }
        if (calls_parse_duration(column, &line->value)) {
            cursor = rest;
            break;
        }
        if (parse_task(column, &writer))
            line->writer = writer;
        else if (column.length <= MAX_FLAGS && !line->has_flags)
            ftrace_line_set_flags(line, column);
        else
            return false;
    }
    if (line->timeless && !has_cpu && line->writer.tid < 0 && line->value < 0 && *first != '|')
        return false;
    rest = cursor;
    skip_blanks(&rest);
    if (!take_text(&rest, TEXT("/* ")))
        return calls_parse_call(cursor, line);
    parse_comment(rest, line);
    return true;
}
