/* Queues the kernel's events; kernel_replay.c gives them their meaning once all are there. */
#include "model/kernel/kernel.h"

#include "model/kernel/queue.h"

struct kernel_tracker *kernel_tracker(struct model *model) {
    if (LIKELY(model->kernel))
        return model->kernel;
    struct kernel_tracker *tracker = mem_zeroed(1, sizeof *tracker);
    if (!tracker) {
        model_require(model, false);
        return NULL;
    }
    tracker->events.arena = &model->staging;
    tracker->markers.space = tracker->marker_ids.space = model->store->space;
    tracker->lives.model = model;
    model->kernel = tracker;
    return tracker;
}

void kernel_destroy(struct model *model) {
    struct kernel_tracker *tracker = model->kernel;
    if (!tracker)
        return;
    sorter_free(&tracker->events);
    lives_free(&tracker->lives);
    vec_free(&tracker->markers);
    map_free(&tracker->marker_ids);
    mem_free(tracker);
    model->kernel = NULL;
}

static bool is_valid_cpu(struct model *model, uint32_t cpu, bool required) {
    if (LIKELY(cpu < CPU_UNKNOWN) || (cpu == CPU_UNKNOWN && !required))
        return true;
    model_count(model, STAT_kernel_bad_cpu, 1);
    return false;
}

void kernel_enqueue(struct model *model, enum queued_kind kind, struct kernel_site site, uint32_t extra,
                    int64_t value) {
    struct kernel_tracker *tracker = kernel_tracker(model);
    if (!tracker || !model_ok(model) || !is_valid_cpu(model, site.cpu, kind <= QUEUED_SWITCH_OUT))
        return;
    if (kind == QUEUED_DESCRIBE || kind == QUEUED_LOST)
        site.ts = MAX(-TIME_LIMIT_NS, MIN(site.ts, TIME_LIMIT_NS));
    else if (!model_reach_inline(model, site.ts))
        return;
    tracker->has_switches |= kind <= QUEUED_SWITCH_OUT;
    const struct event event = {
        site.ts, value, model_next_order_inline(model), site.cpu << QUEUED_KIND_BITS | kind, site.ref, extra};
    if (UNLIKELY(!sorter_add(&tracker->events, event)))
        model_require(model, false);
}

uint32_t kernel_ref(struct model *model, int64_t tid, int64_t pid, uint32_t comm) {
    struct kernel_tracker *tracker = kernel_tracker(model);
    return tracker ? lives_ref(&tracker->lives, tid, pid, comm, false) : REF_CURRENT;
}

uint32_t kernel_ref_guessed(struct model *model, int64_t tid, int64_t pid, uint32_t comm) {
    struct kernel_tracker *tracker = kernel_tracker(model);
    return tracker ? lives_ref(&tracker->lives, tid, pid, comm, true) : REF_CURRENT;
}

uint32_t kernel_state_of_text(struct model *model, struct text letters) {
    const uint32_t state = sched_state_of_letters(letters);
    if (state == SCHED_STATE_UNKNOWN)
        model_count(model, STAT_sched_state_unknown, 1);
    return state << END_STATE_SHIFT | END_STATE_LETTERS;
}

uint32_t kernel_state_of_bits(int64_t bits) {
    return bits < 0 || bits > UINT16_MAX ? END_STATE_UNKNOWN
                                         : (uint32_t)bits << END_STATE_SHIFT | END_STATE_BITS;
}

void kernel_set_release(struct model *model, struct text release) {
    struct kernel_tracker *tracker = kernel_tracker(model);
    if (tracker)
        tracker->stated_layout = layout_of_release(release);
}

void kernel_switch(struct model *model, struct kernel_site site, uint32_t end_state, uint32_t next,
                   int32_t next_priority) {
    struct kernel_tracker *tracker = kernel_tracker(model);
    if (tracker && end_state & END_STATE_BITS)
        layout_observe(&tracker->evidence, end_state >> END_STATE_SHIFT,
                       site.ref != REF_CURRENT && lives_id_of(&tracker->lives, site.ref)->number == 0);
    kernel_enqueue(model, QUEUED_SWITCH, site, next, (int64_t)((uint64_t)next_priority << 32 | end_state));
}

void kernel_switch_in(struct model *model, struct kernel_site site) {
    kernel_enqueue(model, QUEUED_SWITCH_IN, site, 0, 0);
}

void kernel_switch_out(struct model *model, struct kernel_site site, bool preempted) {
    kernel_enqueue(model, QUEUED_SWITCH_OUT, site, 0, preempted);
}

void kernel_wake(struct model *model, struct kernel_site site, enum wake_kind kind, uint32_t woken) {
    kernel_enqueue(model, QUEUED_WAKE, site, woken, kind);
}

void kernel_lost(struct model *model, int64_t ts, uint32_t cpu, int64_t count) {
    model_count(model, STAT_kernel_events_lost, MAX(count, 1));
    kernel_enqueue(model, QUEUED_LOST, (struct kernel_site){ts, cpu, REF_CURRENT}, 0, 0);
}

void kernel_fork(struct model *model, struct kernel_site site, enum fork_kind kind, uint32_t child) {
    struct kernel_tracker *tracker = kernel_tracker(model);
    if (!tracker || child == REF_CURRENT)
        return;
    lives_add_sighting(&tracker->lives,
                       (struct sighting){site.ts, tracker->lives.refs.items[child - 1].tid, NO_ROW});
    kernel_enqueue(model, QUEUED_FORK, site, child, kind);
}

void kernel_claim(struct model *model, int64_t ts, uint32_t utid) {
    struct kernel_tracker *tracker = model->kernel;
    if (tracker && thread_at(model, utid)->tid != 0)
        lives_add_sighting(
            &tracker->lives,
            (struct sighting){ts, lives_id(&tracker->lives, thread_at(model, utid)->tid), utid});
}

void kernel_exec(struct model *model, struct kernel_site site, int64_t old_tid, uint32_t name) {
    kernel_enqueue(model, QUEUED_EXEC, site, name, kernel_ref(model, old_tid, PID_UNKNOWN, STRING_NONE));
}

void kernel_rename(struct model *model, struct kernel_site site, uint32_t name) {
    kernel_enqueue(model, QUEUED_RENAME, site, name, 0);
}

void kernel_exit(struct model *model, struct kernel_site site) {
    kernel_enqueue(model, QUEUED_EXIT, site, 0, 0);
}

void kernel_free(struct model *model, struct kernel_site site) {
    kernel_enqueue(model, QUEUED_FREE, site, 0, 0);
}

void kernel_describe(struct model *model, int64_t ts, uint32_t ref, uint32_t process_name,
                     int64_t parent_pid) {
    struct kernel_tracker *tracker = kernel_tracker(model);
    if (tracker)
        kernel_enqueue(model, QUEUED_DESCRIBE, (struct kernel_site){ts, CPU_UNKNOWN, ref}, process_name,
                       parent_pid >= 0 ? lives_id(&tracker->lives, parent_pid) : NO_ROW);
}

/* A CPU is the same at all times, so its samples need not wait in the queue. */
static void add_cpu_value(struct model *model, int64_t ts, uint32_t cpu, uint32_t *name, struct text text,
                          int64_t value) {
    if (*name == STRING_NONE)
        *name = model_string(model, text);
    if (is_valid_cpu(model, cpu, true))
        counter_add_int(model, track_named(model, TRACK_COUNTER, OWNER_CPU, cpu, *name), ts, value);
}

void kernel_frequency(struct model *model, int64_t ts, uint32_t cpu, int64_t khz) {
    struct kernel_tracker *tracker = kernel_tracker(model);
    if (tracker)
        add_cpu_value(model, ts, cpu, &tracker->frequency_name, TEXT("cpufreq"), khz);
}

void kernel_idle(struct model *model, int64_t ts, uint32_t cpu, int64_t state) {
    struct kernel_tracker *tracker = kernel_tracker(model);
    if (tracker)
        add_cpu_value(model, ts, cpu, &tracker->idle_name, TEXT("cpuidle"), state == -1 ? UINT32_MAX : state);
}

void kernel_event(struct model *model, struct kernel_site site, uint32_t name, uint32_t args) {
    kernel_enqueue(model, QUEUED_EVENT, site, name, args);
}
