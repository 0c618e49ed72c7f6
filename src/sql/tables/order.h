/* Hands out the rows of a scan one by one, in the order that a query wants. */
#ifndef SQL_TABLES_ORDER_H
#define SQL_TABLES_ORDER_H

#include "sql/tables/scan.h"

#define ORDER_MAX_KEYS 4
#define ORDER_PREFETCH_ROWS 8

struct order_key {
    const struct sql_field *field; /* One that has cells. */
    bool descending;
};

/* Start it zeroed. It can be started again. */
struct order_cursor {
    const struct sql_scan *scan;
    int key_count;
    struct order_key keys[ORDER_MAX_KEYS];
    uint32_t row; /* The current one, or NO_ROW after the last. */

    /* When the table's own order will do, forward or backward: */
    bool backward;
    struct rows left;
    uint32_t batch_limit, taken;

    /* Otherwise the first rows are sorted, and the rest only if they are asked for. */
    bool sorts, has_more;
    int64_t first_keys_end; /* The greatest first key of the first rows. */
    VEC(struct keyed) sorted;
    size_t next;

    struct sql_batch batch; /* Last, as it is large and need not be zeroed. */
};

/* These move to the first row, and the next. Set the keys before starting. They return SQLite's code. */
int order_start(struct order_cursor *ordering, const struct sql_scan *scan);
int order_next(struct order_cursor *ordering);
void order_free(struct order_cursor *ordering);

/* Sorted rows lie all over a column. This asks the processor for the cell of one that is soon to come. */
static inline void order_prefetch(const struct order_cursor *ordering, const struct column *column) {
    const size_t ahead = ordering->next + ORDER_PREFETCH_ROWS;
    if (!ordering->sorts || ahead >= ordering->sorted.count || !column->chunks)
        return;
    const uint32_t row = ordering->sorted.items[ahead].row;
    const struct chunk *chunk = column_chunk(column, row >> CHUNK_SHIFT);
    if (chunk->width)
        __builtin_prefetch((const char *)chunk_data(column, chunk) +
                           (size_t)(row % CHUNK_ROWS) * chunk->width);
}

#endif
