/* Counts, sums and exact percentiles of the slices of a scan, in groups that the caller defines. */
#ifndef ANALYSIS_TALLY_H
#define ANALYSIS_TALLY_H

#include "analysis/name_patterns.h"
#include "analysis/slice_scan.h"
#include "analysis/summary.h"

struct tally_grouping {
    uint32_t count;
    /* Gives each slice of the block its group, or `count` to leave it out. Any thread may call it. */
    void (*classify)(const struct tally_grouping *grouping, const struct slice_scan *scan,
                     const struct slice_scan_run *block, int64_t *groups);
};

static inline uint32_t tally_group_of(const struct tally_grouping *grouping, const struct slice_scan *scan,
                                      uint32_t slice) {
    int64_t group;
    grouping->classify(grouping, scan, &(struct slice_scan_run){.first = slice, .count = 1}, &group);
    return (uint32_t)group;
}

/* Fills all but the label of one row for each group; the rows start zeroed.
 * Returns false when memory runs out. */
bool tally_groups(const struct slice_scan *scan, const struct tally_grouping *grouping, bool percentiles,
                  struct summary_row *rows);

/* Slices grouped by category and name, without the categories that the filter leaves out. */
struct tally_name_grouping {
    struct tally_grouping grouping;
    VEC(uint32_t) group_of_label;
    VEC(uint32_t) label_of_group;
};

/* For qsort of summary_rows: the most self time first. */
int summary_compare_by_self(const void *left, const void *right);

/* Names with one pattern share a group, unless `patterns` is NULL. Free it even after a failure. */
bool tally_name_grouping_init(struct tally_name_grouping *names, const struct slice_scan *scan,
                              const struct name_patterns *patterns);
void tally_name_grouping_free(struct tally_name_grouping *names);
/* summary_by_name, for a caller that has further use for the scan and the grouping. */
bool tally_names(const struct slice_scan *scan, const struct tally_name_grouping *names,
                 struct name_summary *out);

#endif
