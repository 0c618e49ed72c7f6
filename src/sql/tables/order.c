/* Ordering rows. SQLite stops asking when it has enough, so doing little at first is what makes LIMIT quick.
 */
#include "sql/tables/order.h"

#include "base/map.h"
#include "sql/tables/sort.h"

#define FIRST_BATCH_ROWS 16
#define FIRST_SORTED_ROWS ((size_t)1024)

static bool is_fixed(const struct sql_scan *scan, const struct sql_field *field) {
    for (int i = 0; i < scan->term_count; i++)
        if (scan->terms[i].field == field && scan->terms[i].kind == TERM_RANGE &&
            scan->terms[i].low == scan->terms[i].high)
            return true;
    return false;
}

/* Drops the keys that cannot change the order, and tells whether the table's own order then does. */
static bool table_order_serves(struct order_cursor *ordering) {
    const struct sql_scan *scan = ordering->scan;
    const struct relation *relation = scan->relation;
    int kept = 0;
    for (int i = 0; i < ordering->key_count && !(kept && field_is_id(ordering->keys[kept - 1].field)); i++)
        if (!is_fixed(scan, ordering->keys[i].field))
            ordering->keys[kept++] = ordering->keys[i];
    ordering->key_count = kept;
    ordering->backward = kept && ordering->keys[0].descending;
    for (int i = 0; i < kept && scan->candidate_rows > 1; i++) {
        const struct sql_field *field = ordering->keys[i].field;
        const bool ascends = field_is_id(field) ||
                             (scan->in_time_order &&
                              field_is(field, &relation->table->columns[relation->clustering->ts_column]));
        if (!ascends || ordering->keys[i].descending != ordering->backward)
            return false;
    }
    return true;
}

static int next_in_table_order(struct order_cursor *ordering) {
    struct sql_batch *batch = &ordering->batch;
    for (bool again = false; ordering->taken == batch->count; again = true) {
        if (again && sql_stopped(ordering->scan->relation->connection))
            return SQLITE_INTERRUPT;
        ordering->taken = 0;
        if (!sql_scan_gather(ordering->scan, &ordering->left, ordering->backward, ordering->batch_limit,
                             batch)) {
            ordering->row = NO_ROW;
            return SQLITE_OK;
        }
        ordering->batch_limit = MIN(ordering->batch_limit * 4, CHUNK_ROWS);
        sql_scan_filter(ordering->scan, batch);
    }
    const uint32_t at = ordering->taken++;
    ordering->row = batch->rows[ordering->backward ? batch->count - 1 - at : at];
    return SQLITE_OK;
}

/* Keys ascend. NULL, the least cell, comes first, and last when descending: as in SQLite. */
static inline int64_t key_of(struct order_key key, int64_t cell) {
    return key.descending ? ~cell : cell;
}

/* Replaces the keys, which are string ids, by numbers that are in the order of their text. */
static bool rank_texts(struct sql_connection *connection, struct stop *stop, struct keyed *items,
                       size_t count) {
    struct map ranks = {.space = connection->store->space};
    VEC(struct keyed) texts = {.space = connection->store->space};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        const uint32_t id = cell_to_row(items[i].key);
        ok = !stop_ask_at(stop, i + 1) &&
             (id == NO_ROW || map_get(&ranks, id, 0) != MAP_ABSENT ||
              (map_put(&ranks, id, 0, 0) && vec_push(&texts, (struct keyed){.row = id})));
    }
    ok = ok && sort_by_text(connection, texts.items, texts.count);
    for (size_t i = 0; ok && i < texts.count; i++)
        ok = !stop_ask_at(stop, i + 1) && map_put(&ranks, texts.items[i].row, 0, (uint32_t)i);
    for (size_t i = 0; ok && i < count; i++) {
        const uint32_t id = cell_to_row(items[i].key);
        items[i].key = id == NO_ROW ? -1 : (int64_t)map_get(&ranks, id, 0);
        ok = !stop_ask_at(stop, i + 1);
    }
    map_free(&ranks);
    vec_free(&texts);
    return ok;
}

/* A stable sort by each key in turn, from the last to the first. */
static int sort_rows(struct order_cursor *ordering) {
    struct sql_connection *connection = ordering->scan->relation->connection;
    struct stop stop = sql_stop(connection);
    struct keyed *items = ordering->sorted.items;
    const size_t count = ordering->sorted.count;
    for (int k = ordering->key_count - 1; k >= 0; k--) {
        const struct order_key key = ordering->keys[k];
        for (size_t i = 0; i < count && !stop_ask_at(&stop, i + 1); i++)
            items[i].key = ordering->key_count == 1
                               ? key_of(key, items[i].key) /* Back to the cell that `collect` read. */
                               : field_cell_of_key(key.field, column_get(key.field->path[0], items[i].row));
        if (stop_fired(&stop) ||
            (key.field->type == COLUMN_TEXT && !rank_texts(connection, &stop, items, count)))
            return sql_give_up(connection);
        for (size_t i = 0; key.descending && i < count; i++)
            items[i].key = ~items[i].key;
        if (!sort_by_key(connection, items, count))
            return sql_give_up(connection);
    }
    return SQLITE_OK;
}

/* Drops all but the first rows, and those that tie with them. */
static bool keep_first_rows(struct order_cursor *ordering, int64_t *high) {
    if (!sort_by_key(ordering->scan->relation->connection, ordering->sorted.items, ordering->sorted.count))
        return false;
    *high = ordering->sorted.items[FIRST_SORTED_ROWS - 1].key;
    ordering->sorted.count = keyed_count_up_to(ordering->sorted.items, ordering->sorted.count, *high);
    return true;
}

/* Drops the rows of the batch whose first key is not in [low, high]. */
static void keep_keys_between(struct order_cursor *ordering, int64_t low, int64_t high) {
    const struct order_key key = ordering->keys[0];
    const struct term term =
        key.descending ? term_range(key.field, ~high, ~low) : term_range(key.field, low, high);
    if (low != INT64_MIN || high != INT64_MAX)
        term_filter(&term, &ordering->batch);
}

/* Sorts the rows whose first key is at least `low`: all of them, or only the first. */
static int collect(struct order_cursor *ordering, int64_t low, bool only_first) {
    const struct sql_scan *scan = ordering->scan;
    struct sql_connection *connection = scan->relation->connection;
    struct sql_batch *batch = &ordering->batch;
    int64_t cells[CHUNK_ROWS];
    int64_t high = INT64_MAX;
    size_t room = 4 * FIRST_SORTED_ROWS;
    ordering->sorted.count = ordering->next = 0;
    for (struct rows left = sql_scan_all_rows(scan);
         sql_scan_gather(scan, &left, false, CHUNK_ROWS, batch);) {
        if (sql_stopped(connection))
            return SQLITE_INTERRUPT;
        keep_keys_between(ordering, low, high);
        sql_scan_filter(scan, batch);
        if (!batch->count)
            continue;
        if (!vec_reserve(&ordering->sorted, ordering->sorted.count + batch->count))
            return sql_fail_memory(connection);
        batch_read_cells(batch, ordering->keys[0].field, cells);
        for (uint32_t i = 0; i < batch->count; i++)
            ordering->sorted.items[ordering->sorted.count++] =
                (struct keyed){key_of(ordering->keys[0], cells[i]), batch->rows[i]};
        if (only_first && ordering->sorted.count >= room) {
            if (!keep_first_rows(ordering, &high))
                return sql_give_up(connection);
            room = MAX(room, 4 * ordering->sorted.count);
        }
    }
    ordering->first_keys_end = high;
    ordering->has_more = high != INT64_MAX;
    return sort_rows(ordering);
}

static int next_sorted(struct order_cursor *ordering) {
    if (ordering->next == ordering->sorted.count && ordering->has_more) {
        const int code = collect(ordering, ordering->first_keys_end + 1, false);
        if (code != SQLITE_OK)
            return code;
    }
    ordering->row =
        ordering->next < ordering->sorted.count ? ordering->sorted.items[ordering->next++].row : NO_ROW;
    return SQLITE_OK;
}

int order_start(struct order_cursor *ordering, const struct sql_scan *scan) {
    ordering->scan = scan;
    ordering->row = NO_ROW;
    ordering->sorts = !table_order_serves(ordering);
    if (ordering->sorts) {
        ordering->sorted.space = scan->relation->store->space;
        const int code = collect(ordering, INT64_MIN, ordering->keys[0].field->type == COLUMN_INT);
        return code == SQLITE_OK ? next_sorted(ordering) : code;
    }
    ordering->left = sql_scan_all_rows(scan);
    ordering->batch_limit = FIRST_BATCH_ROWS;
    ordering->taken = ordering->batch.count = 0;
    return next_in_table_order(ordering);
}

int order_next(struct order_cursor *ordering) {
    return ordering->sorts ? next_sorted(ordering) : next_in_table_order(ordering);
}

void order_free(struct order_cursor *ordering) {
    vec_free(&ordering->sorted);
}
