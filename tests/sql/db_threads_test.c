/* libweft-db: its calls, its sandbox, interrupts, threads, and failures of memory and of the store. */
#include <stdlib.h>
#include <unistd.h>

#include "sql/sample.h"

#define ENDLESS "with recursive n(i) as (select 1 union all select i + 1 from n) select count(*) from n"

static weft_db *open_small(const weft_db_opts *opts) {
    const char *path = test_write_text(
        "small.json", "[{\"ph\":\"X\",\"name\":\"a\\u0000b\",\"ts\":1,\"dur\":2,\"pid\":1,\"tid\":1}]");
    weft_db *db;
    assert_int_equal(weft_db_open(path, opts, &db, NULL), WEFT_OK);
    return db;
}

static void cells_have_types(void **state) {
    (void)state;
    weft_db *db = open_small(&(weft_db_opts){.size = sizeof(weft_db_opts), .offsets_ns = &(int64_t){5}});
    const char *const queries[] = {"select name, ts, 0.5 as half, null, x'00' from slice",
                                   "select name, sum(ts), 0.5 as half, null, x'00' from slice group by 1"};
    for (size_t i = 0; i < COUNT_OF(queries); i++) {
        weft_query *query;
        bool has_row;
        size_t bytes;
        assert_int_equal(weft_db_query(db, queries[i], NULL, &query, NULL), WEFT_OK);
        assert_int_equal(weft_query_columns(query), 5);
        assert_string_equal(weft_query_name(query, 2), "half");
        assert_null(weft_query_name(query, 5));
        assert_true(weft_query_step(query, &has_row, NULL) == WEFT_OK && has_row);
        assert_int_equal(db_ran_natively(query), i);
        const weft_type types[] = {WEFT_TYPE_TEXT, WEFT_TYPE_INT,  WEFT_TYPE_REAL,
                                   WEFT_TYPE_NULL, WEFT_TYPE_BLOB, WEFT_TYPE_NULL};
        for (int column = 0; column < (int)COUNT_OF(types); column++)
            assert_int_equal(weft_query_type(query, column), types[column]);
        assert_memory_equal(weft_query_text(query, 0, &bytes), "a\0b", 4);
        assert_int_equal(bytes, 3);
        assert_int_equal(weft_query_int(query, 1), 1005);
        assert_string_equal(weft_query_text(query, 1, NULL), "1005");
        assert_true(weft_query_real(query, 2) == 0.5);
        assert_null(weft_query_text(query, 3, NULL));
        for (int again = 0; again < 2; again++)
            assert_true(weft_query_step(query, &has_row, NULL) == WEFT_OK && !has_row);
        assert_int_equal(weft_query_type(query, 0), WEFT_TYPE_NULL);
        weft_query_close(query);
    }
    weft_db_close(db);
}

static void mistakes_are_reported(void **state) {
    (void)state;
    weft_db *db;
    weft_query *query;
    weft_error err;
    assert_int_equal(weft_db_open(test_path("absent.json"), NULL, &db, &err), WEFT_ERR_IO);
    assert_null(db);
    assert_contains(err.file, "absent.json");
    assert_int_equal(weft_db_open(NULL, NULL, &db, NULL), WEFT_ERR_ARG);
    assert_int_equal(weft_db_open("x", &(weft_db_opts){0}, &db, NULL), WEFT_ERR_ARG);
    assert_int_equal(
        weft_db_open("x", &(weft_db_opts){.size = sizeof(weft_db_opts), .flags = 1 << 20}, &db, NULL),
        WEFT_ERR_ARG);
    struct {
        weft_db_opts opts;
        size_t newer;
    } longer = {{.size = sizeof longer}, 1};
    assert_int_equal(weft_db_open("x", &longer.opts, &db, NULL), WEFT_ERR_ARG);
    longer.newer = 0;
    db = open_small(&longer.opts);

    assert_int_equal(weft_db_query(db, "select 1; select 2", NULL, &query, &err), WEFT_ERR_SQL);
    assert_null(query);
    assert_int_equal(err.offset, 10);
    assert_int_equal(weft_db_query(db, " ; -- nothing", NULL, &query, &err), WEFT_OK);
    assert_null(query);
    assert_int_equal(weft_query_type(query, 0), WEFT_TYPE_NULL);
    assert_null(weft_query_text(query, 0, NULL));
    assert_contains(sample_failure(db, "delete from slice"), "may not be modified");
    assert_string_equal(sample_rows(db, "select * from weft_operands(1)"), "");
    weft_db_close(db);
    weft_db_close(NULL);
    weft_query_close(NULL);
}

static void the_sandbox_only_reads(void **state) {
    (void)state;
    const char *file = test_path("escaped.db");
    const char *const refused[] = {
        "create table t(a)",
        "create temp view v as select 1",
        "create perfetto table t as select 1",
        "create virtual table j using span_join(slice, counter)",
        test_format("attach '%s' as other", file),
        test_format("vacuum into '%s'", file),
        "pragma writable_schema = 1",
        "pragma temp_store_directory = '.'",
        "select * from pragma_database_list",
        "update sqlite_master set name = 'x'",
        "begin",
        "select load_extension('x')",
        "select fts3_tokenizer('simple')",
        "select * from dbstat",
        "select zeroblob(1e9)",
    };
    weft_db *db = open_small(&(weft_db_opts){.size = sizeof(weft_db_opts), .flags = WEFT_DB_SANDBOX});
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        sample_failure(db, refused[i]);
    assert_int_not_equal(access(file, F_OK), 0);
    assert_contains(sample_failure(db, refused[0]), "can only read");
    assert_string_equal(
        sample_rows(db, "include perfetto module slices.self_dur; select sum(self_dur) from slice_self_dur"),
        "2000");
    assert_string_equal(
        sample_rows(
            db,
            "select count(*), (select count from slice_summary), (select sum(value) from json_each('[1,2]')) "
            "from pragma_table_info('trace_bounds')"),
        "2,1,3");
    weft_db_close(db);
}

static void *interrupt_soon(void *db) {
    usleep(10000);
    weft_db_interrupt(db);
    return NULL;
}

static bool count_down(void *left) {
    return --*(int *)left <= 0;
}

static void queries_can_be_stopped(void **state) {
    (void)state;
    weft_db *db = open_small(NULL);
    weft_query *query;
    bool has_row;
    pthread_t thread;
    assert_int_equal(weft_db_query(db, ENDLESS, NULL, &query, NULL), WEFT_OK);
    assert_int_equal(pthread_create(&thread, NULL, interrupt_soon, db), 0);
    assert_int_equal(weft_query_step(query, &has_row, NULL), WEFT_ERR_CANCELLED);
    pthread_join(thread, NULL);
    weft_query_close(query);
    assert_string_equal(sample_rows(db, "select count(*) from slice"), "1");

    db_watch(db, count_down, &(int){3});
    assert_contains(sample_failure(db, "create perfetto table t as " ENDLESS), "interrupted");
    db_watch(db, NULL, NULL);
    assert_string_equal(sample_rows(db, "create perfetto table t as select 7; select * from t"), "7");
    weft_db_close(db);
}

static const char busy_sql[] = "select name, count(*), sum(dur) from thread_slice where "
                               "extract_arg(arg_set_id, 'size') > 0 and category in ('io') group by 1";

struct client {
    pthread_t thread;
    weft_db *db;
    struct answer answer;
};

static void *run_client(void *context) {
    struct client *client = context;
    answer_query(client->db, "select count(*) from following_flow(1)", &client->answer);
    answer_query(client->db, busy_sql, &client->answer);
    return NULL;
}

static void connections_share_a_store(void **state) {
    (void)state;
    struct store *store = sample_store(21, 100000, 0);
    struct client clients[3] = {0};
    for (size_t i = 0; i < COUNT_OF(clients); i++) {
        clients[i].db = sample_connect(store, i ? WEFT_DB_SANDBOX : WEFT_DB_NO_FAST_PATH);
        assert_int_equal(pthread_create(&clients[i].thread, NULL, run_client, &clients[i]), 0);
    }
    for (size_t i = 0; i < COUNT_OF(clients); i++) {
        pthread_join(clients[i].thread, NULL);
        assert_int_equal(clients[i].answer.status, WEFT_OK);
        assert_int_equal(clients[i].answer.ran_natively, i > 0);
        assert_string_equal(buffer_string(&clients[i].answer.text), buffer_string(&clients[0].answer.text));
    }
    for (size_t i = 0; i < COUNT_OF(clients); i++) {
        weft_db_close(clients[i].db);
        buffer_free(&clients[i].answer.text);
    }
    store_destroy(store);
}

static weft_status report_damage(const struct store *store, weft_error *err) {
    (void)store;
    return error_set(err, WEFT_ERR_FORMAT, "sample", 0, "damaged");
}

static void a_damaged_store_gives_no_rows(void **state) {
    (void)state;
    struct store *store = sample_store(22, 100, 0);
    weft_db *db = sample_connect(store, 0);
    const char *const queries[] = {"select * from slice", "select count(*) from slice",
                                   "select * from slice where dur < -9"};
    for (size_t i = 0; i < COUNT_OF(queries); i++) {
        weft_query *query;
        bool has_row;
        store->check_mapping = NULL;
        assert_int_equal(weft_db_query(db, queries[i], NULL, &query, NULL), WEFT_OK);
        store->check_mapping = report_damage;
        assert_int_equal(weft_query_step(query, &has_row, NULL), WEFT_ERR_FORMAT);
        assert_false(has_row);
        weft_query_close(query);
    }
    weft_db_close(db);
    store_destroy(store);
}

/* Returns whether the fault was reached. The answer is whole and right, or a lack of memory. */
static bool survives_fault(const char *sql, const char *expected, size_t nth, bool for_good) {
    struct store *store = sample_store(23, 200, 0);
    struct answer answer = {0};
    weft_db *db;
    assert_true(buffer_reserve(&answer.text, 1 << 16));
    mem_fail_at(nth, for_good);
    answer.status = db_connect(store, 0, &db, NULL);
    if (answer.status == WEFT_OK)
        answer_query(db, sql, &answer);
    const bool reached = mem_fault_reached();
    mem_fail_at(0, false);
    if (answer.status == WEFT_OK)
        assert_string_equal(buffer_string(&answer.text), expected);
    else if (answer.status != WEFT_ERR_NOMEM)
        fail_msg("%s\nwith allocation %zu failing: %s", sql, nth, buffer_string(&answer.text));
    buffer_free(&answer.text);
    weft_db_close(db);
    store_destroy(store);
    return reached;
}

static void each_allocation_may_fail(void **state) {
    (void)state;
    const char *const queries[] = {
        busy_sql,
        "select id from thread_slice where name glob 'r*' and depth in (1, 2) order by name desc, dur",
        "select a.id, count(*), percentile(b.dur, 50) from slice a join slice b using (stack_id) group by 1",
        ("select name, count(distinct ts), group_concat(depth), sum(extract_arg(arg_set_id, 'size') is "
         "null), avg(dur / 3.0), "
         "rank() over (order by upper(name)) from slice where id in (select parent_id from slice) group by "
         "1"),
        ("select sum((select max(ts) from slice n where n.depth = s.depth and n.ts < s.ts)), sum((select "
         "count(*) from slice "
         "n where n.name = s.name)), count(f.id) from slice s left join flow f on s.id in (f.slice_in, "
         "f.slice_out)"),
        ("create table t as select distinct name, depth from slice; select count(*) from t where random() is "
         "not null;"
         "delete from t where depth = 1; select max(name) from t"),
        ("include perfetto module intervals.intersect; create perfetto function f(d LONG) returns table(n "
         "LONG) as select "
         "count(*) n from slice join thread on depth = $d; create perfetto function g(x LONG) returns LONG "
         "as select $x + 1;"
         "select sum(g(n)) from thread, f(utid), _interval_intersect_single!(0, 5, sched)"),
        "select max(regexp_replace_simple(name, 'e', '-')) from slice where name regexp '^r'",
        "select count(*) from slice s, preceding_flow(s.id) where s.id < 150",
        "select max(display_value), sum(count) from args, slice_summary where name = string_value",
        ("create perfetto view a as select ts, dur, name, depth from slice;"
         "create virtual table j using span_outer_join(a partitioned depth, counter); select sum(dur), "
         "max(name) from j"),
    };
    test_skip_under_tsan();
    for (size_t i = 0; i < COUNT_OF(queries); i++) {
        struct store *store = sample_store(23, 200, 0);
        weft_db *db = sample_connect(store, 0);
        const char *expected = sample_rows(db, queries[i]);
        weft_db_close(db);
        store_destroy(store);
        for (size_t nth = 1; survives_fault(queries[i], expected, nth, false); nth++)
            survives_fault(queries[i], expected, nth, true);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cells_have_types),          cmocka_unit_test(mistakes_are_reported),
        cmocka_unit_test(the_sandbox_only_reads),    cmocka_unit_test(queries_can_be_stopped),
        cmocka_unit_test(connections_share_a_store), cmocka_unit_test(a_damaged_store_gives_no_rows),
        cmocka_unit_test(each_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
