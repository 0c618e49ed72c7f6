/* Tells a recorded command's processes from the rest of the system, which `--system` records beside them. */
#include "analysis/report/parts.h"

#define MAX_GENERATIONS 256

/* Only profiles record the command's pid. Elsewhere the command is the process that the launcher started. */
static bool is_command(const struct report_maker *maker, uint32_t upid) {
    const struct store *store = maker->store;
    const uint32_t parent = store_get_row(store, TABLE_PROCESS, PROCESS_PARENT_UPID, upid);
    for (size_t i = 0; i < maker->report->endings.count; i++) {
        const struct report_ending *ending = &maker->report->endings.items[i];
        if (ending->file != store_get_row(store, TABLE_PROCESS, PROCESS_FILE_ID, upid))
            continue;
        return ending->pid != CELL_NULL
                   ? ending->pid == store_get(store, TABLE_PROCESS, PROCESS_PID, upid)
                   : ending->command.length &&
                         text_equal(store_text(store, TABLE_PROCESS, PROCESS_NAME, parent), TEXT("weft"));
    }
    return false;
}

/* A recording has slices only from the command. */
static void mark_processes_with_slices(const struct store *store, uint32_t file, bool *marks) {
    for (uint32_t track = 0; track < store_rows(store, TABLE_TRACK); track++) {
        const struct rows rows = store_track_slices(store, track);
        const uint32_t upid = store_get_row(store, TABLE_THREAD, THREAD_UPID,
                                            store_get_row(store, TABLE_TRACK, TRACK_UTID, track));
        if (rows.first < rows.end && upid < store_rows(store, TABLE_PROCESS) &&
            store_get_row(store, TABLE_TRACK, TRACK_FILE_ID, track) == file)
            marks[upid] = true;
    }
}

/* Whoever sees a CPU go idle, or a CPU without gaps, sees all that it runs. The first rows are enough to
 * tell. */
static bool sees_whole_cores(const struct store *store) {
    bool has_gaps = false;
    for (uint32_t ucpu = 0; ucpu < store_rows(store, TABLE_CPU); ucpu++) {
        const struct rows rows = store_cpu_sched(store, ucpu);
        for (uint32_t row = rows.first; row < MIN(rows.end, rows.first + SLICE_SCAN_ROWS); row++) {
            if (store_get(store, TABLE_SCHED, SCHED_UTID, row) == 0)
                return true;
            const int64_t end_ts =
                row_end_ts(store, TABLE_SCHED, row, store_get(store, TABLE_SCHED, SCHED_TS, row),
                           store_get(store, TABLE_SCHED, SCHED_DUR, row));
            has_gaps |=
                end_ts < (row + 1 < rows.end
                              ? store_get(store, TABLE_SCHED, SCHED_TS, row + 1)
                              : store_file_end_ts(store, store_get_row(store, TABLE_CPU, CPU_FILE_ID, ucpu)));
        }
    }
    return !has_gaps;
}

bool report_find_command(const struct report_maker *maker) {
    const struct store *store = maker->store;
    struct report *report = maker->report;
    report->command_upid = NO_ROW;
    for (uint32_t upid = store_rows(store, TABLE_PROCESS); upid-- > 1;)
        report->command_upid = is_command(maker, upid) ? upid : report->command_upid;
    report->cores_partly_seen = !sees_whole_cores(store);
    if (report->cores_partly_seen || !store_rows(store, TABLE_SCHED) || !report->endings.count)
        return true;
    if (!scratch_make(&report->of_command, store, store_rows(store, TABLE_PROCESS)))
        return false;
    bool *marks = report->of_command.items;
    for (size_t i = 0; i < report->endings.count; i++) {
        if (report->endings.items[i].pid == CELL_NULL && report->endings.items[i].command.length)
            mark_processes_with_slices(store, report->endings.items[i].file, marks);
    }
    bool any = false;
    for (uint32_t upid = 1; upid < report->of_command.count; upid++) {
        uint32_t ancestor = upid;
        for (int up = 0; up < MAX_GENERATIONS && ancestor < report->of_command.count && !marks[upid]; up++) {
            marks[upid] = marks[ancestor] || is_command(maker, ancestor);
            ancestor = store_get_row(store, TABLE_PROCESS, PROCESS_PARENT_UPID, ancestor);
        }
        any |= marks[upid];
    }
    if (!any)
        vec_free(&report->of_command);
    return true;
}
