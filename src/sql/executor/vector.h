/* Values, and the three shapes in which the executor holds them: one alone, a vector for a batch of rows, and
 * a column for a whole result. */
#ifndef SQL_EXECUTOR_VECTOR_H
#define SQL_EXECUTOR_VECTOR_H

#include "base/vec.h"
#include "store/column.h"

/* Few enough for the vectors of an expression to stay in the processor's nearest caches. */
#define VECTOR_ROWS 1024

/* In the order in which SQLite sorts them, but that integers and reals mingle. */
enum exec_type {
    EXEC_NULL,
    EXEC_INT,
    EXEC_REAL,
    EXEC_TEXT,
    EXEC_BLOB,
    EXEC_MIXED
};

#define EXEC_TYPE_BIT(type) (1U << (type))
#define EXEC_NUMBERS (EXEC_TYPE_BIT(EXEC_INT) | EXEC_TYPE_BIT(EXEC_REAL))
#define EXEC_ANY_TYPE (EXEC_NUMBERS | EXEC_TYPE_BIT(EXEC_TEXT) | EXEC_TYPE_BIT(EXEC_BLOB))

/* The cell is the integer, the bits of the real, the id of the text or blob in the pool, or CELL_NULL. */
struct exec_value {
    enum exec_type type;
    int64_t cell;
};

#define EXEC_NO_VALUE ((struct exec_value){EXEC_NULL, CELL_NULL})

static inline struct exec_value exec_int(int64_t integer) {
    return (struct exec_value){EXEC_INT, integer};
}

/* As in SQLite, a NaN becomes NULL. */
static inline struct exec_value exec_real(double real) {
    struct exec_value value = {.type = EXEC_REAL};
    memcpy(&value.cell, &real, sizeof real);
    return __builtin_isnan(real) ? EXEC_NO_VALUE : value;
}

/* Of an integer or a real. */
static inline double exec_number(struct exec_value value) {
    return value.type == EXEC_INT ? (double)value.cell : cell_to_real(value.cell);
}

/* The greatest integer that is below the value, or at most the value if `is_strict` is false; without
 * `is_upper`, the least that is above it. Returns false if there is none. */
bool exec_integer_limit(struct exec_value value, bool is_upper, bool is_strict, int64_t *limit);

/* Nearly always all values of a vector are integers, or all reals, or all texts, with CELL_NULL for NULL, and
 * the loops for those are tight. Any other vector is EXEC_MIXED, and has a type for each cell. So is one with
 * a value that has the bits of CELL_NULL: the least integer, or negative zero. */
struct exec_vector {
    enum exec_type type;
    uint64_t stamp; /* Of the batch that it was worked out for. */
    int64_t cells[VECTOR_ROWS];
    uint8_t types[VECTOR_ROWS];
};

static inline struct exec_value vector_get(const struct exec_vector *vector, uint32_t i) {
    const int64_t cell = vector->cells[i];
    if (vector->type == EXEC_MIXED)
        return (struct exec_value){vector->types[i], cell};
    return (struct exec_value){cell == CELL_NULL ? EXEC_NULL : vector->type, cell};
}

/* To fill a vector with values of any types, set each and then settle it. */
static inline void vector_set(struct exec_vector *vector, uint32_t i, struct exec_value value) {
    vector->cells[i] = value.cell;
    vector->types[i] = (uint8_t)value.type;
}

/* Whether there are some, and all are the same. */
static inline bool cells_are_equal(const int64_t *cells, uint32_t count) {
    if (!count || cells[0] != cells[count - 1] || cells[0] != cells[count / 2])
        return false;
    int64_t differences = 0;
    for (uint32_t i = 0; i < count; i++)
        differences |= cells[i] ^ cells[0];
    return !differences;
}

void vector_settle(struct exec_vector *vector, uint32_t count);
void vector_fill(struct exec_vector *vector, uint32_t count, struct exec_value value);
/* Whether it has numbers and NULLs alone. */
bool vector_is_numeric(const struct exec_vector *vector, uint32_t count);

struct exec_column {
    VEC(int64_t) cells;
    VEC(uint8_t) types;
    /* The EXEC_TYPE_BIT of each type among its values but NULL, and that of EXEC_MIXED if the cells alone do
     * not tell which are NULL. Relaxed: it is read once the writers are joined. */
    atomic_uint types_seen;
};

/* Keeps the values that it has. Returns false when memory runs out. */
bool exec_column_resize(struct exec_column *column, struct space *space, size_t rows);
/* Drops its values, and keeps the memory. */
void exec_column_clear(struct exec_column *column);
void exec_column_free(struct exec_column *column);
/* Threads may write different rows at once. */
void exec_column_write(struct exec_column *column, size_t first, const struct exec_vector *vector,
                       uint32_t count);
/* Reads the rows from `first` on, as many as a vector holds, and returns how many. */
uint32_t exec_column_read_from(const struct exec_column *column, size_t first, struct exec_vector *vector);
/* NO_ROW reads as NULL. */
void exec_column_read(const struct exec_column *column, const uint32_t *rows, uint32_t count,
                      struct exec_vector *vector);
/* The type that a vector of all its values would have. */
enum exec_type exec_column_type(const struct exec_column *column);

/* What a value adds to `types_seen`. */
static inline unsigned exec_type_bits(struct exec_value value) {
    if (value.type == EXEC_NULL)
        return 0;
    return EXEC_TYPE_BIT(value.type) | (value.cell == CELL_NULL ? EXEC_TYPE_BIT(EXEC_MIXED) : 0);
}

/* The type of a vector whose values have these bits. */
enum exec_type exec_type_of_bits(unsigned bits);

static inline void exec_column_note_types(struct exec_column *column, unsigned bits) {
    if (bits & ~atomic_load_explicit(&column->types_seen, memory_order_relaxed))
        atomic_fetch_or_explicit(&column->types_seen, bits, memory_order_relaxed);
}

static inline void exec_column_set(struct exec_column *column, size_t row, struct exec_value value) {
    column->cells.items[row] = value.cell;
    column->types.items[row] = (uint8_t)value.type;
    exec_column_note_types(column, exec_type_bits(value));
}

static inline struct exec_value exec_column_get(const struct exec_column *column, size_t row) {
    return (struct exec_value){column->types.items[row], column->cells.items[row]};
}

#endif
