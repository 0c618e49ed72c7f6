/* Legacy events: the phases of Chrome's JSON format, carried in a track event. */
#include "import/perfetto/legacy.h"

#include "base/hash.h"
#include "import/instants.h"

struct event_owner {
    uint32_t utid, upid; /* Either may be NO_ROW. */
    bool overridden;
};

static struct event_owner actor_of(struct perfetto_reader *reader, const struct perfetto_event *event) {
    struct model *model = reader->model;
    const uint64_t uuid = event_track_uuid(reader, event->packet);
    struct event_owner actor = {reader->sequence->utid, NO_ROW, false};
    if (uuid) {
        const struct perfetto_track *descriptor = tracks_find(reader, uuid);
        const struct perfetto_track *owner = descriptor ? tracks_owner(reader, descriptor) : NULL;
        actor.utid = owner && owner->owner == OWNER_THREAD ? owner->owner_id : NO_ROW;
        actor.upid = owner && owner->owner == OWNER_PROCESS ? owner->owner_id : NO_ROW;
    }
    if (actor.utid != NO_ROW)
        actor.upid = thread_at(model, actor.utid)->upid;
    const bool has_tid = message_has(&event->legacy, PB_LEGACY_TID);
    if (!uuid && message_has(&event->legacy, PB_LEGACY_PID))
        actor = (struct event_owner){
            NO_ROW, process_of_pid(model, message_int32(&event->legacy, PB_LEGACY_PID)), true};
    if (!uuid && actor.upid != NO_ROW && (has_tid || actor.overridden))
        actor = (struct event_owner){
            thread_of_pair(model, actor.upid, has_tid ? message_int32(&event->legacy, PB_LEGACY_TID) : -1),
            actor.upid, true};
    return actor;
}

static struct perfetto_destination on_thread(struct perfetto_reader *reader,
                                             const struct perfetto_event *event) {
    const struct event_owner actor = actor_of(reader, event);
    if (actor.overridden)
        return (struct perfetto_destination){.track = track_of_thread(reader->model, actor.utid)};
    return event_destination(reader, event->packet);
}

/* All that tells an id apart: its scope, and its process if it is local. Returns false if there is none. */
static bool scoped_id(struct perfetto_reader *reader, const struct perfetto_event *event, uint32_t scope,
                      uint64_t *id) {
    static const uint32_t fields[] = {PB_LEGACY_UNSCOPED_ID, PB_LEGACY_GLOBAL_ID, PB_LEGACY_LOCAL_ID};
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        if (!message_has(&event->legacy, fields[i]))
            continue;
        *id = hash_pair(message_uint(&event->legacy, fields[i]),
                        (uint64_t)scope << 32 | reader_name(reader, &event->legacy, PB_LEGACY_ID_SCOPE));
        if (fields[i] == PB_LEGACY_LOCAL_ID)
            *id = hash_pair(*id, actor_of(reader, event).upid);
        return true;
    }
    READER_WARN(reader, bad_event, "an async or flow event has no id");
    return false;
}

/* The oldest async phases are told apart by name, and the nestable ones by category. */
static void add_async(struct perfetto_reader *reader, const struct perfetto_event *event, uint32_t type,
                      uint32_t scope) {
    struct perfetto_destination to = {NO_ROW, actor_of(reader, event).upid, 0};
    if (scoped_id(reader, event, scope, &to.async_id))
        event_add(reader, event, type, to);
}

static void add_instant(struct perfetto_reader *reader, const struct perfetto_event *event) {
    const uint64_t scope = message_uint(&event->legacy, PB_LEGACY_INSTANT_SCOPE);
    const uint32_t upid = scope == PB_SCOPE_PROCESS ? actor_of(reader, event).upid : NO_ROW;
    struct perfetto_destination to = {NO_ROW, NO_ROW, 0};
    if (upid != NO_ROW || scope == PB_SCOPE_GLOBAL)
        to.track = track_of_instants(reader->model, upid);
    else
        to = on_thread(reader, event);
    event_add(reader, event, PB_INSTANT, to);
}

static void add_complete(struct perfetto_reader *reader, const struct perfetto_event *event) {
    const struct perfetto_destination to = on_thread(reader, event);
    const int64_t dur = ns_of_us(message_int(&event->legacy, PB_LEGACY_DURATION_US));
    const int64_t thread_dur = ns_of_us(message_int(&event->legacy, PB_LEGACY_CPU_DURATION_US));
    if (to.track == NO_ROW)
        READER_WARN(reader, bad_event, "a complete event is on no thread");
    else
        slice_complete(reader->model, to.track, event->ts, dur,
                       event_details(reader, event, true, thread_dur));
}

static void add_flow(struct perfetto_reader *reader, const struct perfetto_event *event,
                     enum flow_phase phase) {
    const uint32_t label = model_label(reader->model, event->category, event->name);
    const bool binds_to_next =
        phase == FLOW_BRANCH && !message_uint(&event->legacy, PB_LEGACY_BIND_TO_ENCLOSING);
    const uint32_t track = on_thread(reader, event).track;
    uint64_t id;
    if (track == NO_ROW)
        READER_WARN(reader, bad_event, "a flow event is on no thread");
    else if (scoped_id(reader, event, label, &id))
        flow_add(reader->model, phase, id, label, track, event->ts,
                 binds_to_next ? BIND_NEXT : BIND_ENCLOSING);
}

static void read_name(struct perfetto_reader *reader, const struct perfetto_event *event) {
    struct model *model = reader->model;
    const struct text what = model_string_text(model, event->name);
    const struct event_owner actor = actor_of(reader, event);
    const bool has_name = reader->args.count && reader->args.items[0].type == ARG_STRING;
    if (has_name && text_equal(what, TEXT("thread_name")) && actor.utid != NO_ROW)
        thread_at(model, actor.utid)->name = (uint32_t)reader->args.items[0].bits;
    else if (has_name && text_equal(what, TEXT("process_name")) && actor.upid != NO_ROW)
        process_at(model, actor.upid)->name = (uint32_t)reader->args.items[0].bits;
    else
        reader_skip_fields(reader, 1);
    reader->args.count = 0;
}

void legacy_event_read(struct perfetto_reader *reader, const struct perfetto_event *event) {
    const int32_t phase = message_int32(&event->legacy, PB_LEGACY_PHASE);
    switch (phase) {
    case 'B':
    case 'E':
        event_add(reader, event, phase == 'B' ? PB_SLICE_BEGIN : PB_SLICE_END, on_thread(reader, event));
        break;
    case 'X':
        add_complete(reader, event);
        break;
    case 'i':
    case 'I':
    case 'R':
        add_instant(reader, event);
        break;
    case 'b':
    case 'e':
    case 'n':
        add_async(reader, event,
                  phase == 'b'   ? PB_SLICE_BEGIN
                  : phase == 'e' ? PB_SLICE_END
                                 : PB_INSTANT,
                  event->category);
        break;
    case 'S':
    case 'F':
    case 'T':
    case 'p':
        add_async(reader, event,
                  phase == 'S'   ? PB_SLICE_BEGIN
                  : phase == 'F' ? PB_SLICE_END
                                 : PB_INSTANT,
                  event->name);
        break;
    case 's':
    case 't':
    case 'f':
        add_flow(reader, event, phase == 's' ? FLOW_BEGIN : phase == 't' ? FLOW_STEP : FLOW_BRANCH);
        break;
    case 'M':
        read_name(reader, event);
        break;
    default:
        READER_WARN(reader, event_skipped, "Weft does not read legacy events of phase '%c'",
                    phase > ' ' && phase < 0x7f ? phase : '?');
    }
}
