/* Traces larger than memory: the time and the anonymous memory that `weft convert` needs to make a store of
 * JSON that is piped in, the size of that store, and how long it takes to open. At full scale this needs
 * about 12 GB of disk; WEFT_BENCH_SCALE=10 imports 1,000 M slices. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/support/generator.h"
#include "bench/support/harness.h"

#define MIB (1024.0 * 1024)
#define PIPE_BYTES (1 << 20)

static const char weft[] = BENCH_WEFT;

typedef void trace_writer(const struct generator_options *options, FILE *out);

struct import {
    const char *store;
    double wall_s, anonymous_bytes;
};

/* The worst case for an importer: no order, and every name and every argument different. */
static void write_all_distinct(const struct generator_options *options, FILE *out) {
    const uint64_t stride = 2654435761U; /* A prime, so that every place comes once. */
    fputc('[', out);
    for (uint64_t i = 0, at = 0; i < options->slices; i++, at = (at + stride) % options->slices)
        fprintf(out,
                "{\"ph\":\"X\",\"pid\":1,\"tid\":%d,\"ts\":%" PRIu64 ",\"dur\":1,\"name\":\"request %" PRIu64
                "\",\"args\":{\"user\":\"user %" PRIu64 "\"}}%c\n",
                (int)(at % 8), at, at, i, i + 1 < options->slices ? ',' : ']');
}

static pid_t start_writer(trace_writer *write_trace, const struct generator_options *options,
                          const int ends[2]) {
    fflush(NULL);
    const pid_t writer = fork();
    if (writer == 0) {
        close(ends[0]);
        FILE *out = fdopen(ends[1], "w");
        static char buffer[PIPE_BYTES / 4];
        setvbuf(out, buffer, _IOFBF, sizeof buffer);
        write_trace(options, out);
        _exit(fclose(out) != 0);
    }
    return writer;
}

static struct import import(const char *name, trace_writer *write_trace, struct generator_options options) {
    struct import result = {.store = bench_data_path("large-%s.weftdb", name), .wall_s = -bench_wall_s()};
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        bench_fail("cannot make a pipe");
    fcntl(ends[0], F_SETPIPE_SZ, PIPE_BYTES);
    const pid_t writer = start_writer(write_trace, &options, ends);
    const pid_t importer = fork();
    if (importer == 0) {
        dup2(ends[0], STDIN_FILENO);
        execl(weft, weft, "convert", "-", "-o", result.store, NULL);
        _exit(1);
    }
    close(ends[0]);
    close(ends[1]);
    if (writer < 0 || importer < 0)
        bench_fail("cannot start a process");

    result.anonymous_bytes = bench_watch_anonymous_bytes(importer);
    result.wall_s += bench_wall_s();
    waitpid(writer, NULL, 0);
    bench_import(1, result.store, "slice", options.slices);
    return result;
}

static void report(const char *what, uint64_t slices, struct import result) {
    bench_title("%" PRIu64 " slices, %s", slices, what);
    bench_figure("weft convert, with the generator beside it", result.wall_s, "s");
    bench_figure("store", (double)bench_file_bytes(result.store) / (double)slices, "bytes a slice");
    bench_at_most("peak anonymous memory", result.anonymous_bytes / MIB, 1024, "MiB");
}

static struct bench_sample query(const char *store, const char *sql) {
    return bench_command(1, (const char *[]){weft, "query", store, sql, "--format", "csv", NULL});
}

/* The query for 1 ms in the middle of one track. The caller frees it. */
static char *window_query(const char *store) {
    query(store,
          "select 'select count(*), sum(dur) from slice where track_id = ' || track_id || ' and ts >= '"
          " || ts || ' and ts < ' || (ts + 1000000) as sql from slice"
          " where id = (select count(*) / 16 from slice)");
    const char *start = strchr(bench_output(), '"');
    if (!start)
        bench_fail("%s has no slice to look at", store);
    return strndup(start + 1, strcspn(start + 1, "\""));
}

static void compare_opening(const char *small_store, const char *large_store) {
    char *small_query = window_query(small_store);
    char *large_query = window_query(large_store);
    struct bench_sample small = {0};
    struct bench_sample large = {0};
    for (int run = bench_runs(30); run > 0; run--) {
        bench_keep_best(&small, query(small_store, small_query));
        bench_keep_best(&large, query(large_store, large_query));
    }
    bench_figure("open and answer a 1 ms window", large.wall_s * 1e3, "ms");
    bench_figure("the same at a hundredth of the size", small.wall_s * 1e3, "ms");
    bench_at_most("large / small", large.wall_s / small.wall_s, 2, "times");
    free(small_query);
    free(large_query);
}

int main(void) {
    const uint64_t unit = bench_scaled(1000000);
    struct generator_options options = {.slices = 10 * unit, .without_args = true};
    const struct import bare = import("bare", generator_write_json, options);
    bench_title("%" PRIu64 " slices without arguments", options.slices);
    bench_at_most("store, with its indexes", (double)bench_file_bytes(bare.store) / (double)options.slices,
                  40, "bytes a slice");
    unlink(bare.store);

    const struct import distinct = import("distinct", write_all_distinct, options);
    report("shuffled, each with its own name and argument", options.slices, distinct);
    unlink(distinct.store);

    options.without_args = false;
    const struct import medium = import("medium", generator_write_json, options);
    report("a third with arguments", options.slices, medium);
    unlink(medium.store);

    options.slices = 100 * unit;
    const struct import large = import("large", generator_write_json, options);
    report("a third with arguments", options.slices, large);
    bench_at_most("time / that of a tenth", large.wall_s / medium.wall_s, 14, "times");

    options.slices = unit;
    const struct import small = import("small", generator_write_json, options);
    compare_opening(small.store, large.store);
    unlink(small.store);
    unlink(large.store);
    return bench_finish();
}
