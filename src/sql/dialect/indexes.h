/* CREATE INDEX on one of Weft's tables. Those get indexes whenever a query calls for them, so the statement
 * need only be accepted. It is turned to an empty table with the same columns, on which SQLite checks it, and
 * can drop it again. */
#ifndef SQL_DIALECT_INDEXES_H
#define SQL_DIALECT_INDEXES_H

#include "sql/connection.h"
#include "sql/parser/tokens.h"

/* Returns false, and adds nothing, unless the statement is a CREATE INDEX on a table that SQLite cannot
 * index. */
bool indexes_translate(struct sql_connection *connection, struct token_range statement, struct buffer *sql);

#endif
