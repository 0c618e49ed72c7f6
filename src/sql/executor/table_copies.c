#include "sql/executor/table_copies.h"

/* `not indexed` keeps the rows in one order, whichever columns are read. */
static sqlite3_stmt *prepare_reading(const struct exec_context *context, const struct exec_source *source,
                                     const bool *is_wanted) {
    sqlite3 *sqlite = context->connection->sqlite;
    const struct exec_table_name *table = &source->table;
    sqlite3_str *text = sqlite3_str_new(sqlite);
    sqlite3_str_appendall(text, "select 0");
    for (int i = 0; i < source->column_count; i++)
        if (is_wanted[i])
            sqlite3_str_appendf(text, ", \"%w\"", source->column_names.items[i].data);
    sqlite3_str_appendf(text, " from %s.\"%w\"", table->schema ? table->schema : "main", table->name.data);
    for (int i = 0; i < table->arguments.count; i++)
        sqlite3_str_appendf(text, "%s?%s", i ? ", " : "(", i + 1 < table->arguments.count ? "" : ")");
    sqlite3_str_appendall(text, table->is_virtual ? "" : " not indexed");
    char *sql = sqlite3_str_finish(text);
    sqlite3_stmt *query = NULL;
    if (sql)
        sqlite3_prepare_v2(sqlite, sql, -1, &query, NULL);
    sqlite3_free(sql);
    for (int i = 0; query && i < table->arguments.count; i++)
        if (pool_bind(context->pool, query, i + 1, table->arguments.items[i]->constant) != SQLITE_OK) {
            sqlite3_finalize(query);
            return NULL;
        }
    return query;
}

/* Neighbouring rows often have one text, which then needs no search in the pool. */
static struct exec_value import_cell(struct exec_pool *pool, sqlite3_value *cell, struct exec_value above) {
    if (above.type == EXEC_TEXT && sqlite3_value_type(cell) == SQLITE_TEXT &&
        text_equal(sql_value(cell).text, pool_text(pool, above.cell)))
        return above;
    return pool_import(pool, cell);
}

static bool read_columns(struct exec_context *context, struct exec_source *source, const bool *is_wanted) {
    sqlite3_stmt *query = prepare_reading(context, source, is_wanted);
    int code = SQLITE_ERROR;
    bool ok = query;
    uint32_t row = 0;
    for (; ok && (code = sqlite3_step(query)) == SQLITE_ROW; row++) {
        ok = row + 1 < NO_ROW;
        for (int i = 0, cell = 1; ok && i < source->column_count; i++) {
            struct exec_column *column = &source->columns[i];
            if (is_wanted[i] && (ok = exec_column_resize(column, context->space, (size_t)row + 1)))
                exec_column_set(column, row,
                                import_cell(context->pool, sqlite3_column_value(query, cell++),
                                            row ? exec_column_get(column, row - 1) : EXEC_NO_VALUE));
        }
    }
    sqlite3_finalize(query);
    source->rows = row;
    source->was_read_out = true;
    return code == SQLITE_DONE ? exec_goes_on(context)
                               : exec_give_up(context, "a table could not be read out");
}

bool table_copy_init(struct table_copy *copy, const char *schema, struct text name, int column_count) {
    copy->schema = schema;
    copy->name = sqlite3_mprintf("%.*s", (int)name.length, name.data);
    copy->column_count = column_count;
    copy->columns = mem_zeroed((size_t)column_count, sizeof *copy->columns);
    copy->is_read = mem_zeroed((size_t)column_count, sizeof *copy->is_read);
    return copy->name && copy->columns && copy->is_read;
}

void table_copy_free(struct table_copy *copy) {
    for (int i = 0; copy->columns && i < copy->column_count; i++)
        exec_column_free(&copy->columns[i]);
    sqlite3_free(copy->name);
    mem_free(copy->columns);
    mem_free(copy->is_read);
}

struct table_copy *table_copies_find(const struct table_copies *copies, const char *schema,
                                     const char *name) {
    for (size_t i = 0; schema && i < copies->tables.count; i++) {
        struct table_copy *copy = &copies->tables.items[i];
        if (strcmp(copy->schema, schema) == 0 && sqlite3_stricmp(copy->name, name) == 0)
            return copy;
    }
    return NULL;
}

static void remove_copy(struct table_copies *copies, struct table_copy *copy) {
    table_copy_free(copy);
    *copy = copies->tables.items[--copies->tables.count];
}

void table_copies_replace(struct table_copies *copies, struct table_copy copy) {
    struct table_copy *old = table_copies_find(copies, copy.schema, copy.name);
    if (old)
        remove_copy(copies, old);
    copies->tables.items[copies->tables.count++] = copy;
}

/* NULL when memory runs out. */
static struct table_copy *copy_of(struct table_copies *copies, const struct exec_source *source) {
    struct table_copy *kept = table_copies_find(copies, source->table.schema, source->table.name.data);
    if (kept)
        return kept;
    struct table_copy copy = {0};
    if (table_copy_init(&copy, source->table.schema, source->table.name, source->column_count) &&
        vec_push(&copies->tables, copy))
        return vec_last(&copies->tables);
    table_copy_free(&copy);
    return NULL;
}

static int insert_rows(sqlite3 *sqlite, const struct exec_pool *pool, const struct table_copy *copy) {
    sqlite3_str *text = sqlite3_str_new(sqlite);
    sqlite3_str_appendf(text, "insert into %s.\"%w\" values (?", copy->schema, copy->name);
    for (int i = 1; i < copy->column_count; i++)
        sqlite3_str_appendall(text, ", ?");
    sqlite3_str_appendall(text, ")");
    char *sql = sqlite3_str_finish(text);
    sqlite3_stmt *insert = NULL;
    int code = sql ? sqlite3_prepare_v2(sqlite, sql, -1, &insert, NULL) : SQLITE_NOMEM;
    for (uint32_t row = 0; code == SQLITE_OK && row < copy->rows; row++) {
        for (int i = 0; code == SQLITE_OK && i < copy->column_count; i++)
            code = pool_bind(pool, insert, i + 1, exec_column_get(&copy->columns[i], row));
        if (code == SQLITE_OK && (code = sqlite3_step(insert)) == SQLITE_DONE)
            code = sqlite3_reset(insert);
    }
    sqlite3_finalize(insert);
    sqlite3_free(sql);
    return code;
}

int table_copies_write_deferred(struct table_copies *copies, struct sql_connection *connection,
                                const struct exec_pool *pool) {
    const bool was_trusted = connection->trusted;
    int code = SQLITE_OK;
    connection->trusted = true;
    for (size_t i = 0; code == SQLITE_OK && i < copies->tables.count; i++) {
        struct table_copy *copy = &copies->tables.items[i];
        if (copy->is_deferred && (code = sql_begin_change(connection)) == SQLITE_OK)
            code = sql_end_change(connection, insert_rows(connection->sqlite, pool, copy));
        copy->is_deferred &= code != SQLITE_OK;
    }
    connection->trusted = was_trusted;
    return code;
}

bool table_copies_load(struct table_copies *copies, struct exec_context *context,
                       struct exec_source *source) {
    if (source->table.is_virtual) {
        /* One of the user's, such as a span join, may read the user's other tables. */
        if (source->table.schema &&
            table_copies_write_deferred(copies, context->connection, context->pool) != SQLITE_OK)
            return exec_give_up(context, "a table could not be written");
        source->columns = exec_alloc(context, (size_t)source->column_count, sizeof *source->columns);
        return source->columns && read_columns(context, source, source->is_used);
    }
    struct table_copy *copy = copy_of(copies, source);
    bool *is_missing = exec_alloc(context, (size_t)source->column_count, sizeof *is_missing);
    if (!copy || !is_missing)
        return exec_out_of_memory(context);
    bool is_whole = copy->is_counted;
    for (int i = 0; i < source->column_count; i++) {
        is_missing[i] = source->is_used[i] && !copy->is_read[i];
        is_whole &= !is_missing[i];
        if (is_missing[i])
            exec_column_clear(&copy->columns[i]);
    }
    source->columns = copy->columns;
    source->borrows_columns = true;
    source->rows = copy->rows;
    if (!is_whole && !read_columns(context, source, is_missing))
        return false;
    for (int i = 0; i < source->column_count; i++)
        copy->is_read[i] |= is_missing[i];
    copy->is_counted = true;
    copy->rows = source->rows;
    return true;
}

void table_copies_drop_missing(struct table_copies *copies, sqlite3 *sqlite) {
    for (size_t i = copies->tables.count; i--;) {
        struct table_copy *copy = &copies->tables.items[i];
        if (sqlite3_table_column_metadata(sqlite, copy->schema, copy->name, NULL, NULL, NULL, NULL, NULL,
                                          NULL) == SQLITE_ERROR)
            remove_copy(copies, copy);
    }
}

void table_copies_forget(struct table_copies *copies) {
    for (size_t i = copies->tables.count; i--;)
        if (!copies->tables.items[i].is_deferred)
            remove_copy(copies, &copies->tables.items[i]);
}

void table_copies_free(struct table_copies *copies) {
    for (size_t i = 0; i < copies->tables.count; i++)
        table_copy_free(&copies->tables.items[i]);
    vec_free(&copies->tables);
}
