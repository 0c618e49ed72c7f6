#include "sql/executor/aggregate.h"

#include "sql/executor/rewrite.h"

/* With more groups than this, and one more for so many rows, folding saves SQLite too little. */
#define FEW_GROUPS 16384
#define ROWS_PER_GROUP 64

void values_free(value_list *values) {
    for (size_t i = 0; i < values->count; i++)
        sqlite3_value_free(values->items[i]);
    vec_free(values);
}

/* Whatever SQLite still reads of the table must be the same for all rows of a group. */
static bool choose_keys(struct aggregation *aggregation) {
    struct fold *fold = &aggregation->fold;
    const struct relation *relation = fold->scan.relation;
    for (int i = 0; i < relation->field_count; i++) {
        const struct sql_field *field = &relation->fields[i];
        if (!(aggregation->fields_used >> i & 1))
            continue;
        int k = 0;
        while (k < fold->key_count && fold->keys[k] != field->path[0])
            k++;
        if (!field_has_cells(field) || field_is_id(field) || k == FOLD_MAX_KEYS)
            return false;
        fold->keys[k] = field->path[0];
        fold->key_count = MAX(fold->key_count, k + 1);
    }
    return true;
}

static bool run_fold(const struct select *select, struct aggregation *aggregation) {
    struct fold *fold = &aggregation->fold;
    if (!choose_keys(aggregation) || sql_scan_start(&fold->scan, NO_ROW) != SQLITE_OK)
        return false;
    /* A join may have a far better plan than a scan of this table, so it gives up sooner. */
    fold->max_groups =
        FEW_GROUPS + (select->source_count == 1 ? fold->scan.candidate_rows / ROWS_PER_GROUP : 0);
    return fold_run(fold);
}

/* All rows are kept before any is shown, since the last total may still turn out to be in doubt. */
static bool read_rows(sqlite3_stmt *query, value_list *answer) {
    int code;
    while ((code = sqlite3_step(query)) == SQLITE_ROW) {
        for (int i = 0; i < sqlite3_column_count(query); i++) {
            sqlite3_value *copy = sqlite3_value_dup(sqlite3_column_value(query, i));
            if (!copy || !vec_push(answer, copy)) {
                sqlite3_value_free(copy);
                return false;
            }
        }
    }
    return code == SQLITE_DONE;
}

static bool answer_select(struct sql_connection *connection, const struct select *select,
                          value_list *answer) {
    struct aggregation aggregation = {.fold.scan.relation = select->largest->relation};
    struct buffer sql = {0};
    sqlite3_stmt *query = NULL;
    bool ok = rewrite_over_groups(select, &aggregation, &sql) &&
              groups_offer_table(select->largest->relation) == SQLITE_OK;
    connection->aggregation = &aggregation;
    ok = ok && sqlite3_prepare_v2(connection->sqlite, buffer_string(&sql), -1, &query, NULL) == SQLITE_OK &&
         run_fold(select, &aggregation) && read_rows(query, answer);
    sqlite3_finalize(query);
    connection->aggregation = NULL;
    buffer_free(&sql);
    fold_free(&aggregation.fold);
    return ok;
}

bool aggregate_answer(struct sql_connection *connection, const char *sql, value_list *answer) {
    token_list tokens = {0};
    struct select select;
    const bool ok =
        tokens_read(sql, &tokens) &&
        select_parse(connection, (struct token_range){tokens.items, vec_last(&tokens)}, &select) &&
        answer_select(connection, &select, answer);
    vec_free(&tokens);
    connection->failure = WEFT_OK;
    if (!ok)
        values_free(answer);
    return ok;
}
