#include "sql/executor/evaluate/memo.h"

#include "sql/executor/evaluate/callout.h"

#define MOST_REMEMBERED (1U << 17)
#define TYPE_BITS 3
/* After a table has filled with hardly a repeat, so many batches go without one. */
#define BATCHES_UNREMEMBERED 2048

/* The words of a record after its key. */
enum {
    RESULT_TYPE,
    RESULT_CELL,
    RESULT_WORDS
};

static void work_out(struct exec_worker *worker, struct exec_expr *expr, const struct exec_batch *batch,
                     const struct exec_vector *const *operands, const uint32_t *chosen, uint32_t count,
                     struct exec_vector *out) {
    if (expr->answer)
        expr->answer(worker, expr, batch, chosen, count, out);
    else
        callout_compute(worker->context, expr, operands, chosen, count, out);
}

/* The key is the cell of each operand that is no constant. If that is one vector of texts or of integers, it
 * has a table to itself. Otherwise a word with the types follows. */
static struct exec_memo *choose_key(struct exec_context *context, const struct exec_expr *expr,
                                    const struct exec_vector *const *operands, uint32_t count, int64_t *types,
                                    const int64_t **keys, struct exec_register *kept) {
    const struct exec_vector *varying[EXEC_MAX_OPERANDS];
    int words = 0;
    for (int k = 0; k < expr->operands.count; k++) {
        if (expr->operands.items[k]->op != OP_CONSTANT) {
            varying[words] = operands[k];
            keys[words++] = operands[k]->cells;
        }
    }
    struct exec_memo *memo = &kept->of_any;
    if (words == 1 && (varying[0]->type == EXEC_TEXT || varying[0]->type == EXEC_INT)) {
        memo = varying[0]->type == EXEC_TEXT ? &kept->of_texts : &kept->of_integers;
    } else {
        memset(types, 0, count * sizeof *types);
        for (int k = 0; k < words; k++)
            for (uint32_t i = 0; i < count; i++)
                types[i] = types[i] << TYPE_BITS | vector_get(varying[k], i).type;
        keys[words++] = types;
    }
    if (!memo->table.key_words)
        key_table_init(&memo->table, context->space, words, RESULT_WORDS);
    return memo;
}

static void read_results(const struct exec_memo *memo, const uint32_t *numbers, uint32_t count,
                         struct exec_vector *out) {
    const int64_t *results = memo->table.records.items + memo->table.key_words;
    const size_t stride = memo->table.record_words;
    out->type = exec_type_of_bits(memo->types_seen);
    for (uint32_t i = 0; i < count; i++)
        out->cells[i] = results[numbers[i] * stride + RESULT_CELL];
    if (out->type != EXEC_MIXED)
        return;
    for (uint32_t i = 0; i < count; i++)
        out->types[i] = (uint8_t)results[numbers[i] * stride + RESULT_TYPE];
    vector_settle(out, count);
}

void memo_recall(struct exec_worker *worker, struct exec_expr *expr, const struct exec_batch *batch,
                 const struct exec_vector *const *operands, struct exec_register *kept) {
    struct exec_vector *out = &kept->vector;
    int64_t types[VECTOR_ROWS];
    const int64_t *keys[EXEC_MAX_OPERANDS + 1];
    uint32_t numbers[VECTOR_ROWS];
    uint32_t chosen[VECTOR_ROWS];
    struct exec_memo *memo = choose_key(worker->context, expr, operands, batch->count, types, keys, kept);
    struct key_table *known = &memo->table;
    /* The texts of a trace are few enough to keep them all, and other operands may never repeat. */
    if (known->count > MOST_REMEMBERED + (memo == &kept->of_texts ? worker->context->pool->first_id : 0)) {
        memo->pause = memo->rows < known->count + known->count / 8 ? BATCHES_UNREMEMBERED : 0;
        memo->rows = 0;
        key_table_clear(known);
    }
    if (memo->pause) {
        memo->pause--;
        for (uint32_t i = 0; i < batch->count; i++)
            chosen[i] = i;
        work_out(worker, expr, batch, operands, chosen, batch->count, out);
        return;
    }
    const uint32_t first_new = known->count;
    memo->rows += batch->count;
    if (!exec_had_memory(worker->context, key_table_add(known, keys, batch->count, numbers))) {
        vector_fill(out, batch->count, EXEC_NO_VALUE);
        return;
    }
    uint32_t new_count = 0;
    for (uint32_t i = 0; first_new + new_count < known->count; i++)
        if (numbers[i] == first_new + new_count)
            chosen[new_count++] = i;
    if (new_count)
        work_out(worker, expr, batch, operands, chosen, new_count, out);
    for (uint32_t i = 0; i < new_count; i++) {
        const struct exec_value value = vector_get(out, i);
        int64_t *result = key_table_record(known, first_new + i) + known->key_words;
        result[RESULT_TYPE] = value.type;
        result[RESULT_CELL] = value.cell;
        memo->types_seen |= exec_type_bits(value);
    }
    read_results(memo, numbers, batch->count, out);
}
