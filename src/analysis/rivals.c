/* Reads a CPU's rows of sched over a wait. */
#include "analysis/rivals.h"

uint32_t rivals_awaited_cpu(const struct store *store, uint32_t utid, const struct timeline_state *state) {
    const bool was_preempted = state->row != NO_ROW && state->row > store_thread_states(store, utid).first &&
                               timeline_activity_of(store, state->row - 1) == TIMELINE_RUNNING;
    const int64_t cpu =
        store_get(store, TABLE_THREAD_STATE, STATE_CPU, was_preempted ? state->row - 1 : state->next_row);
    const int64_t file = store_get(store, TABLE_THREAD, THREAD_FILE_ID, utid);
    uint32_t found = NO_ROW;
    size_t candidates = 0;
    for (uint32_t ucpu = 0; cpu != CELL_NULL && ucpu < store_rows(store, TABLE_CPU); ucpu++) {
        if (store_get(store, TABLE_CPU, CPU_CPU, ucpu) != cpu)
            continue;
        if (store_get(store, TABLE_CPU, CPU_FILE_ID, ucpu) == file)
            return ucpu;
        found = ucpu;
        candidates++;
    }
    return candidates == 1 ? found : NO_ROW; /* With --same-run, a thread's states may be another file's. */
}

void rivals_add(const struct store *store, uint32_t ucpu, struct interval time, uint64_t key,
                struct ranking *runners) {
    if (ucpu == NO_ROW)
        return;
    const struct rows rows = store_cpu_sched(store, ucpu);
    const uint32_t next = column_lower_bound(store_column(store, TABLE_SCHED, SCHED_TS), rows.first, rows.end,
                                             time_add(time.ts, 1));
    int64_t unseen = interval_length(time);
    for (uint32_t row = next > rows.first ? next - 1 : next; row < rows.end; row++) {
        const int64_t ts = store_get(store, TABLE_SCHED, SCHED_TS, row);
        if (ts >= time.end_ts)
            break;
        const struct interval stint = {
            ts, row_end_ts(store, TABLE_SCHED, row, ts, store_get(store, TABLE_SCHED, SCHED_DUR, row))};
        const int64_t dur = MIN(interval_length(interval_intersect(stint, time)), unseen);
        if (dur)
            ranking_add(runners, key, store_get_row(store, TABLE_SCHED, SCHED_UTID, row), dur, row);
        unseen -= dur;
    }
    if (unseen)
        ranking_add(runners, key, NO_ROW, unseen, NO_ROW);
}

static void count_runner(struct rivals *rivals, const struct ranking_row *runner) {
    if (runner->subkey == NO_ROW) {
        rivals->outside_dur = runner->weight;
    } else if (runner->subkey == 0) {
        rivals->idle_dur = runner->weight;
    } else {
        rivals->others_dur = time_add(rivals->others_dur, MIN(rivals->dur, runner->weight));
        if (runner->weight > rivals->dur) {
            rivals->utid = (uint32_t)runner->subkey;
            rivals->dur = runner->weight;
        }
    }
}

void rivals_sum(const struct store *store, const struct ranking *runners,
                struct rivals *(*rivals_of)(void *context, uint64_t key), void *context) {
    for (size_t i = 0; i < runners->rows.count; i++)
        count_runner(rivals_of(context, runners->rows.items[i].key), &runners->rows.items[i]);
    for (size_t i = 0; i < runners->rows.count; i++) {
        const struct ranking_row *runner = &runners->rows.items[i];
        struct rivals *rivals = rivals_of(context, runner->key);
        const int64_t name = store_get(store, TABLE_THREAD, THREAD_NAME, (uint32_t)runner->subkey);
        if (runner->subkey && runner->subkey != rivals->utid && name != CELL_NULL &&
            name == store_get(store, TABLE_THREAD, THREAD_NAME, rivals->utid)) {
            rivals->namesakes++;
            rivals->namesakes_dur = time_add(rivals->namesakes_dur, runner->weight);
        }
    }
}
