/* The rows of a JSON trace do not depend on how it is cut into pieces, on the threads or on the vector
 * instructions; and damage costs no more than the event that it hits. */
#include "support/support.h"

#include "base/cpu.h"
#include "base/parallel.h"
#include "import/json/json.h"

#define EVENTS 12

struct outcome {
    weft_status status;
    uint32_t slices;
    int64_t faults;
    struct buffer rows;
};

static void add_table(const struct store *store, enum table_id id, struct buffer *out) {
    const struct table *table = &store->tables[id];
    for (uint32_t row = 0; row < table->rows; row++) {
        for (int i = 0; i < table->spec->column_count; i++) {
            const struct column *column = &table->columns[i];
            if (column->spec->type == COLUMN_TEXT)
                buffer_add_text(out, column_text(column, row));
            else if (!column->spec->internal)
                buffer_add_int(out, column_get(column, row));
            buffer_add_char(out, '|');
        }
        if (id == TABLE_ARG)
            arg_display(store, args_get(store, row), out);
    }
}

static struct outcome import_in_pieces(struct text json, size_t piece_bytes) {
    struct outcome outcome = {0};
    struct store *store = store_create(0, NULL);
    struct model *model = model_create(store);
    struct input *input;
    assert_int_equal(input_open_memory("trace", json.data, json.length, &input, NULL), WEFT_OK);
    model_begin_file(model, "trace", "json", 0);
    outcome.status = json_read_in_pieces(input, model, piece_bytes, NULL);
    model_end_file(model);
    assert_int_equal(model_finish(model, NULL), WEFT_OK);
    outcome.slices = store_rows(store, TABLE_SLICE);
    outcome.faults = model_stat(model, STAT_json_syntax_error) + model_stat(model, STAT_input_cut_short);
    static const enum table_id tables[] = {TABLE_SLICE, TABLE_ARG,   TABLE_THREAD,  TABLE_COUNTER,
                                           TABLE_SCHED, TABLE_STATS, TABLE_METADATA};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        add_table(store, tables[i], &outcome.rows);
    input_close(input);
    model_destroy(model);
    store_destroy(store);
    return outcome;
}

/* Imports it whole and in pieces, which must agree. */
static struct outcome import_both_ways(struct text json, size_t piece_bytes) {
    struct outcome whole = import_in_pieces(json, json.length + 1), cut = import_in_pieces(json, piece_bytes);
    assert_int_equal(cut.status, whole.status);
    assert_string_equal(buffer_string(&cut.rows), buffer_string(&whole.rows));
    buffer_free(&whole.rows);
    buffer_free(&cut.rows);
    return whole;
}

/* Strings and arguments that look like the start of an event, to mislead the cutting. */
static struct buffer sample(size_t *events_begin, size_t event_ends[static EVENTS]) {
    static const char *const arguments[] = {
        "{}", "{\"list\":[{\"name\":\"a\"},{\"ts\":1,\"id\":[]},{\"pid\":2.5e3}]}",
        "{ \"text\" : \"},{\\\"ph\\\":\\\"X\\\"} \\ud83d\\ude00\\n and more, past 32 bytes\\\\\" }"};
    struct buffer json = {0};
    buffer_add_string(&json, "{\"otherData\":{\"a\":[1,\"}\\\"]\"]},\"version\":7,\n\"traceEvents\": [");
    *events_begin = json.length;
    for (int i = 0; i < EVENTS; i++) {
        buffer_printf(
            &json, "%s{\"name\":\"n\\u00e9%d\",\"ph\":\"X\",\"ts\":%d.125,\"dur\":3,\"tid\":%d,\"args\":%s}",
            i == 0  ? ""
            : i % 2 ? ","
                    : " ,\r\n",
            i, i * 1000003, i % 3, arguments[i % 3]);
        event_ends[i] = json.length;
    }
    buffer_add_string(&json, "],\"samples\":[{\"ts\":1},{\"ts\":2}],\"systemTraceEvents\":\"# tracer: nop\\n"
                             " a-5 [000] ..... 1.5: tracing_mark_write: B|5|\\u00e9\\ud83d\\ude00\\n\"}\n");
    return json;
}

static void the_cutting_does_not_matter(void **state) {
    (void)state;
    size_t begin, ends[EVENTS];
    struct buffer json = sample(&begin, ends);
    for (size_t piece_bytes = 1; piece_bytes < 200; piece_bytes += test_sweep_step()) {
        parallel_set_threads(piece_bytes < 20 ? 1 : 1 + piece_bytes % 3);
        const struct outcome outcome = import_both_ways(buffer_text(&json), piece_bytes);
        assert_int_equal(outcome.slices, EVENTS + 1);
        assert_int_equal(outcome.faults, 0);
    }
    parallel_set_threads(1);
    buffer_free(&json);
}

static void comments_hide_what_they_hold(void **state) {
    (void)state;
    const struct text json =
        TEXT("// a\n{ /**/ \"v\":\"1\", // b\r\"traceEvents\":[/*/ {\"ph\":\"i\",\"ts\":1},\n"
             "{\"ph\":\"i\",\"ts\":2} **/{\"ph\":\"i\",\"ts\":3},//{\"ph\":\"i\",\"ts\":4}\n"
             "{\"ph\":\"i\",\"ts\":5,\"name\":\"/* //\"}/* ] */]} // c");
    const struct text damaged = TEXT("{\"u\":\"http:\"//h\",\"traceEvents\":[{\"ph\":\"i\",\"ts\":1}]}\n");
    assert_true(json_detect(json));
    for (size_t piece_bytes = 1; piece_bytes < json.length; piece_bytes++) {
        const struct outcome outcome = import_both_ways(json, piece_bytes);
        assert_int_equal(outcome.slices, 2);
        assert_int_equal(outcome.faults, 0);
        assert_int_equal(import_both_ways(damaged, piece_bytes).slices, 1);
    }
}

static void vector_code_agrees_with_portable_code(void **state) {
    (void)state;
    struct buffer json = {0};
    for (int length = 0; length < 100; length++)
        buffer_printf(&json, "{\"ph\":\"i\",\"ts\":%d,\"name\":\"%*s\",\"args\":{\"%*s\\\"\":\"%*s\\\\\"}}\n",
                      length, length, "", length, "", 99 - length, "");
    const enum simd best = cpu_simd();
    assert_true(cpu_use_simd(SIMD_PORTABLE));
    struct outcome portable = import_in_pieces(buffer_text(&json), 4096);
    assert_int_equal(portable.slices, 100);
    for (enum simd simd = SIMD_SSE2; simd < SIMD_KINDS; simd++) {
        if (!cpu_use_simd(simd))
            continue;
        struct outcome vector = import_in_pieces(buffer_text(&json), 4096);
        assert_string_equal(buffer_string(&vector.rows), buffer_string(&portable.rows));
        buffer_free(&vector.rows);
    }
    cpu_use_simd(best);
    buffer_free(&portable.rows);
    buffer_free(&json);
}

static void a_cut_file_keeps_every_whole_event(void **state) {
    (void)state;
    size_t begin, ends[EVENTS];
    struct buffer json = sample(&begin, ends);
    uint32_t whole_events = 0;
    for (size_t length = 1; length <= ends[EVENTS - 1] + 20; length++) {
        whole_events += whole_events < EVENTS && length == ends[whole_events];
        if (length % test_sweep_step() != 0)
            continue;
        const struct outcome outcome = import_both_ways((struct text){json.data, length}, 37);
        assert_int_equal(outcome.slices, whole_events);
        assert_int_equal(outcome.status, whole_events ? WEFT_OK : WEFT_ERR_FORMAT);
        assert_true(outcome.faults > 0);
    }
    buffer_free(&json);
}

static void one_bad_byte_costs_at_most_one_event(void **state) {
    (void)state;
    static const char bad_bytes[] = "\"{}[],:\\x ";
    size_t begin, ends[EVENTS];
    struct buffer json = sample(&begin, ends);
    for (size_t at = 0; at < ends[EVENTS - 1]; at = at == ends[3] ? ends[EVENTS - 2] : at + 1) {
        const char original = json.data[at];
        for (const char *bad = bad_bytes; *bad; bad++) {
            if ((at + (size_t)(bad - bad_bytes)) % test_sweep_step() != 0)
                continue;
            json.data[at] = *bad;
            const struct outcome outcome = import_both_ways(buffer_text(&json), 61);
            if (outcome.slices < EVENTS)
                fail_msg("'%c' at byte %zu left %u slices", *bad, at, outcome.slices);
        }
        json.data[at] = original;
    }
    buffer_free(&json);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_cutting_does_not_matter),
        cmocka_unit_test(comments_hide_what_they_hold),
        cmocka_unit_test(vector_code_agrees_with_portable_code),
        cmocka_unit_test(a_cut_file_keeps_every_whole_event),
        cmocka_unit_test(one_bad_byte_costs_at_most_one_event),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
