#include "sql/sample.h"

#include <math.h>

#include "db/cells.h"
#include "model/kernel/kernel.h"

#define THREADS 7
#define TRACKS (THREADS + 2)
#define MAX_DEPTH 6

struct builder {
    struct model *model;
    uint64_t random;
};

static uint64_t below(struct builder *builder, uint64_t limit) {
    return random_below(&builder->random, limit);
}

static uint32_t some_name(struct builder *builder) {
    static const char *const names[] = {NULL,  "",   "read", "Read", "write", "5",
                                        "5.0", "-3", "é",    "it's", "a%b",   "idle"};
    return model_string(builder->model, text_of(names[below(builder, COUNT_OF(names))]));
}

static uint32_t some_args(struct builder *builder) {
    static const char *const keys[] = {"args.size", "debug.size", "args.kind", "args.box[0]"};
    const int64_t numbers[] = {0, 1, 5, -3, 40, INT64_MIN, INT64_MAX, (1LL << 53) + 1};
    const double reals[] = {5.0, 0.5, -3.0, 0x1p53, 0x1p63, NAN, INFINITY};
    struct arg args[3];
    const size_t count = below(builder, 2) ? 0 : below(builder, COUNT_OF(args) + 1);
    for (size_t i = 0; i < count; i++) {
        const uint32_t key = model_string(builder->model, text_of(keys[below(builder, COUNT_OF(keys))]));
        args[i] = (struct arg){model_arg_key(builder->model, key),
                               (enum arg_type)below(builder, ARG_STRING + 1), 0};
        if (args[i].type == ARG_STRING && !(args[i].bits = some_name(builder)))
            args[i].type = ARG_NULL;
        else if (args[i].type == ARG_REAL)
            args[i].bits = cell_of_real(reals[below(builder, COUNT_OF(reals))]);
        else if (args[i].type != ARG_STRING && args[i].type != ARG_NULL)
            args[i].bits = args[i].type == ARG_BOOL ? 1 : numbers[below(builder, COUNT_OF(numbers))];
    }
    return model_arg_set(builder->model, args, count);
}

static struct details some_details(struct builder *builder, int64_t ts) {
    struct model *model = builder->model;
    const uint32_t category =
        below(builder, 3) ? model_string(model, below(builder, 2) ? TEXT("io") : TEXT("db")) : STRING_NONE;
    const uint32_t name = some_name(builder);
    struct details details = {
        .label = model_label_at(model, category, name, STRING_NONE, (uint32_t)below(builder, 2))};
    details.args = some_args(builder);
    if (!below(builder, 4))
        details.extra = model_thread_time(model, ts, (int64_t)below(builder, 50));
    if (!below(builder, 8))
        flow_attach(model, FLOW_JOIN, below(builder, 200), ts, &details);
    return details;
}

/* Mostly nested calls, with ties, instants, overlaps and slices that never end. */
static void add_slices(struct builder *builder, uint32_t track, int64_t ts, uint32_t count) {
    int depth = 0;
    while (count) {
        const uint64_t choice = below(builder, 100);
        ts += below(builder, 4) ? (int64_t)below(builder, 60) : 0;
        if (depth && (choice < 42 || depth == MAX_DEPTH)) {
            slice_end(builder->model, track, ts, (struct details){0});
            depth--;
            continue;
        }
        const struct details details = some_details(builder, ts);
        if (choice < 85)
            slice_begin(builder->model, track, ts, details);
        else
            slice_complete(builder->model, track, ts,
                           choice < 95           ? 0
                           : below(builder, 300) ? (int64_t)below(builder, 90)
                                                 : -1,
                           details);
        depth += choice < 85;
        count--;
    }
}

static void add_samples(struct builder *builder, uint32_t track, int64_t ts, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        ts += (int64_t)below(builder, 300);
        if (below(builder, 2))
            counter_add_int(builder->model, track, ts,
                            below(builder, 9) ? (int64_t)below(builder, 9) : (1LL << 53) + 1);
        else
            counter_add_real(builder->model, track, ts,
                             below(builder, 20) ? (double)below(builder, 90) / (track ? 10 : 1) : NAN);
    }
}

static void add_switches(struct builder *builder, int64_t ts, uint32_t count) {
    struct model *model = builder->model;
    for (uint32_t i = 0; i < count; i++) {
        ts += (int64_t)below(builder, 40);
        const uint32_t cpu = (uint32_t)below(builder, 3);
        const struct kernel_site site = {ts, 2 * cpu, REF_CURRENT};
        const int64_t tid = 100 + cpu + 3 * (int64_t)below(builder, 3);
        kernel_switch(model, site, kernel_state_of_text(model, below(builder, 2) ? TEXT("S") : TEXT("R")),
                      kernel_ref(model, tid, 100, STRING_NONE), 100 + (int32_t)below(builder, 3));
    }
}

struct store *sample_store(uint64_t seed, uint32_t slices, int64_t start_ts) {
    struct store *store = store_create(0, NULL);
    struct builder builder = {.model = model_create(store), .random = seed};
    struct model *model = builder.model;
    model_begin_file(model, "sample", "test", 0);
    for (int i = 0; i < TRACKS; i++) {
        const uint32_t upid = process_of_pid(model, 10 + i % 3);
        const uint32_t utid = i ? thread_of_pair(model, upid, 10 + i) : thread_of_tid(model, 5);
        process_at(model, upid)->name = some_name(&builder);
        thread_at(model, utid)->name = some_name(&builder);
        const uint32_t name = some_name(&builder);
        if (i % 3 == 0)
            add_samples(
                &builder,
                track_named(model, TRACK_COUNTER, i ? OWNER_PROCESS : OWNER_THREAD, i ? upid : utid, name),
                start_ts, slices / 30);
        const uint32_t track =
            i < THREADS
                ? track_of_thread(model, utid)
                : track_named(model, TRACK_SLICES, i == THREADS ? OWNER_PROCESS : OWNER_GLOBAL, upid, name);
        add_slices(&builder, track, start_ts, i == 1 ? slices / 2 : slices / 2 / (TRACKS - 1));
    }
    add_switches(&builder, start_ts, slices / 2);
    model_end_file(model);
    assert_int_equal(model_finish(model, NULL), WEFT_OK);
    model_destroy(model);
    return store;
}

weft_db *sample_connect(struct store *store, size_t flags) {
    weft_db *db;
    assert_int_equal(db_connect(store, flags, &db, NULL), WEFT_OK);
    return db;
}

int sample_close(void **state) {
    struct store *store = db_store(*state);
    weft_db_close(*state);
    store_destroy(store);
    return 0;
}

static weft_status read_rows(weft_query *query, struct answer *answer, weft_error *err) {
    weft_status status;
    bool has_row;
    answer->text.length = 0;
    while ((status = weft_query_step(query, &has_row, err)) == WEFT_OK && has_row) {
        for (int i = 0; i < weft_query_columns(query); i++) {
            const struct value value = db_value(query, i);
            const char *quote = value.type == VALUE_TEXT ? "'" : "";
            buffer_add_string(&answer->text, i ? "," : answer->text.length ? ";" : "");
            buffer_add_string(&answer->text, quote);
            cell_add_printable(&answer->text, value);
            buffer_add_string(&answer->text, quote);
        }
    }
    answer->ran_natively = db_ran_natively(query);
    return status;
}

void answer_query(weft_db *db, const char *sql, struct answer *answer) {
    weft_error err;
    answer->status = WEFT_OK;
    answer->ran_natively = false;
    while (answer->status == WEFT_OK && *db_skip_blanks(sql)) {
        weft_query *query;
        answer->status = weft_db_query(db, sql, &sql, &query, &err);
        if (answer->status == WEFT_OK)
            answer->status = read_rows(query, answer, &err);
        weft_query_close(query);
    }
    if (answer->status != WEFT_OK) {
        answer->text.length = 0;
        buffer_add_string(&answer->text, err.cause);
    }
}

static const char *expect(weft_db *db, const char *sql, bool succeeds) {
    struct answer answer = {0};
    answer_query(db, sql, &answer);
    const char *text = test_format("%s", buffer_string(&answer.text));
    buffer_free(&answer.text);
    if ((answer.status == WEFT_OK) != succeeds)
        fail_msg("%s\ngave: %.500s", sql, text);
    return text;
}

const char *sample_rows(weft_db *db, const char *sql) {
    return expect(db, sql, true);
}

const char *sample_failure(weft_db *db, const char *sql) {
    return expect(db, sql, false);
}
