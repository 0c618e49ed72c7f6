/* slice_summary from a store, beside DuckDB computing the same rows from Weft's Parquet files. Each time is
 * that of the whole command. DuckDB is the one in PATH, or the one that `./dev fleet` installed. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "bench/support/generator.h"
#include "bench/support/harness.h"

#define COLUMNS "category, name, count, total_dur, self_dur, min_dur, p50_dur, p90_dur, p99_dur, max_dur"

static const char weft[] = BENCH_WEFT;
static const char weft_sql[] = "select " COLUMNS " from slice_summary order by category, name";

/* One call for all three percentiles is DuckDB's quickest way to exact ones. */
static const char duckdb_format[] =
    "select category, name, count, total_dur, self_dur, min_dur, p[1] as p50_dur, p[2] as p90_dur,"
    " p[3] as p99_dur, max_dur from (select category, name, count(*) as count, sum(dur) as total_dur,"
    " sum(self_dur) as self_dur, min(dur) as min_dur, quantile_disc(dur, [0.5, 0.9, 0.99]) as p,"
    " max(dur) as max_dur from '%s/slice/*/*.parquet' group by all) order by category, name";

static void compare(const char *duckdb, const char *store, const char *folder) {
    char *duckdb_sql;
    if (asprintf(&duckdb_sql, duckdb_format, folder) < 0)
        bench_fail("out of memory");
    struct bench_sample ours = {0};
    struct bench_sample theirs = {0};
    for (int run = bench_runs(5); run > 0; run--) {
        bench_keep_best(&ours, bench_command(1, (const char *[]){weft, "query", store, weft_sql, "--format",
                                                                 "csv", NULL}));
        char *answer = strdup(bench_output());
        bench_keep_best(&theirs, bench_command(1, (const char *[]){duckdb, "-csv", "-c", duckdb_sql, NULL}));
        if (!answer || strcmp(answer, bench_output()) != 0)
            bench_fail("DuckDB gives other rows:\n%.300s\nWeft's are:\n%.300s", bench_output(), answer);
        free(answer);
    }
    bench_figure("weft query", ours.wall_s * 1e3, "ms");
    bench_figure("DuckDB", theirs.wall_s * 1e3, "ms");
    bench_at_most("weft / DuckDB", ours.wall_s / theirs.wall_s, 1, "times");
    free(duckdb_sql);
}

int main(void) {
    const uint64_t slices = bench_scaled(10000000);
    const char *duckdb =
        bench_have_program("duckdb") ? "duckdb" : WEFT_SOURCE_DIR "/build/peers/duckdb/bin/duckdb";
    bench_title("slice_summary: %" PRIu64 " slices", slices);
    if (!bench_have_program(duckdb)) {
        bench_skipped("DuckDB", "not installed; ./dev peers installs it");
        return bench_finish();
    }
    const char *store = bench_data_path("summary.weftdb");
    const char *folder = bench_data_path("summary.parquet");
    const char *const clean_up[] = {"rm", "-rf", store, folder, NULL};
    bench_command(1, clean_up);
    bench_shell(1, "'%s/bench/generate_trace' %" PRIu64 " | '%s' convert - -o '%s'", WEFT_BUILD_DIR, slices,
                weft, store);
    const struct bench_sample writing =
        bench_command(1, (const char *[]){weft, "convert", store, "--to", "parquet", "-o", folder, NULL});
    bench_figure("writing Parquet", writing.wall_s, "s");
    bench_shell(1, "cat '%s'/*/*/*.parquet | wc -c", folder);
    bench_figure("Parquet files", strtod(bench_output(), NULL) / (double)slices, "bytes a slice");
    compare(duckdb, store, folder);
    bench_command(1, clean_up);
    return bench_finish();
}
