/* Lays a call tree out depth first. Only siblings are sorted: once each subtree's size is known, their order
 * says where every node goes. */
#include "analysis/call_tree/call_tree.h"
#include "analysis/interval.h"
#include "analysis/scratch.h"

/* Subtree 0 stands above the roots, and subtree i + 1 is that of node i. */
struct subtree {
    uint32_t below;       /* How many nodes its subtree has besides itself. */
    uint32_t first_child; /* In the list of siblings. */
    uint32_t children;
    uint32_t index; /* Where it goes. */
};

struct sibling {
    int64_t total, stack_id;
    uint32_t node;
};

static int compare_siblings(const void *left, const void *right) {
    const struct sibling *a = left;
    const struct sibling *b = right;
    return a->total != b->total ? ORDER_OF(b->total, a->total) : ORDER_OF(a->stack_id, b->stack_id);
}

static struct subtree *parent_subtree(struct subtree *subtrees, const struct call_tree_node *node) {
    return &subtrees[node->parent == NO_ROW ? 0 : node->parent + 1];
}

static void list_siblings(const struct call_tree *tree, struct subtree *subtrees, struct sibling *siblings) {
    for (size_t i = tree->nodes.count; i-- > 0;) {
        struct subtree *parent = parent_subtree(subtrees, &tree->nodes.items[i]);
        parent->below += subtrees[i + 1].below + 1;
        parent->children++;
    }
    uint32_t end = 0;
    for (size_t i = 0; i <= tree->nodes.count; i++) {
        end += subtrees[i].children;
        subtrees[i].first_child = end;
    }
    for (uint32_t i = 0; i < tree->nodes.count; i++) {
        const struct call_tree_node *node = &tree->nodes.items[i];
        siblings[--parent_subtree(subtrees, node)->first_child] =
            (struct sibling){node->total, node->stack_id, i};
    }
}

static void place_children(const struct call_tree *tree, struct subtree *subtrees,
                           const struct subtree *parent, struct sibling *children,
                           struct call_tree_node *sorted) {
    if (parent->children > 1)
        qsort(children, parent->children, sizeof *children, compare_siblings);
    uint32_t index = parent->index + 1;
    for (uint32_t i = 0; i < parent->children; i++) {
        struct subtree *child = &subtrees[children[i].node + 1];
        child->index = index;
        sorted[index] = tree->nodes.items[children[i].node];
        sorted[index].parent = parent->index;
        index += child->below + 1;
    }
}

bool call_tree_sort(struct call_tree *tree, struct stop *stop) {
    const size_t count = tree->nodes.count;
    struct call_tree sorted = {0};
    VEC(struct subtree) subtrees = {0};
    VEC(struct sibling) siblings = {0};
    bool ok = scratch_make(&subtrees, tree->store, count + 1) &&
              scratch_make(&siblings, tree->store, count) && scratch_make(&sorted.nodes, tree->store, count);
    if (ok) {
        list_siblings(tree, subtrees.items, siblings.items);
        subtrees.items[0].index = NO_ROW;
        for (size_t i = 0; i <= count && !stop_ask_at(stop, i); i++)
            place_children(tree, subtrees.items, &subtrees.items[i],
                           siblings.items + subtrees.items[i].first_child, sorted.nodes.items);
        ok = !stop_fired(stop);
    }
    if (ok) {
        for (uint64_t *slot = tree->slots.items; count && slot < tree->slots.items + tree->slots.count;
             slot++)
            *slot = *slot ? *slot - (uint32_t)*slot + subtrees.items[(uint32_t)*slot].index + 1 : 0;
        vec_free(&tree->nodes);
        tree->nodes = sorted.nodes;
    } else {
        vec_free(&sorted.nodes);
    }
    vec_free(&subtrees);
    vec_free(&siblings);
    return ok;
}
