/* A comm may hold blanks and digits, so a heading is read outwards from its time, or failing that its event.
 */
#include "import/perf/script_line.h"

#include "base/decimal.h"
#include "import/ftrace/cursor.h"

#define ADDRESS_MAX_DIGITS 16

static bool consists_of(struct text text, const char *characters) {
    for (size_t i = 0; i < text.length; i++)
        if (!text.data[i] || !strchr(characters, text.data[i]))
            return false;
    return text.length > 0;
}

static struct text next_word(struct cursor *cursor) {
    skip_blanks(cursor);
    return take_token(cursor);
}

/* Splits off the last word. */
static struct text last_word(struct text text, struct text *before) {
    text = trim_blanks(text);
    size_t start = text.length;
    while (start > 0 && !is_blank(text.data[start - 1]))
        start--;
    *before = (struct text){text.data, start};
    return (struct text){text.data + start, text.length - start};
}

static bool is_time(struct text word, int64_t *ts) {
    const struct text seconds = {word.data, word.length - 1};
    return text_ends_with(word, TEXT(":")) && consists_of(seconds, "0123456789.") &&
           memchr(word.data, '.', word.length) && decimal_to_scaled(seconds, 9, ts);
}

static bool is_cpu(struct text word, int64_t *cpu) {
    return word.length > 2 && word.data[0] == '[' && text_ends_with(word, TEXT("]")) &&
           decimal_to_int((struct text){word.data + 1, word.length - 2}, cpu);
}

static bool are_ids(struct text word, struct script_heading *heading) {
    const struct text first = text_take_until(&word, '/');
    int64_t pid = -1, tid;
    if (!decimal_to_int(word.length ? word : first, &tid) || (word.length && !decimal_to_int(first, &pid)))
        return false;
    heading->pid = pid;
    heading->tid = tid;
    return true;
}

/* COMM PID/TID [CPU] MODE, where the mode is a few letters such as K or U. */
static void parse_writer(struct text text, struct script_heading *heading) {
    struct text before, earlier;
    struct text word = last_word(text, &before);
    if (consists_of(word, "KUHGgMESp") && consists_of(last_word(before, &earlier), "0123456789[]/-"))
        word = last_word(text = before, &before);
    if (is_cpu(word, &heading->cpu))
        word = last_word(text = before, &before);
    if (are_ids(word, heading))
        text = before;
    if (trim_blanks(text).length)
        heading->comm = trim_blanks(text);
}

/* Without a time, a number before the event is the period if something that tells of the writer precedes it.
 */
static void parse_timeless(struct text text, struct script_heading *heading) {
    struct text before, earlier;
    const struct text word = last_word(text, &before);
    if (consists_of(last_word(before, &earlier), "0123456789[]/-") && decimal_to_int(word, &heading->period))
        text = before;
    parse_writer(text, heading);
}

static void parse_after_time(struct cursor cursor, struct script_heading *heading) {
    struct cursor ahead = cursor;
    struct text word = next_word(&ahead);
    int64_t number;
    if (decimal_to_int(word, &number)) {
        struct cursor after_number = ahead;
        word = next_word(&ahead);
        /* Without an event it may be an address instead, which a symbol follows. */
        if (!word.length || text_ends_with(word, TEXT(":")) || consists_of(word, "0123456789abcdef")) {
            heading->period = number;
            cursor = after_number;
        }
    }
    if (word.length > 1 && text_ends_with(word, TEXT(":")) && !text_starts_with(word, TEXT("PERF_RECORD_"))) {
        heading->event = (struct text){word.data, word.length - 1};
        cursor = ahead;
    }
    heading->rest = trim_blanks(cursor_rest(cursor));
}

bool script_parse_heading(struct text line, struct script_heading *heading) {
    *heading = (struct script_heading){.pid = -1, .tid = -1, .cpu = -1, .period = -1, .rest = TEXT("")};
    struct cursor cursor = cursor_of(line);
    struct text event = {0};
    for (struct text word; (word = next_word(&cursor)).length;) {
        if (is_time(word, &heading->ts)) {
            heading->has_time = true;
            parse_writer(text_between(line.data, word.data), heading);
            parse_after_time(cursor, heading);
            return true;
        }
        if (!event.data && word.length > 1 && text_ends_with(word, TEXT(":")))
            event = word;
    }
    parse_timeless(event.data ? text_between(line.data, event.data) : line, heading);
    if (event.data) {
        heading->event = (struct text){event.data, event.length - 1};
        heading->rest = trim_blanks(text_between(event.data + event.length, line.data + line.length));
    }
    return event.data != NULL;
}

static bool take_suffix(struct text *text, struct text suffix) {
    const bool found = text_ends_with(*text, suffix);
    text->length -= found ? suffix.length : 0;
    return found;
}

/* The binary is in the last parentheses, unless those are a function's parameters. */
static void split_binary(struct text *text, struct script_frame *frame) {
    size_t depth = 0, at = text->length;
    if (!text_ends_with(*text, TEXT(")")))
        return;
    do {
        at--;
        depth += (size_t)(text->data[at] == ')') - (size_t)(text->data[at] == '(');
    } while (at > 0 && depth > 0);
    if (depth > 0 || (at > 0 && !is_blank(text->data[at - 1])))
        return;
    frame->binary = (struct text){text->data + at + 1, text->length - at - 2};
    *text = trim_blanks((struct text){text->data, at});
    take_suffix(&frame->binary, TEXT(" (deleted)"));
    frame->is_inlined = text_equal(frame->binary, TEXT("inlined"));
    if (frame->is_inlined || text_equal(frame->binary, TEXT("[unknown]")))
        frame->binary.length = 0;
}

bool script_parse_frame(struct text line, struct script_frame *frame) {
    struct cursor cursor = cursor_of(line);
    const struct text address = next_word(&cursor);
    if (address.length > ADDRESS_MAX_DIGITS || !consists_of(address, "0123456789abcdef"))
        return false;
    *frame = (struct script_frame){.symbol = trim_blanks(cursor_rest(cursor))};
    for (size_t i = 0; i < address.length; i++)
        frame->address =
            frame->address << 4 |
            (uint64_t)(is_digit(address.data[i]) ? address.data[i] - '0' : address.data[i] - 'a' + 10);
    struct text *symbol = &frame->symbol;
    split_binary(symbol, frame);
    const char *plus = symbol->length ? memrchr(symbol->data, '+', symbol->length) : NULL;
    const struct text offset = plus ? text_between(plus, symbol->data + symbol->length) : TEXT("");
    if (text_starts_with(offset, TEXT("+0x")) &&
        consists_of((struct text){plus + 3, offset.length - 3}, "0123456789abcdef"))
        symbol->length -= offset.length;
    if (text_equal(*symbol, TEXT("[unknown]")))
        symbol->length = 0;
    return true;
}

bool script_parse_source(struct text line, struct text *file, uint32_t *number, bool *is_inlined) {
    line = trim_blanks(line);
    *is_inlined = take_suffix(&line, TEXT(" (inlined)"));
    const char *colon = line.length ? memrchr(line.data, ':', line.length) : NULL;
    int64_t value = 0;
    const bool has_number = colon && decimal_to_int(text_between(colon + 1, line.data + line.length), &value);
    *number = (uint32_t)MIN(MAX(value, 0), UINT32_MAX);
    *file = *number ? text_between(line.data, colon) : (struct text){0};
    return has_number || text_ends_with(line, TEXT("]")); /* Without DWARF: "libc.so.6[2d1b4]". */
}

struct text script_tracepoint_name(struct text event) {
    const struct text system = text_take_until(&event, ':'), name = text_take_until(&event, ':');
    const bool is_modifier = consists_of(name, "ukhIGHpPSDWebR");
    return name.length && !is_modifier && !memchr(system.data, '/', system.length) &&
                   !text_equal(system, TEXT("mem"))
               ? name
               : (struct text){0};
}
