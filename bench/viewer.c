/* The viewer on stores of 1 M and of 100 M slices: the server's share of each picture, and then the whole
 * way to the screen, in Chromium. Both zoom from the widest view down to microseconds, and pan at each
 * scale. The large store needs about 8 GB of disk while it is made. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "bench/support/harness.h"
#include "db/db.h"
#include "server/api.h"

#define CELLS 1600
#define PLACES 5
#define SHORTEST_VIEW_NS 20000
#define VISIBLE_SERIES "0:0:0:16,0:1:0:16,0:2:0:16,0:3:0:16" /* Four deep threads fill a screen. */
#define SKIPPED_STATUS 77

struct cost {
    double first_s, slowest_s, largest_bytes;
};

static bool never(void *context) {
    (void)context;
    return false;
}

static size_t ask(struct store *store, const char *route, int64_t begin, int64_t end) {
    char texts[3][24];
    snprintf(texts[0], sizeof texts[0], "%" PRId64, begin);
    snprintf(texts[1], sizeof texts[1], "%" PRId64, end);
    snprintf(texts[2], sizeof texts[2], "%d", CELLS);
    const struct api_request request = {
        .store = store,
        .parameters = {{"begin", texts[0]}, {"end", texts[1]}, {"cells", texts[2]}},
        .parameter_count = 3,
        .body = TEXT(VISIBLE_SERIES),
        .abandoned = never};
    struct buffer out = {0};
    weft_error err;
    if (api_answer(api_find(route), &request, &out, &err) != WEFT_OK)
        bench_fail("%s: %s", route, err.cause);
    const size_t bytes = out.length;
    buffer_free(&out);
    return bytes;
}

/* Each tour maps the store anew, so that page faults and checksums count. */
static struct cost tour(const char *path) {
    const weft_db_opts opts = {.size = sizeof opts};
    struct cost cost = {.first_s = -bench_wall_s()};
    struct store *store;
    weft_error err;
    if (db_load(&path, 1, &opts, &store, &err) != WEFT_OK)
        bench_fail("%s: %s", path, err.cause);
    const int64_t start = store_start_ts(store), length = store_end_ts(store) - start;
    /* Cells are a power of two long, so only windows of such lengths have as many cells in both stores. */
    int64_t widest = CELLS;
    while (widest <= length / 2)
        widest *= 2;
    ask(store, "trace", 0, 0);
    cost.largest_bytes = (double)ask(store, "items", start, start + widest);
    cost.first_s += bench_wall_s();
    for (int64_t span = widest; span >= SHORTEST_VIEW_NS; span /= 2) {
        for (int place = 0; place < PLACES; place++) {
            const int64_t begin = start + (length - span) / (PLACES - 1) * place;
            const double began_s = bench_wall_s();
            const double bytes = (double)ask(store, "items", begin, begin + span);
            const double took_s = bench_wall_s() - began_s;
            cost.slowest_s = MAX(cost.slowest_s, took_s);
            cost.largest_bytes = MAX(cost.largest_bytes, bytes);
        }
    }
    store_destroy(store);
    return cost;
}

static void keep_best(struct cost *best, struct cost cost) {
    best->first_s = best->first_s > 0 ? MIN(best->first_s, cost.first_s) : cost.first_s;
    best->slowest_s = best->slowest_s > 0 ? MIN(best->slowest_s, cost.slowest_s) : cost.slowest_s;
    best->largest_bytes = cost.largest_bytes;
}

static void compare(const char *what, double small, double large, const char *unit) {
    char label[128];
    snprintf(label, sizeof label, "%s, small", what);
    bench_figure(label, small, unit);
    snprintf(label, sizeof label, "%s, large", what);
    bench_figure(label, large, unit);
    snprintf(label, sizeof label, "%s, large / small", what);
    bench_at_most(label, large / small, 2, "times");
}

static void measure_server(const char *small_path, const char *large_path) {
    struct cost small = {0}, large = {0};
    for (int run = bench_runs(5); run > 0; run--) {
        keep_best(&small, tour(small_path));
        keep_best(&large, tour(large_path));
    }
    bench_title("The server alone, for %d cells", CELLS);
    compare("opening and the first picture", small.first_s * 1e3, large.first_s * 1e3, "ms");
    compare("the slowest zoom or pan", small.slowest_s * 1e3, large.slowest_s * 1e3, "ms");
    compare("the largest answer", small.largest_bytes / 1024, large.largest_bytes / 1024, "KiB");
}

static void measure_browser(const char *small_path, const char *large_path) {
    static const char *const figures[] = {"from the command to the first picture", "the slowest zoom or pan",
                                          "drawing the fullest frame"};
    bench_title("In Chromium, at 1920 by 1080, drawing without a GPU");
    if (!bench_have_program("node")) {
        bench_skipped("the browser", "Node.js is not installed");
        return;
    }
    bench_shell(1, "node '%s/bench/viewer.mjs' '%s' %d '%s' '%s' || test $? = %d", WEFT_SOURCE_DIR,
                BENCH_WEFT, bench_runs(3), small_path, large_path, SKIPPED_STATUS);
    const char *numbers = bench_output();
    if (text_starts_with(text_of(numbers), TEXT("skipped"))) {
        bench_skipped("the browser", "it needs Chromium, and `npm ci`");
        return;
    }
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        char *end;
        const double small = strtod(numbers, &end), large = strtod(end, &end);
        compare(figures[i], small, large, "ms");
        numbers = end;
    }
}

/* Stores stay among the generated files, until this Weft can no longer read them. */
static const char *make_store(uint64_t slices) {
    const char *path = bench_data_path("viewer-%" PRIu64 ".weftdb", slices);
    bench_shell(1,
                "'%s' query '%s' 'select 1' 2>/dev/null || "
                "'%s/bench/generate_trace' %" PRIu64 " --no-args | '%s' convert - -o '%s'",
                BENCH_WEFT, path, WEFT_BUILD_DIR, slices, BENCH_WEFT, path);
    return path;
}

int main(void) {
    const uint64_t small_slices = 1000000, large_slices = MAX(bench_scaled(100000000), small_slices);
    const char *small = make_store(small_slices), *large = make_store(large_slices);
    bench_title("The viewer: a small store of %" PRIu64 " slices, and a large one of %" PRIu64, small_slices,
                large_slices);
    measure_server(small, large);
    measure_browser(small, large);
    return bench_finish();
}
