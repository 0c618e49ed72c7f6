/* The function_graph tracer prints a call's duration in nanoseconds, but its start in whole microseconds, or
 * not at all. Taken as printed, calls would stick out of their callers and overlap each other:
 *
 *     printed                          placed
 *     10 us  read() {       900 ns     10.5 .. 11.4     moved up, so that it holds unlock()
 *     10 us    lock();      300 ns     10.5 .. 10.8     moved up to its caller's start
 *     11 us    unlock();    400 ns     11.0 .. 11.4
 *
 * A printed time is never later than the true one, so calls are only moved up, and no further than they must.
 * That takes two steps. At a call's return, its start moves up until it holds its last callee. When the
 * outermost call has returned, each call inside it moves up to its caller's start and its elder sibling's
 * end. */
#include "model/kernel/calls.h"

#include <stdio.h>

#include "model/kernel/tracker.h"

struct call {
    int64_t ts, dur;     /* dur is -1 until it returns. */
    int64_t callees_end; /* Of its latest callee; at first its own start. */
    uint32_t depth, label;
    bool lacks_return;
    uint32_t caller; /* An index into the stack's calls, or NO_ROW. */
};

/* The calls of one thread. */
struct call_stack {
    uint32_t track;
    uint32_t top;           /* The innermost call that is open, or NO_ROW. */
    uint32_t cut;           /* The latest call that was closed for lack of a return, or NO_ROW. */
    VEC(struct call) calls; /* The outermost open call, and all that began inside it, in order. */
    int64_t end_ts;         /* Of the calls that have become slices. */
    int64_t orphans_ts;     /* The start of the first of those whose caller was not seen, or INT64_MAX. */
};

void kernel_calls_free(struct kernel_calls *calls) {
    for (size_t i = 0; i < calls->stacks.count; i++)
        vec_free(&calls->stacks.items[i].calls);
    vec_free(&calls->stacks);
    map_free(&calls->stack_ids);
}

/* A sum that stays within twice the range of times, however many are added. */
static int64_t end_of(int64_t ts, int64_t dur) {
    return MIN(ts, TIME_LIMIT_NS) + MAX(dur, 0);
}

static void note_outermost(struct call_stack *stack, uint32_t depth, int64_t ts) {
    stack->orphans_ts = depth ? MIN(stack->orphans_ts, ts) : INT64_MAX;
}

static void add_slices(struct model *model, struct call_stack *stack) {
    for (size_t i = 0; i < stack->calls.count; i++) {
        struct call *call = &stack->calls.items[i];
        int64_t *earliest =
            call->caller == NO_ROW ? &stack->end_ts : &stack->calls.items[call->caller].callees_end;
        call->ts = call->callees_end = MAX(call->ts, *earliest);
        *earliest = end_of(call->ts, call->dur);
        model_count(model, STAT_function_graph_unmatched, call->lacks_return);
        slice_complete(model, stack->track, call->ts, call->dur, (struct details){.label = call->label});
    }
    if (stack->calls.count)
        note_outermost(stack, stack->calls.items[0].depth, stack->calls.items[0].ts);
    stack->calls.count = 0;
    stack->cut = NO_ROW;
}

/* With a dur of -1 the call ends at ts, or with its last callee if that is later. */
static void close_top(struct model *model, struct call_stack *stack, int64_t ts, int64_t dur) {
    struct call *call = &stack->calls.items[stack->top];
    call->dur =
        dur >= 0 ? dur : MIN(MAX(ts, call->callees_end), TIME_LIMIT_NS) - MIN(call->ts, TIME_LIMIT_NS);
    call->dur = MIN(call->dur, TIME_LIMIT_NS);
    call->ts = MAX(call->ts, call->callees_end - call->dur);
    stack->top = call->caller;
    if (stack->top == NO_ROW)
        add_slices(model, stack);
    else
        stack->calls.items[stack->top].callees_end = end_of(call->ts, call->dur);
}

/* Open calls at this depth or below it have lost their returns. Each ends with what was last seen of it. */
static void close_from_depth(struct model *model, struct call_stack *stack, uint64_t depth) {
    while (stack->top != NO_ROW && stack->calls.items[stack->top].depth >= depth) {
        stack->cut = stack->top;
        stack->calls.items[stack->cut].lacks_return = true;
        close_top(model, stack, -TIME_LIMIT_NS, -1);
    }
}

/* Each CPU has an idle thread of its own. Its track also takes the calls of threads that are not known. */
static uint32_t track_of(struct kernel_tracker *tracker, const struct kernel_record *record) {
    struct model *model = tracker->model;
    const uint32_t utid = kernel_running_thread(tracker, record);
    if (utid != NO_ROW && utid != IDLE_UTID)
        return track_of_thread(model, utid);
    char name[48];
    snprintf(name, sizeof name, "Kernel functions on CPU %u", record->cpu->number);
    return track_named(model, TRACK_SLICES, OWNER_GLOBAL, 0, model_string(model, text_of(name)));
}

/* Lasts until the next call; NULL after a failure. */
static struct call_stack *stack_of(struct kernel_tracker *tracker, const struct kernel_record *record) {
    struct kernel_calls *calls = &tracker->calls;
    const uint32_t track = track_of(tracker, record), known = map_get(&calls->stack_ids, track, 0);
    if (LIKELY(known != MAP_ABSENT))
        return &calls->stacks.items[known];
    const struct call_stack stack = {.track = track,
                                     .top = NO_ROW,
                                     .cut = NO_ROW,
                                     .calls.space = model_space(tracker->model),
                                     .end_ts = -TIME_LIMIT_NS,
                                     .orphans_ts = INT64_MAX};
    const bool ok = vec_push(&calls->stacks, stack) &&
                    map_put(&calls->stack_ids, track, 0, (uint32_t)calls->stacks.count - 1);
    return model_require(tracker->model, ok) ? vec_last(&calls->stacks) : NULL;
}

/* ---- Records ---- */

struct call_body {
    uint32_t depth, name;
};

struct return_body {
    int64_t dur;
    uint32_t depth, name;
};

static void apply_call(struct kernel_tracker *tracker, const struct kernel_record *record) {
    struct model *model = tracker->model;
    const struct call_body *body = record->body;
    struct call_stack *stack = stack_of(tracker, record);
    if (!stack)
        return;
    close_from_depth(model, stack, body->depth);
    const int64_t ts =
        MAX(record->ts, stack->top == NO_ROW ? stack->end_ts : stack->calls.items[stack->top].callees_end);
    const struct call call = {ts,    -1,        ts, body->depth, model_label(model, STRING_NONE, body->name),
                              false, stack->top};
    if (model_require(model, vec_push(&stack->calls, call)))
        stack->top = (uint32_t)stack->calls.count - 1;
}

/* The call began before the trace did, so it holds the calls before it whose caller was not seen. */
static void add_unseen_call(struct model *model, struct call_stack *stack, int64_t return_ts,
                            const struct return_body *body) {
    const int64_t ts = MAX(MIN(return_ts - body->dur, stack->orphans_ts), stack->end_ts - body->dur);
    slice_complete(model, stack->track, ts, body->dur,
                   (struct details){.label = model_label(model, STRING_NONE, body->name)});
    stack->end_ts = end_of(ts, body->dur);
    note_outermost(stack, body->depth, ts);
}

/* A thread that is preempted inside the tracer, just as a call returns, makes further calls at that call's
 * own depth before the return is recorded. Returns false if this return is not such a one. */
static bool mend_cut_call(struct model *model, struct call_stack *stack, const struct return_body *body) {
    struct call *call = stack->cut == NO_ROW ? NULL : &stack->calls.items[stack->cut];
    if (!call || call->depth != body->depth || call->caller != stack->top ||
        (body->name != STRING_NONE && label_at(model, call->label)->name != body->name))
        return false;
    call->dur = body->dur < 0 ? call->dur : body->dur;
    call->lacks_return = false;
    stack->cut = NO_ROW;
    return true;
}

static void apply_return(struct kernel_tracker *tracker, const struct kernel_record *record) {
    struct model *model = tracker->model;
    const struct return_body *body = record->body;
    struct call_stack *stack = stack_of(tracker, record);
    if (!stack)
        return;
    close_from_depth(model, stack, (uint64_t)body->depth + 1);
    const struct call *top = stack->top == NO_ROW ? NULL : &stack->calls.items[stack->top];
    if (top && top->depth == body->depth && body->name != STRING_NONE &&
        label_at(model, top->label)->name != body->name)
        close_from_depth(model, stack, body->depth);
    if (stack->top != NO_ROW && stack->calls.items[stack->top].depth == body->depth)
        close_top(model, stack, record->ts, body->dur);
    else if (stack->top == NO_ROW && body->name != STRING_NONE && body->dur >= 0)
        add_unseen_call(model, stack, record->ts, body);
    else if (!mend_cut_call(model, stack, body))
        model_count(model, STAT_function_graph_unmatched, 1);
}

static const struct kernel_kind CALL = {apply_call, sizeof(struct call_body), KERNEL_KIND_NEEDS_CPU};
static const struct kernel_kind RETURN = {apply_return, sizeof(struct return_body), KERNEL_KIND_NEEDS_CPU};

void kernel_call(struct model *model, struct kernel_site site, uint32_t depth, uint32_t name) {
    kernel_enqueue(model, &CALL, site, &(struct call_body){depth, name});
}

void kernel_return(struct model *model, struct kernel_site site, uint32_t depth, uint32_t name, int64_t dur) {
    kernel_enqueue(model, &RETURN, site,
                   &(struct return_body){dur < 0 || dur > TIME_LIMIT_NS ? -1 : dur, depth, name});
}

void kernel_calls_end(struct kernel_calls *calls, struct model *model) {
    for (size_t i = 0; i < calls->stacks.count; i++)
        add_slices(model, &calls->stacks.items[i]);
}
