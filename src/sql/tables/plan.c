/* A plan is text: two letters for each term (its field and its comparison), a slash, and two for each key of
 * the order (its field and its direction). Costs are counted in rows that pass through SQLite. */
#include "sql/tables/plan.h"

#include <math.h>

#include "sql/connection.h"

/* From this version on SQLite hands over a whole IN list, and tells which operands are constants. */
#define HAS_IN_LISTS (SQLITE_VERSION_NUMBER >= 3038000)

#define SCANNED_ROW_COST 0.02
#define UNKNOWN_DISTINCT_VALUES 16
#define IN_LIST_LENGTH 8
#define SORT_SAVING 3

static bool comparison_of(unsigned char op, enum term_comparison *comparison) {
    static const unsigned char ops[] = {[COMPARE_EQUAL] = SQLITE_INDEX_CONSTRAINT_EQ,
                                        [COMPARE_UNEQUAL] = SQLITE_INDEX_CONSTRAINT_NE,
                                        [COMPARE_LESS] = SQLITE_INDEX_CONSTRAINT_LT,
                                        [COMPARE_AT_MOST] = SQLITE_INDEX_CONSTRAINT_LE,
                                        [COMPARE_GREATER] = SQLITE_INDEX_CONSTRAINT_GT,
                                        [COMPARE_AT_LEAST] = SQLITE_INDEX_CONSTRAINT_GE,
                                        [COMPARE_IS] = SQLITE_INDEX_CONSTRAINT_IS,
                                        [COMPARE_IS_NULL] = SQLITE_INDEX_CONSTRAINT_ISNULL,
                                        [COMPARE_NOT_NULL] = SQLITE_INDEX_CONSTRAINT_ISNOTNULL,
                                        [COMPARE_GLOB] = SQLITE_INDEX_CONSTRAINT_GLOB,
                                        [COMPARE_LIKE] = SQLITE_INDEX_CONSTRAINT_LIKE};
    const unsigned char *found = memchr(ops, op, sizeof ops);
    *comparison = found ? (enum term_comparison)(found - ops) : COMPARE_EQUAL;
    return found != NULL;
}

static bool is_list(sqlite3_index_info *info, int constraint, int take_whole) {
#if HAS_IN_LISTS
    return sqlite3_vtab_in(info, constraint, take_whole);
#else
    (void)info, (void)constraint, (void)take_whole;
    return false;
#endif
}

static bool is_constant(sqlite3_index_info *info, int constraint) {
#if HAS_IN_LISTS
    sqlite3_value *value;
    return sqlite3_vtab_rhs_value(info, constraint, &value) == SQLITE_OK;
#else
    (void)info, (void)constraint;
    return false;
#endif
}

/* SQLite does not tell the collation of an inequality, nor of a list that it has made from ORs. */
bool plan_may_collate(const struct sql_connection *connection, sqlite3_index_info *info, int constraint) {
    return info->aConstraint[constraint].op == SQLITE_INDEX_CONSTRAINT_NE ||
           (connection->saw_collate && is_list(info, constraint, -1)) ||
           sqlite3_stricmp(sqlite3_vtab_collation(info, constraint), "binary") != 0;
}

/* SQLite makes the terms !=, IS NOT NULL, LIKE and GLOB for virtual tables alone. Before version 3.54 it
 * forgets that one came from the ON clause of an outer join, and offers it to the table on the left, whose
 * rows must all be kept. A table cannot tell such a term from one of WHERE, so it takes neither. */
static bool may_be_of_outer_join(const struct sql_connection *connection, enum term_comparison comparison) {
    return connection->may_have_outer_join &&
           (comparison == COMPARE_UNEQUAL || comparison == COMPARE_NOT_NULL || comparison == COMPARE_LIKE ||
            comparison == COMPARE_GLOB);
}

/* Whether the scan looks like the inner loop of a join, where reading an IN list each time would not pay. */
static bool is_lookup(sqlite3_index_info *info) {
    for (int i = 0; i < info->nConstraint; i++)
        if (info->aConstraint[i].usable && info->aConstraint[i].op == SQLITE_INDEX_CONSTRAINT_EQ &&
            !is_list(info, i, -1) && !is_constant(info, i))
            return true;
    return false;
}

static bool is_owner(const struct relation *relation, const struct sql_field *field) {
    return relation->clustering && !field->formula &&
           field->path[0] == &relation->table->columns[relation->clustering->owner_column];
}

static bool name_ends_with(const struct sql_field *field, const char *end) {
    const size_t length = strlen(end);
    return field->name.length >= length &&
           memcmp(field->name.data + field->name.length - length, end, length) == 0;
}

static double distinct_values(const struct relation *relation, const struct sql_field *field) {
    const double rows = relation->table->rows;
    if (field_is_id(field) || name_ends_with(field, "ts"))
        return rows;
    if (name_ends_with(field, "tid"))
        return store_rows(relation->store, TABLE_THREAD);
    if (name_ends_with(field, "pid"))
        return store_rows(relation->store, TABLE_PROCESS);
    if (field->steps > 1)
        return field->path[field->steps - 1]->rows;
    if (is_owner(relation, field))
        return store_rows(relation->store, relation->clustering->owners);
    if (name_ends_with(field, "_id") || text_starts_with(field->name, TEXT("slice_")))
        return rows / 4;
    return MAX(sqrt(rows), UNKNOWN_DISTINCT_VALUES);
}

struct plan_estimate {
    double rows;   /* That pass. */
    double search; /* The cost of finding them. */
};

static void estimate_term(const struct relation *relation, const struct sql_field *field,
                          enum term_comparison comparison, struct plan_estimate *estimate) {
    const double rows = relation->table->rows;
    const bool finds_equal =
        comparison == COMPARE_EQUAL || comparison == COMPARE_IS || comparison == COMPARE_IN;
    const double lookups = comparison == COMPARE_IN ? IN_LIST_LENGTH : 1;
    if (!finds_equal) {
        estimate->rows *= comparison == COMPARE_UNEQUAL || comparison == COMPARE_NOT_NULL ? 0.9 : 0.25;
        if (field_is_id(field) || text_equal(field->name, TEXT("ts")))
            estimate->search *= 0.25;
        return;
    }
    estimate->rows /= MAX(distinct_values(relation, field) / lookups, 1);
    /* Any other search is a scan at first, and goes through an adaptive index if it is repeated. */
    double search = 8 + MIN(rows * SCANNED_ROW_COST, sqrt(rows));
    if (field_is_id(field))
        search = 1;
    else if (is_owner(relation, field) ||
             field_is(field, store_column(relation->store, TABLE_SLICE, SLICE_PARENT_ID)))
        search = 4;
    estimate->search = MIN(estimate->search, search * lookups);
}

static char letter_of(int number) {
    return (char)('A' + number);
}

/* Returns false if the argument is there but not known yet, so that the planner tries another order. */
static bool take_argument(const struct relation *relation, sqlite3_index_info *info, int *operands) {
    bool unusable = false;
    for (int i = 0; i < info->nConstraint && !*operands; i++) {
        if (info->aConstraint[i].iColumn != relation->field_count ||
            info->aConstraint[i].op != SQLITE_INDEX_CONSTRAINT_EQ)
            continue;
        unusable = !info->aConstraint[i].usable;
        if (!unusable)
            info->aConstraintUsage[i] = (struct sqlite3_index_constraint_usage){++*operands, true};
    }
    return !unusable;
}

static char *take_terms(const struct relation *relation, sqlite3_index_info *info, int operands, char *plan,
                        struct plan_estimate *estimate) {
    const bool takes_lists = !is_lookup(info);
    for (int i = 0; i < info->nConstraint && operands < SCAN_MAX_TERMS; i++) {
        const int column = info->aConstraint[i].iColumn;
        enum term_comparison comparison;
        if (!info->aConstraint[i].usable || column < 0 || column >= relation->field_count ||
            !comparison_of(info->aConstraint[i].op, &comparison) ||
            may_be_of_outer_join(relation->connection, comparison))
            continue;
        const struct sql_field *field = &relation->fields[column];
        if (is_list(info, i, -1))
            comparison = COMPARE_IN;
        const bool may_collate =
            field->type == COLUMN_TEXT && plan_may_collate(relation->connection, info, i);
        if (may_collate || !term_is_possible(field, comparison) || (comparison == COMPARE_IN && !takes_lists))
            continue;
        is_list(info, i, comparison == COMPARE_IN);
        info->aConstraintUsage[i].argvIndex = ++operands;
        info->aConstraintUsage[i].omit = term_is_always_exact(field, comparison);
        *plan++ = letter_of(column);
        *plan++ = letter_of(comparison);
        estimate_term(relation, field, comparison, estimate);
    }
    return plan;
}

static char *take_order(const struct relation *relation, sqlite3_index_info *info, char *plan) {
    if (info->nOrderBy > ORDER_MAX_KEYS)
        return plan;
    for (int i = 0; i < info->nOrderBy; i++) {
        const int column = info->aOrderBy[i].iColumn;
        if (column < 0 || column >= relation->field_count || !field_has_cells(&relation->fields[column]))
            return plan;
    }
    for (int i = 0; i < info->nOrderBy; i++) {
        *plan++ = letter_of(info->aOrderBy[i].iColumn);
        *plan++ = info->aOrderBy[i].desc ? '-' : '+';
    }
    info->orderByConsumed = info->nOrderBy > 0;
    return plan;
}

int plan_choose(const struct relation *relation, sqlite3_index_info *info) {
    char plan[2 * (SCAN_MAX_TERMS + ORDER_MAX_KEYS + 1)];
    const double rows = relation->entry->walk ? IN_LIST_LENGTH : relation->table->rows;
    struct plan_estimate estimate = {rows, 8 + rows * SCANNED_ROW_COST};
    int operands = 0;
    if (relation->entry->walk && !take_argument(relation, info, &operands))
        return SQLITE_CONSTRAINT;
    info->idxNum = operands;
    char *end = take_terms(relation, info, operands, plan, &estimate);
    *end++ = '/';
    *take_order(relation, info, end) = '\0';
    info->estimatedCost = estimate.search + MAX(estimate.rows, 1);
    /* SQLite charges nothing for the sort that a join needs when a virtual table is its outer loop. The
     * saving is passed on as fewer rows, so that the table which can give the order is likely to become that
     * loop. */
    if (info->orderByConsumed && !is_lookup(info))
        estimate.rows /= SORT_SAVING;
    info->estimatedRows = (sqlite3_int64)MAX(estimate.rows, 1);
    if (relation->entry->walk && !operands)
        info->estimatedCost = 1e30; /* It can only fail. */
    info->idxStr = sqlite3_mprintf("%s", plan);
    info->needToFreeIdxStr = true;
    return info->idxStr ? SQLITE_OK : SQLITE_NOMEM;
}

static int read_list(struct term *term, struct relation *relation, sqlite3_value *list) {
#if HAS_IN_LISTS
    sqlite3_value *operand;
    int code = sqlite3_vtab_in_first(list, &operand);
    while (code == SQLITE_OK && operand) {
        code = term_add_to_set(term, relation, operand);
        if (code == SQLITE_OK)
            code = sqlite3_vtab_in_next(list, &operand);
    }
    if (code != SQLITE_OK && code != SQLITE_DONE)
        return code;
#else
    (void)list;
#endif
    return term_close_set(term, relation);
}

int plan_apply(const char *plan, sqlite3_value **operands, struct sql_scan *scan,
               struct order_cursor *ordering) {
    struct relation *relation = scan->relation;
    for (; *plan != '/'; plan += 2, operands++) {
        const enum term_comparison comparison = (enum term_comparison)(plan[1] - 'A');
        struct term term;
        int code = term_make(&term, relation, &relation->fields[plan[0] - 'A'], comparison, *operands);
        if (code == SQLITE_OK && comparison == COMPARE_IN)
            code = read_list(&term, relation, *operands);
        sql_scan_add(scan, &term);
        if (code != SQLITE_OK)
            return code;
    }
    ordering->key_count = 0;
    for (plan++; *plan; plan += 2)
        ordering->keys[ordering->key_count++] =
            (struct order_key){&relation->fields[plan[0] - 'A'], plan[1] == '-'};
    return SQLITE_OK;
}
