/* Perfetto's additions to SQL: modules, macros, functions, and its own tables, views and indexes. */
#ifndef SQL_DIALECT_DIALECT_H
#define SQL_DIALECT_DIALECT_H

#include "sql/dialect/script.h"

/* A statement is either SQLite's, perhaps after its macros are expanded, or else a script. */
struct dialect_statement {
    sqlite3_stmt *prepared; /* NULL for a script. */
    struct dialect_script script;
    bool has_outer_join;
    bool keeps_tables; /* It changes no table that is already there. */
};

/* Prepares the statement that begins at `sql`, and sets *rest to the text after it. The offset of a mistake
 * counts from `sql`. Close the statement even after a failure. */
weft_status dialect_prepare(struct sql_connection *connection, const char *sql, const char **rest,
                            struct dialect_statement *statement, weft_error *err);
void dialect_close(struct dialect_statement *statement);

/* These return SQLite's code, and `account` is as for executor_answer. The first takes the first step of a
 * statement of SQLite's, unless the executor can do all its work. The second runs a script. */
int dialect_begin(struct sql_connection *connection, sqlite3_stmt *prepared, struct buffer *account);
int dialect_run(struct sql_connection *connection, struct dialect_script *script, struct buffer *account);

/* The text from its first statement on, past comments and semicolons. */
const char *dialect_skip_blanks(const char *sql);

#endif
