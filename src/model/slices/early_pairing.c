#include "model/slices/early_pairing.h"

#define RUN_EVENTS 512

/* A slice that lasts no time stays whole: nothing that comes later in the file can fall between its two
 * events. The end of any other came before every begin of its moment that is still to be paired, so its order
 * is 0. */
static bool take_apart(void *context, const struct event *slices, size_t count) {
    struct track_events *track = context;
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

void early_pairing_end(struct model *model, struct track_events *track) {
    for (size_t i = 0; i < track->open.count; i++)
        model_require(model, sorter_add(&track->marks, track->open.items[i]));
    vec_free(&track->open);
    track->pairs_late = true;
}

void early_pairing_undo(struct model *model, struct track_events *track) {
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

/* How many events at the start are begins, instants and bare ends, in time order and plainly in range. */
static size_t plain_marks(const struct track_events *track, const struct event *events, size_t count) {
    int64_t latest = track->has_marks ? MAX(track->latest_mark_ts, 0) : 0;
    for (size_t i = 0; i < count; latest = events[i++].ts) {
        const struct event *event = &events[i];
        const bool is_end = event->value == EVENT_END;
        const bool known = is_end | (event->value == EVENT_BEGIN) | (event->value == 0);
        if (!(known & (event->ts >= latest) & (event->ts <= TIME_LIMIT_NS) &
              !(is_end & ((event->label | event->args | event->extra) != 0))))
            return i;
    }
    return count;
}

/* Puts each begin in `out`, in order, and gives it its length if its end is among the events too. Begins and
 * ends alternate past predicting, so nothing here branches on which it is. Returns how many it put. */
static size_t pair_within(const struct event *restrict events, size_t count, uint32_t order,
                          struct event *restrict out) {
    uint32_t open[RUN_EVENTS + 2];
    uint32_t depth = 0;
    uint32_t put = 0;
    open[0] = 0;
    for (size_t i = 0; i < count; i++) {
        const uint32_t closes = (events[i].value == EVENT_END) & (depth != 0);
        const int64_t mask = -(int64_t)closes;
        out[put] = events[i];
        out[put].order = order + (uint32_t)i;
        struct event *slice = &out[put + ((open[depth] - put) & (uint32_t)mask)];
        slice->value = ((events[i].ts - slice->ts) & mask) | (events[i].value & ~mask);
        open[depth + 1] = put;
        depth += (events[i].value == EVENT_BEGIN) - closes;
        put += 1 - closes;
    }
    return put;
}

size_t early_pairing_take_run(struct model *model, struct track_events *track, const struct event *events,
                              size_t count) {
    count = plain_marks(track, events, MIN(MIN(count, RUN_EVENTS), NO_ROW - 1 - model->next_order));
    if (count == 0)
        return 0;
    struct event paired[RUN_EVENTS];
    const size_t put = pair_within(events, count, model->next_order, paired);
    bool ok = true;
    for (const struct event *event = paired; event < paired + put; event++) {
        if (LIKELY(event->value >= 0)) {
            ok &= sorter_add(&track->items, *event);
        } else if (event->value == EVENT_BEGIN) {
            ok &= vec_push(&track->open, *event);
        } else {
            ok &=
                track->open.count ? early_pairing_close(track, event->ts) : sorter_add(&track->marks, *event);
        }
    }
    model_require(model, ok);
    model->next_order += (uint32_t)count;
    model_reach_inline(model, events[0].ts);
    model_reach_inline(model, track->latest_mark_ts = events[count - 1].ts);
    track->has_marks = true;
    return count;
}
