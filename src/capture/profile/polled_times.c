/* The clocks are exact only while the thread is off a CPU: otherwise they lag by up to a tick of the
 * kernel's. So whatever is charged is taken off a running total, and an error is made good by the next
 * charge. */
#include "capture/profile/polled_times.h"

#include "capture/kernel/procfs.h"

#define RENAME_PERIOD_NS (250 * NS_PER_MS)
#define ANNOUNCE_AFTER_NS (50 * NS_PER_MS)
/* About how long a thread stays stopped after its clocks have been read. */
#define RESUME_NS 20000
/* A sleep stands for unseen ones, but not for more than this many times the time between two looks. */
#define MAX_ESTIMATE_LOOKS 16

static bool read_clocks(struct followed_thread *thread) {
    struct polled_times *times = &thread->polled;
    struct procfs_schedstat stat;
    if (!procfs_schedstat(procfs_keep_open(&thread->schedstat_fd, thread->pid, thread->tid, "schedstat"),
                          &stat))
        return false;
    times->runnable_ns += stat.delay_ns - times->delay_ns;
    times->run_ns = stat.run_ns;
    times->delay_ns = stat.delay_ns;
    times->turns = stat.turns;
    return true;
}

/* What the thread has slept that no wait stands for; that includes a sleep that has not ended. */
static int64_t slept_ns(const struct polled_times *times, int64_t now_ns) {
    return now_ns - times->origin_ns - times->run_ns - times->delay_ns;
}

static void add_record(struct followed *followed, const struct followed_thread *thread, int64_t ts,
                       enum kernel_record_kind kind, struct kernel_body body, struct text text) {
    const struct kernel_head head = {
        .ts = ts, .kind = (uint8_t)kind, .cpu = KERNEL_NO_CPU, .tid = thread->tid, .pid = thread->pid};
    batch_add(followed->batch, head, body, text);
}

static void observe(struct followed *followed, const struct followed_thread *thread,
                    struct observation what) {
    what.pid = thread->pid;
    what.tid = thread->tid;
    what.cpu = KERNEL_NO_CPU;
    if (what.value > 0 && !followed_process(followed, thread->pid)->is_waiting)
        profiler_add(followed->profiler, &what);
}

/* Nothing says when a thread takes a new name. */
static void update_name(struct followed *followed, struct followed_thread *thread, int64_t now_ns) {
    char name[COMM_BYTES];
    thread->polled.named_ns = now_ns;
    if (procfs_thread_name(thread->tid, name))
        thread_table_name(followed->known, thread->tid, now_ns, text_of(name));
    thread_table_mention(followed->known, thread->pid, thread->tid, now_ns);
    observe(
        followed, thread,
        (struct observation){.kind = OBSERVED_RUNNABLE, .ts = now_ns, .value = thread->polled.runnable_ns});
}

void polled_times_begin(struct followed *followed, struct followed_thread *thread) {
    struct polled_times *times = &thread->polled;
    const int64_t now_ns = system_now_ns();
    *times = (struct polled_times){0};
    (void)read_clocks(thread);
    thread->activity = ACTIVITY_UNKNOWN;
    thread->since_ns = times->looked_ns = times->active_ns = now_ns;
    times->sampled_run_ns = times->run_ns;
    times->origin_ns = now_ns - times->run_ns - times->delay_ns;
    times->runnable_ns = 0;
    thread_table_mention(followed->known, thread->pid, thread->tid, now_ns);
}

struct followed_thread *polled_times_fork(struct followed *followed, int32_t parent_pid, int32_t parent_tid,
                                          int32_t pid, int32_t tid) {
    const int64_t now_ns = system_now_ns();
    struct followed_thread *thread = followed_fork(followed, parent_pid, pid, tid, now_ns);
    if (!thread)
        return NULL;
    add_record(followed, &(struct followed_thread){.pid = parent_pid, .tid = parent_tid}, now_ns, KERNEL_FORK,
               (struct kernel_body){.other = tid, .number = pid}, (struct text){0});
    thread->polled.origin_ns = thread->polled.looked_ns = thread->polled.active_ns = now_ns;
    return thread;
}

/* The sleep ended between the last look and this one, and another may have begun. */
static void end_sleep(struct followed *followed, struct followed_thread *thread, int64_t now_ns,
                      bool sleeps_again) {
    struct polled_times *times = &thread->polled;
    const int64_t seen_ns = times->looked_ns - thread->since_ns,
                  unseen_ns = slept_ns(times, now_ns) - seen_ns;
    const int64_t tail_ns = MIN(MAX(unseen_ns, 0), now_ns - times->looked_ns) / (sleeps_again ? 2 : 1);
    times->origin_ns += seen_ns + tail_ns;
    followed_observe_wait(followed, thread, times->looked_ns + tail_ns,
                          times->is_estimate ? WAIT_ESTIMATED : WAIT_SEEN);
    thread->activity = ACTIVITY_UNKNOWN;
}

void polled_times_exec(struct followed *followed, int32_t pid, int32_t former_tid) {
    const int64_t now_ns = system_now_ns();
    struct followed_thread *thread = followed_thread(followed, pid);
    if (thread) /* It has been held since the exec. */
        polled_times_release(followed, thread);
    const bool counts_anew = former_tid != pid || (thread && followed_process(followed, pid)->is_waiting);
    followed_exec(followed, pid, now_ns);
    char name[COMM_BYTES] = "";
    if (!(thread = followed_thread(followed, pid)))
        return;
    (void)procfs_thread_name(pid, name);
    add_record(followed, thread, now_ns, KERNEL_EXEC, (struct kernel_body){.other = former_tid},
               text_of(name));
    if (counts_anew)
        polled_times_begin(followed, thread);
}

static void begin_sleep(struct followed *followed, struct followed_thread *thread, int64_t now_ns,
                        const struct blocked_call *call) {
    struct polled_times *times = &thread->polled;
    const int64_t turns = times->turns, gap_ns = now_ns - times->looked_ns;
    if (followed->waits)
        followed_observe_blocked(followed, thread, call);
    if (!read_clocks(thread) || times->turns != turns) /* It ran, so the copy may be of anything. */
        return;
    const int64_t owed_ns = MIN(slept_ns(times, now_ns), MAX_ESTIMATE_LOOKS * MAX(gap_ns, NS_PER_MS));
    thread->activity = ACTIVITY_BLOCKED;
    thread->since_ns = MAX(now_ns - MAX(owed_ns, 0), thread->woken_ns);
    times->is_estimate = now_ns - thread->since_ns > gap_ns + NS_PER_MS;
}

enum thread_look polled_times_look(struct followed *followed, struct followed_thread *thread) {
    struct polled_times *times = &thread->polled;
    const int64_t turns = times->turns;
    if (!read_clocks(thread))
        return LOOK_GONE;
    const int64_t now_ns = system_now_ns();
    struct blocked_call call;
    enum thread_look look = LOOK_BLOCKED;
    if (thread->activity != ACTIVITY_BLOCKED || times->turns != turns) {
        look = followed_look(thread, &call);
        if (thread->activity == ACTIVITY_BLOCKED)
            end_sleep(followed, thread, now_ns, look == LOOK_BLOCKED);
        if (look == LOOK_BLOCKED)
            begin_sleep(followed, thread, now_ns, &call);
        if (now_ns - times->named_ns > RENAME_PERIOD_NS && now_ns - times->origin_ns > NS_PER_MS)
            update_name(followed, thread, now_ns);
        times->active_ns = now_ns;
    } else if (!thread->is_announced && now_ns - thread->since_ns > ANNOUNCE_AFTER_NS) {
        times->is_estimate = false; /* What it took over is little beside its own length. */
        followed_observe_wait(followed, thread, now_ns, WAIT_OPEN);
        update_name(followed, thread, now_ns);
    }
    times->looked_ns = now_ns;
    return look;
}

void polled_times_sample(struct followed *followed, struct followed_thread *thread,
                         struct registers registers) {
    struct polled_times *times = &thread->polled;
    const struct stack_copy stack =
        stack_copy_of_thread(thread->tid, registers, followed->stack, sizeof followed->stack);
    stack_tap_offer(&followed->tap, thread->tid, &stack);
    followed_update_mappings(followed, thread->pid, thread->tid, times->interrupted_ns);
    (void)read_clocks(thread);
    observe(followed, thread,
            (struct observation){.kind = OBSERVED_CPU,
                                 .ts = times->interrupted_ns,
                                 .value = times->run_ns - times->sampled_run_ns,
                                 .stack = &stack});
    times->sampled_run_ns = times->run_ns;

    /* The kernel counts the stop as sleep, but the thread wanted to run. */
    const int64_t now_ns = system_now_ns();
    if (thread->activity == ACTIVITY_BLOCKED) /* It had to end a wait for the disk first. */
        end_sleep(followed, thread, now_ns, true);
    const int64_t since_ns = MAX(times->interrupted_ns, thread->woken_ns);
    const int64_t held_ns = MIN(slept_ns(times, now_ns), now_ns - since_ns + RESUME_NS);
    times->origin_ns += held_ns;
    times->runnable_ns += held_ns;
}

void polled_times_release(struct followed *followed, struct followed_thread *thread) {
    struct polled_times *times = &thread->polled;
    const int64_t now_ns = system_now_ns(), turns = times->turns;
    if (!read_clocks(thread))
        return;
    if (thread->activity == ACTIVITY_BLOCKED && (times->turns != turns || thread->is_announced))
        end_sleep(followed, thread, now_ns, true);
    const int64_t since_ns = thread->activity == ACTIVITY_BLOCKED ? thread->since_ns : times->looked_ns;
    const int64_t held_ns = MIN(slept_ns(times, now_ns), now_ns - since_ns);
    thread->activity = ACTIVITY_UNKNOWN;
    times->origin_ns += held_ns;
    times->runnable_ns += held_ns;
    times->next_look_ns = 0;
}

void polled_times_end(struct followed *followed, struct followed_thread *thread, bool exited) {
    struct polled_times *times = &thread->polled;
    const int64_t now_ns = system_now_ns(), turns = times->turns;
    /* The clocks stand still from the thread's death until it is reaped, which is no sleep. */
    const int64_t owed_at_look_ns = slept_ns(times, times->looked_ns);
    const bool is_known = read_clocks(thread);
    const int64_t owed_ns = MIN(owed_at_look_ns, slept_ns(times, now_ns));
    const bool was_blocked = thread->activity == ACTIVITY_BLOCKED;
    if (was_blocked && (exited || times->turns != turns))
        end_sleep(followed, thread, now_ns, false);
    if (thread->activity == ACTIVITY_BLOCKED) {
        followed_observe_wait(followed, thread, now_ns, WAIT_OPEN);
    } else if (is_known && exited) {
        const int64_t unseen_ns = was_blocked ? slept_ns(times, now_ns) : MAX(owed_ns, 0);
        thread->since_ns = MAX(now_ns - unseen_ns, thread->woken_ns);
        if (unseen_ns > NS_PER_MS)
            followed_observe_wait(followed, thread, now_ns, WAIT_UNSEEN);
        times->runnable_ns += MAX(slept_ns(times, now_ns) - unseen_ns, 0);
    }
    if (followed->period_ns)
        observe(followed, thread,
                (struct observation){.kind = OBSERVED_CPU,
                                     .ts = now_ns,
                                     .value = times->run_ns - times->sampled_run_ns,
                                     .label = "[not sampled]"});
    update_name(followed, thread, now_ns);
    if (!exited)
        return;
    add_record(followed, thread, now_ns + 1, KERNEL_EXIT, (struct kernel_body){0}, (struct text){0});
    followed_exit(followed, thread->pid, thread->tid);
}
