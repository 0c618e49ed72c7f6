/* Async slices. When a file ends, its marks (begins, instants and ends) are taken in time order:
 *
 *   1. Pairing. An end closes the latest open span of its id and name. A span is a slice without a track yet.
 *   2. Placing. A span that lies inside another of its id goes on that one's track. Any other takes a "lane",
 *      a track that is free at its time, in the group of tracks that have its process and name.
 *   3. The spans are sorted by track into the model's `placed`, from where they become rows.
 *
 * A trace may have an id, and even a name, for each of millions of requests. So nothing is kept for an id
 * unless two of its spans meet, and a group needs no memory of its own until it has a second lane. */
#include <stdlib.h>

#include "model/slices/lanes.h"
#include "model/trackers.h"

#define ANY_NAME UINT64_MAX
#define RECENT_SUBJECTS 64
#define FEW_TIES 8

/* What a mark has no room for. Its `extra` is an index into `subjects`, and its value is its id. */
struct subject {
    uint32_t upid, track_name, extra;
    enum async_phase phase;
};

struct span {
    struct event slice;
    uint64_t id;
    uint32_t subject;
    /* Links to earlier spans. While pairing: the open one before it with its id, and with its id and name.
     * While placing: the one before it with its id that had not ended. */
    uint32_t previous;
    union {
        uint32_t previous_named;
        uint32_t track;
    };
    bool meets_another; /* It may lie inside or around another span of its id. */
    bool is_listed_by_name;
};

struct group {
    int64_t busy_until; /* Of its one lane, which is `track`. */
    uint32_t upid, name, track;
    uint32_t lanes; /* NO_ROW; or, once it has several, an index into the tracker's. */
};

struct async_tracker {
    struct sorter marks;
    size_t span_count; /* How many marks are begins or instants. */
    VEC(struct subject) subjects;
    uint32_t recent_subjects[RECENT_SUBJECTS];
    VEC(struct span) spans; /* In order of begin. */
    struct map latest;      /* From (id, name or ANY_NAME) to the head of a chain of spans. */
    VEC(struct group) groups;
    VEC(uint32_t) first_groups; /* By name. An entry counts only if that group has the name. */
    struct map other_groups;    /* From (upid, name), for a name's further groups. */
    VEC(struct lanes) lanes;
};

struct async_tracker *async_tracker_create(struct model *model) {
    struct async_tracker *tracker = mem_zeroed(1, sizeof *tracker);
    if (!tracker)
        return NULL;
    struct space *space = model->store->space;
    tracker->marks.arena = &model->staging;
    tracker->subjects.space = tracker->spans.space = tracker->groups.space = tracker->lanes.space = space;
    tracker->first_groups.space = tracker->latest.space = tracker->other_groups.space = space;
    return tracker;
}

static void free_groups(struct async_tracker *tracker) {
    map_free(&tracker->other_groups);
    for (size_t i = 0; i < tracker->lanes.count; i++)
        lanes_free(&tracker->lanes.items[i]);
    vec_free(&tracker->lanes);
    vec_free(&tracker->groups);
}

static void clear(struct async_tracker *tracker) {
    sorter_free(&tracker->marks);
    tracker->span_count = 0;
    vec_free(&tracker->subjects);
    vec_free(&tracker->spans);
    map_free(&tracker->latest);
    free_groups(tracker);
}

void async_tracker_destroy(struct async_tracker *tracker) {
    if (tracker) {
        clear(tracker);
        vec_free(&tracker->first_groups);
    }
    mem_free(tracker);
}

/* ---- Staging ---- */

/* Returns NO_ROW when memory runs out. */
static uint32_t index_of_subject(struct async_tracker *tracker, struct subject subject) {
    uint32_t *recent =
        &tracker->recent_subjects[((subject.upid * 31 + subject.track_name) * 4 + subject.phase) %
                                  RECENT_SUBJECTS];
    const struct subject *known =
        *recent < tracker->subjects.count ? &tracker->subjects.items[*recent] : NULL;
    if (known && known->upid == subject.upid && known->track_name == subject.track_name &&
        known->extra == subject.extra && known->phase == subject.phase)
        return *recent;
    return vec_push(&tracker->subjects, subject) ? *recent = (uint32_t)tracker->subjects.count - 1 : NO_ROW;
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
    const uint32_t subject =
        index_of_subject(tracker, (struct subject){upid, track_name, details.extra, phase});
    const struct event mark = {ts,           (int64_t)id, model_next_order_inline(model), details.label,
                               details.args, subject};
    tracker->span_count += phase != ASYNC_END;
    model_require(model, subject != NO_ROW && sorter_add(&tracker->marks, mark));
}

/* ---- Pairing ---- */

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

/* Only an id with several spans open needs chains by name. */
static bool list_by_name(struct model *model, uint32_t index) {
    struct async_tracker *tracker = model->async;
    struct span *span = &tracker->spans.items[index];
    if (span->is_listed_by_name)
        return true;
    span->is_listed_by_name = true;
    span->previous_named = latest_open(tracker, span->id, name_of(model, &span->slice));
    return map_put(&tracker->latest, span->id, name_of(model, &span->slice), index);
}

/* There is room in `spans`. The head of an id's chain is always open. */
static bool open_span(struct model *model, const struct event *mark, uint64_t id, uint32_t subject) {
    struct async_tracker *tracker = model->async;
    const uint32_t index = (uint32_t)tracker->spans.count++;
    const bool is_instant = tracker->subjects.items[subject].phase == ASYNC_INSTANT;
    uint32_t unused, *head = is_instant ? &unused : map_slot(&tracker->latest, id, ANY_NAME);
    if (!head)
        return false;
    const uint32_t previous = is_instant ? map_get(&tracker->latest, id, ANY_NAME) : *head;
    *head = index;
    struct span *span = &tracker->spans.items[index];
    *span = (struct span){*mark, id, subject, previous, {NO_ROW}, previous != NO_ROW, false};
    span->slice.value = is_instant ? 0 : DUR_UNFINISHED;
    if (LIKELY(previous == NO_ROW))
        return true;
    tracker->spans.items[previous].meets_another = true;
    return is_instant || (list_by_name(model, previous) && list_by_name(model, index));
}

static uint32_t span_closed_by(struct model *model, const struct event *end, uint64_t id) {
    struct async_tracker *tracker = model->async;
    const uint32_t head = map_get(&tracker->latest, id, ANY_NAME);
    if (head == NO_ROW || tracker->spans.items[head].slice.label == end->label)
        return head;
    const uint32_t name = name_of(model, end);
    if (name == name_of(model, &tracker->spans.items[head].slice) || !model_string_text(model, name).length)
        return head;
    return latest_open(tracker, id, name);
}

static void close_span(struct model *model, const struct event *end, uint64_t id) {
    struct async_tracker *tracker = model->async;
    const uint32_t at = span_closed_by(model, end, id);
    if (at == NO_ROW) {
        model_count_stray_ends(model, 1);
        return;
    }
    struct span *span = &tracker->spans.items[at];
    slice_close(model, &span->slice, end);
    span->slice.args = arg_sets_merge(model, span->slice.args, end->args);
    /* Keeps the map as small as what is open. */
    if (LIKELY(!span->is_listed_by_name)) {
        map_remove(&tracker->latest, id, ANY_NAME);
        return;
    }
    latest_open(tracker, id, ANY_NAME);
    latest_open(tracker, id, name_of(model, &span->slice));
}

static bool pair_marks(void *context, const struct event *marks, size_t count) {
    struct model *model = context;
    for (const struct event *staged = marks; staged < marks + count; staged++) {
        const struct subject *subject = &model->async->subjects.items[staged->extra];
        const struct event mark = {staged->ts, 0, staged->order, staged->label, staged->args, subject->extra};
        if (subject->phase == ASYNC_END)
            close_span(model, &mark, (uint64_t)staged->value);
        else if (!open_span(model, &mark, (uint64_t)staged->value, staged->extra))
            return false;
    }
    return true;
}

/* ---- Placing ---- */

static int compare_longest_first(const void *a, const void *b) {
    const struct event *left = &((const struct span *)a)->slice, *right = &((const struct span *)b)->slice;
    if (left->value != right->value)
        return left->value > right->value ? -1 : 1;
    return (left->order > right->order) - (left->order < right->order);
}

/* Spans that begin together may nest although they were never open together, as when one lasts no time. */
static void order_ties(struct span *ties, size_t count) {
    qsort(ties, count, sizeof *ties, compare_longest_first);
    for (size_t i = 0; i < count; i++) {
        ties[i].meets_another |= count > FEW_TIES;
        for (size_t other = 0; count <= FEW_TIES && other < count; other++)
            ties[i].meets_another |= other != i && ties[other].id == ties[i].id;
    }
}

/* Lasts until the next call; NULL when memory runs out. A new group has no track. */
static struct group *group_of(struct async_tracker *tracker, uint32_t upid, uint32_t name) {
    while (tracker->first_groups.count <= name)
        if (!vec_push(&tracker->first_groups, NO_ROW))
            return NULL;
    uint32_t *index = &tracker->first_groups.items[name];
    if (*index >= tracker->groups.count || tracker->groups.items[*index].name != name)
        *index = NO_ROW;
    else if (tracker->groups.items[*index].upid != upid &&
             !(index = map_slot(&tracker->other_groups, upid, name)))
        return NULL;
    if (*index == NO_ROW) {
        if (!vec_push(&tracker->groups, (struct group){0, upid, name, NO_ROW, NO_ROW}))
            return NULL;
        *index = (uint32_t)tracker->groups.count - 1;
    }
    return &tracker->groups.items[*index];
}

static uint32_t add_track(struct model *model, const struct group *group) {
    const bool global = group->upid == NO_ROW;
    return track_create_bare(model,
                             (struct track_info){TRACK_SLICES, global ? OWNER_GLOBAL : OWNER_PROCESS,
                                                 global ? 0 : group->upid, group->name, STRING_NONE, NO_ROW});
}

static uint32_t free_track(struct model *model, const struct span *span) {
    struct async_tracker *tracker = model->async;
    const struct subject *subject = &tracker->subjects.items[span->subject];
    struct group *group =
        group_of(tracker, subject->upid,
                 subject->track_name != STRING_NONE ? subject->track_name : name_of(model, &span->slice));
    const int64_t end = event_over_at(&span->slice);
    if (!group)
        return NO_ROW;
    if (group->lanes == NO_ROW) {
        if (group->track == NO_ROW || group->busy_until <= span->slice.ts) {
            group->busy_until = end;
            return group->track = group->track == NO_ROW ? add_track(model, group) : group->track;
        }
        if (!vec_push(&tracker->lanes, (struct lanes){.heap.space = model->store->space}) ||
            !lanes_add(vec_last(&tracker->lanes), group->track, group->busy_until))
            return NO_ROW;
        group->lanes = (uint32_t)tracker->lanes.count - 1;
    }
    struct lanes *lanes = &tracker->lanes.items[group->lanes];
    uint32_t track = lanes_reuse(lanes, span->slice.ts, end);
    if (track != NO_LANE)
        return track;
    track = add_track(model, group);
    return track != NO_ROW && lanes_add(lanes, track, end) ? track : NO_ROW;
}

static bool place_span(struct model *model, uint32_t index) {
    struct async_tracker *tracker = model->async;
    struct span *spans = tracker->spans.items, *span = &spans[index];
    uint32_t outer = NO_ROW;
    if (span->meets_another) {
        uint32_t *head = map_slot(&tracker->latest, span->id, ANY_NAME);
        if (!head)
            return false;
        for (outer = *head; outer != NO_ROW && event_over_at(&spans[outer].slice) <= span->slice.ts;)
            outer = spans[outer].previous;
        span->previous = outer;
        *head = index;
    }
    const bool nests = outer != NO_ROW && event_over_at(&span->slice) <= event_over_at(&spans[outer].slice);
    span->track = nests ? spans[outer].track : free_track(model, span);
    if (span->track != NO_ROW)
        model->tracks.items[span->track].row_count++;
    return span->track != NO_ROW;
}

static bool place_spans(struct model *model) {
    struct span *spans = model->async->spans.items;
    const size_t count = model->async->spans.count;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && spans[end].slice.ts == spans[first].slice.ts)
            end++;
        if (end - first > 1)
            order_ties(spans + first, end - first);
        for (size_t i = first; i < end; i++)
            if (!place_span(model, (uint32_t)i))
                return false;
    }
    return true;
}

/* A counting sort, which keeps each track's spans in their order. */
static bool sort_by_track(struct model *model, uint32_t first_track) {
    const struct async_tracker *tracker = model->async;
    if (!vec_reserve(&model->placed, model->placed.count + tracker->spans.count))
        return false;
    for (size_t id = first_track; id < model->tracks.count; id++) {
        struct track *track = &model->tracks.items[id];
        model->placed.count += track->row_count;
        track->first_row = (uint32_t)model->placed.count;
    }
    for (size_t i = tracker->spans.count; i-- > 0;)
        model->placed.items[--model->tracks.items[tracker->spans.items[i].track].first_row] =
            tracker->spans.items[i].slice;
    return true;
}

void async_end_file(struct model *model) {
    struct async_tracker *tracker = model->async;
    const uint32_t first_track = (uint32_t)model->tracks.count;
    bool ok =
        vec_reserve(&tracker->spans, tracker->span_count) && sorter_drain(&tracker->marks, pair_marks, model);
    map_free(&tracker->latest);
    ok = ok && place_spans(model);
    free_groups(tracker);
    model_require(model, ok && sort_by_track(model, first_track));
    clear(tracker);
}
