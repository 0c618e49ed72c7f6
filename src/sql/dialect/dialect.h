/* The part of Perfetto's SQL that Weft takes: INCLUDE PERFETTO MODULE, and CREATE PERFETTO TABLE and VIEW. */
#ifndef SQL_DIALECT_DIALECT_H
#define SQL_DIALECT_DIALECT_H

#include "sql/connection.h"
#include "sql/parser/tokens.h"

/* Statements for SQLite that take effect together or not at all. */
struct dialect_script {
    struct buffer sql;
    bool trusted; /* It is all Weft's own text. */
    bool renames; /* It has an ALTER TABLE. */
};

/* Sets *is_ours if the statement is in Perfetto's own syntax, and then either translates it or refuses it by
 * name. */
weft_status dialect_translate(struct token_range statement, bool *is_ours, struct dialect_script *script,
                              weft_error *err);
weft_status dialect_run(struct sql_connection *connection, struct dialect_script *script, weft_error *err);

#endif
