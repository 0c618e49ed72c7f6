/* report and why on a stored trace. report is measured against slice_summary, and why against itself on a
 * trace a tenth as large: it must not read the whole trace. why --tail is measured against report. Each time
 * is that of the whole command. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bench/support/harness.h"

static const char weft[] = BENCH_WEFT;

static const char *make_store(uint64_t slices) {
    const char *store = bench_data_path("answers-%" PRIu64 ".weftdb", slices);
    bench_shell(1, "'%s/bench/generate_trace' %" PRIu64 " | '%s' convert - -o '%s'", WEFT_BUILD_DIR, slices,
                weft, store);
    return store;
}

static void keep_best(struct bench_sample *best, const char *const command[]) {
    bench_keep_best(best, bench_command(1, command));
}

/* The name of the heaviest slices, which the caller frees. */
static char *heaviest_name(const char *store) {
    bench_command(1, (const char *[]){weft, "query", store, "select name from slice_summary limit 1",
                                      "--format", "csv", NULL});
    const char *row = strchr(bench_output(), '\n');
    char *name = row ? strndup(row + 1, strcspn(row + 1, "\r\n")) : NULL;
    if (!name)
        bench_fail("slice_summary has no rows");
    return name;
}

/* Requests with an argument and a child, of which every 64th is slow. */
static void measure_tail(uint64_t requests) {
    const char *store = bench_data_path("tail.weftdb");
    const char *json = bench_data_path("tail.json");
    FILE *file = fopen(json, "w");
    if (!file)
        bench_fail("cannot write %s", json);
    fputs("[", file);
    for (uint64_t i = 0; i < requests; i++) {
        const char *format = "{\"ph\":\"X\",\"pid\":1,\"tid\":%" PRIu64 ",\"ts\":%" PRIu64 ",\"dur\":%" PRIu64
                             ",\"name\":\"%s\",\"args\":{\"id\":%" PRIu64 "}},\n";
        fprintf(file, format, i % 4, i * 200, 20 + i * 7919 % 23 + (i % 64 ? 0 : 400 + i % 101), "request",
                i);
        fprintf(file, format, i % 4, i * 200 + 1, (uint64_t)10, "parse", i);
    }
    if (fputs("{}]", file) < 0 || fclose(file) != 0)
        bench_fail("cannot write %s", json);
    bench_command(1, (const char *[]){weft, "convert", json, "-o", store, NULL});
    unlink(json);
    struct bench_sample summary = {0}, report = {0}, tail = {0}, odd_tail = {0};
    for (int run = bench_runs(9); run > 0; run--) {
        keep_best(&summary, (const char *[]){weft, "query", store, "select * from slice_summary", NULL});
        keep_best(&report, (const char *[]){weft, "report", store, NULL});
        keep_best(&tail, (const char *[]){weft, "why", store, "--tail", "request", NULL});
        keep_best(&odd_tail,
                  (const char *[]){weft, "why", store, "--tail", "request", "--above", "p99.9", NULL});
    }
    bench_title("why --tail: %" PRIu64 " slices of one name", requests);
    bench_figure("report, which has their tail", report.wall_s * 1e3, "ms");
    bench_at_most("that report / slice_summary", report.wall_s / summary.wall_s, 3, "times");
    bench_figure("why --tail", tail.wall_s * 1e3, "ms");
    bench_figure("why --tail, CPU time", tail.cpu_s * 1e3, "ms");
    bench_at_most("why --tail / report", tail.wall_s / report.wall_s, 3, "times");
    bench_at_most("why --tail --above p99.9 / report", odd_tail.wall_s / report.wall_s, 3, "times");
    unlink(store);
}

int main(void) {
    const uint64_t slices = bench_scaled(10000000);
    bench_title("report and why: a store of %" PRIu64 " slices", slices);
    const char *large = make_store(slices);
    const char *small = make_store(slices / 10);
    char *name = heaviest_name(small);

    struct bench_sample summary = {0}, report = {0}, why = {0}, small_why = {0};
    for (int run = bench_runs(9); run > 0; run--) {
        keep_best(&summary, (const char *[]){weft, "query", large, "select * from slice_summary", NULL});
        keep_best(&report, (const char *[]){weft, "report", large, NULL});
        keep_best(&why, (const char *[]){weft, "why", large, "--slowest", name, NULL});
        keep_best(&small_why, (const char *[]){weft, "why", small, "--slowest", name, NULL});
    }
    bench_figure("slice_summary", summary.wall_s * 1e3, "ms");
    bench_figure("report", report.wall_s * 1e3, "ms");
    bench_at_most("report / slice_summary", report.wall_s / summary.wall_s, 3, "times");
    bench_figure("why --slowest", why.wall_s * 1e3, "ms");
    bench_at_most("why / why on a tenth", why.wall_s / small_why.wall_s, 2, "times");
    free(name);
    unlink(large);
    unlink(small);
    measure_tail(bench_scaled(1000000));
    return bench_finish();
}
