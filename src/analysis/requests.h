/* Requests: trees of spans, as OpenTelemetry and Jaeger record them. A span's children are the spans nested
 * in it, and those that its flows lead to. model/slices/spans.h shows how they lie on threads. */
#ifndef ANALYSIS_REQUESTS_H
#define ANALYSIS_REQUESTS_H

#include "analysis/interval.h"
#include "base/vec.h"

/* Told by the arguments that every span gets, so it also holds after a conversion. */
bool request_is_span(const struct store *store, uint32_t slice);
/* Whether a slice is nested in another, or the flow of a child leads to it. */
bool request_has_parent(const struct store *store, uint32_t slice);

struct request_child {
    struct interval time;
    uint32_t slice;
    bool awaited; /* Its parent may have waited for it. */
};

struct request_children {
    VEC(struct request_child) list;
};

/* Appends the slice's children, but for its events. Returns false when memory runs out. These last two calls
 * need the indexes of flows that handoff_prepare builds. */
bool request_add_children(const struct store *store, uint32_t slice, struct request_children *out);

#endif
