/* Packets that hold a track event. */
#ifndef IMPORT_PERFETTO_TRACK_EVENT_H
#define IMPORT_PERFETTO_TRACK_EVENT_H

#include "import/perfetto/reader.h"

/* `ts` is CELL_NULL for a packet without a time. */
void track_event_read(struct perfetto_reader *reader, const struct perfetto_packet *packet, int64_t ts);
/* After a common event: reads those that follow it on the same track, and returns the first that does not. */
const struct perfetto_packet *track_events_continue(struct perfetto_reader *reader,
                                                    const struct perfetto_packet *first,
                                                    const struct perfetto_packet *end);

#endif
