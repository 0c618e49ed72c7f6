/* Blocks of staged events, packed: of each event only the bytes in which some event differs from the first.
 */
#ifndef MODEL_PACKING_H
#define MODEL_PACKING_H

#include "model/sorter.h"

#define PACKING_SLACK_BYTES 16

/* An event is two halves of 16 bytes, so that one shuffle packs or unpacks each. */
struct packed_block {
    struct event first;
    uint8_t shuffle[sizeof(struct event)]; /* Of each byte, among those kept of its half; 0x80 if not kept. */
    uint8_t first_half_bytes, stride;
    uint32_t count;
    unsigned char bytes[];
};

/* The block must have room for the events at full size, and the slack. Returns its size, with the slack. */
size_t events_pack(const struct event *events, size_t count, struct packed_block *block);
void events_unpack(const struct packed_block *block, size_t first, size_t count, struct event *events);

#endif
