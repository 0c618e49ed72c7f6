/* Track descriptors. Threads, tracks, processes and thread clocks each have a range of uuids, in that order,
 * so that those which events use most are short. */
#include "export/perfetto/writer.h"

#define PERFETTO_MAX_DEPTH 512

static uint64_t thread_uuid(uint32_t utid) {
    return 1 + (uint64_t)utid;
}

static uint64_t track_uuid(const struct store *store, uint32_t track) {
    return thread_uuid(store_rows(store, TABLE_THREAD)) + track;
}

static uint64_t process_uuid(const struct store *store, uint32_t upid) {
    return track_uuid(store, store_rows(store, TABLE_TRACK)) + upid;
}

struct open_descriptor {
    size_t packet, descriptor;
};

static struct open_descriptor begin_descriptor(const struct perfetto_writer *writer, uint64_t uuid,
                                               uint64_t parent_uuid) {
    struct open_descriptor open = {.packet = packet_begin(writer)};
    open.descriptor = proto_begin(writer->out, PB_PACKET_TRACK_DESCRIPTOR);
    proto_add_varint(writer->out, PB_TRACK_UUID, uuid);
    if (parent_uuid)
        proto_add_varint(writer->out, PB_TRACK_PARENT_UUID, parent_uuid);
    return open;
}

static void end_descriptor(const struct perfetto_writer *writer, struct open_descriptor open) {
    proto_end(writer->out, open.descriptor);
    packet_end(writer, open.packet);
}

static void write_process(const struct perfetto_writer *writer, uint32_t upid) {
    struct buffer *out = writer->out;
    const int64_t start_ts = store_get(writer->store, TABLE_PROCESS, PROCESS_START_TS, upid);
    const struct open_descriptor open = begin_descriptor(writer, process_uuid(writer->store, upid), 0);
    const size_t process = proto_begin(out, PB_TRACK_PROCESS);
    proto_add_varint(out, PB_PROCESS_PID, (uint64_t)writer->numbers.pids[upid]);
    proto_add_text(out, PB_PROCESS_NAME, store_text(writer->store, TABLE_PROCESS, PROCESS_NAME, upid));
    if (start_ts != CELL_NULL)
        proto_add_varint(out, PB_PROCESS_START_NS, written_time(writer, start_ts));
    proto_end(out, process);
    end_descriptor(writer, open);
}

/* Only a process tree can give a process its parent. It needs a command line, and one of two words is not
 * cut at a space. */
static void write_parent(const struct perfetto_writer *writer, uint32_t upid) {
    struct buffer *out = writer->out;
    const uint32_t parent =
        job_reference(writer->store, TABLE_PROCESS, PROCESS_PARENT_UPID, upid, TABLE_PROCESS);
    const struct text name = store_text(writer->store, TABLE_PROCESS, PROCESS_NAME, upid);
    if (parent == NO_ROW)
        return;
    const size_t packet = packet_begin(writer);
    const size_t tree = proto_begin(out, PB_PACKET_PROCESS_TREE);
    const size_t process = proto_begin(out, PB_TREE_PROCESSES);
    proto_add_varint(out, PB_TREE_PID, (uint64_t)writer->numbers.pids[upid]);
    proto_add_varint(out, PB_TREE_PPID, (uint64_t)writer->numbers.pids[parent]);
    proto_add_text(out, PB_TREE_CMDLINE, name);
    if (name.length && memchr(name.data, ' ', name.length))
        proto_add_text(out, PB_TREE_CMDLINE, TEXT(""));
    proto_end(out, process);
    proto_end(out, tree);
    packet_end(writer, packet);
}

static void write_thread(const struct perfetto_writer *writer, uint32_t utid) {
    struct buffer *out = writer->out;
    const struct open_descriptor open = begin_descriptor(writer, thread_uuid(utid), 0);
    const size_t thread = proto_begin(out, PB_TRACK_THREAD);
    proto_add_varint(out, PB_THREAD_PID, (uint64_t)writer->numbers.thread_pids[utid]);
    proto_add_varint(out, PB_THREAD_TID, (uint64_t)writer->numbers.tids[utid]);
    proto_add_text(out, PB_THREAD_NAME, store_text(writer->store, TABLE_THREAD, THREAD_NAME, utid));
    proto_end(out, thread);
    end_descriptor(writer, open);
}

static void add_counter(struct buffer *out, struct text unit) {
    static const char *const units[] = PB_UNIT_NAMES;
    const size_t counter = proto_begin(out, PB_TRACK_COUNTER);
    uint64_t number = COUNT_OF(units) - 1;
    while (number && !text_equal(unit, text_of(units[number])))
        number--;
    if (number)
        proto_add_varint(out, PB_COUNTER_UNIT, number);
    else
        proto_add_text(out, PB_COUNTER_UNIT_NAME, unit);
    proto_end(out, counter);
}

static uint64_t owner_uuid(const struct store *store, uint32_t track) {
    const uint32_t utid = job_reference(store, TABLE_TRACK, TRACK_UTID, track, TABLE_THREAD);
    const uint32_t upid = job_reference(store, TABLE_TRACK, TRACK_UPID, track, TABLE_PROCESS);
    return utid != NO_ROW ? thread_uuid(utid) : upid != NO_ROW ? process_uuid(store, upid) : 0;
}

static void write_track(const struct perfetto_writer *writer, uint32_t track) {
    const struct store *store = writer->store;
    struct buffer *out = writer->out;
    const uint32_t parent = job_reference(store, TABLE_TRACK, TRACK_PARENT_ID, track, TABLE_TRACK);
    const int64_t cpu = store_get(store, TABLE_TRACK, TRACK_CPU, track);
    const bool under_parent =
        parent != NO_ROW && writer->uuids[parent] && owner_uuid(store, parent) == owner_uuid(store, track);
    const struct open_descriptor open = begin_descriptor(
        writer, writer->uuids[track], under_parent ? writer->uuids[parent] : owner_uuid(store, track));
    if (cpu == CELL_NULL) {
        proto_add_text(out, PB_TRACK_NAME, store_text(store, TABLE_TRACK, TRACK_NAME, track));
    } else {
        const size_t name = proto_begin(out, PB_TRACK_NAME);
        buffer_add_text(out, store_text(store, TABLE_TRACK, TRACK_NAME, track));
        buffer_printf(
            out, " cpu%u",
            numbers_cpu(&writer->numbers, store_get(store, TABLE_TRACK, TRACK_FILE_ID, track), cpu));
        proto_end(out, name);
        job_lose(writer->job, LOSS_counter_owner, 1);
    }
    if (track_is_counter(store, track))
        add_counter(out, store_text(store, TABLE_TRACK, TRACK_UNIT, track));
    end_descriptor(writer, open);
}

uint64_t descriptors_write_thread_clock(const struct perfetto_writer *writer, uint32_t track) {
    const uint64_t uuid = process_uuid(writer->store, store_rows(writer->store, TABLE_PROCESS)) + track;
    const struct open_descriptor open = begin_descriptor(writer, uuid, owner_uuid(writer->store, track));
    const size_t counter = proto_begin(writer->out, PB_TRACK_COUNTER);
    proto_add_varint(writer->out, PB_COUNTER_TYPE, PB_COUNTS_THREAD_TIME);
    proto_add_text(writer->out, PB_COUNTER_CATEGORIES, TEXT(PB_SLICE_TIMES_CATEGORY));
    proto_end(writer->out, counter);
    end_descriptor(writer, open);
    return uuid;
}

/* A thread's first nameless track of slices is its own descriptor. Returns whether the idle task has a track.
 */
static bool assign_uuids(struct perfetto_writer *writer, bool *seated) {
    const struct store *store = writer->store;
    bool idle_has_track = false;
    for (uint32_t track = 0; track < store_rows(store, TABLE_TRACK); track++) {
        const uint32_t utid = job_reference(store, TABLE_TRACK, TRACK_UTID, track, TABLE_THREAD);
        const bool is_thread = utid != NO_ROW && !seated[utid] && !track_is_counter(store, track) &&
                               store_get(store, TABLE_TRACK, TRACK_NAME, track) == CELL_NULL;
        if (is_thread)
            seated[utid] = true;
        writer->uuids[track] = is_thread                      ? thread_uuid(utid)
                               : power_event_of(store, track) ? 0
                                                              : track_uuid(store, track);
        idle_has_track |= utid == IDLE_ROW || store_get(store, TABLE_TRACK, TRACK_UPID, track) == IDLE_ROW;
        job_lose(writer->job, LOSS_too_deep,
                 store_get(store, TABLE_TRACK, TRACK_MAX_DEPTH, track) >= PERFETTO_MAX_DEPTH);
    }
    return idle_has_track;
}

bool descriptors_write(struct perfetto_writer *writer) {
    const struct store *store = writer->store;
    bool *seated = job_alloc_rows(writer->job, TABLE_THREAD, sizeof *seated);
    if (!seated)
        return false;
    const uint32_t first = assign_uuids(writer, seated) ? IDLE_ROW : IDLE_ROW + 1;
    job_free_rows(writer->job, TABLE_THREAD, seated, sizeof *seated);
    for (uint32_t upid = first; upid < store_rows(store, TABLE_PROCESS); upid++)
        write_process(writer, upid);
    for (uint32_t utid = first; utid < store_rows(store, TABLE_THREAD); utid++)
        if (writer->numbers.thread_pids[utid] != CELL_NULL)
            write_thread(writer, utid);
    for (uint32_t upid = first; upid < store_rows(store, TABLE_PROCESS); upid++)
        write_parent(writer, upid);
    for (uint32_t track = 0; track < store_rows(store, TABLE_TRACK); track++)
        if (writer->uuids[track] == track_uuid(store, track))
            write_track(writer, track);
    return true;
}
