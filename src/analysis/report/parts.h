/* The parts of report_make. Each returns false when memory runs out. */
#ifndef ANALYSIS_REPORT_PARTS_H
#define ANALYSIS_REPORT_PARTS_H

#include "analysis/report/report.h"
#include "analysis/scratch.h"
#include "analysis/tally.h"
#include "analysis/track_sets.h"

struct report_maker {
    struct store *store;
    const struct slice_filter *filter;
    size_t top;
    struct report *report;
};

bool report_find_endings(const struct report_maker *maker);
bool report_find_positions(const struct report_maker *maker);
bool report_find_tasks(const struct report_maker *maker);
bool report_find_growths(const struct report_maker *maker);
bool report_find_cpu_use(const struct report_maker *maker);
/* These two come after the endings. */
bool report_find_command(const struct report_maker *maker);
bool report_find_crashes(const struct report_maker *maker);

bool report_find_stacks(const struct report_maker *maker);

/* These come after the CPU use, the names and the threads. */
bool report_find_cpu_names(const struct report_maker *maker, const struct slice_scan *scan,
                           const struct tally_name_grouping *names);
bool report_find_user_delays(const struct report_maker *maker, const struct slice_scan *threads);
/* `rows` are those of the scan's slices, by that grouping. */
bool report_find_tails(const struct report_maker *maker, const struct slice_scan *scan,
                       const struct tally_name_grouping *names, const struct name_summary *rows);

bool report_split(const struct report_maker *maker, const struct track_sets *sets,
                  const struct tally_name_grouping *names);

/* A few slices of one name, spread over the trace. */
struct report_peers {
    const struct slice_scan *scan; /* That has them: a name may be both on threads and off them. */
    uint32_t label;
    int64_t population;
    VEC(uint32_t) slices;
};

/* One pass that fills the scan's peer_sets and, if `threads`, the report's threads. */
bool report_pass_over_slices(const struct report_maker *maker, const struct slice_scan *scan,
                             const struct tally_name_grouping *names, struct report_peers *peer_sets,
                             size_t peer_set_count, bool threads);

/* Adds the names whose slowest slice stands out; once all are added, keeps the worst; explains one. */
bool report_add_outliers(const struct report_maker *maker, const struct name_summary *names,
                         int64_t least_median);
void report_choose_outliers(const struct report_maker *maker);
bool report_explain_outlier(const struct store *store, struct report_outlier *outlier,
                            struct report_peers *peers);

#endif
