/* What `weft record --sched` costs a parallel build, and whether it keeps up with a storm of switches. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "bench/support/harness.h"

#define RALLY WEFT_BUILD_DIR "/tests/kernel/rally"

static double query_number(const char *trace, const char *sql) {
    bench_shell(1, "'%s' query '%s' \"%s\" --format csv | tail -n 1", BENCH_WEFT, trace, sql);
    return strtod(bench_output(), NULL);
}

/* The build compiles Weft's own base, store, model and analysis, and keeps nothing. */
static const char *write_makefile(void) {
    const char *path = bench_data_path("sched-build.mk");
    FILE *file = fopen(path, "we");
    if (!file)
        bench_fail("cannot write %s", path);
    fprintf(file,
            "sources := $(wordlist 1, %" PRIu64
            ", $(wildcard src/base/*.c src/store/*.c src/model/*.c src/analysis/*.c))\n"
            "all: $(sources:=.done)\n"
            "%%.done:\n"
            "\t@CCACHE_DISABLE=1 cc -O2 -D_GNU_SOURCE -Isrc -Iinclude -c $* -o /dev/null\n",
            bench_scaled(80));
    if (fclose(file) != 0)
        bench_fail("cannot write %s", path);
    return path;
}

static void measure_build(const char *trace) {
    const char *makefile = write_makefile();
    struct bench_sample plain = {0}, recorded = {0};
    for (int run = bench_runs(5); run > 0; run--) {
        bench_keep_best(&plain,
                        bench_shell(1, "make -s -j$(nproc) -C '%s' -f '%s'", WEFT_SOURCE_DIR, makefile));
        bench_keep_best(&recorded,
                        bench_shell(1,
                                    "'%s' record --sched -o '%s' -- make -s -j$(nproc) -C '%s' -f '%s' 2>&1",
                                    BENCH_WEFT, trace, WEFT_SOURCE_DIR, makefile));
    }
    const struct bench_sample empty = bench_shell(bench_runs(5), "'%s' record --sched -o '%s' -- true 2>&1",
                                                  BENCH_WEFT, bench_data_path("empty.weft"));
    bench_figure("starting and stopping", empty.wall_s * 1e3, "ms");
    bench_figure("build", plain.wall_s, "s");
    bench_figure("compiler runs seen", query_number(trace, "select count(*) from process where name = 'cc1'"),
                 "");
    bench_at_most("build with --sched / without", recorded.wall_s / plain.wall_s, 1.02, "times");
}

static void measure_storm(const char *trace) {
    const uint64_t rounds = bench_scaled(500000);
    bench_shell(1, "'%s' record --sched -o '%s' -- '%s' %" PRIu64 " 2>&1", BENCH_WEFT, trace, RALLY, rounds);
    const double switches = query_number(trace, "select count(*) from sched");
    const double seconds = query_number(trace, "select (end_ts - start_ts) / 1e9 from trace_bounds");
    bench_at_least("storm of switches", switches / seconds, 200000, "a second");
    bench_at_least("switches kept / made", switches / (2.0 * (double)rounds), 1, "times");
    bench_at_most("events lost", query_number(trace, "select sum(value) from stats where severity != 'info'"),
                  0, "");
    bench_figure("recording", (double)bench_file_bytes(trace) / switches, "bytes a switch");
}

int main(void) {
    const char *trace = bench_data_path("sched.weft");
    bench_title("weft record --sched");
    bench_shell(1, "'%s' record --sched -o '%s' -- true 2>&1", BENCH_WEFT, trace);
    if (query_number(trace, "select count(*) from sched") == 0) {
        bench_skipped("--sched", "this kernel refuses perf_event_open");
        return bench_finish();
    }
    measure_build(trace);
    measure_storm(trace);
    return bench_finish();
}
