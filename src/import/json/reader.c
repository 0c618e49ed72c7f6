/* A token lies whole in the window while it is read. */
#include "import/json/reader.h"

#include "base/decimal.h"
#include "import/json/scan.h"

#define WINDOW_BYTES ((size_t)64 << 10)
#define TOKEN_MAX_BYTES ((size_t)256 << 20)

void json_reader_reset(struct json_reader *reader, struct text text, int64_t offset) {
    *reader =
        (struct json_reader){.window = text, .offset = offset, .key = reader->key, .string = reader->string};
}

void json_reader_report(struct json_reader *reader, struct model *model, enum stat_id damage_stat,
                        enum stat_id skipped_stat) {
    model_require(model, !reader->key.failed && !reader->string.failed);
    model_count(model, skipped_stat, reader->skipped);
    if (reader->cause)
        model_warn(model, reader->ran_out && reader->input ? STAT_input_cut_short : damage_stat,
                   json_reader_offset(reader), "%s", reader->cause);
}

void json_reader_free(struct json_reader *reader) {
    buffer_free(&reader->key);
    buffer_free(&reader->string);
}

void json_reader_fail(struct json_reader *reader, const char *cause) {
    if (!reader->cause)
        reader->cause = cause;
}

static void run_out(struct json_reader *reader) {
    reader->ran_out |= !reader->cause;
    json_reader_fail(reader, "the text ends inside a value");
}

static struct text rest_of(const struct json_reader *reader) {
    return (struct text){reader->window.data + reader->at, reader->window.length - reader->at};
}

/* Drops what has been read, and gets more than is left. Returns false if there is no more. */
static bool widen(struct json_reader *reader) {
    const size_t left = reader->window.length - reader->at;
    if (left > TOKEN_MAX_BYTES)
        json_reader_fail(reader, "a value is longer than 256 MiB");
    if (!reader->input || reader->cause)
        return false;
    input_skip(reader->input, reader->at);
    reader->offset = input_offset(reader->input);
    reader->window = input_peek(reader->input, MAX(2 * left, WINDOW_BYTES));
    reader->at = 0;
    return reader->window.length > left;
}

char json_peek(struct json_reader *reader) {
    while (!reader->cause && (reader->at < reader->window.length || widen(reader))) {
        const char c = reader->window.data[reader->at];
        if (is_space(c) || c == ',') {
            reader->at++;
            continue;
        }
        const size_t comment = c == '/' ? scan_comment(rest_of(reader)) : 0;
        if (!comment)
            return c;
        if (comment <= rest_of(reader).length || !widen(reader))
            reader->at += MIN(comment, rest_of(reader).length);
    }
    return 0;
}

/* The length of the string or word that begins the text, or more than there is if it may go on. */
static size_t token_length(struct text text) {
    size_t at = 1;
    if (text.data[0] == '"') {
        while (at < text.length && text.data[at] != '"')
            at += text.data[at] == '\\' ? 2 : 1;
        return at + 1;
    }
    while (at < text.length && !is_space(text.data[at]) && !strchr(",:\"[]{}/", text.data[at]))
        at++;
    return at + (at == text.length);
}

/* As it is written. Its data is NULL after an error. */
static struct text take_token(struct json_reader *reader) {
    size_t length;
    while ((length = token_length(rest_of(reader))) > rest_of(reader).length) {
        if (!widen(reader)) {
            run_out(reader);
            return (struct text){0};
        }
    }
    const struct text token = {reader->window.data + reader->at, length};
    reader->at += length;
    return token;
}

/* The closing quote ends any escape, so none reads beyond the token. */
static struct text unquote(struct text token, struct buffer *out) {
    const char *at = token.data + 1, *end = token.data + token.length - 1;
    out->length = 0;
    for (const char *escape; at < end && (escape = memchr(at, '\\', (size_t)(end - at)));) {
        buffer_add(out, at, (size_t)(escape - at));
        at = scan_escape(escape, out);
    }
    buffer_add(out, at, at < end ? (size_t)(end - at) : 0);
    return buffer_text(out);
}

/* Whether a value begins here. */
static bool expect_value(struct json_reader *reader, char first) {
    if (!first)
        run_out(reader);
    else if (!strchr("\"{[-+.tfnNI", first) && (unsigned char)(first - '0') >= 10)
        json_reader_fail(reader, "expected a value");
    return !reader->cause;
}

void json_ignore(struct json_reader *reader) {
    size_t depth = 0;
    do {
        const char c = json_peek(reader);
        const bool closes = c == '}' || c == ']';
        if (!(depth && (closes || c == ':')) && !expect_value(reader, c))
            return;
        depth += c == '{' || c == '[';
        depth -= closes;
        if (closes || c == ':' || c == '{' || c == '[')
            reader->at++;
        else
            take_token(reader);
    } while (depth);
}

void json_skip(struct json_reader *reader) {
    reader->skipped += json_peek(reader) != 'n';
    json_ignore(reader);
}

static bool enter(struct json_reader *reader, char bracket) {
    const bool found = json_peek(reader) == bracket;
    if (found)
        reader->at++;
    else
        json_skip(reader);
    return found;
}

bool json_enter_object(struct json_reader *reader) {
    return enter(reader, '{');
}

bool json_enter_array(struct json_reader *reader) {
    return enter(reader, '[');
}

static bool goes_on(struct json_reader *reader, char closing) {
    const char c = json_peek(reader);
    if (!c)
        run_out(reader);
    reader->at += c == closing;
    return c && c != closing;
}

bool json_next_element(struct json_reader *reader) {
    return goes_on(reader, ']');
}

bool json_next_member(struct json_reader *reader) {
    if (!goes_on(reader, '}'))
        return false;
    if (json_peek(reader) != '"')
        json_reader_fail(reader, "expected a name in quotes");
    const struct text token = reader->cause ? (struct text){0} : take_token(reader);
    if (!token.data)
        return false;
    unquote(token, &reader->key);
    const char colon = json_peek(reader);
    if (!colon)
        run_out(reader);
    else if (colon != ':')
        json_reader_fail(reader, "expected ':'");
    reader->at += colon == ':';
    return colon == ':';
}

struct text json_take_text(struct json_reader *reader) {
    const char first = json_peek(reader);
    if (!expect_value(reader, first) || first == '{' || first == '[') {
        json_skip(reader);
        return (struct text){0};
    }
    const struct text token = take_token(reader);
    if (!token.data || text_equal(token, TEXT("null")))
        return (struct text){0};
    return first == '"' ? unquote(token, &reader->string) : token;
}

int64_t json_take_scaled(struct json_reader *reader, int digits, int64_t otherwise) {
    const struct text text = json_take_text(reader);
    int64_t value;
    return text.length && decimal_to_scaled(text, digits, &value) ? value : otherwise;
}

double json_take_real(struct json_reader *reader, double otherwise) {
    const struct text text = json_take_text(reader);
    double value;
    return text.length && decimal_to_real(text, &value) ? value : otherwise;
}
