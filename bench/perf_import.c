/* perf.data, from the file to the end of a first query, beside `perf report --stdio` on the same file. Both
 * name the samples, and for copied stacks both unwind them. The real perf records the files, once. */
#include <stdlib.h>
#include <unistd.h>

#include "bench/support/harness.h"

#define RATE_HZ 20000
/* Node keeps frame pointers, so its call chains are deep. It runs for a given time on the CPU. */
#define SCRIPT                                                                                               \
    "const tree = n => n ? {n, sides: [tree(n - 1), tree(n - 1)]} : String(Math.random());"                  \
    "while (process.cpuUsage().user < %.0f) JSON.parse(JSON.stringify(tree(12)));"

static void compare(const char *title, const char *file, const char *perf_flags, bool has_target) {
    bench_shell(1, "perf script -i '%s' -F period -G | wc -l", file);
    const uint64_t samples = strtoull(bench_output(), NULL, 10);
    struct bench_sample weft = {0}, perf = {0};
    for (int run = 0; run < bench_runs(3); run++) {
        bench_keep_best(&weft, bench_import(1, file, "sample", samples));
        bench_keep_best(&perf,
                        bench_shell(1, "perf report -i '%s' --stdio %s >/dev/null 2>&1", file, perf_flags));
    }
    bench_title("%s: %llu samples, %.0f MB", title, (unsigned long long)samples,
                (double)bench_file_bytes(file) / 1e6);
    bench_figure("Weft, wall", weft.wall_s, "s");
    bench_figure("Weft, CPU", weft.cpu_s, "s");
    bench_figure("Weft, peak memory", (double)weft.peak_bytes / 1e6, "MB");
    bench_figure("perf report, wall", perf.wall_s, "s");
    bench_figure("perf report, CPU", perf.cpu_s, "s");
    bench_figure("perf report, peak memory", (double)perf.peak_bytes / 1e6, "MB");
    if (has_target)
        bench_at_most("time against perf report", weft.wall_s / perf.wall_s, 0.5, "x");
    else
        bench_figure("time against perf report", weft.wall_s / perf.wall_s, "x");
}

static const char *record(const char *name, const char *flags, int rate_hz, uint64_t samples) {
    const char *file = bench_data_path("%s-%llu.perf.data", name, (unsigned long long)samples);
    if (access(file, R_OK) != 0)
        bench_shell(1,
                    "perf record -q -e cpu-clock:u -F %d %s -o '%s.part' -- node -e '" SCRIPT
                    "' && mv '%s.part' '%s'",
                    rate_hz, flags, file, (double)samples / rate_hz * 1e6, file, file);
    return file;
}

int main(void) {
    if (!bench_have_program("perf") || !bench_have_program("node")) {
        bench_skipped("perf.data", "it needs perf and node");
        return bench_finish();
    }
    compare("Call chains", record("chains", "-g", RATE_HZ, bench_scaled(1000000)), "", true);
    compare("Addresses alone", record("flat", "", RATE_HZ, bench_scaled(1000000)), "", true);
    /* With inlined functions, which Weft does give, perf takes many minutes. */
    compare("Copied stacks", record("stacks", "--call-graph dwarf", RATE_HZ / 10, bench_scaled(10000)),
            "--no-inline", false);
    return bench_finish();
}
