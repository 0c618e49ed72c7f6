/* The catalog, the functions, and Perfetto's syntax. */
#include "sql/sample.h"

static int connect_sample(void **state) {
    *state = sample_connect(sample_store(11, 600, 1000), 0);
    return 0;
}

static void every_table_can_be_read(void **state) {
    size_t tables = 0;
    for (const char *name; (name = db_table_name(tables)); tables++) {
        struct answer answer = {0};
        answer_query(*state, test_format("select * from %s", name), &answer);
        if (answer.status != WEFT_OK) {
            assert_contains(buffer_string(&answer.text), " takes ");
            assert_string_equal(sample_rows(*state, test_format("select * from %s(null)", name)), "");
            sample_rows(*state, test_format("select * from %s(1)", name));
        }
        buffer_free(&answer.text);
    }
    assert_true(tables > 30);
}

static void tables_start_with_their_promised_columns(void **state) {
    static const char *const tables[][2] = {
        {"slice", "id ts dur track_id category name depth parent_id arg_set_id thread_ts thread_dur stack_id "
                  "parent_stack_id end_ts self_dur"},
        {"thread_slice",
         "id ts dur track_id category name depth parent_id arg_set_id thread_ts thread_dur stack_id "
         "parent_stack_id end_ts self_dur utid tid thread_name upid pid process_name"},
        {"track", "id name type parent_id"},
        {"thread_track", "id name type parent_id utid"},
        {"process_track", "id name type parent_id upid"},
        {"counter", "id ts track_id value dur delta"},
        {"counter_track", "id name unit"},
        {"process_counter_track", "id name unit upid"},
        {"thread_counter_track", "id name unit utid"},
        {"cpu_counter_track", "id name unit cpu"},
        {"process", "upid pid name parent_upid start_ts end_ts"},
        {"thread", "utid tid name upid is_main_thread start_ts end_ts"},
        {"sched", "id ts dur cpu utid end_state priority"},
        {"sched_slice", "id ts dur cpu utid end_state priority"},
        {"thread_state", "id ts dur utid state cpu waker_utid"},
        {"flow", "id slice_out slice_in"},
        {"args", "arg_set_id key flat_key int_value string_value real_value value_type display_value"},
        {"stats", "name value severity description"},
        {"metadata", "name str_value int_value"},
        {"trace_bounds", "start_ts end_ts"},
        {"slice_summary", "category name count total_dur self_dur min_dur p50_dur p90_dur p99_dur max_dur"},
        {"task", "name type_id priority post_ts dispatch_ts finish_ts queue_dur run_dur total_dur utid"},
    };
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        assert_contains(
            sample_rows(*state,
                        test_format("select group_concat(name, ' ') || ' ' from pragma_table_info('%s')",
                                    tables[i][0])),
            test_format("'%s ", tables[i][1]));
}

static void assert_same_rows(weft_db *db, const char *sql, const char *reference) {
    const char *expected = sample_rows(db, reference);
    assert_true(strlen(expected) > 2);
    assert_string_equal(sample_rows(db, sql), expected);
}

static void views_are_their_joins(void **state) {
    assert_same_rows(
        *state, "select id, utid, tid, thread_name, upid, pid, process_name from thread_slice order by id",
        "select s.id, utid, tid, t.name, upid, pid, p.name from slice s join thread_track tt on tt.id = "
        "track_id "
        "join thread t using (utid) left join process p using (upid) order by 1");
    assert_same_rows(*state, "select id, track_name, pid from process_slice order by id",
                     "select s.id, t.name, pid from slice s join process_track t on t.id = track_id join "
                     "process using (upid) order by 1");
    assert_string_equal(sample_rows(*state, "select count(*) from counter_track where id in (select id from "
                                            "thread_track union select id from process_track)"),
                        "0");
}

#define LINEAGE                                                                                              \
    "with recursive lineage(above, below) as (select parent_id, id from slice where parent_id notnull "      \
    "union "                                                                                                 \
    "select parent_id, below from lineage join slice on id = above where parent_id notnull) "

static void walks_follow_parents(void **state) {
    assert_same_rows(*state, "select a.id, s.id from slice s, ancestor_slice(s.id) a order by 1, 2",
                     LINEAGE "select * from lineage order by 1, 2");
    assert_same_rows(
        *state, "select s.id, d.id from slice s, descendant_slice(s.id) d where d.dur > 9 order by 1, 2",
        LINEAGE "select above, below from lineage join slice on id = below where dur > 9 order by 1, 2");
    assert_contains(sample_failure(*state, "select * from ancestor_slice(99999)"),
                    "no slice has the id 99999");
    assert_contains(sample_failure(*state, "select * from descendant_slice('x')"), "takes the id of a slice");
}

/* `kin` pairs a slice with each slice whose flows count as its own. */
static const char *reachable_flows(const char *kin, const char *from, const char *to) {
    return test_format(LINEAGE
                       ", kin(one, other) as materialized (select id, id from slice %s), "
                       "reach(start, flow, at) as (select id, null, id from slice union "
                       "select start, f.id, %s from reach join kin on one = at join flow f on %s = other) "
                       "select start, flow from reach where flow notnull",
                       kin, to, from);
}

static void walks_follow_flows(void **state) {
    assert_same_rows(*state, "select s.id, f.id from slice s, following_flow(s.id) f order by 1, 2",
                     test_format("%s order by 1, 2", reachable_flows("union select above, below from lineage",
                                                                     "slice_out", "slice_in")));
    assert_same_rows(*state, "select s.id, f.id from slice s, preceding_flow(s.id) f order by 1, 2",
                     test_format("%s order by 1, 2", reachable_flows("union select below, above from lineage",
                                                                     "slice_in", "slice_out")));
    assert_same_rows(*state, "select s.id, f.id from slice s, directly_connected_flow(s.id) f order by 1, 2",
                     test_format("select * from (%s) union select * from (%s) order by 1, 2",
                                 reachable_flows("", "slice_in", "slice_out"),
                                 reachable_flows("", "slice_out", "slice_in")));
}

static void extract_arg_reads_the_args_table(void **state) {
    assert_same_rows(*state, "select id, extract_arg(arg_set_id, 'kind') from slice order by id",
                     "select id, coalesce(int_value, real_value, string_value) from slice s left join args a "
                     "on a.arg_set_id = s.arg_set_id and key = 'args.kind' order by id");
    assert_string_equal(sample_rows(*state, "select extract_arg(null, 'a'), extract_arg(1, null), "
                                            "extract_arg(-7, 'size'), extract_arg(1 << 40, 'size')"),
                        "NULL,NULL,NULL,NULL");
    assert_contains(sample_failure(*state, "select extract_arg('size', 1)"),
                    "extract_arg takes an arg_set_id and a name");
}

static void percentile_interpolates(void **state) {
    const char *values = "from (select column1 v from (values (40), (null), (10), (30.0), (20), (20)))";
    assert_string_equal(
        sample_rows(
            *state,
            test_format(
                "select percentile(v, 0), percentile(v, 50), percentile(v, 87.5), percentile(v, 100) %s",
                values)),
        "10.0,20.0,35.0,40.0");
    assert_string_equal(sample_rows(*state, "select percentile(id, 25) = (count(*) - 1) / 4.0 from (select "
                                            "id from slice order by stack_id limit 9999)"),
                        "1");
    assert_string_equal(sample_rows(*state, "select percentile(dur, 50) from slice where 0"), "NULL");
    assert_contains(sample_failure(*state, "select percentile(dur, 101) from slice"), "from 0 to 100");
    assert_contains(sample_failure(*state, "select percentile(dur, depth) from slice"), "one percentage");
    assert_contains(sample_failure(*state, "select percentile(name, 50) from slice"), "not a finite number");
}

static void bounds_have_functions(void **state) {
    assert_same_rows(*state, "select trace_start(), trace_end(), trace_dur()",
                     "select start_ts, end_ts, end_ts - start_ts from trace_bounds");
}

static void computed_tables_join(void **state) {
    assert_same_rows(*state,
                     "select s.id, count from slice s cross join slice_summary m on m.name = s.name and "
                     "m.category is s.category order by 1",
                     "select s.id, count from slice s cross join slice_summary m on +m.name = s.name and "
                     "+m.category is s.category order by 1");
    assert_same_rows(
        *state, "select s.id, m.depth from slice s cross join stack_summary m using (stack_id) order by 1",
        "select id, depth from slice order by 1");
}

static void perfetto_tables_and_views_work(void **state) {
    assert_same_rows(
        *state,
        "include perfetto module slices.with_context; INCLUDE PERFETTO MODULE slices.with_context;"
        "select id from thread_or_process_slice order by 1",
        "select id from thread_slice union select id from process_slice");
    assert_same_rows(
        *state,
        "include perfetto module sched.with_context; include perfetto module slices.self_dur;"
        "select (select count(*) from sched_with_thread_process), sum(self_dur) from slice_self_dur",
        "select (select count(*) from sched), sum(self_dur) from slice");
    assert_string_equal(sample_rows(*state, "create perfetto table t(b LONG, a JOINID(slice.id)) as select 1 "
                                            "a, 2 b -- two;\n; select * from t"),
                        "2,1");
    assert_string_equal(
        sample_rows(*state, "CREATE PERFETTO VIEW v AS SELECT a + b, ';' FROM t; select * from v"), "3,';'");
    assert_string_equal(
        sample_rows(*state, "create or replace perfetto table t as select 5 a, 6 b; select * from v"),
        "11,';'");
    assert_string_equal(
        sample_rows(*state,
                    "create or replace perfetto table t as select b a, a b from t;"
                    "create or replace perfetto table [u u] as select * from v; select * from t, [u u]"),
        "6,5,11,';'");
    assert_contains(sample_failure(*state, "create or replace perfetto table v as select 1"), "DROP VIEW");
    assert_contains(sample_failure(*state, "create perfetto table t as select 1"), "already exists");
    assert_contains(sample_failure(*state, "create or replace perfetto table t as select nothing_here"),
                    "no such column");
    assert_contains(sample_failure(*state, "create or replace perfetto view v as select missing from t"),
                    "no such column: missing");
    assert_string_equal(sample_rows(*state, "select * from v"), "11,';'");
}

static bool is_spent(void *looks_left) {
    return --*(int *)looks_left <= 0;
}

/* The watch is looked at once in so many of SQLite's steps, which makes it a budget that load cannot
 * change. */
static void lookups_are_not_quadratic(void **state) {
    (void)state;
    weft_db *db = sample_connect(sample_store(5, 20000, 0), 0);
    sample_rows(db, "create view a as select ts, 1 dur, id sid, random() r from slice;"
                    "create view b as select start_ts ts, end_ts - start_ts + 1 dur from trace_bounds;"
                    "create virtual table j using span_join(a, b)");
    const char *const queries[] = {
        "select min(m.count is not null) from slice s left join stack_summary m on m.stack_id is s.stack_id",
        "select min((select count(*) from stack_summary where stack_id = s.stack_id)) from slice s",
        "select min(j.ts is s.ts) from slice s left join j on j.sid = s.id",
        "select count(distinct (select r from j where sid = s.id - s.id)) from slice s",
        ("select min(ts < (select min(ts) from slice where track_id = s.track_id and ts > s.ts)) from slice "
         "s")};
    for (size_t i = 0; i < COUNT_OF(queries); i++) {
        db_watch(db, is_spent, &(int){2000});
        assert_string_equal(sample_rows(db, queries[i]), "1");
    }
    sample_close(&(void *){db});
}

static void lookups_keep_the_rules_of_comparison(void **state) {
    sample_rows(*state, "create table mixed(ts, dur, v, t text); insert into mixed values (0, 1, 0, '1'), "
                        "(1, 1, '1', 'a'), (2, 1, 1.0, 'A'), (3, 1, null, 'b');"
                        "create view whole as select 0 ts, 9 dur;"
                        "create virtual table joined using span_join(mixed, whole)");
    const char *const conditions[] = {"v = -0.0",
                                      "v = 1",
                                      "v = '1'",
                                      "v = cast(1 as int)",
                                      "t = 1",
                                      "t = '1'",
                                      "v is (select null)",
                                      "t = 'a' collate nocase",
                                      "t = 'a' collate nocase or t = 'B' collate nocase",
                                      "t in ('b', 'a')",
                                      "ts = 2 and t = 'A'"};
    for (size_t i = 0; i < COUNT_OF(conditions); i++)
        assert_string_equal(sample_rows(*state, test_format("select (select sum(1 << ts) from joined where "
                                                            "%s) = (select sum(1 << ts) from mixed where %s)",
                                                            conditions[i], conditions[i])),
                            "1");
}

static void extract_arg_takes_a_name_from_each_row(void **state) {
    assert_string_equal(
        sample_rows(
            *state,
            "select min(extract_arg(arg_set_id, key) is coalesce(int_value, real_value, string_value)), "
            "min(extract_arg(arg_set_id, 'size' || substr(key, 1, 0)) is extract_arg(arg_set_id, 'size')), "
            "count(*) > 100 from args"),
        "1,1,1");
}

static void regular_expressions_match(void **state) {
    const char *const cases[][2] = {
        {"'frame 17' regexp '\\d+$', 'frame' regexp '^r', 'a' not regexp 'b', 417 regexp '^4'", "1,0,1,1"},
        {"'a' || char(10) regexp 'a$', 'é' regexp '^.$', cast(x'61ff62' as text) regexp 'b', '' regexp ''",
         "0,1,1,1"},
        {"(null regexp 'a') is null, ('a' regexp null) is null, regexp('a', 'a', null) is null", "1,1,1"},
        {"group_concat(regexp('É', 'é', value)) from json_each('[\"i\", \"\", \"ci\", \"ic\"]')",
         "'1,0,1,0'"},
        {"group_concat('b' regexp value) from json_each('[\"a\", \"b\", \"c\"]')", "'0,1,0'"},
        {"regexp_extract('id=12;', '\\d+'), regexp_extract('<a><b>', '<(.*?)>'), regexp_extract('ab', "
         "'a(x)?')",
         "'12','a','a'"},
        {"regexp_extract('a', 'b') is null, regexp_extract('a', 'b*')", "1,''"},
        {"regexp_replace_simple('a1b22', '\\d+', '$0'), regexp_replace_simple('aa', 'a', '')", "'a$0b$0',''"},
        {"regexp_replace_simple('ébbc', 'b*', '-'), regexp_replace_simple('aaa', '^a', '-')",
         "'-é-c-','-aa'"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(sample_rows(*state, test_format("select %s", cases[i][0])), cases[i][1]);
    assert_same_rows(*state, "select name, count(*) from slice where name regexp '^[rR]e' group by 1",
                     "select name, count(*) from slice where name glob '[rR]e*' group by 1");
    assert_contains(sample_failure(*state, "select 'a' regexp '('"), "missing closing parenthesis");
    assert_contains(sample_failure(*state, "select regexp('a', 'a', 'x')"), "flags i and c");
    assert_contains(sample_failure(*state, "select regexp_extract('ab', '(a)(b)')"), "at most one group");
    assert_contains(sample_failure(*state, "select printf('%.60c!', 'a') regexp '^(a+)+$'"), "too much work");
}

static void texts_are_split_and_hashed(void **state) {
    assert_string_equal(sample_rows(*state,
                                    "select group_concat(quote(str_split('a::::b:c::', '::', key)), ' ') "
                                    "from json_each('[0, 0, 0, 0, 0]')"),
                        "''a' '' 'b:c' '' NULL'");
    assert_string_equal(
        sample_rows(*state, "select str_split(null, ',', 0) is null, str_split(1, ',', 0) is null"), "1,1");
    assert_contains(sample_failure(*state, "select str_split('a', '', 0)"), "not empty");
    assert_contains(sample_failure(*state, "select str_split('a', ',', -1)"), "index from 0");
    /* The first three are FNV-1a's published values. */
    assert_string_equal(
        sample_rows(*state,
                    "select hash() = 0xcbf29ce484222325, hash('a') = 0xaf63dc4c8601ec8c, "
                    "hash('foo', 'bar') = 0x85944171f73967e8, hash(0x6867666564636261) = hash('abcdefgh')"),
        "1,1,1,1");
    assert_contains(sample_failure(*state, "select hash(1, null)"), "argument 2");
    assert_contains(sample_failure(*state, "select hash(0.5)"), "argument 1");
}

static void perfetto_spellings_are_known(void **state) {
    assert_string_equal(sample_rows(*state, "select (select count(*) from slices) = count(*) from slice"),
                        "1");
    assert_string_equal(sample_rows(*state, "select min(ts_end = ts + dur) from sched"), "1");
    assert_string_equal(sample_rows(*state, "select utid from thread where is_idle"), "0");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_table_can_be_read),
        cmocka_unit_test(tables_start_with_their_promised_columns),
        cmocka_unit_test(views_are_their_joins),
        cmocka_unit_test(walks_follow_parents),
        cmocka_unit_test(walks_follow_flows),
        cmocka_unit_test(extract_arg_reads_the_args_table),
        cmocka_unit_test(percentile_interpolates),
        cmocka_unit_test(bounds_have_functions),
        cmocka_unit_test(computed_tables_join),
        cmocka_unit_test(lookups_are_not_quadratic),
        cmocka_unit_test(lookups_keep_the_rules_of_comparison),
        cmocka_unit_test(extract_arg_takes_a_name_from_each_row),
        cmocka_unit_test(regular_expressions_match),
        cmocka_unit_test(texts_are_split_and_hashed),
        cmocka_unit_test(perfetto_spellings_are_known),
        cmocka_unit_test(perfetto_tables_and_views_work),
    };
    return cmocka_run_group_tests(tests, connect_sample, sample_close);
}
