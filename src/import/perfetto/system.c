/* What Perfetto polls: the list of processes, their memory, and the counters of the machine.
 * Tracks have the names that Perfetto gives them. */
#include "import/perfetto/system.h"

#include "import/perfetto/system_names.h"
#include "model/kernel/kernel.h"

#define BYTES_PER_KB 1024

/* The fields of ProcessStats and SysStats, and of the messages inside them. */
enum {
    STATS_PROCESSES = 1,
    STATS_PID = 1
};
enum {
    SYSTEM_MEMINFO = 1,
    SYSTEM_VMSTAT,
    SYSTEM_CPU_TIMES,
    SYSTEM_FORKS,
    SYSTEM_IRQS,
    SYSTEM_SOFTIRQS = 7,
    SYSTEM_COLLECTED_AT = 9,
    SYSTEM_CPU_FREQUENCIES = 11
};
enum {
    ENTRY_KEY = 1,
    ENTRY_VALUE
};

struct process_counter {
    const char *name, *unit;
    uint64_t scale;
};

/* By field number. */
static const struct process_counter process_counters[] = {
    [2] = {"mem.virt", "bytes", BYTES_PER_KB},
    [3] = {"mem.rss", "bytes", BYTES_PER_KB},
    [4] = {"mem.rss.anon", "bytes", BYTES_PER_KB},
    [5] = {"mem.rss.file", "bytes", BYTES_PER_KB},
    [6] = {"mem.rss.shmem", "bytes", BYTES_PER_KB},
    [7] = {"mem.swap", "bytes", BYTES_PER_KB},
    [8] = {"mem.locked", "bytes", BYTES_PER_KB},
    [9] = {"mem.rss.watermark", "bytes", BYTES_PER_KB},
    [10] = {"oom_score_adj", NULL, 1},
    [16] = {"mem.smaps.rss", "bytes", BYTES_PER_KB},
    [17] = {"mem.smaps.pss", "bytes", BYTES_PER_KB},
    [18] = {"mem.smaps.pss.anon", "bytes", BYTES_PER_KB},
    [19] = {"mem.smaps.pss.file", "bytes", BYTES_PER_KB},
    [20] = {"mem.smaps.pss.shmem", "bytes", BYTES_PER_KB},
    [21] = {"runtime.user_ns", "ns", 1},
    [22] = {"runtime.kernel_ns", "ns", 1},
    [23] = {"mem.smaps.swap.pss", "bytes", BYTES_PER_KB},
    [24] = {"mem.dmabuf_rss", "bytes", BYTES_PER_KB},
};

/* A process is named by its first argument; if that is the only one, by its first word. */
static uint32_t name_in_command(struct perfetto_reader *reader, struct text process) {
    struct proto_reader proto = proto_open(process);
    struct proto_field first;
    struct proto_field second;
    if (!proto_find(&proto, PB_TREE_CMDLINE, &first) || !first.bytes.length)
        return STRING_NONE;
    const char *space = proto_find(&proto, PB_TREE_CMDLINE, &second)
                            ? NULL
                            : memchr(first.bytes.data, ' ', first.bytes.length);
    if (space)
        first.bytes.length = (size_t)(space - first.bytes.data);
    return model_string(reader->model, first.bytes);
}

static uint32_t whole_command(struct perfetto_reader *reader, struct text process) {
    struct proto_reader proto = proto_open(process);
    struct buffer *command = &reader->scratch;
    command->length = 0;
    for (struct proto_field field; proto_find(&proto, PB_TREE_CMDLINE, &field);) {
        if (command->length)
            buffer_add_char(command, ' ');
        buffer_add_text(command, field.bytes);
    }
    return command->length ? model_string(reader->model, buffer_text(command)) : STRING_NONE;
}

/* The list has an id for each namespace that the thread is in, the innermost last. */
static void add_inner_id(struct perfetto_reader *reader, struct text entry, uint32_t number, int64_t pid,
                         int32_t tid) {
    struct proto_repeated ids = repeated_open(entry, number, WIRE_VARINT);
    uint64_t innermost = 0;
    for (uint64_t id; repeated_next(&ids, &id);)
        innermost = id;
    if (innermost && pid > 0)
        namespaces_add(&reader->namespaces, reader->model, (uint32_t)pid, (uint32_t)tid, (uint32_t)innermost);
}

static void read_tree_process(struct perfetto_reader *reader, struct text bytes, int64_t ts) {
    struct model *model = reader->model;
    struct proto_message entry;
    if (!reader_decode(reader, &entry, bytes))
        return;
    const int32_t pid = message_int32(&entry, PB_TREE_PID);
    const uint32_t ref = kernel_ref(model, pid, pid, STRING_NONE);
    kernel_describe(model, ts, ref, name_in_command(reader, bytes),
                    message_has(&entry, PB_TREE_PPID) ? message_int32(&entry, PB_TREE_PPID) : PID_UNKNOWN);
    if (!reader->written_by_weft) /* It gives a process's name as its command. */
        kernel_describe_command(model, ts, ref, whole_command(reader, bytes),
                                message_has(&entry, PB_TREE_UID) ? (uint32_t)message_uint(&entry, PB_TREE_UID)
                                                                 : UID_UNKNOWN);
    add_inner_id(reader, bytes, PB_TREE_NAMESPACE_PIDS, pid, pid);
    reader_count_unread(reader, bytes,
                        FIELD_BIT(PB_TREE_PID) | FIELD_BIT(PB_TREE_PPID) | FIELD_BIT(PB_TREE_CMDLINE) |
                            FIELD_BIT(PB_TREE_UID) | FIELD_BIT(PB_TREE_NAMESPACE_PIDS));
}

static void read_tree_thread(struct perfetto_reader *reader, struct text bytes, int64_t ts) {
    struct proto_message entry;
    if (!reader_decode(reader, &entry, bytes))
        return;
    const int64_t pid = message_has(&entry, PB_TREE_TGID) ? message_int32(&entry, PB_TREE_TGID) : PID_UNKNOWN;
    const int32_t tid = message_int32(&entry, PB_TREE_TID);
    const uint32_t name = reader_name(reader, &entry, PB_TREE_THREAD_NAME);
    kernel_describe(reader->model, ts, kernel_ref(reader->model, tid, pid, name), STRING_NONE, PID_UNKNOWN);
    add_inner_id(reader, bytes, PB_TREE_NAMESPACE_TIDS, pid, tid);
    reader_count_unread(reader, bytes,
                        FIELD_BIT(PB_TREE_TID) | FIELD_BIT(PB_TREE_THREAD_NAME) | FIELD_BIT(PB_TREE_TGID) |
                            FIELD_BIT(PB_TREE_NAMESPACE_TIDS));
}

void system_read_process_tree(struct perfetto_reader *reader, struct text tree, int64_t ts) {
    struct proto_reader proto = proto_open(tree);
    for (struct proto_field field; proto_next(&proto, &field);) {
        if (field.number == PB_TREE_PROCESSES)
            read_tree_process(reader, field.bytes, ts);
        else if (field.number == PB_TREE_THREADS)
            read_tree_thread(reader, field.bytes, ts);
        else
            reader_skip_fields(reader, 1);
    }
    reader_check(reader, &proto);
}

void system_read_process_stats(struct perfetto_reader *reader, struct text stats, int64_t ts) {
    struct model *model = reader->model;
    struct proto_reader proto = proto_open(stats);
    struct proto_message process;
    for (struct proto_field field;
         proto_find(&proto, STATS_PROCESSES, &field) && reader_decode(reader, &process, field.bytes);) {
        const int32_t pid = message_int32(&process, STATS_PID);
        const uint32_t ref = kernel_ref(model, pid, pid, STRING_NONE);
        for (uint32_t number = STATS_PID + 1; number < COUNT_OF(process_counters); number++) {
            const struct process_counter *counter = &process_counters[number];
            if (message_has(&process, number) && counter->name)
                kernel_counter(model, ts, ref, OWNER_PROCESS, model_string(model, text_of(counter->name)),
                               model_string(model, text_of(counter->unit)),
                               (int64_t)(message_uint(&process, number) * counter->scale));
            else if (message_has(&process, number))
                model_count(model, STAT_perfetto_field_skipped, 1);
        }
        reader_count_unread(reader, field.bytes, FIELD_BIT(COUNT_OF(process_counters)) - 1);
    }
    reader_count_unread(reader, stats, FIELD_BIT(STATS_PROCESSES));
    reader_check(reader, &proto);
}

/* `cpu` is NO_ROW for a counter of the whole machine. */
static void add_sample(struct model *model, uint32_t cpu, const char *name, const char *unit, int64_t ts,
                       uint64_t value) {
    const uint32_t track = track_named(model, TRACK_COUNTER, cpu == NO_ROW ? OWNER_GLOBAL : OWNER_CPU,
                                       cpu == NO_ROW ? 0 : cpu, model_string(model, text_of(name)));
    if (track != NO_ROW)
        track_at(model, track)->unit = model_string(model, text_of(unit));
    counter_add_int(model, track, ts, (int64_t)value);
}

static void read_system_entry(struct perfetto_reader *reader, const struct proto_field *field, int64_t ts) {
    static const char *const cpu_times[] = {
        "cpu.times.user_ns",    "cpu.times.user_nice_ns", "cpu.times.system_mode_ns", "cpu.times.idle_ns",
        "cpu.times.io_wait_ns", "cpu.times.irq_ns",       "cpu.times.softirq_ns",     "cpu.times.steal_ns"};
    struct model *model = reader->model;
    struct proto_message entry;
    if (!reader_decode(reader, &entry, field->bytes))
        return;
    const uint64_t key = message_uint(&entry, ENTRY_KEY);
    const uint64_t value = message_uint(&entry, ENTRY_VALUE);
    if (field->number == SYSTEM_MEMINFO && key - 1 < COUNT_OF(meminfo_names)) {
        add_sample(model, NO_ROW, meminfo_names[key - 1], "bytes", ts, value * BYTES_PER_KB);
    } else if (field->number == SYSTEM_VMSTAT && key - 1 < COUNT_OF(vmstat_names)) {
        add_sample(model, NO_ROW, vmstat_names[key - 1], NULL, ts, value);
    } else if (field->number == SYSTEM_CPU_TIMES && key < CPU_UNKNOWN) {
        for (uint32_t i = 0; i < COUNT_OF(cpu_times); i++)
            if (message_has(&entry, ENTRY_VALUE + i))
                add_sample(model, (uint32_t)key, cpu_times[i], "ns", ts,
                           message_uint(&entry, ENTRY_VALUE + i));
    } else {
        model_count(model, STAT_perfetto_field_skipped, 1);
    }
}

void system_read_stats(struct perfetto_reader *reader, struct text stats, int64_t ts) {
    struct proto_reader proto = proto_open(stats);
    for (struct proto_field field; proto_next(&proto, &field);) {
        if (field.number <= SYSTEM_CPU_TIMES)
            read_system_entry(reader, &field, ts);
        else if (field.number == SYSTEM_FORKS)
            add_sample(reader->model, NO_ROW, "num_forks", NULL, ts, field.value);
        else if (field.number == SYSTEM_IRQS || field.number == SYSTEM_SOFTIRQS)
            add_sample(reader->model, NO_ROW,
                       field.number == SYSTEM_IRQS ? "num_irq_total" : "num_softirq_total", NULL, ts,
                       field.value);
        else if (field.number != SYSTEM_COLLECTED_AT && field.number != SYSTEM_CPU_FREQUENCIES)
            model_count(reader->model, STAT_perfetto_field_skipped, 1);
    }
    reader_check(reader, &proto);
    struct proto_repeated frequencies = repeated_open(stats, SYSTEM_CPU_FREQUENCIES, WIRE_VARINT);
    uint32_t cpu = 0;
    for (uint64_t khz; repeated_next(&frequencies, &khz);)
        kernel_frequency(reader->model, ts, cpu++, (uint32_t)khz);
}
