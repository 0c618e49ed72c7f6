/* The source that reads the stacks of blocked threads, where perf events say which those are.
 *
 * It looks at random moments, and reads each sleep's stack once. A reading costs some tens of microseconds,
 * so their number is rationed; wait_history.h says what becomes of the sleeps that are not seen. */
#include "capture/profile/wake_times.h"
#include "capture/sources/source.h"

#define BUSY_LOOK_PERIOD_NS (2 * NS_PER_MS)
#define CALM_LOOK_PERIOD_NS (10 * NS_PER_MS)
/* While no thread sleeps or wakes, the period grows to this part of that time. Its limit is a little more
 * than a running thread takes to wake the collector anyway, by filling half of perf's buffer. */
#define QUIET_PARTS 64
#define QUIET_LOOK_PERIOD_NS (34 * NS_PER_MS)
/* The threads count as busy for this long after a sleep was too short for a calm look. */
#define BUSY_FOR_NS (200 * NS_PER_MS)
#define NS_PER_READING (NS_PER_S / 300)
#define THREADS_AT_FULL_RATE 200
#define MAX_SLOWDOWN 5
#define MAX_SAVED_READINGS 200
/* So that the other sources get their turn. */
#define MAX_READINGS_IN_A_ROUND 64
#define PREFETCH_DISTANCE 8
#define ALWAYS_READ_AFTER_NS (10 * NS_PER_S)
#define ANNOUNCE_AFTER_NS (50 * NS_PER_MS)

struct sleepers {
    int64_t next_look_ns, busy_until_ns;
    int64_t quiet_since_ns; /* When a sleep last began or ended. */
    int64_t spent_until_ns; /* Each reading puts this later. There are readings to spare while it is past. */
};

/* A crowd of threads is mostly idle, and each look goes through all of them. */
static int64_t slowdown(const struct followed *followed) {
    return (int64_t)MIN(1 + followed->threads.entries.count / THREADS_AT_FULL_RATE, MAX_SLOWDOWN);
}

/* Without a ration, only a sleep that nothing could lend a stack to is read. */
static bool deserves_reading(const struct sleepers *sleepers, const struct followed_thread *thread,
                             int64_t now_ns) {
    const int64_t age_ns = now_ns - thread->since_ns;
    return sleepers->spent_until_ns < now_ns || age_ns > ALWAYS_READ_AFTER_NS ||
           age_ns > 2 * thread->switches.longest_seen_ns;
}

static void read_sleeper(struct sleepers *sleepers, struct followed *followed,
                         struct followed_thread *thread) {
    struct blocked_call call;
    const enum thread_look look = followed_look(thread, &call);
    thread->switches.was_tried = true;
    if (look == LOOK_RUNNING && thread->switches.is_assumed)
        thread->activity = ACTIVITY_UNKNOWN;
    if (look != LOOK_BLOCKED)
        return;
    followed_observe_blocked(followed, thread, &call);
    wake_times_restart(thread);
    const int64_t now_ns = thread->switches.seen_ns = system_now_ns();
    const int64_t saved_ns = MAX(sleepers->spent_until_ns, now_ns - MAX_SAVED_READINGS * NS_PER_READING);
    sleepers->spent_until_ns = MIN(saved_ns, now_ns) + NS_PER_READING * slowdown(followed);
}

/* Returns false if some are left for another round. It starts anywhere, since the ration may run out. */
static bool look_at_all(struct sleepers *sleepers, struct followed *followed, int64_t now_ns,
                        size_t readings) {
    const size_t count = followed->threads.entries.count;
    const size_t first = (size_t)followed_jitter(followed, (int64_t)count);
    for (size_t i = 0; i < count; i++) {
        struct followed_thread *thread = id_table_at(&followed->threads, (first + i) % count);
        __builtin_prefetch(id_table_at(&followed->threads, (first + i + PREFETCH_DISTANCE) % count));
        if (thread->last_sleep_ns < CALM_LOOK_PERIOD_NS && thread->woken_ns)
            sleepers->busy_until_ns = MAX(sleepers->busy_until_ns, thread->woken_ns + BUSY_FOR_NS);
        sleepers->quiet_since_ns =
            MAX(sleepers->quiet_since_ns,
                thread->activity == ACTIVITY_BLOCKED ? thread->since_ns : thread->woken_ns);
        if (thread->activity != ACTIVITY_BLOCKED || thread->is_announced)
            continue;
        if (thread->switches.seen_ns && now_ns - thread->since_ns > ANNOUNCE_AFTER_NS)
            followed_observe_wait(followed, thread, now_ns, WAIT_OPEN);
        if (thread->switches.was_tried || !deserves_reading(sleepers, thread, now_ns) ||
            followed_process(followed, thread->pid)->is_waiting)
            continue;
        if (readings-- == 0)
            return false;
        read_sleeper(sleepers, followed, thread);
    }
    return true;
}

static int64_t quiet_period(const struct sleepers *sleepers, int64_t now_ns) {
    return MIN((now_ns - sleepers->quiet_since_ns) / QUIET_PARTS, QUIET_LOOK_PERIOD_NS);
}

static int64_t time_to_next_look(const struct sleepers *sleepers, struct followed *followed, int64_t now_ns) {
    const bool is_busy = now_ns < sleepers->busy_until_ns && sleepers->spent_until_ns < now_ns;
    const int64_t period_ns = (is_busy ? BUSY_LOOK_PERIOD_NS : CALM_LOOK_PERIOD_NS) * slowdown(followed);
    return quiet_period(sleepers, now_ns) > period_ns ? quiet_period(sleepers, now_ns)
                                                      : followed_jitter(followed, period_ns);
}

static void poll_sleepers(void *state, struct capture *capture, bool last) {
    struct sleepers *sleepers = state;
    const int64_t now_ns = capture->round_ns; /* All switches before this are known. */
    /* Then any round will do for a look, and spares one of its own. */
    const bool is_quiet = quiet_period(sleepers, now_ns) > CALM_LOOK_PERIOD_NS * slowdown(capture->followed);
    if ((now_ns >= sleepers->next_look_ns || is_quiet) && !last) {
        const bool is_done = look_at_all(sleepers, capture->followed, now_ns, MAX_READINGS_IN_A_ROUND);
        sleepers->next_look_ns =
            now_ns + (is_done ? time_to_next_look(sleepers, capture->followed, now_ns) : 0);
    }
    capture_plan_round(capture, sleepers->next_look_ns);
}

static weft_status open_sleepers(struct capture *capture, void **state, weft_error *err) {
    if (!capture->options.waits || !capture->followed->sees_switches)
        return WEFT_OK;
    struct sleepers *sleepers = *state = mem_zeroed(1, sizeof *sleepers);
    if (!sleepers)
        return error_nomem(err);
    sleepers->quiet_since_ns = system_now_ns();
    return WEFT_OK;
}

const struct source sleepers_source = {.open = open_sleepers, .poll = poll_sleepers, .close = mem_free};
