/* Text: views, a growing buffer, UTF-8, and the escapes that keep a trace's text inert. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include <string.h>

#include "base/error.h"
#include "base/mem.h"

/* Bytes that belong to someone else. `data` is NULL for no text at all. */
struct text {
    const char *data;
    size_t length;
};

#define TEXT(literal) ((struct text){"" literal, sizeof(literal) - 1})

static inline struct text text_of(const char *string) {
    return (struct text){string, string ? strlen(string) : 0};
}

static inline bool text_equal(struct text a, struct text b) {
    return a.length == b.length && (a.length == 0 || memcmp(a.data, b.data, a.length) == 0);
}

static inline bool text_starts_with(struct text text, struct text prefix) {
    return text.length >= prefix.length && text_equal((struct text){text.data, prefix.length}, prefix);
}

static inline bool text_contains(struct text text, struct text part) {
    return text.data && memmem(text.data, text.length, part.data, part.length);
}

static inline bool text_ends_with(struct text text, struct text suffix) {
    return text.length >= suffix.length && (!suffix.length || memcmp(text.data + text.length - suffix.length,
                                                                     suffix.data, suffix.length) == 0);
}

/* Splits a list: returns the text before the next separator, or all of it, and takes both off *list. */
static inline struct text text_take_until(struct text *list, char separator) {
    if (!list->length)
        return TEXT("");
    const char *end = memchr(list->data, separator, list->length);
    const struct text part = {list->data, end ? (size_t)(end - list->data) : list->length};
    const size_t taken = part.length + (end != NULL);
    *list = (struct text){list->data + taken, list->length - taken};
    return part;
}

/* Orders by bytes, as SQLite does. */
int text_compare(struct text a, struct text b);
bool text_is_utf8(struct text text);
/* What follows the last slash, or all of a path that has none. */
struct text path_last_part(struct text path);
/* Writes two lower-case hexadecimal digits for each byte, and no terminator. Returns the digits. */
struct text text_to_hex(struct text bytes, char *digits);

/* A zeroed buffer is empty. When memory runs out `failed` is set and stays set, so check it once, last. */
struct buffer {
    char *data;
    size_t length, capacity;
    bool failed;
};

bool buffer_grow(struct buffer *buffer, size_t more);

/* Makes room for `more` bytes at data + length, and one after them. */
static inline bool buffer_reserve(struct buffer *buffer, size_t more) {
    return LIKELY(more < buffer->capacity - buffer->length) || buffer_grow(buffer, more);
}

static inline void buffer_add(struct buffer *buffer, const void *data, size_t bytes) {
    if (bytes && buffer_reserve(buffer, bytes)) {
        memcpy(buffer->data + buffer->length, data, bytes);
        buffer->length += bytes;
    }
}

static inline void buffer_add_char(struct buffer *buffer, char c) {
    if (buffer_reserve(buffer, 1))
        buffer->data[buffer->length++] = c;
}

static inline void buffer_add_text(struct buffer *buffer, struct text text) {
    buffer_add(buffer, text.data, text.length);
}

static inline void buffer_add_string(struct buffer *buffer, const char *string) {
    buffer_add(buffer, string, strlen(string));
}

static inline struct text buffer_text(const struct buffer *buffer) {
    return (struct text){buffer->data ? buffer->data : "", buffer->length};
}

void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);
void buffer_add_int(struct buffer *buffer, int64_t value);
/* The fewest digits that read back as the same double, with ".0" if it is whole; or inf, -inf, nan. */
void buffer_add_real(struct buffer *buffer, double value);
/* For people: "812 ns", "1.25 ms", "38.0 s". */
void buffer_add_duration(struct buffer *buffer, int64_t ns);
/* For people: "512 B", "1.25 MB". */
void buffer_add_size(struct buffer *buffer, uint64_t bytes);
void buffer_add_hex(struct buffer *buffer, struct text bytes);
void buffer_add_code_point(struct buffer *buffer, uint32_t code_point);
/* Each byte that is not UTF-8 becomes U+FFFD. */
void buffer_add_utf8(struct buffer *buffer, struct text text);
/* A quoted JSON string, valid whatever the bytes. */
void buffer_add_json(struct buffer *buffer, struct text text);
/* For a terminal: control and direction characters, and bytes that are not UTF-8, become escapes. */
void buffer_add_printable(struct buffer *buffer, struct text text);
/* Terminates the text and returns it; "" after a failure. */
const char *buffer_string(struct buffer *buffer);
void buffer_free(struct buffer *buffer);

#endif
