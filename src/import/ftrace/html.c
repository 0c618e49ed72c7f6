/* A section starts on a line of its own, as <script class="trace-data" ...> or, in old pages, as
 * var linuxPerfData = "\ . Its first line tells ftrace text from a list of processes and from the data of
 * other agents, which are on their own clocks and are skipped. The viewer's code mentions the same words, but
 * never at the start of a line. */
#include "import/ftrace/html.h"

#include <strings.h>

#include "import/ftrace/cursor.h"
#include "import/ftrace/pieces.h"
#include "model/kernel/kernel.h"

#define UNKEPT_PROCESS_COLUMNS 6

enum section {
    SECTION_NONE,
    SECTION_UNDECIDED,
    SECTION_FTRACE,
    SECTION_PROCESSES,
    SECTION_THREADS,
    SECTION_SKIPPED
};

struct page {
    struct model *model;
    enum section section;
    struct ftrace_feed *feed;
    int64_t offset; /* Of the current line. */
    bool has_trace;
};

static bool starts_with_tag(struct cursor cursor, struct text tag) {
    return cursor_rest(cursor).length >= tag.length && strncasecmp(cursor.at, tag.data, tag.length) == 0;
}

bool systrace_html_detect(struct text head) {
    struct cursor cursor = cursor_of(head);
    while (cursor.at < cursor.end && (is_blank(*cursor.at) || *cursor.at == '\r' || *cursor.at == '\n'))
        cursor.at++;
    return starts_with_tag(cursor, TEXT("<!doctype html")) || starts_with_tag(cursor, TEXT("<html"));
}

/* Reads up to `count` columns; the last takes the rest of the line. Returns how many there were. */
static size_t split_columns(struct cursor cursor, struct text *columns, size_t count) {
    size_t found = 0;
    for (skip_blanks(&cursor); found < count && cursor.at < cursor.end; skip_blanks(&cursor)) {
        columns[found] = found + 1 < count ? take_token(&cursor) : cursor_rest(cursor);
        found++;
    }
    return found;
}

static bool column_number(struct text column, int64_t *value) {
    struct cursor cursor = cursor_of(column);
    return take_digits(&cursor, value) && cursor.at == cursor.end;
}

/* "USER PID PPID VSZ RSS WCHAN PC S NAME COMM" lines, then "USER PID TID CMD" ones, taken after the trace. */
static void read_process_line(struct page *page, struct cursor line) {
    struct model *model = page->model;
    struct text columns[10];
    const size_t wanted = page->section == SECTION_THREADS ? 4 : 10;
    const size_t found = split_columns(line, columns, wanted);
    int64_t pid, other;
    if (found >= 3 && text_equal(columns[0], TEXT("USER")) && text_equal(columns[1], TEXT("PID")))
        page->section = text_equal(columns[2], TEXT("TID")) ? SECTION_THREADS : SECTION_PROCESSES;
    if (found < wanted || !column_number(columns[1], &pid) || !column_number(columns[2], &other)) {
        model_count(model, STAT_ftrace_bad_line,
                    found && !text_equal(columns[0], TEXT("USER")) &&
                        !text_equal(columns[0], TEXT("PROCESS")));
        return;
    }
    model_count(model, STAT_kernel_field_skipped,
                page->section == SECTION_THREADS ? 1 : UNKEPT_PROCESS_COLUMNS);
    const uint32_t comm = model_string(model, columns[wanted - 1]);
    if (page->section == SECTION_THREADS)
        kernel_describe(model, TIME_LIMIT_NS, kernel_ref_guessed(model, other, pid, comm), STRING_NONE,
                        PID_UNKNOWN);
    else
        kernel_describe(model, TIME_LIMIT_NS, kernel_ref_guessed(model, pid, pid, comm),
                        columns[8].data[0] == '[' ? STRING_NONE : model_string(model, columns[8]),
                        other ? other : PID_UNKNOWN);
}

static void skip_section(struct page *page, struct cursor line) {
    page->section = SECTION_SKIPPED;
    /* The recorder's own section holds only its clock's sync points. */
    const bool harmless = take_text(&line, TEXT("CGROUP DUMP")) || skip_past(&line, TEXT("\"SYSTRACE\""));
    if (!harmless)
        model_warn(page->model, STAT_systrace_section_skipped, page->offset,
                   "this section is not ftrace text");
    else
        model_count(page->model, STAT_kernel_field_skipped, 1);
}

static void choose_section(struct page *page, struct cursor line) {
    skip_blanks(&line);
    if (line.at == line.end)
        return;
    if (take_text(&line, TEXT("PROCESS DUMP"))) {
        page->section = SECTION_PROCESSES;
    } else if (*line.at == '{' || *line.at == '[' ||
               text_starts_with(cursor_rest(line), TEXT("CGROUP DUMP"))) {
        skip_section(page, line);
    } else {
        page->section = SECTION_FTRACE;
        page->feed = ftrace_feed_open(page->model, page->offset);
    }
}

static void end_section(struct page *page) {
    if (page->feed && ftrace_feed_close(page->feed))
        page->has_trace = true;
    else if (page->feed)
        model_warn(page->model, STAT_systrace_section_skipped, page->offset,
                   "the section before is not ftrace text");
    page->feed = NULL;
    page->section = SECTION_NONE;
}

static bool take_section_start(struct cursor *line) {
    skip_blanks(line);
    if (take_text(line, TEXT("var linuxPerfData = \"\\")))
        return line->at == line->end;
    return take_text(line, TEXT("<script class=\"trace-data\"")) && skip_past(line, TEXT(">"));
}

static bool cut_suffix(struct cursor *line, struct text suffix) {
    if (!text_ends_with(cursor_rest(*line), suffix))
        return false;
    line->end -= suffix.length;
    return true;
}

static void read_line(struct page *page, struct cursor line) {
    while (line.end > line.at && (line.end[-1] == '\r' || is_blank(line.end[-1])))
        line.end--;
    if (page->section == SECTION_NONE && !take_section_start(&line))
        return;
    if (page->section == SECTION_NONE)
        page->section = SECTION_UNDECIDED;
    const bool last = cut_suffix(&line, TEXT("</script>")) || cut_suffix(&line, TEXT("\\n\";")) ||
                      (cursor_rest(line).length == 2 && cut_suffix(&line, TEXT("\";")));
    if (page->section == SECTION_UNDECIDED)
        choose_section(page, line);
    if (page->section == SECTION_FTRACE) {
        ftrace_feed_add(page->feed, cursor_rest(line));
        ftrace_feed_add(page->feed, TEXT("\n"));
    } else if (page->section == SECTION_PROCESSES || page->section == SECTION_THREADS) {
        read_process_line(page, line);
    }
    if (last)
        end_section(page);
}

/* The next line and its newline, or the next part of one that is very long. */
static struct text peek_line(struct input *input) {
    struct text bytes = input_peek(input, 1);
    const char *newline = bytes.length ? memchr(bytes.data, '\n', bytes.length) : NULL;
    if (!newline && bytes.length) {
        bytes = input_peek(input, FTRACE_LINE_MAX_BYTES);
        newline = find_line_end(bytes);
    }
    return newline ? text_between(bytes.data, newline + 1) : bytes;
}

weft_status systrace_html_read(struct input *input, struct model *model, weft_error *err) {
    struct page page = {.model = model};
    for (struct text line = peek_line(input); line.length && model_ok(model); line = peek_line(input)) {
        page.offset = input_offset(input);
        read_line(&page,
                  (struct cursor){line.data, line.data + line.length - (line.data[line.length - 1] == '\n')});
        input_skip(input, line.length);
    }
    if (page.section != SECTION_NONE)
        model_warn(model, STAT_input_cut_short, input_offset(input), "the page ends inside its data");
    end_section(&page);
    if (page.has_trace || !model_ok(model))
        return WEFT_OK;
    return error_set(err, WEFT_ERR_FORMAT, input_name(input), -1,
                     "this HTML page has no section of ftrace text, as systrace writes; "
                     "open the trace that the page was made from");
}
