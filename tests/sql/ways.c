#include "sql/ways.h"

static const char *const copied_tables[] = {"slice",        "thread_slice", "thread_track", "thread",
                                            "counter",      "flow",         "args",         "sched",
                                            "thread_state", "slice_summary"};

/* In the copies, a temporary table hides each of Weft's own. */
struct ways open_ways(struct store *store) {
    struct ways ways = {.native = sample_connect(store, 0),
                        .stepped = sample_connect(store, WEFT_DB_NO_FAST_PATH),
                        .copied = sample_connect(store, WEFT_DB_NO_FAST_PATH)};
    for (size_t i = 0; i < COUNT_OF(copied_tables); i++)
        sample_rows(ways.copied, test_format("create temp table %s as select * from main.%s",
                                             copied_tables[i], copied_tables[i]));
    return ways;
}

void prepare_ways(struct ways *ways, const char *sql) {
    sample_rows(ways->native, sql);
    sample_rows(ways->stepped, sql);
    sample_rows(ways->copied, sql);
}

void compare_ways(struct ways *ways, const char *sql) {
    weft_db *dbs[] = {ways->native, ways->stepped, ways->copied};
    for (int i = 0; i < 3; i++) {
        answer_query(dbs[i], sql, &ways->answers[i]);
        if (strcmp(buffer_string(&ways->answers[0].text), buffer_string(&ways->answers[i].text)) != 0)
            fail_msg("%s\nnative: %.300s\nway %d:  %.300s", sql, buffer_string(&ways->answers[0].text), i,
                     buffer_string(&ways->answers[i].text));
    }
    if (ways->answers[0].status != WEFT_OK &&
        strcmp(buffer_string(&ways->answers[0].text), "integer overflow") != 0)
        fail_msg("%s\n%s", sql, buffer_string(&ways->answers[0].text));
    assert_false(ways->answers[1].ran_natively);
    ways->ran_natively += ways->answers[0].ran_natively;
}

void close_ways(struct ways *ways) {
    struct store *store = db_store(ways->native);
    weft_db_close(ways->native);
    weft_db_close(ways->stepped);
    weft_db_close(ways->copied);
    for (int i = 0; i < 3; i++)
        buffer_free(&ways->answers[i].text);
    store_destroy(store);
}
