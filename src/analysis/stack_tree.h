/* Puts the rows of a summary by stack in the order of a flame graph. */
#ifndef ANALYSIS_STACK_TREE_H
#define ANALYSIS_STACK_TREE_H

#include "analysis/summary.h"

/* Each of the found rows comes after its parent. Sets their subtree_dur: if `pruned`, some descendants have
 * no row, and it is their total_dur. Returns false when memory runs out. */
bool stack_tree_lay_out(const struct store *store, struct stack_summary *found, bool pruned,
                        struct stop *stop, struct stack_summary *out);

#endif
