/* Pairing begins and ends as they arrive gives the same rows as pairing them in time order, whatever comes.
 */
#include "model/state.h"
#include "support/support.h"

#define MAX_EVENTS 9000

enum way {
    LATE,
    ONE_BY_ONE,
    IN_RUNS
};

/* Mostly begins and ends in order, with many ties; one event in `rarity` is something else. */
static void make_events(struct event *events, size_t count, uint64_t rarity, uint64_t *seed) {
    int64_t ts = 0;
    for (size_t i = 0; i < count; i++) {
        ts += (int64_t)(random_next(seed) % 3);
        const uint64_t kind = random_next(seed) % 9;
        events[i] = kind < 4 ? (struct event){ts, EVENT_END, .label = LABEL_NONE}
                             : (struct event){ts, kind < 8 ? EVENT_BEGIN : 0, .label = 1 + (uint32_t)(i % 2)};
        const uint64_t oddity = random_next(seed) % (3 * rarity);
        if (oddity == 0)
            events[i].ts -= (int64_t)(random_next(seed) % 20);
        else if (oddity == 1)
            events[i].value = (int64_t)(random_next(seed) % 9) - 1;
        else if (oddity == 2)
            events[i].label = 1;
    }
}

static struct store *build(const struct event *events, size_t count, enum way way) {
    struct store *store = store_create(0, NULL);
    struct model *model = model_create(store);
    model_begin_file(model, "events", "test", 0);
    model_label(model, STRING_NONE, model_string(model, TEXT("one")));
    model_label(model, STRING_NONE, model_string(model, TEXT("two")));
    const uint32_t track = track_of_thread(model, thread_of_tid(model, 1));
    track_events_of(model, track)->pairs_late = way == LATE;
    for (size_t i = 0; way == ONE_BY_ONE && i < count; i++) {
        const struct details details = {.label = events[i].label};
        if (events[i].value == EVENT_BEGIN)
            slice_begin(model, track, events[i].ts, details);
        else if (events[i].value == EVENT_END)
            slice_end(model, track, events[i].ts, details);
        else
            slice_complete(model, track, events[i].ts, events[i].value, details);
    }
    if (way != ONE_BY_ONE)
        slice_add_all(model, track, events, count);
    model_end_file(model);
    assert_int_equal(model_finish(model, NULL), WEFT_OK);
    model_destroy(model);
    return store;
}

static void assert_same_cells(const struct store *a, const struct store *b, enum table_id table) {
    assert_int_equal(store_rows(a, table), store_rows(b, table));
    for (uint32_t row = 0; row < store_rows(a, table); row++)
        for (int column = 0; column < schema_table(table)->stored_count; column++)
            assert_int_equal(store_get(a, table, column, row), store_get(b, table, column, row));
}

static void every_way_gives_the_same_rows(void **state) {
    (void)state;
    static struct event events[MAX_EVENTS];
    uint64_t seed = 1;
    for (int round = 0; round < 300; round++) {
        const size_t count = round % 30 ? 1 + random_next(&seed) % 80 : MAX_EVENTS;
        make_events(events, count, count, &seed);
        struct store *expected = build(events, count, LATE);
        for (enum way way = ONE_BY_ONE; way <= IN_RUNS; way++) {
            struct store *store = build(events, count, way);
            assert_same_cells(store, expected, TABLE_SLICE);
            assert_same_cells(store, expected, TABLE_STATS);
            assert_same_cells(store, expected, TABLE_BOUNDS);
            store_destroy(store);
        }
        store_destroy(expected);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_way_gives_the_same_rows)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
