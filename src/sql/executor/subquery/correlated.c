/* Each outer row is known by its position in the batch. It gets a state for each aggregate, or else keeps the
 * best of its matches so far. It is settled, and spared further matches, once none of those could change its
 * answer. */
#include "sql/executor/subquery/correlated.h"

#include "sql/executor/evaluate/evaluate.h"
#include "sql/executor/group/accumulator.h"
#include "sql/executor/join/join.h"
#include "sql/executor/subquery/grouped.h"

/* For so few outer rows, searching for each costs less than grouping all inner ones. */
#define FEW_OUTER_ROWS 16

struct correlated_plan {
    bool can_group, must_group;
    struct grouped_subquery grouped;
    atomic_ullong outer_rows; /* So far. Relaxed: only a tally. */
    struct join_plan joins;
    struct exec_sort_key order; /* In which the first matches settle a row. Its expression may be NULL. */
};

struct correlated_run {
    struct exec_sink base;
    const struct exec_expr *subquery;
    const struct correlated_plan *plan;
    struct join_shortcuts shortcuts;
    bool is_settled[VECTOR_ROWS];

    /* Without aggregates: each row's best match, and that one's keys. */
    bool has_match[VECTOR_ROWS];
    struct exec_batch best;
    struct exec_value *best_keys;

    /* With them: for each aggregate in turn, the states of all rows. */
    struct accumulator *accumulators;
    int64_t *states;
    uint32_t rows;
    struct arena lists;
};

static bool is_in_order(const struct correlated_run *run) {
    const struct join_step *step = run->plan->joins.steps;
    const struct exec_sort_key *order = &run->plan->order;
    return run->shortcuts.are_in_order && run->plan->joins.step_count == 1 && order->expr &&
           step->ways->search.order == order->expr && step->ways->search.descending == order->descending &&
           order->nulls_last == order->descending;
}

/* ---- One match ---- */

static void take_best(struct exec_sink *sink, struct exec_worker *worker, struct exec_batch *batch) {
    struct correlated_run *run = (struct correlated_run *)sink;
    const exec_sort_list keys =
        run->subquery->op == OP_EXISTS ? (exec_sort_list){0} : run->subquery->query->order_by;
    const bool comes_in_order = is_in_order(run);
    const struct exec_vector *values[EXEC_MAX_OPERANDS];
    for (int k = 0; k < keys.count; k++)
        values[k] = exec_evaluate(worker, keys.items[k].expr, batch);
    for (uint32_t i = 0; i < batch->count; i++) {
        const uint32_t position = batch->rows[POSITION_SLOT][i];
        struct exec_value *best = run->best_keys + (size_t)position * (size_t)keys.count;
        int order = run->has_match[position] ? 0 : -1;
        int k = 0;
        for (; !order && k < keys.count; k++) {
            const struct exec_value value = vector_get(values[k], i);
            order = exec_sort_order(&keys.items[k], value, best[k],
                                    pool_order(worker->context->pool, value, best[k]));
        }
        run->is_settled[position] |=
            !keys.count || (comes_in_order && (keys.count == 1 || (order > 0 && k == 1)));
        if (order >= 0)
            continue;
        run->has_match[position] = true;
        for (k = 0; k < keys.count; k++)
            best[k] = vector_get(values[k], i);
        FOR_EACH_SLOT (slot, run->best.slots)
            run->best.rows[slot][position] = batch->rows[slot][i];
    }
}

static void answer_with_best(struct correlated_run *run, struct exec_worker *worker, struct exec_batch *outer,
                             struct exec_vector *out) {
    struct exec_context *context = worker->context;
    const struct exec_query *query = run->subquery->query;
    run->base.take = take_best;
    run->shortcuts.is_settled = run->is_settled;
    run->best_keys =
        mem_zeroed((size_t)run->rows * (size_t)query->order_by.count + 1, sizeof *run->best_keys);
    if (exec_had_memory(context, run->best_keys) &&
        exec_batch_open(context, &run->best, outer->slots | query_source_slots(query))) {
        run->best.own_source = outer->own_source;
        run->best.own_columns = outer->own_columns;
        join_push(worker, &run->plan->joins, outer, &run->base, &run->shortcuts);
    }
    uint32_t matched[VECTOR_ROWS];
    uint32_t count = 0;
    for (uint32_t i = 0; i < run->rows; i++) {
        vector_set(out, i, run->subquery->op == OP_EXISTS ? exec_int(run->has_match[i]) : EXEC_NO_VALUE);
        matched[count] = i;
        count += run->has_match[i];
    }
    if (count && run->subquery->op != OP_EXISTS) {
        exec_batch_take(context, &run->best, &run->best, matched, count);
        const struct exec_vector *values = exec_evaluate(worker, query->outputs.items[0], &run->best);
        for (uint32_t i = 0; i < count; i++)
            vector_set(out, matched[i], vector_get(values, i));
    }
    exec_batch_close(&run->best);
    mem_free(run->best_keys);
}

/* ---- Aggregates ---- */

static struct state_targets targets_of(const struct correlated_run *run, int aggregate,
                                       const uint32_t *positions) {
    const struct accumulator *accumulator = &run->accumulators[aggregate];
    return (struct state_targets){run->states + (size_t)aggregate * run->rows * ACCUMULATOR_MAX_WORDS,
                                  (size_t)accumulator_words(accumulator->aggregate.kind, true), positions};
}

static void take_aggregated(struct exec_sink *sink, struct exec_worker *worker, struct exec_batch *batch) {
    struct correlated_run *run = (struct correlated_run *)sink;
    const uint32_t *positions = batch->rows[POSITION_SLOT];
    for (int k = 0; k < run->subquery->query->aggregates.count; k++) {
        struct exec_expr *operand = run->accumulators[k].aggregate.operand;
        accumulator_add(&run->accumulators[k], operand ? exec_evaluate(worker, operand, batch) : NULL,
                        batch->count, targets_of(run, k, positions));
    }
    const struct state_targets extremes = targets_of(run, 0, positions);
    for (uint32_t i = 0, count = is_in_order(run) ? batch->count : 0; i < count; i++)
        run->is_settled[positions[i]] =
            accumulator_extreme(extremes.states + positions[i] * extremes.stride).type != EXEC_NULL;
}

/* `outputs` has the outer rows, and the slot of the results. */
static void read_results(struct correlated_run *run, struct exec_worker *worker, struct exec_batch *outputs,
                         struct exec_column *columns, struct exec_vector *out) {
    const struct exec_query *query = run->subquery->query;
    for (int k = 0; k < query->aggregates.count; k++) {
        const struct state_targets targets = targets_of(run, k, NULL);
        if (!exec_had_memory(worker->context, exec_column_resize(&columns[k], NULL, run->rows)))
            return;
        for (uint32_t i = 0; i < run->rows; i++)
            exec_column_set(&columns[k], i,
                            accumulator_result(&run->accumulators[k], targets.states + i * targets.stride));
    }
    exec_batch_count_up(outputs, query->results->slot, 0, run->rows);
    outputs->own_source = query->results;
    outputs->own_columns = columns;
    const struct exec_vector *values = exec_evaluate(worker, query->outputs.items[0], outputs);
    for (uint32_t i = 0; i < run->rows; i++)
        vector_set(out, i, vector_get(values, i));
}

static void answer_with_aggregates(struct correlated_run *run, struct exec_worker *worker,
                                   struct exec_batch *outer, struct exec_vector *out) {
    struct exec_context *context = worker->context;
    const struct exec_query *query = run->subquery->query;
    const size_t count = (size_t)query->aggregates.count;
    struct exec_column *columns = mem_zeroed(count, sizeof *columns);
    struct exec_batch outputs = {0};
    run->base.take = take_aggregated;
    run->accumulators = mem_zeroed(count, sizeof *run->accumulators);
    run->states = mem_zeroed(count * run->rows * ACCUMULATOR_MAX_WORDS, sizeof *run->states);
    run->shortcuts.is_settled = run->plan->order.expr ? run->is_settled : NULL;
    run->shortcuts.counts =
        count == 1 && query->aggregates.items->kind == AGGREGATE_COUNT_ROWS ? run->states : NULL;
    arena_init(&run->lists, context->space);
    vector_fill(out, run->rows, EXEC_NO_VALUE);
    if (exec_had_memory(context, columns && run->accumulators && run->states) &&
        exec_batch_open(context, &outputs, outer->slots | SLOT_BIT(query->results->slot))) {
        for (size_t k = 0; k < count; k++)
            run->accumulators[k] = (struct accumulator){.context = context,
                                                        .aggregate = query->aggregates.items[k],
                                                        .is_in_order = true,
                                                        .lists = &run->lists};
        exec_batch_take(context, &outputs, outer, outer->rows[POSITION_SLOT], run->rows);
        join_push(worker, &run->plan->joins, outer, &run->base, &run->shortcuts);
        read_results(run, worker, &outputs, columns, out);
    }
    for (size_t k = 0; columns && run->accumulators && k < count; k++) {
        exec_column_free(&columns[k]);
        accumulator_free(&run->accumulators[k]);
    }
    exec_batch_close(&outputs);
    arena_clear(&run->lists);
    mem_free(columns);
    mem_free(run->accumulators);
    mem_free(run->states);
}

/* ---- Both ---- */

static void answer(struct exec_worker *worker, struct exec_expr *subquery, const struct exec_batch *batch,
                   const uint32_t *chosen, uint32_t count, struct exec_vector *out) {
    struct exec_context *context = worker->context;
    struct exec_worker *inner = exec_worker_inner(worker);
    struct correlated_run run = {.subquery = subquery, .plan = subquery->state, .rows = count};
    struct exec_batch outer = {0};
    struct correlated_plan *plan = subquery->state;
    const bool groups =
        plan->must_group ||
        (plan->can_group &&
         atomic_fetch_add_explicit(&plan->outer_rows, count, memory_order_relaxed) + count > FEW_OUTER_ROWS);
    if (!inner ||
        !exec_batch_open(context, &outer,
                         subquery->slots | (groups ? SLOT_BIT(subquery->query->results->slot) : 0))) {
        vector_fill(out, count, EXEC_NO_VALUE);
        return;
    }
    exec_batch_take(context, &outer, batch, chosen, count);
    if (groups) {
        grouped_subquery_answer(&plan->grouped, inner, &outer, out);
    } else {
        uint32_t positions[VECTOR_ROWS];
        outer.slots |= SLOT_BIT(POSITION_SLOT);
        outer.rows[POSITION_SLOT] = positions;
        exec_batch_count_up(&outer, POSITION_SLOT, 0, count);
        (subquery->query->is_grouped ? answer_with_aggregates : answer_with_best)(&run, inner, &outer, out);
    }
    vector_settle(out, count);
    exec_batch_close(&outer);
}

static void release_plan(void *plan) {
    join_plan_free(&((struct correlated_plan *)plan)->joins);
    grouped_subquery_free(&((struct correlated_plan *)plan)->grouped);
}

bool correlated_prepare(struct exec_context *context, struct exec_expr *subquery) {
    const struct exec_query *query = subquery->query;
    struct correlated_plan *plan = subquery->state = exec_alloc(context, 1, sizeof *plan);
    if (!plan)
        return false;
    if (query->aggregates.count == 1 && aggregate_is_extreme(query->aggregates.items->kind)) {
        const bool descending = query->aggregates.items->kind == AGGREGATE_MAX;
        plan->order = (struct exec_sort_key){query->aggregates.items->operand, descending, descending};
    } else if (!query->is_grouped && query->order_by.count && subquery->op != OP_EXISTS) {
        plan->order = *query->order_by.items;
    }
    subquery->answer = answer;
    subquery->release = release_plan;
    const struct join_start start = {subquery->slots, plan->order.expr ? &plan->order : NULL};
    plan->can_group = grouped_subquery_init(&plan->grouped, context, subquery);
    for (int i = 0; i < query->aggregates.count; i++)
        plan->must_group |= query->aggregates.items[i].kind == AGGREGATE_COUNT_DISTINCT;
    if (plan->must_group)
        return plan->can_group ||
               exec_give_up(context, "a correlated count(distinct) has more than equalities");
    if (!join_plan_make(context, query, &start, &plan->joins))
        return false;
    /* Rows that are reached directly are found as fast for each outer row. */
    plan->can_group = plan->can_group && plan->joins.steps->ways->kind == WAY_BY_INDEX;
    return true;
}
