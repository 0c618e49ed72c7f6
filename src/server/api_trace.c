/* api/trace: all that the page needs to lay a trace out. Each list is indexed by its table's id, and NULL
 * cells are left out. */
#include "analysis/lod/busy.h"
#include "analysis/lod/lod.h"
#include "server/api.h"
#include "server/gpu_gaps.h"

struct listed_column {
    const char *name;
    int column;
    bool exact; /* It may not fit a JavaScript number. */
};

static const struct listed_column file_fields[] = {
    {"name", FILE_NAME, false}, {"end", FILE_END_TS, true}, {0}};
static const struct listed_column process_fields[] = {{"pid", PROCESS_PID, true},
                                                      {"name", PROCESS_NAME, false},
                                                      {"file", PROCESS_FILE_ID, false},
                                                      {"parent", PROCESS_PARENT_UPID, false},
                                                      {"start", PROCESS_START_TS, true},
                                                      {"end", PROCESS_END_TS, true},
                                                      {"labels", PROCESS_LABELS, false},
                                                      {"cmdline", PROCESS_CMDLINE, false},
                                                      {"exitStatus", PROCESS_EXIT_STATUS, false},
                                                      {0}};
static const struct listed_column thread_fields[] = {{"tid", THREAD_TID, true},
                                                     {"name", THREAD_NAME, false},
                                                     {"upid", THREAD_UPID, false},
                                                     {"states", THREAD_STATE_COUNT, false},
                                                     {"file", THREAD_FILE_ID, false},
                                                     {"start", THREAD_START_TS, true},
                                                     {"end", THREAD_END_TS, true},
                                                     {"historyStart", THREAD_HISTORY_START_TS, true},
                                                     {0}};
static const struct listed_column cpu_fields[] = {
    {"cpu", CPU_CPU, false}, {"file", CPU_FILE_ID, false}, {"rows", CPU_ROW_COUNT, false}, {0}};
static const struct listed_column track_fields[] = {{"name", TRACK_NAME, false},
                                                    {"kind", TRACK_KIND, false},
                                                    {"parent", TRACK_PARENT_ID, false},
                                                    {"utid", TRACK_UTID, false},
                                                    {"upid", TRACK_UPID, false},
                                                    {"cpu", TRACK_CPU, false},
                                                    {"unit", TRACK_UNIT, false},
                                                    {"file", TRACK_FILE_ID, false},
                                                    {"overflowOf", TRACK_OVERFLOW_OF, false},
                                                    {"rows", TRACK_ROW_COUNT, false},
                                                    {"maxDepth", TRACK_MAX_DEPTH, false},
                                                    {0}};
static const struct listed_column sample_series_fields[] = {{"kind", SAMPLE_SERIES_KIND, false},
                                                            {"unit", SAMPLE_SERIES_UNIT, false},
                                                            {"utid", SAMPLE_SERIES_UTID, false},
                                                            {"file", SAMPLE_SERIES_FILE_ID, false},
                                                            {"first", SAMPLE_SERIES_FIRST_ROW, false},
                                                            {"rows", SAMPLE_SERIES_ROW_COUNT, false},
                                                            {0}};
static const struct listed_column stats_fields[] = {
    {"name", STATS_NAME, false},         {"value", STATS_VALUE, false},
    {"severity", STATS_SEVERITY, false}, {"description", STATS_DESCRIPTION, false},
    {"message", STATS_MESSAGE, false},   {0}};

static void add_table(const struct store *store, const char *name, enum table_id table,
                      const struct listed_column *fields, struct buffer *out) {
    json_put_open(out, name, '[');
    for (uint32_t row = 0; row < store_rows(store, table); row++) {
        json_put_open(out, NULL, '{');
        for (const struct listed_column *field = fields; field->name; field++) {
            const struct column *column = store_column(store, table, field->column);
            if (column_get(column, row) == CELL_NULL)
                continue;
            if (column->spec->type == COLUMN_TEXT)
                json_put_text(out, field->name, column_text(column, row));
            else
                (field->exact ? json_put_exact : json_put_int)(out, field->name, column_get(column, row));
        }
        json_put_close(out, '}');
    }
    json_put_close(out, ']');
}

static void add_overview(const struct store *store, struct buffer *out) {
    int64_t counts[LOD_OVERVIEW_PARTS];
    lod_overview(store, counts);
    json_put_open(out, "overview", '[');
    for (size_t part = 0; part < LOD_OVERVIEW_PARTS; part++)
        json_put_int(out, NULL, counts[part]);
    json_put_close(out, ']');
}

/* For each kind, by name, the series that have rows: each as [id, rows, lanes, first row]. */
static void add_series(const struct store *store, struct buffer *out) {
    json_put_open(out, "series", '{');
    for (size_t number = 0; lod_kind_numbered(number); number++) {
        const struct lod_kind *kind = lod_kind_numbered(number);
        json_put_open(out, kind->name, '[');
        for (uint32_t id = 0; id < store_rows(store, kind->owner); id++) {
            const struct rows rows = lod_series_rows(store, (struct lod_series){kind, id});
            if (rows.first == rows.end)
                continue;
            json_put_open(out, NULL, '[');
            json_put_int(out, NULL, id);
            json_put_int(out, NULL, rows.end - rows.first);
            json_put_int(out, NULL, kind->lanes ? MAX(kind->lanes(store, id), 1U) : 1);
            json_put_int(out, NULL, rows.first);
            json_put_close(out, ']');
        }
        json_put_close(out, ']');
    }
    json_put_close(out, '}');
}

/* Once a ring has wrapped, CPUs, states and samples are known only from the first of them that it still has.
 */
static void add_history_start(const struct store *store, struct buffer *out) {
    static const char *const names[] = {"sched", "thread_state", "sample"};
    int64_t first_ts = INT64_MAX;
    for (size_t i = 0; i < COUNT_OF(names) && store_stat(store, "ring_overwritten_blocks"); i++) {
        const struct lod_kind *kind = lod_kind_named(text_of(names[i]));
        for (uint32_t id = 0; id < store_rows(store, kind->owner); id++) {
            const struct rows rows = lod_series_rows(store, (struct lod_series){kind, id});
            if (rows.first < rows.end)
                first_ts = MIN(first_ts, store_get(store, kind->columns.table, kind->columns.ts, rows.first));
        }
    }
    if (first_ts < INT64_MAX)
        json_put_exact(out, "historyStart", first_ts);
}

weft_status api_trace(const struct api_request *request, struct buffer *out, weft_error *err) {
    const struct store *store = request->store;
    const weft_status status = lod_index(request->store, err);
    if (status != WEFT_OK)
        return status;
    json_put_open(out, NULL, '{');
    json_put_exact(out, "start", store_start_ts(store));
    json_put_exact(out, "end", store_end_ts(store));
    json_put_int(out, "slices", store_rows(store, TABLE_SLICE));
    json_put_int(out, "flows", store_rows(store, TABLE_FLOW));
    json_put_int(out, "samples", store_rows(store, TABLE_SAMPLE));
    struct interval busy;
    if (lod_find_busy_part(store, &busy)) {
        json_put_open(out, "busy", '{');
        json_put_exact(out, "begin", busy.ts);
        json_put_exact(out, "end", busy.end_ts);
        json_put_close(out, '}');
    }
    add_history_start(store, out);
    gpu_gaps_put(store, out);
    add_overview(store, out);
    add_series(store, out);
    add_table(store, "files", TABLE_FILE, file_fields, out);
    add_table(store, "processes", TABLE_PROCESS, process_fields, out);
    add_table(store, "threads", TABLE_THREAD, thread_fields, out);
    add_table(store, "cpus", TABLE_CPU, cpu_fields, out);
    add_table(store, "tracks", TABLE_TRACK, track_fields, out);
    add_table(store, "sampleSeries", TABLE_SAMPLE_SERIES, sample_series_fields, out);
    add_table(store, "stats", TABLE_STATS, stats_fields, out);
    json_put_close(out, '}');
    return WEFT_OK;
}
