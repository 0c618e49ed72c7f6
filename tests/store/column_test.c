/* Cells of every range come back as they went in, by vector and by portable code, and take little room. */
#include "support/support.h"

#include "base/cpu.h"
#include "store/writer.h"

#define ROWS (2 * CHUNK_ROWS + 77)

static void check_round_trip(int64_t least, uint64_t span, bool nulls, int width) {
    static int64_t cells[ROWS], read[ROWS + 3];
    uint64_t seed = span;
    struct store *store = store_create(0, NULL);
    struct table_writer writer;
    table_writer_open(&writer, store, TABLE_BOUNDS);
    for (uint32_t row = 0; row < ROWS; row++) {
        const uint64_t above = row % 5 == 0 ? 0 : row % 5 == 1 ? span : random_next(&seed) & span;
        cells[row] = nulls && row % 5 == 2 ? CELL_NULL : (int64_t)((uint64_t)least + above);
        table_writer_add(&writer, (int64_t[BOUNDS_STORED]){cells[row], CELL_NULL});
        assert_int_equal(table_writer_get(&writer, 0, row / 2), cells[row / 2]);
    }
    assert_true(table_writer_close(&writer));

    const struct column *column = store_column(store, TABLE_BOUNDS, 0);
    const struct chunk *chunk = column_chunk(column, 0);
    assert_int_equal(chunk->width, width);
    assert_int_equal(chunk->min, least);
    assert_int_equal(chunk->max, (uint64_t)least + span);
    assert_int_equal(column_chunk(store_column(store, TABLE_BOUNDS, 1), 2)->bytes, 0);
    column_read(column, 3, ROWS, read + 3);
    for (uint32_t row = 3; row < ROWS + 3; row++) {
        assert_int_equal(read[row], row < ROWS ? cells[row] : CELL_NULL);
        assert_int_equal(column_get(column, row), read[row]);
    }
    store_destroy(store);
}

static void cells_keep_their_values_at_the_narrowest_width(void **state) {
    (void)state;
    static const struct {
        uint64_t span;
        int width, width_with_nulls;
    } cases[] = {{0, 0, 1},     {254, 1, 1},   {255, 1, 2},        {256, 2, 2},
                 {65535, 2, 4}, {65536, 4, 4}, {UINT32_MAX, 4, 8}, {(uint64_t)UINT32_MAX + 1, 8, 8}};
    for (enum simd simd = SIMD_PORTABLE; simd < SIMD_KINDS; simd++) {
        if (!cpu_use_simd(simd))
            continue;
        for (size_t i = 0; i < COUNT_OF(cases); i++) {
            const int64_t starts[] = {-100, CELL_NULL + 1, INT64_MAX - (int64_t)cases[i].span};
            for (size_t s = 0; s < COUNT_OF(starts); s++) {
                check_round_trip(starts[s], cases[i].span, false, cases[i].width);
                check_round_trip(starts[s], cases[i].span, true, cases[i].width_with_nulls);
            }
        }
        check_round_trip(CELL_NULL + 1, UINT64_MAX - 1, true, 8);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(cells_keep_their_values_at_the_narrowest_width)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
