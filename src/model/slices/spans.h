/* What importers call to add spans: slices that name their parent, as in distributed tracing.
 *
 * A span goes on a made-up thread of its process. A child that lies inside a parent of the same process is
 * nested in it, unless a sibling is in the way. Any other child goes on a free thread, and gets a flow from
 * its parent. So on these threads every nesting is true, and every relation is a nesting or a flow:
 *
 *   shop, thread 1   [ checkout                      ]
 *                       [ charge        ]  [ mail ]        nested
 *   shop, thread 2         [ reserve ]                     overlaps `charge`: a flow from `checkout`
 *   bank, thread 1       [ debit      ]                    in another process: a flow from `charge`
 *
 * Ids hold across the files of a trace. store/span_flows.h has the names of the flows. */
#ifndef MODEL_SLICES_SPANS_H
#define MODEL_SLICES_SPANS_H

#include "model/model.h"

/* With OpenTelemetry's numbers. */
enum span_kind {
    SPAN_UNSPECIFIED,
    SPAN_INTERNAL,
    SPAN_SERVER,
    SPAN_CLIENT,
    SPAN_PRODUCER,
    SPAN_CONSUMER,
    SPAN_KIND_COUNT
};

struct span_info {
    int64_t ts, dur;                       /* dur is -1 if it never ended. */
    uint32_t trace_id, span_id, parent_id; /* String ids, or STRING_NONE. */
    uint32_t upid, label, args;
    enum span_kind kind;
};

/* Spans may come in any order. Returns a number for the next two calls, or NO_ROW, which they accept. */
uint32_t span_add(struct model *model, const struct span_info *info);
/* An instant that belongs to the span. */
void span_add_event(struct model *model, uint32_t span, int64_t ts, uint32_t label, uint32_t args);
/* A flow to the span from the one with these ids, if the trace has that. */
void span_add_link(struct model *model, uint32_t span, uint32_t trace_id, uint32_t span_id);

#endif
