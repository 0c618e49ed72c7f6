/* Filling a table: row by row through a table_writer, or chunk by chunk from many threads.
 * A text cell of STRING_NONE is stored as NULL. When a call returns false, space_error says why. */
#ifndef STORE_WRITER_H
#define STORE_WRITER_H

#include "store/store.h"

/* From one column's unpacked chunk to the next. The gap keeps a row's cells out of one cache set. */
#define CELLS_STRIDE (CHUNK_ROWS + 8)

struct table_writer {
    struct table *table;
    uint32_t rows; /* Added so far. */
    bool failed;
    int64_t *cells; /* The chunk being filled, a column after another. */
};

/* Empties the table and starts to fill it. A failure shows at table_writer_close. */
void table_writer_open(struct table_writer *writer, struct store *store, enum table_id id);
/* `row` has a cell for each stored column. */
void table_writer_add(struct table_writer *writer, const int64_t *row);
/* Packs the rows that are not yet; only the next function and the writer itself call it. */
void table_writer_seal(struct table_writer *writer);

/* The same for a hot loop, which knows how many stored columns the table has. */
ALWAYS_INLINE void table_writer_add_cells(struct table_writer *writer, const int64_t *row, int count) {
    if (UNLIKELY(writer->failed || writer->rows == NO_ROW - 1)) {
        writer->failed = true;
        return;
    }
    int64_t *cell = writer->cells + writer->rows % CHUNK_ROWS;
#pragma GCC unroll 4
    for (int i = 0; i < count; i++)
        cell[(size_t)i * CELLS_STRIDE] = row[i];
    if (UNLIKELY(++writer->rows % CHUNK_ROWS == 0))
        table_writer_seal(writer);
}

/* Reads back a cell that is not text, of a row that was added. */
int64_t table_writer_get(const struct table_writer *writer, int column, uint32_t row);
/* Makes all rows readable. Does nothing to a zeroed or closed writer. */
bool table_writer_close(struct table_writer *writer);

/* Sets the number of rows. New chunks read as NULL until they are sealed. */
bool table_resize(struct table *table, uint32_t rows);
/* Packs chunk `index` of a stored column from all its cells. Threads may seal different chunks at once. */
bool table_seal_chunk(struct table *table, int column, uint32_t index, const int64_t *cells);
/* The same for a chunk whose cells are all equal. */
void table_seal_constant(struct table *table, int column, uint32_t index, int64_t cell);

#endif
