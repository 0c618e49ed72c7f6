/* One statement, from its text to its rows. It is run by the native executor, by SQLite, or as a script. */
#ifndef SQL_STATEMENT_H
#define SQL_STATEMENT_H

#include "sql/dialect/dialect.h"
#include "sql/executor/executor.h"

struct sql_statement {
    struct sql_connection *connection;
    struct dialect_statement plain; /* What it is without Perfetto's additions. */
    sqlite3_stmt *prepared;         /* That one's; NULL for a script. */
    enum {
        STATEMENT_NEW,
        STATEMENT_CHOSEN, /* The executor gave no rows, and SQLite has not begun. */
        STATEMENT_STEPPING,
        STATEMENT_ANSWERED,
        STATEMENT_ENDED
    } state;
    /* Parameter n is items[n - 1], and the statement owns its text. It is empty until one is bound. */
    VEC(struct value) parameters;
    bool has_blob_parameter; /* One of those texts is a blob. */
    struct buffer account;   /* What ran where, once it has begun. */

    /* If the executor gave the rows: */
    struct exec_answer *answer;
    uint32_t row, row_count; /* The current one, among those that the answer has at hand. */
    sqlite3_stmt *echo;      /* Gives that row back as SQLite's values, for whoever asks for another type. */
    bool is_echoed;
};

/* Prepares the first statement, and sets *rest to the text after it. *found is false if there is none, and
 * then, as after a failure, there is nothing to close. */
weft_status statement_prepare(struct sql_statement *statement, struct sql_connection *connection,
                              const char *sql, const char **rest, bool *found, weft_error *err);
/* A row is never made from damaged data. */
weft_status statement_step(struct sql_statement *statement, bool *has_row, weft_error *err);
/* For a reader of whole vectors, before the first step. Returns the executor's answer, which the statement
 * owns, and which is then read in place of stepping; ask sql_status after each exec_answer_next. Returns NULL
 * if the statement must be stepped. */
struct exec_answer *statement_take_vectors(struct sql_statement *statement);

/* These three read a cell of the current row, which is NULL if there is no such cell. The first gives
 * SQLite's type. The second gives a blob as text. The third is for SQLite's conversions, and returns NULL for
 * no cell. */
int statement_type(const struct sql_statement *statement, int column);
struct value statement_value(const struct sql_statement *statement, int column);
sqlite3_value *statement_cell(struct sql_statement *statement, int column);
void statement_close(struct sql_statement *statement);

#endif
