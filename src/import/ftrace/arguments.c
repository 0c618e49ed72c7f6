/* Splits the body of an event into arguments. "key=value key=value" gives one for each key: a value runs up
 * to the next key, and is a number if it reads as one. Whatever comes before the first key is "text". */
#include "base/decimal.h"
#include "import/ftrace/cursor.h"
#include "import/ftrace/events.h"

static uint32_t key_of(struct ftrace_events *events, struct text name) {
    const size_t slot =
        (name.length * 31 + (size_t)(unsigned char)name.data[0] * 7 +
         (size_t)(unsigned char)name.data[name.length / 2] * 3 + (unsigned char)name.data[name.length - 1]) %
        RECENT_KEYS;
    struct recent_key *recent = &events->keys[slot];
    if (recent->name == STRING_NONE || !text_equal(model_string_text(events->model, recent->name), name)) {
        recent->name = model_string(events->model, name);
        recent->key = model_arg_key(events->model, recent->name);
    }
    return recent->key;
}

static bool parse_hex(struct text text, int64_t *value) {
    struct cursor cursor = cursor_of(text);
    if (!take_text(&cursor, TEXT("0x")) || text.length < 3 || text.length > 18)
        return false;
    uint64_t sum = 0;
    for (; cursor.at < cursor.end; cursor.at++) {
        const unsigned letter = (unsigned)((*cursor.at | 0x20) - 'a');
        if (!is_digit(*cursor.at) && letter >= 6)
            return false;
        sum = sum << 4 | (is_digit(*cursor.at) ? (unsigned)(*cursor.at - '0') : letter + 10);
    }
    *value = (int64_t)sum;
    return true;
}

static struct arg typed_value(struct model *model, struct text text) {
    struct cursor cursor = cursor_of(text);
    int64_t integer;
    uint64_t large;
    double real;
    if (take_int(&cursor, &integer) && cursor.at == cursor.end)
        return (struct arg){.type = ARG_INT, .bits = integer};
    if (cursor.at > text.data) {
        if (parse_hex(text, &integer))
            return (struct arg){.type = ARG_POINTER, .bits = integer};
        if (decimal_to_int(text, &integer))
            return (struct arg){.type = ARG_INT, .bits = integer};
        if (decimal_to_uint(text, &large))
            return (struct arg){.type = ARG_UINT, .bits = (int64_t)large};
        if (take_char(&cursor, '.') && decimal_to_real(text, &real))
            return (struct arg){.type = ARG_REAL, .bits = cell_of_real(real)};
    }
    return (struct arg){.type = ARG_STRING, .bits = model_string(model, text)};
}

static void add_argument(struct ftrace_events *events, struct text key, struct text value) {
    struct arg arg = typed_value(events->model, value);
    arg.key = key_of(events, key);
    model_require(events->model, vec_push(&events->args, arg));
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
    while (cursor->at < cursor->end) {
        const char *equals = cursor->at++;
        if (*equals != '=')
            continue;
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

uint32_t ftrace_arguments(struct ftrace_events *events, struct text body) {
    struct cursor cursor = cursor_of(body);
    struct text key = TEXT("text"), next_key = {0};
    events->args.count = 0;
    for (bool more = body.length > 0; more; key = next_key) {
        const char *first = cursor.at;
        more = take_key(body.data, &cursor, &next_key);
        const struct text value =
            more ? trim_separators(first, next_key.data) : text_between(first, cursor.end);
        if (first > body.data || value.length)
            add_argument(events, key, value);
    }
    return model_arg_set(events->model, events->args.items, events->args.count);
}
