/* Splits the body of an event into arguments. "key=value key=value" gives one for each key: a value runs up
 * to the next key, and is a number if it reads as one. Whatever comes before the first key is "text". */
#include "import/ftrace/arguments.h"

#include "base/decimal.h"
#include "import/ftrace/cursor.h"

static bool parse_hex(struct text text, int64_t *value) {
    struct cursor cursor = cursor_of(text);
    uint64_t bits;
    if (!text_starts_with(text, TEXT("0x")) || !take_hex(&cursor, &bits) || cursor.at != cursor.end)
        return false;
    *value = (int64_t)bits;
    return true;
}

static enum arg_type read_value(struct text text, int64_t *bits) {
    struct cursor cursor = cursor_of(text);
    uint64_t large;
    double real;
    if (take_int(&cursor, bits) && cursor.at == cursor.end)
        return ARG_INT;
    if (cursor.at == text.data)
        return ARG_STRING;
    if (parse_hex(text, bits))
        return ARG_POINTER;
    if (cursor.at == cursor.end && decimal_to_int(text, bits))
        return ARG_INT;
    if (cursor.at == cursor.end && decimal_to_uint(text, &large)) {
        *bits = (int64_t)large;
        return ARG_UINT;
    }
    if (!take_char(&cursor, '.') || !decimal_to_real(text, &real))
        return ARG_STRING;
    *bits = cell_of_real(real);
    return ARG_REAL;
}

static bool is_separator(char c) {
    return is_blank(c) || c == ',';
}

static struct text trim_separators(const char *first, const char *end) {
    while (end > first && is_separator(end[-1]))
        end--;
    return text_between(first, end);
}

/* Finds the next word that follows a separator, or starts the body, and has an equals sign after it. */
static bool take_key(const char *body, struct cursor *cursor, struct text *key) {
    const char *value = cursor->at;
    for (const char *equals; (equals = memchr(cursor->at, '=', cursor_rest(*cursor).length));) {
        cursor->at = equals + 1;
        const char *first = equals;
        while (first > value && is_word_char(first[-1]))
            first--;
        if (first < equals && !is_digit(*first) && (first == body || is_separator(first[-1]))) {
            *key = text_between(first, equals);
            return true;
        }
    }
    return false;
}

bool arguments_split(struct text body, argument_list *list) {
    struct cursor cursor = cursor_of(body);
    struct text key = TEXT("text"), next_key = {0};
    for (bool more = body.length > 0; more; key = next_key) {
        const char *first = cursor.at;
        more = take_key(body.data, &cursor, &next_key);
        const struct text value =
            more ? trim_separators(first, next_key.data) : text_between(first, cursor.end);
        struct argument argument = {.key = key, .text = value};
        argument.type = read_value(value, &argument.bits);
        if ((first > body.data || value.length) && !vec_push(list, argument))
            return false;
    }
    return true;
}
