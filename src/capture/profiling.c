/* The sources have each taken what the kernel allows. This says what that came to, and what to change. */
#include "capture/profiling.h"

#include <errno.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "capture/kernel/procfs.h"

/* With many threads, writing all again may itself turn a small ring. */
#define MIN_TURN_NS_EACH 200000
#define SHORT_TURN_NS 200000

/* Each thread takes a descriptor or more. The command has been forked, so it keeps the limit that it had. */
static void allow_many_descriptors(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return;
    limit.rlim_cur = limit.rlim_max;
    (void)setrlimit(RLIMIT_NOFILE, &limit);
}

weft_status profiling_prepare(struct capture *capture, weft_error *err) {
    const struct capture_options *options = &capture->options;
    const struct target *target = capture->target;
    allow_many_descriptors();
    if (!capture_has_profile(options))
        return WEFT_OK;
    struct followed *followed = capture->followed = mem_zeroed(1, sizeof *followed);
    if (!followed)
        return error_nomem(err);
    followed->batch = &capture->batch;
    followed->known = &capture->known;
    followed->period_ns = options->sample_hz ? NS_PER_S / options->sample_hz : 0;
    followed->tap = STACK_TAP_IDLE;
    followed->waits = options->waits;
    followed->writes_wakes = options->sched && !options->system;
    followed->random = (uint64_t)system_now_ns();
    if (target->kind != TARGET_NONE && !followed_add(followed, target->pid, target->pid, system_now_ns()))
        return error_nomem(err);
    if (target->kind == TARGET_LAUNCHED)
        followed_process(followed, target->pid)->is_waiting = true;
    return profiler_start(recorder_ring(capture->recorder), &followed->profiler, err);
}

static const char *why_no_ptrace(const struct capture *capture) {
    if (capture->options.ptrace == PTRACE_NEVER)
        return "--ptrace never was given";
    if (capture->ptrace_refusal == EBUSY)
        return "the program may need it for itself; --ptrace always takes it anyway";
    if (procfs_is_traced(capture->target->pid))
        return "another tracer has the process";
    return procfs_how_to_allow_ptrace(capture->target->kind == TARGET_LAUNCHED);
}

static void describe_method(struct buffer *line, const struct capture *capture, bool is_traced,
                            bool can_look) {
    const struct followed *followed = capture->followed;
    const bool samples = followed->period_ns != 0, has_target = capture->target->kind != TARGET_NONE;
    if (followed->sees_switches)
        buffer_printf(line, "profiling with perf events%s",
                      !samples ? ""
                      : followed->sees_kernel
                          ? ", kernel included"
                          : "; time in the kernel is one frame, whose functions need root");
    else if (is_traced)
        buffer_printf(line,
                      "profiling with ptrace, which is slower and lacks the scheduler's events and the "
                      "kernel's frames, since perf events are refused (%s)",
                      capture->perf_refusal.cause);
    else
        buffer_printf(line,
                      "profiling from /proc alone, which lacks stacks on the CPU, since perf events are "
                      "refused (%s)",
                      capture->perf_refusal.cause);
    if (has_target && !is_traced)
        buffer_printf(line, "; without ptrace, %scrashes and children's exit statuses are missing (%s)",
                      followed->waits && !can_look ? "the stacks of waits, " : "", why_no_ptrace(capture));
}

/* Stopped threads wait for this one, which works in short bursts. Since Linux 6.12 a thread may ask for a
 * short turn, and then gets it sooner on a busy machine. The layout is sched_setattr(2)'s. */
static void ask_for_short_turns(void) {
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t turn_ns, deadline_ns, period_ns;
    } attributes = {0};
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0 ||
        attributes.policy != SCHED_OTHER)
        return;
    attributes.turn_ns = SHORT_TURN_NS;
    (void)syscall(SYS_sched_setattr, 0, &attributes, 0);
}

static void add_metadata(struct followed *followed, const char *name, const char *text, int64_t number) {
    profiler_add(followed->profiler,
                 &(struct observation){
                     .kind = OBSERVED_METADATA, .label = name, .text = text_of(text), .value = number});
}

weft_status profiling_begin(struct profiling *profiling, struct capture *capture, weft_error *err) {
    struct followed *followed = capture->followed;
    const struct target *target = capture->target;
    if (!followed)
        return WEFT_OK;
    struct followed_thread *thread = followed_thread(followed, target->pid);
    struct blocked_call call;
    const bool is_traced = thread && followed_process(followed, target->pid)->is_traced;
    const bool can_look = thread && followed_look(thread, &call) != LOOK_REFUSED;
    if (target->kind == TARGET_ATTACHED && !followed->sees_switches && !is_traced && !can_look)
        return error_set(err, WEFT_ERR_IO, NULL, -1, "cannot look into process %d: %s", (int)target->pid,
                         why_no_ptrace(capture));
    ask_for_short_turns();
    struct buffer line = {0};
    describe_method(&line, capture, is_traced, can_look);
    snprintf(profiling->method, sizeof profiling->method, "%s", buffer_string(&line));
    buffer_free(&line);

    add_metadata(followed, "sampling_method",
                 followed->sees_switches ? "perf"
                 : is_traced             ? "ptrace"
                                         : "procfs",
                 0);
    if (followed->period_ns)
        add_metadata(followed, "sampling_hz", NULL, capture->options.sample_hz);
    if (target->kind != TARGET_NONE)
        add_metadata(followed, "command_pid", NULL, target->pid);
    if (target->kind == TARGET_ATTACHED) {
        followed_update_mappings(followed, target->pid, target->pid, system_now_ns());
        followed_describe(followed, target->pid, system_now_ns());
        profiler_add(followed->profiler,
                     &(struct observation){
                         .kind = OBSERVED_METADATA,
                         .label = "command",
                         .text = procfs_command_line(target->pid, followed->stack, sizeof followed->stack)});
    }
    return WEFT_OK;
}

void profiling_keep_up(struct profiling *profiling, struct capture *capture) {
    struct followed *followed = capture->followed;
    const struct ring *ring = recorder_ring(capture->recorder);
    const uint64_t hand = LOAD_RELAXED(&ring->header->hand);
    if (!followed)
        return;
    if (ring->policy == POLICY_RING && hand - profiling->turn_hand > ring->block_count / 3 &&
        capture->round_ns - profiling->turn_ns >
            (int64_t)followed->threads.entries.count * MIN_TURN_NS_EACH) {
        profiling->turn_hand = hand;
        profiling->turn_ns = capture->round_ns;
        profiler_add(followed->profiler, &(struct observation){.kind = OBSERVED_RING_TURN});
        for (size_t i = 0; i < followed->threads.entries.count; i++) {
            const struct followed_thread *thread = id_table_at(&followed->threads, i);
            thread_table_mention(&capture->known, thread->pid, thread->tid, capture->round_ns);
        }
    }
    profiler_submit(followed->profiler, capture->round_ns);
}

struct profile_totals profiling_end(struct capture *capture) {
    struct followed *followed = capture->followed;
    if (!followed)
        return (struct profile_totals){0};
    const struct profile_totals totals = profiler_stop(followed->profiler);
    followed_free(followed);
    mem_free(followed);
    capture->followed = NULL;
    return totals;
}
