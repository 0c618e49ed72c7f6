/* Runs a writer, and counts the losses that several formats share. */
#include "export/export.h"

#include "analysis/samples.h"
#include "export/job.h"

const char *loss_description(enum export_loss loss) {
    static const char *const descriptions[] = {
#define LOSS(name, description) description,
#include "export/losses.def"
#undef LOSS
    };
    return descriptions[loss];
}

void job_avoid_negative_times(struct export_job *job) {
    if (store_start_ts(job->store) < 0 && store_start_ts(job->store) != CELL_NULL) {
        job->shift_ns = -store_start_ts(job->store);
        job_lose(job, LOSS_time_shift, (uint64_t)job->shift_ns);
    }
}

void job_lose_cells(const struct export_job *job, enum export_loss loss, enum table_id table, int column) {
    const struct column *cells = store_column(job->store, table, column);
    uint64_t count = 0;
    for (uint32_t row = 0; row < cells->rows; row++) {
        if (row % CHUNK_ROWS == 0 && cells->chunks &&
            column_chunk(cells, row >> CHUNK_SHIFT)->max == CELL_NULL)
            row += MIN(CHUNK_ROWS, cells->rows - row) - 1;
        else
            count += column_get(cells, row) != CELL_NULL;
    }
    job_lose(job, loss, count);
}

static int64_t last_event_ts(const struct store *store, uint32_t track) {
    const struct rows rows = track_rows(store, track);
    if (rows.first == rows.end)
        return INT64_MIN;
    if (track_is_counter(store, track))
        return store_get(store, TABLE_COUNTER, COUNTER_TS, rows.end - 1);
    int64_t last = INT64_MIN;
    for (uint32_t row = rows.end - 1; row != NO_ROW; row = slice_parent(store, row)) {
        const bool ended = store_get(store, TABLE_SLICE, SLICE_DUR, row) >= 0;
        last = MAX(last, store_get(store, TABLE_SLICE, ended ? SLICE_END_TS : SLICE_TS, row));
    }
    return last;
}

static void lose_trace_end(const struct export_job *job, uint64_t unfinished) {
    int64_t last = INT64_MIN;
    for (uint32_t track = 0; track < store_rows(job->store, TABLE_TRACK); track++)
        last = MAX(last, last_event_ts(job->store, track));
    if (last < store_end_ts(job->store))
        job_lose(job, LOSS_trace_end, unfinished);
}

void job_lose_details(const struct export_job *job) {
    const struct store *store = job->store;
    job_lose_cells(job, LOSS_source, TABLE_LABEL, LABEL_SOURCE_FILE);
    job_lose_cells(job, LOSS_origin_stack, TABLE_LABEL, LABEL_CALLSITE_ID);
    job_lose_cells(job, LOSS_track_parent, TABLE_TRACK, TRACK_PARENT_ID);
    job_lose_cells(job, LOSS_parent_process, TABLE_PROCESS, PROCESS_PARENT_UPID);
    job_lose(job, LOSS_clock, store_get(store, TABLE_FILE, FILE_CLOCK, 0) != CELL_NULL);
    lose_trace_end(job, (uint64_t)store_stat(store, "slice_unfinished"));
}

void *job_alloc_rows(const struct export_job *job, enum table_id table, size_t item_bytes) {
    return space_alloc(job->store->space, ((size_t)store_rows(job->store, table) + 1) * item_bytes);
}

void job_free_rows(const struct export_job *job, enum table_id table, void *items, size_t item_bytes) {
    if (items)
        space_free(job->store->space, items, ((size_t)store_rows(job->store, table) + 1) * item_bytes);
}

weft_status export_trace(const struct store *store, struct export_options options, const char *path,
                         struct export_losses *losses, weft_error *err) {
    static const struct {
        bool (*write)(struct export_job *job);
        enum table_export carries;
    } formats[] = {
        [EXPORT_JSON] = {export_json, IN_JSON},    [EXPORT_PERFETTO] = {export_perfetto, IN_PERFETTO},
        [EXPORT_FXT] = {export_fxt, IN_FXT},       [EXPORT_FOLDED] = {export_folded, IN_FOLDED},
        [EXPORT_PPROF] = {export_pprof, IN_PPROF},
    };
    const enum export_format format = options.format;
    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        if (schema_table(table)->holds_events && !(schema_table(table)->exports & formats[format].carries))
            losses->rows[table] = store_rows(store, table);
    struct export_job job = {.store = store, .losses = losses, .kind = options.kind};
    if (formats[format].carries & IN_TIMELINES) {
        job_lose_cells(&job, LOSS_counter_args, TABLE_COUNTER, COUNTER_ARG_SET_ID);
        job_lose_cells(&job, LOSS_cmdline, TABLE_PROCESS, PROCESS_CMDLINE);
        job_lose_cells(&job, LOSS_exit_status, TABLE_PROCESS, PROCESS_EXIT_STATUS);
    }
    weft_status status = store_check_all(store, err);
    if (status == WEFT_OK && options.kind.data)
        status = samples_require_kind(store, options.kind, err);
    if (status == WEFT_OK && format == EXPORT_PPROF && !store_rows(store, TABLE_SAMPLE))
        status =
            error_set(err, WEFT_ERR_ARG, NULL, -1,
                      "pprof holds only samples, and the trace has none; --to folded sums up its slices");
    enum compression compression = compression_of_path(path, NULL);
    if (format == EXPORT_PPROF && compression == COMPRESSION_NONE) /* The format asks for it. */
        compression = COMPRESSION_GZIP;
    if (status == WEFT_OK)
        status = output_open_as(path, compression, &job.output, err);
    if (status == WEFT_OK)
        status = formats[format].write(&job) ? store_check(store, err) : space_error(store->space, err);
    if (status == WEFT_OK)
        return output_commit(job.output, err);
    output_abort(job.output);
    return status;
}
