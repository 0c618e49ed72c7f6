/* A scan finds the rows of a relation that pass some terms. It first narrows the table to candidates, by
 * ids, clustering and indexes, and then tests those a batch at a time. */
#ifndef SQL_TABLES_SCAN_H
#define SQL_TABLES_SCAN_H

#include "sql/tables/term.h"

#define SCAN_MAX_TERMS 16

/* Start it zeroed but for its relation. It can be reset and used again, which allocates nothing anew. */
struct sql_scan {
    struct relation *relation;
    int term_count;
    struct term terms[SCAN_MAX_TERMS + 2]; /* The relation adds up to two of its own. */
    row_ranges candidates;                 /* Ascending, apart, and none empty. */
    uint64_t candidate_rows;
    bool in_time_order; /* The candidates have one owner, and so are in order of ts. */
    row_ranges picked, spare;
};

/* Takes the term over. */
void sql_scan_add(struct sql_scan *scan, const struct term *term);
/* Works out the candidates, once the terms are added. `slice` is the argument of a table function. Returns
 * SQLite's code. */
int sql_scan_start(struct sql_scan *scan, uint32_t slice);
void sql_scan_reset(struct sql_scan *scan);
void sql_scan_free(struct sql_scan *scan);

/* Whether every candidate passes. */
bool sql_scan_is_decided(const struct sql_scan *scan);

/* Takes up to `most` candidates of one chunk from the front of `left`, or from its back, and shrinks it.
 * Returns false when it has none. Any thread may call these. */
bool sql_scan_gather(const struct sql_scan *scan, struct rows *left, bool backward, uint32_t most,
                     struct sql_batch *batch);
/* Keeps those rows of the batch that pass. */
void sql_scan_filter(const struct sql_scan *scan, struct sql_batch *batch);

static inline struct rows sql_scan_all_rows(const struct sql_scan *scan) {
    return (struct rows){0, scan->relation->table->rows};
}

#endif
