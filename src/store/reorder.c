/* The order is found first. Each column is then read whole, and packed again in that order. */
#include "store/reorder.h"

#include "store/keyed.h"
#include "store/writer.h"

static void read_keys(const struct table *table, int column, struct keyed *order) {
    for (uint32_t at = 0; at < table->rows; at++)
        order[at].key = column_get(&table->columns[column], order[at].row);
}

static bool sort_by(const struct table *table, int column, struct keyed *order) {
    read_keys(table, column, order);
    return keyed_sort(table->store->space, NULL, order, table->rows);
}

static bool rewrite_column(struct table *table, int column, struct keyed *order) {
    read_keys(table, column, order);
    int64_t cells[CHUNK_ROWS];
    for (uint64_t first = 0; first < table->rows; first += CHUNK_ROWS) {
        for (uint64_t at = first; at < MIN(first + CHUNK_ROWS, table->rows); at++)
            cells[at - first] = order[at].key;
        if (!table_seal_chunk(table, column, (uint32_t)(first >> CHUNK_SHIFT), cells))
            return false;
    }
    return true;
}

bool table_reorder(struct table *table, int major, int minor) {
    if (table->rows < 2)
        return true;
    const size_t bytes = table->rows * sizeof(struct keyed);
    struct keyed *order = space_alloc(table->store->space, bytes);
    if (!order)
        return false;
    for (uint32_t row = 0; row < table->rows; row++)
        order[row].row = row;
    bool ok = sort_by(table, minor, order) && (major == NO_COLUMN || sort_by(table, major, order));
    for (int column = 0; ok && column < table->spec->stored_count; column++)
        ok = rewrite_column(table, column, order);
    space_free(table->store->space, order, bytes);
    return ok;
}
