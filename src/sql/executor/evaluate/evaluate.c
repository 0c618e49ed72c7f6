#include "sql/executor/evaluate/evaluate.h"

#include "sql/executor/evaluate/arguments.h"
#include "sql/executor/evaluate/fields.h"
#include "sql/executor/evaluate/memo.h"
#include "sql/executor/evaluate/operators.h"

#define STAMP_OF_CONSTANT UINT64_MAX

/* What is returned after giving up. */
static const struct exec_vector zeros = {.type = EXEC_INT};

static struct row_choice rows_of(const struct exec_batch *batch, const struct exec_source *source) {
    return (struct row_choice){batch->rows[source->slot], batch->count,
                               batch->rising_slots & SLOT_BIT(source->slot)};
}

static void read_column(struct exec_context *context, const struct exec_expr *expr,
                        const struct exec_batch *batch, struct exec_vector *out) {
    const struct exec_source *source = expr->source;
    if (source->relation && batch->count && (batch->uniform_slots & SLOT_BIT(source->slot))) {
        fields_read(context, expr_field(expr), (struct row_choice){batch->rows[source->slot], 1, false}, out);
        vector_fill(out, batch->count, vector_get(out, 0));
    } else if (source->relation)
        fields_read(context, expr_field(expr), rows_of(batch, source), out);
    else
        exec_column_read(&(source == batch->own_source ? batch->own_columns : source->columns)[expr->column],
                         batch->rows[source->slot], batch->count, out);
}

/* ---- Operands that only some rows need ---- */

/* The values for the chosen rows, one after another. A costly operand is kept from the others. */
static const struct exec_vector *evaluate_some(struct exec_worker *worker, struct exec_expr *expr,
                                               const struct exec_batch *batch, const uint32_t *chosen,
                                               uint32_t count) {
    struct exec_worker *inner = count ? exec_worker_inner(worker) : NULL;
    const struct exec_vector *values = &zeros;
    struct exec_batch some = {0};
    if (inner && exec_batch_open(worker->context, &some, expr->slots)) {
        exec_batch_take(worker->context, &some, batch, chosen, count);
        values = exec_evaluate(inner, expr, &some);
    }
    exec_batch_close(&some);
    return values;
}

/* Sets the rows of `out` whose cell in `selector` is `cell`; or with `inverts`, the others. */
static void set_some(struct exec_worker *worker, struct exec_expr *expr, const struct exec_batch *batch,
                     const int64_t *selector, int64_t cell, bool inverts, struct exec_vector *out) {
    uint32_t chosen[VECTOR_ROWS];
    uint32_t count = 0;
    for (uint32_t i = 0; i < batch->count; i++) {
        chosen[count] = i;
        count += (selector[i] == cell) != inverts;
    }
    const struct exec_vector *values = evaluate_some(worker, expr, batch, chosen, count);
    for (uint32_t i = 0; i < count; i++)
        vector_set(out, chosen[i], vector_get(values, i));
}

/* Takes `matched` in the rows whose cell in `selector` is `cell`, and `other` in the rest. */
static void choose(struct exec_worker *worker, const struct exec_batch *batch, const int64_t *selector,
                   int64_t cell, struct exec_expr *matched, struct exec_expr *other,
                   struct exec_vector *out) {
    const struct exec_vector *a = matched->is_costly ? NULL : exec_evaluate(worker, matched, batch);
    const struct exec_vector *b = other->is_costly ? NULL : exec_evaluate(worker, other, batch);
    if (a && b && a->type != EXEC_MIXED && b->type != EXEC_MIXED &&
        (a->type == b->type || expr_is_null(matched) || expr_is_null(other))) {
        for (uint32_t i = 0; i < batch->count; i++) {
            const int64_t mask = -(int64_t)(selector[i] == cell);
            out->cells[i] = (a->cells[i] & mask) | (b->cells[i] & ~mask);
        }
        out->type = expr_is_null(matched) ? b->type : a->type;
        return;
    }
    for (uint32_t i = 0; i < batch->count; i++) {
        const struct exec_vector *values = selector[i] == cell ? a : b;
        if (values)
            vector_set(out, i, vector_get(values, i));
    }
    if (!a)
        set_some(worker, matched, batch, selector, cell, false, out);
    if (!b)
        set_some(worker, other, batch, selector, cell, true, out);
    vector_settle(out, batch->count);
}

static void test_nulls(const struct exec_vector *values, uint32_t count, int64_t *restrict are_null) {
    for (uint32_t i = 0; i < count; i++)
        are_null[i] = vector_get(values, i).type == EXEC_NULL;
}

static __attribute__((noinline)) void coalesce(struct exec_worker *worker, const struct exec_expr *expr,
                                               const struct exec_batch *batch,
                                               const struct exec_vector *first, struct exec_vector *out) {
    int64_t are_null[VECTOR_ROWS] = {0};
    test_nulls(first, batch->count, are_null);
    if (!expr->operands.items[0]->is_costly) {
        choose(worker, batch, are_null, true, expr->operands.items[1], expr->operands.items[0], out);
        return;
    }
    for (uint32_t i = 0; i < batch->count; i++)
        vector_set(out, i, vector_get(first, i));
    set_some(worker, expr->operands.items[1], batch, are_null, true, false, out);
    vector_settle(out, batch->count);
}

static void combine(struct exec_worker *worker, const struct exec_expr *expr, const struct exec_batch *batch,
                    const struct exec_vector *left, struct exec_vector *out) {
    const int64_t decisive = expr->op == OP_OR;
    struct exec_expr *second = expr->operands.items[1];
    const struct exec_vector *right = second->is_costly ? out : exec_evaluate(worker, second, batch);
    if (second->is_costly)
        set_some(worker, second, batch, left->cells, decisive, true, out);
    for (uint32_t i = 0; i < batch->count; i++)
        out->cells[i] = operators_combine(left->cells[i], right->cells[i], decisive);
}

static __attribute__((noinline)) void find_in_choices(struct exec_context *context,
                                                      const struct exec_expr *expr,
                                                      const struct exec_vector *subject, uint32_t count,
                                                      int64_t *out) {
    int64_t room[VECTOR_ROWS];
    uint32_t numbers[VECTOR_ROWS];
    const int64_t *codes = pool_encode(context->pool, subject, count, room);
    const int64_t if_absent = expr->has_null_choice ? CELL_NULL : 0;
    const int64_t if_null = expr->codes.count ? CELL_NULL : 0;
    key_table_find(&expr->codes, &codes, count, numbers);
    for (uint32_t i = 0; i < count; i++)
        out[i] = codes[i] == CELL_NULL ? if_null : numbers[i] != NO_ROW ? 1 : if_absent;
}

/* ---- The tree ---- */

static void compute_from_all(struct exec_worker *worker, struct exec_expr *expr,
                             const struct exec_batch *batch, struct exec_register *kept) {
    const struct exec_vector *operands[EXEC_MAX_OPERANDS] = {&zeros};
    for (int i = 0; i < expr->operands.count; i++)
        operands[i] = exec_evaluate(worker, expr->operands.items[i], batch);
    const enum exec_op op = expr->op;
    if (operands[1] && ((op >= OP_EQUAL && op <= OP_IS) || op == OP_LEAST || op == OP_GREATEST))
        operators_compare(worker->context->pool, op, operands[0], operands[1], batch->count, &kept->vector);
    else if (op > OP_TRUTH || !operators_compute(op, operands[0], operands[1], batch->count, &kept->vector))
        memo_recall(worker, expr, batch, operands, kept);
}

static void compute(struct exec_worker *worker, struct exec_expr *expr, const struct exec_batch *batch,
                    const struct exec_vector *first, struct exec_register *kept) {
    struct exec_expr *const *operands = expr->operands.items;
    struct exec_vector *out = &kept->vector;
    out->type = EXEC_INT;
    if (expr->op == OP_IS && expr_is_null(operands[1])) {
        test_nulls(first, batch->count, out->cells);
        return;
    }
    switch (expr->op) {
    case OP_COLUMN:
        read_column(worker->context, expr, batch, out);
        break;
    case OP_NOT:
        for (uint32_t i = 0; i < batch->count; i++)
            out->cells[i] = first->cells[i] == CELL_NULL ? CELL_NULL : !first->cells[i];
        break;
    case OP_AND:
    case OP_OR:
        combine(worker, expr, batch, first, out);
        break;
    case OP_IN:
        find_in_choices(worker->context, expr, first, batch->count, out->cells);
        break;
    case OP_IF:
        choose(worker, batch, first->cells, true, operands[1], operands[2], out);
        break;
    case OP_COALESCE:
        coalesce(worker, expr, batch, first, out);
        break;
    case OP_EXTRACT_ARG:
        arguments_extract(worker->context, expr, first, batch->count, out);
        break;
    default:
        compute_from_all(worker, expr, batch, kept);
    }
}

static bool leaves_as_it_is(enum exec_op op, const struct exec_vector *operand, uint32_t count) {
    if (op == OP_AS_NUMBER)
        return vector_is_numeric(operand, count);
    return op == OP_SAME || (op == OP_AS_TEXT && operand->type == EXEC_TEXT) ||
           (op == OP_TO_INT && operand->type == EXEC_INT);
}

const struct exec_vector *exec_evaluate(struct exec_worker *worker, struct exec_expr *expr,
                                        const struct exec_batch *batch) {
    struct exec_register *kept = exec_worker_register(worker, expr);
    if (!kept)
        return &zeros;
    struct exec_vector *out = &kept->vector;
    const uint64_t stamp = expr->op == OP_CONSTANT ? STAMP_OF_CONSTANT : batch->stamp;
    if (out->stamp == stamp)
        return out;
    if (expr->op == OP_CONSTANT) {
        vector_fill(out, VECTOR_ROWS, expr->constant);
    } else {
        const struct exec_vector *first =
            expr->operands.count ? exec_evaluate(worker, expr->operands.items[0], batch) : &zeros;
        if (leaves_as_it_is(expr->op, first, batch->count))
            return first;
        compute(worker, expr, batch, first, kept);
    }
    out->stamp = stamp;
    return out;
}

void exec_evaluate_codes(struct exec_worker *worker, exec_expr_list exprs, const struct exec_batch *batch,
                         int64_t *room, const int64_t **codes) {
    for (int i = 0; i < exprs.count; i++)
        codes[i] = pool_encode(worker->context->pool, exec_evaluate(worker, exprs.items[i], batch),
                               batch->count, room + (size_t)i * VECTOR_ROWS);
}

/* ---- Filters ---- */

static __attribute__((noinline)) void keep_where(struct exec_context *context, struct exec_batch *batch,
                                                 uint32_t *tags, const int64_t *cells, int64_t cell,
                                                 bool inverts) {
    uint32_t chosen[VECTOR_ROWS];
    uint32_t count = 0;
    for (uint32_t i = 0; i < batch->count; i++) {
        chosen[count] = i;
        count += (cells[i] == cell) != inverts;
    }
    if (count == batch->count)
        return;
    for (uint32_t i = 0; tags && i < count; i++)
        tags[i] = tags[chosen[i]];
    exec_batch_take(context, batch, batch, chosen, count);
}

void exec_filter(struct exec_worker *worker, exec_expr_list conditions, struct exec_batch *batch,
                 uint32_t *tags) {
    for (int i = 0; i < conditions.count && batch->count; i++)
        keep_where(worker->context, batch, tags, exec_evaluate(worker, conditions.items[i], batch)->cells,
                   true, false);
}

void exec_filter_members(struct exec_context *context, const struct exec_source *source,
                         struct exec_batch *batch, uint32_t *tags) {
    const struct relation *relation = source->relation;
    struct exec_vector values;
    if (relation && relation->required.steps) {
        fields_read(context, &relation->required, rows_of(batch, source), &values);
        keep_where(context, batch, tags, values.cells, CELL_NULL, true);
    }
    if (relation && relation->selector.steps) {
        fields_read(context, &relation->selector, rows_of(batch, source), &values);
        keep_where(context, batch, tags, values.cells, relation->entry->view.selected_cell, false);
    }
}
