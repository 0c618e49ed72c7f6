#include "import/perf/events.h"

struct perf_event_importer *perf_events_create(struct perf_description *description) {
    struct perf_event_importer *events = mem_zeroed(1, sizeof *events);
    if (!model_require(description->model, events != NULL))
        return NULL;
    events->description = events->stacks.description = description;
    events->threads.model = description->model;
    events->stacks.frames.space = events->stacks.callsites.space = model_space(description->model);
    return events;
}

void perf_events_finish(struct perf_event_importer *events) {
    if (!events)
        return;
    /* Newer versions of perf end with the total of what the kernel has reported lost along the way. */
    const uint64_t lost = MIN(MAX(events->lost_records, events->lost_samples), INT32_MAX);
    model_count(events->description->model, STAT_perf_record_lost, (int64_t)lost);
    perf_threads_finish(&events->threads);
    perf_stacks_free(&events->stacks);
    map_free(&events->early_names);
    map_free(&events->count_ids);
    vec_free(&events->counts);
    mem_free(events);
}

static struct perf_origin origin_of(struct perf_event_importer *events, const struct perf_record *record) {
    const uint32_t name = map_get(&events->early_names, (uint64_t)record->tid, 0);
    return (struct perf_origin){record->has_time && record->time ? record->time : CELL_NULL, record->pid,
                                record->tid, record->cpu == PERF_NO_CPU ? CPU_UNKNOWN : record->cpu,
                                name == MAP_ABSENT ? STRING_NONE : name};
}

/* With `perf record -e '{a,b}:S'` one sample has the counts of a whole group. Each counter gets a sample of
 * how far it has advanced. */
static void add_group(struct perf_event_importer *events, const struct perf_counter *leader,
                      const struct perf_record *record, const struct perf_origin *origin, uint32_t callsite) {
    struct model *model = events->description->model;
    const uint64_t format = leader->layout.read_format;
    const struct perf_words words = record->sample.counts;
    const size_t times = (size_t)__builtin_popcountll(
        format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
    const bool is_group = format & PERF_FORMAT_GROUP;
    const size_t id_at = is_group ? 1 : 1 + times, words_each = id_at + 1 + !!(format & PERF_FORMAT_LOST);
    for (size_t at = is_group ? 1 + times : 0; at + words_each <= words.count; at += words_each) {
        const uint64_t count = perf_word_at(words, at), id = perf_word_at(words, at + id_at);
        struct perf_counter *counter = perf_counter_of_id(events->description, id);
        uint32_t *index =
            map_slot(&events->count_ids, id, leader->attributes.inherit ? (uint64_t)record->tid : 0);
        if (index && *index == MAP_ABSENT && vec_push(&events->counts, 0))
            *index = (uint32_t)events->counts.count - 1;
        if (!model_require(model, index && *index != MAP_ABSENT))
            return;
        const int64_t advance = (int64_t)(count - events->counts.items[*index]);
        events->counts.items[*index] = count;
        model_count(model, STAT_perf_record_damaged, !counter);
        if (counter && advance > 0)
            perf_threads_add_sample(&events->threads, origin,
                                    perf_counter_sample_type(events->description, counter), callsite,
                                    advance);
    }
}

/* A recording of some threads sees them leave a CPU but never sees them come back, so its sched_switch says
 * nothing of who ran when. */
static bool is_usable_tracepoint(const struct perf_description *description,
                                 const struct perf_counter *counter) {
    return description->tracepoints && !(description->follows_threads && counter->is_switch);
}

static void add_sample(struct perf_event_importer *events, struct perf_counter *counter,
                       const struct perf_record *record, int64_t offset) {
    struct perf_description *description = events->description;
    const struct perf_event_attr *attributes = &counter->attributes;
    const struct perf_origin origin = origin_of(events, record);
    const uint32_t callsite = perf_stacks_callsite(&events->stacks, counter, record);
    const uint64_t period = attributes->sample_type & PERF_SAMPLE_PERIOD ? record->sample.period
                            : attributes->freq                           ? 1
                                                                         : MAX(attributes->sample_period, 1);
    if (attributes->sample_type & PERF_SAMPLE_READ && attributes->read_format & PERF_FORMAT_ID)
        add_group(events, counter, record, &origin, callsite);
    else
        perf_threads_add_sample(&events->threads, &origin, perf_counter_sample_type(description, counter),
                                callsite, (int64_t)MIN(period, INT64_MAX));
    const bool is_read = attributes->type == PERF_TYPE_TRACEPOINT && record->sample.raw.length &&
                         origin.ts != CELL_NULL && is_usable_tracepoint(description, counter);
    if (is_read)
        raw_events_add(description->tracepoints, &(struct raw_event){origin.ts, origin.cpu, record->pid,
                                                                     record->sample.raw, .offset = offset});
    const uint64_t kept =
        PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN |
        PERF_SAMPLE_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD | PERF_SAMPLE_STREAM_ID |
        PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER | PERF_SAMPLE_IDENTIFIER |
        (is_read ? PERF_SAMPLE_RAW : 0) |
        (record->sample.address ? 0 : PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC); /* They are empty. */
    if (attributes->sample_type & ~kept)
        model_count(description->model, STAT_perf_field_skipped,
                    __builtin_popcountll(attributes->sample_type & ~kept));
}

static void add_name(struct perf_event_importer *events, const struct perf_record *record) {
    struct model *model = events->description->model;
    const uint32_t name = model_string(model, record->comm.name);
    if (record->comm.is_exec)
        perf_stacks_start_process(&events->stacks, record->pid, -1);
    map_remove(&events->early_names, (uint64_t)record->tid, 0);
    const struct perf_origin origin = origin_of(events, record);
    if (origin.ts == CELL_NULL)
        model_require(model, map_put(&events->early_names, (uint64_t)record->tid, 0, name));
    else if (record->comm.is_exec)
        kernel_exec(model, perf_site_of(model, &origin), record->tid, name);
    else
        kernel_rename(model, perf_site_of(model, &origin), name);
}

/* perf also makes up a fork, without a time, for each thread that it finds running. */
static void add_fork(struct perf_event_importer *events, const struct perf_record *record) {
    struct model *model = events->description->model;
    const struct perf_origin parent = origin_of(events, record);
    const bool is_process = record->child.pid != record->pid;
    if (parent.ts == CELL_NULL || record->misc & PERF_RECORD_MISC_FORK_EXEC)
        return;
    if (is_process)
        perf_stacks_start_process(&events->stacks, record->child.pid, record->pid);
    map_remove(&events->early_names, (uint64_t)record->child.tid, 0);
    kernel_fork(model, perf_site_of(model, &parent), is_process ? FORK_PROCESS : FORK_THREAD,
                kernel_ref(model, record->child.tid, record->child.pid, STRING_NONE));
}

/* A recording of whole CPUs has two records for each switch. The first names both threads. */
static void add_switch(struct perf_event_importer *events, const struct perf_record *record) {
    struct model *model = events->description->model;
    const struct perf_origin origin = origin_of(events, record);
    struct perf_record next = {.pid = record->context_switch.other_pid,
                               .tid = record->context_switch.other_tid};
    if (events->description->has_switch_tracepoint && !events->description->follows_threads)
        return; /* The tracepoint says the same, and more. */
    if (record->type == PERF_RECORD_SWITCH || origin.ts == CELL_NULL) {
        perf_threads_switch(&events->threads, &origin, record->context_switch.out,
                            record->context_switch.preempted);
    } else if (record->context_switch.out) {
        const struct perf_origin taker = origin_of(events, &next);
        kernel_switch(model, perf_site_of(model, &origin),
                      kernel_state_of_text(model, record->context_switch.preempted ? TEXT("R") : TEXT("S")),
                      perf_site_of(model, &taker).ref, PRIORITY_UNKNOWN);
    }
}

static void add_loss(struct perf_event_importer *events, const struct perf_record *record) {
    const struct perf_origin origin = origin_of(events, record);
    const bool has_switches = events->description->has_switch_tracepoint ||
                              events->description->counters.items[0].attributes.context_switch;
    if (has_switches && origin.ts != CELL_NULL)
        kernel_lost(events->description->model, origin.ts, origin.cpu, (int64_t)MIN(record->lost, INT32_MAX));
    events->lost_records += MIN(record->lost, INT32_MAX);
}

void perf_events_add(struct perf_event_importer *events, struct perf_counter *counter,
                     const struct perf_record *record, int64_t offset) {
    struct perf_origin origin;
    switch (record->type) {
    case PERF_RECORD_SAMPLE:
        add_sample(events, counter, record, offset);
        break;
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        perf_stacks_map(&events->stacks, record);
        break;
    case PERF_RECORD_COMM:
        add_name(events, record);
        break;
    case PERF_RECORD_FORK:
        add_fork(events, record);
        break;
    case PERF_RECORD_EXIT:
        origin = origin_of(events, record);
        if (origin.ts != CELL_NULL)
            perf_threads_exit(&events->threads, &origin);
        break;
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        add_switch(events, record);
        break;
    case PERF_RECORD_LOST:
        add_loss(events, record);
        break;
    case PERF_RECORD_LOST_SAMPLES:
        events->lost_samples += MIN(record->lost, INT32_MAX);
        break;
    default:
        model_count(events->description->model, STAT_perf_record_skipped, 1);
    }
}
