/* A store's life, and the ranges of rows that belong together. */
#include "store/store.h"

struct store *store_create(size_t memory_budget_bytes, const char *spill_dir) {
    struct store *store = mem_zeroed(1, sizeof *store);
    if (!store)
        return NULL;
    if (!(store->space = space_create(memory_budget_bytes, spill_dir))) {
        mem_free(store);
        return NULL;
    }
    arena_init(&store->arena, store->space);
    for (enum table_id id = 0; id < TABLE_COUNT; id++) {
        struct table *table = &store->tables[id];
        table->spec = schema_table(id);
        table->store = store;
        for (int i = 0; i < table->spec->column_count; i++)
            table->columns[i] = (struct column){.spec = &table->spec->columns[i], .table = table};
        for (int i = 0; i < table->spec->stored_count; i++)
            arena_init(&table->spilled[i], store->space);
    }
    store->text.table = &store->tables[TABLE_STRING];

    pthread_mutexattr_t recursive;
    pthread_mutexattr_init(&recursive);
    pthread_mutexattr_settype(&recursive, PTHREAD_MUTEX_RECURSIVE);
    pthread_mutex_init(&store->derive_lock, &recursive);
    pthread_mutexattr_destroy(&recursive);
    return store;
}

void store_destroy(struct store *store) {
    if (!store)
        return;
    for (enum table_id id = 0; id < TABLE_COUNT; id++) {
        struct table *table = &store->tables[id];
        for (int i = 0; i < table->spec->stored_count; i++)
            arena_clear(&table->spilled[i]);
        if (table->chunk_capacity) /* One block holds the chunks of all its columns. */
            space_free(store->space, table->columns[0].chunks,
                       (size_t)table->spec->stored_count * table->chunk_capacity * sizeof(struct chunk));
    }
    if (store->text_capacity)
        space_free(store->space, store->text.chunks, store->text_capacity * sizeof(struct chunk));
    if (store->release_mapping)
        store->release_mapping(store);
    arena_clear(&store->arena);
    space_destroy(store->space);
    pthread_mutex_destroy(&store->derive_lock);
    mem_free(store);
}

weft_status store_check(const struct store *store, weft_error *err) {
    return store->check_mapping ? store->check_mapping(store, err) : WEFT_OK;
}

weft_status store_check_all(const struct store *store, weft_error *err) {
    for (const struct table *table = store->tables; table < store->tables + TABLE_COUNT; table++)
        for (int i = 0; i < table->spec->stored_count && !table->spec->derived; i++)
            for (uint64_t row = 0; row < table->rows; row += CHUNK_ROWS)
                column_chunk(&table->columns[i], (uint32_t)(row >> CHUNK_SHIFT));
    for (uint32_t page = 0; page < store->text.rows; page++)
        column_chunk(&store->text, page);
    return store_check(store, err);
}

weft_status store_derive_with(struct store *store, enum table_id id,
                              weft_status (*build)(struct store *store, void *context, weft_error *err),
                              void *context, weft_error *err) {
    struct table *table = &store->tables[id];
    if (atomic_load_explicit(&table->built, memory_order_acquire)) /* derive:A pairs with derive:B. */
        return WEFT_OK;
    weft_status status = WEFT_OK;
    pthread_mutex_lock(&store->derive_lock);
    if (!atomic_load_explicit(&table->built, memory_order_relaxed)) { /* Relaxed: the lock orders it. */
        status = build(store, context, err);
        if (status == WEFT_OK)
            status = store_check(store, err);
        if (status == WEFT_OK) /* derive:B pairs with derive:A; publishes the rows. */
            atomic_store_explicit(&table->built, true, memory_order_release);
    }
    pthread_mutex_unlock(&store->derive_lock);
    return status;
}

static weft_status build_alone(struct store *store, void *build, weft_error *err) {
    return (*(table_builder **)build)(store, err);
}

weft_status store_derive(struct store *store, enum table_id id, table_builder *build, weft_error *err) {
    return store_derive_with(store, id, build_alone, (void *)&build, err);
}

static int64_t bound(const struct store *store, int column) {
    const int64_t ts = store_get(store, TABLE_BOUNDS, column, 0);
    return ts == CELL_NULL ? 0 : ts;
}

int64_t store_start_ts(const struct store *store) {
    return bound(store, BOUNDS_START_TS);
}

int64_t store_end_ts(const struct store *store) {
    return bound(store, BOUNDS_END_TS);
}

static int64_t file_bound(const struct store *store, uint32_t file, int column, int64_t of_trace) {
    const int64_t ts = store_get(store, TABLE_FILE, column, file);
    return ts == CELL_NULL ? of_trace : ts;
}

int64_t store_file_start_ts(const struct store *store, uint32_t file) {
    return file_bound(store, file, FILE_START_TS, store_start_ts(store));
}

int64_t store_file_end_ts(const struct store *store, uint32_t file) {
    return file_bound(store, file, FILE_END_TS, store_end_ts(store));
}

uint32_t store_file_of_row(const struct store *store, enum table_id table, uint32_t row) {
    int column = schema_find_file(schema_table(table));
    if (column == NO_COLUMN) {
        const int owner = schema_find_owner(schema_table(table));
        if (owner == NO_COLUMN)
            return NO_ROW;
        row = store_get_row(store, table, owner, row);
        table = schema_table(table)->columns[owner].target;
        column = schema_find_file(schema_table(table));
    }
    return store_get_row(store, table, column, row);
}

int64_t store_unfinished_end_ts(const struct store *store, enum table_id table, uint32_t row) {
    return store_rows(store, TABLE_FILE) < 2 ? store_end_ts(store)
                                             : store_file_end_ts(store, store_file_of_row(store, table, row));
}

int64_t store_track_end_ts(const struct store *store, uint32_t track) {
    const uint32_t utid = store_get_row(store, TABLE_TRACK, TRACK_UTID, track);
    const uint32_t upid = utid != NO_ROW ? store_get_row(store, TABLE_THREAD, THREAD_UPID, utid)
                                         : store_get_row(store, TABLE_TRACK, TRACK_UPID, track);
    const int64_t ends[] = {store_get(store, TABLE_THREAD, THREAD_END_TS, utid),
                            store_get(store, TABLE_PROCESS, PROCESS_END_TS, upid)};
    int64_t end_ts = store_file_end_ts(store, store_get_row(store, TABLE_TRACK, TRACK_FILE_ID, track));
    for (size_t i = 0; i < COUNT_OF(ends); i++)
        end_ts = ends[i] == CELL_NULL ? end_ts : MIN(end_ts, ends[i]);
    return end_ts;
}

int64_t store_stat(const struct store *store, const char *name) {
    for (uint32_t row = 0; row < store_rows(store, TABLE_STATS); row++)
        if (text_equal(store_text(store, TABLE_STATS, STATS_NAME, row), text_of(name)))
            return store_get(store, TABLE_STATS, STATS_VALUE, row);
    return 0;
}

struct rows store_group_rows(const struct store *store, enum table_id grouped, uint32_t owner) {
    const struct table_spec *spec = store->tables[grouped].spec;
    const enum table_id owners = spec->columns[spec->group_column].target;
    /* Slices and counters share the columns of their tracks. */
    if (owners == TABLE_TRACK && store_get(store, TABLE_TRACK, TRACK_KIND, owner) !=
                                     (grouped == TABLE_COUNTER ? TRACK_COUNTER : TRACK_SLICES))
        return (struct rows){0, 0};
    const uint32_t rows = store_rows(store, grouped);
    const uint32_t first = store_get_row(store, owners, spec->first_row_column, owner);
    const uint32_t count = store_get_row(store, owners, spec->first_row_column + 1, owner);
    if (first > rows || count > rows - first)
        return (struct rows){0, 0};
    return (struct rows){first, first + count};
}

struct rows store_track_slices(const struct store *store, uint32_t track) {
    return store_group_rows(store, TABLE_SLICE, track);
}

struct rows store_track_counter_rows(const struct store *store, uint32_t track) {
    return store_group_rows(store, TABLE_COUNTER, track);
}

struct rows store_cpu_sched(const struct store *store, uint32_t ucpu) {
    return store_group_rows(store, TABLE_SCHED, ucpu);
}

struct rows store_thread_states(const struct store *store, uint32_t utid) {
    return store_group_rows(store, TABLE_THREAD_STATE, utid);
}

struct rows store_series_samples(const struct store *store, uint32_t series) {
    return store_group_rows(store, TABLE_SAMPLE, series);
}

bool store_series_lasts(const struct store *store, uint32_t series) {
    return text_equal(store_text(store, TABLE_SAMPLE_SERIES, SAMPLE_SERIES_KIND, series), TEXT("wait")) &&
           text_equal(store_text(store, TABLE_SAMPLE_SERIES, SAMPLE_SERIES_UNIT, series),
                      TEXT("nanoseconds"));
}

struct rows store_set_args(const struct store *store, int64_t arg_set_id) {
    return store_group_rows(store, TABLE_ARG, cell_to_row(arg_set_id));
}

struct rows store_slice_descendants(const struct store *store, uint32_t slice) {
    const struct rows track =
        store_track_slices(store, store_get_row(store, TABLE_SLICE, SLICE_TRACK_ID, slice));
    if (slice < track.first || slice >= track.end)
        return (struct rows){0, 0};
    /* All that begins before it ends is inside it; of what begins just then, some instants may be. */
    const struct column *depth = store_column(store, TABLE_SLICE, SLICE_DEPTH);
    const int64_t own_depth = column_get(depth, slice);
    uint32_t end = slice + 1;
    if (end < track.end && column_get(depth, end) > own_depth)
        end = column_lower_bound(store_column(store, TABLE_SLICE, SLICE_TS), end, track.end,
                                 store_get(store, TABLE_SLICE, SLICE_END_TS, slice));
    while (end < track.end && column_get(depth, end) > own_depth)
        end++;
    return (struct rows){slice + 1, end};
}

uint32_t store_slice_at(const struct store *store, uint32_t track, int64_t time) {
    const struct rows rows = store_track_slices(store, track);
    if (time == INT64_MAX)
        return NO_ROW;
    const uint32_t after =
        column_lower_bound(store_column(store, TABLE_SLICE, SLICE_TS), rows.first, rows.end, time + 1);
    return after == rows.first ? NO_ROW : store_slice_still_open(store, after - 1, time);
}

uint32_t store_slice_still_open(const struct store *store, uint32_t slice, int64_t time) {
    while (slice != NO_ROW && store_get(store, TABLE_SLICE, SLICE_END_TS, slice) < time)
        slice = slice_parent(store, slice);
    return slice;
}
