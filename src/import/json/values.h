/* Parses JSON's values, for parser.c. Each function takes the position of a token, and returns the position
 * after it, or NULL after noting the error. Trailing commas, nan and inf are accepted. */
#ifndef IMPORT_JSON_VALUES_H
#define IMPORT_JSON_VALUES_H

#include "import/json/parser.h"

const char *parse_fail(struct json_parser *parser, const char *at, const char *cause);
const char *parse_escaped_string(struct json_parser *parser, const char *start, const char *stop,
                                 struct text *string);

/* The text stays valid throughout the run, and is padded enough to intern. */
ALWAYS_INLINE const char *parse_string(struct json_parser *parser, const char *at, struct text *string,
                                       enum simd simd) {
    const char *stop = find_string_stop(at + 1, simd);
    if (UNLIKELY(*stop == '\\')) {
        struct text unescaped; /* Lets the caller's stay in registers. */
        at = parse_escaped_string(parser, at + 1, stop, &unescaped);
        *string = unescaped;
        return at;
    }
    *string = (struct text){at + 1, (size_t)(stop - at - 1)};
    return stop + 1;
}

/* A member's name and its colon. Returns the position of the value. */
ALWAYS_INLINE const char *parse_key(struct json_parser *parser, const char *at, struct text *key,
                                    enum simd simd) {
    if (UNLIKELY(*at != '"'))
        return parse_fail(parser, at, "expected a name in quotes"), NULL;
    if (UNLIKELY(!(at = parse_string(parser, at, key, simd))))
        return NULL;
    at = skip_space(at);
    return LIKELY(*at == ':') ? skip_space(at + 1) : parse_fail(parser, at, "expected ':'");
}

/* After a member or an element. Returns the position of the next, or of the closing bracket. */
ALWAYS_INLINE const char *parse_separator(struct json_parser *parser, const char *at, char closing) {
    at = skip_space(at);
    if (*at == ',')
        return skip_space(at + 1);
    if (LIKELY(*at == closing))
        return at;
    return parse_fail(parser, at, closing == '}' ? "expected ',' or '}'" : "expected ',' or ']'");
}

/* Any value. Its scalars become arguments under `path`; with ATOM_NONE it is only checked. */
const char *parse_value(struct json_parser *parser, const char *at, uint32_t path, int depth);

/* Any value, as text: a string's content or a bare word. Its data is NULL for null, an object or an array. */
const char *parse_as_text(struct json_parser *parser, const char *at, struct text *text);

ALWAYS_INLINE void add_arg(struct json_parser *parser, uint32_t path, enum arg_type type, int64_t bits) {
    if (UNLIKELY(!vec_push(&parser->args, (struct arg){path, type, bits})))
        parser->failed = true;
}

/* Whether the next member or element below `path` is kept. */
ALWAYS_INLINE bool take_room(struct json_parser *parser, uint32_t path) {
    if (path == ATOM_NONE)
        return false;
    if (UNLIKELY(parser->room == 0)) {
        parser->skipped |= ARGS_TOO_MANY;
        return false;
    }
    parser->room--;
    return true;
}

/* An object, with its commonest members read in line. */
ALWAYS_INLINE const char *parse_object(struct json_parser *parser, const char *at, uint32_t path, int depth,
                                       enum simd simd) {
    for (at = skip_space(at + 1); *at != '}';) {
        struct text text;
        if (UNLIKELY(!(at = parse_key(parser, at, &text, simd))))
            return NULL;
        const uint32_t key = take_room(parser, path)
                                 ? atoms_intern(&parser->atoms, atom_tag(ATOM_KEY, path), text)
                                 : ATOM_NONE;
        int64_t integer;
        const char *after;
        if (key && *at == '"') {
            if ((at = parse_string(parser, at, &text, simd)))
                add_arg(parser, key, ARG_STRING, atoms_intern(&parser->atoms, ATOM_STRING, text));
        } else if (key && (after = scan_plain_integer(at, &integer))) {
            add_arg(parser, key, ARG_INT, integer);
            at = after;
        } else {
            at = parse_value(parser, at, key, depth + 1);
        }
        if (UNLIKELY(!at || !(at = parse_separator(parser, at, '}'))))
            return NULL;
    }
    return at + 1;
}

#endif
