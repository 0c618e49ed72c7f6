/* Other ways to look at a call tree. Each takes a sorted tree, and the trees that they make are sorted too.
 *
 * A function that calls itself counts once: of a;f;g;f only the outer f is taken, and it holds the inner. */
#ifndef ANALYSIS_CALL_TREE_VIEWS_H
#define ANALYSIS_CALL_TREE_VIEWS_H

#include "analysis/call_tree/call_tree.h"

struct call_tree_sum {
    uint32_t function;
    uint32_t heaviest; /* Of its nodes, the one with the most self weight. */
    int64_t self, total;
    int64_t count; /* The slices or samples that end in it. */
};

struct call_tree_sums {
    VEC(struct call_tree_sum) rows; /* The most self weight first, and then the largest total. */
};

bool call_tree_sum_functions(const struct call_tree *tree, struct call_tree_sums *out);

/* The function of that name and module, or NO_ROW. */
uint32_t call_tree_find_function(const struct call_tree *tree, struct text name, struct text module);

/* The tree upside down. Its roots are the functions, with their self weights as totals, and a node's children
 * are its callers. Branches with less than least_share of the whole end early. */
bool call_tree_bottom_up(const struct call_tree *tree, double least_share, struct call_tree *out);
/* The same with one function as the root, whose total is that function's. */
bool call_tree_callers(const struct call_tree *tree, uint32_t function, double least_share,
                       struct call_tree *out);
/* That function as the root, and below it all that it calls, from wherever it was called itself. */
bool call_tree_callees(const struct call_tree *tree, uint32_t function, struct call_tree *out);

#endif
