/* Switches come from each CPU's rows, and wake-ups from each thread's states. */
#include "export/switches.h"

struct switch_walk {
    const struct export_numbers *numbers;
    const struct store *store;
    const struct switch_sink *sink;
    /* (ts, file): a state that a thread entered from a CPU, though no row has it there. */
    struct map departures;
    struct map departed; /* Those of them that a switch has told, by row. */
    bool failed;
};

static int64_t state_cell(const struct store *store, int column, uint32_t row) {
    return store_get(store, TABLE_THREAD_STATE, column, row);
}

static bool state_is(const struct store *store, uint32_t row, struct text state) {
    return text_equal(store_text(store, TABLE_THREAD_STATE, STATE_STATE, row), state);
}

static int64_t end_of(int64_t ts, int64_t dur) {
    return dur < 0 ? INT64_MAX : (int64_t)((uint64_t)ts + (uint64_t)dur);
}

/* Whether the thread was running until this state began. */
static bool follows_running(const struct store *store, struct rows rows, uint32_t row) {
    return row > rows.first && state_is(store, row - 1, TEXT("Running")) &&
           end_of(state_cell(store, STATE_TS, row - 1), state_cell(store, STATE_DUR, row - 1)) ==
               state_cell(store, STATE_TS, row);
}

static bool began_with_wake(const struct store *store, struct rows rows, uint32_t row) {
    return state_is(store, row, TEXT("R")) && !follows_running(store, rows, row);
}

static int64_t cpu_at(const struct store *store, uint32_t utid, int64_t ts) {
    const struct rows rows = store_thread_states(store, utid);
    const uint32_t next =
        column_lower_bound(store_column(store, TABLE_THREAD_STATE, STATE_TS), rows.first, rows.end, ts);
    const int64_t before = next > rows.first ? state_cell(store, STATE_CPU, next - 1) : CELL_NULL;
    return before == CELL_NULL && next < rows.end ? state_cell(store, STATE_CPU, next) : before;
}

/* Readers keep the order of events at one time only within a CPU. So a wake-up at the instant of the thread's
 * own switch goes on the CPU of that switch; any other, on the waker's. */
static int64_t cpu_of_wake(const struct store *store, struct rows rows, uint32_t row, uint32_t waker) {
    if (row > rows.first && state_cell(store, STATE_DUR, row - 1) == 0 &&
        follows_running(store, rows, row - 1))
        return state_cell(store, STATE_CPU, row - 2);
    if (row + 1 < rows.end && state_cell(store, STATE_DUR, row) == 0)
        return state_cell(store, STATE_CPU, row + 1);
    const uint32_t woken = store_get_row(store, TABLE_THREAD_STATE, STATE_UTID, row);
    return cpu_at(store, waker == NO_ROW || waker == IDLE_ROW ? woken : waker,
                  state_cell(store, STATE_TS, row));
}

/* A wake-up at the instant of a switch comes before it if the thread then ran at once, and else after. */
static void emit_wakes(const struct switch_walk *walk, bool instant) {
    const struct store *store = walk->store;
    const struct export_job *job = walk->numbers->job;
    for (uint32_t utid = 0; utid < store_rows(store, TABLE_THREAD) && output_ok(job->output); utid++) {
        const struct rows rows = store_thread_states(store, utid);
        const int64_t file = store_get(store, TABLE_THREAD, THREAD_FILE_ID, utid);
        for (uint32_t row = rows.first; row < rows.end; row++) {
            if ((state_cell(store, STATE_DUR, row) == 0) != instant || !began_with_wake(store, rows, row) ||
                map_get(&walk->departed, row, 0) != MAP_ABSENT)
                continue;
            const int64_t ts = state_cell(store, STATE_TS, row);
            const uint32_t waker =
                job_reference(store, TABLE_THREAD_STATE, STATE_WAKER_UTID, row, TABLE_THREAD);
            const int64_t cpu = cpu_of_wake(store, rows, row, waker);
            const bool in_interrupt = state_cell(store, STATE_IRQ_CONTEXT, row) == 1;
            job_lose(job, LOSS_interrupt_waker, in_interrupt);
            walk->sink->on_wake(walk->sink->context,
                                &(struct wake_event){end_of(ts, job->shift_ns),
                                                     numbers_cpu(walk->numbers, file, cpu), utid, waker,
                                                     in_interrupt});
        }
    }
}

static bool find_departures(struct switch_walk *walk) {
    const struct store *store = walk->store;
    for (uint32_t utid = 0; utid < store_rows(store, TABLE_THREAD); utid++) {
        const struct rows rows = store_thread_states(store, utid);
        const uint64_t file = (uint64_t)store_get(store, TABLE_THREAD, THREAD_FILE_ID, utid);
        for (uint32_t row = rows.first; row < rows.end; row++)
            if (!state_is(store, row, TEXT("Running")) && !follows_running(store, rows, row) &&
                state_cell(store, STATE_WAKER_UTID, row) == CELL_NULL &&
                !map_put(&walk->departures, (uint64_t)state_cell(store, STATE_TS, row), file, row))
                return false;
    }
    return true;
}

static void emit(const struct switch_walk *walk, struct switch_event event) {
    event.ts = end_of(event.ts, walk->numbers->job->shift_ns);
    if (event.from == IDLE_ROW && !event.state.data)
        event.state = TEXT("R");
    walk->sink->on_switch(walk->sink->context, &event);
}

static void emit_cpu(struct switch_walk *walk, uint32_t ucpu) {
    const struct store *store = walk->store;
    const struct export_job *job = walk->numbers->job;
    const struct rows rows = store_cpu_sched(store, ucpu);
    const int64_t file = store_get(store, TABLE_CPU, CPU_FILE_ID, ucpu);
    struct switch_event event = {
        .cpu = numbers_cpu(walk->numbers, file, store_get(store, TABLE_CPU, CPU_CPU, ucpu)),
        .from = IDLE_ROW};
    for (uint32_t row = rows.first; row < rows.end && output_ok(job->output); row++) {
        const uint32_t utid = job_reference(store, TABLE_SCHED, SCHED_UTID, row, TABLE_THREAD);
        event.ts = store_get(store, TABLE_SCHED, SCHED_TS, row);
        event.to = utid == NO_ROW ? IDLE_ROW : utid;
        event.priority = store_get(store, TABLE_SCHED, SCHED_PRIORITY, row);
        const uint32_t departure =
            row == rows.first ? map_get(&walk->departures, (uint64_t)event.ts, (uint64_t)file) : MAP_ABSENT;
        if (departure != MAP_ABSENT && (event.from = job_reference(store, TABLE_THREAD_STATE, STATE_UTID,
                                                                   departure, TABLE_THREAD)) != NO_ROW) {
            event.state = store_text(store, TABLE_THREAD_STATE, STATE_STATE, departure);
            map_remove(&walk->departures, (uint64_t)event.ts, (uint64_t)file);
            walk->failed |= !map_put(&walk->departed, departure, 0, 0);
        }
        event.from = event.from == NO_ROW ? IDLE_ROW : event.from;
        emit(walk, event);

        const int64_t end = end_of(event.ts, store_get(store, TABLE_SCHED, SCHED_DUR, row));
        const bool is_last = row + 1 == rows.end;
        event.from = event.to;
        event.state = store_text(store, TABLE_SCHED, SCHED_END_STATE, row);
        if (end != INT64_MAX && (is_last || end < store_get(store, TABLE_SCHED, SCHED_TS, row + 1))) {
            job_lose(job, LOSS_sched_gap, 1);
            if (event.from != IDLE_ROW)
                emit(walk,
                     (struct switch_event){end, event.cpu, event.from, IDLE_ROW, event.state, CELL_NULL});
            event = (struct switch_event){.cpu = event.cpu, .from = IDLE_ROW};
        }
    }
}

bool switches_rebuild(const struct export_numbers *numbers, const struct switch_sink *sink) {
    const struct store *store = numbers->job->store;
    struct switch_walk walk = {numbers, store, sink, {.space = store->space}, {.space = store->space}, false};
    const bool ok = find_departures(&walk);
    if (ok) {
        emit_wakes(&walk, true);
        for (uint32_t ucpu = 0; ucpu < store_rows(store, TABLE_CPU); ucpu++)
            emit_cpu(&walk, ucpu);
        emit_wakes(&walk, false);
    }
    map_free(&walk.departures);
    map_free(&walk.departed);
    return ok && !walk.failed;
}
