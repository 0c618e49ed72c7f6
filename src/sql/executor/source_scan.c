#include "sql/executor/source_scan.h"

#include "base/hash.h"
#include "sql/executor/evaluate/evaluate.h"

#define LEAST_INTEGER (CELL_NULL + 1)

/* ---- Terms ---- */

static bool is_slice_column(const struct source_scan *scan, const struct exec_expr *expr, int column) {
    return expr_field(expr) &&
           field_is(expr_field(expr), store_column(scan->scan.relation->store, TABLE_SLICE, column));
}

/* The field whose cells are the expression's values, if a term can be put on one. */
static const struct sql_field *field_for(struct source_scan *scan, const struct exec_expr *expr) {
    if (!scan->scan.relation || scan->scan.term_count >= SCAN_MAX_TERMS)
        return NULL;
    return expr_field(expr) && field_has_cells(expr_field(expr)) ? expr_field(expr) : NULL;
}

/* A slice's ts + dur cannot overflow in a sound store. */
static const struct sql_field *end_field_for(struct source_scan *scan, const struct exec_expr *expr) {
    for (int ts = 0; expr->op == OP_ADD && ts < 2; ts++) {
        struct exec_expr *const *operands = expr->operands.items;
        if (field_for(scan, operands[ts]) && is_slice_column(scan, operands[ts], SLICE_TS) &&
            is_slice_column(scan, operands[!ts], SLICE_DUR)) {
            scan->end_field = *expr_field(operands[ts]);
            scan->end_field.addend = expr_field(operands[!ts])->path[0];
            return &scan->end_field;
        }
    }
    return NULL;
}

static bool add_term(struct source_scan *scan, struct term term) {
    sql_scan_add(&scan->scan, &term);
    return true;
}

bool source_scan_keep_range(struct source_scan *scan, const struct exec_expr *expr, int64_t low,
                            int64_t high) {
    const struct sql_field *field = expr->op == OP_ADD ? end_field_for(scan, expr) : field_for(scan, expr);
    return field && field->type == COLUMN_INT &&
           add_term(scan, term_range(field, MAX(low, LEAST_INTEGER), high));
}

static enum exec_type type_of_field(const struct sql_field *field) {
    return field->type == COLUMN_INT ? EXEC_INT : EXEC_TEXT;
}

static bool add_to_set(struct source_scan *scan, struct term *set, struct exec_value value) {
    return value.type == EXEC_NULL ||
           (value.type == type_of_field(set->field) && value.cell != CELL_NULL &&
            exec_had_memory(scan->context, vec_push(&set->cells, (struct keyed){.key = value.cell})));
}

/* Takes the set over, and adds it if it is whole. */
static bool add_set(struct source_scan *scan, struct term *set, bool is_whole) {
    if (is_whole && keyed_sort(scan->context->space, NULL, set->cells.items, set->cells.count)) {
        const int64_t low = set->cells.count ? set->cells.items[0].key : 1;
        const int64_t high = set->cells.count ? vec_last(&set->cells)->key : 0;
        if (low >= high) {
            vec_free(&set->cells);
            return add_term(scan, term_range(set->field, low, high));
        }
        size_t kept = 1;
        for (size_t i = 1; i < set->cells.count; i++)
            if (set->cells.items[i].key != set->cells.items[kept - 1].key)
                set->cells.items[kept++] = set->cells.items[i];
        set->cells.count = kept;
        return add_term(scan, *set);
    }
    vec_free(&set->cells);
    return false;
}

bool source_scan_keep_values(struct source_scan *scan, const struct exec_expr *expr,
                             const struct exec_vector *values, uint32_t count) {
    struct term set = {.field = field_for(scan, expr), .kind = TERM_SET};
    bool is_whole = set.field;
    for (uint32_t i = 0; is_whole && i < count; i++)
        is_whole = add_to_set(scan, &set, vector_get(values, i));
    return add_set(scan, &set, is_whole);
}

/* A term searches its set for each row, which pays only if the set is small or leads straight to the rows. */
static bool take_choices(struct source_scan *scan, const struct exec_expr *in) {
    enum {
        FEW_CHOICES = 16,
        ROWS_FOR_A_CHOICE = 256
    };
    struct term set = {.field = field_for(scan, in->operands.items[0]), .kind = TERM_SET};
    bool is_whole = set.field && in->codes.count <= FEW_CHOICES + scan->table_rows / ROWS_FOR_A_CHOICE;
    for (uint32_t i = 0; is_whole && i < in->codes.count; i++)
        is_whole = add_to_set(scan, &set, pool_decode(scan->context->pool, *key_table_record(&in->codes, i)));
    return add_set(scan, &set, is_whole);
}

/* LIKE stays a condition too, since a pragma can make it mind case. */
static bool take_pattern(struct source_scan *scan, const struct exec_expr *call) {
    const struct text name = text_of(call->spelling.before);
    const bool is_glob = names_equal(name, TEXT("glob("));
    if ((!is_glob && !names_equal(name, TEXT("like("))) || call->operands.count != 2)
        return false;
    const struct exec_expr *pattern = call->operands.items[0];
    const struct sql_field *field = field_for(scan, call->operands.items[1]);
    if (!field || field->type != COLUMN_TEXT || pattern->op != OP_CONSTANT ||
        pattern->constant.type != EXEC_TEXT)
        return false;
    const struct value text = {.type = VALUE_TEXT,
                               .text = pool_text(scan->context->pool, pattern->constant.cell)};
    add_term(scan, (struct term){.field = field,
                                 .kind = TERM_PATTERN,
                                 .comparison = is_glob ? COMPARE_GLOB : COMPARE_LIKE,
                                 .value = text});
    return is_glob || !scan->context->connection->saw_like_pragma;
}

static bool take_comparison(struct source_scan *scan, const struct exec_expr *comparison, bool negates) {
    const enum exec_op op = comparison->op;
    const bool is_upper = comparison->operands.items[1]->op == OP_CONSTANT;
    const struct exec_expr *subject = comparison->operands.items[!is_upper];
    const struct exec_expr *constant = comparison->operands.items[is_upper];
    const struct exec_value value = constant->constant;
    if (constant->op != OP_CONSTANT)
        return false;
    if (op == OP_LESS || op == OP_AT_MOST) {
        int64_t limit;
        if (negates)
            return false;
        if (!exec_integer_limit(value, is_upper, op == OP_LESS, &limit))
            return source_scan_keep_range(scan, subject, 1, 0);
        return source_scan_keep_range(scan, subject, is_upper ? LEAST_INTEGER : limit,
                                      is_upper ? limit : INT64_MAX);
    }
    const struct sql_field *field = field_for(scan, subject);
    if (field && op == OP_IS && value.type == EXEC_NULL)
        return add_term(
            scan, term_range(field, negates ? LEAST_INTEGER : CELL_NULL, negates ? INT64_MAX : CELL_NULL));
    if (!field || negates || value.type != type_of_field(field) || value.cell == CELL_NULL)
        return false;
    struct term term = term_range(field, value.cell, value.cell);
    term.kind = op == OP_UNEQUAL ? TERM_UNEQUAL : TERM_RANGE;
    return add_term(scan, term);
}

/* Returns whether a term now stands for the condition. */
static bool take_condition(struct source_scan *scan, const struct exec_expr *condition) {
    const bool negates = condition->op == OP_NOT;
    const struct exec_expr *inside = negates ? condition->operands.items[0] : condition;
    if (inside->op >= OP_EQUAL && inside->op <= OP_IS)
        return take_comparison(scan, inside, negates);
    if (condition->op == OP_TRUTH && condition->operands.items[0]->op == OP_CALL)
        return take_pattern(scan, condition->operands.items[0]);
    return condition->op == OP_IN && take_choices(scan, condition);
}

/* ---- The feed ---- */

static bool next_batch(const struct source_scan *scan, struct rows *left, struct exec_batch *batch) {
    const int slot = scan->source->slot;
    uint32_t count = MIN(VECTOR_ROWS, left->end - left->first);
    if (scan->scan.relation) {
        struct sql_batch found;
        if (!sql_scan_gather(&scan->scan, left, false, VECTOR_ROWS, &found))
            return false;
        sql_scan_filter(&scan->scan, &found);
        count = found.count;
        memcpy(batch->rows[slot], found.rows, count * sizeof *found.rows);
    } else if (count) {
        exec_batch_count_up(batch, slot, left->first, count);
        left->first += count;
    } else {
        return false;
    }
    batch->rising_slots = SLOT_BIT(slot);
    exec_batch_renew(scan->context, batch, count);
    return true;
}

static void run_job(const struct exec_feed *feed, struct exec_worker *worker, struct exec_sink *sink) {
    const struct source_scan *scan = (const struct source_scan *)feed;
    struct rows left = exec_job_rows(worker->job, scan->table_rows);
    struct exec_batch batch;
    exec_batch_open(scan->context, &batch, feed->slots);
    while (exec_sink_wants_more(scan->context, sink) && next_batch(scan, &left, &batch)) {
        exec_filter(worker, (exec_expr_list){scan->untaken.items, (int)scan->untaken.count}, &batch, NULL);
        if (batch.count)
            sink->take(sink, worker, &batch);
    }
    exec_batch_close(&batch);
}

void source_scan_open(struct source_scan *scan, struct exec_context *context,
                      const struct exec_source *source, exec_expr_list conditions) {
    *scan = (struct source_scan){.base = {.run_job = run_job,
                                          .jobs = exec_jobs_for(source_rows(source)),
                                          .slots = SLOT_BIT(source->slot),
                                          .order_slot = source->slot},
                                 .context = context,
                                 .source = source,
                                 .scan.relation = source->relation,
                                 .table_rows = source_rows(source)};
    for (int i = 0; i < conditions.count; i++) {
        const struct exec_expr *condition = conditions.items[i];
        if (condition->op == OP_CONSTANT && condition->constant.cell != true)
            scan->base.jobs = 0;
        else if (condition->op != OP_CONSTANT && !take_condition(scan, condition))
            exec_had_memory(context, vec_push(&scan->untaken, conditions.items[i]));
    }
}

bool source_scan_start(struct source_scan *scan) {
    struct exec_context *context = scan->context;
    pthread_mutex_lock(&context->lock);
    const bool ok = !scan->scan.relation || sql_scan_start(&scan->scan, NO_ROW) == SQLITE_OK;
    pthread_mutex_unlock(&context->lock);
    scan->candidates = !scan->base.jobs      ? 0
                       : scan->scan.relation ? scan->scan.candidate_rows
                                             : scan->table_rows;
    scan->base.is_small = scan->candidates <= FEED_JOB_ROWS;
    scan->base.knows_count = !scan->untaken.count && sql_scan_is_decided(&scan->scan);
    scan->base.count = scan->candidates;
    return exec_goes_on(context) && exec_had_memory(context, ok);
}

void source_scan_close(struct source_scan *scan) {
    sql_scan_free(&scan->scan);
    vec_free(&scan->untaken);
}

/* One row from each of equal stretches of the candidates, placed so that no period in the trace can fool
 * it. */
void source_scan_sample(const struct source_scan *scan, uint32_t most, struct exec_batch *batch) {
    const uint32_t count = (uint32_t)MIN(most, scan->candidates);
    const struct rows whole = {0, scan->table_rows};
    const struct rows *range = scan->scan.relation ? scan->scan.candidates.items : &whole;
    uint64_t passed = 0;
    for (uint32_t i = 0; i < count; i++) {
        const uint64_t place = scan->candidates * i / count + hash_pair(i, 0) % (scan->candidates / count);
        for (; range != &whole && place - passed >= range->end - range->first; range++)
            passed += range->end - range->first;
        batch->rows[scan->source->slot][i] = range->first + (uint32_t)(place - passed);
    }
    exec_batch_renew(scan->context, batch, count);
}
