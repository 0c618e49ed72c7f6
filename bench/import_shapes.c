/* JSON import of traces that are shaped unlike the benchmarks' own: how many bytes a CPU second reads of
 * each, over how many it reads of that one. Also whether the worst of them keeps to a memory budget. */
#include <inttypes.h>
#include <stdio.h>

#include "base/mem.h"
#include "bench/support/generator.h"
#include "bench/support/harness.h"
#include "bench/support/random.h"

#define OPEN_REQUESTS 500
#define MIB 1048576.0
#define BUDGET_MIB 64
/* Read buffers, and the little by which small blocks may overdraw the budget. */
#define OUTSIDE_BUDGET_MIB 32

/* Each of these writes unit number n of its shape. */
typedef void unit_writer(FILE *out, uint64_t n, uint64_t *seed);

/* Three operators and a launch on the CPU, a kernel on the GPU, and the flow from the launch to it. */
static void write_pytorch(FILE *out, uint64_t n, uint64_t *seed) {
    static const char *const OPERATORS[] = {"addmm", "empty", "conv2d", "as_strided", "relu_", "max_pool2d"};
    static const char CPU[] = "\"pid\": 2869224, \"tid\": 2869224";
    const uint64_t ts = 1695835585000000 + n * 100, kernel = random_below(seed, 30);
    for (uint64_t i = 0; i < 3; i++)
        fprintf(
            out,
            "  {\n    \"ph\": \"X\", \"cat\": \"cpu_op\", \"name\": \"aten::%s\", %s,\n    \"ts\": %" PRIu64
            ", \"dur\": %" PRIu64 ",\n    \"args\": {\n      \"External id\": %" PRIu64
            ",\"Ev Idx\": %" PRIu64 ", \"Fwd thread id\": 0, \"Sequence number\": %" PRIu64 "\n    }\n  },\n",
            OPERATORS[random_below(seed, 6)], CPU, ts + i, 80 - 10 * i, 3 * n + i + 1, 3 * n + i, n);
    for (uint64_t i = 0; i < 3; i++) {
        const uint64_t id = 3 * n + i;
        fprintf(
            out,
            "  {\n    \"ph\": \"X\", \"cat\": \"cuda_runtime\", \"name\": \"%s\", %s,\n    \"ts\": %" PRIu64
            ", \"dur\": %" PRIu64 ",\n    \"args\": {\n      \"External id\": %" PRIu64
            ",\n      \"cbid\": 211, \"correlation\": %" PRIu64 "\n    }\n  },\n"
            "  {\n    \"ph\": \"%c\", \"id\": %" PRIu64 ", %s, \"ts\": %" PRIu64
            ",\n    \"cat\": \"ac2g\", \"name\": \"ac2g\"%s\n  },\n",
            i ? "cudaStreamIsCapturing" : "cudaLaunchKernel", CPU, ts + 5 + 10 * i, 1 + random_below(seed, 8),
            id, id, i ? 'f' : 's', id, CPU, ts + 5 + 10 * i, i ? ", \"bp\": \"e\"" : "");
    }
    fprintf(out,
            "  {\n    \"ph\": \"X\", \"cat\": \"kernel\", \"name\": \"void "
            "at::native::vectorized_elementwise_kernel<%" PRIu64
            ", at::native::FillFunctor<float>, at::detail::Array<char*, 1> >(int, "
            "at::native::FillFunctor<float>)\", \"pid\": 0, \"tid\": 7,\n"
            "    \"ts\": %" PRIu64 ", \"dur\": 20,\n    \"args\": {\n      \"External id\": %" PRIu64
            ",\n      \"queued\": 0, \"device\": 0, \"context\": 1,\n"
            "      \"stream\": 7, \"correlation\": %" PRIu64
            ",\n      \"registers per thread\": 23,\n      \"shared memory\": 0,\n"
            "      \"blocks per SM\": %.7f,\n      \"warps per SM\": %.6f,\n      \"grid\": [%" PRIu64
            ", 8, 1],\n      \"block\": [32, 16, 1],\n"
            "      \"est. achieved occupancy %%\": 59\n    }\n  },\n"
            "  {\n    \"ph\": \"f\", \"id\": %" PRIu64 ", \"pid\": 0, \"tid\": 7, \"ts\": %" PRIu64
            ",\n    \"cat\": \"ac2g\", \"name\": \"ac2g\", \"bp\": \"e\"\n  },\n",
            kernel, ts + 50, 3 * n, 3 * n, (double)kernel / 13.5, (double)kernel / 0.84, kernel + 1, 3 * n,
            ts + 50);
}

static void write_flow(FILE *out, uint64_t n, uint64_t *seed) {
    for (int side = 0; side < 2; side++) {
        const uint64_t ts = n * 20 + (uint64_t)side * 10,
                       tid = 1 + (uint64_t)side * 4 + random_below(seed, 4);
        fprintf(out,
                "{\"ph\":\"X\",\"cat\":\"ipc\",\"name\":\"%s\",\"pid\":1,\"tid\":%" PRIu64 ",\"ts\":%" PRIu64
                ",\"dur\":5},\n"
                "{\"ph\":\"%c\",\"cat\":\"ipc\",\"name\":\"message\",\"id\":%" PRIu64
                ",\"pid\":1,\"tid\":%" PRIu64 ",\"ts\":%" PRIu64 "%s},\n",
                side ? "receive" : "send", tid, ts, side ? 'f' : 's', n, tid, ts + 1,
                side ? ",\"bp\":\"e\"" : "");
    }
}

static void write_counter(FILE *out, uint64_t n, uint64_t *seed) {
    const uint64_t used = random_below(seed, 1000000);
    fprintf(out,
            "{\"ph\":\"C\",\"name\":\"heap %" PRIu64 "\",\"pid\":1,\"tid\":1,\"ts\":%" PRIu64
            ",\"args\":{\"used\":%" PRIu64 ",\"free\":%" PRIu64 "}},\n",
            n % 8, n * 10, used, 1000000 - used);
}

static void write_request(FILE *out, char phase, uint64_t id, uint64_t ts, bool own_name) {
    fprintf(out, "{\"ph\":\"%c\",\"cat\":\"http\",\"name\":\"", phase);
    fprintf(out, own_name ? "GET /u/%" PRIu64 : "request", id);
    fprintf(out, "\",\"id\":\"0x%" PRIx64 "\",\"pid\":1,\"tid\":1,\"ts\":%" PRIu64 "},\n", id, ts);
}

static void write_requests(FILE *out, uint64_t n, bool own_name) {
    write_request(out, 'b', n, n * 10, own_name);
    if (n >= OPEN_REQUESTS)
        write_request(out, 'e', n - OPEN_REQUESTS, n * 10 + 5, own_name);
}

static void write_async_id(FILE *out, uint64_t n, uint64_t *seed) {
    (void)seed;
    write_requests(out, n, false);
}

static void write_async_name(FILE *out, uint64_t n, uint64_t *seed) {
    (void)seed;
    write_requests(out, n, true);
}

static const struct shape {
    const char *file, *label;
    unit_writer *write;
    uint64_t units;
    const char *table;
    uint64_t rows_a_unit;
    double target;
} SHAPES[] = {
    {"pytorch", "PyTorch", write_pytorch, 80000, "slice", 7, 0.8},
    {"flows", "two slices and a flow", write_flow, 600000, "flow", 1, 0.5},
    {"counters", "counters with two members", write_counter, 2000000, "counter", 2, 0.5},
    {"async-ids", "an async id for each request", write_async_id, 1200000, "slice", 1, 0.5},
    {"async-names", "an async name for each request", write_async_name, 1200000, "slice", 1, 0.3},
};

static const char *write_trace(const struct shape *shape, uint64_t units) {
    const char *path = bench_data_path("shape-%s-%" PRIu64 ".json", shape->file, units);
    FILE *out = fopen(path, "we");
    uint64_t seed = 1;
    if (!out)
        bench_fail("cannot write %s", path);
    fputs("{\"traceEvents\":[\n", out);
    for (uint64_t n = 0; n < units; n++)
        shape->write(out, n, &seed);
    fputs("{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":1,\"args\":{\"name\":\"bench\"}}]}\n", out);
    if (fclose(out) != 0)
        bench_fail("cannot write %s", path);
    return path;
}

static double megabytes_a_cpu_second(const char *trace, struct bench_sample sample) {
    return (double)bench_file_bytes(trace) / 1e6 / sample.cpu_s;
}

static void measure_budget(const struct shape *shape) {
    const uint64_t names = bench_scaled(3000000);
    const char *weft = BENCH_WEFT;
    char budget[16];
    snprintf(budget, sizeof budget, "%dM", BUDGET_MIB);
    const char *const command[] = {weft,
                                   "query",
                                   "--no-cache",
                                   "--memory",
                                   budget,
                                   write_trace(shape, names),
                                   "select count(*) from slice",
                                   NULL};
    bench_title("%" PRIu64 " async names, with --memory %s", names, budget);
    bench_at_most("peak anonymous memory", bench_peak_anonymous_bytes(command) / MIB,
                  BUDGET_MIB + OUTSIDE_BUDGET_MIB, "MiB");
}

int main(void) {
    const struct generator_options options = {.slices = bench_scaled(2000000)};
    const char *usual_trace = generator_json_file(&options), *traces[COUNT_OF(SHAPES)];
    for (size_t i = 0; i < COUNT_OF(SHAPES); i++)
        traces[i] = write_trace(&SHAPES[i], bench_scaled(SHAPES[i].units));
    struct bench_sample usual = {0}, samples[COUNT_OF(SHAPES)] = {0};
    for (int run = bench_runs(7); run > 0; run--) {
        bench_keep_best(&usual, bench_import(1, usual_trace, "slice", options.slices));
        for (size_t i = 0; i < COUNT_OF(SHAPES); i++)
            bench_keep_best(&samples[i], bench_import(1, traces[i], SHAPES[i].table,
                                                      bench_scaled(SHAPES[i].units) * SHAPES[i].rows_a_unit));
    }
    const double usual_rate = megabytes_a_cpu_second(usual_trace, usual);
    bench_title("JSON import by shape, in bytes for a CPU second");
    bench_figure("the benchmarks' trace", usual_rate, "MB");
    for (size_t i = 0; i < COUNT_OF(SHAPES); i++)
        bench_at_least(SHAPES[i].label, megabytes_a_cpu_second(traces[i], samples[i]) / usual_rate,
                       SHAPES[i].target, "times that");
    const struct shape *names = &SHAPES[COUNT_OF(SHAPES) - 1];
    const uint64_t peak_bytes = samples[COUNT_OF(SHAPES) - 1].peak_bytes;
    bench_figure("peak memory, a name for each request",
                 (double)peak_bytes / (double)bench_scaled(names->units), "bytes a slice");
    measure_budget(names);
    return bench_finish();
}
