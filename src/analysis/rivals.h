/* Who had a CPU while a thread waited for it. Each rival is charged only the time that it ran. Time for which
 * the CPU has no row went to something that the recording does not show: `--sched` sees only the command's
 * own processes. */
#ifndef ANALYSIS_RIVALS_H
#define ANALYSIS_RIVALS_H

#include "analysis/ranking.h"
#include "analysis/timeline.h"

struct rivals {
    uint32_t utid; /* The thread that ran longest, or NO_ROW. */
    int64_t dur;   /* For how long. */
    int64_t others_dur, idle_dur, outside_dur;
    /* The other threads that have its name, as a pool's do, and their part of others_dur. */
    int64_t namesakes, namesakes_dur;
};

#define RIVALS_NONE ((struct rivals){.utid = NO_ROW})

/* The row of TABLE_CPU that a runnable thread waited for, or NO_ROW: the CPU that it was taken off, or after
 * a sleep the one that it got. */
uint32_t rivals_awaited_cpu(const struct store *store, uint32_t utid, const struct timeline_state *state);

/* Adds what ran on the CPU in that time to the rows of `key`. Their subkeys are
 * utids, and NO_ROW for what is outside the recording. */
void rivals_add(const struct store *store, uint32_t ucpu, struct interval time, uint64_t key,
                struct ranking *runners);
/* Sums those rows up. `rivals_of` gives the result for a key, which starts as RIVALS_NONE. */
void rivals_sum(const struct store *store, const struct ranking *runners,
                struct rivals *(*rivals_of)(void *context, uint64_t key), void *context);

/* The thread to blame: the one that ran longest, unless the CPU was idle or outside the recording for longer.
 */
static inline uint32_t rivals_chief(const struct rivals *rivals) {
    return time_add(rivals->dur, rivals->namesakes_dur) >= MAX(rivals->idle_dur, rivals->outside_dur)
               ? rivals->utid
               : NO_ROW;
}

#endif
