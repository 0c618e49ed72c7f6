/* What a rewritten aggregate query calls: a table with a row for each group of the running fold, and a
 * function that totals groups. The table has the relation's columns, of which only the keys can be read. */
#ifndef SQL_EXECUTOR_GROUPS_H
#define SQL_EXECUTOR_GROUPS_H

#include "sql/executor/fold.h"

#define GROUPS_TABLE_PREFIX "weft_groups_"
#define GROUPS_COLUMN "weft_group"
/* weft_total(group, measure, kind) fails where its result could differ from that of SQLite's own function. */
#define GROUPS_FUNCTION "weft_total"

enum total_kind {
    TOTAL_COUNT,
    TOTAL_SUM,
    TOTAL_MIN,
    TOTAL_MAX,
    TOTAL_AVERAGE,
    TOTAL_REAL_SUM
};

struct aggregation {
    struct fold fold;
    uint64_t fields_used;      /* A bit for each that SQLite will read, known once the query is prepared. */
    struct sql_field span_end; /* ts + dur, if the query has that. */
};

/* Makes the relation's table of groups known to SQLite. Returns SQLite's code. */
int groups_offer_table(struct relation *relation);

#endif
