#include "sql/tables/arg_term.h"

#include "base/parallel.h"
#include "sql/connection.h"

/* Below, at or above zero, as `value` is to the operand. Neither is NULL, and neither has an affinity. */
static inline int order_of(struct value value, const struct term *term) {
    const struct value other = term->value;
    if (value.type == VALUE_INT && other.type == VALUE_INT)
        return (value.integer > other.integer) - (value.integer < other.integer);
    if (term->operand_is_blob)
        return -1;
    if (value.type == VALUE_TEXT && other.type == VALUE_TEXT)
        return text_compare(value.text, other.text);
    if (value.type == VALUE_TEXT || other.type == VALUE_TEXT)
        return value.type == VALUE_TEXT ? 1 : -1;
    const long double left = value.type == VALUE_INT ? (long double)value.integer : value.real;
    const long double right = other.type == VALUE_INT ? (long double)other.integer : other.real;
    return (left > right) - (left < right);
}

static inline bool accepts_value(const struct term *term, struct value value) {
    /* Whether each comparison holds of a value that is less, equal and greater. */
    static const bool holds[][3] = {
        [COMPARE_EQUAL] = {false, true, false},   [COMPARE_UNEQUAL] = {true, false, true},
        [COMPARE_LESS] = {true, false, false},    [COMPARE_AT_MOST] = {true, true, false},
        [COMPARE_GREATER] = {false, false, true}, [COMPARE_AT_LEAST] = {false, true, true}};
    if (!term->operand)
        return (value.type == VALUE_NULL) == (term->comparison == COMPARE_IS_NULL);
    if (value.type == VALUE_NULL || term->value.type == VALUE_NULL)
        return false;
    const int order = order_of(value, term);
    return holds[term->comparison][1 + (order > 0) - (order < 0)];
}

bool arg_term_accepts(const struct term *term, const struct store *store, int64_t arg_set_id) {
    const uint32_t row = args_find(store, arg_set_id, &term->query);
    return accepts_value(term, row == NO_ROW ? (struct value){.type = VALUE_NULL}
                                             : arg_value(store, args_get(store, row)));
}

struct arg_key_pass {
    const struct term *term;
    struct sql_connection *connection;
    uint32_t key;
};

static void judge_chunk(void *context, size_t chunk, unsigned worker) {
    (void)worker;
    const struct arg_key_pass *pass = context;
    const struct term term = *pass->term;
    const struct store *store = pass->connection->store;
    const struct table *args = &store->tables[TABLE_ARG];
    const uint32_t first = (uint32_t)chunk * CHUNK_ROWS;
    const uint32_t count = MIN(CHUNK_ROWS, args->rows - first);
    if (sql_stopped(pass->connection))
        return;
    int64_t cells[ARG_STORED][CHUNK_ROWS];
    for (int column = 0; column < ARG_STORED; column++)
        column_read(&args->columns[column], first, count, cells[column]);
    for (uint32_t i = 0; i < count; i++) {
        if (cells[ARG_KEY_ID][i] != pass->key || (uint64_t)cells[ARG_SET_ID][i] >= term.keys)
            continue;
        const struct value value = cells[ARG_TYPE][i] == ARG_INT
                                       ? (struct value){.type = VALUE_INT, .integer = cells[ARG_BITS][i]}
                                       : arg_value(store, args_get(store, first + i));
        /* Relaxed: a set has one row for a key, and the verdicts are read after the threads are joined. */
        atomic_store_explicit(&term.verdicts[cells[ARG_SET_ID][i]],
                              accepts_value(&term, value) ? VERDICT_YES : VERDICT_NO, memory_order_relaxed);
    }
}

void arg_term_judge_all(struct term *term, struct sql_connection *connection) {
    const bool accepts_none = accepts_value(term, (struct value){.type = VALUE_NULL});
    for (size_t set = 0; set <= term->keys; set++)
        atomic_init(&term->verdicts[set], accepts_none ? VERDICT_YES : VERDICT_NO);
    /* The key that counts most comes last. */
    const size_t chunks = ((size_t)store_rows(connection->store, TABLE_ARG) + CHUNK_ROWS - 1) / CHUNK_ROWS;
    for (int i = term->query.count - 1; i >= 0; i--)
        parallel_for(chunks, judge_chunk, &(struct arg_key_pass){term, connection, term->query.keys[i]});
}
