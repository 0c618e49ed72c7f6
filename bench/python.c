/* The Python package: a result into pyarrow beside the same rows from Parquet, and a scope beside an empty
 * context manager. bench/python.py does the timing, in the Python that `./dev peers` installs. */
#include <inttypes.h>
#include <stdlib.h>

#include "bench/support/harness.h"

#define PYTHON WEFT_SOURCE_DIR "/build/peers/python/bin/python"
#define MEASURE "'" PYTHON "' -B -P '" WEFT_SOURCE_DIR "/bench/python.py'"
#define SQL "select ts, dur, name, depth, track_id from slice"

/* Prints the times that the last command gave, multiplied by `scale`. */
static void report(const char *ours, const char *theirs, double scale, const char *unit, double target) {
    double times[4];
    char *next = (char *)bench_output();
    for (int i = 0; i < 4; i++)
        if ((times[i] = strtod(next, &next) * scale) <= 0)
            bench_fail("python.py printed %s", bench_output());
    bench_figure(ours, times[0], unit);
    bench_figure("  its CPU time", times[1], unit);
    bench_figure(theirs, times[2], unit);
    bench_figure("  its CPU time", times[3], unit);
    bench_at_most("ratio", times[0] / times[2], target, "times");
}

static void install(const char *folder) {
    bench_shell(
        1,
        "rm -rf '%s' && mkdir '%s' && cd '%s' && cmake --build '" WEFT_BUILD_DIR "' --target weft_product && "
        "cmake --install '" WEFT_BUILD_DIR "' --prefix \"$PWD/prefix\" && cp -r '" WEFT_SOURCE_DIR
        "/python' source && "
        "PATH=$PWD/prefix/bin:$PATH '" PYTHON "' -m pip install --quiet --root-user-action ignore --no-index "
        "--no-build-isolation --target site ./source",
        folder, folder, folder);
}

int main(void) {
    const uint64_t rows = bench_scaled(10000000), scopes = bench_scaled(100000);
    const int runs = bench_runs(5);
    const int scope_runs = 10 * runs; /* Many short ones, so that the best of each side is undisturbed. */
    bench_title("Python: %" PRIu64 " rows of five columns into pyarrow", rows);
    if (!bench_have_program(PYTHON)) {
        bench_skipped("pyarrow", "not installed; ./dev peers installs it");
        return bench_finish();
    }
    const char *folder = bench_data_path("python");
    install(folder);
    bench_shell(1,
                "cd '%s' && '" WEFT_BUILD_DIR "/bench/generate_trace' %" PRIu64 " | '" BENCH_WEFT
                "' convert - -o rows.weftdb && "
                "'" BENCH_WEFT "' query rows.weftdb '" SQL "' -o rows.parquet",
                folder, rows);
    bench_shell(1, "cd '%s' && PYTHONPATH=site " MEASURE " tables %d rows.weftdb '" SQL "' rows.parquet",
                folder, runs);
    report("weft.open, query and to_arrow", "pyarrow.parquet.read_table", 1e3, "ms", 1);

    const double per_scope = 1e9 / (double)scopes;
    bench_title("Python: a scope, beside an empty context manager");
    bench_shell(1, "cd '%s' && PYTHONPATH=site " MEASURE " plain %d %" PRIu64, folder, scope_runs, scopes);
    report("off", "empty", per_scope, "ns", 1);
    for (int with_asyncio = 0; with_asyncio < 2; with_asyncio++) {
        bench_shell(1,
                    "cd '%s' && PYTHONPATH=site '" BENCH_WEFT "' record --ring 16M -o ring.weft -- " MEASURE
                    " %s %d %" PRIu64,
                    folder, with_asyncio ? "asyncio" : "plain", scope_runs, scopes);
        report(with_asyncio ? "on, with asyncio imported" : "on", "empty", per_scope, "ns", 1.5);
    }
    bench_shell(1, "rm -rf '%s'", folder);
    return bench_finish();
}
