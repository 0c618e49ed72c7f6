/* Puts files on one timeline. The first file with a clock sets the trace's time, and each later one is
 * shifted by a constant, so that a clock which it shares with those before it reads the same. */
#include "model/trackers.h"

/* Two files whose boot clocks and wall clocks agree this well were recorded during the same boot. */
#define SAME_BOOT_NS 1000000000

const char *trace_clock_name(enum trace_clock clock) {
    static const char *const names[TRACE_CLOCK_COUNT] = {NULL, "boottime", "monotonic", "monotonic_raw",
                                                         "realtime"};
    return names[clock];
}

enum trace_clock trace_clock_named(struct text name) {
    for (enum trace_clock clock = TRACE_CLOCK_UNKNOWN + 1; clock < TRACE_CLOCK_COUNT; clock++)
        if (text_equal(name, text_of(trace_clock_name(clock))))
            return clock;
    return TRACE_CLOCK_UNKNOWN;
}

static bool in_range(int64_t ns) {
    return ns >= -TIME_LIMIT_NS && ns <= TIME_LIMIT_NS;
}

void model_set_clock(struct model *model, enum trace_clock clock) {
    if (model_ok(model))
        vec_last(&model->files)->clock = clock;
}

void model_sync_clock(struct model *model, enum trace_clock clock, int64_t reading_ns, int64_t ts) {
    if (!model_ok(model) || clock == TRACE_CLOCK_UNKNOWN || !in_range(reading_ns) || !in_range(ts) ||
        !in_range(reading_ns - ts))
        return;
    int64_t *delta = &vec_last(&model->files)->clock_delta_ns[clock];
    if (*delta == CELL_NULL)
        *delta = reading_ns - ts;
    model_require(model, vec_push(&model->clock_syncs, (struct clock_sync){clock, reading_ns, ts}));
}

static int64_t shift_by(const struct model *model, const struct source_file *file, int clock) {
    const int64_t own = file->clock_delta_ns[clock], common = model->clock_delta_ns[clock];
    return own == CELL_NULL || common == CELL_NULL || !in_range(own - common) ? CELL_NULL : own - common;
}

/* The wall clock holds across machines and boots; the others never jump, so they win within one boot. */
static int64_t shift_by_best_clock(const struct model *model, const struct source_file *file) {
    const int64_t by_wall = shift_by(model, file, TRACE_CLOCK_REALTIME);
    for (int clock = TRACE_CLOCK_BOOTTIME; clock < TRACE_CLOCK_REALTIME; clock++) {
        const int64_t shift = shift_by(model, file, clock);
        if (shift != CELL_NULL &&
            (by_wall == CELL_NULL || (shift - by_wall < SAME_BOOT_NS && by_wall - shift < SAME_BOOT_NS)))
            return shift;
    }
    return by_wall;
}

static void write_syncs(struct model *model) {
    for (size_t i = 0; i < model->clock_syncs.count; i++) {
        const struct clock_sync *sync = &model->clock_syncs.items[i];
        const int64_t row[CLOCK_SYNC_STORED] = {
            [CLOCK_SYNC_TS] = shifted_time(model, model_file_id(model), sync->ts),
            [CLOCK_SYNC_CLOCK] = model_string(model, text_of(trace_clock_name(sync->clock))),
            [CLOCK_SYNC_VALUE] = sync->reading_ns,
            [CLOCK_SYNC_FILE_ID] = model_file_id(model),
        };
        table_writer_add(model_writer(model, TABLE_CLOCK_SYNC), row);
    }
    vec_free(&model->clock_syncs);
}

void clocks_align_file(struct model *model) {
    struct source_file *file = vec_last(&model->files);
    if (file->clock != TRACE_CLOCK_UNKNOWN)
        file->clock_delta_ns[file->clock] = 0;
    if (file->pinned)
        for (int clock = 0; clock < TRACE_CLOCK_COUNT; clock++)
            file->clock_delta_ns[clock] = CELL_NULL;
    int64_t shift = file->pinned ? 0 : shift_by_best_clock(model, file);
    if (shift == CELL_NULL) {
        shift = 0;
        model_count(model, STAT_files_not_aligned, model->files.count > 1 && file->offset_ns == 0);
    }
    for (int clock = 0; clock < TRACE_CLOCK_COUNT; clock++) {
        const int64_t delta = file->clock_delta_ns[clock];
        if (model->clock_delta_ns[clock] == CELL_NULL && delta != CELL_NULL && in_range(delta - shift))
            model->clock_delta_ns[clock] = delta - shift;
    }
    const bool has_events = model->first_ts <= model->last_ts;
    if (!in_range(file->offset_ns) || !in_range(shift += file->offset_ns) ||
        (has_events && (!in_range(model->first_ts + shift) || !in_range(model->last_ts + shift)))) {
        model->status = error_set(&model->error, WEFT_ERR_LIMIT, model_string_text(model, file->name).data,
                                  -1, "its offset moves its times out of range");
        return;
    }
    file->shift_ns = shift;
    write_syncs(model);
}
