#include "db/cells.h"

#include <math.h>

static void add_number(struct buffer *out, struct value value) {
    if (value.type == VALUE_INT)
        buffer_add_int(out, value.integer);
    else if (value.type == VALUE_REAL)
        buffer_add_real(out, value.real);
}

/* Spreadsheets skip spaces before a formula. */
static bool looks_like_formula(struct text text) {
    size_t at = 0;
    while (at < text.length && text.data[at] == ' ')
        at++;
    return at < text.length && text.data[at] && strchr("=+-@\t\r\n", text.data[at]);
}

/* Where a semicolon or a tab separates fields, a formula could start after one. */
static bool needs_quotes(struct text text, bool for_spreadsheet) {
    for (size_t i = 0; i < text.length; i++) {
        const char c = text.data[i];
        if (c == ',' || c == '"' || c == '\n' || c == '\r' || (for_spreadsheet && (c == ';' || c == '\t')))
            return true;
    }
    return false;
}

void cell_add_csv(struct buffer *out, struct value value, bool for_spreadsheet) {
    if (value.type != VALUE_TEXT) {
        add_number(out, value);
        return;
    }
    const bool quoted = needs_quotes(value.text, for_spreadsheet);
    if (quoted)
        buffer_add_char(out, '"');
    if (for_spreadsheet && looks_like_formula(value.text))
        buffer_add_char(out, '\'');
    if (!quoted) {
        buffer_add_text(out, value.text);
        return;
    }
    for (size_t i = 0; i < value.text.length; i++) {
        if (value.text.data[i] == '"')
            buffer_add_char(out, '"');
        buffer_add_char(out, value.text.data[i]);
    }
    buffer_add_char(out, '"');
}

void cell_add_json(struct buffer *out, struct value value) {
    if (value.type == VALUE_TEXT)
        buffer_add_json(out, value.text);
    else if (value.type == VALUE_NULL)
        buffer_add_string(out, "null");
    else if (value.type == VALUE_REAL && isinf(value.real))
        buffer_add_string(out, value.real > 0 ? "9e999" : "-9e999");
    else
        add_number(out, value);
}

void cell_add_printable(struct buffer *out, struct value value) {
    if (value.type == VALUE_TEXT)
        buffer_add_printable(out, value.text);
    else if (value.type == VALUE_NULL)
        buffer_add_string(out, "NULL");
    else
        add_number(out, value);
}
