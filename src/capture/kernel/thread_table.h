/* The threads that records have mentioned: their names and processes, and which belong to the command.
 *
 * Switches and wake-ups carry only numbers. After each batch the thread table describes every thread in it,
 * so whatever survives in a ring has its description behind it. It also samples the command's processes. */
#ifndef CAPTURE_KERNEL_THREAD_TABLE_H
#define CAPTURE_KERNEL_THREAD_TABLE_H

#include "base/map.h"
#include "capture/kernel/batch.h"

/* A zeroed one is empty. */
struct thread_table {
    bool use_procfs;    /* Whether the records' tids are those of /proc. */
    bool whole_machine; /* Otherwise the command's parent is no part of the recording. */
    VEC(struct thread_entry) threads;
    struct map index_of_tid;
    VEC(int32_t) mentioned; /* In this batch. */
    VEC(int32_t) sampled;   /* The pids of the command's processes. */
    int64_t next_sample_ns;
    size_t sampled_once; /* How many of them have had their first sample. */
};

/* Makes this process, and those that it goes on to fork, the command's. */
void thread_table_follow(struct thread_table *known, int32_t pid);
/* Gives the name that a thread had at ts. */
void thread_table_name(struct thread_table *known, int32_t tid, int64_t ts, struct text comm);
/* Has a thread described with the next batch, though no record in that names it. */
void thread_table_mention(struct thread_table *known, int32_t pid, int32_t tid, int64_t ts);
/* Learns from a sorted batch, completes its forks, and adds descriptions and samples to it. */
void thread_table_complete(struct thread_table *known, struct kernel_batch *batch);
void thread_table_free(struct thread_table *known);

#endif
