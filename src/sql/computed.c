/* The virtual tables of computed.def. A table's rows are kept with the connection, and a function's with its
 * cursor. An equality on one column goes through an index of hashes, so that joins take linear time. */
#include "sql/computed.h"

#include "base/hash.h"
#include "sql/connection.h"

#define NO_COLUMN (-1)
#define MISSING_ARGUMENT (-2)

static const struct computed_table *const definitions[] = {
#define COMPUTED_TABLE(variable) &(variable),
#include "sql/computed.def"
#undef COMPUTED_TABLE
    NULL};

struct computed {
    sqlite3_vtab base;
    struct sql_connection *connection;
    const struct computed_table *definition;
    int columns, arguments;
    bool filled;
    struct sql_rows rows;
};

struct cursor {
    sqlite3_vtab_cursor base;
    struct sql_rows own_rows, arguments;
    const struct sql_rows *rows;
    VEC(struct keyed) index;
    int indexed_column;
    bool uses_index;
    size_t at, end; /* Rows, or places in the index. */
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
    struct computed *table = mem_zeroed(1, sizeof *table);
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
    sql_rows_clear(&((struct computed *)base)->rows);
    mem_free(base);
    return SQLITE_OK;
}

static int find_equality(const sqlite3_index_info *info, int column, bool usable) {
    for (int i = 0; i < info->nConstraint; i++)
        if (info->aConstraint[i].iColumn == column && info->aConstraint[i].op == SQLITE_INDEX_CONSTRAINT_EQ &&
            info->aConstraint[i].usable == usable)
            return i;
    return -1;
}

/* idxNum is the column to look up. */
static int best_index(sqlite3_vtab *base, sqlite3_index_info *info) {
    const struct computed *table = (struct computed *)base;
    info->idxNum = NO_COLUMN;
    info->estimatedRows = table->arguments ? 16 : 1000;
    info->estimatedCost = 1000;
    for (int i = 0; i < table->arguments; i++) {
        const int found = find_equality(info, table->columns + i, true);
        if (found < 0 && find_equality(info, table->columns + i, false) >= 0)
            return SQLITE_CONSTRAINT;
        if (found < 0) {
            info->idxNum = MISSING_ARGUMENT;
            info->estimatedCost = 1e30;
            break;
        }
        info->aConstraintUsage[found] = (struct sqlite3_index_constraint_usage){i + 1, true};
    }
    /* From the last column back, since a name tells rows apart better than the category before it. */
    for (int column = table->columns - 1; !table->arguments && column >= 0; column--) {
        const int found = find_equality(info, column, true);
        if (found >= 0 && sqlite3_stricmp(sqlite3_vtab_collation(info, found), "binary") == 0) {
            info->aConstraintUsage[found].argvIndex = 1;
            info->idxNum = column;
            info->estimatedRows = 2;
            info->estimatedCost = 8;
            break;
        }
    }
    return SQLITE_OK;
}

static int open_cursor(sqlite3_vtab *base, sqlite3_vtab_cursor **out) {
    const struct computed *table = (struct computed *)base;
    struct space *space = table->connection->store->space;
    struct cursor *cursor = mem_zeroed(1, sizeof *cursor);
    if (!cursor)
        return sql_fail_memory(table->connection);
    sql_rows_init(&cursor->own_rows, space, (size_t)table->columns);
    sql_rows_init(&cursor->arguments, NULL, 1);
    cursor->index.space = space;
    cursor->indexed_column = NO_COLUMN;
    *out = &cursor->base;
    return SQLITE_OK;
}

static int close_cursor(sqlite3_vtab_cursor *base) {
    struct cursor *cursor = (struct cursor *)base;
    sql_rows_clear(&cursor->own_rows);
    sql_rows_clear(&cursor->arguments);
    vec_free(&cursor->index);
    mem_free(cursor);
    return SQLITE_OK;
}

static int fill(struct computed *table, const struct value *arguments, struct sql_rows *rows) {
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

static int call_function(struct computed *table, struct cursor *cursor, sqlite3_value **operands) {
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

/* Values that SQLite could find equal have one hash. Since an affinity can make text a number, that is so
 * only if text that starts like a number is left to a scan. */
static bool hash_value(struct value value, int64_t *hash) {
    *hash = 0;
    if (value.type == VALUE_TEXT)
        *hash = (int64_t)hash_bytes(value.text.data, value.text.length, 0);
    else if (value.type != VALUE_NULL)
        *hash = key_of_real(value.type == VALUE_INT ? (double)value.integer : value.real); /* -0.0 is 0. */
    return value.type != VALUE_TEXT || !value.text.length ||
           !strchr("0123456789+-. \t\n\v\f\r", value.text.data[0]);
}

static bool build_index(struct cursor *cursor, int column) {
    const size_t count = sql_rows_count(cursor->rows);
    cursor->index.count = 0;
    if (!vec_reserve(&cursor->index, count))
        return false;
    for (size_t row = 0; row < count; row++) {
        int64_t hash;
        hash_value(sql_rows_at(cursor->rows, row)[column], &hash);
        cursor->index.items[cursor->index.count++] = (struct keyed){hash, (uint32_t)row};
    }
    cursor->indexed_column = column;
    return keyed_sort(cursor->index.space, cursor->index.items, count);
}

static bool column_holds_text(const struct sql_rows *rows, int column) {
    for (size_t row = 0; row < sql_rows_count(rows); row++)
        if (sql_rows_at(rows, row)[column].type != VALUE_NULL)
            return sql_rows_at(rows, row)[column].type == VALUE_TEXT;
    return false;
}

static bool look_up(struct cursor *cursor, int column, struct value wanted) {
    int64_t hash;
    if (!hash_value(wanted, &hash) || (wanted.type == VALUE_TEXT) != column_holds_text(cursor->rows, column))
        return true;
    if (cursor->indexed_column != column && !build_index(cursor, column))
        return false;
    cursor->uses_index = true;
    cursor->at = keyed_count_below(cursor->index.items, cursor->index.count, hash);
    cursor->end = keyed_count_up_to(cursor->index.items, cursor->index.count, hash);
    return true;
}

static int filter(sqlite3_vtab_cursor *base, int column, const char *plan, int count,
                  sqlite3_value **operands) {
    (void)plan, (void)count;
    struct cursor *cursor = (struct cursor *)base;
    struct computed *table = (struct computed *)base->pVtab;
    if (column == MISSING_ARGUMENT)
        return sql_fail(table->connection, "%s takes %d argument%s in parentheses", table->definition->name,
                        table->arguments, table->arguments > 1 ? "s" : "");
    int code = SQLITE_OK;
    cursor->rows = &table->rows;
    if (table->arguments)
        code = call_function(table, cursor, operands);
    else if (!table->filled)
        code = fill(table, NULL, &table->rows);
    table->filled = code == SQLITE_OK;
    cursor->uses_index = false;
    cursor->at = 0;
    cursor->end = sql_rows_count(cursor->rows);
    if (code == SQLITE_OK && column != NO_COLUMN && !look_up(cursor, column, sql_value(operands[0])))
        return sql_fail_memory(table->connection);
    return code;
}

static int next_row(sqlite3_vtab_cursor *base) {
    ((struct cursor *)base)->at++;
    return SQLITE_OK;
}

static int is_at_end(sqlite3_vtab_cursor *base) {
    return ((struct cursor *)base)->at >= ((struct cursor *)base)->end;
}

static size_t current_row(const struct cursor *cursor) {
    return cursor->uses_index ? cursor->index.items[cursor->at].row : cursor->at;
}

static int read_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int column) {
    const struct cursor *cursor = (struct cursor *)base;
    const int columns = ((struct computed *)base->pVtab)->columns;
    sql_return(context,
               column < columns ? sql_rows_at(cursor->rows, current_row(cursor))[column]
                                : cursor->arguments.cells.items[column - columns],
               true);
    return SQLITE_OK;
}

static int read_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid) {
    *rowid = (sqlite3_int64)current_row((struct cursor *)base);
    return SQLITE_OK;
}

const char *computed_table_name(size_t index) {
    return definitions[index] ? definitions[index]->name : NULL;
}

int computed_register(struct sql_connection *connection) {
    static const sqlite3_module module = {READ_ONLY_METHODS};
    int code = SQLITE_OK;
    for (size_t i = 0; definitions[i] && code == SQLITE_OK; i++)
        code = sqlite3_create_module(connection->sqlite, definitions[i]->name, &module, connection);
    return code;
}
