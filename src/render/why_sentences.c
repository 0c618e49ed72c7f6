/* The sentences for causes. */
#include "render/why.h"

#include "render/calls.h"

#define STACK_NAMES 3

/* " in a > b", leaving out the slice that is being explained. */
static struct phrase in_slice(const struct store *store, const struct why_cause *cause, uint32_t slice) {
    if (slice == NO_ROW || slice == cause->origin)
        return (struct phrase){""};
    return phrase_format(" in %s", phrase_stack(store, slice, cause->origin, STACK_NAMES).text);
}

/* `where` is the slice, as " in a". With a sample: " in fsync of /data/log, called from checkpoint, in a". */
static struct phrase in_wait_site(const struct store *store, uint32_t sample, struct phrase where) {
    if (sample == NO_ROW)
        return where;
    const struct wait_site site = wait_site_of(store, sample);
    return phrase_format("%s in %s%s%s", site.estimated ? ", probably" : "",
                         phrase_wait_site(store, &site, "").text, where.text[0] ? "," : "", where.text);
}

static struct phrase name_own_step(const struct store *store, const struct why_cause *cause) {
    const struct why_step *step = &cause->step;
    const struct phrase where = in_slice(store, cause, step->place.slice);
    if (step->state == WHY_RUNNABLE)
        return phrase_format("waiting for a CPU%s", where.text);
    if (step->state == WHY_BLOCKED)
        return phrase_format("blocked%s", in_wait_site(store, step->sample, where).text);
    if (step->place.slice == NO_ROW && step->place.track == NO_ROW)
        return phrase_format(step->assumed ? "not known to be blocked" : "running");
    if (step->place.slice == NO_ROW)
        return phrase_format("outside any slice");
    if (step->place.slice == cause->origin)
        return phrase_format("in %s itself", phrase_stack(store, step->place.slice, NO_ROW, 1).text);
    return phrase_format("%s", where.text + 1);
}

static struct phrase name_release(const struct store *store, const struct why_cause *cause) {
    const struct why_wait *wait = &cause->first_wait;
    return phrase_format("blocked%s%s %s", in_slice(store, cause, wait->waiter.slice).text,
                         phrase_release(store, wait->waiter.slice, wait->waker.slice).text,
                         why_place_name(store, wait->waker).text);
}

static struct phrase name_chain(const struct store *store, const struct why_cause *cause) {
    static const char *const formats[] = {[WHY_LINK_WAKE] = "blocked%s, woken by %s",
                                          [WHY_LINK_FLOW] = "waiting%s for a flow from %s",
                                          [WHY_LINK_QUEUE] = "queued%s for %s",
                                          [WHY_LINK_GPU] = "waiting%s for %s",
                                          [WHY_LINK_JOIN] = "blocked%s, until the end of %s",
                                          [WHY_LINK_LOCK] = "blocked%s; the mutex was held by %s"};
    const struct why_wait *first = &cause->first_wait;
    const struct why_wait *last = &cause->last_wait;
    struct phrase words =
        first->link == WHY_LINK_RELEASE
            ? name_release(store, cause)
            : phrase_format(
                  formats[first->link],
                  in_wait_site(store, first->sample, in_slice(store, cause, first->waiter.slice)).text,
                  (first->link == WHY_LINK_LOCK
                       ? phrase_other_thread(store, first->waker.utid, first->waiter.utid)
                       : why_place_name(store, first->waker))
                      .text);
    if (last->hops > 2)
        words = phrase_format("%s, which waited, through %s,", words.text,
                              phrase_counted(last->hops - 2, "other thread").text);
    else if (last->hops == 2)
        words = phrase_format("%s, which waited", words.text);
    if (last->hops > 1)
        words = phrase_format("%s for %s", words.text, why_place_name(store, last->waker).text);
    return cause->several_threads ? phrase_format("%s or another thread", words.text) : words;
}

static struct phrase name_other_step(const struct store *store, const struct why_cause *cause) {
    const struct why_step *step = &cause->step;
    const uint32_t slice = step->place.slice;
    if (cause->last_wait.link == WHY_LINK_GPU && cause->last_wait.hops == 1)
        return phrase_format("waiting%s for the GPU, which ran %s",
                             in_slice(store, cause, cause->first_wait.waiter.slice).text,
                             phrase_stack(store, slice, NO_ROW, 1).text);
    const struct phrase chain = name_chain(store, cause);
    const struct phrase where = slice == NO_ROW
                                    ? (struct phrase){""}
                                    : phrase_format(" in %s", phrase_stack(store, slice, NO_ROW, 1).text);
    if (step->state == WHY_RUNNABLE)
        return phrase_format("%s, which was waiting for a CPU%s", chain.text, where.text);
    if (step->state == WHY_BLOCKED && step->sample != NO_ROW)
        return phrase_format("%s, which was blocked%s", chain.text,
                             in_wait_site(store, step->sample, where).text);
    if (step->state == WHY_BLOCKED)
        return phrase_format("%s, which was%s%s asleep", chain.text, where.text, slice == NO_ROW ? "" : ",");
    if (slice == NO_ROW && step->place.track == NO_ROW && store_rows(store, TABLE_SAMPLE))
        return phrase_format("%s, which was running", chain.text);
    return phrase_format("%s, which was%s", chain.text, slice == NO_ROW ? " outside any slice" : where.text);
}

static struct phrase name_span(const struct store *store, struct why_place place) {
    return phrase_format("%s of %s", phrase_stack(store, place.slice, NO_ROW, 1).text,
                         why_place_name(store, place).text);
}

/* "in query of db, called by fetch of cart". */
static struct phrase name_child_step(const struct store *store, const struct why_cause *cause) {
    const struct why_place place = cause->step.place, caller = cause->last_wait.waiter;
    const struct phrase span = name_span(store, place);
    if (store_get(store, TABLE_THREAD, THREAD_UPID, place.utid) ==
        store_get(store, TABLE_THREAD, THREAD_UPID, caller.utid))
        return phrase_format("in %s", span.text);
    return phrase_format("in %s, called by %s", span.text, name_span(store, caller).text);
}

struct phrase why_name_cause(const struct store *store, const struct why_cause *cause) {
    if (cause->step.wait != NO_ROW && cause->last_wait.link == WHY_LINK_CHILD)
        return name_child_step(store, cause);
    return cause->step.wait == NO_ROW ? name_own_step(store, cause) : name_other_step(store, cause);
}

struct phrase why_detail_cause(const struct store *store, const struct why_cause *cause, int64_t paths) {
    if (cause->step.state == WHY_RUNNABLE)
        return phrase_rivals(store, &cause->rivals, cause->dur, paths);
    const int64_t whole = MAX(cause->sampled_dur, cause->dur);
    if (cause->callsite == NO_ROW || cause->callsite_dur < whole / 4)
        return (struct phrase){""};
    return phrase_format(", %s of it in the function %s",
                         phrase_share((double)cause->callsite_dur, (double)whole).text,
                         phrase_function(store, cause->callsite).text);
}

void why_describe_cause(const struct store *store, const struct why *why, size_t index, struct buffer *out) {
    const struct why_cause *cause = &why->causes.list.items[index];
    buffer_printf(out, "%s %s%s", phrase_duration(cause->dur).text, why_name_cause(store, cause).text,
                  why_detail_cause(store, cause, 1).text);
}

/* Whether a sleep that nothing explains has a twentieth of the time. */
static bool has_unexplained_sleep(const struct why *why) {
    for (size_t i = 0; i < why->causes.list.count; i++) {
        const struct why_cause *cause = &why->causes.list.items[i];
        if (cause->step.state == WHY_BLOCKED && cause->step.sample == NO_ROW && cause->dur >= why->dur / 20)
            return true;
    }
    return false;
}

const char *why_advice(const struct why *why) {
    if (!why->dur || why->is_request)
        return NULL;
    if (why->origin.utid == NO_ROW)
        return why->waits.count
                   ? NULL
                   : "This slice is on no thread, so only its children and flows can explain it.";
    if (why->unscheduled_dur == why->dur && why->parts[WHY_PART_BLOCKED] < why->dur - why->dur / 10)
        return "Without scheduler data, the trace cannot tell running from waiting for a CPU. `weft record "
               "--sched` does, "
               "and --system (as root) also tells who woke the thread.";
    if (!why->has_wakers && has_unexplained_sleep(why))
        return "The trace does not tell what the thread waited for. Record with --waits for the call, with "
               "--system (as root) "
               "for the waker, or mark handoffs with flows.";
    return why->unscheduled_dur > why->dur / 100 && why->unscheduled_dur < why->dur
               ? "The thread's state is unknown for part of this time."
               : NULL;
}
