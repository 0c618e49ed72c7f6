/* Async slices: pairs them by id and name, then finds each outermost one a track that is free. */
#include <stdlib.h>

#include "model/slices/lanes.h"
#include "model/trackers.h"

#define ANY_NAME UINT64_MAX

/* What a staged event has no room for; its value is an index into `subjects`. */
struct subject {
    uint64_t id;
    uint32_t upid, track_name;
    enum async_phase phase;
};

struct span {
    struct event slice;
    uint64_t id;
    uint32_t upid, track, track_name;
    /* Links to earlier spans. While pairing: the open one before it with its id, and with its id and name.
     * While placing: the one before it with its id that had not ended. */
    uint32_t previous, previous_named;
};

struct async_tracker {
    struct sorter marks;
    VEC(struct subject) subjects;
    VEC(struct span) spans; /* In order of begin. */
    struct map latest;      /* From (id, name or ANY_NAME) to the head of a chain of spans. */
    struct map group_ids;   /* From (upid, name) to one of `groups`. */
    VEC(struct lanes) groups;
};

struct async_tracker *async_tracker_create(struct model *model) {
    struct async_tracker *tracker = mem_zeroed(1, sizeof *tracker);
    if (!tracker)
        return NULL;
    tracker->marks.arena = &model->staging;
    tracker->subjects.space = tracker->spans.space = tracker->groups.space = model->store->space;
    tracker->latest.space = tracker->group_ids.space = model->store->space;
    return tracker;
}

static void clear(struct async_tracker *tracker) {
    sorter_free(&tracker->marks);
    vec_free(&tracker->subjects);
    vec_free(&tracker->spans);
    map_free(&tracker->latest);
    map_free(&tracker->group_ids);
    for (size_t i = 0; i < tracker->groups.count; i++)
        lanes_free(&tracker->groups.items[i]);
    vec_free(&tracker->groups);
}

void async_tracker_destroy(struct async_tracker *tracker) {
    if (tracker)
        clear(tracker);
    mem_free(tracker);
}

void async_add(struct model *model, enum async_phase phase, uint32_t upid, uint64_t id, int64_t ts,
               struct details details) {
    async_add_on(model, phase, upid, id, ts, details, STRING_NONE);
}

void async_add_on(struct model *model, enum async_phase phase, uint32_t upid, uint64_t id, int64_t ts,
                  struct details details, uint32_t track_name) {
    struct async_tracker *tracker = model->async;
    if (!model_reach_inline(model, ts))
        return;
    const struct event mark = {ts,
                               (int64_t)tracker->subjects.count,
                               model_next_order_inline(model),
                               details.label,
                               details.args,
                               details.extra};
    model_require(model, vec_push(&tracker->subjects, (struct subject){id, upid, track_name, phase}) &&
                             sorter_add(&tracker->marks, mark));
}

static uint32_t name_of(const struct model *model, const struct event *event) {
    return model->labels.items[event->label].name;
}

/* The latest span of a chain that is still open, or NO_ROW. Closed ones leave the chain on the way. */
static uint32_t latest_open(struct async_tracker *tracker, uint64_t id, uint64_t name) {
    const uint32_t head = map_get(&tracker->latest, id, name);
    uint32_t at = head;
    while (at != NO_ROW && tracker->spans.items[at].slice.value != DUR_UNFINISHED)
        at = name == ANY_NAME ? tracker->spans.items[at].previous : tracker->spans.items[at].previous_named;
    if (at != head) {
        map_remove(&tracker->latest, id, name);
        if (at != NO_ROW) /* Cannot fail: a place has just come free. */
            map_put(&tracker->latest, id, name, at);
    }
    return at;
}

static bool open_span(struct model *model, const struct event *mark, const struct subject *subject) {
    struct async_tracker *tracker = model->async;
    struct span span = {.slice = *mark, .id = subject->id, .upid = subject->upid, .track = NO_ROW};
    span.track_name = subject->track_name;
    if (subject->phase == ASYNC_INSTANT) {
        span.slice.value = 0;
        return vec_push(&tracker->spans, span);
    }
    const uint32_t index = (uint32_t)tracker->spans.count, name = name_of(model, mark);
    span.slice.value = DUR_UNFINISHED;
    span.previous = latest_open(tracker, span.id, ANY_NAME);
    span.previous_named = latest_open(tracker, span.id, name);
    return vec_push(&tracker->spans, span) && map_put(&tracker->latest, span.id, ANY_NAME, index) &&
           map_put(&tracker->latest, span.id, name, index);
}

static void close_span(struct model *model, const struct event *end, uint64_t id) {
    struct async_tracker *tracker = model->async;
    const uint32_t name = name_of(model, end);
    const uint32_t at = latest_open(tracker, id, model_string_text(model, name).length ? name : ANY_NAME);
    if (at == NO_ROW) {
        model_count_stray_ends(model, 1);
        return;
    }
    struct event *slice = &tracker->spans.items[at].slice;
    slice_close(model, slice, end);
    slice->args = arg_sets_merge(model, slice->args, end->args);
    /* Keeps the map as small as what is open. */
    latest_open(tracker, id, ANY_NAME);
    latest_open(tracker, id, name_of(model, slice));
}

static bool pair_marks(void *context, const struct event *marks, size_t count) {
    struct model *model = context;
    for (size_t i = 0; i < count; i++) {
        const struct subject *subject = &model->async->subjects.items[marks[i].value];
        if (subject->phase == ASYNC_END)
            close_span(model, &marks[i], subject->id);
        else if (!open_span(model, &marks[i], subject))
            return false;
    }
    return true;
}

static int compare_longest_first(const void *a, const void *b) {
    const struct event *left = &((const struct span *)a)->slice, *right = &((const struct span *)b)->slice;
    if (left->value != right->value)
        return left->value > right->value ? -1 : 1;
    return (left->order > right->order) - (left->order < right->order);
}

static void sort_ties(struct span *spans, size_t count) {
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && spans[end].slice.ts == spans[first].slice.ts)
            end++;
        if (end - first > 1)
            qsort(spans + first, end - first, sizeof *spans, compare_longest_first);
    }
}

static uint32_t free_track(struct model *model, const struct span *span) {
    struct async_tracker *tracker = model->async;
    const uint32_t name = span->track_name != STRING_NONE ? span->track_name : name_of(model, &span->slice);
    uint32_t *group = map_slot(&tracker->group_ids, span->upid, name);
    if (!group || (*group == MAP_ABSENT && !vec_push(&tracker->groups, (struct lanes){0})))
        return NO_ROW;
    if (*group == MAP_ABSENT)
        *group = (uint32_t)tracker->groups.count - 1;
    struct lanes *lanes = &tracker->groups.items[*group];
    const int64_t end = event_over_at(&span->slice);
    uint32_t track = lanes_reuse(lanes, span->slice.ts, end);
    if (track != NO_LANE)
        return track;
    const bool global = span->upid == NO_ROW;
    track = track_create(model, (struct track_info){TRACK_SLICES, global ? OWNER_GLOBAL : OWNER_PROCESS,
                                                    global ? 0 : span->upid, name, STRING_NONE, NO_ROW});
    return track != NO_ROW && lanes_add(lanes, track, end) ? track : NO_ROW;
}

static bool place_span(struct model *model, uint32_t index) {
    struct async_tracker *tracker = model->async;
    struct span *spans = tracker->spans.items, *span = &spans[index];
    uint32_t *head = map_slot(&tracker->latest, span->id, ANY_NAME);
    if (!head)
        return false;
    uint32_t outer = *head;
    while (outer != NO_ROW && event_over_at(&spans[outer].slice) <= span->slice.ts)
        outer = spans[outer].previous;
    span->previous = outer;
    *head = index;
    const bool nests = outer != NO_ROW && event_over_at(&span->slice) <= event_over_at(&spans[outer].slice);
    span->track = nests ? spans[outer].track : free_track(model, span);
    return span->track != NO_ROW && sorter_add(&model->tracks.items[span->track].items, span->slice);
}

void async_end_file(struct model *model) {
    struct async_tracker *tracker = model->async;
    model_require(model, sorter_drain(&tracker->marks, pair_marks, model));
    map_free(&tracker->latest);
    sort_ties(tracker->spans.items, tracker->spans.count);
    for (uint32_t i = 0; i < tracker->spans.count && model_ok(model); i++)
        model_require(model, place_span(model, i));
    clear(tracker);
}
