/* The tokens that are rare enough to be read out of line. */
#include "import/json/scan.h"

#define NOT_HEX UINT32_MAX

const char *scan_word(const char *at) {
    while ((unsigned char)((*at | 0x20) - 'a') < 26 || (unsigned char)(*at - '0') < 10 || *at == '-' ||
           *at == '+' || *at == '.' || *at == '(' || *at == ')')
        at++;
    return at;
}

size_t scan_comment(struct text text) {
    if (!text_starts_with(text, TEXT("/")) || (text.length > 1 && text.data[1] != '/' && text.data[1] != '*'))
        return 0;
    for (size_t at = 2; at < text.length; at++) {
        const char c = text.data[at];
        if (text.data[1] == '/' ? c == '\n' || c == '\r' : c == '/' && at > 2 && text.data[at - 1] == '*')
            return at + 1;
    }
    return text.length + 1;
}

size_t scan_next_token(struct text text, size_t at) {
    for (size_t passed = 1; passed && at < text.length; at += passed)
        passed = is_space(text.data[at]) ? 1 : scan_comment((struct text){text.data + at, text.length - at});
    return MIN(at, text.length);
}

/* The unit that a "\uXXXX" gives. */
static uint32_t utf16_unit(const char *at) {
    if (at[0] != '\\' || at[1] != 'u')
        return NOT_HEX;
    uint32_t unit = 0;
    for (int i = 2; i < 6; i++) {
        const uint32_t digit = (unsigned char)(at[i] - '0'), letter = (unsigned char)((at[i] | 0x20) - 'a');
        if (digit >= 10 && letter >= 6)
            return NOT_HEX;
        unit = unit << 4 | (digit < 10 ? digit : letter + 10);
    }
    return unit;
}

const char *scan_escape(const char *at, struct buffer *out) {
    static const char letters[] = "\"\\/'bfnrt", meanings[] = "\"\\/'\b\f\n\r\t";
    const char *letter = memchr(letters, at[1], sizeof letters - 1);
    if (letter) {
        buffer_add_char(out, meanings[letter - letters]);
        return at + 2;
    }
    const uint32_t unit = utf16_unit(at);
    if (unit == NOT_HEX) {
        buffer_add_char(out, '\\');
        return at + 1;
    }
    const uint32_t low = unit >= 0xd800 && unit < 0xdc00 ? utf16_unit(at + 6) : NOT_HEX;
    if (low < 0xdc00 || low > 0xdfff) {
        buffer_add_code_point(out, unit);
        return at + 6;
    }
    buffer_add_code_point(out, 0x10000 + ((unit - 0xd800) << 10) + (low - 0xdc00));
    return at + 12;
}
