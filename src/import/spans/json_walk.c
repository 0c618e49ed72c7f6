/* Outside the arrays of spans, the walk takes brackets as they come and goes by the names of members alone.
 * It keeps no stack, so a piece of the file can be decoded before those in front of it. */
#include "import/spans/json_walk.h"

struct span_walker {
    struct span_decoder *decoder;
    const struct span_dialect *dialect;
    enum span_place place;
    bool last;
};

/* The batch at some moment, to go back to. */
struct span_checkpoint {
    size_t items, args, unescaped;
    struct span_skips skips;
};

static struct span_checkpoint checkpoint_of(const struct span_decoder *decoder) {
    const struct span_batch *batch = &decoder->batch;
    return (struct span_checkpoint){batch->items.count, batch->args.count, decoder->json.unescaped.length,
                                    batch->skips};
}

static void go_back(struct span_decoder *decoder, const struct span_checkpoint *checkpoint) {
    decoder->batch.items.count = checkpoint->items;
    decoder->batch.args.count = checkpoint->args;
    decoder->batch.skips = checkpoint->skips;
    decoder->json.unescaped.length = checkpoint->unescaped;
}

static const struct span_member *member_of(const struct span_dialect *dialect, struct text key) {
    for (const struct span_member *member = dialect->members; member->key; member++)
        if (text_equal(key, text_of(member->key)))
            return member;
    return NULL;
}

/* Reads `"key":`, and fails if the text ends before the value. */
static const char *take_key(struct span_walker *walker, const char *at, const struct span_member **member) {
    struct span_decoder *decoder = walker->decoder;
    struct text key;
    if (!(at = parse_key(&decoder->json, at, &key, SPAN_SIMD)))
        return NULL;
    *member = member_of(walker->dialect, decoder->snake_case ? span_camel_case(decoder, key) : key);
    return at < decoder->json.end ? at : parse_fail(&decoder->json, at, "expected a value");
}

static const char *take_member(struct span_walker *walker, const char *at) {
    struct span_decoder *decoder = walker->decoder;
    const struct span_member *member;
    if (!(at = take_key(walker, at, &member)))
        return NULL;
    if (member && member->role == MEMBER_HOLDS_MORE && (*at == '{' || *at == '['))
        return at;
    if (member && member->role == MEMBER_HOLDS_SPANS && *at == '[') {
        walker->place = AMONG_SPANS;
        return at + 1;
    }
    if (member && member->role == MEMBER_DECODED)
        return member->decode(decoder, at);
    const bool is_word = *at != '{' && *at != '[' && *at != '"';
    decoder->batch.skips.other_signals += member && member->role == MEMBER_OTHER_SIGNAL;
    at = member && member->role >= MEMBER_OTHER_SIGNAL ? parse_value(&decoder->json, at, ATOM_NONE, 0)
                                                       : span_skip(decoder, at);
    return is_word && at == decoder->json.end ? parse_fail(&decoder->json, at, "expected ',' or '}'") : at;
}

static const char *step_around(struct span_walker *walker, const char *at) {
    if (*at == '"')
        return take_member(walker, at);
    if (*at == '{' || *at == '}')
        span_batch_mark(&walker->decoder->batch, *at == '{' ? ITEM_OPEN : ITEM_CLOSE);
    else if (*at != '[' && *at != ']')
        return parse_fail(&walker->decoder->json, at, "expected a name in quotes, or a bracket");
    return at + 1;
}

static const char *step_among(struct span_walker *walker, const char *at) {
    if (LIKELY(*at == '{'))
        return walker->dialect->decode_span(walker->decoder, at);
    if (*at != ']')
        return parse_fail(&walker->decoder->json, at, "expected a span");
    walker->place = AROUND_SPANS;
    return at + 1;
}

/* Whether a whole span begins here. One that is the value of a member is only a copy, in a reference. */
static bool is_span(struct span_walker *walker, const char *at) {
    struct span_batch *batch = &walker->decoder->batch;
    const size_t place = batch->items.count;
    const char *end = walker->dialect->decode_span(walker->decoder, at);
    if (!end || batch->failed || batch->items.items[place].ts <= 0)
        return false;
    end = skip_space(end);
    if (end >= walker->decoder->json.end)
        parse_fail(&walker->decoder->json, end, "expected ',' or ']'");
    return *end == ',' || *end == ']';
}

/* Goes on at the next span, or at a member that ends the damaged spans' service or scope. Going on at the
 * next span alone could give that span to the wrong service. */
static const char *step_after_damage(struct span_walker *walker, const char *at) {
    struct span_decoder *decoder = walker->decoder;
    const struct span_checkpoint before = checkpoint_of(decoder);
    const struct span_member *member = NULL;
    decoder->json.probing = true;
    const bool at_span = *at == '{' && is_span(walker, at);
    const char *value = *at == '"' ? take_key(walker, at, &member) : NULL;
    decoder->json.probing = false;
    go_back(decoder, &before);
    if (decoder->json.error_at && decoder->json.error_at >= decoder->json.end && !walker->last)
        return NULL;
    decoder->json.error_at = NULL;
    if (at_span) {
        walker->place = AMONG_SPANS;
        return at;
    }
    if (!value || !member || member->closed_objects < 0 || (*value != '{' && *value != '['))
        return at + 1;
    for (int i = 0; i < member->closed_objects; i++)
        span_batch_mark(&decoder->batch, ITEM_CLOSE);
    if (member->closed_objects)
        span_batch_mark(&decoder->batch, ITEM_OPEN);
    walker->place = AROUND_SPANS;
    return at;
}

static const char *pass_comment(struct span_walker *walker, const char *at) {
    struct json_parser *json = &walker->decoder->json;
    const size_t left = (size_t)(json->end - at), length = scan_comment((struct text){at, left});
    if (length > left && walker->last && at[1] == '/')
        return json->end;
    return length && length <= left ? at + length
                                    : parse_fail(json, length ? json->end : at, "expected a comment");
}

size_t span_walk(struct span_decoder *decoder, const struct span_dialect *dialect, struct text text,
                 enum span_place *place, bool last) {
    struct span_walker walker = {decoder, dialect, *place, last};
    struct json_parser *json = &decoder->json;
    const char *at = text.data;
    json_parser_begin(json, text);
    for (span_batch_reset(&decoder->batch); !decoder->batch.failed && !json->failed;) {
        while (*at == ',' || is_space(*at))
            at++;
        if (at >= json->end)
            break;
        const struct span_checkpoint before = checkpoint_of(decoder);
        const char *next = walker.place == AFTER_DAMAGE  ? step_after_damage(&walker, at)
                           : UNLIKELY(*at == '/')        ? pass_comment(&walker, at)
                           : walker.place == AMONG_SPANS ? step_among(&walker, at)
                                                         : step_around(&walker, at);
        if (UNLIKELY(!next || next > json->end)) {
            if (next)
                parse_fail(json, next, "expected a closing quote");
            go_back(decoder, &before);
            break;
        }
        at = next;
    }
    decoder->batch.failed |= json->failed;
    *place = walker.place;
    return (size_t)(at - text.data);
}

enum span_place span_guess_place(struct text text, size_t brace) {
    const char *quote = skip_space(text.data + brace + 1);
    const struct text rest = {quote, (size_t)(text.data + text.length - quote)};
    if (text_starts_with(rest, TEXT("\"resource")))
        return AROUND_SPANS;
    /* A link begins like a span, but most are the first in their array. */
    while (brace && is_space(text.data[brace - 1]))
        brace--;
    return text_starts_with(rest, TEXT("\"trace")) && (brace == 0 || text.data[brace - 1] == ',')
               ? AMONG_SPANS
               : AFTER_DAMAGE;
}
