/* Parses a SELECT by recursive descent, and its expressions by climbing SQLite's levels of precedence. */
#include <stdio.h>

#include "base/decimal.h"
#include "sql/parser/ast.h"

/* The words that can follow a table or a result, and so are not its alias. */
#define CLAUSE_WORDS                                                                                         \
    "from where group having window order limit union intersect except on using join inner cross left "      \
    "right full natural outer indexed not collate"

enum precedence {
    LEVEL_NONE,
    LEVEL_OR,
    LEVEL_AND,
    LEVEL_NOT,
    LEVEL_EQUALITY,
    LEVEL_ORDER,
    LEVEL_BITS,
    LEVEL_SUM,
    LEVEL_PRODUCT,
    LEVEL_CONCAT,
    LEVEL_PREFIX
};

struct sql_parser {
    struct ast_context *context;
    struct token token;
    const char *taken_end; /* Of the token before it. */
    int depth;
    int bare_parameters;
};

static struct ast_expr *parse_above(struct sql_parser *parser, enum precedence level);
static struct ast_select *parse_select(struct sql_parser *parser);

/* ---- Tokens ---- */

static _Noreturn void refuse_token(struct sql_parser *parser) {
    const struct text text = parser->token.text;
    ast_refuse(parser->context, "it has `%.*s`", (int)MIN(text.length, 40), text.data);
}

static struct token peek(const struct sql_parser *parser) {
    return token_scan(parser->token.text.data + parser->token.text.length);
}

static struct token take(struct sql_parser *parser) {
    const struct token token = parser->token;
    if (token.kind == TOKEN_END)
        refuse_token(parser);
    parser->taken_end = token.text.data + token.text.length;
    parser->token = peek(parser);
    return token;
}

static bool is_at(const struct sql_parser *parser, const char *words) {
    return token_is_any(&parser->token, words);
}

static bool skip(struct sql_parser *parser, const char *words) {
    if (!is_at(parser, words))
        return false;
    take(parser);
    return true;
}

static void expect(struct sql_parser *parser, const char *words) {
    if (!skip(parser, words))
        refuse_token(parser);
}

static bool skip_pair(struct sql_parser *parser, const char *first, const char *second) {
    const struct token next = is_at(parser, first) ? peek(parser) : (struct token){.kind = TOKEN_END};
    return token_is(&next, second) && skip(parser, first) && skip(parser, second);
}

static struct text taken_since(const struct sql_parser *parser, const char *start) {
    return (struct text){start, (size_t)(parser->taken_end - start)};
}

/* A name or a string, without its quotes. */
static struct text take_name(struct sql_parser *parser) {
    if (!token_is_name(&parser->token) && parser->token.kind != TOKEN_STRING)
        refuse_token(parser);
    const struct token token = take(parser);
    const struct text quoted = token_name(&token);
    if (token.kind == TOKEN_WORD || *token.text.data == '[')
        return quoted;
    char *name = ast_alloc(parser->context, quoted.length + 1);
    size_t length = 0;
    for (size_t at = 0; at < quoted.length; at += quoted.data[at] == *token.text.data ? 2 : 1)
        name[length++] = quoted.data[at];
    return (struct text){name, length};
}

static struct text take_alias(struct sql_parser *parser) {
    const bool is_there = skip(parser, "as") || parser->token.kind == TOKEN_STRING ||
                          (token_is_name(&parser->token) && !is_at(parser, CLAUSE_WORDS));
    return is_there ? take_name(parser) : (struct text){NULL, 0};
}

static void descend(struct sql_parser *parser) {
    if (++parser->depth > AST_MAX_DEPTH)
        ast_refuse(parser->context, "it is nested too deeply");
}

/* ---- Expressions ---- */

static struct ast_expr *node(struct sql_parser *parser, enum ast_kind kind, struct text name) {
    struct ast_expr *expr = ast_alloc(parser->context, sizeof *expr);
    *expr = (struct ast_expr){.kind = kind, .name = name};
    return expr;
}

static struct ast_expr *with_operand(struct sql_parser *parser, struct ast_expr *expr,
                                     struct ast_expr *operand) {
    ast_push(parser->context, &expr->operands, operand);
    return expr;
}

static struct ast_expr *unary(struct sql_parser *parser, struct text name, struct ast_expr *operand) {
    return with_operand(parser, node(parser, AST_OPERATOR, name), operand);
}

static struct ast_expr *binary(struct sql_parser *parser, struct text name, struct ast_expr *left,
                               struct ast_expr *right) {
    return with_operand(parser, unary(parser, name, left), right);
}

static struct ast_expr *negated_if(struct sql_parser *parser, bool negates, struct ast_expr *expr) {
    return negates ? unary(parser, TEXT("not"), expr) : expr;
}

static struct ast_expr *parse_expr(struct sql_parser *parser) {
    return parse_above(parser, LEVEL_NONE);
}

static void parse_list(struct sql_parser *parser, ast_expr_list *list) {
    do
        ast_push(parser->context, list, parse_expr(parser));
    while (skip(parser, ","));
}

static void parse_names(struct sql_parser *parser, ast_expr_list *names) {
    expect(parser, "(");
    do
        ast_push(parser->context, names, node(parser, AST_COLUMN, take_name(parser)));
    while (skip(parser, ","));
    expect(parser, ")");
}

static void parse_order(struct sql_parser *parser, ast_sort_list *keys) {
    for (bool more = skip_pair(parser, "order", "by"); more; more = skip(parser, ",")) {
        struct ast_sort_key key = {.expr = parse_expr(parser)};
        key.nulls_last = key.descending = !skip(parser, "asc") && skip(parser, "desc");
        if (skip(parser, "nulls")) {
            key.nulls_last = is_at(parser, "last");
            take(parser);
        }
        ast_push(parser->context, keys, key);
    }
}

static int64_t parse_frame_end(struct sql_parser *parser, bool has_peers) {
    int64_t distance = AST_UNBOUNDED;
    if (skip_pair(parser, "current", "row"))
        return 0;
    if (!skip(parser, "unbounded") && (has_peers || !decimal_to_int(take(parser).text, &distance)))
        ast_refuse(parser->context, "a window's frame is not a number of rows");
    distance = MIN(distance, AST_UNBOUNDED);
    if (skip(parser, "preceding"))
        return -distance;
    expect(parser, "following");
    return distance;
}

static void parse_window(struct sql_parser *parser, struct ast_window *window) {
    expect(parser, "(");
    if (skip_pair(parser, "partition", "by"))
        parse_list(parser, &window->partition);
    parse_order(parser, &window->order);
    struct ast_frame *frame = &window->frame;
    *frame = (struct ast_frame){.has_peers = !is_at(parser, "rows"), .first = -AST_UNBOUNDED};
    if (skip(parser, "rows range")) {
        const bool has_both_ends = skip(parser, "between");
        frame->first = parse_frame_end(parser, frame->has_peers);
        if (has_both_ends && skip(parser, "and"))
            frame->last = parse_frame_end(parser, frame->has_peers);
    }
    expect(parser, ")");
}

static struct ast_expr *parse_call(struct sql_parser *parser, struct text name) {
    struct ast_expr *call = node(parser, AST_CALL, name);
    call->is_distinct = !skip(parser, "all") && skip(parser, "distinct");
    if (!skip(parser, "*") && !is_at(parser, ")"))
        parse_list(parser, &call->operands);
    expect(parser, ")");
    if (skip_pair(parser, "filter", "(")) {
        expect(parser, "where");
        call->filter = parse_expr(parser);
        expect(parser, ")");
    }
    if (skip(parser, "over")) {
        call->window = ast_alloc(parser->context, sizeof *call->window);
        if (is_at(parser, "("))
            parse_window(parser, call->window);
        else
            call->window->name = take_name(parser);
    }
    return call;
}

static struct ast_expr *parse_case(struct sql_parser *parser) {
    struct ast_expr *choice = node(parser, AST_CASE, TEXT(""));
    struct ast_expr *subject = is_at(parser, "when") ? NULL : parse_expr(parser);
    while (skip(parser, "when")) {
        struct ast_expr *condition = parse_expr(parser);
        with_operand(parser, choice, subject ? binary(parser, TEXT("="), subject, condition) : condition);
        expect(parser, "then");
        with_operand(parser, choice, parse_expr(parser));
    }
    with_operand(parser, choice,
                 skip(parser, "else") ? parse_expr(parser) : node(parser, AST_NULL, TEXT("")));
    expect(parser, "end");
    return choice;
}

static struct ast_expr *parse_cast(struct sql_parser *parser) {
    struct ast_expr *operand = parse_expr(parser);
    expect(parser, "as");
    struct ast_expr *cast = node(parser, AST_CAST, take_name(parser));
    expect(parser, ")");
    return with_operand(parser, cast, operand);
}

static bool is_at_select(const struct sql_parser *parser) {
    return is_at(parser, "select with values");
}

/* After its opening parenthesis. */
static struct ast_select *parse_subquery(struct sql_parser *parser) {
    struct ast_select *select = parse_select(parser);
    expect(parser, ")");
    return select;
}

static struct ast_expr *parse_named(struct sql_parser *parser) {
    const bool is_quoted = parser->token.kind == TOKEN_QUOTED;
    const struct text name = take_name(parser);
    if (skip(parser, "("))
        return parse_call(parser, name);
    struct ast_expr *column = node(parser, AST_COLUMN, name);
    column->is_quoted = is_quoted;
    if (skip(parser, ".")) {
        column->table = name;
        if (skip(parser, "*"))
            column->kind = AST_STAR;
        else
            column->name = take_name(parser);
    }
    return column;
}

static struct ast_expr *parse_parameter(struct sql_parser *parser) {
    const char *start = take(parser).text.data;
    const bool has_name =
        parser->token.text.data == start + 1 &&
        (parser->token.kind == TOKEN_LITERAL || (*start != '?' && parser->token.kind == TOKEN_WORD));
    if (has_name)
        take(parser);
    struct ast_expr *parameter = node(parser, AST_PARAMETER, taken_since(parser, start));
    parameter->count = has_name ? 0 : ++parser->bare_parameters;
    return parameter;
}

static struct ast_expr *parse_operand(struct sql_parser *parser) {
    if (is_at(parser, "? : @"))
        return parse_parameter(parser);
    if (parser->token.kind == TOKEN_LITERAL)
        return node(parser, AST_LITERAL, take(parser).text);
    if (parser->token.kind == TOKEN_STRING)
        return node(parser, AST_STRING, take_name(parser));
    if (skip(parser, "null"))
        return node(parser, AST_NULL, TEXT(""));
    if (is_at(parser, "not - + ~")) {
        const enum precedence level = is_at(parser, "not") ? LEVEL_NOT : LEVEL_PREFIX;
        const struct text name = take(parser).text;
        return unary(parser, name, parse_above(parser, level));
    }
    if (skip(parser, "case"))
        return parse_case(parser);
    if (skip_pair(parser, "cast", "("))
        return parse_cast(parser);
    const bool tests_rows = skip(parser, "exists");
    if (!skip(parser, "("))
        return parse_named(parser);
    if (is_at_select(parser)) {
        struct ast_expr *subquery = node(parser, tests_rows ? AST_EXISTS : AST_SUBQUERY, TEXT(""));
        subquery->select = parse_subquery(parser);
        return subquery;
    }
    struct ast_expr *inside = parse_expr(parser);
    if (!skip(parser, ")"))
        ast_refuse(parser->context, "it has a row value or a collation");
    return inside;
}

static struct ast_expr *parse_in(struct sql_parser *parser, struct ast_expr *left) {
    struct ast_expr *in = with_operand(parser, node(parser, AST_IN, TEXT("")), left);
    expect(parser, "(");
    if (is_at_select(parser)) {
        in->select = parse_subquery(parser);
        return in;
    }
    if (!is_at(parser, ")"))
        parse_list(parser, &in->operands);
    expect(parser, ")");
    if (in->operands.count == 2 && in->operands.items[1]->kind == AST_SUBQUERY)
        ast_refuse(parser->context, "SQLite's versions differ on IN ((SELECT ...))");
    return in;
}

/* The operators that are words, and bind as `=` does. */
static struct ast_expr *parse_predicate(struct sql_parser *parser, struct ast_expr *left) {
    bool negates = skip(parser, "not");
    struct ast_expr *predicate;
    if (is_at(parser, "isnull notnull null")) {
        negates |= is_at(parser, "notnull");
        take(parser);
        predicate = binary(parser, TEXT("is"), left, node(parser, AST_NULL, TEXT("")));
    } else if (skip(parser, "is")) {
        negates = skip(parser, "not");
        negates ^= skip_pair(parser, "distinct", "from");
        predicate = binary(parser, TEXT("is"), left, parse_above(parser, LEVEL_EQUALITY));
    } else if (skip(parser, "between")) {
        struct ast_expr *low = binary(parser, TEXT(">="), left, parse_above(parser, LEVEL_AND));
        expect(parser, "and");
        predicate = binary(parser, TEXT("and"), low,
                           binary(parser, TEXT("<="), left, parse_above(parser, LEVEL_EQUALITY)));
    } else if (skip(parser, "in")) {
        predicate = parse_in(parser, left);
    } else {
        predicate = node(parser, AST_CALL, take(parser).text);
        with_operand(parser, with_operand(parser, predicate, parse_above(parser, LEVEL_EQUALITY)), left);
        if (skip(parser, "escape"))
            with_operand(parser, predicate, parse_above(parser, LEVEL_EQUALITY));
    }
    return negated_if(parser, negates, predicate);
}

static enum precedence level_of_operator(const struct sql_parser *parser) {
    static const char *const operators[] = {
        [LEVEL_OR] = "or",
        [LEVEL_AND] = "and",
        [LEVEL_NOT] = "",
        [LEVEL_EQUALITY] = "= == != <> is not in between like glob regexp isnull notnull",
        [LEVEL_ORDER] = "< <= > >=",
        [LEVEL_BITS] = "& | << >>",
        [LEVEL_SUM] = "+ -",
        [LEVEL_PRODUCT] = "* / %",
        [LEVEL_CONCAT] = "||",
    };
    for (enum precedence level = LEVEL_OR; level <= LEVEL_CONCAT; level++)
        if (is_at(parser, operators[level]))
            return level;
    return LEVEL_NONE;
}

/* An expression whose operators all bind more tightly than `level`. */
static struct ast_expr *parse_above(struct sql_parser *parser, enum precedence level) {
    descend(parser);
    struct ast_expr *left = parse_operand(parser);
    for (enum precedence next; (next = level_of_operator(parser)) > level;) {
        if (next == LEVEL_EQUALITY && parser->token.kind == TOKEN_WORD) {
            left = parse_predicate(parser, left);
        } else {
            const struct text name = take(parser).text;
            left = binary(parser, name, left, parse_above(parser, next));
        }
    }
    parser->depth--;
    return left;
}

/* ---- Clauses ---- */

static void parse_table(struct sql_parser *parser, struct ast_source *source) {
    source->name = take_name(parser);
    if (skip(parser, ".")) {
        source->schema = source->name;
        source->name = take_name(parser);
    }
    source->is_call = skip(parser, "(");
    if (!source->is_call)
        return;
    if (!is_at(parser, ")"))
        parse_list(parser, &source->operands);
    expect(parser, ")");
}

static void parse_from(struct sql_parser *parser, struct ast_arm *arm) {
    struct ast_source source = {0};
    for (bool is_right = false, more = skip(parser, "from"); more;) {
        if (!skip(parser, "("))
            parse_table(parser, &source);
        else if (is_at_select(parser))
            source.select = parse_subquery(parser);
        else
            ast_refuse(parser->context, "it has a join in parentheses");
        source.alias = take_alias(parser);
        if (skip(parser, "on"))
            source.on = parse_expr(parser);
        else if (skip(parser, "using"))
            parse_names(parser, &source.using_columns);
        if (is_right && (arm->sources.count > 1 || source.is_natural || source.using_columns.count))
            ast_refuse(parser->context, "it has a RIGHT JOIN after another join, or without ON");
        if (is_right) {
            arm->sources.items[0].is_outer = true;
            arm->sources.items[0].on = source.on;
            source.on = NULL;
        }
        ast_push(parser->context, &arm->sources, source);
        source = (struct ast_source){.is_natural = skip(parser, "natural")};
        source.is_outer = skip(parser, "left");
        is_right = !source.is_outer && skip(parser, "right");
        skip(parser, "outer inner cross");
        more = skip(parser, ", join");
    }
}

static void parse_values(struct sql_parser *parser, struct ast_select *select) {
    do {
        struct ast_arm arm = {0};
        ast_expr_list row = {0};
        expect(parser, "(");
        parse_list(parser, &row);
        expect(parser, ")");
        for (int i = 0; i < row.count; i++) {
            char name[24];
            const int length = snprintf(name, sizeof name, "column%d", i + 1);
            const struct text alias = ast_copy(parser->context, (struct text){name, (size_t)length});
            ast_push(parser->context, &arm.outputs, (struct ast_output){row.items[i], alias, alias});
        }
        ast_push(parser->context, &select->arms, arm);
    } while (skip(parser, ","));
}

static void parse_arm(struct sql_parser *parser, struct ast_select *select) {
    if (skip(parser, "values")) {
        parse_values(parser, select);
        return;
    }
    expect(parser, "select");
    struct ast_arm arm = {.is_distinct = !skip(parser, "all") && skip(parser, "distinct")};
    do {
        const char *start = parser->token.text.data;
        struct ast_output output = {.expr = skip(parser, "*") ? node(parser, AST_STAR, TEXT(""))
                                                              : parse_expr(parser)};
        output.spelling = taken_since(parser, start);
        output.alias = take_alias(parser);
        ast_push(parser->context, &arm.outputs, output);
    } while (skip(parser, ","));
    parse_from(parser, &arm);
    arm.where = skip(parser, "where") ? parse_expr(parser) : NULL;
    if (skip_pair(parser, "group", "by"))
        parse_list(parser, &arm.group_by);
    arm.having = skip(parser, "having") ? parse_expr(parser) : NULL;
    for (bool more = skip(parser, "window"); more; more = skip(parser, ",")) {
        struct ast_window window = {.name = take_name(parser)};
        expect(parser, "as");
        parse_window(parser, &window);
        ast_push(parser->context, &arm.windows, window);
    }
    ast_push(parser->context, &select->arms, arm);
}

/* "name [(column, ...)] AS". */
static struct ast_named_select parse_heading(struct sql_parser *parser) {
    struct ast_named_select named = {.name = take_name(parser)};
    if (is_at(parser, "("))
        parse_names(parser, &named.columns);
    expect(parser, "as");
    return named;
}

static struct ast_select *parse_select(struct sql_parser *parser) {
    descend(parser);
    struct ast_select *select = ast_alloc(parser->context, sizeof *select);
    for (bool more = skip_pair(parser, "with", "recursive") || skip(parser, "with"); more;
         more = skip(parser, ",")) {
        struct ast_named_select named = parse_heading(parser);
        skip(parser, "not");
        skip(parser, "materialized");
        expect(parser, "(");
        named.select = parse_subquery(parser);
        ast_push(parser->context, &select->with, named);
    }
    parse_arm(parser, select);
    while (skip(parser, "union")) {
        const bool keeps_duplicates = skip(parser, "all");
        if (keeps_duplicates && select->drops_duplicates)
            ast_refuse(parser->context, "it has UNION ALL after UNION");
        select->drops_duplicates = !keeps_duplicates;
        parse_arm(parser, select);
    }
    parse_order(parser, &select->order_by);
    select->limit = skip(parser, "limit") ? parse_expr(parser) : NULL;
    if (skip(parser, "offset")) {
        select->offset = parse_expr(parser);
    } else if (select->limit && skip(parser, ",")) {
        select->offset = select->limit;
        select->limit = parse_expr(parser);
    }
    parser->depth--;
    return select;
}

static struct ast_select *parse_to_end(struct sql_parser *parser) {
    struct ast_select *select = parse_select(parser);
    if (parser->token.kind != TOKEN_END)
        refuse_token(parser);
    return select;
}

struct ast_select *ast_parse_select(struct ast_context *context, const char *sql) {
    return parse_to_end(&(struct sql_parser){.context = context, .token = token_scan(sql)});
}

struct ast_named_select ast_parse_view(struct ast_context *context, const char *sql) {
    struct sql_parser parser = {.context = context, .token = token_scan(sql)};
    expect(&parser, "create");
    expect(&parser, "view");
    struct ast_named_select view = parse_heading(&parser);
    view.select = parse_to_end(&parser);
    return view;
}
