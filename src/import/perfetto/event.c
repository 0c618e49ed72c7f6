/* Gives a decoded track event to the model, with its arguments, thread time and flows. */
#include "import/perfetto/event.h"

#include "import/perfetto/event_args.h"

static void add_slice_event(struct model *model, uint32_t type, struct perfetto_destination to, int64_t ts,
                            struct details details) {
    if (UNLIKELY(to.track == NO_ROW))
        async_add(model,
                  type == PB_SLICE_BEGIN ? ASYNC_BEGIN
                  : type == PB_SLICE_END ? ASYNC_END
                                         : ASYNC_INSTANT,
                  to.upid, to.async_id, ts, details);
    else if (type == PB_SLICE_BEGIN)
        slice_begin(model, to.track, ts, details);
    else if (type == PB_SLICE_END)
        slice_end(model, to.track, ts, details);
    else
        slice_complete(model, to.track, ts, 0, details);
}

static void attach_flows(struct perfetto_reader *reader, const struct perfetto_event *event,
                         struct details *details) {
    static const struct {
        uint32_t number;
        enum proto_wire_type type;
        enum flow_phase phase;
    } kinds[] = {{PB_EVENT_FLOWS, WIRE_FIXED64, FLOW_JOIN},
                 {PB_EVENT_OLD_FLOWS, WIRE_VARINT, FLOW_JOIN},
                 {PB_EVENT_ENDING_FLOWS, WIRE_FIXED64, FLOW_END},
                 {PB_EVENT_OLD_ENDING_FLOWS, WIRE_VARINT, FLOW_END}};
    for (size_t i = 0; event->has_flows && i < COUNT_OF(kinds); i++) {
        struct proto_repeated ids = repeated_open(event->packet->body, kinds[i].number, kinds[i].type);
        for (uint64_t id; repeated_next(&ids, &id);)
            flow_attach(reader->model, kinds[i].phase, id, event->ts, details);
    }
    const uint64_t direction = message_uint(&event->legacy, PB_LEGACY_FLOW_DIRECTION);
    if (message_has(&event->legacy, PB_LEGACY_BIND_ID) && direction >= PB_FLOW_IN &&
        direction <= PB_FLOW_IN_AND_OUT)
        flow_attach(reader->model,
                    direction == PB_FLOW_OUT  ? FLOW_BEGIN
                    : direction == PB_FLOW_IN ? FLOW_BRANCH
                                              : FLOW_STEP,
                    message_uint(&event->legacy, PB_LEGACY_BIND_ID), event->ts, details);
}

struct details event_details(struct perfetto_reader *reader, const struct perfetto_event *event, bool named,
                             int64_t thread_dur) {
    struct details details = {.args = event_args_take(reader)};
    if (named)
        details.label = model_label_at(reader->model, event->category, event->name, event->source.file,
                                       event->source.line);
    if (named)
        details.label = frame_tree_label(&reader->profile.tree, details.label, event->stack);
    else
        reader_skip_fields(reader, event->stack != NO_ROW);
    if (event->thread_ts != CELL_NULL)
        details.extra = model_thread_time(reader->model, event->thread_ts, thread_dur);
    attach_flows(reader, event, &details);
    return details;
}

void event_add(struct perfetto_reader *reader, const struct perfetto_event *event, uint32_t type,
               struct perfetto_destination to) {
    /* Only a legacy async end is matched with its begin by name. */
    const bool named = type != PB_SLICE_END ||
                       (to.track == NO_ROW && event->name && message_has(&event->legacy, PB_LEGACY_PHASE));
    add_slice_event(reader->model, type, to, event->ts,
                    event_details(reader, event, named, type == PB_INSTANT ? 0 : CELL_NULL));
}
