/* The kinds of record that tell of the scheduler. Each finds the threads that it means, and passes them to
 * sched.h, which makes the rows. */
#include "model/kernel/tracker.h"

/* ---- End states ---- */

/* An end state is a state of sched_state.h or the kernel's bits, shifted above one of the first two. The
 * bits wait until the file has ended, because only all of it tells which kernel wrote them. */
enum {
    END_STATE_LETTERS = 1,
    END_STATE_BITS = 2,
    END_STATE_SHIFT = 2
};

static uint32_t state_of_letters(struct model *model, struct text letters) {
    const uint32_t state = sched_state_of_letters(letters);
    if (state == SCHED_STATE_UNKNOWN)
        model_count(model, STAT_sched_state_unknown, 1);
    return state;
}

uint32_t kernel_state_of_text(struct model *model, struct text letters) {
    return state_of_letters(model, letters) << END_STATE_SHIFT | END_STATE_LETTERS;
}

uint32_t kernel_state_of_bits(int64_t bits) {
    return bits < 0 || bits > UINT16_MAX ? END_STATE_UNKNOWN
                                         : (uint32_t)bits << END_STATE_SHIFT | END_STATE_BITS;
}

void kernel_set_release(struct model *model, struct text release) {
    struct kernel_tracker *tracker = kernel_tracker(model);
    if (tracker)
        tracker->layout = layout_of_release(release);
}

static uint32_t decode_end_state(struct kernel_tracker *tracker, uint32_t end_state) {
    if (end_state & END_STATE_LETTERS)
        return end_state >> END_STATE_SHIFT;
    if (end_state == END_STATE_UNKNOWN)
        return SCHED_STATE_UNKNOWN;
    const uint32_t state = sched_state_of_bits(end_state >> END_STATE_SHIFT, tracker->layout);
    if (state == SCHED_STATE_UNKNOWN)
        model_count(tracker->model, STAT_sched_state_unknown, 1);
    return state;
}

/* ---- Switches ---- */

struct switch_body {
    uint32_t end_state;
    int32_t next_priority;
    uint32_t next;
};

static void apply_switch(struct kernel_tracker *tracker, const struct kernel_record *record) {
    const struct switch_body *body = record->body;
    const uint32_t previous = kernel_running_thread(tracker, record);
    const uint32_t state = decode_end_state(tracker, body->end_state);
    const bool skipped = kernel_skips_incomplete(tracker, record);
    if (!skipped)
        sched_leave(&tracker->sched, record->cpu, record->ts, previous, state);
    if (UNLIKELY(sched_state_is_dead(state)))
        lives_die(&tracker->lives, record->ts, previous, state & SCHED_STATE_DEAD);
    if (body->next == REF_CURRENT)
        return;
    const uint32_t next = lives_live_thread(&tracker->lives, body->next, record->ts);
    if (!skipped)
        sched_enter(&tracker->sched, record->cpu, record->ts, next, body->next_priority);
}

static void apply_switch_in(struct kernel_tracker *tracker, const struct kernel_record *record) {
    const uint32_t utid = kernel_running_thread(tracker, record);
    if (utid == record->cpu->utid || kernel_skips_incomplete(tracker, record))
        return;
    sched_enter(&tracker->sched, record->cpu, record->ts, utid, PRIORITY_UNKNOWN);
    record->cpu->partial = true;
}

static void apply_switch_out(struct kernel_tracker *tracker, const struct kernel_record *record) {
    const bool *preempted = record->body;
    const uint32_t utid = kernel_running_thread(tracker, record);
    if (!kernel_skips_incomplete(tracker, record))
        sched_leave(&tracker->sched, record->cpu, record->ts, utid, *preempted ? 0 : SCHED_STATE_SLEEPING);
}

static const struct kernel_kind SWITCH = {apply_switch, sizeof(struct switch_body), KERNEL_KIND_NEEDS_CPU};
static const struct kernel_kind SWITCH_IN = {apply_switch_in, 0, KERNEL_KIND_NEEDS_CPU};
static const struct kernel_kind SWITCH_OUT = {apply_switch_out, sizeof(bool), KERNEL_KIND_NEEDS_CPU};

ALWAYS_INLINE void enqueue_switch(struct model *model, const struct kernel_kind *kind,
                                  struct kernel_site site, const void *body) {
    kernel_enqueue(model, kind, site, body);
    if (model->kernel && site.cpu < CPU_UNKNOWN)
        model->kernel->has_switches = true;
}

void kernel_switch(struct model *model, struct kernel_site site, uint32_t end_state, uint32_t next,
                   int32_t next_priority) {
    struct kernel_tracker *tracker = kernel_tracker(model);
    if (tracker && end_state & END_STATE_BITS)
        layout_observe(&tracker->evidence, end_state >> END_STATE_SHIFT,
                       site.ref != REF_CURRENT && lives_id_of(&tracker->lives, site.ref)->number == 0);
    enqueue_switch(model, &SWITCH, site, &(struct switch_body){end_state, next_priority, next});
}

void kernel_switch_in(struct model *model, struct kernel_site site) {
    enqueue_switch(model, &SWITCH_IN, site, NULL);
}

void kernel_switch_out(struct model *model, struct kernel_site site, bool preempted) {
    enqueue_switch(model, &SWITCH_OUT, site, &preempted);
}

/* ---- Wake-ups ---- */

/* Its members lie where a switch has the like, so that the two pack well together. */
struct wake_body {
    uint32_t kind, unused, woken;
};

static void apply_wake(struct kernel_tracker *tracker, const struct kernel_record *record) {
    const struct wake_body *body = record->body;
    const uint32_t kind = body->kind & ~(uint32_t)(WAKE_IN_INTERRUPT | WAKE_CONTEXT_UNKNOWN);
    const uint32_t running = kernel_running_thread(tracker, record);
    struct sched_waker waker = {.utid = kind == WAKE_NO_WAKER ? NO_ROW : running, .context = WAKER_THREAD};
    if (body->kind != kind)
        waker.context = body->kind & WAKE_IN_INTERRUPT ? WAKER_INTERRUPT : WAKER_EITHER;
    if (body->woken == REF_CURRENT)
        return;
    const uint32_t woken = lives_live_thread(&tracker->lives, body->woken, record->ts);
    if (tracker->has_switches && !kernel_skips_incomplete(tracker, record))
        sched_wake(&tracker->sched, record->ts, woken, waker, kind != WAKE_WAKING);
}

static const struct kernel_kind WAKE = {apply_wake, sizeof(struct wake_body), 0};

void kernel_wake(struct model *model, struct kernel_site site, enum wake_kind kind, uint32_t woken) {
    kernel_enqueue(model, &WAKE, site, &(struct wake_body){.kind = kind, .woken = woken});
}

/* ---- Why a thread slept ---- */

static void apply_blocked_reason(struct kernel_tracker *tracker, const struct kernel_record *record) {
    const struct blocked_reason *reason = record->body;
    sched_explain_sleep(&tracker->sched, kernel_subject_thread(tracker, record), *reason);
}

static const struct kernel_kind BLOCKED_REASON = {apply_blocked_reason, sizeof(struct blocked_reason), 0};

void kernel_blocked_reason(struct model *model, struct kernel_site site, struct blocked_reason reason) {
    kernel_enqueue(model, &BLOCKED_REASON, site, &reason);
}

/* ---- Changes of state ---- */

static uint32_t state_of_name(struct model *model, struct text name) {
    if (text_equal(name, TEXT("Running")))
        return SCHED_STATE_RUNNING;
    return text_equal(name, TEXT("Created")) ? SCHED_STATE_CREATED : state_of_letters(model, name);
}

struct change_body {
    uint32_t state;
    int32_t priority;
};

static void apply_run(struct kernel_tracker *tracker, const struct kernel_record *record) {
    const struct change_body *body = record->body;
    sched_displace(&tracker->sched, record->cpu, record->ts, kernel_running_thread(tracker, record),
                   body->priority);
}

static void apply_change(struct kernel_tracker *tracker, const struct kernel_record *record) {
    const struct change_body *body = record->body;
    struct kernel_lives *lives = &tracker->lives;
    uint32_t utid;
    if (body->state == SCHED_STATE_CREATED)
        utid = lives_fork(lives, record->ts, NO_ROW, FORK_UNKNOWN, record->ref);
    else if (body->state & SCHED_STATE_REAPED) /* It may have been a zombie for long. */
        utid = kernel_subject_thread(tracker, record);
    else
        utid = kernel_running_thread(tracker, record);
    sched_change_state(&tracker->sched, record->ts, utid, body->state);
    if (sched_state_is_dead(body->state))
        lives_die(lives, record->ts, utid, true);
}

static const struct kernel_kind RUN = {apply_run, sizeof(struct change_body), KERNEL_KIND_NEEDS_CPU};
static const struct kernel_kind CHANGE = {apply_change, sizeof(struct change_body), 0};

void kernel_state_change(struct model *model, struct kernel_site site, struct text state, int32_t priority) {
    const struct change_body body = {state_of_name(model, state), priority};
    if (site.ref == REF_CURRENT)
        return;
    if (body.state == SCHED_STATE_RUNNING)
        enqueue_switch(model, &RUN, site, &body);
    else
        kernel_enqueue(model, &CHANGE, (struct kernel_site){site.ts, CPU_UNKNOWN, site.ref}, &body);
}

/* ---- States that a file gives whole ---- */

struct state_body {
    int64_t dur;
    uint32_t utid, state;
    struct blocked_reason reason;
};

static void apply_state(struct kernel_tracker *tracker, const struct kernel_record *record) {
    const struct state_body *body = record->body;
    sched_add_state(&tracker->sched, record->cpu, record->ts, body->dur, body->utid, body->state,
                    body->reason);
}

static const struct kernel_kind STATE = {apply_state, sizeof(struct state_body), 0};

void kernel_thread_state(struct model *model, uint32_t utid, int64_t ts, int64_t dur, struct text state,
                         uint32_t cpu, struct blocked_reason reason) {
    const struct state_body body = {MAX(dur, -1), utid, state_of_name(model, state), reason};
    const bool running = body.state == SCHED_STATE_RUNNING;
    int64_t end;
    if (__builtin_add_overflow(ts, MAX(dur, 0), &end))
        end = INT64_MAX;
    if (body.state != SCHED_STATE_UNKNOWN && model_reach(model, end))
        kernel_enqueue(model, &STATE, (struct kernel_site){ts, running ? cpu : CPU_UNKNOWN, REF_CURRENT},
                       &body);
}

/* ---- Missing events ---- */

static void apply_lost(struct kernel_tracker *tracker, const struct kernel_record *record) {
    struct sched *sched = &tracker->sched;
    if (record->cpu) {
        sched_lose(sched, record->cpu, record->ts);
        return;
    }
    for (size_t i = 0; i < sched->cpus.count; i++)
        sched_lose(sched, &sched->cpus.items[i], record->ts);
}

static const struct kernel_kind LOST = {apply_lost, 0, KERNEL_KIND_IS_NOTE};

void kernel_lost(struct model *model, int64_t ts, uint32_t cpu, int64_t count) {
    model_count(model, STAT_kernel_events_lost, MAX(count, 1));
    kernel_enqueue(model, &LOST, (struct kernel_site){ts, cpu, REF_CURRENT}, NULL);
}

void kernel_overwritten_until(struct model *model, int64_t ts, uint32_t cpu) {
    struct kernel_tracker *tracker = kernel_tracker(model);
    if (!tracker || cpu >= CPU_UNKNOWN || ts > TIME_LIMIT_NS || ts < -TIME_LIMIT_NS)
        return;
    tracker->overwritten_ts = MAX(tracker->overwritten_ts, ts);
    /* Just before the CPU's first event, so that it is applied ahead of it. */
    kernel_enqueue(model, &LOST, (struct kernel_site){ts - 1, cpu, REF_CURRENT}, NULL);
}

void kernel_valid_from(struct model *model, int64_t ts) {
    struct kernel_tracker *tracker = kernel_tracker(model);
    if (tracker && ts <= TIME_LIMIT_NS)
        tracker->valid_ts = MAX(tracker->valid_ts, ts);
}
