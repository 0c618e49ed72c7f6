/* Several sleeps of one thread share its delay. How long a woken thread waits has little to do with how long
 * it slept, so they share it equally, as far as their lengths allow. */
#include "capture/profile/wake_times.h"

#include "capture/kernel/procfs.h"

/* Beyond this many threads in a round, only those whose sleep was seen are asked for their delay. */
#define MAX_UNSEEN_READINGS 8
/* A shorter delay is not worth a record, and stays with its sleep. */
#define MIN_DELAY_NS 50000
#define HOLD_MAX_AGE_NS (10 * NS_PER_S)

static bool read_delay(struct followed_thread *thread, int64_t *delay_ns) {
    struct procfs_schedstat stat;
    if (!procfs_schedstat(procfs_keep_open(&thread->schedstat_fd, thread->pid, thread->tid, "schedstat"),
                          &stat))
        return false;
    *delay_ns = stat.delay_ns;
    return true;
}

void wake_times_restart(struct followed_thread *thread) {
    thread->switches.knows_delay = read_delay(thread, &thread->switches.explained_delay_ns);
}

void wake_times_note_hold(struct followed *followed, int32_t tid) {
    if (followed->sees_switches && followed->waits)
        (void)vec_push(&followed->holds, (struct tracer_hold){tid, system_now_ns()});
}

/* Also forgets the holds that no sleep will match any more. */
static bool take_hold(struct followed *followed, const struct ended_sleep *sleep) {
    bool found = false;
    for (size_t i = followed->holds.count; i-- > 0;) {
        const struct tracer_hold hold = followed->holds.items[i];
        const bool is_past = hold.tid == sleep->tid && hold.ts <= sleep->end_ns;
        found |= is_past && hold.ts >= sleep->start_ns;
        if (is_past || sleep->end_ns - hold.ts > HOLD_MAX_AGE_NS)
            followed->holds.items[i] = followed->holds.items[--followed->holds.count];
    }
    return found;
}

void wake_times_add(struct followed *followed, struct followed_thread *thread, int64_t ts) {
    const int64_t seen_ns = thread->switches.seen_ns;
    /* A thread that had a CPU again before the look was over may have been anywhere. */
    struct ended_sleep sleep = {.tid = thread->tid,
                                .start_ns = thread->since_ns,
                                .seen_ns = seen_ns <= ts ? seen_ns : 0,
                                .end_ns = ts};
    sleep.is_held = take_hold(followed, &sleep) && !thread->is_announced;
    thread->is_announced = false;
    if (!sleep.is_held) {
        thread->last_sleep_ns = ts - sleep.start_ns;
        thread->woken_ns = ts;
    }
    if (sleep.seen_ns)
        thread->switches.longest_seen_ns = MAX(thread->switches.longest_seen_ns, ts - sleep.start_ns);
    if (followed->waits && !followed_process(followed, thread->pid)->is_waiting)
        (void)vec_push(&followed->ended, sleep);
}

/* How much of the thread's unexplained delay could have followed this sleep. */
static int64_t room_in(const struct ended_sleep *sleep, const struct switch_times *times) {
    return MIN(sleep->end_ns - sleep->start_ns, times->unexplained_delay_ns);
}

static void find_unexplained_delay(struct followed_thread *thread, bool may_read) {
    struct switch_times *times = &thread->switches;
    int64_t delay_ns = 0;
    const bool is_read = may_read && read_delay(thread, &delay_ns);
    times->unexplained_delay_ns =
        is_read && times->knows_delay ? MAX(delay_ns - times->explained_delay_ns, 0) : 0;
    times->explained_delay_ns = times->knows_delay ? MAX(times->explained_delay_ns, delay_ns) : delay_ns;
    times->knows_delay = is_read;
    times->room_ns = 0;
    times->is_settling = true;
}

static void write_sleep(struct followed *followed, const struct followed_thread *thread,
                        const struct ended_sleep *sleep) {
    const struct switch_times *times = &thread->switches;
    const int64_t room_ns = room_in(sleep, times), length_ns = sleep->end_ns - sleep->start_ns;
    const double part = times->room_ns ? (double)times->unexplained_delay_ns / (double)times->room_ns : 0;
    int64_t delay_ns = sleep->is_held ? length_ns : (int64_t)((double)room_ns * MIN(part, 1.0));
    delay_ns = delay_ns < MIN_DELAY_NS && !sleep->is_held ? 0 : MIN(delay_ns, length_ns - 1);
    if (delay_ns > 0 && followed->writes_wakes)
        batch_add(followed->batch,
                  (struct kernel_head){.ts = sleep->end_ns - delay_ns,
                                       .kind = KERNEL_WAKE,
                                       .flags = KERNEL_FLAG_NO_WAKER,
                                       .cpu = KERNEL_NO_CPU,
                                       .tid = thread->tid,
                                       .pid = thread->pid},
                  (struct kernel_body){.other = thread->tid}, (struct text){0});
    if (!sleep->is_held)
        profiler_add(followed->profiler,
                     &(struct observation){.kind = OBSERVED_WAIT,
                                           .pid = thread->pid,
                                           .tid = thread->tid,
                                           .ts = sleep->start_ns,
                                           .value = length_ns - MAX(delay_ns, 0),
                                           .sighting = sleep->seen_ns ? WAIT_SEEN : WAIT_UNSEEN});
}

void wake_times_settle(struct followed *followed, int32_t tid) {
    size_t readings = 0, kept = 0;
    for (size_t i = 0; i < followed->ended.count; i++) {
        const struct ended_sleep *sleep = &followed->ended.items[i];
        struct followed_thread *thread =
            !tid || sleep->tid == tid ? followed_thread(followed, sleep->tid) : NULL;
        if (thread && !thread->switches.is_settling) /* A sleep that was seen is its thread's first. */
            find_unexplained_delay(thread,
                                   sleep->seen_ns || (!sleep->is_held && readings++ < MAX_UNSEEN_READINGS));
        if (thread)
            thread->switches.room_ns += room_in(sleep, &thread->switches);
    }
    for (size_t i = 0; i < followed->ended.count; i++) {
        const struct ended_sleep sleep = followed->ended.items[i];
        struct followed_thread *thread = followed_thread(followed, sleep.tid);
        if (tid && sleep.tid != tid) {
            followed->ended.items[kept++] = sleep;
        } else if (thread) {
            write_sleep(followed, thread, &sleep);
            thread->switches.is_settling = false;
        }
    }
    followed->ended.count = kept;
}
