/* The queue is two buffers. The collector fills one while the thread works through the other, and they swap
 * them when the thread is idle. An observation lies there with what it points to behind it. */
#include "capture/profile/profiler.h"

#include <errno.h>

/* Each batch finds the caches cold. But a ring that overwrites is there to have the last moments. */
#define SUBMIT_PERIOD_NS (150 * NS_PER_MS)
#define RING_SUBMIT_PERIOD_NS (40 * NS_PER_MS)
/* With nothing new, the thread still has to write the sleeps that have waited long enough. */
#define IDLE_SUBMIT_NS (200 * NS_PER_MS)
/* Up to this much is still in the cache when the thread reads it. */
#define SUBMIT_BYTES ((size_t)1 << 20)
/* It holds some five seconds of a busy thread. What is small may go beyond it, as it cannot be done without.
 */
#define QUEUE_MAX_BYTES ((size_t)64 << 20)

struct profiler {
    struct buffer filling;
    bool is_urgent; /* It names a file that should be opened before it can be deleted. */
    int64_t period_ns, next_submit_ns;
    int64_t dropped;

    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool has_work, stopping; /* Under the lock. With `has_work`, the rest is the thread's. */
    struct buffer working;
    struct observer *observer;
};

static size_t padded(size_t bytes) {
    return (bytes + 7) & ~(size_t)7;
}

/* ---- The collector's side ---- */

static void put(struct buffer *queue, const void *data, size_t bytes) {
    if (bytes)
        memcpy(queue->data + queue->length, data, bytes);
    queue->length += padded(bytes);
}

static size_t stack_bytes(const struct stack_copy *stack) {
    return stack ? sizeof *stack + padded(stack->memory.length) + 8 * stack->kernel.count : 0;
}

void profiler_add(struct profiler *profiler, const struct observation *observation) {
    struct buffer *queue = &profiler->filling;
    struct observation entry = *observation;
    if (entry.stack && entry.kind != OBSERVED_CRASH && queue->length > QUEUE_MAX_BYTES) {
        entry.stack = NULL;
        entry.label = "[not sampled]";
        profiler->dropped++;
    }
    if (queue->length > 2 * QUEUE_MAX_BYTES ||
        !buffer_reserve(queue, sizeof entry + padded(entry.text.length + 1) + sizeof *entry.cause +
                                   stack_bytes(entry.stack))) {
        profiler->dropped++;
        return;
    }
    put(queue, &entry, sizeof entry);
    queue->data[queue->length + entry.text.length] = '\0';
    const size_t after_text = queue->length + padded(entry.text.length + 1);
    put(queue, entry.text.data, entry.text.length);
    queue->length = after_text;
    if (entry.cause)
        put(queue, entry.cause, sizeof *entry.cause);
    if (entry.stack) {
        put(queue, entry.stack, sizeof *entry.stack);
        put(queue, entry.stack->memory.data, entry.stack->memory.length);
        put(queue, entry.stack->kernel.data, 8 * entry.stack->kernel.count);
    }
    profiler->is_urgent |= entry.kind == OBSERVED_MAPPING;
}

/* With the lock held, while the thread is idle. */
static void swap_buffers(struct profiler *profiler) {
    const struct buffer empty = {profiler->working.data, 0, profiler->working.capacity, false};
    profiler->working = profiler->filling;
    profiler->filling = empty;
    profiler->has_work = true;
    profiler->is_urgent = false;
}

void profiler_submit(struct profiler *profiler, int64_t now_ns) {
    const int64_t due_ns = profiler->next_submit_ns + (profiler->filling.length ? 0 : IDLE_SUBMIT_NS);
    if (!profiler->is_urgent && profiler->filling.length < SUBMIT_BYTES && now_ns < due_ns)
        return;
    pthread_mutex_lock(&profiler->lock);
    const bool is_idle = !profiler->has_work;
    if (is_idle)
        swap_buffers(profiler);
    pthread_mutex_unlock(&profiler->lock);
    if (!is_idle)
        return;
    pthread_cond_signal(&profiler->changed);
    profiler->next_submit_ns = now_ns + profiler->period_ns;
    if (profiler->dropped)
        profiler_add(profiler, &(struct observation){.kind = OBSERVED_LOSS, .value = profiler->dropped});
    profiler->dropped = 0;
}

/* ---- The thread's side ---- */

static void *take(char **at, size_t bytes) {
    *at += padded(bytes);
    return *at - padded(bytes);
}

static void work_through(struct observer *observer, const struct buffer *queue) {
    char *at = queue->data;
    while (queue->length && at < queue->data + queue->length) {
        struct observation *entry = take(&at, sizeof *entry);
        entry->text.data = take(&at, entry->text.length + 1);
        if (entry->cause)
            entry->cause = take(&at, sizeof *entry->cause);
        if (entry->stack) {
            struct stack_copy *stack = take(&at, sizeof *stack);
            stack->memory.data = take(&at, stack->memory.length);
            stack->kernel.data = take(&at, 8 * stack->kernel.count);
            entry->stack = stack;
        }
        observer_take(observer, entry);
    }
}

static void *run_profiler(void *context) {
    struct profiler *profiler = context;
    pthread_setname_np(pthread_self(), "weft-stacks");
    pthread_mutex_lock(&profiler->lock);
    for (;;) {
        while (!profiler->has_work && !profiler->stopping)
            pthread_cond_wait(&profiler->changed, &profiler->lock);
        if (!profiler->has_work)
            break;
        pthread_mutex_unlock(&profiler->lock);
        const int64_t now_ns = system_now_ns();
        work_through(profiler->observer, &profiler->working);
        observer_flush(profiler->observer, now_ns);
        if (profiler->working.capacity > 8 * SUBMIT_BYTES) /* It grew while a large binary was being read. */
            buffer_free(&profiler->working);
        pthread_mutex_lock(&profiler->lock);
        profiler->has_work = false;
    }
    pthread_mutex_unlock(&profiler->lock);
    return NULL;
}

weft_status profiler_start(const struct ring *ring, struct profiler **out, weft_error *err) {
    struct profiler *profiler = mem_zeroed(1, sizeof *profiler);
    struct observer *observer = profiler ? observer_create(ring) : NULL;
    *out = NULL;
    if (!observer) {
        mem_free(profiler);
        return error_nomem(err);
    }
    *profiler =
        (struct profiler){.period_ns = ring->policy == POLICY_RING ? RING_SUBMIT_PERIOD_NS : SUBMIT_PERIOD_NS,
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .changed = PTHREAD_COND_INITIALIZER,
                          .observer = observer};
    const int cause = system_start_thread(&profiler->thread, run_profiler, profiler);
    if (!cause) {
        *out = profiler;
        return WEFT_OK;
    }
    (void)observer_finish(observer);
    mem_free(profiler);
    errno = cause;
    return error_errno(err, NULL, "start a thread");
}

struct profile_totals profiler_stop(struct profiler *profiler) {
    if (!profiler)
        return (struct profile_totals){0};
    pthread_mutex_lock(&profiler->lock);
    profiler->stopping = true;
    pthread_cond_signal(&profiler->changed);
    pthread_mutex_unlock(&profiler->lock);
    pthread_join(profiler->thread, NULL);
    work_through(profiler->observer, &profiler->filling);
    observer_take(profiler->observer,
                  &(struct observation){.kind = OBSERVED_LOSS, .value = profiler->dropped});
    const struct profile_totals totals = observer_finish(profiler->observer);
    buffer_free(&profiler->filling);
    buffer_free(&profiler->working);
    mem_free(profiler);
    return totals;
}
