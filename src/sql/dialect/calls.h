/* Lets SQLite call the functions that SQL has defined. The executor does not need this: it puts a function's
 * body in place of the call. */
#ifndef SQL_DIALECT_CALLS_H
#define SQL_DIALECT_CALLS_H

#include "sql/connection.h"

/* `replaced` is NULL, or the function that had its name. Returns SQLite's code. */
int calls_register(struct sql_definition *function, const struct sql_definition *replaced);

#endif
