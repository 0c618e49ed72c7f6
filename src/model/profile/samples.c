/* Sorts samples into series, and writes them once the slices that they fell in have rows.
 *
 * A staged sample is an event with its weight in `value`, its call site in `label` and its CPU in `extra`. */
#include "model/profile/profile.h"
#include "model/trackers.h"

struct sample_type {
    uint32_t kind, unit;
};

struct series {
    uint32_t file, utid, type;
    struct sorter samples;
};

struct sample_tracker {
    VEC(struct sample_type) types;
    VEC(struct series) series;
    struct map type_ids, series_ids;
    /* For samples_finish: a list of each thread's tracks of slices. The ids have 1 added, and 0 ends it. */
    VEC(uint32_t) first_track_of_thread;
    VEC(uint32_t) next_track;
};

struct sample_tracker *sample_tracker_create(struct space *space) {
    struct sample_tracker *tracker = mem_zeroed(1, sizeof *tracker);
    if (tracker) {
        tracker->types.space = tracker->series.space = space;
        tracker->type_ids.space = tracker->series_ids.space = space;
        tracker->first_track_of_thread.space = tracker->next_track.space = space;
    }
    return tracker;
}

void sample_tracker_destroy(struct sample_tracker *tracker) {
    if (!tracker)
        return;
    for (size_t i = 0; i < tracker->series.count; i++)
        sorter_free(&tracker->series.items[i].samples);
    vec_free(&tracker->types);
    vec_free(&tracker->series);
    map_free(&tracker->type_ids);
    map_free(&tracker->series_ids);
    vec_free(&tracker->first_track_of_thread);
    vec_free(&tracker->next_track);
    mem_free(tracker);
}

uint32_t profile_sample_type(struct model *model, uint32_t kind, uint32_t unit) {
    struct sample_tracker *tracker = model->samples;
    uint32_t *slot = map_slot(&tracker->type_ids, kind, unit);
    if (!model_require(model, slot != NULL))
        return NO_ROW;
    if (*slot == MAP_ABSENT &&
        model_require(model, vec_push(&tracker->types, (struct sample_type){kind, unit})))
        *slot = (uint32_t)tracker->types.count - 1;
    return *slot;
}

/* NULL after a failure. */
static struct series *series_of(struct model *model, uint32_t utid, uint32_t type) {
    struct sample_tracker *tracker = model->samples;
    const uint32_t file = model_file_id(model);
    uint32_t *slot = map_slot(&tracker->series_ids, (uint64_t)file << 32 | utid, type);
    if (!model_require(model, slot != NULL))
        return NULL;
    if (*slot == MAP_ABSENT) {
        const struct series series = {
            file, utid, type, {.arena = &model->staging, .open.space = model_space(model)}};
        if (!model_has_room(model, tracker->series.count, "series of samples") ||
            !model_require(model, vec_push(&tracker->series, series)))
            return NULL;
        *slot = (uint32_t)tracker->series.count - 1;
    }
    return &tracker->series.items[*slot];
}

void profile_add_sample(struct model *model, const struct profile_sample *sample) {
    if (!model_ok(model) || sample->type == NO_ROW ||
        (sample->ts != CELL_NULL && !model_reach_inline(model, sample->ts)))
        return;
    struct series *series = series_of(model, sample->utid, sample->type);
    const struct event staged = {.ts = sample->ts,
                                 .value = sample->weight,
                                 .order = model_next_order_inline(model),
                                 .label = sample->callsite,
                                 .args = sample->args,
                                 .extra = sample->cpu};
    if (series)
        model_require(model, sorter_add(&series->samples, staged));
}

/* ---- Rows ---- */

static bool list_tracks_of_threads(struct model *model) {
    struct sample_tracker *tracker = model->samples;
    for (size_t utid = 0; utid < model->threads.count; utid++)
        if (!vec_push(&tracker->first_track_of_thread, 0))
            return false;
    for (uint32_t id = 0; id < model->tracks.count; id++) {
        const struct track *track = &model->tracks.items[id];
        const bool listed = track->info.kind == TRACK_SLICES && track->info.owner == OWNER_THREAD &&
                            track->info.owner_id < model->threads.count && track->row_count;
        uint32_t *first = listed ? &tracker->first_track_of_thread.items[track->info.owner_id] : NULL;
        if (!vec_push(&tracker->next_track, first ? *first : 0))
            return false;
        if (first)
            *first = id + 1;
    }
    return true;
}

/* A slice does not hold the moment of its end, so an instant holds no sample. */
static uint32_t open_slice(const struct store *store, uint32_t track, int64_t ts) {
    uint32_t slice = store_slice_at(store, track, ts);
    while (slice != NO_ROW && store_get(store, TABLE_SLICE, SLICE_DUR, slice) >= 0 &&
           store_get(store, TABLE_SLICE, SLICE_END_TS, slice) <= ts)
        slice = slice_parent(store, slice);
    return slice;
}

/* Of the slices that are open on the thread's tracks, the one that began last. */
static uint32_t innermost_slice(const struct model *model, uint32_t utid, int64_t ts) {
    const struct sample_tracker *tracker = model->samples;
    uint32_t innermost = NO_ROW;
    if (utid == NO_ROW || ts == CELL_NULL)
        return NO_ROW;
    for (uint32_t link = tracker->first_track_of_thread.items[utid]; link;
         link = tracker->next_track.items[link - 1]) {
        const uint32_t slice = open_slice(model->store, link - 1, ts);
        if (slice != NO_ROW && store_get(model->store, TABLE_SLICE, SLICE_TS, slice) >=
                                   store_get(model->store, TABLE_SLICE, SLICE_TS, innermost))
            innermost = slice;
    }
    return innermost;
}

struct sample_sink {
    struct model *model;
    uint32_t series;
};

static bool write_samples(void *context, const struct event *samples, size_t count) {
    const struct sample_sink *sink = context;
    const struct series *series = &sink->model->samples->series.items[sink->series];
    struct table_writer *writer = model_writer(sink->model, TABLE_SAMPLE);
    for (const struct event *sample = samples; sample < samples + count; sample++) {
        const int64_t ts = shifted_time(sink->model, series->file, sample->ts);
        const int64_t row[SAMPLE_STORED] = {
            [SAMPLE_TS] = ts,
            [SAMPLE_SERIES] = sink->series,
            [SAMPLE_CPU] = cell_of_row(sample->extra),
            [SAMPLE_CALLSITE_ID] = cell_of_row(sample->label),
            [SAMPLE_WEIGHT] = sample->value,
            [SAMPLE_SLICE_ID] = cell_of_row(innermost_slice(sink->model, series->utid, ts)),
            [SAMPLE_ARG_SET_ID] = sample->args == ARGS_NONE ? CELL_NULL : (int64_t)sample->args,
        };
        table_writer_add_cells(writer, row, SAMPLE_STORED);
    }
    return !writer->failed;
}

void samples_finish(struct model *model) {
    struct sample_tracker *tracker = model->samples;
    if (!tracker->series.count || !model_require(model, list_tracks_of_threads(model)))
        return;
    for (uint32_t id = 0; id < tracker->series.count && model_ok(model); id++) {
        struct series *series = &tracker->series.items[id];
        const int64_t row[SAMPLE_SERIES_STORED] = {
            [SAMPLE_SERIES_UTID] = cell_of_row(series->utid),
            [SAMPLE_SERIES_KIND] = tracker->types.items[series->type].kind,
            [SAMPLE_SERIES_UNIT] = tracker->types.items[series->type].unit,
            [SAMPLE_SERIES_FILE_ID] = series->file,
            [SAMPLE_SERIES_FIRST_ROW] = model_writer(model, TABLE_SAMPLE)->rows,
            [SAMPLE_SERIES_ROW_COUNT] = (int64_t)series->samples.count,
        };
        table_writer_add(model_writer(model, TABLE_SAMPLE_SERIES), row);
        model_require(model, sorter_drain(&series->samples, write_samples, &(struct sample_sink){model, id}));
    }
}
