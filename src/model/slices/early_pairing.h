/* Pairs a track's ends with its begins as they arrive, which saves sorting them, for as long as that is sure
 * to give what pairing them in time order would: while they come in time order, and no end adds to its slice.
 * Until then every item of the track that lasts any time is such a pair, so all can be taken apart again. */
#ifndef MODEL_SLICES_EARLY_PAIRING_H
#define MODEL_SLICES_EARLY_PAIRING_H

#include "model/state.h"

/* From here on the track's begins and ends wait in `marks`, and so do those that it has had. */
void early_pairing_undo(struct model *model, struct track_events *track);
/* For a track that has had all its events: only the begins that are still open go to `marks`. */
void early_pairing_end(struct model *model, struct track_events *track);

/* Takes as many of the events as it quickly can, and returns that number. */
size_t early_pairing_take_run(struct model *model, struct track_events *track, const struct event *events,
                              size_t count);

/* Closes the innermost open slice. Returns false when memory runs out. */
ALWAYS_INLINE bool early_pairing_close(struct track_events *track, int64_t ts) {
    const struct event *begin = &track->open.items[--track->open.count];
    if (!sorter_add(&track->items, *begin))
        return false;
    vec_last(&track->items.open)->value = ts - begin->ts;
    return true;
}

/* Takes a begin or an end that is in range. Returns false if it is for the caller to stage. Events are copied
 * whole and changed in place: changing one and then copying it would stall the processor. */
ALWAYS_INLINE bool early_pairing_take(struct model *model, struct track_events *track,
                                      const struct event *mark) {
    if (LIKELY(mark->ts >= track->latest_mark_ts || !track->has_marks)) {
        track->latest_mark_ts = mark->ts;
        track->has_marks = true;
        if (mark->value == EVENT_BEGIN) {
            if (model_require(model, vec_push(&track->open, *mark)))
                vec_last(&track->open)->order = model_next_order(model);
            return true;
        }
        if (UNLIKELY(!track->open.count))
            return false;
        const struct event *begin = vec_last(&track->open);
        if (LIKELY(!(mark->args | mark->extra) &&
                   (mark->label == LABEL_NONE || mark->label == begin->label))) {
            model_require(model, early_pairing_close(track, mark->ts));
            return true;
        }
    }
    early_pairing_undo(model, track);
    return false;
}

#endif
