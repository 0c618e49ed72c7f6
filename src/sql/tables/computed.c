/* The virtual tables of computed.def. A table's rows are kept with the connection, and a function's with its
 * cursor. */
#include "sql/tables/computed.h"

#include "sql/parser/tokens.h"
#include "sql/tables/lookup.h"

static const struct computed_table *const definitions[] = {
#define COMPUTED_TABLE(variable) &(variable),
#include "sql/tables/computed.def"
#undef COMPUTED_TABLE
    NULL};

struct computed_handle {
    sqlite3_vtab base;
    struct sql_connection *connection;
    const struct computed_table *definition;
    int columns, arguments;
    bool filled;
    struct sql_rows rows;
    struct lookup lookup;
};

struct computed_cursor {
    struct lookup_cursor head;
    struct sql_rows own_rows, arguments;
    const struct sql_rows *rows;
};

static int count_matches(const char *text, const char *word) {
    int count = 0;
    for (const char *at = strcasestr(text, word); at; at = strcasestr(at + 1, word))
        count++;
    return count;
}

static int connect_table(sqlite3 *sqlite, void *context, int argc, const char *const *argv,
                         sqlite3_vtab **out, char **message) {
    (void)argc, (void)message;
    struct sql_connection *connection = context;
    const struct computed_table *const *found = definitions;
    while (*found && sqlite3_stricmp((*found)->name, argv[0]) != 0)
        found++;
    char *sql = *found ? sqlite3_mprintf("create table x(%s)", (*found)->columns) : NULL;
    const int code = sql ? sqlite3_declare_vtab(sqlite, sql) : SQLITE_NOMEM;
    sqlite3_free(sql);
    if (!sql || code != SQLITE_OK)
        return code;
    struct computed_handle *table = mem_zeroed(1, sizeof *table);
    if (!table)
        return sql_fail_memory(connection);
    table->connection = connection;
    table->definition = *found;
    table->arguments = count_matches((*found)->columns, " hidden");
    table->columns = count_matches((*found)->columns, ",") + 1 - table->arguments;
    sql_rows_init(&table->rows, connection->store->space, (size_t)table->columns);
    *out = &table->base;
    return SQLITE_OK;
}

static int disconnect_table(sqlite3_vtab *base) {
    sql_rows_clear(&((struct computed_handle *)base)->rows);
    lookup_free(&((struct computed_handle *)base)->lookup);
    mem_free(base);
    return SQLITE_OK;
}

static int best_index(sqlite3_vtab *base, sqlite3_index_info *info) {
    const struct computed_handle *table = (struct computed_handle *)base;
    info->estimatedRows = table->arguments ? 16 : 1000;
    info->estimatedCost = 1000;
    if (sql_take_arguments(info, table->columns, table->arguments) != SQLITE_OK)
        return SQLITE_CONSTRAINT;
    sqlite3_str *plan = sqlite3_str_new(NULL);
    if (!table->arguments && lookup_plan(table->connection, info, plan)) {
        info->estimatedRows = 2;
        info->estimatedCost = 8;
    }
    const int code = sqlite3_str_errcode(plan);
    info->idxStr = sqlite3_str_finish(plan); /* NULL if it is empty. */
    info->needToFreeIdxStr = true;
    return code;
}

static int open_cursor(sqlite3_vtab *base, sqlite3_vtab_cursor **out) {
    const struct computed_handle *table = (struct computed_handle *)base;
    struct space *space = table->connection->store->space;
    struct computed_cursor *cursor = mem_zeroed(1, sizeof *cursor);
    if (!cursor)
        return sql_fail_memory(table->connection);
    sql_rows_init(&cursor->own_rows, space, (size_t)table->columns);
    sql_rows_init(&cursor->arguments, NULL, 1);
    *out = &cursor->head.base;
    return SQLITE_OK;
}

static int close_cursor(sqlite3_vtab_cursor *base) {
    struct computed_cursor *cursor = (struct computed_cursor *)base;
    sql_rows_clear(&cursor->own_rows);
    sql_rows_clear(&cursor->arguments);
    mem_free(cursor);
    return SQLITE_OK;
}

static int fill(struct computed_handle *table, const struct value *arguments, struct sql_rows *rows) {
    struct sql_connection *connection = table->connection;
    sql_rows_clear(rows);
    struct stop stop = sql_stop(connection);
    const weft_status status =
        table->definition->fill(connection->store, arguments, &stop, rows, &connection->error);
    if (stop_fired(&stop)) {
        sql_rows_clear(rows);
        return SQLITE_INTERRUPT;
    }
    if (status != WEFT_OK)
        return sql_result(connection, status == WEFT_ERR_ARG ? WEFT_ERR_SQL : status);
    return rows->failed ? sql_fail_memory(connection) : SQLITE_OK;
}

static int call_function(struct computed_handle *table, struct computed_cursor *cursor,
                         sqlite3_value **operands) {
    cursor->rows = &cursor->own_rows;
    sql_rows_clear(&cursor->own_rows);
    sql_rows_clear(&cursor->arguments);
    for (int i = 0; i < table->arguments; i++) {
        const struct value value = sql_value(operands[i]);
        if (value.type == VALUE_NULL)
            return SQLITE_OK;
        if (value.type == VALUE_TEXT)
            sql_add_text(&cursor->arguments, value.text);
        else
            sql_add_value(&cursor->arguments, value);
    }
    return cursor->arguments.failed ? sql_fail_memory(table->connection)
                                    : fill(table, cursor->arguments.cells.items, &cursor->own_rows);
}

static struct value cell_of_rows(const void *rows, size_t row, int column) {
    return sql_rows_at(rows, row)[column];
}

static int fill_table(struct computed_handle *table) {
    const int code = fill(table, NULL, &table->rows);
    table->filled = code == SQLITE_OK;
    table->lookup = (struct lookup){.connection = table->connection,
                                    .rows = sql_rows_count(&table->rows),
                                    .cell = cell_of_rows,
                                    .table = &table->rows};
    return code;
}

static int filter(sqlite3_vtab_cursor *base, int number, const char *plan, int count,
                  sqlite3_value **operands) {
    (void)count;
    struct computed_cursor *cursor = (struct computed_cursor *)base;
    struct computed_handle *table = (struct computed_handle *)base->pVtab;
    if (number == SQL_MISSING_ARGUMENT)
        return sql_fail_arguments(table->connection, table->definition->name, table->arguments);
    int code = SQLITE_OK;
    cursor->rows = &table->rows;
    if (table->arguments)
        code = call_function(table, cursor, operands);
    else if (!table->filled)
        code = fill_table(table);
    cursor->head.found = (struct lookup_matches){.end = sql_rows_count(cursor->rows)};
    if (code == SQLITE_OK && plan && !lookup_find(&table->lookup, plan, operands, &cursor->head.found))
        return sql_give_up(table->connection);
    return code;
}

static int read_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int column) {
    const struct computed_cursor *cursor = (struct computed_cursor *)base;
    const int columns = ((struct computed_handle *)base->pVtab)->columns;
    sql_return(context,
               column < columns ? sql_rows_at(cursor->rows, lookup_row(&cursor->head))[column]
                                : cursor->arguments.cells.items[column - columns],
               true);
    return SQLITE_OK;
}

const char *computed_table_name(size_t index) {
    return definitions[index] ? definitions[index]->name : NULL;
}

bool computed_table_exists(struct text name) {
    const struct computed_table *const *found = definitions;
    while (*found && !names_equal(text_of((*found)->name), name))
        found++;
    return *found;
}

int computed_register(struct sql_connection *connection) {
    static const sqlite3_module module = {LOOKUP_METHODS};
    int code = SQLITE_OK;
    for (size_t i = 0; definitions[i] && code == SQLITE_OK; i++)
        code = sqlite3_create_module(connection->sqlite, definitions[i]->name, &module, connection);
    return code;
}
