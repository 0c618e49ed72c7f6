/* The queries of joins.sql on a trace like PyTorch's, at two sizes. Each is timed on the store, and the unit
 * is the CPU time of importing the JSON. */
#include <inttypes.h>
#include <stdio.h>

#include "bench/support/harness.h"
#include "bench/support/queries.h"
#include "bench/support/random.h"

#define SLICES_FOR_A_LAUNCH 4

static const char weft[] = BENCH_WEFT;

static void write_slice(FILE *out, const char *category, uint64_t name, int pid, uint64_t ts, uint64_t dur,
                        const char *key, uint64_t id) {
    (void)fprintf(out,
                  "{\"ph\":\"X\",\"cat\":\"%s\",\"name\":\"%s_%" PRIu64
                  "\",\"pid\":%d,\"tid\":7,\"ts\":%" PRIu64 ",\"dur\":%" PRIu64 ",\"args\":{\"%s\":%" PRIu64
                  ",\"device\":0}},\n",
                  category, category, name, pid, ts, dur, key, id);
}

static void write_flow(FILE *out, char phase, int pid, uint64_t ts, uint64_t id) {
    (void)fprintf(out,
                  "{\"ph\":\"%c\",\"cat\":\"launch\",\"name\":\"launch\",\"bp\":\"e\",\"pid\":%d,\"tid\":7,"
                  "\"ts\":%" PRIu64 ",\"id\":%" PRIu64 "},\n",
                  phase, pid, ts, id);
}

/* An operator calls another, which launches a kernel. That runs on the device once the one before it has
 * ended. */
static void write_trace(const char *path, uint64_t slices) {
    FILE *out = fopen(path, "we");
    if (!out)
        bench_fail("cannot write %s", path);
    uint64_t random = 1;
    (void)fputs("[\n", out);
    for (uint64_t id = 0, ts = 0, device_ts = 0; id < slices / SLICES_FOR_A_LAUNCH; id++) {
        const uint64_t launch = 5 + random_below(&random, 40);
        const uint64_t kernel = 1 + random_below(&random, 55);
        device_ts = device_ts > ts + launch ? device_ts : ts + launch;
        write_slice(out, "cpu_op", random_below(&random, 30), 1, ts, launch + 8, "External id", 2 * id);
        write_slice(out, "cpu_op", random_below(&random, 30), 1, ts + 2, launch + 4, "External id",
                    2 * id + 1);
        write_slice(out, "cuda_runtime", random_below(&random, 4), 1, ts + 4, launch, "correlation", id);
        write_flow(out, 's', 1, ts + 4, id);
        write_slice(out, "kernel", random_below(&random, 20), 0, device_ts, kernel, "correlation", id);
        write_flow(out, 'f', 0, device_ts, id);
        ts += launch + 10;
        device_ts += kernel;
    }
    (void)fputs("{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":0,\"args\":{\"name\":\"GPU\"}}]\n", out);
    if (fclose(out) != 0)
        bench_fail("cannot write %s", path);
}

static void measure(const struct bench_query *queries, uint64_t slices) {
    const char *trace = bench_data_path("joins.json");
    const char *store = bench_data_path("joins.weftdb");
    slices -= slices % SLICES_FOR_A_LAUNCH;
    bench_title("Joins: %" PRIu64 " slices", slices);
    write_trace(trace, slices);
    const struct bench_sample import = bench_import(bench_runs(3), trace, "slice", slices);
    bench_figure("import", import.cpu_s * 1e3, "ms of CPU");
    (void)remove(store);
    bench_command(1, (const char *[]){weft, "convert", trace, "-o", store, NULL});
    for (const struct bench_query *query = queries; query->sql; query++) {
        const struct bench_sample cost =
            bench_command(bench_runs(3), (const char *[]){weft, "query", store, query->sql, NULL});
        bench_at_most(query->label, cost.cpu_s / import.cpu_s, 10, "imports");
    }
    (void)remove(trace);
    (void)remove(store);
}

int main(void) {
    const struct bench_query *queries = bench_queries("joins");
    measure(queries, bench_scaled(100000));
    measure(queries, bench_scaled(1000000));
    return bench_finish();
}
