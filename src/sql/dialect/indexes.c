#include "sql/dialect/indexes.h"

#include <inttypes.h>

#include "base/hash.h"

/* Gives the columns, quoted and with commas between them, unless the name is a view's or an ordinary table's.
 */
#define COLUMNS_OF_VIRTUAL_TABLE                                                                             \
    "select group_concat('\"' || replace(name, '\"', '\"\"') || '\"') from pragma_table_xinfo(?1) "          \
    "where not exists (select 1 from (select * from sqlite_master union all select * from "                  \
    "sqlite_temp_master) "                                                                                   \
    "where name = ?1 collate nocase and type in ('table', 'view') and sql not like 'create virtual%')"

bool indexes_translate(struct sql_connection *connection, struct token_range statement, struct buffer *sql) {
    const struct token *kind = statement.first->after;
    const struct token *on = token_range_find(statement, "on");
    if (!token_is(statement.first, "create") ||
        !token_is(token_is(kind, "unique") ? kind->after : kind, "index") || !token_is_name(on->after))
        return false;
    const struct text table = token_name(on->after);
    sqlite3_stmt *query = NULL;
    const bool is_virtual =
        sqlite3_prepare_v2(connection->sqlite, COLUMNS_OF_VIRTUAL_TABLE, -1, &query, NULL) == SQLITE_OK &&
        sqlite3_bind_text(query, 1, table.data, (int)table.length, SQLITE_STATIC) == SQLITE_OK &&
        sqlite3_step(query) == SQLITE_ROW && sqlite3_column_text(query, 0);
    if (is_virtual) {
        const char *columns = (const char *)sqlite3_column_text(query, 0);
        const uint64_t hash = hash_bytes(columns, strlen(columns), 0);
        buffer_printf(sql, "create table if not exists weft_indexed_%016" PRIx64 "(%s);", hash, columns);
        buffer_add_text(sql, token_range_text((struct token_range){statement.first, on->after}));
        buffer_printf(sql, " weft_indexed_%016" PRIx64 " ", hash);
        buffer_add_text(sql, token_range_text((struct token_range){on->after->after, statement.end}));
    }
    sqlite3_finalize(query);
    connection->failure = WEFT_OK;
    return is_virtual;
}
