/* The first to claim a number keeps it; later ones are renumbered. */
#include "export/numbers.h"

/* Above Linux's highest pid, and round, so that the old number shows in the new one. */
#define RENUMBER_STEP 10000000
#define RENUMBER_TRIES 99
#define FIRST_MADE_UP 1000000000

/* The second half of a key in `taken`, if it is not a thread's pid. */
#define IN_ANY_USE ((uint64_t)INT64_MIN)
#define AS_PID (IN_ANY_USE + 1)
#define AS_TID (IN_ANY_USE + 2)

/* Returns whether the number was still free for that use. */
static bool claim(struct export_numbers *numbers, int64_t number, uint64_t use) {
    uint32_t *slot = map_slot(&numbers->taken, (uint64_t)number, use);
    numbers->failed |= !slot;
    const bool was_free = !slot || *slot == MAP_ABSENT;
    if (slot)
        *slot = 0;
    return was_free;
}

int64_t numbers_make_up(struct export_numbers *numbers) {
    while (!claim(numbers, numbers->next_made_up, IN_ANY_USE))
        numbers->next_made_up++;
    return numbers->next_made_up;
}

static int64_t renumber(struct export_numbers *numbers, int64_t old) {
    job_lose(numbers->job, LOSS_renumbered, 1);
    for (int64_t step = 1; step <= RENUMBER_TRIES && old >= 0 && old < RENUMBER_STEP; step++)
        if (claim(numbers, old + step * RENUMBER_STEP, IN_ANY_USE))
            return old + step * RENUMBER_STEP;
    return numbers_make_up(numbers);
}

static void assign_pids(struct export_numbers *numbers, struct export_number_rules rules) {
    const struct store *store = numbers->job->store;
    for (uint32_t upid = IDLE_ROW + 1; upid < store_rows(store, TABLE_PROCESS); upid++) {
        const int64_t pid = store_get(store, TABLE_PROCESS, PROCESS_PID, upid);
        const bool keeps = pid >= rules.lowest && pid <= rules.highest_pid && claim(numbers, pid, AS_PID);
        numbers->pids[upid] = keeps ? pid : renumber(numbers, pid);
    }
}

static void assign_tids(struct export_numbers *numbers, struct export_number_rules rules) {
    const struct store *store = numbers->job->store;
    for (uint32_t utid = IDLE_ROW + 1; utid < store_rows(store, TABLE_THREAD); utid++) {
        const uint32_t upid = job_reference(store, TABLE_THREAD, THREAD_UPID, utid, TABLE_PROCESS);
        const int64_t pid = numbers->thread_pids[utid] = upid == NO_ROW ? CELL_NULL : numbers->pids[upid];
        int64_t tid = store_get(store, TABLE_THREAD, THREAD_TID, utid);
        if (upid != NO_ROW && tid == store_get(store, TABLE_PROCESS, PROCESS_PID, upid))
            tid = pid;
        const bool keeps = tid >= rules.lowest && tid <= rules.highest_tid &&
                           claim(numbers, tid, rules.tid_alone || upid == NO_ROW ? AS_TID : (uint64_t)pid);
        numbers->tids[utid] = keeps ? tid : renumber(numbers, tid);
    }
    for (uint32_t track = 0; track < store_rows(store, TABLE_TRACK); track++) {
        const uint32_t utid = job_reference(store, TABLE_TRACK, TRACK_UTID, track, TABLE_THREAD);
        if (utid == NO_ROW || numbers->thread_pids[utid] != CELL_NULL)
            continue;
        const int64_t tid = numbers->tids[utid];
        numbers->thread_pids[utid] =
            tid <= rules.highest_pid && claim(numbers, tid, AS_PID) ? tid : numbers_make_up(numbers);
        job_lose(numbers->job, LOSS_made_up_process, 1);
    }
}

/* Leaves in the slot after each file's how many CPUs it has. */
static void count_cpus(struct export_numbers *numbers, enum table_id table, int cpu_column, int file_column) {
    const struct store *store = numbers->job->store;
    for (uint32_t row = 0; row < store_rows(store, table); row++) {
        const uint32_t cpu = store_get_row(store, table, cpu_column, row);
        const uint32_t file = job_reference(store, table, file_column, row, TABLE_FILE);
        if (cpu != NO_ROW && file != NO_ROW)
            numbers->cpu_offsets[file + 1] = MAX(numbers->cpu_offsets[file + 1], cpu + 1);
    }
}

static void assign_cpus(struct export_numbers *numbers) {
    count_cpus(numbers, TABLE_CPU, CPU_CPU, CPU_FILE_ID);
    count_cpus(numbers, TABLE_TRACK, TRACK_CPU, TRACK_FILE_ID);
    for (uint32_t file = 0; file < store_rows(numbers->job->store, TABLE_FILE); file++) {
        if (numbers->cpu_offsets[file])
            job_lose(numbers->job, LOSS_renumbered_cpus, numbers->cpu_offsets[file + 1]);
        numbers->cpu_offsets[file + 1] += numbers->cpu_offsets[file];
    }
}

uint32_t numbers_cpu(const struct export_numbers *numbers, int64_t file, int64_t cpu) {
    const bool known = (uint64_t)file < store_rows(numbers->job->store, TABLE_FILE);
    return (cpu == CELL_NULL ? 0 : (uint32_t)cpu) + (known ? numbers->cpu_offsets[file] : 0);
}

bool numbers_assign(struct export_numbers *numbers, const struct export_job *job,
                    struct export_number_rules rules) {
    const struct store *store = job->store;
    *numbers =
        (struct export_numbers){.job = job, .taken.space = store->space, .next_made_up = FIRST_MADE_UP};
    numbers->pids = job_alloc_rows(job, TABLE_PROCESS, sizeof *numbers->pids);
    numbers->tids = job_alloc_rows(job, TABLE_THREAD, sizeof *numbers->tids);
    numbers->thread_pids = job_alloc_rows(job, TABLE_THREAD, sizeof *numbers->thread_pids);
    numbers->cpu_offsets = job_alloc_rows(job, TABLE_FILE, sizeof *numbers->cpu_offsets);
    if (!numbers->pids || !numbers->tids || !numbers->thread_pids || !numbers->cpu_offsets)
        return false;
    for (uint32_t upid = 0; upid < store_rows(store, TABLE_PROCESS); upid++)
        claim(numbers, store_get(store, TABLE_PROCESS, PROCESS_PID, upid), IN_ANY_USE);
    for (uint32_t utid = 0; utid < store_rows(store, TABLE_THREAD); utid++)
        claim(numbers, store_get(store, TABLE_THREAD, THREAD_TID, utid), IN_ANY_USE);
    assign_pids(numbers, rules);
    assign_tids(numbers, rules);
    assign_cpus(numbers);
    return !numbers->failed;
}

void numbers_free(struct export_numbers *numbers) {
    job_free_rows(numbers->job, TABLE_PROCESS, numbers->pids, sizeof *numbers->pids);
    job_free_rows(numbers->job, TABLE_THREAD, numbers->tids, sizeof *numbers->tids);
    job_free_rows(numbers->job, TABLE_THREAD, numbers->thread_pids, sizeof *numbers->thread_pids);
    job_free_rows(numbers->job, TABLE_FILE, numbers->cpu_offsets, sizeof *numbers->cpu_offsets);
    map_free(&numbers->taken);
}
