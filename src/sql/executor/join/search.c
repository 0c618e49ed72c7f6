#include "sql/executor/join/search.h"

#define MOST_CONDITIONS_READ 16

/* Also reads an equality, for which only the expressions count. */
static bool read_comparison(const struct exec_expr *condition, struct join_sides sides,
                            struct join_bound *bound) {
    const enum exec_op op = condition->op;
    for (int inner = 0; op >= OP_EQUAL && op <= OP_IS && op != OP_UNEQUAL && inner < 2; inner++) {
        *bound = (struct join_bound){.inner = condition->operands.items[inner],
                                     .outer = condition->operands.items[!inner],
                                     .is_upper = inner == 0,
                                     .is_strict = op == OP_LESS};
        if (bound->inner->slots && !(bound->inner->slots & ~sides.inner) && bound->outer->slots &&
            !(bound->outer->slots & ~sides.outer))
            return true;
    }
    return false;
}

static bool is_equality(const struct exec_expr *condition) {
    return condition->op == OP_EQUAL || condition->op == OP_IS;
}

/* One that is bounded on both sides is best, and then one that is bounded above, such as the start of an
 * interval. */
static struct exec_expr *choose_order(const struct join_bound *bounds, int count) {
    struct exec_expr *best = NULL;
    int best_score = 0;
    for (int i = 0; i < count; i++) {
        int score = 0;
        for (int j = 0; j < count; j++)
            score |= bounds[j].inner != bounds[i].inner ? 0 : bounds[j].is_upper ? 2 : 1;
        if (score > best_score) {
            best = bounds[i].inner;
            best_score = score;
        }
    }
    return best;
}

static void add_bounds(struct join_search *search, const struct join_bound *bounds, int count) {
    bool has_upper = false;
    for (int i = 0; i < count; i++) {
        if (bounds[i].inner == search->order && search->bound_count < JOIN_MAX_BOUNDS) {
            search->bounds[search->bound_count++] = bounds[i];
            has_upper |= bounds[i].is_upper;
        }
    }
    /* One from the other side leaves the fewest rows. */
    for (int i = 0; i < count; i++)
        if (bounds[i].inner != search->order &&
            (!search->tree_bound.inner ||
             (search->tree_bound.is_upper == has_upper && bounds[i].is_upper != has_upper)))
            search->tree_bound = bounds[i];
}

struct join_search join_search_of(exec_expr_list conditions, struct join_sides sides,
                                  const struct exec_sort_key *order) {
    struct join_search search = {0};
    struct join_bound bounds[MOST_CONDITIONS_READ];
    int count = 0;
    for (int i = 0; i < conditions.count && count < MOST_CONDITIONS_READ; i++) {
        if (!read_comparison(conditions.items[i], sides, &bounds[count]))
            continue;
        if (!is_equality(conditions.items[i])) {
            count++;
        } else if (search.key_count < JOIN_MAX_KEYS) {
            search.inner_keys[search.key_count] = bounds[count].inner;
            search.outer_keys[search.key_count] = bounds[count].outer;
            search.null_matches[search.key_count++] = conditions.items[i]->op == OP_IS;
        }
    }
    const bool can_order =
        order && order->expr->slots == sides.inner && order->nulls_last == order->descending;
    search.order = can_order ? order->expr : choose_order(bounds, count);
    search.descending = can_order && order->descending;
    add_bounds(&search, bounds, count);
    return search;
}

/* Adds the operands that a chain of this operator joins. Returns false if they are too many. */
static bool flatten(struct exec_expr *expr, enum exec_op op, exec_expr_list *parts, int most) {
    if (expr->op == op)
        return flatten(expr->operands.items[0], op, parts, most) &&
               flatten(expr->operands.items[1], op, parts, most);
    if (parts->count == most)
        return false;
    parts->items[parts->count++] = expr;
    return true;
}

int join_searches_of_or(struct exec_expr *condition, struct join_sides sides,
                        struct join_search searches[static JOIN_MAX_WAYS]) {
    exec_expr_list choices = {.items = (struct exec_expr *[JOIN_MAX_WAYS]){0}};
    if (condition->op != OP_OR || !flatten(condition, OP_OR, &choices, JOIN_MAX_WAYS))
        return 0;
    for (int i = 0; i < choices.count; i++) {
        exec_expr_list parts = {.items = (struct exec_expr *[MOST_CONDITIONS_READ]){0}};
        flatten(choices.items[i], OP_AND, &parts, MOST_CONDITIONS_READ);
        searches[i] = join_search_of(parts, sides, NULL);
        if (!searches[i].key_count && !join_search_bounds(&searches[i]))
            return 0;
    }
    return choices.count;
}

static bool compares(const struct exec_expr *condition, const struct exec_expr *left,
                     const struct exec_expr *right) {
    return condition->operands.items[0] == left && condition->operands.items[1] == right;
}

bool join_search_has_key(const struct join_search *search, const struct exec_expr *condition) {
    for (int k = 0; k < search->key_count; k++)
        if (condition->op == (search->null_matches[k] ? OP_IS : OP_EQUAL) &&
            (compares(condition, search->inner_keys[k], search->outer_keys[k]) ||
             compares(condition, search->outer_keys[k], search->inner_keys[k])))
            return true;
    return false;
}

static bool is_bound(const struct join_bound *bound, const struct exec_expr *condition) {
    return condition->op == (bound->is_strict ? OP_LESS : OP_AT_MOST) &&
           (bound->is_upper ? compares(condition, bound->inner, bound->outer)
                            : compares(condition, bound->outer, bound->inner));
}

bool join_search_has_bound(const struct join_search *search, const struct exec_expr *condition) {
    bool has = is_bound(&search->tree_bound, condition);
    for (int i = 0; i < search->bound_count; i++)
        has |= is_bound(&search->bounds[i], condition);
    return has;
}
