/* The values of counters. A staged one keeps its bits in `value`, and in `label` whether they are an integer.
 */
#include "model/trackers.h"

void counter_add(struct model *model, uint32_t track, int64_t ts, int64_t bits, bool is_int, uint32_t args) {
    if (track == NO_ROW || track_at(model, track)->kind != TRACK_COUNTER || !model_reach_inline(model, ts))
        return;
    const struct event staged = {
        .ts = ts, .value = bits, .order = model_next_order_inline(model), .label = is_int, .args = args};
    model_require(model, sorter_add(&track_events_of(model, track)->items, staged));
}

void counter_add_int(struct model *model, uint32_t track, int64_t ts, int64_t value) {
    counter_add(model, track, ts, value, true, ARGS_NONE);
}

void counter_add_real(struct model *model, uint32_t track, int64_t ts, double value) {
    counter_add(model, track, ts, cell_of_real(value), false, ARGS_NONE);
}

struct value_sink {
    struct table_writer *writer;
    uint32_t track;
    int64_t shift_ns;
};

static bool write_values(void *context, const struct event *values, size_t count) {
    const struct value_sink *sink = context;
    for (size_t i = 0; i < count; i++) {
        const int64_t row[COUNTER_STORED] = {
            [COUNTER_TS] = values[i].ts + sink->shift_ns,
            [COUNTER_TRACK_ID] = sink->track,
            [COUNTER_BITS] = values[i].value,
            [COUNTER_IS_INT] = values[i].label,
            [COUNTER_ARG_SET_ID] = values[i].args == ARGS_NONE ? CELL_NULL : (int64_t)values[i].args,
        };
        table_writer_add(sink->writer, row);
    }
    return !sink->writer->failed;
}

void counters_finish(struct model *model) {
    for (uint32_t id = 0; id < model->tracks.count && model_ok(model); id++) {
        struct track *track = &model->tracks.items[id];
        if (track->info.kind != TRACK_COUNTER)
            continue;
        struct value_sink sink = {model_writer(model, TABLE_COUNTER), id,
                                  model->files.items[track->file].shift_ns};
        track->first_row = sink.writer->rows;
        track->row_count = (uint32_t)track_events_of(model, id)->items.count;
        model_require(model, sorter_drain(&track_events_of(model, id)->items, write_values, &sink));
    }
}
