/* The parts of report_make. Each returns false when memory runs out. */
#ifndef ANALYSIS_REPORT_PARTS_H
#define ANALYSIS_REPORT_PARTS_H

#include "analysis/report/report.h"
#include "analysis/scratch.h"
#include "analysis/tally.h"
#include "analysis/track_sets.h"

struct reporter {
    const struct store *store;
    const struct slice_filter *filter;
    size_t top;
    struct report *report;
};

bool report_find_endings(const struct reporter *reporter);
bool report_find_positions(const struct reporter *reporter);
bool report_find_tasks(const struct reporter *reporter);
bool report_find_growths(const struct reporter *reporter);
bool report_find_cpu_use(const struct reporter *reporter);
bool report_find_cpu_names(const struct reporter *reporter); /* After the slices and the CPU use. */

/* Shows each time that a thread had a CPU, cut to the report's window, until `visit` returns false. */
typedef bool stint_visitor(void *context, uint32_t utid, struct interval time);
bool report_visit_stints(const struct reporter *reporter, uint32_t ucpu, stint_visitor *visit, void *context);

bool report_split(const struct reporter *reporter, const struct track_sets *sets,
                  const struct name_grouping *names);

/* A few slices of one name, spread over the trace. */
struct peer_sample {
    const struct scan *scan; /* That has them: a name may be both on threads and off them. */
    uint32_t label;
    int64_t population;
    VEC(uint32_t) slices;
};

/* One pass that fills the scan's samples and, if `threads`, the report's threads. */
bool report_pass_over_slices(const struct reporter *reporter, const struct scan *scan,
                             const struct name_grouping *names, struct peer_sample *samples,
                             size_t sample_count, bool threads);

/* Adds the names whose slowest slice stands out; once all are added, keeps the worst; explains one. */
bool outliers_add(const struct reporter *reporter, const struct name_summary *names, int64_t least_median);
void outliers_choose(const struct reporter *reporter);
bool outlier_explain(const struct store *store, struct report_outlier *outlier, struct peer_sample *peers);

#endif
