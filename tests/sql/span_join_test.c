/* SPAN_JOIN, against a reference that looks at each nanosecond in turn. */
#include "sql/sample.h"

static int connect_empty(void **state) {
    *state = sample_connect(store_create(0, NULL), 0);
    return 0;
}

/* Spans may overlap each other, and come in any order. */
static void make_spans(weft_db *db, const char *table, bool partitioned, uint64_t *random) {
    sample_rows(db, test_format("drop table if exists %s; create table %s(%s_id, dur, ts%s)", table, table,
                                table, partitioned ? ", p" : ""));
    for (int left = (int)random_below(random, 9); left; left--) {
        const int ts = (int)random_below(random, 40) - 10;
        const int dur = 1 + (int)random_below(random, 9);
        sample_rows(db,
                    test_format("insert into %s values (%d, %d, %d%s)", table, left, dur, ts,
                                partitioned ? test_format(", %d", (int)random_below(random, 3) - 1) : ""));
    }
}

static void random_spans_agree_with_the_reference(void **state) {
    static const char *const kinds[][2] = {{"span_join", "a_id notnull and b_id notnull"},
                                           {"span_left_join", "a_id notnull"},
                                           {"span_outer_join", "a_id notnull or b_id notnull"}};
    uint64_t random = 3;
    sample_rows(*state, "create table tick as with recursive n(t) as (select -10 union all select t + 1 from "
                        "n where t < 45) select t from n");
    for (int round = 0; round < 360; round++) {
        const char *const *kind = kinds[round % 3];
        const bool by_a = round & 4, by_b = round & 8;
        make_spans(*state, "a", by_a, &random);
        make_spans(*state, "b", by_b, &random);
        const char *joined = sample_rows(
            *state,
            test_format(
                "drop table if exists j; create virtual table j using %s(a %s, b %s);"
                "select %s, t, a_id, b_id from j, tick where t >= ts and t < ts + dur order by 1, 2, 3, 4",
                kind[0], by_a ? "partitioned p" : "", by_b ? "PARTITIONED p" : "", by_a || by_b ? "p" : "0"));
        const char *expected = sample_rows(
            *state, test_format("select q, t, a_id, b_id from (select %s q %s union select %s %s) join tick "
                                "left join a on t >= a.ts and t < a.ts + a.dur %s left join b on t >= b.ts "
                                "and t < b.ts + b.dur %s "
                                "where %s order by 1, 2, 3, 4",
                                by_a ? "p" : "0",
                                by_a   ? "from a"
                                : by_b ? "where 0"
                                       : "",
                                by_b ? "p" : "0", by_b ? "from b" : "where 0", by_a ? "and a.p = q" : "",
                                by_b ? "and b.p = q" : "", kind[1]));
        assert_string_equal(joined, expected);
        assert_string_equal(sample_rows(*state, "select count(*) from j where dur <= 0"), "0");
    }
}

static void instants_and_open_spans_are_points(void **state) {
    sample_rows(*state, "create table l(ts, dur, x); insert into l values (0, 10, 'l0'), (10, 0, 'l1'), (20, "
                        "-1, 'l2'), (null, 1, 'l3');"
                        "create table r(ts, y); insert into r values (4, 'r0'), (10, 'r1');"
                        "create virtual table lr using span_left_join(l, r)");
    assert_string_equal(sample_rows(*state, "select * from lr"),
                        "0,4,'l0',NULL;4,0,'l0','r0';4,6,'l0',NULL;10,0,'l1','r1';20,-1,'l2',NULL");
}

static void partitions_can_be_looked_up(void **state) {
    sample_rows(*state, "create table c(cpu, ts, dur, khz); insert into c values (1, 0, 9, 100), (2, 0, 9, "
                        "200), (null, 0, 9, 0), (3, 50, 1, 300);"
                        "create view w as select 5 ts, 10.0 dur; create virtual table cw using span_join(c "
                        "partitioned cpu, w)");
    assert_string_equal(sample_rows(*state, "select * from cw order by cpu desc"), "5,4,2,200;5,4,1,100");
    assert_string_equal(
        sample_rows(*state, "select c.cpu, cw.khz from c left join cw using (cpu) order by 1"),
        "NULL,NULL;1,100;2,200;3,NULL");
    assert_string_equal(sample_rows(*state, "select ts, khz from cw where cpu = '2' or khz = 100 order by 2"),
                        "5,100;5,200");
}

static void mistakes_are_named(void **state) {
    static const char *const cases[][2] = {
        {"m", "takes two tables"},
        {"m, absent", "no such table: absent"},
        {"m, m", "the column z would be there twice"},
        {"m partitioned z, n partitioned w", "different columns, z and w"},
        {"m partitioned cpu, n", "m has no column cpu"},
        {"m by z, n", "expected TABLE or TABLE PARTITIONED COLUMN"},
        {"m, trace_bounds", "trace_bounds has no column ts"},
        {"m, n partitioned w", "w must be an integer"},
    };
    sample_rows(*state, "create view m as select 1 ts, 1 dur, 1 z; create view n as select 1 ts, 'text' w");
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_contains(
            sample_failure(
                *state,
                test_format("create virtual table bad using span_join(%s); select * from bad", cases[i][0])),
            cases[i][1]);
    assert_contains(
        sample_failure(*state, "create view e as select 1 ts; create virtual table me using span_join(m, e);"
                               "drop view e; create view e as select ts from me; select * from me"),
        "its own input");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_spans_agree_with_the_reference),
        cmocka_unit_test(instants_and_open_spans_are_points),
        cmocka_unit_test(partitions_can_be_looked_up),
        cmocka_unit_test(mistakes_are_named),
    };
    return cmocka_run_group_tests(tests, connect_empty, sample_close);
}
