/* What the executor is asked to run. */
#ifndef SQL_EXECUTOR_REQUEST_H
#define SQL_EXECUTOR_REQUEST_H

#include "sql/connection.h"

struct exec_request {
    const char *sql;
    int columns;        /* That SQLite found it to have. */
    bool takes_listing; /* Run it even if it only lists a table's rows, which SQLite can stream. */

    /* If set, SQLite's statement, which numbers the parameters. Those after the last value are NULL. */
    sqlite3_stmt *prepared;
    const struct value *parameters;
    size_t parameter_count;

    /* If the statement is the body of a function: that one, and a value for each of its parameters. */
    const struct sql_definition *function;
    sqlite3_value **arguments;
};

#endif
