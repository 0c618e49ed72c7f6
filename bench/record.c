/* What a trace point costs, beside the floor of two counter readings and two stores, and beside LTTng-UST;
 * and what a scope takes in the ring and in the file. The loops are in tools/trace_loops.c. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "bench/support/harness.h"

#define LOOPS WEFT_BUILD_DIR "/bench/trace_loops_"
#define SCOPES_PER_ROUND 200000
#define RING_BYTES (16 << 20)

/* The two numbers that the last command printed. */
struct cost {
    double floor_ns, loop_ns;
};

static char ring_path[64], in_ring[128], streaming[4200];

static struct cost last_cost(void) {
    char *rest;
    const double floor_ns = strtod(bench_output(), &rest);
    return (struct cost){floor_ns, strtod(rest, NULL)};
}

static struct cost measure(const char *prefix, const char *library, const char *loop, int threads) {
    bench_shell(1, "%s " LOOPS "%s %s %d %d", prefix, library, loop, threads, bench_runs(30));
    return last_cost();
}

static void compare(const char *label, struct cost cost, double target) {
    char line[128];
    snprintf(line, sizeof line, "%s: %.1f ns, floor %.1f ns", label, cost.loop_ns, cost.floor_ns);
    if (target > 0)
        bench_at_most(line, cost.loop_ns / cost.floor_ns, target, "times the floor");
    else
        bench_figure(line, cost.loop_ns / cost.floor_ns, "times the floor");
}

static void measure_weft(void) {
    compare("ring, static, 1 thread", measure(in_ring, "static", "scope", 1), 1.15);
    compare("ring, static, 2 threads", measure(in_ring, "static", "scope", 2), 1.15);
    compare("ring, shared, 1 thread", measure(in_ring, "shared", "scope", 1), 1.15);
    compare("ring, shared, 2 threads", measure(in_ring, "shared", "scope", 2), 1.15);
    compare("stream, static, 1 thread", measure(streaming, "static", "scope", 1), 1.15);
    compare("stream, shared, 2 threads", measure(streaming, "shared", "scope", 2), 1.15);
    compare("integer and string, static", measure(in_ring, "static", "args", 1), 1.5);
    compare("integer and string, shared", measure(in_ring, "shared", "args", 1), 1.5);
    compare("counter", measure(in_ring, "static", "counter", 1), 0);
    compare("dynamic name", measure(in_ring, "static", "dynamic", 1), 1.8);
    compare("dynamic name and category", measure(in_ring, "static", "dynamic-category", 1), 0);
    compare("two sessions", measure(in_ring, "static", "two-sessions", 1), 2.5);
    bench_figure("disabled scope", measure("", "shared", "scope", 1).loop_ns, "ns");
    const struct cost latency = measure(in_ring, "static", "latency", 1);
    bench_figure("ring, scope and its timer, median", latency.floor_ns, "ns");
    bench_figure("ring, scope and its timer, p99.99", latency.loop_ns, "ns");
}

/* The daemon has a home of its own, and is ended by its process id however the commands end. */
static void measure_lttng(void) {
#ifdef HAVE_LTTNG
    if (bench_have_program("lttng-sessiond")) {
        bench_shell(1,
                    "export LTTNG_HOME='%s'; mkdir -p \"$LTTNG_HOME\"; ready=; trap ready=1 USR1\n"
                    "lttng-sessiond --no-kernel --quiet --sig-parent & daemon=$!\n"
                    "while [ -z \"$ready\" ] && kill -0 $daemon 2>/dev/null; do sleep 0.05; done\n"
                    "[ -n \"$ready\" ] || exit 0\n"
                    "trap 'kill $daemon; wait $daemon; exit' EXIT\n"
                    "say() { lttng --no-sessiond --quiet \"$@\"; }\n"
                    "say create weft-bench --snapshot --no-output && say enable-event -u 'weft_bench:*' &&\n"
                    "say add-context -u -t vtid && say start && " LOOPS "lttng scope 1 %d",
                    bench_data_path("lttng"), bench_runs(5));
        const struct cost cost = last_cost();
        if (cost.loop_ns == 0) {
            bench_skipped("LTTng-UST", "its session daemon did not start; is one running already?");
            return;
        }
        compare("LTTng-UST, snapshot mode", cost, 0);
        bench_figure("LTTng-UST, disabled", measure("", "lttng", "scope", 1).loop_ns, "ns");
        return;
    }
#endif
    bench_skipped("LTTng-UST", "liblttng-ust-dev and lttng-tools are not installed");
}

static double count_slices(const char *trace) {
    bench_shell(1, BENCH_WEFT " query '%s' 'select count(*) from slice' --format csv | tail -n 1", trace);
    return strtod(bench_output(), NULL);
}

static void measure_sizes(const char *file) {
    const int rounds = 25;
    const double scopes = (double)rounds * SCOPES_PER_ROUND;
    const uint64_t brief = bench_shell(1, "%s " LOOPS "static only 1 %d", in_ring, rounds).peak_bytes;
    bench_at_most("in the ring, all overhead included", RING_BYTES / count_slices(ring_path), 16,
                  "bytes a scope");
    bench_shell(1, "%s " LOOPS "static only 1 %d", streaming, rounds);
    if (count_slices(file) != scopes)
        bench_fail("weft record lost scopes");
    bench_at_most("in the file, weft record", (double)bench_file_bytes(file) / scopes, 6, "bytes a scope");
    bench_shell(1, "WEFT_OUTPUT='%s' " LOOPS "static only 1 %d", file, rounds);
    bench_at_most("in the file, WEFT_OUTPUT", (double)bench_file_bytes(file) / scopes, 6, "bytes a scope");

    const uint64_t events = bench_scaled(1000000000);
    const uint64_t peak =
        bench_shell(1, "%s " LOOPS "static only 1 %d", in_ring, (int)(events / 2 / SCOPES_PER_ROUND) + 1)
            .peak_bytes;
    char label[96];
    snprintf(label, sizeof label, "peak memory after %.0f M events, over that after 10 M",
             (double)events / 1e6);
    bench_at_most(label, (double)peak / (double)brief, 1.02, "times");
}

static void measure_crowd(const char *file) {
    const int threads = 2000, runs = bench_runs(5);
    char alone[4200];
    snprintf(alone, sizeof alone, "WEFT_OUTPUT='%s'", file);
    const char *const ways[][2] = {{"2,000 threads of 100 scopes, weft record", streaming},
                                   {"2,000 threads of 100 scopes, WEFT_OUTPUT", alone}};
    const double untraced_s = bench_shell(runs, LOOPS "static crowd %d", threads).wall_s;
    for (size_t i = 0; i < 2; i++) {
        const double traced_s = bench_shell(runs, "%s " LOOPS "static crowd %d", ways[i][1], threads).wall_s;
        if (count_slices(file) != threads * 100)
            bench_fail("a crowd of threads lost scopes");
        bench_at_most(ways[i][0], traced_s / untraced_s, 5, "times the untraced time");
    }
}

static void remove_ring(void) {
    unlink(ring_path);
}

int main(void) {
    const char *file = bench_data_path("record.weft");
    snprintf(ring_path, sizeof ring_path, "/dev/shm/weft-bench-%d.weft", (int)getpid());
    snprintf(in_ring, sizeof in_ring, "WEFT_OUTPUT=%s WEFT_RING=%d", ring_path, RING_BYTES);
    snprintf(streaming, sizeof streaming, "2>/dev/null " BENCH_WEFT " record -o '%s' --", file);
    atexit(remove_ring);
    bench_title("Recording: CPU time of one scope in a loop");
    measure_weft();
    measure_lttng();
    measure_crowd(file);
    measure_sizes(file);
    return bench_finish();
}
