/* Turns comparisons with SQL values into tests of cells, and runs those on batches of rows. */
#include "sql/tables/term.h"

#include <math.h>

#include "sql/tables/sort.h"
#include "store/strings.h"

#define LEAST_CELL (CELL_NULL + 1)
#define FEW_ROWS 64
#define KEYS_FOR_A_TEST 16 /* Testing one row costs as much as passing over this many keys. */

bool term_is_possible(const struct sql_field *field, enum term_comparison comparison) {
    const bool finds_equal = comparison == COMPARE_EQUAL || comparison == COMPARE_IN;
    const bool is_pattern = comparison == COMPARE_GLOB || comparison == COMPARE_LIKE;
    if (field->formula)
        return !field->formula->text && (finds_equal || (is_pattern && field->type == COLUMN_TEXT));
    if (field->type == COLUMN_TEXT)
        return comparison < COMPARE_LESS || comparison > COMPARE_AT_LEAST;
    return (field->type == COLUMN_INT || field_has_reals(field)) && !is_pattern;
}

/* How text compares with a number depends on the affinity of the other side, which SQLite does not tell. */
bool term_is_always_exact(const struct sql_field *field, enum term_comparison comparison) {
    return !field->formula &&
           (field->type == COLUMN_INT || comparison == COMPARE_IS_NULL || comparison == COMPARE_NOT_NULL);
}

/* Where an operand lies among the integers: the nearest at or below it, and at or above it. Text that is not
 * a number lies above them all. */
struct nearest_integers {
    __int128 floor, ceiling;
};

static bool position_of(sqlite3_value *operand, struct nearest_integers *position) {
    sqlite3_value *copy = NULL;
    if (sqlite3_value_type(operand) == SQLITE_TEXT) {
        operand = copy = sqlite3_value_dup(operand);
        if (!copy)
            return false;
        sqlite3_value_numeric_type(copy);
    }
    const int type = sqlite3_value_type(operand);
    if (type == SQLITE_INTEGER) {
        position->floor = position->ceiling = sqlite3_value_int64(operand);
    } else {
        const double real =
            type == SQLITE_FLOAT ? fmax(fmin(sqlite3_value_double(operand), 0x1p64), -0x1p64) : 0x1p64;
        *position = (struct nearest_integers){(__int128)floor(real), (__int128)ceil(real)};
    }
    sqlite3_value_free(copy);
    return true;
}

static void set_range(struct term *term, __int128 low, __int128 high) {
    /* A formula's value can be the least integer, whose cell is that of NULL. */
    low = MAX(low, term->field->formula ? CELL_NULL : LEAST_CELL);
    high = MIN(high, INT64_MAX);
    term->low = low <= high ? (int64_t)low : 1;
    term->high = low <= high ? (int64_t)high : 0;
}

static void set_nothing(struct term *term) {
    set_range(term, 1, 0);
}

static void set_everything(struct term *term) {
    term->kind = TERM_RANGE;
    term->low = CELL_NULL;
    term->high = INT64_MAX;
    term->inexact = true;
}

static int compare_with_number(struct term *term, struct relation *relation, sqlite3_value *operand) {
    struct nearest_integers at;
    if (field_has_reals(term->field)) {
        const struct value value = sql_value(operand);
        const double real = value.type == VALUE_INT    ? (double)value.integer
                            : value.type == VALUE_REAL ? value.real
                                                       : INFINITY;
        if (fabs(real) >= EXACT_REAL_LIMIT) {
            set_everything(term);
            return SQLITE_OK;
        }
        at.floor = at.ceiling = key_of_real(real);
    } else if (!position_of(operand, &at)) {
        return sql_fail_memory(relation->connection);
    }
    switch (term->comparison) {
    case COMPARE_LESS:
        set_range(term, LEAST_CELL, at.ceiling - 1);
        break;
    case COMPARE_AT_MOST:
        set_range(term, LEAST_CELL, at.floor);
        break;
    case COMPARE_GREATER:
        set_range(term, at.floor + 1, INT64_MAX);
        break;
    case COMPARE_AT_LEAST:
        set_range(term, at.ceiling, INT64_MAX);
        break;
    default:
        set_range(term, at.ceiling, at.floor);
    }
    return SQLITE_OK;
}

static int keep_operand(struct term *term, struct relation *relation, sqlite3_value *operand) {
    term->operand = sqlite3_value_dup(operand);
    /* Asking for the text once ends it with a NUL, so that threads later only read. */
    if (!term->operand || (sqlite3_value_type(operand) == SQLITE_TEXT && !sqlite3_value_text(term->operand)))
        return sql_fail_memory(relation->connection);
    term->value = sql_value(term->operand);
    return SQLITE_OK;
}

static int compare_with_text(struct term *term, struct relation *relation, sqlite3_value *operand) {
    if (sqlite3_value_type(operand) != SQLITE_TEXT) {
        set_everything(term);
        return SQLITE_OK;
    }
    if (term->comparison == COMPARE_GLOB || term->comparison == COMPARE_LIKE) {
        term->kind = TERM_PATTERN;
        term->inexact |= term->comparison == COMPARE_LIKE; /* A pragma can make LIKE mind case. */
        return keep_operand(term, relation, operand);
    }
    int64_t id = CELL_NULL;
    const weft_status status =
        strings_find(relation->store, sql_value(operand).text, &id, &relation->connection->error);
    if (id == CELL_NULL)
        set_nothing(term);
    else
        set_range(term, id, id);
    return sql_result(relation->connection, status);
}

int term_make(struct term *term, struct relation *relation, const struct sql_field *field,
              enum term_comparison comparison, sqlite3_value *operand) {
    *term = term_range(field, CELL_NULL, CELL_NULL);
    term->comparison = comparison;
    term->inexact = field->formula != NULL;
    if (comparison == COMPARE_IN)
        term->kind = TERM_SET;
    if (comparison == COMPARE_NOT_NULL)
        set_range(term, LEAST_CELL, INT64_MAX);
    if (comparison == COMPARE_IN || comparison == COMPARE_NOT_NULL || comparison == COMPARE_IS_NULL)
        return SQLITE_OK;
    if (sqlite3_value_type(operand) == SQLITE_NULL) {
        if (comparison != COMPARE_IS)
            set_nothing(term);
        return SQLITE_OK;
    }
    const int code = field->type == COLUMN_TEXT ? compare_with_text(term, relation, operand)
                                                : compare_with_number(term, relation, operand);
    if (comparison == COMPARE_UNEQUAL && !term->inexact) {
        term->kind = TERM_UNEQUAL;
        term->low = term->low == term->high ? term->low : CELL_NULL;
    }
    return code;
}

int term_add_to_set(struct term *term, struct relation *relation, sqlite3_value *operand) {
    struct term equal;
    const int code = term_make(&equal, relation, term->field, COMPARE_EQUAL, operand);
    if (code != SQLITE_OK || equal.low > equal.high)
        return code;
    if (equal.low < equal.high)
        set_everything(term);
    else if (!vec_push(&term->cells, (struct keyed){.key = equal.low}))
        return sql_fail_memory(relation->connection);
    return SQLITE_OK;
}

int term_close_set(struct term *term, struct relation *relation) {
    if (!sort_by_key(relation->connection, term->cells.items, term->cells.count))
        return sql_give_up(relation->connection);
    size_t kept = 0;
    for (size_t i = 0; i < term->cells.count; i++)
        if (!kept || term->cells.items[i].key != term->cells.items[kept - 1].key)
            term->cells.items[kept++] = term->cells.items[i];
    term->cells.count = kept;
    return SQLITE_OK;
}

void term_free(struct term *term, struct relation *relation) {
    if (term->cells.items)
        vec_free(&term->cells);
    if (term->operand)
        sqlite3_value_free(term->operand);
    if (term->verdicts)
        space_free(relation->store->space, term->verdicts, (size_t)term->keys + 1);
    term->operand = NULL;
    term->verdicts = NULL;
}

int term_prepare(struct term *term, struct relation *relation, uint64_t rows) {
    const struct store *store = relation->store;
    if (term->field->steps > 1)
        term->keys = term->field->path[1]->rows;
    else if (term->kind == TERM_PATTERN)
        term->keys = store_rows(store, TABLE_STRING);
    if (!term->keys || rows < FEW_ROWS || rows < term->keys / KEYS_FOR_A_TEST)
        return SQLITE_OK;
    term->verdicts = space_alloc(store->space, (size_t)term->keys + 1);
    return term->verdicts ? SQLITE_OK : sql_fail_memory(relation->connection);
}

static bool accepts_text(const struct term *term, struct text text) {
    const char *pattern = term->value.text.data;
    return text.data && (term->comparison == COMPARE_GLOB ? sqlite3_strglob(pattern, text.data)
                                                          : sqlite3_strlike(pattern, text.data, 0)) == 0;
}

bool term_accepts_key(const struct term *term, int64_t key) {
    const struct store *store = term->field->path[0]->table->store;
    const int64_t cell = field_cell_of_key(term->field, key);
    switch (term->kind) {
    case TERM_RANGE:
        return term->low <= cell && cell <= term->high;
    case TERM_UNEQUAL:
        return cell != term->low && cell != CELL_NULL;
    case TERM_SET: {
        const size_t at = keyed_count_below(term->cells.items, term->cells.count, cell);
        return at < term->cells.count && term->cells.items[at].key == cell;
    }
    default:
        return accepts_text(term, strings_get(store, cell));
    }
}

/* Decides for a whole batch from its chunk's least and greatest cell, where those are enough. */
static enum term_verdict judge_chunk(const struct term *term, const struct sql_batch *batch) {
    const struct column *column = term->field->path[0];
    if (column->spec->kind != COLUMN_STORED || !field_has_cells(term->field) || term->field->addend)
        return VERDICT_UNKNOWN;
    const struct chunk *chunk = column_chunk(column, batch->rows[0] >> CHUNK_SHIFT);
    if (chunk->width == 0)
        return term_accepts_key(term, chunk->min) ? VERDICT_YES : VERDICT_NO;
    if (term->kind != TERM_RANGE || term->field->steps > 1)
        return VERDICT_UNKNOWN;
    const int64_t least = chunk->has_null ? CELL_NULL : chunk->min;
    if (term->low > chunk->max || term->high < least)
        return VERDICT_NO;
    return term->low <= least && chunk->max <= term->high ? VERDICT_YES : VERDICT_UNKNOWN;
}

static inline bool recall(const struct term *term, atomic_uchar *slot, int64_t key) {
    /* Relaxed: threads that race work out the same verdict, and it guards no other data. */
    unsigned char verdict = atomic_load_explicit(slot, memory_order_relaxed);
    if (UNLIKELY(verdict == VERDICT_UNKNOWN)) {
        verdict = term_accepts_key(term, key) ? VERDICT_YES : VERDICT_NO;
        atomic_store_explicit(slot, verdict, memory_order_relaxed);
    }
    return verdict == VERDICT_YES;
}

void term_filter(const struct term *term, struct sql_batch *batch) {
    const enum term_verdict verdict = judge_chunk(term, batch);
    if (verdict != VERDICT_UNKNOWN) {
        batch->count = verdict == VERDICT_YES ? batch->count : 0;
        return;
    }
    int64_t keys[CHUNK_ROWS];
    batch_read_keys(batch, term->field, keys);
    const uint32_t count = batch->count;
    uint32_t *rows = batch->rows;
    uint32_t kept = 0;
    if (term->kind == TERM_RANGE && term->field->steps == 1) {
        const int64_t low = term->low;
        const int64_t high = term->high;
        for (uint32_t i = 0; i < count; i++) {
            rows[kept] = rows[i];
            kept += (low <= keys[i]) & (keys[i] <= high);
        }
    } else if (term->verdicts) {
        atomic_uchar *verdicts = term->verdicts;
        const uint64_t last = term->keys;
        for (uint32_t i = 0; i < count; i++) {
            rows[kept] = rows[i];
            kept += recall(term, &verdicts[MIN((uint64_t)keys[i], last)], keys[i]);
        }
    } else {
        for (uint32_t i = 0; i < count; i++) {
            rows[kept] = rows[i];
            kept += term_accepts_key(term, keys[i]);
        }
    }
    batch->count = kept;
}
