/* A query's members, for the files that implement its calls. */
#ifndef DB_QUERY_H
#define DB_QUERY_H

#include <weft/db.h>

#include "sql/statement.h"

struct weft_query {
    struct sql_statement statement;
};

static inline weft_type query_type_of_sqlite(int type) {
    static const weft_type types[] = {[SQLITE_INTEGER] = WEFT_TYPE_INT,
                                      [SQLITE_FLOAT] = WEFT_TYPE_REAL,
                                      [SQLITE_TEXT] = WEFT_TYPE_TEXT,
                                      [SQLITE_BLOB] = WEFT_TYPE_BLOB,
                                      [SQLITE_NULL] = WEFT_TYPE_NULL};
    return types[type];
}

#endif
