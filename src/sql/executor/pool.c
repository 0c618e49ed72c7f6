#include "sql/executor/pool.h"

#include "base/hash.h"
#include "store/strings.h"

/* The codes just above CELL_NULL are a type and an id in the pool. A number that is no integer, or is itself
 * one of those codes, has the id of its eight bytes. */
#define ID_BITS 32
#define FIRST_PLAIN_CODE (CELL_NULL + ((int64_t)EXEC_MIXED << ID_BITS))

void pool_init(struct exec_pool *pool, struct store *store) {
    *pool = (struct exec_pool){.store = store,
                               .first_id = MAX(store_rows(store, TABLE_STRING), 1),
                               .lock = PTHREAD_MUTEX_INITIALIZER,
                               .ids.space = store->space};
    arena_init(&pool->arena, store->space);
}

void pool_clear(struct exec_pool *pool) {
    map_free(&pool->ids);
    arena_clear(&pool->arena);
    pool_init(pool, pool->store);
}

static unsigned page_of(uint32_t number) {
    return 31 - (unsigned)__builtin_clz(number + 1);
}

static struct text *entry_of(const struct exec_pool *pool, uint32_t number) {
    return &pool->pages[page_of(number)][number + 1 - (1U << page_of(number))];
}

/* Returns MAP_ABSENT when memory runs out. */
static uint32_t add_text(struct exec_pool *pool, struct text text) {
    const uint32_t number = atomic_load(&pool->count);
    const unsigned page = page_of(number);
    if (!pool->pages[page])
        pool->pages[page] = arena_alloc(&pool->arena, sizeof(struct text) << page);
    char *copy = arena_alloc(&pool->arena, text.length + 1);
    if (!pool->pages[page] || !copy || number >= NO_ROW - 1 - pool->first_id)
        return MAP_ABSENT;
    if (text.length)
        memcpy(copy, text.data, text.length);
    *entry_of(pool, number) = (struct text){copy, text.length};
    atomic_store(&pool->count, number + 1); /* add:A pairs with text:A; publishes the entry. */
    return pool->first_id + number;
}

/* Two texts with one hash of 128 bits are taken to be equal. */
static int64_t intern_own(struct exec_pool *pool, struct text text) {
    const struct hash128 hash = hash_bytes_wide(text.data, text.length);
    pthread_mutex_lock(&pool->lock);
    uint32_t *slot = map_slot(&pool->ids, hash.low, hash.high);
    if (slot && *slot == MAP_ABSENT)
        *slot = add_text(pool, text);
    const uint32_t id = slot ? *slot : MAP_ABSENT;
    pthread_mutex_unlock(&pool->lock);
    if (id == MAP_ABSENT)
        atomic_store(&pool->failed, true);
    return id;
}

int64_t pool_intern(struct exec_pool *pool, struct text text) {
    int64_t id;
    if (strings_find(pool->store, text, &id, NULL) != WEFT_OK)
        atomic_store(&pool->failed, true);
    return id == CELL_NULL ? intern_own(pool, text) : id;
}

struct text pool_text(const struct exec_pool *pool, int64_t id) {
    const uint64_t number = (uint64_t)id - pool->first_id;
    /* text:A pairs with add:A; the entry is in place. */
    const struct text text =
        number < atomic_load(&pool->count) ? *entry_of(pool, (uint32_t)number) : strings_get(pool->store, id);
    return text.data ? text : TEXT("");
}

struct exec_value pool_import_value(struct exec_pool *pool, struct value value) {
    if (value.type == VALUE_TEXT)
        return (struct exec_value){EXEC_TEXT, pool_intern(pool, value.text)};
    return value.type == VALUE_NULL  ? EXEC_NO_VALUE
           : value.type == VALUE_INT ? exec_int(value.integer)
                                     : exec_real(value.real);
}

struct exec_value pool_import(struct exec_pool *pool, sqlite3_value *value) {
    const int type = sqlite3_value_type(value);
    if (type == SQLITE_NULL)
        return EXEC_NO_VALUE;
    if (type == SQLITE_INTEGER)
        return exec_int(sqlite3_value_int64(value));
    if (type == SQLITE_FLOAT)
        return exec_real(sqlite3_value_double(value));
    const char *data =
        type == SQLITE_TEXT ? (const char *)sqlite3_value_text(value) : sqlite3_value_blob(value);
    const struct text text = data ? (struct text){data, (size_t)sqlite3_value_bytes(value)} : TEXT("");
    if (!data && (type == SQLITE_TEXT || sqlite3_value_bytes(value)))
        atomic_store(&pool->failed, true);
    return (struct exec_value){type == SQLITE_TEXT ? EXEC_TEXT : EXEC_BLOB, pool_intern(pool, text)};
}

void pool_return(const struct exec_pool *pool, sqlite3_context *call, struct exec_value value, bool copy) {
    const sqlite3_destructor_type keeping =
        copy ? SQLITE_TRANSIENT : SQLITE_STATIC; /* NOLINT(performance-no-int-to-ptr) */
    const struct text text = value.type >= EXEC_TEXT ? pool_text(pool, value.cell) : TEXT("");
    if (value.type == EXEC_INT)
        sqlite3_result_int64(call, value.cell);
    else if (value.type == EXEC_REAL)
        sqlite3_result_double(call, cell_to_real(value.cell));
    else if (value.type == EXEC_TEXT)
        sqlite3_result_text(call, text.data, (int)text.length, keeping);
    else if (value.type == EXEC_BLOB)
        sqlite3_result_blob(call, text.data, (int)text.length, keeping);
}

int pool_bind(const struct exec_pool *pool, sqlite3_stmt *statement, int parameter, struct exec_value value) {
    if (value.type == EXEC_NULL)
        return sqlite3_bind_null(statement, parameter);
    if (value.type == EXEC_INT)
        return sqlite3_bind_int64(statement, parameter, value.cell);
    if (value.type == EXEC_REAL)
        return sqlite3_bind_double(statement, parameter, cell_to_real(value.cell));
    const struct text text = pool_text(pool, value.cell);
    return value.type == EXEC_TEXT
               ? sqlite3_bind_text(statement, parameter, text.data, (int)text.length, SQLITE_STATIC)
               : sqlite3_bind_blob(statement, parameter, text.data, (int)text.length, SQLITE_STATIC);
}

/* Rounding to a double can make two numbers equal, but never turns their order round. */
static int compare_numbers(struct exec_value left, struct exec_value right) {
    const double a = exec_number(left);
    const double b = exec_number(right);
    if (a != b || (left.type == EXEC_REAL && right.type == EXEC_REAL))
        return (a > b) - (a < b);
    const __int128 exact_a = left.type == EXEC_INT ? left.cell : (__int128)a;
    const __int128 exact_b = right.type == EXEC_INT ? right.cell : (__int128)b;
    return (exact_a > exact_b) - (exact_a < exact_b);
}

int pool_compare(const struct exec_pool *pool, struct exec_value left, struct exec_value right) {
    if (left.type == right.type && left.cell == right.cell)
        return 0;
    if (!((EXEC_TYPE_BIT(left.type) | EXEC_TYPE_BIT(right.type)) & ~EXEC_NUMBERS))
        return compare_numbers(left, right);
    if (left.type != right.type)
        return left.type < right.type ? -1 : 1;
    return text_compare(pool_text(pool, left.cell), pool_text(pool, right.cell));
}

static inline int64_t code_of_id(enum exec_type type, int64_t id) {
    return CELL_NULL + ((int64_t)type << ID_BITS) + (uint32_t)id;
}

static int64_t code_of(struct exec_pool *pool, struct exec_value value) {
    const double real = cell_to_real(value.cell);
    if (value.type == EXEC_REAL && real >= -0x1p63 && real < 0x1p63 && real == (double)(int64_t)real)
        value = exec_int((int64_t)real);
    if (value.type == EXEC_NULL || (value.type == EXEC_INT && value.cell >= FIRST_PLAIN_CODE))
        return value.cell;
    if (value.type == EXEC_INT || value.type == EXEC_REAL)
        value.cell = intern_own(pool, (struct text){(const char *)&value.cell, sizeof value.cell});
    return code_of_id(value.type, value.cell);
}

const int64_t *pool_encode(struct exec_pool *pool, const struct exec_vector *vector, uint32_t count,
                           int64_t *room) {
    const int64_t *cells = vector->cells;
    if (vector->type == EXEC_TEXT) {
        for (uint32_t i = 0; i < count; i++) {
            const uint64_t if_present = ((uint64_t)cells[i] >> 63) - 1;
            room[i] =
                (int64_t)((uint64_t)code_of_id(EXEC_TEXT, cells[i]) & (if_present | (uint64_t)CELL_NULL));
        }
        return room;
    }
    bool is_plain = vector->type == EXEC_INT;
    for (uint32_t i = 0; vector->type == EXEC_INT && i < count; i++)
        is_plain &= (cells[i] >= FIRST_PLAIN_CODE) | (cells[i] == CELL_NULL);
    for (uint32_t i = 0; !is_plain && i < count; i++)
        room[i] = code_of(pool, vector_get(vector, i));
    return is_plain ? cells : room;
}

struct exec_value pool_decode(const struct exec_pool *pool, int64_t code) {
    if (code >= FIRST_PLAIN_CODE || code == CELL_NULL)
        return code == CELL_NULL ? EXEC_NO_VALUE : exec_int(code);
    struct exec_value value = {(enum exec_type)((code - CELL_NULL) >> ID_BITS), (uint32_t)code};
    if (value.type == EXEC_INT || value.type == EXEC_REAL) {
        const struct text bytes = pool_text(pool, value.cell);
        memcpy(&value.cell, bytes.data, MIN(bytes.length, sizeof value.cell));
    }
    return value;
}
