/* The tracks that events name by uuid, and the descriptors that say what each one is. */
#ifndef IMPORT_PERFETTO_TRACKS_H
#define IMPORT_PERFETTO_TRACKS_H

#include "import/perfetto/reader.h"

void tracks_describe_track(struct perfetto_reader *reader, struct text bytes);
/* For the packets of old writers, which describe the sequence's own thread or process. */
void tracks_describe_thread(struct perfetto_reader *reader, struct text descriptor);
void tracks_describe_process(struct perfetto_reader *reader, struct text descriptor);
/* Lasts until the next call; NULL when memory runs out. */
struct perfetto_track *tracks_look_up(struct perfetto_reader *reader, uint64_t uuid);

static inline struct perfetto_track *tracks_find(struct perfetto_reader *reader, uint64_t uuid) {
    const struct perfetto_sequence *sequence = reader->sequence;
    if (LIKELY(sequence->last_uuid == uuid && sequence->last_descriptor != NO_ROW))
        return &reader->descriptors.items[sequence->last_descriptor];
    return tracks_look_up(reader, uuid);
}

uint32_t tracks_counter(struct perfetto_reader *reader, struct perfetto_track *descriptor);
/* Sets `place`, and with it tracks[TRACK_SLICES] or async_upid. */
void tracks_place_slices(struct perfetto_reader *reader, struct perfetto_track *descriptor);
/* The nearest descriptor of a process or a thread, from this one up; NULL for a global track. */
const struct perfetto_track *tracks_owner(const struct perfetto_reader *reader,
                                          const struct perfetto_track *descriptor);
/* Gives every track its owner, parent and name. */
void tracks_settle(struct perfetto_reader *reader);

#endif
