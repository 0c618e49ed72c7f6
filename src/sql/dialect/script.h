/* What a statement in Perfetto's own syntax is turned into when it is prepared. */
#ifndef SQL_DIALECT_SCRIPT_H
#define SQL_DIALECT_SCRIPT_H

#include "sql/connection.h"
#include "sql/parser/tokens.h"

/* A zeroed one is a script of no statements. */
struct dialect_script {
    enum {
        SCRIPT_SQL,       /* Statements for SQLite, in `sql`, that take effect together or not at all. */
        SCRIPT_INCLUDE,   /* `sql` is a module's name, which may end in "*". */
        SCRIPT_DEFINITION /* Of a function or a macro. */
    } kind;
    struct buffer sql;
    struct buffer
        creation;       /* If they only make a table: its CREATE TABLE, which the executor may run instead. */
    bool needs_no_rows; /* Of the user's tables. */
    bool replaces;
    struct sql_definition *definition;
};

/* A CREATE PERFETTO that is being read. The offset of a mistake counts from `start`. */
struct dialect_creation {
    struct sql_connection *connection;
    const char *start;
    const struct token *kind; /* Such as TABLE. The name follows it. */
    const struct token *end;
    weft_error *err;
};

/* Fails, and points to the token. */
weft_status script_refuse(const struct dialect_creation *creation, const struct token *at, const char *format,
                          ...) PRINTF_LIKE(3, 4);
/* Has SQLite check the SELECT from this token to the end, and points to a mistake in it. The caller finalizes
 * *query. */
weft_status script_check_select(const struct dialect_creation *creation, const struct token *first,
                                sqlite3_stmt **query);
/* Adds the names of a list "(name type, ...)", with commas between them, and returns how many. */
int script_add_names(struct buffer *sql, const struct token *list);
void script_free(struct dialect_script *script);

#endif
