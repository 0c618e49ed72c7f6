/* A sequence is the packets of one writer. They share state: interned strings, known by small numbers
 * (iids), and defaults for the packets that follow. */
#ifndef IMPORT_PERFETTO_SEQUENCE_H
#define IMPORT_PERFETTO_SEQUENCE_H

#include "import/perfetto/reader.h"

/* Sets reader->sequence and applies the packet's changes to it. Returns false if the packet is unusable. */
bool sequence_switch(struct perfetto_reader *reader, const struct perfetto_packet *packet);

/* The same, but quick when there is nothing to do. */
static inline bool sequence_enter(struct perfetto_reader *reader, const struct perfetto_packet *packet) {
    const struct perfetto_sequence *sequence = reader->sequence;
    return LIKELY(sequence && sequence->id == packet->sequence_id &&
                  !(packet->flags & (PACKET_CLEARS_STATE | PACKET_AFTER_LOSS | PACKET_ADDS_STATE)) &&
                  (sequence->state_valid || !(packet->flags & PACKET_NEEDS_STATE))) ||
           sequence_switch(reader, packet);
}

void sequence_free(struct perfetto_sequence *sequence);
/* STRING_NONE or NULL, with a warning, for an iid that is unknown. */
uint32_t sequence_string(struct perfetto_reader *reader, uint32_t field, uint64_t iid);
const struct perfetto_location *sequence_location(struct perfetto_reader *reader, uint64_t iid);
struct perfetto_location location_decode(struct perfetto_reader *reader, const struct proto_message *message);
/* NULL when memory runs out. */
struct perfetto_counter_total *sequence_total(struct perfetto_reader *reader, uint64_t uuid);

/* What `other` is for memos that are not of labels, for which it is the category's iid. */
#define MEMO_ARG_KEY (UINT64_MAX - 1)
#define MEMO_ARG_STRING (UINT64_MAX - 2)

/* The memo for these iids. If memo_holds is false of it, work the value out and call memo_keep. */
static inline struct perfetto_memo *memo_for(struct perfetto_reader *reader, uint64_t iid, uint64_t other) {
    /* Iids count up from 1, so the memos of one kind and epoch are given adjacent slots. */
    const uint64_t kind = other == MEMO_ARG_KEY ? 1 : other == MEMO_ARG_STRING ? 2 : 0;
    return &reader->memos[(iid + ((reader->sequence->epoch * 4 + kind) * 0x9e3779b97f4a7c15U >> 50)) %
                          MEMO_SLOTS];
}

static inline bool memo_holds(const struct perfetto_reader *reader, const struct perfetto_memo *memo,
                              uint64_t iid, uint64_t other) {
    return memo->iid == iid && memo->other == other && memo->epoch == reader->sequence->epoch;
}

static inline uint32_t memo_keep(const struct perfetto_reader *reader, struct perfetto_memo *memo,
                                 uint64_t iid, uint64_t other, uint32_t value) {
    *memo = (struct perfetto_memo){iid, other, reader->sequence->epoch, value};
    return value;
}

#endif
