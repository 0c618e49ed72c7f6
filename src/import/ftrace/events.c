/* The name before an event's tid was looked up when the trace was printed, and may be a later one or none.
 * So it is only a guess, while the names in an event's fields are those of its time. */
#include "import/ftrace/events.h"

#include <stdio.h>

#include "base/decimal.h"
#include "import/ftrace/cursor.h"
#include "model/kernel/kernel.h"

#define CLONE_THREAD_FLAG 0x10000
#define SMALLEST_BUFFER_EVENTS 256
#define QUIET_CPU_RATIO 16
#define UNKEPT_WAKE_FIELDS 2 /* The priority and the target CPU. */
/* Earlier than this, in 2001, a clock_sync's wall time has been cut to 32 bits. */
#define PLAUSIBLE_REALTIME_NS ((int64_t)1000000000 * 1000000000)

static bool is_recent(const struct recent_ref *recent, struct named_tid thread, int64_t pid) {
    if (!thread.comm.data)
        return recent->ref && recent->tid == thread.tid && recent->pid == pid && !recent->length;
    return recent->tid == thread.tid && recent->pid == pid && recent->length == thread.comm.length + 1 &&
           memcmp(recent->comm, thread.comm.data, thread.comm.length) == 0;
}

static uint32_t ref_of(struct ftrace_events *events, struct named_tid thread, int64_t pid,
                       enum thread_role role) {
    if (thread.tid == 0)
        thread.comm = (struct text){0};
    struct recent_ref *recent = &events->refs[role][(uint64_t)thread.tid % RECENT_REFS];
    if (LIKELY(is_recent(recent, thread, pid)))
        return recent->ref;
    const uint32_t comm = model_string(events->model, thread.comm);
    const uint32_t made =
        (role == THREAD_ROLE_WRITER ? kernel_ref_guessed : kernel_ref)(events->model, thread.tid, pid, comm);
    if (thread.comm.length <= RECENT_COMM_BYTES) {
        *recent = (struct recent_ref){.tid = thread.tid, .pid = pid, .ref = made};
        if (thread.comm.data) {
            recent->length = (uint32_t)thread.comm.length + 1;
            memcpy(recent->comm, thread.comm.data, thread.comm.length);
        }
    }
    return made;
}

/* Lasts until the next call; NULL when memory runs out. */
static struct ftrace_cpu *cpu_of(struct ftrace_events *events, uint32_t number) {
    const uint32_t known = map_get(&events->cpu_ids, number, 0);
    if (LIKELY(known != MAP_ABSENT))
        return &events->cpus.items[known];
    const bool ok = vec_push(&events->cpus, (struct ftrace_cpu){.cpu = number, .first_ts = INT64_MAX}) &&
                    map_put(&events->cpu_ids, number, 0, (uint32_t)events->cpus.count - 1);
    return model_require(events->model, ok) ? vec_last(&events->cpus) : NULL;
}

static struct kernel_site writer_site(struct ftrace_events *events, const struct ftrace_line *line) {
    if (LIKELY(line->writer.tid >= 0))
        return (struct kernel_site){line->ts, line->cpu,
                                    ref_of(events, line->writer, line->writer_pid, THREAD_ROLE_WRITER)};
    struct ftrace_cpu *cpu = cpu_of(events, line->cpu);
    if (cpu && cpu->writer == REF_CURRENT)
        cpu->writer = kernel_ref_unsettled(events->model);
    return (struct kernel_site){line->ts, line->cpu, cpu ? cpu->writer : REF_CURRENT};
}

static uint32_t subject(struct ftrace_events *events, struct named_tid thread) {
    return ref_of(events, thread, PID_UNKNOWN, THREAD_ROLE_SUBJECT);
}

static uint32_t end_state(struct model *model, const struct ftrace_line *line) {
    const struct text state = line->state;
    if (!state.data)
        return kernel_state_of_bits(line->state_bits);
    struct cursor cursor = cursor_of(state);
    int64_t bits;
    return take_digits(&cursor, &bits) && cursor.at == cursor.end ? kernel_state_of_bits(bits)
                                                                  : kernel_state_of_text(model, state);
}

static void add_switch(struct ftrace_events *events, const struct ftrace_line *line) {
    struct model *model = events->model;
    const int64_t pid = line->first.tid == line->writer.tid ? line->writer_pid : PID_UNKNOWN;
    const struct kernel_site site = {line->ts, line->cpu,
                                     ref_of(events, line->first, pid, THREAD_ROLE_LEAVER)};
    const bool priority_fits = line->value > INT32_MIN && line->value <= INT32_MAX;
    kernel_switch(model, site, end_state(model, line), subject(events, line->second),
                  priority_fits ? (int32_t)line->value : PRIORITY_UNKNOWN);
}

/* atrace and Chrome write such markers. A parent_ts of 0 says that the trace is on that clock already. */
bool ftrace_line_syncs_clock(const struct ftrace_line *line, int64_t *ahead_ns) {
    struct cursor cursor = cursor_of(line->body);
    int64_t reading_ns;
    return line->kind == LINE_MARKER && take_text(&cursor, TEXT(CLOCK_SYNC_MARKER "parent_ts=")) &&
           decimal_to_scaled(cursor_rest(cursor), 9, &reading_ns) &&
           !__builtin_sub_overflow(reading_ns ? reading_ns : line->ts, line->ts, ahead_ns);
}

static void sync_clock(struct model *model, const struct ftrace_line *line) {
    struct cursor cursor = cursor_of(line->body);
    int64_t ns;
    if (ftrace_line_syncs_clock(line, &ns))
        model_sync_clock(model, TRACE_CLOCK_MONOTONIC, line->ts + ns, line->ts);
    else if (take_text(&cursor, TEXT(CLOCK_SYNC_MARKER "realtime_ts=")) &&
             decimal_to_scaled(cursor_rest(cursor), 6, &ns) && ns > PLAUSIBLE_REALTIME_NS)
        model_sync_clock(model, TRACE_CLOCK_REALTIME, ns, line->ts);
}

static void add_marker(struct ftrace_events *events, const struct ftrace_line *line) {
    if (UNLIKELY(text_starts_with(line->body, TEXT(CLOCK_SYNC_MARKER))))
        sync_clock(events->model, line);
    kernel_marker(events->model, writer_site(events, line), line->body);
}

static uint32_t key_of(struct ftrace_events *events, struct text name) {
    const size_t slot =
        (name.length * 31 + (size_t)(unsigned char)name.data[0] * 7 +
         (size_t)(unsigned char)name.data[name.length / 2] * 3 + (unsigned char)name.data[name.length - 1]) %
        RECENT_KEYS;
    struct recent_key *recent = &events->keys[slot];
    if (recent->name == STRING_NONE || !text_equal(model_string_text(events->model, recent->name), name)) {
        recent->name = model_string(events->model, name);
        recent->key = model_arg_key(events->model, recent->name);
    }
    return recent->key;
}

static bool read_arguments(struct ftrace_events *events, const struct ftrace_line *line) {
    if (!model_require(events->model, vec_reserve(&events->args, line->argument_count)))
        return false;
    for (uint32_t i = 0; i < line->argument_count; i++) {
        const struct argument *argument = &events->arguments[line->first_argument + i];
        events->args.items[i] = (struct arg){
            key_of(events, argument->key), argument->type,
            argument->type == ARG_STRING ? model_string(events->model, argument->text) : argument->bits};
    }
    events->args.count = line->argument_count;
    return true;
}

/* The function tracer's lines are "callee <-caller". */
static void add_other(struct ftrace_events *events, const struct ftrace_line *line) {
    struct model *model = events->model;
    if (events->typed_name) {
        kernel_tracepoint(model, writer_site(events, line), events->typed_name, events->args.items,
                          events->args.count);
        return;
    }
    struct cursor cursor = cursor_of(line->body);
    if (!take_text(&cursor, TEXT("<-"))) {
        if (read_arguments(events, line))
            kernel_tracepoint(model, writer_site(events, line), model_string(model, line->name),
                              events->args.items, events->args.count);
        return;
    }
    const struct arg args[] = {
        {model_arg_key(model, model_string(model, TEXT("ip"))), ARG_STRING, model_string(model, line->name)},
        {model_arg_key(model, model_string(model, TEXT("parent_ip"))), ARG_STRING,
         model_string(model, cursor_rest(cursor))},
    };
    kernel_event(model, writer_site(events, line), model_string(model, TEXT("function")),
                 model_arg_set(model, args, COUNT_OF(args)));
}

/* A row and no more, since its fields cannot be trusted to mean anything. */
static void add_bad_event(struct ftrace_events *events, const struct ftrace_line *line) {
    struct model *model = events->model;
    if (events->typed_name || read_arguments(events, line))
        kernel_event(model, writer_site(events, line), model_string(model, line->name),
                     model_arg_set(model, events->args.items, events->args.count));
}

/* These are rare, and say more than the tables of threads keep, so they are rows of ftrace_event too. */
static void add_life_event(struct ftrace_events *events, const struct ftrace_line *line) {
    struct model *model = events->model;
    const struct kernel_site nameless = {line->ts, line->cpu,
                                         kernel_ref(model, line->first.tid, PID_UNKNOWN, STRING_NONE)};
    if (line->kind == LINE_NEW_TASK || line->kind == LINE_FORK) {
        const enum fork_kind by_flags = line->value & CLONE_THREAD_FLAG ? FORK_THREAD : FORK_PROCESS;
        kernel_fork(model, writer_site(events, line), line->kind == LINE_FORK ? FORK_UNKNOWN : by_flags,
                    subject(events, line->first));
    } else if (line->kind == LINE_EXEC) {
        kernel_exec(model, nameless, line->value, model_string(model, line->first.comm));
    } else if (line->kind == LINE_RENAME) {
        kernel_rename(model, nameless, model_string(model, line->first.comm));
    } else if (line->kind == LINE_EXIT) {
        kernel_exit(model, (struct kernel_site){line->ts, line->cpu, subject(events, line->first)});
    } else {
        kernel_free(model, nameless);
    }
    add_other(events, line);
}

static void report_losses(struct ftrace_events *events, int64_t ts) {
    for (size_t i = 0; i < events->losses.count; i++)
        kernel_lost(events->model, ts, events->losses.items[i].cpu, events->losses.items[i].count);
    events->losses.count = 0;
}

static void extend_cpu(struct ftrace_events *events, const struct ftrace_line *line) {
    struct ftrace_cpu *cpu = cpu_of(events, line->cpu);
    if (cpu) {
        cpu->first_ts = MIN(cpu->first_ts, line->ts);
        cpu->event_count++;
    }
}

static void add_call(struct ftrace_events *events, const struct ftrace_line *line) {
    const struct kernel_site site = writer_site(events, line);
    const uint32_t name = model_string(events->model, line->name);
    if (line->kind != LINE_RETURN)
        kernel_call(events->model, site, line->depth, name);
    if (line->kind != LINE_CALL)
        kernel_return(events->model, site, line->depth, name, line->value);
}

/* The first change on a CPU also tells whose the lines before it were. */
static void change_task(struct ftrace_events *events, const struct ftrace_line *line) {
    struct ftrace_cpu *cpu = cpu_of(events, line->cpu);
    if (!cpu)
        return;
    if (!cpu->writer_is_settled)
        kernel_ref_settle(events->model, cpu->writer,
                          ref_of(events, line->first, PID_UNKNOWN, THREAD_ROLE_WRITER));
    cpu->writer = ref_of(events, line->second, PID_UNKNOWN, THREAD_ROLE_WRITER);
    cpu->writer_is_settled = true;
}

/* The text does not say which CPUs' buffers were overwritten. But they are all of one size, so a CPU with far
 * fewer events than another was only quiet. */
static void report_overwritten(struct ftrace_events *events) {
    uint64_t most = 0;
    for (size_t i = 0; i < events->cpus.count; i++)
        most = MAX(most, events->cpus.items[i].event_count);
    for (size_t i = 0; i < events->cpus.count; i++) {
        const struct ftrace_cpu *cpu = &events->cpus.items[i];
        if (most < SMALLEST_BUFFER_EVENTS || cpu->event_count * QUIET_CPU_RATIO >= most)
            kernel_overwritten_until(events->model, cpu->first_ts, cpu->cpu);
    }
}

static void add_event(struct ftrace_events *events, const struct ftrace_line *line, int64_t offset) {
    struct model *model = events->model;
    events->event_count++;
    if (UNLIKELY(line->timeless)) {
        model_count(model, STAT_function_graph_without_times, 1);
        if (line->kind < LINE_CALL || line->kind > LINE_LEAF)
            return;
    }
    events->last_ts = line->ts;
    if (UNLIKELY(events->overwritten))
        extend_cpu(events, line);
    if (UNLIKELY(line->has_unkept))
        model_count(model, STAT_kernel_field_skipped, 1);
    if (UNLIKELY(events->losses.count))
        report_losses(events, line->ts);
    if (UNLIKELY(line->unitless))
        model_warn(model, STAT_ftrace_time_without_unit, offset,
                   "the trace clock counts in no known unit; its counts are taken for nanoseconds");
    switch (line->kind) {
    case LINE_SWITCH:
        add_switch(events, line);
        break;
    case LINE_MARKER:
        add_marker(events, line);
        break;
    case LINE_WAKING:
    case LINE_WAKEUP:
        model_count(model, STAT_kernel_field_skipped, UNKEPT_WAKE_FIELDS);
        kernel_wake(model, writer_site(events, line),
                    (line->kind == LINE_WAKING ? WAKE_WAKING : WAKE_WAKEUP) |
                        (line->in_interrupt ? WAKE_IN_INTERRUPT : 0) |
                        (line->has_flags ? 0 : WAKE_CONTEXT_UNKNOWN),
                    subject(events, line->first));
        break;
    case LINE_CALL:
    case LINE_RETURN:
    case LINE_LEAF:
        add_call(events, line);
        break;
    case LINE_FREQUENCY:
    case LINE_IDLE:
        (line->kind == LINE_IDLE ? kernel_idle : kernel_frequency)(
            model, line->ts, (uint32_t)MIN(line->first.tid, UINT32_MAX), line->value);
        break;
    case LINE_BAD_FIELDS:
        model_warn(model, STAT_ftrace_bad_fields, offset, "the fields of %.*s are cut short or unreadable",
                   (int)line->name.length, line->name.data);
        add_bad_event(events, line);
        break;
    case LINE_OTHER:
        add_other(events, line);
        break;
    default:
        add_life_event(events, line);
    }
}

static void quote(char *destination, size_t capacity, struct text text) {
    struct cursor cursor = cursor_of(text);
    skip_blanks(&cursor);
    snprintf(destination, capacity, "%.*s", (int)MIN(cursor_rest(cursor).length, capacity), cursor.at);
}

void ftrace_events_add(struct ftrace_events *events, struct ftrace_line *line, int64_t offset) {
    if (LIKELY(ftrace_line_is_event(line))) {
        if (__builtin_add_overflow(line->ts, events->shift_ns, &line->ts))
            line->ts = INT64_MAX;
        add_event(events, line, offset);
    } else if (line->kind == LINE_BAD && events->bad_count++ == 0) {
        events->first_bad_offset = offset;
        quote(events->first_bad, sizeof events->first_bad, line->text);
    } else if (line->kind == LINE_STACK_FRAME) {
        model_count(events->model, STAT_ftrace_stack_skipped, 1);
    } else if (line->kind == LINE_LOST) {
        model_require(events->model,
                      vec_push(&events->losses, (struct pending_loss){line->cpu, line->value}));
    } else if (line->kind == LINE_OVERWRITTEN) {
        model_count(events->model, STAT_ftrace_overwritten, line->value ? line->value : !events->overwritten);
        events->overwritten = true;
    } else if (line->kind == LINE_TASK_CHANGE) {
        change_task(events, line);
    }
}

bool ftrace_events_finish(struct ftrace_events *events) {
    const bool is_ftrace = events->event_count || !events->bad_count;
    report_losses(events, events->last_ts);
    report_overwritten(events);
    if (is_ftrace && events->bad_count) {
        model_warn(events->model, STAT_ftrace_bad_line, events->first_bad_offset,
                   "not an ftrace event: \"%s\"", events->first_bad);
        model_count(events->model, STAT_ftrace_bad_line, (int64_t)events->bad_count - 1);
    }
    vec_free(&events->cpus);
    map_free(&events->cpu_ids);
    vec_free(&events->losses);
    vec_free(&events->args);
    return is_ftrace;
}
