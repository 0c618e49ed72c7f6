/* The queries that people run most, on 10 M slices. The unit is a bare scan of an ordinary in-memory SQLite
 * table of the same rows, and each answer is checked against that table or the generator. */
#include <inttypes.h>
#include <sqlite3.h>
#include <stdio.h>

#include "bench/support/generator.h"
#include "bench/support/harness.h"
#include "db/db.h"
#include "model/model.h"

#define SLICES 10000000
#define THREADS 8
#define WINDOW_NS 1000000
#define LARGE_SIZE 9000

struct loader {
    struct model *model;
    uint32_t tracks[THREADS];
    uint32_t size_key, path_key;
    int64_t slices, large_slices;
};

static void add_slice(void *context, const struct generated_slice *slice) {
    struct loader *loader = context;
    struct model *model = loader->model;
    const uint32_t category = model_string(model, text_of(slice->category));
    struct details details = {.label =
                                  model_label(model, category, model_string(model, text_of(slice->name)))};
    if (slice->path) {
        const struct arg args[] = {{loader->size_key, ARG_INT, slice->size},
                                   {loader->path_key, ARG_STRING, model_string(model, text_of(slice->path))}};
        details.args = model_arg_set(model, args, COUNT_OF(args));
        loader->large_slices += slice->size > LARGE_SIZE;
    }
    slice_complete(model, loader->tracks[slice->thread], slice->ts_ns, slice->dur_ns, details);
    loader->slices++;
}

static struct store *make_store(struct loader *loader) {
    struct store *store = store_create(0, NULL);
    struct model *model = loader->model = store ? model_create(store) : NULL;
    if (!model)
        bench_fail("out of memory");
    model_begin_file(model, "generated", "bench", 0);
    for (int i = 0; i < THREADS; i++) {
        char name[32];
        (void)snprintf(name, sizeof name, "worker-%d", i);
        const uint32_t utid = thread_of_pair(model, process_of_pid(model, GENERATOR_PID), GENERATOR_PID + i);
        thread_at(model, utid)->name = model_string(model, text_of(name));
        loader->tracks[i] = track_of_thread(model, utid);
    }
    loader->size_key = model_arg_key(model, model_string(model, TEXT("args.size")));
    loader->path_key = model_arg_key(model, model_string(model, TEXT("args.path")));
    generator_run(&(struct generator_options){.slices = bench_scaled(SLICES), .threads = THREADS},
                  &(struct generator_sink){.end = add_slice, .context = loader});
    model_end_file(model);
    weft_error err;
    if (model_finish(model, &err) != WEFT_OK)
        bench_fail("%s", err.cause);
    model_destroy(model);
    return store;
}

static sqlite3 *copy_to_sqlite(const struct store *store) {
    static const int columns[] = {SLICE_ID,   SLICE_TS,    SLICE_DUR,      SLICE_TRACK_ID,
                                  SLICE_NAME, SLICE_DEPTH, SLICE_PARENT_ID};
    sqlite3 *sqlite;
    sqlite3_stmt *insert;
    if (sqlite3_open(":memory:", &sqlite) != SQLITE_OK ||
        sqlite3_exec(
            sqlite,
            "create table slice(id integer primary key, ts, dur, track_id, name, depth, parent_id); begin",
            NULL, NULL, NULL) != SQLITE_OK ||
        sqlite3_prepare_v2(sqlite, "insert into slice values (?, ?, ?, ?, ?, ?, ?)", -1, &insert, NULL) !=
            SQLITE_OK)
        bench_fail("%s", sqlite3_errmsg(sqlite));
    for (uint32_t row = 0; row < store_rows(store, TABLE_SLICE); row++) {
        for (int i = 0; i < (int)COUNT_OF(columns); i++) {
            const struct value value = column_value(store_column(store, TABLE_SLICE, columns[i]), row);
            if (value.type == VALUE_TEXT)
                sqlite3_bind_text(insert, i + 1, value.text.data, (int)value.text.length, SQLITE_STATIC);
            else if (value.type == VALUE_INT)
                sqlite3_bind_int64(insert, i + 1, value.integer);
            else
                sqlite3_bind_null(insert, i + 1);
        }
        if (sqlite3_step(insert) != SQLITE_DONE || sqlite3_reset(insert) != SQLITE_OK)
            bench_fail("%s", sqlite3_errmsg(sqlite));
    }
    sqlite3_finalize(insert);
    sqlite3_exec(sqlite, "commit", NULL, NULL, NULL);
    return sqlite;
}

/* One of the two databases is set. */
struct run {
    weft_db *db;
    sqlite3 *sqlite;
    const char *sql;
    int64_t total; /* Of the last column. */
};

static void run_in_sqlite(void *context) {
    struct run *run = context;
    sqlite3_stmt *query;
    if (sqlite3_prepare_v2(run->sqlite, run->sql, -1, &query, NULL) != SQLITE_OK)
        bench_fail("%s", sqlite3_errmsg(run->sqlite));
    for (run->total = 0; sqlite3_step(query) == SQLITE_ROW;)
        run->total += sqlite3_column_int64(query, sqlite3_column_count(query) - 1);
    sqlite3_finalize(query);
}

static void run_in_weft(void *context) {
    struct run *run = context;
    weft_query *query;
    weft_error err;
    bool has_row;
    weft_status status = weft_db_query(run->db, run->sql, NULL, &query, &err);
    for (run->total = 0;
         status == WEFT_OK && (status = weft_query_step(query, &has_row, &err)) == WEFT_OK && has_row;)
        run->total += weft_query_int(query, weft_query_columns(query) - 1);
    if (status != WEFT_OK)
        bench_fail("%s: %s", run->sql, err.cause);
    weft_query_close(query);
}

static int64_t ask_sqlite(sqlite3 *sqlite, const char *sql) {
    struct run run = {.sqlite = sqlite, .sql = sql};
    run_in_sqlite(&run);
    return run.total;
}

struct contest {
    weft_db *native, *stepped;
    double scan_s;
};

/* A target of 0 only reports the figure. */
static void measure(const struct contest *contest, weft_db *db, const char *label, const char *sql,
                    int64_t total, double target) {
    struct run run = {.db = db, .sql = sql};
    const double seconds =
        bench_function(bench_runs(db == contest->native ? 5 : 1), run_in_weft, &run).wall_s;
    if (run.total != total)
        bench_fail("%s gave %" PRId64 ", not %" PRId64, sql, run.total, total);
    bench_figure(label, seconds * 1000, "ms");
    if (target > 0)
        bench_at_most(label, seconds / contest->scan_s, target, "scans");
}

static void measure_windows(const struct contest *contest, sqlite3 *sqlite, uint32_t track) {
    const struct store *store = db_store(contest->native);
    const struct rows rows = store_track_slices(store, track);
    const int64_t from = store_get(store, TABLE_SLICE, SLICE_TS, rows.first + (rows.end - rows.first) / 2);
    const char *format =
        "select count(*), sum(dur) from slice where track_id = %u and ts < %" PRId64 " and %s >= %" PRId64;
    char sql[256];
    (void)snprintf(sql, sizeof sql, format, track, from + WINDOW_NS, "ts", from);
    measure(contest, contest->native, "slices that begin in 1 ms", sql, ask_sqlite(sqlite, sql), 0.001);
    (void)snprintf(sql, sizeof sql, format, track, from + WINDOW_NS, "ts + dur", from);
    const int64_t total = ask_sqlite(sqlite, sql);
    (void)snprintf(sql, sizeof sql, format, track, from + WINDOW_NS, "end_ts", from);
    measure(contest, contest->native, "slices that overlap 1 ms", sql, total, 0.001);
}

int main(void) {
    static const char by_name[] = "select name, count(*), sum(dur) from slice group by name order by 3 desc";
    static const char join[] =
        "select t.name, count(*), sum(s.dur) from slice s join thread_track tt on s.track_id = tt.id "
        "join thread t using (utid) group by t.name";
    static const char slowest[] = "select id, name, dur from slice order by dur desc limit 10";
    struct loader loader = {0};
    struct store *store = make_store(&loader);
    sqlite3 *sqlite = copy_to_sqlite(store);
    struct run scan = {.sqlite = sqlite, .sql = "select sum(dur) from slice"};
    struct contest contest = {.scan_s = bench_function(bench_runs(3), run_in_sqlite, &scan).wall_s};
    if (db_connect(store, 0, &contest.native, NULL) != WEFT_OK ||
        db_connect(store, WEFT_DB_NO_FAST_PATH, &contest.stepped, NULL) != WEFT_OK)
        bench_fail("out of memory");
    weft_db *db = contest.native;

    bench_title("Queries on %" PRId64 " slices", loader.slices);
    bench_figure("a scan of a SQLite table", contest.scan_s * 1000, "ms");
    measure(&contest, db, "count", "select count(*) from slice", loader.slices, 0.25);
    measure(&contest, db, "GROUP BY name", by_name, scan.total, 0.25);
    measure(&contest, db, "argument filter",
            "select count(*) from slice where extract_arg(arg_set_id, 'args.size') > 9000",
            loader.large_slices, 0.25);
    measure(&contest, db, "self time by name",
            "select name, sum(self_dur) from slice group by name order by 2 desc",
            ask_sqlite(sqlite, "select sum(dur) from slice where depth = 0"), 0.25);
    measure(&contest, db, "totals by thread",
            "select thread_name, count(*), sum(dur) from thread_slice group by thread_name", scan.total,
            0.25);
    measure_windows(&contest, sqlite, loader.tracks[THREADS / 2]);
    measure(&contest, db, "three-table join", join, scan.total, 1.75);
    measure(&contest, db, "the ten slowest", slowest, ask_sqlite(sqlite, slowest), 0);
    measure(&contest, contest.stepped, "three-table join, row by row", join, scan.total, 1.75);
    measure(&contest, contest.stepped, "GROUP BY name, row by row", by_name, scan.total, 0);

    weft_db_close(contest.native);
    weft_db_close(contest.stepped);
    sqlite3_close(sqlite);
    store_destroy(store);
    return bench_finish();
}
