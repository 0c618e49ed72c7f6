/* Seeded random filters, orders and aggregates must give the same rows in each of the ways of sql/ways.h. */
#include "base/parallel.h"
#include "sql/query_generator.h"
#include "sql/ways.h"
#include "store/index.h"

#define SLICE_NUMBERS                                                                                        \
    "id ts ts dur dur track_id track_id depth parent_id arg_set_id thread_dur stack_id end_ts end_ts "       \
    "self_dur"
#define SLICE_KEYS "name name category depth track_id source_line thread_dur"

static const struct query_shape shapes[] = {
    {"slice", "id", SLICE_NUMBERS " parent_stack_id", "name category", SLICE_KEYS, true, true},
    {"slice s", "s.id", SLICE_NUMBERS " s.dur S.TS", "s.name [name]", SLICE_KEYS " s.name", true, true},
    {"thread_slice", "id", SLICE_NUMBERS " utid tid upid pid", "name thread_name process_name",
     SLICE_KEYS " utid tid pid thread_name process_name", true, true},
    {"slice s join thread_track tt on s.track_id = tt.id join thread t using (utid)", "s.id",
     "ts dur depth track_id s.id tid utid", "s.name t.name category", "t.name s.name tid utid depth", true,
     true},
    {"slice as s left join thread_track tt on s.track_id = tt.id and depth < 3 left join thread t using "
     "(utid)",
     "s.id", "ts dur depth tid utid", "s.name t.name", "t.name s.name t.utid utid", true, true},
    {"thread t join thread_slice s on s.upid = t.upid", "s.id, t.utid", "ts dur t.tid s.tid", "t.name s.name",
     "t.name s.name s.utid", false, true},
    {"counter", "id", "id ts track_id dur value value value delta delta", NULL, "track_id value", false,
     true},
    {"sched", "id", "id ts ts dur cpu utid priority", "end_state", "cpu utid end_state priority", false,
     true},
    {"sched join thread using (utid)", "sched.id", "ts dur cpu utid tid", "end_state", "cpu tid end_state",
     false, true},
    {"thread_state", "id", "id ts ts dur cpu utid utid", "state", "cpu utid state", false, true},
    {"flow", "id", "id slice_in slice_out", "name", "name slice_in", false, false},
    {"args", "arg_set_id, key", "arg_set_id int_value real_value", "key flat_key string_value value_type",
     "key flat_key value_type", false, false},
    {"thread", "utid", "utid tid upid", "name", "name upid", false, false},
};

static void add_source(struct query_generator *generator, bool with_or) {
    buffer_printf(&generator->sql, " from %s", generator->shape->from);
    const uint64_t count = below(generator, 4);
    for (uint64_t i = 0; i < count; i++) {
        add_phrase(generator, !i        ? " where "
                              : with_or ? " and | and | and | or "
                                        : " and | and | AND /* or */ | and not ");
        const bool nests = !below(generator, 8);
        add(generator, nests ? "(" : "");
        add_condition(generator);
        if (nests) {
            add_phrase(generator, with_or ? " and | or " : " and ");
            add_condition(generator);
            add(generator, ")");
        }
    }
}

/* Sums of reals, and sums of integers that could overflow on the way, depend on the order of the rows. They
 * are compared only where that is the same: without groups, joins or OR. */
static void add_aggregate(struct query_generator *generator, bool in_row_order) {
    const struct query_shape *shape = generator->shape;
    const uint64_t kind = below(generator, 8);
    if (kind < 2) {
        add_phrase(generator, "count(*)|count(*)|COUNT(1)|count()|count(*) * 2 + 1");
        return;
    }
    add_phrase(generator, kind < 5 ? "sum(|sum(|avg(|total(" : "min(|max(|count(|count(distinct ");
    if (kind == 7 && shape->texts)
        add_word(generator, shape->texts);
    else if (kind < 5 && !in_row_order)
        add_word(generator, shape->has_span                        ? "dur"
                            : strstr(shape->numbers, "arg_set_id") ? "arg_set_id"
                                                                   : shape->id);
    else
        add_word(generator, shape->has_span && !below(generator, 8) ? "ts+dur" : shape->numbers);
    add(generator, ")");
}

static void add_aggregate_query(struct query_generator *generator) {
    const struct query_shape *shape = generator->shape;
    const int key_count = (int)below(generator, 3);
    const struct text keys[] = {choose(generator, shape->keys, ' '), choose(generator, shape->keys, ' ')};
    const bool in_row_order = !key_count && !strstr(shape->from, "join") && below(generator, 4);
    const bool by_expression = !below(generator, 8);
    add(generator, "select ");
    for (int i = 0; i < key_count; i++)
        buffer_printf(&generator->sql, by_expression ? "length(%.*s) as k%d, " : "%.*s k%d, ",
                      (int)keys[i].length, keys[i].data, i);
    for (uint64_t left = 1 + below(generator, 3); left--; add(generator, left ? ", " : " as last"))
        add_aggregate(generator, in_row_order);
    add_source(generator, !in_row_order);
    for (int i = 0; i < key_count; i++) {
        const uint64_t style = below(generator, by_expression ? 2 : 4);
        add(generator, i ? ", " : " group by ");
        if (style < 2)
            buffer_printf(&generator->sql, style ? "%d" : "k%d", i + (int)style);
        else
            buffer_add_text(&generator->sql, keys[i]);
    }
    if (key_count) {
        add_phrase(generator, "|| having count(*) > 3| having last > 2 and k0 is not null");
        add_phrase(generator, "| order by last desc, 1, 2| order by count(*), k0, 2 limit 3| order by 1 desc "
                              "nulls first, 2 limit 5 offset 1");
    }
}

static void add_row_query(struct query_generator *generator) {
    const struct query_shape *shape = generator->shape;
    buffer_printf(&generator->sql, "select %s, ", shape->id);
    add_word(generator, shape->numbers);
    add_source(generator, true);
    add(generator, " order by ");
    for (uint64_t left = below(generator, 3); left; left--) {
        add_word(generator, below(generator, 2) ? shape->numbers : shape->keys);
        add_phrase(generator, ", | desc, ");
    }
    add(generator, shape->id);
    add_phrase(generator, "| desc");
    add_phrase(generator, "| limit 1| limit 7 offset 2| limit 40| limit 3 offset 1500");
}

static void compare_random_queries(uint64_t seed, uint32_t slices, int64_t start_ts, int queries,
                                   size_t shape_count) {
    queries *= test_rounds();
    struct store *store = sample_store(seed, slices, start_ts);
    struct ways ways = open_ways(store);
    struct query_generator generator = {.random = seed, .store = store};
    for (int i = 0; i < queries; i++) {
        if (i == queries / 2)
            assert_int_equal(index_build_all(store, NULL), WEFT_OK);
        generator.shape = &shapes[below(&generator, shape_count)];
        generator.sql.length = 0;
        (i % 3 ? add_aggregate_query : add_row_query)(&generator);
        compare_ways(&ways, buffer_string(&generator.sql));
        if (strstr(buffer_string(&generator.sql),
                   "collate")) { /* That turns off some pushing down for good. */
            weft_db_close(ways.stepped);
            ways.stepped = sample_connect(store, WEFT_DB_NO_FAST_PATH);
        }
    }
    assert_true(ways.ran_natively > queries / 4);
    buffer_free(&generator.sql);
    close_ways(&ways);
}

static void small_tables_agree(void **state) {
    (void)state;
    compare_random_queries(1, 300, -500, 2500, COUNT_OF(shapes));
}

static void times_beyond_doubles_agree(void **state) {
    (void)state;
    compare_random_queries(2, 1200, 1700000000000000000, 700, COUNT_OF(shapes));
}

static void many_chunks_agree(void **state) {
    (void)state;
    compare_random_queries(3, 12000, 0, 150, COUNT_OF(shapes));
}

static void several_threads_agree(void **state) {
    (void)state;
    parallel_set_threads(3);
    compare_random_queries(4, 140000, 0, 9, 3);
    parallel_set_threads(0);
}

static void expect_way(struct ways *ways, bool natively, const char *sql) {
    compare_ways(ways, sql);
    if (ways->answers[0].ran_natively != natively)
        fail_msg("%s: %s", natively ? "not run natively" : "run natively", sql);
}

static void common_queries_run_natively(void **state) {
    (void)state;
    static const char *const queries[] = {
        "select count(*) from slice",
        "select name, count(*), sum(dur) from slice group by name order by 3 desc, 1 limit 10",
        "select count(*), sum(dur) from slice where track_id = 2 and ts between 100 and 900",
        "select count(*), sum(dur) from slice where track_id = 2 and ts < 900 and end_ts > 100",
        "select count(*), max(ts + dur) from slice where ts < 900 and ts + dur > 100",
        "select count(*) from slice where extract_arg(arg_set_id, 'args.size') > 4",
        "select thread_name, round(avg(dur) / 1e3, 2) as dur from thread_slice group by 1 order by dur, 1",
        ("select t.name, count(*), sum(s.dur) from slice s join thread_track tt on s.track_id = tt.id join "
         "thread t using (utid) group by t.name"),
        ("select track_id, min(delta), max(value), count(delta) from counter where value < 7.5 and delta > "
         "-9 "
         "group by 1"),
        "select track_id, sum(value), avg(value) from counter where value in (1, 2.0, 3) group by 1",
        "SELECT count(DISTINCT name) -- names\n FROM \"slice\" WHERE name LIKE 'r%' OR depth > 2;",
        "select count(*), sum(dur), avg(dur), total(dur), min(name) from slice where dur < -5",
        "select ts, max(id) from slice",
        "select depth as name, max(id) from slice group by name",
        "select ts, name, max(id) from slice group by 2",
        "select *, max(id) from slice",
        "select name from slice group by name having ts = max(id)",
        "select sum(value) from counter",
        "select count(*) filter (where depth = 1) from slice",
        "select sum(tid) from slice s join thread_track t on t.id = track_id join thread using (utid)",
        "select count(*) from thread_track t left join slice on t.id = track_id",
        "select count(*) from slice a join slice b on b.parent_id = a.id",
        "select length(group_concat(name)), count(*) from slice",
        "select distinct name from slice order by 1",
        "select count(*) from slice join descendant_slice((select min(id) from slice)) using (name)",
        "select sum(number), count(*) from slice join _numbers(2 + 3) on number < depth",
        "select count(*) from slice, _numbers((select null))",
    };
    struct ways ways = open_ways(sample_store(5, 2000, 0));
    for (size_t i = 0; i < COUNT_OF(queries); i++)
        expect_way(&ways, true, queries[i]);
    close_ways(&ways);
}

static void doubtful_queries_go_to_sqlite(void **state) {
    (void)state;
    static const char *const queries[] = {
        "select sum(ts) from slice",
        "select sum(name) from slice",
        "select count(*) from slice where random() is not null",
        "select count(*) from slice where name = 'READ' collate nocase",
        "select count(*) from slice, ancestor_slice(slice.id)",
        ("with recursive n(i) as (select 1 union all select i + 1 from n where i < 3) "
         "select count(*) from n, slice"),
        "select id, name from slice where dur > 5 order by ts, id",
        "create table keyed(k integer primary key); select count(*) from keyed where k = 5",
    };
    struct ways ways = open_ways(sample_store(6, 2000, 1700000000000000000));
    for (size_t i = 0; i < COUNT_OF(queries); i++)
        expect_way(&ways, false, queries[i]);
    assert_string_equal(
        sample_rows(ways.native, "create view SLICE as select 1 as dur; select sum(dur) from slice"), "1");
    close_ways(&ways);
}

/* These repeat a search often enough for an adaptive index to be built. */
static void joins_agree(void **state) {
    (void)state;
    static const char *const queries[] = {
        "select a.id, count(b.id), sum(b.dur) from slice a left join slice b on b.parent_id = a.id group by "
        "1",
        "select a.id, count(b.id) from slice a left join slice b on b.stack_id = a.parent_stack_id group by "
        "1",
        "select a.id, min(b.id) from slice a left join thread_slice b on b.ts between a.ts and a.ts + 9 and "
        "b.tid = 11 group by 1",
        "select a.id, count(b.id) from slice a left join slice b on b.track_id = a.track_id and b.ts <= a.ts "
        "and b.end_ts >= a.ts group by 1",
        "select id, (select ts from counter c where c.track_id = 0 and c.ts <= s.ts order by ts desc limit "
        "1) from slice s order by 1",
        "select a.id, count(b.id) from slice a left join slice b on b.name = a.name and b.dur = a.dur group "
        "by 1",
        "select s.id, count(a.key) from slice s left join args a on a.string_value = s.name group by 1",
        "select a.arg_set_id, count(b.key) from args a left join args b on b.int_value = a.int_value group "
        "by 1",
        "select s.id, f.id from slice s left join flow f on f.slice_in = s.id or f.slice_out = s.id order by "
        "1, 2",
        "select s.id, key from slice s join args using (arg_set_id) where s.track_id in (1, 2) order by 1, 2",
        "select count(*) from slice s join thread t on s.name = t.tid - 6",
        "select id from slice where name = 'READ' collate nocase or name = 'IDLE' collate nocase order by 1",
    };
    struct ways ways = open_ways(sample_store(7, 900, 0));
    for (size_t i = 0; i < COUNT_OF(queries); i++)
        compare_ways(&ways, queries[i]);
    close_ways(&ways);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(common_queries_run_natively),
        cmocka_unit_test(doubtful_queries_go_to_sqlite),
        cmocka_unit_test(joins_agree),
        cmocka_unit_test(small_tables_agree),
        cmocka_unit_test(times_beyond_doubles_agree),
        cmocka_unit_test(many_chunks_agree),
        cmocka_unit_test(several_threads_agree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
