/* A store: the tables of one trace, in memory or mapped from a file. Once built it never changes, but for
 * gaining derived tables, and any number of threads may read it. */
#ifndef STORE_STORE_H
#define STORE_STORE_H

#include "base/space.h"
#include "store/column.h"

struct table {
    const struct table_spec *spec;
    struct store *store;
    uint32_t rows;
    size_t chunk_capacity; /* Of each stored column, if the store allocated them; 0 if they are mapped. */
    atomic_bool built;     /* For a derived table: whether it has its rows. */
    struct column columns[TABLE_MAX_COLUMNS];
    /* Once the space spills, each long column has its own data, which can be given back on its own. */
    struct arena spilled[TABLE_MAX_COLUMNS];
};

struct store {
    struct space *space; /* Also for the scratch memory of whoever builds a derived table. */
    struct arena arena;  /* The data of the other chunks that are not mapped. */
    struct table tables[TABLE_COUNT];
    /* The bytes of all strings: a chunk is a page of `bytes` bytes, and `rows` counts the pages. */
    struct column text;
    size_t text_capacity; /* As chunk_capacity. */
    pthread_mutex_t derive_lock;

    /* These are set by whoever maps a file into the store. */
    bool (*verify_chunk)(const struct column *column, uint32_t index);
    weft_status (*check_mapping)(const struct store *store, weft_error *err);
    void (*release_mapping)(struct store *store);
    void *mapping;
};

/* An empty store, or NULL. The arguments are those of space_create. */
struct store *store_create(size_t memory_budget_bytes, const char *spill_dir);
void store_destroy(struct store *store);

/* Fails if any read so far met damage, in which case what was read must not be shown. */
weft_status store_check(const struct store *store, weft_error *err);
/* The same after reading all but the derived tables: for output that cannot be taken back. */
weft_status store_check_all(const struct store *store, weft_error *err);

/* Makes sure that a derived table has its rows. The first caller runs `build`, which fills it through a
 * table_writer or table_resize and may derive or fill other tables; others wait. Builders run one at a time.
 */
typedef weft_status table_builder(struct store *store, weft_error *err);
weft_status store_derive(struct store *store, enum table_id id, table_builder *build, weft_error *err);
/* The same for a builder that needs more than the store. After a failure the next caller builds anew. */
weft_status store_derive_with(struct store *store, enum table_id id,
                              weft_status (*build)(struct store *store, void *context, weft_error *err),
                              void *context, weft_error *err);

static inline const struct column *store_column(const struct store *store, enum table_id table, int column) {
    return &store->tables[table].columns[column];
}

static inline uint32_t store_rows(const struct store *store, enum table_id table) {
    return store->tables[table].rows;
}

static inline int64_t store_get(const struct store *store, enum table_id table, int column, uint32_t row) {
    return column_get(store_column(store, table, column), row);
}

static inline uint32_t store_get_row(const struct store *store, enum table_id table, int column,
                                     uint32_t row) {
    return cell_to_row(store_get(store, table, column, row));
}

static inline struct text store_text(const struct store *store, enum table_id table, int column,
                                     uint32_t row) {
    return column_text(store_column(store, table, column), row);
}

/* Both are 0 for a trace without events. */
int64_t store_start_ts(const struct store *store);
int64_t store_end_ts(const struct store *store);
/* The same for a file of the trace. In a merge, it may end long before the trace does. */
int64_t store_file_start_ts(const struct store *store, uint32_t file);
int64_t store_file_end_ts(const struct store *store, uint32_t file);
/* The file that a row names, or else that of its thread, process or track; or NO_ROW. */
uint32_t store_file_of_row(const struct store *store, enum table_id table, uint32_t row);
/* Until when a row lasts if its dur is -1: the end of its own file. */
int64_t store_unfinished_end_ts(const struct store *store, enum table_id table, uint32_t row);
/* When the track's thread, process or file ends, whichever is first. A counter's last value lasts so long. */
int64_t store_track_end_ts(const struct store *store, uint32_t track);

/* The value of the row of `stats` with this name, or 0. */
int64_t store_stat(const struct store *store, const char *name);

/* Rows [first, end). */
struct rows {
    uint32_t first, end;
};

/* The adjacent rows that belong to something, always within their table. */
struct rows store_group_rows(const struct store *store, enum table_id grouped, uint32_t owner);
struct rows store_track_slices(const struct store *store, uint32_t track);
struct rows store_track_counter_rows(const struct store *store, uint32_t track);
struct rows store_cpu_sched(const struct store *store, uint32_t ucpu);
struct rows store_thread_states(const struct store *store, uint32_t utid);
struct rows store_series_samples(const struct store *store, uint32_t series);
/* Whether each sample of the series lasts for its weight, as a wait does. Other samples are moments. */
bool store_series_lasts(const struct store *store, uint32_t series);
struct rows store_set_args(const struct store *store, int64_t arg_set_id);
struct rows store_slice_descendants(const struct store *store, uint32_t slice);

/* Always an earlier row, so that a walk to the root ends even in a damaged store; or NO_ROW. */
static inline uint32_t slice_parent(const struct store *store, uint32_t slice) {
    const uint32_t parent = store_get_row(store, TABLE_SLICE, SLICE_PARENT_ID, slice);
    return parent < slice ? parent : NO_ROW;
}

/* The same for a call site. */
static inline uint32_t store_callsite_parent(const struct store *store, uint32_t callsite) {
    const uint32_t parent = store_get_row(store, TABLE_CALLSITE, CALLSITE_PARENT_ID, callsite);
    return parent < callsite ? parent : NO_ROW;
}

/* The deepest slice of the track with ts <= time <= end_ts, or NO_ROW. One that begins at that time is
 * preferred to one that ends there. */
uint32_t store_slice_at(const struct store *store, uint32_t track, int64_t time);
/* The same, given the track's last slice that begins by that time. */
uint32_t store_slice_still_open(const struct store *store, uint32_t slice, int64_t time);

#endif
