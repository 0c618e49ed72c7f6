/* A track event with all its fields picked out, for those that packet.c could not decode alone. */
#ifndef IMPORT_PERFETTO_EVENT_H
#define IMPORT_PERFETTO_EVENT_H

#include "import/perfetto/tracks.h"

struct perfetto_event {
    const struct perfetto_packet *packet;
    int64_t ts, thread_ts; /* CELL_NULL when unknown. */
    uint32_t category, name;
    struct perfetto_location source;
    uint32_t stack;             /* As stacks.h has them. */
    struct proto_field counter; /* Its number is 0 if there is none. */
    bool has_flows, has_extra_counters, has_typed_args;
    struct proto_message legacy;
};

/* Where a slice's event goes: on a track, or if that is NO_ROW among the async slices of a process. */
struct perfetto_destination {
    uint32_t track, upid;
    uint64_t async_id;
};

static inline uint64_t event_track_uuid(const struct perfetto_reader *reader,
                                        const struct perfetto_packet *packet) {
    return packet->flags & EVENT_HAS_TRACK ? packet->track_uuid : reader->sequence->default_uuid;
}

ALWAYS_INLINE struct perfetto_destination event_destination(struct perfetto_reader *reader,
                                                            const struct perfetto_packet *packet) {
    const uint64_t uuid = event_track_uuid(reader, packet);
    if (!uuid && reader->sequence->utid != NO_ROW && !(packet->flags & EVENT_HAS_TRACK && packet->type))
        return (struct perfetto_destination){.track = track_of_thread(reader->model, reader->sequence->utid)};
    struct perfetto_track *descriptor = tracks_find(reader, uuid);
    if (UNLIKELY(!descriptor))
        return (struct perfetto_destination){NO_ROW, NO_ROW, 0};
    if (UNLIKELY(descriptor->place == PLACE_UNDECIDED))
        tracks_place_slices(reader, descriptor);
    return (struct perfetto_destination){descriptor->place == PLACE_ASYNC ? NO_ROW
                                                                          : descriptor->tracks[TRACK_SLICES],
                                         descriptor->async_upid, uuid};
}

/* The event's details, with its flows attached. It takes reader->args. */
struct details event_details(struct perfetto_reader *reader, const struct perfetto_event *event, bool named,
                             int64_t thread_dur);
/* `type` is PB_SLICE_BEGIN, PB_SLICE_END or PB_INSTANT. */
void event_add(struct perfetto_reader *reader, const struct perfetto_event *event, uint32_t type,
               struct perfetto_destination to);

#endif
