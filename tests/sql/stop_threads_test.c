/* Long work can be stopped part way, and leaves nothing behind that changes a later answer. */
#include <stdio.h>
#include <stdlib.h>

#include "model/model.h"
#include "sql/sample.h"
#include "sql/tables/sort.h"
#include "store/strings.h"

#define CHAIN_SLICES 70000
#define MANY_ITEMS 2400000

static bool count_down(void *left) {
    return --*(int *)left <= 0;
}

/* Stops the query at its first look, its second, and so on, until it ends by itself. Returns the looks. */
static int stop_at_each_look(weft_db *db, const char *sql) {
    weft_status status = WEFT_ERR_CANCELLED;
    int looks = 0;
    while (status == WEFT_ERR_CANCELLED) {
        weft_query *query;
        bool has_row;
        int left = ++looks;
        db_watch(db, count_down, &left);
        status = weft_db_query(db, sql, NULL, &query, NULL);
        if (status == WEFT_OK)
            status = weft_query_step(query, &has_row, NULL);
        weft_query_close(query);
        db_watch(db, NULL, NULL);
        assert_int_equal(status, left > 0 ? WEFT_OK : WEFT_ERR_CANCELLED);
    }
    return looks - 1;
}

/* Slice 0 holds all the others, each of which has a name of its own and a flow to the next. */
static struct store *chain_store(void) {
    struct store *store = store_create(0, NULL);
    struct model *model = model_create(store);
    model_begin_file(model, "chain", "test", 0);
    const uint32_t track = track_of_thread(model, thread_of_tid(model, 1));
    slice_complete(model, track, 0, 10 * (CHAIN_SLICES + 1L), (struct details){0});
    for (int64_t i = 1; i <= CHAIN_SLICES; i++) {
        char name[32];
        (void)snprintf(name, sizeof name, "step %d", (int)i);
        struct details details = {.label =
                                      model_label(model, STRING_NONE, model_string(model, text_of(name)))};
        flow_attach(model, i == 1 ? FLOW_BEGIN : FLOW_STEP, 1, 10 * i, &details);
        slice_complete(model, track, 10 * i, 5, details);
    }
    model_end_file(model);
    assert_int_equal(model_finish(model, NULL), WEFT_OK);
    model_destroy(model);
    return store;
}

/* SQLite itself takes too few steps in these to look at all. */
static void paths_walks_and_sorts_can_be_stopped(void **state) {
    const struct {
        const char *sql, *rows;
        int least_looks;
    } cases[] = {
        {"select ts, dur from critical_path(0) limit 1", "0,10", 20},
        {"select slice_out from following_flow(1) limit 1", "1", 4},
        {"select name from slice order by name desc limit 1", "'step 9999'", 12},
    };
    weft_db *db = *state = sample_connect(chain_store(), 0);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_in_range(stop_at_each_look(db, cases[i].sql), cases[i].least_looks, 1000);
        assert_string_equal(sample_rows(db, cases[i].sql), cases[i].rows);
    }
}

static void a_stopped_index_is_built_again(void **state) {
    const char *const queries[] = {"select sum(b.id) from slice a cross join slice b on b.end_ts = a.ts + 15 "
                                   "where a.id between 1 and 40",
                                   "select count from slice_summary where name = 'step 7'"};
    const char *const rows[] = {"860", "1"};
    weft_db *db = *state = sample_connect(chain_store(), WEFT_DB_NO_FAST_PATH);
    (void)sample_rows(db, "select count(*) from slice_summary");
    for (size_t i = 0; i < COUNT_OF(queries); i++) {
        assert_true(stop_at_each_look(db, queries[i]) >= CHAIN_SLICES / STOP_ROWS);
        assert_string_equal(sample_rows(db, queries[i]), rows[i]);
    }
}

static void summaries_and_derived_tables_can_be_stopped(void **state) {
    const char *const queries[] = {"select count(*), sum(p90_dur % 1000) from slice_summary",
                                   "select count(*), sum(p90_dur % 1000) from stack_summary",
                                   "select count(*), sum(slice_id) from slice_state"};
    weft_db *db = *state = sample_connect(sample_store(21, 40000, 0), 0);
    void *reference = sample_connect(sample_store(21, 40000, 0), 0);
    (void)sample_rows(db, "select count(*) from pragma_table_info('slice_state')");
    assert_int_equal(store_rows(db_store(db), TABLE_SLICE_STATE), 0);
    for (size_t i = 0; i < COUNT_OF(queries); i++) {
        assert_true(stop_at_each_look(db, queries[i]) > 1);
        char *expected = strdup(sample_rows(reference, queries[i]));
        assert_string_equal(sample_rows(db, queries[i]), expected);
        free(expected);
    }
    sample_close(&reference);
}

/* A few keys lie at the ends of the range, so that every digit must be sorted. */
static int64_t skewed_key(uint32_t row) {
    return row % 1000 == 0 ? INT64_MIN + row : row % 1000 == 1 ? INT64_MAX - row : row * 7919U % 500000;
}

static void a_large_sort_is_stable_and_can_be_stopped(void **state) {
    (void)state;
    test_skip_under_tsan();
    struct sql_connection connection = {.store = store_create(0, NULL), .thread = pthread_self()};
    struct keyed *items = mem_zeroed(MANY_ITEMS, sizeof *items);
    for (uint32_t row = 0; row < MANY_ITEMS; row++)
        items[row] = (struct keyed){skewed_key(row), row};
    assert_true(sort_by_key(&connection, items, MANY_ITEMS));
    bool in_order = true;
    for (size_t i = 1; i < MANY_ITEMS; i++)
        in_order &= items[i].key == skewed_key(items[i].row) &&
                    (items[i - 1].key < items[i].key ||
                     (items[i - 1].key == items[i].key && items[i - 1].row < items[i].row));
    assert_true(in_order);

    items[0].key = INT64_MAX;
    connection.should_stop = count_down;
    for (int pass = 0; pass < 3; pass++) {
        connection.stop_context = &(int){pass * (MANY_ITEMS / STOP_ROWS) + 10};
        atomic_store(&connection.interrupted, false);
        assert_false(sort_by_key(&connection, items, MANY_ITEMS));
        assert_int_equal(sql_give_up(&connection), SQLITE_INTERRUPT);
    }
    mem_free(items);
    store_destroy(connection.store);
}

static void texts_are_sorted_by_their_bytes(void **state) {
    (void)state;
    struct sql_connection connection = {.store = store_create(0, NULL)};
    struct model *model = model_create(connection.store);
    struct keyed items[3000];
    uint64_t random = 1;
    model_begin_file(model, "texts", "test", 0);
    for (size_t i = 0; i < COUNT_OF(items); i++) {
        char bytes[24] = {0};
        for (int changes = 0; changes < 2; changes++)
            bytes[random_below(&random, sizeof bytes)] = "\0a\xff"[random_below(&random, 3)];
        items[i].row = model_string(model, (struct text){bytes, random_below(&random, sizeof bytes)});
    }
    model_end_file(model);
    assert_int_equal(model_finish(model, NULL), WEFT_OK);
    model_destroy(model);
    assert_true(sort_by_text(&connection, items, COUNT_OF(items)));
    for (size_t i = 1; i < COUNT_OF(items); i++)
        assert_true(text_compare(strings_get(connection.store, items[i - 1].row),
                                 strings_get(connection.store, items[i].row)) <= 0);
    store_destroy(connection.store);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(paths_walks_and_sorts_can_be_stopped, sample_close),
        cmocka_unit_test_teardown(a_stopped_index_is_built_again, sample_close),
        cmocka_unit_test_teardown(summaries_and_derived_tables_can_be_stopped, sample_close),
        cmocka_unit_test(a_large_sort_is_stable_and_can_be_stopped),
        cmocka_unit_test(texts_are_sorted_by_their_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
