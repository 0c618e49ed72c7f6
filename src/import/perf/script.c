/* Reads the text of `perf script`: samples, tracepoints and, with --show-switch-events, switches. */
#include <inttypes.h>

#include "import/ftrace/events.h"
#include "import/lines.h"
#include "import/perf/kinds.h"
#include "import/perf/perf.h"
#include "import/perf/script_line.h"
#include "import/perf/threads.h"
#include "model/profile/naming.h"
#include "symbols/demangle.h"

#define MAX_FRAMES 65536
#define RECORD_PREFIX TEXT("PERF_RECORD_")

struct script_reader {
    struct model *model;
    struct perf_threads threads;
    struct ftrace_events tracepoints;
    argument_list arguments;
    struct buffer name;
    /* The sample whose frames are being read. */
    bool in_sample;
    struct perf_origin origin;
    uint32_t type;
    int64_t weight;
    VEC(struct profile_frame) frames;
};

static bool is_comment(struct text line) {
    return text_starts_with(line, TEXT("# ")) || text_equal(line, TEXT("#"));
}

/* ftrace's text has headings too, but joins the comm and the tid with a dash. */
bool perf_script_detect(struct text head) {
    struct text line = TEXT(""), next = TEXT("");
    while ((!line.length || is_comment(line)) && lines_take(&head, &line))
        if (text_starts_with(line, TEXT("# tracer: ")))
            return false;
    lines_take(&head, &next);
    struct script_heading heading;
    struct script_frame frame;
    const bool is_heading = script_parse_heading(line, &heading);
    const bool has_frame = (text_starts_with(next, TEXT("\t")) || text_starts_with(next, TEXT("  "))) &&
                           script_parse_frame(next, &frame) &&
                           (frame.binary.length || (is_heading && heading.has_time));
    if (is_heading && heading.has_time && heading.tid >= 0)
        return has_frame || heading.period >= 0 || text_starts_with(heading.rest, RECORD_PREFIX) ||
               script_tracepoint_name(heading.event).data || script_parse_frame(heading.rest, &frame);
    return has_frame || (is_heading && script_parse_frame(heading.rest, &frame) && frame.binary.length);
}

static void end_sample(struct script_reader *reader) {
    struct model *model = reader->model;
    uint32_t callsite = NO_ROW, mapping = NO_ROW;
    for (size_t i = reader->frames.count; i-- > 0;) {
        struct profile_frame *frame = &reader->frames.items[i];
        mapping = frame->mapping = frame->inlined && frame->mapping == NO_ROW ? mapping : frame->mapping;
        callsite = profile_callsite(model, callsite, profile_frame(model, frame));
    }
    if (reader->in_sample)
        perf_threads_add_sample(&reader->threads, &reader->origin, reader->type, callsite, reader->weight);
    reader->in_sample = false;
    reader->frames.count = 0;
}

static uint32_t function_name(struct script_reader *reader, struct text symbol) {
    if (!text_starts_with(symbol, TEXT("_Z")) && !text_starts_with(symbol, TEXT("_R")))
        return model_string(reader->model, symbol);
    struct buffer mangled = {0};
    buffer_add_text(&mangled, symbol);
    reader->name.length = 0;
    demangle_symbol(buffer_string(&mangled), &reader->name);
    buffer_add_string(&reader->name, text_ends_with(symbol, TEXT("@plt")) ? "@plt" : "");
    model_require(reader->model, !mangled.failed && !reader->name.failed);
    buffer_free(&mangled);
    return model_string(reader->model, buffer_text(&reader->name));
}

static void add_frame(struct script_reader *reader, const struct script_frame *line) {
    struct model *model = reader->model;
    const struct text binary =
        text_equal(line->binary, TEXT("[kernel.kallsyms]")) ? TEXT("[kernel]") : line->binary;
    const struct profile_frame frame = {
        line->symbol.length
            ? function_name(reader, line->symbol)
            : profile_address_name(model, binary.length ? binary : TEXT("[unknown]"), line->address),
        binary.length ? profile_mapping(model, model_string(model, binary), STRING_NONE) : NO_ROW,
        (int64_t)line->address, .inlined = line->is_inlined};
    if (reader->frames.count < MAX_FRAMES)
        model_require(model, vec_push(&reader->frames, frame));
    else
        model_count(model, STAT_perf_field_skipped, 1);
}

static void add_tracepoint(struct script_reader *reader, const struct script_heading *heading,
                           struct text name, const struct text_line *source) {
    struct ftrace_line line = {.cpu = reader->origin.cpu,
                               .text = source->text,
                               .ts = heading->ts,
                               .writer = {heading->tid, heading->comm},
                               .writer_pid = heading->pid,
                               .name = name,
                               .body = heading->rest};
    ftrace_fields_parse(&line);
    reader->arguments.count = 0;
    if (ftrace_line_has_arguments(&line) &&
        !model_require(reader->model, arguments_split(line.body, &reader->arguments)))
        return;
    line.argument_count = (uint32_t)reader->arguments.count;
    reader->tracepoints.arguments = reader->arguments.items;
    ftrace_events_add(&reader->tracepoints, &line, source->offset);
}

static void add_record(struct script_reader *reader, struct text record) {
    if (text_starts_with(record, TEXT("PERF_RECORD_SWITCH")))
        perf_threads_switch(&reader->threads, &reader->origin, text_contains(record, TEXT(" OUT")),
                            text_contains(record, TEXT(" preempt")));
    else if (text_starts_with(record, TEXT("PERF_RECORD_EXIT")) && reader->origin.ts != CELL_NULL)
        perf_threads_exit(&reader->threads, &reader->origin);
    else
        model_count(reader->model,
                    text_starts_with(record, TEXT("PERF_RECORD_LOST")) ? STAT_perf_record_lost
                                                                       : STAT_perf_record_skipped,
                    1);
}

static void begin_sample(struct script_reader *reader, const struct script_heading *heading,
                         const struct text_line *line) {
    struct model *model = reader->model;
    const bool is_named = heading->comm.length && heading->comm.data[0] != ':'; /* ":123" stands for none. */
    end_sample(reader);
    reader->origin =
        (struct perf_origin){heading->has_time ? heading->ts : CELL_NULL, heading->pid, heading->tid,
                             heading->cpu >= 0 ? (uint32_t)MIN(heading->cpu, UINT32_MAX) : CPU_UNKNOWN,
                             is_named ? model_string(model, heading->comm) : STRING_NONE};
    if (text_starts_with(heading->rest, RECORD_PREFIX)) {
        add_record(reader, heading->rest);
        return;
    }
    reader->in_sample = true;
    reader->type = perf_sample_type(model, heading->event.data ? heading->event : TEXT("samples"));
    reader->weight = heading->period >= 0 ? heading->period : 1;
    const struct text tracepoint = script_tracepoint_name(heading->event);
    struct script_frame frame;
    if (tracepoint.data && heading->has_time && heading->tid >= 0)
        add_tracepoint(reader, heading, tracepoint, line);
    else if (!tracepoint.data && script_parse_frame(heading->rest, &frame))
        add_frame(reader, &frame);
    else
        model_count(model, STAT_perf_field_skipped, heading->rest.length > 0);
}

static bool add_source(struct script_reader *reader, struct text line) {
    struct text file;
    uint32_t number;
    bool is_inlined;
    if (!reader->frames.count || !script_parse_source(line, &file, &number, &is_inlined))
        return false;
    struct profile_frame *frame = vec_last(&reader->frames);
    frame->source_file = model_string(reader->model, file);
    frame->source_line = number;
    frame->inlined |= is_inlined;
    return true;
}

static void read_line(struct script_reader *reader, const struct text_line *line) {
    const struct text text = line->text;
    const bool is_indented = text.length && (text.data[0] == '\t' || text.data[0] == ' ');
    struct script_heading heading;
    struct script_frame frame;
    if (!text.length || is_comment(text))
        return;
    const bool is_heading = text.data[0] != '\t' && script_parse_heading(text, &heading);
    if (is_indented && reader->in_sample && !(is_heading && (heading.has_time || heading.rest.length))) {
        if (script_parse_frame(text, &frame)) {
            add_frame(reader, &frame);
            return;
        }
        if (add_source(reader, text))
            return;
    }
    if (text_starts_with(text, RECORD_PREFIX))
        model_count(reader->model, STAT_perf_record_skipped, 1);
    else if (is_heading ? heading.has_time || heading.tid >= 0 || !heading.rest.length ||
                              script_parse_frame(heading.rest, &frame)
                        : !is_indented && (heading.tid >= 0 || !text_contains(text, TEXT(" "))))
        begin_sample(reader, &heading, line);
    else
        model_warn(reader->model, STAT_perf_script_bad_line, line->offset,
                   "neither a sample nor a frame of one");
}

weft_status perf_script_read(struct input *input, struct model *model, weft_error *err) {
    struct script_reader *reader = mem_zeroed(1, sizeof *reader);
    if (!reader)
        return error_nomem(err);
    reader->model = reader->threads.model = reader->tracepoints.model = model;
    for (struct text_line line; lines_next(input, model, &line);)
        read_line(reader, &line);
    end_sample(reader);
    ftrace_events_finish(&reader->tracepoints);
    perf_threads_finish(&reader->threads);
    vec_free(&reader->arguments);
    vec_free(&reader->frames);
    buffer_free(&reader->name);
    mem_free(reader);
    return WEFT_OK;
}
