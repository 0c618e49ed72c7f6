#include "sql/executor/join/estimate.h"

#include "sql/executor/evaluate/evaluate.h"
#include "sql/executor/source_scan.h"

#define SAMPLE_ROWS 512
#define FEW_SAMPLED_ROWS 16
#define SUBQUERY_PASS_SHARE 0.5

void estimate_source(struct exec_worker *worker, const struct exec_source *source, exec_expr_list conditions,
                     struct source_estimate *estimate) {
    struct exec_context *context = worker->context;
    struct exec_batch *sample = &estimate->sample;
    struct source_scan scan;
    *estimate = (struct source_estimate){0};
    source_scan_open(&scan, context, source, conditions);
    if (source_scan_start(&scan) && exec_batch_open(context, sample, SLOT_BIT(source->slot))) {
        source_scan_sample(&scan, SAMPLE_ROWS, sample);
        const uint32_t sampled = sample->count;
        estimate->rows = estimate->scanned = (double)scan.candidates;
        exec_filter_members(context, source, sample, NULL);
        for (int i = 0; i < conditions.count; i++) {
            if (conditions.items[i]->has_subquery && conditions.items[i]->op != OP_IN)
                estimate->rows *= SUBQUERY_PASS_SHARE;
            else
                exec_filter(worker, (exec_expr_list){&conditions.items[i], 1}, sample, NULL);
        }
        estimate->rows *= MAX(sample->count, 0.5) / MAX(sampled, 1);
        /* Keys are better judged on rows that fail than on next to none. */
        if (sample->count < FEW_SAMPLED_ROWS && sampled < scan.candidates)
            source_scan_sample(&scan, SAMPLE_ROWS, sample);
    }
    source_scan_close(&scan);
}

void estimate_free(struct source_estimate *estimate) {
    exec_batch_close(&estimate->sample);
    vec_free(&estimate->keys);
}

static double measure_chance(struct exec_worker *worker, const struct exec_batch *sample,
                             struct exec_expr *key) {
    int64_t room[VECTOR_ROWS];
    struct keyed items[SAMPLE_ROWS];
    const int64_t *codes;
    const uint32_t count = sample->count;
    if (count < 2 || key->is_costly)
        return 0;
    exec_evaluate_codes(worker, (exec_expr_list){&key, 1}, sample, room, &codes);
    for (uint32_t i = 0; i < count; i++)
        items[i] = (struct keyed){codes[i], i};
    exec_had_memory(worker->context, keyed_sort(NULL, NULL, items, count));
    double pairs = 0;
    for (uint32_t i = 1, equal = 0; i < count; i++) {
        equal = items[i].key == items[i - 1].key && items[i].key != CELL_NULL ? equal + 1 : 0;
        pairs += equal;
    }
    return pairs / (count * (count - 1.0) / 2);
}

double estimate_equal_chance(struct exec_worker *worker, struct source_estimate *estimate,
                             struct exec_expr *key) {
    for (size_t i = 0; i < estimate->keys.count; i++)
        if (estimate->keys.items[i].expr == key)
            return estimate->keys.items[i].chance;
    const struct estimated_key measured = {key, measure_chance(worker, &estimate->sample, key)};
    exec_had_memory(worker->context, vec_push(&estimate->keys, measured));
    return measured.chance;
}
