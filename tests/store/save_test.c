/* A saved store has every derived table, so that no command has to build one. */
#include "support/support.h"

#include "bench/support/generator.h"
#include "db/db.h"

static void every_derived_table_is_saved(void **state) {
    (void)state;
    const char *path = test_path("a.weftdb");
    FILE *trace = fopen(test_path("a.json"), "we");
    generator_write_json(&(struct generator_options){.slices = 50000}, trace);
    assert_int_equal(fclose(trace), 0);
    assert_int_equal(
        test_shell("weft convert %s -o %s", test_quote(test_path("a.json")), test_quote(path)).status, 0);

    struct store *store;
    assert_int_equal(db_load(&path, 1, &(weft_db_opts){.size = sizeof(weft_db_opts)}, &store, NULL), WEFT_OK);
    for (int id = 0; id < TABLE_COUNT; id++) {
        /* slice_state is as large as slice, and seldom asked for. */
        if (id != TABLE_SLICE_STATE && !store->tables[id].built)
            fail_msg("the builder of %s is missing from db/save.c", schema_table(id)->name);
    }
    store_destroy(store);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_derived_table_is_saved)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
