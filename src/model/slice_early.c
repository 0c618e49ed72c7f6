#include "model/slice_early.h"

/* A slice that lasts no time stays whole: nothing that comes later in the file can fall between its two
 * events. The end of any other came before every begin of its moment that is still to be paired, so its order
 * is 0. */
static bool take_apart(void *context, const struct event *slices, size_t count) {
    struct track *track = context;
    for (const struct event *slice = slices; slice < slices + count; slice++) {
        struct event begin = *slice;
        begin.value = EVENT_BEGIN;
        if (slice->value == 0 ? !sorter_add(&track->items, *slice)
                              : !sorter_add(&track->marks, begin) ||
                                    !sorter_add(&track->marks, (struct event){.ts = slice->ts + slice->value,
                                                                              .value = EVENT_END}))
            return false;
    }
    return true;
}

void early_pairing_end(struct model *model, struct track *track) {
    for (size_t i = 0; i < track->open.count; i++)
        model_require(model, sorter_add(&track->marks, track->open.items[i]));
    vec_free(&track->open);
    track->pairs_late = true;
}

void early_pairing_undo(struct model *model, struct track *track) {
    if (track->has_marks) {
        struct sorter paired = track->items;
        track->items = (struct sorter){.arena = paired.arena,
                                       .longest_first = true,
                                       .open.space = paired.open.space,
                                       .blocks.space = paired.blocks.space};
        model_require(model, sorter_drain(&paired, take_apart, track));
    }
    early_pairing_end(model, track);
}
