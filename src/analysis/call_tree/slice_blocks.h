/* What the builders of slices' call trees share: reading a block's stacks, and adding them to a tree. */
#ifndef ANALYSIS_CALL_TREE_SLICE_BLOCKS_H
#define ANALYSIS_CALL_TREE_SLICE_BLOCKS_H

#include "analysis/call_tree/call_tree.h"
#include "analysis/tally.h"

/* Tells which slices count. */
struct stack_id_reader {
    const struct slice_scan *scan;
    struct tally_name_grouping names; /* Only if the filter has categories. */
};

/* Close it even after a failure. */
bool stack_id_reader_open(struct stack_id_reader *reader, const struct slice_scan *scan);
/* The block's stack ids, with CELL_NULL for slices of a category that is left out. */
void stack_id_reader_read(const struct stack_id_reader *reader, const struct slice_scan_run *block,
                          int64_t *stacks);
void stack_id_reader_close(struct stack_id_reader *reader);

/* A tree that one thread builds. A node's `function` is a label until slice_tree_name_functions. */
struct slice_tree {
    struct call_tree tree;
    VEC(uint32_t) missing; /* Slices whose stacks are about to get nodes. */
    bool failed;
    char cache_line[64];
};

/* Adds the block's slices, but for those whose stack is given as CELL_NULL. */
void slice_tree_add_block(struct slice_tree *growing, const struct slice_scan *scan,
                          const struct slice_scan_run *block, const int64_t *stacks);
bool slice_tree_name_functions(struct call_tree *tree);
/* Finds or adds the function of a label. Returns NO_ROW on failure. */
uint32_t call_tree_add_label(struct call_tree *tree, uint32_t label);

#endif
