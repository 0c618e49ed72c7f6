/* The source for --sched, --sample and --waits: the switches, forks, execs, exits, mappings and samples of
 * one process tree, from perf events. It needs no privilege. With --system it takes the whole machine's
 * samples, and leaves the rest of the record to tracefs.
 *
 * All come from one event, so that they are in order. For samples that is a timer on the thread's CPU time.
 * Otherwise it is a dummy, which counts nothing but still gets the records that describe its thread. */
#include <time.h>

#include "capture/kernel/perf_events.h"
#include "capture/kernel/procfs.h"
#include "capture/profile/switch_times.h"
#include "capture/profile/wake_times.h"
#include "capture/sources/source.h"

/* ---- The kernel's records ---- */

static void add_comm(const struct capture *capture, struct kernel_batch *batch, struct kernel_head head,
                     const struct perf_record *record) {
    head.kind = record->comm.is_exec ? KERNEL_EXEC : KERNEL_RENAME;
    batch_add(batch, head, (struct kernel_body){.other = head.tid}, record->comm.name);
    if (record->comm.is_exec &&
        capture->options.sched) { /* The command may have been running since before it was followed. */
        head.kind = KERNEL_SWITCH_IN;
        batch_add(batch, head, (struct kernel_body){0}, (struct text){0});
    }
}

static void add_to_batch(struct capture *capture, const struct perf_record *record) {
    struct kernel_batch *batch = &capture->batch;
    struct kernel_head head = {
        .ts = record->time, .cpu = record->cpu, .tid = record->tid, .pid = record->pid};
    struct kernel_body body = {0};
    switch (record->type) {
    case PERF_RECORD_SWITCH:
        if (!capture->options.sched)
            return;
        head.kind = record->context_switch.out ? KERNEL_SWITCH_OUT : KERNEL_SWITCH_IN;
        head.flags = record->context_switch.preempted ? KERNEL_FLAG_PREEMPTED : 0;
        break;
    case PERF_RECORD_FORK:
        head.kind = KERNEL_FORK;
        body = (struct kernel_body){.other = record->child.tid, .number = record->child.pid};
        break;
    case PERF_RECORD_EXIT:
        head.kind = KERNEL_EXIT;
        break;
    case PERF_RECORD_COMM:
        add_comm(capture, batch, head, record);
        return;
    case PERF_RECORD_LOST:
        head.kind = KERNEL_LOST;
        body.value = (int64_t)record->lost;
        break;
    default:
        return;
    }
    if (head.tid > 0 || head.kind == KERNEL_LOST)
        batch_add(batch, head, body, (struct text){0});
}

/* ---- The profile ---- */

static void on_sample(struct capture *capture, const struct perf_record *record) {
    struct followed *followed = capture->followed;
    struct followed_thread *thread = followed_thread(followed, record->tid);
    if (thread && thread->activity != ACTIVITY_RUNNING && capture->options.sched && !capture->options.system)
        add_to_batch(capture,
                     &(struct perf_record){.type = PERF_RECORD_SWITCH, /* It was running all along. */
                                           .pid = record->pid,
                                           .tid = record->tid,
                                           .cpu = record->cpu,
                                           .time = record->time});
    const int64_t weight_ns =
        thread ? switch_times_sample(followed, thread, record->time, record->cpu) : followed->period_ns;
    struct stack_copy stack = stack_copy_of_sample(&record->sample);
    /* A thread in its exit has no program any more, and the record of that exit may have come already. */
    stack.has_registers &= stack.memory.length > 0 || stack.kernel.count == 0;
    if (stack.has_registers)
        followed_update_mappings(followed, record->pid, record->tid, record->time);
    if (!thread)
        thread_table_mention(&capture->known, record->pid, record->tid, record->time);
    if (!thread || !followed_process(followed, thread->pid)->is_waiting)
        profiler_add(followed->profiler, &(struct observation){.kind = OBSERVED_CPU,
                                                               .pid = record->pid,
                                                               .tid = record->tid,
                                                               .cpu = record->cpu,
                                                               .ts = record->time,
                                                               .value = weight_ns,
                                                               .stack = &stack});
}

static void on_mapping(struct followed *followed, const struct perf_record *record) {
    const struct perf_mapping *mapping = &record->mapping;
    if (mapping->executable && followed_process(followed, record->pid))
        profiler_add(followed->profiler,
                     &(struct observation){.kind = OBSERVED_MAPPING,
                                           .pid = record->pid,
                                           .text = mapping->path,
                                           .mapping = {.start = mapping->start,
                                                       .end = mapping->start + mapping->bytes,
                                                       .file_offset = mapping->file_offset,
                                                       .inode = mapping->inode}});
}

/* This comes too late for the shortest processes, which is why the ptrace source does it where it can. */
static void describe_untraced(struct followed *followed, int32_t pid, int64_t ts) {
    const struct followed_process *process = followed_process(followed, pid);
    if (process && process->threads > 0 && !process->is_traced)
        followed_describe(followed, pid, ts);
}

static void on_exec(struct followed *followed, const struct perf_record *record) {
    const struct followed_process *process = followed_process(followed, record->pid);
    const bool begins = process && process->is_waiting;
    wake_times_settle(followed, record->pid);
    followed_exec(followed, record->pid, record->time);
    struct followed_thread *thread = followed_thread(followed, record->pid);
    if (thread && (begins || thread->activity != ACTIVITY_RUNNING)) {
        thread->activity = ACTIVITY_UNKNOWN;
        thread->switches.unsampled_ns = 0;
        switch_times_change(followed, thread, record->time, record->cpu, ACTIVITY_RUNNING);
    }
    describe_untraced(followed, record->pid, record->time);
}

/* Whatever was running on that CPU may have done anything since. */
static void on_loss(struct followed *followed, const struct perf_record *record) {
    if (followed->period_ns)
        profiler_add(followed->profiler,
                     &(struct observation){.kind = OBSERVED_LOSS, .value = (int64_t)MAX(record->lost, 1)});
    followed_doubt_mappings(followed);
    for (size_t i = 0; i < followed->threads.entries.count; i++) {
        struct followed_thread *thread = id_table_at(&followed->threads, i);
        if (thread->activity == ACTIVITY_RUNNING && thread->switches.cpu == record->cpu)
            switch_times_assume(thread, record->time);
    }
}

static void add_to_profile(struct capture *capture, const struct perf_record *record) {
    struct followed *followed = capture->followed;
    struct followed_thread *thread = followed_thread(followed, record->tid);
    switch (record->type) {
    case PERF_RECORD_SAMPLE:
        on_sample(capture, record);
        break;
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        if (thread)
            switch_times_change(followed, thread, record->time, record->cpu,
                                !record->context_switch.out        ? ACTIVITY_RUNNING
                                : record->context_switch.preempted ? ACTIVITY_RUNNABLE
                                                                   : ACTIVITY_BLOCKED);
        break;
    case PERF_RECORD_MMAP2:
        on_mapping(followed, record);
        break;
    case PERF_RECORD_FORK:
        (void)followed_fork(followed, record->pid, record->child.pid, record->child.tid, record->time);
        if (record->child.tid == record->child.pid)
            describe_untraced(followed, record->child.pid, record->time);
        break;
    case PERF_RECORD_COMM:
        if (record->comm.is_exec)
            on_exec(followed, record);
        break;
    case PERF_RECORD_EXIT:
        if (thread)
            switch_times_end(followed, thread, record->time, true);
        followed_exit(followed, record->pid, record->tid);
        break;
    default:
        break;
    }
}

static void take_record(void *context, const struct perf_record *record) {
    struct capture *capture = context;
    if (!capture->options.system)
        add_to_batch(capture, record);
    if (capture->followed && record->type == PERF_RECORD_LOST)
        on_loss(capture->followed, record);
    else if (capture->followed && record->tid > 0 && record->pid > 0)
        add_to_profile(capture, record);
}

static void poll_perf(void *events, struct capture *capture, bool last) {
    if (!last) {
        perf_events_read(events, capture->round_ns, take_record, capture);
        if (capture->followed)
            wake_times_settle(capture->followed, 0);
        return;
    }
    perf_events_read_last(events, take_record, capture);
    for (size_t i = 0; capture->followed && i < capture->followed->threads.entries.count; i++)
        switch_times_end(capture->followed, id_table_at(&capture->followed->threads, i), system_now_ns(),
                         false);
}

/* ---- Opening ---- */

static struct perf_event_attr attributes_for(const struct capture *capture, bool with_kernel) {
    const struct followed *followed = capture->followed;
    const bool is_wide = capture->options.system;
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof attributes,
        .config = PERF_COUNT_SW_DUMMY,
        .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
        .inherit = !is_wide,
        .exclude_kernel = !with_kernel,
        .exclude_hv = 1,
        .mmap = followed != NULL,
        .mmap2 = followed != NULL,
        .comm = 1,
        .task = 1,
        .sample_id_all = 1,
        .comm_exec = 1,
        .use_clockid = 1,
        .context_switch = capture->target->kind != TARGET_NONE,
        .clockid = CLOCK_MONOTONIC,
    };
    if (followed && followed->period_ns) {
        attributes.config = PERF_COUNT_SW_CPU_CLOCK;
        attributes.sample_period = (uint64_t)followed->period_ns;
        attributes.sample_type |=
            PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER | (with_kernel ? PERF_SAMPLE_CALLCHAIN : 0);
        attributes.sample_regs_user = registers_perf_mask(MACHINE_NATIVE);
        attributes.sample_stack_user = PERF_EVENTS_STACK_BYTES;
        attributes.exclude_callchain_user = 1;
        attributes.exclude_idle = 1;
    }
    return attributes;
}

static weft_status open_events(struct perf_events *events, struct capture *capture, pid_t tid,
                               weft_error *err) {
    struct perf_event_attr attributes = attributes_for(capture, true);
    if (capture->followed && capture->options.sample_hz &&
        perf_events_open(events, &attributes, tid, NULL) == WEFT_OK) {
        capture->followed->sees_kernel = true;
        return WEFT_OK;
    }
    attributes = attributes_for(capture, false);
    return perf_events_open(events, &attributes, tid, err);
}

static void note_thread(struct capture *capture, int32_t tid, int64_t ts) {
    const int32_t pid = capture->target->pid;
    struct followed_thread *thread = capture->followed ? followed_add(capture->followed, pid, tid, ts) : NULL;
    if (thread)
        switch_times_assume(thread, ts);
    thread_table_mention(&capture->known, pid, tid, ts);
}

struct attachment {
    struct capture *capture;
    struct map covered; /* The threads that have events, of their own or inherited. */
};

static void take_while_attaching(void *context, const struct perf_record *record) {
    struct attachment *attachment = context;
    if (record->type == PERF_RECORD_FORK)
        (void)map_put(&attachment->covered, (uint32_t)record->child.tid, 0, 1);
    take_record(attachment->capture, record);
}

/* Threads may start meanwhile, so it lists them until no new one is left without events. */
static weft_status attach_to_threads(struct perf_events *events, struct capture *capture, weft_error *err) {
    struct attachment attachment = {.capture = capture};
    struct id_list threads = {0};
    weft_status status = WEFT_OK;
    for (bool found = true; found && status == WEFT_OK;) {
        found = false;
        procfs_list_threads(capture->target->pid, &threads);
        perf_events_read(events, system_now_ns(), take_while_attaching, &attachment);
        for (size_t i = 0; i < threads.ids.count && status == WEFT_OK; i++) {
            const int32_t tid = threads.ids.items[i];
            const int64_t now_ns = system_now_ns();
            if (map_get(&attachment.covered, (uint32_t)tid, 0) != MAP_ABSENT ||
                procfs_thread_state(tid) == 'Z')
                continue;
            found |= map_put(&attachment.covered, (uint32_t)tid, 0, 1);
            if (!capture->options.system)
                status = events->buffers.count ? perf_events_add_thread(events, tid, err)
                                               : open_events(events, capture, tid, err);
            if (status == WEFT_OK)
                note_thread(capture, tid, now_ns);
        }
    }
    vec_free(&threads.ids);
    map_free(&attachment.covered);
    return status;
}

static void close_perf(void *events) {
    perf_events_close(events);
    mem_free(events);
}

static weft_status open_perf(struct capture *capture, void **state, weft_error *err) {
    const struct capture_options *options = &capture->options;
    const struct target *target = capture->target;
    if (!capture->followed && (!options->sched || options->system))
        return WEFT_OK;
    struct perf_events *events = *state = mem_zeroed(1, sizeof *events);
    if (!events)
        return error_nomem(err);
    weft_error *refusal = options->system ? err : &capture->perf_refusal;
    weft_status status = WEFT_OK;
    if (capture->followed)
        capture->followed->sees_switches = true;
    if (options->system || target->kind == TARGET_LAUNCHED)
        status = open_events(events, capture, options->system ? -1 : target->pid, refusal);
    if (status == WEFT_OK && target->kind == TARGET_ATTACHED)
        status = attach_to_threads(events, capture, refusal);
    for (size_t i = 0; status == WEFT_OK && capture->followed && i < events->buffers.count; i++)
        (void)capture_watch(capture, events->buffers.items[i].fd);
    if (status == WEFT_OK || options->system)
        return status;
    close_perf(events);
    *state = NULL;
    if (capture->followed)
        capture->followed->sees_switches = capture->followed->sees_kernel = false;
    else
        capture->warn("recording without the scheduler's events: %s", refusal->cause);
    return WEFT_OK;
}

const struct source perf_source = {.open = open_perf, .poll = poll_perf, .close = close_perf};
