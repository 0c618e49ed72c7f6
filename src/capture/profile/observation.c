/* Keeps an address space for each process and a history of sleeps for each thread. When memory runs out, a
 * sample only goes without its names. */
#include "capture/profile/observation.h"

#include "capture/id_table.h"
#include "wire/kernel.h"

/* How long an unseen sleep waits for an example. */
#define SETTLE_AFTER_NS (500 * NS_PER_MS)

struct observed_process {
    int32_t pid;
    struct address_space *space;
    struct buffer command_line;
    int64_t command_ts;
};

struct observer {
    struct kernel_writer blocks;
    struct symbols *symbols;
    struct profile_writer *writer;
    struct id_table processes, histories;
    struct unwound_stack stack;
    int64_t next_settling_ns;
    struct profile_totals totals;
};

static struct observed_process *process_of(struct observer *observer, int32_t pid) {
    struct observed_process *process = id_table_add(&observer->processes, pid, sizeof *process);
    if (process)
        process->pid = pid;
    return process;
}

static struct address_space *space_of(struct observer *observer, int32_t pid) {
    struct observed_process *process = process_of(observer, pid);
    if (process && !process->space)
        process->space = address_space_create(observer->symbols, pid, PROCESS_LIVE);
    return process ? process->space : NULL;
}

static struct wait_history *history_of(struct observer *observer, const struct observation *observation) {
    struct wait_history *history = id_table_add(&observer->histories, observation->tid, sizeof *history);
    if (history) {
        history->pid = observation->pid;
        history->tid = observation->tid;
    }
    return history;
}

static void end_thread(struct observer *observer, int32_t tid) {
    struct wait_history *history = id_table_find(&observer->histories, tid);
    if (!history)
        return;
    wait_history_settle(history, observer->writer, INT64_MAX);
    wait_history_free(history);
    id_table_remove(&observer->histories, tid);
}

static void describe_again(struct observer *observer, const struct observed_process *process) {
    if (process->command_line.length)
        profile_writer_command(observer->writer, process->command_ts, process->pid,
                               buffer_text(&process->command_line));
}

static void end_process(struct observer *observer, int32_t pid) {
    struct observed_process *process = id_table_find(&observer->processes, pid);
    if (!process)
        return;
    if (observer->blocks.ring->policy == POLICY_RING) /* So that it lasts as long as its last samples. */
        describe_again(observer, process);
    address_space_destroy(process->space);
    buffer_free(&process->command_line);
    id_table_remove(&observer->processes, pid);
}

/* `parent` is NULL for an exec. */
static void replace_space(struct observer *observer, int32_t pid, const struct observed_process *parent) {
    struct observed_process *process = process_of(observer, pid);
    end_thread(observer, pid);
    if (!process || process == parent)
        return;
    address_space_destroy(process->space);
    process->space = parent && parent->space ? address_space_copy(parent->space, pid) : NULL;
}

static void take_mapping(struct observer *observer, const struct observation *observation) {
    struct address_space *space = space_of(observer, observation->pid);
    struct code_mapping mapping = observation->mapping;
    mapping.path = observation->text.data;
    mapping.build_id = NULL;
    if (space)
        (void)address_space_map(space, &mapping);
}

static void take_command(struct observer *observer, const struct observation *observation) {
    struct observed_process *process = id_table_find(&observer->processes, observation->pid);
    profile_writer_command(observer->writer, observation->ts, observation->pid, observation->text);
    if (!process)
        return;
    process->command_ts = observation->ts;
    process->command_line.length = 0;
    buffer_add_text(&process->command_line, observation->text);
}

static void take_sample(struct observer *observer, const struct observation *observation,
                        enum profile_sample_kind kind) {
    struct written_sample sample = {
        kind, observation->pid, observation->tid, observation->cpu, observation->ts, observation->value, 0,
        0};
    if (observation->stack) {
        const bool has_program = observation->stack->has_registers;
        stack_unwind(&observer->stack, observation->stack, observer->symbols,
                     has_program ? space_of(observer, observation->pid) : NULL);
        sample.callsite = stack_write(&observer->stack, observer->writer);
    } else if (observation->label) {
        sample.callsite = profile_writer_label(observer->writer, observation->label);
    }
    if (kind == PROFILE_CRASH)
        sample.args = crash_cause_write(&observation->crash, observer->writer);
    observer->totals.cpu_samples += kind == PROFILE_CPU;
    profile_writer_sample(observer->writer, &sample);
}

static void take_blocked(struct observer *observer, const struct observation *observation) {
    struct wait_history *history = history_of(observer, observation);
    struct address_space *space = space_of(observer, observation->pid);
    if (!history)
        return;
    struct seen_sleep *seen = &history->latest;
    stack_unwind(&seen->stack, observation->stack ? observation->stack : &(struct stack_copy){0},
                 observer->symbols, space);
    seen->cause = *observation->cause;
    seen->args[0] = seen->args[1] = 0;
    wait_cause_name_address(&seen->cause, space);
}

static void take_wait(struct observer *observer, const struct observation *observation) {
    struct wait_history *history = history_of(observer, observation);
    if (!history)
        return;
    observer->totals.waits += !history->is_open;
    wait_history_add(history, observer->writer, (struct sleep){observation->ts, observation->value},
                     observation->sighting);
}

static void take_metadata(struct observer *observer, const struct observation *observation) {
    const struct profile_arg arg = {observation->label,
                                    observation->text.length ? PROFILE_ARG_STRING : PROFILE_ARG_INT,
                                    (uint64_t)observation->value, observation->text.data};
    profile_writer_metadata(observer->writer, &arg);
}

static void write_again(struct observer *observer) {
    for (size_t i = 0; i < observer->processes.entries.count; i++)
        describe_again(observer, id_table_at(&observer->processes, i));
    for (size_t i = 0; i < observer->histories.entries.count; i++) {
        struct wait_history *history = id_table_at(&observer->histories, i);
        if (history->is_open)
            wait_history_add(history, observer->writer, history->latest.time, WAIT_OPEN);
    }
}

void observer_take(struct observer *observer, const struct observation *observation) {
    const int32_t pid = observation->pid;
    switch (observation->kind) {
    case OBSERVED_FORK:
        replace_space(observer, pid, id_table_find(&observer->processes, observation->parent_pid));
        break;
    case OBSERVED_START:
        profile_writer_start(observer->writer, observation->ts, pid);
        break;
    case OBSERVED_EXEC:
        replace_space(observer, pid, NULL);
        break;
    case OBSERVED_MAPPING:
        take_mapping(observer, observation);
        break;
    case OBSERVED_THREAD_END:
        end_thread(observer, observation->tid);
        break;
    case OBSERVED_PROCESS_END:
        end_process(observer, pid);
        break;
    case OBSERVED_COMMAND:
        take_command(observer, observation);
        break;
    case OBSERVED_EXIT_STATUS:
        profile_writer_exit(observer->writer, observation->ts, pid, (uint32_t)observation->value);
        break;
    case OBSERVED_CPU:
        take_sample(observer, observation, PROFILE_CPU);
        break;
    case OBSERVED_RUNNABLE:
        take_sample(observer, observation, PROFILE_RUNNABLE);
        break;
    case OBSERVED_BLOCKED:
        take_blocked(observer, observation);
        break;
    case OBSERVED_WAIT:
        take_wait(observer, observation);
        break;
    case OBSERVED_CRASH:
        take_sample(observer, observation, PROFILE_CRASH);
        break;
    case OBSERVED_LOSS:
        observer->totals.samples_lost += (uint64_t)observation->value;
        profile_writer_count(observer->writer, PROFILE_SAMPLES_LOST, (uint64_t)observation->value);
        break;
    case OBSERVED_METADATA:
        take_metadata(observer, observation);
        break;
    case OBSERVED_RING_TURN:
        write_again(observer);
        break;
    }
}

void observer_flush(struct observer *observer, int64_t now_ns) {
    const bool settles = now_ns >= observer->next_settling_ns;
    if (settles)
        observer->next_settling_ns = now_ns + SETTLE_AFTER_NS / 2;
    for (size_t i = 0; settles && i < observer->histories.entries.count; i++)
        wait_history_settle(id_table_at(&observer->histories, i), observer->writer, now_ns - SETTLE_AFTER_NS);
    profile_writer_flush(observer->writer);
}

struct observer *observer_create(const struct ring *ring) {
    struct observer *observer = mem_zeroed(1, sizeof *observer);
    if (!observer)
        return NULL;
    observer->blocks.ring = ring;
    observer->symbols = symbols_create(NULL);
    observer->writer =
        observer->symbols ? profile_writer_create(&observer->blocks, observer->symbols, false) : NULL;
    if (observer->writer)
        return observer;
    symbols_destroy(observer->symbols);
    mem_free(observer);
    return NULL;
}

struct profile_totals observer_finish(struct observer *observer) {
    while (observer->histories.entries.count > 0)
        end_thread(observer, vec_last(&observer->histories.entries)->id);
    while (observer->processes.entries.count > 0)
        end_process(observer, vec_last(&observer->processes.entries)->id);
    profile_writer_flush(observer->writer);
    const struct profile_totals totals = observer->totals;
    id_table_free(&observer->histories);
    id_table_free(&observer->processes);
    vec_free(&observer->stack.frames);
    profile_writer_destroy(observer->writer);
    symbols_destroy(observer->symbols);
    mem_free(observer);
    return totals;
}
