#include "sql/executor/row_list.h"

#include "sql/executor/evaluate/evaluate.h"

void row_list_free(struct row_list *list) {
    FOR_EACH_SLOT (slot, list->slots)
        vec_free(&list->rows[slot]);
    list->slots = list->rising_slots = list->count = 0;
}

void row_list_replace(struct row_list *list, struct row_list *from) {
    row_list_free(list);
    *list = *from;
    memset(from, 0, sizeof *from);
}

bool row_list_reserve(struct exec_context *context, struct row_list *list, uint64_t slots, size_t count) {
    if (count >= NO_ROW)
        return exec_give_up(context, "it has too many rows");
    list->slots |= slots;
    FOR_EACH_SLOT (slot, slots) {
        list->rows[slot].space = context->space;
        if (!vec_reserve(&list->rows[slot], MAX(count, 1)))
            return exec_out_of_memory(context);
    }
    return true;
}

bool row_list_number(struct exec_context *context, struct row_list *list, int slot) {
    if (!row_list_reserve(context, list, SLOT_BIT(slot), list->count))
        return false;
    for (uint32_t i = 0; i < list->count; i++)
        list->rows[slot].items[i] = i;
    list->rising_slots |= SLOT_BIT(slot);
    return true;
}

bool row_list_choose(struct exec_context *context, struct row_list *list, const struct keyed *positions,
                     size_t count) {
    size_t in_place = 0;
    while (in_place < count && positions[in_place].row == in_place)
        in_place++;
    if (in_place == count) {
        list->count = (uint32_t)count;
        return true;
    }
    struct row_list chosen = {.count = (uint32_t)count};
    const bool ok = row_list_reserve(context, &chosen, list->slots, count);
    FOR_EACH_SLOT (slot, list->slots)
        for (size_t i = 0; chosen.rows[slot].items && i < count; i++)
            chosen.rows[slot].items[i] = list->rows[slot].items[positions[i].row];
    row_list_replace(list, &chosen);
    return ok;
}

void row_list_cut(struct row_list *list, uint64_t skipped, uint64_t count) {
    skipped = MIN(skipped, list->count);
    list->count = (uint32_t)MIN(count, list->count - skipped);
    FOR_EACH_SLOT (slot, skipped ? list->slots : 0)
        memmove(list->rows[slot].items, list->rows[slot].items + skipped, list->count * sizeof(uint32_t));
}

void row_list_read(struct exec_context *context, const struct row_list *list, struct rows range,
                   struct exec_batch *batch) {
    const uint32_t count = range.end - range.first;
    FOR_EACH_SLOT (slot, list->slots & batch->slots)
        memcpy(batch->rows[slot], list->rows[slot].items + range.first, count * sizeof(uint32_t));
    batch->rising_slots = list->rising_slots;
    if (batch->slots & SLOT_BIT(POSITION_SLOT))
        exec_batch_count_up(batch, POSITION_SLOT, range.first, count);
    exec_batch_renew(context, batch, count);
}

static void feed_job(const struct exec_feed *base, struct exec_worker *worker, struct exec_sink *sink) {
    const struct row_list_feed *feed = (const struct row_list_feed *)base;
    struct exec_context *context = worker->context;
    struct exec_batch batch;
    exec_batch_open(context, &batch, base->slots | SLOT_BIT(POSITION_SLOT));
    for (struct rows left = exec_job_rows(worker->job, feed->list->count);
         left.first < left.end && exec_sink_wants_more(context, sink);) {
        const uint32_t end = left.first + MIN(VECTOR_ROWS, left.end - left.first);
        row_list_read(context, feed->list, (struct rows){left.first, end}, &batch);
        left.first = end;
        exec_filter(worker, feed->conditions, &batch, NULL);
        if (batch.count)
            sink->take(sink, worker, &batch);
    }
    exec_batch_close(&batch);
}

struct row_list_feed row_list_feed(const struct row_list *list, exec_expr_list conditions) {
    const struct exec_feed base = {.run_job = feed_job,
                                   .jobs = exec_jobs_for(list->count),
                                   .slots = list->slots,
                                   .order_slot = POSITION_SLOT};
    return (struct row_list_feed){base, list, conditions};
}

struct column_sink {
    struct exec_sink base;
    exec_expr_list exprs;
    struct exec_column *columns;
    size_t rows;
};

static void write_columns(struct exec_sink *base, struct exec_worker *worker, struct exec_batch *batch) {
    const struct column_sink *sink = (const struct column_sink *)base;
    for (int i = 0; i < sink->exprs.count; i++) {
        struct exec_column *column = &sink->columns[i];
        if (sink->exprs.items[i])
            exec_column_write(column, column->cells.count - sink->rows + batch->rows[POSITION_SLOT][0],
                              exec_evaluate(worker, sink->exprs.items[i], batch), batch->count);
    }
}

bool row_list_evaluate(struct exec_context *context, const struct row_list *list, exec_expr_list exprs,
                       struct exec_column *columns) {
    bool has_any = false;
    for (int i = 0; i < exprs.count; i++) {
        has_any |= exprs.items[i] != NULL;
        if (exprs.items[i] &&
            !exec_column_resize(&columns[i], context->space, columns[i].cells.count + list->count))
            return exec_out_of_memory(context);
    }
    const struct row_list_feed feed = row_list_feed(list, (exec_expr_list){0});
    struct column_sink sink = {{.take = write_columns}, exprs, columns, list->count};
    return has_any ? exec_feed_run(context, &feed.base, &sink.base) : exec_goes_on(context);
}
