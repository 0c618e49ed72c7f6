#include "sql/executor/table_copies.h"

/* `not indexed` keeps the rows in one order, whichever columns are read. */
static sqlite3_stmt *prepare_reading(sqlite3 *sqlite, const struct exec_source *source,
                                     const bool *is_wanted) {
    const struct exec_table_name *table = &source->table;
    sqlite3_str *text = sqlite3_str_new(sqlite);
    sqlite3_str_appendall(text, "select 0");
    for (int i = 0; i < source->column_count; i++)
        if (is_wanted[i])
            sqlite3_str_appendf(text, ", \"%w\"", source->column_names.items[i].data);
    sqlite3_str_appendf(text, " from %s.\"%w\"", table->schema ? table->schema : "main", table->name.data);
    if (table->arguments.data)
        sqlite3_str_append(text, table->arguments.data, (int)table->arguments.length);
    sqlite3_str_appendall(text, table->is_virtual ? "" : " not indexed");
    char *sql = sqlite3_str_finish(text);
    sqlite3_stmt *query = NULL;
    if (sql)
        sqlite3_prepare_v2(sqlite, sql, -1, &query, NULL);
    sqlite3_free(sql);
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
    sqlite3_stmt *query = prepare_reading(context->connection->sqlite, source, is_wanted);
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

static void free_copy(struct table_copy *copy) {
    for (int i = 0; copy->columns && i < copy->column_count; i++)
        exec_column_free(&copy->columns[i]);
    sqlite3_free(copy->name);
    mem_free(copy->columns);
    mem_free(copy->is_read);
}

/* NULL when memory runs out. */
static struct table_copy *copy_of(struct table_copies *copies, const struct exec_source *source) {
    struct table_copy copy = {.name = sqlite3_mprintf("%s.%s", source->table.schema, source->table.name.data),
                              .column_count = source->column_count};
    for (size_t i = 0; copy.name && i < copies->tables.count; i++) {
        struct table_copy *kept = &copies->tables.items[i];
        if (sqlite3_stricmp(kept->name, copy.name) == 0 && kept->column_count == copy.column_count) {
            free_copy(&copy);
            return kept;
        }
    }
    copy.columns = mem_zeroed((size_t)copy.column_count, sizeof *copy.columns);
    copy.is_read = mem_zeroed((size_t)copy.column_count, sizeof *copy.is_read);
    if (copy.name && copy.columns && copy.is_read && vec_push(&copies->tables, copy))
        return vec_last(&copies->tables);
    free_copy(&copy);
    return NULL;
}

bool table_copies_load(struct table_copies *copies, struct exec_context *context,
                       struct exec_source *source) {
    if (source->table.is_virtual) {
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

void table_copies_clear(struct table_copies *copies) {
    for (size_t i = 0; i < copies->tables.count; i++)
        free_copy(&copies->tables.items[i]);
    vec_free(&copies->tables);
}
