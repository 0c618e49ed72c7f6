/* Outside its aggregates a query may use a column only if it groups by it. SQLite would take any other from
 * some row of the group, and which row that is would not be the same. */
#include "sql/executor/rewrite.h"

#include "base/decimal.h"
#include "sql/executor/where.h"

/* Any other function might be an aggregate. */
#define SCALAR_FUNCTIONS                                                                                     \
    "abs ceil ceiling coalesce exp extract_arg floor format hash hex ifnull iif instr length ln log log10 "  \
    "log2 lower ltrim max min nullif pow power printf quote regexp_extract regexp_replace_simple round "     \
    "rtrim sqrt str_split substr substring trace_dur trace_end trace_start trim typeof upper"

struct rewriter {
    const struct select *select;
    struct aggregation *aggregation;
    struct buffer *sql;
    const char *copied; /* The query's text up to here has been written, or replaced. */
    bool aggregates;
};

struct item {
    struct token_range expression;
    const struct token *alias; /* Or NULL. */
};

static bool is_plain_name(const struct token *token) {
    return token->kind == TOKEN_QUOTED ||
           (token->kind == TOKEN_WORD && !sqlite3_keyword_check(token->text.data, (int)token->text.length));
}

static struct item read_item(struct token_range range) {
    const struct token *last = range.end - 1;
    if (last - range.first >= 2 && token_is(last - 1, "as"))
        return (struct item){{range.first, last - 1}, last};
    if (last > range.first && is_plain_name(last) && (token_is(last - 1, ")") || is_plain_name(last - 1)))
        return (struct item){{range.first, last}, last};
    return (struct item){range, NULL};
}

/* The expression of the item that a term of GROUP BY or ORDER BY names by its number or alias; or the term.
 */
static struct token_range resolve_item(const struct select *select, struct token_range term) {
    const struct token *token = term.first;
    struct token_range range;
    int number = 0;
    for (struct token_range list = select->items;
         token + 1 == term.end && token_range_next_item(&list, &range);) {
        const struct item item = read_item(range);
        int64_t ordinal = 0;
        number++;
        if (token->kind == TOKEN_LITERAL ? decimal_to_int(token->text, &ordinal) && ordinal == number
                                         : item.alias && token_is_name(token) &&
                                               names_equal(token_name(token), token_name(item.alias)))
            return item.expression;
    }
    return term;
}

static bool is_grouped(const struct select *select, struct token_range expression) {
    const struct column_use use = select_column_at(select, expression.first);
    struct token_range term;
    for (struct token_range list = select->group_by; token_range_next_item(&list, &term);) {
        /* In GROUP BY a column comes before an alias of the same name. */
        if (!select_column_at(select, term.first).field)
            term = resolve_item(select, term);
        const struct column_use key = select_column_at(select, term.first);
        if (phrases_equal(term, expression) ||
            (use.field && use.end == expression.end && key.end == term.end && key.field == use.field &&
             key.source == use.source))
            return true;
    }
    return false;
}

static void copy_up_to(struct rewriter *rewriter, const char *end) {
    buffer_add(rewriter->sql, rewriter->copied, (size_t)(end - rewriter->copied));
    rewriter->copied = end;
}

/* Leaves these tokens out, so that the caller can write something in their place. */
static void cut(struct rewriter *rewriter, struct token_range range) {
    copy_up_to(rewriter, range.first->text.data);
    rewriter->copied += token_range_text(range).length;
}

static bool write_total(struct rewriter *rewriter, struct token_range call, enum total_kind kind,
                        const struct sql_field *field) {
    struct fold *fold = &rewriter->aggregation->fold;
    const bool adds = kind == TOTAL_SUM || kind == TOTAL_AVERAGE || kind == TOTAL_REAL_SUM;
    const struct measure wanted = {field, adds && field && field_has_reals(field)};
    int measure = 0;
    while (measure < fold->measure_count && (fold->measures[measure].field != field ||
                                             fold->measures[measure].adds_reals != wanted.adds_reals))
        measure++;
    if (measure == FOLD_MAX_MEASURES)
        return false;
    fold->measures[measure] = wanted;
    fold->measure_count = MAX(fold->measure_count, measure + 1);
    const char *without_rows = kind == TOTAL_COUNT ? "0" : kind == TOTAL_REAL_SUM ? "0.0" : "null";
    cut(rewriter, call);
    buffer_printf(rewriter->sql, " coalesce(" GROUPS_FUNCTION "(" GROUPS_COLUMN ", %d, %d), %s)", measure,
                  kind, without_rows);
    return true;
}

static bool rewrite_aggregate(struct rewriter *rewriter, const struct token *name, enum total_kind kind) {
    const struct token_range call = {name, name[1].after};
    struct token_range argument = token_range_inside(name + 1);
    rewriter->aggregates = true;
    if (argument.first == argument.end ||
        (argument.first + 1 == argument.end &&
         (token_is(argument.first, "*") || argument.first->kind == TOKEN_LITERAL)))
        return kind == TOTAL_COUNT && write_total(rewriter, call, kind, NULL);
    const bool is_distinct = token_is(argument.first, "distinct");
    argument.first += is_distinct;
    const struct sql_field *field =
        select_own_field(rewriter->select, argument, &rewriter->aggregation->span_end);
    if (!is_distinct && field &&
        (field_has_reals(field) ||
         (field_has_cells(field) && (field->type == COLUMN_INT || kind == TOTAL_COUNT))))
        return write_total(rewriter, call, kind, field);
    /* These do not mind how often a value comes, so they can stay as they are: their column becomes a key. */
    const struct column_use use = select_column_at(rewriter->select, argument.first);
    return use.field && use.end == argument.end && field_has_cells(use.field) &&
           (kind == TOTAL_MIN || kind == TOTAL_MAX || (kind == TOTAL_COUNT && is_distinct));
}

/* Rewrites the call at *token and moves past it, if it is an aggregate; and otherwise moves into it. */
static bool rewrite_call(struct rewriter *rewriter, const struct token **token) {
    static const char *const names[] = {
        [TOTAL_COUNT] = "count", [TOTAL_SUM] = "sum",     [TOTAL_MIN] = "min",
        [TOTAL_MAX] = "max",     [TOTAL_AVERAGE] = "avg", [TOTAL_REAL_SUM] = "total"};
    const struct token *name = (*token)++;
    const struct token_range arguments = token_range_inside(name + 1);
    for (size_t kind = 0; kind < COUNT_OF(names); kind++) {
        if (token_is(name, names[kind]) && token_range_find(arguments, ",") == arguments.end) {
            *token = name[1].after;
            return rewrite_aggregate(rewriter, name, (enum total_kind)kind);
        }
    }
    return !is_plain_name(name) || token_is_any(name, SCALAR_FUNCTIONS);
}

static bool rewrite_expression(struct rewriter *rewriter, struct token_range expression) {
    const struct select *select = rewriter->select;
    if (expression.first == expression.end || is_grouped(select, expression))
        return true;
    if (token_is(expression.first, "*") || token_range_has(expression, "select values"))
        return false;
    for (const struct token *token = expression.first; token < expression.end;) {
        const struct column_use use = select_column_at(select, token);
        if (use.field) {
            if (!is_grouped(select, (struct token_range){token, use.end}))
                return false;
            token = use.end;
        } else if (token_is_name(token) && token_is(token + 1, "(")) {
            if (!rewrite_call(rewriter, &token))
                return false;
        } else if (token_is(token++, ".")) {
            return false;
        }
    }
    return true;
}

static bool rewrite_items(struct rewriter *rewriter) {
    struct token_range item;
    for (struct token_range list = rewriter->select->items; token_range_next_item(&list, &item);)
        if (!rewrite_expression(rewriter, read_item(item).expression))
            return false;
    return true;
}

static bool rewrite_order(struct rewriter *rewriter) {
    struct token_range term;
    for (struct token_range list = rewriter->select->order_by; token_range_next_item(&list, &term);) {
        term.end = token_range_find(term, "asc desc nulls");
        if (resolve_item(rewriter->select, term).first == term.first && !rewrite_expression(rewriter, term))
            return false;
    }
    return true;
}

static void rewrite_table(struct rewriter *rewriter) {
    const struct source_table *table = rewriter->select->largest;
    const char *name = table->relation->entry->name;
    cut(rewriter, (struct token_range){table->name, table->name + 1});
    buffer_printf(rewriter->sql, " " GROUPS_TABLE_PREFIX "%s %s ", name,
                  table->alias == table->name ? name : "");
}

bool rewrite_over_groups(const struct select *select, struct aggregation *aggregation, struct buffer *sql) {
    struct rewriter rewriter = {
        .select = select, .aggregation = aggregation, .sql = sql, .copied = select->all.first->text.data};
    if (!rewrite_items(&rewriter) || (!rewriter.aggregates && select->group_by.first == select->group_by.end))
        return false;
    rewrite_table(&rewriter);
    if (select->where.first < select->where.end) {
        cut(&rewriter, (struct token_range){select->where.first - 1, select->where.end});
        if (!where_split(select, aggregation, sql))
            return false;
        buffer_add_char(sql, ' ');
    }
    if (!rewrite_expression(&rewriter, select->having) || !rewrite_order(&rewriter))
        return false;
    copy_up_to(&rewriter, select->all.end->text.data);
    return !sql->failed;
}
