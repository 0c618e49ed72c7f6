/* The keys are taken one at a time. Each key's values become integers in the same order, and each run of rows
 * that have tied so far is sorted by those. So a later key costs nothing if the earlier ones left no ties. */
#include "sql/executor/sort.h"

#include <stdlib.h>

#include "base/parallel.h"
#include "sql/tables/sort.h"

#define EXACT_INTEGER_LIMIT ((int64_t)1 << 53)

/* ---- Integers in the order of the values ---- */

static bool fits_reals(const struct exec_column *column) {
    for (size_t i = 0; i < column->cells.count; i++) {
        const struct exec_value value = exec_column_get(column, i);
        if (value.type > EXEC_REAL || (value.type == EXEC_INT && (value.cell > EXACT_INTEGER_LIMIT ||
                                                                  value.cell < -EXACT_INTEGER_LIMIT)))
            return false;
    }
    return true;
}

static int compare_codes(const void *a, const void *b, void *pool) {
    return pool_compare(pool, pool_decode(pool, ((const struct keyed *)a)->key),
                        pool_decode(pool, ((const struct keyed *)b)->key));
}

/* Gives each record, in the word after its code, the rank of its value. That of NULL is CELL_NULL. */
static bool rank_codes(struct exec_context *context, struct key_table *codes) {
    VEC(struct keyed) items = {.space = context->space};
    bool ok = vec_reserve(&items, codes->count);
    bool are_strings = true;
    for (uint32_t i = 0; ok && i < codes->count; i++) {
        int64_t *record = key_table_record(codes, i);
        const struct exec_value value = pool_decode(context->pool, *record);
        record[1] = CELL_NULL;
        if (value.type == EXEC_NULL)
            continue;
        are_strings &= value.type == EXEC_TEXT && value.cell < context->pool->first_id;
        items.items[items.count++] = (struct keyed){*record, (uint32_t)value.cell};
    }
    const int64_t to_code = items.count ? items.items[0].key - items.items[0].row : 0;
    if (ok && are_strings)
        ok = sort_by_text(context->connection, items.items, items.count);
    else if (ok)
        qsort_r(items.items, items.count, sizeof *items.items, compare_codes, context->pool);
    for (size_t rank = 0; ok && rank < items.count; rank++) {
        const int64_t code = are_strings ? to_code + items.items[rank].row : items.items[rank].key;
        uint32_t number;
        key_table_find(codes, &(const int64_t *){&code}, 1, &number);
        key_table_record(codes, number)[1] = (int64_t)rank;
    }
    vec_free(&items);
    return ok;
}

static bool replace_by_ranks(struct exec_context *context, struct exec_column *column) {
    struct key_table codes;
    struct exec_vector values;
    int64_t room[VECTOR_ROWS];
    uint32_t numbers[VECTOR_ROWS];
    int64_t *cells = column->cells.items;
    key_table_init(&codes, context->space, 1, 1);
    bool ok = true;
    for (size_t first = 0; ok && first < column->cells.count; first += VECTOR_ROWS) {
        const uint32_t count = exec_column_read_from(column, first, &values);
        const int64_t *keys = pool_encode(context->pool, &values, count, room);
        ok = key_table_add(&codes, &keys, count, numbers) && exec_goes_on(context);
        for (uint32_t i = 0; ok && i < count; i++)
            cells[first + i] = numbers[i];
    }
    ok = ok && rank_codes(context, &codes);
    for (size_t i = 0; ok && i < column->cells.count; i++)
        cells[i] = key_table_record(&codes, (uint32_t)cells[i])[1];
    key_table_free(&codes);
    return ok || (exec_goes_on(context) && exec_out_of_memory(context));
}

static bool replace_by_order(struct exec_context *context, struct exec_column *column,
                             struct exec_sort_key key) {
    int64_t *cells = column->cells.items;
    if (exec_column_type(column) != EXEC_INT && fits_reals(column)) {
        for (size_t i = 0; i < column->cells.count; i++)
            if (column->types.items[i] != EXEC_NULL)
                cells[i] = key_of_real(exec_number(exec_column_get(column, i)));
    } else if (exec_column_type(column) != EXEC_INT && !replace_by_ranks(context, column)) {
        return false;
    }
    /* NULL is the least cell, and taking one from all makes it the greatest. */
    const uint64_t shift = key.nulls_last != key.descending;
    const uint64_t flip = key.descending ? UINT64_MAX : 0;
    for (size_t i = 0; (shift | flip) && i < column->cells.count; i++)
        cells[i] = (int64_t)(((uint64_t)cells[i] - shift) ^ flip);
    return true;
}

/* ---- Runs ---- */

struct sort_pass {
    struct exec_context *context;
    struct keyed *items; /* The position of each row in the list, in the order so far. */
    size_t count;
    const uint16_t *differences;
    const int64_t *order; /* By position. */
};

/* Sorts the runs that begin in the job's rows. */
static void sort_runs(void *context, size_t job, unsigned thread) {
    (void)thread;
    struct sort_pass *pass = context;
    const struct rows own = exec_job_rows(job, (uint32_t)pass->count);
    size_t first = own.first;
    while (first && first < own.end && !pass->differences[first])
        first++;
    for (size_t end; first < own.end; first = end) {
        for (end = first + 1; end < pass->count && !pass->differences[end];)
            end++;
        if (end - first == 1)
            continue;
        for (size_t i = first; i < end; i++)
            pass->items[i].key = pass->order[pass->items[i].row];
        if (!sort_by_key(pass->context->connection, pass->items + first, end - first)) {
            (void)(exec_goes_on(pass->context) && exec_out_of_memory(pass->context));
            return;
        }
    }
}

/* Returns whether ties remain. */
static bool note_differences(const struct keyed *items, size_t count, uint16_t *differences, int key) {
    bool has_ties = false;
    for (size_t i = 1; i < count; i++) {
        if (!differences[i] && items[i].key != items[i - 1].key)
            differences[i] = (uint16_t)(key + 1);
        has_ties |= !differences[i];
    }
    return has_ties;
}

bool sort_rows(struct exec_context *context, struct row_list *list, exec_sort_list keys,
               uint16_t *differences) {
    const size_t count = list->count;
    if (count < 2 || !keys.count)
        return exec_goes_on(context);
    VEC(struct keyed) items = {.space = context->space};
    VEC(uint16_t) own_differences = {.space = context->space};
    struct exec_column order = {0};
    bool ok = exec_had_memory(context, vec_reserve(&items, count) &&
                                           (differences || vec_reserve(&own_differences, count)));
    differences = differences ? differences : own_differences.items;
    for (size_t i = 0; ok && i < count; i++)
        items.items[i].row = (uint32_t)i;
    for (int k = 0; ok && k < keys.count; k++) {
        exec_column_clear(&order);
        ok = row_list_evaluate(context, list, (exec_expr_list){&keys.items[k].expr, 1}, &order) &&
             replace_by_order(context, &order, keys.items[k]);
        if (ok)
            parallel_for(exec_jobs_for(count), sort_runs,
                         &(struct sort_pass){context, items.items, count, differences, order.cells.items});
        ok = ok && exec_goes_on(context);
        if (ok && !note_differences(items.items, count, differences, k))
            break;
    }
    exec_column_free(&order);
    vec_free(&own_differences);
    ok = ok && row_list_choose(context, list, items.items, count);
    vec_free(&items);
    return ok;
}
