#include "sql/executor/collect.h"

#include "base/parallel.h"
#include "sql/executor/evaluate/evaluate.h"

#define MOST_IN_HEAP (1U << 16)

struct collector_share {
    struct row_list list;
    VEC(struct exec_value) best; /* A heap of the best first keys so far, with the worst of them on top. */
};

struct collector {
    struct exec_sink base;
    struct collect_options options;
    uint64_t slots, rising_slots;
    struct collector_share *shares; /* For each thread. */
    struct collected_job {
        unsigned thread;
        uint32_t count;
        uint64_t unordered_slots;
    } * jobs;
};

static inline int order_of(const struct exec_pool *pool, const struct exec_sort_key *key, struct exec_value a,
                           struct exec_value b) {
    return exec_sort_order(key, a, b, pool_order(pool, a, b));
}

static void replace_worst(const struct exec_pool *pool, const struct exec_sort_key *key,
                          struct exec_value *heap, size_t count, size_t at, struct exec_value value) {
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && order_of(pool, key, heap[child + 1], heap[child]) > 0;
        if (order_of(pool, key, heap[child], value) <= 0)
            break;
        heap[at] = heap[child];
    }
    heap[at] = value;
}

/* Drops the rows that come after as many others as are needed. */
static void keep_best(struct collector *collector, struct exec_worker *worker, struct exec_batch *batch) {
    const struct exec_pool *pool = worker->context->pool;
    const struct exec_sort_key *key = collector->options.first_key;
    const size_t needed = collector->options.needed;
    const struct exec_vector *values = exec_evaluate(worker, key->expr, batch);
    struct collector_share *share = &collector->shares[worker->thread];
    if (!exec_had_memory(worker->context, vec_reserve(&share->best, needed)))
        return;
    struct exec_value *heap = share->best.items;
    uint32_t chosen[VECTOR_ROWS];
    uint32_t count = 0;
    for (uint32_t i = 0; i < batch->count; i++) {
        const struct exec_value value = vector_get(values, i);
        const int order = share->best.count < needed ? 0 : order_of(pool, key, value, *heap);
        if (order > 0)
            continue;
        chosen[count++] = i;
        if (order < 0)
            replace_worst(pool, key, heap, needed, 0, value);
        if (share->best.count == needed)
            continue;
        heap[share->best.count++] = value;
        for (size_t at = share->best.count == needed ? needed / 2 : 0; at--;)
            replace_worst(pool, key, heap, needed, at, heap[at]);
    }
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i++) {
        chosen[kept] = chosen[i];
        kept += share->best.count < needed || order_of(pool, key, vector_get(values, chosen[i]), *heap) <= 0;
    }
    exec_batch_take(worker->context, batch, batch, chosen, kept);
}

static void take(struct exec_sink *sink, struct exec_worker *worker, struct exec_batch *batch) {
    struct collector *collector = (struct collector *)sink;
    const struct collect_options *options = &collector->options;
    struct row_list *list = &collector->shares[worker->thread].list;
    if (options->first_key)
        keep_best(collector, worker, batch);
    if (!row_list_reserve(worker->context, list, collector->slots, (size_t)list->count + batch->count))
        return;
    FOR_EACH_SLOT (slot, collector->slots)
        memcpy(list->rows[slot].items + list->count, batch->rows[slot], batch->count * sizeof(uint32_t));
    list->count += batch->count;
    struct collected_job *job = &collector->jobs[worker->job];
    *job = (struct collected_job){worker->thread, job->count + batch->count,
                                  job->unordered_slots | ~batch->rising_slots};
    if (options->needed && !options->first_key && list->count >= options->needed)
        atomic_store(&sink->is_full, true);
    if (options->most && list->count > options->most)
        exec_give_up(worker->context, "it has so many rows that they are better printed as they are found");
}

static bool join_shares(struct exec_context *context, struct collector *collector, size_t jobs,
                        struct row_list *list) {
    size_t total = 0;
    for (size_t job = 0; job < jobs; job++) {
        total += collector->jobs[job].count;
        collector->rising_slots &= ~collector->jobs[job].unordered_slots;
    }
    const bool is_in_one = total == collector->shares[0].list.count;
    if (is_in_one)
        row_list_replace(list, &collector->shares[0].list);
    if (!row_list_reserve(context, list, collector->slots, total))
        return false;
    uint32_t taken[PARALLEL_MAX_THREADS] = {0};
    for (const struct collected_job *job = collector->jobs; !is_in_one && job < collector->jobs + jobs;
         job++) {
        FOR_EACH_SLOT (slot, job->count ? collector->slots : 0)
            memcpy(list->rows[slot].items + list->count,
                   collector->shares[job->thread].list.rows[slot].items + taken[job->thread],
                   job->count * sizeof(uint32_t));
        taken[job->thread] += job->count;
        list->count += job->count;
    }
    list->rising_slots = collector->rising_slots;
    return true;
}

bool collect_rows(struct exec_context *context, const struct exec_feed *feed, struct collect_options options,
                  struct row_list *list) {
    if (options.first_key && (!options.needed || options.needed > MOST_IN_HEAP))
        options = (struct collect_options){.most = options.most};
    const unsigned threads = parallel_threads();
    struct collector collector = {.base = {.take = take, .needs_order = options.needed && !options.first_key},
                                  .options = options,
                                  .slots = feed->slots,
                                  .rising_slots = feed->slots & SLOT_BIT(feed->order_slot),
                                  .shares = mem_zeroed(threads, sizeof *collector.shares),
                                  .jobs = mem_zeroed(feed->jobs + 1, sizeof *collector.jobs)};
    const bool ok = exec_had_memory(context, collector.shares && collector.jobs) &&
                    exec_feed_run(context, feed, &collector.base) &&
                    join_shares(context, &collector, feed->jobs, list);
    for (unsigned i = 0; collector.shares && i < threads; i++) {
        row_list_free(&collector.shares[i].list);
        vec_free(&collector.shares[i].best);
    }
    mem_free(collector.shares);
    mem_free(collector.jobs);
    return ok;
}
