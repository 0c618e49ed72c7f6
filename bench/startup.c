/* What the libraries for other tools' formats add to the start of `weft query`. Those that Weft loads only
 * when a file needs them add nothing, which this checks. Those that it links are loaded into a program that
 * does nothing, beside the same program without them. */
#include <string.h>

#include "bench/support/generator.h"
#include "bench/support/harness.h"

#define RUNS 200
#define LINKED_LIBRARIES "libdw.so.1:libelf.so.1:libz.so.1"

static void require_unlinked(void) {
    static const char *const lazy[] = {"libarchive", "libtracecmd", "libstdc++", "libdebuginfod"};
    bench_command(1, (const char *const[]){"ldd", BENCH_WEFT, NULL});
    for (size_t i = 0; i < sizeof lazy / sizeof *lazy; i++)
        if (strstr(bench_output(), lazy[i]))
            bench_fail("weft is linked with %s", lazy[i]);
}

int main(void) {
    const struct generator_options options = {.slices = 10};
    const char *trace = generator_json_file(&options);
    bench_title("The start of weft query");
    require_unlinked();
    struct bench_sample query = {0}, bare = {0}, loaded = {0};
    for (int run = bench_runs(RUNS); run > 0; run--) {
        bench_keep_best(&query, bench_import(1, trace, "slice", options.slices));
        bench_keep_best(&bare, bench_command(1, (const char *const[]){"env", "LD_PRELOAD=", "true", NULL}));
        bench_keep_best(&loaded, bench_command(1, (const char *const[]){"env", "LD_PRELOAD=" LINKED_LIBRARIES,
                                                                        "true", NULL}));
    }
    bench_figure("a query on 10 slices", query.wall_s * 1e3, "ms");
    bench_figure("a query on 10 slices, CPU time", query.cpu_s * 1e3, "ms");
    bench_at_most("of that, loading elfutils and zlib", (loaded.wall_s - bare.wall_s) * 1e3, 2, "ms");
    return bench_finish();
}
