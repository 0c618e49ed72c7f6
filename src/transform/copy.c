/* Copies a store file by file. Slices, counters, flows and samples go through the model's trackers, which
 * work out nesting, self times and each sample's slice afresh. copy_rows.c does the plain tables. */
#include "transform/copy.h"

#include "model/profile/profile.h"
#include "transform/copy_ids.h"
#include "transform/copy_rows.h"

static bool in_file(const struct store_copy *copy, enum table_id table, int column, uint32_t row) {
    return copy_cell(copy, table, column, row) == copy->file;
}

static int64_t clipped(const struct store_copy *copy, int64_t ts) {
    const struct slice_filter *filter = &copy->cut.filter;
    return filter->has_window && copy->cut.clip ? MIN(MAX(ts, filter->start_ts), filter->end_ts) : ts;
}

/* ---- Events ---- */

/* A chosen thread keeps its name even if none of its events is kept. */
static void copy_owners(struct store_copy *copy) {
    const struct store *source = copy->source;
    const struct slice_filter *filter = &copy->cut.filter;
    for (uint32_t upid = 0;
         !filter->processes && !filter->threads && upid < store_rows(source, TABLE_PROCESS); upid++)
        if (in_file(copy, TABLE_PROCESS, PROCESS_FILE_ID, upid))
            copy_process(copy, upid);
    for (uint32_t utid = 0; utid < store_rows(source, TABLE_THREAD); utid++)
        if (in_file(copy, TABLE_THREAD, THREAD_FILE_ID, utid) && filter_keeps_thread(source, filter, utid))
            copy_thread(copy, utid);
}

static uint32_t copy_extra(struct store_copy *copy, uint32_t row, bool trimmed) {
    const int64_t thread_ts = trimmed ? CELL_NULL : copy_cell(copy, TABLE_SLICE, SLICE_THREAD_TS, row);
    const int64_t thread_dur = trimmed ? CELL_NULL : copy_cell(copy, TABLE_SLICE, SLICE_THREAD_DUR, row);
    const bool has_flow = copy->flow_slices.count && map_get(&copy->flow_slices, row, 0) != MAP_ABSENT;
    if (!has_flow && thread_ts == CELL_NULL && thread_dur == CELL_NULL)
        return EXTRA_NONE;
    const uint32_t extra = model_thread_time(copy->model, thread_ts, thread_dur);
    if (has_flow)
        model_require(copy->model, map_put(&copy->flow_slices, row, 0, extra));
    return extra;
}

static bool ends_early(const struct store *store, uint32_t track) {
    return store_file_end_ts(store, store_get_row(store, TABLE_TRACK, TRACK_FILE_ID, track)) <
           store_end_ts(store);
}

uint32_t cut_count_ended_with_files(const struct store *store) {
    uint32_t count = 0;
    for (uint32_t track = 0; track < store_rows(store, TABLE_TRACK); track++) {
        const struct rows rows = store_track_slices(store, track);
        /* Whatever never ended is the last slice of its track, or around that one. */
        uint32_t row = rows.first < rows.end && ends_early(store, track) ? rows.end - 1 : NO_ROW;
        for (; row != NO_ROW; row = slice_parent(store, row))
            count += store_get(store, TABLE_SLICE, SLICE_DUR, row) < 0;
    }
    return count;
}

static void copy_slices(struct store_copy *copy, uint32_t track) {
    const struct store *source = copy->source;
    const struct slice_filter *filter = &copy->cut.filter;
    const struct rows rows = store_track_slices(source, track);
    const uint32_t base = MIN(store_get_row(source, TABLE_TRACK, TRACK_OVERFLOW_OF, track), track);
    uint32_t target = NO_ROW;
    for (uint32_t row = rows.first; row < rows.end && model_ok(copy->model); row++) {
        const int64_t true_ts = copy_cell(copy, TABLE_SLICE, SLICE_TS, row);
        const int64_t true_dur = copy_cell(copy, TABLE_SLICE, SLICE_DUR, row);
        int64_t ts = true_ts;
        int64_t dur = true_dur < 0 && copy->cut.end_with_files && ends_early(source, track)
                          ? interval_length(slice_interval(source, row))
                          : true_dur;
        if (filter->has_window && ts >= filter->end_ts)
            break;
        if (!copy_keeps_span(copy, &ts, &dur) ||
            (filter->categories &&
             !filter_keeps_category(filter, store_text(source, TABLE_SLICE, SLICE_CATEGORY, row))))
            continue;
        if (target == NO_ROW)
            target = copy_track(copy, base);
        struct details details = {.label = copy_label(copy, copy_cell(copy, TABLE_SLICE, SLICE_LABEL, row))};
        details.args = copy_arg_set(copy, copy_cell(copy, TABLE_SLICE, SLICE_ARG_SET_ID, row));
        details.extra = copy_extra(copy, row, ts != true_ts || dur != true_dur);
        slice_complete(copy->model, target, own_time(copy, ts), dur, details);
    }
}

static void copy_counter(struct store_copy *copy, uint32_t track) {
    const struct slice_filter *filter = &copy->cut.filter;
    const struct column *times = store_column(copy->source, TABLE_COUNTER, COUNTER_TS);
    struct rows rows = store_track_counter_rows(copy->source, track);
    if (filter->has_window) {
        if (store_track_end_ts(copy->source, track) < filter->start_ts)
            return;
        rows.end = column_lower_bound(times, rows.first, rows.end, filter->end_ts);
        const uint32_t inside = column_lower_bound(times, rows.first, rows.end, filter->start_ts);
        const bool begins_on_value = inside < rows.end && column_get(times, inside) == filter->start_ts;
        rows.first = inside - (inside > rows.first && !begins_on_value);
    }
    const uint32_t target = rows.first < rows.end ? copy_track(copy, track) : NO_ROW;
    for (uint32_t row = rows.first; row < rows.end; row++) {
        const int64_t ts = own_time(copy, clipped(copy, column_get(times, row)));
        const int64_t bits = copy_cell(copy, TABLE_COUNTER, COUNTER_BITS, row);
        counter_add(copy->model, target, ts, bits, copy_cell(copy, TABLE_COUNTER, COUNTER_IS_INT, row),
                    copy_arg_set(copy, copy_cell(copy, TABLE_COUNTER, COUNTER_ARG_SET_ID, row)));
    }
}

static void copy_flows(struct store_copy *copy) {
    const struct store *source = copy->source;
    for (uint32_t flow = 0; flow < store_rows(source, TABLE_FLOW); flow++) {
        const uint32_t slice = store_get_row(source, TABLE_FLOW, FLOW_SLICE_OUT, flow);
        const uint32_t out = map_get(&copy->flow_slices, slice, 0);
        const uint32_t in =
            map_get(&copy->flow_slices, store_get_row(source, TABLE_FLOW, FLOW_SLICE_IN, flow), 0);
        if (out == EXTRA_NONE || in == EXTRA_NONE || !in_file(copy, TABLE_SLICE, SLICE_FILE_ID, slice))
            continue;
        const uint32_t label = copy_label(copy, copy_cell(copy, TABLE_FLOW, FLOW_LABEL, flow));
        flow_add_to_extra(copy->model, FLOW_BEGIN, flow, label, out,
                          own_time(copy, clipped(copy, copy_cell(copy, TABLE_FLOW, FLOW_OUT_TS, flow))));
        flow_add_to_extra(copy->model, FLOW_END, flow, label, in,
                          own_time(copy, clipped(copy, copy_cell(copy, TABLE_FLOW, FLOW_IN_TS, flow))));
    }
}

/* A wait lasts for its weight, and any other sample is a moment. One without a time is in no window. */
static void copy_samples(struct store_copy *copy, uint32_t series) {
    const struct store *source = copy->source;
    const uint32_t utid = store_get_row(source, TABLE_SAMPLE_SERIES, SAMPLE_SERIES_UTID, series);
    if (!filter_keeps_thread(source, &copy->cut.filter, utid))
        return;
    const bool lasts = store_series_lasts(source, series);
    const struct rows rows = store_series_samples(source, series);
    uint32_t type = NO_ROW;
    for (uint32_t row = rows.first; row < rows.end && model_ok(copy->model); row++) {
        struct profile_sample sample = {.ts = copy_cell(copy, TABLE_SAMPLE, SAMPLE_TS, row),
                                        .weight = copy_cell(copy, TABLE_SAMPLE, SAMPLE_WEIGHT, row),
                                        .cpu = store_get_row(source, TABLE_SAMPLE, SAMPLE_CPU, row)};
        int64_t no_time = 0;
        if (!copy_keeps_span(copy, &sample.ts, lasts && sample.weight > 0 ? &sample.weight : &no_time))
            continue;
        if (type == NO_ROW) {
            const uint32_t kind = copy_string(copy, copy_cell(copy, TABLE_SAMPLE, SAMPLE_KIND, row));
            type = profile_sample_type(copy->model, kind,
                                       copy_string(copy, copy_cell(copy, TABLE_SAMPLE, SAMPLE_UNIT, row)));
        }
        sample.type = type;
        sample.ts = own_time(copy, sample.ts);
        sample.utid = copy_thread(copy, utid);
        sample.callsite = copy_callsite(copy, copy_cell(copy, TABLE_SAMPLE, SAMPLE_CALLSITE_ID, row));
        sample.args = copy_arg_set(copy, copy_cell(copy, TABLE_SAMPLE, SAMPLE_ARG_SET_ID, row));
        profile_add_sample(copy->model, &sample);
    }
}

/* ---- Files ---- */

static void copy_description(struct store_copy *copy) {
    const struct store *source = copy->source;
    struct model *model = copy->model;
    model_set_clock(model, trace_clock_named(store_text(source, TABLE_FILE, FILE_CLOCK, copy->file)));
    for (uint32_t row = 0; row < store_rows(source, TABLE_CLOCK_SYNC); row++)
        if (in_file(copy, TABLE_CLOCK_SYNC, CLOCK_SYNC_FILE_ID, row))
            model_sync_clock(model,
                             trace_clock_named(store_text(source, TABLE_CLOCK_SYNC, CLOCK_SYNC_CLOCK, row)),
                             copy_cell(copy, TABLE_CLOCK_SYNC, CLOCK_SYNC_VALUE, row),
                             own_time(copy, copy_cell(copy, TABLE_CLOCK_SYNC, CLOCK_SYNC_TS, row)));
    /* A file's bounds may lie beyond its events, as when it was stopped during a hang. */
    const struct slice_filter *filter = &copy->cut.filter;
    int64_t start_ts = store_file_start_ts(source, copy->file),
            end_ts = store_file_end_ts(source, copy->file);
    if (filter->has_window) {
        start_ts = MAX(start_ts, filter->start_ts);
        end_ts = MIN(end_ts, filter->end_ts);
    }
    if (start_ts < end_ts) {
        model_reach(model, own_time(copy, start_ts));
        model_reach(model, own_time(copy, end_ts));
    }
}

/* Returns how far the file's times moved. `move_ns` is a wish for the first file, and binds the others. */
static int64_t copy_file(struct store_copy *copy, int64_t move_ns) {
    const struct store *source = copy->source;
    struct model *model = copy->model;
    copy->shift_ns = copy_cell(copy, TABLE_FILE, FILE_SHIFT_NS, copy->file);
    model_begin_file(model, store_text(source, TABLE_FILE, FILE_NAME, copy->file).data,
                     store_text(source, TABLE_FILE, FILE_FORMAT, copy->file).data,
                     time_add(copy->shift_ns, move_ns));
    if (!model_ok(model))
        return 0;
    vec_last(&model->files)->pinned = copy->file > 0;
    copy_description(copy);
    copy_owners(copy);
    for (uint32_t track = 0; track < store_rows(source, TABLE_TRACK); track++) {
        if (!in_file(copy, TABLE_TRACK, TRACK_FILE_ID, track) ||
            !filter_keeps_owner(source, &copy->cut.filter, track))
            continue;
        if (copy_cell(copy, TABLE_TRACK, TRACK_KIND, track) == TRACK_COUNTER)
            copy_counter(copy, track);
        else
            copy_slices(copy, track);
    }
    copy_flows(copy);
    for (uint32_t series = 0; series < store_rows(source, TABLE_SAMPLE_SERIES); series++)
        if (in_file(copy, TABLE_SAMPLE_SERIES, SAMPLE_SERIES_FILE_ID, series))
            copy_samples(copy, series);
    model_end_file(model);
    move_ns = own_time(copy, vec_last(&model->files)->shift_ns);
    if (model_ok(model))
        copy_file_rows(copy, move_ns);
    return move_ns;
}

/* The model counts again what it finds in the slices themselves. */
static void copy_stats(struct store_copy *copy) {
    static const char *const names[STAT_COUNT] = {
#define STAT(name, severity, description) #name,
#include "model/stats.def"
#undef STAT
    };
    for (uint32_t row = 0; row < store_rows(copy->source, TABLE_STATS); row++) {
        for (int stat = 0; stat < STAT_COUNT; stat++) {
            if (stat == STAT_slice_unfinished || stat == STAT_slice_overlap ||
                !text_equal(store_text(copy->source, TABLE_STATS, STATS_NAME, row), text_of(names[stat])))
                continue;
            model_count(copy->model, stat, copy_cell(copy, TABLE_STATS, STATS_VALUE, row));
            if (!copy->model->stats[stat].message)
                copy->model->stats[stat].message =
                    copy_string(copy, copy_cell(copy, TABLE_STATS, STATS_MESSAGE, row));
        }
    }
}

static bool list_flow_slices(struct store_copy *copy) {
    const struct store *source = copy->source;
    for (uint32_t flow = 0; flow < store_rows(source, TABLE_FLOW); flow++)
        for (int column = FLOW_SLICE_OUT; column <= FLOW_SLICE_IN; column++)
            if (!map_put(&copy->flow_slices, store_get_row(source, TABLE_FLOW, column, flow), 0, EXTRA_NONE))
                return false;
    return true;
}

weft_status copy_store(struct model *model, const struct store *source, const struct cut *cut,
                       int64_t offset_ns, weft_error *err) {
    struct store_copy copy = {.model = model, .source = source, .flow_slices.space = model->store->space};
    if (cut)
        copy.cut = *cut;
    if (model_require(model, copy_ids_start(&copy) && list_flow_slices(&copy))) {
        for (; copy.file < store_rows(source, TABLE_FILE) && model_ok(model); copy.file++)
            offset_ns = copy_file(&copy, offset_ns);
        copy_process_parents(&copy);
        copy_stats(&copy);
    }
    copy_ids_free(&copy);
    map_free(&copy.flow_slices);
    const weft_status status = store_check(source, err);
    if (status == WEFT_OK && !model_ok(model) && err)
        *err = model->error;
    return status != WEFT_OK ? status : model->status;
}

weft_status cut_store(struct store *store, const struct store *source, const struct cut *cut,
                      weft_error *err) {
    struct model *model = model_create(store);
    weft_status status = model ? copy_store(model, source, cut, 0, err) : error_nomem(err);
    if (status == WEFT_OK)
        status = model_finish(model, err);
    model_destroy(model);
    return status;
}
