/* Slices, counters and flows go through the model's trackers, which work out nesting and self times afresh.
 */
#include "analysis/interval.h"
#include "transform/copy_state.h"

static const enum table_id mapped_tables[] = {TABLE_STRING,  TABLE_LABEL,  TABLE_ARG_SET,
                                              TABLE_PROCESS, TABLE_THREAD, TABLE_TRACK};

/* NULL if the table has no such row. */
static uint32_t *id_slot(const struct store_copy *copy, enum table_id table, int64_t row) {
    return (uint64_t)row < store_rows(copy->source, table) ? &copy->ids[table][row] : NULL;
}

/* On the file's own clock. */
static int64_t own_time(const struct store_copy *copy, int64_t ts) {
    return ts == CELL_NULL ? CELL_NULL : (int64_t)((uint64_t)ts - (uint64_t)copy->shift_ns);
}

static bool in_file(const struct store_copy *copy, enum table_id table, int column, uint32_t row) {
    return copy_cell(copy, table, column, row) == copy->file;
}

bool copy_keeps_span(const struct store_copy *copy, int64_t *ts, int64_t *dur) {
    const struct slice_filter *filter = &copy->cut.filter;
    if (!filter->has_window)
        return true;
    const int64_t overlap = filter_overlap(filter, *ts, time_end(copy->source, *ts, *dur));
    if (overlap >= 0 && copy->cut.clip) {
        *ts = MAX(*ts, filter->start_ts);
        *dur = *dur < 0 ? -1 : overlap;
    }
    return overlap >= 0;
}

static int64_t clipped(const struct store_copy *copy, int64_t ts) {
    const struct slice_filter *filter = &copy->cut.filter;
    return filter->has_window && copy->cut.clip ? MIN(MAX(ts, filter->start_ts), filter->end_ts) : ts;
}

/* ---- Ids ---- */

uint32_t copy_string(struct store_copy *copy, int64_t id) {
    uint32_t *slot = id_slot(copy, TABLE_STRING, id);
    if (slot && !*slot)
        *slot = model_string(copy->model, strings_get(copy->source, id)) + 1;
    return slot ? *slot - 1 : STRING_NONE;
}

static uint32_t string_in(struct store_copy *copy, enum table_id table, int column, uint32_t row) {
    return copy_string(copy, copy_cell(copy, table, column, row));
}

static uint32_t copy_label(struct store_copy *copy, int64_t id) {
    uint32_t *slot = id_slot(copy, TABLE_LABEL, id);
    if (slot && !*slot) {
        const uint32_t category = string_in(copy, TABLE_LABEL, LABEL_CATEGORY, (uint32_t)id);
        const uint32_t name = string_in(copy, TABLE_LABEL, LABEL_NAME, (uint32_t)id);
        *slot = 1 + model_label_at(copy->model, category, name,
                                   string_in(copy, TABLE_LABEL, LABEL_SOURCE_FILE, (uint32_t)id),
                                   (uint32_t)copy_cell(copy, TABLE_LABEL, LABEL_SOURCE_LINE, (uint32_t)id));
    }
    return slot ? *slot - 1 : LABEL_NONE;
}

uint32_t copy_arg_set(struct store_copy *copy, int64_t id) {
    uint32_t *slot = id_slot(copy, TABLE_ARG_SET, id);
    if (slot && !*slot) {
        const struct rows rows = store_set_args(copy->source, id);
        copy->args.count = 0;
        for (uint32_t row = rows.first; row < rows.end; row++) {
            struct arg arg = args_get(copy->source, row);
            arg.key = model_arg_key(copy->model, string_in(copy, TABLE_ARG_KEY, ARG_KEY_KEY, arg.key));
            if (arg.type == ARG_STRING)
                arg.bits = copy_string(copy, arg.bits);
            model_require(copy->model, vec_push(&copy->args, arg));
        }
        *slot = 1 + model_arg_set(copy->model, copy->args.items, copy->args.count);
    }
    return slot ? *slot - 1 : ARGS_NONE;
}

static uint32_t copy_process(struct store_copy *copy, int64_t upid) {
    uint32_t *slot = id_slot(copy, TABLE_PROCESS, upid);
    if (slot && !*slot) {
        const uint32_t row = (uint32_t)upid;
        *slot = 1 + process_start(copy->model, copy_cell(copy, TABLE_PROCESS, PROCESS_PID, row));
        struct process *process = process_at(copy->model, *slot - 1);
        process->name = string_in(copy, TABLE_PROCESS, PROCESS_NAME, row);
        process->start_ts = own_time(copy, copy_cell(copy, TABLE_PROCESS, PROCESS_START_TS, row));
        process->end_ts = own_time(copy, copy_cell(copy, TABLE_PROCESS, PROCESS_END_TS, row));
    }
    return slot ? *slot - 1 : NO_ROW;
}

uint32_t copy_thread(struct store_copy *copy, int64_t utid) {
    uint32_t *slot = id_slot(copy, TABLE_THREAD, utid);
    if (slot && !*slot) {
        const uint32_t row = (uint32_t)utid;
        const uint32_t upid = copy_process(copy, copy_cell(copy, TABLE_THREAD, THREAD_UPID, row));
        *slot = 1 + thread_start(copy->model, copy_cell(copy, TABLE_THREAD, THREAD_TID, row));
        struct thread *thread = thread_at(copy->model, *slot - 1);
        thread->upid = upid;
        thread->name = string_in(copy, TABLE_THREAD, THREAD_NAME, row);
        thread->start_ts = own_time(copy, copy_cell(copy, TABLE_THREAD, THREAD_START_TS, row));
        thread->end_ts = own_time(copy, copy_cell(copy, TABLE_THREAD, THREAD_END_TS, row));
    }
    return slot ? *slot - 1 : NO_ROW;
}

static uint32_t create_track(struct store_copy *copy, uint32_t row) {
    const uint32_t utid = copy_thread(copy, copy_cell(copy, TABLE_TRACK, TRACK_UTID, row));
    const uint32_t upid = copy_process(copy, copy_cell(copy, TABLE_TRACK, TRACK_UPID, row));
    const uint32_t cpu = store_get_row(copy->source, TABLE_TRACK, TRACK_CPU, row);
    struct track_info info = {
        .kind = copy_cell(copy, TABLE_TRACK, TRACK_KIND, row) == TRACK_COUNTER ? TRACK_COUNTER : TRACK_SLICES,
        .owner = utid != NO_ROW   ? OWNER_THREAD
                 : upid != NO_ROW ? OWNER_PROCESS
                 : cpu != NO_ROW  ? OWNER_CPU
                                  : OWNER_GLOBAL,
        .owner_id = utid != NO_ROW   ? utid
                    : upid != NO_ROW ? upid
                                     : cpu,
        .name = string_in(copy, TABLE_TRACK, TRACK_NAME, row),
        .parent = NO_ROW};
    info.unit = string_in(copy, TABLE_TRACK, TRACK_UNIT, row);
    return track_create(copy->model, info);
}

/* Makes the track and those above it, where they are missing. */
static uint32_t copy_track(struct store_copy *copy, uint32_t track) {
    uint32_t child = NO_ROW;
    uint32_t *slot;
    for (uint32_t row = track; (slot = id_slot(copy, TABLE_TRACK, row)) && model_ok(copy->model);
         row = store_get_row(copy->source, TABLE_TRACK, TRACK_PARENT_ID, row)) {
        const bool existed = *slot;
        if (!existed)
            *slot = create_track(copy, row) + 1;
        if (child != NO_ROW)
            track_at(copy->model, child)->parent = *slot - 1;
        if (existed)
            break;
        child = *slot - 1;
    }
    return copy->ids[TABLE_TRACK][track] - 1;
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
        int64_t dur = true_dur;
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

static void copy_samples(struct store_copy *copy, uint32_t track) {
    const struct slice_filter *filter = &copy->cut.filter;
    const struct column *times = store_column(copy->source, TABLE_COUNTER, COUNTER_TS);
    struct rows rows = store_track_counter_rows(copy->source, track);
    if (filter->has_window) {
        rows.end = column_lower_bound(times, rows.first, rows.end, filter->end_ts);
        const uint32_t inside = column_lower_bound(times, rows.first, rows.end, filter->start_ts);
        const bool begins_on_sample = inside < rows.end && column_get(times, inside) == filter->start_ts;
        rows.first = inside - (inside > rows.first && !begins_on_sample);
    }
    const uint32_t target = rows.first < rows.end ? copy_track(copy, track) : NO_ROW;
    for (uint32_t row = rows.first; row < rows.end; row++) {
        const int64_t ts = own_time(copy, clipped(copy, column_get(times, row)));
        const int64_t bits = copy_cell(copy, TABLE_COUNTER, COUNTER_BITS, row);
        if (copy_cell(copy, TABLE_COUNTER, COUNTER_IS_INT, row))
            counter_add_int(copy->model, target, ts, bits);
        else
            counter_add_real(copy->model, target, ts, cell_to_real(bits));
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

/* ---- Files ---- */

static enum trace_clock clock_named(struct text name) {
    for (int clock = TRACE_CLOCK_UNKNOWN + 1; clock < TRACE_CLOCK_COUNT; clock++)
        if (text_equal(name, text_of(trace_clock_name(clock))))
            return clock;
    return TRACE_CLOCK_UNKNOWN;
}

static void copy_description(struct store_copy *copy) {
    const struct store *source = copy->source;
    struct model *model = copy->model;
    model_set_clock(model, clock_named(store_text(source, TABLE_FILE, FILE_CLOCK, copy->file)));
    for (uint32_t row = 0; row < store_rows(source, TABLE_CLOCK_SYNC); row++)
        if (in_file(copy, TABLE_CLOCK_SYNC, CLOCK_SYNC_FILE_ID, row))
            model_sync_clock(model, clock_named(store_text(source, TABLE_CLOCK_SYNC, CLOCK_SYNC_CLOCK, row)),
                             copy_cell(copy, TABLE_CLOCK_SYNC, CLOCK_SYNC_VALUE, row),
                             own_time(copy, copy_cell(copy, TABLE_CLOCK_SYNC, CLOCK_SYNC_TS, row)));
    for (uint32_t row = 0; row < store_rows(source, TABLE_METADATA); row++) {
        const struct text name = store_text(source, TABLE_METADATA, METADATA_NAME, row);
        const struct text text = store_text(source, TABLE_METADATA, METADATA_STR_VALUE, row);
        if (in_file(copy, TABLE_METADATA, METADATA_FILE_ID, row) && text.data)
            model_metadata_text(model, name, text);
        else if (in_file(copy, TABLE_METADATA, METADATA_FILE_ID, row))
            model_metadata_int(model, name, copy_cell(copy, TABLE_METADATA, METADATA_INT_VALUE, row));
    }
    /* The trace's bounds may lie beyond its events, as when it was stopped during a hang. */
    const struct slice_filter *filter = &copy->cut.filter;
    const int64_t start_ts =
        filter->has_window ? MAX(filter->start_ts, store_start_ts(source)) : store_start_ts(source);
    const int64_t end_ts =
        filter->has_window ? MIN(filter->end_ts, store_end_ts(source)) : store_end_ts(source);
    if (start_ts < end_ts) {
        model_reach(model, own_time(copy, start_ts));
        model_reach(model, own_time(copy, end_ts));
    }
}

static void link_parents(struct store_copy *copy) {
    for (uint32_t upid = 0; upid < store_rows(copy->source, TABLE_PROCESS); upid++) {
        const uint32_t *parent =
            id_slot(copy, TABLE_PROCESS, copy_cell(copy, TABLE_PROCESS, PROCESS_PARENT_UPID, upid));
        if (copy->ids[TABLE_PROCESS][upid] && parent && *parent)
            process_at(copy->model, copy->ids[TABLE_PROCESS][upid] - 1)->parent_upid = *parent - 1;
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
            copy_samples(copy, track);
        else
            copy_slices(copy, track);
    }
    copy_flows(copy);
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
                copy->model->stats[stat].message = string_in(copy, TABLE_STATS, STATS_MESSAGE, row);
        }
    }
}

static size_t ids_bytes(const struct store *source, enum table_id table) {
    return ((size_t)store_rows(source, table) + 1) * sizeof(uint32_t);
}

static bool prepare(struct store_copy *copy) {
    const struct store *source = copy->source;
    for (size_t i = 0; i < COUNT_OF(mapped_tables); i++)
        if (!(copy->ids[mapped_tables[i]] =
                  space_alloc(copy->model->store->space, ids_bytes(source, mapped_tables[i]))))
            return false;
    copy->ids[TABLE_PROCESS][0] = copy->ids[TABLE_THREAD][0] = 1; /* Every store has the idle task. */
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
    if (model_require(model, prepare(&copy))) {
        for (; copy.file < store_rows(source, TABLE_FILE) && model_ok(model); copy.file++)
            offset_ns = copy_file(&copy, offset_ns);
        link_parents(&copy);
        copy_stats(&copy);
    }
    for (int table = 0; table < TABLE_COUNT; table++)
        if (copy.ids[table])
            space_free(model->store->space, copy.ids[table], ids_bytes(source, table));
    map_free(&copy.flow_slices);
    vec_free(&copy.args);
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
