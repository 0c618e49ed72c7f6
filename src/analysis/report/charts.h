/* What the HTML report draws: the tree of stacks, and histograms of the heaviest names' durations. */
#ifndef ANALYSIS_REPORT_CHARTS_H
#define ANALYSIS_REPORT_CHARTS_H

#include "analysis/report/report.h"

#define CHART_HISTOGRAMS 12
#define CHART_BARS 40
#define CHART_NARROWEST_FRAME 0.0005 /* Of the whole. */

struct report_charts {
    struct call_tree slices; /* Sorted. */
    struct call_tree waits;  /* Sorted. The tree of what ran is the report's own. */
    size_t histogram_count;  /* They are of the report's first names. */
    uint32_t histograms[CHART_HISTOGRAMS][CHART_BARS];
};

/* Free the charts even after a failure. */
weft_status report_make_charts(const struct store *store, const struct report *report,
                               struct report_charts *out, weft_error *err);
void report_free_charts(struct report_charts *charts);

/* Bars divide a name's range of durations evenly on a logarithmic scale. This is where one begins. */
int64_t chart_bar_start(const struct summary_row *name, int bar);

#endif
