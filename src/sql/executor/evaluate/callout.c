/* substr(name, 1, 8) becomes the statement
 *
 *     select substr(c0, ?3, ?4) from weft_operands(?1)
 *
 * whose table never ends, and shows whichever operands are due. The statement is stepped once for each value
 * and never reset, so SQLite keeps what it has made of the constants, such as a compiled regular
 * expression. */
#include "sql/executor/evaluate/callout.h"

#define POINTER_TYPE "weft_callout"
#define FIRST_CONSTANT 2

struct callout {
    sqlite3_stmt *statement;
    const struct exec_pool *pool;
    const struct exec_vector *const *operands;
    uint32_t row;
};

/* ---- The table ---- */

struct operand_cursor {
    sqlite3_vtab_cursor base;
    const struct callout *callout; /* NULL, and so no rows, in a query of the user's. */
};

static int connect_table(sqlite3 *sqlite, void *context, int argc, const char *const *argv,
                         sqlite3_vtab **out, char **message) {
    (void)context, (void)argc, (void)argv, (void)message;
    _Static_assert(EXEC_MAX_OPERANDS == 16, "the table has a column for each operand");
    const int code = sqlite3_declare_vtab(
        sqlite,
        "create table x(c0, c1, c2, c3, c4, c5, c6, c7, c8, c9, c10, c11, c12, c13, c14, c15, call HIDDEN)");
    *out = code == SQLITE_OK ? mem_zeroed(1, sizeof **out) : NULL;
    return code != SQLITE_OK ? code : *out ? SQLITE_OK : SQLITE_NOMEM;
}

static int disconnect_table(sqlite3_vtab *table) {
    mem_free(table);
    return SQLITE_OK;
}

static int best_index(sqlite3_vtab *table, sqlite3_index_info *info) {
    (void)table;
    if (info->nConstraint && info->aConstraint->usable && info->aConstraint->iColumn == EXEC_MAX_OPERANDS)
        *info->aConstraintUsage = (struct sqlite3_index_constraint_usage){1, true};
    return SQLITE_OK;
}

static int open_cursor(sqlite3_vtab *table, sqlite3_vtab_cursor **out) {
    (void)table;
    *out = mem_zeroed(1, sizeof(struct operand_cursor));
    return *out ? SQLITE_OK : SQLITE_NOMEM;
}

static int close_cursor(sqlite3_vtab_cursor *cursor) {
    mem_free(cursor);
    return SQLITE_OK;
}

static int filter(sqlite3_vtab_cursor *cursor, int number, const char *plan, int count,
                  sqlite3_value **arguments) {
    (void)number, (void)plan;
    ((struct operand_cursor *)cursor)->callout =
        count ? sqlite3_value_pointer(*arguments, POINTER_TYPE) : NULL;
    return SQLITE_OK;
}

static int next_row(sqlite3_vtab_cursor *cursor) {
    (void)cursor;
    return SQLITE_OK;
}

static int is_at_end(sqlite3_vtab_cursor *cursor) {
    return !((struct operand_cursor *)cursor)->callout;
}

static int read_column(sqlite3_vtab_cursor *cursor, sqlite3_context *call, int column) {
    const struct callout *callout = ((struct operand_cursor *)cursor)->callout;
    pool_return(callout->pool, call, vector_get(callout->operands[column], callout->row), false);
    return SQLITE_OK;
}

static int read_rowid(sqlite3_vtab_cursor *cursor, sqlite3_int64 *rowid) {
    (void)cursor;
    *rowid = 0;
    return SQLITE_OK;
}

/* ---- The affinities, which SQL cannot otherwise ask for ---- */

static void as_number(sqlite3_context *call, int count, sqlite3_value **arguments) {
    (void)count;
    sqlite3_value_numeric_type(*arguments);
    sqlite3_result_value(call, *arguments);
}

static void as_text(sqlite3_context *call, int count, sqlite3_value **arguments) {
    (void)count;
    const int type = sqlite3_value_type(*arguments);
    if (type == SQLITE_INTEGER || type == SQLITE_FLOAT)
        sql_return(
            call,
            (struct value){.type = VALUE_TEXT, .text = text_of((const char *)sqlite3_value_text(*arguments))},
            true);
    else
        sqlite3_result_value(call, *arguments);
}

int callout_register(struct sql_connection *connection, void *owned, void (*destroy)(void *owned)) {
    static const sqlite3_module module = {READ_ONLY_METHODS};
    static const struct sql_function functions[] = {{"weft_as_number", 1, as_number},
                                                    {"weft_as_text", 1, as_text}};
    const int code = sqlite3_create_module_v2(connection->sqlite, "weft_operands", &module, owned, destroy);
    return code == SQLITE_OK ? sql_add_functions(connection, functions, COUNT_OF(functions)) : code;
}

/* ---- Calls ---- */

static void release_callout(void *callout) {
    sqlite3_finalize(((struct callout *)callout)->statement);
}

static struct callout *prepare_callout(struct exec_context *context, struct exec_expr *expr) {
    struct callout *callout = exec_alloc(context, 1, sizeof *callout);
    if (!callout)
        return NULL;
    callout->pool = context->pool;
    struct buffer sql = {0};
    buffer_printf(&sql, "select %s", expr->spelling.before);
    for (int i = 0; i < expr->operands.count; i++) {
        const bool is_constant = expr->operands.items[i]->op == OP_CONSTANT;
        buffer_printf(&sql, is_constant ? "%s?%d" : "%sc%d", i ? expr->spelling.between : "",
                      is_constant ? FIRST_CONSTANT + i : i);
    }
    buffer_printf(&sql, "%s from weft_operands(?1)", expr->spelling.after);
    bool ok = !sql.failed &&
              sqlite3_prepare_v2(context->connection->sqlite, buffer_string(&sql), -1, &callout->statement,
                                 NULL) == SQLITE_OK &&
              sqlite3_bind_pointer(callout->statement, 1, callout, POINTER_TYPE, NULL) == SQLITE_OK;
    buffer_free(&sql);
    for (int i = 0; ok && i < expr->operands.count; i++)
        if (expr->operands.items[i]->op == OP_CONSTANT)
            ok = pool_bind(context->pool, callout->statement, FIRST_CONSTANT + i,
                           expr->operands.items[i]->constant) == SQLITE_OK;
    if (!ok) {
        release_callout(callout);
        return NULL;
    }
    expr->release = release_callout;
    return expr->state = callout;
}

void callout_compute(struct exec_context *context, struct exec_expr *expr,
                     const struct exec_vector *const *operands, const uint32_t *chosen, uint32_t count,
                     struct exec_vector *out) {
    pthread_mutex_lock(&context->lock);
    struct callout *callout = expr->state ? expr->state : prepare_callout(context, expr);
    bool ok = callout && exec_goes_on(context);
    for (uint32_t i = 0; i < count; i++) {
        if (ok) {
            callout->operands = operands;
            callout->row = chosen[i];
            ok = sqlite3_step(callout->statement) == SQLITE_ROW;
        }
        vector_set(out, i,
                   ok ? pool_import(context->pool, sqlite3_column_value(callout->statement, 0))
                      : EXEC_NO_VALUE);
    }
    if (!ok)
        exec_give_up(context, "a function failed on some row");
    pthread_mutex_unlock(&context->lock);
    vector_settle(out, count);
}
