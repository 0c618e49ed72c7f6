/* FXT's event and log records: slices, counters and flows. */
#include <inttypes.h>

#include "base/hash.h"
#include "import/fxt/reader.h"

struct fxt_event_record {
    uint64_t header;
    int64_t ts;
    struct fxt_thread *thread;
    uint32_t category, name;
    uint64_t id;
    struct fxt_args args;
};

static uint32_t process_of(struct fxt_reader *reader, const struct fxt_thread *thread) {
    return process_of_pid(reader->model, thread->pid);
}

static uint32_t utid_of(struct fxt_reader *reader, const struct fxt_thread *thread) {
    const uint32_t whole = map_get(&reader->thread_parts, (uint64_t)thread->pid, (uint64_t)thread->tid);
    return whole != MAP_ABSENT ? whole
                               : thread_of_pair(reader->model, process_of(reader, thread), thread->tid);
}

static inline uint32_t track_of(struct fxt_reader *reader, struct fxt_thread *thread) {
    if (UNLIKELY(thread->track == NO_ROW))
        thread->track = track_of_thread(reader->model, utid_of(reader, thread));
    return thread->track;
}

/* The format cannot tell an empty category from none. */
static inline uint32_t label_of(struct fxt_reader *reader, uint32_t category, uint32_t name) {
    const uint64_t key = (uint64_t)category << 32 | name;
    struct fxt_cached_label *slot = &reader->labels[key * 0x9e3779b97f4a7c15U >> (64 - LABEL_CACHE_BITS)];
    if (UNLIKELY(slot->key != key))
        *slot = (struct fxt_cached_label){
            key, model_label(reader->model, category == reader->empty_string ? STRING_NONE : category, name)};
    return slot->label;
}

/* The track of a series that another program wrote. It is named as Perfetto names it. */
static uint32_t series_track(struct fxt_reader *reader, const struct fxt_event_record *event,
                             uint32_t series) {
    struct model *model = reader->model;
    struct buffer *name = &reader->scratch;
    name->length = 0;
    buffer_add_text(name, model_string_text(model, event->name));
    buffer_add_char(name, ':');
    buffer_add_text(name, model_string_text(model, series));
    buffer_printf(name, ":%" PRIu64, event->id);
    return track_named(model, TRACK_COUNTER, OWNER_PROCESS, process_of(reader, event->thread),
                       model_string(model, buffer_text(name)));
}

static uint32_t counter_track(struct fxt_reader *reader, const struct fxt_event_record *event,
                              uint32_t series) {
    static const char *const categories[] = FXT_COUNTER_CATEGORIES;
    struct model *model = reader->model;
    for (size_t owner = 0; owner < COUNT_OF(categories); owner++) {
        if (!text_equal(model_string_text(model, event->category), text_of(categories[owner])))
            continue;
        const struct arg *unit = fxt_find_arg(reader, &event->args, TEXT(FXT_UNIT_ARG));
        if (!unit && reader->more_args.count)
            unit = reader->more_args.items;
        struct track_info info = {TRACK_COUNTER, (enum track_owner)owner, 0, event->name, STRING_NONE,
                                  NO_ROW};
        if (unit && unit->type == ARG_STRING)
            info.unit = (uint32_t)unit->bits;
        if (owner == OWNER_CPU)
            info.owner_id = (uint16_t)event->id;
        else if (owner != OWNER_GLOBAL)
            info.owner_id =
                owner == OWNER_THREAD ? utid_of(reader, event->thread) : process_of(reader, event->thread);
        return track_create(model, info);
    }
    return series_track(reader, event, series);
}

static void add_counter(struct fxt_reader *reader, const struct fxt_event_record *event) {
    struct model *model = reader->model;
    const uint64_t where = hash_pair(hash_pair((uint64_t)event->thread->pid, event->id), event->category);
    for (size_t i = 0; i < event->args.count; i++) {
        const struct arg arg = event->args.args[i];
        const uint32_t series = event->args.names[i];
        if (arg.type != ARG_INT && arg.type != ARG_UINT && arg.type != ARG_REAL) {
            if (!text_equal(model_string_text(model, series), TEXT(FXT_UNIT_ARG)))
                model_warn(model, STAT_fxt_bad_argument, reader->offset, "a counter's value is not a number");
            continue;
        }
        uint32_t *track = map_slot(&reader->counter_tracks, where, (uint64_t)event->name << 32 | series);
        if (!model_require(model, track))
            return;
        if (*track == MAP_ABSENT)
            *track = counter_track(reader, event, series);
        if (arg.type == ARG_REAL)
            counter_add_real(model, *track, event->ts, cell_to_real(arg.bits));
        else if (arg.type == ARG_UINT && arg.bits < 0)
            counter_add_real(model, *track, event->ts, (double)(uint64_t)arg.bits);
        else
            counter_add_int(model, *track, event->ts, arg.bits);
    }
}

static void queue_flow(struct fxt_reader *reader, const struct fxt_event_record *event,
                       enum flow_phase phase) {
    const struct event flow = {.ts = event->ts,
                               .value = (int64_t)event->id,
                               .order = model_next_order(reader->model),
                               .label = label_of(reader, event->category, event->name),
                               .args = track_of(reader, event->thread),
                               .extra = phase};
    fxt_skip_fields(reader, event->args.count);
    if (flow.args != NO_ROW && model_reach(reader->model, flow.ts))
        model_require(reader->model, sorter_add(&reader->flows, flow));
}

struct flow_scopes {
    struct model *model;
    struct map open;   /* (id, upid) of each flow that has begun and not ended. */
    struct map latest; /* id: the upid that last began it. */
};

/* A flow goes on in the process that began it if that has one open, and otherwise across processes. */
static bool add_flows(void *context, const struct event *events, size_t count) {
    struct flow_scopes *scopes = context;
    struct model *model = scopes->model;
    for (const struct event *event = events; event < events + count; event++) {
        const uint64_t id = (uint64_t)event->value;
        uint32_t upid = thread_at(model, track_at(model, event->args)->owner_id)->upid;
        if (event->extra == FLOW_BEGIN) {
            if (!map_put(&scopes->open, id, upid, 0) || !map_put(&scopes->latest, id, 0, upid))
                return false;
        } else if (map_get(&scopes->open, id, upid) == MAP_ABSENT) {
            upid = map_get(&scopes->latest, id, 0);
        }
        if (event->extra == FLOW_END) {
            map_remove(&scopes->open, id, upid);
            if (map_get(&scopes->latest, id, 0) == upid)
                map_remove(&scopes->latest, id, 0);
        }
        flow_add(model, (enum flow_phase)event->extra, hash_pair(upid, id), event->label, event->args,
                 event->ts, BIND_ENCLOSING);
    }
    return true;
}

void fxt_finish_flows(struct fxt_reader *reader) {
    struct flow_scopes scopes = {.model = reader->model};
    model_require(reader->model, sorter_drain(&reader->flows, add_flows, &scopes));
    map_free(&scopes.open);
    map_free(&scopes.latest);
}

/* The event's arguments, with any that came ahead of it. */
static const struct arg *all_args(struct fxt_reader *reader, const struct fxt_args *args, size_t *count) {
    *count = args->count;
    if (LIKELY(!reader->more_args.count))
        return args->args;
    for (size_t i = 0; i < args->count; i++)
        model_require(reader->model, vec_push(&reader->more_args, args->args[i]));
    *count = reader->more_args.count;
    return reader->more_args.items;
}

/* An event's thread, category and name, which are the top of its header. */
static uint64_t references_of(uint64_t header) {
    return header >> (FXT_EVENT_THREAD >> 8);
}

/* A thread's events mostly come together, and so do their slots. */
static struct fxt_cached_header *header_slot(struct fxt_reader *reader, uint64_t header) {
    const uint32_t place = fxt_get(header, FXT_EVENT_NAME) +
                           (fxt_get(header, FXT_EVENT_THREAD) * 0x9e3779b1U >> (32 - HEADER_CACHE_BITS));
    return &reader->headers[place % COUNT_OF(reader->headers)];
}

/* Begins and ends alternate past predicting, so they take one path. */
ALWAYS_INLINE void add_to_track(struct fxt_reader *reader, enum fxt_event type,
                                const struct fxt_cached_header *where, int64_t ts, int64_t dur) {
    static const int8_t marks[FXT_COMPLETE + 1] = {[FXT_BEGIN] = EVENT_BEGIN, [FXT_END] = EVENT_END};
    batch_add(&reader->batch, where->track, ts, marks[type] + dur, where->label & ((type == FXT_END) - 1U));
}

size_t fxt_read_known_events(struct fxt_reader *reader, struct text records) {
    const uint64_t shape =
        fxt_put(FXT_TYPE, UINT64_MAX) | fxt_put(FXT_WORDS, UINT64_MAX) | fxt_put(FXT_EVENT_ARGS, UINT64_MAX);
    const unsigned types = 1U << FXT_INSTANT | 1U << FXT_BEGIN | 1U << FXT_END;
    struct fxt_cursor words = {records.data, records.data + records.length, false};
    while (words.at < words.end) {
        const uint64_t header = fxt_load_word(words.at);
        const enum fxt_event type = (enum fxt_event)fxt_get(header, FXT_EVENT_TYPE);
        const struct fxt_cached_header *known = header_slot(reader, header);
        if ((header & shape) != fxt_header(FXT_RECORD_EVENT, 2) || !(types >> type & 1) ||
            known->references != references_of(header) || known->tables_version != reader->tables_version)
            break;
        words.at += FXT_WORD_BYTES;
        add_to_track(reader, type, known, fxt_read_time(reader, &words), 0);
        reader->more_args.count = 0;
    }
    return (size_t)(words.at - records.data);
}

/* An end closes the innermost slice whatever it is called, and writers often leave its name out. */
static void add_thread_event(struct fxt_reader *reader, const struct fxt_event_record *event,
                             enum fxt_event type, int64_t end_ts) {
    if (UNLIKELY(end_ts < event->ts))
        model_warn(reader->model, STAT_slice_negative_dur, reader->offset, "a slice ends before it begins");
    const struct fxt_cached_header where = {references_of(event->header), reader->tables_version,
                                            track_of(reader, event->thread),
                                            label_of(reader, event->category, event->name)};
    const bool has_inline_text =
        (fxt_get(event->header, FXT_EVENT_CATEGORY) | fxt_get(event->header, FXT_EVENT_NAME)) &
        FXT_STRING_INLINE;
    if (!event->args.count && fxt_get(event->header, FXT_EVENT_THREAD) && !has_inline_text &&
        event->category && event->name)
        *header_slot(reader, event->header) = where;
    add_to_track(reader, type, &where, event->ts, MAX(end_ts - event->ts, -1));
    if (event->args.count) {
        size_t count;
        const struct arg *args = all_args(reader, &event->args, &count);
        batch_add_args(&reader->batch, args, count);
    }
}

static void add_async_event(struct fxt_reader *reader, const struct fxt_event_record *event,
                            enum fxt_event type) {
    size_t count;
    const struct arg *args = all_args(reader, &event->args, &count);
    const struct details details = {label_of(reader, event->category, event->name),
                                    model_arg_set(reader->model, args, count), EXTRA_NONE};
    const uint32_t upid = process_of(reader, event->thread);
    const enum async_phase phase = type == FXT_ASYNC_BEGIN ? ASYNC_BEGIN
                                   : type == FXT_ASYNC_END ? ASYNC_END
                                                           : ASYNC_INSTANT;
    async_add(reader->model, phase, upid, hash_pair(upid, event->id), event->ts, details);
}

void fxt_read_event(struct fxt_reader *reader, uint64_t header, struct fxt_cursor *words) {
    const enum fxt_event type = (enum fxt_event)fxt_get(header, FXT_EVENT_TYPE);
    if (UNLIKELY(type > FXT_FLOW_END)) {
        model_warn(reader->model, STAT_fxt_record_skipped, reader->offset, "unknown event type %u", type);
        fxt_skip_rest(words);
        return;
    }
    struct fxt_thread spare;
    struct fxt_event_record event;
    event.header = header;
    event.ts = fxt_read_time(reader, words);
    event.thread = fxt_read_thread(reader, words, fxt_get(header, FXT_EVENT_THREAD), &spare);
    event.category = fxt_read_string(reader, words, fxt_get(header, FXT_EVENT_CATEGORY));
    event.name = fxt_read_string(reader, words, fxt_get(header, FXT_EVENT_NAME));
    event.args.count = 0;
    if (fxt_get(header, FXT_EVENT_ARGS))
        fxt_read_args(reader, words, fxt_get(header, FXT_EVENT_ARGS), &event.args);
    const int64_t end_ts = type == FXT_COMPLETE ? fxt_read_time(reader, words) : event.ts;
    event.id = type == FXT_COUNTER || type >= FXT_ASYNC_BEGIN ? fxt_next_word(words) : 0;
    if (UNLIKELY(words->overrun || !event.thread))
        return;
    if (type == FXT_COUNTER)
        add_counter(reader, &event);
    else if (type >= FXT_FLOW_BEGIN)
        queue_flow(reader, &event,
                   type == FXT_FLOW_BEGIN ? FLOW_BEGIN
                   : type == FXT_FLOW_END ? FLOW_END
                                          : FLOW_STEP);
    else if (type >= FXT_ASYNC_BEGIN)
        add_async_event(reader, &event, type);
    else
        add_thread_event(reader, &event, type, end_ts);
}

void fxt_read_log(struct fxt_reader *reader, uint64_t header, struct fxt_cursor *words) {
    struct model *model = reader->model;
    struct fxt_thread spare;
    const int64_t ts = fxt_read_time(reader, words);
    struct fxt_thread *thread = fxt_read_thread(reader, words, fxt_get(header, FXT_LOG_THREAD), &spare);
    const struct text text = fxt_next_bytes(words, fxt_get(header, FXT_LOG_BYTES));
    if (words->overrun || !thread)
        return;
    const uint32_t log = model_string(model, TEXT("log"));
    const struct arg message = {model_arg_key(model, model_string(model, TEXT("message"))), ARG_STRING,
                                model_string(model, text)};
    batch_add(&reader->batch, track_of(reader, thread), ts, 0, label_of(reader, log, log));
    batch_add_args(&reader->batch, &message, 1);
}
