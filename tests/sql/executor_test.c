/* Seeded random queries of every form that the native executor takes must give the rows that SQLite gives,
 * with the same types, on values that overflow, are NULL, and change type by affinity. */
#include "base/parallel.h"
#include "sql/query_generator.h"
#include "sql/ways.h"

/* Here `numbers` are all columns, and `keys` those that have few values and only one type. */
static const struct query_shape shapes[] = {
    {"slice", "id", "id ts dur dur depth track_id parent_id thread_dur stack_id name name category self_dur",
     NULL, "name depth track_id category", true, true},
    {"thread_slice", "id", "id ts dur end_ts tid utid name thread_name", NULL, "name tid thread_name", true,
     true},
    {"counter", "id", "id ts dur value value delta track_id", NULL, "track_id", false, true},
    {"sched", "id", "id ts dur cpu utid end_state", NULL, "cpu utid end_state", false, true},
    {"odd", "id", "id i r t n b b ts dur", NULL, "k t", false, true},
    {"odd", "id", "id i r t n b b ts dur", NULL, "k t", false, true},
    {"arg_rows", "id", "id int_value real_value string_value display_value key value_type", NULL,
     "key value_type", false, false},
    {"long_slices", "id", "id ts dur half name", NULL, "name", false, true},
};

/* Each value meets each affinity. */
static const char tables[] =
    "create table odd(id int, k int, i int, r real, t text, n numeric, b, ts int, dur int);"
    "with v(x) as (values (null), (0), (1), (-1), (5), (5.0), ('5'), ('5.0'), (' 5'), ('5x'), ('read'), "
    "(''), (0.5),"
    " (-2.5), (1e300), (9223372036854775807), (-9223372036854775807), (9007199254740993), "
    "(9007199254740992.0),"
    " (x'35'), (64), (4294967296)), w as (select x, row_number() over () n from v)"
    "insert into odd select a.n * 30 + b.n, b.n % 4, a.x, b.x, a.x, b.x, a.x, a.n * 40 + b.n * 7, b.n * 9 % "
    "50"
    " from w a, w b where (a.n + b.n) % 5 = 0;"
    "create view arg_rows as select arg_set_id * 1000 + length(key) * 10 + (key glob '*size') as id, "
    "int_value,"
    " real_value, string_value, display_value, key, value_type from main.args;"
    "create view long_slices(id, ts, dur, half, name) as select id, ts, dur, dur / 2.0, upper(name) from "
    "main.slice"
    " where dur > 20;";

static void add_expr(struct query_generator *generator, int depth);

/* In the form, "@" is an expression, "#" a column, "$" a key, "^" the id, and "`" the table. */
static void add_form(struct query_generator *generator, struct text form, int depth) {
    for (size_t i = 0; i < form.length; i++) {
        const char c = form.data[i];
        if (c == '@')
            add_expr(generator, depth);
        else if (c == '#' || c == '$' || c == '^')
            add_column(generator, c == '#'   ? generator->shape->numbers
                                  : c == '$' ? generator->shape->keys
                                             : "id");
        else if (c == '`')
            add(generator, generator->shape->from);
        else
            buffer_add_char(&generator->sql, c);
    }
}

static void add_one_of(struct query_generator *generator, const char *forms, int depth) {
    add_form(generator, choose(generator, forms, ';'), depth);
}

static void add_expr(struct query_generator *generator, int depth) {
    static const char constants[] =
        "0;1;2;3;-1;7;100;1000;0.5;2.0;-1.5;null;'5';'read';'';9223372036854775807;"
        "(-9223372036854775807 - 1);1e19;x'35';true;(select max(tid) from thread)";
    static const char forms[] =
        "(@ + @);(@ - @);(@ * @);(@ / @);(@ % @);(# / 10);(# % 7);(@ & @);(@ | @);(@ << @);(@ >> 3);(- "
        "#);(+#);(~@);"
        "(@ = @);(@ != @);(@ < @);(@ <= @);(@ > @);(@ >= @);(# = #);(# < #);(@ is @);(@ is not @);(@ is "
        "null);"
        "(@ and @);(@ or @);(not @);(@ between @ and @);(@ is true);(@ is not false);(@ in (1, 5, 'read'));"
        "(@ not in (@, 5.0));(@ in (select tid - 10 from thread));(@ not in (select name from thread));"
        "(# in (select b from odd where id % 3 = 0));case when @ then @ else @ end;case when @ then @ when @ "
        "then @ end;"
        "case @ when 1 then @ when '5' then @ else @ end;iif(@, @, @);coalesce(@, @);ifnull(@, @);nullif(@, "
        "@);"
        "min(@, @);max(@, @, @);abs(@ % 1000);round(@);round(@ % 1000 / 7.0, "
        "2);floor(@);ceil(@);sqrt(@);ln(@);log2(@);"
        "cast(@ as int);cast(@ as real);cast(@ as text);cast(@ as numeric);(@ || "
        "@);length(@);upper(@);typeof(@);"
        "substr(@, 2, 3);instr(@, 'e');(@ like 'r%');(@ glob '*5*');replace(@, 'e', @);printf('%d', @)";
    const uint64_t kind = below(generator, depth ? 12 : 4);
    if (kind == 0)
        add_one_of(generator, constants, 0);
    else if (kind == 1 && generator->shape->has_args && below(generator, 2))
        add_form(generator,
                 text_of(test_format("extract_arg(%sarg_set_id, '%s')",
                                     generator->qualifier ? generator->qualifier : "",
                                     below(generator, 2) ? "size" : "args.kind")),
                 0);
    else if (kind < 4)
        add_column(generator, generator->shape->numbers);
    else
        add_one_of(generator, forms, depth - 1);
}

/* The tables of these take the rows in one order, so even sums of reals and the ties of 5 and 5.0 must
 * agree. */
static const char on_one_table[] =
    "select id, @, @ from ` where @ or id % 2 order by id;"
    "select id from ` where @ and @ and id + 0 >= 0 order by id;"
    "select id, @ as x from ` order by x, id limit 9;"
    "select id, @ as x from ` order by x desc nulls first, ifnull(@, #) nulls last, id desc;"
    "select id from ` order by ifnull(@, #) desc, id limit 5 offset 3;"
    "select count(*), count(@), min(@), max(@), count(distinct @) from ` where @ is not 3 and +id >= 0;"
    "select total(@ + 0), avg(@ * 1), sum(@ % 1000), sum(@ / 3.0) from `;"
    "select $ g, count(distinct @), count(distinct #), max(@), total(@ + 0) from ` group by g;"
    "select @ || '' g, count(*), sum(@ % 99), min(id) from ` group by g having count(*) > 1 order by 2 desc, "
    "1 limit 7;"
    "select count(*), min(id) from ` group by coalesce(@, #), $ order by 2;"
    "select $ g, count(*) filter (where @), percentile(id * 1.5, 37), avg(id) filter (where @) from ` group "
    "by 1;"
    "select $ g, group_concat(coalesce(@, '') || id, '/') from ` where id % 9 = 0 group by 1 order by 1;"
    "select $ g, id, max(id % 17 * 100000000 + id) from ` group by 1 order by 1;"
    "select $ g, id, min(#), max(id % 13 * 100000000 + id) from ` group by 1 order by 1;"
    "select $ g, group_concat(distinct id % 7), group_concat(distinct @ || '.') from ` group by 1 order by 1;"
    "select distinct $, typeof(@) from ` order by 1, 2;"
    "select count(*) from (select distinct @, $ from `);"
    "with c as (select id, @ x, @ y from ` where @ is not 0) select id, x < y, x = '5', y = 5 from c where x "
    "is not 1"
    " and id + 0 >= 0 order by 1;"
    "select g, n from (select $ g, count(@) n from ` group by 1) where g != 5 and n > 1 order by 1;"
    "select x, count(*) from (select @ || '' x from ` union all select # || '' from ` where @) group by 1 "
    "order by 1;"
    "select +id from ` where @ union select id % 5 from ` order by 1 desc limit 20;"
    "select (select count(*) from ` where @), exists (select 1 from ` where @ = 1), (select id from ` order "
    "by ifnull(@, #), id);"
    "select id, row_number() over (partition by $ order by @, id), rank() over (order by @ desc) from ` "
    "order by id;"
    "select id, dense_rank() over w, percent_rank() over w, cume_dist() over w, count(@) over w, sum(id) "
    "over w from `"
    " window w as (partition by @ order by @) order by id;"
    "select id, lag(@) over w, lead(@, 2, @) over w, ntile(4) over w, first_value(@) over w, last_value(@) "
    "over w from `"
    " window w as (partition by $ order by @ desc, id) order by id;"
    "select id, total(@ + 0) over w, max(@ || '') over w from ` window w as (partition by $ order by id) "
    "order by id;"
    "select id, avg(@ & 255) over w, min(@ & 255) over w, count(*) over w, first_value(#) over w from ` "
    "window w as"
    " (partition by $ order by id rows between 3 preceding and 1 following) order by id;"
    "select id, sum(id) over w, max(# || '') over w, last_value(#) over w from ` window w as (order by id "
    "desc rows"
    " between 1 following and 4 following) order by id;"
    "select $ g, count(*) * 1.0 / sum(count(*)) over (), rank() over (order by max(id)) from ` group by 1 "
    "order by 1";

static void add_on(struct query_generator *generator, const struct query_shape *shape, const char *qualifier,
                   const char *forms) {
    generator->shape = shape;
    generator->qualifier = qualifier;
    add_one_of(generator, forms, 1);
}

/* One that an index can search by, or nearly. */
static void add_link(struct query_generator *generator, const struct query_shape *a,
                     const struct query_shape *b) {
    static const char times[] =
        "b.ts < a.ts;b.ts between a.ts and a.ts + 90;b.ts < a.ts + a.dur and b.ts + b.dur > a.ts;"
        "b.ts <= a.ts and b.ts + b.dur >= a.ts + a.dur;abs(a.ts - b.ts) < 50;b.ts - a.ts between 0 and 70.5;"
        "b.ts >= a.ts / 1.0 and b.dur / 2.0 < a.dur;b.ts + b.dur <= a.ts;(b.id = a.id + 1 or b.ts = a.ts + "
        "a.dur)";
    const uint64_t kind = below(generator, 8);
    if (kind < 3 && a->has_span && b->has_span) {
        add_one_of(generator, times, 0);
        return;
    }
    add_on(generator, b, "b.", kind == 3 ? "$" : "#;#;#;^;@");
    add_phrase(generator, " = | = | = | = | is | < | >= ");
    add_on(generator, a, "a.", kind == 3 ? "$" : "#;#;#;^;@");
}

static void add_links(struct query_generator *generator, const struct query_shape *a,
                      const struct query_shape *b) {
    add_link(generator, a, b);
    for (uint64_t left = below(generator, 3); left; left--) {
        add_phrase(generator, " and | and | and | and | or ");
        if (below(generator, 3))
            add_link(generator, a, b);
        else
            add_on(generator, b, "b.", "@;# > 3;$ != 5;# is not null");
    }
}

static void add_two_tables(struct query_generator *generator, const struct query_shape *a,
                           const char *outer_rows) {
    const struct query_shape *b = below(generator, 2) ? a : &shapes[below(generator, COUNT_OF(shapes))];
    const uint64_t kind = below(generator, 6);
    if (kind < 2) {
        buffer_printf(
            &generator->sql,
            "select count(*), count(b.id), sum(a.id * 7 %% 1000 * (b.id %% 1000)) from %s a %s %s b on ",
            a->from,
            kind                  ? "join"
            : below(generator, 3) ? "left join"
                                  : "right join",
            b->from);
    } else {
        add(generator, "select a.id, ");
        add_on(generator, b, "b.",
               kind == 2 ? "exists (select 1;not exists (select #;a.id % 50 in (select #;nullif(a.id % 7, 0) "
                           "not in (select #"
               : kind == 3
                   ? "(select b.id"
                   : "(select count(*);(select max(b.id);(select min(# + 0) * 1.0;(select max(# || '');"
                     "(select sum(b.id) + count(#) + a.id;(select count(distinct $)");
        buffer_printf(&generator->sql, " from %s b where ", b->from);
    }
    add_links(generator, a, b);
    if (kind == 3)
        add_on(generator, b, "b.",
               " order by ^ desc limit 1; order by ^; order by #, ^ desc limit 1; order by # desc, ^");
    buffer_printf(&generator->sql, kind < 2 ? "%.0s where %s" : ") from %s a where %s order by 1", a->from,
                  outer_rows);
}

struct executor_trial {
    uint64_t seed;
    uint32_t slices;
    int64_t start_ts;
    int queries;
    const char *outer_rows; /* Of joins, so that SQLite's copies do not take long; NULL for no joins. */
    size_t shapes;
};

static void compare_random_queries(struct executor_trial trial) {
    struct store *store = sample_store(trial.seed, trial.slices, trial.start_ts);
    struct ways ways = open_ways(store);
    struct query_generator generator = {.random = trial.seed, .store = store};
    const int queries = trial.queries * test_rounds();
    prepare_ways(&ways, tables);
    for (int i = 0; i < queries; i++) {
        const struct query_shape *shape = generator.shape = &shapes[below(&generator, trial.shapes)];
        generator.sql.length = 0;
        generator.qualifier = NULL;
        if (trial.outer_rows)
            add_two_tables(&generator, shape, trial.outer_rows);
        else
            add_one_of(&generator, on_one_table, 2);
        compare_ways(&ways, buffer_string(&generator.sql));
    }
    print_message("%d of %d ran natively\n", ways.ran_natively, queries);
    assert_true(ways.ran_natively > queries * 3 / 4);
    buffer_free(&generator.sql);
    close_ways(&ways);
}

static void queries_on_one_table_agree(void **state) {
    (void)state;
    compare_random_queries((struct executor_trial){21, 120, -500, 2000, NULL, COUNT_OF(shapes)});
    compare_random_queries(
        (struct executor_trial){22, 2500, 1700000000000000000, 120, NULL, COUNT_OF(shapes)});
}

static void joins_and_subqueries_agree(void **state) {
    (void)state;
    compare_random_queries((struct executor_trial){23, 90, 0, 700, "1", COUNT_OF(shapes)});
}

/* These have more pairs than a batch holds, and outer rows so few that they get indexes of their own. */
static void few_rows_joined_with_many_agree(void **state) {
    (void)state;
    compare_random_queries(
        (struct executor_trial){24, 3000, 0, 150, "a.id in (3, 35, 70, 1100)", COUNT_OF(shapes)});
}

/* With groups enough to be dealt into partitions. */
static void several_threads_agree(void **state) {
    (void)state;
    static const char *const queries[] = {
        "select count(distinct ts), count(distinct stack_id), percentile(dur, 90) from slice",
        "select ts % 70001 g, count(*), sum(dur), max(name), count(distinct depth), percentile(dur, 50) from "
        "slice "
        "group by g order by 2 desc, 3, 1 limit 30",
        "select sum(g * n % 1000), count(*) from (select ts % 90001 g, count(distinct id / 3) n, total(dur / "
        "3.0) t "
        "from slice group by g having t >= 0)",
        "select name, id, max(dur * 1000000 + id) from slice group by name",
        ("select t.name, s.track_id, count(*), sum(s.dur), count(tt.id), max(t.tid + s.depth) from slice s "
         "left join thread_track tt "
         "on tt.id = s.track_id and tt.utid != 3 left join thread t on t.utid = tt.utid where t.tid is not "
         "14 or s.dur > 9 group by 1, 2"),
        "select utid, count(*), min(dur) from slice s join thread_track t on t.id = s.track_id where t.utid "
        "% 2 group by 1",
        "select distinct name, depth + 0 from slice",
        "select id, name from slice order by dur % 50 desc, id limit 10 offset 2000",
        "select sum(n * (id % 10)) from (select id, row_number() over (partition by name order by dur desc, "
        "id) n "
        "from slice)",
        "select p.name, count(*), sum(extract_arg(c.arg_set_id, 'size') is null) from slice c join slice p "
        "on p.id = "
        "c.parent_id group by 1",
        "select count(*), sum(b.id) from slice a join slice b on b.ts = a.ts + a.dur and b.name = a.name",
    };
    parallel_set_threads(3);
    struct ways ways = open_ways(sample_store(25, 140000, 0));
    for (size_t i = 0; i < COUNT_OF(queries); i++)
        compare_ways(&ways, queries[i]);
    assert_int_equal(ways.ran_natively, COUNT_OF(queries));
    close_ways(&ways);
    parallel_set_threads(0);
}

static void changes_to_a_table_are_seen(void **state) {
    (void)state;
    static const char *const changes[] = {
        "create table t as select id, name from slice",
        "insert into t values (1000, 'new')",
        "update t set id = id + 1",
        "begin; delete from t where id > 20",
        "rollback",
        "drop table t; create table t as select id * 2 id, category name from slice",
        "create or replace perfetto table t as select id + 5 id, name from t",
        "create temp table t as select 1 id, 'hides' name",
        "alter table t rename name to old; alter table t add name default 'added'",
    };
    struct ways ways = open_ways(sample_store(26, 100, 0));
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        prepare_ways(&ways, changes[i]);
        compare_ways(&ways, "select name, sum(id) from t group by 1");
    }
    assert_int_equal(ways.ran_natively, COUNT_OF(changes));
    close_ways(&ways);
}

/* The executor keeps a new table's rows from SQLite for as long as it can. Whatever comes next must find
 * them. */
static void a_table_made_on_the_columns_is_whole(void **state) {
    (void)state;
    static const char *const sequels[] = {
        "select count(*), sum(id), min(half), max(label) from t",
        "select * from t where id < 9",
        "select rowid, id, typeof(half), typeof(size) from t where random() is not null",
        "select name, type from pragma_table_info('t')",
        "select count(*) from t where size = '5' or label = 5",
        "begin; delete from t; rollback; select count(*) from t where random() is not null",
        "insert into t(id) values (-1); select count(*), min(id) from t",
        "alter table t rename to u; select count(*) from u",
        "drop table t; create table t(id); select count(*) from t",
        "create or replace perfetto table t as select id from t where id % 2; select count(*), max(rowid) "
        "from t",
        "create temp table t as select id from slice where id % 3 = 0; drop table t; select max(rowid) from "
        "t",
        "create view v as select ts, dur from t where dur > 0; create view w as select 0 ts, 900 dur; create "
        "virtual "
        "table j using span_join(v, w); create or replace perfetto table t as select * from t where id % 2; "
        "select "
        "count(*) from j, thread",
        "create index i on t(id); select label from t where id = 7",
    };
    for (size_t i = 0; i < COUNT_OF(sequels); i++) {
        struct ways ways = open_ways(sample_store(27, 100, 0));
        prepare_ways(
            &ways, test_format("create %s table t as select id, ts, dur, s.dur, name label, dur / 2.0 half, "
                               "cast(depth as real), extract_arg(arg_set_id, 'size') size from slice s",
                               i % 2 ? "perfetto" : ""));
        compare_ways(&ways, sequels[i]);
        close_ways(&ways);
    }
}

static void parameters_run_on_the_columns(void **state) {
    weft_db *db = *state = sample_connect(sample_store(29, 300, 0), 0);
    static const char *const queries[] = {
        "select count(*) from slice where depth = ? and name = ? and ? is null",
        "select count(*) from slice where name = ?2 and depth = ?1 and ?3 is null",
        ("select count(*) from slice "
         "where depth = :depth and name = $name and depth <= :depth and @none is null"),
        "select count(*) from slice where depth = :depth and name = ?",
    };
    const char *expected = sample_rows(db, "select count(*) from slice where depth = 1 and name = 'read'");
    for (size_t i = 0; i < COUNT_OF(queries); i++) {
        weft_query *query;
        bool has_row;
        assert_int_equal(weft_db_query(db, queries[i], NULL, &query, NULL), WEFT_OK);
        assert_int_equal(weft_query_bind_int(query, 1, 1, NULL), WEFT_OK);
        assert_int_equal(weft_query_bind_text(query, 2, "read", 4, NULL), WEFT_OK);
        assert_int_equal(weft_query_step(query, &has_row, NULL), WEFT_OK);
        assert_string_equal(weft_query_text(query, 0, NULL), expected);
        assert_int_equal(db_ran_natively(query), i + 1 < COUNT_OF(queries));
        weft_query_close(query);
    }
}

static void indexes_on_the_trace_are_accepted(void **state) {
    weft_db *db = *state = sample_connect(sample_store(28, 100, 0), 0);
    const char *rows = sample_rows(db, "select count(*) from slice where name = 'read'");
    sample_rows(
        db, "create index by_name on slice(name, ts desc); create unique index by_end on \"SLICE\"(end_ts) "
            "where dur > 0; create index if not exists by_name on args(key); create index n on "
            "slice_summary(name)");
    assert_string_equal(sample_rows(db, "select count(*) from slice where name = 'read'"), rows);
    assert_contains(sample_failure(db, "create index by_name on slice(ts)"), "already exists");
    assert_contains(sample_failure(db, "create index other on slice(absent)"), "no such column: absent");
    assert_contains(sample_failure(db, "create index other on absent(ts)"), "no such table");
    sample_rows(db, "drop index by_name; create index by_name on sched(utid)");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(queries_on_one_table_agree),
        cmocka_unit_test(joins_and_subqueries_agree),
        cmocka_unit_test(few_rows_joined_with_many_agree),
        cmocka_unit_test(several_threads_agree),
        cmocka_unit_test(changes_to_a_table_are_seen),
        cmocka_unit_test(a_table_made_on_the_columns_is_whole),
        cmocka_unit_test_teardown(parameters_run_on_the_columns, sample_close),
        cmocka_unit_test_teardown(indexes_on_the_trace_are_accepted, sample_close),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
