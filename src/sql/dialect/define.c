#include "sql/dialect/define.h"

#include "sql/dialect/calls.h"
#include "sql/tables/computed.h"

static bool keep(struct sql_definition *definition, struct text *kept, struct buffer *text) {
    *kept = definitions_copy(&definition->connection->definitions, buffer_text(text));
    const bool ok = kept->data && !text->failed;
    buffer_free(text);
    return ok;
}

static weft_status read_parameters(const struct dialect_creation *creation, const struct token *list,
                                   struct sql_definition *definition) {
    for (struct token_range left = token_range_inside(list), item; token_range_next_item(&left, &item);) {
        if (item.first->kind != TOKEN_WORD || item.first + 1 >= item.end)
            return script_refuse(creation, item.first,
                                 "expected a parameter's name and its type, as in `dur LONG`");
        if (definition->parameter_count == DEFINITION_MAX_PARAMETERS)
            return script_refuse(creation, item.first, "there can be at most %d parameters",
                                 DEFINITION_MAX_PARAMETERS);
        struct buffer name = {0};
        struct text *parameter = &definition->parameters[definition->parameter_count++];
        buffer_printf(&name, "$%.*s", (int)item.first->text.length, item.first->text.data);
        if (!keep(definition, parameter, &name))
            return error_nomem(creation->err);
        for (const struct text *other = definition->parameters; other < parameter; other++)
            if (names_equal(*other, *parameter))
                return script_refuse(creation, item.first, "two parameters are named %s",
                                     parameter->data + 1);
    }
    return WEFT_OK;
}

static weft_status check_parameters(const struct dialect_creation *creation, const struct token *body,
                                    const struct sql_definition *function) {
    for (const struct token *token = body; token < creation->end; token++) {
        bool is_known = token->kind == TOKEN_WORD ? *token->text.data != '$' : !token_is_any(token, "? : @");
        for (int i = 0; i < function->parameter_count; i++)
            is_known |= names_equal(token->text, function->parameters[i]);
        if (!is_known)
            return script_refuse(creation, token, "%s has no parameter %.*s", function->name.data,
                                 (int)token->text.length, token->text.data);
    }
    return WEFT_OK;
}

static bool calls_itself(const struct dialect_creation *creation, const struct token *body,
                         struct text name) {
    for (const struct token *token = body; token < creation->end; token++)
        if (token_is_name(token) && names_equal(token_name(token), name) && token_is(token + 1, "("))
            return true;
    return false;
}

/* One that calls itself cannot be checked before it is there. */
static weft_status check_body(const struct dialect_creation *creation, const struct token *body,
                              const struct sql_definition *function) {
    sqlite3_stmt *query = NULL;
    weft_status status = check_parameters(creation, body, function);
    if (status != WEFT_OK || (token_is_any(body, "select") && calls_itself(creation, body, function->name)))
        return status;
    status = script_check_select(creation, body, &query);
    const int columns = sqlite3_column_count(query);
    sqlite3_finalize(query);
    if (status != WEFT_OK || function->kind == DEFINED_SCALAR)
        return status == WEFT_OK && columns != 1
                   ? script_refuse(creation, body,
                                   "%s must give one column, or be declared RETURNS TABLE(...)",
                                   function->name.data)
                   : status;
    status = sql_prepare(creation->connection, function->body.data, &query, NULL, creation->err);
    sqlite3_finalize(query);
    if (status == WEFT_ERR_SQL && creation->err)
        creation->err->offset = body->text.data - creation->start;
    return status;
}

static bool keep_body(const struct dialect_creation *creation, const struct token *columns,
                      const struct token *first, struct sql_definition *definition) {
    const struct token_range range = {first, creation->end};
    struct buffer text = {0};
    if (columns) {
        definition->column_count = script_add_names(&text, columns);
        if (!keep(definition, &definition->columns, &text))
            return false;
        buffer_printf(&text, "select %s from (", definition->columns.data);
    }
    buffer_add_text(&text, token_range_text(range));
    buffer_add_string(&text, columns ? ")" : "");
    definition->has_outer_join = token_range_has(range, "left right full");
    definition->has_heavy_parts = token_range_has(range, "join over");
    return keep(definition, &definition->body, &text);
}

weft_status define_translate(const struct dialect_creation *creation, struct dialect_script *script) {
    struct sql_definitions *definitions = &creation->connection->definitions;
    const bool is_macro = token_is(creation->kind, "macro");
    const struct token *name = creation->kind->after;
    const struct token *returns = name->after->after;
    const struct token *type = returns->after;
    const struct token *as = token_range_find((struct token_range){type, creation->end}, "as");
    if (name->kind != TOKEN_WORD || !token_is(name->after, "(") || !token_is(returns, "returns") ||
        as == type || as->after == creation->end)
        return script_refuse(creation, creation->kind,
                             "expected CREATE PERFETTO %s name(parameter type, ...) RETURNS type AS ...",
                             is_macro ? "MACRO" : "FUNCTION");
    const struct token *columns =
        !is_macro && token_is(type, "table") && token_is(type->after, "(") ? type->after : NULL;
    struct sql_definition *definition = script->definition =
        arena_alloc(&definitions->arena, sizeof *definition);
    if (!definition)
        return error_nomem(creation->err);
    script->kind = SCRIPT_DEFINITION;
    *definition = (struct sql_definition){.connection = creation->connection,
                                          .kind = is_macro  ? DEFINED_MACRO
                                                  : columns ? DEFINED_TABLE
                                                            : DEFINED_SCALAR,
                                          .name = definitions_copy(definitions, name->text)};
    if (!definition->name.data || !keep_body(creation, columns, as->after, definition))
        return error_nomem(creation->err);
    if (columns && (catalog_find(name->text) < catalog_count() || computed_table_exists(name->text)))
        return script_refuse(creation, name, "%s is one of Weft's own tables", definition->name.data);
    const weft_status status = read_parameters(creation, name->after, definition);
    return status != WEFT_OK || is_macro ? status : check_body(creation, as->after, definition);
}

int define_run(const struct dialect_script *script) {
    struct sql_definition *definition = script->definition;
    struct sql_connection *connection = definition->connection;
    struct sql_definitions *definitions = &connection->definitions;
    const bool is_macro = definition->kind == DEFINED_MACRO;
    const struct sql_definition *replaced = definitions_find(definitions, definition->name, is_macro);
    if (connection->options.sandbox && !connection->trusted)
        return sql_fail(connection, SANDBOX_REFUSAL);
    if (replaced && !script->replaces)
        return sql_fail(connection, "the %s %s already exists; write CREATE OR REPLACE",
                        is_macro ? "macro" : "function", definition->name.data);
    if (!vec_reserve(&definitions->all, definitions->all.count + 1))
        return sql_fail_memory(connection);
    const int code = is_macro ? SQLITE_OK : calls_register(definition, replaced);
    if (code == SQLITE_OK)
        definitions->all.items[definitions->all.count++] = definition;
    return code;
}
