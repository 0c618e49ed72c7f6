/* Indexes that no query needs. The executor builds whatever index a join calls for, so CREATE INDEX on one of
 * Weft's tables need only be accepted. It is turned to an empty table with the same columns, on which SQLite
 * checks it, and can drop it again. So is CREATE PERFETTO INDEX on any table. */
#ifndef SQL_DIALECT_INDEXES_H
#define SQL_DIALECT_INDEXES_H

#include "sql/dialect/script.h"

/* Returns false, and adds nothing, unless the statement is a CREATE INDEX on a table that SQLite cannot
 * index. */
bool indexes_translate(struct sql_connection *connection, struct token_range statement,
                       struct dialect_script *script);
/* INDEX name ON table(column, ...); or with `drops`, INDEX name ON table. */
weft_status indexes_translate_perfetto(const struct dialect_creation *creation, bool drops,
                                       struct dialect_script *script);

#endif
