/* OTLP as JSON: the whole of `weft query`, in bytes a second, beside Chrome JSON's. The file is what a
 * collector writes: a line for each batch, with the spans of a few services that call one another. Each span
 * has eight attributes, two of them unique to its request. The second file has the same spans with one
 * attribute. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "bench/support/generator.h"
#include "bench/support/harness.h"
#include "bench/support/random.h"

#define BATCH_REQUESTS 64
#define FIRST_NS 1700000000000000000
#define REQUEST_GAP_NS 200000

/* The spans of a request, in the order of their services. Times are microseconds. */
static const struct span_shape {
    const char *service, *name;
    int kind, parent, start, end;
} shapes[] = {
    {"frontend", "GET /api/cart", 2, -1, 0, 5000},
    {"frontend", "CartService/GetCart", 3, 0, 100, 2000},
    {"frontend", "PriceService/Quote", 3, 0, 150, 4500},
    {"cart", "CartService/GetCart", 2, 1, 200, 1900},
    {"cart", "HGET", 3, 3, 300, 1500},
    {"pricing", "PriceService/Quote", 2, 2, 250, 4400},
    {"pricing", "apply discounts", 1, 5, 300, 1200},
    {"pricing", "SELECT prices", 3, 5, 1300, 4300},
};
#define SHAPES (sizeof shapes / sizeof *shapes)

static uint64_t id_of(uint64_t request, uint64_t part) {
    uint64_t seed = request * (SHAPES + 2) + part;
    return random_next(&seed);
}

static void write_text(FILE *file, const char *key, const char *value) {
    fprintf(file, "{\"key\":\"%s\",\"value\":{\"stringValue\":\"%s\"}}", key, value);
}

static void write_attributes(FILE *file, uint64_t request, const struct span_shape *shape) {
    char url[80];
    snprintf(url, sizeof url, "http://shop.example/api/cart?session=%" PRIx64, id_of(request, SHAPES));
    const char *const pairs[][2] = {{"url.full", url},
                                    {"http.request.method", "GET"},
                                    {"server.address", shape->service},
                                    {"rpc.method", shape->name},
                                    {"user_agent.original", "python-requests/2.31.0"}};
    for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++) {
        write_text(file, pairs[i][0], pairs[i][1]);
        fputc(',', file);
    }
    fprintf(file,
            "{\"key\":\"app.order.id\",\"value\":{\"intValue\":\"%" PRIu64 "\"}},"
            "{\"key\":\"app.cache.hit\",\"value\":{\"boolValue\":%s}},",
            request, request % 3 ? "true" : "false");
}

static void write_span(FILE *file, uint64_t request, size_t index, bool lean) {
    const struct span_shape *shape = &shapes[index];
    const uint64_t start = FIRST_NS + request * REQUEST_GAP_NS, unit = 800 + id_of(request, SHAPES) % 400;
    fprintf(file, "{\"traceId\":\"%016" PRIx64 "%016" PRIx64 "\",\"spanId\":\"%016" PRIx64 "\",",
            id_of(request, SHAPES), id_of(request, SHAPES + 1), id_of(request, index));
    if (shape->parent >= 0)
        fprintf(file, "\"parentSpanId\":\"%016" PRIx64 "\",", id_of(request, (uint64_t)shape->parent));
    fprintf(file,
            "\"name\":\"%s\",\"kind\":%d,\"startTimeUnixNano\":\"%" PRIu64 "\",\"endTimeUnixNano\":\"%" PRIu64
            "\",\"attributes\":[",
            shape->name, shape->kind, start + (uint64_t)shape->start * unit,
            start + (uint64_t)shape->end * unit);
    if (!lean)
        write_attributes(file, request, shape);
    fputs("{\"key\":\"http.response.status_code\",\"value\":{\"intValue\":\"200\"}}],\"status\":{}}", file);
}

static void write_batch(FILE *file, uint64_t first_request, bool lean) {
    fputs("{\"resourceSpans\":[", file);
    for (size_t first = 0, end = 0; first < SHAPES; first = end) {
        while (end < SHAPES && strcmp(shapes[end].service, shapes[first].service) == 0)
            end++;
        fprintf(file, "%s{\"resource\":{\"attributes\":[", first ? "," : "");
        write_text(file, "service.name", shapes[first].service);
        fputs("]},\"scopeSpans\":[{\"scope\":{\"name\":\"http\",\"version\":\"1.2\"},\"spans\":[", file);
        for (uint64_t request = first_request; request < first_request + BATCH_REQUESTS; request++) {
            for (size_t index = end; index-- > first;) { /* Children end first. */
                fputs(request == first_request && index == end - 1 ? "" : ",", file);
                write_span(file, request, index, lean);
            }
        }
        fputs("]}]}", file);
    }
    fputs("]}\n", file);
}

static const char *write_trace(uint64_t batches, bool lean) {
    const char *path = bench_data_path("otlp-%" PRIu64 "%s.jsonl", batches, lean ? "-lean" : "");
    FILE *file = fopen(path, "we");
    for (uint64_t batch = 0; file && batch < batches; batch++)
        write_batch(file, batch * BATCH_REQUESTS, lean);
    if (!file || fclose(file) != 0)
        bench_fail("cannot write %s", path);
    return path;
}

static double megabytes_of(const char *path) {
    return (double)bench_file_bytes(path) / 1e6;
}

int main(void) {
    const struct generator_options options = {.slices = bench_scaled(2000000)};
    const uint64_t batches = bench_scaled(600), spans = batches * BATCH_REQUESTS * SHAPES;
    const char *json_trace = generator_json_file(&options);
    const char *usual_trace = write_trace(batches, false), *lean_trace = write_trace(batches, true);
    bench_title("OTLP import: %" PRIu64 " spans, %.0f MB", spans, megabytes_of(usual_trace));

    struct bench_sample json = {0}, usual = {0}, lean = {0};
    for (int run = bench_runs(7); run > 0; run--) {
        bench_keep_best(&json, bench_import(1, json_trace, "slice", options.slices));
        bench_keep_best(&usual, bench_import(1, usual_trace, "slice", spans));
        bench_keep_best(&lean, bench_import(1, lean_trace, "slice", spans));
    }
    const double json_mb = megabytes_of(json_trace), usual_mb = megabytes_of(usual_trace);
    bench_figure("OTLP", usual_mb / usual.wall_s, "MB/s");
    bench_figure("OTLP, CPU time", usual.cpu_s, "s");
    bench_figure("OTLP, peak memory", (double)usual.peak_bytes / (double)spans, "bytes a span");
    bench_figure("Chrome JSON", json_mb / json.wall_s, "MB/s");
    bench_at_least("OTLP / Chrome JSON", usual_mb / usual.wall_s / (json_mb / json.wall_s), 0.5, "times");
    bench_figure("the same, by CPU time", usual_mb / usual.cpu_s / (json_mb / json.cpu_s), "times");
    bench_figure("one attribute a span / Chrome JSON",
                 megabytes_of(lean_trace) / lean.wall_s / (json_mb / json.wall_s), "times");
    return bench_finish();
}
