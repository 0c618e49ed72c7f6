/* All that the model keeps of one file's kernel events, and what the kinds of record share. */
#ifndef MODEL_KERNEL_TRACKER_H
#define MODEL_KERNEL_TRACKER_H

#include "model/kernel/binder.h"
#include "model/kernel/calls.h"
#include "model/kernel/lives.h"
#include "model/kernel/marker.h"
#include "model/kernel/queue.h"
#include "model/kernel/sched.h"

struct kernel_tracker {
    struct model *model;
    struct kernel_queue queue;
    struct kernel_lives lives;
    struct sched sched;
    struct marker_table markers;
    struct binder binder;
    struct kernel_calls calls;
    struct map tracepoint_names; /* What tracepoints.c has made of each name of an event or a field. */
    struct layout_evidence evidence;
    enum state_layout layout;         /* As the file states it; then, while records are applied, as chosen. */
    bool has_switches;                /* Without them a wake-up would leave its thread runnable for ever. */
    int64_t valid_ts, overwritten_ts; /* The latest of kernel_valid_from and kernel_overwritten_until. */
    bool describes_processes;         /* A profiler has given command lines, */
    int64_t described_ts;             /* and the first at this time. */
    uint32_t frequency_name, idle_name; /* String ids, made on first use. */
};

struct kernel_tracker *kernel_tracker_create(struct model *model);

/* The current file's tracker, made on first use; NULL after a failure. */
static inline struct kernel_tracker *kernel_tracker(struct model *model) {
    return LIKELY(model->kernel) ? model->kernel : kernel_tracker_create(model);
}

/* Whether an event may have this CPU. Counts it if not. */
static inline bool kernel_check_cpu(struct model *model, uint32_t cpu, bool required) {
    if (LIKELY(cpu < CPU_UNKNOWN) || (cpu == CPU_UNKNOWN && !required))
        return true;
    model_count(model, STAT_kernel_bad_cpu, 1);
    return false;
}

static inline bool kernel_skips_before(struct kernel_tracker *tracker, const struct kernel_record *record,
                                       int64_t first_ts) {
    if (LIKELY(record->ts >= first_ts))
        return false;
    model_count(tracker->model, STAT_kernel_events_incomplete, 1);
    return true;
}

/* Whether a switch or a wake-up must be skipped because other CPUs' events of its time are missing. If so,
 * it is counted. */
static inline bool kernel_skips_incomplete(struct kernel_tracker *tracker,
                                           const struct kernel_record *record) {
    return kernel_skips_before(tracker, record, tracker->valid_ts);
}

/* The same for a begin or an end, whose partner may have been on such a CPU. In a trace without switches a
 * CPU can be silent for long, and valid_ts is then no sign that anything is missing. */
static inline bool kernel_skips_unpaired(struct kernel_tracker *tracker, const struct kernel_record *record) {
    return kernel_skips_before(
        tracker, record, MAX(tracker->overwritten_ts, tracker->has_switches ? tracker->valid_ts : INT64_MIN));
}

/* The thread that was running when the record was written, or NO_ROW if that is not known. */
static inline uint32_t kernel_running_thread(struct kernel_tracker *tracker,
                                             const struct kernel_record *record) {
    if (record->ref == REF_CURRENT)
        return record->cpu ? record->cpu->utid : NO_ROW;
    const uint32_t utid = lives_live_thread(&tracker->lives, record->ref, record->ts);
    lives_id_of(&tracker->lives, record->ref)->newborn = false;
    return utid;
}

/* The thread that a record is about, which need not be running, or even alive. */
static inline uint32_t kernel_subject_thread(struct kernel_tracker *tracker,
                                             const struct kernel_record *record) {
    return record->ref == REF_CURRENT ? kernel_running_thread(tracker, record)
                                      : lives_last_thread(&tracker->lives, record->ref, record->ts);
}

#endif
