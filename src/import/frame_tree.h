/* Stacks as formats list them: nodes with ids, each naming its frame and its parent. Nodes, and the samples
 * that refer to them, may come in any order, so all wait here until the file ends. */
#ifndef IMPORT_FRAME_TREE_H
#define IMPORT_FRAME_TREE_H

#include "model/profile/profile.h"

struct frame_node {
    uint32_t frame;  /* Or NO_ROW for a node that adds none, such as a root. */
    uint32_t parent; /* A node, or NO_ROW. */
    uint32_t callsite;
    bool defined, visited;
};

/* Samples of one thread and type, for the sake of their weights. */
struct frame_series {
    uint32_t utid, type;
    int64_t end_ts; /* Or CELL_NULL. */
    struct event last;
    int64_t last_interval;
    bool has_last;
};

/* What a staged sample has no room for. */
struct frame_sample_details {
    uint32_t series, cpu;
};

/* A label that waits for a node's call site. */
struct frame_label {
    uint32_t label, node;
};

struct frame_tree {
    struct model *model;
    VEC(struct frame_node) nodes;
    struct map node_ids, series_ids, label_ids;
    VEC(struct frame_label) labels;
    VEC(struct frame_series) series;
    VEC(uint32_t) path;
    struct sorter samples;
    VEC(struct frame_sample_details) details;
};

void frame_tree_init(struct frame_tree *tree, struct model *model);
void frame_tree_free(struct frame_tree *tree);

/* The node with this id, made if there is none. Each scope has its own ids. NO_ROW after a failure, which
 * the other calls accept. */
uint32_t frame_tree_node(struct frame_tree *tree, uint64_t scope, uint64_t id);
void frame_tree_define(struct frame_tree *tree, uint32_t node, uint32_t frame);
void frame_tree_set_parent(struct frame_tree *tree, uint32_t node, uint32_t parent);
/* Call it once all nodes are defined. Those that are not, and loops of parents, are counted. */
uint32_t frame_tree_callsite(struct frame_tree *tree, uint32_t node);

/* A sample with this weight stands for the time until the next one of its thread. The last stands for the
 * time until the thread's end_ts, or else for as long as the one before. */
#define WEIGHT_UNTIL_NEXT INT64_MIN
/* Its `callsite` is a node, and it needs a time unless it has a weight. */
void frame_tree_add_sample(struct frame_tree *tree, const struct profile_sample *sample);
void frame_tree_set_end(struct frame_tree *tree, uint32_t utid, uint32_t type, int64_t end_ts);
/* A label like `label`, which will carry the node's stack. */
uint32_t frame_tree_label(struct frame_tree *tree, uint32_t label, uint32_t node);
/* Adds the samples to the model, and gives the labels their stacks. */
void frame_tree_finish(struct frame_tree *tree);

/* profile_sample_type, for names that are not yet strings of the model. */
static inline uint32_t import_sample_type(struct model *model, const char *kind, const char *unit) {
    const uint32_t kind_id = model_string(model, text_of(kind));
    return profile_sample_type(model, kind_id, model_string(model, text_of(unit)));
}

#endif
