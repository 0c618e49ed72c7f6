/* What the SQL tests share: a random store with every awkward kind of row, and a query's rows as text. */
#ifndef TESTS_SQL_SAMPLE_H
#define TESTS_SQL_SAMPLE_H

#include "db/db.h"
#include "support/support.h"

/* The trace starts at start_ts, and takes about 10 ns for each slice. */
struct store *sample_store(uint64_t seed, uint32_t slices, int64_t start_ts);
weft_db *sample_connect(struct store *store, size_t flags);

/* A cmocka teardown, for a state that is a connection: closes it, and destroys its store. */
int sample_close(void **state);

struct answer {
    weft_status status;
    bool ran_natively;
    /* The last statement's rows, with ";" between them and "," between cells; text is in quotes, so types
     * show. After a failure, its cause. */
    struct buffer text;
};

void answer_query(weft_db *db, const char *sql, struct answer *answer);
/* That text, for a query that must succeed, and for one that must fail. */
const char *sample_rows(weft_db *db, const char *sql);
const char *sample_failure(weft_db *db, const char *sql);

#endif
