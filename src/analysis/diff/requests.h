/* A trace of requests as runs. Two sets seldom have the same number of requests, so sums are taken for one
 * request on average; and a span's self time leaves out its children in other services too. */
#ifndef ANALYSIS_DIFF_REQUESTS_H
#define ANALYSIS_DIFF_REQUESTS_H

#include "analysis/diff/diff.h"

/* How many runs a lone trace is cut into, so that the noise can be estimated. */
#define DIFF_REQUEST_BATCHES 10

/* As diff_add_run. The requests are shared out among up to `batches` runs. */
weft_status diff_add_requests(struct diff *diff, enum diff_side side, struct store *store,
                              const struct slice_filter *filter, size_t batches, weft_error *err);

#endif
