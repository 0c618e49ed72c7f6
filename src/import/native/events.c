/* Gives the model events of every kind. Those on another clock wait for the end of the file, when all that
 * clock's sync points are known. */
#include "import/native/events.h"

#include <stdlib.h>

#include "base/hash.h"
#include "import/native/identity.h"
#include "import/native/tracks.h"
#include "model/task.h"

/* Keeps the ids of different uses apart. */
enum id_space {
    SPACE_ATTACHED_FLOW = 1,
    SPACE_ASYNC,
    SPACE_RELEASE
};

static uint32_t track_of_event(struct native *native, const struct native_event *event) {
    return track_id_class(event->track_id) == TRACK_CLASS_NONE ? native->streams.items[event->stream].track
                                                               : tracks_for_slices(native, event->track_id);
}

static void add_counter(struct native *native, const struct native_event *event) {
    struct model *model = native->model;
    const bool is_default = track_id_class(event->track_id) == TRACK_CLASS_NONE;
    const uint32_t name = label_at(model, event->details.label)->name;
    const uint32_t track = is_default ? track_named(model, TRACK_COUNTER, OWNER_PROCESS,
                                                    native->streams.items[event->stream].upid, name)
                                      : tracks_for_counter(native, event->track_id, name);
    if (track != NO_ROW && event->unit != STRING_NONE)
        track_at(model, track)->unit = event->unit;
    double real;
    memcpy(&real, &event->value, sizeof real);
    if (event->is_real)
        counter_add_real(model, track, event->ts, real);
    else
        counter_add_int(model, track, event->ts, event->value);
}

/* An id belongs to its category and its process, or on the global track to all processes. */
static void add_async(struct native *native, const struct native_event *event) {
    struct model *model = native->model;
    const enum track_class class = track_id_class(event->track_id);
    const struct label *label = label_at(model, event->details.label);
    const enum async_phase phase = event->kind == RECORD_ASYNC_BEGIN ? ASYNC_BEGIN
                                   : event->kind == RECORD_ASYNC_END ? ASYNC_END
                                                                     : ASYNC_INSTANT;
    if (class == TRACK_CLASS_NONE || class == TRACK_CLASS_PROCESS || class == TRACK_CLASS_GLOBAL) {
        const uint32_t upid = class == TRACK_CLASS_GLOBAL ? NO_ROW
                              : class == TRACK_CLASS_NONE
                                  ? native->streams.items[event->stream].upid
                                  : identity_process_of_track(native, event->track_id);
        const uint64_t id =
            hash_pair(hash_pair((uint64_t)upid << 32 | label->category, SPACE_ASYNC), event->id);
        async_add(model, phase, upid, id, event->ts, event->details);
        return;
    }
    const uint64_t key = hash_pair(hash_pair(label->hash, event->track_id), event->id);
    const struct native_track_mark mark = {key,
                                           event->ts,
                                           (uint32_t)native->track_marks.count,
                                           track_of_event(native, event),
                                           phase == ASYNC_END,
                                           event->details};
    if (phase == ASYNC_INSTANT)
        slice_complete(model, mark.track, event->ts, 0, event->details);
    else if (model_reach(model, event->ts))
        model_require(model, vec_push(&native->track_marks, mark));
}

static void add_flow(struct native *native, const struct native_event *event) {
    struct model *model = native->model;
    const enum flow_phase phase = event->kind == RECORD_FLOW_BEGIN ? FLOW_BEGIN
                                  : event->kind == RECORD_FLOW_END ? FLOW_END
                                                                   : FLOW_STEP;
    const uint64_t id = hash_pair(label_at(model, event->details.label)->hash, event->id);
    flow_add(model, phase, id, event->details.label, track_of_event(native, event), event->ts,
             BIND_ENCLOSING);
}

/* Its two arguments are the priority and the type, and its value is when it was posted. */
static void add_task(struct native *native, const struct native_event *event) {
    const struct native_stream *stream = &native->streams.items[event->stream];
    const struct task task = {.label = event->details.label,
                              .args = event->details.args,
                              .utid = stream->utid,
                              .priority = native->args.count > 0 ? native->args.items[0].bits : 0,
                              .type_id = native->args.count > 1 ? native->args.items[1].bits : 0,
                              .post_ts = event->value,
                              .dispatch_ts = event->ts,
                              .finish_ts = (int64_t)((uint64_t)event->ts + (uint64_t)event->dur)};
    task_add(native->model, task);
}

static bool makes_slice(enum record_kind kind) {
    return kind != RECORD_COUNTER && kind != RECORD_TASK &&
           (kind < RECORD_FLOW_BEGIN || kind > RECORD_FLOW_END);
}

/* A release's flow has its label, and so its stack. */
static void attach_flow(struct model *model, const struct native_flow *flow, struct native_event *event) {
    static const enum flow_phase phases[] = {FLOW_JOIN, FLOW_END, FLOW_BEGIN, FLOW_BRANCH};
    if (event->details.extra == EXTRA_NONE)
        event->details.extra = model_thread_time(model, CELL_NULL, CELL_NULL);
    flow_add_to_extra(
        model, phases[flow->part],
        hash_pair(flow->part >= FLOW_PART_BEGINS ? SPACE_RELEASE : SPACE_ATTACHED_FLOW, flow->id),
        flow->part == FLOW_PART_BEGINS ? event->details.label : LABEL_NONE, event->details.extra, event->ts);
}

static void deliver(struct native *native, struct native_event *event) {
    struct model *model = native->model;
    for (size_t i = 0; i < event->flow_count && makes_slice(event->kind); i++) {
        attach_flow(model, &native->flows.items[event->first_flow + i], event);
    }
    switch (event->kind) {
    case RECORD_TRACK_BEGIN:
        slice_begin(model, track_of_event(native, event), event->ts, event->details);
        break;
    case RECORD_TRACK_END:
        event->details.label = LABEL_NONE;
        slice_end(model, track_of_event(native, event), event->ts, event->details);
        break;
    case RECORD_INSTANT:
        slice_complete(model, track_of_event(native, event), event->ts, 0, event->details);
        break;
    case RECORD_COMPLETE: /* It is over: as an unfinished slice it would adopt all that follow. */
        model_count(model, STAT_complete_negative_dur, event->dur < 0);
        slice_complete(model, track_of_event(native, event), event->ts, MAX(event->dur, 0), event->details);
        break;
    case RECORD_COUNTER:
        add_counter(native, event);
        break;
    case RECORD_ASYNC_BEGIN:
    case RECORD_ASYNC_INSTANT:
    case RECORD_ASYNC_END:
        add_async(native, event);
        break;
    case RECORD_FLOW_BEGIN:
    case RECORD_FLOW_STEP:
    case RECORD_FLOW_END:
        add_flow(native, event);
        break;
    case RECORD_TASK:
        add_task(native, event);
        break;
    default:
        native_damaged(native, "an event is of an unknown kind");
    }
}

void events_add(struct native *native, struct native_event *event) {
    if (event->clock == WIRE_CLOCK_TICKS) {
        event->ts = MIN(timebase_convert(native->clock, &(struct timebase_segment){0}, event->ts),
                        event->recorded_ts);
        event->dur = (int64_t)((uint64_t)event->recorded_ts - (uint64_t)event->ts);
    } else if (event->clock > WIRE_CLOCK_MONOTONIC && event->kind != RECORD_TASK) {
        model_require(native->model, vec_push(&native->deferred, *event));
        return;
    }
    deliver(native, event);
    native->flows.count -= event->flow_count;
}

/* ---- Other clocks ---- */

static int compare_syncs(const void *left, const void *right) {
    const struct native_clock_sync *a = left, *b = right;
    if (a->clock != b->clock || a->upid != b->upid)
        return (a->clock != b->clock ? a->clock < b->clock : a->upid < b->upid) ? -1 : 1;
    return (a->point.from > b->point.from) - (a->point.from < b->point.from);
}

/* The first sync point that is not before the clock of that process. */
static size_t find_syncs(const struct native *native, uint32_t clock, uint32_t upid) {
    const struct native_clock_sync wanted = {upid, clock, {INT64_MIN, 0}};
    size_t low = 0, high = native->user_syncs.count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (compare_syncs(&native->user_syncs.items[middle], &wanted) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* A system clock runs at the trace clock's rate, but may be set: the nearest pair gives its offset. */
static int64_t from_system_clock(const struct native *native, const struct native_event *event) {
    size_t low = 0, high = native->pairs.count - 1;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (native->pairs.items[middle].monotonic_ns < event->recorded_ts)
            low = middle + 1;
        else
            high = middle;
    }
    const struct clock_pair *pair = &native->pairs.items[low];
    const int64_t reading = event->clock == WIRE_CLOCK_BOOTTIME ? pair->boottime_ns : pair->realtime_ns;
    return (int64_t)((uint64_t)event->ts - (uint64_t)reading + (uint64_t)pair->monotonic_ns);
}

/* A child that has not synced a clock itself uses its parent's. */
static struct timebase user_timebase(const struct native *native, const struct timebase_point *points,
                                     const struct native_event *event) {
    uint32_t upid = native->streams.items[event->stream].upid;
    for (int generation = 0; upid != NO_ROW && generation < 64; generation++) {
        const struct process *process = process_at(native->model, upid);
        const size_t first = find_syncs(native, event->clock, upid);
        const size_t end = find_syncs(native, event->clock, upid + 1);
        if (end > first)
            return (struct timebase){points + first, end - first};
        upid = process->parent_upid;
    }
    return (struct timebase){0};
}

static bool convert_time(const struct native *native, const struct timebase_point *points,
                         struct native_event *event) {
    if (event->clock <= WIRE_CLOCK_REALTIME) {
        if (native->pairs.count > 0)
            event->ts = from_system_clock(native, event);
        return native->pairs.count > 0;
    }
    const struct timebase timebase = user_timebase(native, points, event);
    struct timebase_segment segment = {0};
    const int64_t end =
        timebase_convert(timebase, &segment, (int64_t)((uint64_t)event->ts + (uint64_t)event->dur));
    event->ts = timebase_convert(timebase, &segment, event->ts);
    event->dur = (int64_t)((uint64_t)end - (uint64_t)event->ts);
    return timebase.count > 0;
}

static void deliver_deferred(struct native *native) {
    const size_t count = native->user_syncs.count;
    struct timebase_point *points = mem_zeroed(count + 1, sizeof *points);
    if (!model_require(native->model, points != NULL) || !points)
        return;
    if (count > 0)
        qsort(native->user_syncs.items, count, sizeof *native->user_syncs.items, compare_syncs);
    for (size_t i = 0; i < count; i++)
        points[i] = native->user_syncs.items[i].point;
    for (size_t i = 0; i < native->deferred.count && model_ok(native->model); i++) {
        if (convert_time(native, points, &native->deferred.items[i]))
            deliver(native, &native->deferred.items[i]);
        else
            model_count(native->model, STAT_clock_not_synced, 1);
    }
    mem_free(points);
}

/* ---- Async slices on chosen tracks ---- */

static int compare_marks(const void *left, const void *right) {
    const struct native_track_mark *a = left, *b = right;
    if (a->key != b->key || a->ts != b->ts)
        return (a->key != b->key ? a->key < b->key : a->ts < b->ts) ? -1 : 1;
    return (a->order > b->order) - (a->order < b->order);
}

/* The open begins of one key are kept at the front of the marks that have been visited. */
static void pair_track_marks(struct native *native) {
    struct native_track_mark *marks = native->track_marks.items;
    const size_t count = native->track_marks.count;
    if (count > 0)
        qsort(marks, count, sizeof *marks, compare_marks);
    size_t open = 0;
    for (size_t i = 0; i < count; i++) {
        const struct native_track_mark mark = marks[i];
        if (!mark.ends) {
            marks[open++] = mark;
        } else if (open > 0 && marks[open - 1].key == mark.key) {
            struct native_track_mark *begin = &marks[--open];
            begin->details.args = arg_sets_merge(native->model, begin->details.args, mark.details.args);
            slice_complete(native->model, begin->track, begin->ts, mark.ts - begin->ts, begin->details);
        } else {
            model_count_stray_ends(native->model, 1);
        }
    }
    for (size_t i = 0; i < open; i++)
        slice_complete(native->model, marks[i].track, marks[i].ts, -1, marks[i].details);
}

void events_finish(struct native *native) {
    deliver_deferred(native);
    pair_track_marks(native);
}
