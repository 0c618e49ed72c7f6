/* Narrows a table to candidate rows. Each step picks ranges that hold every row that can pass, and the
 * candidates become what they share with those. Costs are counted in rows of a plain scan. */
#include "sql/tables/narrow.h"

#include <stdlib.h>

#include "sql/tables/sort.h"
#include "store/index.h"

#define FEW_ROWS 32     /* Testing these costs less than any search. */
#define OWNER_COST 16   /* Of looking at one owner, or one label. */
#define PICKED_COST 16  /* Of reaching one row through an index. */
#define SEARCH_COST 512 /* Of one search in an index of the store. */
#define SORT_COST 24    /* For each row, of building an adaptive index. */

static bool pick(struct sql_scan *scan, struct rows rows) {
    if (rows.first >= rows.end)
        return true;
    if (scan->picked.count && vec_last(&scan->picked)->end == rows.first) {
        vec_last(&scan->picked)->end = rows.end;
        return true;
    }
    return vec_push(&scan->picked, rows);
}

static bool pick_between(struct sql_scan *scan, int64_t low, int64_t high) {
    const int64_t rows = scan->relation->table->rows;
    return low >= rows || high < 0 ||
           pick(scan, (struct rows){(uint32_t)MAX(low, 0), (uint32_t)(MIN(high, rows - 1) + 1)});
}

static int compare_ranges(const void *a, const void *b) {
    const uint32_t left = ((const struct rows *)a)->first;
    const uint32_t right = ((const struct rows *)b)->first;
    return (left > right) - (left < right);
}

static bool keep_picked(struct sql_scan *scan) {
    struct rows *picked = scan->picked.items;
    const size_t count = scan->picked.count;
    for (size_t i = 1; i < count; i++) {
        if (picked[i].first < picked[i - 1].first) {
            qsort(picked, count, sizeof *picked, compare_ranges);
            break;
        }
    }
    row_ranges shared = scan->spare;
    shared.count = 0;
    scan->candidate_rows = 0;
    bool ok = true;
    uint32_t reached = 0; /* Ranges overlap only in a damaged store. */
    for (size_t i = 0, j = 0; ok && i < count && j < scan->candidates.count;) {
        const struct rows had = scan->candidates.items[j];
        const struct rows both = {MAX(MAX(picked[i].first, had.first), reached), MIN(picked[i].end, had.end)};
        if (both.first < both.end) {
            ok = vec_push(&shared, both);
            scan->candidate_rows += both.end - both.first;
            reached = both.end;
        }
        if (picked[i].end <= had.end)
            i++;
        else
            j++;
    }
    scan->spare = scan->candidates;
    scan->candidates = shared;
    scan->picked.count = 0;
    return ok;
}

/* A range or a set is some runs of cells. */
static bool has_runs(const struct term *term) {
    return term->kind == TERM_RANGE || term->kind == TERM_SET;
}

struct cell_run {
    int64_t low, high;
};

static size_t run_count(const struct term *term) {
    return term->kind == TERM_SET ? term->cells.count : 1;
}

static struct cell_run run_at(const struct term *term, size_t i) {
    return term->kind == TERM_SET ? (struct cell_run){term->cells.items[i].key, term->cells.items[i].key}
                                  : (struct cell_run){term->low, term->high};
}

static struct term *find_runs(struct sql_scan *scan, int column) {
    for (int i = 0; column >= 0 && i < scan->term_count; i++)
        if (has_runs(&scan->terms[i]) &&
            field_is(scan->terms[i].field, &scan->relation->table->columns[column]))
            return &scan->terms[i];
    return NULL;
}

/* ---- By id and by parent ---- */

static bool narrow_by_id(struct sql_scan *scan) {
    bool ok = true;
    for (int i = 0; ok && i < scan->term_count; i++) {
        struct term *term = &scan->terms[i];
        const bool passes_none = term->kind == TERM_RANGE && term->low > term->high;
        if (!passes_none && !(has_runs(term) && field_is_id(term->field)))
            continue;
        for (size_t j = 0; ok && !passes_none && j < run_count(term); j++)
            ok = pick_between(scan, run_at(term, j).low, run_at(term, j).high);
        ok = ok && keep_picked(scan);
        term->done = true;
    }
    return ok;
}

static bool narrow_by_parent(struct sql_scan *scan) {
    const struct term *term =
        scan->relation->entry->table == TABLE_SLICE ? find_runs(scan, SLICE_PARENT_ID) : NULL;
    if (!term || term->kind != TERM_RANGE || term->low != term->high || term->low == CELL_NULL)
        return true;
    const uint32_t parent = cell_to_row(term->low);
    return (parent >= scan->relation->table->rows ||
            pick(scan, store_slice_descendants(scan->relation->store, parent))) &&
           keep_picked(scan);
}

/* ---- By owner and time ---- */

struct time_window {
    struct term *ts;    /* Or NULL. */
    int64_t ends_from;  /* Slices that end before this cannot pass; or CELL_NULL. */
    size_t owners_used; /* That have candidates. */
};

static struct time_window window_of(struct sql_scan *scan) {
    const struct relation *relation = scan->relation;
    struct time_window window = {.ts = find_runs(scan, relation->clustering->ts_column),
                                 .ends_from = CELL_NULL};
    if (window.ts && window.ts->kind != TERM_RANGE)
        window.ts = NULL;
    for (int i = 0; relation->entry->table == TABLE_SLICE && i < scan->term_count; i++) {
        const struct term *term = &scan->terms[i];
        /* The one sum that a field can be is ts + dur, which is never after end_ts. */
        if (term->kind == TERM_RANGE &&
            (term->field->addend || field_is(term->field, &relation->table->columns[SLICE_END_TS])))
            window.ends_from = MAX(window.ends_from, term->low);
    }
    return window;
}

/* Of the slices that begin before a time, only the last one and its ancestors can reach that time. */
static bool pick_open_slices(struct sql_scan *scan, struct rows allowed, uint32_t next) {
    uint32_t row = next - 1;
    while (row < next && row >= allowed.first) {
        if (row < allowed.end && !pick(scan, (struct rows){row, row + 1}))
            return false;
        next = row;
        row = store_get_row(scan->relation->store, TABLE_SLICE, SLICE_PARENT_ID, row);
    }
    return true;
}

static bool is_owner_term(const struct sql_scan *scan, const struct term *term) {
    const struct sql_field *field = term->field;
    return field->path[0] == &scan->relation->table->columns[scan->relation->clustering->owner_column] &&
           !field->formula;
}

static bool pick_owner(struct sql_scan *scan, struct time_window *window, uint32_t owner) {
    const struct relation *relation = scan->relation;
    const struct rows all = store_group_rows(relation->store, relation->entry->table, owner);
    if (all.first >= all.end)
        return true;
    for (int i = 0; i < scan->term_count; i++)
        if (is_owner_term(scan, &scan->terms[i]) && !term_accepts_key(&scan->terms[i], owner))
            return true;
    window->owners_used++;
    struct rows rows = all;
    const struct column *ts = &relation->table->columns[MAX(relation->clustering->ts_column, 0)];
    if (window->ts && window->ts->low > CELL_NULL + !ts->spec->optional)
        rows.first = column_lower_bound(ts, rows.first, rows.end, window->ts->low);
    if (window->ts && window->ts->high < INT64_MAX)
        rows.end = column_lower_bound(ts, rows.first, rows.end, window->ts->high + 1);
    if (window->ends_from == CELL_NULL)
        return pick(scan, rows);
    const uint32_t next = column_lower_bound(ts, all.first, all.end, window->ends_from);
    return pick_open_slices(scan, rows, next) && pick(scan, (struct rows){MAX(rows.first, next), rows.end});
}

static struct rows owners_in_run(const struct term *named, size_t i, uint32_t owners) {
    const struct cell_run run = named ? run_at(named, i) : (struct cell_run){0, INT64_MAX};
    if (run.low >= owners || run.high < MAX(run.low, 0))
        return (struct rows){0, 0};
    return (struct rows){(uint32_t)MAX(run.low, 0), (uint32_t)(MIN(run.high, (int64_t)owners - 1) + 1)};
}

static bool narrow_by_owner(struct sql_scan *scan, uint64_t *cost) {
    const struct clustering *clustering = scan->relation->clustering;
    const uint32_t owners = store_rows(scan->relation->store, clustering->owners);
    const struct term *named = find_runs(scan, clustering->owner_column);
    const size_t runs = named ? run_count(named) : 1;
    struct time_window window = window_of(scan);
    bool helps = window.ts || window.ends_from != CELL_NULL;
    for (int i = 0; i < scan->term_count; i++)
        helps |= is_owner_term(scan, &scan->terms[i]);
    uint64_t visits = 0;
    for (size_t i = 0; i < runs; i++)
        visits += owners_in_run(named, i, owners).end - owners_in_run(named, i, owners).first;
    if (!helps || visits * OWNER_COST > scan->candidate_rows)
        return true;
    *cost += visits > runs ? visits * OWNER_COST : 0;
    for (size_t i = 0; i < runs; i++) {
        const struct rows range = owners_in_run(named, i, owners);
        for (uint32_t owner = range.first; owner < range.end; owner++)
            if (!pick_owner(scan, &window, owner))
                return false;
    }
    for (int i = 0; i < scan->term_count; i++)
        scan->terms[i].done |= is_owner_term(scan, &scan->terms[i]) || &scan->terms[i] == window.ts;
    scan->in_time_order = window.owners_used <= 1 && clustering->ts_column >= 0;
    return keep_picked(scan);
}

/* ---- By an index of the store ---- */

/* Picks the rows whose key is in the run, and takes their cost from the budget. */
static bool pick_from_index(struct sql_scan *scan, enum index_id index, struct cell_run run,
                            int64_t *budget) {
    const struct store *store = scan->relation->store;
    const struct rows entries = index_find(store, index, run.low, run.high);
    *budget -= SEARCH_COST + (int64_t)(entries.end - entries.first) * PICKED_COST;
    for (uint32_t entry = entries.first; *budget >= 0 && entry < entries.end; entry++) {
        const uint32_t row = index_row(store, index, entry);
        if (!pick_between(scan, row, row))
            return false;
    }
    return true;
}

static bool narrow_by_stored_index(struct sql_scan *scan, struct term *term) {
    const struct sql_field *field = term->field;
    const enum index_id index = index_of_column(scan->relation->store, field->path[0]);
    if (term->done || index == INDEX_COUNT || !index_is_built(scan->relation->store, index) ||
        (field->steps == 1 ? !has_runs(term) : term_accepts_key(term, CELL_NULL)))
        return true;
    const size_t keys = field->steps == 1 ? run_count(term) : field->path[1]->rows;
    int64_t budget = (int64_t)scan->candidate_rows - (int64_t)keys * OWNER_COST;
    bool ok = true;
    for (size_t i = 0; ok && budget >= 0 && i < keys; i++) {
        if (field->steps == 1)
            ok = pick_from_index(scan, index, run_at(term, i), &budget);
        else if (term_accepts_key(term, (int64_t)i))
            ok = pick_from_index(scan, index, (struct cell_run){(int64_t)i, (int64_t)i}, &budget);
    }
    if (ok && budget >= 0) {
        term->done = true;
        return keep_picked(scan);
    }
    scan->picked.count = 0;
    return ok;
}

/* ---- By an adaptive index ---- */

static struct adaptive_index *adaptive_index_of(struct sql_scan *scan, const struct term *term) {
    struct relation *relation = scan->relation;
    const uintptr_t at = ((uintptr_t)term->field - (uintptr_t)relation->fields) / sizeof(struct sql_field);
    const bool is_bounded = term->kind == TERM_RANGE && term->low > CELL_NULL + 1 && term->high < INT64_MAX;
    return is_bounded && at < (uintptr_t)relation->field_count && !field_is_id(term->field)
               ? &relation->indexes[at]
               : NULL;
}

static bool narrow_by_adaptive_index(struct sql_scan *scan) {
    struct term *best = NULL;
    const struct keyed *found = NULL;
    size_t found_count = scan->candidate_rows / PICKED_COST;
    for (int i = 0; i < scan->term_count; i++) {
        struct term *term = &scan->terms[i];
        const struct adaptive_index *index = adaptive_index_of(scan, term);
        if (term->done || !index || !index->rows.count)
            continue;
        const size_t first = keyed_count_below(index->rows.items, index->rows.count, term->low);
        const size_t count =
            keyed_count_up_to(index->rows.items + first, index->rows.count - first, term->high);
        if (count <= found_count) {
            best = term;
            found = index->rows.items + first;
            found_count = count;
        }
    }
    if (!best)
        return true;
    for (size_t i = 0; i < found_count; i++)
        if (!pick(scan, (struct rows){found[i].row, found[i].row + 1}))
            return false;
    best->done = true;
    return keep_picked(scan);
}

static bool build_adaptive_index(struct relation *relation, const struct sql_field *field,
                                 struct adaptive_index *index) {
    const uint32_t rows = relation->table->rows;
    struct sql_batch batch;
    int64_t cells[CHUNK_ROWS];
    struct stop stop = sql_stop(relation->connection);
    index->rows.space = relation->store->space;
    bool ok = vec_reserve(&index->rows, rows);
    for (uint32_t first = 0; ok && first < rows; first += batch.count) {
        batch.count = MIN(CHUNK_ROWS, rows - first);
        for (uint32_t i = 0; i < batch.count; i++)
            batch.rows[i] = first + i;
        batch_read_cells(&batch, field, cells);
        for (uint32_t i = 0; i < batch.count; i++)
            if (cells[i] != CELL_NULL)
                index->rows.items[index->rows.count++] = (struct keyed){cells[i], first + i};
        ok = !stop_ask_at(&stop, first + batch.count);
    }
    ok = ok && sort_by_key(relation->connection, index->rows.items, index->rows.count);
    if (!ok)
        vec_free(&index->rows);
    return ok;
}

/* Charges the scan to each field whose index could have spared it. That keeps a join on any column from
 * taking quadratic time, while a single query never pays for an index. */
static bool charge(struct sql_scan *scan, uint64_t cost) {
    struct relation *relation = scan->relation;
    for (int i = 0; i < scan->term_count; i++) {
        const struct term *term = &scan->terms[i];
        struct adaptive_index *index = adaptive_index_of(scan, term);
        if (!index || index->rows.capacity)
            continue;
        if (index->statement != relation->connection->statements)
            *index = (struct adaptive_index){.statement = relation->connection->statements};
        index->rows_scanned += cost + (term->done ? 0 : scan->candidate_rows);
        if (index->rows_scanned > (uint64_t)relation->table->rows * SORT_COST &&
            !build_adaptive_index(relation, term->field, index))
            return false;
    }
    return true;
}

static bool narrow_by_terms(struct sql_scan *scan) {
    if (!narrow_by_id(scan))
        return false;
    if (scan->candidate_rows <= FEW_ROWS)
        return true;
    uint64_t cost = 0;
    /* Going to a named owner is quicker than any index, and an index is quicker than looking at each owner.
     */
    const struct clustering *clustering = scan->relation->clustering;
    const bool names_owner = clustering && find_runs(scan, clustering->owner_column);
    bool ok = narrow_by_parent(scan) && (!names_owner || narrow_by_owner(scan, &cost)) &&
              narrow_by_adaptive_index(scan) && (!clustering || names_owner || narrow_by_owner(scan, &cost));
    for (int i = 0; ok && scan->candidate_rows > SEARCH_COST && i < scan->term_count; i++)
        ok = narrow_by_stored_index(scan, &scan->terms[i]);
    return ok && charge(scan, cost);
}

int narrow_scan(struct sql_scan *scan, uint32_t slice) {
    struct relation *relation = scan->relation;
    struct sql_connection *connection = relation->connection;
    scan->picked.count = 0;
    scan->candidate_rows = relation->table->rows;
    bool ok = !scan->candidate_rows || vec_push(&scan->candidates, sql_scan_all_rows(scan));
    if (ok && relation->entry->walk) {
        struct stop stop = sql_stop(connection);
        const weft_status status =
            relation->entry->walk(relation->store, slice, &stop, &scan->picked, &connection->error);
        if (status != WEFT_OK)
            return sql_result(connection, status);
        ok = keep_picked(scan);
    }
    return ok && narrow_by_terms(scan) ? SQLITE_OK : sql_give_up(connection);
}
