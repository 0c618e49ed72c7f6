/* The space under a store: blocks of every size spill, and the default budget knows a container's limit. */
#include "support/support.h"

#include "base/memory_limit.h"
#include "base/space.h"
#include "base/text.h"

#define BLOCKS 600

static bool is_filled(const unsigned char *block, size_t bytes, unsigned char value) {
    return block[0] == value && memcmp(block, block + 1, bytes - 1) == 0;
}

static void blocks_come_zeroed_and_stay_apart(void **state) {
    (void)state;
    struct space *space = space_create(1, NULL);
    unsigned char *blocks[BLOCKS] = {0};
    size_t sizes[BLOCKS] = {0};
    uint64_t seed = 1;
    for (int round = 0; round < 5; round++) {
        for (size_t i = 0; i < BLOCKS; i++) {
            assert_true(!blocks[i] || is_filled(blocks[i], sizes[i], (unsigned char)i));
            space_free(space, blocks[i], sizes[i]);
            sizes[i] = 1 + random_below(&seed, (uint64_t)1 << random_below(&seed, 20));
            blocks[i] = space_alloc(space, sizes[i]);
            assert_true(is_filled(blocks[i], sizes[i], 0));
            memset(blocks[i], (unsigned char)i, sizes[i]);
        }
    }
    for (size_t i = 0; i < BLOCKS; i++)
        space_free(space, blocks[i], sizes[i]);
    space_destroy(space);
}

static void small_blocks_spill_and_are_used_again(void **state) {
    (void)state;
    struct space *space = space_create(1, NULL);
    static void *blocks[5000];
    for (int round = 0; round < 3; round++) {
        for (size_t i = 0; i < COUNT_OF(blocks); i++)
            assert_non_null(blocks[i] = space_alloc(space, 4096));
        assert_in_range(space_spilled_bytes(space), 10 << 20, 14 << 20); /* 20 MB, less the overdraft. */
        for (size_t i = 0; i < COUNT_OF(blocks); i++)
            space_free(space, blocks[i], 4096);
    }
    space_destroy(space);
}

static uint64_t limit_for(const char *membership) {
    return memory_limit_of_groups(test_write_text("membership", membership), test_path("tree"));
}

static void the_tightest_control_group_counts(void **state) {
    (void)state;
    test_shell("cd %s && mkdir -p tree/a/b tree/memory", test_quote(test_path("")));
    test_write_text("tree/a/memory.max", "3000\n");
    test_write_text("tree/a/b/memory.max", "max\n");
    test_write_text("tree/memory/memory.limit_in_bytes", "2000\n");
    assert_int_equal(limit_for("0::/\n"), UINT64_MAX);
    assert_int_equal(limit_for("0::/a/b\n"), 3000);
    assert_int_equal(limit_for("5:cpu:/\n4:memory:/docker/unseen\n0::/a/b\n"), 2000);
    assert_int_equal(memory_limit_of_groups(test_path("missing"), test_path("tree")), UINT64_MAX);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_come_zeroed_and_stay_apart),
        cmocka_unit_test(small_blocks_spill_and_are_used_again),
        cmocka_unit_test(the_tightest_control_group_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
