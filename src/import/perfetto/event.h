/* A track event with all its fields picked out, for those that packet.c could not decode alone. */
#ifndef IMPORT_PERFETTO_EVENT_H
#define IMPORT_PERFETTO_EVENT_H

#include "import/perfetto/reader.h"

struct track_event {
    const struct packet *packet;
    int64_t ts, thread_ts; /* CELL_NULL when unknown. */
    uint32_t category, name;
    struct source_location source;
    struct pb_field counter; /* Its number is 0 if there is none. */
    bool has_flows, has_extra_counters, has_typed_args;
    struct message legacy;
};

/* Where a slice's event goes: on a track, or if that is NO_ROW among the async slices of a process. */
struct destination {
    uint32_t track, upid;
    uint64_t async_id;
};

/* track_event.c */
struct destination event_destination(struct perfetto_reader *reader, const struct packet *packet);
/* The event's details, with its flows attached. It takes reader->args. */
struct details event_details(struct perfetto_reader *reader, const struct track_event *event, bool named,
                             int64_t thread_dur);
/* `type` is PB_SLICE_BEGIN, PB_SLICE_END or PB_INSTANT. */
void event_add(struct perfetto_reader *reader, const struct track_event *event, uint32_t type,
               struct destination to);

/* legacy.c: events with a phase of Chrome's JSON format. */
void legacy_event_read(struct perfetto_reader *reader, const struct track_event *event);

#endif
