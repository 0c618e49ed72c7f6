#include "sql/executor/subquery/grouped.h"

#include "sql/executor/evaluate/evaluate.h"
#include "sql/executor/group/accumulator.h"
#include "sql/executor/group/grouping.h"
#include "sql/executor/join/join.h"
#include "sql/executor/join/search.h"

bool grouped_subquery_init(struct grouped_subquery *grouped, struct exec_context *context,
                           const struct exec_expr *subquery) {
    const struct exec_query *query = subquery->query;
    const struct join_sides sides = {query_source_slots(query), subquery->slots};
    *grouped = (struct grouped_subquery){
        .rows = *query, .keys = join_search_of(query->where, sides, NULL), .lock = PTHREAD_MUTEX_INITIALIZER};
    key_table_init(&grouped->groups, context->space, grouped->keys.key_count, 0);
    exec_expr_list *where = &grouped->rows.where;
    *where = (exec_expr_list){
        .items = exec_alloc(context, (size_t)query->where.count + 1, sizeof(struct exec_expr *))};
    uint64_t read = 0;
    for (int i = 0; where->items && i < query->where.count; i++) {
        if (join_search_has_key(&grouped->keys, query->where.items[i]))
            continue;
        where->items[where->count++] = query->where.items[i];
        read |= query->where.items[i]->slots;
    }
    for (int i = 0; i < query->sources.count; i++)
        for (int j = 0; j < query->sources.items[i]->on.count; j++)
            read |= query->sources.items[i]->on.items[j]->slots;
    for (int i = 0; i < query->aggregates.count; i++)
        read |= query->aggregates.items[i].operand ? query->aggregates.items[i].operand->slots : 0;
    return query->is_grouped && grouped->keys.key_count && !(read & sides.outer);
}

void grouped_subquery_free(struct grouped_subquery *grouped) {
    key_table_free(&grouped->groups);
}

struct key_sink {
    struct exec_sink base;
    struct grouped_subquery *grouped;
};

static void add_keys(struct exec_sink *sink, struct exec_worker *worker, struct exec_batch *batch) {
    struct grouped_subquery *grouped = ((struct key_sink *)sink)->grouped;
    int64_t room[JOIN_MAX_KEYS * VECTOR_ROWS];
    const int64_t *codes[JOIN_MAX_KEYS];
    uint32_t numbers[VECTOR_ROWS];
    exec_evaluate_codes(worker, (exec_expr_list){grouped->keys.inner_keys, grouped->keys.key_count}, batch,
                        room, codes);
    exec_had_memory(worker->context, key_table_add(&grouped->groups, codes, batch->count, numbers));
}

static void add_results_of_no_rows(struct exec_context *context, const struct exec_query *query,
                                   uint32_t row) {
    static const int64_t empty_state[ACCUMULATOR_MAX_WORDS];
    for (int i = 0; i < query->aggregates.count; i++) {
        struct accumulator accumulator = {.context = context, .aggregate = query->aggregates.items[i]};
        struct exec_column *column = &query->results->columns[i];
        if (exec_had_memory(context, exec_column_resize(column, context->space, (size_t)row + 1)))
            exec_column_set(column, row, accumulator_result(&accumulator, empty_state));
    }
}

static void make_groups(struct grouped_subquery *grouped, struct exec_context *context) {
    const struct exec_query *query = &grouped->rows;
    const struct grouping_request request = {.keys = {grouped->keys.inner_keys, grouped->keys.key_count},
                                             .aggregates = query->aggregates.items,
                                             .aggregate_count = query->aggregates.count,
                                             .results = query->results};
    struct join_feed rows;
    struct row_list list = {0};
    if (join_feed_open(&rows, context, query) && grouping_run(context, &rows.base, &request, &list)) {
        const struct row_list_feed groups = row_list_feed(&list, (exec_expr_list){0});
        struct key_sink sink = {{.take = add_keys, .needs_order = true}, grouped};
        exec_feed_run(context, &groups.base, &sink.base);
        add_results_of_no_rows(context, query, list.count);
    }
    join_feed_close(&rows);
    row_list_free(&list);
    grouped->is_grouped = true;
}

void grouped_subquery_answer(struct grouped_subquery *grouped, struct exec_worker *worker,
                             struct exec_batch *outer, struct exec_vector *out) {
    pthread_mutex_lock(&grouped->lock);
    if (!grouped->is_grouped)
        make_groups(grouped, worker->context);
    pthread_mutex_unlock(&grouped->lock);
    vector_fill(out, outer->count, EXEC_NO_VALUE);
    if (!exec_goes_on(worker->context))
        return;
    int64_t room[JOIN_MAX_KEYS * VECTOR_ROWS];
    const int64_t *codes[JOIN_MAX_KEYS];
    uint32_t *groups = outer->rows[grouped->rows.results->slot];
    exec_evaluate_codes(worker, (exec_expr_list){grouped->keys.outer_keys, grouped->keys.key_count}, outer,
                        room, codes);
    key_table_find(&grouped->groups, codes, outer->count, groups);
    for (uint32_t i = 0; i < outer->count; i++) {
        for (int k = 0; k < grouped->keys.key_count; k++)
            groups[i] = codes[k][i] == CELL_NULL && !grouped->keys.null_matches[k] ? NO_ROW : groups[i];
        groups[i] = MIN(groups[i], grouped->groups.count);
    }
    const struct exec_vector *values = exec_evaluate(worker, grouped->rows.outputs.items[0], outer);
    for (uint32_t i = 0; i < outer->count; i++)
        vector_set(out, i, vector_get(values, i));
}
