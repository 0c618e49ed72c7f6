/* Seeded random joins of every kind, with ON and WHERE terms on either side, must give the same rows on
 * Weft's tables as on SQLite's own. */
#include <sqlite3.h>

#include "sql/query_generator.h"
#include "sql/ways.h"

#define MAX_TABLES 3
#define HAS_RIGHT_JOIN (sqlite3_libversion_number() >= 3039000)

/* Here `keys` are the columns to join by. */
static const struct query_shape tables[] = {
    {"slice", "id", "id ts dur track_id depth parent_id arg_set_id thread_dur", "name category",
     "id parent_id track_id depth name arg_set_id", false, false},
    {"thread_slice", "id", "id dur utid tid upid", "name thread_name process_name", "id utid tid name", false,
     false},
    {"sched", "id", "id ts dur cpu utid priority", "end_state", "utid utid cpu id", false, false},
    {"thread", "utid", "utid tid upid", "name", "utid utid upid name", false, false},
    {"thread_track", "id", "id utid", "name", "id utid", false, false},
    {"counter", "id", "id track_id value delta", NULL, "id track_id value", false, false},
    {"flow", "id", "id slice_in slice_out", "name", "slice_in slice_out", false, false},
    {"args", "key", "arg_set_id int_value", "key string_value", "arg_set_id int_value string_value", false,
     false},
    {"slice_summary", "count", "count total_dur min_dur", "name category", "name count", false, false},
    {"spans", "ts", "ts dur utid cpu", "name", "utid cpu name", false, false},
    {"(select * from slice where depth != 1)", "id", "id dur depth", "name", "id parent_id name", false,
     false},
    {"threads_with_tracks", "utid", "utid tid id", "name", "utid id name", false, false},
};

static const char *const qualifiers[MAX_TABLES] = {"a.", "b.", "c."};

static const char views[] =
    "create temp view threads_with_tracks as select t.utid, tid, t.name, tt.id from thread t left join "
    "thread_track tt on t.tid != 12 and t.name like '%e%' and tt.utid = t.utid;"
    "create temp view work as select ts, dur, utid, name from thread_slice where depth = 0 and dur > 0;"
    "create temp view on_cpu as select ts, dur, utid, cpu from sched where dur > 0;"
    "create virtual table temp.spans using span_outer_join(work partitioned utid, on_cpu partitioned utid);";

struct join_generator {
    struct query_generator text;
    const struct query_shape *tables[MAX_TABLES];
};

static struct query_generator *on_table(struct join_generator *join, uint64_t table) {
    join->text.shape = join->tables[table];
    join->text.qualifier = qualifiers[table];
    return &join->text;
}

/* A term on one of the first `count` tables. */
static void add_term(struct join_generator *join, uint64_t count) {
    struct query_generator *generator = on_table(join, below(&join->text, count));
    const uint64_t kind = below(generator, 10);
    if (kind == 0) {
        add(generator, "(");
        add_condition(generator);
        add(generator, " or ");
        add_condition(below(generator, 2) ? generator : on_table(join, below(generator, count)));
        add(generator, ")");
    } else if (kind == 1) {
        add_phrase(generator, "like('r%', |glob('*e*', |length(|coalesce(null, ");
        add_column(generator, generator->shape->texts ? generator->shape->texts : generator->shape->keys);
        add(generator, ")");
    } else if (kind == 2) {
        add_column(generator, generator->shape->keys);
        add_phrase(generator, " != | is not | is | < ");
        on_table(join, below(generator, count));
        add_column(generator, generator->shape->keys);
    } else {
        add_condition(generator);
    }
}

static void add_joined_table(struct join_generator *join, uint64_t table) {
    struct query_generator *generator = &join->text;
    add_phrase(generator, HAS_RIGHT_JOIN ? " left join | left outer join | right join | full join | join "
                                         : " left join | left outer join | join ");
    buffer_printf(&generator->sql, "%s %c on ", join->tables[table]->from, *qualifiers[table]);
    add_column(on_table(join, table), join->tables[table]->keys);
    add_phrase(generator, " = | = | = | is ");
    on_table(join, below(generator, table));
    add_column(generator, generator->shape->keys);
    for (uint64_t left = below(generator, 3); left; left--) {
        add(generator, " and ");
        add_term(join, table + 1);
    }
}

static void add_join_query(struct join_generator *join) {
    struct query_generator *generator = &join->text;
    const uint64_t count = below(generator, 4) ? 2 : MAX_TABLES;
    const bool counts = count == MAX_TABLES || below(generator, 2);
    add(generator, counts ? "select count(*)" : "select 0");
    for (uint64_t i = 0; i < count; i++) {
        join->tables[i] = &tables[below(generator, COUNT_OF(tables))];
        buffer_printf(&generator->sql, counts ? ", count(%s%s)" : ", %s%s", qualifiers[i],
                      join->tables[i]->id);
    }
    buffer_printf(&generator->sql, " from %s a", join->tables[0]->from);
    for (uint64_t i = 1; i < count; i++)
        add_joined_table(join, i);
    if (!below(generator, 3)) {
        add(generator, " where ");
        add_term(join, count);
    }
    add(generator, counts ? "" : " order by 2, 3");
}

static void random_joins_agree(void **state) {
    (void)state;
    struct store *store = sample_store(11, 100, 0);
    struct ways ways = open_ways(store);
    struct join_generator join = {.text = {.random = 11, .store = store}};
    prepare_ways(&ways, views);
    sample_rows(ways.copied, "create temp table copy as select * from spans; drop table spans; alter table "
                             "copy rename to spans");
    for (int left = 2500 * test_rounds(); left; left--) {
        join.text.sql.length = 0;
        add_join_query(&join);
        compare_ways(&ways, buffer_string(&join.text.sql));
    }
    buffer_free(&join.text.sql);
    close_ways(&ways);
}

static void joins_by_name_agree(void **state) {
    (void)state;
    static const char *const kinds[] = {"", "left", "right", "full"};
    static const char *const forms[] = {
        "select utid, s.id, t.tid from (select * from sched where cpu != 0) s %s join thread t using (utid) "
        "order by 1, 2",
        "select * from thread_track %s join thread using (utid) where thread.name is not null or tid != 12 "
        "order by 1, utid",
        "select * from (select id, utid from sched where utid != 9) natural %s join (select utid, tid from "
        "thread) "
        "order by 1, 2",
        "select count(*), count(s.id), count(n) from thread_slice s natural %s join (select 1 depth, 'read' "
        "name, 5 n)",
    };
    struct ways ways = open_ways(sample_store(13, 200, 0));
    for (size_t kind = 0; kind < (HAS_RIGHT_JOIN ? COUNT_OF(kinds) : 2); kind++)
        for (size_t form = 0; form < COUNT_OF(forms); form++)
            compare_ways(&ways, test_format(forms[form], kinds[kind]));
    close_ways(&ways);
}

/* Before version 3.54, SQLite offers these terms to the left table as if they stood in WHERE. */
static void terms_of_on_keep_the_left_rows(void **state) {
    (void)state;
    static const char *const terms[] = {
        "s.utid != 1",      "s.thread_dur is not null", "s.thread_dur notnull", "s.name like 'r%'",
        "s.name glob 'r*'", "glob('r*', s.name)",       "s.depth is not 1"};
    struct ways ways = open_ways(sample_store(12, 300, 0));
    const char *all = sample_rows(ways.copied, "select count(*) from thread_slice");
    for (size_t i = 0; i < COUNT_OF(terms); i++) {
        const char *join = test_format(
            "select s.id from thread_slice s left join thread t on %s and t.utid = s.utid", terms[i]);
        prepare_ways(&ways, test_format("create temp view joined%zu as %s", i, join));
        const char *const queries[] = {test_format("select count(*) from (%s)", join),
                                       test_format("with j as (%s) select count(*) from j", join),
                                       test_format("select count(*) from joined%zu", i)};
        for (size_t j = 0; j < COUNT_OF(queries); j++) {
            compare_ways(&ways, queries[j]);
            assert_string_equal(buffer_string(&ways.answers[0].text), all);
        }
    }
    close_ways(&ways);
}

/* SQLite plans a statement again at its first step if the schema has changed since it was prepared. */
static void a_join_that_is_planned_again_keeps_its_rows(void **state) {
    (void)state;
    struct ways ways = open_ways(sample_store(12, 300, 0));
    weft_query *query;
    bool has_row;
    assert_int_equal(
        weft_db_query(ways.stepped,
                      "select count(s.id), count(t.tid) from thread_slice s left join thread t on "
                      "s.utid != 1 and t.utid = s.utid",
                      NULL, &query, NULL),
        WEFT_OK);
    sample_rows(ways.stepped, "create table other(x); drop table other");
    assert_int_equal(weft_query_step(query, &has_row, NULL), WEFT_OK);
    assert_string_equal(weft_query_text(query, 0, NULL),
                        sample_rows(ways.copied, "select count(*) from thread_slice"));
    weft_query_close(query);
    close_ways(&ways);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(terms_of_on_keep_the_left_rows),
        cmocka_unit_test(a_join_that_is_planned_again_keeps_its_rows),
        cmocka_unit_test(joins_by_name_agree),
        cmocka_unit_test(random_joins_agree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
