#include "import/perfetto/generic_kernel.h"

#include "model/kernel/kernel.h"

/* The fields of GenericKernelTaskStateEvent, TaskRenameEvent, CpuFrequencyEvent and ProcessTree. */
enum {
    CHANGE_CPU = 1,
    CHANGE_COMM,
    CHANGE_TID,
    CHANGE_STATE,
    CHANGE_PRIORITY
};
enum {
    RENAME_TID = 1,
    RENAME_COMM
};
enum {
    FREQUENCY_CPU = 1,
    FREQUENCY_HZ
};
enum {
    TREE_PROCESSES = 1,
    TREE_THREADS,
    TREE_ID = 1,     /* A process's pid, or a thread's tid. */
    TREE_PARENT = 2, /* A process's parent, or a thread's process. */
    TREE_NAME = 3    /* A process's command line, or a thread's comm. */
};
#define HZ_PER_KHZ 1000

static void read_change(struct perfetto_reader *reader, const struct proto_message *change, int64_t ts) {
    static const char *const STATES[] = {NULL, "Created", "R", "Running", "S", "D", "T", "Z", "X"};
    const uint64_t state = message_uint(change, CHANGE_STATE);
    if (state == 0 || state >= COUNT_OF(STATES)) {
        READER_WARN(reader, bad_event, "a thread changes to a state that is not known");
        return;
    }
    const uint32_t ref = kernel_ref(reader->model, message_int(change, CHANGE_TID), PID_UNKNOWN,
                                    reader_name(reader, change, CHANGE_COMM));
    kernel_state_change(
        reader->model, (struct kernel_site){ts, (uint32_t)message_uint(change, CHANGE_CPU), ref},
        text_of(STATES[state]),
        message_has(change, CHANGE_PRIORITY) ? message_int32(change, CHANGE_PRIORITY) : PRIORITY_UNKNOWN);
}

/* Such a kernel numbers threads apart from processes, so a process need not have a thread with its pid. */
static void read_process(struct perfetto_reader *reader, const struct proto_message *entry) {
    struct model *model = reader->model;
    const int64_t pid = message_int(entry, TREE_ID), parent = message_int(entry, TREE_PARENT);
    const uint32_t upid = process_of_pid(model, pid);
    const uint32_t parent_upid = parent > 0 && parent != pid ? process_of_pid(model, parent) : NO_ROW;
    struct text command = message_text(entry, TREE_NAME);
    struct process *process = process_at(model, upid);
    process->parent_upid = parent_upid;
    if (command.length) {
        process->cmdline = model_string(model, command);
        process->name = model_string(model, text_take_until(&command, ' '));
    }
}

static void read_tree(struct perfetto_reader *reader, struct text tree, int64_t ts) {
    struct proto_reader proto = proto_open(tree);
    struct proto_message entry;
    for (struct proto_field field; proto_next(&proto, &field);) {
        if (field.number > TREE_THREADS || !reader_decode(reader, &entry, field.bytes))
            continue;
        if (field.number == TREE_PROCESSES)
            read_process(reader, &entry);
        else
            kernel_describe(reader->model, ts,
                            kernel_ref(reader->model, message_int(&entry, TREE_ID),
                                       message_int(&entry, TREE_PARENT),
                                       reader_name(reader, &entry, TREE_NAME)),
                            STRING_NONE, PID_UNKNOWN);
        reader_count_unread(reader, field.bytes, FIELD_BIT(TREE_NAME + 1) - 1);
    }
}

void generic_kernel_read(struct perfetto_reader *reader, const struct perfetto_packet *packet, int64_t ts) {
    struct model *model = reader->model;
    struct proto_message message;
    if (!reader_decode(reader, &message, packet->body))
        return;
    if (packet->kind == PB_PACKET_TASK_STATE)
        read_change(reader, &message, ts);
    else if (packet->kind == PB_PACKET_TASK_TREE)
        read_tree(reader, packet->body, ts);
    else if (packet->kind == PB_PACKET_CPU_FREQUENCY)
        kernel_frequency(model, ts, (uint32_t)message_uint(&message, FREQUENCY_CPU),
                         message_int(&message, FREQUENCY_HZ) / HZ_PER_KHZ);
    else
        kernel_rename(model,
                      (struct kernel_site){
                          ts, CPU_UNKNOWN,
                          kernel_ref(model, message_int(&message, RENAME_TID), PID_UNKNOWN, STRING_NONE)},
                      reader_name(reader, &message, RENAME_COMM));
    const uint32_t last_field = packet->kind == PB_PACKET_TASK_STATE ? CHANGE_PRIORITY : TREE_THREADS;
    reader_count_unread(reader, packet->body, FIELD_BIT(last_field + 1) - 1);
}
