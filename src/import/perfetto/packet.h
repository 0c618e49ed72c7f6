/* The part of reading a packet that needs no state, and so runs on any thread: finding its end, and picking
 * out the fields that nearly every packet and track event has. */
#ifndef IMPORT_PERFETTO_PACKET_H
#define IMPORT_PERFETTO_PACKET_H

#include "formats/perfetto.h"

#define NO_CATEGORY_IID UINT64_MAX

enum perfetto_packet_flag {
    PACKET_CLEARS_STATE = PB_SEQUENCE_CLEARED,
    PACKET_NEEDS_STATE = PB_SEQUENCE_NEEDS_STATE,
    PACKET_AFTER_LOSS = 1 << 2,
    PACKET_ADDS_STATE = 1 << 3, /* It has interned data or defaults. */
    PACKET_HAS_TIMESTAMP = 1 << 4,
    PACKET_DAMAGED = 1 << 5,
    EVENT_HAS_TRACK = 1 << 6,
    EVENT_HAS_ANNOTATIONS = 1 << 7,
    EVENT_HAS_MORE = 1 << 8, /* Any field but those below and annotations; a second category too. */
    PACKET_HAS_SECOND_BODY = 1 << 9
};

struct perfetto_packet {
    struct text bytes; /* The whole TracePacket. */
    struct text body;  /* Its data field. */
    uint64_t timestamp;
    uint32_t kind; /* The data field's number, or 0. */
    uint32_t sequence_id, clock_id, machine_id;
    uint32_t flags;
    uint32_t type; /* This and the rest are a track event's. */
    uint64_t track_uuid, name_iid, category_iid;
    struct text annotations; /* With EVENT_HAS_ANNOTATIONS: the fields from the first of them to the last. */
};

static inline const char *packet_bytes_end(const struct perfetto_packet *packet) {
    return packet->bytes.data + packet->bytes.length;
}

/* As struct record_format has them. A record is a packet with its tag and length. */
size_t packet_measure(struct text rest);
bool packet_is_sound(struct text record);
/* Whether a record that is cut short is sound as far as it goes. */
bool packet_begins_soundly(struct text start);

/* Takes the next of some whole records. Returns false after the last. */
bool packet_next(struct proto_reader *records, struct perfetto_packet *packet);

#endif
