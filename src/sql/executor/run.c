#include "sql/executor/run.h"

#include "sql/executor/collect.h"
#include "sql/executor/evaluate/arguments.h"
#include "sql/executor/evaluate/evaluate.h"
#include "sql/executor/group/grouping.h"
#include "sql/executor/join/join.h"
#include "sql/executor/sort.h"
#include "sql/executor/subquery/correlated.h"
#include "sql/executor/window.h"

#define NO_LIMIT UINT64_MAX
/* With more rows than this, and than a few for each row of its tables, a join is better streamed. */
#define MOST_HELD_ROWS ((uint64_t)1 << 22)
#define HELD_ROWS_FOR_A_ROW 4

/* ---- The clauses ---- */

/* What the reader of a query's rows needs. */
struct row_demand {
    bool ignores_order;
    bool can_stream;
    uint64_t most;
};

struct clause_run {
    struct exec_context *context;
    const struct exec_query *query;
    struct row_demand demand;
    uint64_t limit, offset;
    exec_sort_list keys; /* Of ORDER BY, and then those that give groups their order. */
};

static bool read_limit(struct clause_run *run) {
    const struct exec_expr *limit = run->query->limit;
    const struct exec_expr *offset = run->query->offset;
    if ((limit && limit->constant.type != EXEC_INT) || (offset && offset->constant.type != EXEC_INT))
        return exec_give_up(run->context, "its LIMIT is not an integer");
    run->limit =
        MIN(limit && limit->constant.cell >= 0 ? (uint64_t)limit->constant.cell : NO_LIMIT, run->demand.most);
    run->offset = offset ? (uint64_t)MAX(offset->constant.cell, 0) : 0;
    return true;
}

/* For a DISTINCT of some of its columns, one of Weft's tables gives SQLite its rows in their order. */
static bool is_distinct_in_order(const struct exec_query *query) {
    bool is = query->is_distinct && query->sources.count == 1 && !query->order_by.count && !query->is_grouped;
    for (int i = 0; is && i < query->outputs.count; i++)
        is = expr_field(query->outputs.items[i]) && field_has_cells(expr_field(query->outputs.items[i]));
    return is;
}

/* SQLite gives groups in the order of their keys, and turns a key round if ORDER BY has as many, with DESC
 * there. */
static bool choose_keys(struct clause_run *run) {
    const struct exec_query *query = run->query;
    const bool needs_order = !run->demand.ignores_order || query->limit || query->windows.count;
    const int count = needs_order ? query->order_by.count : 0;
    const exec_expr_list groups = is_distinct_in_order(query) ? query->outputs : query->group_by;
    run->keys.items = exec_alloc(run->context, (size_t)(count + groups.count) + 1, sizeof *run->keys.items);
    if (!run->keys.items)
        return false;
    for (int i = 0; i < count; i++)
        run->keys.items[run->keys.count++] = query->order_by.items[i];
    for (int i = 0; needs_order && i < groups.count; i++) {
        const bool descending =
            count == groups.count && !query->windows.count && query->order_by.items[i].descending;
        run->keys.items[run->keys.count++] = (struct exec_sort_key){groups.items[i], descending, descending};
    }
    return true;
}

/* For the last step before the rows are sorted and cut. */
static struct collect_options last_options(const struct clause_run *run) {
    uint64_t table_rows = 0;
    for (int i = 0; i < run->query->sources.count; i++)
        table_rows += source_rows(run->query->sources.items[i]);
    const bool streams = run->demand.can_stream && !run->keys.count && query_is_plain(run->query);
    return (struct collect_options){.needed = run->limit == NO_LIMIT ? 0 : run->limit + run->offset,
                                    .first_key = run->keys.count ? run->keys.items : NULL,
                                    .most = streams ? MOST_HELD_ROWS + table_rows * HELD_ROWS_FOR_A_ROW : 0};
}

static bool filter_list(const struct clause_run *run, struct row_list *list, exec_expr_list conditions,
                        struct collect_options options) {
    if (!conditions.count && (!options.needed || options.needed >= list->count))
        return true;
    const struct row_list_feed feed = row_list_feed(list, conditions);
    struct row_list kept = {0};
    const bool ok = collect_rows(run->context, &feed.base, options, &kept);
    row_list_replace(list, &kept);
    return ok;
}

/* Leaves the first row of each value in the feed's order. The feed may be on the list. */
static bool keep_distinct(const struct clause_run *run, const struct exec_feed *feed, struct row_list *list) {
    struct exec_context *context = run->context;
    struct row_list groups = {0};
    VEC(struct keyed) order = {.space = context->space};
    bool ok = grouping_run(context, feed, &(struct grouping_request){.keys = run->query->outputs}, &groups) &&
              exec_had_memory(context, vec_reserve(&order, groups.count));
    const bool needs_order = !run->demand.ignores_order || run->query->limit;
    /* A stable sort by each slot in turn, with that of the feed's order last. */
    const uint64_t last = SLOT_BIT(feed->order_slot);
    for (uint64_t left = needs_order ? groups.slots : 0; ok && left;) {
        const int slot = 63 - __builtin_clzll(left == last ? last : left & ~last);
        left &= ~SLOT_BIT(slot);
        for (uint32_t i = 0; i < groups.count; i++)
            order.items[i] = (struct keyed){groups.rows[slot].items[i], i};
        ok = exec_had_memory(context, keyed_sort(context->space, NULL, order.items, groups.count)) &&
             row_list_choose(context, &groups, order.items, groups.count);
    }
    vec_free(&order);
    row_list_replace(list, &groups);
    return ok;
}

static bool run_groups(struct clause_run *run, const struct exec_feed *feed, struct row_list *list) {
    const struct exec_query *query = run->query;
    const struct grouping_request request = {query->group_by, query->aggregates.items,
                                             query->aggregates.count, query->results,
                                             query->has_bare_columns};
    if (!grouping_run(run->context, feed, &request, list))
        return false;
    if (!query->windows.count && !query->is_distinct)
        return filter_list(run, list, query->having, last_options(run));
    const int ordered = MIN(run->keys.count, query->order_by.count);
    const exec_sort_list group_keys = {run->keys.items + ordered, run->keys.count - ordered};
    run->keys.count = ordered;
    return filter_list(run, list, query->having, (struct collect_options){0}) &&
           sort_rows(run->context, list, group_keys, NULL);
}

/* All that comes before ORDER BY. */
static bool run_unsorted(struct clause_run *run, const struct exec_feed *feed, struct row_list *list) {
    const struct exec_query *query = run->query;
    if (!query->is_grouped && !query->windows.count)
        return query->is_distinct ? keep_distinct(run, feed, list) &&
                                        filter_list(run, list, (exec_expr_list){0}, last_options(run))
                                  : collect_rows(run->context, feed, last_options(run), list);
    bool ok = query->is_grouped ? run_groups(run, feed, list)
                                : collect_rows(run->context, feed, (struct collect_options){0}, list);
    /* As in SQLite, the rows end in the order of the first window. */
    for (int i = query->windows.count - 1; ok && i >= 0; i--)
        ok = window_run(run->context, query->windows.items[i], list);
    if (ok && query->is_distinct) {
        const struct row_list_feed rows = row_list_feed(list, (exec_expr_list){0});
        ok = keep_distinct(run, &rows.base, list);
    }
    return ok && (!(query->windows.count || query->is_distinct) ||
                  filter_list(run, list, (exec_expr_list){0}, last_options(run)));
}

static bool run_clauses(struct exec_context *context, const struct exec_query *query,
                        struct row_demand demand, struct row_list *list) {
    struct clause_run run = {.context = context, .query = query, .demand = demand};
    if (!read_limit(&run) || !choose_keys(&run))
        return false;
    if (!run.limit)
        return true;
    struct join_feed feed;
    bool ok = join_feed_open(&feed, context, query) && run_unsorted(&run, &feed.base, list);
    join_feed_close(&feed);
    ok = ok && sort_rows(context, list, run.keys, NULL);
    if (ok)
        row_list_cut(list, run.offset, run.limit);
    return ok;
}

bool run_rows(struct exec_context *context, const struct exec_query *query, bool can_stream,
              struct row_list *list) {
    return run_clauses(context, query, (struct row_demand){.can_stream = can_stream, .most = NO_LIMIT}, list);
}

/* ---- What must be ready before the clauses ---- */

struct preparation {
    struct exec_context *context;
    struct table_copies *copies;
};

static bool prepare_query(const struct preparation *preparation, const struct exec_query *query,
                          const bool *is_wanted);

/* Whether the rows of the query's sources may come in any order. */
static bool ignores_order(const struct exec_query *query) {
    bool ignores = query->is_grouped && !query->has_bare_columns;
    for (int i = 0; i < query->aggregates.count; i++) {
        const struct exec_aggregate aggregate = query->aggregates.items[i];
        ignores &= aggregate.kind <= AGGREGATE_COUNT_DISTINCT || aggregate.kind == AGGREGATE_PERCENTILE ||
                   (aggregate.kind == AGGREGATE_SUM && aggregate.operand->types == EXEC_TYPE_BIT(EXEC_INT)) ||
                   aggregate.kind == AGGREGATE_MIN || aggregate.kind == AGGREGATE_MAX;
    }
    return ignores;
}

/* Runs a query that reads no other, and adds the values of its wanted outputs to the columns. */
static bool append_rows(const struct preparation *preparation, const struct exec_query *query,
                        const bool *is_wanted, struct row_demand demand, struct exec_column *columns,
                        uint32_t *rows) {
    struct exec_context *context = preparation->context;
    const exec_expr_list outputs = {
        exec_alloc(context, (size_t)query->outputs.count, sizeof(struct exec_expr *)), query->outputs.count};
    struct row_list list = {0};
    for (int i = 0; outputs.items && i < outputs.count; i++)
        outputs.items[i] = is_wanted[i] ? query->outputs.items[i] : NULL;
    const bool ok = outputs.items && prepare_query(preparation, query, is_wanted) &&
                    run_clauses(context, query, demand, &list) &&
                    row_list_evaluate(context, &list, outputs, columns) &&
                    (list.count < NO_ROW - *rows || exec_give_up(context, "it has too many rows"));
    *rows += list.count;
    row_list_free(&list);
    return ok;
}

/* The first output of a subquery in an expression, or with `is_wanted` false only the number of its rows. */
static bool read_first_output(const struct preparation *preparation, const struct exec_query *query,
                              bool is_wanted, struct row_demand demand, struct exec_column *column,
                              uint32_t *rows) {
    bool *wanted = exec_alloc(preparation->context, (size_t)query->outputs.count, sizeof *wanted);
    if (!wanted)
        return false;
    *wanted = is_wanted;
    return append_rows(preparation, query, wanted, demand, column, rows);
}

static bool add_choices(struct exec_context *context, struct exec_expr *in, const struct exec_vector *values,
                        uint32_t count) {
    int64_t room[VECTOR_ROWS];
    uint32_t numbers[VECTOR_ROWS];
    const int64_t *codes = pool_encode(context->pool, values, count, room);
    for (uint32_t i = 0; i < count; i++)
        in->has_null_choice |= codes[i] == CELL_NULL;
    return exec_had_memory(context, key_table_add(&in->codes, &codes, count, numbers));
}

static __attribute__((noinline)) bool
add_column_of_choices(struct exec_context *context, struct exec_expr *in, const struct exec_column *column) {
    struct exec_vector values;
    bool ok = true;
    for (size_t first = 0; ok && first < column->cells.count; first += VECTOR_ROWS) {
        const uint32_t count = exec_column_read_from(column, first, &values);
        ok = add_choices(context, in, &values, count) && exec_goes_on(context);
    }
    return ok;
}

static bool prepare_in(const struct preparation *preparation, struct exec_expr *in) {
    struct exec_context *context = preparation->context;
    struct exec_column column = {0};
    key_table_init(&in->codes, context->space, 1, 0);
    bool ok = in->query ? read_first_output(preparation, in->query, true,
                                            (struct row_demand){.ignores_order = true, .most = NO_LIMIT},
                                            &column, &(uint32_t){0})
                        : exec_had_memory(context, exec_column_resize(&column, context->space,
                                                                      (size_t)in->choices.count));
    for (int i = 0; ok && i < in->choices.count; i++)
        exec_column_set(&column, (size_t)i, in->choices.items[i]->constant);
    ok = ok && add_column_of_choices(context, in, &column);
    exec_column_free(&column);
    return ok;
}

static void make_constant(struct exec_expr *expr, struct exec_value value) {
    expr->op = OP_CONSTANT;
    expr->constant = value;
    expr->operands.count = 0;
}

static bool prepare_subquery(const struct preparation *preparation, struct exec_expr *subquery) {
    const bool is_scalar = subquery->op == OP_SUBQUERY;
    if (subquery->operands.count) {
        bool *wanted =
            exec_alloc(preparation->context, (size_t)subquery->query->outputs.count, sizeof *wanted);
        if (wanted)
            *wanted = is_scalar;
        return wanted && prepare_query(preparation, subquery->query, wanted) &&
               correlated_prepare(preparation->context, subquery);
    }
    struct exec_column column = {0};
    uint32_t rows = 0;
    const bool ok =
        read_first_output(preparation, subquery->query, is_scalar,
                          (struct row_demand){.ignores_order = !is_scalar, .most = 1}, &column, &rows);
    if (ok)
        make_constant(subquery, !is_scalar ? exec_int(rows)
                                : rows     ? exec_column_get(&column, 0)
                                           : EXEC_NO_VALUE);
    exec_column_free(&column);
    return ok;
}

static bool fold_constant(struct exec_context *context, struct exec_expr *expr) {
    struct exec_worker worker = {.context = context};
    struct exec_batch only_row = {0};
    exec_batch_renew(context, &only_row, 1);
    make_constant(expr, vector_get(exec_evaluate(&worker, expr, &only_row), 0));
    exec_worker_free(&worker);
    return exec_goes_on(context);
}

static bool prepare_expr(const struct preparation *preparation, struct exec_expr *expr) {
    if (expr->is_prepared || expr->op == OP_CONSTANT)
        return true;
    expr->is_prepared = true;
    bool ok = true;
    for (int i = 0; ok && i < expr->operands.count; i++)
        ok = prepare_expr(preparation, expr->operands.items[i]);
    for (int i = 0; ok && i < expr->choices.count; i++)
        ok = prepare_expr(preparation, expr->choices.items[i]);
    if (ok && expr->op == OP_IN)
        ok = prepare_in(preparation, expr);
    else if (ok && expr->query)
        ok = prepare_subquery(preparation, expr);
    else if (ok && expr->op == OP_EXTRACT_ARG)
        ok = arguments_prepare(preparation->context, expr);
    ok = ok && (expr->slots || expr->op == OP_CONSTANT || fold_constant(preparation->context, expr));
    if (!expr->slots)
        expr->is_costly = expr->has_subquery = false;
    return ok;
}

struct expr_gathering {
    VEC(struct exec_expr *) found;
    bool ok;
};

static bool gather_expr(void *context, struct exec_expr *expr) {
    struct expr_gathering *gathering = context;
    if (expr->op == OP_COLUMN && expr->source->is_used)
        expr->source->is_used[expr->column] = true;
    gathering->ok &= vec_push(&gathering->found, expr);
    return true;
}

static bool load_source(const struct preparation *preparation, const struct exec_query *reader,
                        struct exec_source *source) {
    for (int i = 0; i < source->table.arguments.count; i++)
        if (!prepare_expr(preparation, source->table.arguments.items[i]))
            return false;
    if (source->kind == SOURCE_SQLITE)
        return table_copies_load(preparation->copies, preparation->context, source);
    if (source->kind == SOURCE_RELATION)
        return true;
    const struct row_demand demand = {.ignores_order = ignores_order(reader), .most = NO_LIMIT};
    source->columns = exec_alloc(preparation->context, (size_t)source->column_count, sizeof *source->columns);
    bool ok = source->columns;
    for (int i = 0; ok && i < source->arms.count; i++)
        ok = append_rows(preparation, source->arms.items[i], source->is_used, demand, source->columns,
                         &source->rows);
    return ok;
}

/* Only the columns that are read are worked out, and a subquery of an expression may read them as it is
 * planned. */
static bool prepare_query(const struct preparation *preparation, const struct exec_query *query,
                          const bool *is_wanted) {
    struct expr_gathering gathering = {.ok = true};
    const struct exec_walk walk = exec_new_walk(preparation->context, gather_expr, &gathering);
    exec_walk_query(&walk, query, is_wanted);
    bool ok = exec_had_memory(preparation->context, gathering.ok);
    for (int i = 0; ok && i < query->sources.count; i++)
        ok = load_source(preparation, query, query->sources.items[i]);
    for (size_t i = 0; ok && i < gathering.found.count; i++)
        ok = prepare_expr(preparation, gathering.found.items[i]);
    vec_free(&gathering.found);
    return ok && exec_goes_on(preparation->context);
}

bool run_prepare(struct exec_context *context, struct table_copies *copies, const struct exec_query *query) {
    return prepare_query(&(struct preparation){context, copies}, query, NULL);
}
