/* The sampled functions of a run. */
#ifndef ANALYSIS_DIFF_FUNCTIONS_H
#define ANALYSIS_DIFF_FUNCTIONS_H

#include "analysis/diff/diff.h"

/* The first run decides whether functions are compared: if a kind was asked for, if it has no slices, or if
 * it is one of Weft's own profiles. Adds their measurements for the run that is about to be added, and its
 * samples' totals. */
weft_status diff_add_functions(struct diff *diff, const struct store *store,
                               const struct slice_filter *filter, struct diff_totals *totals,
                               weft_error *err);

#endif
