/* Builds and searches indexes. An index holds only row numbers: a search reads the keys from their column. */
#include "store/index.h"

#include "store/keyed.h"
#include "store/strings.h"
#include "store/writer.h"

static table_builder build_slice_by_label, build_flow_by_slice_in, build_flow_by_slice_out,
    build_sched_by_utid;

static const struct index_spec {
    enum table_id index, table;
    int column;
    enum table_id refers_to;
    table_builder *build;
} specs[INDEX_COUNT] = {
    [INDEX_SLICE_BY_LABEL] = {TABLE_SLICE_BY_LABEL, TABLE_SLICE, SLICE_LABEL, TABLE_LABEL,
                              build_slice_by_label},
    [INDEX_FLOW_BY_SLICE_IN] = {TABLE_FLOW_BY_SLICE_IN, TABLE_FLOW, FLOW_SLICE_IN, TABLE_SLICE,
                                build_flow_by_slice_in},
    [INDEX_FLOW_BY_SLICE_OUT] = {TABLE_FLOW_BY_SLICE_OUT, TABLE_FLOW, FLOW_SLICE_OUT, TABLE_SLICE,
                                 build_flow_by_slice_out},
    [INDEX_SCHED_BY_UTID] = {TABLE_SCHED_BY_UTID, TABLE_SCHED, SCHED_UTID, TABLE_THREAD, build_sched_by_utid},
};

/* NULL comes first. So does a row that does not exist, which only a damaged store has. */
static inline size_t bucket_of(int64_t cell, uint32_t keys) {
    return (uint64_t)cell < keys ? (size_t)cell + 1 : 0;
}

/* For a column with fewer keys than rows: it needs only 4 bytes a row. */
static bool write_by_counting(struct space *space, const struct column *column, uint32_t keys,
                              struct table_writer *writer) {
    const size_t bytes = ((size_t)keys + 2 + column->rows) * sizeof(uint32_t);
    uint32_t *next = space_alloc(space, bytes);
    if (!next)
        return false;
    uint32_t *rows = next + keys + 2;
    int64_t cells[CHUNK_ROWS];
    for (uint32_t first = 0, count = 0; first < column->rows; first += count) {
        count = MIN(CHUNK_ROWS, column->rows - first);
        column_read(column, first, count, cells);
        for (uint32_t i = 0; i < count; i++)
            next[bucket_of(cells[i], keys) + 1]++;
    }
    for (size_t bucket = 0; bucket < keys; bucket++)
        next[bucket + 1] += next[bucket];
    for (uint32_t first = 0, count = 0; first < column->rows; first += count) {
        count = MIN(CHUNK_ROWS, column->rows - first);
        column_read(column, first, count, cells);
        for (uint32_t i = 0; i < count; i++) {
            const uint32_t entry = next[bucket_of(cells[i], keys)]++;
            if (entry < column->rows) /* A file can change between the two passes. */
                rows[entry] = first + i;
        }
    }
    for (uint32_t entry = 0; entry < column->rows; entry++)
        table_writer_add_cells(writer, &(int64_t){rows[entry]}, 1);
    space_free(space, next, bytes);
    return true;
}

static bool write_by_sorting(struct space *space, const struct column *column, struct table_writer *writer) {
    VEC(struct keyed) rows = {.space = space};
    bool ok = vec_reserve(&rows, column->rows);
    for (uint32_t row = 0; ok && row < column->rows; row++)
        rows.items[rows.count++] = (struct keyed){column_get(column, row), row};
    ok = ok && keyed_sort(space, NULL, rows.items, rows.count);
    for (size_t entry = 0; ok && entry < rows.count; entry++)
        table_writer_add(writer, &(int64_t){rows.items[entry].row});
    vec_free(&rows);
    return ok;
}

static weft_status build(struct store *store, enum index_id index, weft_error *err) {
    const struct index_spec *spec = &specs[index];
    const struct column *column = store_column(store, spec->table, spec->column);
    const uint32_t keys = store_rows(store, spec->refers_to);
    struct table_writer writer;
    table_writer_open(&writer, store, spec->index);
    const bool written = keys < column->rows ? write_by_counting(store->space, column, keys, &writer)
                                             : write_by_sorting(store->space, column, &writer);
    return table_writer_close(&writer) && written ? WEFT_OK : space_error(store->space, err);
}

static weft_status build_slice_by_label(struct store *store, weft_error *err) {
    return build(store, INDEX_SLICE_BY_LABEL, err);
}

static weft_status build_flow_by_slice_in(struct store *store, weft_error *err) {
    return build(store, INDEX_FLOW_BY_SLICE_IN, err);
}

static weft_status build_flow_by_slice_out(struct store *store, weft_error *err) {
    return build(store, INDEX_FLOW_BY_SLICE_OUT, err);
}

static weft_status build_sched_by_utid(struct store *store, weft_error *err) {
    return build(store, INDEX_SCHED_BY_UTID, err);
}

weft_status index_build(struct store *store, enum index_id index, weft_error *err) {
    return store_derive(store, specs[index].index, specs[index].build, err);
}

weft_status index_build_all(struct store *store, weft_error *err) {
    weft_status status = strings_index(store, err);
    for (int index = 0; index < INDEX_COUNT && status == WEFT_OK; index++)
        status = index_build(store, index, err);
    return status;
}

bool index_is_built(const struct store *store, enum index_id index) {
    return atomic_load(&store->tables[specs[index].index].built);
}

enum index_id index_of_column(const struct store *store, const struct column *column) {
    int index = 0;
    while (index < INDEX_COUNT && column != store_column(store, specs[index].table, specs[index].column))
        index++;
    return index;
}

uint32_t index_row(const struct store *store, enum index_id index, uint32_t entry) {
    return store_get_row(store, specs[index].index, 0, entry);
}

/* The first entry in [first, end) whose cell is at least `cell`, or end. */
static uint32_t lower_bound(const struct store *store, enum index_id index, uint32_t first, uint32_t end,
                            int64_t cell) {
    while (first < end) {
        const uint32_t middle = first + (end - first) / 2;
        if (store_get(store, specs[index].table, specs[index].column, index_row(store, index, middle)) < cell)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

struct rows index_find(const struct store *store, enum index_id index, int64_t low, int64_t high) {
    const uint32_t end = store_rows(store, specs[index].index);
    const uint32_t first = lower_bound(store, index, 0, end, low);
    return (struct rows){first, high == INT64_MAX ? end : lower_bound(store, index, first, end, high + 1)};
}
