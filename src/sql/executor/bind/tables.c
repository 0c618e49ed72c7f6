#include "sql/executor/bind/tables.h"

#include <stdarg.h>

#include "sql/executor/state.h"
#include "sql/tables/computed.h"

typedef AST_LIST(struct text) text_list;

/* The cells of all rows of a query on the schema, as texts. The format is that of sqlite3_mprintf. */
static text_list ask_schema(struct exec_binder *binder, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *sql = sqlite3_vmprintf(format, arguments);
    va_end(arguments);
    sqlite3_stmt *query = NULL;
    struct buffer cells = {0};
    int code = sql ? sqlite3_prepare_v2(binder->nodes.context->connection->sqlite, sql, -1, &query, NULL)
                   : SQLITE_NOMEM;
    while (query && (code = sqlite3_step(query)) == SQLITE_ROW) {
        for (int i = 0; i < sqlite3_column_count(query); i++) {
            const char *cell = (const char *)sqlite3_column_text(query, i);
            buffer_add_string(&cells, cell ? cell : "");
            buffer_add_char(&cells, '\0');
        }
    }
    const size_t bytes = cells.length;
    const char *kept =
        code != SQLITE_DONE || cells.failed ? NULL : arena_copy(&binder->tree->arena, cells.data, bytes);
    sqlite3_finalize(query);
    sqlite3_free(sql);
    buffer_free(&cells);
    if (!kept)
        ast_refuse(binder->tree, "the schema could not be read");
    text_list texts = {0};
    for (const char *at = kept; at < kept + bytes; at += strlen(at) + 1)
        ast_push(binder->tree, &texts, text_of(at));
    return texts;
}

static void add_relation_column(struct exec_binder *binder, struct bound_table *bound, int column) {
    static const struct {
        enum exec_affinity affinity;
        unsigned types;
    } kinds[] = {
        [COLUMN_INT] = {AFFINITY_INTEGER, EXEC_TYPE_BIT(EXEC_INT)},
        [COLUMN_REAL] = {AFFINITY_REAL, EXEC_TYPE_BIT(EXEC_REAL)},
        [COLUMN_TEXT] = {AFFINITY_TEXT, EXEC_TYPE_BIT(EXEC_TEXT)},
        [COLUMN_NUMBER] = {AFFINITY_BLOB, EXEC_NUMBERS},
    };
    const struct sql_field *field = &bound->source->relation->fields[column];
    struct exec_expr *expr = node_column(&binder->nodes, bound->source, column, kinds[field->type].affinity,
                                         kinds[field->type].types);
    ast_push(binder->tree, &bound->columns.columns,
             (struct scope_column){.name = field->name, .expr = expr, .is_hidden = field->hidden});
}

static struct bound_table bind_relation(struct exec_binder *binder, size_t entry) {
    struct bound_table bound = {.source = node_source(&binder->nodes, SOURCE_RELATION)};
    struct sql_connection *connection = binder->nodes.context->connection;
    struct stop stop = sql_stop(connection);
    if (relation_get(connection, entry, &bound.source->relation, NULL) != WEFT_OK ||
        (catalog_at(entry)->derive && catalog_at(entry)->derive(connection->store, &stop, NULL) != WEFT_OK))
        ast_refuse(binder->tree, "%s could not be made", catalog_at(entry)->name);
    for (int i = 0; i < bound.source->relation->field_count; i++)
        add_relation_column(binder, &bound, i);
    return bound;
}

/* Those of a column that has been read out are known. */
static unsigned types_of_column(const struct exec_binder *binder, const struct exec_table_name *table,
                                int column) {
    const struct table_copy *copy = table_copies_find(&binder->nodes.context->connection->executor->copies,
                                                      table->schema, table->name.data);
    return copy && column < copy->column_count && copy->is_read[column]
               ? atomic_load(&copy->columns[column].types_seen) & EXEC_ANY_TYPE
               : EXEC_ANY_TYPE;
}

static struct bound_table bind_sqlite_table(struct exec_binder *binder, struct exec_table_name table) {
    struct bound_table bound = {.source = node_source(&binder->nodes, SOURCE_SQLITE)};
    bound.source->table = table;
    enum {
        NAME = 1,
        TYPE = 2,
        HIDDEN = 6,
        CELLS = 7
    };
    const text_list cells = ask_schema(binder, "pragma %s.table_xinfo(%Q)",
                                       table.schema ? table.schema : "main", table.name.data);
    for (int i = 0; i < cells.count / CELLS; i++) {
        const struct text *row = &cells.items[i * CELLS];
        if (name_is_any(row[TYPE], "any"))
            ast_refuse(binder->tree, "%.*s has a column of the type ANY", NAME_IN_MESSAGE(table.name));
        struct scope_column column = {.name = row[NAME], .is_hidden = text_equal(row[HIDDEN], TEXT("1"))};
        if (!column.is_hidden)
            column.expr = node_column(&binder->nodes, bound.source, i, affinity_of_type(row[TYPE]),
                                      types_of_column(binder, &table, i));
        ast_push(binder->tree, &bound.columns.columns, column);
        ast_push(binder->tree, &bound.source->column_names, column.name);
    }
    if (!cells.count)
        ast_refuse(binder->tree, "it reads %.*s", NAME_IN_MESSAGE(table.name));
    return bound;
}

/* `sql` is the statement that made it. */
static struct bound_table bind_users_own(struct exec_binder *binder, struct exec_table_name table,
                                         struct text sql) {
    struct token token = token_scan(sql.data + strlen("CREATE"));
    if (token_is(&token, "view"))
        return (struct bound_table){.view = ast_parse_view(binder->tree, sql.data),
                                    .view_is_temporary = strcmp(table.schema, "temp") == 0};
    table.is_virtual = token_is(&token, "virtual");
    table.has_index =
        ask_schema(binder,
                   "select 1 from %s.sqlite_master where tbl_name = %Q collate nocase and type = 'index'",
                   table.schema, table.name.data)
            .count;
    for (; token.kind != TOKEN_END; token = token_scan(token.text.data + token.text.length)) {
        if (token_is(&token, "collate"))
            ast_refuse(binder->tree, "%.*s has a collation", NAME_IN_MESSAGE(table.name));
        table.has_index |= token_is(&token, "primary");
    }
    return bind_sqlite_table(binder, table);
}

struct bound_table bind_table(struct exec_binder *binder, const struct ast_source *source, bool only_main) {
    static const char *const schemas[] = {"temp", "main"};
    struct exec_table_name table = {.name = ast_copy(binder->tree, source->name)};
    const struct sql_connection *connection = binder->nodes.context->connection;
    if (connection->saw_attach)
        ast_refuse(binder->tree, "a database is attached");
    for (size_t i = only_main; connection->saw_create && i < COUNT_OF(schemas); i++) {
        if (source->schema.data && !name_is_any(source->schema, schemas[i]))
            continue;
        const text_list found = ask_schema(
            binder,
            "select sql from %s.sqlite_master where name = %Q collate nocase and type in ('table', 'view')",
            schemas[i], table.name.data);
        table.schema = schemas[i];
        if (found.count && text_starts_with(found.items[0], TEXT("CREATE")))
            return bind_users_own(binder, table, found.items[0]);
    }
    const size_t entry = catalog_find(source->name);
    if (entry < catalog_count() && !catalog_at(entry)->walk)
        return bind_relation(binder, entry);
    if (entry == catalog_count() && !computed_table_exists(source->name))
        ast_refuse(binder->tree, "it reads %.*s", NAME_IN_MESSAGE(source->name));
    table.schema = NULL;
    table.is_virtual = true;
    return bind_sqlite_table(binder, table);
}
