/* A weighted call tree: the one form in which Weft sums up stacks, whether of slices or of samples.
 *
 * A node stands for one stack. Its `self` weight is that of exactly this stack, and its `total` adds all the
 * stacks that begin with it. These three stacks, for example, give this tree:
 *
 *     main;parse       30              main         self 10, total 100
 *     main;parse;read  60                parse      self 30, total 90
 *     main             10                  read     self 60, total 60
 *
 * slices.h and samples.h build trees from a store, and views.h works other trees and lists out of one.
 * Nothing recurses, since stacks may be very deep. Sums stop at INT64_MAX. Functions that return a bool give
 * false when memory runs out; a tree must be freed even then. */
#ifndef ANALYSIS_CALL_TREE_CALL_TREE_H
#define ANALYSIS_CALL_TREE_CALL_TREE_H

#include "base/map.h"
#include "base/stop.h"
#include "base/vec.h"
#include "store/store.h"

/* What a node is called. The text belongs to the store. */
struct call_tree_function {
    struct text name;
    struct text module; /* A slice's category, or the binary that a frame is in. */
    uint64_t hash;      /* Of the two texts, so it is the same in every trace. */
    uint32_t row;       /* The first label or frame that had them. */
};

struct call_tree_node {
    int64_t stack_id; /* A hash of the functions from the root to here. */
    int64_t self, total;
    uint32_t count;  /* The slices or samples that have exactly this stack. */
    uint32_t parent; /* An earlier node, or NO_ROW at depth 0. */
    uint32_t depth;
    uint32_t function;
};

struct call_tree {
    const struct store *store;
    VEC(struct call_tree_function) functions;
    VEC(struct call_tree_node) nodes;
    int64_t total; /* Of all roots. */
    int64_t least; /* Nodes with a smaller total may be missing. Their weight is in their parents' totals. */
    struct map function_of_hash;
    VEC(uint64_t) slots; /* A hash table of the nodes, by stack_id. */
};

struct call_tree call_tree_empty(const struct store *store);
void call_tree_free(struct call_tree *tree);

static inline const struct call_tree_function *call_tree_function_of(const struct call_tree *tree,
                                                                     uint32_t node) {
    return &tree->functions.items[tree->nodes.items[node].function];
}

/* The node of a stack, or NO_ROW. In a large tree, prefetch the stacks that will soon be looked up. */
uint32_t call_tree_find(const struct call_tree *tree, int64_t stack_id);
void call_tree_prefetch(const struct call_tree *tree, int64_t stack_id);
#define CALL_TREE_PREFETCH_AHEAD 16

/* Puts the nodes in the order of a flame graph: depth first, and among siblings the largest total first. Also
 * gives false once `stop` has fired. */
bool call_tree_sort(struct call_tree *tree, struct stop *stop);

/* Lets `rename` change the name and the module of each function. Functions that become equal become one, and
 * so do their stacks. The order of a sorted tree is lost. */
typedef void call_tree_renamer(const void *context, struct call_tree_function *function);
bool call_tree_rename(struct call_tree *tree, call_tree_renamer *rename, const void *context);

/* ---- Building. These three find what they are given or else add it, and return NO_ROW on failure. ---- */

uint32_t call_tree_add_function(struct call_tree *tree, struct text name, struct text module, uint32_t row);
/* parent is NO_ROW for a root. */
uint32_t call_tree_add_child(struct call_tree *tree, uint32_t parent, uint32_t function);
/* The same for a source that has stack ids of its own. */
uint32_t call_tree_add_stack(struct call_tree *tree, uint32_t parent, uint32_t function, int64_t stack_id);

/* Adds a node's count and weights to those of another. */
void call_tree_add_weights(struct call_tree_node *to, const struct call_tree_node *from);
/* Works out every total from the self weights. */
void call_tree_sum_totals(struct call_tree *tree);

#endif
