/* Requests: trees of spans, as OpenTelemetry and Jaeger record them. A span's children are the spans nested
 * in it, and those that its flows lead to. model/slices/spans.h shows how they lie on threads. */
#ifndef ANALYSIS_REQUESTS_H
#define ANALYSIS_REQUESTS_H

#include "analysis/interval.h"
#include "base/vec.h"

/* Told by the arguments that every span gets, so it also holds after a conversion. */
bool request_is_span(const struct store *store, uint32_t slice);
/* Whether the trace has spans, and no other slices on threads. */
bool requests_fill_trace(const struct store *store);

/* The first span of a request: one without a parent. */
struct request_root {
    int64_t ts;
    uint32_t slice, label;
    uint32_t batch; /* The caller's. */
};

struct request_roots {
    VEC(struct request_root) list; /* By label, and then by time. */
};

struct request_child {
    struct interval time;
    uint32_t slice;
    bool awaited; /* Its parent may have waited for it. */
};

struct request_children {
    VEC(struct request_child) list;
};

/* These two need the indexes of flows that handoff_prepare builds, and return false when memory runs out. */
bool request_find_roots(const struct store *store, struct request_roots *out);
/* Appends the slice's children, but for its events. */
bool request_add_children(const struct store *store, uint32_t slice, struct request_children *out);

#endif
