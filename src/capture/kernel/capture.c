/* Polls the kernel's buffers. Polling costs the traced threads nothing, where a wake-up would interrupt them,
 * and it bounds what a ring lacks when the launcher is killed. */
#include "capture/kernel/capture.h"

#include <poll.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "capture/kernel/perf.h"
#include "capture/kernel/procfs.h"
#include "capture/kernel/system.h"
#include "ring/system.h"

#define POLL_PERIOD_MS 10

struct kernel_capture {
    struct perf *perf;
    struct system_trace *system;
    struct thread_table known;
    struct kernel_batch batch;
    kernel_block_writer *write;
    void *context;
    int64_t lost;
    char warning[ERROR_TEXT_BYTES];
    pthread_t thread;
    int stop_fd; /* Readable once the thread is to end. */
    bool joined;
};

static void write_batch(struct kernel_capture *capture) {
    char block[KERNEL_BLOCK_MAX_BYTES + KERNEL_RECORD_MAX_BYTES];
    size_t used = 0;
    for (size_t i = 0; i < capture->batch.records.count; i++) {
        const struct batch_record *record = &capture->batch.records.items[i];
        const size_t bytes = batch_encode(&capture->batch, record, block + used);
        if (used + bytes > KERNEL_BLOCK_MAX_BYTES) {
            capture->write(capture->context, block, used);
            memmove(block, block + used, bytes);
            used = 0;
        }
        used += bytes;
        capture->lost += record->head.kind == KERNEL_LOST ? MAX(record->body.value, 1) : 0;
    }
    if (used)
        capture->write(capture->context, block, used);
    batch_clear(&capture->batch);
}

static void poll_once(struct kernel_capture *capture, bool last) {
    struct kernel_batch *batch = &capture->batch;
    const int64_t dropped = batch->dropped;
    batch->dropped = 0;
    if (dropped)
        batch_add(batch,
                  (struct kernel_head){.ts = system_now_ns(), .kind = KERNEL_LOST, .cpu = KERNEL_NO_CPU},
                  (struct kernel_body){.value = dropped}, (struct text){0});
    if (capture->perf)
        perf_read(capture->perf, batch, last);
    if (capture->system)
        system_trace_read(capture->system, batch, &capture->known, last);
    batch_sort(batch);
    thread_table_complete(&capture->known, batch);
    write_batch(capture);
}

static void *poll_until_stopped(void *context) {
    struct kernel_capture *capture = context;
    pthread_setname_np(pthread_self(), "weft-kernel");
    struct pollfd stop = {.fd = capture->stop_fd, .events = POLLIN};
    do
        poll_once(capture, false);
    while (poll(&stop, 1, POLL_PERIOD_MS) <= 0);
    return NULL;
}

static weft_status open_system(struct kernel_capture *capture, weft_error *err) {
    struct utsname kernel;
    const weft_status status = system_trace_open(&capture->system, err);
    if (status != WEFT_OK)
        return status;
    if (uname(&kernel) == 0)
        batch_add(&capture->batch, (struct kernel_head){.kind = KERNEL_RELEASE, .cpu = KERNEL_NO_CPU},
                  (struct kernel_body){0}, text_of(kernel.release));
    capture->known.whole_machine = true;
    capture->known.use_procfs = procfs_has_host_pids();
    if (!capture->known.use_procfs)
        snprintf(capture->warning, sizeof capture->warning, "%s",
                 "the kernel's events have the host's pids, and will not match this container's; "
                 "share the host's pid namespace, or use --sched");
    else if (!system_trace_has_markers(capture->system))
        snprintf(capture->warning, sizeof capture->warning, "%s",
                 "markers are not recorded: the top level of tracefs holds another trace that is stopped, "
                 "or another recording is reading it");
    return WEFT_OK;
}

static void open_sched(struct kernel_capture *capture, pid_t pid) {
    weft_error refusal;
    capture->known.use_procfs = true;
    if (perf_open(pid, &capture->perf, &refusal) != WEFT_OK)
        snprintf(capture->warning, sizeof capture->warning, "recording without the scheduler's events: %s",
                 refusal.cause);
}

/* Signals are the launcher's to handle. */
static weft_status start_thread(struct kernel_capture *capture, weft_error *err) {
    capture->stop_fd = eventfd(0, EFD_CLOEXEC);
    if (capture->stop_fd < 0)
        return error_errno(err, NULL, "start a thread");
    const int cause = system_start_thread(&capture->thread, poll_until_stopped, capture);
    return cause ? error_set(err, WEFT_ERR_IO, NULL, -1, "cannot start a thread: %s", strerror(cause))
                 : WEFT_OK;
}

static void free_capture(struct kernel_capture *capture) {
    if (capture->stop_fd >= 0)
        close(capture->stop_fd);
    perf_close(capture->perf);
    system_trace_close(capture->system);
    thread_table_free(&capture->known);
    batch_free(&capture->batch);
    mem_free(capture);
}

weft_status kernel_capture_start(struct kernel_capture_options options, pid_t pid, kernel_block_writer *write,
                                 void *context, struct kernel_capture **out, weft_error *err) {
    struct kernel_capture *capture = mem_zeroed(1, sizeof *capture);
    *out = NULL;
    if (!capture)
        return error_nomem(err);
    capture->stop_fd = -1;
    capture->write = write;
    capture->context = context;
    weft_status status = options.system ? open_system(capture, err) : WEFT_OK;
    if (options.sched && !options.system && pid > 0)
        open_sched(capture, pid);
    if (capture->known.use_procfs)
        thread_table_follow(&capture->known, pid);
    if (status == WEFT_OK)
        status = start_thread(capture, err);
    if (status == WEFT_OK)
        *out = capture;
    else
        free_capture(capture);
    return status;
}

const char *kernel_capture_warning(const struct kernel_capture *capture) {
    return capture && capture->warning[0] ? capture->warning : NULL;
}

bool kernel_capture_halt(struct kernel_capture *capture) {
    if (!capture || capture->joined)
        return true;
    eventfd_write(capture->stop_fd, 1);
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    const int64_t ns = now.tv_nsec + NS_PER_MS;
    const struct timespec deadline = {now.tv_sec + ns / NS_PER_S, ns % NS_PER_S};
    capture->joined = pthread_timedjoin_np(capture->thread, NULL, &deadline) == 0;
    return capture->joined;
}

int64_t kernel_capture_stop(struct kernel_capture *capture) {
    if (!capture)
        return 0;
    while (!kernel_capture_halt(capture))
        continue;
    poll_once(capture, true);
    const int64_t lost = capture->lost;
    free_capture(capture);
    return lost;
}
