/* See perfetto.h. */
#include "bench/support/perfetto.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void bench_against_perfetto(const char *trace, uint64_t slices, struct bench_sample weft) {
    const char *program = getenv("TRACE_PROCESSOR");
    if (!program || !*program) {
        bench_skipped("Perfetto", "TRACE_PROCESSOR is not set");
        return;
    }
    const char *query = bench_data_path("count.sql");
    FILE *file = fopen(query, "we");
    if (!file || fputs("select count(*) from slice;\n", file) < 0 || fclose(file) != 0)
        bench_fail("cannot write %s", query);
    const struct bench_sample perfetto =
        bench_command(bench_runs(2), (const char *[]){program, "-q", query, trace, NULL});
    const char *number = strpbrk(bench_output(), "0123456789");
    if (!number || strtoull(number, NULL, 10) != slices)
        bench_fail("Perfetto should find %" PRIu64 " slices in %s, but gave:\n%s", slices, trace,
                   bench_output());
    bench_figure("Perfetto", perfetto.wall_s, "s");
    bench_figure("Perfetto, peak memory", (double)perfetto.peak_bytes / (double)slices, "bytes a slice");
    bench_at_least("Perfetto / weft", perfetto.wall_s / weft.wall_s, 10, "times");
}
