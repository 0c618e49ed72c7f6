/* A state machine. Each step takes some text or changes the state, or else waits for more text; what it
 * decides never depends on where the pieces were cut. */
#include "import/json/document.h"

#define EVENT_MAX_BYTES ((size_t)256 << 20)
#define KEY_MAX_BYTES 1024
/* How far a first object may reach and still be an event, not the object that holds them all. */
#define LONE_EVENT_BYTES ((size_t)64 << 10)

struct json_step {
    struct json_document *document;
    struct json_parser *parser;
    const char *start, *at, *end;
    bool last;              /* No more text will come. */
    const char *events_key; /* What find_events_key last found, or NULL. */
};

static struct text rest_of(const struct json_step *step) {
    return (struct text){step->at, (size_t)(step->end - step->at)};
}

static int64_t offset_of(const struct json_step *step, const char *at) {
    return step->document->offset + (MIN(at, step->end) - step->start);
}

static void note_damage(struct json_document *document, enum stat_id stat, int64_t offset,
                        const char *cause) {
    model_warn(document->events.model, stat, offset, "%s", cause);
    if (!document->first_damage.cause[0])
        error_set(&document->first_damage, WEFT_ERR_FORMAT, NULL, offset, "%s", cause);
}

static bool lose_track(struct json_step *step, const char *at, const char *cause) {
    note_damage(step->document, STAT_json_syntax_error, offset_of(step, at), cause);
    step->document->state = LOST;
    return true;
}

static bool ran_out(const struct json_step *step) {
    return step->parser->error_at && step->parser->error_at >= step->end;
}

static bool may_wait(const struct json_step *step, size_t limit_bytes) {
    return !step->last && rest_of(step).length < limit_bytes;
}

enum verdict {
    NO,
    YES,
    WAIT
};

static enum verdict event_begins_here(struct json_step *step, size_t limit_bytes) {
    struct json_parser *parser = step->parser;
    json_probe_event(parser, rest_of(step));
    model_require(step->document->events.model, !parser->failed);
    if (parser->events.count)
        return parser->events.items[0].phase ? YES : NO;
    return ran_out(step) && may_wait(step, limit_bytes) ? WAIT : NO;
}

/* Reads `"key":` and the space after it, and sets *value to what follows. */
static enum verdict key_begins_at(const struct json_step *step, const char *at, struct text *key,
                                  const char **value) {
    const char *stop = at < step->end && *at == '"' ? memchr(at + 1, '"', (size_t)(step->end - at)) : at;
    const char *colon = stop > at ? skip_space(stop + 1) : at;
    *value = *colon == ':' && colon > at ? skip_space(colon + 1) : colon;
    if (*value >= step->end)
        return !step->last && (stop < step->end || stop - at <= KEY_MAX_BYTES) ? WAIT : NO;
    *key = (struct text){at + 1, (size_t)(stop - at - 1)};
    return *value > colon && stop - at <= KEY_MAX_BYTES ? YES : NO;
}

static bool enter_events(struct json_step *step, const char *bracket) {
    step->document->in_array = step->document->had_events_array = true;
    step->document->state = IN_EVENTS;
    step->at = bracket + 1;
    return true;
}

static bool step_start(struct json_step *step) {
    struct json_document *document = step->document;
    document->in_object = document->in_array = false;
    if (*step->at == '[')
        return enter_events(step, step->at);
    if (*step->at != '{')
        return lose_track(step, step->at, "expected '[' or '{'");
    const enum verdict is_event = event_begins_here(step, LONE_EVENT_BYTES);
    if (is_event == WAIT)
        return false;
    document->in_object = is_event == NO;
    document->state = document->in_object ? AT_MEMBER : IN_EVENTS;
    step->at += document->in_object;
    return true;
}

/* Whether this value is an array that begins with an event. */
static enum verdict holds_events(const struct json_step *step, const char *value) {
    if (*value != '[')
        return NO;
    struct json_step inside = *step;
    inside.at = skip_space(value + 1);
    if (inside.at >= step->end)
        return step->last ? NO : WAIT;
    return *inside.at == '{' ? event_begins_here(&inside, LONE_EVENT_BYTES) : NO;
}

static bool step_member(struct json_step *step) {
    struct json_document *document = step->document;
    if (*step->at == '}') {
        document->state = AT_START;
        document->in_object = false;
        step->at++;
        return true;
    }
    struct text key;
    const char *value;
    const enum verdict is_key = key_begins_at(step, step->at, &key, &value);
    if (is_key == WAIT || (is_key == NO && step->last && value >= step->end))
        return false;
    if (is_key == NO)
        return lose_track(step, step->at, "expected a name in quotes, and ':'");
    if (text_equal(key, TEXT("traceEvents")) && *value != 'n')
        return *value == '[' ? enter_events(step, value)
                             : lose_track(step, value, "\"traceEvents\" is not an array");
    const enum verdict misnamed = document->had_events_array ? NO : holds_events(step, value);
    if (misnamed == WAIT)
        return false;
    if (misnamed == YES) {
        note_damage(document, STAT_json_events_misplaced, offset_of(step, step->at),
                    "this array is not named \"traceEvents\"");
        return enter_events(step, value);
    }
    json_section_begin(&document->section, key, *value, offset_of(step, value));
    document->state = IN_SECTION;
    step->at = value;
    return true;
}

/* Where `"traceEvents":[` stands, or may stand once more text comes; or the end. */
static const char *find_events_key(const struct json_step *step) {
    const struct text wanted = TEXT("\"traceEvents\"");
    for (const char *at = step->at; (at = memchr(at, '"', (size_t)(step->end - at))); at++) {
        struct text key;
        const char *value;
        if (memcmp(at, wanted.data, MIN(wanted.length, (size_t)(step->end - at))) != 0)
            continue;
        const enum verdict is_key = key_begins_at(step, at, &key, &value);
        if (is_key == WAIT || (is_key == YES && *value == '['))
            return at;
    }
    return step->end;
}

/* A damaged section may seem to go on for ever, so one that comes before the events ends where they begin. */
static bool step_section(struct json_step *step) {
    struct json_document *document = step->document;
    if (!document->had_events_array && (!step->events_key || step->events_key < step->at))
        step->events_key = find_events_key(step);
    const char *limit = document->had_events_array ? step->end : step->events_key, *value;
    bool done;
    step->at += json_section_feed(&document->section, step->parser,
                                  (struct text){step->at, (size_t)(limit - step->at)}, &done);
    if (done) {
        document->state = AT_MEMBER;
        return true;
    }
    struct text key;
    if (limit == step->end || key_begins_at(step, limit, &key, &value) != YES)
        return false;
    note_damage(document, STAT_json_events_misplaced, offset_of(step, limit),
                "\"traceEvents\" lies inside another member");
    json_section_free(&document->section);
    return enter_events(step, value);
}

/* Whether this ']' ends the events, going by the member after it. */
static enum verdict events_end_here(const struct json_step *step) {
    const char *comma = skip_space(step->at + 1);
    if (comma < step->end && *comma != ',')
        return NO;
    struct text key;
    const char *value;
    const enum verdict is_key =
        key_begins_at(step, comma < step->end ? skip_space(comma + 1) : comma, &key, &value);
    return is_key == YES && !json_is_section_key(key) ? NO : is_key;
}

static bool step_events(struct json_step *step) {
    struct json_document *document = step->document;
    struct json_parser *parser = step->parser;
    if (*step->at == ']') {
        /* A stray bracket may have seemed to close the outer object. */
        const enum verdict in_object = document->in_object ? YES : events_end_here(step);
        if (in_object == WAIT)
            return false;
        document->in_object = in_object == YES;
        document->in_array = false;
        document->state = document->in_object ? AT_MEMBER : AT_START;
        step->at++;
        return true;
    }
    if (*step->at == '[' && !document->in_object) { /* An array that was never closed, and then another. */
        document->state = AT_START;
        return true;
    }
    if (*step->at != '{')
        return lose_track(step, step->at, "expected an event");
    const size_t parsed = json_parse_events(parser, rest_of(step));
    json_events_apply(&document->events, parser, offset_of(step, step->at));
    step->at += parsed;
    if (!parser->error_at)
        return true;
    if (ran_out(step) && may_wait(step, EVENT_MAX_BYTES))
        return false;
    const char *event = step->at++;
    if (!ran_out(step))
        return lose_track(step, parser->error_at, parser->error_cause);
    if (step->last && rest_of(step).length < EVENT_MAX_BYTES)
        note_damage(document, STAT_input_cut_short, offset_of(step, event),
                    "the file ends inside this event");
    else
        note_damage(document, STAT_json_event_too_long, offset_of(step, event),
                    "an event is longer than 256 MiB");
    document->state = LOST;
    return true;
}

static bool step_lost(struct json_step *step) {
    for (; step->at < step->end && model_ok(step->document->events.model); step->at++) {
        const enum verdict found = *step->at == '{'   ? event_begins_here(step, EVENT_MAX_BYTES)
                                   : *step->at == ']' ? events_end_here(step)
                                                      : NO;
        if (found == YES) {
            step->document->state = IN_EVENTS;
            step->document->had_events_array = true;
        }
        if (found != NO)
            return found == YES;
    }
    return false;
}

/* The rest of a string that damage has ended early, as in "http:"//host, is no comment. */
static enum verdict pass_comment(struct json_step *step) {
    if (step->document->state == IN_SECTION || step->document->state == LOST ||
        (step->at > step->start ? step->at[-1] == '"' : step->document->after_quote))
        return NO;
    const size_t length = scan_comment(rest_of(step));
    if (length > rest_of(step).length && may_wait(step, EVENT_MAX_BYTES))
        return WAIT;
    /* Only a comment that runs to the end of its line may end with the file. */
    if (length == 0 || (length > rest_of(step).length && (!step->last || step->at[1] != '/')))
        return NO;
    step->at += MIN(length, rest_of(step).length);
    return YES;
}

static bool take_step(struct json_step *step) {
    static bool (*const steps[])(struct json_step *) = {
        [AT_START] = step_start,   [AT_MEMBER] = step_member, [IN_SECTION] = step_section,
        [IN_EVENTS] = step_events, [LOST] = step_lost,
    };
    const enum verdict comment = pass_comment(step);
    return comment == NO ? steps[step->document->state](step) : comment == YES;
}

/* Returns how much of the padded text was used. */
static size_t advance(struct json_document *document, struct json_parser *parser, struct text text,
                      bool last) {
    struct json_step step = {document, parser, text.data, text.data, text.data + text.length, last, NULL};
    do {
        while (document->state != IN_SECTION && (*step.at == ',' || is_space(*step.at)))
            step.at++;
    } while (step.at < step.end && model_ok(document->events.model) && take_step(&step));
    if (step.at > step.start)
        document->after_quote = step.at[-1] == '"';
    document->offset += step.at - step.start;
    return (size_t)(step.at - step.start);
}

/* Waiting until there is twice as much keeps the cost of a long event linear. */
static void keep_pending(struct json_document *document, struct text unused) {
    struct buffer *pending = &document->pending;
    pending->length = 0;
    if (unused.length && model_require(document->events.model, buffer_reserve(pending, unused.length))) {
        memmove(pending->data, unused.data, unused.length);
        pending->length = unused.length;
    }
    document->retry_bytes = MIN(2 * unused.length, EVENT_MAX_BYTES);
}

static void use(struct json_document *document, struct json_parser *parser, struct text text, bool last) {
    const size_t used = advance(document, parser, text, last);
    keep_pending(document, (struct text){text.data + used, text.length - used});
}

static void use_pending(struct json_document *document, struct json_parser *parser, bool last) {
    if (model_require(document->events.model, scan_pad(&document->pending) && !document->pending.failed))
        use(document, parser, buffer_text(&document->pending), last);
}

void json_document_add(struct json_document *document, struct json_parser *parser, struct text piece,
                       size_t parsed_bytes) {
    if (document->pending.length) {
        buffer_add_text(&document->pending, piece);
        if (document->pending.length >= document->retry_bytes)
            use_pending(document, parser, false);
        return;
    }
    if (document->state == IN_EVENTS) {
        json_events_apply(&document->events, parser, document->offset);
        document->offset += (int64_t)parsed_bytes;
        document->after_quote &= parsed_bytes == 0;
        piece = (struct text){piece.data + parsed_bytes, piece.length - parsed_bytes};
    }
    use(document, parser, piece, false);
}

static weft_status judge(const struct json_document *document, const char *name, weft_error *err) {
    const weft_error *damage = &document->first_damage;
    if (document->events.understood || document->section.had_trace_data)
        return WEFT_OK;
    if (damage->cause[0])
        return error_set(err, WEFT_ERR_FORMAT, name, damage->offset, "%s", damage->cause);
    if (document->events.first_rejection)
        return error_set(err, WEFT_ERR_FORMAT, name, document->events.first_rejection_offset,
                         "%s, and no event is usable", document->events.first_rejection);
    if (!document->had_events_array)
        return error_set(err, WEFT_ERR_FORMAT, name, 0,
                         "this JSON is not a trace: it has no \"traceEvents\" array");
    return WEFT_OK;
}

weft_status json_document_close(struct json_document *document, struct json_parser *parser, const char *name,
                                weft_error *err) {
    use_pending(document, parser, true);
    const int64_t end = document->offset + (int64_t)document->pending.length;
    /* The format lets a bare array go unclosed, so that a program need not end cleanly to be traced. */
    if (document->state != LOST && document->in_object)
        note_damage(document, STAT_input_cut_short, end, "the file ends before its closing '}'");
    else if (document->state == IN_EVENTS && document->in_array)
        model_count(document->events.model, STAT_json_array_unclosed, 1);
    json_section_free(&document->section);
    json_events_free(&document->events);
    buffer_free(&document->pending);
    return judge(document, name, err);
}
