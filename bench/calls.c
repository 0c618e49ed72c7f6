/* What the preloaded library adds to a lock, a read, an allocation and a function call, beside the bare
 * calls, heaptrack and uftrace. The loops are in tools/call_loops.c. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "bench/support/harness.h"

#define LOOPS WEFT_BUILD_DIR "/bench/call_loops"
#define PASSES_PER_ROUND 100000
#define ROUNDS 20

static const char *trace;

/* The peers print lines of their own. */
static double pass_ns(const char *prefix, const char *loop) {
    bench_shell(1, "%s " LOOPS " %s %d 2>/dev/null | grep -E '^[0-9.]+$'", prefix, loop, ROUNDS);
    return strtod(bench_output(), NULL);
}

static const char *under_weft(const char *flags) {
    static char prefix[4300];
    snprintf(prefix, sizeof prefix, BENCH_WEFT " record -o '%s' %s --", trace, flags);
    return prefix;
}

static double query(const char *sql) {
    bench_shell(1, BENCH_WEFT " query '%s' \"%s\" --format csv | tail -n 1", trace, sql);
    return strtod(bench_output(), NULL);
}

/* The two take turns, so that both meet the same noise. A target of 0 is none. */
static void compare(const char *what, const char *loop, const char *prefix, const char *base_name,
                    const char *base, double target) {
    double ns = INFINITY, base_ns = INFINITY;
    for (int run = bench_runs(5); run > 0; run--) {
        base_ns = fmin(base_ns, pass_ns(base, loop));
        ns = fmin(ns, pass_ns(prefix, loop));
    }
    char label[160], unit[64];
    snprintf(label, sizeof label, "%s: %.1f ns, %s %.1f ns", what, ns, base_name, base_ns);
    snprintf(unit, sizeof unit, "times %s", base_name);
    if (target > 0)
        bench_at_most(label, ns / base_ns, target, unit);
    else
        bench_figure(label, ns / base_ns, unit);
}

static void measure_heap(void) {
    char heaptrack[4300];
    snprintf(heaptrack, sizeof heaptrack, "heaptrack -o '%s'", bench_data_path("heaptrack"));
    compare("malloc and free", "malloc", under_weft("--heap"), "bare", "", 1.3);
    compare("malloc and free, --heap=1", "malloc", under_weft("--heap=1"), "bare", "", 0);
    if (bench_have_program("heaptrack"))
        compare("malloc and free, heaptrack", "malloc", heaptrack, "bare", "", 0);
    else
        bench_skipped("heaptrack", "it is not installed");
    bench_shell(1, "%s " LOOPS " leak 1 2>/dev/null", under_weft("--heap"));
    bench_at_most("error in the estimate of a leak of 200 MB",
                  fabs(query("select sum(weight) from sample where kind = 'live'") / 2e6 - 100), 15, "%");
}

static void measure_functions(void) {
    const double calls = (double)ROUNDS * PASSES_PER_ROUND;
    const char *folder = bench_data_path("uftrace.data");
    char uftrace[4300];
    snprintf(uftrace, sizeof uftrace, "uftrace record --no-libcall -d '%s'", folder);
    if (bench_have_program("uftrace")) {
        compare("a traced call", "function", under_weft("--functions"), "uftrace", uftrace, 0.3);
        bench_shell(1, "cat '%s'/[0-9]*.dat | wc -c", folder);
        bench_figure("in the file, uftrace", strtod(bench_output(), NULL) / calls, "bytes a call");
    } else {
        bench_skipped("uftrace", "it is not installed");
        bench_figure("a traced call", pass_ns(under_weft("--functions"), "function"), "ns");
    }
    if (query("select count(*) from slice where name = 'tiny'") != calls)
        bench_fail("weft record lost calls");
    bench_at_most("in the file", (double)bench_file_bytes(trace) / calls, 4, "bytes a call");
}

int main(void) {
    trace = bench_data_path("calls.weft");
    bench_title("Unmodified programs: CPU time of one call in a loop");
    compare("lock and unlock", "lock", under_weft("--calls locks"), "bare", "", 1.3);
    compare("the same with one thread ever", "lock-alone", under_weft("--calls locks"), "bare", "", 0);
    compare("read of 64 bytes from /dev/zero", "read", under_weft("--calls io"), "bare", "", 1.2);
    measure_heap();
    measure_functions();
    return bench_finish();
}
