/* Whether a gate that nothing has failed may pass. */
#ifndef ANALYSIS_DIFF_DOUBT_H
#define ANALYSIS_DIFF_DOUBT_H

#include "analysis/diff/diff.h"

/* A name with less than this share of the time is too small to hold a gate up, though it can still fail it.
 */
#define DIFF_DOUBT_LEAST_SHARE 0.01

/* The last step of diff_conclude: sets `unsure` and `doubt`. */
void diff_find_doubt(struct diff *diff);

#endif
