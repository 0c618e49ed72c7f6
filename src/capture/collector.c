/* Polling costs the traced threads nothing, where a wake-up for each event would interrupt them. Its period
 * bounds what a ring lacks when the launcher is killed. */
#include "capture/collector.h"

#include <errno.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <time.h>
#include <unistd.h>

#include "capture/profiling.h"

#define WRITE_PERIOD_NS (10 * NS_PER_MS)

static const struct source *const sources[] = {&tracefs_source, &perf_source, &sleepers_source,
                                               &clocks_source, &ptrace_source};

struct collector {
    struct capture capture;
    void *states[COUNT_OF(sources)];
    struct collector_totals totals;
    int64_t next_write_ns;
    struct profiling profiling;
    sigset_t inherited_mask;

    pthread_t thread;
    sem_t opened; /* Posted once the next two are set. */
    weft_status status;
    weft_error error;
    int stop_fd; /* Readable once the thread is to end. It is the first that is watched. */
    bool running;
};

static void write_batch(struct collector *collector) {
    struct capture *capture = &collector->capture;
    char block[KERNEL_BLOCK_MAX_BYTES + KERNEL_RECORD_MAX_BYTES];
    size_t used = 0;
    for (size_t i = 0; i < capture->batch.records.count; i++) {
        const struct batch_record *record = &capture->batch.records.items[i];
        const size_t bytes = batch_encode(&capture->batch, record, block + used);
        if (used + bytes > KERNEL_BLOCK_MAX_BYTES) {
            recorder_write_kernel(capture->recorder, block, used);
            memmove(block, block + used, bytes);
            used = 0;
        }
        used += bytes;
        if (record->head.kind == KERNEL_LOST)
            collector->totals.kernel_events_lost += MAX(record->body.value, 1);
    }
    if (used)
        recorder_write_kernel(capture->recorder, block, used);
    batch_clear(&capture->batch);
}

static void complete_batch(struct capture *capture, int64_t now_ns) {
    struct kernel_batch *batch = &capture->batch;
    const int64_t dropped = batch->dropped;
    batch->dropped = 0;
    if (dropped)
        batch_add(batch, (struct kernel_head){.ts = now_ns, .kind = KERNEL_LOST, .cpu = KERNEL_NO_CPU},
                  (struct kernel_body){.value = dropped}, (struct text){0});
    batch_sort(batch);
    thread_table_complete(&capture->known, batch);
}

static void run_round(struct collector *collector, bool last) {
    struct capture *capture = &collector->capture;
    const int64_t now_ns = capture->round_ns = system_now_ns();
    const bool writes = last || now_ns >= collector->next_write_ns;
    if (writes)
        collector->next_write_ns = now_ns + WRITE_PERIOD_NS;
    /* A profile's sources have rounds of their own, so the writing can mostly wait for one of those. */
    capture->next_round_ns = collector->next_write_ns + (capture->followed ? WRITE_PERIOD_NS : 0);
    for (size_t i = 0; i < COUNT_OF(sources); i++)
        if (collector->states[i])
            sources[i]->poll(collector->states[i], capture, last);
    if (writes) {
        profiling_keep_up(&collector->profiling, capture);
        complete_batch(capture, now_ns);
        write_batch(collector);
    }
}

/* Returns false when the thread is to end. */
static bool await_round(struct capture *capture) {
    const int64_t left_ns = capture->next_round_ns - system_now_ns(), wait_ns = MAX(left_ns, 0);
    struct pollfd *watched = capture->watched.items;
    if (ppoll(watched, capture->watched.count, &(struct timespec){wait_ns / NS_PER_S, wait_ns % NS_PER_S},
              NULL) <= 0)
        return true;
    for (size_t i = 1; i < capture->watched.count; i++)
        if (watched[i].revents & (POLLHUP | POLLERR | POLLNVAL))
            watched[i].fd = -1;
    return watched[0].revents == 0;
}

static weft_status open_sources(struct collector *collector, weft_error *err) {
    struct capture *capture = &collector->capture;
    weft_status status =
        capture_watch(capture, collector->stop_fd) ? profiling_prepare(capture, err) : error_nomem(err);
    capture->known.use_procfs = true;
    for (size_t i = 0; i < COUNT_OF(sources) && status == WEFT_OK; i++)
        status = sources[i]->open(capture, &collector->states[i], err);
    if (capture->known.use_procfs)
        thread_table_follow(&capture->known, capture->target->pid);
    collector->totals.has_switches =
        capture->options.system || (capture->options.sched && !capture->perf_refusal.cause[0]);
    return status == WEFT_OK ? profiling_begin(&collector->profiling, capture, err) : status;
}

static void *collect(void *context) {
    struct collector *collector = context;
    pthread_setname_np(pthread_self(), "weft-kernel");
    const weft_status status = collector->status = open_sources(collector, &collector->error);
    sem_post(&collector->opened);
    if (status == WEFT_OK) {
        do
            run_round(collector, false);
        while (await_round(&collector->capture));
        run_round(collector, true);
    }
    for (size_t i = COUNT_OF(sources); i-- > 0;)
        if (collector->states[i])
            sources[i]->close(collector->states[i]);
    collector->totals.profile = profiling_end(&collector->capture);
    return NULL;
}

static weft_status start_thread(struct collector *collector, weft_error *err) {
    collector->stop_fd = eventfd(0, EFD_CLOEXEC);
    if (collector->stop_fd < 0)
        return error_errno(err, NULL, "start a thread");
    errno = system_start_thread(&collector->thread, collect, collector);
    if (errno)
        return error_errno(err, NULL, "start a thread");
    collector->running = true;
    while (sem_wait(&collector->opened) != 0)
        continue;
    if (collector->status != WEFT_OK && err)
        *err = collector->error;
    return collector->status;
}

weft_status collector_start(const struct capture_options *options, struct target *target,
                            struct recorder *recorder, void (*warn)(const char *format, ...),
                            struct collector **out, weft_error *err) {
    struct collector *collector = mem_zeroed(1, sizeof *collector);
    *out = NULL;
    if (!collector)
        return error_nomem(err);
    collector->capture =
        (struct capture){.options = *options, .target = target, .recorder = recorder, .warn = warn};
    /* The ptrace source reads SIGCHLD from a descriptor, so no thread may take it. */
    sigset_t taken;
    sigemptyset(&taken);
    if (capture_has_profile(options))
        sigaddset(&taken, SIGCHLD);
    pthread_sigmask(SIG_BLOCK, &taken, &collector->inherited_mask);
    sem_init(&collector->opened, 0, 0);
    const weft_status status = start_thread(collector, err);
    if (status == WEFT_OK)
        *out = collector;
    else
        (void)collector_stop(collector);
    return status;
}

const char *collector_method(const struct collector *collector) {
    return collector ? collector->profiling.method : "";
}

bool collector_halt(struct collector *collector) {
    if (!collector || !collector->running)
        return true;
    eventfd_write(collector->stop_fd, 1);
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    const int64_t ns = now.tv_nsec + NS_PER_MS;
    const struct timespec deadline = {now.tv_sec + ns / NS_PER_S, ns % NS_PER_S};
    collector->running = pthread_timedjoin_np(collector->thread, NULL, &deadline) != 0;
    return !collector->running;
}

struct collector_totals collector_stop(struct collector *collector) {
    if (!collector)
        return (struct collector_totals){0};
    while (!collector_halt(collector))
        continue;
    const struct collector_totals totals = collector->totals;
    if (collector->stop_fd >= 0)
        close(collector->stop_fd);
    pthread_sigmask(SIG_SETMASK, &collector->inherited_mask, NULL);
    sem_destroy(&collector->opened);
    thread_table_free(&collector->capture.known);
    batch_free(&collector->capture.batch);
    vec_free(&collector->capture.watched);
    mem_free(collector);
    return totals;
}
