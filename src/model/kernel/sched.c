/* Follows what each CPU runs and what each thread waits for. A stint on a CPU gives both a row of sched and
 * a "Running" row of thread_state, so the two tables agree. Rows wait in a sorter for each CPU and each
 * thread, because the tables keep the rows of each together. */
#include "model/kernel/sched.h"

#include <stdlib.h>

#define NOBODY ((struct sched_waker){NO_ROW, WAKER_EITHER})

/* In the sorters, an event's value is the row's dur, and its label the state. The rest depends on the row:
 *
 *                          args                        extra                       label, above the state
 *     a stint on a CPU     the utid                    the priority
 *     running                                          the CPU's number
 *     runnable             the waker's utid plus one                               the waker's context
 *     any other state      the blocked function        io_wait
 */
#define STATE_BITS 16

struct sched_thread {
    uint32_t state; /* Of sched_state.h. */
    uint32_t cpu;   /* While it runs: an index into `cpus`. */
    int64_t since;
    uint32_t order;
    struct sched_waker waker;     /* While it is runnable. */
    struct blocked_reason reason; /* While it sleeps. */
    /* A wake-up that began while the thread was still on its way off the CPU. */
    bool woken_early;
    struct sched_waker early_waker;
    struct sorter rows;
};

struct sched_cpu *sched_cpu(struct sched *sched, uint32_t number) {
    uint32_t *recent = &sched->recent_cpus[number % COUNT_OF(sched->recent_cpus)];
    if (UNLIKELY(*recent >= sched->cpus.count || sched->cpus.items[*recent].number != number))
        *recent = map_get(&sched->cpu_ids, number, 0);
    if (LIKELY(*recent != MAP_ABSENT))
        return &sched->cpus.items[*recent];
    const struct sched_cpu cpu = {
        .number = number, .utid = NO_ROW, .last_ts = CELL_NULL, .rows.arena = &sched->model->staging};
    const bool ok =
        vec_push(&sched->cpus, cpu) && map_put(&sched->cpu_ids, number, 0, (uint32_t)sched->cpus.count - 1);
    return model_require(sched->model, ok) ? vec_last(&sched->cpus) : NULL;
}

/* NULL for the idle thread, which has no states, and after a failure. */
static struct sched_thread *thread_of(struct sched *sched, uint32_t utid) {
    if (utid == IDLE_UTID || utid == NO_ROW || utid < sched->first_utid)
        return NULL;
    const size_t index = utid - sched->first_utid;
    while (UNLIKELY(!sched->threads.items || index >= sched->threads.count)) {
        const struct sched_thread thread = {.state = SCHED_STATE_UNKNOWN,
                                            .rows.arena = &sched->model->staging};
        if (!model_require(sched->model, vec_push(&sched->threads, thread)))
            return NULL;
    }
    return &sched->threads.items[index];
}

static void add_row(struct sched *sched, struct sorter *rows, struct event row) {
    if (UNLIKELY(!sorter_add(rows, row)))
        model_require(sched->model, false);
}

static uint32_t next_order(struct sched *sched) {
    return sched->next_order++;
}

static bool is_waiting(const struct sched_thread *thread) {
    return thread->state != SCHED_STATE_RUNNING && thread->state != SCHED_STATE_UNKNOWN;
}

static bool runs_on(const struct sched *sched, const struct sched_thread *thread,
                    const struct sched_cpu *cpu) {
    return thread->state == SCHED_STATE_RUNNING && &sched->cpus.items[thread->cpu] == cpu;
}

static void begin_state(struct sched *sched, struct sched_thread *thread, int64_t ts, uint32_t state,
                        struct sched_waker waker) {
    thread->state = state;
    thread->since = ts;
    thread->order = next_order(sched);
    thread->waker = waker;
    thread->reason = (struct blocked_reason){0};
}

/* Ends the thread's time off the CPU, if it is off it. */
static void end_wait(struct sched *sched, struct sched_thread *thread, int64_t dur) {
    if (!is_waiting(thread))
        return;
    struct event row = {thread->since,         dur, thread->order, thread->state, thread->reason.function,
                        thread->reason.io_wait};
    if (sched_state_is_runnable(thread->state)) {
        row.label |= (uint32_t)thread->waker.context << STATE_BITS;
        row.args = thread->waker.utid + 1;
    }
    add_row(sched, &thread->rows, row);
}

static void end_stint(struct sched *sched, struct sched_cpu *cpu, int64_t dur, uint32_t end_state) {
    add_row(sched, &cpu->rows,
            (struct event){cpu->since, dur, cpu->order, end_state, cpu->utid, (uint32_t)cpu->priority});
    struct sched_thread *thread = thread_of(sched, cpu->utid);
    cpu->utid = NO_ROW;
    if (!thread)
        return;
    add_row(sched, &thread->rows,
            (struct event){cpu->since, dur, cpu->order, SCHED_STATE_RUNNING, 0, cpu->number});
    if (runs_on(sched, thread, cpu))
        thread->state = SCHED_STATE_UNKNOWN;
}

static void abandon_stint(struct sched *sched, struct sched_cpu *cpu) {
    model_count(sched->model, STAT_mismatched_sched_switch_tids, 1);
    end_stint(sched, cpu, 0, SCHED_STATE_UNKNOWN);
}

void sched_leave(struct sched *sched, struct sched_cpu *cpu, int64_t ts, uint32_t utid, uint32_t state) {
    if (utid == NO_ROW)
        return;
    struct sched_thread *thread = thread_of(sched, utid);
    if (LIKELY(cpu->utid == utid)) {
        /* The CPUs' clocks may differ enough for its arrival on the next CPU to come first. */
        const bool moved_on = thread && !runs_on(sched, thread, cpu);
        end_stint(sched, cpu, ts - cpu->since, state);
        if (moved_on)
            return;
    } else {
        if (cpu->utid != NO_ROW)
            abandon_stint(sched, cpu);
        if (thread)
            end_wait(sched, thread, 0); /* It got onto the CPU unseen. */
    }
    if (thread) {
        thread->woken_early &= !sched_state_is_runnable(state);
        begin_state(sched, thread, ts, state, NOBODY);
    }
}

static void make_runnable(struct sched *sched, struct sched_thread *thread, int64_t ts,
                          struct sched_waker waker) {
    thread->woken_early = false;
    end_wait(sched, thread, ts - thread->since);
    begin_state(sched, thread, ts, 0, waker);
}

void sched_enter(struct sched *sched, struct sched_cpu *cpu, int64_t ts, uint32_t utid, int32_t priority) {
    if (UNLIKELY(cpu->utid != NO_ROW))
        abandon_stint(sched, cpu);
    struct sched_thread *thread = thread_of(sched, utid);
    if (thread) {
        if (UNLIKELY(thread->woken_early) && is_waiting(thread) && !sched_state_is_runnable(thread->state))
            make_runnable(sched, thread, thread->since, thread->early_waker);
        thread->woken_early = false;
        end_wait(sched, thread, ts - thread->since);
        thread->state = SCHED_STATE_RUNNING;
        thread->cpu = (uint32_t)(cpu - sched->cpus.items);
    }
    cpu->utid = utid;
    cpu->since = ts;
    cpu->priority = priority;
    cpu->order = next_order(sched);
    cpu->partial = false;
}

void sched_wake(struct sched *sched, int64_t ts, uint32_t utid, struct sched_waker waker, bool completes) {
    struct sched_thread *thread = thread_of(sched, utid);
    if (!thread || sched_state_is_runnable(thread->state))
        return;
    if (thread->state == SCHED_STATE_RUNNING) {
        thread->woken_early = !completes && waker.utid != utid;
        thread->early_waker = waker;
        return;
    }
    make_runnable(sched, thread, ts, completes && thread->woken_early ? thread->early_waker : waker);
}

static uint32_t state_of_row(const struct event *row) {
    return row->label & ((1U << STATE_BITS) - 1);
}

static bool is_sleep(uint32_t state) {
    return state < SCHED_STATE_UNKNOWN && !sched_state_is_runnable(state);
}

/* A sorter's latest event can still be changed. */
static struct event *latest_row(struct sorter *rows) {
    return rows->open.count ? vec_last(&rows->open) : NULL;
}

void sched_explain_sleep(struct sched *sched, uint32_t utid, struct blocked_reason reason) {
    struct sched_thread *thread = thread_of(sched, utid);
    struct event *row = thread ? latest_row(&thread->rows) : NULL;
    if (thread && is_sleep(thread->state)) {
        thread->reason = reason;
    } else if (row && sched_state_is_runnable(thread->state) && is_sleep(state_of_row(row))) {
        row->args = reason.function;
        row->extra = reason.io_wait;
    }
}

void sched_displace(struct sched *sched, struct sched_cpu *cpu, int64_t ts, uint32_t utid, int32_t priority) {
    if (cpu->utid == utid)
        return;
    struct sched_cpu *earlier = sched_cpu_of(sched, utid);
    if (earlier)
        end_stint(sched, earlier, ts - earlier->since, SCHED_STATE_UNKNOWN);
    sched_leave(sched, cpu, ts, cpu->utid, SCHED_STATE_UNKNOWN);
    sched_enter(sched, cpu, ts, utid, priority);
}

void sched_change_state(struct sched *sched, int64_t ts, uint32_t utid, uint32_t state) {
    struct sched_thread *thread = thread_of(sched, utid);
    if (!thread || thread->state == state)
        return;
    if (thread->state == SCHED_STATE_RUNNING) {
        sched_leave(sched, &sched->cpus.items[thread->cpu], ts, utid, state);
        return;
    }
    if (thread->state == SCHED_STATE_UNKNOWN && thread->since == ts && thread->cpu < sched->cpus.count) {
        struct event *stint = latest_row(&sched->cpus.items[thread->cpu].rows);
        if (stint && stint->args == utid)
            stint->label = state;
    }
    end_wait(sched, thread, ts - thread->since);
    begin_state(sched, thread, ts, state, NOBODY);
}

struct sched_cpu *sched_cpu_of(struct sched *sched, uint32_t utid) {
    const struct sched_thread *thread = thread_of(sched, utid);
    return thread && thread->state == SCHED_STATE_RUNNING ? &sched->cpus.items[thread->cpu] : NULL;
}

void sched_lose(struct sched *sched, struct sched_cpu *cpu, int64_t ts) {
    if (cpu->utid != NO_ROW)
        end_stint(sched, cpu, MAX(0, cpu->last_ts - cpu->since), SCHED_STATE_UNKNOWN);
    struct sched_gap gap = {cpu->last_ts == CELL_NULL ? INT64_MIN : cpu->last_ts, ts};
    for (; sched->gaps.count && vec_last(&sched->gaps)->to_ts >= gap.from_ts; sched->gaps.count--)
        gap.from_ts = MIN(gap.from_ts, vec_last(&sched->gaps)->from_ts);
    model_require(sched->model, vec_push(&sched->gaps, gap));
}

void sched_add_state(struct sched *sched, struct sched_cpu *cpu, int64_t ts, int64_t dur, uint32_t utid,
                     uint32_t state, struct blocked_reason reason) {
    struct sched_thread *thread = thread_of(sched, utid);
    if (!thread)
        return;
    const uint32_t order = next_order(sched);
    struct event row = {ts, dur, order, state, 0, 0};
    if (state == SCHED_STATE_RUNNING) {
        row.extra = cpu ? cpu->number : CPU_UNKNOWN;
    } else if (is_sleep(state)) {
        row.args = reason.function;
        row.extra = reason.io_wait;
    }
    add_row(sched, &thread->rows, row);
    if (cpu)
        add_row(sched, &cpu->rows,
                (struct event){ts, dur, order, SCHED_STATE_UNKNOWN, utid, (uint32_t)PRIORITY_UNKNOWN});
}

/* ---- Writing the tables ---- */

struct row_writer {
    struct sched *sched;
    struct table_writer *table;
    int64_t shift_ns;
    uint32_t owner; /* The ucpu or the utid. */
    bool has_pending;
    struct event pending; /* A thread's row, held until the next shows where it must end. */
    struct {
        uint32_t state, name;
    } recent_names[13];
};

static uint32_t intern_state_name(struct sched *sched, uint32_t state) {
    char letters[STATE_NAME_BYTES];
    return model_string(sched->model, sched_state_name(state, letters));
}

static uint32_t state_name(struct row_writer *writer, uint32_t state) {
    const size_t slot = state % COUNT_OF(writer->recent_names);
    if (writer->recent_names[slot].state != state || writer->recent_names[slot].name == STRING_NONE) {
        writer->recent_names[slot].state = state;
        writer->recent_names[slot].name = intern_state_name(writer->sched, state);
    }
    return writer->recent_names[slot].name;
}

static bool write_stints(void *context, const struct event *rows, size_t count) {
    struct row_writer *writer = context;
    for (const struct event *row = rows; row < rows + count; row++) {
        const int32_t priority = (int32_t)row->extra;
        const int64_t cells[SCHED_STORED] = {
            [SCHED_TS] = row->ts + writer->shift_ns,
            [SCHED_DUR] = row->value,
            [SCHED_UCPU] = writer->owner,
            [SCHED_UTID] = row->args,
            [SCHED_END_STATE] = state_name(writer, row->label),
            [SCHED_PRIORITY] = priority == PRIORITY_UNKNOWN ? CELL_NULL : priority,
        };
        table_writer_add(writer->table, cells);
    }
    return true;
}

/* How long a thread is known to have waited. It may have run unseen in any gap, so a wait stops at the first
 * one that it meets. */
static int64_t proved_wait(const struct sched *sched, const struct event *row) {
    size_t low = 0, high = sched->gaps.count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (sched->gaps.items[middle].to_ts <= row->ts)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == sched->gaps.count || sched_state_is_dead(state_of_row(row)))
        return row->value;
    const int64_t until_gap = MAX(sched->gaps.items[low].from_ts, row->ts) - row->ts;
    return row->value < 0 ? until_gap : MIN(row->value, until_gap);
}

static void write_state(struct row_writer *writer, const struct event *row) {
    const uint32_t state = state_of_row(row), context = row->label >> STATE_BITS;
    const bool running = state == SCHED_STATE_RUNNING, asleep = is_sleep(state);
    const bool woken = sched_state_is_runnable(state) && row->args;
    const int64_t cells[STATE_STORED] = {
        [STATE_TS] = row->ts + writer->shift_ns,
        [STATE_DUR] = running || !writer->sched->gaps.count ? row->value : proved_wait(writer->sched, row),
        [STATE_UTID] = writer->owner,
        [STATE_STATE] = state_name(writer, state),
        [STATE_CPU] = running && row->extra != CPU_UNKNOWN ? (int64_t)row->extra : CELL_NULL,
        [STATE_WAKER_UTID] = woken ? (int64_t)row->args - 1 : CELL_NULL,
        [STATE_IRQ_CONTEXT] = woken && context != WAKER_EITHER ? (int64_t)context : CELL_NULL,
        [STATE_IO_WAIT] = asleep && row->extra != IO_WAIT_UNKNOWN ? row->extra == IO_WAIT_YES : CELL_NULL,
        [STATE_BLOCKED_FUNCTION] = asleep ? row->args : STRING_NONE,
    };
    table_writer_add(writer->table, cells);
}

static bool write_states(void *context, const struct event *rows, size_t count) {
    struct row_writer *writer = context;
    for (const struct event *row = rows; row < rows + count; row++) {
        if (writer->has_pending) {
            writer->pending.value = MIN(MAX(writer->pending.value, 0), row->ts - writer->pending.ts);
            write_state(writer, &writer->pending);
        }
        writer->pending = *row;
        writer->has_pending = true;
    }
    return true;
}

static void end_open_rows(struct sched *sched) {
    for (size_t i = 0; i < sched->cpus.count; i++) {
        struct sched_cpu *cpu = &sched->cpus.items[i];
        const struct sched_thread *thread = thread_of(sched, cpu->utid);
        if (thread && !runs_on(sched, thread, cpu))
            abandon_stint(sched, cpu);
        else if (cpu->utid != NO_ROW)
            end_stint(sched, cpu, -1, SCHED_STATE_UNKNOWN);
    }
    for (size_t i = 0; i < sched->threads.count; i++)
        end_wait(sched, &sched->threads.items[i], -1);
}

static int compare_cpus(const void *left, const void *right) {
    const struct sched_cpu *a = left, *b = right;
    return (a->number > b->number) - (a->number < b->number);
}

static void write_cpus(struct sched *sched, int64_t shift_ns) {
    struct model *model = sched->model;
    struct table_writer *cpus = model_writer(model, TABLE_CPU);
    struct row_writer writer = {
        .sched = sched, .table = model_writer(model, TABLE_SCHED), .shift_ns = shift_ns};
    qsort(sched->cpus.items, sched->cpus.count, sizeof *sched->cpus.items, compare_cpus);
    for (size_t i = 0; i < sched->cpus.count; i++) {
        struct sched_cpu *cpu = &sched->cpus.items[i];
        const int64_t cells[CPU_STORED] = {
            [CPU_CPU] = cpu->number,
            [CPU_FILE_ID] = model_file_id(model),
            [CPU_FIRST_ROW] = writer.table->rows,
            [CPU_ROW_COUNT] = (int64_t)cpu->rows.count,
        };
        writer.owner = cpus->rows;
        table_writer_add(cpus, cells);
        model_require(model, sorter_drain(&cpu->rows, write_stints, &writer));
    }
}

static void write_threads(struct sched *sched, int64_t shift_ns) {
    struct model *model = sched->model;
    struct row_writer writer = {
        .sched = sched, .table = model_writer(model, TABLE_THREAD_STATE), .shift_ns = shift_ns};
    for (size_t i = 0; i < sched->threads.count; i++) {
        const uint32_t first = writer.table->rows;
        writer.owner = sched->first_utid + (uint32_t)i;
        writer.has_pending = false;
        model_require(model, sorter_drain(&sched->threads.items[i].rows, write_states, &writer));
        if (!writer.has_pending)
            continue;
        write_state(&writer, &writer.pending);
        thread_at(model, writer.owner)->first_state = first;
        thread_at(model, writer.owner)->state_count = writer.table->rows - first;
    }
}

void sched_write(struct sched *sched, int64_t shift_ns) {
    end_open_rows(sched);
    if (sched->cpus.count)
        write_cpus(sched, shift_ns);
    write_threads(sched, shift_ns);
}

void sched_free(struct sched *sched) {
    for (size_t i = 0; i < sched->cpus.count; i++)
        sorter_free(&sched->cpus.items[i].rows);
    for (size_t i = 0; i < sched->threads.count; i++)
        sorter_free(&sched->threads.items[i].rows);
    vec_free(&sched->cpus);
    vec_free(&sched->threads);
    vec_free(&sched->gaps);
    map_free(&sched->cpu_ids);
}
