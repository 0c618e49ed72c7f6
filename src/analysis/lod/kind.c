/* The registry of kinds, and the reading of rows that they share. */
#include "analysis/lod/kind.h"

#include "analysis/interval.h"

extern const struct lod_kind lod_slice_kind, lod_counter_kind, lod_sched_kind, lod_thread_state_kind,
    lod_sample_kind;

/* Stores keep each kind's place in this list, so a new kind goes last. */
static const struct lod_kind *const kinds[] = {&lod_slice_kind, &lod_counter_kind, &lod_sched_kind,
                                               &lod_thread_state_kind, &lod_sample_kind};

const struct lod_kind *lod_kind_numbered(size_t number) {
    return number < COUNT_OF(kinds) ? kinds[number] : NULL;
}

const struct lod_kind *lod_kind_named(struct text name) {
    size_t number = 0;
    while (number < COUNT_OF(kinds) && !text_equal(text_of(kinds[number]->name), name))
        number++;
    return lod_kind_numbered(number);
}

uint32_t lod_kind_number(const struct lod_kind *kind) {
    uint32_t number = 0;
    while (number < COUNT_OF(kinds) && kinds[number] != kind)
        number++;
    return number;
}

struct rows lod_series_rows(const struct store *store, struct lod_series series) {
    if (series.id >= store_rows(store, series.kind->owner))
        return (struct rows){0, 0};
    if (series.kind->rows)
        return series.kind->rows(store, series.id);
    const enum table_id table = series.kind->columns.table;
    const struct column *owners = store_column(store, table, schema_find_owner(schema_table(table)));
    const uint32_t first = column_lower_bound(owners, 0, owners->rows, series.id);
    return (struct rows){first, column_lower_bound(owners, first, owners->rows, (int64_t)series.id + 1)};
}

uint32_t lod_series_row_from(const struct store *store, struct lod_series series, int64_t ts) {
    const struct rows rows = lod_series_rows(store, series);
    const struct lod_columns columns = series.kind->columns;
    return column_lower_bound(store_column(store, columns.table, columns.ts), rows.first, rows.end, ts);
}

static int64_t clamp(int64_t value, int64_t high) {
    return value < 0 ? 0 : MIN(value, high);
}

bool lod_row_is_unfinished(const struct store *store, const struct lod_kind *kind, uint32_t row) {
    const struct column *durations = store_column(store, kind->columns.table, kind->columns.dur);
    return durations->spec->role == HOLDS_DURATION && column_get(durations, row) == -1;
}

void lod_read_rows(const struct store *store, const struct lod_kind *kind, uint32_t first, uint32_t count,
                   struct lod_item *items) {
    const struct lod_columns columns = kind->columns;
    const uint64_t start = (uint64_t)store_start_ts(store);
    const int64_t length = clamp((int64_t)((uint64_t)store_end_ts(store) - start), INT64_MAX);
    int64_t times[LOD_BATCH_ROWS], durations[LOD_BATCH_ROWS] = {0}, keys[LOD_BATCH_ROWS];
    column_read(store_column(store, columns.table, columns.ts), first, count, times);
    column_read(store_column(store, columns.table, columns.key), first, count, keys);
    if (!kind->is_plot) /* A value is merged as a point in time, however long it holds. */
        column_read(store_column(store, columns.table, columns.dur), first, count, durations);
    for (uint32_t i = 0; i < count; i++) {
        const int64_t begin = clamp((int64_t)((uint64_t)times[i] - start), length);
        if (durations[i] < 0 && lod_row_is_unfinished(store, kind, first + i))
            durations[i] = time_between(times[i], store_unfinished_end_ts(store, columns.table, first + i));
        const int64_t busy = clamp(durations[i], length - begin);
        items[i] = (struct lod_item){.begin_ns = begin,
                                     .end_ns = begin + busy,
                                     .busy_ns = busy,
                                     .key = keys[i],
                                     .row = first + i,
                                     .count = 1};
    }
    if (kind->complete && count)
        kind->complete(store, items, count);
}
