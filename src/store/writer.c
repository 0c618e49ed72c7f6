/* Packing cells into chunks. */
#include "store/writer.h"

#include "base/cpu.h"

#define SHORT_COLUMN_CHUNKS 16

static uint32_t chunks_for(uint32_t rows) {
    return (uint32_t)(((uint64_t)rows + CHUNK_ROWS - 1) >> CHUNK_SHIFT);
}

/* All stored columns grow together or not at all, since they share one capacity. */
static bool reserve_chunks(struct table *table, size_t count) {
    if (count <= table->chunk_capacity)
        return true;
    struct space *space = table->store->space;
    const int columns = table->spec->stored_count;
    const size_t capacity = MAX(count, table->chunk_capacity * 2);
    struct chunk *all = space_alloc(space, (size_t)columns * capacity * sizeof *all);
    if (!all)
        return false;
    struct chunk *old = table->chunk_capacity ? table->columns[0].chunks : NULL;
    for (int i = 0; i < columns; i++) {
        struct column *column = &table->columns[i];
        if (old)
            memcpy(all + (size_t)i * capacity, column->chunks, chunks_for(table->rows) * sizeof *all);
        column->chunks = all + (size_t)i * capacity;
        column->base = 0;
        column->verified = NULL;
    }
    space_free(space, old, (size_t)columns * table->chunk_capacity * sizeof *old);
    table->chunk_capacity = capacity;
    return true;
}

bool table_resize(struct table *table, uint32_t rows) {
    const uint32_t kept = table->chunk_capacity ? chunks_for(table->rows) : 0;
    if (!reserve_chunks(table, chunks_for(rows)))
        return false;
    for (int i = 0; i < table->spec->stored_count; i++)
        for (uint32_t index = kept; index < chunks_for(rows); index++)
            table_seal_constant(table, i, index, CELL_NULL);
    table->rows = rows;
    for (int i = 0; i < table->spec->column_count; i++)
        table->columns[i].rows = rows;
    return true;
}

/* The least of (cell - less), wrapping, and the greatest cell. Many lanes keep the comparisons independent.
 */
ALWAYS_INLINE void find_extremes(const int64_t *cells, size_t count, uint64_t less, int64_t *min,
                                 int64_t *max) {
    enum {
        LANES = 16
    };
    int64_t least[LANES], greatest[LANES];
    for (size_t lane = 0; lane < LANES; lane++) {
        least[lane] = INT64_MAX;
        greatest[lane] = CELL_NULL;
    }
    size_t at = 0;
    for (; at + LANES <= count; at += LANES) {
#pragma GCC unroll 4
        for (size_t lane = 0; lane < LANES; lane++) {
            least[lane] = MIN(least[lane], (int64_t)((uint64_t)cells[at + lane] - less));
            greatest[lane] = MAX(greatest[lane], cells[at + lane]);
        }
    }
    *min = INT64_MAX;
    *max = CELL_NULL;
    for (size_t lane = 0; lane < LANES; lane++) {
        *min = MIN(*min, least[lane]);
        *max = MAX(*max, greatest[lane]);
    }
    for (; at < count; at++) {
        *min = MIN(*min, (int64_t)((uint64_t)cells[at] - less));
        *max = MAX(*max, cells[at]);
    }
}

/* Sets min, max, has_null and width. */
ALWAYS_INLINE void measure(const int64_t *cells, size_t count, struct chunk *chunk) {
    int64_t min, max;
    find_extremes(cells, count, 0, &min, &max);
    chunk->has_null = min == CELL_NULL;
    if (chunk->has_null && max != CELL_NULL) {
        find_extremes(cells, count, 1, &min, &max); /* One less than NULL wraps round to the top. */
        min++;
    }
    const uint64_t span = max == CELL_NULL ? 0 : (uint64_t)max - (uint64_t)min + chunk->has_null;
    chunk->min = min;
    chunk->max = max;
    chunk->width = span == 0            ? 0
                   : span <= UINT8_MAX  ? 1
                   : span <= UINT16_MAX ? 2
                   : span <= UINT32_MAX ? 4
                                        : 8;
}

ALWAYS_INLINE void narrow(const int64_t *restrict cells, size_t count, const struct chunk *chunk, int width,
                          bool has_null, void *restrict data) {
    const uint32_t base = (uint32_t)chunk->min - has_null;
    for (size_t i = 0; i < count; i++) {
        const uint32_t packed = has_null && cells[i] == CELL_NULL ? 0 : (uint32_t)cells[i] - base;
        if (width == 1)
            ((uint8_t *)data)[i] = (uint8_t)packed;
        else if (width == 2)
            ((uint16_t *)data)[i] = (uint16_t)packed;
        else
            ((uint32_t *)data)[i] = packed;
    }
}

ALWAYS_INLINE void narrow_to_width(const int64_t *cells, size_t count, const struct chunk *chunk,
                                   bool has_null, void *data) {
    if (chunk->width == 1)
        narrow(cells, count, chunk, 1, has_null, data);
    else if (chunk->width == 2)
        narrow(cells, count, chunk, 2, has_null, data);
    else if (chunk->width == 4)
        narrow(cells, count, chunk, 4, has_null, data);
}

ALWAYS_INLINE void pack(const int64_t *cells, size_t count, struct chunk *chunk, void *data) {
    measure(cells, count, chunk);
    if (chunk->has_null)
        narrow_to_width(cells, count, chunk, true, data);
    else
        narrow_to_width(cells, count, chunk, false, data);
}

TARGET_AVX2 static void pack_avx2(const int64_t *cells, size_t count, struct chunk *chunk, void *data) {
    pack(cells, count, chunk, data);
}

static struct arena *arena_for(struct table *table, int column, uint32_t index) {
    const bool apart = index >= SHORT_COLUMN_CHUNKS && space_has_spilled(table->store->space);
    return apart ? &table->spilled[column] : &table->store->arena;
}

bool table_seal_chunk(struct table *table, int column, uint32_t index, const int64_t *cells) {
    const uint32_t count = MIN(CHUNK_ROWS, table->rows - index * CHUNK_ROWS);
    union {
        uint8_t bytes[CHUNK_ROWS];
        uint16_t halves[CHUNK_ROWS];
        uint32_t words[CHUNK_ROWS];
    } packed;
    struct chunk chunk = {0};
    if (cpu_simd() == SIMD_AVX2)
        pack_avx2(cells, count, &chunk, &packed);
    else
        pack(cells, count, &chunk, &packed);
    chunk.bytes = count * chunk.width;
    if (chunk.bytes) {
        const void *data = chunk.width == 8 ? (const void *)cells : &packed;
        chunk.offset = (uintptr_t)arena_copy(arena_for(table, column, index), data, chunk.bytes);
        if (!chunk.offset)
            return false;
    }
    table->columns[column].chunks[index] = chunk;
    return true;
}

void table_seal_constant(struct table *table, int column, uint32_t index, int64_t cell) {
    table->columns[column].chunks[index] =
        (struct chunk){.min = cell, .max = cell, .has_null = cell == CELL_NULL};
}

void table_writer_open(struct table_writer *writer, struct store *store, enum table_id id) {
    struct table *table = &store->tables[id];
    *writer = (struct table_writer){.table = table};
    writer->cells = mem_alloc((size_t)table->spec->stored_count * CELLS_STRIDE * sizeof *writer->cells);
    writer->failed = !table_resize(table, 0) || !writer->cells;
}

void table_writer_seal(struct table_writer *writer) {
    struct table *table = writer->table;
    const uint32_t index = (writer->rows - 1) >> CHUNK_SHIFT;
    writer->failed = !table_resize(table, writer->rows);
    for (int i = 0; i < table->spec->stored_count && !writer->failed; i++) {
        int64_t *cells = writer->cells + (size_t)i * CELLS_STRIDE;
        if (table->spec->columns[i].type == COLUMN_TEXT)
            for (uint32_t at = 0; at < writer->rows - index * CHUNK_ROWS; at++)
                cells[at] = cells[at] == STRING_NONE ? CELL_NULL : cells[at];
        writer->failed = !table_seal_chunk(table, i, index, cells);
    }
}

void table_writer_add(struct table_writer *writer, const int64_t *row) {
    table_writer_add_cells(writer, row, writer->table->spec->stored_count);
}

int64_t table_writer_get(const struct table_writer *writer, int column, uint32_t row) {
    if (row < writer->table->rows || row >= writer->rows || writer->failed)
        return column_get(&writer->table->columns[column], row);
    return writer->cells[(size_t)column * CELLS_STRIDE + (row & (CHUNK_ROWS - 1))];
}

bool table_writer_close(struct table_writer *writer) {
    if (writer->cells && !writer->failed && writer->rows % CHUNK_ROWS)
        table_writer_seal(writer);
    mem_free(writer->cells);
    writer->cells = NULL;
    return !writer->failed;
}
