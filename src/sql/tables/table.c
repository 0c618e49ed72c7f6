/* The virtual tables of the catalog, which read the store's columns in place. */
#include "sql/connection.h"
#include "sql/tables/plan.h"

struct table_handle {
    sqlite3_vtab base;
    struct relation *relation;
};

#define RECENT_TEXTS 4

/* The outer table of a join is asked for its text again at each inner row, and sorted rows repeat theirs. */
struct recent_text {
    const struct sql_field *field;
    int64_t key;
    struct text text;
};

struct table_cursor {
    sqlite3_vtab_cursor base;
    int64_t argument;
    struct buffer scratch;
    struct recent_text recent[RECENT_TEXTS];
    struct sql_scan scan;
    struct order_cursor ordering;
};

static int connect_table(sqlite3 *sqlite, void *context, int argc, const char *const *argv,
                         sqlite3_vtab **out, char **message) {
    (void)sqlite, (void)argc, (void)message;
    struct sql_connection *connection = context;
    struct relation *relation;
    int code = sql_result(
        connection, relation_get(connection, catalog_find(text_of(argv[0])), &relation, &connection->error));
    if (code == SQLITE_OK)
        code = relation_declare(relation, relation->entry->walk ? ", start_id HIDDEN" : "");
    if (code != SQLITE_OK)
        return code;
    struct table_handle *table = mem_zeroed(1, sizeof *table);
    if (!table)
        return sql_fail_memory(connection);
    table->relation = relation;
    *out = &table->base;
    return SQLITE_OK;
}

static int disconnect_table(sqlite3_vtab *table) {
    mem_free(table);
    return SQLITE_OK;
}

static int best_index(sqlite3_vtab *table, sqlite3_index_info *info) {
    const struct relation *relation = ((struct table_handle *)table)->relation;
    struct sql_connection *connection = relation->connection;
    struct stop stop = sql_stop(connection);
    /* Every statement that reads a table has it planned first, and the plan needs its size. */
    const weft_status status = relation->entry->derive
                                   ? relation->entry->derive(relation->store, &stop, &connection->error)
                                   : WEFT_OK;
    return status == WEFT_OK ? plan_choose(relation, info) : sql_result(connection, status);
}

static int open_cursor(sqlite3_vtab *table, sqlite3_vtab_cursor **out) {
    struct relation *relation = ((struct table_handle *)table)->relation;
    struct table_cursor *cursor = mem_alloc(sizeof *cursor);
    if (!cursor)
        return sql_fail_memory(relation->connection);
    memset(cursor, 0,
           offsetof(struct table_cursor, ordering.batch)); /* A subquery opens one for each outer row. */
    cursor->scan.relation = relation;
    *out = &cursor->base;
    return SQLITE_OK;
}

static int close_cursor(sqlite3_vtab_cursor *base) {
    struct table_cursor *cursor = (struct table_cursor *)base;
    order_free(&cursor->ordering);
    sql_scan_free(&cursor->scan);
    buffer_free(&cursor->scratch);
    mem_free(cursor);
    return SQLITE_OK;
}

static int read_argument(struct table_cursor *cursor, int arguments, sqlite3_value **operands) {
    const struct relation *relation = cursor->scan.relation;
    const char *name = relation->entry->name;
    if (!arguments || sqlite3_value_type(operands[0]) != SQLITE_INTEGER)
        return sql_fail(relation->connection, "%s takes the id of a slice, as in %s(42)", name, name);
    cursor->argument = sqlite3_value_int64(operands[0]);
    if ((uint64_t)cursor->argument >= store_rows(relation->store, TABLE_SLICE))
        return sql_fail(relation->connection, "%s: no slice has the id %lld", name,
                        (long long)cursor->argument);
    return SQLITE_OK;
}

static int filter(sqlite3_vtab_cursor *base, int arguments, const char *plan, int count,
                  sqlite3_value **operands) {
    (void)count;
    struct table_cursor *cursor = (struct table_cursor *)base;
    sql_scan_reset(&cursor->scan);
    cursor->ordering.row = NO_ROW;
    if (arguments && sqlite3_value_type(operands[0]) == SQLITE_NULL)
        return SQLITE_OK;
    int code = cursor->scan.relation->entry->walk ? read_argument(cursor, arguments, operands) : SQLITE_OK;
    if (code == SQLITE_OK)
        code = plan_apply(plan, operands + arguments, &cursor->scan, &cursor->ordering);
    if (code == SQLITE_OK)
        code = sql_scan_start(&cursor->scan, (uint32_t)cursor->argument);
    return code == SQLITE_OK ? order_start(&cursor->ordering, &cursor->scan) : code;
}

static int next_row(sqlite3_vtab_cursor *base) {
    return order_next(&((struct table_cursor *)base)->ordering);
}

static int is_at_end(sqlite3_vtab_cursor *base) {
    return ((struct table_cursor *)base)->ordering.row == NO_ROW;
}

static void return_text(sqlite3_context *context, struct recent_text *recent, const struct sql_field *field,
                        int64_t key) {
    if (recent->field != field || recent->key != key)
        *recent = (struct recent_text){
            field, key, strings_get(field->path[0]->table->store, field_cell_of_key(field, key))};
    if (recent->text.data)
        sqlite3_result_text(context, recent->text.data, (int)recent->text.length, SQLITE_STATIC);
}

static void return_int(sqlite3_context *context, int64_t cell) {
    if (cell != CELL_NULL)
        sqlite3_result_int64(context, cell);
}

static int read_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int column) {
    struct table_cursor *cursor = (struct table_cursor *)base;
    const struct relation *relation = cursor->scan.relation;
    if (column == relation->field_count) {
        sqlite3_result_int64(context, cursor->argument);
        return SQLITE_OK;
    }
    const struct sql_field *field = &relation->fields[column];
    order_prefetch(&cursor->ordering, field->path[0]);
    if (field_has_cells(field)) {
        const int64_t key = column_get(field->path[0], cursor->ordering.row);
        if (field->type == COLUMN_TEXT)
            return_text(context, &cursor->recent[column % RECENT_TEXTS], field, key);
        else
            return_int(context, field_cell_of_key(field, key));
        return SQLITE_OK;
    }
    cursor->scratch.length = 0;
    sql_return(context, field_value(field, cursor->ordering.row, &cursor->scratch), field->formula != NULL);
    return cursor->scratch.failed ? sql_fail_memory(relation->connection) : SQLITE_OK;
}

static int read_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid) {
    *rowid = ((struct table_cursor *)base)->ordering.row;
    return SQLITE_OK;
}

int tables_register(struct sql_connection *connection) {
    static const sqlite3_module module = {READ_ONLY_METHODS};
    int code = SQLITE_OK;
    for (size_t i = 0; i < catalog_count() && code == SQLITE_OK; i++)
        code = sqlite3_create_module(connection->sqlite, catalog_at(i)->name, &module, connection);
    return code;
}
