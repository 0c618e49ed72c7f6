/* Replays a file's kernel events in time order: finds the threads that they mean, and passes each on to the
 * scheduler's tables, the slices and counters, or ftrace_event. */
#include "model/kernel/queue.h"
#include "model/kernel/sched.h"

struct replay {
    struct model *model;
    struct kernel_lives *lives;
    struct sched sched;
    enum state_layout layout;
    int64_t shift_ns;
    bool has_switches; /* Without them a wake-up would leave its thread runnable for ever. */
};

/* The thread that was running. cpu may be NULL. */
static uint32_t running_thread(struct replay *replay, const struct event *event,
                               const struct sched_cpu *cpu) {
    if (event->args == REF_CURRENT)
        return cpu ? cpu->utid : NO_ROW;
    const uint32_t utid = lives_live_thread(replay->lives, event->args, event->ts);
    lives_id_of(replay->lives, event->args)->newborn = false;
    return utid;
}

/* The thread that an event is about, which need not be running, or even alive. */
static uint32_t subject_thread(struct replay *replay, const struct event *event,
                               const struct sched_cpu *cpu) {
    return event->args == REF_CURRENT ? running_thread(replay, event, cpu)
                                      : lives_last_thread(replay->lives, event->args, event->ts);
}

static uint32_t end_state(struct replay *replay, uint32_t queued) {
    if (queued & END_STATE_LETTERS)
        return queued >> END_STATE_SHIFT;
    const uint32_t state = queued & END_STATE_BITS
                               ? sched_state_of_bits(queued >> END_STATE_SHIFT, replay->layout)
                               : SCHED_STATE_UNKNOWN;
    model_count(replay->model, STAT_sched_state_unknown, queued && state == SCHED_STATE_UNKNOWN);
    return state;
}

static void replay_switch(struct replay *replay, const struct event *event, struct sched_cpu *cpu) {
    const uint32_t previous = running_thread(replay, event, cpu);
    const uint32_t state = end_state(replay, (uint32_t)event->value);
    sched_leave(&replay->sched, cpu, event->ts, previous, state);
    if (UNLIKELY(sched_state_is_dead(state)))
        lives_die(replay->lives, event->ts, previous, state & SCHED_STATE_DEAD);
    if (event->extra != REF_CURRENT)
        sched_enter(&replay->sched, cpu, event->ts, lives_live_thread(replay->lives, event->extra, event->ts),
                    (int32_t)((uint64_t)event->value >> 32));
}

static void replay_switch_in(struct replay *replay, const struct event *event, struct sched_cpu *cpu) {
    const uint32_t utid = running_thread(replay, event, cpu);
    if (utid == cpu->utid)
        return;
    sched_enter(&replay->sched, cpu, event->ts, utid, PRIORITY_UNKNOWN);
    cpu->partial = true;
}

static void replay_wake(struct replay *replay, const struct event *event, const struct sched_cpu *cpu) {
    const uint32_t kind = (uint32_t)event->value & ~(uint32_t)(WAKE_IN_INTERRUPT | WAKE_CONTEXT_UNKNOWN);
    const uint32_t running = running_thread(replay, event, cpu);
    struct waker waker = {kind == WAKE_NO_WAKER ? NO_ROW : running, WAKER_THREAD};
    if (event->value != kind)
        waker.context = event->value & WAKE_IN_INTERRUPT ? WAKER_INTERRUPT : WAKER_EITHER;
    if (event->extra == REF_CURRENT)
        return;
    const uint32_t woken = lives_live_thread(replay->lives, event->extra, event->ts);
    if (replay->has_switches)
        sched_wake(&replay->sched, event->ts, woken, waker, kind != WAKE_WAKING);
}

static void replay_lost(struct replay *replay, struct sched_cpu *cpu) {
    if (cpu) {
        sched_lose(&replay->sched, cpu);
        return;
    }
    for (size_t i = 0; i < replay->sched.cpus.count; i++)
        sched_lose(&replay->sched, &replay->sched.cpus.items[i]);
}

static void replay_fork(struct replay *replay, const struct event *event, const struct sched_cpu *cpu) {
    const uint32_t parent = running_thread(replay, event, cpu);
    const uint32_t child =
        lives_fork(replay->lives, event->ts, parent, (enum fork_kind)event->value, event->extra);
    if (replay->has_switches)
        sched_wake(&replay->sched, event->ts, child, (struct waker){parent, WAKER_THREAD}, true);
}

/* Another thread that calls exec takes the main thread's tid, and here also its place on the CPU. */
static void replay_exec(struct replay *replay, const struct event *event, const struct sched_cpu *site) {
    if (event->args == REF_CURRENT)
        return;
    uint32_t caller = event->value ? lives_id_of(replay->lives, (uint32_t)event->value)->utid : NO_ROW;
    if (site && site->partial && site->utid != NO_ROW)
        caller = site->utid; /* perf does not give the old tid. */
    const uint32_t main_thread = lives_exec(replay->lives, event->ts, event->args, event->extra);
    if (caller == main_thread || caller == NO_ROW || caller == IDLE_UTID)
        return;
    struct sched_cpu *cpu = sched_cpu_of(&replay->sched, caller);
    if (cpu) {
        const bool partial = cpu->partial;
        sched_leave(&replay->sched, cpu, event->ts, caller, SCHED_STATE_REAPED);
        sched_enter(&replay->sched, cpu, event->ts, main_thread, cpu->priority);
        cpu->partial = partial;
    }
    lives_exit(replay->lives, event->ts, caller);
    lives_die(replay->lives, event->ts, caller, true);
}

/* A source of half switches stops following a thread at its exit, and never reports its last switch. */
static void replay_exit(struct replay *replay, const struct event *event, const struct sched_cpu *site) {
    const uint32_t utid = running_thread(replay, event, site);
    struct sched_cpu *cpu = sched_cpu_of(&replay->sched, utid);
    lives_exit(replay->lives, event->ts, utid);
    if (cpu && cpu->partial) {
        sched_leave(&replay->sched, cpu, event->ts, utid, SCHED_STATE_REAPED);
        lives_die(replay->lives, event->ts, utid, false);
    }
}

static void replay_other(struct replay *replay, const struct event *event, const struct sched_cpu *cpu) {
    const int64_t cells[FTRACE_STORED] = {
        [FTRACE_TS] = event->ts + replay->shift_ns,
        [FTRACE_NAME] = event->extra,
        [FTRACE_CPU] = cpu ? (int64_t)cpu->number : CELL_NULL,
        [FTRACE_UTID] = cell_of_row(running_thread(replay, event, cpu)),
        [FTRACE_ARG_SET_ID] = event->value == ARGS_NONE ? CELL_NULL : event->value,
    };
    table_writer_add(model_writer(replay->model, TABLE_FTRACE_EVENT), cells);
}

/* The kinds that need a CPU always have one. */
static void replay_event(struct replay *replay, const struct event *event, struct sched_cpu *cpu) {
    switch ((enum queued_kind)(event->label & ((1U << QUEUED_KIND_BITS) - 1))) {
    case QUEUED_SWITCH:
        if (cpu)
            replay_switch(replay, event, cpu);
        break;
    case QUEUED_SWITCH_IN:
        if (cpu)
            replay_switch_in(replay, event, cpu);
        break;
    case QUEUED_SWITCH_OUT:
        if (cpu)
            sched_leave(&replay->sched, cpu, event->ts, running_thread(replay, event, cpu),
                        event->value ? 0 : SCHED_STATE_SLEEPING);
        break;
    case QUEUED_WAKE:
        replay_wake(replay, event, cpu);
        break;
    case QUEUED_LOST:
        replay_lost(replay, cpu);
        break;
    case QUEUED_FORK:
        replay_fork(replay, event, cpu);
        break;
    case QUEUED_EXEC:
        replay_exec(replay, event, cpu);
        break;
    case QUEUED_RENAME:
        lives_rename(replay->lives, subject_thread(replay, event, cpu), event->extra);
        break;
    case QUEUED_EXIT:
        replay_exit(replay, event, cpu);
        break;
    case QUEUED_FREE:
        lives_die(replay->lives, event->ts, subject_thread(replay, event, cpu), true);
        break;
    case QUEUED_DESCRIBE:
        if (event->args != REF_CURRENT)
            lives_describe(replay->lives, event->ts, event->args, event->extra, (uint32_t)event->value);
        break;
    case QUEUED_MARKER:
        kernel_replay_marker(replay->model, event,
                             cpu ? running_thread(replay, event, cpu) : subject_thread(replay, event, cpu));
        break;
    case QUEUED_EVENT:
        replay_other(replay, event, cpu);
        break;
    }
}

static bool replay_events(void *context, const struct event *events, size_t count) {
    struct replay *replay = context;
    for (const struct event *event = events; event < events + count && model_ok(replay->model); event++) {
        const uint32_t number = event->label >> QUEUED_KIND_BITS;
        struct sched_cpu *cpu = number == CPU_UNKNOWN ? NULL : sched_cpu(&replay->sched, number);
        replay_event(replay, event, cpu);
        if (cpu)
            cpu->last_ts = event->ts;
    }
    return model_ok(replay->model);
}

void kernel_end_file(struct model *model) {
    struct kernel_tracker *tracker = model->kernel;
    if (tracker && model_ok(model)) {
        lives_begin(&tracker->lives);
        struct replay replay = {
            .model = model,
            .lives = &tracker->lives,
            .sched = {.model = model, .first_utid = tracker->lives.first_utid},
            .layout = layout_choose(tracker->evidence, tracker->stated_layout),
            .shift_ns = vec_last(&model->files)->shift_ns,
            .has_switches = tracker->has_switches,
        };
        if (model_require(model, sorter_drain(&tracker->events, replay_events, &replay))) {
            if (replay.has_switches)
                thread_at(model, IDLE_UTID)->name = model_string(model, TEXT("swapper"));
            lives_end(&tracker->lives);
            sched_write(&replay.sched, replay.shift_ns);
        }
        sched_free(&replay.sched);
    }
    kernel_destroy(model);
}
