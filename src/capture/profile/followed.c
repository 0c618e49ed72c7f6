/* Files of /proc are opened once for each thread and read again and again, since opening is most of their
 * cost. */
#include "capture/profile/followed.h"

#include <unistd.h>

#include "base/hash.h"
#include "capture/kernel/procfs.h"
#include "symbols/process_files.h"

/* Without perf's records a library that replaces one of the same size is noticed only this late. */
#define MAPPINGS_MAX_AGE_NS (250 * NS_PER_MS)

static void close_file(int *fd) {
    if (*fd >= 0)
        close(*fd);
    *fd = FD_NOT_OPEN;
}

static struct followed_process *add_process(struct followed *followed, int32_t pid) {
    struct followed_process *process = followed_process(followed, pid);
    if (!process && (process = id_table_add(&followed->processes, pid, sizeof *process)) != NULL)
        process->statm_fd = FD_NOT_OPEN;
    return process;
}

struct followed_thread *followed_add(struct followed *followed, int32_t pid, int32_t tid, int64_t ts) {
    struct followed_thread *thread = followed_thread(followed, tid);
    struct followed_process *process = add_process(followed, pid);
    if (thread || !process || !(thread = id_table_add(&followed->threads, tid, sizeof *thread)))
        return thread;
    thread->pid = pid;
    thread->tid = tid;
    thread->since_ns = ts;
    thread->syscall_fd = thread->schedstat_fd = FD_NOT_OPEN;
    process->threads++;
    return thread;
}

static void remove_thread(struct followed *followed, struct followed_thread *thread) {
    profiler_add(followed->profiler, &(struct observation){.kind = OBSERVED_THREAD_END, .tid = thread->tid});
    followed_process(followed, thread->pid)->threads--;
    close_file(&thread->syscall_fd);
    close_file(&thread->schedstat_fd);
    id_table_remove(&followed->threads, thread->tid);
}

void followed_exit(struct followed *followed, int32_t pid, int32_t tid) {
    struct followed_thread *thread = followed_thread(followed, tid);
    if (thread) {
        pid = thread->pid;
        remove_thread(followed, thread);
    }
    /* With --system there are also processes whose threads are not followed. */
    struct followed_process *process = followed_process(followed, pid);
    if (!process || process->threads > 0 || (!thread && tid != pid))
        return;
    profiler_add(followed->profiler, &(struct observation){.kind = OBSERVED_PROCESS_END, .pid = pid});
    close_file(&process->statm_fd);
    id_table_remove(&followed->processes, pid);
}

struct followed_thread *followed_fork(struct followed *followed, int32_t parent_pid, int32_t pid, int32_t tid,
                                      int64_t ts) {
    followed_exit(followed, pid, tid); /* In case the exit of an earlier one with its id was lost. */
    const struct followed_process *parent = followed_process(followed, parent_pid);
    struct followed_process *process = parent ? add_process(followed, pid) : NULL;
    if (!parent || !process)
        return NULL;
    if (tid == pid) {
        process->has_mappings = parent->has_mappings && followed->sees_switches;
        process->is_traced = parent->is_traced;
        profiler_add(followed->profiler,
                     &(struct observation){.kind = OBSERVED_FORK, .pid = pid, .parent_pid = parent_pid});
    }
    return parent->threads > 0 ? followed_add(followed, pid, tid, ts) : NULL;
}

void followed_exec(struct followed *followed, int32_t pid, int64_t ts) {
    struct followed_process *process = add_process(followed, pid);
    if (!process)
        return;
    if (process->is_waiting)
        profiler_add(followed->profiler, &(struct observation){.kind = OBSERVED_START, .pid = pid, .ts = ts});
    process->is_waiting = false;
    process->has_mappings = followed->sees_switches;
    profiler_add(followed->profiler, &(struct observation){.kind = OBSERVED_EXEC, .pid = pid});
    if (process->threads > 0)
        (void)followed_add(followed, pid, pid, ts);
    for (size_t i = followed->threads.entries.count; process->threads > 1 && i-- > 0;) {
        struct followed_thread *thread = id_table_at(&followed->threads, i);
        if (thread->pid == pid && thread->tid != pid)
            remove_thread(followed, thread);
    }
}

void followed_free(struct followed *followed) {
    for (size_t i = 0; i < followed->threads.entries.count; i++) {
        struct followed_thread *thread = id_table_at(&followed->threads, i);
        close_file(&thread->syscall_fd);
        close_file(&thread->schedstat_fd);
    }
    for (size_t i = 0; i < followed->processes.entries.count; i++)
        close_file(&((struct followed_process *)id_table_at(&followed->processes, i))->statm_fd);
    id_table_free(&followed->threads);
    id_table_free(&followed->processes);
    vec_free(&followed->to_sample);
    vec_free(&followed->ended);
    vec_free(&followed->holds);
}

void followed_describe(struct followed *followed, int32_t pid, int64_t ts) {
    const struct text command_line = procfs_command_line(pid, followed->stack, sizeof followed->stack);
    profiler_add(followed->profiler,
                 &(struct observation){.kind = OBSERVED_COMMAND, .pid = pid, .ts = ts, .text = command_line});
}

void followed_describe_if_changed(struct followed *followed, int32_t pid, int64_t ts) {
    struct followed_process *process = followed_process(followed, pid);
    const struct text command_line = procfs_command_line(pid, followed->stack, sizeof followed->stack);
    const uint64_t hash = hash_bytes(command_line.data, command_line.length, 0);
    if (!process || command_line.length == 0 || hash == process->command_hash)
        return;
    process->command_hash = hash;
    profiler_add(followed->profiler,
                 &(struct observation){.kind = OBSERVED_COMMAND, .pid = pid, .ts = ts, .text = command_line});
}

struct mapping_visit {
    struct profiler *profiler;
    int32_t pid;
};

static void observe_if_code(void *context, const struct code_mapping *mapping, const char *permissions) {
    const struct mapping_visit *visit = context;
    if (strchr(permissions, 'x'))
        profiler_add(visit->profiler, &(struct observation){.kind = OBSERVED_MAPPING,
                                                            .pid = visit->pid,
                                                            .text = text_of(mapping->path),
                                                            .mapping = *mapping});
}

void followed_update_mappings(struct followed *followed, int32_t pid, int32_t tid, int64_t now_ns) {
    struct followed_process *process = add_process(followed, pid);
    if (!process)
        return;
    if (!followed->sees_switches) {
        const int64_t pages = procfs_code_pages(procfs_keep_open(&process->statm_fd, pid, pid, "statm"));
        process->has_mappings &=
            pages == process->code_pages && now_ns - process->mappings_ns < MAPPINGS_MAX_AGE_NS;
        process->code_pages = pages;
    }
    if (process->has_mappings)
        return;
    process->has_mappings = true;
    process->mappings_ns = now_ns;
    (void)process_visit_mappings(tid, observe_if_code, &(struct mapping_visit){followed->profiler, pid});
}

void followed_doubt_mappings(struct followed *followed) {
    for (size_t i = 0; i < followed->processes.entries.count; i++)
        ((struct followed_process *)id_table_at(&followed->processes, i))->has_mappings = false;
}

enum thread_look followed_look(struct followed_thread *thread, struct blocked_call *call) {
    return blocked_read_call(procfs_keep_open(&thread->syscall_fd, thread->pid, thread->tid, "syscall"),
                             call);
}

void followed_observe_blocked(struct followed *followed, const struct followed_thread *thread,
                              const struct blocked_call *call) {
    const struct stack_copy stack =
        stack_copy_of_thread(thread->tid, blocked_registers(call), followed->stack, sizeof followed->stack);
    const struct wait_cause cause = blocked_read_cause(thread->pid, thread->tid, call);
    followed_update_mappings(followed, thread->pid, thread->tid, system_now_ns());
    profiler_add(followed->profiler, &(struct observation){.kind = OBSERVED_BLOCKED,
                                                           .pid = thread->pid,
                                                           .tid = thread->tid,
                                                           .stack = &stack,
                                                           .cause = &cause});
}

void followed_observe_wait(struct followed *followed, struct followed_thread *thread, int64_t until_ns,
                           enum wait_sighting sighting) {
    const bool is_needed = until_ns > thread->since_ns || thread->is_announced;
    thread->is_announced = sighting == WAIT_OPEN;
    if (sighting != WAIT_OPEN) {
        thread->last_sleep_ns = until_ns - thread->since_ns;
        thread->woken_ns = until_ns;
    }
    if (followed->waits && is_needed && !followed_process(followed, thread->pid)->is_waiting)
        profiler_add(followed->profiler, &(struct observation){.kind = OBSERVED_WAIT,
                                                               .pid = thread->pid,
                                                               .tid = thread->tid,
                                                               .ts = thread->since_ns,
                                                               .value = MAX(until_ns - thread->since_ns, 0),
                                                               .sighting = sighting});
}

int64_t followed_jitter(struct followed *followed, int64_t mean_ns) {
    return mean_ns / 2 + (int64_t)(hash_pair(followed->random++, 0) % (uint64_t)MAX(mean_ns, 1));
}
