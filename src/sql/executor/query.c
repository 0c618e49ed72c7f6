#include "sql/executor/query.h"

void exec_source_free_columns(struct exec_source *source) {
    for (int i = 0; source->columns && !source->borrows_columns && i < source->column_count; i++)
        exec_column_free(&source->columns[i]);
    source->columns = NULL;
}

uint64_t query_source_slots(const struct exec_query *query) {
    uint64_t slots = 0;
    for (int i = 0; i < query->sources.count; i++)
        slots |= SLOT_BIT(query->sources.items[i]->slot);
    return slots;
}

uint64_t query_own_slots(const struct exec_query *query) {
    uint64_t slots = query_source_slots(query) | (query->results ? SLOT_BIT(query->results->slot) : 0);
    for (int i = 0; i < query->windows.count; i++)
        slots |= SLOT_BIT(query->windows.items[i]->results->slot);
    return slots;
}

bool query_is_plain(const struct exec_query *query) {
    return !query->is_grouped && !query->windows.count && !query->is_distinct && !query->limit;
}

void exec_walk_expr(const struct exec_walk *walk, struct exec_expr *expr) {
    if (!expr || expr->last_walk == walk->number)
        return;
    expr->last_walk = walk->number;
    for (int i = walk->visit(walk->context, expr) ? 0 : expr->operands.count; i < expr->operands.count; i++)
        exec_walk_expr(walk, expr->operands.items[i]);
}

static void walk_list(const struct exec_walk *walk, exec_expr_list list) {
    for (int i = 0; i < list.count; i++)
        exec_walk_expr(walk, list.items[i]);
}

static void walk_keys(const struct exec_walk *walk, exec_sort_list keys) {
    for (int i = 0; i < keys.count; i++)
        exec_walk_expr(walk, keys.items[i].expr);
}

static void walk_aggregate(const struct exec_walk *walk, struct exec_aggregate aggregate) {
    exec_walk_expr(walk, aggregate.operand);
    exec_walk_expr(walk, aggregate.parameter);
}

void exec_walk_query(const struct exec_walk *walk, const struct exec_query *query, const bool *is_wanted) {
    for (int i = 0; i < query->sources.count; i++)
        walk_list(walk, query->sources.items[i]->on);
    walk_list(walk, query->where);
    walk_list(walk, query->group_by);
    walk_list(walk, query->having);
    for (int i = 0; i < query->aggregates.count; i++)
        walk_aggregate(walk, query->aggregates.items[i]);
    for (int i = 0; i < query->windows.count; i++) {
        const struct exec_window *window = query->windows.items[i];
        walk_keys(walk, window->keys);
        for (int j = 0; j < window->functions.count; j++) {
            walk_aggregate(walk, window->functions.items[j].aggregate);
            exec_walk_expr(walk, window->functions.items[j].fallback);
        }
    }
    for (int i = 0; i < query->outputs.count; i++)
        if (!is_wanted || is_wanted[i] || query->is_distinct)
            exec_walk_expr(walk, query->outputs.items[i]);
    walk_keys(walk, query->order_by);
    exec_walk_expr(walk, query->limit);
    exec_walk_expr(walk, query->offset);
}
