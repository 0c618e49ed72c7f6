/* The call tree of slices. A function is a category and a name, and a weight is self time in nanoseconds. A
 * node's stack_id is that of its slices. Neither builder sorts the tree.
 *
 * With a least_share above 0, stacks that have less than that share of all the time may be left out. With
 * millions of stacks that is far quicker, and takes little memory. Nothing is left out of a few slices. */
#ifndef ANALYSIS_CALL_TREE_SLICES_H
#define ANALYSIS_CALL_TREE_SLICES_H

#include "analysis/call_tree/call_tree.h"
#include "analysis/tally.h"
#include "analysis/track_sets.h"

/* Of a scan's slices. An ancestor whose category the filter leaves out is a node with a count of 0. */
bool call_tree_of_slices(const struct slice_scan *scan, double least_share, struct call_tree *out);

/* Of the slices that stand for work, as flame graphs and folded output show them: those on threads, or if no
 * thread has one, the others. *used, unless `used` is NULL, is the set that was taken. */
bool call_tree_of_work(const struct track_sets *sets, double least_share, struct call_tree *out,
                       const struct track_set **used);

/* Fills a zeroed row for each node of the scan's tree, as tally_groups does, and sets its label too. */
bool call_tree_tally(const struct slice_scan *scan, const struct call_tree *tree, bool percentiles,
                     struct summary_row *rows);

#endif
