/* Stages slice events on their tracks: whole slices in one sorter, begins and ends in another. */
#include "model/slices/early_pairing.h"
#include "model/trackers.h"

uint32_t model_thread_time(struct model *model, int64_t thread_ts, int64_t thread_dur) {
    if (!model_ok(model) ||
        !model_require(model,
                       vec_push(&model->extras, (struct extra){thread_ts, thread_dur, NO_ROW, EXTRA_NONE})))
        return EXTRA_NONE;
    return (uint32_t)model->extras.count - 1;
}

ALWAYS_INLINE void add_to_sorter(struct model *model, struct track_events *track, const struct event *given) {
    int64_t end;
    if (given->value >= 0 && (__builtin_add_overflow(given->ts, given->value, &end) || end > TIME_LIMIT_NS)) {
        model_count(model, STAT_time_out_of_range, 1);
        return;
    }
    if (!model_reach_inline(model, given->ts))
        return;
    const bool is_mark = (uint64_t)given->value - (uint64_t)EVENT_END <= EVENT_BEGIN - EVENT_END;
    if (!track->pairs_late && is_mark && early_pairing_take(model, track, given))
        return;
    if (UNLIKELY(!track->pairs_late) && !is_mark && given->value != 0)
        early_pairing_undo(model, track);
    struct sorter *sorter = is_mark ? &track->marks : &track->items;
    if (!model_require(model, sorter_add(sorter, *given)))
        return;
    struct event *event = vec_last(&sorter->open);
    event->order = model_next_order_inline(model);
    if (LIKELY(given->value >= 0))
        model->last_ts = MAX(model->last_ts, given->ts + given->value);
    else if (!is_mark)
        event->value = DUR_UNFINISHED;
}

static struct track_events *slice_track(struct model *model, uint32_t track) {
    return track != NO_ROW && track_at(model, track)->kind == TRACK_SLICES ? track_events_of(model, track)
                                                                           : NULL;
}

/* Stages whole slices for as long as they need no check but the plainest. Returns how many. */
static size_t stage_plain(struct model *model, struct sorter *items, const struct event *restrict events,
                          size_t count) {
    count = MIN(count, MIN(items->open.capacity - items->open.count, NO_ROW - 1 - model->next_order));
    if (count == 0)
        return 0;
    struct event *restrict out = items->open.items + items->open.count;
    int64_t first_ts = model->first_ts, last_ts = model->last_ts;
    const uint32_t order = model->next_order;
    size_t done = 0;
    for (; done < count && ((uint64_t)events[done].ts | (uint64_t)events[done].value) <= TIME_LIMIT_NS / 2;
         done++) {
        out[done] = events[done];
        out[done].order = order + (uint32_t)done;
        first_ts = MIN(first_ts, events[done].ts);
        last_ts = MAX(last_ts, events[done].ts + events[done].value);
    }
    model->first_ts = first_ts;
    model->last_ts = last_ts;
    model->next_order += (uint32_t)done;
    items->open.count += done;
    items->count += done;
    return done;
}

void slice_add_all(struct model *model, uint32_t track, const struct event *events, size_t count) {
    struct track_events *target = slice_track(model, track);
    for (size_t done = 0; target && done < count;) {
        done += target->pairs_late ? stage_plain(model, &target->items, events + done, count - done)
                                   : early_pairing_take_run(model, target, events + done, count - done);
        if (done < count)
            add_to_sorter(model, target, &events[done++]);
    }
}

void slice_add(struct model *model, uint32_t track, int64_t ts, int64_t value, uint32_t label, uint32_t args,
               uint32_t extra) {
    struct track_events *target = slice_track(model, track);
    if (target)
        add_to_sorter(model, target, &(struct event){ts, value, 0, label, args, extra});
}
