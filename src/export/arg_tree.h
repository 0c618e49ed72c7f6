/* A store keeps arguments flat, under keys such as "args.box.sides[1]". This gives them back their nesting.
 */
#ifndef EXPORT_ARG_TREE_H
#define EXPORT_ARG_TREE_H

#include "base/vec.h"
#include "export/job.h"
#include "store/args.h"

#define ARG_TREE_MAX_DEPTH 48

/* A name in an object; or, if the name's data is NULL, a place in an array. */
struct path_step {
    struct text name;
    uint32_t index;
};

/* Read-only once it is built, so threads may share it. */
struct arg_tree {
    const struct store *store;
    VEC(struct key_path) keys;
    VEC(struct path_step) steps;
};

/* A value, and the way to it. The first `shared` steps are those of the leaf before. */
struct arg_leaf {
    struct arg arg;
    const struct path_step *path;
    uint32_t depth, shared;
    bool unsplit; /* Its key clashed with another's, and is one name. */
};

struct arg_leaves {
    VEC(struct arg_leaf) list;
    bool failed;
};

/* Returns false when memory runs out. Call arg_tree_free in any case. */
bool arg_tree_build(struct arg_tree *tree, const struct store *store);
void arg_tree_free(struct arg_tree *tree);

/* Fills `leaves` with a set's arguments, in an order in which they can be written as nested values. */
void arg_tree_leaves(const struct arg_tree *tree, int64_t arg_set_id, struct arg_leaves *leaves);
/* How many empty places come before the leaf's step at `level`, which is not shared. */
uint32_t arg_leaf_gap(const struct arg_leaf *leaf, uint32_t level);

#endif
