#include "sql/executor/vector.h"

#include <math.h>

bool exec_integer_limit(struct exec_value value, bool is_upper, bool is_strict, int64_t *limit) {
    __int128 nearest = value.cell;
    if (value.type != EXEC_INT) { /* Texts come after all numbers. */
        const double real =
            value.type == EXEC_REAL ? fmax(fmin(cell_to_real(value.cell), 0x1p64), -0x1p64) : 0x1p64;
        nearest = (__int128)(is_upper == is_strict ? ceil(real) : floor(real));
    }
    nearest += !is_strict ? 0 : is_upper ? -1 : 1;
    *limit = (int64_t)MAX(MIN(nearest, INT64_MAX), INT64_MIN);
    return value.type != EXEC_NULL && (is_upper ? nearest >= INT64_MIN : nearest <= INT64_MAX);
}

enum exec_type exec_type_of_bits(unsigned bits) {
    for (enum exec_type type = EXEC_INT; type <= EXEC_TEXT; type++)
        if (!(bits & ~EXEC_TYPE_BIT(type)))
            return type;
    return EXEC_MIXED;
}

static unsigned bits_of_mixed(const struct exec_vector *vector, uint32_t count) {
    unsigned bits = 0;
    for (uint32_t i = 0; i < count; i++)
        bits |= exec_type_bits((struct exec_value){vector->types[i], vector->cells[i]});
    return bits;
}

void vector_settle(struct exec_vector *vector, uint32_t count) {
    vector->type = exec_type_of_bits(bits_of_mixed(vector, count));
}

void vector_fill(struct exec_vector *vector, uint32_t count, struct exec_value value) {
    for (uint32_t i = 0; i < count; i++)
        vector->cells[i] = value.cell;
    memset(vector->types, value.type, count);
    vector->type = exec_type_of_bits(exec_type_bits(value));
}

bool vector_is_numeric(const struct exec_vector *vector, uint32_t count) {
    if (vector->type != EXEC_MIXED)
        return vector->type != EXEC_TEXT;
    uint8_t greatest = EXEC_NULL;
    for (uint32_t i = 0; i < count; i++)
        greatest = MAX(greatest, vector->types[i]);
    return greatest <= EXEC_REAL;
}

bool exec_column_resize(struct exec_column *column, struct space *space, size_t rows) {
    column->cells.space = column->types.space = space;
    if (rows >= NO_ROW || !vec_reserve(&column->cells, rows) || !vec_reserve(&column->types, rows))
        return false;
    column->cells.count = column->types.count = rows;
    return true;
}

void exec_column_clear(struct exec_column *column) {
    column->cells.count = column->types.count = 0;
    atomic_store(&column->types_seen, 0);
}

void exec_column_free(struct exec_column *column) {
    vec_free(&column->cells);
    vec_free(&column->types);
    atomic_store(&column->types_seen, 0);
}

void exec_column_write(struct exec_column *column, size_t first, const struct exec_vector *vector,
                       uint32_t count) {
    uint8_t *restrict types = column->types.items + first;
    memcpy(column->cells.items + first, vector->cells, count * sizeof *vector->cells);
    if (vector->type == EXEC_MIXED) {
        memcpy(types, vector->types, count);
        exec_column_note_types(column, bits_of_mixed(vector, count));
        return;
    }
    const uint8_t type = (uint8_t)vector->type;
    uint8_t any = EXEC_NULL;
    for (uint32_t i = 0; i < count; i++)
        any |= types[i] = vector->cells[i] == CELL_NULL ? EXEC_NULL : type;
    exec_column_note_types(column, any ? EXEC_TYPE_BIT(type) : 0);
}

enum exec_type exec_column_type(const struct exec_column *column) {
    return exec_type_of_bits(atomic_load_explicit(&column->types_seen, memory_order_relaxed));
}

void exec_column_read(const struct exec_column *column, const uint32_t *rows, uint32_t count,
                      struct exec_vector *vector) {
    const int64_t *cells = column->cells.items;
    const size_t size = column->cells.count;
    vector->type = exec_column_type(column);
    if (!size) {
        vector_fill(vector, count, EXEC_NO_VALUE);
        return;
    }
    /* Without a branch, which would often be guessed wrong, and keep the reads from overlapping. */
    for (uint32_t i = 0; i < count; i++) {
        const uint64_t is_there = -(uint64_t)(rows[i] < size);
        vector->cells[i] =
            (int64_t)(((uint64_t)cells[rows[i] & is_there] & is_there) | ((uint64_t)CELL_NULL & ~is_there));
    }
    if (vector->type != EXEC_MIXED)
        return;
    for (uint32_t i = 0; i < count; i++)
        vector->types[i] = rows[i] < size ? column->types.items[rows[i]] : EXEC_NULL;
    vector_settle(vector, count);
}

uint32_t exec_column_read_from(const struct exec_column *column, size_t first, struct exec_vector *vector) {
    const uint32_t count = (uint32_t)MIN(VECTOR_ROWS, column->cells.count - first);
    vector->type = exec_column_type(column);
    memcpy(vector->cells, column->cells.items + first, count * sizeof *vector->cells);
    memcpy(vector->types, column->types.items + first, count);
    return count;
}
