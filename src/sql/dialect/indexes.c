#include "sql/dialect/indexes.h"

#include <inttypes.h>

#include "base/hash.h"

#define STAND_IN "weft_indexed_%016" PRIx64

/* The columns, quoted and with commas between them, and whether the name is a view's or an ordinary
 * table's. */
#define COLUMNS_OF_TABLE                                                                                     \
    "select group_concat('\"' || replace(name, '\"', '\"\"') || '\"'), exists (select 1 from (select * "     \
    "from "                                                                                                  \
    "sqlite_master union all select * from sqlite_temp_master) where name = ?1 collate nocase and type in "  \
    "('table', 'view') and sql not like 'create virtual%') from pragma_table_xinfo(?1)"

/* Adds the statement that makes the empty table, and sets the number in its name. Returns false if there is
 * no such table, or with `only_virtual` if it is not virtual. */
static bool add_stand_in(struct sql_connection *connection, const struct token *name, bool only_virtual,
                         struct buffer *sql, uint64_t *hash) {
    const struct text table = token_name(name);
    sqlite3_stmt *query = NULL;
    const bool is_there =
        sqlite3_prepare_v2(connection->sqlite, COLUMNS_OF_TABLE, -1, &query, NULL) == SQLITE_OK &&
        sqlite3_bind_text(query, 1, table.data, (int)table.length, SQLITE_STATIC) == SQLITE_OK &&
        sqlite3_step(query) == SQLITE_ROW && sqlite3_column_text(query, 0) &&
        !(only_virtual && sqlite3_column_int(query, 1));
    if (is_there) {
        const char *columns = (const char *)sqlite3_column_text(query, 0);
        *hash = hash_bytes(columns, strlen(columns), 0);
        buffer_printf(sql, "create table if not exists " STAND_IN "(%s);", *hash, columns);
    }
    sqlite3_finalize(query);
    connection->failure = WEFT_OK;
    return is_there;
}

bool indexes_translate(struct sql_connection *connection, struct token_range statement,
                       struct dialect_script *script) {
    const struct token *kind = statement.first->after;
    if (!token_is(statement.first, "create") ||
        !token_is(token_is(kind, "unique") ? kind->after : kind, "index"))
        return false;
    const struct token *table = token_range_find(statement, "on")->after;
    uint64_t hash;
    if (!token_is_name(table) || !add_stand_in(connection, table, true, &script->sql, &hash))
        return false;
    buffer_add_text(&script->sql, token_range_text((struct token_range){statement.first, table}));
    buffer_printf(&script->sql, " " STAND_IN " ", hash);
    buffer_add_text(&script->sql, token_range_text((struct token_range){table->after, statement.end}));
    return script->needs_no_rows = true;
}

/* Each table has names of its own for its indexes, so the table's name is a part of the one that SQLite
 * sees. */
weft_status indexes_translate_perfetto(const struct dialect_creation *creation, bool drops,
                                       struct dialect_script *script) {
    const struct token *name = creation->kind->after;
    const struct token *table = name->after->after;
    const struct token *columns = table->after;
    if (name->kind != TOKEN_WORD || !token_is(name->after, "on") || table->kind != TOKEN_WORD ||
        (drops ? columns != creation->end : !token_is(columns, "(") || columns->after != creation->end))
        return script_refuse(creation, creation->kind, "expected %s PERFETTO INDEX name ON table%s",
                             drops ? "DROP" : "CREATE", drops ? "" : "(column, ...)");
    uint64_t hash;
    if (!add_stand_in(creation->connection, table, false, &script->sql, &hash))
        return script_refuse(creation, table, "no such table: %.*s", (int)table->text.length,
                             table->text.data);
    struct buffer index = {0};
    buffer_printf(&index, "`%.*s on %.*s`", (int)name->text.length, name->text.data, (int)table->text.length,
                  table->text.data);
    if (drops || script->replaces)
        buffer_printf(&script->sql, "drop index %s%s;", drops ? "" : "if exists ", buffer_string(&index));
    if (!drops) {
        buffer_printf(&script->sql, "create index %s on " STAND_IN, buffer_string(&index), hash);
        buffer_add_text(&script->sql, token_range_text((struct token_range){columns, creation->end}));
    }
    script->sql.failed |= index.failed;
    script->needs_no_rows = true;
    buffer_free(&index);
    return WEFT_OK;
}
