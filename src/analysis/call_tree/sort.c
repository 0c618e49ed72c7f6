/* Lays a call tree out depth first. Only siblings are sorted: once each subtree's size is known, their order
 * says where every node goes. */
#include "analysis/call_tree/call_tree.h"
#include "analysis/interval.h"
#include "analysis/scratch.h"

/* Place 0 stands above the roots, and place i + 1 is that of node i. */
struct place {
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

static struct place *parent_place(struct place *places, const struct call_tree_node *node) {
    return &places[node->parent == NO_ROW ? 0 : node->parent + 1];
}

static void list_siblings(const struct call_tree *tree, struct place *places, struct sibling *siblings) {
    for (size_t i = tree->nodes.count; i-- > 0;) {
        struct place *parent = parent_place(places, &tree->nodes.items[i]);
        parent->below += places[i + 1].below + 1;
        parent->children++;
    }
    uint32_t end = 0;
    for (size_t i = 0; i <= tree->nodes.count; i++) {
        end += places[i].children;
        places[i].first_child = end;
    }
    for (uint32_t i = 0; i < tree->nodes.count; i++) {
        const struct call_tree_node *node = &tree->nodes.items[i];
        siblings[--parent_place(places, node)->first_child] =
            (struct sibling){node->total, node->stack_id, i};
    }
}

static void place_children(const struct call_tree *tree, struct place *places, const struct place *parent,
                           struct sibling *children, struct call_tree_node *sorted) {
    if (parent->children > 1)
        qsort(children, parent->children, sizeof *children, compare_siblings);
    uint32_t index = parent->index + 1;
    for (uint32_t i = 0; i < parent->children; i++) {
        struct place *child = &places[children[i].node + 1];
        child->index = index;
        sorted[index] = tree->nodes.items[children[i].node];
        sorted[index].parent = parent->index;
        index += child->below + 1;
    }
}

bool call_tree_sort(struct call_tree *tree, struct stop *stop) {
    const size_t count = tree->nodes.count;
    struct call_tree sorted = {0};
    VEC(struct place) places = {0};
    VEC(struct sibling) siblings = {0};
    bool ok = scratch_make(&places, tree->store, count + 1) && scratch_make(&siblings, tree->store, count) &&
              scratch_make(&sorted.nodes, tree->store, count);
    if (ok) {
        list_siblings(tree, places.items, siblings.items);
        places.items[0].index = NO_ROW;
        for (size_t i = 0; i <= count && !stop_ask_at(stop, i); i++)
            place_children(tree, places.items, &places.items[i], siblings.items + places.items[i].first_child,
                           sorted.nodes.items);
        ok = !stop_fired(stop);
    }
    if (ok) {
        for (uint64_t *slot = tree->slots.items; count && slot < tree->slots.items + tree->slots.count;
             slot++)
            *slot = *slot ? *slot - (uint32_t)*slot + places.items[(uint32_t)*slot].index + 1 : 0;
        vec_free(&tree->nodes);
        tree->nodes = sorted.nodes;
    } else {
        vec_free(&sorted.nodes);
    }
    vec_free(&places);
    vec_free(&siblings);
    return ok;
}
