/* The rows of a JSON file of spans do not depend on how it is cut into pieces, even if it is damaged. */
#include "support/support.h"

#include "import/spans/spans.h"

#include <stdlib.h>

static void add_rows(const struct table *table, struct buffer *out) {
    for (uint32_t row = 0; row < table->rows; row++) {
        for (int i = 0; i < table->spec->column_count; i++) {
            const struct column *column = &table->columns[i];
            if (column->spec->type == COLUMN_TEXT)
                buffer_add_text(out, column_text(column, row));
            else if (!column->spec->internal)
                buffer_add_int(out, column_get(column, row));
            buffer_add_char(out, '|');
        }
    }
}

static struct buffer import_in_pieces(struct text json, size_t piece_bytes) {
    static const enum table_id tables[] = {TABLE_SLICE, TABLE_FLOW, TABLE_ARG, TABLE_PROCESS, TABLE_STATS};
    struct buffer rows = {0};
    struct store *store = store_create(0, NULL);
    struct model *model = model_create(store);
    struct input *input;
    assert_int_equal(input_open_memory("trace", json.data, json.length, &input, NULL), WEFT_OK);
    model_begin_file(model, "trace", "otlp", 0);
    assert_int_equal(span_json_read_in_pieces(input, model, piece_bytes, NULL), WEFT_OK);
    model_end_file(model);
    assert_int_equal(model_finish(model, NULL), WEFT_OK);
    assert_true(store_rows(store, TABLE_SLICE) > 2);
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        add_rows(&store->tables[tables[i]], &rows);
    input_close(input);
    model_destroy(model);
    store_destroy(store);
    return rows;
}

static void compare(struct text json, size_t piece_bytes) {
    struct buffer whole = import_in_pieces(json, json.length + 1), cut = import_in_pieces(json, piece_bytes);
    assert_string_equal(buffer_string(&cut), buffer_string(&whole));
    buffer_free(&whole);
    buffer_free(&cut);
}

static void check_writer(const char *writer) {
    const struct test_result made = test_shell(
        "PYTHONPATH=tests/support python3 -B -c 'from span_builders import *; print(%s(CHECKOUT).decode())'",
        writer);
    assert_int_equal(made.status, 0);
    char *json = strdup(made.out);
    const size_t length = strlen(json);
    for (size_t piece_bytes = 1; piece_bytes < length; piece_bytes += 1 + piece_bytes / 16)
        compare((struct text){json, length}, piece_bytes);
    for (size_t at = length / 2; at < length; at += 7 * test_sweep_step()) {
        const char kept = json[at];
        json[at] = "\"}]x"[at % 4];
        compare((struct text){json, length}, 50 + at % 700);
        json[at] = kept;
    }
    free(json);
}

static void every_dialect_reads_alike_in_any_pieces(void **state) {
    (void)state;
    check_writer("otlp_json");
    check_writer("otlp_lines");
    check_writer("jaeger_json");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_dialect_reads_alike_in_any_pieces)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
