/* A dummy software event counts nothing, but still gets the records that describe its task. One that children
 * inherit can be mapped only for a single CPU, so there is an event and a buffer for each. */
#include "capture/kernel/perf.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "capture/kernel/procfs.h"
#include "ring/system.h"

/* 4 MB hold 0.4 seconds of a CPU that switches 200,000 times a second. */
#define BUFFER_MAX_BYTES ((size_t)4 << 20)
#define BUFFERS_MAX_BYTES ((size_t)64 << 20)
#define RECORD_MAX_BYTES 128

struct perf_buffer {
    int fd;
    uint32_t cpu;
    struct perf_event_mmap_page *control; /* The data follows this page. */
    bool was_full;                        /* The kernel reports a loss only with the next record. */
};

struct perf {
    size_t page_bytes, data_bytes;
    VEC(struct perf_buffer) buffers;
};

/* What ends every record, given our sample_type. */
struct sample_id {
    int32_t pid, tid;
    int64_t time;
};

union perf_record {
    struct perf_event_header header;
    struct {
        struct perf_event_header header;
        int32_t pid, parent_pid, tid, parent_tid;
    } task;
    struct {
        struct perf_event_header header;
        int32_t pid, tid;
        char text[COMM_BYTES];
    } comm;
    struct {
        struct perf_event_header header;
        uint64_t id;
        int64_t count;
    } lost;
    char bytes[RECORD_MAX_BYTES];
};

static int open_event(pid_t pid, int cpu) {
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof attributes,
        .config = PERF_COUNT_SW_DUMMY,
        .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
        .inherit = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
        .comm = 1,
        .task = 1,
        .sample_id_all = 1,
        .comm_exec = 1,
        .use_clockid = 1,
        .context_switch = 1,
        .clockid = CLOCK_MONOTONIC,
    };
    return (int)syscall(SYS_perf_event_open, &attributes, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static weft_status explain_refusal(int cause, weft_error *err) {
    char level[16];
    if (cause == EMFILE)
        return error_set(err, WEFT_ERR_IO, NULL, -1, "each CPU needs a file descriptor; raise `ulimit -n`");
    if (cause == EINVAL || cause == E2BIG)
        return error_set(err, WEFT_ERR_IO, NULL, -1,
                         "this kernel's perf events lack context switches (Linux 4.3)");
    if (!system_read_file("/proc/sys/kernel/perf_event_paranoid", level, sizeof level) && cause == ENOSYS)
        return error_set(err, WEFT_ERR_IO, NULL, -1, "this kernel was built without CONFIG_PERF_EVENTS");
    if (cause == EACCES && strtol(level, NULL, 10) > 2)
        return error_set(err, WEFT_ERR_IO, NULL, -1,
                         "kernel.perf_event_paranoid is %ld; allow it with "
                         "`sudo sysctl kernel.perf_event_paranoid=2`",
                         strtol(level, NULL, 10));
    return error_set(err, WEFT_ERR_IO, NULL, -1,
                     "perf_event_open: %s; kernel.perf_event_paranoid must be 2 or less, and a container's "
                     "seccomp profile must allow the call (Docker: --cap-add PERFMON)",
                     strerror(cause));
}

static weft_status open_events(struct perf *perf, pid_t pid, weft_error *err) {
    const long cpus = sysconf(_SC_NPROCESSORS_CONF);
    for (int cpu = 0; cpu < cpus; cpu++) {
        if (!vec_reserve(&perf->buffers, perf->buffers.count + 1))
            return error_nomem(err);
        const int fd = open_event(pid, cpu);
        if (fd >= 0)
            perf->buffers.items[perf->buffers.count++] = (struct perf_buffer){.fd = fd, .cpu = (uint32_t)cpu};
        else if (errno != ENODEV) /* That is, unless the CPU is offline. */
            return explain_refusal(errno, err);
    }
    return perf->buffers.count ? WEFT_OK : explain_refusal(ENODEV, err);
}

static void unmap_buffers(struct perf *perf) {
    for (size_t i = 0; i < perf->buffers.count; i++) {
        if (perf->buffers.items[i].control)
            munmap(perf->buffers.items[i].control, perf->page_bytes + perf->data_bytes);
        perf->buffers.items[i].control = NULL;
    }
}

static bool map_buffers(struct perf *perf) {
    for (size_t i = 0; i < perf->buffers.count; i++) {
        void *mapping = mmap(NULL, perf->page_bytes + perf->data_bytes, PROT_READ | PROT_WRITE, MAP_SHARED,
                             perf->buffers.items[i].fd, 0);
        if (mapping == MAP_FAILED) {
            unmap_buffers(perf);
            return false;
        }
        perf->buffers.items[i].control = mapping;
    }
    return true;
}

/* The user's other processes share the allowance of locked memory, so only trying tells what is left. */
static weft_status map_largest_buffers(struct perf *perf, weft_error *err) {
    perf->page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    for (perf->data_bytes = BUFFER_MAX_BYTES; perf->data_bytes >= perf->page_bytes; perf->data_bytes /= 2)
        if (perf->data_bytes * perf->buffers.count <= BUFFERS_MAX_BYTES && map_buffers(perf))
            return WEFT_OK;
    return error_set(
        err, WEFT_ERR_IO, NULL, -1,
        "no locked memory is left for the buffers; raise `ulimit -l` or kernel.perf_event_mlock_kb");
}

weft_status perf_open(pid_t pid, struct perf **out, weft_error *err) {
    struct perf *perf = mem_zeroed(1, sizeof *perf);
    *out = NULL;
    if (!perf)
        return error_nomem(err);
    weft_status status = open_events(perf, pid, err);
    if (status == WEFT_OK)
        status = map_largest_buffers(perf, err);
    if (status == WEFT_OK)
        *out = perf;
    else
        perf_close(perf);
    return status;
}

static void add_comm(struct kernel_batch *batch, struct kernel_head head, const union perf_record *record) {
    const struct text name = {record->comm.text, strnlen(record->comm.text, COMM_BYTES)};
    const bool is_exec = record->header.misc & PERF_RECORD_MISC_COMM_EXEC;
    head.kind = is_exec ? KERNEL_EXEC : KERNEL_RENAME;
    head.tid = record->comm.tid;
    head.pid = record->comm.pid;
    batch_add(batch, head, (struct kernel_body){.other = head.tid}, name);
    if (is_exec) { /* The command may have been running since before it was followed. */
        head.kind = KERNEL_SWITCH_IN;
        batch_add(batch, head, (struct kernel_body){0}, (struct text){0});
    }
}

static void add_record(struct kernel_batch *batch, struct perf_buffer *buffer,
                       const union perf_record *record) {
    struct sample_id id;
    memcpy(&id, record->bytes + record->header.size - sizeof id, sizeof id);
    struct kernel_head head = {.ts = id.time, .cpu = buffer->cpu, .tid = id.tid, .pid = id.pid};
    struct kernel_body body = {0};
    switch (record->header.type) {
    case PERF_RECORD_SWITCH:
        head.kind = record->header.misc & PERF_RECORD_MISC_SWITCH_OUT ? KERNEL_SWITCH_OUT : KERNEL_SWITCH_IN;
        head.flags = record->header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? KERNEL_FLAG_PREEMPTED : 0;
        break;
    case PERF_RECORD_FORK:
        head.kind = KERNEL_FORK;
        body = (struct kernel_body){.other = record->task.tid, .number = record->task.pid};
        break;
    case PERF_RECORD_EXIT:
        head.kind = KERNEL_EXIT;
        head.tid = record->task.tid;
        head.pid = record->task.pid;
        break;
    case PERF_RECORD_COMM:
        add_comm(batch, head, record);
        return;
    case PERF_RECORD_LOST:
        head.kind = KERNEL_LOST;
        body.value = record->lost.count;
        buffer->was_full = false;
        break;
    default:
        return;
    }
    if (head.tid > 0 || head.kind == KERNEL_LOST)
        batch_add(batch, head, body, (struct text){0});
}

static void read_buffer(const struct perf *perf, struct perf_buffer *buffer, struct kernel_batch *batch) {
    const char *data = (const char *)buffer->control + perf->page_bytes;
    /* read:A pairs with the kernel's store of the head; the records before it are whole. */
    const uint64_t head = __atomic_load_n(&buffer->control->data_head, __ATOMIC_ACQUIRE);
    const uint64_t first = buffer->control->data_tail;
    buffer->was_full &= head == first;
    for (uint64_t tail = first; tail < head;) {
        union perf_record record;
        const size_t at = tail & (perf->data_bytes - 1);
        memcpy(&record.header, data + at, sizeof record.header); /* Aligned to 8, so it never wraps. */
        const size_t bytes = record.header.size, before_end = MIN(bytes, perf->data_bytes - at);
        if (bytes >= sizeof record.header + sizeof(struct sample_id) && bytes <= sizeof record) {
            memcpy(record.bytes, data + at, before_end);
            memcpy(record.bytes + before_end, data, bytes - before_end);
            add_record(batch, buffer, &record);
        }
        tail += MAX(bytes, sizeof record.header);
    }
    buffer->was_full |= head - first + RECORD_MAX_BYTES > perf->data_bytes;
    /* read:B pairs with the kernel's load of the tail; it may now overwrite what was read. */
    __atomic_store_n(&buffer->control->data_tail, head, __ATOMIC_RELEASE);
}

void perf_read(struct perf *perf, struct kernel_batch *batch, bool last) {
    for (size_t i = 0; i < perf->buffers.count; i++) {
        struct perf_buffer *buffer = &perf->buffers.items[i];
        read_buffer(perf, buffer, batch);
        if (last && buffer->was_full)
            batch_add(batch,
                      (struct kernel_head){.ts = system_now_ns(), .kind = KERNEL_LOST, .cpu = buffer->cpu},
                      (struct kernel_body){0}, (struct text){0});
    }
}

void perf_close(struct perf *perf) {
    if (!perf)
        return;
    unmap_buffers(perf);
    for (size_t i = 0; i < perf->buffers.count; i++)
        close(perf->buffers.items[i].fd);
    vec_free(&perf->buffers);
    mem_free(perf);
}
