/* On a saved store, why reads the chunks around its slice and no others. A chunk is checked when it is first
 * read, so the checks count the reads. */
#include "analysis/builder.h"
#include "analysis/why/why.h"
#include "db/save.h"
#include "store/file.h"
#include "support/support.h"

#define REQUESTS 100000
#define SLOW_REQUEST 61234

static const char *save_requests(void) {
    struct builder builder = builder_start();
    struct model *model = builder.model;
    const uint32_t tracks[] = {builder_track(&builder, 1), builder_track(&builder, 2)};
    const struct details request = {.label = builder_label(&builder, "app", "request")};
    const struct details stage = {.label = builder_label(&builder, "app", "stage")};
    for (int64_t i = 0; i < REQUESTS; i++) {
        const int64_t dur = i == SLOW_REQUEST ? 9000 : 1000 + i % 100;
        slice_complete(model, tracks[0], i * 10000, dur, request);
        slice_complete(model, tracks[1], i * 10000, dur - 20, stage);
        flow_add(model, FLOW_BEGIN, 1, LABEL_NONE, tracks[1], i * 10000, BIND_ENCLOSING);
        flow_add(model, FLOW_END, 1, LABEL_NONE, tracks[0], i * 10000 + dur - 10, BIND_ENCLOSING);
    }
    struct store *store = builder_finish(&builder);
    const char *path = test_path("requests.weftdb");
    assert_int_equal(db_save(store, STORE_KEPT, path, TEXT(""), NULL), WEFT_OK);
    store_destroy(store);
    return path;
}

static void reads_a_small_part(void **state) {
    (void)state;
    struct store *store = store_create(0, NULL);
    struct input *input;
    assert_int_equal(input_open(save_requests(), &input, NULL), WEFT_OK);
    assert_int_equal(store_file_map(store, input, NULL), WEFT_OK);
    uint32_t slice;
    struct why why;
    assert_int_equal(why_find_slowest(store, TEXT("request"), &slice, NULL), WEFT_OK);
    assert_int_equal(why_explain(store, slice, NULL, &why, NULL), WEFT_OK);
    assert_int_equal(why.ts, (int64_t)SLOW_REQUEST * 10000);
    assert_int_equal(why.parts[WHY_PART_BLOCKED], 8980);

    /* Each column of each table: a few binary searches touch at most half of it, even at this small size. */
    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        const uint32_t chunks = store_rows(store, table) / CHUNK_ROWS;
        for (int column = 0; chunks > 10 && column < schema_table(table)->stored_count; column++) {
            uint32_t read = 0;
            for (uint32_t chunk = 0; chunk < chunks; chunk++)
                read += store_column(store, table, column)->verified[chunk];
            assert_in_range(read, 0, chunks / 2);
        }
    }
    why_free(&why);
    input_close(input);
    store_destroy(store);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(reads_a_small_part)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
