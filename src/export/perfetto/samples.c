/* Stacks, as interned data, and samples, as StackSample packets: the one kind of packet that has a weight and
 * says what it counts. The iid of a mapping, a frame, a stack or a descriptor is its row plus 1, and so are
 * those of their strings. */
#include <ctype.h>

#include "base/vec.h"
#include "export/perfetto/writer.h"
#include "formats/perfetto_stacks.h"

/* A packet with one entry of interned data. */
struct open_entry {
    size_t packet, interned, entry;
};

static struct open_entry entry_begin(const struct perfetto_writer *writer, uint32_t field, uint32_t row) {
    struct open_entry open = {.packet = packet_begin(writer)};
    open.interned = proto_begin(writer->out, PB_PACKET_INTERNED_DATA);
    open.entry = proto_begin(writer->out, field);
    proto_add_varint(writer->out, PB_INTERNED_IID, (uint64_t)row + 1);
    return open;
}

static void entry_end(const struct perfetto_writer *writer, struct open_entry open) {
    proto_end(writer->out, open.entry);
    proto_end(writer->out, open.interned);
    packet_end(writer, open.packet);
}

static void intern_text(const struct perfetto_writer *writer, uint32_t field, uint32_t row,
                        struct text text) {
    const struct open_entry open = entry_begin(writer, field, row);
    proto_add_text(writer->out, PB_INTERNED_TEXT, text.data ? text : TEXT(""));
    entry_end(writer, open);
}

static int hex_value(char digit) {
    return isdigit((unsigned char)digit) ? digit - '0' : (digit | 0x20) - 'a' + 10;
}

/* One in hexadecimal is written as its bytes. */
static void intern_build_id(const struct perfetto_writer *writer, uint32_t row, struct text id) {
    const struct open_entry open = entry_begin(writer, PB_INTERNED_BUILD_IDS, row);
    const size_t start = proto_begin(writer->out, PB_INTERNED_TEXT);
    if (id.length % 2 || (id.length && strspn(id.data, "0123456789abcdefABCDEF") != id.length))
        buffer_add_text(writer->out, id);
    else
        for (size_t i = 0; i < id.length; i += 2)
            buffer_add_char(writer->out, (char)(hex_value(id.data[i]) << 4 | hex_value(id.data[i + 1])));
    proto_end(writer->out, start);
    entry_end(writer, open);
}

/* Perfetto wants a mapping for every frame, so one without a name follows the last row. */
static void write_mappings(const struct perfetto_writer *writer) {
    const struct store *store = writer->store;
    for (uint32_t row = 0; row <= store_rows(store, TABLE_MAPPING); row++) {
        intern_text(writer, PB_INTERNED_MAPPING_PATHS, row,
                    store_text(store, TABLE_MAPPING, MAPPING_NAME, row));
        intern_build_id(writer, row, store_text(store, TABLE_MAPPING, MAPPING_BUILD_ID, row));
        const struct open_entry open = entry_begin(writer, PB_INTERNED_MAPPINGS, row);
        proto_add_varint(writer->out, PB_MAPPING_BUILD_ID, (uint64_t)row + 1);
        proto_add_varint(writer->out, PB_MAPPING_PATH, (uint64_t)row + 1);
        entry_end(writer, open);
    }
}

static void add_unless_null(struct buffer *out, uint32_t field, int64_t cell) {
    if (cell != CELL_NULL)
        proto_add_varint(out, field, (uint64_t)cell);
}

static void write_frame(const struct perfetto_writer *writer, uint32_t row) {
    const struct store *store = writer->store;
    const struct text file = store_text(store, TABLE_FRAME, FRAME_SOURCE_FILE, row);
    const uint32_t mapping = job_reference(store, TABLE_FRAME, FRAME_MAPPING, row, TABLE_MAPPING);
    intern_text(writer, PB_INTERNED_FUNCTION_NAMES, row, store_text(store, TABLE_FRAME, FRAME_NAME, row));
    if (file.length)
        intern_text(writer, PB_INTERNED_SOURCE_PATHS, row, file);
    const struct open_entry open = entry_begin(writer, PB_INTERNED_FRAMES, row);
    proto_add_varint(writer->out, PB_FRAME_NAME, (uint64_t)row + 1);
    proto_add_varint(writer->out, PB_FRAME_MAPPING,
                     (uint64_t)MIN(mapping, store_rows(store, TABLE_MAPPING)) + 1);
    add_unless_null(writer->out, PB_FRAME_REL_PC, store_get(store, TABLE_FRAME, FRAME_REL_PC, row));
    add_unless_null(writer->out, PB_FRAME_SOURCE_PATH, file.length ? (int64_t)row + 1 : CELL_NULL);
    add_unless_null(writer->out, PB_FRAME_LINE, store_get(store, TABLE_FRAME, FRAME_SOURCE_LINE, row));
    entry_end(writer, open);
    job_lose(writer->job, LOSS_inlined, store_get(store, TABLE_FRAME, FRAME_INLINED, row) == 1);
}

/* Each stack lists all its frames, so only those that a row of this table has are written. */
static bool write_stacks_of(const struct perfetto_writer *writer, enum table_id table, int column,
                            bool *written) {
    const struct store *store = writer->store;
    VEC(uint32_t) frames = {.space = store->space};
    bool ok = true;
    for (uint32_t row = 0; row < store_rows(store, table) && ok; row++) {
        const uint32_t leaf = job_reference(store, table, column, row, TABLE_CALLSITE);
        if (leaf == NO_ROW || written[leaf])
            continue;
        written[leaf] = true;
        for (uint32_t site = leaf; site != NO_ROW && ok; site = store_callsite_parent(store, site))
            ok = vec_push(&frames, store_get_row(store, TABLE_CALLSITE, CALLSITE_FRAME_ID, site));
        const struct open_entry open = entry_begin(writer, PB_INTERNED_CALLSTACKS, leaf);
        while (frames.count)
            proto_add_varint(writer->out, PB_CALLSTACK_FRAMES, (uint64_t)frames.items[--frames.count] + 1);
        entry_end(writer, open);
    }
    vec_free(&frames);
    return ok;
}

bool interned_stacks_write(const struct perfetto_writer *writer) {
    if (!store_rows(writer->store, TABLE_CALLSITE))
        return true;
    write_mappings(writer);
    for (uint32_t row = 0; row < store_rows(writer->store, TABLE_FRAME); row++)
        write_frame(writer, row);
    bool *written = job_alloc_rows(writer->job, TABLE_CALLSITE, sizeof *written);
    const bool ok = written && write_stacks_of(writer, TABLE_SAMPLE, SAMPLE_CALLSITE_ID, written) &&
                    write_stacks_of(writer, TABLE_LABEL, LABEL_CALLSITE_ID, written);
    job_free_rows(writer->job, TABLE_CALLSITE, written, sizeof *written);
    return ok;
}

/* ---- Samples ---- */

static void describe_series(const struct perfetto_writer *writer, uint32_t series, uint32_t utid) {
    const struct text unit = store_text(writer->store, TABLE_SAMPLE_SERIES, SAMPLE_SERIES_UNIT, series);
    const uint32_t known_unit = text_equal(unit, TEXT("nanoseconds")) ? PB_MEASURE_NANOSECONDS
                                : text_equal(unit, TEXT("bytes"))     ? PB_MEASURE_BYTES
                                : text_equal(unit, TEXT("count"))     ? PB_MEASURE_COUNT
                                                                      : 0;
    struct open_entry open = entry_begin(writer, PB_INTERNED_COUNTER_DESCRIPTORS, series);
    proto_add_text(writer->out, PB_MEASURE_NAME,
                   store_text(writer->store, TABLE_SAMPLE_SERIES, SAMPLE_SERIES_KIND, series));
    if (known_unit)
        proto_add_varint(writer->out, PB_MEASURE_UNIT, known_unit);
    else
        proto_add_text(writer->out, PB_MEASURE_UNIT_TEXT, unit);
    entry_end(writer, open);
    if (utid == NO_ROW)
        return;
    open = entry_begin(writer, PB_INTERNED_TASK_CONTEXTS, series);
    add_unless_null(writer->out, PB_TASK_CONTEXT_PID, writer->numbers.thread_pids[utid]);
    proto_add_varint(writer->out, PB_TASK_CONTEXT_TID, (uint64_t)writer->numbers.tids[utid]);
    entry_end(writer, open);
}

static void write_sample(const struct perfetto_writer *writer, uint32_t row, uint32_t series,
                         bool has_thread) {
    const struct store *store = writer->store;
    struct buffer *out = writer->out;
    const int64_t ts = store_get(store, TABLE_SAMPLE, SAMPLE_TS, row),
                  cpu = store_get(store, TABLE_SAMPLE, SAMPLE_CPU, row);
    const uint32_t callsite = job_reference(store, TABLE_SAMPLE, SAMPLE_CALLSITE_ID, row, TABLE_CALLSITE);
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

void stack_samples_write(const struct perfetto_writer *writer) {
    const struct store *store = writer->store;
    for (uint32_t series = 0; series < store_rows(store, TABLE_SAMPLE_SERIES); series++) {
        if (!job_keeps_series(writer->job, series))
            continue;
        const uint32_t utid =
            job_reference(store, TABLE_SAMPLE_SERIES, SAMPLE_SERIES_UTID, series, TABLE_THREAD);
        const struct rows samples = store_series_samples(store, series);
        describe_series(writer, series, utid);
        for (uint32_t row = samples.first; row < samples.end && output_ok(writer->job->output); row++)
            write_sample(writer, row, series, utid != NO_ROW);
    }
    job_lose_cells(writer->job, LOSS_sample_args, TABLE_SAMPLE, SAMPLE_ARG_SET_ID);
}
