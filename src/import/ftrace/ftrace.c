/* Tells ftrace text from its content, and takes off what tools wrap it in. */
#include "import/ftrace/ftrace.h"

#include "import/ftrace/cursor.h"
#include "import/ftrace/html.h"
#include "import/ftrace/line.h"
#include "import/ftrace/pieces.h"
#include "import/lines.h"

/* How far atrace's "TRACE:" line may be from the start. */
#define ATRACE_PREAMBLE_BYTES 1024
#define PREAMBLE_LINES 3
#define ZLIB_FIRST_BYTE 0x78

static bool is_telltale(struct text text) {
    struct ftrace_line line = {0};
    ftrace_line_parse(text, &line);
    return ftrace_line_is_event(&line) || line.kind == LINE_TRACER || text_equal(line.text, TEXT("TRACE:")) ||
           (line.kind == LINE_NOTHING && text_starts_with(line.text, TEXT("cpus=")));
}

bool ftrace_detect(struct text head) {
    if (!head.length)
        return false;
    if (systrace_html_detect(head))
        return true;
    for (struct cursor cursor = cursor_of(head); cursor.at < cursor.end;) {
        const char *newline = find_line_end(cursor_rest(cursor));
        const struct text line = text_between(cursor.at, newline ? newline : cursor.end);
        if (text_starts_with(line, TEXT("{")))
            return false;
        if (is_telltale(line))
            return true;
        cursor.at = newline ? newline + 1 : cursor.end;
    }
    return false;
}

/* A page must hold a trace. Text must be a trace from its first lines on, and not merely quote one. */
bool ftrace_confirm(struct text head) {
    if (systrace_html_detect(head))
        return text_contains(head, TEXT("linuxPerfData")) || text_contains(head, TEXT("\"trace-data\""));
    struct text line;
    for (int others = 0; others <= PREAMBLE_LINES && lines_take(&head, &line);) {
        if (is_telltale(line))
            return true;
        others += line.length && line.data[0] != '#';
    }
    return false;
}

/* For `atrace -z`: how many bytes come before the zlib stream, or 0. Old versions of adb put one or two
 * carriage returns before every newline, in the stream too; *returns says how many. */
static size_t find_compressed_data(struct text head, size_t *returns) {
    struct cursor cursor = {head.data, head.data + MIN(head.length, ATRACE_PREAMBLE_BYTES)};
    if (!skip_past(&cursor, TEXT("TRACE:")))
        return 0;
    for (*returns = 0; take_char(&cursor, '\r');)
        ++*returns;
    if (!take_char(&cursor, '\n') || cursor.end - cursor.at < 2 || *cursor.at != ZLIB_FIRST_BYTE)
        return 0;
    const bool is_zlib =
        (ZLIB_FIRST_BYTE << 8 | (unsigned char)cursor.at[1]) % 31 == 0 && !(cursor.at[1] & 0x20);
    return is_zlib ? (size_t)(cursor.at - head.data) : 0;
}

static void read_without_returns(struct input *input, size_t returns, struct buffer *out) {
    size_t run = 0; /* Of carriage returns at the end of `out`. */
    for (struct text bytes = input_peek(input, 1); bytes.length && !out->failed;
         bytes = input_peek(input, 1)) {
        for (size_t i = 0; i < bytes.length && !out->failed; i++) {
            if (bytes.data[i] == '\n')
                out->length -= MIN(run, returns);
            run = bytes.data[i] == '\r' ? run + 1 : 0;
            buffer_add_char(out, bytes.data[i]);
        }
        input_skip(input, bytes.length);
    }
}

static weft_status read_mangled(struct input *input, size_t returns, struct model *model, weft_error *err) {
    struct buffer mended = {0};
    struct input *stream = NULL;
    read_without_returns(input, returns, &mended);
    weft_status status = mended.failed
                             ? error_nomem(err)
                             : input_open_memory(input_name(input), mended.data, mended.length, &stream, err);
    if (status != WEFT_OK)
        goto out;
    input_inflate_rest(stream);
    status = import_judge_input(stream, model, ftrace_read_lines(stream, model, err), err);
out:
    input_close(stream);
    buffer_free(&mended);
    return status;
}

weft_status ftrace_read(struct input *input, struct model *model, weft_error *err) {
    const struct text head = input_peek(input, ATRACE_PREAMBLE_BYTES);
    if (systrace_html_detect(head))
        return systrace_html_read(input, model, err);
    size_t returns = 0;
    const size_t preamble = find_compressed_data(head, &returns);
    if (preamble) {
        input_skip(input, preamble);
        if (returns)
            return read_mangled(input, returns, model, err);
        input_inflate_rest(input);
    }
    return ftrace_read_lines(input, model, err);
}
