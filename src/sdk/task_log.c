/* The log of tasks that needs no session: a ring of records, each guarded by its own stamp.
 *
 * A stamp is twice the record's sequence number plus two, less one while it is being written. A writer that
 * finds its slot busy, or already taken by a later record, gives its record up: that happens only when the
 * whole log has been overwritten during one call. */
#include <stdlib.h>
#include <weft/task.h>

#include "sdk/host.h"
#include "sdk/process.h"

#define TASK_WORDS 15

struct stored_task {
    int64_t post_ns, dispatch_ns, finish_ns;
    uint32_t type_id;
    int32_t priority, pid, tid;
    char name[WEFT_TASK_NAME_BYTES];
    uint64_t reserved[2];
};

struct task_slot {
    uint64_t stamp, words[TASK_WORDS];
};

struct weft_task_log {
    uint64_t total, capacity, reserved[6];
    struct task_slot slots[];
};

_Static_assert(sizeof(struct stored_task) == sizeof(uint64_t) * TASK_WORDS, "a task must fill its slot");
_Static_assert(sizeof(weft_task_log) + sizeof(struct task_slot) == WEFT_TASK_LOG_BYTES(1), "as documented");

static bool is_task_log_capacity(size_t capacity) {
    return (capacity & (capacity - 1)) == 0 && capacity < SIZE_MAX / 2 / sizeof(struct task_slot);
}

weft_task_log *weft_task_log_init(void *memory, size_t bytes, size_t capacity) {
    if (!memory || (uintptr_t)memory % 8 != 0 || !is_task_log_capacity(capacity) ||
        bytes < WEFT_TASK_LOG_BYTES(capacity))
        return NULL;
    weft_task_log *log = memset(memory, 0, WEFT_TASK_LOG_BYTES(capacity));
    log->capacity = capacity ? capacity : WEFT_TASK_LOG_DEFAULT_CAPACITY;
    return log;
}

weft_task_log *weft_task_log_create(size_t capacity) {
    if (!is_task_log_capacity(capacity))
        return NULL;
    const size_t bytes = WEFT_TASK_LOG_BYTES(capacity);
    void *memory = malloc(bytes);
    weft_task_log *log = weft_task_log_init(memory, bytes, capacity);
    if (!log)
        free(memory);
    return log;
}

void weft_task_log_destroy(weft_task_log *log) {
    free(log);
}

void weft_task_log_add(weft_task_log *log, uint32_t type_id, const char *name, int32_t priority,
                       int64_t post_ns, int64_t dispatch_ns, int64_t finish_ns) {
    if (!this_thread.tid)
        this_thread.tid = system_tid();
    struct stored_task task = {post_ns,
                               dispatch_ns,
                               finish_ns,
                               type_id,
                               priority,
                               (int32_t)this_process.pid,
                               (int32_t)this_thread.tid,
                               "",
                               {0}};
    copy_text(task.name, sizeof task.name, name ? name : "UnknownEvent");
    uint64_t words[TASK_WORDS];
    memcpy(words, &task, sizeof words);

    const uint64_t sequence = ADD_RELAXED(&log->total, 1), done = 2 * sequence + 2;
    struct task_slot *slot = &log->slots[sequence & (log->capacity - 1)];
    uint64_t stamp = LOAD_RELAXED(&slot->stamp);
    do { /* task:A pairs with task:C of the previous writer; its words are out of the way. */
        if (stamp % 2 != 0 || stamp > done)
            return;
    } while (!__atomic_compare_exchange_n(&slot->stamp, &stamp, done - 1, true, __ATOMIC_ACQUIRE,
                                          __ATOMIC_RELAXED));
    /* task:B pairs with task:E; who sees a word sees the odd stamp. */
    for (size_t i = 0; i < TASK_WORDS; i++)
        __atomic_store_n(&slot->words[i], words[i], __ATOMIC_RELEASE);
    /* task:C pairs with task:D; the record is whole. */
    __atomic_store_n(&slot->stamp, done, __ATOMIC_RELEASE);
}

uint64_t weft_task_log_total(const weft_task_log *log) {
    return LOAD_RELAXED(&log->total);
}

size_t weft_task_log_capacity(const weft_task_log *log) {
    return (size_t)log->capacity;
}

static int64_t time_between(int64_t from, int64_t to) {
    int64_t span;
    return to <= from ? 0 : __builtin_sub_overflow(to, from, &span) ? INT64_MAX : span;
}

static bool read_task(const weft_task_log *log, uint64_t sequence, weft_task *out) {
    const struct task_slot *slot = &log->slots[sequence & (log->capacity - 1)];
    /* task:D pairs with task:C. */
    if (__atomic_load_n(&slot->stamp, __ATOMIC_ACQUIRE) != 2 * sequence + 2)
        return false;
    uint64_t words[TASK_WORDS];
    for (size_t i = 0; i < TASK_WORDS; i++) /* task:E pairs with task:B. */
        words[i] = __atomic_load_n(&slot->words[i], __ATOMIC_ACQUIRE);
    if (LOAD_RELAXED(&slot->stamp) != 2 * sequence + 2)
        return false;
    struct stored_task task;
    memcpy(&task, words, sizeof task);
    *out = (weft_task){.post_ns = task.post_ns,
                       .dispatch_ns = task.dispatch_ns,
                       .finish_ns = task.finish_ns,
                       .queue_ns = time_between(task.post_ns, task.dispatch_ns),
                       .run_ns = time_between(task.dispatch_ns, task.finish_ns),
                       .total_ns = time_between(task.post_ns, task.finish_ns),
                       .sequence = sequence,
                       .type_id = task.type_id,
                       .priority = task.priority,
                       .pid = task.pid,
                       .tid = task.tid};
    memcpy(out->name, task.name, sizeof out->name - 1);
    return true;
}

static uint64_t oldest_task(const weft_task_log *log, uint64_t total) {
    return total > log->capacity ? total - log->capacity : 0;
}

bool weft_task_log_get(const weft_task_log *log, size_t index, weft_task *out) {
    const uint64_t total = weft_task_log_total(log), oldest = oldest_task(log, total);
    return index < total - oldest && read_task(log, oldest + index, out);
}

size_t weft_task_log_visit(const weft_task_log *log, bool (*visit)(const weft_task *task, void *user),
                           void *user) {
    const uint64_t total = weft_task_log_total(log);
    size_t calls = 0;
    bool more = true;
    for (uint64_t sequence = oldest_task(log, total); more && sequence < total; sequence++) {
        weft_task task;
        if (read_task(log, sequence, &task)) {
            calls++;
            more = visit(&task, user);
        }
    }
    return calls;
}
