/* Bound parameters, whole results and Arrow streams, through the public calls. */
#include <string.h>
#include <weft/arrow.h>

#include "support/support.h"

static const char *trace(void) {
    return test_write_text(
        "in.json", "[{\"ph\":\"X\",\"name\":\"a\",\"ts\":1,\"dur\":2},{\"ph\":\"X\",\"ts\":5,\"dur\":3}]");
}

static weft_query *prepare(weft_db **db, const char *sql) {
    weft_query *query;
    assert_int_equal(weft_db_open(trace(), NULL, db, NULL), WEFT_OK);
    assert_int_equal(weft_db_query(*db, sql, NULL, &query, NULL), WEFT_OK);
    return query;
}

static void parameters_are_copied_and_checked(void **state) {
    (void)state;
    weft_db *db;
    weft_query *query = prepare(&db, "select ?, :real, typeof(?), ? is null, dur from slice where name = ?");
    char name[] = "a";
    assert_int_equal(weft_query_parameters(query), 5);
    assert_string_equal(weft_query_parameter_name(query, 2), ":real");
    assert_int_equal(weft_query_bind_int(query, 1, INT64_MIN, NULL), WEFT_OK);
    assert_int_equal(weft_query_bind_real(query, 2, 0.1, NULL), WEFT_OK);
    assert_int_equal(weft_query_bind_blob(query, 3, "", 0, NULL), WEFT_OK);
    assert_int_equal(weft_query_bind_text(query, 5, "other", 2, NULL), WEFT_OK);
    assert_int_equal(weft_query_bind_text(query, 5, name, WEFT_UNTIL_NUL, NULL), WEFT_OK);
    assert_int_equal(weft_query_bind_null(query, 6, NULL), WEFT_ERR_ARG);
    name[0] = 'b';
    weft_result *result;
    assert_int_equal(weft_query_collect(query, &result, NULL), WEFT_OK);
    assert_int_equal(weft_query_bind_null(query, 1, NULL), WEFT_ERR_ARG);
    weft_query_close(query);
    weft_db_close(db);

    assert_int_equal(weft_result_rows(result), 1);
    assert_true(weft_result_cell(result, 0, 0).type == WEFT_TYPE_INT &&
                weft_result_cell(result, 0, 0).integer == INT64_MIN);
    assert_true(weft_result_cell(result, 0, 1).real == 0.1);
    assert_string_equal(weft_result_cell(result, 0, 2).text, "blob");
    assert_int_equal(weft_result_cell(result, 0, 3).integer, 1);
    assert_int_equal(weft_result_cell(result, 0, 4).integer, 2000);
    assert_int_equal(weft_result_cell(result, 1, 0).type, WEFT_TYPE_NULL);
    weft_result_close(result);
}

static void a_child_array_outlives_all_else(void **state) {
    (void)state;
    weft_db *db;
    weft_query *query = prepare(&db, "select dur, name from slice order by ts");
    struct ArrowArrayStream stream;
    struct ArrowSchema schema;
    struct ArrowArray batch, end;
    assert_int_equal(weft_query_arrow(query, &stream, NULL), WEFT_OK);
    weft_query_close(query);
    weft_db_close(db);
    assert_int_equal(stream.get_schema(&stream, &schema), 0);
    assert_int_equal(stream.get_next(&stream, &batch), 0);
    assert_int_equal(stream.get_next(&stream, &end), 0);
    assert_null(end.release);
    stream.release(&stream);

    assert_string_equal(test_format("%s %s", schema.children[0]->format, schema.children[1]->format), "l u");
    assert_int_equal(batch.children[1]->null_count, 1);
    assert_memory_equal(batch.children[1]->buffers[1], ((int32_t[]){0, 1, 1}), 3 * sizeof(int32_t));
    struct ArrowArray durs = *batch.children[0];
    batch.children[0]->release = NULL;
    batch.release(&batch);
    schema.release(&schema);
    assert_memory_equal(durs.buffers[1], ((int64_t[]){2000, 3000}), 2 * sizeof(int64_t));
    durs.release(&durs);
}

static void the_command_writes_parquet_whole_or_not_at_all(void **state) {
    (void)state;
    const char *out = test_path("out.parquet");
    assert_memory_equal(test_shell("weft query %s 'select 1' --format parquet", trace()).out, "PAR1", 4);
    assert_int_equal(test_shell("weft query %s 'select 1; select nothing' -o %s", trace(), out).status, 1);
    assert_contains(test_shell("weft query %s 'select 1 << 63' -o %s", trace(), out).err,
                    "least 64-bit integer");
    assert_contains(test_shell("weft query %s 'create table t(x)' -o %s", trace(), out).err,
                    "no statement gave");
    assert_int_equal(test_shell("test -e %s", out).status, 1);
    assert_contains(test_shell("weft query %s 'select 1; select 2' -o %s", trace(), out).err,
                    "holds one result");
    assert_int_equal(test_shell("weft query %s 'select 1' --format csv -o %s", trace(), out).status, 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parameters_are_copied_and_checked),
        cmocka_unit_test(a_child_array_outlives_all_else),
        cmocka_unit_test(the_command_writes_parquet_whole_or_not_at_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
