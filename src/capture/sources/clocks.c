/* The source that takes the place of perf events where those are refused. It polls each thread's clocks and
 * state in /proc, reads the stacks of blocked ones, and has the ptrace source stop running ones for a sample.
 * Where that source is not there either, it finds new threads and children by listing them.
 *
 * A thread that has been asleep for long is looked at less often, the more so the more threads there are. */
#include "capture/kernel/procfs.h"
#include "capture/profile/polled_times.h"
#include "capture/sources/source.h"

#define WAITS_ONLY_PERIOD_NS (2 * NS_PER_MS)
#define IDLE_PERIOD_NS (8 * NS_PER_MS)
/* A sleeping thread's period grows to this part of the time since it last ran. */
#define IDLE_PARTS 32
/* So many threads get the full rate. More share it. */
#define RUNNING_AT_FULL_RATE 4
#define SLEEPING_AT_FULL_RATE 16
#define LIST_PERIOD_NS (20 * NS_PER_MS)
#define LIST_PERIOD_EACH_NS (NS_PER_MS / 2)

struct clocks {
    int64_t next_look_ns, next_list_ns;
    size_t running; /* At the last look. */
    struct id_list listed;
};

static void adopt(struct followed *followed, const struct followed_thread *parent, int32_t pid, int32_t tid) {
    struct followed_thread *thread = followed_thread(followed, tid)
                                         ? NULL
                                         : polled_times_fork(followed, parent->pid, parent->tid, pid, tid);
    if (!thread)
        return;
    polled_times_begin(followed, thread);
    thread->polled.sampled_run_ns = 0; /* What it ran before it was found counts too. */
}

/* An exec shows as a new command line, so that is recorded each time. */
static void list_untraced(struct clocks *clocks, struct followed *followed, int64_t now_ns) {
    for (size_t i = 0; i < followed->threads.entries.count; i++) {
        const struct followed_thread *thread = id_table_at(&followed->threads, i);
        struct followed_process *process = followed_process(followed, thread->pid);
        if (process->is_traced || (thread->is_announced && thread->tid != thread->pid))
            continue;
        if (process->is_waiting && !procfs_has_run_exec(thread->pid))
            continue;
        process->is_waiting = false;
        procfs_list_children(thread->pid, thread->tid, &clocks->listed);
        for (size_t k = 0; k < clocks->listed.ids.count; k++)
            adopt(followed, thread, clocks->listed.ids.items[k], clocks->listed.ids.items[k]);
        if (thread->tid != thread->pid)
            continue;
        followed_describe_if_changed(followed, thread->pid, now_ns);
        procfs_list_threads(thread->pid, &clocks->listed);
        for (size_t k = 0; k < clocks->listed.ids.count; k++)
            adopt(followed, thread, thread->pid, clocks->listed.ids.items[k]);
    }
}

static int64_t period_of(const struct clocks *clocks, const struct followed *followed,
                         const struct followed_thread *thread, int64_t now_ns) {
    const int64_t period_ns = followed->period_ns ? followed->period_ns : WAITS_ONLY_PERIOD_NS;
    if (thread->activity != ACTIVITY_BLOCKED)
        return period_ns * (int64_t)MAX(clocks->running, RUNNING_AT_FULL_RATE) / RUNNING_AT_FULL_RATE;
    const int64_t idle_ns = MIN((now_ns - thread->polled.active_ns) / IDLE_PARTS, IDLE_PERIOD_NS);
    const size_t threads = MAX(followed->threads.entries.count, SLEEPING_AT_FULL_RATE);
    return MAX(period_ns, idle_ns) * (int64_t)threads / SLEEPING_AT_FULL_RATE;
}

/* A thread that has been asked to stop would seem to be blocked once it has. But a wait for the disk cannot
 * be broken off, and comes before the stop. */
static bool is_due(const struct followed_thread *thread, int64_t now_ns) {
    return thread->polled.next_look_ns <= now_ns &&
           (!thread->polled.interrupted_ns || procfs_thread_state(thread->tid) == 'D');
}

static void look_at_due(struct clocks *clocks, struct followed *followed, int64_t now_ns) {
    const int64_t period_ns = followed->period_ns ? followed->period_ns : WAITS_ONLY_PERIOD_NS;
    int64_t shortest_ns = MAX(IDLE_PERIOD_NS, period_ns);
    size_t running = 0;
    for (size_t i = followed->threads.entries.count; i-- > 0;) {
        struct followed_thread *thread = id_table_at(&followed->threads, i);
        if (is_due(thread, now_ns)) {
            const enum thread_look look = polled_times_look(followed, thread);
            const bool is_traced = followed_process(followed, thread->pid)->is_traced;
            if (look == LOOK_GONE && !is_traced) {
                polled_times_end(followed, thread, true);
                continue;
            }
            if (look == LOOK_RUNNING && followed->period_ns && is_traced)
                (void)vec_push(&followed->to_sample, thread->tid);
            /* Less a period, so that a thread at the full rate is due at every look, however early. */
            thread->polled.next_look_ns = now_ns + period_of(clocks, followed, thread, now_ns) - period_ns;
        }
        running += thread->activity != ACTIVITY_BLOCKED;
        shortest_ns = MIN(shortest_ns, period_of(clocks, followed, thread, now_ns));
    }
    clocks->running = running;
    /* A look that came late does not put off the next, or the rate would fall short. */
    clocks->next_look_ns =
        MAX(clocks->next_look_ns, now_ns - shortest_ns / 4) + followed_jitter(followed, shortest_ns);
}

static void poll_clocks(void *state, struct capture *capture, bool last) {
    struct clocks *clocks = state;
    struct followed *followed = capture->followed;
    const int64_t now_ns = capture->round_ns;
    if (now_ns >= clocks->next_list_ns) {
        list_untraced(clocks, followed, now_ns);
        clocks->next_list_ns =
            now_ns + MAX(LIST_PERIOD_NS, (int64_t)followed->threads.entries.count * LIST_PERIOD_EACH_NS);
    }
    if (now_ns >= clocks->next_look_ns && !last)
        look_at_due(clocks, followed, now_ns);
    capture_plan_round(capture, clocks->next_look_ns);
    for (size_t i = followed->threads.entries.count; last && i-- > 0;) {
        struct followed_thread *thread = id_table_at(&followed->threads, i);
        struct blocked_call call;
        polled_times_end(followed, thread, followed_look(thread, &call) == LOOK_GONE);
    }
}

static void close_clocks(void *state) {
    vec_free(&((struct clocks *)state)->listed.ids);
    mem_free(state);
}

static weft_status open_clocks(struct capture *capture, void **state, weft_error *err) {
    struct followed *followed = capture->followed;
    if (!followed || followed->sees_switches)
        return WEFT_OK;
    struct clocks *clocks = *state = mem_zeroed(1, sizeof *clocks);
    if (!clocks)
        return error_nomem(err);
    procfs_list_threads(capture->target->pid, &clocks->listed);
    for (size_t i = 0; i < clocks->listed.ids.count; i++) {
        struct followed_thread *thread =
            followed_add(followed, capture->target->pid, clocks->listed.ids.items[i], system_now_ns());
        if (thread)
            polled_times_begin(followed, thread);
    }
    return WEFT_OK;
}

const struct source clocks_source = {.open = open_clocks, .poll = poll_clocks, .close = close_clocks};
