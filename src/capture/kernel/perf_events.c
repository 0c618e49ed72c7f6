/* An event that children inherit can be mapped only for a single CPU, so each CPU has a buffer, and an event
 * for each thread that was there at the start. Those of one CPU all write to the first one's buffer. */
#include "capture/kernel/perf_events.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "ring/system.h"

/* 4 MB hold 0.4 seconds of a CPU that switches 200,000 times a second, or 64 samples with their stacks. */
#define BUFFER_MAX_BYTES ((size_t)4 << 20)
#define BUFFERS_MAX_BYTES ((size_t)128 << 20)
#define SMALL_RECORD_MAX_BYTES 512

static weft_status explain_refusal(int cause, weft_error *err) {
    char level[16];
    if (cause == EMFILE)
        return error_set(err, WEFT_ERR_IO, NULL, -1,
                         "each CPU and thread needs a file descriptor; raise `ulimit -n`");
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

static int open_event(struct perf_events *events, pid_t tid, uint32_t cpu) {
    errno = ENOMEM;
    if (!vec_reserve(&events->fds, events->fds.count + 1))
        return -1;
    const int fd = (int)syscall(SYS_perf_event_open, &events->attributes, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd >= 0)
        events->fds.items[events->fds.count++] = fd;
    return fd;
}

/* Returns an errno value. */
static int open_first_events(struct perf_events *events, pid_t tid) {
    const long cpus = sysconf(_SC_NPROCESSORS_CONF);
    for (uint32_t cpu = 0; cpu < cpus; cpu++) {
        const int fd = open_event(events, tid, cpu);
        if (fd < 0 && errno != ENODEV) /* That is, unless the CPU is offline. */
            return errno;
        if (fd >= 0 && !vec_push(&events->buffers, (struct perf_buffer){.fd = fd, .cpu = cpu}))
            return ENOMEM;
    }
    return events->buffers.count ? 0 : ENODEV;
}

static bool map_buffers(struct perf_events *events) {
    for (size_t i = 0; i < events->buffers.count; i++) {
        void *mapping = mmap(NULL, events->page_bytes + events->data_bytes, PROT_READ | PROT_WRITE,
                             MAP_SHARED, events->buffers.items[i].fd, 0);
        if (mapping == MAP_FAILED)
            return false;
        events->buffers.items[i].control = mapping;
    }
    return true;
}

static void unmap_buffers(struct perf_events *events) {
    for (size_t i = 0; i < events->buffers.count; i++) {
        if (events->buffers.items[i].control)
            munmap(events->buffers.items[i].control, events->page_bytes + events->data_bytes);
        events->buffers.items[i].control = NULL;
    }
}

static size_t largest_record_bytes(const struct perf_events *events) {
    return SMALL_RECORD_MAX_BYTES + events->attributes.sample_stack_user;
}

/* The user's other processes share the allowance of locked memory, so only trying tells what is left. */
static bool map_largest_buffers(struct perf_events *events) {
    events->page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    const size_t least_bytes = MAX(events->page_bytes, 2 * largest_record_bytes(events));
    for (events->data_bytes = BUFFER_MAX_BYTES; events->data_bytes >= least_bytes; events->data_bytes /= 2) {
        if (events->data_bytes * events->buffers.count <= BUFFERS_MAX_BYTES && map_buffers(events))
            return true;
        unmap_buffers(events);
    }
    return false;
}

weft_status perf_events_open(struct perf_events *events, const struct perf_event_attr *attributes, pid_t tid,
                             weft_error *err) {
    events->attributes = *attributes;
    events->layout = perf_layout_of(attributes);
    const int cause = open_first_events(events, tid);
    if (!cause && map_largest_buffers(events))
        return WEFT_OK;
    perf_events_close(events);
    return cause ? explain_refusal(cause, err)
                 : error_set(err, WEFT_ERR_IO, NULL, -1,
                             "no locked memory is left for the buffers; raise `ulimit -l` or "
                             "kernel.perf_event_mlock_kb");
}

weft_status perf_events_add_thread(struct perf_events *events, pid_t tid, weft_error *err) {
    for (size_t i = 0; i < events->buffers.count; i++) {
        const struct perf_buffer *buffer = &events->buffers.items[i];
        const int fd = open_event(events, tid, buffer->cpu);
        if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, buffer->fd) != 0)
            return errno == ESRCH ? WEFT_OK : explain_refusal(errno, err);
    }
    return WEFT_OK;
}

void perf_events_close(struct perf_events *events) {
    unmap_buffers(events);
    for (size_t i = 0; i < events->fds.count; i++)
        close(events->fds.items[i]);
    for (size_t i = 0; i < events->buffers.count; i++)
        buffer_free(&events->buffers.items[i].wrapped);
    vec_free(&events->fds);
    vec_free(&events->buffers);
}

/* Decodes the record at the buffer's tail, if there is one. It stays in the buffer. */
static void peek(const struct perf_events *events, struct perf_buffer *buffer) {
    const char *data = (const char *)buffer->control + events->page_bytes;
    for (; buffer->tail < buffer->head; buffer->tail += buffer->next_bytes) {
        struct perf_event_header header;
        const size_t at = buffer->tail & (events->data_bytes - 1), before_end = events->data_bytes - at;
        memcpy(&header, data + at, sizeof header); /* Aligned to 8, so it never wraps. */
        buffer->next_bytes = MAX(header.size, sizeof header);
        struct text bytes = {data + at, header.size};
        if (header.size > before_end) {
            buffer->wrapped.length = 0;
            buffer_add(&buffer->wrapped, data + at, before_end);
            buffer_add(&buffer->wrapped, data, header.size - before_end);
            bytes = buffer_text(&buffer->wrapped);
        }
        if (perf_record_decode(&events->layout, bytes, &buffer->next)) {
            buffer->next.cpu = buffer->cpu;
            return;
        }
    }
}

static struct perf_buffer *earliest(const struct perf_events *events, int64_t until_ns) {
    struct perf_buffer *found = NULL;
    for (size_t i = 0; i < events->buffers.count; i++) {
        struct perf_buffer *buffer = &events->buffers.items[i];
        if (buffer->tail < buffer->head && buffer->next.time < until_ns) {
            found = buffer;
            until_ns = buffer->next.time;
        }
    }
    return found;
}

/* A record that another one depends on, such as a sample's mapping, was published before that other's time.
 * So if all buffers are looked at after `until_ns`, no record before that time lacks what it depends on. */
void perf_events_read(struct perf_events *events, int64_t until_ns, perf_visitor *visit, void *context) {
    for (size_t i = 0; i < events->buffers.count; i++) {
        struct perf_buffer *buffer = &events->buffers.items[i];
        /* read:A pairs with the kernel's store of the head; the records before it are whole. */
        const uint64_t head = __atomic_load_n(&buffer->control->data_head, __ATOMIC_ACQUIRE);
        if (head != buffer->head)
            buffer->was_full = head - buffer->tail + largest_record_bytes(events) > events->data_bytes;
        buffer->head = head;
        peek(events, buffer);
    }
    for (struct perf_buffer *buffer; (buffer = earliest(events, until_ns)) != NULL; peek(events, buffer)) {
        visit(context, &buffer->next);
        buffer->tail += buffer->next_bytes;
        /* read:B pairs with the kernel's load of the tail; it may now overwrite what was read. */
        __atomic_store_n(&buffer->control->data_tail, buffer->tail, __ATOMIC_RELEASE);
    }
}

void perf_events_read_last(struct perf_events *events, perf_visitor *visit, void *context) {
    const int64_t now_ns = system_now_ns();
    perf_events_read(events, now_ns, visit, context);
    for (size_t i = 0; i < events->buffers.count; i++) {
        const struct perf_buffer *buffer = &events->buffers.items[i];
        if (buffer->was_full)
            visit(context,
                  &(struct perf_record){.type = PERF_RECORD_LOST, .cpu = buffer->cpu, .time = now_ns});
    }
}
