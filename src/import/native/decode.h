/* Decodes one chunk of events, knowing nothing but the clock. Workers do this side by side. */
#ifndef IMPORT_NATIVE_DECODE_H
#define IMPORT_NATIVE_DECODE_H

#include "import/native/timebase.h"
#include "model/model.h"
#include "ring/fields.h"
#include "ring/hash.h"

/* A decoded record is a struct event that is nearly ready for the model. Its `label` is its site, `order` is
 * where its fields begin in the chunk (0 for none) and `args` their words. Its `value` is the duration, if
 * it is a begin whose end was in the same run and had no fields; otherwise one of these. */
#define DECODED_CARRIED (-4)                      /* A begin that the block's preamble repeats. */
#define DECODED_KIND(kind) (-8 - (int64_t)(kind)) /* Any record but a begin or an end. */

struct decoded_run {
    struct run_header header;
    struct text name;
    size_t first, count; /* In the chunk's events. */
    size_t first_with_fields, end_with_fields;
    int64_t last_ts;
};

struct decoded_chunk {
    VEC(struct event) events;
    VEC(struct decoded_run) runs;
    VEC(uint32_t) with_fields; /* The begins among the events that have fields. */
    bool damaged;              /* What came before the damage is decoded. */
};

#define DECODE_SLACK_BYTES 32 /* So much must be readable after the chunk. */

static inline struct field_reader decoded_fields(const struct event *event, const unsigned char *chunk) {
    return (struct field_reader){chunk + event->order, chunk + event->order + (size_t)event->args * 4};
}

/* Returns false when memory runs out. */
bool decode_chunk(struct decoded_chunk *chunk, const unsigned char *data, size_t bytes,
                  struct timebase clock);
void decoded_chunk_free(struct decoded_chunk *chunk);

#endif
