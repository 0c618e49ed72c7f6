#include "import/ftrace/calls.h"

#include "base/decimal.h"

#define INDENT_PER_CALL 2

bool calls_parse_duration(struct text text, int64_t *ns) {
    struct cursor cursor = cursor_of(trim_blanks(text));
    *ns = -1;
    if (cursor.at == cursor.end)
        return true;
    if (*cursor.at && strchr("+!#*@$", *cursor.at)) /* A sign for the length of the delay. */
        cursor.at++;
    skip_blanks(&cursor);
    const struct text number = take_token(&cursor);
    return text_equal(trim_blanks(cursor_rest(cursor)), TEXT("us")) && decimal_to_scaled(number, 3, ns);
}

/* A symbol, and perhaps its module: "e1000_clean [e1000]". */
static struct text take_function(struct cursor *cursor) {
    const char *first = cursor->at;
    while (cursor->at < cursor->end &&
           (is_word_char(*cursor->at) || *cursor->at == '.' || *cursor->at == '$'))
        cursor->at++;
    struct cursor module = *cursor;
    if (cursor->at > first && take_text(&module, TEXT(" [")) && skip_past(&module, TEXT("]")))
        *cursor = module;
    return cursor->at > first ? text_between(first, cursor->at) : (struct text){0};
}

/* Newer kernels may add arguments, the caller and the result. */
bool calls_parse_call(struct cursor cursor, struct ftrace_line *line) {
    const char *margin = cursor.at;
    skip_blanks(&cursor);
    line->depth = (uint32_t)(MAX(cursor.at - margin, 1) - 1) / INDENT_PER_CALL;
    if (take_char(&cursor, '}')) {
        line->kind = LINE_RETURN;
        line->name = take_text(&cursor, TEXT(" /* ")) ? take_function(&cursor) : (struct text){0};
        if (take_char(&cursor, '=')) /* That was "ret=". */
            line->name = (struct text){0};
        take_text(&cursor, TEXT(" */"));
        line->has_unkept |= cursor.at < cursor.end;
        return true;
    }
    line->name = take_function(&cursor);
    if (!line->name.length || !take_char(&cursor, '('))
        return false;
    line->has_unkept |= cursor_rest(cursor).length > sizeof ") {" - 1;
    line->kind = memchr(cursor.at, '{', cursor_rest(cursor).length) ? LINE_CALL : LINE_LEAF;
    return line->kind == LINE_CALL || skip_past(&cursor, TEXT(");"));
}

static bool find_hex(struct cursor cursor, struct text key, uint64_t *value) {
    return skip_past(&cursor, key) && take_hex(&cursor, value);
}

/* `report -N` prints "<-- NAME (DEPTH) (start: HEX  end: HEX)", and `report -R` prints
 * "func=NAME depth=DEPTH calltime=HEX rettime=HEX". */
static bool parse_fields(struct cursor cursor, struct ftrace_line *line, bool keyed) {
    int64_t depth;
    uint64_t start, end;
    line->name = take_function(&cursor);
    if (!skip_past(&cursor, keyed ? TEXT(" depth=") : TEXT(" (")) || !take_int(&cursor, &depth))
        return false;
    line->depth = (uint32_t)depth;
    const bool timed = find_hex(cursor, keyed ? TEXT(" calltime=") : TEXT("start: "), &start) &&
                       find_hex(cursor, keyed ? TEXT(" rettime=") : TEXT("end: "), &end);
    line->value = timed ? (int64_t)(end - start) : -1;
    return line->name.length > 0;
}

bool calls_parse_event(struct cursor cursor, struct ftrace_line *line) {
    const struct text event = line->name;
    const bool keyed = take_text(&cursor, TEXT("func="));
    bool ok;
    if (keyed || take_text(&cursor, TEXT("--> ")) || take_text(&cursor, TEXT("<-- "))) {
        ok = parse_fields(cursor, line, keyed);
    } else {
        struct text rest = cursor_rest(cursor);
        ok = calls_parse_duration(text_take_until(&rest, '|'), &line->value) &&
             calls_parse_call(cursor_of(rest), line);
    }
    if (!ok)
        line->name = event;
    return ok;
}
