/* Walks the schema: every table and column must survive a .weftdb file, a merge and a cut, and be in the
 * manual.
 *
 * A new plain table, or a new column of one, is filled and checked here with no further code. A new column of
 * a modelled table needs a value in add_events. */
#include <stdlib.h>

#include "db/db.h"
#include "import/import.h"
#include "model/profile/profile.h"
#include "schema/views.h"
#include "store/writer.h"
#include "tables/stores.h"
#include "transform/copy_ids.h"

#define START_TS 1000000000
#define SHIFT_NS 777

static const char scheduler_text[] =
    "# tracer: nop\n"
    "a-7 [000] d... 1.000010: sched_switch: prev_comm=a prev_pid=7 prev_prio=100 prev_state=D ==> "
    "next_comm=b "
    "next_pid=8 next_prio=120\n"
    "b-8 [000] d... 1.000030: sched_waking: comm=a pid=7 prio=100 target_cpu=000\n"
    "b-8 [000] d... 1.000035: cpu_frequency: state=1800 cpu_id=0\n"
    "b-8 [000] d... 1.000040: sched_switch: prev_comm=b prev_pid=8 prev_prio=120 prev_state=S ==> "
    "next_comm=a "
    "next_pid=7 next_prio=100\n";

/* ---- A store with something in every column ---- */

static uint32_t string(struct model *model, const char *text) {
    return model_string(model, text_of(text));
}

static uint32_t arg_set(struct model *model) {
    const struct arg args[] = {
        {model_arg_key(model, string(model, "args.sizes[0]")), ARG_INT, 5},
        {model_arg_key(model, string(model, "args.share")), ARG_REAL, cell_of_real(0.5)},
        {model_arg_key(model, string(model, "args.path")), ARG_STRING, string(model, "/a")}};
    return model_arg_set(model, args, COUNT_OF(args));
}

/* Fills `ids` with a row of each table that others may refer to. */
static void add_events(struct model *model, uint32_t ids[TABLE_COUNT]) {
    ids[TABLE_FILE] = model_file_id(model);
    const uint32_t parent = process_of_pid(model, 1), upid = ids[TABLE_PROCESS] = process_of_pid(model, 2);
    const uint32_t utid = ids[TABLE_THREAD] = thread_of_pair(model, upid, 3);
    struct process *process = process_at(model, upid);
    process->parent_upid = parent;
    process->name = thread_at(model, utid)->name = string(model, "app");
    process->cmdline = string(model, "app --fast");
    process->labels = string(model, "a tab");
    process->exit_status = 3;
    process->uid = 1000;
    thread_at(model, utid)->history_start_ts = START_TS + 1;
    process->start_ts = thread_at(model, utid)->start_ts = START_TS;
    process->end_ts = thread_at(model, utid)->end_ts = START_TS + 900;

    ids[TABLE_MAPPING] = profile_mapping(model, string(model, "/bin/app"), string(model, "abcd"));
    ids[TABLE_FRAME] =
        profile_frame(model, &(struct profile_frame){string(model, "serve"), ids[TABLE_MAPPING], 64,
                                                     string(model, "app.c"), 12, true});
    const uint32_t root = profile_callsite(model, NO_ROW, profile_frame_named(model, string(model, "main")));
    ids[TABLE_CALLSITE] = profile_callsite(model, root, ids[TABLE_FRAME]);
    const uint32_t type = profile_sample_type(model, string(model, "cpu"), string(model, "nanoseconds"));
    profile_add_sample(model, &(struct profile_sample){START_TS + 30, 9, type, ids[TABLE_CALLSITE], utid, 1,
                                                       arg_set(model)});

    const uint32_t label = ids[TABLE_LABEL] = profile_label_with_callsite(
        model, model_label_at(model, string(model, "io"), string(model, "read"), string(model, "io.c"), 7),
        root);
    const uint32_t track = ids[TABLE_TRACK] = track_of_thread(model, utid);
    slice_complete(model, track, START_TS, 100,
                   (struct details){label, arg_set(model), model_thread_time(model, 5, 60)});
    slice_complete(model, track, START_TS + 20, 30, (struct details){.label = label});
    slice_complete(model, track, START_TS + 90, 50, (struct details){.label = label}); /* It does not nest. */
    flow_add(model, FLOW_BEGIN, 1, label, track, START_TS + 10, BIND_ENCLOSING);
    flow_add(model, FLOW_END, 1, label, track, START_TS + 25, BIND_ENCLOSING);

    const uint32_t counter =
        track_create(model, (struct track_info){TRACK_COUNTER, OWNER_PROCESS, upid, string(model, "heap"),
                                                string(model, "bytes"), track});
    counter_add_int(model, counter, START_TS, 4);
    counter_add(model, counter, START_TS + 40, 6, true, arg_set(model));

    model_set_clock(model, TRACE_CLOCK_BOOTTIME);
    model_sync_clock(model, TRACE_CLOCK_REALTIME, 5000000000, START_TS);
    model_warn(model, STAT_input_damaged, 12, "planted");
    model_reach(model, START_TS + 900);
}

static void add_plain_row(struct model *model, enum table_id table, const uint32_t ids[TABLE_COUNT]) {
    const struct table_spec *spec = schema_table(table);
    int64_t cells[TABLE_MAX_COLUMNS];
    for (int i = 0; i < spec->stored_count; i++) {
        const struct column_spec *column = &spec->columns[i];
        cells[i] = column->internal && column->role == HOLDS_VALUE ? 0
                   : column->role == HOLDS_TIME                    ? START_TS + i
                   : column->role == HOLDS_STRING                  ? (int64_t)string(model, column->name)
                   : column->role == HOLDS_ARG_SET                 ? (int64_t)arg_set(model)
                   : column->role == HOLDS_ROW                     ? (int64_t)ids[column->target]
                                                                   : 100 + i;
    }
    model_add_row(model, table, cells);
}

static bool has_value(const struct column *column) {
    for (uint32_t row = 0; row < column->rows; row++)
        if (column_get(column, row) != CELL_NULL)
            return true;
    return false;
}

/* Only the kernel's tracker writes grouped plain tables, and it knows some cells only from rare events. */
static void fill_empty_columns(struct store *store) {
    for (struct table *table = store->tables; table < store->tables + TABLE_COUNT; table++)
        for (int i = 0; schema_is_plain(table->spec) && table->rows && i < table->spec->stored_count; i++)
            if (!has_value(&table->columns[i]))
                table_seal_constant(table, i, 0, 1);
}

static const char *full_store(void) {
    struct store *store = store_create(0, NULL);
    struct model *model = model_create(store);
    struct input *input;
    assert_int_equal(input_open_memory("scheduler", scheduler_text, sizeof scheduler_text - 1, &input, NULL),
                     WEFT_OK);
    assert_int_equal(import_trace(input, model, 0, NULL), WEFT_OK);
    input_close(input);
    model_begin_file(model, "events", "test", 5);
    uint32_t ids[TABLE_COUNT] = {0};
    add_events(model, ids);
    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        if (schema_is_plain(schema_table(table)) && !schema_table(table)->is_grouped)
            add_plain_row(model, table, ids);
    fill_empty_columns(finish_store(model, store));
    return save_store(store, "full.weftdb");
}

/* ---- Rows as text, without ids, so that those of two stores can be compared ---- */

struct printer {
    const struct store *store;
    int64_t shift_ns; /* It is taken off every time. */
    struct buffer text;
};

static void print_row(struct printer *printer, enum table_id table, uint32_t row, int depth);

/* NOLINTBEGIN(misc-no-recursion): `depth` bounds it. */
static void print_cell(struct printer *printer, const struct column *column, uint32_t row, int depth) {
    const struct column_spec *spec = column->spec;
    const int64_t cell = column_get(column, row);
    struct buffer scratch = {0};
    if (cell == CELL_NULL) {
        buffer_printf(&printer->text, "NULL");
    } else if (spec->role == HOLDS_STRING) {
        buffer_add_text(&printer->text, column_cell_text(column, cell, &scratch));
    } else if (spec->role == HOLDS_ROW && depth > 0) {
        print_row(printer, spec->target, cell_to_row(cell), depth - 1);
    } else if (spec->role == HOLDS_ARG_SET && depth > 0) {
        const struct rows args = store_set_args(printer->store, cell);
        for (uint32_t arg = args.first; arg < args.end; arg++)
            print_row(printer, TABLE_ARG, arg, 0);
    } else if (spec->role != HOLDS_ROW && spec->role != HOLDS_ARG_SET) {
        const bool moves =
            spec->role == HOLDS_TIME || column == store_column(printer->store, TABLE_FILE, FILE_SHIFT_NS);
        buffer_printf(&printer->text, "%lld", (long long)(cell - (moves ? printer->shift_ns : 0)));
    }
    buffer_free(&scratch);
}

static void print_row(struct printer *printer, enum table_id table, uint32_t row, int depth) {
    const struct table_spec *spec = schema_table(table);
    buffer_add_char(&printer->text, '(');
    for (int i = 0; i < spec->column_count; i++) {
        if (spec->columns[i].kind == COLUMN_ROW_ID ||
            (spec->columns[i].internal && spec->columns[i].role == HOLDS_VALUE))
            continue;
        buffer_printf(&printer->text, " %s=", spec->columns[i].name);
        print_cell(printer, store_column(printer->store, table, i), row, depth);
    }
    buffer_add_char(&printer->text, ')');
}
/* NOLINTEND(misc-no-recursion) */

static const char *row_text(const struct store *store, enum table_id table, uint32_t row, int64_t shift_ns) {
    struct printer printer = {store, shift_ns, {0}};
    print_row(&printer, table, row, 2);
    const char *text = test_format("%s", buffer_string(&printer.text));
    buffer_free(&printer.text);
    return text;
}

static struct store *open_store(const char *path) {
    struct store *store;
    assert_int_equal(db_load(&path, 1, &(weft_db_opts){.size = sizeof(weft_db_opts)}, &store, NULL), WEFT_OK);
    return store;
}

/* Each row of the first store must have an equal one of its own in the second. */
static void assert_rows_survive(const char *before_path, const char *after_path, int64_t shift_ns) {
    struct store *before = open_store(before_path), *after = open_store(after_path);
    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        if (schema_table(table)->derived || table == TABLE_STRING)
            continue;
        const uint32_t count = store_rows(after, table);
        const char **unmatched = (const char **)test_calloc(count + 1, sizeof *unmatched);
        for (uint32_t row = 0; row < count; row++)
            unmatched[row] = row_text(after, table, row, shift_ns);
        for (uint32_t row = 0; row < store_rows(before, table); row++) {
            const char *wanted = row_text(before, table, row, 0);
            uint32_t at = 0;
            while (at < count && strcmp(unmatched[at], wanted) != 0)
                at++;
            if (at == count)
                fail_msg("%s has lost its row %u: %s", schema_table(table)->name, row, wanted);
            unmatched[at] = "";
        }
        test_free((void *)unmatched);
    }
    store_destroy(before);
    store_destroy(after);
}

/* ---- Tests ---- */

static void declarations_keep_the_rules(void **state) {
    (void)state;
    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        const struct table_spec *spec = schema_table(table);
        assert_true(spec->is_grouped || !spec->is_ordered || schema_is_plain(spec));
        for (int i = 0; schema_is_plain(spec) && i < spec->stored_count; i++) {
            const enum table_id target = spec->columns[i].target;
            const bool heads_group = spec->is_grouped && i == spec->group_column &&
                                     (schema_is_plain(schema_table(target)) || table == TABLE_THREAD_STATE);
            const bool is_reference = spec->columns[i].role == HOLDS_ROW;
            if (is_reference && !heads_group &&
                (!copy_can_refer_to(target) || (spec->is_grouped && i == spec->group_column)))
                fail_msg("a merge cannot follow %s.%s", spec->name, spec->columns[i].name);
        }
    }
}

static void a_store_file_has_every_column(void **state) {
    struct store *store = open_store(*state);
    for (const struct table *table = store->tables; table < store->tables + TABLE_COUNT; table++)
        for (int i = 0; !table->spec->derived && i < table->spec->stored_count; i++)
            if (!has_value(&table->columns[i]))
                fail_msg("%s.%s has no value: give it one in add_events", table->spec->name,
                         table->spec->columns[i].name);
    store_destroy(store);
}

static void everything_survives_a_merge_and_a_shift(void **state) {
    const char *other =
        test_write_text("other.json", "[{\"ph\":\"M\",\"name\":\"thread_name\",\"pid\":2,\"tid\":3,"
                                      "\"args\":{\"name\":\"other\"}}]");
    assert_rows_survive(
        *state, convert(test_format("%s --offset %dns %s", other, SHIFT_NS, (const char *)*state)), SHIFT_NS);
}

static void everything_survives_a_cut(void **state) {
    assert_rows_survive(*state, convert(test_format("%s --start 0 --end 1s", (const char *)*state)), 0);
}

static void a_cut_drops_the_events_of_other_times_and_threads(void **state) {
    const char *const cuts[] = {"--start 2us --end 3us", "--thread nobody"};
    const char *kept =
        test_write_text("kept.json", "[{\"ph\":\"M\",\"name\":\"thread_name\",\"pid\":1,\"tid\":1,"
                                     "\"args\":{\"name\":\"nobody\"}},"
                                     "{\"ph\":\"X\",\"pid\":1,\"tid\":1,\"ts\":1000002,\"dur\":1}]");
    for (size_t i = 0; i < COUNT_OF(cuts); i++) {
        struct store *store =
            open_store(convert(test_format("%s %s %s", (const char *)*state, kept, cuts[i])));
        for (enum table_id table = 0; table < TABLE_COUNT; table++)
            if (schema_table(table)->holds_events && store_rows(store, table) != (table == TABLE_SLICE))
                fail_msg("%s leaves rows in %s", cuts[i], schema_table(table)->name);
        store_destroy(store);
    }
}

static void parquet_has_every_exported_table(void **state) {
    const char *folder = test_path("parquet");
    assert_int_equal(test_shell("weft convert %s --to parquet -o %s", (const char *)*state, folder).status,
                     0);
    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        assert_int_equal(
            test_shell("test -s %s/%s/*/part-0.parquet", folder, schema_table(table)->name).status == 0,
            (schema_table(table)->exports & IN_PARQUET) != 0);
}

static bool mentions(const char *section, const char *name) {
    return strstr(section, test_format("`%s`", name)) != NULL;
}

/* In a section that names the view, or the table that it is a view of. */
static bool is_described(const char *manual, const struct schema_view *view, const char *column) {
    for (const char *next; manual; manual = next) {
        next = strstr(manual + 1, "\n## ");
        const char *section = next ? test_format("%.*s", (int)(next - manual), manual) : manual;
        if (mentions(section, column) &&
            (mentions(section, view->name) || mentions(section, schema_table(view->table)->name)))
            return true;
    }
    return false;
}

static void the_manual_has_every_table_and_column(void **state) {
    (void)state;
    const char *manual = test_read_file("docs/reference/tables.md", NULL);
    struct buffer missing = {0};
    for (size_t i = 0; i < schema_view_count(); i++) {
        const struct schema_view view = schema_view_at(i);
        struct view_column columns[VIEW_MAX_COLUMNS];
        const int count = schema_view_columns(&view, columns);
        if (!mentions(manual, view.name))
            buffer_printf(&missing, " %s", view.name);
        for (int column = 0; column < count; column++)
            if (!is_described(manual, &view, columns[column].name))
                buffer_printf(&missing, " %s.%s", view.name, columns[column].name);
    }
    if (missing.length)
        fail_msg("docs/reference/tables.md lacks%s", buffer_string(&missing));
}

static int save_full_store(void **state) {
    *state = (void *)full_store();
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(declarations_keep_the_rules),
        cmocka_unit_test(a_store_file_has_every_column),
        cmocka_unit_test(everything_survives_a_merge_and_a_shift),
        cmocka_unit_test(everything_survives_a_cut),
        cmocka_unit_test(a_cut_drops_the_events_of_other_times_and_threads),
        cmocka_unit_test(parquet_has_every_exported_table),
        cmocka_unit_test(the_manual_has_every_table_and_column),
    };
    return cmocka_run_group_tests(tests, save_full_store, NULL);
}
