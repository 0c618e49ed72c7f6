#include "sql/executor/bind/calls.h"

#define INTEGERS EXEC_TYPE_BIT(EXEC_INT)
#define REALS EXEC_TYPE_BIT(EXEC_REAL)
#define TEXTS EXEC_TYPE_BIT(EXEC_TEXT)

static _Noreturn void refuse_call(const struct bind_scope *scope, const struct bound_call *call) {
    ast_refuse(scope->binder->tree, "it calls %.*s()%s", NAME_IN_MESSAGE(call->call->name),
               call->window ? " over a window" : "");
}

/* The position of the name among the words, or -1. */
static int find_word(struct text name, const char *const *words, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (words[i] && name_is_any(name, words[i]))
            return (int)i;
    return -1;
}

/* ---- Scalar functions ---- */

/* SQLite's functions whose result depends on their arguments alone. */
static unsigned types_of_builtin(struct text name) {
    if (name_is_any(name, "glob instr length like octet_length regexp sign unicode"))
        return INTEGERS;
    if (name_is_any(name,
                    "char concat concat_ws format hex lower ltrim printf quote rtrim trim typeof upper"))
        return TEXTS;
    if (name_is_any(name, "abs acos asin atan atan2 ceil ceiling cos exp floor ln log log10 log2 mod pi pow "
                          "power round sin sqrt tan trunc"))
        return EXEC_NUMBERS;
    return name_is_any(name,
                       "json_array_length json_extract json_type json_valid replace substr substring unhex")
               ? EXEC_ANY_TYPE
               : 0;
}

static enum exec_op op_of_function(struct text name, exec_expr_list operands) {
    static const char *const names[] = {
        [OP_ABS] = "abs", [OP_ROUND] = "round", [OP_FLOOR] = "floor", [OP_CEILING] = "ceil ceiling",
        [OP_LN] = "ln",   [OP_SQRT] = "sqrt"};
    if (name_is_any(name, "extract_arg") && operands.items[1]->op == OP_CONSTANT &&
        operands.items[1]->constant.type == EXEC_TEXT)
        return OP_EXTRACT_ARG;
    const int op = operands.count == 1 ? find_word(name, names, COUNT_OF(names)) : -1;
    return op < 0 ? OP_CALL : (enum exec_op)op;
}

static struct exec_expr *bind_scalar(const struct bind_scope *scope, const struct bound_call *call) {
    struct node_maker *nodes = &scope->binder->nodes;
    const struct text name = call->call->name;
    struct exec_expr **operands = call->operands.items;
    if (name_is_any(name, "coalesce ifnull min max")) {
        const enum exec_op op = name_is_any(name, "min")   ? OP_LEAST
                                : name_is_any(name, "max") ? OP_GREATEST
                                                           : OP_COALESCE;
        struct exec_expr *result = operands[0];
        for (int i = 1; i < call->operands.count; i++)
            result = node_operator(nodes, op, result, operands[i]);
        return result;
    }
    if (name_is_any(name, "if iif") && call->operands.count > 1) {
        const int count = call->operands.count;
        struct exec_expr *result = count % 2 ? operands[count - 1] : node_constant(nodes, EXEC_NO_VALUE);
        for (int i = count / 2 - 1; i >= 0; i--)
            result = node_if(nodes, operands[2 * (size_t)i], operands[2 * (size_t)i + 1], result);
        return result;
    }
    if (name_is_any(name, "nullif"))
        return node_if(nodes, node_operator(nodes, OP_EQUAL, operands[0], operands[1]),
                       node_constant(nodes, EXEC_NO_VALUE), operands[0]);
    unsigned types = types_of_builtin(name);
    if (!types && sql_has_pure_function(nodes->context->connection, name))
        types = EXEC_ANY_TYPE;
    if (!types)
        refuse_call(scope, call);
    char *before = ast_alloc(scope->binder->tree, name.length + 2);
    *(char *)mempcpy(before, name.data, name.length) = '(';
    return node_call(nodes, op_of_function(name, call->operands), (struct exec_spelling){before, ", ", ")"},
                     call->operands, types);
}

/* ---- Aggregates ---- */

static bool read_aggregate(const struct bind_scope *scope, const struct bound_call *call,
                           struct exec_aggregate *aggregate) {
    static const char *const names[] = {[AGGREGATE_COUNT] = "count",
                                        [AGGREGATE_SUM] = "sum",
                                        [AGGREGATE_AVERAGE] = "avg",
                                        [AGGREGATE_TOTAL] = "total",
                                        [AGGREGATE_MIN] = "min",
                                        [AGGREGATE_MAX] = "max",
                                        [AGGREGATE_PERCENTILE] = "percentile",
                                        [AGGREGATE_CONCAT] = "group_concat string_agg"};
    struct node_maker *nodes = &scope->binder->nodes;
    const int kind = find_word(call->call->name, names, COUNT_OF(names));
    const bool finds_extreme = kind == AGGREGATE_MIN || kind == AGGREGATE_MAX;
    if (kind < 0 || (finds_extreme && call->operands.count > 1))
        return false;
    *aggregate = (struct exec_aggregate){
        .kind = (enum exec_aggregate_kind)kind,
        .operand = call->operands.count ? call->operands.items[0] : node_constant(nodes, exec_int(1)),
        .parameter = call->operands.count > 1 ? call->operands.items[1] : NULL};
    if (kind == AGGREGATE_CONCAT) {
        const struct exec_value comma = {EXEC_TEXT, pool_intern(nodes->context->pool, TEXT(","))};
        /* Values of one of these types are equal just if their texts are. */
        aggregate->is_distinct = call->call->is_distinct && (aggregate->operand->types == TEXTS ||
                                                             aggregate->operand->types == INTEGERS);
        aggregate->operand = node_cast(nodes, aggregate->operand, AFFINITY_TEXT);
        aggregate->parameter = aggregate->parameter ? node_cast(nodes, aggregate->parameter, AFFINITY_TEXT)
                                                    : node_constant(nodes, comma);
    }
    if (call->filter)
        aggregate->operand =
            node_if(nodes, call->filter, aggregate->operand, node_constant(nodes, EXEC_NO_VALUE));
    if (kind == AGGREGATE_COUNT && call->call->is_distinct)
        aggregate->kind = AGGREGATE_COUNT_DISTINCT;
    else if (kind == AGGREGATE_COUNT && aggregate->operand->op == OP_CONSTANT && aggregate->operand->types)
        *aggregate = (struct exec_aggregate){.kind = AGGREGATE_COUNT_ROWS};
    else if ((call->call->is_distinct && !finds_extreme && !aggregate->is_distinct) ||
             (aggregate->parameter && aggregate->parameter->slots))
        refuse_call(scope, call);
    return true;
}

static unsigned types_of_aggregate(struct exec_aggregate aggregate) {
    switch (aggregate.kind) {
    case AGGREGATE_SUM:
        return aggregate.operand->types & ~INTEGERS ? EXEC_NUMBERS : INTEGERS;
    case AGGREGATE_MIN:
    case AGGREGATE_MAX:
        return aggregate.operand->types;
    case AGGREGATE_CONCAT:
        return TEXTS;
    default:
        return aggregate.kind <= AGGREGATE_COUNT_DISTINCT ? INTEGERS : REALS;
    }
}

static struct exec_expr *bind_aggregate(const struct bind_scope *scope, const struct bound_call *call,
                                        struct exec_aggregate aggregate) {
    struct exec_query *query = scope->query;
    const uint64_t own = query_source_slots(query);
    /* An aggregate of outer columns alone belongs to the outer query. Where a subquery in FROM has passed
     * those on it does not, but that is rare. */
    const uint64_t read = call->operands.count ? call->operands.items[0]->slots : 0;
    if ((read && !(read & own)) || (call->filter && (call->filter->slots & ~own)))
        ast_refuse(scope->binder->tree, "an aggregate reads the columns of an outer query");
    if (!query->results)
        query->results = node_source(&scope->binder->nodes, SOURCE_RESULTS);
    query->is_grouped = true;
    int at = 0;
    while (at < query->aggregates.count &&
           (query->aggregates.items[at].kind != aggregate.kind ||
            query->aggregates.items[at].operand != aggregate.operand ||
            query->aggregates.items[at].is_distinct != aggregate.is_distinct ||
            query->aggregates.items[at].parameter != aggregate.parameter))
        at++;
    if (at == query->aggregates.count)
        ast_push(scope->binder->tree, &query->aggregates, aggregate);
    query->results->column_count = query->aggregates.count;
    return node_column(&scope->binder->nodes, query->results, at, AFFINITY_NONE,
                       types_of_aggregate(aggregate));
}

/* ---- Window functions ---- */

static bool has_order(const struct exec_window *window, const struct bound_call *call) {
    bool is_same = window->partition_keys == call->window->partition.count &&
                   window->keys.count == call->window_keys.count;
    for (int i = 0; is_same && i < window->keys.count; i++) {
        const struct exec_sort_key a = window->keys.items[i];
        const struct exec_sort_key b = call->window_keys.items[i];
        is_same = a.expr == b.expr && a.descending == b.descending && a.nulls_last == b.nulls_last;
    }
    return is_same;
}

static struct exec_window *window_of(const struct bind_scope *scope, const struct bound_call *call) {
    struct exec_query *query = scope->query;
    for (int i = 0; i < query->windows.count; i++)
        if (has_order(query->windows.items[i], call))
            return query->windows.items[i];
    struct exec_window *window = ast_alloc(scope->binder->tree, sizeof *window);
    *window = (struct exec_window){.keys = call->window_keys,
                                   .partition_keys = call->window->partition.count,
                                   .results = node_source(&scope->binder->nodes, SOURCE_RESULTS)};
    ast_push(scope->binder->tree, &query->windows, window);
    return window;
}

static int64_t read_distance(const struct bind_scope *scope, const struct bound_call *call, int operand) {
    if (operand >= call->operands.count)
        return 1;
    const struct exec_expr *distance = call->operands.items[operand];
    if (distance->op != OP_CONSTANT || distance->constant.type != EXEC_INT || distance->constant.cell < 1)
        refuse_call(scope, call);
    return MIN(distance->constant.cell, AST_UNBOUNDED);
}

static struct exec_expr *bind_window_function(const struct bind_scope *scope, const struct bound_call *call) {
    static const char *const names[] = {[WINDOW_ROW_NUMBER] = "row_number",
                                        [WINDOW_RANK] = "rank",
                                        [WINDOW_DENSE_RANK] = "dense_rank",
                                        [WINDOW_PERCENT_RANK] = "percent_rank",
                                        [WINDOW_CUME_DIST] = "cume_dist",
                                        [WINDOW_NTILE] = "ntile",
                                        [WINDOW_LAG] = "lag",
                                        [WINDOW_LEAD] = "lead",
                                        [WINDOW_FIRST_VALUE] = "first_value",
                                        [WINDOW_LAST_VALUE] = "last_value"};
    const int kind = find_word(call->call->name, names, COUNT_OF(names));
    struct exec_window_function function = {.kind = kind < 0 ? WINDOW_AGGREGATE : (enum exec_window_kind)kind,
                                            .frame = call->window->frame};
    unsigned types = kind == WINDOW_PERCENT_RANK || kind == WINDOW_CUME_DIST ? REALS : INTEGERS;
    if (kind < 0) {
        if (!read_aggregate(scope, call, &function.aggregate) || function.aggregate.kind > AGGREGATE_MAX)
            refuse_call(scope, call);
        types = types_of_aggregate(function.aggregate);
    } else if (kind >= WINDOW_LAG) {
        function.aggregate.operand = call->operands.items[0];
        function.distance = read_distance(scope, call, 1);
        function.fallback = call->operands.count > 2 ? call->operands.items[2] : NULL;
        types = function.aggregate.operand->types | (function.fallback ? function.fallback->types : 0);
    } else {
        function.distance = read_distance(scope, call, 0);
    }
    struct exec_window *window = window_of(scope, call);
    ast_push(scope->binder->tree, &window->functions, function);
    return node_column(&scope->binder->nodes, window->results, window->results->column_count++, AFFINITY_NONE,
                       types);
}

struct exec_expr *bind_call(const struct bind_scope *scope, const struct bound_call *call) {
    struct exec_aggregate aggregate;
    if (call->window)
        return bind_window_function(scope, call);
    return read_aggregate(scope, call, &aggregate) ? bind_aggregate(scope, call, aggregate)
                                                   : bind_scalar(scope, call);
}
