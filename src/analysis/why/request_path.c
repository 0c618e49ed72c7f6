/* A span is read backwards from its end. The child that ended last is what it was waiting for. Before that
 * child began, it was waiting for the child that ended last before then, and so on. The time between is its
 * own. Each child on the path is read in the same way:
 *
 *     checkout   [==                     =      ==]      = on the path
 *     stock         [----------]                         ran beside `price`, which took longer
 *     price         [===================]
 *     charge                              [====]
 */
#include "analysis/why/request_path.h"

#include "analysis/requests.h"
#include "analysis/scratch.h"

/* A child that reaches past the start of the next by up to this fraction of its length still came before it:
 * clocks differ, and some writers round starts to milliseconds. */
#define OVERSHOOT_DIVISOR 4

/* A span, and the time that it is to account for. */
struct request_leg {
    struct interval time;
    uint32_t slice;
    uint32_t wait; /* The latest at which the path left a thread, or NO_ROW. */
};

struct request_tracer {
    const struct store *store;
    struct why *why;
    VEC(struct request_leg) legs;
    struct request_children children;
    struct map visited; /* Parents may form a loop. */
};

static bool add_own_time(struct request_tracer *tracer, const struct request_leg *leg, struct interval time) {
    const struct why_step step = {.ts = time.ts,
                                  .dur = interval_length(time),
                                  .place = why_place_of(tracer->store, leg->slice),
                                  .state = WHY_WORKING,
                                  .part = leg->slice == tracer->why->origin.slice ? WHY_PART_OWN
                                                                                  : WHY_PART_CHILDREN,
                                  .wait = leg->wait,
                                  .ucpu = NO_ROW,
                                  .sample = NO_ROW,
                                  .assumed = true};
    return !step.dur || vec_push(&tracer->why->steps, step);
}

static bool add_child(struct request_tracer *tracer, const struct request_leg *leg, uint32_t child,
                      struct interval time) {
    struct why *why = tracer->why;
    struct request_leg next = {time, child, leg->wait};
    if (slice_parent(tracer->store, child) != leg->slice) {
        const struct why_wait wait = {.ts = time.ts,
                                      .dur = interval_length(time),
                                      .waiter = why_place_of(tracer->store, leg->slice),
                                      .waker = why_place_of(tracer->store, child),
                                      .link = WHY_LINK_CHILD,
                                      .outer = leg->wait,
                                      .hops = leg->wait == NO_ROW ? 1 : why->waits.items[leg->wait].hops + 1,
                                      .sample = NO_ROW};
        next.wait = (uint32_t)why->waits.count;
        if (!vec_push(&why->waits, wait))
            return false;
    }
    return vec_push(&tracer->legs, next) && map_put(&tracer->visited, child, 0, 0);
}

static int compare_last_first(const void *left, const void *right) {
    const struct request_child *a = left;
    const struct request_child *b = right;
    return a->time.end_ts != b->time.end_ts ? ORDER_OF(b->time.end_ts, a->time.end_ts)
           : a->time.ts != b->time.ts       ? ORDER_OF(a->time.ts, b->time.ts)
                                            : ORDER_OF(a->slice, b->slice);
}

static bool trace_leg(struct request_tracer *tracer, const struct request_leg *leg) {
    tracer->children.list.count = 0;
    if (!request_add_children(tracer->store, leg->slice, &tracer->children))
        return false;
    scratch_sort(&tracer->children.list, compare_last_first);
    struct interval left = leg->time;
    for (size_t i = 0; i < tracer->children.list.count; i++) {
        const struct request_child *child = &tracer->children.list.items[i];
        const struct interval time = interval_intersect(child->time, left);
        const bool ran_beside =
            left.end_ts < leg->time.end_ts &&
            time_between(left.end_ts, child->time.end_ts) > interval_length(child->time) / OVERSHOOT_DIVISOR;
        if (!child->awaited || !interval_length(time) || ran_beside ||
            map_get(&tracer->visited, child->slice, 0) != MAP_ABSENT)
            continue;
        if (!add_own_time(tracer, leg, (struct interval){time.end_ts, left.end_ts}) ||
            !add_child(tracer, leg, child->slice, time))
            return false;
        left.end_ts = time.ts;
    }
    return add_own_time(tracer, leg, left);
}

bool why_trace_request(const struct store *store, struct stop *stop, struct why *why) {
    struct request_tracer tracer = {.store = store, .why = why};
    tracer.legs.space = tracer.children.list.space = tracer.visited.space = store->space;
    const struct request_leg first = {{why->ts, why->ts + why->dur}, why->origin.slice, NO_ROW};
    why->unscheduled_dur = why->dur;
    bool ok = vec_push(&tracer.legs, first) && map_put(&tracer.visited, first.slice, 0, 0);
    for (size_t done = 1; ok && tracer.legs.count; done++) {
        const struct request_leg leg = tracer.legs.items[--tracer.legs.count];
        ok = !stop_ask_at(stop, done) && trace_leg(&tracer, &leg);
    }
    vec_free(&tracer.legs);
    vec_free(&tracer.children.list);
    map_free(&tracer.visited);
    return ok;
}
