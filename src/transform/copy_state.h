/* What the parts of a copy share. */
#ifndef TRANSFORM_COPY_STATE_H
#define TRANSFORM_COPY_STATE_H

#include "analysis/interval.h"
#include "model/state.h"
#include "transform/copy.h"
#include "transform/same_run.h"

struct store_copy {
    struct model *model;
    const struct store *source;
    struct cut cut;
    uint32_t file;    /* Of the source. */
    int64_t shift_ns; /* That file's: the model is given times without it. */
    /* For some tables, by row of the source: the model's id plus one, or 0 while there is none. */
    uint32_t *ids[TABLE_COUNT];
    struct same_run twins;
    struct map flow_slices; /* The slices that flows touch: their extra, or EXTRA_NONE while not copied. */
    VEC(struct arg) args;
    VEC(uint32_t) callsites;
};

static inline int64_t copy_cell(const struct store_copy *copy, enum table_id table, int column,
                                uint32_t row) {
    return store_get(copy->source, table, column, row);
}

/* On the file's own clock. */
static inline int64_t own_time(const struct store_copy *copy, int64_t ts) {
    return ts == CELL_NULL ? CELL_NULL : (int64_t)((uint64_t)ts - (uint64_t)copy->shift_ns);
}

/* Whether the cut keeps what lasts `dur` (-1: to the file's end) from `ts`. With `clip`, it trims them. */
static inline bool copy_keeps_span(const struct store_copy *copy, int64_t *ts, int64_t *dur) {
    const struct slice_filter *filter = &copy->cut.filter;
    if (!filter->has_window)
        return true;
    const int64_t end_ts =
        *dur >= 0 ? time_add(*ts, *dur) : MAX(*ts, store_file_end_ts(copy->source, copy->file));
    const int64_t overlap = *ts == CELL_NULL ? -1 : filter_overlap(filter, *ts, end_ts);
    if (overlap >= 0 && copy->cut.clip) {
        *ts = MAX(*ts, filter->start_ts);
        *dur = *dur < 0 ? -1 : overlap;
    }
    return overlap >= 0;
}

#endif
