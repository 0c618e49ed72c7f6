/* Events go missing in three ways. The kernel overwrites them before the recorder reads them, which a
 * bundle's flag and the kernel's counts tell. The recorder's own ring overwrites its oldest bundles, so that
 * each CPU's stream begins at another time. Or the recorder loses packets in the middle. */
#include "import/perfetto/ftrace_losses.h"

#include "model/kernel/kernel.h"

/* The fields of FtraceStats and FtraceCpuStats. */
enum {
    STATS_PHASE = 1,
    STATS_CPUS = 2,
    STATS_ATRACE_ERRORS = 5,
    STATS_UNKNOWN_EVENTS = 6,
    STATS_FAILED_EVENTS = 7,
    STATS_PARSE_ERRORS = 9,
    STATS_FEATURE_ERROR = 13
};
enum {
    CPU_NUMBER = 1,
    CPU_OVERRUN = 3,
    CPU_COMMIT_OVERRUN = 4,
    CPU_DROPPED = 8
};
#define PHASE_START 1
#define QUOTED_BYTES 100

/* Lasts until the next call; NULL when memory runs out. */
static struct perfetto_ftrace_cpu *cpu_of(struct perfetto_reader *reader, uint64_t number) {
    uint32_t index = map_get(&reader->ftrace_cpu_ids, number, 0);
    if (index == MAP_ABSENT) {
        index = (uint32_t)reader->ftrace_cpus.count;
        if (!model_require(reader->model, vec_push(&reader->ftrace_cpus, (struct perfetto_ftrace_cpu){0}) &&
                                              map_put(&reader->ftrace_cpu_ids, number, 0, index)))
            return NULL;
    }
    return &reader->ftrace_cpus.items[index];
}

void ftrace_losses_add_bundle(struct perfetto_reader *reader, const struct bundle_extent *extent) {
    struct perfetto_ftrace_cpu *cpu = cpu_of(reader, extent->cpu);
    if (!cpu)
        return;
    if (!cpu->has_bundle && extent->has_previous_end)
        kernel_valid_from(reader->model, extent->previous_end_ts);
    const bool follows_on = extent->has_previous_end && extent->previous_end <= cpu->last_reading;
    const bool lacks_bundles =
        cpu->has_bundle && cpu->loss_count != reader->sequence->loss_count && !follows_on;
    cpu->has_bundle = true;
    if (extent->first_ts == INT64_MAX) {
        model_count(reader->model, STAT_kernel_events_lost, extent->lost_events);
        return;
    }
    /* Just before the first event, so that it is applied ahead of it. */
    if (extent->lost_events || lacks_bundles)
        kernel_lost(reader->model, wrapping_add(extent->first_ts, -1), extent->cpu, 0);
    cpu->loss_count = reader->sequence->loss_count;
    cpu->last_reading = extent->last_reading;
}

/* The kernel's counts run on from earlier traces, so only their growth since the start counts. */
static void read_cpu_stats(struct perfetto_reader *reader, struct text bytes, bool at_start) {
    struct proto_message stats;
    struct perfetto_ftrace_cpu *cpu;
    if (!reader_decode(reader, &stats, bytes) || !(cpu = cpu_of(reader, message_uint(&stats, CPU_NUMBER))))
        return;
    const uint64_t total = message_uint(&stats, CPU_OVERRUN) + message_uint(&stats, CPU_COMMIT_OVERRUN) +
                           message_uint(&stats, CPU_DROPPED);
    if (!at_start && total > cpu->overwritten) {
        model_warn(reader->model, STAT_ftrace_overwritten, reader->offset,
                   "the kernel's buffer for CPU %u overflowed while the trace was recorded",
                   (uint32_t)message_uint(&stats, CPU_NUMBER));
        model_count(reader->model, STAT_ftrace_overwritten,
                    (int64_t)MIN(total - cpu->overwritten, UINT32_MAX) - 1);
    }
    cpu->overwritten = total;
    reader_count_unread(reader, bytes,
                        FIELD_BIT(CPU_NUMBER) | FIELD_BIT(CPU_OVERRUN) | FIELD_BIT(CPU_COMMIT_OVERRUN) |
                            FIELD_BIT(CPU_DROPPED));
}

static bool is_setup_error(uint32_t number) {
    return number == STATS_ATRACE_ERRORS || number == STATS_UNKNOWN_EVENTS || number == STATS_FAILED_EVENTS ||
           number == STATS_FEATURE_ERROR;
}

void ftrace_losses_read_stats(struct perfetto_reader *reader, struct text stats) {
    struct proto_message header;
    if (!reader_decode(reader, &header, stats))
        return;
    const bool at_start = message_uint(&header, STATS_PHASE) == PHASE_START;
    struct proto_reader proto = proto_open(stats);
    for (struct proto_field field; proto_next(&proto, &field);) {
        if (field.number == STATS_CPUS)
            read_cpu_stats(reader, field.bytes, at_start);
        else if (field.number == STATS_PARSE_ERRORS)
            model_warn(reader->model, STAT_kernel_bad_record, reader->offset,
                       "the recorder could not parse some of the kernel's events");
        else if (is_setup_error(field.number) && field.bytes.length && at_start)
            model_warn(reader->model, STAT_kernel_setup_failed, reader->offset,
                       "the recorder could not turn on: %.*s", (int)MIN(field.bytes.length, QUOTED_BYTES),
                       field.bytes.data);
        else if (field.number != STATS_PHASE)
            reader_skip_fields(reader, 1);
    }
}
