/* Keeps one entry for each tid, and drops it some time after the thread has exited. When memory runs out a
 * thread only goes without its name. */
#include "capture/kernel/thread_table.h"

#include <unistd.h>

#include "capture/kernel/procfs.h"
#include "ring/system.h"

/* Sampling a process takes some 20 microseconds. A millisecond for each keeps that to a fiftieth of a CPU. */
#define SAMPLE_PERIOD_NS (50 * NS_PER_MS)
#define SAMPLE_PERIOD_EACH_NS NS_PER_MS
/* The kernel goes through all of a process's threads for that. */
#define SAMPLE_PERIOD_EACH_THREAD_NS (NS_PER_MS / 2)
/* A process that has not run keeps its memory, unless the kernel takes it away. */
#define IDLE_MEMORY_MAX_AGE_NS NS_PER_S
#define FORGET_AFTER_NS (1000 * NS_PER_MS)

struct thread_entry {
    int32_t tid, pid, parent_pid; /* The last two are 0 when unknown. */
    int64_t named_ts;             /* A fork that is read late must not undo a later name. */
    int64_t seen_ts, exit_ts;     /* exit_ts is 0 while it lives. */
    int64_t sampled_ts, used_ns;  /* A main thread has its process's last sample. */
    int64_t memory_ts, resident_bytes, mapped_bytes;
    int statm_fd; /* Kept open while it is followed, since opening is most of the cost. */
    char comm[COMM_BYTES];
    bool mentioned, looked_up, followed;
    bool parent_is_new; /* Its parent, which may never run, is yet to be described. */
};

/* Valid until the next call. NULL for the idle thread. */
static struct thread_entry *thread_of(struct thread_table *known, int32_t tid) {
    if (tid <= 0)
        return NULL;
    uint32_t *index = map_slot(&known->index_of_tid, (uint32_t)tid, 0);
    if (index && *index == MAP_ABSENT &&
        vec_push(&known->threads, (struct thread_entry){.tid = tid, .statm_fd = -1}))
        *index = (uint32_t)known->threads.count - 1;
    return index && *index != MAP_ABSENT ? &known->threads.items[*index] : NULL;
}

static void set_name(struct thread_entry *thread, int64_t ts, struct text comm) {
    if (!thread || !comm.length || ts < thread->named_ts)
        return;
    const size_t length = MIN(comm.length, COMM_BYTES - 1);
    memcpy(thread->comm, comm.data, length);
    thread->comm[length] = '\0';
    thread->named_ts = ts;
}

void thread_table_name(struct thread_table *known, int32_t tid, int64_t ts, struct text comm) {
    set_name(thread_of(known, tid), ts, comm);
}

/* A thread that was there before the recording has no fork to tell its process. */
static void look_up(const struct thread_table *known, struct thread_entry *thread) {
    struct procfs_status status;
    if (!thread->looked_up && known->use_procfs && procfs_status(thread->tid, &status)) {
        thread->pid = thread->pid ? thread->pid : status.pid;
        thread->parent_pid = known->whole_machine ? status.parent_pid : 0;
        thread->parent_is_new = true;
        set_name(thread, 0, text_of(status.comm));
    }
    thread->looked_up = true;
}

static struct thread_entry *mention(struct thread_table *known, int32_t tid, int64_t ts) {
    struct thread_entry *thread = thread_of(known, tid);
    if (!thread)
        return NULL;
    if (!thread->mentioned)
        thread->mentioned = vec_push(&known->mentioned, tid);
    thread->seen_ts = MAX(thread->seen_ts, ts);
    return thread;
}

void thread_table_mention(struct thread_table *known, int32_t pid, int32_t tid, int64_t ts) {
    struct thread_entry *thread = mention(known, tid, ts);
    if (thread)
        thread->pid = pid;
}

void thread_table_follow(struct thread_table *known, int32_t pid) {
    struct thread_entry *thread = thread_of(known, pid);
    if (thread && !thread->followed)
        thread->followed = vec_push(&known->sampled, pid);
}

static void close_statm(struct thread_entry *thread) {
    if (thread->statm_fd >= 0)
        close(thread->statm_fd);
    thread->statm_fd = -1;
}

/* tracefs gives the child's pid only if it is a new process, and perf never gives its name. */
static void learn_fork(struct thread_table *known, struct kernel_batch *batch, struct batch_record *record) {
    struct thread_entry *found = thread_of(known, record->head.tid);
    if (found)
        look_up(known, found);
    const struct thread_entry parent = found ? *found : (struct thread_entry){0};
    const struct thread_entry *leader = thread_of(known, parent.pid);
    const bool followed = leader && leader->followed;
    if (!record->body.number)
        record->body.number = parent.pid;
    struct thread_entry *child = mention(known, record->body.other, record->head.ts);
    if (!child)
        return;
    child->pid = record->body.number;
    child->parent_pid = child->pid == child->tid ? parent.pid : 0;
    child->exit_ts = child->exit_ts > record->head.ts ? child->exit_ts : 0;
    child->looked_up = true;
    child->sampled_ts = record->head.ts;
    child->used_ns = child->memory_ts = 0;
    close_statm(child); /* It was an earlier process's. */
    set_name(child, record->head.ts, record->text_length ? batch_text(batch, record) : text_of(parent.comm));
    if (followed && child->pid == child->tid)
        thread_table_follow(known, child->pid);
}

static void learn(struct thread_table *known, struct kernel_batch *batch, struct batch_record *record) {
    const struct kernel_head head = record->head;
    struct thread_entry *thread = mention(known, head.tid, head.ts);
    if (thread && head.pid)
        thread->pid = head.pid;
    if (head.kind == KERNEL_EXEC || head.kind == KERNEL_RENAME)
        set_name(thread, head.ts, batch_text(batch, record));
    if (thread && (head.kind == KERNEL_EXIT || head.kind == KERNEL_EXEC))
        thread->exit_ts = head.kind == KERNEL_EXIT ? head.ts : 0;
    if (head.kind == KERNEL_SWITCH || head.kind == KERNEL_WAKE)
        mention(known, record->body.other, head.ts);
    else if (head.kind == KERNEL_FORK)
        learn_fork(known, batch, record);
}

static void describe_mentioned(struct thread_table *known, struct kernel_batch *batch) {
    for (size_t i = 0; i < known->mentioned.count; i++) {
        struct thread_entry *thread = thread_of(known, known->mentioned.items[i]);
        if (!thread)
            continue;
        look_up(known, thread);
        thread->mentioned = false;
        const struct kernel_head head = {.ts = MAX(thread->seen_ts, thread->named_ts),
                                         .kind = KERNEL_DESCRIBE,
                                         .cpu = KERNEL_NO_CPU,
                                         .tid = thread->tid,
                                         .pid = thread->pid};
        batch_add(batch, head, (struct kernel_body){.other = thread->parent_pid}, text_of(thread->comm));
        if (thread->parent_is_new) {
            thread->parent_is_new = false;
            mention(known, thread->parent_pid, 0);
        }
    }
    known->mentioned.count = 0;
}

static void add_sample(struct kernel_batch *batch, struct kernel_head head, enum kernel_record_kind kind,
                       int64_t value) {
    head.kind = (uint8_t)kind;
    batch_add(batch, head, (struct kernel_body){.value = value}, (struct text){0});
}

static void add_cpu_time(struct kernel_batch *batch, struct kernel_head head, struct thread_entry *thread,
                         int64_t used_ns) {
    struct kernel_body body = {.value = used_ns};
    const int64_t elapsed_ns = head.ts - thread->sampled_ts;
    if (thread->sampled_ts && elapsed_ns > 0 && elapsed_ns / 1000 <= INT32_MAX &&
        used_ns >= thread->used_ns) {
        body.other = (int32_t)(elapsed_ns / 1000);
        body.number = (int32_t)(((used_ns - thread->used_ns) * 100 + elapsed_ns / 2) / elapsed_ns);
    }
    thread->sampled_ts = head.ts;
    thread->used_ns = used_ns;
    head.kind = KERNEL_CPU_TIME;
    batch_add(batch, head, body, (struct text){0});
}

/* Returns false once the process is gone. */
static bool sample(struct thread_table *known, struct kernel_batch *batch, int32_t pid) {
    const struct kernel_head head = {.ts = system_now_ns(), .cpu = KERNEL_NO_CPU, .tid = pid, .pid = pid};
    int64_t used_ns;
    struct thread_entry *thread = procfs_cpu_time(pid, &used_ns) ? mention(known, pid, 0) : NULL;
    if (!thread)
        return false;
    if (used_ns != thread->used_ns || head.ts - thread->memory_ts > IDLE_MEMORY_MAX_AGE_NS)
        thread->memory_ts = procfs_memory(procfs_keep_open(&thread->statm_fd, pid, pid, "statm"),
                                          &thread->resident_bytes, &thread->mapped_bytes)
                                ? head.ts
                                : 0;
    add_cpu_time(batch, head, thread, used_ns);
    if (thread->memory_ts) {
        add_sample(batch, head, KERNEL_MEMORY, thread->resident_bytes);
        add_sample(batch, head, KERNEL_ADDRESS_SPACE, thread->mapped_bytes);
    }
    return true;
}

/* New processes are sampled at once, since many do not last a period. */
static void sample_processes(struct thread_table *known, struct kernel_batch *batch, bool all) {
    size_t kept = all ? 0 : known->sampled_once;
    for (size_t i = kept; i < known->sampled.count; i++) {
        const int32_t pid = known->sampled.items[i];
        const bool alive = sample(known, batch, pid);
        struct thread_entry *thread = thread_of(known, pid);
        if (alive)
            known->sampled.items[kept++] = pid;
        if (thread && !alive) {
            thread->followed = false;
            close_statm(thread);
        }
    }
    known->sampled.count = known->sampled_once = kept;
}

static void forget_exited(struct thread_table *known, int64_t now_ns) {
    for (size_t i = known->threads.count; i-- > 0;) {
        struct thread_entry *thread = &known->threads.items[i];
        if (!thread->exit_ts || thread->followed || now_ns - thread->seen_ts < FORGET_AFTER_NS)
            continue;
        map_remove(&known->index_of_tid, (uint32_t)thread->tid, 0);
        *thread = known->threads.items[--known->threads.count];
        if (i < known->threads.count)
            map_put(&known->index_of_tid, (uint32_t)thread->tid, 0, (uint32_t)i);
    }
}

void thread_table_complete(struct thread_table *known, struct kernel_batch *batch) {
    for (size_t i = 0; i < batch->records.count; i++)
        learn(known, batch, &batch->records.items[i]);
    const int64_t now_ns = system_now_ns();
    const bool due = now_ns >= known->next_sample_ns;
    sample_processes(known, batch, due);
    describe_mentioned(known, batch);
    if (due) {
        forget_exited(known, now_ns);
        const int64_t threads = known->whole_machine ? 0 : (int64_t)known->threads.count;
        known->next_sample_ns = now_ns + MAX(MAX(SAMPLE_PERIOD_NS, threads * SAMPLE_PERIOD_EACH_THREAD_NS),
                                             (int64_t)known->sampled.count * SAMPLE_PERIOD_EACH_NS);
    }
}

void thread_table_free(struct thread_table *known) {
    for (size_t i = 0; i < known->threads.count; i++)
        close_statm(&known->threads.items[i]);
    vec_free(&known->threads);
    vec_free(&known->mentioned);
    vec_free(&known->sampled);
    map_free(&known->index_of_tid);
}
