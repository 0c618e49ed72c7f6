/* Feeds the rows of one source that meet some conditions. For one of Weft's tables, the conditions that
 * compare a field with constants become terms, which narrow the scan by ids, owners, time and indexes
 * (sql/tables/scan.h). */
#ifndef SQL_EXECUTOR_SOURCE_SCAN_H
#define SQL_EXECUTOR_SOURCE_SCAN_H

#include "sql/executor/feed.h"
#include "sql/tables/scan.h"

struct source_scan {
    struct exec_feed base;
    struct exec_context *context;
    const struct exec_source *source;
    struct sql_scan scan;
    struct sql_field end_field;      /* ts + dur, if a term is on that. */
    VEC(struct exec_expr *) untaken; /* The conditions that no term stands for. */
    uint32_t table_rows;
    uint64_t candidates;
};

/* The conditions read no other source. The scan must not move. Close it even after a failure. */
void source_scan_open(struct source_scan *scan, struct exec_context *context,
                      const struct exec_source *source, exec_expr_list conditions);
/* These ask for only the rows in which an expression is an integer in that range, or one of those values, and
 * return whether the scan will see to that. */
bool source_scan_keep_range(struct source_scan *scan, const struct exec_expr *expr, int64_t low,
                            int64_t high);
bool source_scan_keep_values(struct source_scan *scan, const struct exec_expr *expr,
                             const struct exec_vector *values, uint32_t count);
/* Makes the feed ready. Returns exec_goes_on. */
bool source_scan_start(struct source_scan *scan);
void source_scan_close(struct source_scan *scan);

/* Fills the batch with up to `most` candidates, from all over the table and untested. */
void source_scan_sample(const struct source_scan *scan, uint32_t most, struct exec_batch *batch);

static inline uint32_t source_rows(const struct exec_source *source) {
    return source->relation ? source->relation->table->rows : source->rows;
}

#endif
