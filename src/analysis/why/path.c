/* Traces the critical path. A leg is an interval to be accounted for on one thread. Each piece of it either
 * becomes a step, or becomes a wait and with it a new leg on the thread that ended the wait. So the steps
 * tile the slice, whatever the trace holds. A flow that leads back to a waiting thread hands the time back to
 * it. */
#include "analysis/why/path.h"

#include "analysis/scratch.h"
#include "analysis/timeline.h"
#include "analysis/why/handoff.h"

#define MAX_HOPS 256

struct leg {
    struct interval time;
    uint32_t utid, track;
    uint32_t wait; /* The one that it explains, or NO_ROW. */
    bool may_wait; /* False once a flow has led back to a track that is on the path. */
};

struct tracer {
    const struct store *store;
    struct stop *stop;
    size_t pieces; /* How many have been looked at. */
    struct why *why;
    struct handoff_finder handoffs;
    struct timeline_tracks tracks;
    VEC(struct leg) legs;
    bool failed; /* Or stopped. */
};

/* Asked before each piece of a leg. */
static bool goes_on(struct tracer *tracer) {
    tracer->failed |= stop_ask_at(tracer->stop, ++tracer->pieces);
    return !tracer->failed;
}

static bool same_thread(struct why_place a, struct why_place b) {
    return a.utid != NO_ROW ? a.utid == b.utid : a.track == b.track;
}

/* The wait of that thread which the leg is holding up, or NO_ROW. */
static uint32_t wait_on_path(const struct why *why, const struct leg *leg, struct why_place place) {
    for (uint32_t wait = leg->wait; wait != NO_ROW; wait = why->waits.items[wait].outer) {
        if (same_thread(why->waits.items[wait].waiter, place))
            return wait;
    }
    return NO_ROW;
}

static enum why_part part_of_step(const struct why *why, const struct why_step *step) {
    if (step->wait != NO_ROW || step->state == WHY_BLOCKED)
        return WHY_PART_BLOCKED;
    if (step->state == WHY_RUNNABLE)
        return WHY_PART_RUNNABLE;
    return step->place.slice <= why->origin.slice || step->place.slice == NO_ROW ? WHY_PART_OWN
                                                                                 : WHY_PART_CHILDREN;
}

static void add_step(struct tracer *tracer, const struct leg *leg, struct timeline_piece piece,
                     enum why_state state, uint32_t rival) {
    struct why *why = tracer->why;
    struct why_step step = {.ts = piece.time.ts,
                            .dur = interval_length(piece.time),
                            .place = {leg->utid, leg->track, piece.slice},
                            .state = state,
                            .wait = leg->wait,
                            .rival = rival};
    step.part = part_of_step(why, &step);
    struct why_step *last = why->steps.count ? vec_last(&why->steps) : NULL;
    if (last && last->ts + last->dur == step.ts && last->wait == step.wait && last->state == state &&
        last->place.slice == piece.slice && last->rival == rival)
        last->dur += step.dur;
    else if (step.dur && !vec_push(&why->steps, step))
        tracer->failed = true;
}

static void add_steps(struct tracer *tracer, const struct leg *leg, struct interval time,
                      enum why_state state, uint32_t rival) {
    struct timeline_slice_walk walk = timeline_walk_slices(tracer->store, leg->track, time);
    for (struct timeline_piece piece; goes_on(tracer) && timeline_next_piece(&walk, &piece);)
        add_step(tracer, leg, piece, state, rival);
}

static bool may_go_deeper(const struct why *why, const struct leg *leg) {
    return leg->may_wait && (leg->wait == NO_ROW || why->waits.items[leg->wait].hops < MAX_HOPS);
}

static void add_wait(struct tracer *tracer, const struct leg *leg, struct interval time,
                     struct why_place waker, enum why_link link) {
    struct why *why = tracer->why;
    const struct why_wait wait = {
        .ts = time.ts,
        .dur = interval_length(time),
        .waiter = {leg->utid, leg->track, timeline_slice_at(tracer->store, leg->track, time.end_ts - 1)},
        .waker = waker,
        .link = link,
        .outer = leg->wait,
        .hops = leg->wait == NO_ROW ? 1 : why->waits.items[leg->wait].hops + 1};
    const struct leg next = {time, waker.utid, waker.track, (uint32_t)why->waits.count, true};
    if (!vec_push(&why->waits, wait) || !vec_push(&tracer->legs, next))
        tracer->failed = true;
}

/* Hands the spell over to the thread that woke this one, if the trace names it. */
static bool follow_waker(struct tracer *tracer, const struct leg *leg, const struct timeline_state *spell) {
    const uint32_t utid = store_get_row(tracer->store, TABLE_THREAD_STATE, STATE_WAKER_UTID, spell->next_row);
    const bool by_interrupt =
        store_get(tracer->store, TABLE_THREAD_STATE, STATE_IRQ_CONTEXT, spell->next_row) == 1;
    if (utid == NO_ROW || utid == 0 || by_interrupt || !may_go_deeper(tracer->why, leg))
        return false;
    struct why_place waker = {utid, timeline_track_of(&tracer->tracks, utid), NO_ROW};
    if (utid == leg->utid || wait_on_path(tracer->why, leg, waker) != NO_ROW)
        return false;
    waker.slice = timeline_slice_at(tracer->store, waker.track, spell->whole.end_ts - 1);
    add_wait(tracer, leg, spell->time, waker, WHY_LINK_WAKE);
    return true;
}

/* Hands the first of `part`, which lies in `whole`, over to the sender of a flow. Returns what is left. */
static struct interval follow_flow(struct tracer *tracer, const struct leg *leg, struct timeline_piece whole,
                                   struct interval part, bool asleep) {
    const struct handoff *handoff =
        may_go_deeper(tracer->why, leg)
            ? handoff_find(&tracer->handoffs, leg->track, whole.time, asleep, whole.slice)
            : NULL;
    if (!handoff || handoff->release_ts <= part.ts)
        return part;
    const struct why_place sender = why_place_of(tracer->store, handoff->sender);
    if (same_thread((struct why_place){leg->utid, leg->track, NO_ROW}, sender))
        return part;
    const struct interval time = {part.ts, MIN(handoff->release_ts, part.end_ts)};
    const uint32_t earlier = wait_on_path(tracer->why, leg, sender);
    if (earlier == NO_ROW) {
        add_wait(tracer, leg, time, sender, WHY_LINK_FLOW);
    } else { /* The sender had not yet begun to wait. */
        const struct why_wait *wait = &tracer->why->waits.items[earlier];
        tracer->failed |= !vec_push(
            &tracer->legs, (struct leg){time, wait->waiter.utid, wait->waiter.track, wait->outer, false});
    }
    return (struct interval){time.end_ts, part.end_ts};
}

/* Without the thread's state, any piece may have been a wait. */
static void trace_unknown(struct tracer *tracer, const struct leg *leg, struct interval time) {
    struct timeline_slice_walk walk =
        timeline_walk_slices(tracer->store, leg->track, (struct interval){time.ts, INT64_MAX});
    for (struct timeline_piece whole;
         walk.left.ts < time.end_ts && goes_on(tracer) && timeline_next_piece(&walk, &whole);) {
        whole.time.end_ts = MIN(whole.time.end_ts, MAX(store_end_ts(tracer->store), time.end_ts));
        const struct interval left =
            follow_flow(tracer, leg, whole, interval_intersect(whole.time, time), false);
        add_step(tracer, leg, (struct timeline_piece){left, whole.slice}, WHY_WORKING, NO_ROW);
    }
}

static void trace_spell(struct tracer *tracer, const struct leg *leg, const struct timeline_state *spell) {
    switch (spell->activity) {
    case ACTIVITY_RUNNING:
        add_steps(tracer, leg, spell->time, WHY_WORKING, NO_ROW);
        break;
    case ACTIVITY_RUNNABLE:
        add_steps(tracer, leg, spell->time, WHY_RUNNABLE, timeline_rival(tracer->store, leg->utid, spell));
        break;
    case ACTIVITY_BLOCKED:
        if (!follow_waker(tracer, leg, spell)) {
            const struct timeline_piece whole = {
                spell->whole, timeline_slice_at(tracer->store, leg->track, spell->time.ts)};
            add_steps(tracer, leg, follow_flow(tracer, leg, whole, spell->time, true), WHY_BLOCKED, NO_ROW);
        }
        break;
    default:
        if (leg->wait == NO_ROW && leg->may_wait)
            tracer->why->unscheduled_dur += interval_length(spell->time);
        /* Before a waker's first state, it was being started or was asleep since before the trace. */
        if (leg->wait == NO_ROW || !follow_waker(tracer, leg, spell))
            trace_unknown(tracer, leg, spell->time);
        break;
    }
}

/* A span that is on no thread, has no children and ends as a thread takes it up is a wait in a queue. */
static void start_path(struct tracer *tracer, struct leg first) {
    const uint32_t slice = tracer->why->origin.slice;
    const struct rows below = store_slice_descendants(tracer->store, slice);
    const bool may_be_queued =
        first.utid == NO_ROW && below.first == below.end && interval_length(first.time);
    const struct why_place taker =
        why_place_of(tracer->store, may_be_queued ? handoff_taker(tracer->store, slice) : NO_ROW);
    if (taker.utid != NO_ROW)
        add_wait(tracer, &first, first.time, taker, WHY_LINK_QUEUE);
    else
        tracer->failed = !vec_push(&tracer->legs, first);
}

static int compare_steps(const void *left, const void *right) {
    return ORDER_OF(((const struct why_step *)left)->ts, ((const struct why_step *)right)->ts);
}

bool why_trace_path(const struct store *store, struct stop *stop, struct why *why) {
    const struct interval time = {why->ts, why->ts + why->dur};
    struct tracer tracer = {.store = store,
                            .stop = stop,
                            .why = why,
                            .handoffs = {store, time, stop},
                            .tracks = {store},
                            .legs.space = store->space};
    why->steps.space = why->waits.space = store->space;
    start_path(&tracer, (struct leg){time, why->origin.utid, why->origin.track, NO_ROW, true});
    while (tracer.legs.count && !tracer.failed) {
        const struct leg leg = tracer.legs.items[--tracer.legs.count];
        struct timeline_state_walk walk = timeline_walk_states(store, leg.utid, leg.time);
        for (struct timeline_state spell; goes_on(&tracer) && timeline_next_state(&walk, &spell);)
            trace_spell(&tracer, &leg, &spell);
    }
    if (why->waits.count && !tracer.failed)
        scratch_sort(&why->steps, compare_steps);
    const bool ok = !tracer.failed && !tracer.handoffs.failed && !tracer.tracks.failed;
    handoff_finder_free(&tracer.handoffs);
    map_free(&tracer.tracks.of_thread);
    vec_free(&tracer.legs);
    return ok;
}
