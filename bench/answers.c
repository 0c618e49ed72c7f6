/* report and why on a stored trace. report is measured against slice_summary, and why against itself on a
 * trace a tenth as large: it must not read the whole trace. Each time is that of the whole command. */
#include <inttypes.h>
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
    return bench_finish();
}
