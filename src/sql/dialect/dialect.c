#include "sql/dialect/dialect.h"

#include "sql/dialect/indexes.h"
#include "sql/executor/create_table.h"

#define STAGED_TABLE "weft_replacement"
#define VIEW "create temp view if not exists "
#define SLICE_CONTEXT "id, ts, dur, category, name, track_id, track_name, "
#define SLICE_PLACE "process_name, upid, pid, depth, parent_id, arg_set_id, end_ts, self_dur "

/* thread_slice and process_slice are always there. */
static const struct module {
    const char *name;
    const char *sql;
} modules[] = {
    {"slices.with_context",
     VIEW "thread_or_process_slice as "
          "select " SLICE_CONTEXT "thread_name, utid, tid, " SLICE_PLACE "from thread_slice union all "
          "select " SLICE_CONTEXT "null, null, null, " SLICE_PLACE "from process_slice;"},
    {"slices.self_dur", VIEW "slice_self_dur as select id, self_dur from slice;"},
    {"sched.with_context",
     VIEW "sched_with_thread_process as select s.id, s.ts, s.dur, s.utid, t.name as thread_name, t.upid, "
          "p.name as process_name, s.cpu, s.end_state, s.priority "
          "from sched s join thread t using (utid) left join process p using (upid);"},
};

static weft_status refuse(weft_error *err, const char *before, struct text what, const char *after) {
    return error_set(err, WEFT_ERR_SQL, NULL, -1, "%s%.*s%s", before, (int)MIN(what.length, 100), what.data,
                     after);
}

static weft_status include_module(struct text name, struct dialect_script *script, weft_error *err) {
    for (size_t i = 0; i < COUNT_OF(modules); i++) {
        if (text_equal(name, text_of(modules[i].name))) {
            buffer_add_string(&script->sql, modules[i].sql);
            script->trusted = script->needs_no_rows = true;
            return WEFT_OK;
        }
    }
    return refuse(err, "Weft does not have the Perfetto module \"", name,
                  "\"; it has slices.with_context, slices.self_dur and sched.with_context");
}

/* `kind` is TABLE or VIEW, followed by: name [(column type, ...)] AS select. The types are only comments. */
static weft_status create(const struct token *kind, const struct token *end, bool replaces,
                          struct dialect_script *script, weft_error *err) {
    const struct token *name = kind->after;
    const struct token *columns = token_is(name->after, "(") ? name->after : NULL;
    const struct token *as = (columns ? columns : name)->after;
    if (!token_is_name(name) || !token_is(as, "as") || as->after == end)
        return refuse(err, "expected CREATE PERFETTO ", kind->text, " name AS SELECT ...");
    /* The query may read the table that it replaces, so that one stays until the new one is filled. */
    const bool is_staged = script->renames = replaces && token_is(kind, "table");
    const int length = (int)name->text.length;
    struct buffer select = {0};
    struct buffer *sql = &select;
    const char *separator = "select ";
    struct token_range column;
    for (struct token_range list = token_range_inside(columns ? columns : as);
         columns && token_range_next_item(&list, &column); separator = ", ") {
        buffer_add_string(sql, separator);
        buffer_add_text(sql, column.first->text);
    }
    buffer_add_string(sql, columns ? " from (" : "");
    buffer_add_text(sql, token_range_text((struct token_range){as->after, end}));
    buffer_add_string(sql, columns ? ");" : ";");
    if (token_is(kind, "table"))
        buffer_printf(&script->creation, "create table %.*s as %s", length, name->text.data,
                      buffer_string(&select));
    script->needs_no_rows = token_is(kind, "view");
    sql = &script->sql;
    if (replaces && !is_staged)
        buffer_printf(sql, "drop view if exists %.*s;", length, name->text.data);
    if (is_staged)
        buffer_printf(sql, "create table " STAGED_TABLE " as %s", buffer_string(&select));
    else
        buffer_printf(sql, "create %.*s %.*s as %s", (int)kind->text.length, kind->text.data, length,
                      name->text.data, buffer_string(&select));
    sql->failed |= select.failed;
    buffer_free(&select);
    if (is_staged)
        buffer_printf(sql, "drop table if exists %.*s; alter table " STAGED_TABLE " rename to %.*s;", length,
                      name->text.data, length, name->text.data);
    else /* SQLite would not look into a view until it is used. */
        buffer_printf(sql, "select 1 from %.*s limit 0;", length, name->text.data);
    return WEFT_OK;
}

static const struct token *find_macro_call(struct token_range statement) {
    for (const struct token *token = statement.first; token + 2 < statement.end; token++)
        if (token->kind == TOKEN_WORD && token_is(token + 1, "!") && token_is(token + 2, "("))
            return token;
    return NULL;
}

weft_status dialect_translate(struct sql_connection *connection, struct token_range statement, bool *is_ours,
                              struct dialect_script *script, weft_error *err) {
    const struct token *verb = statement.first;
    const bool replaces =
        token_is(verb, "create") && token_is(verb->after, "or") && token_is(verb->after->after, "replace");
    const struct token *perfetto = replaces ? verb + 3 : verb->after;
    const struct token *kind = perfetto->after;
    const struct token *macro = find_macro_call(statement);
    *is_ours = macro || (token_is_any(verb, "include create drop") && token_is(perfetto, "perfetto"));
    if (!*is_ours) {
        *is_ours = script->needs_no_rows = indexes_translate(connection, statement, &script->sql);
        return WEFT_OK;
    }
    if (macro)
        return refuse(err, "Weft does not have Perfetto's macros, such as ", macro->text, "!");
    if (token_is(verb, "include") && token_is(kind, "module"))
        return include_module(token_range_text((struct token_range){kind->after, statement.end}), script,
                              err);
    if (token_is(verb, "create") && token_is_any(kind, "table view"))
        return create(kind, statement.end, replaces, script, err);
    return refuse(err, "Weft does not have ", token_range_text((struct token_range){verb, kind->after}),
                  "; it has CREATE PERFETTO TABLE, CREATE PERFETTO VIEW and INCLUDE PERFETTO MODULE");
}

static int run_in_sqlite(struct sql_connection *connection, struct dialect_script *script) {
    sqlite3 *sqlite = connection->sqlite;
    /* Otherwise a rename fails while a view names the table that has just been dropped. */
    int was_legacy = 0;
    sqlite3_db_config(sqlite, SQLITE_DBCONFIG_LEGACY_ALTER_TABLE, -1, &was_legacy);
    sqlite3_db_config(sqlite, SQLITE_DBCONFIG_LEGACY_ALTER_TABLE, was_legacy || script->renames, NULL);
    int code = script->needs_no_rows ? SQLITE_OK : executor_write_deferred(connection);
    if (code == SQLITE_OK && (code = sql_begin_change(connection)) == SQLITE_OK)
        code =
            sql_end_change(connection, sqlite3_exec(sqlite, buffer_string(&script->sql), NULL, NULL, NULL));
    sqlite3_db_config(sqlite, SQLITE_DBCONFIG_LEGACY_ALTER_TABLE, was_legacy, NULL);
    return code;
}

weft_status dialect_run(struct sql_connection *connection, struct dialect_script *script,
                        struct buffer *account, weft_error *err) {
    if (script->sql.failed || script->creation.failed)
        return error_nomem(err);
    connection->trusted = script->trusted;
    int code;
    if (!executor_create_table(connection, buffer_string(&script->creation), script->renames, account, &code))
        code = run_in_sqlite(connection, script);
    connection->trusted = false;
    return sql_status(connection, code, err);
}
