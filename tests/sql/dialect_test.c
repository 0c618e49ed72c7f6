/* Perfetto's functions, macros, indexes and window table, with the executor and without it. */
#include <sqlite3.h>

#include "sql/ways.h"

static int open_all(void **state) {
    static struct ways ways;
    ways = open_ways(sample_store(31, 300, 0));
    *state = &ways;
    return 0;
}

static int close_all(void **state) {
    close_ways(*state);
    return 0;
}

static void expect_rows(struct ways *ways, const char *sql, const char *rows) {
    compare_ways(ways, sql);
    assert_string_equal(buffer_string(&ways->answers[0].text), rows);
}

static void expect_same(struct ways *ways, const char *sql, const char *plain) {
    expect_rows(ways, sql, sample_rows(ways->copied, plain));
}

/* `at` is the text at the place of the mistake. */
static void expect_mistake(weft_db *db, const char *sql, const char *cause, const char *at) {
    weft_query *query;
    weft_error err;
    assert_int_equal(weft_db_query(db, sql, NULL, &query, &err), WEFT_ERR_SQL);
    assert_contains(err.cause, cause);
    assert_true(err.offset >= 0);
    assert_string_equal(sql + err.offset, at);
}

static void scalar_functions_work(void **state) {
    struct ways *ways = *state;
    prepare_ways(
        ways,
        "create perfetto function half(dur LONG) returns LONG as select $dur / 2;"
        "CREATE PERFETTO FUNCTION longest(name STRING, depth LONG) RETURNS LONG AS\n"
        "SELECT half(max(dur)) FROM slice WHERE name = $name AND depth <= $DEPTH;"
        "create perfetto function first_id() returns JOINID(slice.id) as select id from slice where dur < -5;"
        "create perfetto function fact(n LONG) returns LONG as select iif($n > 1, $n * fact($n - 1), 1)");
    expect_same(ways, "select sum(half(dur + 1)) from slice", "select sum((dur + 1) / 2) from slice");
    assert_true(ways->answers[0].ran_natively);
    expect_same(ways, "select id, longest(name, depth) from slice where id + 0 < 90 order by 1",
                "select id, (select max(dur) / 2 from slice n where n.name = s.name and n.depth <= s.depth) "
                "from slice s "
                "where id < 90 order by 1");
    assert_true(ways->answers[0].ran_natively);
    expect_rows(ways, "select first_id(), fact(5), half(null), half(5) = '2', count(*) > 0 from slice",
                "NULL,120,NULL,0,1");
    expect_rows(ways,
                "create or replace perfetto function half(a LONG, b LONG) returns LONG as select $a + $b; "
                "select half(1, 2)",
                "3");
    assert_contains(sample_failure(ways->native, "select half(1)"), "wrong number of arguments");
    assert_contains(sample_failure(ways->native, "select longest('read', 1) from slice"),
                    "in the function longest");
    assert_contains(sample_failure(ways->native, "select fact(500)"), "more than 100 deep");
    assert_contains(sample_failure(ways->native, "create perfetto function fact() returns LONG as select 1"),
                    "already exists");
}

static void table_functions_work(void **state) {
    struct ways *ways = *state;
    prepare_ways(
        ways,
        "create perfetto function children(id LONG) returns table(dur LONG, id LONG) as select c.id, c.name, "
        "c.dur from slice p join slice c on c.parent_id = p.id where p.id = $id;"
        "create perfetto function pairs() returns table(a LONG, b LONG) as select column1 a, column2 b from "
        "(values (1, 2), (3, 4))");
    expect_same(ways, "select * from children((select min(parent_id) from slice)) order by id",
                "select dur, id from slice where parent_id = (select min(parent_id) from slice) order by id");
    assert_true(ways->answers[0].ran_natively);
    expect_same(
        ways,
        "select s.id, g.id from slice s, children(s.id) c left join children(c.id) g order by 1, c.id, 2",
        "select c.parent_id, g.id from slice c left join slice g on g.parent_id = c.id where c.parent_id is "
        "not null "
        "order by 1, c.id, 2");
    expect_rows(ways, "select * from pairs x, pairs() y where x.a < y.a", "1,2,3,4");
    expect_rows(ways,
                "create or replace perfetto function pairs(a LONG) returns table(a LONG) as select $a a; "
                "select * from pairs(7)",
                "7");
    assert_contains(sample_failure(ways->native, "select * from children"), "takes 1 argument");
}

static void macros_work(void **state) {
    struct ways *ways = *state;
    prepare_ways(ways,
                 "create perfetto macro two() returns Expr as 2;"
                 "create perfetto macro twice(x Expr) returns Expr as (two!() * ($x)) -- so it is\n;"
                 "create perfetto macro total(t TableOrSubquery, c ColumnName) returns TableOrSubquery as (\n"
                 "  select sum(twice!(t.$c)) as all_$c, '$c' as text from $t as t;\n);"
                 "create perfetto macro apply(m Macro, x Expr) returns Expr as $m!($x);"
                 "create perfetto macro weigh(l List) returns Expr as _first!($l) _each_but_first!($l, x, + "
                 "$x * $x_number)");
    expect_rows(ways,
                "select twice!(twice!(max(1, 3)) - two!()), apply!(twice, 4), 1 != (2), 5-cast_int!(-2.5)",
                "8,8,1,7");
    expect_rows(ways, "select weigh!((5, max(6, 0), 7)), cast_string!(1), cast_double!('2')", "25,'1',2.0");
    expect_same(ways, "select all_dur, text from total!((select * from slice where depth = 1), dur)",
                "select 2 * sum(dur), '$c' from slice where depth = 1");
    expect_rows(ways,
                "create perfetto table t as select two!() a; create or replace perfetto macro two() returns "
                "Expr as 3;"
                "select a, twice!(a) from t",
                "2,6");
}

static void mistakes_point_to_what_was_written(void **state) {
    weft_db *db = ((struct ways *)*state)->native;
    sample_rows(db,
                "create perfetto macro plus(x Expr) returns Expr as $x + 1;"
                "create perfetto macro broken() returns Expr as plus!(absent);"
                "create perfetto macro endless() returns Expr as endless!();"
                "create perfetto macro wide(x Expr) returns Expr as $x + $x + $x + $x + $x + $x + $x + $x");
    expect_mistake(db, " select plus!(1), plus!(2 * typo) from slice", "no such column: typo",
                   "typo) from slice");
    expect_mistake(db, "select plus!(1), typo", "no such column: typo", "typo");
    expect_mistake(db, "select 1, broken!()", "no such column: absent, in the macro broken!", "broken!()");
    expect_mistake(db, "select plus!(1, 2)", "plus! takes 1 argument, not 2", "plus!(1, 2)");
    expect_mistake(db, "select plus!(minus!(1))", "minus! is not a macro", "minus!(1))");
    expect_mistake(db, "select plus!(1", "closing parenthesis", "plus!(1");
    expect_mistake(db, "select endless!()", "calls itself", "endless!()");
    assert_contains(sample_failure(db, "select wide!(wide!(wide!(wide!(wide!(wide!(wide!(wide!(1))))))))"),
                    "too much");
    expect_mistake(db, "create perfetto table t as select plus!(typo)", "no such column", "typo)");
    expect_mistake(db, "create perfetto view v as select 1 from slice where typo", "no such column", "typo");
    expect_mistake(db, "create perfetto function f(a LONG) returns LONG as select $a + $b", "no parameter $b",
                   "$b");
    expect_mistake(db, "create perfetto function f(a) returns LONG as select 1", "its type",
                   "a) returns LONG as select 1");
    expect_mistake(db, "create perfetto function f() returns LONG as select 1, 2", "one column",
                   "select 1, 2");
    expect_mistake(db, "create perfetto function f() returns LONG as delete from t", "a SELECT",
                   "delete from t");
    expect_mistake(db, "create perfetto function f() returns table(a LONG) as select 1 b",
                   "no such column: a", "select 1 b");
    expect_mistake(db, "create perfetto function slice() returns table(a LONG) as select 1 a", "own tables",
                   "slice() returns table(a LONG) as select 1 a");
    expect_mistake(db, "create perfetto macro m", "expected CREATE PERFETTO MACRO", "macro m");
    expect_mistake(db, "create perfetto table", "expected CREATE PERFETTO table name AS", "table");
    expect_mistake(db, "create perfetto", "expected INCLUDE", "");
    expect_mistake(db, "include perfetto module a..b", "module's name", "a..b");
    expect_mistake(db, "include perfetto module", "module's name", "");
    assert_contains(sample_failure(db, "include perfetto module sched.absent"), "it has sched.latency");
    assert_contains(sample_failure(db, "include perfetto module absent.*"), "begins with absent.");
}

static void indexes_are_checked(void **state) {
    weft_db *db = ((struct ways *)*state)->native;
    sample_rows(
        db,
        "create perfetto table t as select * from slice; create perfetto index i on t(track_id);"
        "create or replace perfetto index i on t(track_id, name); create perfetto index i on slice(name)");
    assert_contains(sample_failure(db, "create perfetto index i on t(ts)"), "already exists");
    assert_contains(sample_failure(db, "create perfetto index j on t(absent)"), "no such column: absent");
    expect_mistake(db, "create perfetto index j on absent(ts)", "no such table", "absent(ts)");
    sample_rows(db, "drop perfetto index i on t");
    assert_contains(sample_failure(db, "drop perfetto index i on t"), "no such index");
    sample_rows(db, "drop perfetto index i on slice");
}

static void a_window_cuts_time(void **state) {
    struct ways *ways = *state;
    expect_rows(ways, "create virtual table w using window(-10, 25, 10); select * from w",
                "-10,10,0;0,10,1;10,10,2");
    expect_rows(ways, "create virtual table whole using window(5, 7, 0); select *, window_dur from whole",
                "5,7,0,7");
    expect_rows(ways,
                "create view s as select 5 ts, 10 dur; create virtual table j using span_join(w, s);"
                "select quantum_ts, dur from j",
                "1,5;2,5");
    assert_contains(sample_failure(ways->native, "create virtual table x using window(1, 2)"),
                    "three integers");
    assert_contains(sample_failure(ways->native, "create virtual table x using window(1, -2, 1)"),
                    "three integers");
}

/* On the newest SQLite these are its own, so the two are held to the same rows. */
static void newer_functions_are_there(void **state) {
    struct ways *ways = *state;
    expect_rows(
        ways, "select concat('a', null, 1.5), concat(null), concat_ws('-', 'a', null, 2), concat_ws(null, 1)",
        "'a1.5','','a-2',NULL");
    expect_rows(ways,
                "select if(1, 'a', 'b'), if(null, 'a', 'b'), if(0, 'a'), if(0.0, 1, '2x', 3, 4), iif(0.5, 6)",
                "'a','b',NULL,3,6");
    expect_same(ways, "select sum(if(depth = 0, 1, depth = 1, dur)) from slice",
                "select sum(case depth when 0 then 1 when 1 then dur end) from slice");
    expect_rows(
        ways,
        "select hex(unhex('4aFf')), unhex('4'), unhex('4g'), hex(unhex('é41 42', ' é')), unhex('4 1', ' '), "
        "typeof(unhex(''))",
        "'4AFF',NULL,NULL,'4142',NULL,'blob'");
    expect_same(ways, "select depth, string_agg(name, '; ') from slice group by 1",
                "select depth, group_concat(name, '; ') from slice group by 1");
    expect_rows(ways,
                "select string_agg(column1, '-') over (rows 1 preceding) from (values ('a'), (2), (null), "
                "(null), ('c'))",
                "'a';'a-2';'2';NULL;'c'");
    if (sqlite3_libversion_number() < 3044000)
        assert_contains(sample_failure(ways->native, "select group_concat(name order by ts) from slice"),
                        "needs SQLite 3.44");
    if (sqlite3_libversion_number() < 3046000)
        assert_contains(sample_failure(ways->native, "select 1_000"), "needs SQLite 3.46");
}

static void the_sandbox_only_includes(void **state) {
    weft_db *db = sample_connect(db_store(((struct ways *)*state)->native), WEFT_DB_SANDBOX);
    assert_string_equal(
        sample_rows(db, "include perfetto module *; select time_to_us(cast_int!(2000.5)), count(*) > 0 from "
                        "sched_time_in_state_for_thread where random() is not null"),
        "2,1");
    assert_contains(sample_failure(db, "create perfetto function f() returns LONG as select 1"),
                    "not authorized");
    assert_contains(sample_failure(db, "create perfetto macro m() returns Expr as 1"), "not authorized");
    assert_contains(sample_failure(db, "create perfetto table t as select * from slice"), "not authorized");
    assert_contains(sample_failure(db, "create perfetto index i on slice(ts)"), "not authorized");
    weft_db_close(db);
}

int main(void) {
#define WITH_WAYS(test) cmocka_unit_test_setup_teardown(test, open_all, close_all)
    const struct CMUnitTest tests[] = {
        WITH_WAYS(scalar_functions_work),
        WITH_WAYS(table_functions_work),
        WITH_WAYS(macros_work),
        WITH_WAYS(mistakes_point_to_what_was_written),
        WITH_WAYS(indexes_are_checked),
        WITH_WAYS(a_window_cuts_time),
        WITH_WAYS(newer_functions_are_there),
        WITH_WAYS(the_sandbox_only_includes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
