#include "sql/tables/lookup.h"

#include <stdlib.h>

#include "base/hash.h"
#include "sql/tables/plan.h"
#include "sql/tables/sort.h"

#define MAX_EQUALITIES 4

int lookup_plan(const struct sql_connection *connection, sqlite3_index_info *info, sqlite3_str *plan) {
    int taken = 0;
    for (int i = 0; i < info->nConstraint && taken < MAX_EQUALITIES; i++) {
        const struct sqlite3_index_constraint *constraint = &info->aConstraint[i];
        const bool is_equality =
            constraint->op == SQLITE_INDEX_CONSTRAINT_EQ || constraint->op == SQLITE_INDEX_CONSTRAINT_IS;
        if (!constraint->usable || !is_equality || constraint->iColumn < 0 ||
            plan_may_collate(connection, info, i))
            continue;
        info->aConstraintUsage[i].argvIndex = ++taken;
        sqlite3_str_appendf(plan, " %d", constraint->iColumn);
    }
    return taken;
}

/* Values that are equal without an affinity have one hash. */
static int64_t hash_value(struct value value) {
    if (value.type == VALUE_TEXT)
        return (int64_t)hash_bytes(value.text.data, value.text.length, 0);
    if (value.type == VALUE_NULL)
        return INT64_MAX;
    return key_of_real(value.type == VALUE_INT ? (double)value.integer : value.real);
}

/* Whether an affinity could make it equal to a cell of the other type. */
static bool may_convert(const struct lookup_index *index, struct value value) {
    if (value.type != VALUE_TEXT)
        return value.type != VALUE_NULL && index->holds_text;
    return index->holds_numbers && value.text.length &&
           strchr("0123456789+-. \t\n\v\f\r", value.text.data[0]);
}

static const struct lookup_index *index_of(struct lookup *lookup, int column) {
    for (size_t i = 0; i < lookup->indexes.count; i++)
        if (lookup->indexes.items[i].column == column)
            return &lookup->indexes.items[i];
    struct lookup_index index = {.column = column, .rows.space = lookup->connection->store->space};
    struct stop stop = sql_stop(lookup->connection);
    bool ok = vec_reserve(&index.rows, lookup->rows);
    for (size_t row = 0; ok && row < lookup->rows; row++) {
        const struct value value = lookup->cell(lookup->table, row, column);
        index.holds_text |= value.type == VALUE_TEXT;
        index.holds_numbers |= value.type == VALUE_INT || value.type == VALUE_REAL;
        index.rows.items[index.rows.count++] = (struct keyed){hash_value(value), (uint32_t)row};
        ok = !stop_ask_at(&stop, row + 1);
    }
    if (ok && sort_by_key(lookup->connection, index.rows.items, index.rows.count) &&
        vec_push(&lookup->indexes, index))
        return vec_last(&lookup->indexes);
    vec_free(&index.rows);
    return NULL;
}

bool lookup_find(struct lookup *lookup, const char *plan, sqlite3_value **operands,
                 struct lookup_matches *found) {
    *found = (struct lookup_matches){.end = lookup->rows};
    for (char *rest; *plan && found->at < found->end && lookup->rows < NO_ROW; plan = rest, operands++) {
        const struct lookup_index *index = index_of(lookup, (int)strtol(plan, &rest, 10));
        if (!index)
            return false;
        const struct value wanted = sql_value(*operands);
        const int64_t hash = hash_value(wanted);
        const struct lookup_matches equal = {index->rows.items,
                                             keyed_count_below(index->rows.items, index->rows.count, hash),
                                             keyed_count_up_to(index->rows.items, index->rows.count, hash)};
        if (!may_convert(index, wanted) && equal.end - equal.at < found->end - found->at)
            *found = equal;
    }
    return true;
}

int lookup_next_row(sqlite3_vtab_cursor *base) {
    ((struct lookup_cursor *)base)->found.at++;
    return SQLITE_OK;
}

int lookup_is_at_end(sqlite3_vtab_cursor *base) {
    const struct lookup_matches *found = &((struct lookup_cursor *)base)->found;
    return found->at >= found->end;
}

int lookup_read_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid) {
    *rowid = (sqlite3_int64)lookup_row((struct lookup_cursor *)base);
    return SQLITE_OK;
}

void lookup_free(struct lookup *lookup) {
    for (size_t i = 0; i < lookup->indexes.count; i++)
        vec_free(&lookup->indexes.items[i].rows);
    vec_free(&lookup->indexes);
}
