#include "sql/executor/bind/conditions.h"

#define MAX_COPIED_HEIGHT 8
#define EXACT_DISTANCE_LIMIT ((int64_t)1 << 52)

struct bare_column_search {
    const struct exec_query *query;
    bool found;
};

static bool note_bare_column(void *context, struct exec_expr *expr) {
    struct bare_column_search *search = context;
    for (int i = 0; i < search->query->group_by.count; i++)
        if (expr == search->query->group_by.items[i])
            return false;
    search->found |= expr->op == OP_COLUMN && (expr->slots & query_source_slots(search->query));
    return true;
}

bool conditions_reads_bare_column(struct node_maker *maker, const struct exec_query *query,
                                  struct exec_expr *expr) {
    struct bare_column_search search = {.query = query};
    const struct exec_walk walk = exec_new_walk(maker->context, note_bare_column, &search);
    exec_walk_expr(&walk, expr);
    return search.found;
}

/* ---- A condition on the results of a subquery also holds inside it ---- */

static struct exec_expr *on_outputs(struct node_maker *maker, struct exec_expr *expr,
                                    const struct exec_query *arm) {
    if (!expr->slots)
        return expr;
    if (expr->op == OP_COLUMN)
        return arm->outputs.items[expr->column];
    struct exec_expr *operands[EXEC_MAX_OPERANDS];
    for (int i = 0; i < expr->operands.count; i++)
        operands[i] = on_outputs(maker, expr->operands.items[i], arm);
    struct exec_expr like = *expr;
    like.operands.items = operands;
    return node_like(maker, like);
}

static void push_into(struct node_maker *maker, struct exec_query *arm, struct exec_expr *condition) {
    if (arm->limit || arm->windows.count || arm->is_distinct || (arm->is_grouped && !arm->group_by.count) ||
        condition->has_subquery || condition->height > MAX_COPIED_HEIGHT)
        return;
    struct exec_expr *inside = on_outputs(maker, condition, arm);
    if (!inside->has_subquery && !(inside->slots & ~query_source_slots(arm)) &&
        !(arm->is_grouped && conditions_reads_bare_column(maker, arm, inside)))
        node_add_conditions(maker, &arm->where, inside);
}

/* ---- A bound on `a - b` or `abs(a - b)` bounds each by the other, which an index can serve ---- */

static bool is_difference(const struct exec_expr *expr) {
    if (expr->op != OP_SUBTRACT || expr->types != EXEC_TYPE_BIT(EXEC_INT))
        return false;
    const uint64_t left = expr->operands.items[0]->slots;
    const uint64_t right = expr->operands.items[1]->slots;
    return left && right && !(left & right);
}

/* a - b <= distance. */
static void add_bounds(struct node_maker *maker, exec_expr_list *list, struct exec_expr *a,
                       struct exec_expr *b, int64_t distance) {
    struct exec_expr *constant = node_constant(maker, exec_int(distance));
    node_add_conditions(maker, list,
                        node_operator(maker, OP_AT_MOST, a, node_operator(maker, OP_ADD, b, constant)));
    node_add_conditions(maker, list,
                        node_operator(maker, OP_AT_MOST, node_operator(maker, OP_SUBTRACT, a, constant), b));
}

static void bound_differences(struct node_maker *maker, exec_expr_list *list) {
    for (int i = list->count - 1; i >= 0; i--) {
        const struct exec_expr *condition = list->items[i];
        if (condition->op != OP_LESS && condition->op != OP_AT_MOST)
            continue;
        const bool is_upper = condition->operands.items[1]->op == OP_CONSTANT;
        const struct exec_expr *bound = condition->operands.items[is_upper];
        const struct exec_expr *subject = condition->operands.items[!is_upper];
        const double distance = exec_number(bound->constant);
        const bool is_absolute = is_upper && subject->op == OP_ABS;
        subject = is_absolute ? subject->operands.items[0] : subject;
        if (bound->op != OP_CONSTANT || !(bound->types & EXEC_NUMBERS) ||
            fabs(distance) > EXACT_DISTANCE_LIMIT || !is_difference(subject))
            continue;
        struct exec_expr *const *sides = subject->operands.items;
        if (is_upper)
            add_bounds(maker, list, sides[0], sides[1], (int64_t)ceil(distance));
        if (is_absolute || !is_upper)
            add_bounds(maker, list, sides[1], sides[0], (int64_t)ceil(is_upper ? distance : -distance));
    }
}

void conditions_add_implied(struct node_maker *maker, struct exec_query *query) {
    bound_differences(maker, &query->where);
    for (int i = 0; i < query->sources.count; i++) {
        struct exec_source *source = query->sources.items[i];
        bound_differences(maker, &source->on);
        const exec_expr_list conditions = source->is_outer ? source->on : query->where;
        for (int j = 0; j < source->arms.count; j++) {
            for (int k = 0; k < conditions.count; k++)
                if (conditions.items[k]->slots == SLOT_BIT(source->slot))
                    push_into(maker, source->arms.items[j], conditions.items[k]);
            conditions_add_implied(maker, source->arms.items[j]);
        }
    }
}
