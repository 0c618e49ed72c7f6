/* The life of a scan, and its way through the candidates. narrow.c works those out. */
#include "sql/tables/scan.h"

#include "sql/tables/narrow.h"

void sql_scan_add(struct sql_scan *scan, const struct term *term) {
    for (int i = 0; term->kind == TERM_RANGE && !term->cells.items && i < scan->term_count; i++) {
        struct term *earlier = &scan->terms[i];
        if (earlier->kind == TERM_RANGE && earlier->field == term->field) {
            earlier->low = MAX(earlier->low, term->low);
            earlier->high = MIN(earlier->high, term->high);
            return;
        }
    }
    scan->terms[scan->term_count++] = *term;
}

static void add_range(struct sql_scan *scan, const struct sql_field *field, int64_t low, int64_t high) {
    const struct term term = term_range(field, low, high);
    sql_scan_add(scan, &term);
}

int sql_scan_start(struct sql_scan *scan, uint32_t slice) {
    struct relation *relation = scan->relation;
    const int64_t selected = relation->entry->view.selected_cell;
    if (relation->required.steps)
        add_range(scan, &relation->required, CELL_NULL + 1, INT64_MAX);
    if (relation->selector.steps)
        add_range(scan, &relation->selector, selected, selected);
    int code = narrow_scan(scan, slice);
    for (int i = 0; i < scan->term_count && code == SQLITE_OK; i++)
        if (!scan->terms[i].done)
            code = term_prepare(&scan->terms[i], relation, scan->candidate_rows);
    return code;
}

void sql_scan_reset(struct sql_scan *scan) {
    while (scan->term_count)
        term_free(&scan->terms[--scan->term_count], scan->relation);
    scan->candidates.count = 0;
    scan->candidate_rows = 0;
    scan->in_time_order = false;
}

void sql_scan_free(struct sql_scan *scan) {
    sql_scan_reset(scan);
    vec_free(&scan->candidates);
    vec_free(&scan->picked);
    vec_free(&scan->spare);
}

bool sql_scan_is_decided(const struct sql_scan *scan) {
    for (int i = 0; i < scan->term_count; i++)
        if (!scan->terms[i].done)
            return false;
    return true;
}

/* The first range that ends after `row`. */
static size_t find_range(const struct sql_scan *scan, uint32_t row) {
    size_t first = 0;
    size_t end = scan->candidates.count;
    while (first < end) {
        const size_t middle = first + (end - first) / 2;
        if (scan->candidates.items[middle].end <= row)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

/* The rows to take next: they start, or end, with a candidate. */
static struct rows next_window(const struct sql_scan *scan, struct rows left, bool backward, uint32_t most) {
    const struct rows *ranges = scan->candidates.items;
    const size_t at = find_range(scan, backward ? left.end : left.first);
    const bool found = at < scan->candidates.count;
    if (!backward) {
        const uint32_t first = found ? MAX(ranges[at].first, left.first) : left.end;
        const uint64_t end = (uint64_t)first + MIN(most, CHUNK_ROWS - first % CHUNK_ROWS);
        return (struct rows){first, (uint32_t)MIN(end, left.end)};
    }
    uint32_t end = at ? ranges[at - 1].end : 0;
    if (found && ranges[at].first < left.end)
        end = left.end;
    const uint32_t first = end ? end - MIN(most, (end - 1) % CHUNK_ROWS + 1) : 0;
    return (struct rows){MAX(first, left.first), end};
}

bool sql_scan_gather(const struct sql_scan *scan, struct rows *left, bool backward, uint32_t most,
                     struct sql_batch *batch) {
    const struct rows window = next_window(scan, *left, backward, most);
    batch->count = 0;
    if (window.first >= window.end)
        return false;
    *left = backward ? (struct rows){left->first, window.first} : (struct rows){window.end, left->end};
    uint32_t *next = batch->rows;
    for (size_t at = find_range(scan, window.first);
         at < scan->candidates.count && scan->candidates.items[at].first < window.end; at++) {
        const uint32_t end = MIN(scan->candidates.items[at].end, window.end);
        for (uint32_t row = MAX(scan->candidates.items[at].first, window.first); row < end; row++)
            *next++ = row;
    }
    batch->count = (uint32_t)(next - batch->rows);
    return true;
}

void sql_scan_filter(const struct sql_scan *scan, struct sql_batch *batch) {
    for (int i = 0; i < scan->term_count && batch->count; i++)
        if (!scan->terms[i].done)
            term_filter(&scan->terms[i], batch);
}
