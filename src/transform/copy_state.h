/* What the two halves of a copy share. Ids of the source become ids of the model when they are first
 * needed, so that what a cut drops leaves no trace, not even a string. */
#ifndef TRANSFORM_COPY_STATE_H
#define TRANSFORM_COPY_STATE_H

#include "model/state.h"
#include "transform/copy.h"

struct store_copy {
    struct model *model;
    const struct store *source;
    struct cut cut;
    uint32_t file;    /* Of the source. */
    int64_t shift_ns; /* That file's: the model is given times without it. */
    /* For some tables, by row of the source: the model's id plus one, or 0 while there is none. */
    uint32_t *ids[TABLE_COUNT];
    struct map flow_slices; /* The slices that flows touch: their extra, or EXTRA_NONE while not replayed. */
    VEC(struct arg) args;
};

static inline int64_t copy_cell(const struct store_copy *copy, enum table_id table, int column,
                                uint32_t row) {
    return store_get(copy->source, table, column, row);
}

/* These take a cell of the source that refers to such a thing, or CELL_NULL. */
uint32_t copy_string(struct store_copy *copy, int64_t id);
uint32_t copy_arg_set(struct store_copy *copy, int64_t id);
uint32_t copy_thread(struct store_copy *copy, int64_t utid);

/* Whether the cut keeps what lasts `dur` (-1: to the trace's end) from `ts`. With `clip`, it trims them. */
bool copy_keeps_span(const struct store_copy *copy, int64_t *ts, int64_t *dur);

/* copy_rows.c: the tables that the model does not work out again. Their times are moved by move_ns. */
void copy_file_rows(struct store_copy *copy, int64_t move_ns);

#endif
