#include "sql/executor/select.h"

#define CLAUSE_WORDS "from where group having order limit"
#define JOIN_WORDS ", join inner cross left"
#define UNKNOWN_WORDS                                                                                        \
    "over filter window collate union intersect except with natural right full indexed rowid oid _rowid_ ? " \
    ": @"

/* Takes the clause at the front of `rest`, if it starts with the keyword. */
static struct token_range take_clause(struct token_range *rest, const char *keyword, int keywords) {
    if (!token_is(rest->first, keyword))
        return (struct token_range){rest->first, rest->first};
    const struct token *first = rest->first + keywords;
    rest->first = token_range_find((struct token_range){first, rest->end}, CLAUSE_WORDS);
    return (struct token_range){first, rest->first};
}

/* Whether the user has made a table or view that hides the catalog's. */
static bool is_hidden(struct sql_connection *connection, const char *name) {
    if (!connection->saw_create)
        return false;
    sqlite3_stmt *query = NULL;
    bool hidden = true;
    if (sqlite3_prepare_v2(
            connection->sqlite,
            "select 1 from pragma_database_list where name not in ('main', 'temp') union all "
            "select 1 from (select name from sqlite_master union all select name from sqlite_temp_master) "
            "where name = ?1 collate nocase",
            -1, &query, NULL) == SQLITE_OK &&
        sqlite3_bind_text(query, 1, name, -1, SQLITE_STATIC) == SQLITE_OK)
        hidden = sqlite3_step(query) != SQLITE_DONE;
    sqlite3_finalize(query);
    return hidden;
}

/* Reads "table [[AS] alias] [ON ... | USING (...)]". */
static bool add_source(struct sql_connection *connection, struct select *select, struct token_range range) {
    const struct token *name = range.first;
    const struct token *end = token_range_find(range, "on using");
    const size_t entry = catalog_find(token_name(name));
    if (select->source_count == SELECT_MAX_SOURCES || end == name || !token_is_name(name) ||
        !token_is_name(end - 1) || end - name > (token_is(name + 1, "as") ? 3 : 2) ||
        entry == catalog_count() || catalog_at(entry)->walk || is_hidden(connection, catalog_at(entry)->name))
        return false;
    struct source_table *source = &select->sources[select->source_count++];
    *source = (struct source_table){.name = name, .alias = end - 1};
    if (relation_get(connection, entry, &source->relation, NULL) != WEFT_OK)
        return false;
    if (!select->largest || source->relation->table->rows > select->largest->relation->table->rows)
        select->largest = source;
    return true;
}

static bool read_sources(struct sql_connection *connection, struct select *select) {
    for (struct token_range rest = select->from; rest.first < rest.end;) {
        const struct token_range source = {rest.first, token_range_find(rest, JOIN_WORDS)};
        if (!add_source(connection, select, source))
            return false;
        rest.first = token_range_find(rest, ", join");
        rest.first += rest.first < rest.end;
    }
    const bool has_outer_join = token_range_find(select->from, "left") < select->from.end;
    return select->largest && (!has_outer_join || select->largest == select->sources);
}

bool select_parse(struct sql_connection *connection, struct token_range statement, struct select *select) {
    if (!token_is(statement.first, "select") || token_range_has(statement, UNKNOWN_WORDS))
        return false;
    struct token_range rest = statement;
    *select = (struct select){.all = statement};
    select->items = take_clause(&rest, "select", token_is_any(rest.first + 1, "distinct all") ? 2 : 1);
    select->from = take_clause(&rest, "from", 1);
    select->where = take_clause(&rest, "where", 1);
    select->group_by = take_clause(&rest, "group", 2);
    select->having = take_clause(&rest, "having", 1);
    select->order_by = take_clause(&rest, "order", 2);
    (void)take_clause(&rest, "limit", 1);
    return rest.first == rest.end && read_sources(connection, select);
}

struct column_use select_column_at(const struct select *select, const struct token *token) {
    const bool is_qualified = token_is_name(token) && token_is(token + 1, ".");
    const struct token *name = is_qualified ? token + 2 : token;
    struct column_use use = {.end = name->after};
    if (!token_is_name(name) || token_is_any(use.end, "( ."))
        return use;
    /* A bare name that several tables have is one of USING, whose values are equal in all. */
    for (const struct source_table *source = select->sources; source < select->sources + select->source_count;
         source++) {
        const struct sql_field *field = relation_find(source->relation, token_name(name));
        if (field && (!is_qualified || names_equal(token_name(token), token_name(source->alias))) &&
            (!use.field || source == select->largest)) {
            use.source = source;
            use.field = field;
        }
    }
    return use;
}

static bool is_own(const struct select *select, struct column_use use) {
    return use.field && use.source == select->largest;
}

const struct sql_field *select_own_field(const struct select *select, struct token_range range,
                                         struct sql_field *span_end) {
    if (range.first >= range.end)
        return NULL;
    const struct column_use first = select_column_at(select, range.first);
    if (!is_own(select, first) || first.end == range.end)
        return is_own(select, first) ? first.field : NULL;
    if (!token_is(first.end, "+"))
        return NULL;
    const struct column_use second = select_column_at(select, first.end + 1);
    const struct sql_field *ts = relation_find(select->largest->relation, TEXT("ts"));
    const struct sql_field *dur = relation_find(select->largest->relation, TEXT("dur"));
    if (!is_own(select, second) || second.end != range.end ||
        !((first.field == ts && second.field == dur) || (first.field == dur && second.field == ts)) ||
        ts->steps > 1 || dur->steps > 1)
        return NULL;
    *span_end = *ts;
    span_end->addend = dur->path[0];
    return span_end;
}
