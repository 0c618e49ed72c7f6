/* Flows. Their events wait until the slices have rows; then each is bound to a slice, in time order. */
#include "model/trackers.h"

/* A staged event has the flow's id in `value`, a track or an extra in `args`, and these in `extra`. */
#define PHASE_MASK 7U
#define BINDS_NEXT 8U
#define ATTACHED 16U
#define FILE_SHIFT 5

/* An extra track takes only what overlaps its own, so a search of them can stop after a few. */
#define EXTRA_TRACKS_SEARCHED 64
#define PREFETCH_EVENTS 8

/* Where and when a flow last was. */
struct reached {
    uint32_t slice;
    uint32_t label;    /* For the arrows whose ends have none. */
    bool has_branched; /* It has had an end, so its id may begin again. */
    int64_t ts;
};

struct flow_tracker {
    struct sorter events;
    struct map open_flows; /* From (id, file) to an item of `reached`. */
    VEC(struct reached) reached;
    size_t begins, branches; /* How many events have these phases. A flow that branches stays open. */
    VEC(uint32_t) passed;    /* By track: how many of its slices lay before the time last asked of it. */
    struct map extra_tracks; /* From a track to the first of its extra ones, which are adjacent. */
};

struct flow_tracker *flow_tracker_create(struct model *model) {
    struct flow_tracker *tracker = mem_zeroed(1, sizeof *tracker);
    if (tracker) {
        tracker->events.arena = &model->staging;
        tracker->open_flows.space = tracker->passed.space = tracker->reached.space =
            tracker->extra_tracks.space = model->store->space;
    }
    return tracker;
}

void flow_tracker_destroy(struct flow_tracker *tracker) {
    if (!tracker)
        return;
    sorter_free(&tracker->events);
    map_free(&tracker->open_flows);
    vec_free(&tracker->reached);
    vec_free(&tracker->passed);
    map_free(&tracker->extra_tracks);
    mem_free(tracker);
}

static void queue_flow_event(struct model *model, uint32_t flags, uint64_t id, uint32_t label,
                             uint32_t anchor, int64_t ts) {
    if (!model_ok(model) || !model_reach_inline(model, ts))
        return;
    const struct event event = {ts,    (int64_t)id, model_next_order_inline(model),
                                label, anchor,      flags | model_file_id(model) << FILE_SHIFT};
    model->flows->begins += (flags & PHASE_MASK) == FLOW_BEGIN;
    model->flows->branches += (flags & PHASE_MASK) == FLOW_BRANCH;
    model_require(model, sorter_add(&model->flows->events, event));
}

void flow_add(struct model *model, enum flow_phase phase, uint64_t id, uint32_t label, uint32_t track,
              int64_t ts, enum flow_binding binding) {
    if (track != NO_ROW)
        queue_flow_event(model, phase | (binding == BIND_NEXT ? BINDS_NEXT : 0), id, label, track, ts);
}

void flow_add_to_extra(struct model *model, enum flow_phase phase, uint64_t id, uint32_t label,
                       uint32_t extra, int64_t ts) {
    queue_flow_event(model, phase | ATTACHED, id, label, extra, ts);
}

void flow_attach(struct model *model, enum flow_phase phase, uint64_t id, int64_t ts,
                 struct details *details) {
    if (details->extra == EXTRA_NONE)
        details->extra = model_thread_time(model, CELL_NULL, CELL_NULL);
    flow_add_to_extra(model, phase, id, LABEL_NONE, details->extra, ts);
}

static int64_t begin_of(const struct store *store, uint32_t slice) {
    return store_get(store, TABLE_SLICE, SLICE_TS, slice);
}

/* The track's first slice that begins at ts or later, or the end of its slices. Events come in time order, so
 * the search goes on from where the last one on this track ended, in steps that double. */
static uint32_t first_from(struct model *model, uint32_t id, int64_t ts) {
    const struct track *track = &model->tracks.items[id];
    const struct column *begins = store_column(model->store, TABLE_SLICE, SLICE_TS);
    const uint32_t end = track->first_row + track->row_count;
    uint32_t *passed = &model->flows->passed.items[id], low = track->first_row + *passed, step = 1;
    if (*passed && column_get(begins, low - 1) >= ts)
        low = track->first_row;
    for (; step <= end - low && column_get(begins, low + step - 1) < ts; step *= 2)
        low += step;
    low = column_lower_bound(begins, low, low + MIN(step - 1, end - low), ts);
    *passed = low - track->first_row;
    return low;
}

static uint32_t find_on_track(struct model *model, uint32_t id, int64_t ts, bool next) {
    const struct track *track = &model->tracks.items[id];
    const uint32_t row = first_from(model, id, next ? ts : ts + 1);
    if (next)
        return row < track->first_row + track->row_count ? row : NO_ROW;
    return row > track->first_row ? store_slice_still_open(model->store, row - 1, ts) : NO_ROW;
}

/* Of the track and its extra ones: the enclosing slice that began last, or the first to begin next. */
static uint32_t slice_by_time(struct model *model, uint32_t track, int64_t ts, bool next) {
    const struct store *store = model->store;
    uint32_t best = find_on_track(model, track, ts, next);
    uint32_t extra = map_get(&model->flows->extra_tracks, track, 0);
    for (int i = 0; i < EXTRA_TRACKS_SEARCHED && extra < model->tracks.count &&
                    model->tracks.items[extra].overflow_of == track;
         i++, extra++) {
        const uint32_t other = find_on_track(model, extra, ts, next);
        if (other != NO_ROW && (best == NO_ROW || (next ? begin_of(store, other) < begin_of(store, best)
                                                        : begin_of(store, other) > begin_of(store, best))))
            best = other;
    }
    return best;
}

static uint32_t bound_slice(struct model *model, const struct event *event) {
    if (!(event->extra & ATTACHED))
        return slice_by_time(model, event->args, shifted_time(model, event->extra >> FILE_SHIFT, event->ts),
                             event->extra & BINDS_NEXT);
    const struct extra *extra = &model->extras.items[event->args];
    return extra->begin_extra == EXTRA_NONE ? extra->slice : model->extras.items[extra->begin_extra].slice;
}

static bool follow(struct model *model, const struct event *event) {
    struct flow_tracker *tracker = model->flows;
    const enum flow_phase phase = event->extra & PHASE_MASK;
    const uint64_t id = (uint64_t)event->value, file = event->extra >> FILE_SHIFT;
    const uint32_t from = map_get(&tracker->open_flows, id, file), to = bound_slice(model, event);
    const int64_t ts = shifted_time(model, (uint32_t)file, event->ts);
    if (to == NO_ROW)
        model_count(model, STAT_flow_no_enclosing_slice, 1);
    else if (from == MAP_ABSENT)
        model_count(model, STAT_flow_without_start, phase != FLOW_BEGIN && phase != FLOW_JOIN);
    else if (phase == FLOW_BEGIN)
        model_count(model, STAT_flow_duplicate_id, !tracker->reached.items[from].has_branched);
    else
        table_writer_add(model_writer(model, TABLE_FLOW),
                         (int64_t[FLOW_STORED]){[FLOW_SLICE_OUT] = tracker->reached.items[from].slice,
                                                [FLOW_SLICE_IN] = to,
                                                [FLOW_LABEL] = event->label != LABEL_NONE
                                                                   ? event->label
                                                                   : tracker->reached.items[from].label,
                                                [FLOW_OUT_TS] = tracker->reached.items[from].ts,
                                                [FLOW_IN_TS] = ts});
    if (phase == FLOW_BRANCH) {
        if (from != MAP_ABSENT)
            tracker->reached.items[from].has_branched = true;
        return true;
    }
    /* A begin that binds to nothing still ends any earlier flow with its id. */
    if (phase == FLOW_END || (phase == FLOW_BEGIN && to == NO_ROW)) {
        map_remove(&tracker->open_flows, id, file);
        return true;
    }
    return to == NO_ROW ||
           (vec_push(&tracker->reached, (struct reached){.slice = to, .label = event->label, .ts = ts}) &&
            map_put(&tracker->open_flows, id, file, (uint32_t)tracker->reached.count - 1));
}

static bool follow_all(void *context, const struct event *events, size_t count) {
    struct model *model = context;
    for (size_t i = 0; i < count; i++) {
        const struct event *ahead = &events[MIN(i + PREFETCH_EVENTS, count - 1)];
        map_prefetch(&model->flows->open_flows, (uint64_t)ahead->value, ahead->extra >> FILE_SHIFT);
        if (!follow(model, &events[i]))
            return false;
    }
    return true;
}

void flows_finish(struct model *model) {
    struct flow_tracker *tracker = model->flows;
    if (!tracker->events.count ||
        !model_require(model, vec_reserve(&tracker->passed, model->tracks.count) &&
                                  map_reserve(&tracker->open_flows, MIN(tracker->begins, tracker->branches))))
        return;
    memset(tracker->passed.items, 0, model->tracks.count * sizeof *tracker->passed.items);
    for (size_t id = model->tracks.count; id-- > 0 && model->tracks.items[id].overflow_of != NO_ROW;)
        model_require(model,
                      map_put(&tracker->extra_tracks, model->tracks.items[id].overflow_of, 0, (uint32_t)id));
    model_require(model, sorter_drain(&tracker->events, follow_all, model));
}
