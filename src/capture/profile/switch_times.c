/* Each CPU has a timer of its own for the thread, and each of those may be most of a period into its count.
 * So a little unsampled time is normal, and only what exceeds that is taken to be the kernel's. */
#include "capture/profile/switch_times.h"

#include "capture/profile/wake_times.h"

#define USUAL_UNSAMPLED_PERIODS 2

static void charge(struct followed *followed, struct followed_thread *thread, int64_t ts, int64_t weight_ns,
                   const char *label) {
    thread->switches.unsampled_ns -= weight_ns;
    if (!followed_process(followed, thread->pid)->is_waiting)
        profiler_add(followed->profiler, &(struct observation){.kind = OBSERVED_CPU,
                                                               .pid = thread->pid,
                                                               .tid = thread->tid,
                                                               .cpu = thread->switches.cpu,
                                                               .ts = ts,
                                                               .value = weight_ns,
                                                               .label = label});
}

/* Charges what the thread has spent in the kernel up to ts, if it is running. */
static void advance(struct followed *followed, struct followed_thread *thread, int64_t ts) {
    const int64_t period_ns = followed->period_ns;
    if (thread->activity != ACTIVITY_RUNNING || ts <= thread->since_ns || !period_ns)
        return;
    const int64_t start_ns = thread->since_ns;
    thread->switches.unsampled_ns += ts - start_ns;
    thread->since_ns = ts;
    for (int64_t excess_ns;
         (excess_ns = thread->switches.unsampled_ns - (USUAL_UNSAMPLED_PERIODS + 1) * period_ns) >= 0;)
        charge(followed, thread, MAX(start_ns, ts - excess_ns - period_ns / 2), period_ns,
               followed->sees_kernel ? "[not sampled]" : "[kernel]");
}

void switch_times_change(struct followed *followed, struct followed_thread *thread, int64_t ts, uint32_t cpu,
                         enum activity activity) {
    struct switch_times *times = &thread->switches;
    /* A thread that leaves a CPU was not asleep: it was assumed to be, or its switch in was lost. */
    const bool is_unchecked =
        times->is_assumed && !times->was_tried; /* It may have been waiting for a CPU. */
    if (thread->activity == ACTIVITY_BLOCKED && !is_unchecked &&
        (activity == ACTIVITY_RUNNING || thread->is_announced))
        wake_times_add(followed, thread, ts);
    if (thread->activity == ACTIVITY_RUNNABLE)
        times->explained_delay_ns += ts - thread->since_ns;
    if (activity != ACTIVITY_RUNNING)
        advance(followed, thread, ts);
    thread->activity = activity;
    thread->since_ns = ts;
    times->cpu = cpu;
    times->seen_ns = 0;
    times->is_assumed = times->was_tried = false;
}

void switch_times_assume(struct followed_thread *thread, int64_t ts) {
    thread->activity = ACTIVITY_BLOCKED;
    thread->since_ns = ts;
    thread->switches.is_assumed = true;
    thread->switches.knows_delay = false;
    thread->switches.was_tried = false;
}

int64_t switch_times_sample(struct followed *followed, struct followed_thread *thread, int64_t ts,
                            uint32_t cpu) {
    const int64_t period_ns = followed->period_ns;
    if (thread->activity != ACTIVITY_RUNNING) {
        switch_times_change(followed, thread, ts, cpu, ACTIVITY_UNKNOWN);
        thread->activity = ACTIVITY_RUNNING;
        return period_ns;
    }
    /* The kernel hands timers from one thread of a process to another, so one may get more than its share. */
    const int64_t due_ns = thread->switches.unsampled_ns + ts - thread->since_ns;
    const int64_t weight_ns = due_ns < -period_ns ? period_ns / 2 : period_ns;
    thread->switches.unsampled_ns -= weight_ns;
    advance(followed, thread, ts);
    return weight_ns;
}

void switch_times_end(struct followed *followed, struct followed_thread *thread, int64_t ts, bool exited) {
    advance(followed, thread, ts);
    if (thread->switches.unsampled_ns > 0)
        charge(followed, thread, MIN(ts - 1, thread->since_ns), thread->switches.unsampled_ns,
               "[not sampled]");
    wake_times_settle(followed, thread->tid);
    if (thread->activity != ACTIVITY_BLOCKED || (thread->switches.is_assumed && !thread->switches.was_tried))
        return;
    if (exited || !thread->switches.seen_ns)
        followed_observe_wait(followed, thread, ts, thread->switches.seen_ns ? WAIT_SEEN : WAIT_UNSEEN);
    else if (!thread->is_announced)
        followed_observe_wait(followed, thread, ts, WAIT_OPEN);
}
