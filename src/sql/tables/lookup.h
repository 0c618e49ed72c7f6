/* Equalities on a table whose rows are held whole. Each column that is searched gets an index of hashes, so
 * that joins and correlated subqueries take linear time. SQLite still tests each row that is found. */
#ifndef SQL_TABLES_LOOKUP_H
#define SQL_TABLES_LOOKUP_H

#include "sql/connection.h"

struct lookup_index {
    int column;
    bool holds_text, holds_numbers;
    VEC(struct keyed) rows;
};

/* Set all but `indexes` once the rows are final. */
struct lookup {
    struct sql_connection *connection;
    size_t rows;
    struct value (*cell)(const void *table, size_t row, int column);
    const void *table;
    VEC(struct lookup_index) indexes;
};

/* What a cursor has left to visit, in the order of the rows. */
struct lookup_matches {
    const struct keyed *index; /* NULL if `at` and `end` are rows themselves. */
    size_t at, end;
};

/* The first member of such a table's cursor. */
struct lookup_cursor {
    sqlite3_vtab_cursor base;
    struct lookup_matches found;
};

static inline size_t lookup_row(const struct lookup_cursor *cursor) {
    return cursor->found.index ? cursor->found.index[cursor->found.at].row : cursor->found.at;
}

int lookup_next_row(sqlite3_vtab_cursor *base);
int lookup_is_at_end(sqlite3_vtab_cursor *base);
int lookup_read_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid);

/* In place of READ_ONLY_METHODS. */
#define LOOKUP_METHODS                                                                                       \
    TABLE_METHODS, .xNext = lookup_next_row, .xEof = lookup_is_at_end, .xRowid = lookup_read_rowid

/* For xBestIndex: takes the equalities, and adds a space and the column of each to the plan. Returns how
 * many. */
int lookup_plan(const struct sql_connection *connection, sqlite3_index_info *info, sqlite3_str *plan);
/* For xFilter: finds the rows by the equality that leaves fewest. After false, call sql_give_up. */
bool lookup_find(struct lookup *lookup, const char *plan, sqlite3_value **operands,
                 struct lookup_matches *found);
void lookup_free(struct lookup *lookup);

#endif
