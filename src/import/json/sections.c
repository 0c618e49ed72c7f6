/* Follows a value by its brackets and quotes alone. */
#include "import/json/sections.h"

#include "import/ftrace/ftrace.h"

#define METADATA_MAX_BYTES ((size_t)256 << 10)
#define ELEMENT_MAX_BYTES ((size_t)16 << 20)

bool json_is_section_key(struct text key) {
    static const char *const keys[] = {"traceEvents", "systemTraceEvents", "samples",  "stackFrames",
                                       "otherData",   "displayTimeUnit",   "metadata", "beginningOfTime"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (text_equal(key, text_of(keys[i])))
            return true;
    return false;
}

static void skip_system_events(const struct json_section *section) {
    model_warn(section->model, STAT_json_system_events_skipped, section->offset,
               "skipped \"systemTraceEvents\", which is not ftrace text");
}

void json_section_begin(struct json_section *section, struct text key, char first, int64_t offset) {
    section->key.length = section->kept.length = section->depth = 0;
    buffer_add_text(&section->key, key);
    section->offset = offset;
    section->taken_bytes = 0;
    section->in_string = false;
    section->kind = first == '[' && text_equal(key, TEXT("samples"))       ? SECTION_SAMPLES
                    : first == '{' && text_equal(key, TEXT("stackFrames")) ? SECTION_FRAMES
                                                                           : SECTION_METADATA;
    if (!text_equal(key, TEXT("systemTraceEvents")))
        return;
    section->kind = first == '"' ? SECTION_FTRACE : SECTION_IGNORED;
    if (first == '{' || first == '[')
        skip_system_events(section);
}

/* A few tools say how their times relate to a clock, which lets their traces be merged with others. */
static void note_clock(struct model *model, struct text path, const struct arg *arg, struct text string) {
    int64_t ns;
    if (arg->type == ARG_INT && (text_equal(path, TEXT("baseTimeNanoseconds")) || /* PyTorch */
                                 text_equal(path, TEXT("viztracer_metadata.baseTimeNanoseconds"))))
        model_sync_clock(model, TRACE_CLOCK_REALTIME, arg->bits, 0);
    else if (arg->type == ARG_INT && text_equal(path, TEXT("beginningOfTime")) && /* clang */
             !__builtin_mul_overflow(arg->bits, 1000, &ns))
        model_sync_clock(model, TRACE_CLOCK_REALTIME, ns, 0);
    else if (text_equal(path, TEXT("metadata.clock-domain")) &&
             text_equal(string, TEXT("LINUX_CLOCK_MONOTONIC")))
        model_set_clock(model, TRACE_CLOCK_MONOTONIC);
}

static void read_metadata(struct json_section *section, struct json_parser *parser) {
    struct model *model = section->model;
    if (!model_require(model, scan_pad(&section->kept) && !section->kept.failed && !section->key.failed))
        return;
    const bool parsed = json_parse_value(parser, buffer_text(&section->key), buffer_text(&section->kept));
    if (model_require(model, !parser->failed) && !parsed)
        model_warn(model, STAT_json_syntax_error, section->offset,
                   "a member of the outer object is not JSON");
    json_warn_of_skipped(model, parsed ? parser->skipped : 0, section->offset);
    for (size_t i = 0; parsed && i < parser->args.count; i++) {
        const struct arg *arg = &parser->args.items[i];
        const struct text path = atoms_path(&parser->atoms, arg->key);
        section->kept.length = 0;
        if (arg->type == ARG_STRING)
            buffer_add_text(&section->kept, atoms_text(&parser->atoms, (uint32_t)arg->bits));
        else
            arg_display(NULL, *arg, &section->kept);
        if (arg->type == ARG_INT)
            model_metadata_int(model, path, arg->bits);
        else if (arg->type != ARG_NULL)
            model_metadata_text(model, path, buffer_text(&section->kept));
        note_clock(model, path, arg, buffer_text(&section->kept));
    }
    model_require(model, !section->kept.failed && !parser->atoms.failed);
}

static void end_streamed(struct json_section *section) {
    if (section->feed) {
        if (ftrace_feed_close(section->feed))
            section->had_trace_data = true;
        else
            skip_system_events(section);
        section->feed = NULL;
    }
    section->kind = SECTION_IGNORED;
}

/* Moves on through a string, up to and with its closing quote, but not into an escape that may be cut. */
static const char *follow_string(struct json_section *section, const char *at, const char *end) {
    const bool unescape = section->kind == SECTION_FTRACE;
    for (;;) {
        const char *stop = find_string_stop(at, cpu_simd());
        if (unescape)
            buffer_add(&section->kept, at, (size_t)(stop - at));
        if (stop == end)
            return stop;
        if (*stop == '"') {
            section->in_string = false;
            return stop + 1;
        }
        const size_t left = (size_t)(end - stop);
        if (left < 2 || (unescape && stop[1] == 'u' && left < ESCAPE_MAX_BYTES && !memchr(stop, '"', left)))
            return stop;
        at = unescape ? scan_escape(stop, &section->kept) : stop + 2;
    }
}

static bool is_list(const struct json_section *section) {
    return section->kind == SECTION_SAMPLES || section->kind == SECTION_FRAMES;
}

/* In a list it stops after each element, and sets *element_done. */
static const char *follow_value(struct json_section *section, const char *at, const char *end, bool *done,
                                bool *element_done) {
    while (at < end && !*done && !*element_done) {
        if (section->in_string) {
            at = follow_string(section, at, end);
            if (section->in_string)
                break;
            *done = section->depth == 0;
        } else if (*at == '{' || *at == '[') {
            section->depth++;
            at++;
        } else if (section->depth && (*at == '}' || *at == ']')) {
            *done = --section->depth == 0;
            *element_done = section->depth == 1 && is_list(section);
            at++;
        } else if (section->depth == 0 && (ends_member(*at) || *at == ']')) {
            *done = true; /* It was a bare word. */
        } else {
            section->in_string = *at++ == '"';
        }
    }
    return at;
}

/* `kept` has the element, after the list's opening bracket if it is the first. */
static void read_element(struct json_section *section) {
    const int64_t before = section->taken_bytes - (int64_t)section->kept.length;
    const struct text element = {section->kept.data + !before, section->kept.length - !before};
    if (section->kind == SECTION_SAMPLES)
        json_stacks_add_sample(section->stacks, element, section->offset + before + !before, NO_ROW);
    else
        json_stacks_add_frame(section->stacks, element, section->offset + before + !before);
    section->had_trace_data |= section->kind == SECTION_SAMPLES;
    section->kept.length = 0;
}

static size_t feed_list(struct json_section *section, struct text text, bool *done) {
    const char *at = text.data, *end = text.data + text.length;
    for (bool element_done = true; element_done && model_ok(section->model);) {
        element_done = false;
        const char *stop = follow_value(section, at, end, done, &element_done);
        buffer_add(&section->kept, at, (size_t)(stop - at));
        section->taken_bytes += stop - at;
        at = stop;
        if (section->kept.length > ELEMENT_MAX_BYTES) {
            model_warn(section->model, STAT_json_event_too_long, section->offset,
                       "a sample or a frame is longer than 16 MiB, and ends its section");
            section->kind = SECTION_IGNORED;
            break;
        }
        if (model_require(section->model, !section->kept.failed) && element_done)
            read_element(section);
    }
    return (size_t)(at - text.data);
}

size_t json_section_feed(struct json_section *section, struct json_parser *parser, struct text text,
                         bool *done) {
    *done = false;
    size_t taken = is_list(section) ? feed_list(section, text, done) : 0;
    if (!is_list(section))
        taken =
            (size_t)(follow_value(section, text.data + taken, text.data + text.length, done, &(bool){false}) -
                     text.data);
    if (section->kind == SECTION_FTRACE && section->kept.length) {
        if (!section->feed) {
            section->feed = ftrace_feed_open(section->model, section->offset);
            ftrace_feed_align(section->feed);
        }
        ftrace_feed_add(section->feed, buffer_text(&section->kept));
        section->kept.length = 0;
    } else if (section->kind == SECTION_METADATA && section->kept.length + taken > METADATA_MAX_BYTES) {
        model_count(section->model, STAT_json_metadata_ignored, 1);
        section->kind = SECTION_IGNORED;
    } else if (section->kind == SECTION_METADATA) {
        buffer_add(&section->kept, text.data, taken);
    }
    model_require(section->model, !section->kept.failed);
    if (*done && section->kind == SECTION_METADATA)
        read_metadata(section, parser);
    if (*done)
        end_streamed(section);
    return taken;
}

void json_section_free(struct json_section *section) {
    end_streamed(section);
    buffer_free(&section->key);
    buffer_free(&section->kept);
}
