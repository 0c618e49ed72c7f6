/* Plans and runs passes over slices. A window becomes a range of rows on each track, and the few slices
 * that cross one of its edges, which are two chains of ancestors. */
#include "analysis/slice_scan.h"

#include "analysis/interval.h"
#include "analysis/scratch.h"
#include "base/parallel.h"

#define ROWS_WORTH_A_THREAD 32768
#define ALL_SHARDS_BYTES ((size_t)256 << 20)

/* The slices of one track that cross an edge of the window, in order of rows. */
typedef VEC(struct slice_scan_run) cut_list;

static int compare_runs(const void *left, const void *right) {
    return ORDER_OF(((const struct slice_scan_run *)left)->first,
                    ((const struct slice_scan_run *)right)->first);
}

static bool add_rows(struct slice_scan *scan, uint32_t track, uint32_t first, uint32_t end) {
    return first >= end || vec_push(&scan->runs, (struct slice_scan_run){
                                                     .first = first, .count = end - first, .track = track});
}

/* Adds those of a slice and its ancestors, down to row `floor`, that are open at the edge. */
static bool add_cut_chain(const struct slice_scan *scan, uint32_t track, uint32_t slice, uint32_t floor,
                          int64_t edge, cut_list *cuts) {
    for (; slice != NO_ROW && slice >= floor; slice = slice_parent(scan->store, slice)) {
        const struct interval time = slice_interval(scan->store, slice);
        const int64_t dur = filter_overlap(&scan->filter, time.ts, time.end_ts);
        if (time.end_ts > edge && dur >= 0 &&
            !vec_push(cuts, (struct slice_scan_run){slice, 1, track, true, dur, dur}))
            return false;
    }
    return true;
}

static struct slice_scan_run *find_cut(const cut_list *cuts, uint32_t slice) {
    const struct slice_scan_run key = {.first = slice};
    return bsearch(&key, cuts->items, cuts->count, sizeof key, compare_runs);
}

static void take_from_self(struct slice_scan_run *cut, int64_t child_dur) {
    if (cut)
        cut->self_dur = time_between(child_dur, cut->self_dur);
}

/* Leaves each cut slice the time in the window that none of its children has. */
static void subtract_children(const struct slice_scan *scan, struct rows inside, const cut_list *cuts) {
    for (size_t i = 0; i < cuts->count; i++)
        take_from_self(find_cut(cuts, slice_parent(scan->store, cuts->items[i].first)), cuts->items[i].dur);

    int64_t parents[SLICE_SCAN_ROWS];
    int64_t durs[SLICE_SCAN_ROWS];
    size_t next_cut = 0; /* The first that is not before the current row. */
    struct slice_scan_run block = {.first = inside.first};
    for (; block.first < inside.end; block.first += block.count) {
        block.count = MIN(inside.end - block.first, SLICE_SCAN_ROWS);
        slice_scan_read(scan, &block, SLICE_PARENT_ID, parents);
        slice_scan_read_durs(scan, &block, durs);
        for (uint32_t i = 0; i < block.count; i++) {
            while (next_cut < cuts->count && cuts->items[next_cut].first < block.first + i)
                next_cut++;
            const bool is_cut = next_cut < cuts->count && cuts->items[next_cut].first == block.first + i;
            if (!is_cut && next_cut > 0 && cell_to_row(parents[i]) <= cuts->items[next_cut - 1].first)
                take_from_self(find_cut(cuts, (uint32_t)parents[i]), durs[i]);
        }
    }
}

static bool plan_window(struct slice_scan *scan, uint32_t track, struct rows rows, cut_list *cuts) {
    const struct column *times = store_column(scan->store, TABLE_SLICE, SLICE_TS);
    const struct slice_filter *filter = &scan->filter;
    struct rows inside;
    inside.first = column_lower_bound(times, rows.first, rows.end, filter->start_ts);
    inside.end = column_lower_bound(times, inside.first, rows.end, filter->end_ts);

    cuts->count = 0;
    if (inside.first > rows.first &&
        !add_cut_chain(scan, track, inside.first - 1, rows.first, filter->start_ts, cuts))
        return false;
    if (inside.end > inside.first &&
        !add_cut_chain(scan, track, inside.end - 1, inside.first, filter->end_ts, cuts))
        return false;
    if (cuts->count) {
        scratch_sort(cuts, compare_runs);
        subtract_children(scan, inside, cuts);
    }

    uint32_t next = inside.first;
    for (size_t i = 0; i < cuts->count; i++) {
        if (!add_rows(scan, track, next, cuts->items[i].first) || !vec_push(&scan->runs, cuts->items[i]))
            return false;
        next = MAX(next, cuts->items[i].first + 1);
    }
    return add_rows(scan, track, next, inside.end);
}

static bool plan_track(struct slice_scan *scan, uint32_t track, cut_list *cuts) {
    const struct rows rows = store_track_slices(scan->store, track);
    if (rows.first == rows.end || !filter_keeps_owner(scan->store, &scan->filter, track))
        return true;
    return scan->filter.has_window ? plan_window(scan, track, rows, cuts)
                                   : add_rows(scan, track, rows.first, rows.end);
}

/* Puts the runs in order of rows, and drops those of a track that was named twice. */
static void order_runs(struct slice_scan *scan) {
    scratch_sort(&scan->runs, compare_runs);
    size_t kept = 0;
    uint32_t next_row = 0;
    for (size_t i = 0; i < scan->runs.count; i++) {
        const struct slice_scan_run run = scan->runs.items[i];
        if (run.first < next_row)
            continue;
        scan->runs.items[kept++] = run;
        scan->rows += run.count;
        next_row = run.first + run.count;
    }
    scan->runs.count = kept;
}

bool slice_scan_plan(struct slice_scan *scan, const struct store *store, const struct slice_filter *filter) {
    *scan = (struct slice_scan){.store = store};
    if (filter)
        scan->filter = *filter;
    const uint32_t *chosen = scan->filter.tracks;
    const uint32_t all = store_rows(store, TABLE_TRACK);
    cut_list cuts = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < (chosen ? scan->filter.track_count : all); i++) {
        const uint32_t track = chosen ? chosen[i] : (uint32_t)i;
        ok = track >= all || plan_track(scan, track, &cuts);
    }
    vec_free(&cuts);
    order_runs(scan);
    return ok;
}

void slice_scan_free(struct slice_scan *scan) {
    vec_free(&scan->runs);
}

unsigned slice_scan_shards(const struct slice_scan *scan, size_t shard_bytes) {
    const size_t useful = MIN(scan->rows / ROWS_WORTH_A_THREAD, ALL_SHARDS_BYTES / (shard_bytes + 1));
    const size_t threads = parallel_threads();
    return useful ? (unsigned)MIN(useful, threads) : 1;
}

struct scan_pass {
    const struct slice_scan *scan;
    unsigned shards;
    slice_scan_visitor *visit;
    void *context;
};

static void visit_shard(void *context, size_t shard, unsigned worker) {
    (void)worker;
    const struct scan_pass *pass = context;
    const struct slice_scan *scan = pass->scan;
    const uint64_t from = (uint64_t)scan->rows * shard / pass->shards;
    const uint64_t to = (uint64_t)scan->rows * (shard + 1) / pass->shards;
    uint64_t before = 0; /* The rows of earlier runs. */
    uint32_t unasked = 0;
    for (size_t i = 0; i < scan->runs.count && before < to; i++) {
        const struct slice_scan_run *run = &scan->runs.items[i];
        const uint64_t end = run->first + MIN(to - before, run->count);
        struct slice_scan_run block = *run;
        for (uint64_t row = run->first + (from > before ? from - before : 0); row < end; row += block.count) {
            block.first = (uint32_t)row;
            block.count = (uint32_t)MIN(end - row, SLICE_SCAN_ROWS - row % SLICE_SCAN_ROWS);
            pass->visit(pass->context, (unsigned)shard, &block);
            unasked += block.count;
            if (unasked >= STOP_ROWS && stop_ask(scan->filter.stop))
                return;
            unasked %= STOP_ROWS;
        }
        before += run->count;
    }
}

void slice_scan_visit(const struct slice_scan *scan, unsigned shards, slice_scan_visitor *visit,
                      void *context) {
    parallel_for(shards, visit_shard, &(struct scan_pass){scan, shards, visit, context});
}

void slice_scan_read(const struct slice_scan *scan, const struct slice_scan_run *block, int column,
                     int64_t *cells) {
    column_read(store_column(scan->store, TABLE_SLICE, column), block->first, block->count, cells);
}

/* Whether the block may have a cell that is NULL or negative: the chunks' ranges tell. */
static bool may_be_negative(const struct slice_scan *scan, const struct slice_scan_run *block, int column) {
    const struct column *cells = store_column(scan->store, TABLE_SLICE, column);
    const struct chunk *first = column_chunk(cells, block->first >> CHUNK_SHIFT);
    const struct chunk *last = column_chunk(cells, (block->first + block->count - 1) >> CHUNK_SHIFT);
    return first->has_null || first->min < 0 || last->has_null || last->min < 0;
}

void slice_scan_read_durs(const struct slice_scan *scan, const struct slice_scan_run *block, int64_t *durs) {
    if (block->cut) {
        durs[0] = block->dur;
        return;
    }
    slice_scan_read(scan, block, SLICE_DUR, durs);
    if (!may_be_negative(scan, block, SLICE_DUR))
        return;
    for (uint32_t i = 0; i < block->count; i++) {
        if (durs[i] < 0)
            durs[i] = interval_length(slice_interval(scan->store, block->first + i));
    }
}

void slice_scan_read_self_durs(const struct slice_scan *scan, const struct slice_scan_run *block,
                               int64_t *durs) {
    if (block->cut) {
        durs[0] = block->self_dur;
        return;
    }
    slice_scan_read(scan, block, SLICE_SELF_DUR, durs);
    if (!may_be_negative(scan, block, SLICE_SELF_DUR))
        return;
    for (uint32_t i = 0; i < block->count; i++)
        durs[i] = MAX(durs[i], 0);
}
