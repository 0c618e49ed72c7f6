/* Keeps records in a sorter. Only this file knows how a record is laid out there:
 *
 *     label          the CPU, above the index of the kind
 *     args           the site's ref
 *     value, extra   a short body; or the address and the length of a long one, which lies in an arena
 */
#include "model/kernel/queue.h"

#include <assert.h>

#include "model/kernel/tracker.h"

#define KIND_BITS 8

_Static_assert(KERNEL_MAX_KINDS == 1 << KIND_BITS && CPU_UNKNOWN == UINT32_MAX >> KIND_BITS,
               "a label holds a CPU and a kind");

static uint32_t index_of_kind(struct kernel_queue *queue, const struct kernel_kind *kind) {
    uint32_t index = (uint32_t)((uintptr_t)kind / sizeof(void *) % KERNEL_MAX_KINDS);
    while (UNLIKELY(queue->kinds[index] != kind)) {
        if (queue->kinds[index])
            index = (index + 1) % KERNEL_MAX_KINDS;
        else
            queue->kinds[index] = kind;
    }
    return index;
}

void kernel_enqueue_short(struct model *model, const struct kernel_kind *kind, struct kernel_site site,
                          int64_t first, uint32_t rest) {
    struct kernel_tracker *tracker = kernel_tracker(model);
    if (!tracker || !model_ok(model) ||
        !kernel_check_cpu(model, site.cpu, kind->flags & KERNEL_KIND_NEEDS_CPU))
        return;
    if (UNLIKELY(kind->flags & KERNEL_KIND_IS_NOTE))
        site.ts = MAX(-TIME_LIMIT_NS, MIN(site.ts, TIME_LIMIT_NS));
    else if (!model_reach_inline(model, site.ts))
        return;
    const struct event event = {.ts = site.ts,
                                .value = first,
                                .order = model_next_order_inline(model),
                                .label = site.cpu << KIND_BITS | index_of_kind(&tracker->queue, kind),
                                .args = site.ref,
                                .extra = rest};
    model_require(model, sorter_add(&tracker->queue.sorter, event));
}

void kernel_enqueue_bytes(struct model *model, const struct kernel_kind *kind, struct kernel_site site,
                          const void *body, size_t bytes) {
    assert(kind->body_bytes > KERNEL_SHORT_BODY_BYTES);
    struct kernel_tracker *tracker = kernel_tracker(model);
    if (bytes > UINT32_MAX)
        model_fail_limit(model, "bytes in one kernel event");
    if (!tracker || !model_ok(model))
        return;
    const void *copy = bytes ? arena_copy(&tracker->queue.long_bodies, body, bytes) : tracker;
    if (model_require(model, copy))
        kernel_enqueue_short(model, kind, site, (int64_t)(uintptr_t)copy, (uint32_t)bytes);
}

static void apply_event(struct kernel_tracker *tracker, const struct event *event) {
    const struct kernel_kind *kind = tracker->queue.kinds[event->label % KERNEL_MAX_KINDS];
    unsigned char short_body[KERNEL_SHORT_BODY_BYTES] __attribute__((aligned(8)));
    struct kernel_record record = {event->ts, NULL, event->args, short_body, kind->body_bytes};
    if (LIKELY(kind->body_bytes <= KERNEL_SHORT_BODY_BYTES)) {
        memcpy(short_body, &event->value, sizeof event->value);
        memcpy(short_body + sizeof event->value, &event->extra, sizeof event->extra);
    } else {
        memcpy(&record.body, &event->value, sizeof record.body);
        record.bytes = event->extra;
    }
    const uint32_t cpu = event->label >> KIND_BITS;
    if (cpu != CPU_UNKNOWN && !(record.cpu = sched_cpu(&tracker->sched, cpu)))
        return;
    kind->apply(tracker, &record);
    if (record.cpu)
        record.cpu->last_ts = event->ts;
}

static bool apply_events(void *context, const struct event *events, size_t count) {
    struct kernel_tracker *tracker = context;
    for (size_t i = 0; i < count && model_ok(tracker->model); i++)
        apply_event(tracker, &events[i]);
    return model_ok(tracker->model);
}

bool kernel_queue_apply(struct kernel_tracker *tracker) {
    return model_require(tracker->model, sorter_drain(&tracker->queue.sorter, apply_events, tracker));
}
