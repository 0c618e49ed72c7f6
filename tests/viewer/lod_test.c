/* The level-of-detail index against a plain reading of its rule, on seeded random tracks. */
#include <stdlib.h>

#include "analysis/lod/lod.h"
#include "store/writer.h"
#include "support/support.h"

#define START_TS (-((int64_t)1 << 60) + 12345)
#define SLICES 150000
#define SAMPLES 40000
#define MAX_DEPTH 6
#define ALL_DEPTHS UINT32_MAX

struct span {
    int64_t begin, end;
    uint32_t depth;
};

static struct {
    struct store *store;
    struct span spans[SLICES];
    uint32_t count;
    int64_t length;
    uint64_t random;
} trace;

static uint64_t below(uint64_t limit) {
    return random_next(&trace.random) % limit;
}

/* Bursts and lulls whose scales differ by up to a million times. */
static void make_bursts(void) {
    uint32_t open[MAX_DEPTH], depth = 0;
    int64_t now = 0;
    uint64_t scale = 1;
    while (trace.count < SLICES || depth) {
        if (below(9000) == 0)
            scale = (uint64_t)1 << below(20);
        now += below(5000) ? (int64_t)below(3 * scale) : (int64_t)below(100000000);
        if (depth && (depth == MAX_DEPTH || trace.count == SLICES || below(2))) {
            trace.spans[open[--depth]].end = now;
        } else {
            trace.spans[trace.count] = (struct span){now, now, depth};
            open[depth++] = trace.count++;
        }
    }
    trace.length = now;
}

static void make_one_deep_stack(void) {
    trace.length = 40000;
    for (trace.count = 0; trace.count < 20000; trace.count++)
        trace.spans[trace.count] = (struct span){trace.count, trace.length - trace.count, trace.count};
}

static double sample_value(uint32_t sample) {
    return sample == 12345 ? 1e9 : (double)(sample * 7919 % 1000) - 500;
}

static int64_t sample_time(uint32_t sample) {
    return trace.length / SAMPLES * sample;
}

/* Track 0 has the spans, and track 1 is a counter. */
static void fill_store(void) {
    struct table_writer writer;
    trace.store = store_create(0, NULL);
    table_writer_open(&writer, trace.store, TABLE_SLICE);
    for (const struct span *span = trace.spans; span < trace.spans + trace.count; span++)
        table_writer_add(&writer, (int64_t[SLICE_STORED]){[SLICE_TS] = START_TS + span->begin,
                                                          [SLICE_DUR] = span->end - span->begin,
                                                          [SLICE_LABEL] = (span - trace.spans) % 251,
                                                          [SLICE_DEPTH] = span->depth});
    assert_true(table_writer_close(&writer));
    table_writer_open(&writer, trace.store, TABLE_COUNTER);
    for (uint32_t i = 0; i < SAMPLES; i++)
        table_writer_add(&writer, (int64_t[COUNTER_STORED]){[COUNTER_TS] = START_TS + sample_time(i),
                                                            [COUNTER_TRACK_ID] = 1,
                                                            [COUNTER_BITS] = cell_of_real(sample_value(i))});
    assert_true(table_writer_close(&writer));
    table_writer_open(&writer, trace.store, TABLE_TRACK);
    table_writer_add(&writer, (int64_t[TRACK_STORED]){[TRACK_ROW_COUNT] = trace.count});
    table_writer_add(&writer,
                     (int64_t[TRACK_STORED]){[TRACK_KIND] = TRACK_COUNTER, [TRACK_ROW_COUNT] = SAMPLES});
    assert_true(table_writer_close(&writer));
    table_writer_open(&writer, trace.store, TABLE_BOUNDS);
    table_writer_add(&writer, (int64_t[BOUNDS_STORED]){START_TS, START_TS + trace.length});
    assert_true(table_writer_close(&writer));
}

static int with_bursts(void **state) {
    (void)state;
    trace.count = 0;
    trace.random = 1;
    make_bursts();
    fill_store();
    return lod_index(trace.store, NULL) != WEFT_OK;
}

static int with_one_deep_stack(void **state) {
    (void)state;
    make_one_deep_stack();
    fill_store();
    return lod_index(trace.store, NULL) != WEFT_OK;
}

static int tear_down(void **state) {
    (void)state;
    store_destroy(trace.store);
    return 0;
}

static lod_items read_track(uint32_t track, struct lod_window window) {
    lod_items items = {0};
    assert_true(lod_read(trace.store,
                         (struct lod_series){lod_kind_named(track ? TEXT("counter") : TEXT("slice")), track},
                         window, &items));
    return items;
}

/* Merges the spans of one depth from *next on into one item, or returns one of count 0 at the end. */
static struct lod_item next_expected(uint32_t *next, uint32_t depth, unsigned shift) {
    struct lod_item item = {0};
    for (; *next < trace.count; ++*next) {
        const struct span *span = &trace.spans[*next];
        if (span->depth != depth)
            continue;
        if (item.count &&
            (span->begin >> shift != item.begin_ns >> shift || (span->end - span->begin) >> shift))
            break;
        if (!item.count++)
            item.begin_ns = span->begin;
        item.end_ns = span->end;
        item.busy_ns += span->end - span->begin;
    }
    return item;
}

/* Items that the window's edges cut may hold more rows or fewer, so only those within it are compared. */
static size_t check_depth(const lod_items *items, struct lod_window window, uint32_t depth) {
    size_t at = 0, compared = 0;
    uint32_t next = 0;
    for (struct lod_item expected; (expected = next_expected(&next, depth, window.shift)).count;) {
        const bool is_inside = expected.begin_ns >= window.begin_ns && expected.end_ns <= window.end_ns;
        const bool touches = expected.end_ns >= window.begin_ns && expected.begin_ns <= window.end_ns;
        if (!is_inside && !(touches && expected.count == 1))
            continue;
        while (at < items->count &&
               (items->items[at].depth != depth || items->items[at].begin_ns < expected.begin_ns))
            at++;
        assert_true(at < items->count);
        const struct lod_item *item = &items->items[at++];
        assert_int_equal(item->begin_ns, expected.begin_ns);
        assert_int_equal(item->end_ns, expected.end_ns);
        assert_int_equal(item->busy_ns, expected.busy_ns);
        assert_int_equal(item->count, expected.count);
        assert_int_equal(trace.spans[item->row].depth, depth);
        assert_in_range(trace.spans[item->row].begin, expected.begin_ns, expected.end_ns);
        assert_int_equal(item->key, item->row % 251);
        compared++;
    }
    return compared;
}

static void windows_follow_the_rule(void **state) {
    (void)state;
    size_t compared = 0;
    for (int round = 0; round < 60; round++) {
        const int64_t span = MAX(trace.length >> (round / 2), 1);
        const int64_t begin = trace.spans[below(trace.count)].begin - (int64_t)below((uint64_t)span);
        const uint32_t cells = 1 + (uint32_t)below(1500);
        const struct lod_window window = {begin, begin + span, lod_shift(span, cells), 0, ALL_DEPTHS};
        lod_items items = read_track(0, window);
        assert_true(items.count <= (size_t)MAX_DEPTH * 2 * (cells + 2));
        for (uint32_t depth = 0; depth < MAX_DEPTH; depth++)
            compared += check_depth(&items, window, depth);
        vec_free(&items);
    }
    assert_true(compared > 10000);
}

static void no_row_disappears_at_any_shift(void **state) {
    (void)state;
    for (unsigned shift = 0; shift < 64; shift += 3) {
        lod_items items = read_track(0, (struct lod_window){0, trace.length, shift, 0, ALL_DEPTHS});
        uint32_t rows = 0;
        for (size_t i = 0; i < items.count; i++)
            rows += items.items[i].count;
        assert_int_equal(rows, trace.count);
        vec_free(&items);
    }
}

static void only_the_depths_asked_for_come(void **state) {
    (void)state;
    lod_items items = read_track(0, (struct lod_window){0, trace.length, 4, 15000, 15002});
    assert_int_equal(items.count, 2);
    assert_int_equal(items.items[0].row, 15000);
    assert_int_equal(items.items[1].end_ns, trace.length - 15001);
    vec_free(&items);
}

static void a_counter_keeps_its_extremes_and_last_value(void **state) {
    (void)state;
    lod_items items = read_track(1, (struct lod_window){0, trace.length, lod_shift(trace.length, 20), 0, 1});
    uint32_t sample = 0;
    assert_in_range(items.count, 10, 20);
    for (const struct lod_item *item = items.items; item < items.items + items.count; item++) {
        double low = sample_value(sample), high = low;
        for (const uint32_t end = sample + item->count; sample < end; sample++) {
            low = MIN(low, sample_value(sample));
            high = MAX(high, sample_value(sample));
        }
        assert_true(item->low == low && item->high == high);
        assert_true(cell_to_real(item->key) == sample_value(sample - 1));
    }
    assert_int_equal(sample, SAMPLES);
    vec_free(&items);
}

static void a_counter_has_a_value_between_samples(void **state) {
    (void)state;
    lod_items items =
        read_track(1, (struct lod_window){sample_time(5000) + 1, sample_time(5000) + 2, 0, 0, 1});
    assert_int_equal(items.count, 1);
    assert_int_equal(items.items[0].row, 5000);
    vec_free(&items);
}

static void the_index_is_small_and_the_overview_counts_every_row(void **state) {
    (void)state;
    int64_t counts[LOD_OVERVIEW_PARTS], total = 0;
    lod_overview(trace.store, counts);
    for (size_t part = 0; part < LOD_OVERVIEW_PARTS; part++)
        total += counts[part];
    assert_int_equal(total, trace.count + SAMPLES);
    assert_in_range(store_rows(trace.store, TABLE_LOD_ITEM), 1, total / 5);
}

static void building_survives_each_failed_allocation(void **state) {
    (void)state;
    bool reached = true;
    for (size_t nth = 1; reached; nth++) {
        store_destroy(trace.store);
        fill_store();
        mem_fail_at(nth, false);
        const weft_status status = lod_index(trace.store, NULL);
        reached = mem_fault_reached();
        mem_fail_at(0, false);
        assert_true(status == WEFT_OK || (reached && status == WEFT_ERR_NOMEM));
        assert_int_equal(lod_index(trace.store, NULL), WEFT_OK);
        only_the_depths_asked_for_come(NULL);
    }
}

int main(void) {
    const struct CMUnitTest bursts[] = {
        cmocka_unit_test(windows_follow_the_rule),
        cmocka_unit_test(no_row_disappears_at_any_shift),
        cmocka_unit_test(a_counter_keeps_its_extremes_and_last_value),
        cmocka_unit_test(a_counter_has_a_value_between_samples),
        cmocka_unit_test(the_index_is_small_and_the_overview_counts_every_row),
    };
    const struct CMUnitTest deep[] = {
        cmocka_unit_test(no_row_disappears_at_any_shift),
        cmocka_unit_test(only_the_depths_asked_for_come),
        cmocka_unit_test(the_index_is_small_and_the_overview_counts_every_row),
        cmocka_unit_test(building_survives_each_failed_allocation),
    };
    return cmocka_run_group_tests(bursts, with_bursts, tear_down) +
           cmocka_run_group_tests(deep, with_one_deep_stack, tear_down);
}
