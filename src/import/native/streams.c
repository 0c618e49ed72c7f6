/* Commits runs in file order. Each writer has a stack of the scopes that its runs left open. A block's
 * preamble repeats those, and is used only where the run does not follow on from the last: at the start of
 * a ring that has wrapped, and after damage. */
#include "import/native/streams.h"

#include "import/native/definitions.h"
#include "import/native/events.h"
#include "import/native/fields.h"
#include "import/native/identity.h"
#include "import/native/kernel_records.h"
#include "model/kernel/kernel.h"

void streams_claim_threads(struct native *native) {
    for (size_t i = 0; i < native->streams.count; i++) {
        const struct native_stream *stream = &native->streams.items[i];
        if (stream->track != NO_ROW && stream->last_ts != INT64_MIN)
            kernel_claim(native->model, stream->last_ts, stream->utid);
    }
}

/* NULL when memory runs out. */
static struct native_stream *stream_of_run(struct native *native, const struct run_header *run,
                                           int64_t first_ts) {
    const uint64_t thread = (uint64_t)run->pid << 32 | run->tid;
    const uint32_t known = map_get(&native->stream_of_writer, run->writer, thread);
    if (known != MAP_ABSENT)
        return &native->streams.items[known];
    const uint32_t index = (uint32_t)native->streams.count;
    struct native_stream stream = {
        .pid = run->pid, .image = run->image, .track = NO_ROW, .last_ts = INT64_MIN};
    if (!(run->flags & RUN_NO_THREAD))
        identity_of_stream(native, &stream, run, first_ts);
    const bool added =
        vec_push(&native->streams, stream) && map_put(&native->stream_of_writer, run->writer, thread, index);
    return model_require(native->model, added) ? vec_last(&native->streams) : NULL;
}

static struct native_event read_event(struct native *native, const struct native_stream *stream,
                                      const struct event *record, const unsigned char *chunk) {
    struct native_event event = {
        .ts = record->ts, .recorded_ts = record->ts, .stream = (uint32_t)(stream - native->streams.items)};
    fields_read_event(native, record->label, decoded_fields(record, chunk), &event);
    return event;
}

static void push_scope(struct native *native, struct native_stream *stream, struct native_scope scope) {
    if (model_require(native->model, vec_push(&stream->open, scope)))
        stream->depth += scope.count;
}

static void begin_scope(struct native *native, struct native_stream *stream, const struct event *record,
                        const unsigned char *chunk) {
    struct native_scope scope = {.ts = record->ts, .count = 1, .known = record->label != SITE_DROPPED};
    if (scope.known) {
        struct native_event event = read_event(native, stream, record, chunk);
        event.kind = RECORD_TRACK_BEGIN;
        scope.track_id = event.track_id;
        events_add(native, &event);
    }
    push_scope(native, stream, scope);
}

static void end_scope(struct native *native, struct native_stream *stream, const struct event *record,
                      const unsigned char *chunk) {
    if (stream->open.count == 0)
        return;
    struct native_scope *scope = vec_last(&stream->open);
    stream->depth--;
    stream->open.count -= --scope->count == 0;
    if (!scope->known)
        return;
    struct event unnamed = *record;
    unnamed.label = SITE_INLINE;
    struct native_event event = read_event(native, stream, &unnamed, chunk);
    event.kind = RECORD_TRACK_END;
    event.track_id = scope->track_id;
    events_add(native, &event);
}

static void close_lost_scopes(struct native *native, struct native_stream *stream, uint64_t depth,
                              const unsigned char *chunk) {
    while (stream->depth > depth) {
        struct native_scope *scope = vec_last(&stream->open);
        const uint32_t skipped = (uint32_t)MIN(scope->count, stream->depth - depth) - 1;
        scope->count -= skipped;
        stream->depth -= skipped;
        model_count(native->model, STAT_slice_end_lost, scope->known);
        end_scope(native, stream, &(struct event){.ts = stream->last_ts}, chunk);
    }
}

/* Makes the stack what the preamble says, keeping the scopes that it already has right. */
static void adopt_preamble(struct native *native, struct native_stream *stream, const struct decoded_run *run,
                           const struct event *events, const unsigned char *chunk) {
    size_t carried = 0, kept = 0;
    while (carried < run->count && events[carried].value == DECODED_CARRIED)
        carried++;
    while (kept < MIN(carried, stream->open.count) && stream->open.items[kept].count == 1 &&
           stream->open.items[kept].ts == events[kept].ts)
        kept++;
    close_lost_scopes(native, stream, kept, chunk);
    for (; kept < carried; kept++)
        begin_scope(native, stream, &events[kept], chunk);
    if (stream->position == 0) /* All that the thread wrote before this run is gone. */
        thread_at(native->model, stream->utid)->history_start_ts =
            carried < run->count ? events[carried].ts : run->last_ts;
    if (run->header.depth > carried) {
        const uint32_t hidden = run->header.depth - (uint32_t)carried;
        push_scope(native, stream, (struct native_scope){.ts = INT64_MIN, .count = hidden});
        model_count(native->model, STAT_open_scopes_too_deep, hidden);
    }
}

static void add_whole_scope(struct native *native, const struct native_stream *stream,
                            const struct event *record, const unsigned char *chunk) {
    struct native_event event = read_event(native, stream, record, chunk);
    event.kind = event.has_time ? RECORD_TRACK_BEGIN : RECORD_COMPLETE;
    event.dur = record->value;
    events_add(native, &event);
    if (!event.has_time)
        return;
    const int64_t end = (int64_t)((uint64_t)record->ts + (uint64_t)record->value);
    events_add(native,
               &(struct native_event){
                   .kind = RECORD_TRACK_END, .ts = end, .track_id = event.track_id, .stream = event.stream});
}

static void add_record(struct native *native, struct native_stream *stream, const struct event *record,
                       const unsigned char *chunk) {
    struct model *model = native->model;
    const enum record_kind kind = (enum record_kind)(DECODED_KIND(0) - record->value);
    struct field_reader fields = decoded_fields(record, chunk);
    struct wire_field field = {0};
    if (kind == RECORD_KERNEL) {
        if (field_read(&fields, &field) && field.text)
            kernel_records_import(model, (struct text){field.text, field.text_bytes});
    } else if (stream->track == NO_ROW && kind != RECORD_PROFILE) {
        native_damaged(native, "an event belongs to no thread");
    } else if (kind == RECORD_THREAD_NAME) {
        if (field_read(&fields, &field))
            thread_at(model, stream->utid)->name = definitions_string(native, &field);
    } else if (kind == RECORD_THREAD_EXIT) {
        stream->exited = true;
        if (model_reach(model, record->ts))
            thread_at(model, stream->utid)->end_ts = record->ts;
    } else if (kind == RECORD_ALLOC || kind == RECORD_FREE) {
        if (!heap_add_change(&native->heap, &native->code, model, kind, fields, record->ts, stream->utid))
            native_damaged(native, "an allocation's record is damaged");
    } else if (kind == RECORD_METADATA || kind > RECORD_TRACK_END) {
        definitions_describe(native, kind, fields);
    } else {
        struct native_event event = read_event(native, stream, record, chunk);
        event.kind = kind;
        events_add(native, &event);
    }
}

static void add_unusual(struct native *native, struct native_stream *stream, const struct event *record,
                        const unsigned char *chunk) {
    if (record->value <= DECODED_KIND(0))
        add_record(native, stream, record, chunk);
    else if (record->value == DECODED_CARRIED || stream->track == NO_ROW)
        return;
    else if (record->value == EVENT_BEGIN)
        begin_scope(native, stream, record, chunk);
    else if (record->value == EVENT_END)
        end_scope(native, stream, record, chunk);
    else if (record->label != SITE_DROPPED)
        add_whole_scope(native, stream, record, chunk);
}

/* Whole slices with nothing but arguments, nearly all there are, become the model's in place. */
static void add_events(struct native *native, struct native_stream *stream, struct event *events,
                       size_t count, const unsigned char *chunk) {
    size_t first = 0;
    for (size_t i = 0; i < count; i++) {
        struct event *event = &events[i];
        const uint32_t label = definitions_label(native, event->label);
        if (LIKELY(event->value >= 0 && label != LABEL_NONE && event->order == 0)) {
            event->label = label;
            continue;
        }
        if (i > first)
            slice_add_all(native->model, stream->track, events + first, i - first);
        first = i + 1;
        if (!model_ok(native->model))
            return;
        add_unusual(native, stream, event, chunk);
    }
    slice_add_all(native->model, stream->track, events + first, count - first);
}

void streams_commit_run(struct native *native, const struct decoded_chunk *decoded, struct plain_args *plain,
                        const struct decoded_run *run, const unsigned char *chunk) {
    struct event *events = decoded->events.items + run->first;
    const struct run_header *header = &run->header;
    struct native_stream *stream = stream_of_run(native, header, run->count ? events[0].ts : run->last_ts);
    /* A process that took over the drain may have written again what a dying one had just written. */
    if (!stream || !model_ok(native->model) || header->ends <= stream->position)
        return;
    const bool follows = header->follows == stream->position, starts_block = header->flags & RUN_STARTS_BLOCK;
    if (!follows && (stream->position != 0 || !starts_block))
        model_warn(native->model, STAT_recording_gap, native->offset, "events of thread %u are missing here",
                   header->tid);
    if (!follows && (!starts_block || header->follows < stream->position))
        return; /* Nothing tells which scopes its ends belong to. */
    if (starts_block && stream->track != NO_ROW) {
        if (run->name.length > 0)
            thread_at(native->model, stream->utid)->name = model_string(native->model, run->name);
        if (follows)
            close_lost_scopes(native, stream, header->depth, chunk);
        else
            adopt_preamble(native, stream, run, events, chunk);
    }
    plain_args_commit(native, plain, decoded, run, chunk);
    add_events(native, stream, events, run->count, chunk);
    stream->position = header->ends;
    stream->last_ts = run->last_ts;
}
