/* Feeds a store's rows to a model again: to merge it with other traces, to shift it, or to cut it down. */
#ifndef TRANSFORM_COPY_H
#define TRANSFORM_COPY_H

#include "analysis/filter.h"
#include "model/model.h"

/* What to keep. Whatever overlaps the filter's window stays, and so does each counter's last sample before
 * it. */
struct cut {
    struct slice_filter filter; /* Its list of tracks is not used. */
    bool clip;                  /* Trims what is kept to the window; otherwise it keeps its true times. */
    /* Gives an end to each slice that never ended and whose file ends before the trace does. It is for
     * formats that cannot tell one file from another. */
    bool end_with_files;
    bool same_run; /* Makes one of the processes and threads that same_run.h finds to be twins. */
};

/* How many slices `end_with_files` would change. */
uint32_t cut_count_ended_with_files(const struct store *store);

/* Adds each of the source's files as a file of the model. They keep their places relative to each other; the
 * first is aligned by its clocks as any file is, and moved by offset_ns. `cut` may be NULL. */
weft_status copy_store(struct model *model, const struct store *source, const struct cut *cut,
                       int64_t offset_ns, weft_error *err);

/* Fills an empty store with part of another. */
weft_status cut_store(struct store *store, const struct store *source, const struct cut *cut,
                      weft_error *err);

#endif
