/* See inspect.h. Nothing here allocates through base/mem.h, so every injected failure falls in Weft. */
#include "support/inspect.h"

#include <weft/arrow.h>

#include "db/db.h"
#include "db/save.h"
#include "export/export.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static const char *const queries[] = {
    "select * from slice_summary",
    "select name, count(*), sum(dur), max(self_dur) from slice group by name",
    "select thread_name, process_name, extract_arg(arg_set_id, 'args.url') from thread_slice order by ts",
    "select count(*) from slice where name = 'serve' and ts > 0",
    "select count(*) from (select id from slice limit 9) s, descendant_slice(s.id), following_flow(s.id)",
    "select * from stack_summary",
    "select w.* from (select id from slice limit 4) s, why(s.id) w",
    "select * from slice_state",
    "select * from args",
    "select * from function_summary",
    "select * from task",
    "select *, callsite_stack(callsite_id) from perf_sample",
    "select * from function_summary",
    "select c.*, t.name from counter c join counter_track t on t.id = c.track_id",
    "select state, count(*) from thread_state join thread using (utid) group by state",
};

static void mix(uint64_t *digest, uint64_t value) {
    *digest = (*digest ^ value) * 0x9e3779b97f4a7c15U + 1;
}

static void mix_value(uint64_t *digest, struct value value) {
    mix(digest, value.type);
    if (value.type == VALUE_INT)
        mix(digest, (uint64_t)value.integer);
    else if (value.type == VALUE_REAL)
        mix(digest, (uint64_t)cell_of_real(value.real));
    for (size_t i = 0; value.type == VALUE_TEXT && i < value.text.length; i++)
        mix(digest, (unsigned char)value.text.data[i]);
}

static void read_tables(const struct store *store, struct inspection *result) {
    for (const struct table *table = store->tables; table < store->tables + TABLE_COUNT; table++) {
        if (table->spec->derived || table == &store->tables[TABLE_STATS] ||
            table == &store->tables[TABLE_STRING])
            continue;
        for (int column = 0; column < table->spec->column_count; column++)
            for (uint32_t row = 0; row < table->rows; row++)
                mix_value(&result->digest, column_value(&table->columns[column], row));
    }
    result->samples = store_rows(store, TABLE_SAMPLE);
    result->slices = store_rows(store, TABLE_SLICE);
    for (uint32_t row = 0; row < store_rows(store, TABLE_STATS); row++)
        result->reports_loss |=
            store_get(store, TABLE_STATS, STATS_VALUE, row) != 0 &&
            !text_equal(store_text(store, TABLE_STATS, STATS_SEVERITY, row), text_of("info"));
}

static int64_t slice_cell(const struct store *store, int column, uint32_t row) {
    return store_get(store, TABLE_SLICE, column, row);
}

static const char *check_slice(const struct store *store, uint32_t row) {
    const int64_t ts = slice_cell(store, SLICE_TS, row), end_ts = slice_cell(store, SLICE_END_TS, row);
    const int64_t self_dur = slice_cell(store, SLICE_SELF_DUR, row);
    if (ts < store_start_ts(store) || end_ts < ts || end_ts > store_end_ts(store))
        return "a slice lies within the trace";
    if (self_dur < 0 || (uint64_t)self_dur > (uint64_t)end_ts - (uint64_t)ts)
        return "self time is part of the duration";
    const uint32_t parent = cell_to_row(slice_cell(store, SLICE_PARENT_ID, row));
    if (parent == NO_ROW)
        return slice_cell(store, SLICE_DEPTH, row) == 0 ? NULL : "a slice without a parent has depth 0";
    if (parent >= row || slice_cell(store, SLICE_TRACK_ID, parent) != slice_cell(store, SLICE_TRACK_ID, row))
        return "a parent comes earlier on the same track";
    if (slice_cell(store, SLICE_DEPTH, parent) + 1 != slice_cell(store, SLICE_DEPTH, row))
        return "a child is one deeper than its parent";
    if (slice_cell(store, SLICE_TS, parent) > ts || slice_cell(store, SLICE_END_TS, parent) < end_ts)
        return "a child lies within its parent";
    return NULL;
}

static weft_status run_query(weft_db *db, const char *sql, struct inspection *result) {
    weft_query *query = NULL;
    weft_status status = weft_db_query(db, sql, NULL, &query, &result->err);
    for (bool has_row = true; status == WEFT_OK && has_row;) {
        status = weft_query_step(query, &has_row, &result->err);
        for (int column = 0; status == WEFT_OK && has_row && column < weft_query_columns(query); column++)
            mix_value(&result->digest, db_value(query, column));
    }
    weft_query_close(query);
    return status;
}

static weft_status read_as_arrow(weft_db *db, struct inspection *result) {
    weft_query *query = NULL;
    struct ArrowArrayStream stream = {0};
    weft_status status =
        weft_db_query(db, "select key, int_value, coalesce(string_value, real_value) from args", NULL, &query,
                      &result->err);
    if (status == WEFT_OK)
        status = weft_query_arrow(query, &stream, &result->err);
    weft_query_close(query);
    struct ArrowSchema schema = {0};
    struct ArrowArray batch = {0};
    if (status == WEFT_OK &&
        (stream.get_schema(&stream, &schema) != 0 || stream.get_next(&stream, &batch) != 0))
        status = error_nomem(&result->err);
    if (schema.release)
        schema.release(&schema);
    if (batch.release)
        batch.release(&batch);
    if (stream.release)
        stream.release(&stream);
    return status;
}

static weft_status run_queries(struct store *store, struct inspection *result) {
    weft_db *db = NULL;
    weft_status status = db_connect(store, 0, &db, &result->err);
    for (size_t i = 0; i < COUNT_OF(queries) && status == WEFT_OK; i++)
        status = run_query(db, queries[i], result);
    if (status == WEFT_OK)
        status = read_as_arrow(db, result);
    weft_db_close(db);
    return status;
}

static weft_status run_writers(struct store *store, struct inspection *result) {
    static const enum export_format formats[] = {EXPORT_JSON, EXPORT_PERFETTO, EXPORT_FXT, EXPORT_FOLDED,
                                                 EXPORT_PPROF};
    weft_status status = WEFT_OK;
    for (size_t i = 0; i < COUNT_OF(formats) && status == WEFT_OK; i++) {
        struct export_losses losses = {0};
        if (formats[i] != EXPORT_PPROF || store_rows(store, TABLE_SAMPLE))
            status = export_trace(store, (struct export_options){.format = formats[i]}, "/dev/null", &losses,
                                  &result->err);
    }
    return status == WEFT_OK ? db_save(store, STORE_KEPT, "/dev/null", TEXT(""), &result->err) : status;
}

/* The path of a file with these bytes. It is the same path each time, since tables hold the name. */
static const char *as_file(const void *bytes, size_t length) {
    static int file = -1;
    static char path[32];
    if (file < 0) {
        file = memfd_create("trace", MFD_CLOEXEC);
        snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    }
    if (ftruncate(file, (off_t)length) != 0 || pwrite(file, bytes, length, 0) != (ssize_t)length) {
        perror("writing a trace to memory");
        abort();
    }
    return path;
}

/* A fuzzer's build ignores checksums, so there a store file may hold any rows. It still must not crash. */
static bool rows_are_vouched_for(const struct store *store) {
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
    return !store->mapping;
#else
    (void)store;
    return true;
#endif
}

struct inspection inspect_trace(const void *bytes, size_t length, enum inspect_reach reach) {
    const char *path = as_file(bytes, length);
    const weft_db_opts options = {.size = sizeof options, .flags = WEFT_DB_NO_CACHE};
    struct inspection result = {0};
    struct store *store = NULL;
    result.status = db_load(&path, 1, &options, &store, &result.err);
    if (result.status != WEFT_OK && !result.err.file[0])
        result.broken = "a failure to read names the file";
    if (result.status == WEFT_OK) {
        read_tables(store, &result);
        result.status = store_check(store, &result.err);
    }
    const uint32_t checked = result.status == WEFT_OK && rows_are_vouched_for(store) ? result.slices : 0;
    for (uint32_t row = 0; !result.broken && row < checked; row++)
        result.broken = check_slice(store, row);
    if (result.status == WEFT_OK && reach == INSPECT_EVERYTHING)
        result.status = run_queries(store, &result);
    if (result.status == WEFT_OK && reach == INSPECT_EVERYTHING)
        result.status = run_writers(store, &result);
    if (result.status != WEFT_OK && !result.err.cause[0])
        result.broken = "a failure has a cause";
    store_destroy(store);
    return result;
}
