/* Text buffers, UTF-8 and escapes. */
#include "base/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define REPLACEMENT_CHARACTER 0xfffd
/* From here on a buffer grows in smaller steps: unused room counts against a cap on memory too. */
#define LARGE_BUFFER_BYTES ((size_t)64 << 20)

int text_compare(struct text a, struct text b) {
    const size_t common = MIN(a.length, b.length);
    const int order = common ? memcmp(a.data, b.data, common) : 0;
    return order ? order : (a.length > b.length) - (a.length < b.length);
}

/* The length of the character at `at`, or 0 if the bytes there are not UTF-8. */
static size_t utf8_decode(struct text text, size_t at, uint32_t *code_point) {
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text.data + at;
    *code_point = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    const size_t length = bytes[0] < 0xc0   ? 0
                          : bytes[0] < 0xe0 ? 2
                          : bytes[0] < 0xf0 ? 3
                          : bytes[0] < 0xf8 ? 4
                                            : 0;
    if (length == 0 || length > text.length - at)
        return 0;
    uint32_t code = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    if (code < smallest[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
        return 0;
    *code_point = code;
    return length;
}

bool text_is_utf8(struct text text) {
    uint32_t code;
    for (size_t at = 0, length; at < text.length; at += length)
        if ((length = (unsigned char)text.data[at] < 0x80 ? 1 : utf8_decode(text, at, &code)) == 0)
            return false;
    return true;
}

struct text path_last_part(struct text path) {
    const char *slash = path.length ? memrchr(path.data, '/', path.length) : NULL;
    return slash ? (struct text){slash + 1, path.length - (size_t)(slash + 1 - path.data)} : path;
}

struct text text_to_hex(struct text bytes, char *digits) {
    for (size_t i = 0; i < bytes.length; i++) {
        digits[2 * i] = "0123456789abcdef"[(unsigned char)bytes.data[i] >> 4];
        digits[2 * i + 1] = "0123456789abcdef"[bytes.data[i] & 15];
    }
    return (struct text){digits, 2 * bytes.length};
}

bool buffer_grow(struct buffer *buffer, size_t more) {
    const size_t step = buffer->capacity < LARGE_BUFFER_BYTES ? buffer->capacity : buffer->capacity / 4;
    const size_t capacity = MAX(buffer->length + more + 1, MAX(buffer->capacity + step, 128));
    char *data = more < SIZE_MAX / 4 && !buffer->failed ? mem_resize(buffer->data, capacity, 1) : NULL;
    if (!data) {
        buffer->failed = true;
        return false;
    }
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

void buffer_printf(struct buffer *buffer, const char *format, ...) {
    for (size_t room = 64; buffer_reserve(buffer, room);) {
        const size_t available = buffer->capacity - buffer->length;
        va_list args;
        va_start(args, format);
        const int written = vsnprintf(buffer->data + buffer->length, available, format, args);
        va_end(args);
        if (written < 0) {
            buffer->failed = true;
            return;
        }
        room = (size_t)written;
        if (room < available) {
            buffer->length += room;
            return;
        }
    }
}

void buffer_add_int(struct buffer *buffer, int64_t value) {
    char digits[20];
    size_t at = sizeof digits;
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    do
        digits[--at] = (char)('0' + rest % 10);
    while (rest /= 10);
    if (value < 0)
        digits[--at] = '-';
    buffer_add(buffer, digits + at, sizeof digits - at);
}

void buffer_add_real(struct buffer *buffer, double value) {
    if (!isfinite(value)) {
        buffer_add_string(buffer, isnan(value) ? "nan" : value < 0 ? "-inf" : "inf");
        return;
    }
    if (fabs(value) < 1e15 && value == (double)(int64_t)value) {
        buffer_add_int(buffer, (int64_t)value);
        buffer_add_string(buffer, ".0");
        return;
    }
    char text[40];
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if (strtod(text, NULL) == value)
            break;
    }
    char *comma = strchr(text, ','); /* A host program's locale. */
    if (comma)
        *comma = '.';
    buffer_add_string(buffer, text);
    if (!strpbrk(text, ".e"))
        buffer_add_string(buffer, ".0");
}

/* Three significant digits of the largest unit, each 1000 of the one before. */
static void add_with_unit(struct buffer *buffer, double amount, const char *const *units, size_t unit_count) {
    size_t unit = 0;
    for (; fabs(amount) >= 999.5 && unit + 1 < unit_count; unit++)
        amount /= 1000;
    const int decimals = unit == 0 || fabs(amount) >= 99.95 ? 0 : fabs(amount) >= 9.995 ? 1 : 2;
    buffer_printf(buffer, "%.*f %s", decimals, amount, units[unit]);
}

void buffer_add_duration(struct buffer *buffer, int64_t ns) {
    static const char *const units[] = {"ns", "us", "ms", "s"};
    add_with_unit(buffer, (double)ns, units, COUNT_OF(units));
}

void buffer_add_size(struct buffer *buffer, uint64_t bytes) {
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB"};
    add_with_unit(buffer, (double)bytes, units, COUNT_OF(units));
}

void buffer_add_hex(struct buffer *buffer, struct text bytes) {
    if (buffer_reserve(buffer, 2 * bytes.length))
        buffer->length += text_to_hex(bytes, buffer->data + buffer->length).length;
}

void buffer_add_code_point(struct buffer *buffer, uint32_t code_point) {
    if (code_point > 0x10ffff || (code_point >= 0xd800 && code_point <= 0xdfff))
        code_point = REPLACEMENT_CHARACTER;
    if (code_point < 0x80) {
        buffer_add_char(buffer, (char)code_point);
        return;
    }
    const size_t length = code_point < 0x800 ? 2 : code_point < 0x10000 ? 3 : 4;
    unsigned char bytes[4];
    for (size_t i = length - 1; i > 0; i--, code_point >>= 6)
        bytes[i] = (unsigned char)(0x80 | (code_point & 0x3f));
    bytes[0] = (unsigned char)(0xff00U >> length | code_point);
    buffer_add(buffer, bytes, length);
}

/* Copies the text, but has `escape` write each character that is `special` and each invalid byte. */
ALWAYS_INLINE void add_escaped(struct buffer *buffer, struct text text, bool (*special)(uint32_t code),
                               void (*escape)(struct buffer *buffer, uint32_t code, bool valid)) {
    size_t copied = 0;
    for (size_t at = 0; at < text.length;) {
        uint32_t code = (unsigned char)text.data[at];
        const size_t length = code < 0x80 ? 1 : utf8_decode(text, at, &code);
        if (length && !special(code)) {
            at += length;
            continue;
        }
        buffer_add(buffer, text.data + copied, at - copied);
        escape(buffer, code, length != 0);
        copied = at += MAX(length, 1);
    }
    if (copied < text.length)
        buffer_add(buffer, text.data + copied, text.length - copied);
}

static bool never_special(uint32_t code) {
    (void)code;
    return false;
}

static void escape_as_replacement(struct buffer *buffer, uint32_t code, bool valid) {
    buffer_add_code_point(buffer, valid ? code : REPLACEMENT_CHARACTER);
}

void buffer_add_utf8(struct buffer *buffer, struct text text) {
    add_escaped(buffer, text, never_special, escape_as_replacement);
}

static bool special_in_terminal(uint32_t code) {
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

/* JSON is often printed, so it escapes what a terminal would act on too. */
static bool special_in_json(uint32_t code) {
    return code == '"' || code == '\\' || special_in_terminal(code);
}

static bool add_short_escape(struct buffer *buffer, uint32_t code) {
    static const char characters[] = "\n\r\t\"\\", letters[] = "nrt\"\\";
    const char *found = code && code < 0x80 ? strchr(characters, (int)code) : NULL;
    if (found) {
        buffer_add_char(buffer, '\\');
        buffer_add_char(buffer, letters[found - characters]);
    }
    return found != NULL;
}

static void escape_for_json(struct buffer *buffer, uint32_t code, bool valid) {
    if (!add_short_escape(buffer, code))
        buffer_printf(buffer, "\\u%04" PRIx32, valid ? code : REPLACEMENT_CHARACTER);
}

void buffer_add_json(struct buffer *buffer, struct text text) {
    buffer_add_char(buffer, '"');
    add_escaped(buffer, text, special_in_json, escape_for_json);
    buffer_add_char(buffer, '"');
}

static void escape_for_terminal(struct buffer *buffer, uint32_t code, bool valid) {
    if (!add_short_escape(buffer, code))
        buffer_printf(buffer, valid && code >= 0x80 ? "\\u%04" PRIx32 : "\\x%02" PRIx32, code);
}

void buffer_add_printable(struct buffer *buffer, struct text text) {
    add_escaped(buffer, text, special_in_terminal, escape_for_terminal);
}

const char *buffer_string(struct buffer *buffer) {
    if (buffer->failed || !buffer_reserve(buffer, 0))
        return "";
    buffer->data[buffer->length] = '\0';
    return buffer->data;
}

void buffer_free(struct buffer *buffer) {
    mem_free(buffer->data);
    *buffer = (struct buffer){0};
}
