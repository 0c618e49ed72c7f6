/* The numbers by which an exported file knows processes, threads and CPUs. Each keeps its own where it can. A
 * store holds equal pids of different files, and reused ones, apart; other formats need different numbers. */
#ifndef EXPORT_NUMBERS_H
#define EXPORT_NUMBERS_H

#include "base/map.h"
#include "export/job.h"

#define IDLE_ROW 0 /* Of process and of thread. */

struct export_number_rules {
    int64_t lowest, highest_pid, highest_tid;
    bool tid_alone; /* No two threads may share a tid, even in different processes. */
};

struct export_numbers {
    const struct export_job *job;
    int64_t *pids, *tids;  /* By upid and by utid. */
    int64_t *thread_pids;  /* By utid; CELL_NULL for a thread with neither a process nor a track. */
    uint32_t *cpu_offsets; /* By file. */
    struct map taken;
    int64_t next_made_up;
    bool failed;
};

/* Returns false when memory runs out. Call numbers_free in any case. */
bool numbers_assign(struct export_numbers *numbers, const struct export_job *job,
                    struct export_number_rules rules);
void numbers_free(struct export_numbers *numbers);
/* A number that no process or thread has. Check `failed` afterwards. */
int64_t numbers_make_up(struct export_numbers *numbers);
/* For a CPU of the file in that cell. */
uint32_t numbers_cpu(const struct export_numbers *numbers, int64_t file, int64_t cpu);

#endif
