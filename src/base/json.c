/* Writes JSON. The last byte written tells whether a comma is due, so there is no other state. */
#include "base/json.h"

#include <math.h>

static void begin_value(struct buffer *out, const char *name) {
    const char last = out->length ? out->data[out->length - 1] : '\n';
    if (last != '{' && last != '[' && last != '\n')
        buffer_add_char(out, ',');
    if (name) {
        buffer_add_char(out, '"');
        buffer_add_string(out, name);
        buffer_add_text(out, TEXT("\":"));
    }
}

void json_put_open(struct buffer *out, const char *name, char bracket) {
    begin_value(out, name);
    buffer_add_char(out, bracket);
}

void json_put_close(struct buffer *out, char bracket) {
    buffer_add_char(out, bracket);
}

void json_put_null(struct buffer *out, const char *name) {
    begin_value(out, name);
    buffer_add_text(out, TEXT("null"));
}

void json_put_text(struct buffer *out, const char *name, struct text text) {
    if (!text.data) {
        json_put_null(out, name);
        return;
    }
    begin_value(out, name);
    buffer_add_json(out, text);
}

void json_put_int(struct buffer *out, const char *name, int64_t value) {
    if (value == INT64_MIN) {
        json_put_null(out, name);
        return;
    }
    begin_value(out, name);
    buffer_add_int(out, value);
}

void json_put_real(struct buffer *out, const char *name, double value) {
    if (!isfinite(value)) {
        json_put_null(out, name);
        return;
    }
    begin_value(out, name);
    buffer_add_real(out, value);
}

void json_put_bool(struct buffer *out, const char *name, bool value) {
    begin_value(out, name);
    buffer_add_string(out, value ? "true" : "false");
}
