#include "sql/executor/groups.h"

#include <stdio.h>

#include "sql/connection.h"

struct groups_table {
    sqlite3_vtab base;
    struct relation *relation;
};

struct cursor {
    sqlite3_vtab_cursor base;
    const struct aggregation *aggregation;
    unsigned thread;
    size_t group;
};

static int connect_table(sqlite3 *sqlite, void *context, int argc, const char *const *argv,
                         sqlite3_vtab **out, char **message) {
    (void)sqlite, (void)argc, (void)argv, (void)message;
    const int code = relation_declare(context, ", " GROUPS_COLUMN " HIDDEN");
    struct groups_table *table = code == SQLITE_OK ? mem_zeroed(1, sizeof *table) : NULL;
    if (!table)
        return code == SQLITE_OK ? SQLITE_NOMEM : code;
    table->relation = context;
    *out = &table->base;
    return SQLITE_OK;
}

static int disconnect_table(sqlite3_vtab *table) {
    mem_free(table);
    return SQLITE_OK;
}

/* NULL if a user's own query names the table. */
static struct aggregation *aggregation_of(sqlite3_vtab *table) {
    const struct relation *relation = ((struct groups_table *)table)->relation;
    struct aggregation *aggregation = relation->connection->aggregation;
    return aggregation && aggregation->fold.scan.relation == relation ? aggregation : NULL;
}

/* It has no index, so it is made costly enough to be the outer loop. */
static int best_index(sqlite3_vtab *table, sqlite3_index_info *info) {
    if (aggregation_of(table))
        aggregation_of(table)->fields_used |= info->colUsed;
    info->estimatedRows = 100;
    info->estimatedCost = 1e9;
    return SQLITE_OK;
}

static int open_cursor(sqlite3_vtab *table, sqlite3_vtab_cursor **out) {
    struct cursor *cursor = aggregation_of(table) ? mem_zeroed(1, sizeof *cursor) : NULL;
    if (!cursor)
        return SQLITE_ERROR;
    cursor->aggregation = aggregation_of(table);
    *out = &cursor->base;
    return SQLITE_OK;
}

static int close_cursor(sqlite3_vtab_cursor *cursor) {
    mem_free(cursor);
    return SQLITE_OK;
}

static int move_to(struct cursor *cursor, unsigned thread, size_t group) {
    const struct fold *fold = &cursor->aggregation->fold;
    for (; thread < fold->threads && group == fold->groups[thread].rows.count; thread++)
        group = 0;
    cursor->thread = thread;
    cursor->group = group;
    return SQLITE_OK;
}

static int filter(sqlite3_vtab_cursor *base, int number, const char *plan, int count,
                  sqlite3_value **operands) {
    (void)number, (void)plan, (void)count, (void)operands;
    return move_to((struct cursor *)base, 0, 0);
}

static int next_row(sqlite3_vtab_cursor *base) {
    struct cursor *cursor = (struct cursor *)base;
    return move_to(cursor, cursor->thread, cursor->group + 1);
}

static int is_at_end(sqlite3_vtab_cursor *base) {
    return ((struct cursor *)base)->thread == ((struct cursor *)base)->aggregation->fold.threads;
}

static int read_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid) {
    const struct cursor *cursor = (struct cursor *)base;
    *rowid = (sqlite3_int64)((uint64_t)cursor->thread << 32 | cursor->group);
    return SQLITE_OK;
}

static int read_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int column) {
    const struct cursor *cursor = (struct cursor *)base;
    const struct fold *fold = &cursor->aggregation->fold;
    if (column == fold->scan.relation->field_count) {
        sqlite3_int64 group;
        read_rowid(base, &group);
        sqlite3_result_int64(context, group);
        return SQLITE_OK;
    }
    if (!(cursor->aggregation->fields_used >> column & 1))
        return SQLITE_ERROR;
    const uint32_t row = fold->groups[cursor->thread].rows.items[cursor->group];
    sql_return(context, field_value(&fold->scan.relation->fields[column], row, NULL), false);
    return SQLITE_OK;
}

int groups_offer_table(struct relation *relation) {
    static const sqlite3_module module = {READ_ONLY_METHODS};
    if (relation->has_groups_table)
        return SQLITE_OK;
    char name[64];
    (void)snprintf(name, sizeof name, GROUPS_TABLE_PREFIX "%s", relation->entry->name);
    const int code = sqlite3_create_module(relation->connection->sqlite, name, &module, relation);
    relation->has_groups_table = code == SQLITE_OK;
    return code;
}

struct total {
    bool started, of_reals;
    enum total_kind kind;
    struct totals totals;
};

static void total_step(sqlite3_context *context, int count, sqlite3_value **arguments) {
    (void)count;
    const struct aggregation *aggregation =
        ((struct sql_connection *)sqlite3_user_data(context))->aggregation;
    const struct fold *fold = aggregation ? &aggregation->fold : NULL;
    const uint64_t group = (uint64_t)sqlite3_value_int64(arguments[0]);
    const unsigned measure = (unsigned)sqlite3_value_int(arguments[1]);
    struct total *total = sqlite3_aggregate_context(context, sizeof *total);
    if (!total || !fold || group >> 32 >= fold->threads ||
        (uint32_t)group >= fold->groups[group >> 32].rows.count || measure >= (unsigned)fold->measure_count) {
        sqlite3_result_error(context, GROUPS_FUNCTION " is for Weft's own use", -1);
        return;
    }
    const struct sql_field *field = fold->measures[measure].field;
    if (!total->started)
        *total = (struct total){true, field && field_has_reals(field),
                                (enum total_kind)sqlite3_value_int(arguments[2]), TOTALS_NONE};
    totals_merge(
        &total->totals,
        &fold->groups[group >> 32].totals.items[(uint32_t)group * (size_t)fold->measure_count + measure]);
}

static struct value int_result(int64_t integer) {
    return (struct value){.type = VALUE_INT, .integer = integer};
}

static struct value real_result(double real) {
    return (struct value){.type = VALUE_REAL, .real = real};
}

/* Returns false if SQLite's own result would depend on the order of the rows, or on more than the keys tell.
 */
static bool result_of(const struct total *total, struct value *result) {
    const struct totals *totals = &total->totals;
    const int64_t sum = (int64_t)totals->sum;
    if (total->kind == TOTAL_COUNT) {
        *result = int_result(totals->count);
        return true;
    }
    if (total->kind == TOTAL_MIN || total->kind == TOTAL_MAX) {
        const int64_t key = total->kind == TOTAL_MIN ? totals->min : totals->max;
        *result = total->of_reals ? real_result(real_of_key(key)) : int_result(key);
        return !total->of_reals || fabs(result->real) < EXACT_REAL_LIMIT;
    }
    if (total->kind == TOTAL_SUM && !total->of_reals) {
        *result = int_result(sum);
        return totals->magnitude <= INT64_MAX;
    }
    *result = real_result(total->kind == TOTAL_AVERAGE ? (double)sum / (double)totals->count : (double)sum);
    return totals->magnitude <= (uint64_t)EXACT_REAL_LIMIT;
}

/* Without any row it is NULL, whatever its kind: the rewritten query sees to the zero of a count. */
static void total_final(sqlite3_context *context) {
    const struct total *total = sqlite3_aggregate_context(context, 0);
    struct value result;
    if (!total || !total->totals.count)
        return;
    if (result_of(total, &result))
        sql_return(context, result, false);
    else
        sqlite3_result_error(context, "the result is in doubt", -1);
}

int groups_register(struct sql_connection *connection) {
    return sqlite3_create_function(connection->sqlite, GROUPS_FUNCTION, 3, SQLITE_UTF8 | SQLITE_DIRECTONLY,
                                   connection, NULL, total_step, total_final);
}
