#include "sql/executor/fold.h"

#include "base/parallel.h"
#include "sql/connection.h"

#define JOB_ROWS (16 * CHUNK_ROWS)
#define RECENT_KEYS 1024

/* Numbers the pairs of a key's cell and the number that the keys before it gave. The last key's number is the
 * group. */
struct key_numbers {
    struct map all;
    struct recent_key {
        int64_t cell;
        uint32_t before_plus_one; /* 0 in an unused slot. */
        uint32_t number;
    } recent[RECENT_KEYS];
};

static inline uint64_t add_saturating(uint64_t a, uint64_t b) {
    return a + b < a ? UINT64_MAX : a + b;
}

void totals_merge(struct totals *into, const struct totals *from) {
    into->count += from->count;
    into->sum += from->sum;
    into->magnitude = add_saturating(into->magnitude, from->magnitude);
    into->min = MIN(into->min, from->min);
    into->max = MAX(into->max, from->max);
}

ALWAYS_INLINE void totals_add(struct totals *totals, int64_t cell) {
    if (cell == CELL_NULL)
        return;
    totals->count++;
    totals->sum += (uint64_t)cell;
    totals->magnitude = add_saturating(totals->magnitude, (uint64_t)(cell < 0 ? -cell : cell));
    totals->min = MIN(totals->min, cell);
    totals->max = MAX(totals->max, cell);
}

/* Returns MAP_ABSENT when memory runs out. */
static inline uint32_t number_of(struct key_numbers *numbers, uint32_t before, int64_t cell) {
    struct recent_key *recent = &numbers->recent[((uint64_t)cell + (uint64_t)before * 211) % RECENT_KEYS];
    if (LIKELY(recent->cell == cell && recent->before_plus_one == before + 1))
        return recent->number;
    uint32_t *slot = map_slot(&numbers->all, (uint64_t)cell, before);
    if (!slot)
        return MAP_ABSENT;
    if (*slot == MAP_ABSENT)
        *slot = (uint32_t)numbers->all.count - 1;
    *recent = (struct recent_key){cell, before + 1, *slot};
    return *slot;
}

static bool add_group(const struct fold *fold, struct groups *groups, uint32_t row) {
    bool ok = groups->rows.count < fold->max_groups && vec_push(&groups->rows, row);
    for (int i = 0; ok && i < fold->measure_count; i++)
        ok = vec_push(&groups->totals, TOTALS_NONE);
    return ok;
}

static bool keys_are_constant(const struct fold *fold, const struct sql_batch *batch) {
    for (int k = 0; k < fold->key_count; k++)
        if (fold->keys[k]->spec->kind != COLUMN_STORED ||
            column_chunk(fold->keys[k], batch->rows[0] >> CHUNK_SHIFT)->width)
            return false;
    return true;
}

/* Finds the groups of the first `count` rows of the batch. */
static bool assign_groups(const struct fold *fold, struct groups *groups, const struct sql_batch *batch,
                          uint32_t count, uint32_t *numbers) {
    int64_t cells[CHUNK_ROWS];
    memset(numbers, 0, count * sizeof *numbers);
    for (int k = 0; k < fold->key_count; k++) {
        if (count == 1)
            cells[0] = column_get(fold->keys[k], batch->rows[0]);
        else
            batch_read_column(batch, fold->keys[k], cells);
        for (uint32_t i = 0; i < count; i++)
            if (UNLIKELY((numbers[i] = number_of(&groups->numbers[k], numbers[i], cells[i])) == MAP_ABSENT))
                return false;
    }
    const size_t needed = fold->key_count ? groups->numbers[fold->key_count - 1].all.count : 1;
    for (uint32_t i = 0; i < count && groups->rows.count < needed; i++)
        if (numbers[i] == groups->rows.count && !add_group(fold, groups, batch->rows[i]))
            return false;
    return true;
}

static bool read_measure(struct measure measure, const struct sql_batch *batch, int64_t *cells) {
    batch_read_cells(batch, measure.field, cells);
    for (uint32_t i = 0; measure.adds_reals && i < batch->count; i++) {
        if (cells[i] == CELL_NULL)
            continue;
        const double real = real_of_key(cells[i]);
        if (fabs(real) >= EXACT_REAL_LIMIT || real != (double)(int64_t)real)
            return false;
        cells[i] = (int64_t)real;
    }
    return true;
}

/* Without cells these two count the rows. */
static void add_to_one_group(const int64_t *cells, uint32_t count, struct totals *totals) {
    struct totals own = TOTALS_NONE;
    own.count = cells ? 0 : count;
    for (uint32_t i = 0; cells && i < count; i++)
        totals_add(&own, cells[i]);
    totals_merge(totals, &own);
}

static void add_to_groups(const int64_t *cells, uint32_t count, const uint32_t *numbers,
                          struct totals *totals, size_t stride) {
    for (uint32_t i = 0; !cells && i < count; i++)
        totals[numbers[i] * stride].count++;
    for (uint32_t i = 0; cells && i < count; i++)
        totals_add(&totals[numbers[i] * stride], cells[i]);
}

static bool fold_batch(const struct fold *fold, struct groups *groups, const struct sql_batch *batch) {
    uint32_t numbers[CHUNK_ROWS];
    int64_t room[CHUNK_ROWS];
    const size_t stride = (size_t)fold->measure_count;
    const bool one_group = keys_are_constant(fold, batch);
    if (!assign_groups(fold, groups, batch, one_group ? 1 : batch->count, numbers))
        return false;
    for (size_t m = 0; m < stride; m++) {
        int64_t *cells = fold->measures[m].field ? room : NULL;
        if (cells && !read_measure(fold->measures[m], batch, cells))
            return false;
        if (one_group)
            add_to_one_group(cells, batch->count, &groups->totals.items[numbers[0] * stride + m]);
        else
            add_to_groups(cells, batch->count, numbers, &groups->totals.items[m], stride);
    }
    return true;
}

static bool start_groups(const struct fold *fold, struct groups *groups) {
    struct space *space = fold->scan.relation->store->space;
    groups->rows.space = groups->totals.space = space;
    groups->numbers = mem_zeroed((size_t)fold->key_count, sizeof *groups->numbers);
    for (int k = 0; groups->numbers && k < fold->key_count; k++)
        groups->numbers[k].all.space = space;
    return groups->numbers != NULL;
}

static void fold_rows(struct fold *fold, struct rows left, unsigned thread) {
    struct groups *groups = &fold->groups[thread];
    struct sql_batch batch;
    /* Relaxed: the flag only saves work until the threads are joined. */
    while (!atomic_load_explicit(&fold->gave_up, memory_order_relaxed) &&
           sql_scan_gather(&fold->scan, &left, false, CHUNK_ROWS, &batch)) {
        sql_scan_filter(&fold->scan, &batch);
        const bool ok = (!fold->key_count || groups->numbers || start_groups(fold, groups)) &&
                        (!batch.count || fold_batch(fold, groups, &batch));
        if (!ok || sql_stopped(fold->scan.relation->connection))
            atomic_store(&fold->gave_up, true);
    }
}

static void run_job(void *context, size_t job, unsigned thread) {
    struct fold *fold = context;
    const uint32_t first = (uint32_t)job * JOB_ROWS;
    fold_rows(fold, (struct rows){first, first + MIN(JOB_ROWS, sql_scan_all_rows(&fold->scan).end - first)},
              thread);
}

bool fold_run(struct fold *fold) {
    const struct sql_scan *scan = &fold->scan;
    const bool only_counts =
        !fold->key_count && fold->measure_count == 1 && !fold->measures[0].field && sql_scan_is_decided(scan);
    fold->threads = only_counts || scan->candidate_rows <= JOB_ROWS ? 1 : parallel_threads();
    fold->groups = mem_zeroed(fold->threads, sizeof *fold->groups);
    if (!fold->groups)
        return false;
    if (only_counts && scan->candidate_rows) {
        if (!add_group(fold, fold->groups, scan->candidates.items[0].first))
            return false;
        fold->groups->totals.items[0].count = (int64_t)scan->candidate_rows;
    } else if (fold->threads == 1) {
        fold_rows(fold, sql_scan_all_rows(scan), 0);
    } else {
        parallel_for(((size_t)sql_scan_all_rows(scan).end + JOB_ROWS - 1) / JOB_ROWS, run_job, fold);
    }
    return !atomic_load(&fold->gave_up);
}

void fold_free(struct fold *fold) {
    for (unsigned thread = 0; fold->groups && thread < fold->threads; thread++) {
        struct groups *groups = &fold->groups[thread];
        vec_free(&groups->rows);
        vec_free(&groups->totals);
        for (int k = 0; groups->numbers && k < fold->key_count; k++)
            map_free(&groups->numbers[k].all);
        mem_free(groups->numbers);
    }
    mem_free(fold->groups);
    sql_scan_free(&fold->scan);
}
