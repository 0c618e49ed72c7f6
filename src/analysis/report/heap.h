/* The report's findings from `weft record --heap`: what holds the memory, and what keeps growing. */
#ifndef ANALYSIS_REPORT_HEAP_H
#define ANALYSIS_REPORT_HEAP_H

#include "analysis/filter.h"
#include "base/vec.h"

#define HEAP_QUARTERS 4

/* The allocations of one function. Wrappers such as xmalloc count as their callers. */
struct report_heap_site {
    uint32_t callsite; /* That function, in the stack of its largest sample. */
    int64_t live, peak, allocated;
    int64_t live_from[HEAP_QUARTERS]; /* The live bytes by when they were allocated, where that is known. */
    int64_t heaviest;                 /* That sample's weight. */
    bool grows;
};

struct report_heap {
    int64_t live, peak, allocated;
    uint32_t processes;
    struct interval time;               /* From the first allocation to the last. */
    VEC(struct report_heap_site) sites; /* By their live bytes or those at the peak, whichever are more. */
};

/* Returns false when memory runs out. Free the sites even then. */
bool report_heap_make(const struct store *store, const struct slice_filter *filter, struct report_heap *out);

#endif
