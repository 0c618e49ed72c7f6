/* Jaeger's JSON, as its server answers and its pages download: traces, each with its spans and then its
 * processes. A process is a resource, tags are attributes, and logs are events. */
#include "base/decimal.h"
#include "import/spans/json_decoder.h"

#define MICROSECOND_DIGITS 3

/* Jaeger's stores keep every value as text, so its type decides. */
static struct arg value_of_tag(struct span_batch *batch, struct text type, struct text value, bool quoted) {
    const bool says_nothing = !quoted && !type.length;
    int64_t integer;
    double real;
    if (!value.data)
        return (struct arg){.type = ARG_NULL};
    if ((says_nothing || text_equal(type, TEXT("int64"))) && decimal_to_int(value, &integer))
        return (struct arg){.type = ARG_INT, .bits = integer};
    if ((says_nothing || text_equal(type, TEXT("float64"))) && decimal_to_real(value, &real))
        return (struct arg){.type = ARG_REAL, .bits = cell_of_real(real)};
    if (says_nothing || text_equal(type, TEXT("bool")))
        return (struct arg){.type = ARG_BOOL, .bits = text_equal(value, TEXT("true"))};
    return (struct arg){.type = ARG_STRING,
                        .bits = text_equal(type, TEXT("binary"))
                                    ? span_batch_hex_of_base64(batch, value)
                                    : atoms_intern(&batch->atoms, ATOM_STRING, value)};
}

/* Two tags mean more than their value. */
static void note_tag(struct span_item *item, struct text name, struct text value, struct arg arg) {
    if (item->type == ITEM_EVENT && arg.type == ARG_STRING &&
        (text_equal(name, TEXT("event")) || (text_equal(name, TEXT("message")) && !item->texts[SPAN_NAME])))
        item->texts[SPAN_NAME] = (uint32_t)arg.bits;
    if (text_equal(name, TEXT("span.kind")))
        for (int kind = SPAN_INTERNAL; kind < SPAN_KIND_COUNT; kind++)
            if (text_equal(value, text_of(span_kind_name((enum span_kind)kind))))
                item->kind = (uint8_t)kind;
}

static const char *decode_tag(struct span_decoder *decoder, const char *at, struct span_item *item) {
    struct span_batch *batch = &decoder->batch;
    struct text key, name = {0}, type = {0}, value = {0};
    bool quoted = false;
    for (at++; span_next_member(decoder, &at, &key);) {
        struct text *wanted = SPAN_KEY_IS("key")     ? &name
                              : SPAN_KEY_IS("type")  ? &type
                              : SPAN_KEY_IS("value") ? &value
                                                     : NULL;
        quoted |= wanted == &value && *at == '"';
        at = wanted && *at != '{' && *at != '[' ? parse_as_text(&decoder->json, at, wanted)
                                                : span_skip(decoder, at);
    }
    batch->skips.fields += !name.data;
    if (!at || !name.data)
        return at;
    const struct arg arg = value_of_tag(batch, type, value, quoted);
    span_batch_add_arg(batch, atoms_intern(&batch->atoms, ATOM_KEY, name), arg.type, arg.bits);
    note_tag(item, name, value, arg);
    return at;
}

static const char *decode_tags(struct span_decoder *decoder, const char *at, struct span_item *item) {
    if (*at != '[')
        return span_skip(decoder, at);
    item->first_arg = (uint32_t)decoder->batch.args.count;
    for (at++; span_next_element(decoder, &at);)
        at = *at == '{' ? decode_tag(decoder, at, item) : span_skip(decoder, at);
    item->arg_count = (uint32_t)decoder->batch.args.count - item->first_arg;
    return at;
}

static const char *decode_process(struct span_decoder *decoder, const char *at, uint32_t resource_key) {
    if (*at != '{')
        return span_skip(decoder, at);
    struct span_batch *batch = &decoder->batch;
    struct span_item resource = {.type = ITEM_RESOURCE, .first_arg = (uint32_t)batch->args.count};
    uint32_t service = ATOM_NONE;
    struct text key;
    for (at++; span_next_member(decoder, &at, &key);)
        at = SPAN_KEY_IS("serviceName") ? span_decode_text(decoder, at, &service)
             : SPAN_KEY_IS("tags")      ? decode_tags(decoder, at, &resource)
                                        : span_skip(decoder, at);
    if (service)
        span_batch_add_arg(batch, span_batch_key(batch, ATOM_NONE, "service.name"), ARG_STRING, service);
    resource.arg_count = (uint32_t)batch->args.count - resource.first_arg;
    resource.texts[SPAN_RESOURCE_KEY] = resource_key;
    span_batch_add(batch, &resource);
    return at;
}

static const char *decode_processes(struct span_decoder *decoder, const char *at) {
    if (*at != '{')
        return span_skip(decoder, at);
    struct text key;
    for (at++; span_next_member(decoder, &at, &key);)
        at = decode_process(decoder, at, span_batch_string(&decoder->batch, key));
    return at;
}

static const char *decode_log(struct span_decoder *decoder, const char *at) {
    struct span_item event = {.type = ITEM_EVENT};
    struct text key;
    for (at++; span_next_member(decoder, &at, &key);)
        at = SPAN_KEY_IS("timestamp") ? span_decode_number(decoder, at, MICROSECOND_DIGITS, &event.ts)
             : SPAN_KEY_IS("fields")  ? decode_tags(decoder, at, &event)
                                      : span_skip(decoder, at);
    if (!event.texts[SPAN_NAME])
        event.texts[SPAN_NAME] = span_batch_string(&decoder->batch, TEXT("log"));
    span_batch_add(&decoder->batch, &event);
    return at;
}

static const char *decode_logs(struct span_decoder *decoder, const char *at) {
    if (*at != '[')
        return span_skip(decoder, at);
    for (at++; span_next_element(decoder, &at);)
        at = *at == '{' ? decode_log(decoder, at) : span_skip(decoder, at);
    return at;
}

/* The first CHILD_OF within the span's trace is its parent. Every other reference is a link. */
static const char *decode_reference(struct span_decoder *decoder, const char *at, struct span_item *span,
                                    uint64_t *links) {
    struct span_item link = {.first_arg = (uint32_t)decoder->batch.args.count};
    struct text key, type = TEXT("CHILD_OF");
    for (at++; span_next_member(decoder, &at, &key);)
        at = SPAN_KEY_IS("refType")   ? parse_as_text(&decoder->json, at, &type)
             : SPAN_KEY_IS("traceID") ? span_decode_id(decoder, at, &link.texts[SPAN_TRACE_ID])
             : SPAN_KEY_IS("spanID")  ? span_decode_id(decoder, at, &link.texts[SPAN_SPAN_ID])
                                      : span_skip(decoder, at);
    const uint32_t trace = link.texts[SPAN_TRACE_ID], own_trace = span->texts[SPAN_TRACE_ID];
    const uint32_t parent = span->texts[SPAN_PARENT_ID];
    if (!at)
        return NULL;
    if (text_equal(type, TEXT("CHILD_OF")) && (!trace || !own_trace || trace == own_trace) &&
        (!parent || parent == link.texts[SPAN_SPAN_ID]))
        span->texts[SPAN_PARENT_ID] = link.texts[SPAN_SPAN_ID];
    else
        span_batch_add_link(&decoder->batch, &link, span_batch_link_path(&decoder->batch, (*links)++));
    return at;
}

static const char *decode_references(struct span_decoder *decoder, const char *at, struct span_item *span) {
    if (*at != '[')
        return span_skip(decoder, at);
    uint64_t links = 0;
    for (at++; span_next_element(decoder, &at);)
        at = *at == '{' ? decode_reference(decoder, at, span, &links) : span_skip(decoder, at);
    return at;
}

static const char *decode_span_member(struct span_decoder *decoder, const char *at, struct text key,
                                      struct span_item *span) {
    if (SPAN_KEY_IS("traceID"))
        return span_decode_id(decoder, at, &span->texts[SPAN_TRACE_ID]);
    if (SPAN_KEY_IS("spanID"))
        return span_decode_id(decoder, at, &span->texts[SPAN_SPAN_ID]);
    if (SPAN_KEY_IS("parentSpanID") && !span->texts[SPAN_PARENT_ID])
        return span_decode_id(decoder, at, &span->texts[SPAN_PARENT_ID]);
    if (SPAN_KEY_IS("operationName"))
        return span_decode_text(decoder, at, &span->texts[SPAN_NAME]);
    if (SPAN_KEY_IS("references"))
        return decode_references(decoder, at, span);
    if (SPAN_KEY_IS("startTime"))
        return span_decode_number(decoder, at, MICROSECOND_DIGITS, &span->ts);
    if (SPAN_KEY_IS("duration")) /* decode_span adds the start. */
        return span_decode_number(decoder, at, MICROSECOND_DIGITS, &span->end_ts);
    if (SPAN_KEY_IS("tags"))
        return decode_tags(decoder, at, span);
    if (SPAN_KEY_IS("flags"))
        return span_decode_number(decoder, at, 0, &span->flags);
    if (SPAN_KEY_IS("logs"))
        return decode_logs(decoder, at);
    if (SPAN_KEY_IS("processID"))
        return span_decode_text(decoder, at, &span->texts[SPAN_RESOURCE_KEY]);
    return SPAN_KEY_IS("process") ? decode_process(decoder, at, ATOM_NONE) : span_skip(decoder, at);
}

static const char *decode_span(struct span_decoder *decoder, const char *at) {
    /* A negative duration is written as a number near 2^64, which does not fit and leaves this in place. */
    struct span_item span = {.end_ts = -1, .offset = (uint32_t)(at - decoder->json.text)};
    const size_t place = span_begin(decoder);
    struct text key;
    for (at++; span_next_member(decoder, &at, &key);)
        at = decode_span_member(decoder, at, key, &span);
    if (__builtin_add_overflow(span.ts, span.end_ts, &span.end_ts))
        span.end_ts = INT64_MAX;
    span_end(decoder, place, &span);
    return at;
}

static const struct span_member members[] = {
    {"data", MEMBER_HOLDS_MORE, -1, NULL},
    {"spans", MEMBER_HOLDS_SPANS, 1, NULL},
    {"processes", MEMBER_DECODED, 0, decode_processes},
    {"traceID", MEMBER_OF_NO_USE, -1, NULL},
    {"total", MEMBER_OF_NO_USE, -1, NULL},
    {"limit", MEMBER_OF_NO_USE, -1, NULL},
    {"offset", MEMBER_OF_NO_USE, -1, NULL},
    {0},
};

const struct span_dialect jaeger_dialect = {false, decode_span, members};
