/* Perfetto's protobuf format. Events are grouped by track and not by time, since its readers sort them. */
#include "export/perfetto/writer.h"
#include "formats/perfetto_stacks.h"

static const struct {
    const char *name;
    uint32_t id;
} clocks[] = {{"boottime", PB_BOOTTIME},
              {"monotonic", PB_MONOTONIC},
              {"monotonic_raw", PB_MONOTONIC_RAW},
              {"realtime", PB_REALTIME}};

/* What a clock reads when the written time is 0; or CELL_NULL. */
static int64_t delta_of(const struct perfetto_writer *writer, const char *clock) {
    const struct store *store = writer->store;
    for (uint32_t file = 0; file < store_rows(store, TABLE_FILE); file++)
        if (text_equal(store_text(store, TABLE_FILE, FILE_CLOCK, file), text_of(clock)))
            return (int64_t)-written_time(writer, store_get(store, TABLE_FILE, FILE_SHIFT_NS, file));
    for (uint32_t row = 0; row < store_rows(store, TABLE_CLOCK_SYNC); row++)
        if (text_equal(store_text(store, TABLE_CLOCK_SYNC, CLOCK_SYNC_CLOCK, row), text_of(clock)))
            return (int64_t)((uint64_t)store_get(store, TABLE_CLOCK_SYNC, CLOCK_SYNC_VALUE, row) -
                             written_time(writer, store_get(store, TABLE_CLOCK_SYNC, CLOCK_SYNC_TS, row)));
    return CELL_NULL;
}

static bool has_kernel_events(const struct store *store) {
    for (uint32_t track = 0; track < store_rows(store, TABLE_TRACK); track++)
        if (power_event_of(store, track))
            return true;
    return store_rows(store, TABLE_SCHED) || store_rows(store, TABLE_THREAD_STATE) ||
           store_rows(store, TABLE_FTRACE_EVENT);
}

/* Its value is the text, unless that has no data. */
static void add_attribute(struct buffer *out, const char *prefix, struct text key, struct text text,
                          int64_t integer) {
    const size_t attribute = proto_begin(out, PB_ATTRIBUTES_ATTRIBUTE);
    const size_t name = proto_begin(out, PB_ATTRIBUTE_KEY);
    buffer_add_string(out, prefix);
    buffer_add_text(out, key);
    proto_end(out, name);
    if (text.data)
        proto_add_text(out, PB_ATTRIBUTE_TEXT, text);
    else
        proto_add_varint(out, PB_ATTRIBUTE_INT, (uint64_t)integer);
    proto_end(out, attribute);
}

/* Perfetto reports an error for a snapshot that lacks the boot clock, so the others then go as attributes. */
static void write_clock_attributes(const struct perfetto_writer *writer, const int64_t *deltas) {
    const size_t packet = packet_begin(writer);
    const size_t attributes = proto_begin(writer->out, PB_PACKET_ATTRIBUTES);
    for (size_t i = 0; i < COUNT_OF(clocks); i++)
        if (deltas[i] != CELL_NULL)
            add_attribute(writer->out, PB_CLOCK_PREFIX, text_of(clocks[i].name), (struct text){0}, deltas[i]);
    proto_end(writer->out, attributes);
    packet_end(writer, packet);
}

/* A snapshot needs a clock that the times are on. */
static void write_snapshot(struct perfetto_writer *writer) {
    const uint64_t start = written_time(writer, store_start_ts(writer->store));
    int64_t deltas[COUNT_OF(clocks)];
    uint32_t primary = 0;
    bool any = false;
    for (size_t i = COUNT_OF(clocks); i-- > 0;) {
        deltas[i] = delta_of(writer, clocks[i].name);
        any |= deltas[i] != CELL_NULL;
        primary = deltas[i] == 0 ? clocks[i].id : primary;
        if ((int64_t)(start + (uint64_t)deltas[i]) < 0)
            deltas[i] = CELL_NULL;
    }
    if (!primary) {
        job_lose(writer->job, LOSS_clock, any);
        return;
    }
    if (deltas[0] == CELL_NULL) {
        write_clock_attributes(writer, deltas);
        return;
    }
    writer->boot_delta_ns = deltas[0];
    struct buffer *out = writer->out;
    const size_t packet = packet_begin(writer);
    const size_t snapshot = proto_begin(out, PB_PACKET_CLOCK_SNAPSHOT);
    for (size_t i = 0; i < COUNT_OF(clocks); i++) {
        if (deltas[i] == CELL_NULL)
            continue;
        const size_t clock = proto_begin(out, PB_SNAPSHOT_CLOCKS);
        proto_add_varint(out, PB_CLOCK_ID, clocks[i].id);
        proto_add_varint(out, PB_CLOCK_TIMESTAMP, start + (uint64_t)deltas[i]);
        proto_end(out, clock);
    }
    proto_add_varint(out, PB_SNAPSHOT_PRIMARY, primary);
    proto_end(out, snapshot);
    packet_end(writer, packet);
}

static void write_attributes(const struct perfetto_writer *writer) {
    const struct store *store = writer->store;
    struct buffer *out = writer->out;
    const struct text none = {0};
    const size_t packet = packet_begin(writer);
    proto_add_varint(out, PB_PACKET_SEQUENCE_FLAGS, PB_SEQUENCE_CLEARED);
    const size_t attributes = proto_begin(out, PB_PACKET_ATTRIBUTES);
    if (store_start_ts(store) != store_end_ts(store)) {
        add_attribute(out, PB_START_ATTRIBUTE, none, none,
                      (int64_t)written_time(writer, store_start_ts(store)));
        add_attribute(out, PB_END_ATTRIBUTE, none, none, (int64_t)written_time(writer, store_end_ts(store)));
    }
    if (store_rows(store, TABLE_MAPPING))
        add_attribute(out, PB_WHOLE_PATHS_ATTRIBUTE, none, none, 1);
    if (store_rows(store, TABLE_SCHED))
        add_attribute(out, PB_STATE_BITS_ATTRIBUTE, none, TEXT(PB_STATE_BITS_RELEASE), 0);
    for (uint32_t row = 0; row < store_rows(store, TABLE_METADATA); row++)
        add_attribute(out, PB_METADATA_PREFIX, store_text(store, TABLE_METADATA, METADATA_NAME, row),
                      store_text(store, TABLE_METADATA, METADATA_STR_VALUE, row),
                      store_get(store, TABLE_METADATA, METADATA_INT_VALUE, row));
    proto_end(out, attributes);
    packet_end(writer, packet);
}

bool export_perfetto(struct export_job *job) {
    const bool kernel = has_kernel_events(job->store);
    const struct export_number_rules rules = {1, INT32_MAX, kernel ? INT32_MAX : INT64_MAX, kernel};
    struct perfetto_writer writer = {
        .job = job, .store = job->store, .out = output_buffer(job->output), .sequence = MAIN_SEQUENCE};
    job_avoid_negative_times(job);
    write_snapshot(&writer);
    write_attributes(&writer);
    writer.uuids = job_alloc_rows(job, TABLE_TRACK, sizeof *writer.uuids);
    const bool ok = numbers_assign(&writer.numbers, job, rules) && writer.uuids &&
                    descriptors_write(&writer) && label_stacks_write(&writer) &&
                    track_events_write(&writer) && kernel_events_write(&writer) &&
                    stack_samples_write(&writer);
    job_free_rows(job, TABLE_TRACK, writer.uuids, sizeof *writer.uuids);
    numbers_free(&writer.numbers);
    return ok;
}
