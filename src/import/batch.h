/* Holds a few slice events back and hands them to the model together. The search for an argument set is a
 * cache miss, which so overlaps with reading the events that follow. Flush the batch before any call on the
 * model whose order among these events matters. */
#ifndef IMPORT_BATCH_H
#define IMPORT_BATCH_H

#include "model/model.h"

#define BATCH_EVENTS 512
#define BATCH_ARGS 512

struct batch_arg_set {
    struct hash128 digest;
    uint32_t event, first_arg, arg_count;
};

/* Start it zeroed, but for the model. */
struct import_batch {
    struct model *model;
    uint32_t event_count, set_count, arg_count;
    struct event events[BATCH_EVENTS]; /* `order` holds the track. */
    struct batch_arg_set sets[BATCH_EVENTS];
    struct arg args[BATCH_ARGS];
};

void batch_flush(struct import_batch *batch);

/* `value` is as slice_add_all takes it. */
static inline void batch_add(struct import_batch *batch, uint32_t track, int64_t ts, int64_t value,
                             uint32_t label) {
    if (UNLIKELY(batch->event_count == BATCH_EVENTS))
        batch_flush(batch);
    batch->events[batch->event_count++] =
        (struct event){.ts = ts, .value = value, .order = track, .label = label};
}

/* Gives arguments to the event that was added last. */
void batch_add_args(struct import_batch *batch, const struct arg *args, size_t count);

#endif
