/* Track events. A track's slices become begins and ends in time order, and a flow an id on two of them. */
#include <stdlib.h>

#include "export/perfetto/writer.h"
#include "formats/perfetto_stacks.h"

#define NULL_TYPE_IID 1

/* One end of a flow. */
struct flow_end {
    uint32_t slice, flow;
    bool is_in, on_end; /* Which slice of the flow it is, and whether the id goes on that slice's end. */
};

struct open_slice {
    int64_t end_ts, end_thread_ts; /* CELL_NULL if it never ended, and if unknown. */
    size_t first_flow_end, flow_end_count;
};

/* For each string, the fields of InternedData that have it. */
enum {
    AS_CATEGORY = 1,
    AS_NAME = 2,
    AS_VALUE = 4
};

struct event_writer {
    const struct perfetto_writer *writer;
    const struct store *store;
    struct buffer *out;
    struct buffer interned; /* For the packet being written. */
    uint8_t *string_uses;
    bool *located_labels;
    struct map annotation_names; /* Where a name's text lies in the store: its iid. */
    struct arg_tree args;
    struct arg_leaves leaves;
    VEC(struct flow_end) flow_ends; /* By slice. */
    size_t next_flow_end;
    VEC(struct open_slice) open;
    uint32_t track;
    uint64_t thread_clock_uuid; /* 0 until the track needs it. */
    bool has_null, failed;
};

/* ---- Interning ---- */

static size_t begin_interned(struct event_writer *events, uint32_t field, uint64_t iid) {
    const size_t entry = proto_begin(&events->interned, field);
    proto_add_varint(&events->interned, PB_INTERNED_IID, iid);
    return entry;
}

static void intern_text(struct event_writer *events, uint32_t field, uint64_t iid, struct text text) {
    const size_t entry = begin_interned(events, field, iid);
    proto_add_text(&events->interned, PB_INTERNED_TEXT, text);
    proto_end(&events->interned, entry);
}

ALWAYS_INLINE void add_string(struct event_writer *events, uint32_t field, int64_t id, uint8_t use,
                              uint32_t interned_field) {
    if ((uint64_t)id >= store_rows(events->store, TABLE_STRING))
        return;
    if (UNLIKELY(!(events->string_uses[id] & use)))
        intern_text(events, interned_field, (uint64_t)id, strings_get(events->store, id));
    events->string_uses[id] |= use;
    proto_add_varint(events->out, field, (uint64_t)id);
}

static void add_label(struct event_writer *events, uint32_t label) {
    const struct store *store = events->store;
    add_string(events, PB_EVENT_CATEGORY_IIDS, store_get(store, TABLE_LABEL, LABEL_CATEGORY, label),
               AS_CATEGORY, PB_INTERNED_CATEGORIES);
    add_string(events, PB_EVENT_NAME_IID, store_get(store, TABLE_LABEL, LABEL_NAME, label), AS_NAME,
               PB_INTERNED_EVENT_NAMES);
    const uint32_t callsite = job_reference(store, TABLE_LABEL, LABEL_CALLSITE_ID, label, TABLE_CALLSITE);
    if (callsite != NO_ROW)
        proto_add_varint(events->out, PB_EVENT_CALLSTACK_IID, (uint64_t)callsite + 1);
    if (store_get(store, TABLE_LABEL, LABEL_SOURCE_FILE, label) == CELL_NULL)
        return;
    if (!events->located_labels[label]) {
        const size_t entry = begin_interned(events, PB_INTERNED_SOURCE_LOCATIONS, label);
        proto_add_text(&events->interned, PB_SOURCE_FILE,
                       store_text(store, TABLE_LABEL, LABEL_SOURCE_FILE, label));
        proto_add_varint(&events->interned, PB_SOURCE_LINE,
                         (uint64_t)MAX(store_get(store, TABLE_LABEL, LABEL_SOURCE_LINE, label), 0));
        proto_end(&events->interned, entry);
        events->located_labels[label] = true;
    }
    proto_add_varint(events->out, PB_EVENT_SOURCE_IID, label);
}

/* ---- Arguments ---- */

static void add_annotation_name(struct event_writer *events, struct text name) {
    uint32_t *iid = map_slot(&events->annotation_names, (uintptr_t)name.data, name.length);
    events->failed |= !iid;
    if (iid && *iid == MAP_ABSENT) {
        intern_text(events, PB_INTERNED_ANNOTATION_NAMES, *iid = (uint32_t)events->annotation_names.count,
                    name);
        const bool mangled = memchr(name.data, '.', name.length) || memchr(name.data, '[', name.length) ||
                             memchr(name.data, ']', name.length);
        job_lose(events->writer->job, LOSS_arg_name, mangled);
    }
    proto_add_varint(events->out, PB_ANNOTATION_NAME_IID, iid ? *iid : 0);
}

/* The format has no null, and Perfetto aborts on JSON's. It does read an empty message as one. */
static void add_null(struct event_writer *events) {
    if (!events->has_null)
        intern_text(events, PB_INTERNED_TYPE_NAMES, NULL_TYPE_IID, TEXT(PB_EVENT_TYPE_NAME));
    events->has_null = true;
    proto_add_varint(events->out, PB_ANNOTATION_TYPE_NAME_IID, NULL_TYPE_IID);
    proto_add_text(events->out, PB_ANNOTATION_MESSAGE, TEXT(""));
}

/* Perfetto gives an index only to an element that has a value, be it one that adds no argument. */
static void add_empty_element(struct buffer *out) {
    const size_t element = proto_begin(out, PB_ANNOTATION_ELEMENTS);
    proto_add_text(out, PB_ANNOTATION_JSON, TEXT("{}"));
    proto_end(out, element);
}

static void add_value(struct event_writer *events, struct arg arg) {
    static const uint32_t fields[] = {[ARG_INT] = PB_ANNOTATION_INT,
                                      [ARG_UINT] = PB_ANNOTATION_UINT,
                                      [ARG_BOOL] = PB_ANNOTATION_BOOL,
                                      [ARG_POINTER] = PB_ANNOTATION_POINTER};
    if (arg.type == ARG_STRING)
        add_string(events, PB_ANNOTATION_STRING_IID, arg.bits, AS_VALUE, PB_INTERNED_STRING_VALUES);
    else if (arg.type == ARG_REAL)
        proto_add_fixed64(events->out, PB_ANNOTATION_REAL, (uint64_t)arg.bits);
    else if (arg.type != ARG_NULL && (size_t)arg.type < COUNT_OF(fields))
        proto_add_varint(events->out, fields[arg.type], (uint64_t)arg.bits);
    else
        add_null(events);
}

static void add_args(struct event_writer *events, int64_t set) {
    struct buffer *out = events->out;
    size_t starts[ARG_TREE_MAX_DEPTH];
    uint32_t depth = 0;
    arg_tree_leaves(&events->args, set, &events->leaves);
    for (size_t i = 0; i < events->leaves.list.count; i++) {
        const struct arg_leaf *leaf = &events->leaves.list.items[i];
        while (depth > leaf->shared)
            proto_end(out, starts[--depth]);
        for (; depth < leaf->depth; depth++) {
            const struct text name = leaf->path[depth].name;
            for (uint32_t gap = name.data ? 0 : arg_leaf_gap(leaf, depth); gap; gap--)
                add_empty_element(out);
            starts[depth] = proto_begin(out, depth == 0  ? PB_EVENT_ANNOTATIONS
                                             : name.data ? PB_ANNOTATION_ENTRIES
                                                         : PB_ANNOTATION_ELEMENTS);
            if (name.data)
                add_annotation_name(events, name);
        }
        add_value(events, leaf->arg);
    }
    while (depth)
        proto_end(out, starts[--depth]);
}

/* ---- Flows ---- */

static int compare_flow_ends(const void *first, const void *second) {
    const struct flow_end *a = first;
    const struct flow_end *b = second;
    return a->slice != b->slice ? (a->slice > b->slice) - (a->slice < b->slice)
                                : (a->flow > b->flow) - (a->flow < b->flow);
}

/* A flow's id must be met first on the slice that it leaves. Rows are written in order. */
static bool plan_flows(struct event_writer *events) {
    const struct store *store = events->store;
    const struct export_job *job = events->writer->job;
    for (uint32_t flow = 0; flow < store_rows(store, TABLE_FLOW); flow++) {
        const uint32_t out = store_get_row(store, TABLE_FLOW, FLOW_SLICE_OUT, flow);
        const uint32_t in = store_get_row(store, TABLE_FLOW, FLOW_SLICE_IN, flow);
        const int64_t out_ts = store_get(store, TABLE_SLICE, SLICE_TS, out);
        const int64_t in_ts = store_get(store, TABLE_SLICE, SLICE_TS, in);
        const int64_t in_end = store_get(store, TABLE_SLICE, SLICE_END_TS, in);
        const bool on_end = in_ts < out_ts || (in_ts == out_ts && in < out);
        if (on_end && (store_get(store, TABLE_SLICE, SLICE_DUR, in) <= 0 || in_end < out_ts ||
                       (in_end == out_ts && in < out))) {
            job_lose(job, LOSS_flow, 1);
            continue;
        }
        job_lose(job, LOSS_flow_name, store_get(store, TABLE_FLOW, FLOW_NAME, flow) != CELL_NULL);
        if (!vec_push(&events->flow_ends, (struct flow_end){out, flow, false, false}) ||
            !vec_push(&events->flow_ends, (struct flow_end){in, flow, true, on_end}))
            return false;
    }
    if (events->flow_ends.count)
        qsort(events->flow_ends.items, events->flow_ends.count, sizeof *events->flow_ends.items,
              compare_flow_ends);
    return true;
}

static size_t first_flow_end_from(const struct event_writer *events, uint32_t slice) {
    size_t low = 0;
    for (size_t high = events->flow_ends.count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (events->flow_ends.items[middle].slice < slice)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void find_flow_ends(struct event_writer *events, uint32_t slice, struct open_slice *open) {
    const struct flow_end *ends = events->flow_ends.items;
    size_t at = events->next_flow_end;
    /* Tracks need not be in the order of their rows. */
    if ((at && ends[at - 1].slice >= slice) || (at < events->flow_ends.count && ends[at].slice < slice))
        at = first_flow_end_from(events, slice);
    open->first_flow_end = at;
    while (at < events->flow_ends.count && ends[at].slice == slice)
        at++;
    open->flow_end_count = at - open->first_flow_end;
    events->next_flow_end = at;
}

static void add_flows(struct event_writer *events, const struct open_slice *slice, bool on_end) {
    for (size_t i = 0; i < slice->flow_end_count; i++) {
        const struct flow_end *end = &events->flow_ends.items[slice->first_flow_end + i];
        if (end->on_end == on_end)
            proto_add_fixed64(events->out, end->is_in ? PB_EVENT_ENDING_FLOWS : PB_EVENT_FLOWS,
                              (uint64_t)end->flow + 1);
    }
}

/* ---- Events ---- */

struct open_event {
    size_t packet, event;
};

ALWAYS_INLINE struct open_event begin_event(struct event_writer *events, int64_t ts, uint32_t type,
                                            int64_t thread_ts) {
    struct buffer *out = events->out;
    if (UNLIKELY(thread_ts != CELL_NULL) && !events->thread_clock_uuid)
        events->thread_clock_uuid = descriptors_write_thread_clock(events->writer, events->track);
    struct open_event open = {.packet = packet_begin(events->writer)};
    proto_add_varint(out, PB_PACKET_TIMESTAMP, written_time(events->writer, ts));
    if (type != PB_SLICE_END && type != PB_COUNTER)
        proto_add_varint(out, PB_PACKET_SEQUENCE_FLAGS, PB_SEQUENCE_NEEDS_STATE);
    open.event = proto_begin(out, PB_PACKET_TRACK_EVENT);
    proto_add_varint(out, PB_EVENT_TYPE, type);
    proto_add_varint(out, PB_EVENT_TRACK_UUID, events->writer->uuids[events->track]);
    if (UNLIKELY(thread_ts != CELL_NULL)) {
        proto_add_varint(out, PB_EVENT_EXTRA_UUIDS, events->thread_clock_uuid);
        proto_add_varint(out, PB_EVENT_EXTRA_VALUES, (uint64_t)thread_ts);
    }
    return open;
}

ALWAYS_INLINE void end_event(struct event_writer *events, struct open_event open) {
    proto_end(events->out, open.event);
    if (UNLIKELY(events->interned.length))
        proto_add_text(events->out, PB_PACKET_INTERNED_DATA, buffer_text(&events->interned));
    events->interned.length = 0;
    packet_end(events->writer, open.packet);
}

static void end_slices(struct event_writer *events, size_t depth) {
    while (events->open.count > depth) {
        const struct open_slice *slice = &events->open.items[--events->open.count];
        if (slice->end_ts == CELL_NULL)
            continue;
        const struct open_event open = begin_event(events, slice->end_ts, PB_SLICE_END, slice->end_thread_ts);
        add_flows(events, slice, true);
        end_event(events, open);
    }
}

static int64_t sum_or_null(int64_t start, int64_t length) {
    return start == CELL_NULL || length == CELL_NULL ? CELL_NULL
                                                     : (int64_t)((uint64_t)start + (uint64_t)length);
}

static void write_slice(struct event_writer *events, uint32_t row) {
    const struct column *columns = events->store->tables[TABLE_SLICE].columns;
    const int64_t ts = column_get(&columns[SLICE_TS], row);
    const int64_t dur = column_get(&columns[SLICE_DUR], row);
    const int64_t set = column_get(&columns[SLICE_ARG_SET_ID], row);
    const int64_t thread_ts = column_get(&columns[SLICE_THREAD_TS], row);
    const int64_t thread_dur = column_get(&columns[SLICE_THREAD_DUR], row);
    const bool is_instant = dur == 0 && thread_dur <= 0; /* A coarse clock may miss what the thread's saw. */
    struct open_slice slice = {dur >= 0 && !is_instant ? sum_or_null(ts, dur) : CELL_NULL,
                               sum_or_null(thread_ts, thread_dur), 0, 0};
    end_slices(events, column_get_row(&columns[SLICE_DEPTH], row));
    if (events->flow_ends.count)
        find_flow_ends(events, row, &slice);
    const struct open_event open =
        begin_event(events, ts, is_instant ? PB_INSTANT : PB_SLICE_BEGIN, thread_ts);
    add_label(events, column_get_row(&columns[SLICE_LABEL], row));
    if (set != CELL_NULL)
        add_args(events, set);
    add_flows(events, &slice, false);
    end_event(events, open);
    events->failed |= !vec_push(&events->open, slice);
}

static void write_sample(struct event_writer *events, uint32_t row) {
    const struct store *store = events->store;
    const uint64_t bits = (uint64_t)store_get(store, TABLE_COUNTER, COUNTER_BITS, row);
    const struct open_event open =
        begin_event(events, store_get(store, TABLE_COUNTER, COUNTER_TS, row), PB_COUNTER, CELL_NULL);
    if (store_get(store, TABLE_COUNTER, COUNTER_IS_INT, row))
        proto_add_varint(events->out, PB_EVENT_COUNTER_VALUE, bits);
    else
        proto_add_fixed64(events->out, PB_EVENT_COUNTER_REAL, bits);
    end_event(events, open);
}

static void write_track(struct event_writer *events, uint32_t track) {
    const struct rows rows = track_rows(events->store, track);
    const bool is_counter = track_is_counter(events->store, track);
    events->track = track;
    events->thread_clock_uuid = 0;
    for (uint32_t row = rows.first;
         row < rows.end && !events->failed && output_ok(events->writer->job->output); row++)
        (is_counter ? write_sample : write_slice)(events, row);
    end_slices(events, 0);
}

bool track_events_write(const struct perfetto_writer *writer) {
    const struct export_job *job = writer->job;
    struct space *space = job->store->space;
    struct event_writer events = {.writer = writer,
                                  .store = job->store,
                                  .out = writer->out,
                                  .annotation_names.space = space,
                                  .flow_ends.space = space,
                                  .open.space = space};
    events.string_uses = job_alloc_rows(job, TABLE_STRING, sizeof *events.string_uses);
    events.located_labels = job_alloc_rows(job, TABLE_LABEL, sizeof *events.located_labels);
    bool ok = events.string_uses && events.located_labels && arg_tree_build(&events.args, job->store) &&
              plan_flows(&events);
    for (uint32_t track = 0; ok && track < store_rows(job->store, TABLE_TRACK); track++) {
        if (writer->uuids[track])
            write_track(&events, track);
        ok = !events.failed && !events.interned.failed && !events.leaves.failed;
    }
    job_free_rows(job, TABLE_STRING, events.string_uses, sizeof *events.string_uses);
    job_free_rows(job, TABLE_LABEL, events.located_labels, sizeof *events.located_labels);
    buffer_free(&events.interned);
    map_free(&events.annotation_names);
    arg_tree_free(&events.args);
    vec_free(&events.leaves.list);
    vec_free(&events.flow_ends);
    vec_free(&events.open);
    return ok;
}
