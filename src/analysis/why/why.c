/* Explains a slice: has its critical path traced, and sums the steps up into parts and causes. */
#include "analysis/why/why.h"

#include <inttypes.h>

#include "analysis/scratch.h"
#include "analysis/timeline.h"
#include "analysis/why/coincidence.h"
#include "analysis/why/handoff.h"
#include "analysis/why/path.h"

#define SPELLS_SEARCHED 1000

static uint64_t thread_key(struct why_place place) {
    return place.utid != NO_ROW ? place.utid : (uint64_t)1 << 32 | place.track;
}

struct cause_finder {
    struct map causes;
    struct map rivals; /* From a cause and a thread to an item of rival_durs. */
    VEC(int64_t) rival_durs;
    VEC(uint32_t) last_slices; /* For each cause. */
};

static bool weigh_rival(struct cause_finder *finder, struct why *why, uint32_t index,
                        const struct why_step *step) {
    const uint32_t at = index_of_key(&finder->rivals, index, step->rival, finder->rival_durs.count);
    if (at == NO_ROW || (at == finder->rival_durs.count && !vec_push(&finder->rival_durs, 0)))
        return false;
    finder->rival_durs.items[at] += step->dur;
    struct why_cause *cause = &why->causes.items[index];
    const uint32_t leader = map_get(&finder->rivals, index, cause->rival);
    if (leader == MAP_ABSENT || finder->rival_durs.items[at] > finder->rival_durs.items[leader])
        cause->rival = step->rival;
    return true;
}

static bool add_to_cause(const struct store *store, struct cause_finder *finder, struct why *why,
                         uint32_t number) {
    const struct why_step *step = &why->steps.items[number];
    const struct why_place place = step->place;

    const uint32_t index =
        index_of_key(&finder->causes, (uint64_t)store_get(store, TABLE_SLICE, SLICE_STACK_ID, place.slice),
                     thread_key(place) << 8 | (uint64_t)step->state << 4 | step->part, why->causes.count);
    if (index == NO_ROW ||
        (index == why->causes.count &&
         !(vec_push(&why->causes, (struct why_cause){.longest = number, .rival = NO_ROW}) &&
           vec_push(&finder->last_slices, NO_ROW))))
        return false;
    struct why_cause *cause = &why->causes.items[index];
    cause->dur += step->dur;
    cause->slices += finder->last_slices.items[index] != place.slice;
    finder->last_slices.items[index] = place.slice;
    if (step->dur > why->steps.items[cause->longest].dur)
        cause->longest = number;
    return step->state != WHY_RUNNABLE || weigh_rival(finder, why, index, step);
}

static int compare_causes(const void *left, const void *right) {
    const struct why_cause *a = left;
    const struct why_cause *b = right;
    return a->dur != b->dur ? ORDER_OF(b->dur, a->dur) : ORDER_OF(a->longest, b->longest);
}

static bool find_causes(const struct store *store, struct stop *stop, struct why *why) {
    struct cause_finder finder = {0};
    bool ok = why->steps.count < NO_ROW;
    for (uint32_t step = 0; ok && step < why->steps.count; step++) {
        why->parts[why->steps.items[step].part] += why->steps.items[step].dur;
        ok = !stop_ask_at(stop, step + 1) && add_to_cause(store, &finder, why, step);
    }
    scratch_sort(&why->causes, compare_causes);
    map_free(&finder.causes);
    map_free(&finder.rivals);
    vec_free(&finder.rival_durs);
    vec_free(&finder.last_slices);
    return ok;
}

static int compare_threads(const void *left, const void *right) {
    const struct why_thread *a = left;
    const struct why_thread *b = right;
    return a->dur != b->dur ? ORDER_OF(b->dur, a->dur) : ORDER_OF(thread_key(a->place), thread_key(b->place));
}

static bool find_threads(struct why *why) {
    struct map indexes = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < why->causes.count; i++) {
        const struct why_place place = why->steps.items[why->causes.items[i].longest].place;
        const uint32_t index = index_of_key(&indexes, thread_key(place), 0, why->threads.count);
        ok = index != NO_ROW &&
             (index < why->threads.count || vec_push(&why->threads, (struct why_thread){0, place}));
        if (ok)
            why->threads.items[index].dur += why->causes.items[i].dur;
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
    const struct rows below = store_slice_descendants(store, why->origin.slice);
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
        if (spell.activity == ACTIVITY_BLOCKED &&
            store_get(store, TABLE_THREAD_STATE, STATE_WAKER_UTID, spell.next_row) != CELL_NULL)
            return true;
    }
    return false;
}

static uint32_t find_suspect(const struct store *store, const struct why *why) {
    const struct why_step *step = why->causes.count ? &why->steps.items[why->causes.items[0].longest] : NULL;
    if (why->has_wakers || !step || step->state != WHY_BLOCKED)
        return NO_ROW;
    return coincidence_releaser(store, step->place.utid, (struct interval){step->ts, step->ts + step->dur});
}

static bool trace_subject(const struct store *store, struct stop *stop, struct why *why) {
    why->origin = why->subject;
    if (!why_trace_path(store, stop, why))
        return false;
    const bool unexplained = why->subject.utid == NO_ROW && why->steps.count == 1 && !why->waits.count &&
                             why->steps.items[0].part == WHY_PART_OWN;
    const uint32_t carrier = unexplained ? coincidence_carrier(store, why->subject.slice) : NO_ROW;
    if (carrier == NO_ROW)
        return true;
    why->origin = why_place_of(store, carrier);
    why->steps.count = 0;
    why->unscheduled_dur = 0;
    return why_trace_path(store, stop, why);
}

weft_status why_explain(struct store *store, uint32_t slice, struct stop *stop, struct why *out,
                        weft_error *err) {
    *out = (struct why){0};
    const uint32_t slices = store_rows(store, TABLE_SLICE);
    if (slice >= slices)
        return slices ? error_set(err, WEFT_ERR_ARG, NULL, -1,
                                  "there is no such slice: ids run from 0 to %" PRIu32, slices - 1)
                      : error_set(err, WEFT_ERR_ARG, NULL, -1, "the trace has no slices");
    const weft_status status = handoff_prepare(store, err);
    if (status != WEFT_OK)
        return status;

    const struct interval time = slice_interval(store, slice);
    out->subject = why_place_of(store, slice);
    out->ts = time.ts;
    out->dur = interval_length(time);
    out->trigger = handoff_trigger(store, slice);
    const bool ok = trace_subject(store, stop, out) && find_causes(store, stop, out) && find_threads(out) &&
                    find_children(store, stop, out);
    if (stop_fired(stop))
        return stop_error(err);
    out->has_wakers = has_wakers(store, out);
    out->suspect = find_suspect(store, out);
    return analysis_status(store, ok, err);
}

void why_free(struct why *why) {
    vec_free(&why->steps);
    vec_free(&why->waits);
    vec_free(&why->causes);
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
    static const char *const names[] = {"wake", "flow", "queue"};
    return names[link];
}
