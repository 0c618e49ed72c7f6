/* Joining two sets of spans by time: the arithmetic of SPAN_JOIN. */
#ifndef SQL_TABLES_SPANS_H
#define SQL_TABLES_SPANS_H

#include "base/vec.h"
#include "store/column.h"

struct span_interval {
    int64_t partition, ts;
    int64_t end;  /* ts + dur. A span with end <= ts is an instant. */
    uint32_t row; /* Of its input; NO_ROW for a gap between spans. */
    bool follows_instant;
};

struct span_side {
    VEC(struct span_interval)
    spans; /* By partition, then by ts. Without partitions, all are in partition 0. */
    bool partitioned;
    bool fills_gaps; /* The other side's time is kept also where this one has no span. */
};

/* Where a span of each side, or a span and a gap, overlap. */
struct span_overlap {
    int64_t partition, ts, dur;
    uint32_t rows[2];
};

typedef VEC(struct span_overlap) span_overlap_list;

/* Adds all overlaps, by partition and then by ts. Spans of one side may overlap each other. `should_stop` is
 * asked now and then. Returns false if that says so, or if memory runs out. */
bool spans_join(const struct span_side sides[static 2], span_overlap_list *overlaps,
                bool (*should_stop)(void *context), void *context);

#endif
