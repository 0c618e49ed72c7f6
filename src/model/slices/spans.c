/* Spans wait until their file ends, and are then given tracks in order of begin. Their flows wait until the
 * slices have rows, since a parent may come in a later file. */
#include "model/slices/spans.h"

#include "model/slices/lanes.h"
#include "model/trackers.h"
#include "store/span_flows.h"

/* A child may outlast its parent by this fraction of its own length, and still have been waited for: clocks
 * differ, and some writers round starts to milliseconds. */
#define OVERSHOOT_DIVISOR 4

struct tracked_span {
    struct event slice;     /* Its extra leads to its row. */
    int64_t children_until; /* From when on another child can be nested in it. */
    uint32_t trace_id, parent_id;
    uint32_t parent; /* A span, or NO_ROW while that is not known. */
    uint32_t upid, track;
    uint8_t kind;
    bool nested, visited;
};

struct span_instant {
    int64_t ts;
    uint32_t span, label, args;
};

struct span_link {
    uint32_t span, trace_id, span_id;
};

struct span_tracker {
    VEC(struct tracked_span) spans;
    VEC(struct span_link) links;
    struct map by_id; /* From a trace's id and a span's. */
    uint32_t child_label, detached_label, link_label;

    /* Of the current file. */
    uint32_t first_span;
    VEC(struct span_instant) instants;
    VEC(struct lanes) lanes;
    struct map lanes_of_process;
    VEC(uint32_t) ancestors;
};

static uint32_t flow_label(struct model *model, const char *name) {
    const uint32_t category = model_string(model, TEXT(SPAN_FLOW_CATEGORY));
    return model_label(model, category, model_string(model, text_of(name)));
}

static struct span_tracker *tracker_of(struct model *model) {
    if (LIKELY(model->spans))
        return model->spans;
    struct span_tracker *tracker = mem_zeroed(1, sizeof *tracker);
    if (!model_require(model, tracker != NULL))
        return NULL;
    tracker->spans.space = tracker->links.space = tracker->by_id.space = tracker->instants.space =
        tracker->lanes.space = tracker->lanes_of_process.space = tracker->ancestors.space =
            model_space(model);
    tracker->child_label = flow_label(model, SPAN_FLOW_CHILD);
    tracker->detached_label = flow_label(model, SPAN_FLOW_DETACHED);
    tracker->link_label = flow_label(model, SPAN_FLOW_LINK);
    return model->spans = tracker;
}

static void forget_file(struct span_tracker *tracker) {
    for (size_t i = 0; i < tracker->lanes.count; i++)
        lanes_free(&tracker->lanes.items[i]);
    vec_free(&tracker->lanes);
    vec_free(&tracker->instants);
    vec_free(&tracker->ancestors);
    map_free(&tracker->lanes_of_process);
    tracker->first_span = (uint32_t)tracker->spans.count;
}

void span_tracker_destroy(struct span_tracker *tracker) {
    if (!tracker)
        return;
    forget_file(tracker);
    vec_free(&tracker->spans);
    vec_free(&tracker->links);
    map_free(&tracker->by_id);
    mem_free(tracker);
}

uint32_t span_add(struct model *model, const struct span_info *info) {
    struct span_tracker *tracker = tracker_of(model);
    if (!model_ok(model) || !model_reach_inline(model, info->ts) ||
        (info->dur > 0 && !model_reach_inline(model, info->ts + MIN(info->dur, TIME_LIMIT_NS + 1))))
        return NO_ROW;
    const uint32_t number = (uint32_t)tracker->spans.count;
    const struct tracked_span span = {.slice = {info->ts, info->dur < 0 ? DUR_UNFINISHED : info->dur,
                                                model_next_order_inline(model), info->label, info->args,
                                                model_thread_time(model, CELL_NULL, CELL_NULL)},
                                      .children_until = info->ts,
                                      .trace_id = info->trace_id,
                                      .parent_id = info->parent_id,
                                      .parent = NO_ROW,
                                      .upid = info->upid,
                                      .track = NO_ROW,
                                      .kind = (uint8_t)info->kind};
    uint32_t *known = map_slot(&tracker->by_id, info->trace_id, info->span_id);
    if (!model_require(model, known && vec_push(&tracker->spans, span)))
        return NO_ROW;
    if (*known == MAP_ABSENT)
        *known = number;
    else
        model_count(model, STAT_span_duplicate_id, info->span_id != STRING_NONE);
    return number;
}

void span_add_event(struct model *model, uint32_t span, int64_t ts, uint32_t label, uint32_t args) {
    if (span != NO_ROW && model_reach_inline(model, ts))
        model_require(model, vec_push(&model->spans->instants, (struct span_instant){ts, span, label, args}));
}

void span_add_link(struct model *model, uint32_t span, uint32_t trace_id, uint32_t span_id) {
    if (span != NO_ROW)
        model_require(model, vec_push(&model->spans->links, (struct span_link){span, trace_id, span_id}));
}

static uint32_t find_span(const struct span_tracker *tracker, uint32_t trace_id, uint32_t span_id) {
    const uint32_t found = span_id != STRING_NONE ? map_get(&tracker->by_id, trace_id, span_id) : MAP_ABSENT;
    return found != MAP_ABSENT ? found : NO_ROW;
}

/* ---- Tracks ---- */

static bool is_message(const struct tracked_span *parent, const struct tracked_span *child) {
    return parent->kind == SPAN_PRODUCER && child->kind == SPAN_CONSUMER;
}

static uint32_t free_track(struct model *model, const struct tracked_span *span) {
    struct span_tracker *tracker = model->spans;
    uint32_t *index = map_slot(&tracker->lanes_of_process, span->upid, 0);
    if (!index || (*index == MAP_ABSENT && !vec_push(&tracker->lanes, (struct lanes){0})))
        return NO_ROW;
    if (*index == MAP_ABSENT)
        *index = (uint32_t)tracker->lanes.count - 1;
    struct lanes *lanes = &tracker->lanes.items[*index];
    /* The moment of its end is kept free for its events. */
    const int64_t busy_until =
        span->slice.value == DUR_UNFINISHED ? INT64_MAX : span->slice.ts + span->slice.value + 1;
    uint32_t track = lanes_reuse(lanes, span->slice.ts, busy_until);
    if (track != NO_LANE)
        return track;
    track = track_of_thread(model, thread_made_up(model, span->upid, process_at(model, span->upid)->name));
    return track != NO_ROW && lanes_add(lanes, track, busy_until) ? track : NO_ROW;
}

static bool place_span(struct model *model, struct tracked_span *span) {
    struct tracked_span *parent = span->parent != NO_ROW ? &model->spans->spans.items[span->parent] : NULL;
    const int64_t over_at = event_over_at(&span->slice);
    span->nested = parent && parent->track != NO_ROW && parent->upid == span->upid &&
                   span->slice.ts >= parent->children_until && over_at <= event_over_at(&parent->slice) &&
                   span->slice.value <= parent->slice.value && !is_message(parent, span);
    if (span->nested)
        parent->children_until = over_at;
    span->track = span->nested ? parent->track : free_track(model, span);
    if (span->track == NO_ROW)
        return false;
    const struct event *slice = &span->slice;
    slice_add(model, span->track, slice->ts, slice->value == DUR_UNFINISHED ? -1 : slice->value, slice->label,
              slice->args, slice->extra);
    return model_ok(model);
}

/* Ancestors that begin at the same moment are placed first. `visited` ends the walk if parents form a loop.
 */
static bool place_with_ancestors(struct model *model, uint32_t number) {
    struct span_tracker *tracker = model->spans;
    struct tracked_span *spans = tracker->spans.items;
    const int64_t ts = spans[number].slice.ts;
    for (; number != NO_ROW && !spans[number].visited && spans[number].slice.ts == ts;
         number = spans[number].parent) {
        spans[number].visited = true;
        if (!vec_push(&tracker->ancestors, number))
            return false;
    }
    while (tracker->ancestors.count)
        if (!place_span(model, &spans[tracker->ancestors.items[--tracker->ancestors.count]]))
            return false;
    return true;
}

static bool place_all(void *context, const struct event *begins, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!place_with_ancestors(context, begins[i].order))
            return false;
    return true;
}

/* Outside its span's time, an event could fall into some other request on the same thread. */
static void place_instant(struct model *model, const struct span_instant *instant) {
    const struct tracked_span *span = &model->spans->spans.items[instant->span];
    const bool inside = instant->ts >= span->slice.ts && instant->ts - span->slice.ts <= span->slice.value;
    const uint32_t track = inside ? span->track
                                  : track_named(model, TRACK_SLICES, OWNER_PROCESS, span->upid,
                                                model_string(model, TEXT("events outside their spans")));
    slice_add(model, track, instant->ts, 0, instant->label, instant->args, EXTRA_NONE);
}

void spans_end_file(struct model *model) {
    struct span_tracker *tracker = model->spans;
    if (!tracker)
        return;
    struct sorter by_begin = {.arena = &model->staging, .longest_first = true};
    for (uint32_t i = tracker->first_span; i < tracker->spans.count && model_ok(model); i++) {
        struct tracked_span *span = &tracker->spans.items[i];
        span->parent = find_span(tracker, span->trace_id, span->parent_id);
        const struct event begin = {.ts = span->slice.ts, .value = span->slice.value, .order = i};
        model_require(model, sorter_add(&by_begin, begin));
    }
    model_require(model, sorter_drain(&by_begin, place_all, model));
    for (size_t i = 0; i < tracker->instants.count && model_ok(model); i++)
        place_instant(model, &tracker->instants.items[i]);
    forget_file(tracker);
}

/* ---- Flows ---- */

/* On the trace's clock. */
static int64_t begin_of(const struct model *model, const struct tracked_span *span) {
    return shifted_time(model, model->tracks.items[span->track].file, span->slice.ts);
}

/* A call that has timed out ends before its server does, and has still waited for it. */
static bool may_have_waited(const struct model *model, const struct tracked_span *parent,
                            const struct tracked_span *child) {
    if (is_message(parent, child))
        return false;
    if (parent->slice.value == DUR_UNFINISHED || parent->kind == SPAN_CLIENT || child->kind == SPAN_SERVER)
        return true;
    const int64_t time_left = begin_of(model, parent) + parent->slice.value - begin_of(model, child);
    return child->slice.value - child->slice.value / OVERSHOOT_DIVISOR <= time_left;
}

static void write_flow(struct model *model, const struct tracked_span *from, const struct tracked_span *to,
                       uint32_t label) {
    const uint32_t slice_out = model->extras.items[from->slice.extra].slice,
                   slice_in = model->extras.items[to->slice.extra].slice;
    if (slice_out == NO_ROW || slice_in == NO_ROW || from == to)
        return;
    const int64_t from_ts = begin_of(model, from), in_ts = begin_of(model, to);
    const int64_t out_ts = from_ts + MAX(MIN(in_ts - from_ts, from->slice.value - 1), 0);
    table_writer_add(model_writer(model, TABLE_FLOW), (int64_t[FLOW_STORED]){[FLOW_SLICE_OUT] = slice_out,
                                                                             [FLOW_SLICE_IN] = slice_in,
                                                                             [FLOW_LABEL] = label,
                                                                             [FLOW_OUT_TS] = out_ts,
                                                                             [FLOW_IN_TS] = in_ts});
}

static void join_to_parent(struct model *model, const struct tracked_span *span) {
    const struct span_tracker *tracker = model->spans;
    const uint32_t found =
        span->parent != NO_ROW ? span->parent : find_span(tracker, span->trace_id, span->parent_id);
    if (found == NO_ROW) {
        model_count(model, STAT_span_parent_missing, span->parent_id != STRING_NONE);
        return;
    }
    const struct tracked_span *parent = &tracker->spans.items[found];
    write_flow(model, parent, span,
               may_have_waited(model, parent, span) ? tracker->child_label : tracker->detached_label);
}

void spans_finish(struct model *model) {
    const struct span_tracker *tracker = model->spans;
    if (!tracker)
        return;
    const struct tracked_span *spans = tracker->spans.items;
    for (size_t i = 0; i < tracker->spans.count && model_ok(model); i++)
        if (!spans[i].nested)
            join_to_parent(model, &spans[i]);
    for (size_t i = 0; i < tracker->links.count && model_ok(model); i++) {
        const struct span_link *link = &tracker->links.items[i];
        const uint32_t linked = find_span(tracker, link->trace_id, link->span_id);
        if (linked != NO_ROW)
            write_flow(model, &spans[linked], &spans[link->span], tracker->link_label);
        else
            model_count(model, STAT_span_link_missing, 1);
    }
}
