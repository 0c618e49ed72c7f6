/* Columns. Every cell is an int64_t: a number, a row of another table, a string id or the bits of a
 * double. Stored cells are packed in chunks, each as narrow as its range allows; other columns are
 * worked out from those. Readers need not know which is which, and may run on any thread.
 *
 * No read can leave the store's memory, even in a damaged file: a row out of range, or one in a chunk that
 * fails its checksum, reads as CELL_NULL. Ask store_check before showing what was read. */
#ifndef STORE_COLUMN_H
#define STORE_COLUMN_H

#include <stdatomic.h>

#include "base/text.h"
#include "schema/schema.h"

#define CELL_NULL INT64_MIN
#define NO_ROW UINT32_MAX
#define STRING_NONE 0
#define CHUNK_SHIFT 12
#define CHUNK_ROWS (1U << CHUNK_SHIFT)

struct store;
struct table;

/* CHUNK_ROWS cells, or fewer at the end. It holds no pointer, so a file keeps it as it is.
 * With width 8 the data is the cells. Otherwise a cell is min + data[i]; or, if has_null, NULL for a
 * data[i] of 0 and min + data[i] - 1 for the others. With width 0 there is no data: every cell is min. */
struct chunk {
    uint64_t offset;   /* Of the data, from the column's base; a multiple of 8. */
    int64_t min, max;  /* Of the cells that are not NULL; both CELL_NULL if there is none. */
    uint32_t bytes;    /* Of the data. */
    uint8_t width;     /* Bytes a cell: 0, 1, 2, 4 or 8. */
    uint8_t has_null;  /* 0 or 1. */
    uint16_t reserved; /* 0. */
    uint64_t checksum; /* Set in files only. */
};

struct column {
    const struct column_spec *spec;
    const struct table *table;
    uint32_t rows;
    struct chunk *chunks;
    uintptr_t base; /* 0 in memory, and the mapping's address for a file. */
    /* For a file: a flag for each chunk, set by store->verify_chunk once it has passed. Otherwise NULL. */
    atomic_uchar *verified;
};

/* A cell with its type, as SQL sees it. */
struct value {
    enum {
        VALUE_NULL,
        VALUE_INT,
        VALUE_REAL,
        VALUE_TEXT
    } type;
    union {
        int64_t integer;
        double real;
        struct text text;
    };
};

/* How a computed column is worked out. */
struct column_formula {
    void (*cells)(const struct table *table, uint32_t first, uint32_t count, int64_t *cells);
    /* Only for a column whose cells cannot tell all its values. Text may lie in `scratch`. */
    struct value (*value)(const struct store *store, uint32_t row, struct buffer *scratch);
    /* Only for text that is not among the store's strings, and has negative cells: what one stands for. */
    struct text (*text)(const struct store *store, int64_t cell, struct buffer *scratch);
};

static inline double cell_to_real(int64_t cell) {
    double real;
    memcpy(&real, &cell, sizeof real);
    return real;
}

/* Negative zero has the bits of CELL_NULL, and becomes zero. */
static inline int64_t cell_of_real(double real) {
    int64_t cell;
    memcpy(&cell, &real, sizeof cell);
    return cell == CELL_NULL ? 0 : cell;
}

static inline int64_t cell_of_row(uint32_t row) {
    return row == NO_ROW ? CELL_NULL : (int64_t)row;
}

static inline uint32_t cell_to_row(int64_t cell) {
    return (uint64_t)cell < NO_ROW ? (uint32_t)cell : NO_ROW;
}

const struct chunk *column_verify_chunk(const struct column *column, uint32_t index);
int64_t column_get_derived(const struct column *column, uint32_t row);

/* A chunk of a stored column, fit to read: its min and max let a scan skip it. */
static inline const struct chunk *column_chunk(const struct column *column, uint32_t index) {
    /* chunk:A pairs with verify:A in file_map.c; the descriptor is in place. */
    if (column->verified && UNLIKELY(!atomic_load_explicit(&column->verified[index], memory_order_acquire)))
        return column_verify_chunk(column, index);
    return &column->chunks[index];
}

static inline const void *chunk_data(const struct column *column, const struct chunk *chunk) {
    return (const void *)(column->base + chunk->offset); /* NOLINT(performance-no-int-to-ptr) */
}

static inline int64_t column_get(const struct column *column, uint32_t row) {
    if (UNLIKELY(row >= column->rows))
        return CELL_NULL;
    if (!column->chunks)
        return column_get_derived(column, row);
    const struct chunk *chunk = column_chunk(column, row >> CHUNK_SHIFT);
    const void *data = chunk_data(column, chunk);
    const uint32_t at = row & (CHUNK_ROWS - 1);
    uint32_t packed;
    switch (chunk->width) {
    case 0:
        return chunk->min;
    case 1:
        packed = ((const uint8_t *)data)[at];
        break;
    case 2:
        packed = ((const uint16_t *)data)[at];
        break;
    case 4:
        packed = ((const uint32_t *)data)[at];
        break;
    default:
        return ((const int64_t *)data)[at];
    }
    return packed < chunk->has_null ? CELL_NULL : (int64_t)((uint64_t)chunk->min + packed - chunk->has_null);
}

/* For a column that refers to rows: NO_ROW for NULL. */
static inline uint32_t column_get_row(const struct column *column, uint32_t row) {
    return cell_to_row(column_get(column, row));
}

/* Reads `count` cells from row `first` on, with vector code: far faster than column_get in a loop. */
void column_read(const struct column *column, uint32_t first, uint32_t count, int64_t *cells);
/* A string by its id. Each is stored once, so equal ids mean equal text; all are UTF-8. The text lives as
 * long as the store, and a NUL follows it. Its data is NULL for a NULL cell. */
struct text strings_get(const struct store *store, int64_t id);
/* The same for a cell of a text column. */
struct text column_text(const struct column *column, uint32_t row);
/* What a cell of a text column stands for, even if a formula makes the text up in `scratch`, given empty. */
struct text column_cell_text(const struct column *column, int64_t cell, struct buffer *scratch);
/* A COLUMN_NUMBER is a real, but for the integers that a double cannot hold. A NaN is NULL. */
struct value column_value(const struct column *column, uint32_t row);
/* The first row in [first, end) whose cell is at least `cell`, or end. The range must be in order. */
uint32_t column_lower_bound(const struct column *column, uint32_t first, uint32_t end, int64_t cell);

#endif
