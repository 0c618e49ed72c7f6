/* The scheduler's tables, from one file's switches and wake-ups, which must come in time order.
 *
 * Time is credited to a thread only as far as the events prove it. A row whose end was lost stops where the
 * thread was last known to be in that state, and the time after it belongs to no row. */
#ifndef MODEL_KERNEL_SCHED_H
#define MODEL_KERNEL_SCHED_H

#include "model/kernel/kernel.h"
#include "model/kernel/sched_state.h"
#include "model/state.h"

#define IDLE_UTID 0

struct sched_cpu {
    uint32_t number;
    uint32_t utid; /* The thread that it runs, or NO_ROW. The next four describe that stint. */
    int64_t since;
    int32_t priority;
    uint32_t order;
    bool partial;    /* It began with half a switch, so the thread's exit may end it. */
    int64_t last_ts; /* Of its latest event, or CELL_NULL. */
    struct sorter rows;
};

/* Who ended a thread's sleep. */
struct sched_waker {
    uint32_t utid; /* NO_ROW when unknown. */
    enum {
        WAKER_THREAD,
        WAKER_INTERRUPT,
        WAKER_EITHER
    } context;
};

/* A time in which some CPU's events were lost. */
struct sched_gap {
    int64_t from_ts, to_ts;
};

/* A zeroed one, with `model` set, is ready. */
struct sched {
    struct model *model;
    uint32_t first_utid; /* The file's threads begin here. */
    uint32_t next_order;
    VEC(struct sched_cpu) cpus;
    struct map cpu_ids;
    uint32_t recent_cpus[256]; /* Indexes into `cpus`, by the low bits of the number. They spare a look-up. */
    VEC(struct sched_thread) threads;
    VEC(struct sched_gap) gaps; /* In time order, and apart from each other. */
};

/* The CPU with this number, made if there is none; valid until the next is made. NULL after a failure. */
struct sched_cpu *sched_cpu(struct sched *sched, uint32_t number);

/* `utid` leaves the CPU in a state of sched_state.h. It is NO_ROW if nobody knows which thread it was. */
void sched_leave(struct sched *sched, struct sched_cpu *cpu, int64_t ts, uint32_t utid, uint32_t state);
void sched_enter(struct sched *sched, struct sched_cpu *cpu, int64_t ts, uint32_t utid, int32_t priority);
/* `completes` tells sched_wakeup, which reports a wake-up's end, from sched_waking, its start. */
void sched_wake(struct sched *sched, int64_t ts, uint32_t utid, struct sched_waker waker, bool completes);
/* Gives the reason for the thread's latest sleep, if it has not run since. */
void sched_explain_sleep(struct sched *sched, uint32_t utid, struct blocked_reason reason);
/* These two are for changes of state in place of switches. With the first, `utid` takes the CPU from whoever
 * has it. That thread's own change may follow, at the same time. */
void sched_displace(struct sched *sched, struct sched_cpu *cpu, int64_t ts, uint32_t utid, int32_t priority);
void sched_change_state(struct sched *sched, int64_t ts, uint32_t utid, uint32_t state);
/* The CPU that runs this thread, or NULL. */
struct sched_cpu *sched_cpu_of(struct sched *sched, uint32_t utid);
/* The CPU's events from its last_ts up to ts are missing. */
void sched_lose(struct sched *sched, struct sched_cpu *cpu, int64_t ts);
/* A whole state, as some formats give it. `cpu` is NULL unless the thread runs on a known one. */
void sched_add_state(struct sched *sched, struct sched_cpu *cpu, int64_t ts, int64_t dur, uint32_t utid,
                     uint32_t state, struct blocked_reason reason);

/* Adds the rows to the tables cpu, sched and thread_state. */
void sched_write(struct sched *sched, int64_t shift_ns);
void sched_free(struct sched *sched);

#endif
