/* The queries of modules.sql on a phone's trace, at one length and at ten times that. As in scaling.c, work
 * in the square of the rows would take a hundred times as long. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "bench/support/harness.h"
#include "bench/support/queries.h"
#include "formats/perfetto.h"
#include "formats/protobuf.h"

#define TARGET_RATIO 20
#define FRAME_US 1000
#define FRAMES_FOR_A_START 10

static const char weft[] = BENCH_WEFT;

struct phone_thread {
    const char *name;
    int tid, pid, cpu;
};

static const struct phone_thread UI = {"com.app", 10, 10, 0}, RENDER = {"RenderThread", 11, 10, 1},
                                 SERVER = {"system_server", 20, 20, 2};

struct phone_trace {
    FILE *kernel, *samples;
    struct buffer timeline;
    bool has_ids; /* Whether frames and starts are numbered, as in newer versions of Android. */
    uint64_t frame, us;
};

__attribute__((format(printf, 3, 4))) static void
add_event(struct phone_trace *trace, const struct phone_thread *thread, const char *format, ...) {
    trace->us += 10;
    (void)fprintf(trace->kernel, "%s-%d (%d) [%03d] ..... %" PRIu64 ".%06" PRIu64 ": ", thread->name,
                  thread->tid, thread->pid, thread->cpu, trace->us / 1000000, trace->us % 1000000);
    va_list values;
    va_start(values, format);
    (void)vfprintf(trace->kernel, format, values);
    va_end(values);
    (void)fputc('\n', trace->kernel);
}

static void begin_slice(struct phone_trace *trace, const struct phone_thread *thread, const char *name) {
    add_event(trace, thread, "tracing_mark_write: B|%d|%s", thread->pid, name);
}

static void begin_frame(struct phone_trace *trace, const struct phone_thread *thread, const char *name) {
    if (trace->has_ids)
        add_event(trace, thread, "tracing_mark_write: B|%d|%s %" PRIu64, thread->pid, name, trace->frame);
    else
        begin_slice(trace, thread, name);
}

static void end_slice(struct phone_trace *trace, const struct phone_thread *thread) {
    add_event(trace, thread, "tracing_mark_write: E|%d", thread->pid);
}

static void add_slice(struct phone_trace *trace, const struct phone_thread *thread, const char *name) {
    begin_slice(trace, thread, name);
    end_slice(trace, thread);
}

static void wake(struct phone_trace *trace, const struct phone_thread *waker,
                 const struct phone_thread *thread) {
    const struct phone_thread idle = {"<idle>", 0, 0, thread->cpu};
    add_event(trace, waker, "sched_waking: comm=%s pid=%d prio=120 target_cpu=%03d", thread->name,
              thread->tid, thread->cpu);
    add_event(trace, &idle, "cpu_idle: state=4294967295 cpu_id=%d", thread->cpu);
    add_event(trace, &idle,
              "sched_switch: prev_comm=swapper prev_pid=0 prev_prio=120 prev_state=R ==> next_comm=%s "
              "next_pid=%d next_prio=120",
              thread->name, thread->tid);
    add_event(trace, thread, "cpu_frequency: state=%" PRIu64 " cpu_id=%d", 500000 + trace->frame % 7 * 100000,
              thread->cpu);
}

static void put_to_sleep(struct phone_trace *trace, const struct phone_thread *thread) {
    add_event(trace, thread, "cpu_idle: state=1 cpu_id=%d", thread->cpu);
    add_event(trace, thread,
              "sched_switch: prev_comm=%s prev_pid=%d prev_prio=120 prev_state=S ==> next_comm=swapper "
              "next_pid=0 next_prio=120",
              thread->name, thread->tid);
}

static void transact(struct phone_trace *trace, const struct phone_thread *from,
                     const struct phone_thread *to, int reply, int flags) {
    const uint64_t id = trace->us / 10;
    add_event(trace, from,
              "binder_transaction: transaction=%" PRIu64
              " dest_node=1 dest_proc=%d dest_thread=0 reply=%d flags=0x%x code=0x3",
              id, to->pid, reply, flags);
    add_event(trace, to, "binder_transaction_received: transaction=%" PRIu64, id);
}

static void add_start(struct phone_trace *trace) {
    char name[96];
    (void)snprintf(name, sizeof name, "launchingActivity#%" PRIu64, trace->frame);
    add_slice(trace, &SERVER, "MetricsLogger:launchObserverNotifyIntentStarted");
    const char *launch = trace->has_ids ? name : "launching: com.app";
    add_event(trace, &SERVER, "tracing_mark_write: S|%d|%s|0", SERVER.pid, launch);
    add_slice(trace, &UI, "activityStart");
    add_slice(trace, &UI, "activityResume");
    add_event(trace, &SERVER, "tracing_mark_write: F|%d|%s|0", SERVER.pid, launch);
    (void)snprintf(name, sizeof name, "launchingActivity#%" PRIu64 ":completed:com.app", trace->frame);
    add_slice(trace, &SERVER,
              trace->has_ids ? name : "MetricsLogger:launchObserverNotifyActivityLaunchFinished");
}

/* The numbers are those of FrameTimelineEvent's messages and of their fields. */
static void add_timelines(struct phone_trace *trace, uint64_t start_us) {
    struct buffer *out = &trace->timeline;
    for (uint32_t step = 0; step < 4; step++) {
        const bool ends = step >= 2;
        const size_t packet = proto_begin(out, 1);
        proto_add_varint(out, PB_PACKET_TIMESTAMP, (ends ? trace->us : start_us) * 1000);
        const size_t event = proto_begin(out, PB_PACKET_FRAME_TIMELINE);
        const size_t frame = proto_begin(out, ends ? 5 : 3 + step);
        proto_add_varint(out, 1, 2 * trace->frame + step % 2);
        if (!ends) {
            proto_add_varint(out, 2, trace->frame);
            proto_add_varint(out, 3, trace->frame);
            proto_add_varint(out, 4, (uint64_t)UI.pid);
            proto_add_text(out, 5, TEXT("layer#1"));
        }
        proto_end(out, frame);
        proto_end(out, event);
        proto_end(out, packet);
    }
}

static void add_frame(struct phone_trace *trace) {
    const uint64_t start_us = trace->us = trace->frame * FRAME_US;
    wake(trace, &SERVER, &UI);
    wake(trace, &UI, &SERVER);
    if (trace->frame % FRAMES_FOR_A_START == 0)
        add_start(trace);
    begin_frame(trace, &UI, "Choreographer#doFrame");
    transact(trace, &UI, &SERVER, 0, 0x10);
    add_slice(trace, &SERVER, "AIDL::java::IPower::wake::server");
    transact(trace, &SERVER, &UI, 1, 0);
    transact(trace, &UI, &SERVER, 0, 0x11);
    add_slice(trace, &SERVER, "AIDL::cpp::ILog::put::server");
    add_slice(trace, &SERVER, "updateOomAdj_bind");
    static const char *const counters[] = {"mem.rss.anon", "mem.rss.file", "oom_score_adj"};
    for (size_t i = 0; i < sizeof counters / sizeof *counters; i++)
        add_event(trace, &UI, "tracing_mark_write: C|%d|%s|%" PRIu64, UI.pid, counters[i],
                  trace->frame % 900);
    wake(trace, &UI, &RENDER);
    begin_frame(trace, &RENDER, trace->has_ids ? "DrawFrames" : "DrawFrame");
    end_slice(trace, &UI);
    end_slice(trace, &RENDER);
    put_to_sleep(trace, &RENDER);
    put_to_sleep(trace, &SERVER);
    put_to_sleep(trace, &UI);
    add_timelines(trace, start_us);
    (void)fprintf(trace->samples,
                  "%s %d/%d %" PRIu64 ".%06" PRIu64 ": 1000 cpu-clock:\n\t1 leaf%" PRIu64
                  " (app)\n\t2 caller%" PRIu64 " (app)\n\t3 main (app)\n\n",
                  UI.name, UI.pid, UI.tid, start_us / 1000000, start_us % 1000000, trace->frame,
                  trace->frame / 10);
}

/* Returns the path of a store. */
static const char *write_trace(uint64_t frames, bool has_ids) {
    const char *kernel = bench_data_path("phone.txt"), *samples = bench_data_path("phone.perf");
    const char *timeline = bench_data_path("phone.pftrace");
    const char *store = bench_data_path("phone-%" PRIu64 ".weftdb", frames);
    struct phone_trace trace = {fopen(kernel, "we"), fopen(samples, "we"), .has_ids = has_ids};
    FILE *out = fopen(timeline, "we");
    if (!trace.kernel || !trace.samples || !out)
        bench_fail("cannot write beside %s", store);
    (void)fputs("# tracer: nop\n", trace.kernel);
    for (trace.frame = 1; trace.frame <= frames; trace.frame++)
        add_frame(&trace);
    if (trace.timeline.failed || fwrite(trace.timeline.data, trace.timeline.length, 1, out) != 1 ||
        fclose(out) != 0 || fclose(trace.kernel) != 0 || fclose(trace.samples) != 0)
        bench_fail("cannot write beside %s", store);
    buffer_free(&trace.timeline);
    bench_shell(1, "rm -f '%s' && '%s' convert --same-run '%s' '%s' '%s' -o '%s' && rm '%s' '%s' '%s'", store,
                weft, kernel, timeline, samples, store, kernel, timeline, samples);
    return store;
}

static struct bench_sample run(const char *store, const char *sql) {
    const struct bench_sample cost =
        bench_command(bench_runs(3), (const char *[]){weft, "query", "--format", "csv", store, sql, NULL});
    if (strstr(bench_output(), "\n0\n"))
        bench_fail("no rows for %s", sql);
    return cost;
}

static void measure(const struct bench_query *queries, uint64_t frames, bool has_ids) {
    bench_title("Modules: CPU time at %" PRIu64 " frames over that at a tenth, %s", 10 * frames,
                has_ids ? "with frame ids" : "before Android 12");
    const char *small = write_trace(frames, has_ids), *large = write_trace(10 * frames, has_ids);
    for (const struct bench_query *query = queries; query->sql; query++) {
        if (!has_ids && !strstr(query->label, "android."))
            continue;
        const struct bench_sample first = run(small, query->sql), second = run(large, query->sql);
        char label[128];
        (void)snprintf(label, sizeof label, "%s, %.2f s of CPU in %.2f s", query->label, second.cpu_s,
                       second.wall_s);
        bench_at_most(label, second.cpu_s / first.cpu_s, TARGET_RATIO, "times");
    }
    (void)remove(small);
    (void)remove(large);
}

int main(void) {
    const struct bench_query *queries = bench_queries("modules");
    measure(queries, bench_scaled(10000), true);
    measure(queries, bench_scaled(10000), false);
    return bench_finish();
}
