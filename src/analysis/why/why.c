/* Explains a slice: has its critical path traced, and sums the steps up into parts and causes. */
#include "analysis/why/why.h"

#include <inttypes.h>

#include "analysis/scratch.h"
#include "analysis/timeline.h"
#include "analysis/why/causes.h"
#include "analysis/why/coincidence.h"
#include "analysis/why/handoff.h"
#include "analysis/why/launch.h"

#define SPELLS_SEARCHED 1000

static bool find_causes(struct why_lookups *lookups, struct why *why) {
    for (size_t i = 0; i < why->steps.count; i++)
        why->parts[why->steps.items[i].part] += why->steps.items[i].dur;
    struct why_summer summer = {.lookups = lookups, .out = &why->causes};
    const bool ok = why_summer_add(&summer, why);
    return why_summer_finish(&summer) && ok;
}

static int compare_threads(const void *left, const void *right) {
    const struct why_thread *a = left;
    const struct why_thread *b = right;
    return a->dur != b->dur ? ORDER_OF(b->dur, a->dur)
                            : ORDER_OF(why_thread_key(a->place), why_thread_key(b->place));
}

/* In a request, the threads of a service count as one. */
static bool find_threads(const struct store *store, struct why *why) {
    struct map indexes = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < why->causes.list.count; i++) {
        const struct why_place place = why->causes.list.items[i].step.place;
        const uint32_t index =
            index_of_key(&indexes,
                         why->is_request ? store_get_row(store, TABLE_THREAD, THREAD_UPID, place.utid)
                                         : why_thread_key(place),
                         0, why->threads.count);
        ok = index != NO_ROW &&
             (index < why->threads.count || vec_push(&why->threads, (struct why_thread){0, place}));
        if (ok)
            why->threads.items[index].dur += why->causes.list.items[i].dur;
    }
    scratch_sort(&why->threads, compare_threads);
    map_free(&indexes);
    return ok;
}

static int compare_children(const void *left, const void *right) {
    const struct why_child *a = left;
    const struct why_child *b = right;
    return a->dur != b->dur ? ORDER_OF(b->dur, a->dur) : ORDER_OF(a->longest, b->longest);
}

static bool find_children(const struct store *store, struct stop *stop, struct why *why) {
    const struct rows below =
        why->origin.slice == NO_ROW ? (struct rows){0} : store_slice_descendants(store, why->origin.slice);
    struct map indexes = {0};
    bool ok = true;
    for (uint32_t slice = below.first; ok && slice < below.end && !stop_ask_at(stop, slice); slice++) {
        if (slice_parent(store, slice) != why->origin.slice)
            continue;
        const uint32_t index = index_of_key(
            &indexes, (uint64_t)store_get(store, TABLE_SLICE, SLICE_STACK_ID, slice), 0, why->children.count);
        ok = index != NO_ROW &&
             (index < why->children.count || vec_push(&why->children, (struct why_child){.longest = slice}));
        if (!ok)
            break;
        struct why_child *child = &why->children.items[index];
        const int64_t dur = interval_length(slice_interval(store, slice));
        child->count++;
        child->dur = time_add(child->dur, dur);
        if (dur > interval_length(slice_interval(store, child->longest)))
            child->longest = slice;
    }
    scratch_sort(&why->children, compare_children);
    map_free(&indexes);
    return ok;
}

/* Whether any of the thread's next sleeps ends with a waker. Sources without wakers still name a parent. */
static bool has_wakers(const struct store *store, const struct why *why) {
    struct timeline_state_walk walk =
        timeline_walk_states(store, why->origin.utid, (struct interval){why->ts, INT64_MAX});
    struct timeline_state spell;
    for (int i = 0; i < SPELLS_SEARCHED && timeline_next_state(&walk, &spell); i++) {
        if (spell.activity == TIMELINE_BLOCKED &&
            store_get(store, TABLE_THREAD_STATE, STATE_WAKER_UTID, spell.next_row) != CELL_NULL)
            return true;
    }
    return false;
}

static uint32_t find_suspect(const struct store *store, const struct why *why) {
    const struct why_step *step = why->causes.list.count ? &why->causes.list.items[0].step : NULL;
    if (why->has_wakers || !step || step->state != WHY_BLOCKED || step->sample != NO_ROW)
        return NO_ROW;
    return coincidence_releaser(store, step->place.utid, (struct interval){step->ts, step->ts + step->dur});
}

static weft_status explain(struct store *store, struct why_place subject, struct interval time,
                           struct stop *stop, struct why *out, weft_error *err) {
    const weft_status status = handoff_prepare(store, err);
    if (status != WEFT_OK)
        return status;
    struct why_lookups lookups = why_lookups_for(store, stop);
    if (subject.slice == NO_ROW)
        subject.track = timeline_track_of(&lookups.tracks, subject.utid);
    out->subject = subject;
    out->ts = time.ts;
    out->dur = interval_length(time);
    out->trigger = subject.slice == NO_ROW ? NO_ROW : handoff_trigger(store, subject.slice);
    const bool ok = why_trace_subject(&lookups, out) && find_causes(&lookups, out) &&
                    find_threads(store, out) && find_children(store, stop, out) &&
                    why_find_launch(&lookups, subject.slice, &out->launch);
    why_lookups_free(&lookups);
    if (stop_fired(stop))
        return stop_error(err);
    out->has_wakers = has_wakers(store, out);
    out->suspect = find_suspect(store, out);
    return analysis_status(store, ok, err);
}

weft_status why_explain(struct store *store, uint32_t slice, struct stop *stop, struct why *out,
                        weft_error *err) {
    *out = (struct why){0};
    const uint32_t slices = store_rows(store, TABLE_SLICE);
    if (slice >= slices)
        return slices ? error_set(err, WEFT_ERR_ARG, NULL, -1,
                                  "there is no such slice: ids run from 0 to %" PRIu32, slices - 1)
                      : error_set(err, WEFT_ERR_ARG, NULL, -1, "the trace has no slices");
    return explain(store, why_place_of(store, slice), slice_interval(store, slice), stop, out, err);
}

weft_status why_explain_stretch(struct store *store, uint32_t utid, struct interval time, struct stop *stop,
                                struct why *out, weft_error *err) {
    *out = (struct why){0};
    if (utid >= store_rows(store, TABLE_THREAD))
        return error_set(err, WEFT_ERR_ARG, NULL, -1, "there is no such thread");
    time = interval_intersect(time, thread_life(store, utid));
    if (!interval_length(time))
        return error_set(err, WEFT_ERR_ARG, NULL, -1, "the trace does not show that thread at that time");
    return explain(store, (struct why_place){utid, NO_ROW, NO_ROW}, time, stop, out, err);
}

void why_free(struct why *why) {
    vec_free(&why->steps);
    vec_free(&why->waits);
    why_causes_free(&why->causes);
    vec_free(&why->threads);
    vec_free(&why->children);
}

const char *why_state_name(enum why_state state) {
    static const char *const names[] = {"working", "runnable", "blocked"};
    return names[state];
}

const char *why_part_name(enum why_part part) {
    static const char *const names[] = {"own", "children", "runnable", "blocked"};
    return names[part];
}

const char *why_link_name(enum why_link link) {
    static const char *const names[] = {"wake", "flow", "queue", "gpu", "join", "lock", "release", "child"};
    return names[link];
}
