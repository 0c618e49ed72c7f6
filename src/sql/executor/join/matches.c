#include "sql/executor/join/matches.h"

#include "sql/executor/collect.h"
#include "sql/executor/evaluate/evaluate.h"
#include "sql/executor/evaluate/fields.h"
#include "sql/executor/source_scan.h"

/* In rows scanned. */
#define INDEXED_ROW_COST 16
#define LEAST_INDEX_COST 2048

/* ---- Straight to the rows ---- */

static void read_row_numbers(const struct exec_vector *keys, uint32_t count, uint32_t *rows) {
    for (uint32_t i = 0; i < count; i++)
        rows[i] = cell_to_row(keys->cells[i]);
    for (uint32_t i = 0; keys->type != EXEC_INT && i < count; i++) {
        const struct exec_value key = vector_get(keys, i);
        const double real = exec_number(key);
        const bool is_row =
            (EXEC_TYPE_BIT(key.type) & EXEC_NUMBERS) && real >= 0 && real < NO_ROW && real == floor(real);
        rows[i] = is_row ? (uint32_t)real : NO_ROW;
    }
}

/* As store_group_rows, for owners that keep the rows of one table alone. */
static void find_owned_rows(const struct relation *relation, struct row_choice owners,
                            struct join_candidates *candidates) {
    const struct column *columns =
        store_column(relation->store, relation->clustering->owners, relation->table->spec->first_row_column);
    const uint64_t table_rows = relation->table->rows;
    int64_t firsts[VECTOR_ROWS];
    int64_t counts[VECTOR_ROWS];
    fields_read_column(&columns[0], owners, firsts);
    fields_read_column(&columns[1], owners, counts);
    for (uint32_t i = 0; i < owners.count; i++) {
        const uint64_t first = MIN((uint64_t)firsts[i], table_rows);
        const uint64_t count = (uint64_t)counts[i] <= table_rows - first ? (uint64_t)counts[i] : 0;
        candidates[i] = (struct join_candidates){(uint32_t)first, (uint32_t)(first + count), 0};
    }
}

static void find_directly(struct exec_worker *worker, const struct relation *relation,
                          const struct join_way *way, const struct exec_batch *batch,
                          struct join_candidates *candidates) {
    uint32_t rows[VECTOR_ROWS];
    read_row_numbers(exec_evaluate(worker, way->search.outer_keys[0], batch), batch->count, rows);
    if (way->kind == WAY_BY_ID) {
        const uint32_t table_rows = relation->table->rows;
        for (uint32_t i = 0; i < batch->count; i++)
            candidates[i] = (struct join_candidates){rows[i], rows[i] + (rows[i] < table_rows), 0};
        return;
    }
    if (relation->clustering->owners != TABLE_TRACK) {
        find_owned_rows(relation, (struct row_choice){rows, batch->count, false}, candidates);
        return;
    }
    struct rows found = {0, 0};
    for (uint32_t i = 0, owner = NO_ROW; i < batch->count; i++) {
        if (rows[i] != owner && rows[i] != NO_ROW)
            found = store_group_rows(relation->store, relation->entry->table, owner = rows[i]);
        candidates[i] = (struct join_candidates){found.first, rows[i] == NO_ROW ? found.first : found.end, 0};
    }
}

/* ---- Through an index ---- */

static bool build_from_scan(struct source_scan *scan, const struct join_search *search,
                            struct join_index *index) {
    struct row_list list = {0};
    const bool ok = source_scan_start(scan) &&
                    collect_rows(scan->context, &scan->base, (struct collect_options){0}, &list) &&
                    join_index_build(scan->context, index, search, &list);
    row_list_free(&list);
    return ok;
}

static bool keep_bound(struct source_scan *scan, struct exec_worker *worker, const struct join_bound *bound,
                       const struct exec_batch *batch) {
    const struct exec_vector *values = exec_evaluate(worker, bound->outer, batch);
    int64_t widest = bound->is_upper ? INT64_MIN : INT64_MAX;
    for (uint32_t i = 0; i < batch->count; i++) {
        int64_t limit;
        if (exec_integer_limit(vector_get(values, i), bound->is_upper, bound->is_strict, &limit))
            widest = bound->is_upper ? MAX(widest, limit) : MIN(widest, limit);
    }
    return source_scan_keep_range(scan, bound->inner, bound->is_upper ? INT64_MIN : widest,
                                  bound->is_upper ? widest : INT64_MAX);
}

/* Narrows the scan to rows that the batch could match. Returns whether it could. */
static bool keep_matches(struct source_scan *scan, struct exec_worker *worker,
                         const struct join_search *search, const struct exec_batch *batch) {
    bool is_narrower = search->tree_bound.inner && keep_bound(scan, worker, &search->tree_bound, batch);
    for (int i = 0; i < search->bound_count; i++)
        is_narrower |= keep_bound(scan, worker, &search->bounds[i], batch);
    for (int k = 0; k < search->key_count; k++)
        is_narrower |=
            !search->null_matches[k] &&
            source_scan_keep_values(scan, search->inner_keys[k],
                                    exec_evaluate(worker, search->outer_keys[k], batch), batch->count);
    return is_narrower;
}

/* A few rows get an index of just what they could match, until such indexes have cost as much as the whole
 * one. */
static bool build_for_batch(struct exec_worker *worker, const struct join_step *step, struct join_way *way,
                            const struct exec_batch *batch, struct join_index *index) {
    const uint64_t spent = atomic_load_explicit(&way->spent, memory_order_relaxed) + LEAST_INDEX_COST;
    if (batch->count > JOIN_FEW_ROWS || spent > (uint64_t)source_rows(step->source) * INDEXED_ROW_COST / 4)
        return false;
    struct source_scan scan;
    source_scan_open(&scan, worker->context, step->source, step->own);
    const bool is_built =
        keep_matches(&scan, worker, &way->search, batch) && build_from_scan(&scan, &way->search, index);
    atomic_fetch_add_explicit(&way->spent,
                              LEAST_INDEX_COST + scan.candidates + index->rows.count * INDEXED_ROW_COST,
                              memory_order_relaxed);
    source_scan_close(&scan);
    return is_built;
}

/* NULL after giving up. */
static const struct join_index *index_for(struct exec_worker *worker, const struct join_step *step,
                                          struct join_way *way, const struct exec_batch *batch,
                                          struct join_index *own_index) {
    if (atomic_load(&way->has_index)) /* index:A pairs with index:B; the index is whole. */
        return &way->index;
    if (build_for_batch(worker, step, way, batch, own_index))
        return own_index;
    pthread_mutex_lock(&way->lock);
    if (!atomic_load(&way->has_index) && exec_goes_on(worker->context)) {
        struct source_scan scan;
        source_scan_open(&scan, worker->context, step->source, step->own);
        /* index:B pairs with index:A; publishes the index. */
        atomic_store(&way->has_index, build_from_scan(&scan, &way->search, &way->index));
        source_scan_close(&scan);
    }
    pthread_mutex_unlock(&way->lock);
    return atomic_load(&way->has_index) ? &way->index : NULL;
}

bool join_matches_open(struct join_matches *matches, struct exec_worker *worker, const struct join_step *step,
                       const struct exec_batch *batch) {
    *matches = (struct join_matches){.step = step,
                                     .ways = mem_zeroed((size_t)step->way_count, sizeof *matches->ways),
                                     .pooled.space = worker->context->space,
                                     .pooled_input = NO_ROW};
    if (!matches->ways)
        return exec_out_of_memory(worker->context);
    for (int i = 0; i < step->way_count; i++) {
        struct join_way_matches *found = &matches->ways[i];
        if (step->ways[i].kind != WAY_BY_INDEX)
            find_directly(worker, step->source->relation, &step->ways[i], batch, found->candidates);
        else if ((found->index = index_for(worker, step, &step->ways[i], batch, &found->own_index)))
            join_index_search(worker, found->index, batch, found->candidates);
    }
    return exec_goes_on(worker->context);
}

void join_matches_close(struct join_matches *matches) {
    for (int i = 0; matches->ways && i < matches->step->way_count; i++)
        join_index_free(&matches->ways[i].own_index);
    mem_free(matches->ways);
    vec_free(&matches->pooled);
}

static bool pool_matches(struct exec_context *context, struct join_matches *matches, uint32_t input) {
    matches->pooled_input = input;
    matches->pooled.count = matches->pooled_taken = 0;
    for (int i = 0; i < matches->step->way_count; i++)
        for (uint32_t row; join_way_take(&matches->ways[i], input, 1, &row);)
            if (!vec_push(&matches->pooled, (struct keyed){.key = row}))
                return false;
    return keyed_sort(context->space, NULL, matches->pooled.items, matches->pooled.count);
}

uint32_t join_matches_take_pooled(struct exec_context *context, struct join_matches *matches, uint32_t input,
                                  uint32_t most, uint32_t *rows) {
    if (input != matches->pooled_input && !exec_had_memory(context, pool_matches(context, matches, input)))
        return 0;
    const struct keyed *pooled = matches->pooled.items;
    uint32_t count = 0;
    for (size_t *at = &matches->pooled_taken; count < most && *at < matches->pooled.count; ++*at)
        if (!*at || pooled[*at].key != pooled[*at - 1].key)
            rows[count++] = (uint32_t)pooled[*at].key;
    return count;
}
