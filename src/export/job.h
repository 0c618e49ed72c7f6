/* What every writer is given. Nothing in it changes during the export but the output and the losses. */
#ifndef EXPORT_JOB_H
#define EXPORT_JOB_H

#include "base/output.h"
#include "export/export.h"
#include "store/strings.h"

struct export_job {
    const struct store *store;
    struct output *output;
    struct export_losses *losses;
    struct text kind; /* As in export_options. */
    int64_t shift_ns; /* To add to every time. */
};

/* Each writer returns false when memory runs out. A failure of the output is the caller's to report. */
bool export_json(struct export_job *job);
bool export_perfetto(struct export_job *job);
bool export_fxt(struct export_job *job);
bool export_folded(struct export_job *job);
bool export_pprof(struct export_job *job);

static inline void job_lose(const struct export_job *job, enum export_loss loss, uint64_t count) {
    if (count) /* Relaxed: they are read only after all threads have been joined. */
        atomic_fetch_add_explicit(&job->losses->counts[loss], count, memory_order_relaxed);
}

static inline bool job_keeps_series(const struct export_job *job, uint32_t series) {
    return !job->kind.data ||
           text_equal(store_text(job->store, TABLE_SAMPLE_SERIES, SAMPLE_SERIES_KIND, series), job->kind);
}

/* For formats without negative times: sets shift_ns. */
void job_avoid_negative_times(struct export_job *job);
/* Counts the rows in which this column is not NULL as lost. */
void job_lose_cells(const struct export_job *job, enum export_loss loss, enum table_id table, int column);
/* Counts what neither JSON nor FXT has a place for. */
void job_lose_details(const struct export_job *job);

/* Zeroed memory with an item for each row of a table, or NULL. */
void *job_alloc_rows(const struct export_job *job, enum table_id table, size_t item_bytes);
void job_free_rows(const struct export_job *job, enum table_id table, void *items, size_t item_bytes);

static inline bool track_is_counter(const struct store *store, uint32_t track) {
    return store_get(store, TABLE_TRACK, TRACK_KIND, track) == TRACK_COUNTER;
}

/* Its slices or its samples. */
static inline struct rows track_rows(const struct store *store, uint32_t track) {
    return track_is_counter(store, track) ? store_track_counter_rows(store, track)
                                          : store_track_slices(store, track);
}

/* The row that a cell refers to, or NO_ROW if `target` has no such row. */
static inline uint32_t job_reference(const struct store *store, enum table_id table, int column, uint32_t row,
                                     enum table_id target) {
    const uint32_t found = store_get_row(store, table, column, row);
    return found < store_rows(store, target) ? found : NO_ROW;
}

#endif
