/* Files of SQL with a query on each line. */
#ifndef WEFT_BENCH_QUERIES_H
#define WEFT_BENCH_QUERIES_H

struct bench_query {
    const char *label; /* The comment on the line before it, or else its file and its number there. */
    const char *sql;
};

/* Those of bench/NAME.sql, and then those of ../shared/queries/NAME.sql if that is there. An entry without
 * SQL ends the list, which lasts until the program ends. */
const struct bench_query *bench_queries(const char *name);

#endif
