/* Opens a connection, guards its sandbox, and carries failures and interrupts between SQLite and Weft. */
#include "sql/connection.h"

#include <stdarg.h>
#include <stdio.h>

#include "sql/parser/newer_syntax.h"

#define STEPS_BETWEEN_POLLS 2000
#define POLLS_BETWEEN_WATCHES 64
#define SANDBOX_MAX_VALUE_BYTES (64 << 20)

static bool is_stopped(struct sql_connection *connection, unsigned polls_between_watches) {
    if (connection->should_stop && pthread_equal(pthread_self(), connection->thread) &&
        ++connection->polls % polls_between_watches == 0 && connection->should_stop(connection->stop_context))
        atomic_store(&connection->interrupted, true);
    /* Relaxed: the flag guards no data, and a late sight of it only delays the end. */
    return atomic_load_explicit(&connection->interrupted, memory_order_relaxed);
}

bool sql_stopped(struct sql_connection *connection) {
    return is_stopped(connection, POLLS_BETWEEN_WATCHES);
}

static bool is_stopped_now(void *connection) {
    return is_stopped(connection, 1);
}

struct stop sql_stop(struct sql_connection *connection) {
    return (struct stop){.is_wanted = is_stopped_now, .context = connection};
}

static int on_progress(void *connection) {
    return sql_stopped(connection);
}

static bool sandbox_allows(int action, const char *first, const char *second) {
    switch (action) {
    case SQLITE_SELECT:
    case SQLITE_READ:
    case SQLITE_RECURSIVE:
        return true;
    case SQLITE_FUNCTION:
        return sqlite3_stricmp(second, "load_extension") != 0 &&
               sqlite3_stricmp(second, "fts3_tokenizer") != 0;
    case SQLITE_UPDATE: /* SQLite asks this when a virtual table is first used, and itself refuses users. */
        return strcmp(first, "sqlite_master") == 0;
    case SQLITE_PRAGMA:
        return sqlite3_stricmp(first, "table_info") == 0 || sqlite3_stricmp(first, "table_xinfo") == 0;
    default:
        return false;
    }
}

static int authorize(void *context, int action, const char *first, const char *second, const char *database,
                     const char *view) {
    (void)database;
    struct sql_connection *connection = context;
    connection->saw_attach |= action == SQLITE_ATTACH;
    connection->saw_like_pragma |=
        action == SQLITE_PRAGMA && sqlite3_stricmp(first, "case_sensitive_like") == 0;
    if ((action == SQLITE_INSERT || action == SQLITE_ATTACH) && !connection->options.sandbox)
        connection->saw_create = true; /* Any CREATE inserts into the schema. */
    if (action == SQLITE_CREATE_VIEW || action == SQLITE_CREATE_TEMP_VIEW ||
        action == SQLITE_CREATE_TRIGGER || action == SQLITE_CREATE_TEMP_TRIGGER || action == SQLITE_ATTACH)
        connection->has_views = true;
    connection->may_have_outer_join |= view && connection->has_views;
    if (!connection->options.sandbox || connection->trusted || sandbox_allows(action, first, second))
        return SQLITE_OK;
    (void)sql_fail(connection, SANDBOX_REFUSAL);
    return SQLITE_DENY;
}

static int enter_sandbox(sqlite3 *sqlite) {
    static const char *harmless_modules[] = {"json_each", "json_tree", NULL};
    sqlite3_limit(sqlite, SQLITE_LIMIT_ATTACHED, 0); /* VACUUM INTO needs one too. */
    sqlite3_limit(sqlite, SQLITE_LIMIT_LENGTH, SANDBOX_MAX_VALUE_BYTES);
    sqlite3_db_config(sqlite, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    return sqlite3_drop_modules(sqlite, harmless_modules);
}

weft_status sql_open(struct sql_connection *connection, struct store *store, struct sql_options options,
                     weft_error *err) {
    static int (*const parts[])(struct sql_connection *) = {
        tables_register,          computed_register,     functions_register,
        text_functions_register,  span_join_register,    executor_register,
        newer_functions_register, window_table_register, pprof_function_register};
    *connection = (struct sql_connection){.store = store, .options = options};
    arena_init(&connection->definitions.arena, NULL);
    connection->relations = mem_zeroed(catalog_count(), sizeof(struct relation *));
    if (!connection->relations)
        return error_nomem(err);
    /* A database without a name is in memory until the user's own tables outgrow the cache. */
    int code = sqlite3_open_v2("", &connection->sqlite,
                               SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, NULL);
    if (code == SQLITE_OK)
        code = sqlite3_exec(connection->sqlite, "pragma cache_size = -131072", NULL, NULL, NULL);
    if (code == SQLITE_OK && options.sandbox)
        code = enter_sandbox(connection->sqlite);
    for (size_t i = 0; i < COUNT_OF(parts) && code == SQLITE_OK; i++)
        code = parts[i](connection);
    if (code != SQLITE_OK)
        return sql_status(connection, code, err);
    sqlite3_progress_handler(connection->sqlite, STEPS_BETWEEN_POLLS, on_progress, connection);
    sqlite3_set_authorizer(connection->sqlite, authorize, connection);
    return WEFT_OK;
}

int sql_add_functions(struct sql_connection *connection, const struct sql_function *functions, size_t count) {
    int code = SQLITE_OK;
    for (size_t i = 0; i < count && code == SQLITE_OK; i++)
        code = !vec_push(&connection->pure_functions, functions[i].name)
                   ? SQLITE_NOMEM
                   : sqlite3_create_function(connection->sqlite, functions[i].name, functions[i].arguments,
                                             PURE_FUNCTION_FLAGS, connection, functions[i].call, NULL, NULL);
    return code;
}

bool sql_has_pure_function(const struct sql_connection *connection, struct text name) {
    for (size_t i = 0; i < connection->pure_functions.count; i++) {
        const char *known = connection->pure_functions.items[i];
        if (strlen(known) == name.length && sqlite3_strnicmp(known, name.data, (int)name.length) == 0)
            return true;
    }
    return false;
}

void sql_close(struct sql_connection *connection) {
    definitions_finalize(&connection->definitions);
    sqlite3_close(connection->sqlite);
    definitions_free(&connection->definitions);
    for (size_t i = 0; connection->relations && i < catalog_count(); i++)
        relation_destroy(connection->relations[i]);
    mem_free(connection->relations);
    vec_free(&connection->pure_functions);
}

int sql_result(struct sql_connection *connection, weft_status status) {
    if (status == WEFT_OK)
        return SQLITE_OK;
    connection->failure = status;
    return status == WEFT_ERR_CANCELLED ? SQLITE_INTERRUPT : SQLITE_ERROR;
}

static int fail_with(struct sql_connection *connection, const char *format, va_list arguments) {
    char cause[sizeof connection->error.cause];
    (void)vsnprintf(cause, sizeof cause, format, arguments);
    return sql_result(connection, error_set(&connection->error, WEFT_ERR_SQL, NULL, -1, "%s", cause));
}

int sql_fail(struct sql_connection *connection, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const int code = fail_with(connection, format, arguments);
    va_end(arguments);
    return code;
}

void sql_fail_call(sqlite3_context *context, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    sqlite3_result_error_code(context, fail_with(sqlite3_user_data(context), format, arguments));
    va_end(arguments);
}

int sql_fail_memory(struct sql_connection *connection) {
    return sql_result(connection, space_error(connection->store->space, &connection->error));
}

int sql_give_up(struct sql_connection *connection) {
    return sql_stopped(connection) ? SQLITE_INTERRUPT : sql_fail_memory(connection);
}

weft_status sql_status(struct sql_connection *connection, int code, weft_error *err) {
    const weft_status failure = connection->failure;
    connection->failure = WEFT_OK;
    const weft_status damage = store_check(connection->store, err);
    if (damage != WEFT_OK || code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE)
        return damage;
    if (code == SQLITE_INTERRUPT ||
        failure == WEFT_ERR_CANCELLED) /* The planner turns any code into an error. */
        return error_set(err, WEFT_ERR_CANCELLED, NULL, -1, "the query was interrupted");
    if (failure != WEFT_OK) {
        if (err)
            *err = connection->error;
        return failure;
    }
    if (code == SQLITE_NOMEM)
        return error_nomem(err);
    const bool of_disk = code == SQLITE_FULL || code == SQLITE_IOERR || code == SQLITE_CANTOPEN;
    return error_set(err, of_disk ? WEFT_ERR_IO : WEFT_ERR_SQL, NULL, -1, "%s",
                     sqlite3_errmsg(connection->sqlite));
}

int sql_begin_change(struct sql_connection *connection) {
    return sqlite3_exec(connection->sqlite, "savepoint weft", NULL, NULL, NULL);
}

int sql_end_change(struct sql_connection *connection, int code) {
    if (code == SQLITE_OK)
        code = sqlite3_exec(connection->sqlite, "release weft", NULL, NULL, NULL);
    if (code == SQLITE_OK)
        return code;
    weft_error cause;
    const weft_status status = sql_status(connection, code, &cause);
    /* An interrupt must not stop this. It fails if SQLite has already rolled back, as it does after one. */
    sqlite3_progress_handler(connection->sqlite, 0, NULL, NULL);
    sqlite3_exec(connection->sqlite, "rollback to weft; release weft", NULL, NULL, NULL);
    sqlite3_progress_handler(connection->sqlite, STEPS_BETWEEN_POLLS, on_progress, connection);
    connection->error = cause;
    return sql_result(connection, status);
}

weft_status sql_prepare(struct sql_connection *connection, const char *sql, sqlite3_stmt **statement,
                        const char **rest, weft_error *err) {
    const weft_status status =
        sql_status(connection, sqlite3_prepare_v2(connection->sqlite, sql, -1, statement, rest), err);
    if (status == WEFT_ERR_SQL && err) {
#if SQLITE_VERSION_NUMBER >= 3038000
        err->offset = sqlite3_error_offset(connection->sqlite);
#endif
        newer_syntax_explain(sql, err);
    }
    return status;
}

static int find_equality(const sqlite3_index_info *info, int column, bool usable) {
    for (int i = 0; i < info->nConstraint; i++)
        if (info->aConstraint[i].iColumn == column && info->aConstraint[i].op == SQLITE_INDEX_CONSTRAINT_EQ &&
            info->aConstraint[i].usable == usable)
            return i;
    return -1;
}

int sql_take_arguments(sqlite3_index_info *info, int first, int count) {
    for (int i = 0; i < count; i++) {
        const int found = find_equality(info, first + i, true);
        if (found < 0 && find_equality(info, first + i, false) >= 0)
            return SQLITE_CONSTRAINT;
        if (found < 0) {
            info->idxNum = SQL_MISSING_ARGUMENT;
            info->estimatedCost = 1e30;
            break;
        }
        info->aConstraintUsage[found] = (struct sqlite3_index_constraint_usage){i + 1, true};
    }
    return SQLITE_OK;
}

int sql_fail_arguments(struct sql_connection *connection, const char *name, int count) {
    return sql_fail(connection, "%s takes %d argument%s in parentheses", name, count, count > 1 ? "s" : "");
}

struct value sql_value(sqlite3_value *value) {
    switch (sqlite3_value_type(value)) {
    case SQLITE_NULL:
        return (struct value){.type = VALUE_NULL};
    case SQLITE_INTEGER:
        return (struct value){.type = VALUE_INT, .integer = sqlite3_value_int64(value)};
    case SQLITE_FLOAT:
        return (struct value){.type = VALUE_REAL, .real = sqlite3_value_double(value)};
    default: {
        const char *data = sqlite3_value_blob(value);
        return (struct value){.type = VALUE_TEXT,
                              .text =
                                  data ? (struct text){data, (size_t)sqlite3_value_bytes(value)} : TEXT("")};
    }
    }
}

struct text sql_text(sqlite3_value *value) {
    const char *data = (const char *)sqlite3_value_text(value);
    return (struct text){data, data ? (size_t)sqlite3_value_bytes(value) : 0};
}

void sql_return(sqlite3_context *context, struct value value, bool copy) {
    if (value.type == VALUE_INT)
        sqlite3_result_int64(context, value.integer);
    else if (value.type == VALUE_TEXT)
        sqlite3_result_text(context, value.text.data, (int)value.text.length,
                            copy ? SQLITE_TRANSIENT : SQLITE_STATIC); /* NOLINT(performance-no-int-to-ptr) */
    else if (value.type == VALUE_REAL)
        sqlite3_result_double(context, value.real);
    else
        sqlite3_result_null(context);
}
