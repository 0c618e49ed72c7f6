/* A module is a text of statements, any of which may include further modules. So the running of scripts is
 * here with the preparing of statements. */
#include "sql/dialect/dialect.h"

#include <stdio.h>

#include "sql/dialect/define.h"
#include "sql/dialect/indexes.h"
#include "sql/dialect/macros.h"
#include "sql/dialect/modules.h"
#include "sql/dialect/tables.h"
#include "sql/executor/create_table.h"
#include "sql/executor/executor.h"

const char *dialect_skip_blanks(const char *sql) {
    struct token token = token_scan(sql);
    while (token.kind == TOKEN_END && token.text.length)
        token = token_scan(token.text.data + 1);
    return token.text.data;
}

/* ---- Preparing ---- */

static bool has_or_replace(const struct token *verb) {
    return token_is(verb, "create") && token_is(verb->after, "or") && token_is(verb->after->after, "replace");
}

/* The word after PERFETTO, or NULL for a statement without that. */
static const struct token *perfetto_kind(const struct token *verb) {
    const struct token *perfetto = has_or_replace(verb) ? verb + 3 : verb->after;
    return token_is_any(verb, "include create drop") && token_is(perfetto, "perfetto") ? perfetto->after
                                                                                       : NULL;
}

static weft_status translate_include(const struct dialect_creation *include, struct dialect_script *script) {
    const struct token *first = include->kind->after;
    bool is_name = (include->end - first) % 2;
    for (const struct token *token = first; is_name && token < include->end; token++) {
        is_name = (token - first) % 2
                      ? token_is(token, ".")
                      : token->kind == TOKEN_WORD || (token + 1 == include->end && token_is(token, "*"));
        buffer_add_text(&script->sql, token->text);
    }
    script->kind = SCRIPT_INCLUDE;
    return is_name
               ? WEFT_OK
               : script_refuse(include, first, "expected a module's name, such as slices.stack or slices.*");
}

static weft_status translate(const struct dialect_creation *creation, const struct token *verb,
                             struct dialect_script *script) {
    const struct token *kind = creation->kind;
    script->replaces = has_or_replace(verb);
    if (token_is(verb, "include") && token_is(kind, "module"))
        return translate_include(creation, script);
    if (token_is(verb, "create") && token_is_any(kind, "table view"))
        return tables_translate(creation, script);
    if (token_is(verb, "create") && token_is_any(kind, "function macro"))
        return define_translate(creation, script);
    if (!token_is(verb, "include") && token_is(kind, "index"))
        return indexes_translate_perfetto(creation, token_is(verb, "drop"), script);
    return script_refuse(
        creation, kind,
        "expected INCLUDE PERFETTO MODULE, DROP PERFETTO INDEX, or CREATE PERFETTO and then TABLE, VIEW, "
        "FUNCTION, MACRO or INDEX");
}

/* The text has no macros. */
static weft_status prepare_plain(struct sql_connection *connection, const char *sql, struct token_range whole,
                                 const char **rest, struct dialect_statement *statement, weft_error *err) {
    const struct token *verb = whole.first;
    const struct token *kind = perfetto_kind(verb);
    connection->saw_collate |= token_range_has(whole, "collate");
    connection->may_have_outer_join = statement->has_outer_join = token_range_has(whole, "left right full");
    statement->keeps_tables = token_is_any(verb, "select values explain include") ||
                              (token_is(verb, "create") && !has_or_replace(verb));
    if (kind)
        return translate(&(struct dialect_creation){connection, sql, kind, whole.end, err}, verb,
                         &statement->script);
    if (indexes_translate(connection, whole, &statement->script))
        return WEFT_OK;
    return sql_prepare(connection, sql, &statement->prepared, rest, err);
}

static weft_status prepare_expanded(struct sql_connection *connection, const char *sql,
                                    struct token_range whole, struct dialect_statement *statement,
                                    weft_error *err) {
    struct expanded_sql expanded = {0};
    token_list tokens = {0};
    weft_status status = macros_expand(&connection->definitions, sql, whole, &expanded, err);
    if (status == WEFT_OK && !tokens_read(expanded.text.data, &tokens))
        status = error_nomem(err);
    if (status == WEFT_OK) {
        status = prepare_plain(connection, expanded.text.data,
                               (struct token_range){tokens.items, vec_last(&tokens)}, NULL, statement, err);
        macros_trace_back(&expanded, status == WEFT_ERR_SQL ? err : NULL);
    }
    vec_free(&tokens);
    expanded_sql_free(&expanded);
    return status;
}

/* A macro's body can end in ";)", as one in Perfetto's guide does. */
static weft_status prepare_without_semicolon(struct sql_connection *connection, const char *sql,
                                             const struct token *semicolon, const char **rest,
                                             struct dialect_statement *statement, weft_error *err) {
    char *copy = mem_strdup(sql);
    if (!copy)
        return error_nomem(err);
    const char *copy_rest = copy;
    copy[semicolon->text.data - sql] = ' ';
    const weft_status status = dialect_prepare(connection, copy, &copy_rest, statement, err);
    *rest = sql + (copy_rest - copy);
    mem_free(copy);
    return status;
}

weft_status dialect_prepare(struct sql_connection *connection, const char *sql, const char **rest,
                            struct dialect_statement *statement, weft_error *err) {
    token_list tokens = {0};
    *statement = (struct dialect_statement){0};
    weft_status status = tokens_read(sql, &tokens) ? WEFT_OK : error_nomem(err);
    if (status == WEFT_OK) {
        const struct token_range whole = {tokens.items, vec_last(&tokens)};
        const struct token *kind = perfetto_kind(whole.first);
        *rest = whole.end->text.data + whole.end->text.length;
        const bool defines_macro = kind && token_is(kind, "macro");
        const struct token next = token_scan(*rest);
        if (defines_macro && token_is(&next, ")"))
            status = prepare_without_semicolon(connection, sql, whole.end, rest, statement, err);
        else if (!defines_macro && macros_are_called(whole))
            status = prepare_expanded(connection, sql, whole, statement, err);
        else
            status = prepare_plain(connection, sql, whole, rest, statement, err);
    }
    vec_free(&tokens);
    return status == WEFT_OK && (statement->script.sql.failed || statement->script.creation.failed)
               ? error_nomem(err)
               : status;
}

void dialect_close(struct dialect_statement *statement) {
    sqlite3_finalize(statement->prepared);
    script_free(&statement->script);
}

/* ---- Running ---- */

int dialect_begin(struct sql_connection *connection, sqlite3_stmt *prepared, struct buffer *account) {
    const char *sql = sqlite3_sql(prepared);
    const struct token verb = token_scan(sql);
    struct token object = token_scan(verb.text.data + verb.text.length);
    if (token_is_any(&object, "temp temporary"))
        object = token_scan(object.text.data + object.text.length);
    const bool drops = token_is(&verb, "drop");
    const bool creates = token_is(&verb, "create");
    int code = SQLITE_OK;
    if (creates && executor_create_table(connection, sql, false, account, &code))
        return code == SQLITE_OK ? SQLITE_DONE : code;
    if (!drops && !(creates && token_is(&object, "view")) &&
        (code = executor_write_deferred(connection)) != SQLITE_OK)
        return code;
    code = sqlite3_step(prepared);
    if (drops && code == SQLITE_DONE)
        executor_forget_dropped(connection);
    return code;
}

static int run_sql(struct sql_connection *connection, struct dialect_script *script, struct buffer *account) {
    sqlite3 *sqlite = connection->sqlite;
    int code;
    if (executor_create_table(connection, buffer_string(&script->creation), script->replaces, account, &code))
        return code;
    /* Otherwise a rename fails while a view names the table that has just been dropped. */
    int was_legacy = 0;
    sqlite3_db_config(sqlite, SQLITE_DBCONFIG_LEGACY_ALTER_TABLE, -1, &was_legacy);
    sqlite3_db_config(sqlite, SQLITE_DBCONFIG_LEGACY_ALTER_TABLE, was_legacy || script->replaces, NULL);
    code = script->needs_no_rows ? SQLITE_OK : executor_write_deferred(connection);
    if (code == SQLITE_OK && (code = sql_begin_change(connection)) == SQLITE_OK)
        code =
            sql_end_change(connection, sqlite3_exec(sqlite, buffer_string(&script->sql), NULL, NULL, NULL));
    sqlite3_db_config(sqlite, SQLITE_DBCONFIG_LEGACY_ALTER_TABLE, was_legacy, NULL);
    return code;
}

/* Runs one statement of a module to its end. */
static weft_status run_unseen(struct sql_connection *connection, const char *sql, const char **rest,
                              weft_error *err) {
    struct dialect_statement statement;
    struct buffer account = {0};
    weft_status status = dialect_prepare(connection, sql, rest, &statement, err);
    if (status == WEFT_OK) {
        int code = statement.prepared ? dialect_begin(connection, statement.prepared, &account)
                                      : dialect_run(connection, &statement.script, &account);
        while (code == SQLITE_ROW)
            code = sqlite3_step(statement.prepared);
        status = sql_status(connection, code, err);
    }
    if (!statement.keeps_tables)
        executor_forget_tables(connection);
    dialect_close(&statement);
    buffer_free(&account);
    return status;
}

/* Only the innermost module is named. */
static void name_place(const char *module, const char *text, const char *statement, weft_error *err) {
    static const char place_words[] = ", on line ";
    const char *place = statement + MAX(err->offset, 0);
    size_t line = 1;
    for (; text < place; text++)
        line += *text == '\n';
    const size_t used = strlen(err->cause);
    if (!strstr(err->cause, place_words))
        (void)snprintf(err->cause + used, sizeof err->cause - used, "%s%zu of the module %s", place_words,
                       line, module);
    err->offset = -1;
}

static weft_status run_module(struct sql_connection *connection, size_t number, const char *text,
                              weft_error *err) {
    struct sql_definitions *definitions = &connection->definitions;
    for (;;) {
        /* The list moves as the module includes others. */
        const struct sql_module_state state = definitions->modules.items[number];
        const char *next = dialect_skip_blanks(text + MIN(state.done_bytes, strlen(text)));
        const char *rest;
        if (!*next)
            return WEFT_OK;
        const weft_status status = run_unseen(connection, next, &rest, err);
        if (status == WEFT_ERR_SQL)
            name_place(state.name.data, text, next, err);
        if (status != WEFT_OK)
            return status;
        definitions->modules.items[number].done_bytes = (size_t)(rest - text);
    }
}

static weft_status include_one(struct sql_connection *connection, const char *name, weft_error *err) {
    struct sql_definitions *definitions = &connection->definitions;
    size_t number = 0;
    while (number < definitions->modules.count &&
           strcmp(definitions->modules.items[number].name.data, name) != 0)
        number++;
    const bool is_new = number == definitions->modules.count;
    if (!is_new &&
        (definitions->modules.items[number].is_done || definitions->modules.items[number].is_running))
        return WEFT_OK;
    struct buffer text = {0};
    bool is_builtin;
    weft_status status = modules_read(definitions, name, &text, &is_builtin, err);
    if (status == WEFT_OK && is_new) {
        const struct sql_module_state state = {.name = definitions_copy(definitions, text_of(name))};
        status = state.name.data && vec_push(&definitions->modules, state) ? WEFT_OK : error_nomem(err);
    }
    if (status == WEFT_OK) {
        const bool was_trusted = connection->trusted;
        connection->trusted = is_builtin;
        definitions->modules.items[number].is_running = true;
        status = run_module(connection, number, buffer_string(&text), err);
        definitions->modules.items[number].is_running = false;
        definitions->modules.items[number].is_done = status == WEFT_OK;
        connection->trusted = was_trusted;
    }
    buffer_free(&text);
    return status;
}

static weft_status include(struct sql_connection *connection, struct buffer *pattern, weft_error *err) {
    if (pattern->data[pattern->length - 1] != '*')
        return include_one(connection, buffer_string(pattern), err);
    struct buffer names = {0};
    pattern->length--;
    modules_list(&connection->definitions, buffer_string(pattern), &names);
    weft_status status = names.failed ? error_nomem(err) : WEFT_OK;
    if (status == WEFT_OK && !names.length)
        status =
            error_set(err, WEFT_ERR_SQL, NULL, -1, "no module's name begins with %s", buffer_string(pattern));
    for (size_t at = 0; status == WEFT_OK && at < names.length; at += strlen(names.data + at) + 1)
        status = include_one(connection, names.data + at, err);
    buffer_free(&names);
    return status;
}

int dialect_run(struct sql_connection *connection, struct dialect_script *script, struct buffer *account) {
    if (script->kind == SCRIPT_SQL)
        return run_sql(connection, script, account);
    if (script->kind == SCRIPT_DEFINITION)
        return define_run(script);
    weft_error err;
    const weft_status status = include(connection, &script->sql, &err);
    if (status != WEFT_OK)
        connection->error = err;
    return sql_result(connection, status);
}
