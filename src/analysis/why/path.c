/* Traces the critical path. A leg is an interval to be accounted for on one thread. Each piece of it either
 * becomes a step, or becomes a wait and with it a new leg on the thread that ended the wait. So the steps
 * tile the slice, whatever the trace holds. A flow that leads back to a waiting thread hands the time back to
 * it. */
#include "analysis/why/path.h"

#include "analysis/requests.h"
#include "analysis/scratch.h"
#include "analysis/timeline.h"
#include "analysis/waits.h"
#include "analysis/why/coincidence.h"
#include "analysis/why/handoff.h"
#include "analysis/why/request_path.h"

#define MAX_HOPS 256

struct leg {
    struct interval time;
    uint32_t utid, track;
    uint32_t wait; /* The one that it explains, or NO_ROW. */
    bool may_wait; /* False once a flow has led back to a track that is on the path. */
};

struct tracer {
    const struct store *store;
    struct why_lookups *lookups;
    size_t pieces; /* How many have been looked at. */
    struct why *why;
    struct handoff_finder handoffs;
    VEC(struct leg) legs;
    bool failed; /* Or stopped. */
};

const struct gpu_trace *why_lookups_gpu(struct why_lookups *lookups) {
    return lookups->gpu.store || gpu_trace_read(lookups->store, &lookups->gpu) ? &lookups->gpu : NULL;
}

/* Asked before each piece of a leg. */
static bool goes_on(struct tracer *tracer) {
    tracer->failed |= stop_ask_at(tracer->lookups->stop, ++tracer->pieces);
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
    const bool in_child =
        step->place.slice != NO_ROW && (why->origin.slice == NO_ROW || step->place.slice > why->origin.slice);
    return in_child ? WHY_PART_CHILDREN : WHY_PART_OWN;
}

/* A step that has only its state yet. */
static struct why_step step_of(enum why_state state) {
    return (struct why_step){.state = state, .ucpu = NO_ROW, .sample = NO_ROW};
}

static void append_step(struct tracer *tracer, const struct leg *leg, struct timeline_piece piece,
                        struct why_step step) {
    struct why *why = tracer->why;
    step.ts = piece.time.ts;
    step.dur = interval_length(piece.time);
    step.place = (struct why_place){leg->utid, leg->track, piece.slice};
    step.wait = leg->wait;
    step.part = part_of_step(why, &step);
    struct why_step *last = why->steps.count ? vec_last(&why->steps) : NULL;
    if (last && last->ts + last->dur == step.ts && last->wait == step.wait && last->state == step.state &&
        last->place.slice == piece.slice && last->ucpu == step.ucpu && last->sample == step.sample &&
        last->assumed == step.assumed)
        last->dur += step.dur;
    else if (step.dur && !vec_push(&why->steps, step))
        tracer->failed = true;
}

/* The sample that covers most of a thread's sleep, or NO_ROW. One that only touches it is of another sleep.
 */
static uint32_t sample_of_sleep(const struct tracer *tracer, uint32_t utid, struct interval sleep) {
    const struct rows rows = samples_waiting(&tracer->lookups->samples, utid, sleep);
    uint32_t best = NO_ROW;
    int64_t most = 0;
    for (uint32_t row = rows.first; row < rows.end; row++) {
        const struct interval time = sample_wait_interval(tracer->store, row);
        const int64_t overlap = interval_length(interval_intersect(time, sleep));
        if (overlap > most && overlap >= MIN(interval_length(time), interval_length(sleep)) / 2) {
            best = row;
            most = overlap;
        }
    }
    return best;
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
        .sample = sample_of_sleep(tracer, leg->utid, time),
        .outer = leg->wait,
        .hops = leg->wait == NO_ROW ? 1 : why->waits.items[leg->wait].hops + 1};
    const struct leg next = {time, waker.utid, waker.track, (uint32_t)why->waits.count, true};
    if (!vec_push(&why->waits, wait) || !vec_push(&tracer->legs, next))
        tracer->failed = true;
}

/* The operation is one step, with a wait of its own: nothing holds up a kernel once it runs. */
static void add_gpu_wait(struct tracer *tracer, const struct leg *leg, struct interval time,
                         const struct gpu_op *op) {
    add_wait(tracer, leg, time, why_place_of(tracer->store, op->slice), WHY_LINK_GPU);
    if (tracer->failed)
        return;
    const struct leg on_device = tracer->legs.items[--tracer->legs.count];
    append_step(tracer, &on_device, (struct timeline_piece){time, op->slice}, step_of(WHY_WORKING));
}

/* In a call that waits for a GPU, the time in which the awaited operations ran goes to them. A thread that
 * spins there is not working. */
static void add_step(struct tracer *tracer, const struct leg *leg, struct timeline_piece piece,
                     struct why_step step) {
    if (piece.slice != NO_ROW && step.state != WHY_RUNNABLE &&
        gpu_call_may_wait(tracer->store, piece.slice)) {
        const struct gpu_trace *gpu = why_lookups_gpu(tracer->lookups);
        const struct gpu_awaited awaited = gpu ? gpu_find_awaited(gpu, piece.slice) : (struct gpu_awaited){0};
        const struct rows rows =
            awaited.device ? gpu_ops_around(gpu, awaited.device, piece.time) : (struct rows){0};
        tracer->failed |= !gpu;
        for (uint32_t row = rows.first; row < rows.end && goes_on(tracer); row++) {
            const struct gpu_op *op = &gpu->ops.items[row];
            const struct interval time = interval_intersect(op->time, piece.time);
            if (!interval_length(time) || !gpu_op_is_awaited(gpu, op, awaited, piece.slice))
                continue;
            append_step(tracer, leg, (struct timeline_piece){{piece.time.ts, time.ts}, piece.slice}, step);
            add_gpu_wait(tracer, leg, time, op);
            piece.time.ts = time.end_ts;
        }
    }
    append_step(tracer, leg, piece, step);
}

static void add_steps(struct tracer *tracer, const struct leg *leg, struct interval time,
                      struct why_step step) {
    struct timeline_slice_walk walk = timeline_walk_slices(tracer->store, leg->track, time);
    for (struct timeline_piece piece; goes_on(tracer) && timeline_next_piece(&walk, &piece);)
        add_step(tracer, leg, piece, step);
}

/* Hands a sleep, which ends at end_ts, over to another thread. Returns false if that would close a circle. */
static bool hand_over(struct tracer *tracer, const struct leg *leg, struct interval time, int64_t end_ts,
                      uint32_t utid, enum why_link link) {
    if (utid == NO_ROW || utid == 0 || utid == leg->utid || !may_go_deeper(tracer->why, leg))
        return false;
    struct why_place waker = {utid, timeline_track_of(&tracer->lookups->tracks, utid), NO_ROW};
    if (wait_on_path(tracer->why, leg, waker) != NO_ROW)
        return false;
    waker.slice = timeline_slice_at(tracer->store, waker.track, end_ts - 1);
    add_wait(tracer, leg, time, waker, link);
    return true;
}

/* Hands the spell over to the thread that woke this one, if the trace names it. */
static bool follow_waker(struct tracer *tracer, const struct leg *leg, const struct timeline_state *spell) {
    const uint32_t utid = store_get_row(tracer->store, TABLE_THREAD_STATE, STATE_WAKER_UTID, spell->next_row);
    const bool by_interrupt =
        store_get(tracer->store, TABLE_THREAD_STATE, STATE_IRQ_CONTEXT, spell->next_row) == 1;
    return !by_interrupt && hand_over(tracer, leg, spell->time, spell->whole.end_ts, utid, WHY_LINK_WAKE);
}

/* Hands a sleep over to the mutex's owner, or to the thread that it waits to end, if its sample names one. */
static bool follow_owner(struct tracer *tracer, const struct leg *leg, struct interval time, int64_t end_ts,
                         uint32_t sample) {
    const struct wait_site site = wait_site_of(tracer->store, sample);
    if (site.owner_tid == CELL_NULL || site.estimated)
        return false;
    uint32_t *owner = map_slot(&tracer->lookups->owners, leg->utid, (uint64_t)site.owner_tid);
    if (owner && *owner == MAP_ABSENT)
        *owner = wait_site_owner(tracer->store, sample, &site) + 1;
    tracer->failed |= !owner;
    return owner && hand_over(tracer, leg, time, end_ts, *owner - 1,
                              wait_site_class(&site) == WAIT_IDLE ? WHY_LINK_JOIN : WHY_LINK_LOCK);
}

/* For a part of a wait that --calls locks recorded: hands each turn over to the thread that held the waiter
 * up. Returns what is left. */
static struct interval follow_releases(struct tracer *tracer, const struct leg *leg, uint32_t wait,
                                       struct interval part) {
    while (interval_length(part) && may_go_deeper(tracer->why, leg) && goes_on(tracer)) {
        const struct lock_turn turn = lock_turn_at(&tracer->lookups->locks, wait, part.ts);
        const struct why_place holder = {turn.utid, timeline_track_of(&tracer->lookups->tracks, turn.utid),
                                         turn.release};
        const struct interval time = {part.ts, MIN(turn.end_ts, part.end_ts)};
        if (turn.utid == NO_ROW || turn.utid == leg->utid || !interval_length(time) ||
            wait_on_path(tracer->why, leg, holder) != NO_ROW)
            break;
        add_wait(tracer, leg, time, holder, WHY_LINK_RELEASE);
        part.ts = time.end_ts;
    }
    tracer->failed |= tracer->lookups->locks.failed;
    return part;
}

static bool is_recorded_wait(const struct tracer *tracer, uint32_t slice) {
    return slice != NO_ROW && call_is_wait(libc_call_of(tracer->store, slice));
}

/* Hands the first of `part`, which lies in `whole`, over to the sender of a flow. Returns what is left. */
static struct interval follow_flow(struct tracer *tracer, const struct leg *leg, struct timeline_piece whole,
                                   struct interval part, bool asleep) {
    if (is_recorded_wait(tracer, whole.slice))
        return follow_releases(tracer, leg, whole.slice, part);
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

/* `time` is a part of `sleep`. The wait goes to a mutex's owner, or else to a flow's sender, or else stays.
 */
static void trace_sleep(struct tracer *tracer, const struct leg *leg, struct interval time,
                        struct interval sleep) {
    struct why_step step = step_of(WHY_BLOCKED);
    step.sample = sample_of_sleep(tracer, leg->utid, sleep);
    const struct timeline_piece whole = {sleep, timeline_slice_at(tracer->store, leg->track, time.ts)};
    if (step.sample != NO_ROW && !is_recorded_wait(tracer, whole.slice) &&
        follow_owner(tracer, leg, time, sleep.end_ts, step.sample))
        return;
    add_steps(tracer, leg, follow_flow(tracer, leg, whole, time, true), step);
}

/* Without the thread's state, any piece may have been a wait. */
static void trace_unknown(struct tracer *tracer, const struct leg *leg, struct interval time) {
    struct why_step step = step_of(WHY_WORKING);
    step.assumed = true;
    struct timeline_slice_walk walk =
        timeline_walk_slices(tracer->store, leg->track, (struct interval){time.ts, INT64_MAX});
    for (struct timeline_piece whole;
         walk.left.ts < time.end_ts && goes_on(tracer) && timeline_next_piece(&walk, &whole);) {
        whole.time.end_ts = MIN(whole.time.end_ts, MAX(store_end_ts(tracer->store), time.end_ts));
        const struct interval left =
            follow_flow(tracer, leg, whole, interval_intersect(whole.time, time), false);
        add_step(tracer, leg, (struct timeline_piece){left, whole.slice}, step);
    }
}

/* Without the scheduler, samples of waits may still tell when the thread slept. */
static void trace_unscheduled(struct tracer *tracer, const struct leg *leg, struct interval time) {
    const struct rows rows = samples_waiting(&tracer->lookups->samples, leg->utid, time);
    for (uint32_t row = rows.first; row < rows.end && goes_on(tracer); row++) {
        const struct interval sleep = sample_wait_interval(tracer->store, row);
        const struct interval part = interval_intersect(sleep, time);
        if (!interval_length(part))
            continue;
        trace_unknown(tracer, leg, (struct interval){time.ts, part.ts});
        trace_sleep(tracer, leg, part, sleep);
        time.ts = part.end_ts;
    }
    trace_unknown(tracer, leg, time);
}

static void trace_spell(struct tracer *tracer, const struct leg *leg, const struct timeline_state *spell) {
    switch (spell->activity) {
    case TIMELINE_RUNNING:
        add_steps(tracer, leg, spell->time, step_of(WHY_WORKING));
        break;
    case TIMELINE_RUNNABLE: {
        struct why_step step = step_of(WHY_RUNNABLE);
        step.ucpu = rivals_awaited_cpu(tracer->store, leg->utid, spell);
        add_steps(tracer, leg, spell->time, step);
        break;
    }
    case TIMELINE_BLOCKED:
        if (!follow_waker(tracer, leg, spell))
            trace_sleep(tracer, leg, spell->time, spell->whole);
        break;
    default:
        if (leg->wait == NO_ROW && leg->may_wait)
            tracer->why->unscheduled_dur += interval_length(spell->time);
        /* Before a waker's first state, it was being started or was asleep since before the trace. */
        if (leg->wait == NO_ROW || !follow_waker(tracer, leg, spell))
            trace_unscheduled(tracer, leg, spell->time);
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

void why_lookups_free(struct why_lookups *lookups) {
    gpu_trace_free(&lookups->gpu);
    map_free(&lookups->tracks.of_thread);
    map_free(&lookups->samples.series_of_thread);
    map_free(&lookups->owners);
    vec_free(&lookups->locks.releases);
}

static bool trace_path(struct why_lookups *lookups, struct why *why) {
    const struct store *store = lookups->store;
    const struct interval time = {why->ts, why->ts + why->dur};
    struct tracer tracer = {.store = store,
                            .lookups = lookups,
                            .why = why,
                            .handoffs = {store, time, lookups->stop},
                            .legs.space = store->space};
    why->steps.space = why->waits.space = store->space;
    why->steps.count = why->waits.count = 0;
    why->unscheduled_dur = 0;
    why->is_request = request_is_span(store, why->origin.slice);
    if (why->is_request)
        tracer.failed = !why_trace_request(store, lookups->stop, why);
    else
        start_path(&tracer, (struct leg){time, why->origin.utid, why->origin.track, NO_ROW, true});
    while (tracer.legs.count && !tracer.failed) {
        const struct leg leg = tracer.legs.items[--tracer.legs.count];
        struct timeline_state_walk walk = timeline_walk_states(store, leg.utid, leg.time);
        for (struct timeline_state spell; goes_on(&tracer) && timeline_next_state(&walk, &spell);)
            trace_spell(&tracer, &leg, &spell);
    }
    if ((why->waits.count || why->is_request) && !tracer.failed)
        scratch_sort(&why->steps, compare_steps);
    const bool ok =
        !tracer.failed && !tracer.handoffs.failed && !lookups->tracks.failed && !lookups->samples.failed;
    handoff_finder_free(&tracer.handoffs);
    vec_free(&tracer.legs);
    return ok;
}

bool why_trace_subject(struct why_lookups *lookups, struct why *why) {
    why->origin = why->subject;
    if (!trace_path(lookups, why))
        return false;
    if (why->subject.slice != NO_ROW && gpu_is_op(lookups->store, why->subject.slice)) {
        why->unscheduled_dur = 0; /* An operation of a GPU runs for as long as it lasts. */
        for (size_t i = 0; i < why->steps.count; i++)
            why->steps.items[i].assumed = false;
    }
    if (why->subject.utid != NO_ROW || why->steps.count != 1 || why->waits.count ||
        why->steps.items[0].part != WHY_PART_OWN)
        return true;
    const uint32_t app = coincidence_launched_thread(lookups->store, why->subject.slice);
    const uint32_t carrier = app == NO_ROW ? coincidence_carrier(lookups->store, why->subject.slice) : NO_ROW;
    if (app == NO_ROW && carrier == NO_ROW)
        return true;
    why->origin = app == NO_ROW ? why_place_of(lookups->store, carrier)
                                : (struct why_place){app, timeline_track_of(&lookups->tracks, app), NO_ROW};
    return trace_path(lookups, why);
}
