/* Each thread keeps a record for each group that it has met:
 *
 *     the codes of the keys | the row that stands for the group | a state for each aggregate
 *
 * For count(distinct x) it also keeps a table of the pairs of a group's keys and an x. At the end the
 * threads' pairs are merged, and each that is left adds one to its group. Then the groups are merged. */
#include "sql/executor/group/grouping.h"

#include "base/parallel.h"
#include "sql/executor/evaluate/evaluate.h"
#include "sql/executor/group/accumulator.h"
#include "sql/executor/group/partitions.h"
#include "sql/executor/group/shortcut.h"

/* So many records in all are merged by one thread, without partitions. */
#define FEW_RECORDS (1U << 15)

/* A row of the store, complemented, so that the zeros of a new record are NO_ROW. */
typedef uint32_t __attribute__((may_alias)) kept_row;

struct grouping_share {
    /* The groups, and then the pairs of each aggregate, of which only those of a count(distinct) are used. */
    struct partitioned_table *tables;
    struct accumulator *accumulators;
    int64_t *room; /* For the codes of a batch. */
    struct key_table merged;
    struct group_shortcut shortcut;
};

struct grouping {
    struct exec_sink base;
    struct exec_context *context;
    const struct grouping_request *request;
    uint64_t slots;
    int order_place;  /* Among the kept rows. */
    int *state_words; /* Where each state begins in a record, and where the record ends. */
    int chooser;      /* The min or max whose row stands for the group, or -1. */
    struct arena arena;
    unsigned threads;
    struct grouping_share *shares;
    int merged_table;     /* That the threads are merging. */
    pthread_mutex_t lock; /* For adding to the list. */
    struct row_list *groups;
};

static kept_row *rows_in(const struct grouping *grouping, const int64_t *record) {
    return (kept_row *)(record + grouping->request->keys.count);
}

/* Rows often come in long runs of one group, which is then added to without the numbers. */
static struct state_targets targets_of(const struct grouping *grouping, const struct key_table *table,
                                       int aggregate, const uint32_t *numbers, bool is_one_group) {
    int64_t *first = key_table_record(table, is_one_group ? numbers[0] : 0);
    return (struct state_targets){first + grouping->state_words[aggregate], table->record_words,
                                  is_one_group ? NULL : numbers};
}

static bool are_one_group(const uint32_t *numbers, uint32_t count) {
    uint32_t differences = numbers[0] ^ numbers[count - 1];
    for (uint32_t i = 0, end = differences ? 0 : count; i < end; i++)
        differences |= numbers[i] ^ numbers[0];
    return !differences;
}

/* ---- Adding rows ---- */

static bool add_keys(struct grouping *grouping, struct partitioned_table *table, const int64_t *const *codes,
                     int key_words, uint32_t count, uint32_t *numbers) {
    /* States that are in order cannot be merged, so each group keeps its one record. */
    const bool can_deal = !grouping->base.needs_order || table != grouping->shares->tables;
    bool is_one_key = true;
    for (int k = 0; is_one_key && k < key_words; k++)
        is_one_key = cells_are_equal(codes[k], count);
    const uint32_t added = is_one_key ? 1 : count;
    const bool ok = (!can_deal || partitioned_table_expect(table, &grouping->arena, added)) &&
                    key_table_add(&table->table, codes, added, numbers);
    for (uint32_t i = added, first = ok ? numbers[0] : 0; i < count; i++)
        numbers[i] = first;
    return exec_had_memory(grouping->context, ok);
}

static void keep_row(const struct grouping *grouping, int64_t *record, const struct exec_batch *batch,
                     uint32_t i) {
    kept_row *rows = rows_in(grouping, record);
    FOR_EACH_SLOT (slot, grouping->slots)
        *rows++ = ~batch->rows[slot][i];
}

static void keep_first_rows(const struct grouping *grouping, const struct key_table *table, uint32_t next,
                            const struct exec_batch *batch, const uint32_t *numbers) {
    for (uint32_t i = 0; next < table->count; i++)
        if (numbers[i] == next)
            keep_row(grouping, key_table_record(table, next++), batch, i);
}

static void add_choosing(const struct grouping *grouping, struct grouping_share *share,
                         const struct exec_vector *values, const struct exec_batch *batch,
                         const uint32_t *numbers) {
    for (uint32_t i = 0; i < batch->count; i++) {
        int64_t *record = key_table_record(&share->tables->table, numbers[i]);
        int64_t *state = record + grouping->state_words[grouping->chooser];
        const struct exec_value value = vector_get(values, i);
        if (!state[0] || accumulator_rank(&share->accumulators[grouping->chooser], state, value) < 0) {
            state[0] = value.type;
            state[1] = value.cell;
            keep_row(grouping, record, batch, i);
        }
    }
}

static void take(struct exec_sink *sink, struct exec_worker *worker, struct exec_batch *batch) {
    struct grouping *grouping = (struct grouping *)sink;
    const struct grouping_request *request = grouping->request;
    struct grouping_share *share = &grouping->shares[worker->thread];
    struct partitioned_table *groups = share->tables;
    const int key_count = request->keys.count;
    const int64_t *codes[KEY_TABLE_MAX_KEY_WORDS];
    uint32_t numbers[VECTOR_ROWS];
    uint32_t pair_numbers[VECTOR_ROWS];
    if (!group_shortcut_take(&share->shortcut, batch, numbers)) {
        exec_evaluate_codes(worker, request->keys, batch, share->room, codes);
        const uint64_t dealt_before = groups->records_dealt;
        const uint32_t first_new = groups->table.count;
        if (!add_keys(grouping, groups, codes, key_count, batch->count, numbers))
            return;
        const bool were_dealt = groups->records_dealt != dealt_before;
        keep_first_rows(grouping, &groups->table, were_dealt ? 0 : first_new, batch, numbers);
        if (were_dealt)
            group_shortcut_forget(&share->shortcut);
        group_shortcut_teach(&share->shortcut, numbers, batch->count);
    }
    const bool is_one_group = are_one_group(numbers, batch->count);
    for (int i = 0; i < request->aggregate_count; i++) {
        const struct exec_aggregate aggregate = request->aggregates[i];
        const struct exec_vector *values =
            aggregate.operand ? exec_evaluate(worker, aggregate.operand, batch) : NULL;
        if (aggregate.kind == AGGREGATE_COUNT_DISTINCT) {
            codes[key_count] = pool_encode(worker->context->pool, values, batch->count,
                                           share->room + (size_t)key_count * VECTOR_ROWS);
            add_keys(grouping, &share->tables[1 + i], codes, key_count + 1, batch->count, pair_numbers);
        } else if (i == grouping->chooser) {
            add_choosing(grouping, share, values, batch, numbers);
        } else {
            accumulator_add(&share->accumulators[i], values, batch->count,
                            targets_of(grouping, &groups->table, i, numbers, is_one_group));
        }
        if (share->accumulators[i].needs_order)
            atomic_store(&sink->is_full, true);
    }
}

/* ---- Merging ---- */

static void merge_record(const struct grouping *grouping, const struct grouping_share *share, int64_t *into,
                         const int64_t *from) {
    kept_row *kept = rows_in(grouping, into);
    const kept_row *offered = rows_in(grouping, from);
    const kept_row place = offered[grouping->order_place];
    bool is_better = place > kept[grouping->order_place];
    if (grouping->chooser >= 0) {
        const int at = grouping->state_words[grouping->chooser];
        const int rank = accumulator_rank(&share->accumulators[grouping->chooser], into + at,
                                          accumulator_extreme(from + at));
        if (rank)
            is_better = rank < 0;
        else if (!into[at] && place && kept[grouping->order_place]) /* Of rows that are all NULL, the last. */
            is_better = !is_better;
    }
    for (int i = 0, count = __builtin_popcountll(grouping->slots); is_better && i < count; i++)
        kept[i] = offered[i];
    for (int i = 0; i < grouping->request->aggregate_count; i++)
        accumulator_merge(&share->accumulators[i], into + grouping->state_words[i],
                          from + grouping->state_words[i]);
}

/* Lays the keys of some records out as vectors. */
static void read_keys(const struct grouping_share *share, const int64_t *records, uint32_t count,
                      int key_words, const int64_t **codes) {
    for (int k = 0; k < key_words; k++) {
        int64_t *words = share->room + (size_t)k * VECTOR_ROWS;
        for (uint32_t i = 0; i < count; i++)
            words[i] = records[(size_t)i * share->merged.record_words + k];
        codes[k] = words;
    }
}

static bool merge_records(const struct grouping *grouping, struct grouping_share *share,
                          const int64_t *records, size_t total) {
    const size_t words = share->merged.record_words;
    for (size_t first = 0; first < total; first += VECTOR_ROWS, records += VECTOR_ROWS * words) {
        const uint32_t count = (uint32_t)MIN(VECTOR_ROWS, total - first);
        const int64_t *codes[KEY_TABLE_MAX_KEY_WORDS];
        uint32_t numbers[VECTOR_ROWS];
        uint32_t next = share->merged.count;
        read_keys(share, records, count, (int)share->merged.key_words, codes);
        if (!exec_had_memory(grouping->context, key_table_add(&share->merged, codes, count, numbers)))
            return false;
        for (uint32_t i = 0; !grouping->merged_table && i < count; i++) {
            int64_t *into = key_table_record(&share->merged, numbers[i]);
            if (numbers[i] != next) {
                merge_record(grouping, share, into, records + i * words);
                continue;
            }
            for (size_t k = share->merged.key_words; k < words; k++)
                into[k] = records[i * words + k];
            next++;
        }
    }
    return true;
}

static void count_pairs(struct grouping *grouping, struct grouping_share *share) {
    const int key_count = grouping->request->keys.count;
    for (uint32_t first = 0; first < share->merged.count; first += VECTOR_ROWS) {
        const uint32_t count = MIN(VECTOR_ROWS, share->merged.count - first);
        const int64_t *codes[KEY_TABLE_MAX_KEY_WORDS];
        uint32_t numbers[VECTOR_ROWS];
        struct exec_vector values;
        const int64_t *records = key_table_record(&share->merged, first);
        read_keys(share, records, count, key_count, codes);
        if (!add_keys(grouping, share->tables, codes, key_count, count, numbers))
            return;
        values.type = EXEC_INT;
        for (uint32_t i = 0; i < count; i++)
            values.cells[i] = records[(size_t)i * share->merged.record_words + key_count];
        const int aggregate = grouping->merged_table - 1;
        accumulator_add(
            &share->accumulators[aggregate], &values, count,
            targets_of(grouping, &share->tables->table, aggregate, numbers, are_one_group(numbers, count)));
    }
}

/* The list and the results have room for all groups. */
static void list_groups(struct grouping *grouping, struct grouping_share *share,
                        const struct key_table *table) {
    struct row_list *list = grouping->groups;
    pthread_mutex_lock(&grouping->lock);
    const uint32_t first = list->count;
    list->count += table->count;
    pthread_mutex_unlock(&grouping->lock);
    int place = 0;
    FOR_EACH_SLOT (slot, grouping->slots) {
        for (uint32_t i = 0; i < table->count; i++)
            list->rows[slot].items[first + i] = ~rows_in(grouping, key_table_record(table, i))[place];
        place++;
    }
    for (int k = 0; k < grouping->request->aggregate_count; k++)
        for (uint32_t i = 0; i < table->count; i++)
            exec_column_set(&grouping->request->results->columns[k], first + i,
                            accumulator_result(&share->accumulators[k],
                                               key_table_record(table, i) + grouping->state_words[k]));
}

static void finish_merged(struct grouping *grouping, struct grouping_share *share) {
    if (grouping->merged_table)
        count_pairs(grouping, share);
    else
        list_groups(grouping, share, &share->merged);
    key_table_clear(&share->merged);
}

static void merge_partition(void *context, size_t partition, unsigned thread) {
    struct grouping *grouping = context;
    struct grouping_share *share = &grouping->shares[thread];
    bool ok = exec_goes_on(grouping->context);
    for (unsigned i = 0; i < grouping->threads; i++)
        for (const struct partition_block *block =
                 grouping->shares[i].tables[grouping->merged_table].partitions[partition];
             ok && block; block = block->next)
            ok = merge_records(grouping, share, block->records, block->count);
    if (ok)
        finish_merged(grouping, share);
}

static void deal_share(void *context, size_t share, unsigned thread) {
    (void)thread;
    struct grouping *grouping = context;
    exec_had_memory(
        grouping->context,
        partitioned_table_deal(&grouping->shares[share].tables[grouping->merged_table], &grouping->arena));
}

static uint64_t records_of(const struct grouping *grouping, int table, bool *are_dealt) {
    uint64_t records = 0;
    for (unsigned i = 0; i < grouping->threads; i++) {
        records +=
            grouping->shares[i].tables[table].records_dealt + grouping->shares[i].tables[table].table.count;
        *are_dealt |= grouping->shares[i].tables[table].records_dealt > 0;
    }
    return records;
}

static bool merge_table(struct grouping *grouping, int table) {
    bool are_dealt = false;
    are_dealt |= records_of(grouping, table, &are_dealt) > FEW_RECORDS;
    grouping->merged_table = table;
    for (unsigned i = 0; i < grouping->threads; i++) {
        const struct key_table *like = &grouping->shares[i].tables[table].table;
        key_table_free(&grouping->shares[i].merged);
        key_table_init(&grouping->shares[i].merged, grouping->context->space, (int)like->key_words,
                       (int)(like->record_words - like->key_words));
    }
    if (are_dealt) {
        parallel_for(grouping->threads, deal_share, grouping);
        /* In order, all groups are in the first share, to which the pairs must then be counted. */
        for (size_t i = 0; grouping->base.needs_order && i < PARTITION_COUNT; i++)
            merge_partition(grouping, i, 0);
        if (!grouping->base.needs_order)
            parallel_for(PARTITION_COUNT, merge_partition, grouping);
        return exec_goes_on(grouping->context);
    }
    for (unsigned i = 0; i < grouping->threads; i++) {
        const struct key_table *own = &grouping->shares[i].tables[table].table;
        if (!merge_records(grouping, grouping->shares, own->records.items, own->count))
            return false;
    }
    finish_merged(grouping, grouping->shares);
    return exec_goes_on(grouping->context);
}

static bool resize_results(struct grouping *grouping, size_t count) {
    bool ok = true;
    for (int i = 0; ok && i < grouping->request->aggregate_count; i++)
        ok = exec_column_resize(&grouping->request->results->columns[i], grouping->context->space, count);
    return exec_had_memory(grouping->context, ok);
}

static bool merge_all(struct grouping *grouping) {
    const struct grouping_request *request = grouping->request;
    for (int i = 0; i < request->aggregate_count; i++)
        if (request->aggregates[i].kind == AGGREGATE_COUNT_DISTINCT && !merge_table(grouping, 1 + i))
            return false;
    uint32_t number;
    if (!request->keys.count && !add_keys(grouping, grouping->shares->tables, NULL, 0, 1, &number))
        return false;
    const uint64_t most = records_of(grouping, 0, &(bool){false});
    if (!row_list_reserve(grouping->context, grouping->groups, grouping->slots, most) ||
        !resize_results(grouping, most))
        return false;
    if (grouping->base.needs_order)
        list_groups(grouping, grouping->shares, &grouping->shares->tables->table);
    else if (!merge_table(grouping, 0))
        return false;
    return resize_results(grouping, grouping->groups->count) &&
           (!request->results ||
            row_list_number(grouping->context, grouping->groups, request->results->slot));
}

/* ---- Setting up ---- */

static bool open_share(struct grouping *grouping, struct grouping_share *share) {
    const struct grouping_request *request = grouping->request;
    const int keys = request->keys.count;
    const size_t count = (size_t)request->aggregate_count;
    share->tables = mem_zeroed(count + 1, sizeof *share->tables);
    share->accumulators = mem_zeroed(count + 1, sizeof *share->accumulators);
    share->room = mem_alloc((size_t)(keys + 1) * VECTOR_ROWS * sizeof *share->room);
    if (!share->tables || !share->accumulators || !share->room)
        return false;
    key_table_init(&share->tables->table, grouping->context->space, keys,
                   grouping->state_words[count] - keys);
    bool needs_codes = false;
    for (size_t i = 0; i < count; i++) {
        needs_codes |= request->aggregates[i].kind == AGGREGATE_COUNT_DISTINCT;
        key_table_init(&share->tables[1 + i].table, grouping->context->space, keys + 1, 0);
        share->accumulators[i] = (struct accumulator){.context = grouping->context,
                                                      .aggregate = request->aggregates[i],
                                                      .is_in_order = grouping->base.needs_order,
                                                      .lists = &grouping->arena};
    }
    return needs_codes || group_shortcut_open(&share->shortcut, request->keys);
}

static void close_share(const struct grouping *grouping, struct grouping_share *share) {
    for (int i = 0; i <= grouping->request->aggregate_count; i++) {
        if (share->tables)
            key_table_free(&share->tables[i].table);
        if (share->accumulators)
            accumulator_free(&share->accumulators[i]);
    }
    group_shortcut_close(&share->shortcut);
    key_table_free(&share->merged);
    mem_free(share->tables);
    mem_free(share->accumulators);
    mem_free(share->room);
}

static bool lay_out(struct grouping *grouping) {
    const struct grouping_request *request = grouping->request;
    int *words = grouping->state_words =
        exec_alloc(grouping->context, (size_t)request->aggregate_count + 1, sizeof *words);
    if (!words)
        return false;
    words[0] = request->keys.count + (__builtin_popcountll(grouping->slots) + 1) / 2;
    for (int i = 0; i < request->aggregate_count; i++) {
        words[i + 1] = words[i] + accumulator_words(request->aggregates[i].kind, grouping->base.needs_order);
        if (request->has_bare_columns && aggregate_is_extreme(request->aggregates[i].kind))
            grouping->chooser = i;
    }
    return true;
}

/* count(*) alone needs no row, if the feed knows how many it has. */
static bool feed_rows(struct grouping *grouping, const struct exec_feed *feed) {
    const struct grouping_request *request = grouping->request;
    if (!feed->knows_count || request->keys.count || request->has_bare_columns ||
        request->aggregate_count != 1 || request->aggregates->kind != AGGREGATE_COUNT_ROWS)
        return exec_feed_run(grouping->context, feed, &grouping->base);
    uint32_t number;
    if (!add_keys(grouping, grouping->shares->tables, NULL, 0, 1, &number))
        return false;
    key_table_record(&grouping->shares->tables->table, 0)[grouping->state_words[0]] = (int64_t)feed->count;
    return true;
}

/* Sets *needs_order, and gives no groups, if it must be done again in order. */
static bool group_once(struct exec_context *context, const struct exec_feed *feed,
                       const struct grouping_request *request, struct row_list *groups, bool *needs_order) {
    const uint64_t slots = feed->slots | SLOT_BIT(feed->order_slot);
    struct grouping grouping = {.base = {.take = take, .needs_order = *needs_order},
                                .context = context,
                                .request = request,
                                .slots = slots,
                                .order_place = __builtin_popcountll(slots & (SLOT_BIT(feed->order_slot) - 1)),
                                .chooser = -1,
                                .threads = parallel_threads(),
                                .lock = PTHREAD_MUTEX_INITIALIZER,
                                .groups = groups};
    arena_init(&grouping.arena, context->space);
    grouping.shares = mem_zeroed(grouping.threads, sizeof *grouping.shares);
    bool ok = exec_had_memory(context, grouping.shares) && lay_out(&grouping);
    for (unsigned i = 0; ok && i < grouping.threads; i++)
        ok = exec_had_memory(context, open_share(&grouping, &grouping.shares[i]));
    ok = ok && feed_rows(&grouping, feed);
    *needs_order = atomic_load(&grouping.base.is_full);
    ok = ok && (*needs_order || merge_all(&grouping));
    for (unsigned i = 0; grouping.shares && i < grouping.threads; i++)
        close_share(&grouping, &grouping.shares[i]);
    mem_free(grouping.shares);
    arena_clear(&grouping.arena);
    return ok && exec_goes_on(context);
}

bool grouping_run(struct exec_context *context, const struct exec_feed *feed,
                  const struct grouping_request *request, struct row_list *groups) {
    bool needs_order = false;
    if (request->results && !(request->results->columns = exec_alloc(
                                  context, (size_t)request->aggregate_count, sizeof(struct exec_column))))
        return false;
    return group_once(context, feed, request, groups, &needs_order) &&
           (!needs_order || group_once(context, feed, request, groups, &needs_order));
}
