/* What the model's own files ask of each other. Importers need only model.h. */
#ifndef MODEL_TRACKERS_H
#define MODEL_TRACKERS_H

#include "model/state.h"

/* The value of a staged slice that never ended: longer than any other, as it sorts. */
#define DUR_UNFINISHED INT64_MAX

/* From when on a later slice is not inside this one. A slice does not hold the moment of its end, but an
 * instant holds its own, so that instants at one moment stack up. */
static inline int64_t event_over_at(const struct event *slice) {
    return slice->value == DUR_UNFINISHED ? INT64_MAX : slice->ts + MAX(slice->value, 1);
}

static inline int64_t shifted_time(const struct model *model, uint32_t file, int64_t ts) {
    return ts < -TIME_LIMIT_NS || ts > TIME_LIMIT_NS ? CELL_NULL : ts + model->files.items[file].shift_ns;
}

/* Whether there may be one more of something that MAX_TRACKS limits. */
static inline bool model_has_room(struct model *model, size_t count, const char *what) {
    if (UNLIKELY(count >= MAX_TRACKS))
        model_fail_limit(model, what);
    return model_ok(model);
}

/* A tracker's _create returns NULL when memory runs out, and its _destroy accepts NULL. */

struct string_pool *string_pool_create(struct store *store);
void string_pool_destroy(struct string_pool *pool);
/* Writes the labels and the strings. No string can be added after it. */
void string_pool_finish(struct model *model);

struct arg_tracker *arg_tracker_create(struct space *space);
void arg_tracker_destroy(struct arg_tracker *tracker);

/* Settles the current file's shift_ns. */
void clocks_align_file(struct model *model);

void threads_add_idle(struct model *model);
void threads_finish(struct model *model);
/* A track that takes no events: the caller gives it its rows. */
uint32_t track_create_bare(struct model *model, struct track_info info);
void tracks_finish(struct model *model);

/* Makes a begin into the whole slice that `end` closes, all but for the end's arguments. */
void slice_close(struct model *model, struct event *begin, const struct event *end);
/* Turns the current file's begins and ends into whole slices. */
void slices_pair_file(struct model *model);
/* Nests the slices of every track and writes them. */
void slices_finish(struct model *model);

struct async_tracker *async_tracker_create(struct model *model);
void async_tracker_destroy(struct async_tracker *tracker);
void async_end_file(struct model *model);

/* Writes what model_add_row was given, once the file's shift is known. */
void plain_rows_end_file(struct model *model);
/* Sorts the tables that ask for it. Also, a dur of -1 says that a row lasts until the trace's end. This gives
 * a real one to those whose file ends earlier, such as the last thread on each CPU. It needs all tables in
 * the store. */
void plain_rows_finish(struct model *model);

struct sample_tracker *sample_tracker_create(struct space *space);
void sample_tracker_destroy(struct sample_tracker *tracker);
/* Needs the slices and the tracks in the store. */
void samples_finish(struct model *model);

/* Gives the current file's spans their tracks. */
void spans_end_file(struct model *model);
/* Writes the flows between spans, once the slices have rows. */
void spans_finish(struct model *model);
void span_tracker_destroy(struct span_tracker *tracker);

void counters_finish(struct model *model);
void stats_finish(struct model *model);

struct flow_tracker *flow_tracker_create(struct model *model);
void flow_tracker_destroy(struct flow_tracker *tracker);
/* Needs the slices and the tracks in the store. */
void flows_finish(struct model *model);

#endif
