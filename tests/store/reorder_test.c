/* A plain table is put in order of its owners and times, and a kind of track finds each owner's rows there.
 */
#include "support/support.h"

#include "analysis/lod/kind.h"
#include "store/reorder.h"
#include "store/writer.h"

#define ROWS (2 * CHUNK_ROWS + 77)
#define THREADS 5

static void rows_come_owner_by_owner_in_time_order(void **state) {
    (void)state;
    static int64_t given[ROWS][TASK_STORED];
    uint32_t counts[THREADS] = {0};
    uint64_t seed = 1;
    struct store *store = store_create(0, NULL);
    struct table_writer writer;
    table_writer_open(&writer, store, TABLE_TASK);
    for (uint32_t row = 0; row < ROWS; row++) {
        const uint64_t owner = random_next(&seed) % (THREADS - 1); /* The last thread has no rows. */
        counts[owner] += owner != 1;
        given[row][TASK_NAME] = 1;
        given[row][TASK_UTID] = owner == 1 ? CELL_NULL : (int64_t)owner;
        given[row][TASK_POST_TS] = (int64_t)(random_next(&seed) % 1000) - 500;
        given[row][TASK_TYPE_ID] = row;
        table_writer_add(&writer, given[row]);
    }
    assert_true(table_writer_close(&writer) && table_resize(&store->tables[TABLE_THREAD], THREADS));
    assert_true(table_reorder(&store->tables[TABLE_TASK], TASK_UTID, TASK_POST_TS));

    for (uint32_t row = 0; row < ROWS; row++) {
        const int64_t *cells = given[store_get(store, TABLE_TASK, TASK_TYPE_ID, row)];
        for (int column = 0; column < TASK_STORED; column++)
            assert_int_equal(store_get(store, TABLE_TASK, column, row), cells[column]);
        const int64_t *before = row ? given[store_get(store, TABLE_TASK, TASK_TYPE_ID, row - 1)] : NULL;
        if (before) {
            const int decides = before[TASK_UTID] != cells[TASK_UTID]         ? TASK_UTID
                                : before[TASK_POST_TS] != cells[TASK_POST_TS] ? TASK_POST_TS
                                                                              : TASK_TYPE_ID;
            assert_true(before[decides] < cells[decides]);
        }
    }
    const struct lod_kind kind = {.owner = TABLE_THREAD, .columns = {TABLE_TASK, .ts = TASK_POST_TS}};
    for (uint32_t utid = 0; utid < THREADS; utid++) {
        const struct rows rows = lod_series_rows(store, (struct lod_series){&kind, utid});
        assert_int_equal(rows.end - rows.first, counts[utid]);
        for (uint32_t row = rows.first; row < rows.end; row++)
            assert_int_equal(store_get(store, TABLE_TASK, TASK_UTID, row), utid);
    }
    store_destroy(store);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(rows_come_owner_by_owner_in_time_order)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
