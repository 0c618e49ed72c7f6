/* The one path that every kernel event takes. Private to the model.
 *
 * Files hold kernel events out of order: each CPU has a buffer of its own. But a tid can only be matched
 * to a thread in time order, because tids are used again. So a call of kernel.h only queues a record.
 * When the file ends, the records are sorted by time and each is applied.
 *
 * A record has a site (time, CPU, thread), a kind, and a body that only its kind understands. To add a
 * kind, write these three things side by side. Nothing else has a list of kinds.
 *
 *     static void apply_rename(struct kernel_tracker *tracker, const struct kernel_record *record) {
 *         const uint32_t *name = record->body;
 *         lives_rename(&tracker->lives, kernel_subject_thread(tracker, record), *name);
 *     }
 *
 *     static const struct kernel_kind RENAME = {apply_rename, sizeof(uint32_t), 0};
 *
 *     void kernel_rename(struct model *model, struct kernel_site site, uint32_t name) {
 *         kernel_enqueue(model, &RENAME, site, &name);
 *     }
 */
#ifndef MODEL_KERNEL_QUEUE_H
#define MODEL_KERNEL_QUEUE_H

#include "model/kernel/kernel.h"

struct kernel_tracker;

struct kernel_record {
    int64_t ts;
    struct sched_cpu *cpu; /* NULL when unknown. */
    uint32_t ref;
    const void *body; /* Aligned to 8 bytes. It lasts until `apply` returns. */
    size_t bytes;
};

#define KERNEL_ANY_LENGTH SIZE_MAX

enum {
    KERNEL_KIND_NEEDS_CPU = 1, /* A record without a CPU is counted and skipped. */
    KERNEL_KIND_IS_NOTE = 2    /* Nothing happened at its time, so it does not stretch the trace. */
};

struct kernel_kind {
    void (*apply)(struct kernel_tracker *tracker, const struct kernel_record *record);
    size_t body_bytes; /* Or KERNEL_ANY_LENGTH. */
    unsigned flags;
};

/* A body of up to this size travels inside the sorter, which is faster and smaller. Mark a body of mixed
 * members KERNEL_SHORT_BODY, so that padding does not push it over. */
#define KERNEL_SHORT_BODY_BYTES 12
#define KERNEL_SHORT_BODY __attribute__((packed))
#define KERNEL_MAX_KINDS 256

/* A zeroed one is ready once `sorter.arena` and `long_bodies` are set. */
struct kernel_queue {
    struct sorter sorter;
    struct arena long_bodies;
    const struct kernel_kind *kinds[KERNEL_MAX_KINDS]; /* Those in use; a record holds an index. */
};

/* For kernel_enqueue: the short body comes as two numbers, so that it stays in registers. */
void kernel_enqueue_short(struct model *model, const struct kernel_kind *kind, struct kernel_site site,
                          int64_t first, uint32_t rest);
/* Queues a record of a kind of any length. It copies the body. */
void kernel_enqueue_bytes(struct model *model, const struct kernel_kind *kind, struct kernel_site site,
                          const void *body, size_t bytes);

/* The same for a kind of fixed length. `body` may be NULL if that is 0. */
ALWAYS_INLINE void kernel_enqueue(struct model *model, const struct kernel_kind *kind,
                                  struct kernel_site site, const void *body) {
    if (kind->body_bytes > KERNEL_SHORT_BODY_BYTES) {
        kernel_enqueue_bytes(model, kind, site, body, kind->body_bytes);
        return;
    }
    int64_t words[2] = {0};
    if (body)
        memcpy(words, body, kind->body_bytes);
    kernel_enqueue_short(model, kind, site, words[0], (uint32_t)words[1]);
}

/* Applies every record, in time order. Returns false after a failure. */
bool kernel_queue_apply(struct kernel_tracker *tracker);

#endif
