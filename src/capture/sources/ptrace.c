/* The source that traces the target with ptrace, for what cannot be learned from a process that is gone: the
 * command line and the exit status of each one, however short its life, and the stack at a fatal signal. For
 * that a thread stops only when it forks, execs, exits or takes a signal.
 *
 * Where perf events are refused this source also reports the lives of threads, and stops those that the
 * clocks source chooses, to take a sample.
 *
 * When the collector's thread ends the kernel lets all threads go, without waking any that sleeps. */
#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/kernel/procfs.h"
#include "capture/profile/polled_times.h"
#include "capture/profile/wake_times.h"
#include "capture/ptrace/broken_call.h"
#include "capture/ptrace/signals.h"
#include "capture/ptrace/untraceable.h"
#include "capture/sources/source.h"

#define THREAD_OPTIONS                                                                                       \
    (PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC |                   \
     PTRACE_O_TRACESYSGOOD)
#define MAIN_THREAD_OPTIONS (THREAD_OPTIONS | PTRACE_O_TRACEEXIT)
#define SYSCALL_STOP (SIGTRAP | 0x80)
#define MAX_STOPS_IN_A_ROUND 256
#define LEAVE_PATIENCE_NS (500 * NS_PER_MS)
/* A thread stops this soon after the end of a sleep that a signal has broken off. */
#define JUST_WOKEN_NS (20 * NS_PER_MS)

struct tracee {
    int32_t pid, tid;
    bool is_new;         /* It has yet to make its first stop. */
    bool is_interrupted; /* It has been asked to stop, and has not yet. */
    bool is_dying;       /* Its crash has been recorded. Only a main thread has this. */
    struct broken_call call;
};

struct tracer {
    struct capture *capture;
    struct followed *followed;
    int signal_fd;
    struct id_table tracees;
    struct map verdicts;
    struct handled_fault last_fault;
    int32_t last_threaded_pid; /* The process that last made a thread is likely to make the next. */
    bool is_leaving, has_more, has_warned;
};

static struct tracee *add_tracee(struct tracer *tracer, int32_t pid, int32_t tid) {
    struct tracee *tracee = id_table_add(&tracer->tracees, tid, sizeof *tracee);
    if (tracee)
        *tracee = (struct tracee){.pid = pid, .tid = tid};
    return tracee;
}

/* The thread, if it is this source's to account for. */
static struct followed_thread *polled_thread(const struct tracer *tracer, int32_t tid) {
    return tracer->followed->sees_switches ? NULL : followed_thread(tracer->followed, tid);
}

/* ---- Lives ---- */

/* A new thread's first stop and its parent's report of it come in either order. `parent` may be NULL. */
static struct tracee *meet(struct tracer *tracer, int32_t tid, const struct tracee *parent) {
    struct tracee *tracee = id_table_find(&tracer->tracees, tid);
    struct procfs_status status = {.pid = parent ? parent->pid : tracer->last_threaded_pid};
    if (tracee)
        return tracee;
    /* Signal 0 only asks whether it is a thread of that process, which is much cheaper than /proc. */
    const bool is_sibling = status.pid && status.pid != tid && tgkill(status.pid, tid, 0) == 0;
    if ((!is_sibling && (!procfs_status(tid, &status) || (parent && !procfs_is_traced(tid)))) ||
        !(tracee = add_tracee(tracer, status.pid, tid)))
        return NULL;
    tracee->is_new = true;
    tracer->last_threaded_pid = status.pid == tid ? tracer->last_threaded_pid : status.pid;
    const int32_t parent_pid = parent ? parent->pid : status.pid == tid ? status.parent_pid : status.pid;
    if (!tracer->followed->sees_switches)
        (void)polled_times_fork(tracer->followed, parent_pid, parent ? parent->tid : parent_pid, status.pid,
                                tid);
    if (status.pid == tid)
        followed_describe(tracer->followed, tid, system_now_ns());
    return tracee;
}

static void step_aside(struct tracer *tracer, int32_t pid, enum untraceable verdict) {
    char name[COMM_BYTES] = "";
    (void)procfs_thread_name(pid, name);
    struct followed_process *process = followed_process(tracer->followed, pid);
    if (process)
        process->is_traced = false;
    id_table_remove(&tracer->tracees, pid);
    if (!untraceable_release(pid, verdict))
        tracer->capture->warn(
            "%s may run without its privileges, since it was traced; --ptrace never avoids that", name);
    else if (!tracer->has_warned)
        tracer->capture->warn(
            verdict == UNTRACEABLE_PRIVILEGED
                ? "%s asks for privileges of its own, so it and its children may get no stacks"
            : tracer->followed->sees_switches
                ? "%s needs ptrace for itself, so a crash in it or its children gets no stack"
                : "%s needs ptrace for itself, so it and its children get no stacks on the CPU",
            name);
    tracer->has_warned = true;
}

/* Returns false if the process is no longer traced. */
static bool on_exec(struct tracer *tracer, struct tracee *tracee) {
    unsigned long former_tid = (unsigned long)tracee->pid;
    (void)ptrace(PTRACE_GETEVENTMSG, tracee->tid, NULL, &former_tid);
    if ((int32_t)former_tid != tracee->pid) {
        id_table_remove(&tracer->tracees, (int32_t)former_tid);
        (void)ptrace(PTRACE_SETOPTIONS, tracee->tid, NULL, MAIN_THREAD_OPTIONS);
    }
    if (!tracer->followed->sees_switches)
        polled_times_exec(tracer->followed, tracee->pid, (int32_t)former_tid);
    followed_describe(tracer->followed, tracee->pid, system_now_ns());
    const enum untraceable verdict = untraceable_judge(&tracer->verdicts, tracee->pid);
    if (verdict != TRACEABLE)
        step_aside(tracer, tracee->pid, verdict);
    return verdict == TRACEABLE;
}

static int exit_status_of(const siginfo_t *info) {
    return info->si_code == CLD_EXITED ? info->si_status : 128 + info->si_status;
}

static void observe_exit_status(struct tracer *tracer, int32_t pid, int status) {
    profiler_add(tracer->followed->profiler,
                 &(struct observation){
                     .kind = OBSERVED_EXIT_STATUS, .pid = pid, .ts = system_now_ns(), .value = status});
}

static void on_death(struct tracer *tracer, const siginfo_t *info) {
    const int32_t tid = info->si_pid;
    const struct tracee *tracee = id_table_find(&tracer->tracees, tid);
    struct followed_thread *thread = polled_thread(tracer, tid);
    if (thread)
        polled_times_end(tracer->followed, thread, true);
    if (tracee && tracee->pid == tid)
        observe_exit_status(tracer, tid, exit_status_of(info));
    id_table_remove(&tracer->tracees, tid);
    struct target *target = tracer->capture->target;
    if (tid == target->pid && target->kind == TARGET_LAUNCHED)
        target_reap(target);
    else /* That passes it on to its parent. */
        (void)waitpid(tid, NULL, __WALL | WNOHANG);
    if (tid == target->pid)
        recorder_wake(tracer->capture->recorder);
}

/* ---- Stops ---- */

static int64_t time_in_call(const struct tracer *tracer, int32_t tid) {
    const struct followed_thread *thread = followed_thread(tracer->followed, tid);
    const int64_t now_ns = system_now_ns();
    if (!thread)
        return 0;
    const int64_t last_ns = now_ns - thread->woken_ns < JUST_WOKEN_NS ? thread->last_sleep_ns : 0;
    const int64_t present_ns = thread->activity == ACTIVITY_BLOCKED ? now_ns - thread->since_ns : 0;
    return MAX(MAX(last_ns, present_ns), 1);
}

static void mend(const struct tracer *tracer, struct tracee *tracee, int64_t slept_ns) {
    if (tracer->is_leaving)
        broken_call_abandon(&tracee->call, tracee->tid);
    else
        broken_call_begin(&tracee->call, tracee->tid, slept_ns);
}

/* Lets the thread go, so that it makes its fault again and this time dies of it. A trap does not repeat. */
static void let_init_die(struct tracer *tracer, struct tracee *tracee, int signal) {
    const int32_t pid = tracee->pid, tid = tracee->tid;
    struct followed_process *process = followed_process(tracer->followed, pid);
    if (process)
        process->is_traced = false;
    observe_exit_status(tracer, pid, 128 + signal);
    id_table_remove(&tracer->tracees, tid);
    if (signal == SIGTRAP || signal == SIGSYS)
        (void)kill(pid, SIGKILL);
    (void)ptrace(PTRACE_DETACH, tid, NULL, NULL);
}

/* Returns false if the thread is no longer traced. */
static bool on_signal(struct tracer *tracer, struct tracee *tracee, int signal) {
    struct tracee *leader = id_table_find(&tracer->tracees, tracee->pid);
    if (leader && leader->is_dying)
        return true;
    const enum signal_effect effect =
        signal_examine(tracer->followed, &tracer->last_fault, tracee->pid, tracee->tid, signal);
    if (effect == SIGNAL_IGNORED)
        mend(tracer, tracee, time_in_call(tracer, tracee->tid));
    if (effect == SIGNAL_HANDLED)
        handler_watch_begin(&tracee->call.watch, tracee->tid);
    if (effect == SIGNAL_KILLS && leader)
        leader->is_dying = true;
    if (effect == SIGNAL_KILLS_UNTRACED)
        let_init_die(tracer, tracee, signal);
    return effect != SIGNAL_KILLS_UNTRACED;
}

static void on_event(struct tracer *tracer, struct tracee *tracee, int event) {
    unsigned long message = 0;
    if (ptrace(PTRACE_GETEVENTMSG, tracee->tid, NULL, &message) != 0)
        return;
    if (event != PTRACE_EVENT_EXIT) {
        (void)meet(tracer, (int32_t)message, tracee);
        return;
    }
    if (message == SIGKILL && tracee->tid == tracee->pid)
        signal_record_kill(tracer->followed, tracee->pid);
    /* A main thread's death is not reported until the other threads have ended too. */
    struct followed_thread *thread = polled_thread(tracer, tracee->tid);
    if (thread && followed_process(tracer->followed, thread->pid)->threads > 1)
        polled_times_end(tracer->followed, thread, true);
}

static bool interrupt(struct tracee *tracee) {
    tracee->is_interrupted = ptrace(PTRACE_INTERRUPT, tracee->tid, NULL, NULL) == 0;
    return tracee->is_interrupted;
}

/* Any stop answers a request for one. */
static void take_sample(struct tracer *tracer, struct tracee *tracee, bool is_in_program) {
    struct followed_thread *thread = polled_thread(tracer, tracee->tid);
    struct registers registers;
    tracee->is_interrupted = false;
    if (!thread || !thread->polled.interrupted_ns)
        return;
    if (is_in_program && tracee_registers(tracee->tid, &registers))
        polled_times_sample(tracer->followed, thread, registers);
    thread->polled.interrupted_ns = 0;
}

/* ptrace(2) says how `status` tells the kinds of stop apart. */
static void on_stop(struct tracer *tracer, struct tracee *tracee, int status) {
    const int signal = status & 0xff, event = status >> 8;
    const int32_t tid = tracee->tid;
    const bool was_interrupted = tracee->is_interrupted;
    const bool was_new = tracee->is_new;
    if (was_new)
        (void)ptrace(PTRACE_SETOPTIONS, tid, NULL, tid == tracee->pid ? MAIN_THREAD_OPTIONS : THREAD_OPTIONS);
    tracee->is_new = false;
    const bool was_mending = tracee->call.stage != MENDING_NONE;
    if (signal != SYSCALL_STOP)
        broken_call_cancel(&tracee->call, tid);
    if (signal == SYSCALL_STOP && was_interrupted && !was_mending)
        (void)interrupt(tracee); /* This stop has used up the request, which may yet break off the call. */
    else
        take_sample(tracer, tracee, event != PTRACE_EVENT_EXEC && signal != SYSCALL_STOP);
    if (event == PTRACE_EVENT_STOP && signal != SIGTRAP) { /* Job control has stopped the process. */
        (void)ptrace(PTRACE_LISTEN, tid, NULL, NULL);
        return;
    }
    if (event == PTRACE_EVENT_EXEC && !on_exec(tracer, tracee))
        return;
    if (event == 0 && signal != SYSCALL_STOP && !on_signal(tracer, tracee, signal))
        return;
    if (signal == SYSCALL_STOP)
        broken_call_step(&tracee->call, tid);
    else if (event == PTRACE_EVENT_STOP && !was_new) /* A new thread has made no call yet. */
        mend(tracer, tracee, was_interrupted ? 0 : time_in_call(tracer, tid));
    else if (event != 0 && event != PTRACE_EVENT_EXEC && event != PTRACE_EVENT_STOP)
        on_event(tracer, tracee, event);
    if (signal != SYSCALL_STOP)
        tracee->call.is_broken_again = false;
    if (tracer->is_leaving && signal == SYSCALL_STOP && was_mending && tracee->call.stage != MENDING_INSIDE)
        broken_call_abandon(&tracee->call, tid);
    if (signal != SYSCALL_STOP && !was_interrupted && polled_thread(tracer, tid))
        polled_times_release(tracer->followed, polled_thread(tracer, tid));
    wake_times_note_hold(tracer->followed, tid);
    (void)ptrace(broken_call_needs_steps(&tracee->call) ? PTRACE_SYSCALL : PTRACE_CONT, tid, NULL,
                 (long)(event == 0 && signal != SYSCALL_STOP ? signal : 0));
}

/* A stop is only peeked at, since resuming the thread ends it. So if the launcher is killed meanwhile, the
 * thread still gets its signal. Returns how many there were. */
static size_t take_stops(struct tracer *tracer) {
    size_t count = 0;
    for (; count < MAX_STOPS_IN_A_ROUND; count++) {
        siginfo_t info = {0};
        if (waitid(P_ALL, 0, &info, WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL | __WNOTHREAD) != 0 ||
            info.si_pid == 0)
            break;
        if (info.si_code != CLD_TRAPPED) {
            on_death(tracer, &info);
            continue;
        }
        if (info.si_status >> 8 == PTRACE_EVENT_EXEC) /* After another thread's exec, a peek is not enough. */
            (void)waitid(P_PID, (id_t)info.si_pid, &(siginfo_t){0}, WSTOPPED | WNOHANG | __WALL);
        struct tracee *tracee = meet(tracer, info.si_pid, NULL);
        if (tracee)
            on_stop(tracer, tracee, info.si_status);
        else
            (void)ptrace(PTRACE_DETACH, info.si_pid, NULL, (long)(info.si_status >> 8 ? 0 : info.si_status));
    }
    return count;
}

/* The kernel gives up a core dump when its thread is asked to stop. */
static bool may_stop(const struct tracer *tracer, const struct tracee *tracee) {
    const struct tracee *leader = id_table_find(&tracer->tracees, tracee->pid);
    return !tracee->is_new && !tracee->is_interrupted && tracee->call.stage == MENDING_NONE &&
           !(leader && leader->is_dying);
}

static void request_samples(struct tracer *tracer) {
    struct followed *followed = tracer->followed;
    for (size_t i = 0; i < followed->to_sample.count; i++) {
        struct tracee *tracee = id_table_find(&tracer->tracees, followed->to_sample.items[i]);
        struct followed_thread *thread = tracee ? polled_thread(tracer, tracee->tid) : NULL;
        const int64_t now_ns = system_now_ns();
        if (thread && may_stop(tracer, tracee) && interrupt(tracee))
            thread->polled.interrupted_ns = now_ns;
    }
    followed->to_sample.count = 0;
}

/* No thread may be left with a stop on its way, or in the middle of a mended call. */
static void leave(struct tracer *tracer) {
    tracer->is_leaving = true;
    for (const int64_t start_ns = system_now_ns(); system_now_ns() - start_ns < LEAVE_PATIENCE_NS;) {
        bool is_clear = take_stops(tracer) < MAX_STOPS_IN_A_ROUND;
        for (size_t i = 0; i < tracer->tracees.entries.count; i++) {
            struct tracee *tracee = id_table_at(&tracer->tracees, i);
            if (tracee->call.stage == MENDING_INSIDE && !tracee->is_interrupted)
                (void)interrupt(tracee);
            is_clear &= !tracee->is_interrupted && tracee->call.stage == MENDING_NONE;
        }
        if (is_clear)
            return;
        usleep(200);
    }
}

static void poll_ptrace(void *state, struct capture *capture, bool last) {
    struct tracer *tracer = state;
    struct signalfd_siginfo notice;
    const bool is_signalled = capture_is_ready(capture, tracer->signal_fd) &&
                              read(tracer->signal_fd, &notice, sizeof notice) == sizeof notice;
    if (is_signalled || tracer->has_more) {
        const size_t stops = take_stops(tracer);
        tracer->has_more = stops == MAX_STOPS_IN_A_ROUND;
        if (tracer->has_more)
            capture->next_round_ns = 0;
        if (is_signalled && notice.ssi_code != CLD_TRAPPED && (pid_t)notice.ssi_pid == capture->target->pid)
            recorder_wake(capture->recorder); /* The signal was the main thread's. */
    }
    if (!last) {
        request_samples(tracer);
        return;
    }
    leave(tracer);
    siginfo_t info = {0}; /* The command's status is known even if it was not traced. */
    if (capture->target->kind == TARGET_LAUNCHED && !id_table_find(&tracer->tracees, capture->target->pid) &&
        waitid(P_PID, (id_t)capture->target->pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid)
        observe_exit_status(tracer, info.si_pid, exit_status_of(&info));
}

/* ---- Opening ---- */

static void close_ptrace(void *state) {
    struct tracer *tracer = state;
    if (tracer->signal_fd >= 0)
        close(tracer->signal_fd);
    id_table_free(&tracer->tracees);
    map_free(&tracer->verdicts);
    mem_free(tracer);
}

/* A thread that starts meanwhile is traced already if its maker was. Returns an errno value. */
static int seize_threads(struct tracer *tracer, int32_t pid) {
    struct id_list threads = {0};
    int cause = ESRCH;
    for (bool found = true; found;) {
        found = false;
        procfs_list_threads(pid, &threads);
        for (size_t i = 0; i < threads.ids.count; i++) {
            const int32_t tid = threads.ids.items[i];
            if (id_table_find(&tracer->tracees, tid))
                continue;
            if (ptrace(PTRACE_SEIZE, tid, NULL, tid == pid ? MAIN_THREAD_OPTIONS : THREAD_OPTIONS) == 0)
                found |= add_tracee(tracer, pid, tid) != NULL;
            else
                cause = errno;
        }
    }
    vec_free(&threads.ids);
    return tracer->tracees.entries.count ? 0 : cause;
}

static weft_status open_ptrace(struct capture *capture, void **state, weft_error *err) {
    const enum ptrace_use use = capture->options.ptrace;
    if (!capture->followed || capture->target->kind == TARGET_NONE)
        return WEFT_OK;
    struct tracer *tracer = *state = mem_zeroed(1, sizeof *tracer);
    if (!tracer)
        return error_nomem(err);
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    tracer->capture = capture;
    tracer->followed = capture->followed;
    tracer->signal_fd = signalfd(-1, &child, SFD_CLOEXEC | SFD_NONBLOCK);
    if (tracer->signal_fd < 0 || !capture_watch(capture, tracer->signal_fd))
        return error_errno(err, NULL, "wait for the command");
    const int32_t pid = capture->target->pid;
    struct followed_process *process = followed_process(capture->followed, pid);
    if (!process || use == PTRACE_NEVER)
        return WEFT_OK;
    if (capture->target->kind == TARGET_ATTACHED && use == PTRACE_AUTO &&
        untraceable_judge(&tracer->verdicts, pid) == UNTRACEABLE_TRACER)
        capture->ptrace_refusal = EBUSY;
    else
        capture->ptrace_refusal = seize_threads(tracer, pid);
    process->is_traced = capture->ptrace_refusal == 0;
    return WEFT_OK;
}

const struct source ptrace_source = {.open = open_ptrace, .poll = poll_ptrace, .close = close_ptrace};
