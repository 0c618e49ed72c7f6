/* The hash map against a plain array. */
#include "support/support.h"

#include "base/map.h"

#define KEYS 700

static void random_changes_match_an_array(void **state) {
    (void)state;
    uint32_t expected[KEYS];
    for (size_t key = 0; key < KEYS; key++)
        expected[key] = MAP_ABSENT;
    struct map map = {0};
    uint64_t seed = 3;
    for (uint32_t step = 0; step < 100000; step++) {
        const uint64_t key = random_below(&seed, KEYS), other = random_below(&seed, KEYS);
        expected[key] = random_below(&seed, 2) ? step : MAP_ABSENT;
        if (expected[key] == MAP_ABSENT)
            map_remove(&map, key / 7, key % 7);
        else
            assert_true(map_put(&map, key / 7, key % 7, step));
        assert_int_equal(map_get(&map, other / 7, other % 7), expected[other]);
    }
    size_t present = 0;
    for (size_t key = 0; key < KEYS; key++)
        present += expected[key] != MAP_ABSENT;
    assert_int_equal(map.count, present);
    map_free(&map);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_changes_match_an_array)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
