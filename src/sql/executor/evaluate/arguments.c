/* At first each set is searched on its own. Once that has cost about as much as a pass over all arguments,
 * one such pass lists the value of every set. */
#include "sql/executor/evaluate/arguments.h"

#include "base/parallel.h"
#include "store/args.h"

#define ARGS_FOR_A_SEARCH 32

struct argument_finder {
    struct exec_context *context;
    struct arg_query query;
    atomic_size_t searches; /* Relaxed: only a tally. */
    pthread_mutex_t lock;   /* For listing. */
    atomic_bool is_listed;
    struct exec_column by_set;
    uint32_t key; /* That the pass is looking for. */
};

static void release_finder(void *finder) {
    exec_column_free(&((struct argument_finder *)finder)->by_set);
}

bool arguments_prepare(struct exec_context *context, struct exec_expr *call) {
    struct argument_finder *finder = call->state = exec_alloc(context, 1, sizeof *finder);
    if (!finder)
        return false;
    const struct text name = pool_text(context->pool, call->operands.items[1]->constant.cell);
    *finder = (struct argument_finder){.context = context,
                                       .query = args_query(context->connection->store, name),
                                       .lock = PTHREAD_MUTEX_INITIALIZER};
    call->release = release_finder;
    return true;
}

static inline struct exec_value value_of(int64_t type, int64_t bits) {
    if (type == ARG_STRING)
        return bits > STRING_NONE ? (struct exec_value){EXEC_TEXT, bits} : EXEC_NO_VALUE;
    if (type == ARG_REAL)
        return exec_real(cell_to_real(bits));
    return type > ARG_NULL && type < ARG_STRING ? exec_int(bits) : EXEC_NO_VALUE;
}

static void list_chunk(void *context, size_t chunk, unsigned thread) {
    (void)thread;
    struct argument_finder *finder = context;
    const struct table *args = &finder->context->connection->store->tables[TABLE_ARG];
    const uint32_t first = (uint32_t)chunk * CHUNK_ROWS;
    const uint32_t count = MIN(CHUNK_ROWS, args->rows - first);
    if (!exec_goes_on(finder->context))
        return;
    int64_t cells[ARG_STORED][CHUNK_ROWS];
    for (int column = 0; column < ARG_STORED; column++)
        column_read(&args->columns[column], first, count, cells[column]);
    for (uint32_t i = 0; i < count; i++)
        if (cells[ARG_KEY_ID][i] == finder->key &&
            (uint64_t)cells[ARG_SET_ID][i] < finder->by_set.cells.count)
            exec_column_set(&finder->by_set, (size_t)cells[ARG_SET_ID][i],
                            value_of(cells[ARG_TYPE][i], cells[ARG_BITS][i]));
}

static void list_all(struct argument_finder *finder) {
    const struct store *store = finder->context->connection->store;
    const uint32_t sets = store_rows(store, TABLE_ARG_SET);
    if (!exec_had_memory(finder->context, exec_column_resize(&finder->by_set, finder->context->space, sets)))
        return;
    for (uint32_t set = 0; set < sets; set++)
        finder->by_set.cells.items[set] = CELL_NULL;
    /* The key that counts most comes last. */
    for (int i = finder->query.count - 1; i >= 0; i--) {
        finder->key = finder->query.keys[i];
        parallel_for(((size_t)store_rows(store, TABLE_ARG) + CHUNK_ROWS - 1) / CHUNK_ROWS, list_chunk,
                     finder);
    }
    atomic_store(&finder->is_listed, true); /* list:A pairs with listed:A; publishes the column. */
}

static bool is_listed(struct argument_finder *finder, uint32_t searches) {
    if (atomic_load(&finder->is_listed)) /* listed:A pairs with list:A; the column is whole. */
        return true;
    if (atomic_fetch_add_explicit(&finder->searches, searches, memory_order_relaxed) <=
        store_rows(finder->context->connection->store, TABLE_ARG) / ARGS_FOR_A_SEARCH)
        return false;
    pthread_mutex_lock(&finder->lock);
    if (!atomic_load(&finder->is_listed))
        list_all(finder);
    pthread_mutex_unlock(&finder->lock);
    return atomic_load(&finder->is_listed);
}

void arguments_extract(struct exec_context *context, const struct exec_expr *call,
                       const struct exec_vector *arg_sets, uint32_t count, struct exec_vector *out) {
    struct argument_finder *finder = call->state;
    const struct store *store = context->connection->store;
    uint32_t sets[VECTOR_ROWS];
    for (uint32_t i = 0; i < count; i++)
        sets[i] = cell_to_row(arg_sets->cells[i]);
    for (uint32_t i = 0; arg_sets->type != EXEC_INT && i < count; i++)
        sets[i] = vector_get(arg_sets, i).type == EXEC_INT ? sets[i] : NO_ROW;
    if (!finder->query.count || is_listed(finder, count)) {
        exec_column_read(&finder->by_set, sets, count, out);
        return;
    }
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t row = args_find(store, cell_of_row(sets[i]), &finder->query);
        const struct arg arg = row == NO_ROW ? (struct arg){.type = ARG_NULL} : args_get(store, row);
        vector_set(out, i, value_of(arg.type, arg.bits));
    }
    vector_settle(out, count);
}
