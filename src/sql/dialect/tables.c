#include "sql/dialect/tables.h"

#define STAGED_TABLE "weft_replacement"

static void write_statements(const struct token *kind, const char *select, struct dialect_script *script) {
    const char *name = kind->after->text.data;
    const int length = (int)kind->after->text.length;
    struct buffer *sql = &script->sql;
    if (token_is(kind, "view")) {
        script->needs_no_rows = true;
        if (script->replaces)
            buffer_printf(sql, "drop view if exists %.*s;", length, name);
        /* SQLite would not look into a view until it is used. */
        buffer_printf(sql, "create view %.*s as %s; select 1 from %.*s where 0 limit 0;", length, name,
                      select, length, name);
        return;
    }
    buffer_printf(&script->creation, "create table %.*s as %s;", length, name, select);
    if (!script->replaces) {
        buffer_add_text(sql, buffer_text(&script->creation));
        return;
    }
    /* The query may read the table that it replaces, so that one stays until the new one is filled. */
    buffer_printf(sql,
                  "create table " STAGED_TABLE " as %s; drop table if exists %.*s; alter table " STAGED_TABLE
                  " rename to %.*s;",
                  select, length, name, length, name);
}

weft_status tables_translate(const struct dialect_creation *creation, struct dialect_script *script) {
    const struct token *name = creation->kind->after;
    const struct token *columns = name->after;
    const bool has_columns = token_is(columns, "(");
    const struct token *as = has_columns ? columns->after : columns;
    if (!token_is_name(name) || !token_is(as, "as") || as->after == creation->end)
        return script_refuse(creation, creation->kind, "expected CREATE PERFETTO %.*s name AS SELECT ...",
                             (int)creation->kind->text.length, creation->kind->text.data);
    sqlite3_stmt *query;
    const weft_status status = script_check_select(creation, as->after, &query);
    sqlite3_finalize(query);
    if (status != WEFT_OK)
        return status;
    struct buffer select = {0};
    if (has_columns) {
        buffer_add_string(&select, "select ");
        script_add_names(&select, columns);
        buffer_add_string(&select, " from (");
    }
    buffer_add_text(&select, token_range_text((struct token_range){as->after, creation->end}));
    buffer_add_string(&select, has_columns ? ")" : "");
    write_statements(creation->kind, buffer_string(&select), script);
    script->sql.failed |= select.failed;
    buffer_free(&select);
    return WEFT_OK;
}
