/* The queries of everyday.sql from a store, beside DuckDB on its own tables of the same rows. Each figure is
 * the CPU time of the whole command, less that of the same command for `select 1`. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/support/harness.h"
#include "bench/support/queries.h"

#define SLICES 4000000
#define LEAST_CPU_S 0.001

static const char weft[] = BENCH_WEFT;
static const char duckdb[] = WEFT_SOURCE_DIR "/build/peers/duckdb/bin/duckdb";

struct databases {
    const char *store, *duckdb_file;
};

struct query_cost {
    struct bench_sample ours, theirs;
};

/* The two quote different texts. */
static char *without_quotes(const char *rows) {
    char *copy = malloc(strlen(rows) + 1);
    if (!copy)
        bench_fail("out of memory");
    char *next = copy;
    for (; *rows; rows++)
        if (*rows != '"' && *rows != '\r')
            *next++ = *rows;
    *next = '\0';
    return copy;
}

static struct query_cost measure(struct databases databases, const char *sql) {
    struct query_cost cost = {0};
    for (int run = bench_runs(3); run > 0; run--) {
        bench_keep_best(&cost.ours, bench_command(1, (const char *[]){weft, "query", databases.store, sql,
                                                                      "--format", "csv", NULL}));
        char *ours = without_quotes(strchrnul(bench_output(), '\n'));
        bench_keep_best(&cost.theirs,
                        bench_command(1, (const char *[]){duckdb, "-readonly", "-csv", "-nullvalue", "",
                                                          "-cmd", "set integer_division = true",
                                                          databases.duckdb_file, sql, NULL}));
        char *theirs = without_quotes(strchrnul(bench_output(), '\n'));
        if (strcmp(ours, theirs) != 0)
            bench_fail("%s\nDuckDB gives:%.300s\nWeft gives:%.300s", sql, theirs, ours);
        free(ours);
        free(theirs);
    }
    return cost;
}

static void compare(struct databases databases) {
    const struct query_cost start = measure(databases, "select 1");
    double logarithms = 0;
    int count = 0;
    for (const struct bench_query *query = bench_queries("everyday"); query->sql; query++, count++) {
        const struct query_cost cost = measure(databases, query->sql);
        const double ours = fmax(cost.ours.cpu_s - start.ours.cpu_s, LEAST_CPU_S);
        const double theirs = fmax(cost.theirs.cpu_s - start.theirs.cpu_s, LEAST_CPU_S);
        char unit[96];
        (void)snprintf(unit, sizeof unit, "ms of CPU, %.0f ms of wall time", cost.ours.wall_s * 1e3);
        bench_figure(query->label, ours * 1e3, unit);
        bench_at_most(query->label, ours / theirs, 3, "times DuckDB");
        logarithms += log(ours / theirs);
    }
    bench_at_most("geometric mean", exp(logarithms / count), 1, "times DuckDB");
}

int main(void) {
    const uint64_t slices = bench_scaled(SLICES);
    bench_title("Everyday queries: %" PRIu64 " slices", slices);
    if (!bench_have_program(duckdb)) {
        bench_skipped("DuckDB", "not installed; ./dev peers installs it");
        return bench_finish();
    }
    const struct databases databases = {bench_data_path("everyday.weftdb"),
                                        bench_data_path("everyday.duckdb")};
    const char *folder = bench_data_path("everyday.parquet");
    const char *const clean_up[] = {"rm", "-rf", databases.store, databases.duckdb_file, folder, NULL};
    bench_command(1, clean_up);
    bench_shell(1, "'%s/bench/generate_trace' %" PRIu64 " | '%s' convert - -o '%s'", WEFT_BUILD_DIR, slices,
                weft, databases.store);
    bench_command(1,
                  (const char *[]){weft, "convert", databases.store, "--to", "parquet", "-o", folder, NULL});
    bench_shell(1,
                "for table in slice args thread track; do '%s' '%s' \"create table $table as from "
                "'%s/$table/*/*.parquet'\" || exit; done",
                duckdb, databases.duckdb_file, folder);
    bench_command(1, (const char *[]){duckdb, databases.duckdb_file,
                                      "create table thread_track as from track where type = 'thread_track'",
                                      NULL});
    compare(databases);
    bench_command(1, clean_up);
    return bench_finish();
}
