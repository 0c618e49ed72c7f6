/* A SQLite connection that shows one store, and what the code behind its tables and functions shares. */
#ifndef SQL_CONNECTION_H
#define SQL_CONNECTION_H

#include <sqlite3.h>

#include "sql/definitions.h"
#include "sql/tables/relation.h"

#define SANDBOX_REFUSAL "not authorized: here SQL can only read the trace"

struct sql_options {
    bool sandbox;
    bool no_fast_path;
};

struct sql_connection {
    sqlite3 *sqlite;
    struct store *store;
    struct sql_options options;
    struct relation **relations; /* One for each entry of the catalog, made on first use. */

    atomic_bool interrupted;
    bool (*should_stop)(void *context);
    void *stop_context;
    unsigned polls;
    pthread_t thread; /* The one that is stepping. */

    uint64_t statements;      /* How many have been prepared, */
    int open_statements;      /* and how many of those are not closed. */
    unsigned arg_queries;     /* How many extract_arg has made since the last was prepared. */
    bool trusted;             /* Weft's own SQL is running, to which the sandbox does not apply. */
    bool saw_attach;          /* Another database may be attached. */
    bool saw_like_pragma;     /* LIKE may mind case. */
    bool saw_create;          /* The user may have made a table or a view. */
    bool saw_collate;         /* Some statement, perhaps that of a view, has named a collation. */
    bool has_views;           /* Or triggers, or attached databases, which may have either. */
    bool may_have_outer_join; /* The statement that is being planned has one, or reads a view. */
    struct executor *executor;
    struct sql_definitions definitions;
    VEC(const char *) pure_functions; /* The names that sql_add_functions was given. */

    /* Why a callback failed, since SQLite passes on only a code. */
    weft_status failure;
    weft_error error;
};

/* After a failure the connection still needs closing. */
weft_status sql_open(struct sql_connection *connection, struct store *store, struct sql_options options,
                     weft_error *err);
void sql_close(struct sql_connection *connection);

/* For long loops, on any thread: whether the query is to end now. */
bool sql_stopped(struct sql_connection *connection);
/* The same, for one piece of work outside the SQL layer. */
struct stop sql_stop(struct sql_connection *connection);

/* For callbacks. Each records a failure and returns SQLite's code for it. sql_result takes the status of a
 * call that was given &connection->error, and passes WEFT_OK on as SQLITE_OK. */
int sql_result(struct sql_connection *connection, weft_status status);
int sql_fail(struct sql_connection *connection, const char *format, ...) PRINTF_LIKE(2, 3);
int sql_fail_memory(struct sql_connection *connection);
/* For work that ends early either because the query is stopped or for lack of memory. */
int sql_give_up(struct sql_connection *connection);

/* For a function, whose user data is the connection: makes the call fail. */
void sql_fail_call(sqlite3_context *context, const char *format, ...) PRINTF_LIKE(2, 3);

/* What runs between these two takes effect as a whole, or not at all unless `code` is SQLITE_OK. They return
 * SQLite's code, and the second keeps the cause of a failure for sql_status. */
int sql_begin_change(struct sql_connection *connection);
int sql_end_change(struct sql_connection *connection, int code);

/* Turns the code that a SQLite call returned into a status, and fills err. */
weft_status sql_status(struct sql_connection *connection, int code, weft_error *err);

/* sqlite3_prepare_v2, with the place of a mistake if that is known. `rest` may be NULL. */
weft_status sql_prepare(struct sql_connection *connection, const char *sql, sqlite3_stmt **statement,
                        const char **rest, weft_error *err);

/* For the xBestIndex of a table function, whose arguments are so many hidden columns from `first` on. If one
 * is missing it sets idxNum to SQL_MISSING_ARGUMENT, for which xFilter returns what sql_fail_arguments
 * does. */
#define SQL_MISSING_ARGUMENT 1
int sql_take_arguments(sqlite3_index_info *info, int first, int count);
int sql_fail_arguments(struct sql_connection *connection, const char *name, int count);

/* A blob becomes text. The text lives as long as the SQLite value. */
struct value sql_value(sqlite3_value *value);
/* A number as SQLite spells it. A NUL follows the text, whose data is NULL for NULL. */
struct text sql_text(sqlite3_value *value);
/* SQLite copies the text only if `copy` is set. */
void sql_return(sqlite3_context *context, struct value value, bool copy);

/* A scalar function whose result depends on its arguments and the trace alone. */
struct sql_function {
    const char *name;
    int arguments; /* -1 for any number. */
    void (*call)(sqlite3_context *context, int count, sqlite3_value **arguments);
};

#define PURE_FUNCTION_FLAGS (SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS)

/* Returns SQLite's code. */
int sql_add_functions(struct sql_connection *connection, const struct sql_function *functions, size_t count);
bool sql_has_pure_function(const struct sql_connection *connection, struct text name);

/* The methods of a sqlite3_module, by the names that each file with a virtual table gives them. */
#define TABLE_METHODS                                                                                        \
    .xConnect = connect_table, .xDisconnect = disconnect_table, .xBestIndex = best_index,                    \
    .xOpen = open_cursor, .xClose = close_cursor, .xFilter = filter, .xColumn = read_column
#define READ_ONLY_METHODS TABLE_METHODS, .xNext = next_row, .xEof = is_at_end, .xRowid = read_rowid

/* Each part of the SQL layer adds itself to a new connection, and returns SQLite's code. */
int tables_register(struct sql_connection *connection);
int computed_register(struct sql_connection *connection);
int functions_register(struct sql_connection *connection);
int text_functions_register(struct sql_connection *connection);
int span_join_register(struct sql_connection *connection);
int newer_functions_register(struct sql_connection *connection);
int pprof_function_register(struct sql_connection *connection);
int window_table_register(struct sql_connection *connection);
int executor_register(struct sql_connection *connection);

#endif
