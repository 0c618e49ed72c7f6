/* Slices, counters and flows go through the model's trackers, which work out nesting and self times afresh.
 */
#include "analysis/interval.h"
#include "transform/copy_state.h"

static const enum table_id mapped_tables[] = {TABLE_STRING,  TABLE_LABEL,  TABLE_ARG_SET,
                                              TABLE_PROCESS, TABLE_THREAD, TABLE_TRACK};

/* NULL if the table has no such row. */
static uint32_t *id_slot(const struct replay *replay, enum table_id table, int64_t row) {
    return (uint64_t)row < store_rows(replay->source, table) ? &replay->ids[table][row] : NULL;
}

/* On the file's own clock. */
static int64_t own_time(const struct replay *replay, int64_t ts) {
    return ts == CELL_NULL ? CELL_NULL : (int64_t)((uint64_t)ts - (uint64_t)replay->shift_ns);
}

static bool in_file(const struct replay *replay, enum table_id table, int column, uint32_t row) {
    return replay_cell(replay, table, column, row) == replay->file;
}

bool replay_keeps_span(const struct replay *replay, int64_t *ts, int64_t *dur) {
    const struct slice_filter *filter = &replay->cut.filter;
    if (!filter->has_window)
        return true;
    const int64_t overlap = filter_overlap(filter, *ts, time_end(replay->source, *ts, *dur));
    if (overlap >= 0 && replay->cut.clip) {
        *ts = MAX(*ts, filter->start_ts);
        *dur = *dur < 0 ? -1 : overlap;
    }
    return overlap >= 0;
}

static int64_t clipped(const struct replay *replay, int64_t ts) {
    const struct slice_filter *filter = &replay->cut.filter;
    return filter->has_window && replay->cut.clip ? MIN(MAX(ts, filter->start_ts), filter->end_ts) : ts;
}

/* ---- Ids ---- */

uint32_t replay_string(struct replay *replay, int64_t id) {
    uint32_t *slot = id_slot(replay, TABLE_STRING, id);
    if (slot && !*slot)
        *slot = model_string(replay->model, strings_get(replay->source, id)) + 1;
    return slot ? *slot - 1 : STRING_NONE;
}

static uint32_t string_in(struct replay *replay, enum table_id table, int column, uint32_t row) {
    return replay_string(replay, replay_cell(replay, table, column, row));
}

static uint32_t replay_label(struct replay *replay, int64_t id) {
    uint32_t *slot = id_slot(replay, TABLE_LABEL, id);
    if (slot && !*slot) {
        const uint32_t category = string_in(replay, TABLE_LABEL, LABEL_CATEGORY, (uint32_t)id);
        const uint32_t name = string_in(replay, TABLE_LABEL, LABEL_NAME, (uint32_t)id);
        *slot =
            1 + model_label_at(replay->model, category, name,
                               string_in(replay, TABLE_LABEL, LABEL_SOURCE_FILE, (uint32_t)id),
                               (uint32_t)replay_cell(replay, TABLE_LABEL, LABEL_SOURCE_LINE, (uint32_t)id));
    }
    return slot ? *slot - 1 : LABEL_NONE;
}

uint32_t replay_arg_set(struct replay *replay, int64_t id) {
    uint32_t *slot = id_slot(replay, TABLE_ARG_SET, id);
    if (slot && !*slot) {
        const struct rows rows = store_set_args(replay->source, id);
        replay->args.count = 0;
        for (uint32_t row = rows.first; row < rows.end; row++) {
            struct arg arg = args_get(replay->source, row);
            arg.key = model_arg_key(replay->model, string_in(replay, TABLE_ARG_KEY, ARG_KEY_KEY, arg.key));
            if (arg.type == ARG_STRING)
                arg.bits = replay_string(replay, arg.bits);
            model_require(replay->model, vec_push(&replay->args, arg));
        }
        *slot = 1 + model_arg_set(replay->model, replay->args.items, replay->args.count);
    }
    return slot ? *slot - 1 : ARGS_NONE;
}

static uint32_t replay_process(struct replay *replay, int64_t upid) {
    uint32_t *slot = id_slot(replay, TABLE_PROCESS, upid);
    if (slot && !*slot) {
        const uint32_t row = (uint32_t)upid;
        *slot = 1 + process_start(replay->model, replay_cell(replay, TABLE_PROCESS, PROCESS_PID, row));
        struct process *process = process_at(replay->model, *slot - 1);
        process->name = string_in(replay, TABLE_PROCESS, PROCESS_NAME, row);
        process->start_ts = own_time(replay, replay_cell(replay, TABLE_PROCESS, PROCESS_START_TS, row));
        process->end_ts = own_time(replay, replay_cell(replay, TABLE_PROCESS, PROCESS_END_TS, row));
    }
    return slot ? *slot - 1 : NO_ROW;
}

uint32_t replay_thread(struct replay *replay, int64_t utid) {
    uint32_t *slot = id_slot(replay, TABLE_THREAD, utid);
    if (slot && !*slot) {
        const uint32_t row = (uint32_t)utid;
        const uint32_t upid = replay_process(replay, replay_cell(replay, TABLE_THREAD, THREAD_UPID, row));
        *slot = 1 + thread_start(replay->model, replay_cell(replay, TABLE_THREAD, THREAD_TID, row));
        struct thread *thread = thread_at(replay->model, *slot - 1);
        thread->upid = upid;
        thread->name = string_in(replay, TABLE_THREAD, THREAD_NAME, row);
        thread->start_ts = own_time(replay, replay_cell(replay, TABLE_THREAD, THREAD_START_TS, row));
        thread->end_ts = own_time(replay, replay_cell(replay, TABLE_THREAD, THREAD_END_TS, row));
    }
    return slot ? *slot - 1 : NO_ROW;
}

static uint32_t create_track(struct replay *replay, uint32_t row) {
    const uint32_t utid = replay_thread(replay, replay_cell(replay, TABLE_TRACK, TRACK_UTID, row));
    const uint32_t upid = replay_process(replay, replay_cell(replay, TABLE_TRACK, TRACK_UPID, row));
    const uint32_t cpu = store_get_row(replay->source, TABLE_TRACK, TRACK_CPU, row);
    struct track_info info = {.kind = replay_cell(replay, TABLE_TRACK, TRACK_KIND, row) == TRACK_COUNTER
                                          ? TRACK_COUNTER
                                          : TRACK_SLICES,
                              .owner = utid != NO_ROW   ? OWNER_THREAD
                                       : upid != NO_ROW ? OWNER_PROCESS
                                       : cpu != NO_ROW  ? OWNER_CPU
                                                        : OWNER_GLOBAL,
                              .owner_id = utid != NO_ROW   ? utid
                                          : upid != NO_ROW ? upid
                                                           : cpu,
                              .name = string_in(replay, TABLE_TRACK, TRACK_NAME, row),
                              .parent = NO_ROW};
    info.unit = string_in(replay, TABLE_TRACK, TRACK_UNIT, row);
    return track_create(replay->model, info);
}

/* Makes the track and those above it, where they are missing. */
static uint32_t replay_track(struct replay *replay, uint32_t track) {
    uint32_t child = NO_ROW;
    uint32_t *slot;
    for (uint32_t row = track; (slot = id_slot(replay, TABLE_TRACK, row)) && model_ok(replay->model);
         row = store_get_row(replay->source, TABLE_TRACK, TRACK_PARENT_ID, row)) {
        const bool existed = *slot;
        if (!existed)
            *slot = create_track(replay, row) + 1;
        if (child != NO_ROW)
            track_at(replay->model, child)->parent = *slot - 1;
        if (existed)
            break;
        child = *slot - 1;
    }
    return replay->ids[TABLE_TRACK][track] - 1;
}

/* ---- Events ---- */

/* A chosen thread keeps its name even if none of its events is kept. */
static void replay_owners(struct replay *replay) {
    const struct store *source = replay->source;
    const struct slice_filter *filter = &replay->cut.filter;
    for (uint32_t upid = 0;
         !filter->processes && !filter->threads && upid < store_rows(source, TABLE_PROCESS); upid++)
        if (in_file(replay, TABLE_PROCESS, PROCESS_FILE_ID, upid))
            replay_process(replay, upid);
    for (uint32_t utid = 0; utid < store_rows(source, TABLE_THREAD); utid++)
        if (in_file(replay, TABLE_THREAD, THREAD_FILE_ID, utid) && filter_keeps_thread(source, filter, utid))
            replay_thread(replay, utid);
}

static uint32_t replay_extra(struct replay *replay, uint32_t row, bool trimmed) {
    const int64_t thread_ts = trimmed ? CELL_NULL : replay_cell(replay, TABLE_SLICE, SLICE_THREAD_TS, row);
    const int64_t thread_dur = trimmed ? CELL_NULL : replay_cell(replay, TABLE_SLICE, SLICE_THREAD_DUR, row);
    const bool has_flow = replay->flow_slices.count && map_get(&replay->flow_slices, row, 0) != MAP_ABSENT;
    if (!has_flow && thread_ts == CELL_NULL && thread_dur == CELL_NULL)
        return EXTRA_NONE;
    const uint32_t extra = model_thread_time(replay->model, thread_ts, thread_dur);
    if (has_flow)
        model_require(replay->model, map_put(&replay->flow_slices, row, 0, extra));
    return extra;
}

static void replay_slices(struct replay *replay, uint32_t track) {
    const struct store *source = replay->source;
    const struct slice_filter *filter = &replay->cut.filter;
    const struct rows rows = store_track_slices(source, track);
    const uint32_t base = MIN(store_get_row(source, TABLE_TRACK, TRACK_OVERFLOW_OF, track), track);
    uint32_t target = NO_ROW;
    for (uint32_t row = rows.first; row < rows.end && model_ok(replay->model); row++) {
        const int64_t true_ts = replay_cell(replay, TABLE_SLICE, SLICE_TS, row);
        const int64_t true_dur = replay_cell(replay, TABLE_SLICE, SLICE_DUR, row);
        int64_t ts = true_ts;
        int64_t dur = true_dur;
        if (filter->has_window && ts >= filter->end_ts)
            break;
        if (!replay_keeps_span(replay, &ts, &dur) ||
            (filter->categories &&
             !filter_keeps_category(filter, store_text(source, TABLE_SLICE, SLICE_CATEGORY, row))))
            continue;
        if (target == NO_ROW)
            target = replay_track(replay, base);
        struct details details = {
            .label = replay_label(replay, replay_cell(replay, TABLE_SLICE, SLICE_LABEL, row))};
        details.args = replay_arg_set(replay, replay_cell(replay, TABLE_SLICE, SLICE_ARG_SET_ID, row));
        details.extra = replay_extra(replay, row, ts != true_ts || dur != true_dur);
        slice_complete(replay->model, target, own_time(replay, ts), dur, details);
    }
}

static void replay_samples(struct replay *replay, uint32_t track) {
    const struct slice_filter *filter = &replay->cut.filter;
    const struct column *times = store_column(replay->source, TABLE_COUNTER, COUNTER_TS);
    struct rows rows = store_track_samples(replay->source, track);
    if (filter->has_window) {
        rows.end = column_lower_bound(times, rows.first, rows.end, filter->end_ts);
        const uint32_t inside = column_lower_bound(times, rows.first, rows.end, filter->start_ts);
        const bool begins_on_sample = inside < rows.end && column_get(times, inside) == filter->start_ts;
        rows.first = inside - (inside > rows.first && !begins_on_sample);
    }
    const uint32_t target = rows.first < rows.end ? replay_track(replay, track) : NO_ROW;
    for (uint32_t row = rows.first; row < rows.end; row++) {
        const int64_t ts = own_time(replay, clipped(replay, column_get(times, row)));
        const int64_t bits = replay_cell(replay, TABLE_COUNTER, COUNTER_BITS, row);
        if (replay_cell(replay, TABLE_COUNTER, COUNTER_IS_INT, row))
            counter_add_int(replay->model, target, ts, bits);
        else
            counter_add_real(replay->model, target, ts, cell_to_real(bits));
    }
}

static void replay_flows(struct replay *replay) {
    const struct store *source = replay->source;
    for (uint32_t flow = 0; flow < store_rows(source, TABLE_FLOW); flow++) {
        const uint32_t slice = store_get_row(source, TABLE_FLOW, FLOW_SLICE_OUT, flow);
        const uint32_t out = map_get(&replay->flow_slices, slice, 0);
        const uint32_t in =
            map_get(&replay->flow_slices, store_get_row(source, TABLE_FLOW, FLOW_SLICE_IN, flow), 0);
        if (out == EXTRA_NONE || in == EXTRA_NONE || !in_file(replay, TABLE_SLICE, SLICE_FILE_ID, slice))
            continue;
        const uint32_t label = replay_label(replay, replay_cell(replay, TABLE_FLOW, FLOW_LABEL, flow));
        flow_add_to_extra(
            replay->model, FLOW_BEGIN, flow, label, out,
            own_time(replay, clipped(replay, replay_cell(replay, TABLE_FLOW, FLOW_OUT_TS, flow))));
        flow_add_to_extra(
            replay->model, FLOW_END, flow, label, in,
            own_time(replay, clipped(replay, replay_cell(replay, TABLE_FLOW, FLOW_IN_TS, flow))));
    }
}

/* ---- Files ---- */

static enum trace_clock clock_named(struct text name) {
    for (int clock = TRACE_CLOCK_UNKNOWN + 1; clock < TRACE_CLOCK_COUNT; clock++)
        if (text_equal(name, text_of(trace_clock_name(clock))))
            return clock;
    return TRACE_CLOCK_UNKNOWN;
}

static void replay_description(struct replay *replay) {
    const struct store *source = replay->source;
    struct model *model = replay->model;
    model_set_clock(model, clock_named(store_text(source, TABLE_FILE, FILE_CLOCK, replay->file)));
    for (uint32_t row = 0; row < store_rows(source, TABLE_CLOCK_SYNC); row++)
        if (in_file(replay, TABLE_CLOCK_SYNC, CLOCK_SYNC_FILE_ID, row))
            model_sync_clock(model, clock_named(store_text(source, TABLE_CLOCK_SYNC, CLOCK_SYNC_CLOCK, row)),
                             replay_cell(replay, TABLE_CLOCK_SYNC, CLOCK_SYNC_VALUE, row),
                             own_time(replay, replay_cell(replay, TABLE_CLOCK_SYNC, CLOCK_SYNC_TS, row)));
    for (uint32_t row = 0; row < store_rows(source, TABLE_METADATA); row++) {
        const struct text name = store_text(source, TABLE_METADATA, METADATA_NAME, row);
        const struct text text = store_text(source, TABLE_METADATA, METADATA_STR_VALUE, row);
        if (in_file(replay, TABLE_METADATA, METADATA_FILE_ID, row) && text.data)
            model_metadata_text(model, name, text);
        else if (in_file(replay, TABLE_METADATA, METADATA_FILE_ID, row))
            model_metadata_int(model, name, replay_cell(replay, TABLE_METADATA, METADATA_INT_VALUE, row));
    }
    /* The trace's bounds may lie beyond its events, as when it was stopped during a hang. */
    const struct slice_filter *filter = &replay->cut.filter;
    const int64_t start_ts =
        filter->has_window ? MAX(filter->start_ts, store_start_ts(source)) : store_start_ts(source);
    const int64_t end_ts =
        filter->has_window ? MIN(filter->end_ts, store_end_ts(source)) : store_end_ts(source);
    if (start_ts < end_ts) {
        model_reach(model, own_time(replay, start_ts));
        model_reach(model, own_time(replay, end_ts));
    }
}

static void link_parents(struct replay *replay) {
    for (uint32_t upid = 0; upid < store_rows(replay->source, TABLE_PROCESS); upid++) {
        const uint32_t *parent =
            id_slot(replay, TABLE_PROCESS, replay_cell(replay, TABLE_PROCESS, PROCESS_PARENT_UPID, upid));
        if (replay->ids[TABLE_PROCESS][upid] && parent && *parent)
            process_at(replay->model, replay->ids[TABLE_PROCESS][upid] - 1)->parent_upid = *parent - 1;
    }
}

/* Returns how far the file's times moved. `move_ns` is a wish for the first file, and binds the others. */
static int64_t replay_file(struct replay *replay, int64_t move_ns) {
    const struct store *source = replay->source;
    struct model *model = replay->model;
    replay->shift_ns = replay_cell(replay, TABLE_FILE, FILE_SHIFT_NS, replay->file);
    model_begin_file(model, store_text(source, TABLE_FILE, FILE_NAME, replay->file).data,
                     store_text(source, TABLE_FILE, FILE_FORMAT, replay->file).data,
                     time_add(replay->shift_ns, move_ns));
    if (!model_ok(model))
        return 0;
    vec_last(&model->files)->pinned = replay->file > 0;
    replay_description(replay);
    replay_owners(replay);
    for (uint32_t track = 0; track < store_rows(source, TABLE_TRACK); track++) {
        if (!in_file(replay, TABLE_TRACK, TRACK_FILE_ID, track) ||
            !filter_keeps_owner(source, &replay->cut.filter, track))
            continue;
        if (replay_cell(replay, TABLE_TRACK, TRACK_KIND, track) == TRACK_COUNTER)
            replay_samples(replay, track);
        else
            replay_slices(replay, track);
    }
    replay_flows(replay);
    model_end_file(model);
    move_ns = own_time(replay, vec_last(&model->files)->shift_ns);
    if (model_ok(model))
        replay_file_rows(replay, move_ns);
    return move_ns;
}

/* The model counts again what it finds in the slices themselves. */
static void replay_stats(struct replay *replay) {
    static const char *const names[STAT_COUNT] = {
#define STAT(name, severity, description) #name,
#include "model/stats.def"
#undef STAT
    };
    for (uint32_t row = 0; row < store_rows(replay->source, TABLE_STATS); row++) {
        for (int stat = 0; stat < STAT_COUNT; stat++) {
            if (stat == STAT_slice_unfinished || stat == STAT_slice_overlap ||
                !text_equal(store_text(replay->source, TABLE_STATS, STATS_NAME, row), text_of(names[stat])))
                continue;
            model_count(replay->model, stat, replay_cell(replay, TABLE_STATS, STATS_VALUE, row));
            if (!replay->model->stats[stat].message)
                replay->model->stats[stat].message = string_in(replay, TABLE_STATS, STATS_MESSAGE, row);
        }
    }
}

static size_t ids_bytes(const struct store *source, enum table_id table) {
    return ((size_t)store_rows(source, table) + 1) * sizeof(uint32_t);
}

static bool prepare(struct replay *replay) {
    const struct store *source = replay->source;
    for (size_t i = 0; i < COUNT_OF(mapped_tables); i++)
        if (!(replay->ids[mapped_tables[i]] =
                  space_alloc(replay->model->store->space, ids_bytes(source, mapped_tables[i]))))
            return false;
    replay->ids[TABLE_PROCESS][0] = replay->ids[TABLE_THREAD][0] = 1; /* Every store has the idle task. */
    for (uint32_t flow = 0; flow < store_rows(source, TABLE_FLOW); flow++)
        for (int column = FLOW_SLICE_OUT; column <= FLOW_SLICE_IN; column++)
            if (!map_put(&replay->flow_slices, store_get_row(source, TABLE_FLOW, column, flow), 0,
                         EXTRA_NONE))
                return false;
    return true;
}

weft_status replay_store(struct model *model, const struct store *source, const struct cut *cut,
                         int64_t offset_ns, weft_error *err) {
    struct replay replay = {.model = model, .source = source, .flow_slices.space = model->store->space};
    if (cut)
        replay.cut = *cut;
    if (model_require(model, prepare(&replay))) {
        for (; replay.file < store_rows(source, TABLE_FILE) && model_ok(model); replay.file++)
            offset_ns = replay_file(&replay, offset_ns);
        link_parents(&replay);
        replay_stats(&replay);
    }
    for (int table = 0; table < TABLE_COUNT; table++)
        if (replay.ids[table])
            space_free(model->store->space, replay.ids[table], ids_bytes(source, table));
    map_free(&replay.flow_slices);
    vec_free(&replay.args);
    const weft_status status = store_check(source, err);
    if (status == WEFT_OK && !model_ok(model) && err)
        *err = model->error;
    return status != WEFT_OK ? status : model->status;
}

weft_status cut_store(struct store *store, const struct store *source, const struct cut *cut,
                      weft_error *err) {
    struct model *model = model_create(store);
    weft_status status = model ? replay_store(model, source, cut, 0, err) : error_nomem(err);
    if (status == WEFT_OK)
        status = model_finish(model, err);
    model_destroy(model);
    return status;
}
