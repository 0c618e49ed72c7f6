/* Adding and finding a call tree's nodes.
 *
 * A trace can have nearly as many stacks as slices, so the table of nodes is compact. A slot has 32 bits of
 * the stack's hash above the node's index plus one, and is 0 while it is free. The top bits of that hash
 * choose the slot, so the table doubles in one pass from front to back, without a look at the nodes. */
#include "analysis/call_tree/call_tree.h"

#include "analysis/interval.h"
#include "analysis/scratch.h"
#include "base/hash.h"

#define FIRST_SLOTS 256
#define TAG_MASK (~(uint64_t)UINT32_MAX)

struct call_tree call_tree_empty(const struct store *store) {
    return (struct call_tree){.store = store,
                              .functions.space = store->space,
                              .nodes.space = store->space,
                              .function_of_hash.space = store->space};
}

void call_tree_free(struct call_tree *tree) {
    vec_free(&tree->functions);
    vec_free(&tree->nodes);
    vec_free(&tree->slots);
    map_free(&tree->function_of_hash);
}

static uint64_t tag_of(int64_t stack_id) {
    return (uint64_t)stack_id * 0x9e3779b97f4a7c15U & TAG_MASK;
}

static size_t home_of(size_t slots, uint64_t tag) {
    return (size_t)((tag >> 32) * slots >> 32);
}

/* The stack's slot, or the free one where it belongs. */
static uint64_t *find_slot(const struct call_tree *tree, int64_t stack_id) {
    const uint64_t tag = tag_of(stack_id);
    for (size_t at = home_of(tree->slots.count, tag);; at = (at + 1) & (tree->slots.count - 1)) {
        uint64_t *slot = &tree->slots.items[at];
        if (!*slot ||
            ((*slot & TAG_MASK) == tag && tree->nodes.items[(uint32_t)*slot - 1].stack_id == stack_id))
            return slot;
    }
}

static bool grow_slots(struct call_tree *tree) {
    struct call_tree grown = {0};
    const size_t count = MAX(tree->slots.count * 2, FIRST_SLOTS);
    if (tree->slots.count > UINT32_MAX || !scratch_make(&grown.slots, tree->store, count))
        return false;
    for (size_t i = 0; i < tree->slots.count; i++) {
        if (!tree->slots.items[i])
            continue;
        size_t at = home_of(count, tree->slots.items[i]);
        while (grown.slots.items[at])
            at = (at + 1) & (count - 1);
        grown.slots.items[at] = tree->slots.items[i];
    }
    vec_free(&tree->slots);
    tree->slots = grown.slots;
    return true;
}

uint32_t call_tree_find(const struct call_tree *tree, int64_t stack_id) {
    return tree->slots.count ? (uint32_t)*find_slot(tree, stack_id) - 1 : NO_ROW;
}

void call_tree_prefetch(const struct call_tree *tree, int64_t stack_id) {
    if (tree->slots.count > FIRST_SLOTS)
        __builtin_prefetch(&tree->slots.items[home_of(tree->slots.count, tag_of(stack_id))]);
}

uint32_t call_tree_add_stack(struct call_tree *tree, uint32_t parent, uint32_t function, int64_t stack_id) {
    if (tree->nodes.count >= tree->slots.count / 4 * 3 && !grow_slots(tree))
        return NO_ROW;
    uint64_t *slot = find_slot(tree, stack_id);
    if (!*slot) {
        const struct call_tree_node node = {.stack_id = stack_id,
                                            .parent = parent,
                                            .depth =
                                                parent == NO_ROW ? 0 : tree->nodes.items[parent].depth + 1,
                                            .function = function};
        if (!vec_push(&tree->nodes, node))
            return NO_ROW;
        *slot = tag_of(stack_id) | tree->nodes.count;
    }
    return (uint32_t)*slot - 1;
}

uint32_t call_tree_add_child(struct call_tree *tree, uint32_t parent, uint32_t function) {
    if (function == NO_ROW)
        return NO_ROW;
    const uint64_t above = parent == NO_ROW ? 0 : (uint64_t)tree->nodes.items[parent].stack_id;
    return call_tree_add_stack(tree, parent, function,
                               (int64_t)(hash_pair(above, tree->functions.items[function].hash) >> 1));
}

uint32_t call_tree_add_function(struct call_tree *tree, struct text name, struct text module, uint32_t row) {
    const struct call_tree_function function = {name, module, hash_pair(hash_text(name), hash_text(module)),
                                                row};
    const uint32_t index = index_of_key(&tree->function_of_hash, function.hash, 0, tree->functions.count);
    return index != tree->functions.count || vec_push(&tree->functions, function) ? index : NO_ROW;
}

void call_tree_add_weights(struct call_tree_node *to, const struct call_tree_node *from) {
    to->count += from->count;
    to->self = time_add(to->self, from->self);
    to->total = time_add(to->total, from->total);
}

void call_tree_sum_totals(struct call_tree *tree) {
    struct call_tree_node *nodes = tree->nodes.items;
    tree->total = 0;
    for (size_t i = 0; i < tree->nodes.count; i++)
        nodes[i].total = nodes[i].self;
    for (size_t i = tree->nodes.count; i-- > 0;) {
        int64_t *above = nodes[i].parent == NO_ROW ? &tree->total : &nodes[nodes[i].parent].total;
        *above = time_add(*above, nodes[i].total);
    }
}

/* Copies the nodes into a tree that has the renamed functions. */
static bool merge_renamed(const struct call_tree *tree, const uint32_t *new_function, struct call_tree *out) {
    VEC(uint32_t) new_node = {0};
    bool ok = scratch_make(&new_node, tree->store, tree->nodes.count);
    for (size_t i = 0; ok && i < tree->nodes.count; i++) {
        const struct call_tree_node *node = &tree->nodes.items[i];
        const uint32_t parent = node->parent == NO_ROW ? NO_ROW : new_node.items[node->parent];
        new_node.items[i] = call_tree_add_child(out, parent, new_function[node->function]);
        ok = new_node.items[i] != NO_ROW;
        if (ok)
            call_tree_add_weights(&out->nodes.items[new_node.items[i]], node);
    }
    vec_free(&new_node);
    return ok;
}

bool call_tree_rename(struct call_tree *tree, call_tree_renamer *rename, const void *context) {
    struct call_tree renamed = call_tree_empty(tree->store);
    VEC(uint32_t) new_function = {0};
    bool ok = scratch_make(&new_function, tree->store, tree->functions.count);
    for (size_t i = 0; ok && i < tree->functions.count; i++) {
        struct call_tree_function function = tree->functions.items[i];
        rename(context, &function);
        new_function.items[i] =
            call_tree_add_function(&renamed, function.name, function.module, function.row);
        ok = new_function.items[i] != NO_ROW;
    }
    if (ok && renamed.functions.count == tree->functions.count) { /* None merged, so the nodes can stay. */
        const struct call_tree without_nodes = renamed;
        renamed.nodes = tree->nodes;
        renamed.slots = tree->slots;
        tree->nodes = without_nodes.nodes;
        tree->slots = without_nodes.slots;
    } else {
        ok = ok && merge_renamed(tree, new_function.items, &renamed);
    }
    renamed.total = tree->total;
    renamed.least = tree->least;
    vec_free(&new_function);
    call_tree_free(tree);
    *tree = renamed;
    return ok;
}
