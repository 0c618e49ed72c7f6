/* Reading columns. */
#include "store/column.h"

#include <math.h>

#include "base/cpu.h"
#include "store/store.h"

#define EXACT_DOUBLE_LIMIT ((int64_t)1 << 53)

const struct chunk *column_verify_chunk(const struct column *column, uint32_t index) {
    static const struct chunk all_null = {.min = CELL_NULL, .max = CELL_NULL, .has_null = 1};
    return column->table->store->verify_chunk(column, index) ? &column->chunks[index] : &all_null;
}

static const struct column *lookup_target(const struct column *column) {
    return store_column(column->table->store, (enum table_id)column->spec->table, column->spec->column);
}

int64_t column_get_derived(const struct column *column, uint32_t row) {
    const struct column_spec *spec = column->spec;
    int64_t cell = CELL_NULL;
    if (spec->kind == COLUMN_ROW_ID)
        cell = row;
    else if (spec->kind == COLUMN_LOOKUP)
        cell = column_get(lookup_target(column), column_get_row(&column->table->columns[spec->via], row));
    else if (spec->kind == COLUMN_COMPUTED)
        spec->formula->cells(column->table, row, 1, &cell);
    return cell;
}

ALWAYS_INLINE uint32_t packed_at(const void *data, int width, size_t at) {
    if (width == 1)
        return ((const uint8_t *)data)[at];
    return width == 2 ? ((const uint16_t *)data)[at] : ((const uint32_t *)data)[at];
}

ALWAYS_INLINE void widen(const struct chunk *chunk, const void *restrict data, int width, size_t count,
                         int64_t *restrict cells) {
    const uint64_t base = (uint64_t)chunk->min - chunk->has_null;
    if (!chunk->has_null) {
        for (size_t i = 0; i < count; i++)
            cells[i] = (int64_t)(base + packed_at(data, width, i));
        return;
    }
    for (size_t i = 0; i < count; i++) {
        const uint64_t packed = packed_at(data, width, i);
        cells[i] = packed ? (int64_t)(base + packed) : CELL_NULL;
    }
}

ALWAYS_INLINE void unpack(const struct chunk *chunk, const void *data, size_t count, int64_t *cells) {
    const int64_t constant = chunk->min;
    switch (chunk->width) {
    case 0:
        for (size_t i = 0; i < count; i++)
            cells[i] = constant;
        break;
    case 1:
        widen(chunk, data, 1, count, cells);
        break;
    case 2:
        widen(chunk, data, 2, count, cells);
        break;
    case 4:
        widen(chunk, data, 4, count, cells);
        break;
    default:
        memcpy(cells, data, count * sizeof *cells);
    }
}

TARGET_AVX2 static void unpack_avx2(const struct chunk *chunk, const void *data, size_t count,
                                    int64_t *cells) {
    unpack(chunk, data, count, cells);
}

static void read_stored(const struct column *column, uint32_t first, uint32_t count, int64_t *cells) {
    const bool avx2 = cpu_simd() == SIMD_AVX2;
    for (uint32_t done = 0, part; done < count; done += part) {
        const uint32_t at = (first + done) & (CHUNK_ROWS - 1);
        const struct chunk *chunk = column_chunk(column, (first + done) >> CHUNK_SHIFT);
        const char *data =
            chunk->width ? (const char *)chunk_data(column, chunk) + (size_t)at * chunk->width : "";
        part = MIN(count - done, CHUNK_ROWS - at);
        if (avx2)
            unpack_avx2(chunk, data, part, cells + done);
        else
            unpack(chunk, data, part, cells + done);
    }
}

/* Replaces rows of `target` by its cells there. */
static void look_up(const struct column *target, uint32_t count, int64_t *cells) {
    int64_t whole[1024];
    if (target->rows <= MIN(count, COUNT_OF(whole))) {
        column_read(target, 0, target->rows, whole);
        for (uint32_t i = 0; i < count; i++)
            cells[i] = (uint64_t)cells[i] < target->rows ? whole[cells[i]] : CELL_NULL;
        return;
    }
    int64_t last_row = CELL_NULL, last_cell = CELL_NULL;
    for (uint32_t i = 0; i < count; i++) {
        if (cells[i] != last_row) {
            last_row = cells[i];
            last_cell = column_get(target, cell_to_row(last_row));
        }
        cells[i] = last_cell;
    }
}

void column_read(const struct column *column, uint32_t first, uint32_t count, int64_t *cells) {
    const uint32_t present = first < column->rows ? MIN(count, column->rows - first) : 0;
    for (uint32_t i = present; i < count; i++)
        cells[i] = CELL_NULL;
    if (present == 0)
        return;
    const struct column_spec *spec = column->spec;
    switch (spec->kind) {
    case COLUMN_STORED:
        read_stored(column, first, present, cells);
        break;
    case COLUMN_ROW_ID:
        for (uint32_t i = 0; i < present; i++)
            cells[i] = (int64_t)first + i;
        break;
    case COLUMN_LOOKUP:
        column_read(&column->table->columns[spec->via], first, present, cells);
        look_up(lookup_target(column), present, cells);
        break;
    case COLUMN_COMPUTED:
        spec->formula->cells(column->table, first, present, cells);
        break;
    }
}

struct text strings_get(const struct store *store, int64_t id) {
    const struct column *columns = store->tables[TABLE_STRING].columns;
    const uint32_t row = id == STRING_NONE ? NO_ROW : cell_to_row(id);
    const uint32_t page = column_get_row(&columns[STRING_PAGE], row);
    if (page >= store->text.rows)
        return (struct text){NULL, 0};
    const uint32_t offset = column_get_row(&columns[STRING_OFFSET], row);
    const uint32_t length = column_get_row(&columns[STRING_LENGTH], row);
    const struct chunk *chunk = column_chunk(&store->text, page);
    if (offset >= chunk->bytes || length >= chunk->bytes - offset)
        return (struct text){NULL, 0};
    const char *data = (const char *)chunk_data(&store->text, chunk) + offset;
    return data[length] == '\0' ? (struct text){data, length} : (struct text){NULL, 0};
}

struct text column_text(const struct column *column, uint32_t row) {
    return strings_get(column->table->store, column_get(column, row));
}

struct text column_cell_text(const struct column *column, int64_t cell, struct buffer *scratch) {
    const struct column_formula *formula = column->spec->formula;
    if (cell < 0 && cell != CELL_NULL && formula && formula->text)
        return formula->text(column->table->store, cell, scratch);
    return strings_get(column->table->store, cell);
}

struct value column_value(const struct column *column, uint32_t row) {
    const int64_t cell = column_get(column, row);
    const enum column_type type = column->spec->type;
    if (cell == CELL_NULL)
        return (struct value){.type = VALUE_NULL};
    if (type == COLUMN_INT)
        return (struct value){.type = VALUE_INT, .integer = cell};
    if (type == COLUMN_TEXT) {
        const struct text text = strings_get(column->table->store, cell);
        return (struct value){.type = text.data ? VALUE_TEXT : VALUE_NULL, .text = text};
    }
    const double real = cell_to_real(cell);
    if (type == COLUMN_NUMBER && fabs(real) >= (double)EXACT_DOUBLE_LIMIT) {
        const int64_t exact = column_get(&column->table->columns[column->spec->exact], row);
        if (exact != CELL_NULL)
            return (struct value){.type = VALUE_INT, .integer = exact};
    }
    return (struct value){.type = isnan(real) ? VALUE_NULL : VALUE_REAL, .real = real};
}

uint32_t column_lower_bound(const struct column *column, uint32_t first, uint32_t end, int64_t cell) {
    while (first < end) {
        const uint32_t middle = first + (end - first) / 2;
        if (column_get(column, middle) < cell)
            first = middle + 1;
        else
            end = middle;
    }
    return end;
}
