/* The viewer on stores of 1 M and of 100 M slices: the server's share of each picture, and then the whole
 * way to the screen, in Chromium. Both zoom from the widest view down to microseconds, and pan at each
 * scale. The same is done for samples. Then come the first answers of search and sums, and a saved page. The
 * large store needs about 8 GB of disk while it is made. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "bench/support/harness.h"
#include "db/db.h"
#include "db/save.h"
#include "model/profile/profile.h"
#include "server/routes.h"

#define CELLS 1600
#define PLACES 5
#define SHORTEST_VIEW_NS 20000
#define VISIBLE_SERIES "0:0:0:16,0:1:0:16,0:2:0:16,0:3:0:16" /* Four deep threads fill a screen. */
#define VISIBLE_SAMPLES "sample:0:0:1,sample:1:0:1,sample:2:0:1,sample:3:0:1"
#define FIRST_ANSWER_ROWS "400000" /* As in ui/sources/source.js. */
#define FIRST_ANSWER_MS 100
#define SAMPLED_THREADS 8
#define SAMPLED_STACKS 20000
#define SKIPPED_STATUS 77

struct cost {
    double first_s, slowest_s, largest_bytes;
};

static bool never(void *context) {
    (void)context;
    return false;
}

/* Returns the answer's length. */
static size_t answer(const char *route, struct api_request *request) {
    struct buffer out = {0};
    weft_error err;
    request->abandoned = never;
    while (request->parameters[request->parameter_count].name)
        request->parameter_count++;
    if (api_answer(api_find(route), request, &out, &err) != WEFT_OK)
        bench_fail("%s: %s", route, err.cause);
    const size_t bytes = out.length;
    buffer_free(&out);
    return bytes;
}

static struct store *open_store(const char *path) {
    const weft_db_opts opts = {.size = sizeof opts};
    struct store *store;
    weft_error err;
    if (db_load(&path, 1, &opts, &store, &err) != WEFT_OK)
        bench_fail("%s: %s", path, err.cause);
    return store;
}

static size_t ask(struct store *store, const char *route, int64_t begin, int64_t end) {
    char texts[3][24];
    snprintf(texts[0], sizeof texts[0], "%" PRId64, begin);
    snprintf(texts[1], sizeof texts[1], "%" PRId64, end);
    snprintf(texts[2], sizeof texts[2], "%d", CELLS);
    return answer(route,
                  &(struct api_request){
                      .store = store,
                      .parameters = {{"begin", texts[0]}, {"end", texts[1]}, {"cells", texts[2]}},
                      .body = text_of(store_rows(store, TABLE_SAMPLE) ? VISIBLE_SAMPLES : VISIBLE_SERIES)});
}

/* Each tour maps the store anew, so that page faults and checksums count. */
static struct cost tour(const char *path) {
    struct cost cost = {.first_s = -bench_wall_s()};
    struct store *store = open_store(path);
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

static void measure_server(const char *what, const char *small_path, const char *large_path) {
    struct cost small = {0}, large = {0};
    for (int run = bench_runs(5); run > 0; run--) {
        keep_best(&small, tour(small_path));
        keep_best(&large, tour(large_path));
    }
    bench_title("The server alone, for %d cells of %s", CELLS, what);
    compare("opening and the first picture", small.first_s * 1e3, large.first_s * 1e3, "ms");
    compare("the slowest zoom or pan", small.slowest_s * 1e3, large.slowest_s * 1e3, "ms");
    compare("the largest answer", small.largest_bytes / 1024, large.largest_bytes / 1024, "KiB");
}

struct whole_question {
    const char *path, *route, *of, *limit;
};

/* About the whole trace. The store is mapped anew each time, as for the first click. */
static void ask_about_all(void *context) {
    const struct whole_question *question = context;
    struct store *store = open_store(question->path);
    struct buffer ids = {0};
    for (uint32_t id = 0; id < store_rows(store, TABLE_TRACK) + store_rows(store, TABLE_SAMPLE_SERIES); id++)
        buffer_printf(&ids, "%s%" PRIu32, id ? "," : "", id);
    answer(question->route,
           &(struct api_request){.store = store,
                                 .parameters = {{"text", "e"},
                                                {"ts", "0"},
                                                {"id", "-1"},
                                                {"direction", "1"},
                                                {"slice", "5"},
                                                {"of", question->of},
                                                {"view", "top-down"},
                                                {question->limit ? "limit" : NULL, question->limit}},
                                 .body = buffer_text(&ids)});
    buffer_free(&ids);
    store_destroy(store);
}

static void measure_answers(const char *slices_path, const char *samples_path) {
    static const char *const asked[][3] = {{"search", "slice", "search"},
                                           {"peers", "slice", "the histogram"},
                                           {"names", "slice", "sums by name"},
                                           {"profile", "slice", "a flame graph of slices"},
                                           {"profile", "sample", "a flame graph of samples"}};
    bench_title("Answers about all of the large store");
    for (size_t i = 0; i < COUNT_OF(asked); i++) {
        const char *path = strcmp(asked[i][1], "sample") == 0 ? samples_path : slices_path;
        struct whole_question question = {path, asked[i][0], asked[i][1], FIRST_ANSWER_ROWS};
        const struct bench_sample first = bench_function(bench_runs(3), ask_about_all, &question);
        question.limit = NULL;
        const struct bench_sample whole = bench_function(1, ask_about_all, &question);
        char label[128];
        snprintf(label, sizeof label, "%s, the first answer", asked[i][2]);
        bench_at_most(label, first.wall_s * 1e3, FIRST_ANSWER_MS, "ms");
        bench_figure("  its CPU time", first.cpu_s * 1e3, "ms");
        bench_figure("  the whole answer", whole.wall_s * 1e3, "ms");
        bench_figure("  its CPU time", whole.cpu_s * 1e3, "ms");
    }
}

/* Returns the page's path. */
static const char *measure_saving(const char *path, uint64_t slices) {
    const char *page = bench_data_path("viewer.html");
    bench_title("A saved page of the small store");
    bench_figure("writing it",
                 bench_shell(1, "'%s' view '%s' --save '%s'", BENCH_WEFT, path, page).wall_s * 1e3, "ms");
    bench_at_most("its size, for each slice", (double)bench_file_bytes(page) / (double)slices, 25, "bytes");
    return page;
}

static void measure_browser(const char *small_path, const char *large_path, const char *page) {
    static const char *const figures[] = {"from the command to the first picture", "the slowest zoom or pan",
                                          "drawing the fullest frame"};
    bench_title("In Chromium, at 1920 by 1080, drawing without a GPU");
    if (!bench_have_program("node")) {
        bench_skipped("the browser", "Node.js is not installed");
        return;
    }
    bench_shell(1, "node '%s/bench/viewer.mjs' '%s' %d '%s' '%s' '%s' || test $? = %d", WEFT_SOURCE_DIR,
                BENCH_WEFT, bench_runs(3), page, small_path, large_path, SKIPPED_STATUS);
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
    bench_at_most("from opening the saved page to its first picture", strtod(numbers, NULL), 2000, "ms");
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

static uint32_t next_random(uint64_t *state, uint32_t below) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*state >> 33) % below;
}

/* Stacks are about 20 frames deep, and each sample's is any of them: the worst case for a flame chart. */
static void add_samples(struct model *model, uint64_t samples) {
    static uint32_t stacks[SAMPLED_STACKS];
    uint64_t state = 1;
    for (uint32_t i = 0; i < SAMPLED_STACKS; i++) {
        char name[32];
        snprintf(name, sizeof name, "function_%" PRIu32, next_random(&state, 2000));
        stacks[i] = profile_callsite(model, i ? stacks[i - 1 - next_random(&state, i / 2 + 1)] : NO_ROW,
                                     profile_frame_named(model, model_string(model, text_of(name))));
    }
    struct profile_sample sample = {.type = profile_sample_type(model, model_string(model, TEXT("cpu")),
                                                                model_string(model, TEXT("nanoseconds"))),
                                    .weight = 1000000,
                                    .cpu = NO_ROW,
                                    .args = ARGS_NONE};
    for (int thread = 1; thread <= SAMPLED_THREADS; thread++) {
        sample.utid = thread_of_pair(model, process_of_pid(model, 1), thread);
        for (uint64_t i = 0; i < samples / SAMPLED_THREADS; i++) {
            sample.ts = (int64_t)i * sample.weight;
            sample.callsite = stacks[next_random(&state, SAMPLED_STACKS)];
            profile_add_sample(model, &sample);
        }
    }
}

static const char *make_sample_store(uint64_t samples) {
    const char *path = bench_data_path("viewer-samples-%" PRIu64 ".weftdb", samples);
    bench_shell(1, "'%s' query '%s' 'select 1' 2>/dev/null || true", BENCH_WEFT, path);
    if (*bench_output())
        return path;
    struct store *store = store_create(0, NULL);
    struct model *model = store ? model_create(store) : NULL;
    weft_error err;
    if (!model)
        bench_fail("out of memory");
    model_begin_file(model, "samples", "generated", 0);
    add_samples(model, samples);
    model_end_file(model);
    if (model_finish(model, &err) != WEFT_OK || db_save(store, STORE_SPENT, path, TEXT(""), &err) != WEFT_OK)
        bench_fail("%s: %s", path, err.cause);
    model_destroy(model);
    store_destroy(store);
    return path;
}

int main(void) {
    const uint64_t small_slices = 1000000, large_slices = MAX(bench_scaled(100000000), small_slices);
    const char *small = make_store(small_slices), *large = make_store(large_slices);
    bench_title("The viewer: a small store of %" PRIu64 " slices, and a large one of %" PRIu64, small_slices,
                large_slices);
    const char *many_samples = make_sample_store(large_slices);
    measure_server("slices", small, large);
    measure_server("samples", make_sample_store(small_slices), many_samples);
    measure_answers(large, many_samples);
    measure_browser(small, large, measure_saving(small, small_slices));
    return bench_finish();
}
