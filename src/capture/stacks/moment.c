/* A blocked thread is read through /proc. A running one has its registers in a CPU, so it has to be caught:
 * by a perf event, which it does not notice, or failing that by a brief stop. */
#include "capture/stacks/moment.h"

#include <stdlib.h>
#include <unistd.h>

#include "capture/stacks/running.h"

#define COPY_BYTES ((size_t)1 << 20)
#define RETRY_US 500
/* A thread that waits for a CPU on a busy machine gets one by then. One in the kernel may never leave it. */
#define SAMPLE_PATIENCE_NS (150 * NS_PER_MS)
/* Long enough for a thread that only passes from one wait to the next. */
#define BLOCK_PATIENCE_NS (5 * NS_PER_MS)

struct reading {
    struct process_moment *moment;
    char *copy;
    bool is_refused;
};

static int compare_threads(const void *left, const void *right) {
    const struct thread_moment *a = left, *b = right;
    return (a->tid > b->tid) - (a->tid < b->tid);
}

struct thread_moment *moment_thread(const struct process_moment *moment, int32_t tid) {
    return bsearch(&(struct thread_moment){.tid = tid}, moment->threads.items, moment->threads.count,
                   sizeof *moment->threads.items, compare_threads);
}

static bool is_pending(const struct thread_moment *thread) {
    return thread->ts == 0;
}

static int64_t turns_of(int32_t pid, int32_t tid) {
    struct procfs_schedstat stat = {0};
    int fd = -1;
    (void)procfs_schedstat(procfs_keep_open(&fd, pid, tid, "schedstat"), &stat);
    if (fd >= 0)
        close(fd);
    return stat.turns;
}

static enum thread_look look_at(int32_t pid, int32_t tid, struct blocked_call *call) {
    int fd = -1;
    const enum thread_look look = blocked_read_call(procfs_keep_open(&fd, pid, tid, "syscall"), call);
    if (fd >= 0)
        close(fd);
    return look;
}

static void take_stack(void *context, int32_t tid, const struct stack_copy *copy) {
    struct process_moment *moment = context;
    struct thread_moment *thread = moment_thread(moment, tid);
    if (!thread || !is_pending(thread))
        return;
    thread->ts = system_now_ns();
    stack_unwind(&thread->stack, copy, moment->symbols, moment->space);
}

static void read_if_blocked(struct reading *reading, struct thread_moment *thread) {
    const int32_t pid = reading->moment->pid, tid = thread->tid;
    struct blocked_call call;
    thread->turns = turns_of(pid, tid);
    const enum thread_look look = look_at(pid, tid, &call);
    reading->is_refused |= look == LOOK_REFUSED;
    if (look == LOOK_GONE)
        thread->ts = -1;
    if (look != LOOK_BLOCKED)
        return;
    const struct stack_copy copy =
        stack_copy_of_thread(tid, blocked_registers(&call), reading->copy, COPY_BYTES);
    const struct wait_cause cause = blocked_read_cause(pid, tid, &call);
    if (turns_of(pid, tid) != thread->turns)
        return;
    take_stack(reading->moment, tid, &copy);
    thread->is_blocked = true;
    thread->cause = cause;
    thread->has_timeout = call.args[3] != 0; /* Only a futex's matters. */
    wait_cause_name_address(&thread->cause, reading->moment->space);
}

/* Returns how many are still to be read. */
static size_t read_blocked(struct reading *reading) {
    size_t pending = 0;
    for (size_t i = 0; i < reading->moment->threads.count && !reading->is_refused; i++) {
        struct thread_moment *thread = &reading->moment->threads.items[i];
        if (is_pending(thread))
            read_if_blocked(reading, thread);
        pending += is_pending(thread);
    }
    return pending;
}

static void read_running(struct reading *reading, struct moment_options options) {
    struct process_moment *moment = reading->moment;
    struct perf_events events = {0};
    bool has_events = true;
    for (size_t i = 0; i < moment->threads.count && has_events; i++)
        if (is_pending(&moment->threads.items[i]))
            has_events = running_watch(&events, moment->threads.items[i].tid);
    const int64_t until_ns = system_now_ns() + (has_events ? SAMPLE_PATIENCE_NS : BLOCK_PATIENCE_NS);
    do {
        usleep(RETRY_US);
        running_collect(&events, take_stack, moment);
    } while (read_blocked(reading) > 0 && system_now_ns() < until_ns);
    perf_events_close(&events);
    for (size_t i = 0; i < moment->threads.count; i++) {
        struct thread_moment *thread = &moment->threads.items[i];
        if (is_pending(thread) && options.tap) {
            const struct stack_copy copy =
                stack_tap_take(options.tap, thread->tid, reading->copy, COPY_BYTES);
            if (copy.has_registers)
                take_stack(moment, thread->tid, &copy);
            else /* It may have blocked meanwhile. */
                read_if_blocked(reading, thread);
        }
        if (is_pending(thread) && !options.never_stops)
            running_stop_briefly(thread->tid, reading->copy, COPY_BYTES, take_stack, moment);
        if (is_pending(thread))
            thread->ts = system_now_ns();
    }
}

/* The thread that alone can end this one's wait, or NULL. */
static struct thread_moment *awaited_by(const struct process_moment *moment,
                                        const struct thread_moment *thread) {
    const bool is_for_good = thread->is_blocked && thread->cause.owner_tid && !thread->has_timeout &&
                             strcmp(thread->cause.syscall, "futex") == 0;
    return is_for_good ? moment_thread(moment, thread->cause.owner_tid) : NULL;
}

/* The threads were read one after another, so a cycle counts only if none in it has run since. */
static void find_deadlocks(struct process_moment *moment) {
    for (size_t i = 0; i < moment->threads.count; i++) {
        struct thread_moment *first = &moment->threads.items[i], *thread = awaited_by(moment, first);
        for (size_t steps = 0; thread && thread != first && steps < moment->threads.count; steps++)
            thread = awaited_by(moment, thread);
        if (thread != first || first->deadlock)
            continue;
        bool is_stuck = true;
        do
            is_stuck &= turns_of(moment->pid, thread->tid) == thread->turns;
        while ((thread = awaited_by(moment, thread)) != first);
        moment->deadlocks += is_stuck;
        for (; is_stuck && !thread->deadlock; thread = awaited_by(moment, thread))
            thread->deadlock = moment->deadlocks;
    }
}

static bool list_threads(struct process_moment *moment, const char *left_out) {
    struct id_list listed = {0};
    procfs_list_threads(moment->pid, &listed);
    const bool fits = vec_reserve(&moment->threads, listed.ids.count + 1);
    for (size_t i = 0; fits && i < listed.ids.count; i++) {
        struct thread_moment thread = {.tid = listed.ids.items[i]};
        if (procfs_thread_state(thread.tid) != 'Z' && procfs_thread_name(thread.tid, thread.name) &&
            !(left_out && strcmp(thread.name, left_out) == 0))
            moment->threads.items[moment->threads.count++] = thread;
    }
    vec_free(&listed.ids);
    if (fits)
        qsort(moment->threads.items, moment->threads.count, sizeof *moment->threads.items, compare_threads);
    return fits;
}

static void drop_exited(struct process_moment *moment) {
    size_t kept = 0;
    for (size_t i = 0; i < moment->threads.count; i++)
        if (moment->threads.items[i].ts > 0)
            moment->threads.items[kept++] = moment->threads.items[i];
    moment->threads.count = kept;
}

weft_status moment_take(pid_t pid, struct moment_options options, struct process_moment *moment,
                        weft_error *err) {
    struct procfs_status status;
    *moment = (struct process_moment){0};
    if (!procfs_status(pid, &status))
        return error_set(err, WEFT_ERR_ARG, NULL, -1, "there is no process %d", (int)pid);
    moment->pid = status.pid;
    if (!list_threads(moment, options.left_out) || !(moment->symbols = symbols_create(NULL)))
        return error_nomem(err);
    /* A main thread that has exited has no memory, though the others go on. */
    const bool has_main = moment->threads.count == 0 || moment_thread(moment, moment->pid);
    moment->space = address_space_create(moment->symbols,
                                         has_main ? moment->pid : moment->threads.items[0].tid, PROCESS_LIVE);
    struct reading reading = {moment, moment->space ? mem_alloc(COPY_BYTES) : NULL, false};
    if (!reading.copy)
        return error_nomem(err);
    (void)address_space_refresh(moment->space);
    if (read_blocked(&reading) > 0 && !reading.is_refused)
        read_running(&reading, options);
    mem_free(reading.copy);
    if (reading.is_refused)
        return error_set(err, WEFT_ERR_IO, NULL, -1, "cannot look into process %d; %s", (int)pid,
                         procfs_how_to_allow_ptrace(false));
    drop_exited(moment);
    if (moment->threads.count == 0)
        return error_set(err, WEFT_ERR_ARG, NULL, -1, "process %d has ended, or is the kernel's", (int)pid);
    find_deadlocks(moment);
    return WEFT_OK;
}

void moment_write(struct process_moment *moment, struct buffer *definitions) {
    struct profile_writer *writer = profile_writer_create_apart(definitions, moment->symbols);
    definitions->failed |= !writer;
    for (size_t i = 0; writer && i < moment->threads.count; i++) {
        struct thread_moment *thread = &moment->threads.items[i];
        struct profile_arg args[WAIT_CAUSE_MAX_ARGS + 1];
        size_t count = thread->is_blocked ? wait_cause_args(&thread->cause, args) : 0;
        if (thread->deadlock)
            args[count++] = (struct profile_arg){"deadlock", PROFILE_ARG_INT, .number = thread->deadlock};
        profile_writer_thread(writer, thread->ts, moment->pid, thread->tid, text_of(thread->name));
        const struct written_sample sample = {.kind = PROFILE_STACK,
                                              .pid = moment->pid,
                                              .tid = thread->tid,
                                              .cpu = UINT32_MAX,
                                              .ts = thread->ts,
                                              .weight = 1,
                                              .callsite = thread->stack.frames.count
                                                              ? stack_write(&thread->stack, writer)
                                                              : profile_writer_label(writer, "[not sampled]"),
                                              .args = profile_writer_args(writer, args, count)};
        profile_writer_sample(writer, &sample);
    }
    if (writer)
        profile_writer_flush(writer);
    profile_writer_destroy(writer);
}

void moment_free(struct process_moment *moment) {
    for (size_t i = 0; i < moment->threads.count; i++)
        vec_free(&moment->threads.items[i].stack.frames);
    vec_free(&moment->threads);
    address_space_destroy(moment->space);
    symbols_destroy(moment->symbols);
}
