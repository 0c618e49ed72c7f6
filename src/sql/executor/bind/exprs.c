#include "sql/executor/bind/exprs.h"

#include "base/decimal.h"
#include "sql/executor/bind/calls.h"
#include "sql/executor/bind/defined.h"

#define MAX_STEPS 200000

void bind_enter(struct exec_binder *binder) {
    if (++binder->depth > 2 * AST_MAX_DEPTH || ++binder->steps > MAX_STEPS)
        ast_refuse(binder->tree, "it is too large");
}

void bind_leave(struct exec_binder *binder) {
    binder->depth--;
}

/* SQLite reads all but plain integers, since its versions differ in how they round. */
static struct exec_expr *bind_literal(struct exec_binder *binder, const char *sign, struct text literal) {
    struct exec_context *context = binder->nodes.context;
    int64_t integer;
    if (decimal_to_int(literal, &integer))
        return node_constant(&binder->nodes, exec_int(*sign ? -integer : integer));
    char *sql = sqlite3_mprintf("select %s%.*s", sign, (int)literal.length, literal.data);
    sqlite3_stmt *query = NULL;
    const bool is_read =
        sql && sqlite3_prepare_v2(context->connection->sqlite, sql, -1, &query, NULL) == SQLITE_OK &&
        sqlite3_step(query) == SQLITE_ROW;
    const struct exec_value value =
        is_read ? pool_import(context->pool, sqlite3_column_value(query, 0)) : EXEC_NO_VALUE;
    sqlite3_finalize(query);
    sqlite3_free(sql);
    if (!is_read)
        ast_refuse(binder->tree, "it has `%.*s`", NAME_IN_MESSAGE(literal));
    return node_constant(&binder->nodes, value);
}

/* SQLite has refused ambiguous names, so the first column that fits is the one. Returns NULL if none does. */
static const struct scope_column *find_column(const struct bind_scope *scope, const struct ast_expr *name) {
    for (; scope; scope = scope->outer) {
        const struct scope_column *column = NULL;
        for (int i = 0; !column && i < scope->tables.count; i++)
            if (!name->table.data || names_equal(scope->tables.items[i].name, name->table))
                column = scope_find_column(&scope->tables.items[i], name->name);
        /* These could be a row's id, or the name that SQLite gives a repeated column. */
        if (!column &&
            (name_is_any(name->name, "rowid oid _rowid_") || memchr(name->name.data, ':', name->name.length)))
            return NULL;
        if (!column && !name->table.data)
            column = scope_find_column(&scope->aliases, name->name);
        if (column)
            return column;
    }
    return NULL;
}

static bool is_truth_word(const struct bind_scope *scope, const struct ast_expr *expr) {
    if (expr->kind != AST_COLUMN || expr->table.data || !name_is_any(expr->name, "true false"))
        return false;
    if (expr->is_quoted || find_column(scope, expr))
        ast_refuse(scope->binder->tree, "it has a column named %.*s", NAME_IN_MESSAGE(expr->name));
    return true;
}

/* A bare "?" has the number after the greatest so far, which is its count only if the statement has no other
 * kind. */
static struct exec_expr *bind_parameter(struct exec_binder *binder, const struct ast_expr *parameter) {
    const struct exec_request *request = binder->request;
    const struct text name = ast_copy(binder->tree, parameter->name);
    int number = !request->prepared ? 0
                 : parameter->count ? parameter->count
                                    : sqlite3_bind_parameter_index(request->prepared, name.data);
    for (int i = 1; parameter->count && i <= sqlite3_bind_parameter_count(request->prepared); i++)
        number = sqlite3_bind_parameter_name(request->prepared, i) ? 0 : number;
    if (!number)
        ast_refuse(binder->tree, "it has `%.*s`", NAME_IN_MESSAGE(name));
    const struct value given = (size_t)number <= request->parameter_count
                                   ? request->parameters[number - 1]
                                   : (struct value){.type = VALUE_NULL};
    return node_constant(&binder->nodes, pool_import_value(binder->nodes.context->pool, given));
}

static struct exec_expr *bind_column(const struct bind_scope *scope, const struct ast_expr *name) {
    if (is_truth_word(scope, name))
        return node_constant(&scope->binder->nodes, exec_int(name_is_any(name->name, "true")));
    const struct scope_column *column = find_column(scope, name);
    if (!name->is_quoted && text_starts_with(name->name, TEXT("$")) && scope->binder->request->prepared &&
        !column)
        return bind_parameter(scope->binder, name);
    if (!column || !column->expr ||
        (!name->is_quoted && name_is_any(name->name, "current_date current_time current_timestamp")))
        ast_refuse(scope->binder->tree, "it reads `%.*s`", NAME_IN_MESSAGE(name->name));
    return column->expr;
}

static struct exec_expr *bind_prefix(const struct bind_scope *scope, struct text name,
                                     const struct ast_expr *operand) {
    struct node_maker *nodes = &scope->binder->nodes;
    if (name_is_any(name, "-") && operand->kind == AST_LITERAL)
        return bind_literal(scope->binder, "-", operand->name);
    if (name_is_any(name, "-") && operand->kind == AST_OPERATOR && operand->operands.count == 1 &&
        name_is_any(operand->name, "+"))
        ast_refuse(scope->binder->tree, "it has `- +`");
    struct exec_expr *bound = bind_expr(scope, operand);
    if (name_is_any(name, "not"))
        return node_operator(nodes, OP_NOT, node_truth(nodes, bound), NULL);
    if (name_is_any(name, "+"))
        return node_with_affinity(nodes, bound, AFFINITY_NONE);
    if (name_is_any(name, "-"))
        return node_operator(nodes, OP_SUBTRACT, node_constant(nodes, exec_int(0)), bound);
    return node_call(nodes, OP_CALL, (struct exec_spelling){"~", "", ""}, (exec_expr_list){&bound, 1},
                     EXEC_TYPE_BIT(EXEC_INT));
}

static struct exec_expr *bind_operator(const struct bind_scope *scope, const struct ast_expr *expr) {
    static const char *const names[] = {
        [OP_ADD] = "+",          [OP_SUBTRACT] = "-", [OP_MULTIPLY] = "*",    [OP_DIVIDE] = "/",
        [OP_REMAINDER] = "%",    [OP_BIT_AND] = "&",  [OP_BIT_OR] = "|",      [OP_SHIFT_LEFT] = "<<",
        [OP_SHIFT_RIGHT] = ">>", [OP_EQUAL] = "= ==", [OP_UNEQUAL] = "!= <>", [OP_LESS] = "< >",
        [OP_AT_MOST] = "<= >=",  [OP_IS] = "is",      [OP_AND] = "and",       [OP_OR] = "or",
        [OP_CALL] = "||"};
    struct node_maker *nodes = &scope->binder->nodes;
    if (expr->operands.count == 1)
        return bind_prefix(scope, expr->name, expr->operands.items[0]);
    enum exec_op op = OP_ADD;
    while (op < OP_CALL && !(names[op] && name_is_any(expr->name, names[op])))
        op++;
    const bool swaps = name_is_any(expr->name, "> >=");
    struct exec_expr *operands[2];
    for (int i = 0; i < 2; i++)
        operands[i ^ swaps] = bind_expr(scope, expr->operands.items[i]);
    if (op == OP_CALL)
        return node_call(nodes, op, (struct exec_spelling){"", " || ", ""}, (exec_expr_list){operands, 2},
                         EXEC_TYPE_BIT(EXEC_TEXT));
    if (op == OP_AND || op == OP_OR)
        return node_operator(nodes, op, node_truth(nodes, operands[0]), node_truth(nodes, operands[1]));
    if (op == OP_IS && is_truth_word(scope, expr->operands.items[1]))
        operands[0] = node_truth(nodes, operands[0]);
    return (op >= OP_EQUAL ? node_comparison : node_operator)(nodes, op, operands[0], operands[1]);
}

static exec_expr_list bind_list(const struct bind_scope *scope, ast_expr_list list) {
    const exec_expr_list bound = {
        ast_alloc(scope->binder->tree, (size_t)list.count * sizeof(struct exec_expr *)), list.count};
    for (int i = 0; i < list.count; i++)
        bound.items[i] = bind_expr(scope, list.items[i]);
    return bound;
}

static struct exec_expr *bind_case(const struct bind_scope *scope, const struct ast_expr *expr) {
    const exec_expr_list parts = bind_list(scope, expr->operands);
    struct exec_expr *result = parts.items[parts.count - 1];
    for (int i = parts.count - 3; i >= 0; i -= 2)
        result = node_if(&scope->binder->nodes, parts.items[i], parts.items[i + 1], result);
    return result;
}

static struct exec_expr *bind_call_parts(const struct bind_scope *scope, const struct ast_expr *expr) {
    struct bound_call call = {
        .call = expr, .operands = bind_list(scope, expr->operands), .window = expr->window};
    call.filter = expr->filter ? bind_expr(scope, expr->filter) : NULL;
    for (int i = 0; expr->window && expr->window->name.data && i < scope->arm->windows.count; i++)
        if (names_equal(scope->arm->windows.items[i].name, expr->window->name))
            call.window = &scope->arm->windows.items[i];
    if (expr->window && expr->window->name.data && call.window == expr->window)
        ast_refuse(scope->binder->tree, "it names the window of another query");
    for (int i = 0; call.window && i < call.window->partition.count; i++)
        ast_push(scope->binder->tree, &call.window_keys,
                 (struct exec_sort_key){.expr = bind_expr(scope, call.window->partition.items[i])});
    for (int i = 0; call.window && i < call.window->order.count; i++) {
        const struct ast_sort_key key = call.window->order.items[i];
        ast_push(scope->binder->tree, &call.window_keys,
                 (struct exec_sort_key){bind_expr(scope, key.expr), key.descending, key.nulls_last});
    }
    return bind_call(scope, &call);
}

/* ---- Subqueries ---- */

struct outer_column_search {
    struct ast_context *tree;
    uint64_t own_slots;
    exec_expr_list found;
};

static bool note_outer_column(void *context, struct exec_expr *expr) {
    struct outer_column_search *search = context;
    if (expr->op == OP_COLUMN && (expr->slots & ~search->own_slots))
        ast_push(search->tree, &search->found, expr);
    return expr->slots & ~search->own_slots;
}

exec_expr_list bind_outer_columns(struct exec_binder *binder, const struct exec_query *query) {
    struct outer_column_search search = {.tree = binder->tree, .own_slots = query_own_slots(query)};
    const struct exec_walk walk = exec_new_walk(binder->nodes.context, note_outer_column, &search);
    exec_walk_query(&walk, query, NULL);
    return search.found;
}

/* A correlated subquery runs for a batch of outer rows at once, with one state for each of them. */
static void check_correlated(struct exec_binder *binder, const struct exec_query *query, bool tests_rows) {
    const struct exec_expr *limit = query->limit;
    const bool is_simple =
        !query->group_by.count && !query->having.count && !query->windows.count && !query->offset &&
        !(query->is_grouped &&
          (tests_rows || query->has_bare_columns || query->outputs.items[0]->has_subquery)) &&
        query->order_by.count <= EXEC_MAX_OPERANDS &&
        (!limit || (limit->op == OP_CONSTANT && limit->constant.type == EXEC_INT && limit->constant.cell));
    if (!is_simple)
        ast_refuse(binder->tree, "a correlated subquery does more than take one row or aggregate");
}

static struct exec_expr *node_of_subquery(struct exec_binder *binder, struct exec_query *query,
                                          bool tests_rows) {
    struct exec_expr *output = query->outputs.items[0];
    if (!tests_rows && !query->sources.count && !query->where.count && query_is_plain(query))
        return output;
    const exec_expr_list outer_columns = bind_outer_columns(binder, query);
    if (outer_columns.count)
        check_correlated(binder, query, tests_rows);
    return node_like(&binder->nodes,
                     (struct exec_expr){.op = tests_rows ? OP_EXISTS : OP_SUBQUERY,
                                        .affinity = tests_rows ? AFFINITY_NONE : output->affinity,
                                        .types = tests_rows ? EXEC_TYPE_BIT(EXEC_INT) : output->types,
                                        .operands = outer_columns,
                                        .query = query});
}

/* Whether the query has a row that meets a further condition. */
static struct exec_expr *has_row_where(struct exec_binder *binder, struct exec_query *query,
                                       struct exec_expr *condition) {
    if (query->is_grouped || query->windows.count || query->limit)
        ast_refuse(binder->tree, "the subquery of an IN is correlated, and does more than filter and join");
    node_add_conditions(&binder->nodes, &query->where, condition);
    return node_like(&binder->nodes, (struct exec_expr){.op = OP_EXISTS,
                                                        .types = EXEC_TYPE_BIT(EXEC_INT),
                                                        .operands = bind_outer_columns(binder, query),
                                                        .query = query});
}

/* It is true if a row is equal, and otherwise NULL if there is a row where either side is. Each of those
 * tests needs the subquery bound anew. */
static struct exec_expr *bind_correlated_in(const struct bind_scope *scope, const struct ast_select *select,
                                            struct exec_expr *subject, struct exec_query *query) {
    struct exec_binder *binder = scope->binder;
    struct node_maker *nodes = &binder->nodes;
    struct exec_expr *null = node_constant(nodes, EXEC_NO_VALUE);
    struct exec_expr *is_equal =
        has_row_where(binder, query, node_comparison(nodes, OP_EQUAL, subject, query->outputs.items[0]));
    query = binder->bind_subquery(binder, select, scope);
    struct exec_expr *has_null =
        has_row_where(binder, query, node_operator(nodes, OP_IS, query->outputs.items[0], null));
    struct exec_expr *has_any = has_row_where(binder, binder->bind_subquery(binder, select, scope),
                                              node_constant(nodes, exec_int(1)));
    struct exec_expr *is_unknown =
        node_if(nodes, node_operator(nodes, OP_IS, subject, null), has_any, has_null);
    return node_operator(nodes, OP_OR, is_equal,
                         node_operator(nodes, OP_AND, node_truth(nodes, is_unknown), null));
}

/* Constants make a set. Each other choice is compared on its own. */
static struct exec_expr *bind_in(const struct bind_scope *scope, const struct ast_expr *expr) {
    struct exec_binder *binder = scope->binder;
    struct node_maker *nodes = &binder->nodes;
    const exec_expr_list operands = bind_list(scope, expr->operands);
    struct exec_expr *subject = operands.items[0];
    struct exec_expr in = {.op = OP_IN, .types = EXEC_TYPE_BIT(EXEC_INT), .operands = {&subject, 1}};
    struct exec_expr *others = NULL;
    if (expr->select) {
        in.query = binder->bind_subquery(binder, expr->select, scope);
        if (bind_outer_columns(binder, in.query).count)
            return bind_correlated_in(scope, expr->select, subject, in.query);
        struct exec_expr **output = &in.query->outputs.items[0];
        struct exec_expr *const written = *output;
        node_convert_pair(nodes, &subject, output);
        if (*output != written && in.query->is_distinct && in.query->limit)
            ast_refuse(binder->tree, "the subquery of an IN has DISTINCT and LIMIT");
    }
    for (int i = 1; i < operands.count; i++) {
        struct exec_expr *choice = node_with_affinity(nodes, operands.items[i], AFFINITY_NONE);
        struct exec_expr *converted = operands.items[0];
        node_convert_pair(nodes, &converted, &choice);
        subject = converted;
        if (!choice->slots && !choice->has_subquery) {
            ast_push(binder->tree, &in.choices, choice);
            continue;
        }
        struct exec_expr *equal = node_operator(nodes, OP_EQUAL, subject, choice);
        others = others ? node_operator(nodes, OP_OR, others, equal) : equal;
    }
    if (others && !in.choices.count)
        return others;
    return others ? node_operator(nodes, OP_OR, others, node_like(nodes, in)) : node_like(nodes, in);
}

static struct exec_expr *bind_any_call(const struct bind_scope *scope, const struct ast_expr *expr) {
    struct exec_binder *binder = scope->binder;
    const struct sql_definition *function = defined_find(binder, expr->name, DEFINED_SCALAR);
    if (!function)
        return bind_call_parts(scope, expr);
    struct exec_query *body = defined_bind_body(binder, function, bind_list(scope, expr->operands));
    return node_with_affinity(&binder->nodes, node_of_subquery(binder, body, false), AFFINITY_NONE);
}

static struct exec_expr *bind_kind(const struct bind_scope *scope, const struct ast_expr *expr) {
    struct node_maker *nodes = &scope->binder->nodes;
    switch (expr->kind) {
    case AST_NULL:
        return node_constant(nodes, EXEC_NO_VALUE);
    case AST_LITERAL:
        return bind_literal(scope->binder, "", expr->name);
    case AST_STRING:
        return node_constant(nodes,
                             (struct exec_value){EXEC_TEXT, pool_intern(nodes->context->pool, expr->name)});
    case AST_PARAMETER:
        return bind_parameter(scope->binder, expr);
    case AST_OPERATOR:
        return bind_operator(scope, expr);
    case AST_CASE:
        return bind_case(scope, expr);
    case AST_CAST:
        return node_cast(nodes, bind_expr(scope, expr->operands.items[0]),
                         expr->name.length ? affinity_of_type(expr->name) : AFFINITY_NUMERIC);
    case AST_CALL:
        return bind_any_call(scope, expr);
    case AST_IN:
        return bind_in(scope, expr);
    case AST_EXISTS:
    case AST_SUBQUERY:
        return node_of_subquery(scope->binder,
                                scope->binder->bind_subquery(scope->binder, expr->select, scope),
                                expr->kind == AST_EXISTS);
    default:
        return bind_column(scope, expr);
    }
}

struct exec_expr *bind_expr(const struct bind_scope *scope, const struct ast_expr *expr) {
    bind_enter(scope->binder);
    struct exec_expr *bound = bind_kind(scope, expr);
    bind_leave(scope->binder);
    return bound;
}
