/* A line ends with LF, CR LF or CR. */
#include "import/lines.h"

#define FIRST_LOOK_BYTES 4096

static size_t find_ending(struct text text, size_t from) {
    while (from < text.length && text.data[from] != '\n' && text.data[from] != '\r')
        from++;
    return from;
}

bool lines_take(struct text *rest, struct text *line) {
    if (!rest->length)
        return false;
    size_t end = find_ending(*rest, 0);
    *line = (struct text){rest->data, end};
    while (line->length && (line->data[line->length - 1] == ' ' || line->data[line->length - 1] == '\t'))
        line->length--;
    end += end < rest->length && rest->data[end] == '\r';
    end += end < rest->length && rest->data[end] == '\n';
    *rest = (struct text){rest->data + end, rest->length - end};
    return true;
}

/* The next line, and a byte after its ending if there is one; or more than LINE_MAX_BYTES without an ending.
 */
static struct text peek_line(struct input *input) {
    size_t end = 0;
    for (size_t wanted = FIRST_LOOK_BYTES;; wanted = 2 * end + 2) {
        const struct text ahead = input_peek(input, wanted);
        end = find_ending(ahead, end);
        if (end + 1 < ahead.length || ahead.length < wanted || end > LINE_MAX_BYTES)
            return ahead;
    }
}

static void skip_to_ending(struct input *input) {
    for (struct text ahead; (ahead = input_peek(input, 1)).length;) {
        const size_t end = find_ending(ahead, 0);
        input_skip(input, end);
        if (end < ahead.length)
            return;
    }
}

bool lines_next(struct input *input, struct model *model, struct text_line *line) {
    while (model_ok(model)) {
        const struct text ahead = peek_line(input);
        struct text rest = ahead;
        line->offset = input_offset(input);
        if (!lines_take(&rest, &line->text))
            break;
        if (ahead.length - rest.length <= LINE_MAX_BYTES) {
            input_skip(input, ahead.length - rest.length);
            return true;
        }
        model_warn(model, STAT_line_too_long, line->offset, "a line is longer than 16 MiB");
        skip_to_ending(input);
    }
    return false;
}
