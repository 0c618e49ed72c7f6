/* Polling costs the traced threads nothing, where a wake-up for each event would interrupt them. Its period
 * bounds what a ring lacks when the launcher is killed. */
#include "capture/collector.h"

#include <errno.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <time.h>
#include <unistd.h>

#include "capture/kernel_writer.h"
#include "capture/profiling.h"

#define WRITE_PERIOD_NS (10 * NS_PER_MS)
#define IDLE_PERIOD_NS (3600 * NS_PER_S)

static const struct source *const sources[] = {&ring_source,     &tracefs_source, &perf_source,
                                               &sleepers_source, &clocks_source,  &ptrace_source,
                                               &snapshots_source};

struct collector {
    struct capture capture;
    void *states[COUNT_OF(sources)];
    struct collector_totals totals;
    struct kernel_writer blocks;
    int64_t next_write_ns;
    struct profiling profiling;
    sigset_t inherited_mask;

    pthread_t thread; /* The polling one. */
    sem_t opened;     /* Posted once the next two are set. */
    weft_status status;
    weft_error error;
    int stop_fd; /* Readable once the thread is to end. It is the first that is watched. */
    bool running;
};

enum source_thread {
    ON_MAIN_THREAD,
    ON_POLLING_THREAD
};

static enum source_thread thread_of(const struct source *source) {
    return source->await ? ON_MAIN_THREAD : ON_POLLING_THREAD;
}

static weft_status open_sources(struct collector *collector, enum source_thread thread, weft_error *err) {
    weft_status status = WEFT_OK;
    for (size_t i = 0; i < COUNT_OF(sources) && status == WEFT_OK; i++)
        if (thread_of(sources[i]) == thread)
            status = sources[i]->open(&collector->capture, &collector->states[i], err);
    return status;
}

static void poll_sources(struct collector *collector, enum source_thread thread, bool last) {
    for (size_t i = 0; i < COUNT_OF(sources); i++)
        if (thread_of(sources[i]) == thread && collector->states[i])
            sources[i]->poll(collector->states[i], &collector->capture, last);
}

static void close_sources(struct collector *collector, enum source_thread thread) {
    for (size_t i = COUNT_OF(sources); i-- > 0;)
        if (thread_of(sources[i]) == thread && collector->states[i])
            sources[i]->close(collector->states[i]);
}

/* ---- The polling thread ---- */

static void write_batch(struct collector *collector) {
    struct capture *capture = &collector->capture;
    char block[KERNEL_BLOCK_MAX_BYTES + KERNEL_RECORD_MAX_BYTES];
    size_t used = 0;
    for (size_t i = 0; i < capture->batch.records.count; i++) {
        const struct batch_record *record = &capture->batch.records.items[i];
        const size_t bytes = batch_encode(&capture->batch, record, block + used);
        if (used + bytes > KERNEL_BLOCK_MAX_BYTES) {
            (void)kernel_writer_add(&collector->blocks, RECORD_KERNEL, block, used);
            memmove(block, block + used, bytes);
            used = 0;
        }
        used += bytes;
        if (record->head.kind == KERNEL_LOST)
            collector->totals.kernel_events_lost += MAX(record->body.value, 1);
    }
    if (used)
        (void)kernel_writer_add(&collector->blocks, RECORD_KERNEL, block, used);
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

/* How long the writing may wait for a round that a source has asked for. */
static int64_t write_slack(const struct capture_options *options) {
    if (!capture_is_wanted(options)) /* There is nothing to write. */
        return IDLE_PERIOD_NS;
    if (!capture_has_profile(options))
        return 0;
    return options->waits && !options->system ? 6 * WRITE_PERIOD_NS : WRITE_PERIOD_NS;
}

static void run_round(struct collector *collector, bool last) {
    struct capture *capture = &collector->capture;
    const int64_t now_ns = capture->round_ns = system_now_ns();
    const bool writes = last || now_ns >= collector->next_write_ns;
    if (writes)
        collector->next_write_ns = now_ns + WRITE_PERIOD_NS;
    capture->next_round_ns = collector->next_write_ns + write_slack(&capture->options);
    poll_sources(collector, ON_POLLING_THREAD, last);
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

static weft_status begin_polling(struct collector *collector, weft_error *err) {
    struct capture *capture = &collector->capture;
    weft_status status =
        capture_watch(capture, collector->stop_fd) ? profiling_prepare(capture, err) : error_nomem(err);
    capture->known.use_procfs = capture_is_wanted(&capture->options);
    if (status == WEFT_OK)
        status = open_sources(collector, ON_POLLING_THREAD, err);
    if (capture->known.use_procfs)
        thread_table_follow(&capture->known, capture->target->pid);
    collector->totals.has_switches =
        capture->options.system || (capture->options.sched && !capture->perf_refusal.cause[0]);
    return status == WEFT_OK ? profiling_begin(&collector->profiling, capture, err) : status;
}

static void *collect(void *context) {
    struct collector *collector = context;
    pthread_setname_np(pthread_self(), "weft-kernel");
    const weft_status status = collector->status = begin_polling(collector, &collector->error);
    sem_post(&collector->opened);
    if (status == WEFT_OK) {
        do
            run_round(collector, false);
        while (await_round(&collector->capture));
        run_round(collector, true);
    }
    close_sources(collector, ON_POLLING_THREAD);
    collector->totals.profile = profiling_end(&collector->capture);
    return NULL;
}

/* ---- The main thread ---- */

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
    collector->blocks.ring = recorder_ring(recorder);
    collector->stop_fd = -1;
    /* The ptrace source reads SIGCHLD from a descriptor, so no thread may take it. */
    sigset_t taken;
    sigemptyset(&taken);
    if (capture_has_profile(options))
        sigaddset(&taken, SIGCHLD);
    pthread_sigmask(SIG_BLOCK, &taken, &collector->inherited_mask);
    sem_init(&collector->opened, 0, 0);
    weft_status status = open_sources(collector, ON_MAIN_THREAD, err);
    if (status == WEFT_OK)
        status = start_thread(collector, err);
    if (status == WEFT_OK)
        *out = collector;
    else
        collector_destroy(collector);
    return status;
}

const char *collector_method(const struct collector *collector) {
    return collector->profiling.method;
}

void collector_poll(struct collector *collector) {
    poll_sources(collector, ON_MAIN_THREAD, false);
}

void collector_await(struct collector *collector, int64_t at_most_ns) {
    for (size_t i = 0; i < COUNT_OF(sources); i++)
        if (sources[i]->await && collector->states[i])
            sources[i]->await(collector->states[i], at_most_ns);
}

/* Asks the polling thread to write its last records and end, and waits a moment. False if it has not ended.
 */
static bool halt_thread(struct collector *collector) {
    if (!collector->running)
        return true;
    eventfd_write(collector->stop_fd, 1);
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    const int64_t ns = now.tv_nsec + NS_PER_MS;
    const struct timespec deadline = {now.tv_sec + ns / NS_PER_S, ns % NS_PER_S};
    collector->running = pthread_timedjoin_np(collector->thread, NULL, &deadline) != 0;
    return !collector->running;
}

struct collector_totals collector_finish(struct collector *collector) {
    /* The thread may need room in the ring, time after time. One round comes before the ring is cut in any
     * case: a program under an emulator counts other ticks, and its events may all seem later than the cut.
     */
    for (bool is_halted = false; !is_halted; collector_poll(collector))
        is_halted = halt_thread(collector);
    poll_sources(collector, ON_MAIN_THREAD, true);
    return collector->totals;
}

void collector_destroy(struct collector *collector) {
    if (!collector)
        return;
    while (!halt_thread(collector))
        continue;
    close_sources(collector, ON_MAIN_THREAD);
    if (collector->stop_fd >= 0)
        close(collector->stop_fd);
    pthread_sigmask(SIG_SETMASK, &collector->inherited_mask, NULL);
    sem_destroy(&collector->opened);
    thread_table_free(&collector->capture.known);
    batch_free(&collector->capture.batch);
    vec_free(&collector->capture.watched);
    mem_free(collector);
}
