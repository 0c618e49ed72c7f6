/* One statement, from its text to its rows. It is run by SQLite, by the native aggregate path, or as a
 * script. */
#ifndef SQL_STATEMENT_H
#define SQL_STATEMENT_H

#include "sql/dialect/dialect.h"
#include "sql/executor/aggregate.h"

struct sql_statement {
    struct sql_connection *connection;
    sqlite3_stmt *prepared; /* NULL for a script. */
    struct dialect_script script;
    bool may_aggregate, has_outer_join;
    enum {
        STATEMENT_NEW,
        STATEMENT_STEPPING,
        STATEMENT_ANSWERED,
        STATEMENT_ENDED
    } state;
    value_list answer; /* All rows, if the native path gave them. */
    size_t answer_taken;
};

/* Prepares the first statement, and sets *rest to the text after it. *found is false if there is none, and
 * then, as after a failure, there is nothing to close. */
weft_status statement_prepare(struct sql_statement *statement, struct sql_connection *connection,
                              const char *sql, const char **rest, bool *found, weft_error *err);
/* A row is never made from damaged data. */
weft_status statement_step(struct sql_statement *statement, bool *has_row, weft_error *err);
/* A cell of the current row, or NULL if there is no such cell. */
sqlite3_value *statement_cell(const struct sql_statement *statement, int column);
void statement_close(struct sql_statement *statement);

/* The text from its first statement on, past comments and semicolons. */
const char *statement_skip_blanks(const char *sql);

#endif
