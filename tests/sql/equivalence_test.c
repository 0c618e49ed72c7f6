/* Seeded random queries must give the same rows, with the same types, in three ways: with the native
 * aggregate path, without it, and on copies of the tables that SQLite holds itself. WEFT_TEST_ROUNDS
 * multiplies their number. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/parallel.h"
#include "sql/sample.h"
#include "store/index.h"

#define SLICE_NUMBERS                                                                                        \
    "id ts ts dur dur track_id track_id depth parent_id arg_set_id thread_dur stack_id end_ts end_ts "       \
    "self_dur"
#define SLICE_KEYS "name name category depth track_id source_line thread_dur"

static const struct shape {
    const char *from, *id, *numbers, *texts, *keys;
    bool has_args, has_span;
} shapes[] = {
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

static const char *const copied_tables[] = {"slice", "thread_slice", "thread_track", "thread",      "counter",
                                            "flow",  "args",         "sched",        "thread_state"};

struct generator {
    uint64_t random;
    const struct store *store;
    const struct shape *shape;
    struct buffer sql;
};

static uint64_t below(struct generator *generator, uint64_t limit) {
    return random_below(&generator->random, limit);
}

static void add(struct generator *generator, const char *text) {
    buffer_add_string(&generator->sql, text);
}

static struct text choose(struct generator *generator, const char *words, char separator) {
    size_t count = 1;
    for (const char *at = words; *at; at++)
        count += *at == separator;
    for (size_t skipped = below(generator, count); skipped; skipped--)
        words = strchr(words, separator) + 1;
    return (struct text){words, (size_t)(strchrnul(words, separator) - words)};
}

static void add_word(struct generator *generator, const char *words) {
    buffer_add_text(&generator->sql, choose(generator, words, ' '));
}

static void add_phrase(struct generator *generator, const char *phrases) {
    buffer_add_text(&generator->sql, choose(generator, phrases, '|'));
}

static void add_text_constant(struct generator *generator) {
    add_phrase(generator, "'read'|'Read'|'write'|''|'5'|5|5.0|null|'io'|'it''s'|'absent'|x'35'|'é'|'args."
                          "size'|'int'|('READ' collate nocase)");
}

static void add_number_constant(struct generator *generator, bool is_time) {
    const uint32_t row = (uint32_t)below(generator, store_rows(generator->store, TABLE_SLICE));
    const uint64_t kind = below(generator, 10);
    if (kind == 0)
        add_phrase(
            generator,
            "null|'5'|' 2'|'x'|x'00'|2.5|-0.5|3.0|1e19|-1e19|9223372036854775807|-9223372036854775808|"
            "9007199254740993|9007199254740992.0|cast('3' as text)|(select 2)|1 + 2|1 < 2|trace_end() - 90");
    else if (is_time)
        buffer_printf(&generator->sql, "%" PRId64 "%s",
                      store_get(generator->store, TABLE_SLICE, kind % 2 ? SLICE_TS : SLICE_END_TS, row),
                      kind == 9 ? ".5" : "");
    else
        buffer_add_int(&generator->sql, kind < 7   ? (int64_t)below(generator, 12) - 1
                                        : kind < 9 ? (int64_t)below(generator, 150)
                                                   : row);
}

static void add_list(struct generator *generator, bool of_text, bool is_time) {
    add_phrase(generator, " in (| in (| in (| not in (");
    if (!below(generator, 6)) {
        add_phrase(generator,
                   "select id from thread_track)|select name from thread)|select tid - 10 from thread)|)");
        return;
    }
    for (uint64_t left = 1 + below(generator, 4); left--; add(generator, left ? ", " : ")")) {
        if (of_text)
            add_text_constant(generator);
        else
            add_number_constant(generator, is_time);
    }
}

static void add_text_condition(struct generator *generator) {
    const uint64_t kind = below(generator, 6);
    add_word(generator, generator->shape->texts);
    if (kind == 0) {
        add_list(generator, true, false);
    } else if (kind == 1) {
        add_phrase(generator, " glob 'r*'| glob '*'| like 'r%'| like 'a\\%%' escape '\\'| not glob '[a-r]*'| "
                              "glob 5| like null| is null| is not null");
    } else {
        add_phrase(generator, " = | = | = | != | < | >= | is | is not ");
        add_text_constant(generator);
    }
}

static void add_number_condition(struct generator *generator) {
    const struct shape *shape = generator->shape;
    const uint64_t kind = below(generator, 12);
    const struct text subject = shape->has_span && !below(generator, 8)
                                    ? choose(generator, "ts + dur|dur+ts", '|')
                                    : choose(generator, shape->numbers, ' ');
    const bool is_time = memmem(subject.data, subject.length, "ts", 2) != NULL;
    if (kind == 0) {
        add_number_constant(generator, is_time);
        add_phrase(generator, " < | >= | = ");
    }
    buffer_add_text(&generator->sql, subject);
    if (kind == 1) {
        add_list(generator, false, is_time);
    } else if (kind == 2) {
        add_phrase(generator, " is null| is not null| notnull| % 2 = 0| > 3 is null");
    } else if (kind == 3) {
        add_phrase(generator, " between | between | not between ");
        add_number_constant(generator, is_time);
        add(generator, " and ");
        add_number_constant(generator, is_time);
    } else if (kind) {
        add_phrase(generator, " = | == | != | < | <= | > | > | >= | is ");
        add_number_constant(generator, is_time);
    }
}

static void add_condition(struct generator *generator) {
    const uint64_t kind = below(generator, 8);
    if (kind == 0 && generator->shape->has_args) {
        add_phrase(generator,
                   "extract_arg(arg_set_id, 'args.size')|extract_arg(arg_set_id, "
                   "'size')|extract_arg(arg_set_id, 'debug.kind')|extract_arg(arg_set_id, 'none')");
        add_phrase(generator, " = | != | < | <= | > | >= | is | is not ");
        if (below(generator, 3))
            add_number_constant(generator, false);
        else
            add_text_constant(generator);
    } else if (kind < 3 && generator->shape->texts) {
        add_text_condition(generator);
    } else {
        add_number_condition(generator);
    }
}

static void add_source(struct generator *generator, bool with_or) {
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
static void add_aggregate(struct generator *generator, bool in_row_order) {
    const struct shape *shape = generator->shape;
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

static void add_aggregate_query(struct generator *generator) {
    const struct shape *shape = generator->shape;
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

static void add_row_query(struct generator *generator) {
    const struct shape *shape = generator->shape;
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

struct ways {
    weft_db *native, *stepped, *copied;
    struct answer answers[3];
    int ran_natively;
};

/* In the copies, a temporary table hides each of Weft's own. */
static struct ways open_ways(struct store *store) {
    struct ways ways = {.native = sample_connect(store, 0),
                        .stepped = sample_connect(store, WEFT_DB_NO_FAST_PATH),
                        .copied = sample_connect(store, WEFT_DB_NO_FAST_PATH)};
    for (size_t i = 0; i < COUNT_OF(copied_tables); i++)
        sample_rows(ways.copied, test_format("create temp table %s as select * from main.%s",
                                             copied_tables[i], copied_tables[i]));
    return ways;
}

static void compare_ways(struct ways *ways, const char *sql) {
    weft_db *dbs[] = {ways->native, ways->stepped, ways->copied};
    for (int i = 0; i < 3; i++) {
        answer_query(dbs[i], sql, &ways->answers[i]);
        if (strcmp(buffer_string(&ways->answers[0].text), buffer_string(&ways->answers[i].text)) != 0)
            fail_msg("%s\nnative: %.300s\nway %d:  %.300s", sql, buffer_string(&ways->answers[0].text), i,
                     buffer_string(&ways->answers[i].text));
    }
    if (ways->answers[0].status != WEFT_OK &&
        strcmp(buffer_string(&ways->answers[0].text), "integer overflow") != 0)
        fail_msg("%s\n%s", sql, buffer_string(&ways->answers[0].text));
    assert_false(ways->answers[1].ran_natively);
    ways->ran_natively += ways->answers[0].ran_natively;
}

static void close_ways(struct ways *ways) {
    struct store *store = db_store(ways->native);
    weft_db_close(ways->native);
    weft_db_close(ways->stepped);
    weft_db_close(ways->copied);
    for (int i = 0; i < 3; i++)
        buffer_free(&ways->answers[i].text);
    store_destroy(store);
}

static void compare_random_queries(uint64_t seed, uint32_t slices, int64_t start_ts, int queries,
                                   size_t shape_count) {
    const char *rounds = getenv("WEFT_TEST_ROUNDS");
    queries *= rounds ? (int)strtol(rounds, NULL, 10) : 1;
    struct store *store = sample_store(seed, slices, start_ts);
    struct ways ways = open_ways(store);
    struct generator generator = {.random = seed, .store = store};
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
    };
    struct ways ways = open_ways(sample_store(5, 2000, 0));
    for (size_t i = 0; i < COUNT_OF(queries); i++)
        expect_way(&ways, true, queries[i]);
    close_ways(&ways);
}

static void doubtful_queries_go_to_sqlite(void **state) {
    (void)state;
    static const char *const queries[] = {
        "select ts, max(id) from slice",
        "select depth as name, max(id) from slice group by name",
        "select ts, name, max(id) from slice group by 2",
        "select *, max(id) from slice",
        "select name from slice group by name having ts = max(id)",
        "select sum(ts) from slice",
        "select avg(ts) from slice",
        "select sum(value) from counter",
        "select count(*) filter (where depth = 1) from slice",
        "select count(*) from slice where random() is not null",
        "select sum(tid) from slice s join thread_track t on t.id = track_id join thread using (utid)",
        "select count(*) from thread_track t left join slice on t.id = track_id",
        "select count(*) from slice a join slice b on b.parent_id = a.id",
        "select length(group_concat(name)), count(*) from slice",
        "create temp table slice_copy as select 1; select count(*) from slice_copy",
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
