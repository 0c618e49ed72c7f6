/* The source for --system: the whole machine's switches, wake-ups, frequencies, idle states and markers. It
 * needs root. It reads the binary buffer of each CPU, a page at a time and without blocking. */
#include <errno.h>
#include <kbuffer.h>
#include <sys/utsname.h>
#include <tracefs.h>
#include <unistd.h>

#include "capture/kernel/instance.h"
#include "capture/kernel/procfs.h"
#include "capture/kernel/shared_markers.h"
#include "capture/kernel/tracepoints.h"
#include "capture/sources/source.h"

struct cpu_reader {
    struct tracefs_cpu *file;
    uint32_t cpu;
    bool markers_only; /* It reads the top level, whose losses are no gap in the schedule. */
};

struct system_trace {
    struct instance instance;
    struct tracepoints tracepoints;
    VEC(struct cpu_reader) readers;
    struct kbuffer *decoder;
    struct buffer page;
    struct clock_match start; /* For MARKERS_SHARED. */
};

/* A NULL `tracefs` is the top level. A CPU that cannot exist has no file. */
static bool open_readers(struct system_trace *trace, struct tracefs_instance *tracefs) {
    const long cpus = sysconf(_SC_NPROCESSORS_CONF);
    const size_t before = trace->readers.count;
    if (!vec_reserve(&trace->readers, before + (size_t)cpus))
        return false;
    for (int cpu = 0; cpu < cpus; cpu++) {
        struct tracefs_cpu *file = tracefs_cpu_open(tracefs, cpu, true);
        if (!file && errno == ENOENT)
            continue;
        if (!file)
            return false;
        trace->readers.items[trace->readers.count++] = (struct cpu_reader){file, (uint32_t)cpu, !tracefs};
        if (!buffer_reserve(&trace->page, (size_t)MAX(tracefs_cpu_read_size(file), getpagesize())))
            return false;
    }
    return trace->readers.count > before;
}

static weft_status start(struct system_trace *trace, weft_error *err) {
    struct instance *instance = &trace->instance;
    weft_status status = instance_open(instance, err);
    if (status == WEFT_OK)
        status = tracepoints_enable(&trace->tracepoints, instance->tracefs, err);
    if (status != WEFT_OK)
        return status;
    trace->decoder = kbuffer_alloc(KBUFFER_LSIZE_SAME_AS_HOST, KBUFFER_ENDIAN_SAME_AS_HOST);
    if (!trace->decoder)
        return error_nomem(err);
    if (!open_readers(trace, instance->tracefs) ||
        (instance->markers == MARKERS_BORROWED && !open_readers(trace, NULL)))
        return error_errno(err, instance->path, "open the CPUs' buffers");
    if (instance->markers == MARKERS_SHARED && !shared_markers_clock(&trace->start))
        instance->markers = MARKERS_MISSED;
    return tracefs_trace_on(instance->tracefs) == 0 ? WEFT_OK
                                                    : error_errno(err, instance->path, "start tracing");
}

/* Returns the time of the page's last event. */
static int64_t decode_page(struct system_trace *trace, const struct cpu_reader *reader,
                           struct kernel_batch *batch, struct thread_table *known) {
    unsigned long long ts = 0;
    int64_t last_ts = 0;
    if (kbuffer_load_subbuffer(trace->decoder, trace->page.data) != 0)
        return last_ts;
    const int missed = kbuffer_missed_events(trace->decoder);
    const char *event = kbuffer_read_event(trace->decoder, &ts);
    if (missed) {
        const struct kernel_head head = {.ts = (int64_t)ts,
                                         .kind = KERNEL_LOST,
                                         .cpu = reader->cpu,
                                         .flags = reader->markers_only ? KERNEL_FLAG_MARKERS_ONLY : 0};
        batch_add(batch, head, (struct kernel_body){.value = MAX(missed, 0)}, (struct text){0});
    }
    for (; event; event = kbuffer_next_event(trace->decoder, &ts)) {
        last_ts = (int64_t)ts;
        tracepoints_decode(&trace->tracepoints, (struct kernel_head){.ts = last_ts, .cpu = reader->cpu},
                           (struct text){event, (size_t)kbuffer_event_size(trace->decoder)}, batch, known);
    }
    return last_ts;
}

static void poll_tracefs(void *state, struct capture *capture, bool last) {
    struct system_trace *trace = state;
    struct kernel_batch *batch = &capture->batch;
    if (last)
        tracefs_trace_off(trace->instance.tracefs);
    if (last && trace->instance.markers == MARKERS_SHARED)
        shared_markers_read(trace->start, batch);
    const int64_t now_ns = system_now_ns();
    for (size_t i = 0; i < trace->readers.count; i++) {
        const struct cpu_reader *reader = &trace->readers.items[i];
        /* A busy CPU's buffer is never empty: stop on catching up with the present. */
        while (tracefs_cpu_read(reader->file, trace->page.data, true) > 0)
            if (decode_page(trace, reader, batch, &capture->known) > now_ns)
                break;
    }
}

static void close_tracefs(void *state) {
    struct system_trace *trace = state;
    for (size_t i = 0; i < trace->readers.count; i++)
        tracefs_cpu_close(trace->readers.items[i].file);
    instance_close(&trace->instance);
    kbuffer_free(trace->decoder);
    vec_free(&trace->readers);
    buffer_free(&trace->page);
    mem_free(trace);
}

static weft_status open_tracefs(struct capture *capture, void **state, weft_error *err) {
    if (!capture->options.system)
        return WEFT_OK;
    struct system_trace *trace = *state = mem_zeroed(1, sizeof *trace);
    const weft_status status = trace ? start(trace, err) : error_nomem(err);
    if (!trace || status != WEFT_OK)
        return status;
    struct utsname kernel;
    if (uname(&kernel) == 0)
        batch_add(&capture->batch, (struct kernel_head){.kind = KERNEL_RELEASE, .cpu = KERNEL_NO_CPU},
                  (struct kernel_body){0}, text_of(kernel.release));
    capture->known.whole_machine = true;
    capture->known.use_procfs = procfs_has_host_pids();
    if (!capture->known.use_procfs)
        capture->warn("the kernel's events have the host's pids, and will not match this container's; "
                      "share the host's pid namespace, or use --sched");
    else if (trace->instance.markers == MARKERS_MISSED)
        capture->warn(
            "markers are not recorded: the top level of tracefs holds another trace that is stopped, "
            "or another recording is reading it");
    return WEFT_OK;
}

const struct source tracefs_source = {.open = open_tracefs, .poll = poll_tracefs, .close = close_tracefs};
