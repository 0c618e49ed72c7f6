/* Sums by function, and the trees of callers and of callees. */
#include "analysis/call_tree/views.h"

#include "analysis/interval.h"
#include "analysis/scratch.h"

static int compare_sums(const void *left, const void *right) {
    const struct call_tree_sum *a = left;
    const struct call_tree_sum *b = right;
    if (a->self != b->self)
        return ORDER_OF(b->self, a->self);
    return a->total != b->total ? ORDER_OF(b->total, a->total) : ORDER_OF(a->heaviest, b->heaviest);
}

bool call_tree_sum_functions(const struct call_tree *tree, struct call_tree_sums *out) {
    const struct call_tree_node *nodes = tree->nodes.items;
    VEC(uint32_t) open = {0}; /* For each function: how often it is among the ancestors of the next node. */
    *out = (struct call_tree_sums){0};
    const bool ok = scratch_make(&out->rows, tree->store, tree->functions.count) &&
                    scratch_make(&open, tree->store, tree->functions.count);
    for (uint32_t function = 0; ok && function < tree->functions.count; function++)
        out->rows.items[function] = (struct call_tree_sum){.function = function, .heaviest = NO_ROW};
    for (uint32_t i = 0; ok && i < tree->nodes.count; i++) {
        for (uint32_t left = i - 1; left != nodes[i].parent; left = nodes[left].parent)
            open.items[nodes[left].function]--;
        struct call_tree_sum *sum = &out->rows.items[nodes[i].function];
        sum->self = time_add(sum->self, nodes[i].self);
        sum->count += nodes[i].count;
        if (open.items[nodes[i].function]++ == 0)
            sum->total = time_add(sum->total, nodes[i].total);
        if (sum->heaviest == NO_ROW || nodes[i].self > nodes[sum->heaviest].self)
            sum->heaviest = i;
    }
    scratch_sort(&out->rows, compare_sums);
    while (out->rows.count && (!ok || vec_last(&out->rows)->heaviest == NO_ROW))
        out->rows.count--;
    vec_free(&open);
    return ok;
}

uint32_t call_tree_find_function(const struct call_tree *tree, struct text name, struct text module) {
    for (uint32_t i = 0; i < tree->functions.count; i++) {
        if (text_equal(tree->functions.items[i].name, name) &&
            text_equal(tree->functions.items[i].module, module))
            return i;
    }
    return NO_ROW;
}

/* An empty tree whose functions have the same indexes as another's. */
static bool start_view(const struct call_tree *tree, struct call_tree *out) {
    *out = call_tree_empty(tree->store);
    out->least = tree->least;
    for (size_t i = 0; i < tree->functions.count; i++) {
        const struct call_tree_function *function = &tree->functions.items[i];
        if (call_tree_add_function(out, function->name, function->module, function->row) == NO_ROW)
            return false;
    }
    return true;
}

/* The index after the last node of a subtree. */
static uint32_t subtree_end(const struct call_tree *tree, uint32_t node) {
    uint32_t end = node + 1;
    while (end < tree->nodes.count && tree->nodes.items[end].depth > tree->nodes.items[node].depth)
        end++;
    return end;
}

/* A weight on its way from a node of the tree up to the root, and so down the inverted tree. */
struct climber {
    int64_t weight;
    uint32_t node, inverted;
};

typedef VEC(struct climber) climber_list;

/* All climb one level at a time, so that a branch's whole weight is known before it grows any further. */
static bool climb(const struct call_tree *tree, climber_list *climbers, double least_share,
                  struct call_tree *out) {
    for (size_t i = 0; i < climbers->count; i++)
        out->total = time_add(out->total, climbers->items[i].weight);
    const int64_t least = (int64_t)(least_share * (double)out->total);
    out->least = MAX(out->least, least);
    while (climbers->count) {
        FOR_EACH_ITEM (at, climbers) {
            const struct call_tree_node *node = &tree->nodes.items[at->node];
            at->inverted = call_tree_add_child(out, at->inverted, node->function);
            if (at->inverted == NO_ROW)
                return false;
            at->node = node->parent;
            call_tree_add_weights(
                &out->nodes.items[at->inverted],
                &(struct call_tree_node){.self = at->node == NO_ROW ? at->weight : 0, .total = at->weight});
        }
        size_t kept = 0;
        for (size_t i = 0; i < climbers->count; i++) {
            if (climbers->items[i].node != NO_ROW &&
                out->nodes.items[climbers->items[i].inverted].total >= least)
                climbers->items[kept++] = climbers->items[i];
        }
        climbers->count = kept;
    }
    return call_tree_sort(out, NULL);
}

bool call_tree_bottom_up(const struct call_tree *tree, double least_share, struct call_tree *out) {
    climber_list climbers = {.space = tree->store->space};
    bool ok = start_view(tree, out);
    for (uint32_t i = 0; ok && i < tree->nodes.count; i++)
        ok = !tree->nodes.items[i].self ||
             vec_push(&climbers, (struct climber){tree->nodes.items[i].self, i, NO_ROW});
    ok = ok && climb(tree, &climbers, least_share, out);
    vec_free(&climbers);
    return ok;
}

bool call_tree_callers(const struct call_tree *tree, uint32_t function, double least_share,
                       struct call_tree *out) {
    climber_list climbers = {.space = tree->store->space};
    bool ok = start_view(tree, out);
    for (uint32_t i = 0; ok && i < tree->nodes.count; i++) {
        if (tree->nodes.items[i].function != function)
            continue;
        ok = vec_push(&climbers, (struct climber){tree->nodes.items[i].total, i, NO_ROW});
        i = subtree_end(tree, i) - 1;
    }
    ok = ok && climb(tree, &climbers, least_share, out);
    vec_free(&climbers);
    return ok;
}

bool call_tree_callees(const struct call_tree *tree, uint32_t function, struct call_tree *out) {
    VEC(uint32_t) copies = {0}; /* For each node of the tree: its node in `out`. */
    bool ok = start_view(tree, out) && scratch_make(&copies, tree->store, tree->nodes.count);
    for (uint32_t i = 0, end = 0; ok && i < tree->nodes.count; i++) {
        const struct call_tree_node *node = &tree->nodes.items[i];
        const bool is_root = i >= end;
        if (is_root && node->function != function)
            continue;
        if (is_root) {
            end = subtree_end(tree, i);
            out->total = time_add(out->total, node->total);
        }
        copies.items[i] =
            call_tree_add_child(out, is_root ? NO_ROW : copies.items[node->parent], node->function);
        ok = copies.items[i] != NO_ROW;
        if (ok)
            call_tree_add_weights(&out->nodes.items[copies.items[i]], node);
    }
    vec_free(&copies);
    return ok && call_tree_sort(out, NULL);
}
