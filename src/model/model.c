/* A model's life: files begin and end, and at last every tracker writes its rows. */
#include "model/model.h"

#include "model/kernel/kernel.h"
#include "model/trackers.h"
#include "symbols/symbols.h"

struct model *model_create(struct store *store) {
    struct model *model = mem_zeroed(1, sizeof *model);
    if (!model)
        return NULL;
    struct space *space = store->space;
    model->store = store;
    arena_init(&model->staging, space);
    model->first_ts = INT64_MAX;
    model->last_ts = INT64_MIN;
    model->processes.space = model->threads.space = model->tracks.space = space;
    model->staged.space = model->placed.space = space;
    model->labels.space = model->extras.space = model->clock_syncs.space = space;
    model->process_ids.space = model->thread_ids.space = model->track_ids.space = space;
    model->label_ids.space = model->stack_label_ids.space = space;
    model->mapping_ids.space = model->frame_ids.space = model->callsite_ids.space = space;
    for (int clock = 0; clock < TRACE_CLOCK_COUNT; clock++)
        model->clock_delta_ns[clock] = CELL_NULL;

    model->strings = string_pool_create(store);
    model->args = arg_tracker_create(space);
    model->async = async_tracker_create(model);
    model->flows = flow_tracker_create(model);
    model->samples = sample_tracker_create(space);
    /* Id 0 stands for "none" in these, and is what a call returns after a failure. */
    if (model_require(model, model->strings && model->args && model->async && model->flows &&
                                 model->samples &&
                                 vec_push(&model->labels,
                                          (struct label){.hash = hash_pair(0, 0), .callsite = NO_ROW}) &&
                                 vec_push(&model->extras, (struct extra){CELL_NULL, CELL_NULL, NO_ROW, 0}))) {
        table_writer_add(model_writer(model, TABLE_ARG_SET), (int64_t[ARG_SET_STORED]){0});
        threads_add_idle(model);
    }
    if (model_ok(model))
        return model;
    model_destroy(model);
    return NULL;
}

static void forget_file_ids(struct model *model) {
    map_free(&model->process_ids);
    map_free(&model->thread_ids);
    map_free(&model->track_ids);
}

void model_destroy(struct model *model) {
    if (!model)
        return;
    for (int table = 0; table < TABLE_COUNT; table++) {
        table_writer_close(&model->writers[table]);
        vec_free(&model->plain_cells[table]);
    }
    for (size_t i = 0; i < model->staged.count; i++) {
        sorter_free(&model->staged.items[i].items);
        sorter_free(&model->staged.items[i].marks);
        vec_free(&model->staged.items[i].open);
    }
    kernel_destroy(model);
    sample_tracker_destroy(model->samples);
    span_tracker_destroy(model->spans);
    flow_tracker_destroy(model->flows);
    async_tracker_destroy(model->async);
    arg_tracker_destroy(model->args);
    string_pool_destroy(model->strings);
    forget_file_ids(model);
    map_free(&model->label_ids);
    map_free(&model->stack_label_ids);
    map_free(&model->mapping_ids);
    map_free(&model->frame_ids);
    map_free(&model->callsite_ids);
    symbols_destroy(model->naming.symbols);
    map_free(&model->naming.binaries);
    vec_free(&model->naming.joined);
    map_free(&model->task_labels);
    vec_free(&model->files);
    vec_free(&model->processes);
    vec_free(&model->threads);
    vec_free(&model->tracks);
    vec_free(&model->staged);
    vec_free(&model->placed);
    vec_free(&model->labels);
    vec_free(&model->extras);
    vec_free(&model->clock_syncs);
    arena_clear(&model->staging);
    mem_free(model);
}

void model_begin_file(struct model *model, const char *name, const char *format, int64_t offset_ns) {
    struct source_file file = {.name = model_string(model, text_of(name)),
                               .format = model_string(model, text_of(format)),
                               .offset_ns = offset_ns,
                               .start_ts = INT64_MAX,
                               .end_ts = INT64_MIN,
                               .first_track = (uint32_t)model->tracks.count};
    for (int clock = 0; clock < TRACE_CLOCK_COUNT; clock++)
        file.clock_delta_ns[clock] = CELL_NULL;
    model_require(model, vec_push(&model->files, file));
    model->file_name = model_string_text(model, file.name).data;
    model->first_ts = INT64_MAX;
    model->last_ts = INT64_MIN;
}

/* Runs the steps in turn, until one fails. */
static void run_steps(struct model *model, void (*const *steps)(struct model *), size_t count) {
    for (size_t i = 0; i < count && model_ok(model); i++)
        steps[i](model);
}

static void measure_file(struct model *model) {
    struct source_file *file = vec_last(&model->files);
    if (model->first_ts <= model->last_ts) {
        file->start_ts = model->first_ts + file->shift_ns;
        file->end_ts = model->last_ts + file->shift_ns;
    }
}

void model_end_file(struct model *model) {
    static void (*const steps[])(struct model *) = {
        clocks_align_file, kernel_end_file,     async_end_file, spans_end_file,
        slices_pair_file,  plain_rows_end_file, measure_file,
    };
    run_steps(model, steps, COUNT_OF(steps));
    forget_file_ids(model);
    model->file_has_wrapped = false;
}

/* Also the trace's bounds. Both tables are closed, since unfinished slices are measured by them. */
static void write_files(struct model *model) {
    int64_t start_ts = INT64_MAX, end_ts = INT64_MIN;
    for (size_t id = 0; id < model->files.count; id++) {
        const struct source_file *file = &model->files.items[id];
        const bool has_times = file->start_ts <= file->end_ts;
        const int64_t row[FILE_STORED] = {
            [FILE_NAME] = file->name,
            [FILE_FORMAT] = file->format,
            [FILE_CLOCK] = model_string(model, text_of(trace_clock_name(file->clock))),
            [FILE_SHIFT_NS] = file->shift_ns,
            [FILE_START_TS] = has_times ? file->start_ts : CELL_NULL,
            [FILE_END_TS] = has_times ? file->end_ts : CELL_NULL,
        };
        table_writer_add(model_writer(model, TABLE_FILE), row);
        start_ts = MIN(start_ts, file->start_ts);
        end_ts = MAX(end_ts, file->end_ts);
    }
    if (start_ts > end_ts)
        start_ts = end_ts = 0;
    table_writer_add(model_writer(model, TABLE_BOUNDS), (int64_t[BOUNDS_STORED]){start_ts, end_ts});
    model_require(model, table_writer_close(&model->writers[TABLE_FILE]) &&
                             table_writer_close(&model->writers[TABLE_BOUNDS]));
}

static void close_writers(struct model *model) {
    for (int table = 0; table < TABLE_COUNT; table++)
        model_require(model, table_writer_close(&model->writers[table]));
}

weft_status model_finish(struct model *model, weft_error *err) {
    static void (*const steps[])(struct model *) = {
        write_files,    slices_finish,  counters_finish, tracks_finish,      flows_finish,  spans_finish,
        samples_finish, threads_finish, stats_finish,    string_pool_finish, close_writers, plain_rows_finish,
    };
    run_steps(model, steps, COUNT_OF(steps));
    return model_status(model, err);
}
