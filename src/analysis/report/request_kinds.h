/* The part of a report on a trace of spans: the requests by name, and where their critical paths spend time.
 */
#ifndef ANALYSIS_REPORT_REQUEST_KINDS_H
#define ANALYSIS_REPORT_REQUEST_KINDS_H

#include "analysis/why/tail.h"

/* The requests whose first span has one service and name. */
struct request_kind {
    uint32_t label, slowest;
    int64_t count, total_dur, p50_dur, p99_dur;
    struct rows roots;      /* Its place among all, while the report is made. */
    struct tail_side paths; /* Empty but for the first few kinds. */
};

struct report_requests {
    VEC(struct request_kind) kinds; /* The largest total first. Empty unless the trace is all spans. */
    int64_t count;
};

/* False when memory runs out. Free the result even then. */
bool report_requests_make(struct store *store, const struct slice_filter *filter,
                          struct report_requests *out);
void report_requests_free(struct report_requests *requests);

#endif
