/* The sorter against qsort, for every kind of disorder and sizes round a block's. */
#include "support/support.h"

#include <stdlib.h>
#include <string.h>

#include "base/cpu.h"
#include "model/sorter.h"

enum disorder {
    IN_ORDER,
    REVERSED,
    JITTERED,
    SHUFFLED,
    FEW_TIMES,
    EXTREMES,
    DISORDERS
};

static int compare(const void *a, const void *b, void *longest_first) {
    const struct event *left = a, *right = b;
    if (left->ts != right->ts)
        return left->ts < right->ts ? -1 : 1;
    if (*(bool *)longest_first && left->value != right->value)
        return left->value > right->value ? -1 : 1;
    return left->order < right->order ? -1 : left->order > right->order;
}

static bool check_next(void *context, const struct event *events, size_t count) {
    const struct event **expected = context;
    assert_memory_equal(events, *expected, count * sizeof *events);
    *expected += count;
    return true;
}

static void check_sort(size_t count, enum disorder disorder, bool longest_first) {
    struct arena arena;
    arena_init(&arena, NULL);
    struct sorter sorter = {.arena = &arena, .longest_first = longest_first};
    struct event *events = calloc(count + 1, sizeof *events);
    uint64_t seed = count;
    for (size_t i = 0; i < count; i++) {
        const uint64_t any = random_next(&seed);
        const uint64_t times[DISORDERS] = {i / 2, -i, i + any % 40, any % 1000000, any % 3, any};
        const uint64_t bits = disorder == EXTREMES ? random_next(&seed) : random_below(&seed, 3);
        events[i] = (struct event){(int64_t)times[disorder], (int64_t)bits,         (uint32_t)i,
                                   (uint32_t)bits,           (uint32_t)(any >> 45), (uint32_t)(bits >> 32)};
        assert_true(sorter_add(&sorter, events[i]));
    }
    qsort_r(events, count, sizeof *events, compare, &longest_first);
    const struct event *next = events;
    assert_true(sorter_drain(&sorter, check_next, &next));
    assert_int_equal(next - events, count);
    free(events);
    arena_clear(&arena);
}

static void events_come_out_in_order(void **state) {
    (void)state;
    const size_t block = SORTER_BLOCK_EVENTS,
                 counts[] = {0, 1, 2, 9, block, block + 1, 2 * block, 9 * block + 5};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        for (enum disorder disorder = IN_ORDER; disorder < DISORDERS; disorder++) {
            for (enum simd simd = SIMD_PORTABLE; simd < SIMD_KINDS; simd++) {
                if (!cpu_use_simd(simd))
                    continue;
                check_sort(counts[i], disorder, false);
                check_sort(counts[i], disorder, true);
            }
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(events_come_out_in_order)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
