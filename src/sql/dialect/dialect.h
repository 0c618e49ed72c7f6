/* The part of Perfetto's SQL that Weft takes: INCLUDE PERFETTO MODULE, and CREATE PERFETTO TABLE and VIEW. */
#ifndef SQL_DIALECT_DIALECT_H
#define SQL_DIALECT_DIALECT_H

#include "sql/connection.h"
#include "sql/parser/tokens.h"

/* Statements for SQLite that take effect together or not at all. */
struct dialect_script {
    struct buffer sql;
    struct buffer
        creation;       /* If they only make a table: its CREATE TABLE, which the executor may run instead. */
    bool needs_no_rows; /* Of the user's tables. */
    bool trusted;       /* It is all Weft's own text. */
    bool renames;       /* It has an ALTER TABLE. */
};

/* Sets *is_ours if the statement is in Perfetto's own syntax, and then either translates it or refuses it by
 * name. */
weft_status dialect_translate(struct sql_connection *connection, struct token_range statement, bool *is_ours,
                              struct dialect_script *script, weft_error *err);
/* `account` is as for executor_answer. */
weft_status dialect_run(struct sql_connection *connection, struct dialect_script *script,
                        struct buffer *account, weft_error *err);

#endif
