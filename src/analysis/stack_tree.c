/* Lays a tree out depth first, without recursion, and sorting only among siblings. */
#include "analysis/stack_tree.h"

#include "analysis/interval.h"
#include "analysis/scratch.h"

/* Node 0 stands above the roots, and node i + 1 is found row i. */
struct node {
    uint32_t below;         /* How many rows its subtree has besides itself. */
    uint32_t first_child;   /* In the list of siblings. */
    uint32_t children, row; /* `row` is where it goes. */
};

struct sibling {
    int64_t subtree_dur, stack_id;
    uint32_t index;
};

static int compare_siblings(const void *left, const void *right) {
    const struct sibling *a = left;
    const struct sibling *b = right;
    return a->subtree_dur != b->subtree_dur ? ORDER_OF(b->subtree_dur, a->subtree_dur)
                                            : ORDER_OF(a->stack_id, b->stack_id);
}

static struct node *parent_node(struct node *nodes, const struct stack_row *row) {
    return &nodes[row->parent == NO_ROW ? 0 : row->parent + 1];
}

static void sum_subtrees(struct stack_summary *found, bool pruned, struct node *nodes) {
    struct stack_row *rows = found->rows.items;
    for (size_t i = found->rows.count; i-- > 0;) {
        struct stack_row *row = &rows[i];
        row->subtree_dur = pruned ? row->slices.total_dur : time_add(row->subtree_dur, row->slices.self_dur);
        if (row->parent != NO_ROW)
            rows[row->parent].subtree_dur = time_add(rows[row->parent].subtree_dur, row->subtree_dur);
        parent_node(nodes, row)->below += nodes[i + 1].below + 1;
        parent_node(nodes, row)->children++;
    }
}

static void list_siblings(const struct stack_summary *found, struct node *nodes, struct sibling *siblings) {
    uint32_t end = 0;
    for (size_t i = 0; i <= found->rows.count; i++) {
        end += nodes[i].children;
        nodes[i].first_child = end;
    }
    for (uint32_t i = 0; i < found->rows.count; i++) {
        const struct stack_row *row = &found->rows.items[i];
        siblings[--parent_node(nodes, row)->first_child] =
            (struct sibling){row->subtree_dur, row->stack_id, i};
    }
}

static void place_children(const struct stack_summary *found, struct node *nodes, const struct node *parent,
                           struct sibling *children, struct stack_summary *out) {
    if (parent->children > 1)
        qsort(children, parent->children, sizeof *children, compare_siblings);
    uint32_t row = parent->row + 1;
    for (uint32_t i = 0; i < parent->children; i++) {
        struct node *child = &nodes[children[i].index + 1];
        child->row = row;
        out->rows.items[row] = found->rows.items[children[i].index];
        out->rows.items[row].parent = parent->row;
        row += child->below + 1;
    }
}

bool stack_tree_lay_out(const struct store *store, struct stack_summary *found, bool pruned,
                        struct stop *stop, struct stack_summary *out) {
    const size_t count = found->rows.count;
    VEC(struct node) nodes = {0};
    VEC(struct sibling) siblings = {0};
    const bool ok = scratch_make(&nodes, store, count + 1) && scratch_make(&siblings, store, count) &&
                    scratch_make(&out->rows, store, count);
    if (ok) {
        sum_subtrees(found, pruned, nodes.items);
        list_siblings(found, nodes.items, siblings.items);
        nodes.items[0].row = NO_ROW;
        for (size_t i = 0; i <= count && !stop_ask_at(stop, i); i++)
            place_children(found, nodes.items, &nodes.items[i], siblings.items + nodes.items[i].first_child,
                           out);
    }
    vec_free(&nodes);
    vec_free(&siblings);
    return ok && !stop_fired(stop);
}
