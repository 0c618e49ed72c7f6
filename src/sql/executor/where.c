/* A condition becomes a term if it compares a column, ts + dur or an extract_arg with a constant. SQLite
 * itself works out each constant: whatever it can evaluate without the table is one. */
#include "sql/executor/where.h"

#define COMPARING_WORDS "= == != <> < <= > >= is isnull notnull not between in glob like"
#define MAX_NESTING 16

struct splitter {
    const struct select *select;
    struct aggregation *aggregation;
    struct relation *relation;
    struct buffer *sql;
    bool wrote_where, failed;
};

struct subject {
    const struct sql_field *field;
    struct text arg_name; /* Has data if the subject is extract_arg(field, arg_name). */
};

static bool read_subject(struct splitter *splitter, struct token_range range, struct subject *subject) {
    struct sql_field *span_end = &splitter->aggregation->span_end;
    *subject = (struct subject){.field = select_own_field(splitter->select, range, span_end)};
    if (subject->field || !token_is(range.first, "extract_arg") || !token_is(range.first + 1, "(") ||
        range.first[1].after != range.end)
        return subject->field != NULL;
    struct token_range arguments = token_range_inside(range.first + 1);
    struct token_range set;
    if (!token_range_next_item(&arguments, &set) || arguments.first->kind != TOKEN_STRING ||
        arguments.first + 1 != arguments.end)
        return false;
    *subject =
        (struct subject){select_own_field(splitter->select, set, span_end), token_name(arguments.first)};
    return subject->field && text_equal(subject->field->name, TEXT("arg_set_id")) &&
           field_has_cells(subject->field) && subject->field->steps == 1 &&
           !memchr(subject->arg_name.data, '\'', subject->arg_name.length);
}

/* Whether all its operators bind more tightly than a comparison. */
static bool is_one_operand(struct token_range range) {
    for (const struct token *token = range.first; token < range.end; token = token->after) {
        const bool is_call =
            token->kind == TOKEN_WORD && token_is(token + 1, "(") &&
            (token_is(token, "cast") || !sqlite3_keyword_check(token->text.data, (int)token->text.length));
        if (token->kind != TOKEN_STRING && token->kind != TOKEN_LITERAL && !is_call &&
            !token_is_any(token, "null ( + - * / % ||"))
            return false;
    }
    return range.first < range.end;
}

/* NULL if the range is not constant. A name in double quotes would pass for a string without its table, and
 * so would `true` for a column or an alias of that name. */
static sqlite3_stmt *prepare_constant(struct splitter *splitter, struct token_range range) {
    for (const struct token *token = range.first; token < range.end; token++)
        if (token->kind == TOKEN_QUOTED || token_is_any(token, "true false"))
            return NULL;
    const struct text text = token_range_text(range);
    char *sql = sqlite3_mprintf("%s%.*s", token_is(range.first, "select") ? "" : "select ", (int)text.length,
                                text.data);
    sqlite3_stmt *constant = NULL;
    if (sql)
        sqlite3_prepare_v2(splitter->relation->connection->sqlite, sql, -1, &constant, NULL);
    sqlite3_free(sql);
    return constant;
}

/* These return whether the condition is wholly taken. */

static bool add_term(struct splitter *splitter, struct term *term, int code) {
    const bool is_exact = !term->inexact;
    sql_scan_add(&splitter->aggregation->fold.scan, term);
    splitter->failed |= code != SQLITE_OK;
    return is_exact;
}

static bool compare_with_value(struct splitter *splitter, struct subject subject,
                               enum term_comparison comparison, sqlite3_value *value) {
    struct term term;
    if (subject.arg_name.data)
        return comparison != COMPARE_GLOB && comparison != COMPARE_LIKE &&
               add_term(splitter, &term,
                        term_make_for_arg(&term, splitter->relation, subject.field, subject.arg_name,
                                          comparison, value));
    /* A sum has no affinity that would turn text into a number. */
    if (!term_is_possible(subject.field, comparison) ||
        (subject.field->addend && value && sqlite3_value_type(value) == SQLITE_TEXT))
        return false;
    return add_term(splitter, &term, term_make(&term, splitter->relation, subject.field, comparison, value));
}

static bool compare(struct splitter *splitter, struct subject subject, enum term_comparison comparison,
                    struct token_range range) {
    /* These can have an affinity, which would apply to a subject that has none. */
    const bool converts =
        (subject.arg_name.data || subject.field->addend) && token_range_has(range, "cast select values");
    sqlite3_stmt *constant = is_one_operand(range) && !converts ? prepare_constant(splitter, range) : NULL;
    const bool taken = constant && sqlite3_step(constant) == SQLITE_ROW &&
                       compare_with_value(splitter, subject, comparison, sqlite3_column_value(constant, 0));
    sqlite3_finalize(constant);
    return taken;
}

static bool compare_with_list(struct splitter *splitter, struct subject subject, struct token_range list) {
    if (subject.arg_name.data || subject.field->addend || !term_is_possible(subject.field, COMPARE_IN) ||
        !token_is(list.first, "(") || list.first->after != list.end)
        return false;
    /* A subquery in a second pair of parentheses is a list to some versions of SQLite, and one value to
     * others. */
    const struct token_range inside = token_range_inside(list.first);
    sqlite3_stmt *constant = token_is(inside.first, "(") ? NULL : prepare_constant(splitter, inside);
    if (!constant)
        return false;
    struct term term;
    int code = term_make(&term, splitter->relation, subject.field, COMPARE_IN, NULL);
    while (code == SQLITE_OK && (code = sqlite3_step(constant)) == SQLITE_ROW) {
        code = SQLITE_OK;
        for (int i = 0; i < sqlite3_column_count(constant) && code == SQLITE_OK; i++)
            code = term_add_to_set(&term, splitter->relation, sqlite3_column_value(constant, i));
    }
    sqlite3_finalize(constant);
    return add_term(splitter, &term, code == SQLITE_DONE ? term_close_set(&term, splitter->relation) : code);
}

static bool compare_by_operator(struct splitter *splitter, struct token_range left,
                                const struct token *operator, struct token_range right) {
    static const struct {
        const char *words;
        enum term_comparison comparison, flipped;
    } operators[] = {
        {"= ==", COMPARE_EQUAL, COMPARE_EQUAL}, {"!= <>", COMPARE_UNEQUAL, COMPARE_UNEQUAL},
        {"<", COMPARE_LESS, COMPARE_GREATER},   {"<=", COMPARE_AT_MOST, COMPARE_AT_LEAST},
        {">", COMPARE_GREATER, COMPARE_LESS},   {">=", COMPARE_AT_LEAST, COMPARE_AT_MOST},
    };
    struct subject subject;
    for (size_t i = 0; i < COUNT_OF(operators); i++) {
        if (!token_is_any(operator, operators[i].words))
            continue;
        if (read_subject(splitter, left, &subject))
            return compare(splitter, subject, operators[i].comparison, right);
        return read_subject(splitter, right, &subject) &&
               compare(splitter, subject, operators[i].flipped, left);
    }
    return false;
}

static bool take_condition(struct splitter *splitter, struct token_range condition) {
    const struct token *operator= token_range_find(condition, COMPARING_WORDS);
    if (operator== condition.end || splitter->aggregation->fold.scan.term_count + 2> SCAN_MAX_TERMS)
        return false;
    const struct token_range left = {condition.first, operator};
    const struct token_range right = {operator+ 1, condition.end};
    const ptrdiff_t length = right.end - right.first;
    struct subject subject;
    if (operator->kind == TOKEN_SYMBOL)
        return compare_by_operator(splitter, left, operator, right);
    if (!read_subject(splitter, left, &subject))
        return false;
    if (token_is(operator, "is") && token_is(right.end - 1, "null") &&
        (length == 1 || (length == 2 && token_is(right.first, "not"))))
        return compare_with_value(splitter, subject, length == 1 ? COMPARE_IS_NULL : COMPARE_NOT_NULL, NULL);
    if (token_is(operator, "in"))
        return compare_with_list(splitter, subject, right);
    if (token_is_any(operator, "glob like"))
        return compare(splitter, subject, token_is(operator, "glob") ? COMPARE_GLOB : COMPARE_LIKE, right);
    if (!token_is(operator, "between"))
        return false;
    const struct token_range low = {right.first, token_range_find(right, "and")};
    const struct token_range high = {low.end + 1, right.end};
    return is_one_operand(low) && is_one_operand(high) && compare(splitter, subject, COMPARE_AT_LEAST, low) &&
           compare(splitter, subject, COMPARE_AT_MOST, high);
}

/* The end of the first condition that AND joins, or of the whole range if that is anything more. */
static const struct token *end_of_condition(struct token_range range) {
    int open_betweens = 0;
    if (token_range_find(range, "or case") < range.end)
        return range.end;
    for (const struct token *token = range.first; token < range.end; token = token->after) {
        open_betweens += token_is(token, "between");
        if (token_is(token, "and") && open_betweens-- == 0)
            return token;
    }
    return range.end;
}

static void split(struct splitter *splitter, struct token_range range,
                  int nesting) { /* NOLINT(misc-no-recursion) */
    while (range.first < range.end) {
        const struct token_range condition = {range.first, end_of_condition(range)};
        range.first = condition.end + (condition.end < range.end);
        if (token_is(condition.first, "(") && condition.first->after == condition.end &&
            !token_is_any(condition.first + 1, "select values") && nesting < MAX_NESTING) {
            split(splitter, token_range_inside(condition.first), nesting + 1);
        } else if (!take_condition(splitter, condition)) {
            buffer_add_string(splitter->sql, splitter->wrote_where ? " and (" : " where (");
            buffer_add_text(splitter->sql, token_range_text(condition));
            buffer_add_string(splitter->sql, ")");
            splitter->wrote_where = true;
        }
    }
}

bool where_split(const struct select *select, struct aggregation *aggregation, struct buffer *sql) {
    struct splitter splitter = {
        .select = select, .aggregation = aggregation, .relation = select->largest->relation, .sql = sql};
    split(&splitter, select->where, 0);
    return !splitter.failed;
}
