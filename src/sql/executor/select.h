/* The shape of a plain SELECT over tables of the catalog. The text is one that SQLite has accepted, so what
 * is not understood here is only ever a reason to leave the query to SQLite. */
#ifndef SQL_EXECUTOR_SELECT_H
#define SQL_EXECUTOR_SELECT_H

#include "sql/connection.h"
#include "sql/parser/tokens.h"

#define SELECT_MAX_SOURCES 6

struct source_table {
    struct relation *relation;
    const struct token *name, *alias; /* The alias is the name if it has none. */
};

/* A clause is without its keywords, and empty if it is absent. */
struct select {
    struct token_range all, items, from, where, group_by, having, order_by;
    int source_count;
    struct source_table sources[SELECT_MAX_SOURCES];
    const struct source_table *largest; /* The one to fold. It is never on the right of an outer join. */
};

/* Returns false if it is any other statement. */
bool select_parse(struct sql_connection *connection, struct token_range statement, struct select *select);

struct column_use {
    const struct source_table *source;
    const struct sql_field *field; /* NULL if the tokens are not a column. */
    const struct token *end;
};

/* The column, such as `dur` or `s.dur`, that starts at this token. */
struct column_use select_column_at(const struct select *select, const struct token *token);
/* The field of the largest table that the whole range is, or NULL. If it is `ts + dur`, that is made in
 * *span_end. */
const struct sql_field *select_own_field(const struct select *select, struct token_range range,
                                         struct sql_field *span_end);

#endif
