/* Values of any shape. The recursion is bounded by JSON_MAX_DEPTH. */
#include "import/json/values.h"

#include <math.h>

#include "base/decimal.h"

const char *parse_fail(struct json_parser *parser, const char *at, const char *cause) {
    parser->error_at = at;
    parser->error_cause = cause;
    return NULL;
}

const char *parse_escaped_string(struct json_parser *parser, const char *start, const char *stop,
                                 struct text *string) {
    /* No string grows by being unescaped, so room for the rest of the run keeps earlier ones in place. */
    struct buffer *out = &parser->unescaped;
    *string = (struct text){start, 0};
    if (out->length == 0 &&
        !buffer_reserve(out, (size_t)(parser->end - start) + (size_t)2 * SCAN_PADDING_BYTES)) {
        parser->failed = true;
        return parse_fail(parser, start, "out of memory");
    }
    const size_t first = out->length;
    for (;; stop = find_string_stop(start, parser->simd)) {
        buffer_add(out, start, (size_t)(stop - start));
        if (*stop == '"')
            break;
        start = scan_escape(stop, out);
    }
    memset(out->data + out->length, 0, ATOM_HEAD_BYTES);
    *string = (struct text){out->data + first, out->length - first};
    return stop + 1;
}

static bool word_to_arg(struct text word, struct arg *arg) {
    uint64_t large;
    double real;
    if (decimal_to_int(word, &arg->bits))
        arg->type = ARG_INT;
    else if (decimal_to_uint(word, &large))
        *arg = (struct arg){.type = ARG_UINT, .bits = (int64_t)large};
    else if (text_equal(word, TEXT("true")) || text_equal(word, TEXT("false")))
        *arg = (struct arg){.type = ARG_BOOL, .bits = word.data[0] == 't'};
    else if (text_equal(word, TEXT("null")))
        *arg = (struct arg){.type = ARG_NULL};
    else if (text_equal(word, TEXT("-nan(ind)")) || text_equal(word, TEXT("nan(ind)"))) /* Windows' printf. */
        *arg = (struct arg){.type = ARG_REAL, .bits = cell_of_real(NAN)};
    else if (decimal_to_real(word, &real))
        *arg = (struct arg){.type = ARG_REAL, .bits = cell_of_real(real)};
    else
        return false;
    return true;
}

static const char *parse_word(struct json_parser *parser, const char *at, struct arg *arg) {
    const char *end = scan_word(at);
    if (word_to_arg((struct text){at, (size_t)(end - at)}, arg))
        return end;
    return parse_fail(parser, end >= parser->end ? end : at, "expected a value");
}

static const char *parse_array(struct json_parser *parser, const char *at, uint32_t path, int depth) {
    uint64_t index[ATOM_HEAD_BYTES / 8] = {0};
    for (at = skip_space(at + 1); *at != ']'; index[0]++) {
        const uint32_t element = take_room(parser, path)
                                     ? atoms_intern(&parser->atoms, atom_tag(ATOM_INDEX, path),
                                                    (struct text){(const char *)index, sizeof index[0]})
                                     : ATOM_NONE;
        if (!(at = parse_value(parser, at, element, depth + 1)) || !(at = parse_separator(parser, at, ']')))
            return NULL;
    }
    return at + 1;
}

/* Passes over an object or an array by counting brackets. */
static const char *skip_nested(struct json_parser *parser, const char *at) {
    for (size_t depth = 0; at && at < parser->end;) {
        struct text ignored;
        const char c = *at;
        at = c == '"' ? parse_string(parser, at, &ignored, parser->simd) : at + 1;
        depth += c == '{' || c == '[';
        if ((c == '}' || c == ']') && --depth == 0)
            return at;
    }
    return at ? parse_fail(parser, at, "expected a closing bracket") : NULL;
}

const char *parse_value(struct json_parser *parser, const char *at, uint32_t path, int depth) {
    if (*at == '{' || *at == '[') {
        if (depth >= JSON_MAX_DEPTH) {
            /* Trying each of a million nested braces as an event must not pass over all the rest each time.
             */
            if (parser->probing)
                return parse_fail(parser, at, "values nest too deeply");
            parser->skipped |= path != ATOM_NONE ? ARGS_TOO_DEEP : 0;
            return skip_nested(parser, at);
        }
        return *at == '{' ? parse_object(parser, at, path, depth, parser->simd)
                          : parse_array(parser, at, path, depth);
    }
    struct arg arg = {.type = ARG_STRING};
    if (*at == '"') {
        struct text string;
        at = parse_string(parser, at, &string, parser->simd);
        if (path)
            arg.bits = atoms_intern(&parser->atoms, ATOM_STRING, string);
    } else {
        at = parse_word(parser, at, &arg);
    }
    if (at && path && (depth > 0 || arg.type != ARG_NULL))
        add_arg(parser, path, arg.type, arg.bits);
    return at;
}

const char *parse_as_text(struct json_parser *parser, const char *at, struct text *text) {
    if (*at == '"')
        return parse_string(parser, at, text, parser->simd);
    const char *end = parse_value(parser, at, ATOM_NONE, 0);
    *text = (struct text){at, end ? (size_t)(end - at) : 0};
    if (*at == '{' || *at == '[' || text_equal(*text, TEXT("null")))
        *text = (struct text){NULL, 0};
    return end;
}
