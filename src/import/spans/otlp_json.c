/* OTLP's messages as JSON. Besides what the specification asks for, it takes what protobuf's own JSON
 * printers write: ids in base64, enums by name, and members in snake case. */
#include "base/decimal.h"
#include "import/spans/json_decoder.h"

static const char *decode_pairs(struct span_decoder *decoder, const char *at, uint32_t outer, int depth);
static const char *decode_value(struct span_decoder *decoder, const char *at, uint32_t path, int depth);

/* ---- Attributes ---- */

static const char *decode_array(struct span_decoder *decoder, const char *at, uint32_t path, int depth) {
    if (*at != '[')
        return span_skip(decoder, at);
    uint64_t index = 0;
    for (at++; span_next_element(decoder, &at);)
        at = decode_value(decoder, at, span_batch_index(&decoder->batch, path, index++), depth);
    return at;
}

/* {"values": [...]} */
static const char *decode_list(struct span_decoder *decoder, const char *at, uint32_t path, int depth,
                               bool has_keys) {
    decoder->batch.skips.too_deep += depth >= SPAN_VALUE_MAX_DEPTH;
    if (*at != '{' || depth >= SPAN_VALUE_MAX_DEPTH)
        return span_skip(decoder, at);
    struct text key;
    for (at++; span_next_member(decoder, &at, &key);)
        at = !SPAN_KEY_IS("values") ? span_skip(decoder, at)
             : has_keys             ? decode_pairs(decoder, at, path, depth + 1)
                                    : decode_array(decoder, at, path, depth + 1);
    return at;
}

/* ARG_POINTER stands for bytes. A value that is not of its type is kept as text. */
static const char *decode_scalar(struct span_decoder *decoder, const char *at, uint32_t path,
                                 enum arg_type type) {
    struct span_batch *batch = &decoder->batch;
    struct text text;
    int64_t integer;
    double real;
    if (!(at = parse_as_text(&decoder->json, at, &text)) || !text.data)
        return at;
    if (type == ARG_INT && decimal_to_int(text, &integer))
        span_batch_add_arg(batch, path, ARG_INT, integer);
    else if ((type == ARG_INT || type == ARG_REAL) && decimal_to_real(text, &real))
        span_batch_add_arg(batch, path, ARG_REAL, cell_of_real(real));
    else if (type == ARG_BOOL)
        span_batch_add_arg(batch, path, ARG_BOOL, text_equal(text, TEXT("true")));
    else if (type == ARG_POINTER)
        span_batch_add_arg(batch, path, ARG_STRING, span_batch_hex_of_base64(batch, text));
    else
        span_batch_add_arg(batch, path, ARG_STRING, atoms_intern(&batch->atoms, ATOM_STRING, text));
    return at;
}

static const char *decode_value(struct span_decoder *decoder, const char *at, uint32_t path, int depth) {
    if (*at != '{')
        return span_skip(decoder, at);
    if (*skip_space(at + 1) == '}')
        span_batch_add_arg(&decoder->batch, path, ARG_NULL, 0);
    struct text key;
    for (at++; span_next_member(decoder, &at, &key);)
        at = SPAN_KEY_IS("stringValue")   ? decode_scalar(decoder, at, path, ARG_STRING)
             : SPAN_KEY_IS("intValue")    ? decode_scalar(decoder, at, path, ARG_INT)
             : SPAN_KEY_IS("boolValue")   ? decode_scalar(decoder, at, path, ARG_BOOL)
             : SPAN_KEY_IS("doubleValue") ? decode_scalar(decoder, at, path, ARG_REAL)
             : SPAN_KEY_IS("bytesValue")  ? decode_scalar(decoder, at, path, ARG_POINTER)
             : SPAN_KEY_IS("arrayValue")  ? decode_list(decoder, at, path, depth, false)
             : SPAN_KEY_IS("kvlistValue") ? decode_list(decoder, at, path, depth, true)
                                          : span_skip(decoder, at);
    return at;
}

/* A value that comes before its key is passed over, and decoded afterwards. */
static const char *decode_pair(struct span_decoder *decoder, const char *at, uint32_t outer, int depth) {
    if (*at != '{')
        return span_skip(decoder, at);
    const char *early_value = NULL;
    uint32_t path = ATOM_NONE;
    struct text key, name;
    for (at++; span_next_member(decoder, &at, &key);) {
        if (SPAN_KEY_IS("key") && *at == '"') {
            if ((at = parse_string(&decoder->json, at, &name, SPAN_SIMD)))
                path = atoms_intern(&decoder->batch.atoms, atom_tag(ATOM_KEY, outer), name);
        } else if (!SPAN_KEY_IS("value")) {
            at = span_skip(decoder, at);
        } else if (path) {
            at = decode_value(decoder, at, path, depth);
        } else {
            const size_t unescaped = decoder->json.unescaped.length;
            at = parse_value(&decoder->json, early_value = at, ATOM_NONE, 0);
            decoder->json.unescaped.length = unescaped;
        }
    }
    if (!at || !early_value)
        return at;
    decoder->batch.skips.fields += !path;
    return !path || decode_value(decoder, early_value, path, depth) ? at : NULL;
}

#define FOLLOWS(literal) (memcmp(at, literal, sizeof(literal) - 1) == 0 && (at += sizeof(literal) - 1))

/* Most of a file is pairs spelled exactly so. Returns NULL, having done nothing, for any other. */
ALWAYS_INLINE const char *decode_usual_pair(struct span_batch *batch, const char *at, uint32_t outer) {
    if (!FOLLOWS("{\"key\":\""))
        return NULL;
    const struct text key = {at, (size_t)(find_string_stop(at, SPAN_SIMD) - at)};
    at += key.length;
    struct arg arg = {.type = ARG_STRING};
    uint64_t number;
    if (FOLLOWS("\",\"value\":{\"stringValue\":\"")) {
        const struct text value = {at, (size_t)(find_string_stop(at, SPAN_SIMD) - at)};
        at += value.length;
        if (!FOLLOWS("\"}}"))
            return NULL;
        arg.bits = atoms_intern(&batch->atoms, ATOM_STRING, value);
    } else if (FOLLOWS("\",\"value\":{\"intValue\":\"") && *at != '"') {
        at = scan_digits(at, &number);
        if (!FOLLOWS("\"}}"))
            return NULL;
        arg = (struct arg){.type = ARG_INT, .bits = (int64_t)number};
    } else {
        return NULL;
    }
    span_batch_add_arg(batch, atoms_intern(&batch->atoms, atom_tag(ATOM_KEY, outer), key), arg.type,
                       arg.bits);
    return at;
}

static const char *decode_pairs(struct span_decoder *decoder, const char *at, uint32_t outer, int depth) {
    if (*at != '[')
        return span_skip(decoder, at);
    for (at++; span_next_element(decoder, &at);) {
        const char *after = decode_usual_pair(&decoder->batch, at, outer);
        at = LIKELY(after) ? after : decode_pair(decoder, at, outer, depth);
    }
    return at;
}

static const char *decode_attributes(struct span_decoder *decoder, const char *at, struct span_item *item) {
    item->first_arg = (uint32_t)decoder->batch.args.count;
    at = decode_pairs(decoder, at, ATOM_NONE, 0);
    item->arg_count = (uint32_t)decoder->batch.args.count - item->first_arg;
    return at;
}

/* ---- Spans ---- */

/* Any member that its object has no other use for. */
static const char *decode_other(struct span_decoder *decoder, const char *at, struct text key) {
    int64_t dropped = 0;
    if (!text_starts_with(key, TEXT("dropped")))
        return span_skip(decoder, at);
    at = span_decode_number(decoder, at, 0, &dropped);
    decoder->batch.skips.dropped += (uint32_t)dropped;
    return at;
}

/* By its number or by its name. `names` ends with NULL. */
static const char *decode_enum(struct span_decoder *decoder, const char *at, const char *const *names,
                               uint8_t *value) {
    struct text text = {at, 1};
    if ((unsigned char)(*at - '0') < 10 && ends_member(at[1]))
        at++;
    else if (!(at = parse_as_text(&decoder->json, at, &text)))
        return NULL;
    for (uint8_t i = 0; names[i]; i++)
        if (text.length == 1 ? text.data[0] == '0' + i : text_equal(text, text_of(names[i])))
            *value = i;
    return at;
}

static const char *decode_status(struct span_decoder *decoder, const char *at, struct span_item *span) {
    static const char *const codes[] = {"STATUS_CODE_UNSET", "STATUS_CODE_OK", "STATUS_CODE_ERROR", NULL};
    if (*at != '{')
        return span_skip(decoder, at);
    struct text key;
    for (at++; span_next_member(decoder, &at, &key);)
        at = SPAN_KEY_IS("code")      ? decode_enum(decoder, at, codes, &span->status)
             : SPAN_KEY_IS("message") ? span_decode_text(decoder, at, &span->texts[SPAN_STATUS_MESSAGE])
                                      : span_skip(decoder, at);
    return at;
}

static const char *decode_event(struct span_decoder *decoder, const char *at) {
    struct span_item event = {.type = ITEM_EVENT};
    struct text key;
    for (at++; span_next_member(decoder, &at, &key);)
        at = SPAN_KEY_IS("timeUnixNano") ? span_decode_number(decoder, at, 0, &event.ts)
             : SPAN_KEY_IS("name")       ? span_decode_text(decoder, at, &event.texts[SPAN_NAME])
             : SPAN_KEY_IS("attributes") ? decode_attributes(decoder, at, &event)
                                         : decode_other(decoder, at, key);
    span_batch_add(&decoder->batch, &event);
    return at;
}

static const char *decode_link(struct span_decoder *decoder, const char *at, uint64_t nth) {
    struct span_item link = {.first_arg = (uint32_t)decoder->batch.args.count};
    const uint32_t path = span_batch_link_path(&decoder->batch, nth);
    struct text key;
    for (at++; span_next_member(decoder, &at, &key);)
        at = SPAN_KEY_IS("traceId")      ? span_decode_id(decoder, at, &link.texts[SPAN_TRACE_ID])
             : SPAN_KEY_IS("spanId")     ? span_decode_id(decoder, at, &link.texts[SPAN_SPAN_ID])
             : SPAN_KEY_IS("attributes") ? decode_pairs(decoder, at, path, 0)
                                         : decode_other(decoder, at, key);
    span_batch_add_link(&decoder->batch, &link, path);
    return at;
}

static const char *decode_parts(struct span_decoder *decoder, const char *at, enum span_item_type type) {
    if (*at != '[')
        return span_skip(decoder, at);
    uint64_t links = 0;
    for (at++; span_next_element(decoder, &at);)
        at = *at != '{'           ? span_skip(decoder, at)
             : type == ITEM_EVENT ? decode_event(decoder, at)
                                  : decode_link(decoder, at, links++);
    return at;
}

static const char *decode_span_member(struct span_decoder *decoder, const char *at, struct text key,
                                      struct span_item *span) {
    static const char *const kinds[] = {"SPAN_KIND_UNSPECIFIED",
                                        "SPAN_KIND_INTERNAL",
                                        "SPAN_KIND_SERVER",
                                        "SPAN_KIND_CLIENT",
                                        "SPAN_KIND_PRODUCER",
                                        "SPAN_KIND_CONSUMER",
                                        NULL};
    if (SPAN_KEY_IS("traceId"))
        return span_decode_id(decoder, at, &span->texts[SPAN_TRACE_ID]);
    if (SPAN_KEY_IS("spanId"))
        return span_decode_id(decoder, at, &span->texts[SPAN_SPAN_ID]);
    if (SPAN_KEY_IS("parentSpanId"))
        return span_decode_id(decoder, at, &span->texts[SPAN_PARENT_ID]);
    if (SPAN_KEY_IS("name"))
        return span_decode_text(decoder, at, &span->texts[SPAN_NAME]);
    if (SPAN_KEY_IS("kind"))
        return decode_enum(decoder, at, kinds, &span->kind);
    if (SPAN_KEY_IS("startTimeUnixNano"))
        return span_decode_number(decoder, at, 0, &span->ts);
    if (SPAN_KEY_IS("endTimeUnixNano"))
        return span_decode_number(decoder, at, 0, &span->end_ts);
    if (SPAN_KEY_IS("attributes"))
        return decode_attributes(decoder, at, span);
    if (SPAN_KEY_IS("status"))
        return decode_status(decoder, at, span);
    if (SPAN_KEY_IS("flags"))
        return span_decode_number(decoder, at, 0, &span->flags);
    if (SPAN_KEY_IS("events"))
        return decode_parts(decoder, at, ITEM_EVENT);
    if (SPAN_KEY_IS("links"))
        return decode_parts(decoder, at, ITEM_LINK);
    if (SPAN_KEY_IS("traceState"))
        return span_decode_text(decoder, at, &span->texts[SPAN_TRACE_STATE]);
    return decode_other(decoder, at, key);
}

static const char *decode_span(struct span_decoder *decoder, const char *at) {
    struct span_item span = {.offset = (uint32_t)(at - decoder->json.text)};
    const size_t place = span_begin(decoder);
    struct text key;
    for (at++; span_next_member(decoder, &at, &key);)
        at = decode_span_member(decoder, at, key, &span);
    span_end(decoder, place, &span);
    return at;
}

/* ---- Around the spans ---- */

static const char *decode_resource(struct span_decoder *decoder, const char *at) {
    if (*at != '{')
        return span_skip(decoder, at);
    struct span_item resource = {.type = ITEM_RESOURCE};
    struct text key;
    for (at++; span_next_member(decoder, &at, &key);)
        at = SPAN_KEY_IS("attributes") ? decode_attributes(decoder, at, &resource)
                                       : decode_other(decoder, at, key);
    span_batch_add(&decoder->batch, &resource);
    return at;
}

static const char *decode_scope(struct span_decoder *decoder, const char *at) {
    if (*at != '{')
        return span_skip(decoder, at);
    struct span_item scope = {.type = ITEM_SCOPE};
    struct text key;
    for (at++; span_next_member(decoder, &at, &key);)
        at = SPAN_KEY_IS("name")      ? span_decode_text(decoder, at, &scope.texts[SPAN_SCOPE_NAME])
             : SPAN_KEY_IS("version") ? span_decode_text(decoder, at, &scope.texts[SPAN_SCOPE_VERSION])
                                      : decode_other(decoder, at, key);
    span_batch_add(&decoder->batch, &scope);
    return at;
}

static const struct span_member members[] = {
    {"resourceSpans", MEMBER_HOLDS_MORE, -1, NULL},
    {"resource", MEMBER_DECODED, 2, decode_resource},
    {"scopeSpans", MEMBER_HOLDS_MORE, -1, NULL},
    {"scope", MEMBER_DECODED, 1, decode_scope},
    {"spans", MEMBER_HOLDS_SPANS, -1, NULL},
    /* Their names before OTLP 0.15. */
    {"instrumentationLibrarySpans", MEMBER_HOLDS_MORE, -1, NULL},
    {"instrumentationLibrary", MEMBER_DECODED, 1, decode_scope},
    /* The answers of Tempo's and Jaeger's servers. */
    {"batches", MEMBER_HOLDS_MORE, -1, NULL},
    {"trace", MEMBER_HOLDS_MORE, -1, NULL},
    {"result", MEMBER_HOLDS_MORE, -1, NULL},
    {"resourceMetrics", MEMBER_OTHER_SIGNAL, -1, NULL},
    {"resourceLogs", MEMBER_OTHER_SIGNAL, -1, NULL},
    {0},
};

const struct span_dialect otlp_dialect = {true, decode_span, members};
