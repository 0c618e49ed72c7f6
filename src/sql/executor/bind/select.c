#include "sql/executor/bind/select.h"

#include "base/decimal.h"
#include "sql/executor/bind/conditions.h"
#include "sql/executor/bind/defined.h"
#include "sql/executor/bind/exprs.h"
#include "sql/executor/bind/tables.h"

#define MAX_GROUP_KEYS (KEY_TABLE_MAX_KEY_WORDS - 1)

static struct exec_query *bind_select(struct exec_binder *binder, const struct ast_select *select,
                                      const struct scope_with *with, const struct bind_scope *outer);

/* ---- Subqueries in FROM ---- */

/* SQLite promises no affinity for a column whose arms differ in it, and may or may not apply one of theirs.
 * That does no harm while all values are of one type that it would leave as it is. */
static enum exec_affinity affinity_of_arms(struct exec_binder *binder, const struct exec_source *source,
                                           int column, unsigned types) {
    const enum exec_affinity first = source->arms.items[0]->outputs.items[column]->affinity;
    const enum exec_affinity harmless = types == EXEC_TYPE_BIT(EXEC_TEXT)  ? AFFINITY_TEXT
                                        : types == EXEC_TYPE_BIT(EXEC_INT) ? AFFINITY_INTEGER
                                                                           : AFFINITY_NONE;
    bool are_equal = true;
    bool are_harmless = true;
    for (int i = 0; i < source->arms.count; i++) {
        const struct exec_expr *output = source->arms.items[i]->outputs.items[column];
        are_equal &= output->affinity == first && (first != AFFINITY_UNSURE || source->arms.count == 1);
        are_harmless &= output->affinity <= AFFINITY_BLOB || output->affinity == harmless ||
                        (output->affinity == AFFINITY_UNSURE && output->types == types);
    }
    if (!are_equal && !are_harmless && types)
        ast_refuse(binder->tree, "the arms of a UNION give one column different types");
    return are_equal ? first : AFFINITY_UNSURE;
}

/* The source has its arms. */
static struct scope_table columns_of_arms(struct exec_binder *binder, struct exec_source *source) {
    struct scope_table table = {0};
    const struct exec_query *first = source->arms.items[0];
    for (int i = 0; i < source->arms.count; i++)
        if (bind_outer_columns(binder, source->arms.items[i]).count)
            ast_refuse(binder->tree, "a subquery in FROM is correlated");
    for (int i = 0; i < first->outputs.count; i++) {
        unsigned types = 0;
        for (int j = 0; j < source->arms.count; j++)
            types |= source->arms.items[j]->outputs.items[i]->types;
        struct exec_expr *expr =
            node_column(&binder->nodes, source, i, affinity_of_arms(binder, source, i, types), types);
        ast_push(binder->tree, &table.columns,
                 (struct scope_column){.name = first->output_names.items[i], .expr = expr});
    }
    return table;
}

static void add_source(struct bind_scope *scope, struct exec_source *source, int column_count) {
    struct ast_context *tree = scope->binder->tree;
    source->column_count = column_count;
    source->is_used = ast_alloc(tree, (size_t)column_count * sizeof *source->is_used);
    ast_push(tree, &scope->query->sources, source);
}

/* On the right of a LEFT JOIN, all its results must become NULL where it has no row. */
static bool can_merge(const struct exec_query *query, bool is_outer) {
    bool can = query_is_plain(query) && !query->order_by.count && query->sources.count &&
               (!is_outer || query->sources.count == 1);
    for (int i = 0; can && is_outer && i < query->outputs.count; i++)
        can = query->outputs.items[i]->op == OP_COLUMN &&
              query->outputs.items[i]->source == query->sources.items[0];
    return can;
}

static struct scope_table add_subquery(struct bind_scope *scope, struct exec_query *inner, bool is_outer) {
    struct exec_binder *binder = scope->binder;
    struct scope_table table = {0};
    if (!can_merge(inner, is_outer)) {
        struct exec_source *source = node_source(&binder->nodes, SOURCE_QUERIES);
        ast_push(binder->tree, &source->arms, inner);
        add_source(scope, source, inner->outputs.count);
        return columns_of_arms(binder, source);
    }
    for (int i = 0; i < inner->sources.count; i++)
        ast_push(binder->tree, &scope->query->sources, inner->sources.items[i]);
    for (int i = 0; i < inner->where.count; i++)
        node_add_conditions(&binder->nodes, is_outer ? &inner->sources.items[0]->on : &scope->query->where,
                            inner->where.items[i]);
    for (int i = 0; i < inner->outputs.count; i++)
        ast_push(
            binder->tree, &table.columns,
            (struct scope_column){.name = inner->output_names.items[i], .expr = inner->outputs.items[i]});
    return table;
}

static struct scope_table add_named(struct bind_scope *scope, const struct ast_named_select *named,
                                    const struct scope_with *with, const struct bind_scope *outer,
                                    bool is_outer) {
    struct ast_select *select = named->select;
    if (select->is_being_bound)
        ast_refuse(scope->binder->tree, "%.*s is recursive", NAME_IN_MESSAGE(named->name));
    select->is_being_bound = true;
    struct scope_table table = add_subquery(scope, bind_select(scope->binder, select, with, outer), is_outer);
    select->is_being_bound = false;
    for (int i = 0; i < MIN(named->columns.count, table.columns.count); i++)
        table.columns.items[i].name = named->columns.items[i]->name;
    return table;
}

/* ---- FROM ---- */

static exec_expr_list bind_arguments(const struct bind_scope *scope, const struct ast_source *from) {
    struct ast_context *tree = scope->binder->tree;
    exec_expr_list arguments = {0};
    for (int i = 0; i < from->operands.count; i++) {
        struct exec_expr *argument = bind_expr(scope, from->operands.items[i]);
        if (argument->slots)
            ast_refuse(tree, "an argument of %.*s differs from row to row", NAME_IN_MESSAGE(from->name));
        ast_push(tree, &arguments, argument);
    }
    return arguments;
}

/* Its columns have no declared type. */
static struct scope_table add_function(struct bind_scope *scope, const struct ast_source *from,
                                       const struct sql_definition *function) {
    struct exec_binder *binder = scope->binder;
    struct scope_table table =
        add_subquery(scope, defined_bind_body(binder, function, bind_arguments(scope, from)), from->is_outer);
    for (int i = 0; i < table.columns.count; i++)
        table.columns.items[i].expr =
            node_with_affinity(&binder->nodes, table.columns.items[i].expr, AFFINITY_BLOB);
    return table;
}

static struct scope_table add_table(struct bind_scope *scope, const struct ast_source *from) {
    if (from->select)
        return add_subquery(scope, bind_select(scope->binder, from->select, scope->with, scope->outer),
                            from->is_outer);
    const struct sql_definition *function = defined_find(scope->binder, from->name, DEFINED_TABLE);
    if (function && from->is_call)
        return add_function(scope, from, function);
    for (const struct scope_with *with = scope->with; with && !from->schema.data; with = with->outer)
        for (int i = 0; with->select && i < with->select->with.count; i++)
            if (names_equal(with->select->with.items[i].name, from->name))
                return add_named(scope, &with->select->with.items[i], with, scope->outer, from->is_outer);
    const struct bound_table bound = bind_table(scope->binder, from, scope->with && scope->with->only_main);
    if (!bound.source)
        return add_named(scope, &bound.view, &(struct scope_with){.only_main = !bound.view_is_temporary},
                         NULL, from->is_outer);
    bound.source->table.arguments = bind_arguments(scope, from);
    add_source(scope, bound.source, bound.columns.columns.count);
    return bound.columns;
}

static struct exec_expr *using_condition(const struct bind_scope *scope, int table, struct text name) {
    const struct scope_column *left = NULL;
    for (int i = 0; !left && i < table; i++)
        left = scope_find_column(&scope->tables.items[i], name);
    struct scope_column *right = scope_find_column(&scope->tables.items[table], name);
    if (!left || !left->expr || !right || !right->expr)
        ast_refuse(scope->binder->tree, "it joins by `%.*s`", NAME_IN_MESSAGE(name));
    right->is_merged = true;
    return node_comparison(&scope->binder->nodes, OP_EQUAL, left->expr, right->expr);
}

/* Whether a NATURAL join of a table goes by this column of it. */
static bool is_shared_column(const struct bind_scope *scope, int table, const struct scope_column *column) {
    bool is_hidden_on_left = false;
    for (int i = 0; !column->is_hidden && i < table; i++) {
        const struct scope_column *left = scope_find_column(&scope->tables.items[i], column->name);
        if (left &&
            (is_hidden_on_left || scope_find_column(&scope->tables.items[table], column->name) != column))
            ast_refuse(scope->binder->tree, "it joins by `%.*s`", NAME_IN_MESSAGE(column->name));
        if (left && !left->is_hidden)
            return true;
        is_hidden_on_left |= left != NULL;
    }
    return false;
}

/* Where the conditions of the join of a table go. `ends` has for each table how many sources the query had
 * then. */
static exec_expr_list *conditions_of_join(const struct bind_scope *scope, int table, const int *ends) {
    struct exec_query *query = scope->query;
    return scope->arm->sources.items[table].is_outer ? &query->sources.items[ends[table] - 1]->on
                                                     : &query->where;
}

static void bind_from(struct bind_scope *scope, int *ends) {
    struct exec_query *query = scope->query;
    for (int i = 0; i < scope->arm->sources.count; i++) {
        const struct ast_source *from = &scope->arm->sources.items[i];
        struct scope_table table = add_table(scope, from);
        table.name = from->alias.data ? from->alias : from->name;
        ast_push(scope->binder->tree, &scope->tables, table);
        ends[i] = query->sources.count;
        query->sources.items[ends[i] - 1]->is_outer |= from->is_outer;
        for (int j = 0; j < from->using_columns.count; j++)
            node_add_conditions(&scope->binder->nodes, conditions_of_join(scope, i, ends),
                                using_condition(scope, i, from->using_columns.items[j]->name));
        for (int j = 0; from->is_natural && j < table.columns.count; j++)
            if (is_shared_column(scope, i, &table.columns.items[j]))
                node_add_conditions(&scope->binder->nodes, conditions_of_join(scope, i, ends),
                                    using_condition(scope, i, table.columns.items[j].name));
    }
}

static void bind_on_clauses(const struct bind_scope *scope, const int *ends) {
    const struct exec_query *query = scope->query;
    for (int i = 0; i < scope->arm->sources.count; i++) {
        const struct ast_source *from = &scope->arm->sources.items[i];
        if (!from->on)
            continue;
        struct exec_expr *on = bind_expr(scope, from->on);
        /* The first table has an ON only from a RIGHT JOIN with the second. */
        for (int later = ends[MAX(i, 1)]; later < query->sources.count; later++)
            if ((on->slots & SLOT_BIT(query->sources.items[later]->slot)) &&
                (from->is_outer || query->sources.items[later]->is_outer))
                ast_refuse(scope->binder->tree, "an ON clause reads a table to its right");
        node_add_conditions(&scope->binder->nodes, conditions_of_join(scope, i, ends), on);
    }
}

/* ---- The other clauses ---- */

static void add_output(struct bind_scope *scope, struct scope_table *aliases, struct text name,
                       struct exec_expr *expr) {
    ast_push(scope->binder->tree, &scope->query->outputs, expr);
    ast_push(scope->binder->tree, &scope->query->output_names, name);
    if (aliases)
        ast_push(scope->binder->tree, &aliases->columns, (struct scope_column){.name = name, .expr = expr});
}

static void add_star(struct bind_scope *scope, struct scope_table *aliases, struct text qualifier) {
    for (int i = 0; i < scope->tables.count; i++) {
        const struct scope_table *table = &scope->tables.items[i];
        for (int j = 0; (!qualifier.data || names_equal(qualifier, table->name)) && j < table->columns.count;
             j++) {
            const struct scope_column *column = &table->columns.items[j];
            if (!column->is_hidden && (qualifier.data || !column->is_merged))
                add_output(scope, aliases, column->name, column->expr);
        }
    }
}

static void bind_outputs(struct bind_scope *scope) {
    struct scope_table aliases = {0};
    for (int i = 0; i < scope->arm->outputs.count; i++) {
        const struct ast_output *output = &scope->arm->outputs.items[i];
        if (output->expr->kind == AST_STAR)
            add_star(scope, &aliases, output->expr->table);
        else if (output->alias.data)
            add_output(scope, &aliases, output->alias, bind_expr(scope, output->expr));
        else
            add_output(scope, NULL, output->expr->kind == AST_COLUMN ? output->expr->name : output->spelling,
                       bind_expr(scope, output->expr));
    }
    scope->aliases = aliases;
}

/* A term of GROUP BY or ORDER BY can be the number of a result. */
static struct exec_expr *bind_term(const struct bind_scope *scope, const struct ast_expr *term) {
    int64_t number = 0;
    if (term->kind == AST_LITERAL && decimal_to_int(term->name, &number) && number >= 1 &&
        number <= scope->query->outputs.count)
        return scope->query->outputs.items[number - 1];
    struct exec_expr *expr = bind_expr(scope, term);
    if (!expr->slots && term->kind != AST_COLUMN)
        ast_refuse(scope->binder->tree, "it groups or orders by a constant");
    return expr;
}

static void bind_order_and_limit(const struct bind_scope *scope, const struct ast_select *select) {
    struct exec_query *query = scope->query;
    for (int i = 0; i < select->order_by.count; i++) {
        const struct ast_sort_key key = select->order_by.items[i];
        const bool is_name = key.expr->kind == AST_COLUMN && !key.expr->table.data;
        const struct scope_column *alias =
            is_name ? scope_find_column(&scope->aliases, key.expr->name) : NULL;
        if (!alias && select->arms.count > 1 && key.expr->kind != AST_LITERAL)
            ast_refuse(scope->binder->tree, "a UNION is ordered by an expression");
        struct exec_expr *expr = alias ? alias->expr : bind_term(scope, key.expr);
        ast_push(scope->binder->tree, &query->order_by,
                 (struct exec_sort_key){expr, key.descending, key.nulls_last});
    }
    const struct bind_scope empty = {
        .binder = scope->binder, .query = query, .arm = scope->arm, .with = scope->with};
    query->limit = select->limit ? bind_expr(&empty, select->limit) : NULL;
    query->offset = select->offset ? bind_expr(&empty, select->offset) : NULL;
}

static bool has_bare_columns(struct node_maker *nodes, const struct exec_query *query) {
    bool has = false;
    for (int i = 0; i < query->windows.count; i++) {
        const struct exec_window *window = query->windows.items[i];
        for (int j = 0; j < window->keys.count; j++)
            has |= conditions_reads_bare_column(nodes, query, window->keys.items[j].expr);
        for (int j = 0; j < window->functions.count; j++)
            has |= conditions_reads_bare_column(nodes, query, window->functions.items[j].aggregate.operand) ||
                   conditions_reads_bare_column(nodes, query, window->functions.items[j].fallback);
    }
    for (int i = 0; i < query->outputs.count; i++)
        has |= conditions_reads_bare_column(nodes, query, query->outputs.items[i]);
    for (int i = 0; i < query->having.count; i++)
        has |= conditions_reads_bare_column(nodes, query, query->having.items[i]);
    for (int i = 0; i < query->order_by.count; i++)
        has |= conditions_reads_bare_column(nodes, query, query->order_by.items[i].expr);
    return has;
}

static void check_key_count(struct exec_binder *binder, const struct exec_query *query) {
    if (query->group_by.count > MAX_GROUP_KEYS ||
        (query->is_distinct && query->outputs.count > MAX_GROUP_KEYS))
        ast_refuse(binder->tree, "it groups by too many columns");
}

/* `select` is NULL for an arm of a UNION, whose ORDER BY and LIMIT are not its own. */
static struct exec_query *bind_arm(struct bind_scope scope, const struct ast_select *select) {
    struct exec_binder *binder = scope.binder;
    const struct ast_arm *arm = scope.arm;
    struct exec_query *query = scope.query = ast_alloc(binder->tree, sizeof *query);
    int *ends = ast_alloc(binder->tree, (size_t)arm->sources.count * sizeof *ends);
    query->is_distinct = arm->is_distinct;
    query->is_grouped = arm->group_by.count || arm->having;
    bind_from(&scope, ends);
    bind_outputs(&scope);
    bind_on_clauses(&scope, ends);
    if (arm->where)
        node_add_conditions(&binder->nodes, &query->where, bind_expr(&scope, arm->where));
    for (int i = 0; i < arm->group_by.count; i++)
        ast_push(binder->tree, &query->group_by, bind_term(&scope, arm->group_by.items[i]));
    if (select)
        bind_order_and_limit(&scope, select);
    if (arm->having)
        node_add_conditions(&binder->nodes, &query->having, bind_expr(&scope, arm->having));
    query->has_bare_columns = query->is_grouped && has_bare_columns(&binder->nodes, query);
    check_key_count(binder, query);
    return query;
}

/* A query on the rows of all arms, which groups by every column to drop duplicates. */
static struct exec_query *bind_union(struct bind_scope scope, const struct ast_select *select) {
    struct exec_binder *binder = scope.binder;
    struct exec_source *source = node_source(&binder->nodes, SOURCE_QUERIES);
    for (int i = 0; i < select->arms.count; i++) {
        scope.arm = &select->arms.items[i];
        ast_push(binder->tree, &source->arms, bind_arm(scope, NULL));
    }
    struct exec_query *query = scope.query = ast_alloc(binder->tree, sizeof *query);
    scope.aliases = columns_of_arms(binder, source);
    add_source(&scope, source, scope.aliases.columns.count);
    query->is_grouped = select->drops_duplicates;
    for (int i = 0; i < source->column_count; i++) {
        const struct scope_column *column = &scope.aliases.columns.items[i];
        add_output(&scope, NULL, column->name, column->expr);
        if (query->is_grouped && (column->expr->types & EXEC_NUMBERS) == EXEC_NUMBERS)
            ast_refuse(binder->tree, "a UNION may have both 1 and 1.0");
        if (query->is_grouped)
            ast_push(binder->tree, &query->group_by, column->expr);
    }
    for (int i = 0; i < source->column_count; i++)
        if (scope_find_column(&scope.aliases, query->output_names.items[i]) !=
                &scope.aliases.columns.items[i] &&
            select->order_by.count && select->order_by.items[0].expr->kind != AST_LITERAL)
            ast_refuse(binder->tree, "two columns of a UNION have one name");
    bind_order_and_limit(&scope, select);
    check_key_count(binder, query);
    return query;
}

static struct exec_query *bind_select(struct exec_binder *binder, const struct ast_select *select,
                                      const struct scope_with *with, const struct bind_scope *outer) {
    const struct scope_with own = {select, with, with && with->only_main};
    const struct bind_scope scope = {
        .binder = binder, .arm = select->arms.items, .with = &own, .outer = outer};
    bind_enter(binder);
    struct exec_query *query = select->arms.count == 1 ? bind_arm(scope, select) : bind_union(scope, select);
    bind_leave(binder);
    return query;
}

static struct exec_query *bind_whole(struct exec_binder *binder, const struct ast_select *select,
                                     const struct bind_scope *outer) {
    struct exec_query *query = bind_select(binder, select, outer ? outer->with : NULL, outer);
    conditions_add_implied(&binder->nodes, query);
    return query;
}

struct exec_query *bind_statement(struct exec_context *context, const struct exec_request *request) {
    if (setjmp(context->tree.refused))
        return NULL;
    struct exec_binder binder = {
        .nodes.context = context, .tree = &context->tree, .request = request, .bind_subquery = bind_whole};
    const struct sql_definition *function = request->function;
    if (!function)
        return bind_whole(&binder, ast_parse_select(&context->tree, request->sql), NULL);
    exec_expr_list values = {0};
    for (int i = 0; i < function->parameter_count; i++)
        ast_push(&context->tree, &values,
                 node_constant(&binder.nodes, pool_import(context->pool, request->arguments[i])));
    return defined_bind_body(&binder, function, values);
}
