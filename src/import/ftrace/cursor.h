/* Small steps through one line of text. A step that fails may leave the cursor anywhere in the line. */
#ifndef IMPORT_FTRACE_CURSOR_H
#define IMPORT_FTRACE_CURSOR_H

#include "base/text.h"

/* Any number of this many digits fits an int64_t. */
#define DIGITS_MAX 18

struct cursor {
    const char *at, *end;
};

static inline struct cursor cursor_of(struct text text) {
    return (struct cursor){text.data, text.data + text.length};
}

static inline struct text text_between(const char *first, const char *end) {
    return (struct text){first, (size_t)(end - first)};
}

static inline struct text cursor_rest(struct cursor cursor) {
    return text_between(cursor.at, cursor.end);
}

static inline bool is_digit(char c) {
    return (unsigned)(c - '0') < 10;
}

static inline bool is_blank(char c) {
    return c == ' ' || c == '\t';
}

static inline bool is_word_char(char c) {
    return is_digit(c) || (unsigned)((c | 0x20) - 'a') < 26 || c == '_';
}

ALWAYS_INLINE void skip_blanks(struct cursor *cursor) {
    const char *at = cursor->at;
    while (at < cursor->end && is_blank(*at))
        at++;
    cursor->at = at;
}

/* These two leave the cursor alone when they fail. */
ALWAYS_INLINE bool take_char(struct cursor *cursor, char c) {
    const bool found = cursor->at < cursor->end && *cursor->at == c;
    cursor->at += found;
    return found;
}

ALWAYS_INLINE bool take_text(struct cursor *cursor, struct text text) {
    if ((size_t)(cursor->end - cursor->at) < text.length || memcmp(cursor->at, text.data, text.length) != 0)
        return false;
    cursor->at += text.length;
    return true;
}

ALWAYS_INLINE bool take_digits(struct cursor *cursor, int64_t *value) {
    const char *at = cursor->at;
    uint64_t sum = 0;
    while (at < cursor->end && is_digit(*at))
        sum = sum * 10 + (uint64_t)(*at++ - '0');
    const bool ok = at > cursor->at && at - cursor->at <= DIGITS_MAX;
    cursor->at = at;
    *value = ok ? (int64_t)sum : 0;
    return ok;
}

ALWAYS_INLINE bool take_int(struct cursor *cursor, int64_t *value) {
    const bool negative = take_char(cursor, '-');
    const bool ok = take_digits(cursor, value);
    *value = negative ? -*value : *value;
    return ok;
}

/* With or without "0x". */
static inline bool take_hex(struct cursor *cursor, uint64_t *value) {
    take_text(cursor, TEXT("0x"));
    const char *first = cursor->at;
    for (*value = 0; cursor->at < cursor->end; cursor->at++) {
        const unsigned letter = (unsigned)((*cursor->at | 0x20) - 'a');
        if (!is_digit(*cursor->at) && letter >= 6)
            break;
        *value = *value << 4 | (is_digit(*cursor->at) ? (unsigned)(*cursor->at - '0') : letter + 10);
    }
    return cursor->at > first && cursor->at - first <= 16;
}

/* The text up to the next blank. */
ALWAYS_INLINE struct text take_token(struct cursor *cursor) {
    const char *first = cursor->at, *at = first;
    while (at < cursor->end && !is_blank(*at))
        at++;
    cursor->at = at;
    return text_between(first, at);
}

static inline struct text trim_blanks(struct text text) {
    struct cursor cursor = cursor_of(text);
    skip_blanks(&cursor);
    while (cursor.end > cursor.at && is_blank(cursor.end[-1]))
        cursor.end--;
    return cursor_rest(cursor);
}

/* The first newline, or in text that has none, the first carriage return; or NULL. */
static inline const char *find_line_end(struct text text) {
    const char *newline = text.length ? memchr(text.data, '\n', text.length) : NULL;
    return newline || !text.length ? newline : memchr(text.data, '\r', text.length);
}

/* Moves to just after the next `text`. */
static inline bool skip_past(struct cursor *cursor, struct text text) {
    const char *found = memmem(cursor->at, (size_t)(cursor->end - cursor->at), text.data, text.length);
    if (found)
        cursor->at = found + text.length;
    return found != NULL;
}

#endif
