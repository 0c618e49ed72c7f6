/* Import in little memory: it spills, stays under a hard cap, and gives the very same store. */
#include "support/support.h"

#include <stdlib.h>

#include "base/vec.h"
#include "bench/support/generator.h"
#include "db/db.h"
#include "db/save.h"

#define SLICES 150000
#define TINY_BUDGET "256K"

static const char *write_trace(struct generator_options options) {
    const char *path = test_path("trace.json");
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    generator_write_json(&options, file);
    assert_int_equal(fclose(file), 0);
    return path;
}

static struct store *load(const char *trace, size_t budget_bytes) {
    const weft_db_opts opts = {
        .size = sizeof opts, .max_store_bytes = budget_bytes, .flags = WEFT_DB_NO_CACHE};
    struct store *store;
    assert_int_equal(db_load(&trace, 1, &opts, &store, NULL), WEFT_OK);
    return store;
}

static size_t spilled_bytes(const char *trace, size_t budget_bytes) {
    struct store *store = load(trace, budget_bytes);
    const size_t bytes = space_spilled_bytes(store->space);
    store_destroy(store);
    return bytes;
}

static void assert_same_store(struct generator_options options) {
    const char *trace = test_quote(write_trace(options));
    const char *roomy = test_quote(test_path("roomy.weftdb"));
    const struct test_result result = test_shell(
        "weft convert %s -o %s && weft convert %s --memory " TINY_BUDGET " --to weftdb -o - | cmp - %s",
        trace, roomy, trace, roomy);
    assert_string_equal(result.out, "");
    assert_int_equal(result.status, 0);
    assert_query(test_path("roomy.weftdb"), "select count(*) from slice", test_format("%d", SLICES));
}

static void sorted_input(void **state) {
    (void)state;
    assert_same_store((struct generator_options){.slices = SLICES});
    assert_int_equal(spilled_bytes(test_path("trace.json"), 0), 0);
    assert_true(spilled_bytes(test_path("trace.json"), 256 << 10) > (size_t)SLICES * 30);
}

static void only_a_spent_store_gives_its_spill_back(void **state) {
    (void)state;
    struct store *store = load(write_trace((struct generator_options){.slices = SLICES}), 256 << 10);
    const struct arena *times = &store->tables[TABLE_SLICE].spilled[SLICE_TS];
    assert_int_equal(db_save(store, STORE_KEPT, test_path("kept"), TEXT(""), NULL), WEFT_OK);
    assert_non_null(times->slab);
    assert_int_equal(db_save(store, STORE_SPENT, test_path("spent"), TEXT(""), NULL), WEFT_OK);
    assert_null(times->slab);
    store_destroy(store);
    assert_int_equal(
        test_shell("cmp %s %s", test_quote(test_path("kept")), test_quote(test_path("spent"))).status, 0);
}

static void shuffled_input_with_distinct_names(void **state) {
    (void)state;
    assert_same_store((struct generator_options){.slices = SLICES, .shuffled = true, .names = SLICES * 2});
}

static void many_threads(void **state) {
    (void)state;
    assert_same_store((struct generator_options){.slices = SLICES, .threads = 5000});
}

/* The limit counts the threads' stacks too. */
static void the_default_budget_fits_a_hard_limit(void **state) {
    (void)state;
    const char *sanitizers = getenv("WEFT_SANITIZE");
    if (sanitizers && *sanitizers)
        skip();
    const int slices = 600000;
    const char *trace = write_trace((struct generator_options){.slices = slices, .names = slices * 4});
    const struct test_result result =
        test_shell("ulimit -s 8192; ulimit -d 65536; WEFT_THREADS=2 weft convert %s --to weftdb -o /dev/null",
                   test_quote(trace));
    assert_string_equal(result.err, "");
    assert_int_equal(result.status, 0);
    assert_true(spilled_bytes(trace, 64 << 20) > 0);
}

/* Each request has a track of its own. The limit would not hold them, were any part kept on the heap. */
static void a_name_for_each_async_slice(void **state) {
    (void)state;
    const char *sanitizers = getenv("WEFT_SANITIZE");
    if (sanitizers && *sanitizers)
        skip();
    const int requests = 500000;
    const char *path = test_path("requests.json");
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    for (int i = 0; i < 2 * requests; i++)
        fprintf(file, "%c{\"ph\":\"%c\",\"name\":\"GET /u/%d\",\"id\":%d,\"ts\":%d}", i ? ',' : '[',
                "be"[i % 2], i / 2, i / 2, i);
    fputc(']', file);
    assert_int_equal(fclose(file), 0);
    const struct test_result result = test_shell(
        "ulimit -s 8192; ulimit -d 49152; WEFT_THREADS=2 weft query --no-cache --memory 8M --format csv %s "
        "'select count(*) as tracks from track'",
        test_quote(path));
    assert_string_equal(result.out, test_format("tracks\n%d\n", requests));
}

/* The middle steps move huge pages, and the last goes to the spill. */
static void a_vector_keeps_its_items_as_it_grows(void **state) {
    (void)state;
    struct space *space = space_create(20 << 20, NULL);
    VEC(uint64_t) numbers = {.space = space};
    for (uint64_t i = 0; i < 2500000; i++) {
        assert_true(vec_push(&numbers, i));
        if (i == 2000000)
            assert_false(space_has_spilled(space));
    }
    assert_true(space_has_spilled(space));
    size_t kept = 0;
    for (size_t i = 0; i < numbers.count; i++)
        kept += numbers.items[i] == i;
    assert_int_equal(kept, numbers.count);
    vec_free(&numbers);
    space_destroy(space);
}

static void a_spill_that_fails_says_what_to_do(void **state) {
    (void)state;
    const char *trace = test_quote(write_trace((struct generator_options){.slices = SLICES}));
    const char *const obstacles[] = {"export TMPDIR=/nonexistent", "ulimit -f 2000"};
    for (size_t i = 0; i < COUNT_OF(obstacles); i++) {
        const struct test_result result =
            test_shell("%s; weft query %s 'select 1' --memory " TINY_BUDGET, obstacles[i], trace);
        assert_int_equal(result.status, 1);
        assert_contains(result.err, "cannot spill to disk");
        assert_contains(result.err, "TMPDIR");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sorted_input),
        cmocka_unit_test(only_a_spent_store_gives_its_spill_back),
        cmocka_unit_test(shuffled_input_with_distinct_names),
        cmocka_unit_test(many_threads),
        cmocka_unit_test(the_default_budget_fits_a_hard_limit),
        cmocka_unit_test(a_name_for_each_async_slice),
        cmocka_unit_test(a_vector_keeps_its_items_as_it_grows),
        cmocka_unit_test(a_spill_that_fails_says_what_to_do),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
