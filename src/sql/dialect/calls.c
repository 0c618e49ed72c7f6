#include "sql/dialect/calls.h"

#include "sql/executor/executor.h"

#define MAX_CALL_DEPTH 100

/* ---- Bodies ---- */

/* A body can be in use several times at once: in a join with itself, or by calling itself. */
static int start_body(struct sql_definition *function, sqlite3_value **arguments, sqlite3_stmt **body) {
    struct sql_connection *connection = function->connection;
    connection->may_have_outer_join |= function->has_outer_join;
    *body = function->idle;
    function->idle = NULL;
    int code =
        *body ? SQLITE_OK : sqlite3_prepare_v2(connection->sqlite, function->body.data, -1, body, NULL);
    for (int i = 1; code == SQLITE_OK && i <= sqlite3_bind_parameter_count(*body); i++)
        for (int j = 0; code == SQLITE_OK && j < function->parameter_count; j++)
            if (sqlite3_stricmp(sqlite3_bind_parameter_name(*body, i), function->parameters[j].data) == 0)
                code = sqlite3_bind_value(*body, i, arguments[j]);
    return code;
}

static int step_body(const struct sql_definition *function, sqlite3_stmt *body) {
    struct sql_connection *connection = function->connection;
    const int code = ++connection->definitions.depth > MAX_CALL_DEPTH
                         ? sql_fail(connection, "%s calls functions more than %d deep", function->name.data,
                                    MAX_CALL_DEPTH)
                         : sqlite3_step(body);
    connection->definitions.depth--;
    return code == SQLITE_ROW && sql_stopped(connection) ? SQLITE_INTERRUPT : code;
}

static void end_body(struct sql_definition *function, sqlite3_stmt *body) {
    if (function->idle) {
        sqlite3_finalize(body);
        return;
    }
    sqlite3_reset(body);
    function->idle = body;
}

/* Gives a failure of SQLite's own the function's name, and keeps it from being lost with the body. */
static int explain_failure(const struct sql_definition *function, int code) {
    struct sql_connection *connection = function->connection;
    if (code == SQLITE_INTERRUPT || code == SQLITE_NOMEM || connection->failure != WEFT_OK)
        return code;
    return sql_fail(connection, "%s, in the function %s", sqlite3_errmsg(connection->sqlite),
                    function->name.data);
}

static void call_scalar(sqlite3_context *call, int count, sqlite3_value **arguments) {
    (void)count;
    struct sql_definition *function = sqlite3_user_data(call);
    sqlite3_stmt *body;
    int code = start_body(function, arguments, &body);
    code = code == SQLITE_OK ? step_body(function, body) : code;
    if (code == SQLITE_ROW)
        sqlite3_result_value(call, sqlite3_column_value(body, 0));
    else if (code != SQLITE_DONE)
        sqlite3_result_error_code(call, explain_failure(function, code));
    end_body(function, body);
}

/* ---- Table functions, whose arguments are hidden columns after the others ---- */

struct function_table {
    sqlite3_vtab base;
    struct sql_definition *function;
};

struct function_cursor {
    sqlite3_vtab_cursor base;
    struct sql_definition *function;
    sqlite3_value *arguments[DEFINITION_MAX_PARAMETERS];
    sqlite3_stmt *body; /* One of these two gives the rows. */
    struct exec_answer *answer;
    uint32_t row, row_count; /* Among those that the answer has at hand. */
    int64_t rows_passed;
    bool has_row;
};

static int connect_table(sqlite3 *sqlite, void *context, int argc, const char *const *argv,
                         sqlite3_vtab **out, char **message) {
    (void)argc, (void)argv, (void)message;
    struct sql_definition *function = context;
    struct buffer sql = {0};
    buffer_printf(&sql, "create table x(%s", function->columns.data);
    for (int i = 0; i < function->parameter_count; i++)
        buffer_printf(&sql, ", \"%s\" HIDDEN", function->parameters[i].data);
    buffer_add_char(&sql, ')');
    const int code = sql.failed ? SQLITE_NOMEM : sqlite3_declare_vtab(sqlite, buffer_string(&sql));
    buffer_free(&sql);
    struct function_table *table = code == SQLITE_OK ? mem_zeroed(1, sizeof *table) : NULL;
    if (!table)
        return code == SQLITE_OK ? sql_fail_memory(function->connection) : code;
    table->function = function;
    *out = &table->base;
    return SQLITE_OK;
}

static int disconnect_table(sqlite3_vtab *table) {
    mem_free(table);
    return SQLITE_OK;
}

static int best_index(sqlite3_vtab *base, sqlite3_index_info *info) {
    const struct sql_definition *function = ((struct function_table *)base)->function;
    info->estimatedRows = 16;
    info->estimatedCost = 1000;
    return sql_take_arguments(info, function->column_count, function->parameter_count);
}

static int open_cursor(sqlite3_vtab *base, sqlite3_vtab_cursor **out) {
    struct sql_definition *function = ((struct function_table *)base)->function;
    struct function_cursor *cursor = mem_zeroed(1, sizeof *cursor);
    if (!cursor)
        return sql_fail_memory(function->connection);
    cursor->function = function;
    *out = &cursor->base;
    return SQLITE_OK;
}

static void reset_cursor(struct function_cursor *cursor) {
    if (cursor->body)
        end_body(cursor->function, cursor->body);
    exec_answer_close(cursor->answer);
    for (int i = 0; i < cursor->function->parameter_count; i++)
        sqlite3_value_free(cursor->arguments[i]);
    *cursor = (struct function_cursor){.base = cursor->base, .function = cursor->function};
}

static int close_cursor(sqlite3_vtab_cursor *base) {
    reset_cursor((struct function_cursor *)base);
    mem_free(base);
    return SQLITE_OK;
}

static int next_row(sqlite3_vtab_cursor *base) {
    struct function_cursor *cursor = (struct function_cursor *)base;
    int code = SQLITE_OK;
    cursor->rows_passed++;
    if (cursor->body) {
        code = step_body(cursor->function, cursor->body);
        cursor->has_row = code == SQLITE_ROW;
        return code == SQLITE_ROW || code == SQLITE_DONE ? SQLITE_OK
                                                         : explain_failure(cursor->function, code);
    }
    if (++cursor->row >= cursor->row_count) {
        cursor->row = 0;
        code = exec_answer_next(cursor->answer, &cursor->row_count);
    }
    cursor->has_row = code == SQLITE_OK && cursor->row_count;
    return code;
}

static int filter(sqlite3_vtab_cursor *base, int number, const char *plan, int count,
                  sqlite3_value **arguments) {
    (void)plan;
    struct function_cursor *cursor = (struct function_cursor *)base;
    struct sql_definition *function = cursor->function;
    struct sql_connection *connection = function->connection;
    reset_cursor(cursor);
    if (number == SQL_MISSING_ARGUMENT)
        return sql_fail_arguments(connection, function->name.data, function->parameter_count);
    for (int i = 0; i < count; i++)
        if (!(cursor->arguments[i] = sqlite3_value_dup(arguments[i])))
            return SQLITE_NOMEM;
    if (function->has_heavy_parts && !connection->options.no_fast_path) {
        struct buffer account = {0};
        const struct exec_request request = {.sql = function->body.data,
                                             .columns = function->column_count,
                                             .function = function,
                                             .arguments = arguments};
        cursor->answer = executor_answer(connection, request, &account);
        buffer_free(&account);
    }
    const int code = cursor->answer ? SQLITE_OK : start_body(function, arguments, &cursor->body);
    return code == SQLITE_OK ? next_row(base) : explain_failure(function, code);
}

static int is_at_end(sqlite3_vtab_cursor *base) {
    return !((struct function_cursor *)base)->has_row;
}

static int read_column(sqlite3_vtab_cursor *base, sqlite3_context *call, int column) {
    const struct function_cursor *cursor = (struct function_cursor *)base;
    if (column >= cursor->function->column_count)
        sqlite3_result_value(call, cursor->arguments[column - cursor->function->column_count]);
    else if (cursor->body)
        sqlite3_result_value(call, sqlite3_column_value(cursor->body, column));
    else
        exec_answer_return(cursor->answer, cursor->row, column, call);
    return SQLITE_OK;
}

static int read_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid) {
    *rowid = ((struct function_cursor *)base)->rows_passed;
    return SQLITE_OK;
}

/* `own` is the function itself, or NULL to take it away. */
static int set_function(const struct sql_definition *function, struct sql_definition *own) {
    static const sqlite3_module module = {READ_ONLY_METHODS};
    sqlite3 *sqlite = function->connection->sqlite;
    if (function->kind == DEFINED_TABLE)
        return sqlite3_create_module(sqlite, function->name.data, own ? &module : NULL, own);
    return sqlite3_create_function(sqlite, function->name.data, function->parameter_count, SQLITE_UTF8, own,
                                   own ? call_scalar : NULL, NULL, NULL);
}

int calls_register(struct sql_definition *function, const struct sql_definition *replaced) {
    const int code = replaced ? set_function(replaced, NULL) : SQLITE_OK;
    return code == SQLITE_OK ? set_function(function, function) : code;
}
