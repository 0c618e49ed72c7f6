/* The pool gives every text one id, so that texts are compared, grouped and joined as integers are. A text of
 * the trace has its id in the store, and those that queries make get the ids after those. */
#ifndef SQL_EXECUTOR_POOL_H
#define SQL_EXECUTOR_POOL_H

#include <sqlite3.h>

#include "base/map.h"
#include "sql/executor/vector.h"
#include "store/store.h"

#define POOL_PAGES 32

/* Any thread may use it. */
struct exec_pool {
    struct store *store;
    uint32_t first_id;
    pthread_mutex_t lock; /* For adding. */
    struct map ids;       /* By a wide hash of the text. */
    struct arena arena;
    struct text *pages[POOL_PAGES]; /* Each has twice the texts of the one before, and never moves. */
    atomic_uint count;
    atomic_bool failed; /* Memory ran out, so some id that it gave was wrong. */
};

void pool_init(struct exec_pool *pool, struct store *store);
/* Leaves it empty and usable. */
void pool_clear(struct exec_pool *pool);

int64_t pool_intern(struct exec_pool *pool, struct text text);
/* A NUL follows the text. */
struct text pool_text(const struct exec_pool *pool, int64_t id);

struct exec_value pool_import_value(struct exec_pool *pool, struct value value);
struct exec_value pool_import(struct exec_pool *pool, sqlite3_value *value);
/* SQLite copies a text only if `copy` is set. */
void pool_return(const struct exec_pool *pool, sqlite3_context *call, struct exec_value value, bool copy);
/* Returns SQLite's code. */
int pool_bind(const struct exec_pool *pool, sqlite3_stmt *statement, int parameter, struct exec_value value);

/* Below, at or above zero, in the order of ORDER BY. */
int pool_compare(const struct exec_pool *pool, struct exec_value left, struct exec_value right);

/* The same, without a call for most numbers. */
static inline int pool_order(const struct exec_pool *pool, struct exec_value left, struct exec_value right) {
    if (left.type == EXEC_INT && right.type == EXEC_INT)
        return (left.cell > right.cell) - (left.cell < right.cell);
    if (!((EXEC_TYPE_BIT(left.type) | EXEC_TYPE_BIT(right.type)) & ~EXEC_NUMBERS) &&
        exec_number(left) != exec_number(right))
        return exec_number(left) < exec_number(right) ? -1 : 1;
    return pool_compare(pool, left, right);
}

/* A code is one word that is the same for two values just if SQL holds them equal, as it does 5 and 5.0. That
 * of NULL is CELL_NULL, and nearly every integer is its own. Returns the codes, which may lie in `room`. */
const int64_t *pool_encode(struct exec_pool *pool, const struct exec_vector *vector, uint32_t count,
                           int64_t *room);
/* One of the values that have the code. */
struct exec_value pool_decode(const struct exec_pool *pool, int64_t code);

#endif
