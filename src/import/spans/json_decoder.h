/* What the decoders of OTLP's JSON and of Jaeger's share. As in import/json/values.h, a function takes the
 * position of a value in padded text, and returns the position after it, or NULL after noting the error. */
#ifndef IMPORT_SPANS_JSON_DECODER_H
#define IMPORT_SPANS_JSON_DECODER_H

#include "import/json/values.h"
#include "import/spans/batch.h"

/* Vector code that every processor of the architecture has. Strings here are short, so wider gains little. */
#if defined(__x86_64__)
#define SPAN_SIMD SIMD_SSE2
#elif defined(__aarch64__)
#define SPAN_SIMD SIMD_NEON
#else
#define SPAN_SIMD SIMD_PORTABLE
#endif

#define SPAN_KEY_MAX_BYTES 40

/* Start it zeroed, but for snake_case. */
struct span_decoder {
    struct json_parser json; /* For its errors and its unescaped strings. */
    struct span_batch batch;
    bool snake_case; /* Members are spelled as in the .proto files: "trace_id". */
    char camel_key[SPAN_KEY_MAX_BYTES];
};

typedef const char *span_value_decoder(struct span_decoder *decoder, const char *at);

/* A member outside the spans. */
struct span_member {
    const char *key;
    enum {
        MEMBER_HOLDS_MORE, /* Its value is a layer on the way to the spans. */
        MEMBER_HOLDS_SPANS,
        MEMBER_DECODED,
        MEMBER_OTHER_SIGNAL,
        MEMBER_OF_NO_USE /* It says nothing that the spans do not. */
    } role;
    /* When it is met after damage among spans: how many objects must have closed before it, of which the
     * outermost has been followed by a new one. -1 if it is no sure place to go on from. */
    int closed_objects;
    span_value_decoder *decode;
};

struct span_dialect {
    bool has_scopes;
    span_value_decoder *decode_span;
    const struct span_member *members; /* Ended by one without a key. */
};

extern const struct span_dialect otlp_dialect, jaeger_dialect;

/* Gives a key such as "trace_id" as "traceId". The text lasts until the next call. */
struct text span_camel_case(struct span_decoder *decoder, struct text key);
/* Passes over a value. It is counted, unless it is null or empty. */
const char *span_skip(struct span_decoder *decoder, const char *at);
/* Any scalar as an atom of its text, or ATOM_NONE if that is empty; and the same for an id. */
const char *span_decode_text(struct span_decoder *decoder, const char *at, uint32_t *atom);
const char *span_decode_id(struct span_decoder *decoder, const char *at, uint32_t *atom);
/* A number, in quotes or not, times 10^digits. Anything else leaves *value as it is. */
const char *span_decode_number(struct span_decoder *decoder, const char *at, int digits, int64_t *value);

/* Loops go: for (at++; span_next_member(decoder, &at, &key);) at = ...; and then return at. */
ALWAYS_INLINE bool span_next_in(const char **at, char closing) {
    if (UNLIKELY(!*at))
        return false;
    const char *next = skip_space(*at);
    if (*next == ',')
        next = skip_space(next + 1);
    *at = next + (*next == closing);
    return *next != closing;
}

ALWAYS_INLINE bool span_next_element(struct span_decoder *decoder, const char **at) {
    if (UNLIKELY(*at && *at >= decoder->json.end))
        *at = parse_fail(&decoder->json, *at, "expected ']'");
    return span_next_in(at, ']');
}

ALWAYS_INLINE bool span_next_member(struct span_decoder *decoder, const char **at, struct text *key) {
    if (!span_next_in(at, '}') || UNLIKELY(!(*at = parse_key(&decoder->json, *at, key, SPAN_SIMD))))
        return false;
    if (UNLIKELY(decoder->snake_case))
        *key = span_camel_case(decoder, *key);
    return true;
}

#define SPAN_KEY_IS(literal)                                                                                 \
    (key.length == sizeof(literal) - 1 && !memcmp(key.data, literal, sizeof(literal) - 1))

/* Adds a span before its parts, and returns its place; span_end then fills it in. */
static inline size_t span_begin(struct span_decoder *decoder) {
    span_batch_mark(&decoder->batch, ITEM_SPAN);
    return decoder->batch.items.count - 1;
}

static inline void span_end(struct span_decoder *decoder, size_t place, struct span_item *span) {
    span->type = ITEM_SPAN;
    span->part_count = (uint32_t)(decoder->batch.items.count - place - 1);
    if (!decoder->batch.failed)
        decoder->batch.items.items[place] = *span;
}

#endif
