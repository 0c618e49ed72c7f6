/* The threads that records have mentioned: their names and processes, and which belong to the command.
 *
 * Switches and wake-ups carry only numbers. After each batch the roster describes every thread in it, so
 * whatever survives in a ring has its description behind it. It also samples the command's processes. */
#ifndef CAPTURE_KERNEL_ROSTER_H
#define CAPTURE_KERNEL_ROSTER_H

#include "base/map.h"
#include "capture/kernel/batch.h"

/* A zeroed roster is empty. */
struct roster {
    bool use_procfs;    /* Whether the records' tids are those of /proc. */
    bool whole_machine; /* Otherwise the command's parent is no part of the recording. */
    VEC(struct roster_thread) threads;
    struct map index_of_tid;
    VEC(int32_t) mentioned; /* In this batch. */
    VEC(int32_t) sampled;   /* The pids of the command's processes. */
    int64_t next_sample_ns;
    size_t sampled_once; /* How many of them have had their first sample. */
};

/* Makes this process, and those that it goes on to fork, the command's. */
void roster_follow(struct roster *roster, int32_t pid);
/* Gives the name that a thread had at ts. */
void roster_name(struct roster *roster, int32_t tid, int64_t ts, struct text comm);
/* Learns from a sorted batch, completes its forks, and adds descriptions and samples to it. */
void roster_complete(struct roster *roster, struct batch *batch);
void roster_free(struct roster *roster);

#endif
