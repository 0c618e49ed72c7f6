/* Samples, as StackSample packets: the one kind of packet that has a weight and says what it counts. Perfetto
 * takes each sequence for one profiler's, so each kind of sample gets a sequence of its own. */
#include "analysis/samples.h"

#include "export/perfetto/writer.h"
#include "formats/perfetto_stacks.h"

static struct text kind_of(const struct store *store, uint32_t series) {
    return store_text(store, TABLE_SAMPLE_SERIES, SAMPLE_SERIES_KIND, series);
}

/* Perfetto sums up as its CPU profile every sequence that counts in its own nanoseconds, or in no unit. So
 * only the kind that is the CPU profile may do that, and the others spell their unit out. */
static void add_unit(struct buffer *out, struct text unit, bool is_cpu_profile) {
    if (is_cpu_profile && text_equal(unit, TEXT("nanoseconds")))
        proto_add_varint(out, PB_MEASURE_UNIT, PB_MEASURE_NANOSECONDS);
    else if (text_equal(unit, TEXT("bytes")))
        proto_add_varint(out, PB_MEASURE_UNIT, PB_MEASURE_BYTES);
    else if (!is_cpu_profile || !text_equal(unit, TEXT("count")))
        proto_add_text(out, PB_MEASURE_UNIT_TEXT, unit);
}

/* The iid of its descriptors is the series plus 1. */
static void describe_series(const struct perfetto_writer *writer, uint32_t series, uint32_t utid,
                            bool is_cpu_profile) {
    struct open_entry open = entry_begin(writer, PB_INTERNED_COUNTER_DESCRIPTORS, series);
    proto_add_text(writer->out, PB_MEASURE_NAME, kind_of(writer->store, series));
    add_unit(writer->out, store_text(writer->store, TABLE_SAMPLE_SERIES, SAMPLE_SERIES_UNIT, series),
             is_cpu_profile);
    entry_end(writer, open);
    if (utid == NO_ROW)
        return;
    open = entry_begin(writer, PB_INTERNED_TASK_CONTEXTS, series);
    add_unless_null(writer->out, PB_TASK_CONTEXT_PID, writer->numbers.thread_pids[utid]);
    proto_add_varint(writer->out, PB_TASK_CONTEXT_TID, (uint64_t)writer->numbers.tids[utid]);
    entry_end(writer, open);
}

static void write_sample(struct stack_writer *stacks, uint32_t row, uint32_t series, bool has_thread) {
    const struct perfetto_writer *writer = stacks->writer;
    const struct store *store = writer->store;
    struct buffer *out = writer->out;
    const int64_t ts = store_get(store, TABLE_SAMPLE, SAMPLE_TS, row),
                  cpu = store_get(store, TABLE_SAMPLE, SAMPLE_CPU, row);
    const uint32_t callsite = job_reference(store, TABLE_SAMPLE, SAMPLE_CALLSITE_ID, row, TABLE_CALLSITE);
    stack_writer_intern(stacks, callsite);
    const size_t packet = packet_begin(writer);
    proto_add_varint(out, PB_PACKET_SEQUENCE_FLAGS, PB_SEQUENCE_NEEDS_STATE);
    if (ts != CELL_NULL)
        proto_add_varint(out, PB_PACKET_TIMESTAMP, written_time(writer, ts));
    const size_t sample = proto_begin(out, PB_PACKET_STACK_SAMPLE);
    if (has_thread)
        proto_add_varint(out, PB_STACK_TASK_IID, (uint64_t)series + 1);
    if (cpu != CELL_NULL) {
        const size_t execution = proto_begin(out, PB_STACK_EXECUTION);
        proto_add_varint(out, PB_EXECUTION_CPU,
                         numbers_cpu(&writer->numbers,
                                     store_get(store, TABLE_SAMPLE_SERIES, SAMPLE_SERIES_FILE_ID, series),
                                     cpu));
        proto_end(out, execution);
    }
    if (callsite != NO_ROW)
        proto_add_varint(out, PB_STACK_CALLSTACK_IID, (uint64_t)callsite + 1);
    proto_add_varint(out, PB_STACK_MEASURE_IID, (uint64_t)series + 1);
    proto_add_varint(out, PB_STACK_WEIGHT, (uint64_t)store_get(store, TABLE_SAMPLE, SAMPLE_WEIGHT, row));
    proto_end(out, sample);
    packet_end(writer, packet);
}

static void begin_sequence(const struct perfetto_writer *writer, struct text kind) {
    struct buffer *out = writer->out;
    const size_t packet = packet_begin(writer);
    proto_add_varint(out, PB_PACKET_SEQUENCE_FLAGS, PB_SEQUENCE_CLEARED);
    const size_t defaults = proto_begin(out, PB_PACKET_DEFAULTS);
    const size_t of_samples = proto_begin(out, PB_DEFAULTS_STACK_SAMPLE);
    proto_add_text(out, PB_STACK_DEFAULTS_SOURCE, kind);
    proto_end(out, of_samples);
    proto_end(out, defaults);
    packet_end(writer, packet);
}

/* Writes the samples of this series, and of the later ones of its kind. */
static bool write_kind(const struct perfetto_writer *writer, uint32_t first) {
    const struct store *store = writer->store;
    const struct text kind = kind_of(store, first);
    const bool is_cpu_profile = text_equal(kind, kind_of(store, samples_main_series(store))) &&
                                store_get(store, TABLE_SAMPLE_SERIES, SAMPLE_SERIES_MEASURES_CPU, first) == 1;
    struct stack_writer stacks = stack_writer_open(writer);
    begin_sequence(writer, kind);
    for (uint32_t series = first; series < store_rows(store, TABLE_SAMPLE_SERIES); series++) {
        if (!text_equal(kind_of(store, series), kind))
            continue;
        const uint32_t utid =
            job_reference(store, TABLE_SAMPLE_SERIES, SAMPLE_SERIES_UTID, series, TABLE_THREAD);
        const struct rows samples = store_series_samples(store, series);
        describe_series(writer, series, utid, is_cpu_profile);
        for (uint32_t row = samples.first; row < samples.end && output_ok(writer->job->output); row++)
            write_sample(&stacks, row, series, utid != NO_ROW);
    }
    return stack_writer_close(&stacks);
}

bool stack_samples_write(const struct perfetto_writer *writer) {
    const struct store *store = writer->store;
    struct perfetto_writer of_kind = *writer;
    bool ok = true;
    for (uint32_t series = 0; ok && series < store_rows(store, TABLE_SAMPLE_SERIES); series++) {
        if (job_keeps_series(writer->job, series) &&
            samples_find_series(store, kind_of(store, series)) == series) {
            of_kind.sequence++;
            ok = write_kind(&of_kind, series);
        }
    }
    job_lose_cells(writer->job, LOSS_sample_args, TABLE_SAMPLE, SAMPLE_ARG_SET_ID);
    return ok;
}
