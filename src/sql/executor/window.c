#include "sql/executor/window.h"

#include "sql/executor/group/sum.h"
#include "sql/executor/sort.h"

#define EXACT_SUM_LIMIT 0x1p53

/* One function on one partition. Peers are rows that tie in the window's order. */
struct window_pass {
    struct exec_context *context;
    const struct exec_window_function *function;
    const uint16_t *differences;
    struct exec_column operands[2]; /* The function's, and its fallback. */
    struct exec_column *results;
    struct rows partition, peers;
    int64_t peer_groups; /* So far, with the current one. */

    /* The rows that an aggregate has taken in, and not yet dropped: */
    struct rows taken;
    int64_t count;
    struct ordered_sum sum;
    double magnitude;
    VEC(uint32_t)
    leaders; /* Those that are or may become the min or max, from first_leader on, the best first. */
    size_t first_leader;
};

static struct rows frame_of(const struct window_pass *pass, uint32_t row) {
    const struct ast_frame frame = pass->function->frame;
    int64_t first = frame.has_peers && !frame.first ? pass->peers.first : row + frame.first;
    int64_t end = frame.has_peers && !frame.last ? pass->peers.end : row + frame.last + 1;
    first = MIN(MAX(first, pass->partition.first), pass->partition.end);
    end = MIN(MAX(end, first), pass->partition.end);
    return (struct rows){(uint32_t)first, (uint32_t)end};
}

/* ---- Aggregates over a frame ---- */

static void take_leader(struct window_pass *pass, uint32_t row, struct exec_value value) {
    const int sign = pass->function->aggregate.kind == AGGREGATE_MIN ? 1 : -1;
    const bool slides = pass->function->frame.first != -AST_UNBOUNDED;
    for (; pass->leaders.count > pass->first_leader; pass->leaders.count--) {
        const struct exec_value last = exec_column_get(pass->operands, *vec_last(&pass->leaders));
        const int order = sign * pool_order(pass->context->pool, value, last);
        if (!order && last.type != value.type)
            exec_give_up(pass->context, "a window has both 1 and 1.0");
        if (order >= 0 && !slides)
            return;
        if (order > 0)
            break;
    }
    exec_had_memory(pass->context, vec_push(&pass->leaders, row));
}

static void take_row(struct window_pass *pass, uint32_t row) {
    const struct exec_aggregate *aggregate = &pass->function->aggregate;
    const struct exec_value value = aggregate->operand ? exec_column_get(pass->operands, row) : exec_int(1);
    pass->count += value.type != EXEC_NULL;
    if (value.type == EXEC_NULL || aggregate->kind < AGGREGATE_SUM)
        return;
    if (aggregate->kind >= AGGREGATE_MIN) {
        take_leader(pass, row, value);
    } else if (value.type > EXEC_REAL) {
        exec_give_up(pass->context, "it sums texts");
    } else {
        ordered_sum_add(&pass->sum, value);
        pass->magnitude += fabs(exec_number(value));
    }
}

/* Only sums that are exact can drop a value. What SQLite leaves of the others depends on its order of
 * work. */
static void drop_row(struct window_pass *pass, uint32_t row) {
    const struct exec_aggregate *aggregate = &pass->function->aggregate;
    const struct exec_value value = aggregate->operand ? exec_column_get(pass->operands, row) : exec_int(1);
    if (value.type == EXEC_NULL)
        return;
    pass->count--;
    if (aggregate->kind >= AGGREGATE_MIN) {
        pass->first_leader +=
            pass->first_leader < pass->leaders.count && pass->leaders.items[pass->first_leader] == row;
    } else if (aggregate->kind < AGGREGATE_SUM) {
        return;
    } else if (pass->sum.is_real || pass->magnitude >= EXACT_SUM_LIMIT) {
        exec_give_up(pass->context, "a sum of reals or of large integers has a moving frame");
    } else {
        ordered_sum_add(&pass->sum, exec_int(-value.cell));
        pass->sum.count = pass->count;
        pass->magnitude -= fabs(exec_number(value));
    }
}

static struct exec_value aggregate_over(struct window_pass *pass, struct rows frame) {
    const enum exec_aggregate_kind kind = pass->function->aggregate.kind;
    while (pass->taken.end < frame.end)
        take_row(pass, pass->taken.end++);
    while (pass->taken.first < frame.first)
        drop_row(pass, pass->taken.first++);
    struct exec_value result = exec_int(pass->count);
    if (kind >= AGGREGATE_MIN)
        return pass->first_leader < pass->leaders.count
                   ? exec_column_get(pass->operands, pass->leaders.items[pass->first_leader])
                   : EXEC_NO_VALUE;
    if (kind >= AGGREGATE_SUM && !ordered_sum_result(&pass->sum, kind, &result))
        exec_give_up(pass->context, "a sum overflows");
    return result;
}

/* ---- All functions ---- */

static struct exec_value tile_of(int64_t place, int64_t rows, int64_t tiles) {
    const int64_t size = rows / tiles;
    const int64_t rows_in_large = rows % tiles * (size + 1);
    return exec_int(
        1 + (place < rows_in_large ? place / (size + 1) : rows % tiles + (place - rows_in_large) / size));
}

static struct exec_value value_at(struct window_pass *pass, uint32_t row) {
    const struct exec_window_function *function = pass->function;
    const int64_t first = pass->partition.first;
    const int64_t rows = pass->partition.end - first;
    switch (function->kind) {
    case WINDOW_ROW_NUMBER:
        return exec_int(row - first + 1);
    case WINDOW_RANK:
        return exec_int(pass->peers.first - first + 1);
    case WINDOW_DENSE_RANK:
        return exec_int(pass->peer_groups);
    case WINDOW_PERCENT_RANK:
        return exec_real((double)(pass->peers.first - first) / (double)MAX(rows - 1, 1));
    case WINDOW_CUME_DIST:
        return exec_real((double)(pass->peers.end - first) / (double)rows);
    case WINDOW_NTILE:
        return tile_of(row - first, rows, function->distance);
    case WINDOW_LAG:
    case WINDOW_LEAD: {
        const int64_t other = row + (function->kind == WINDOW_LAG ? -function->distance : function->distance);
        if (other >= first && other < pass->partition.end)
            return exec_column_get(pass->operands, (size_t)other);
        return function->fallback ? exec_column_get(&pass->operands[1], row) : EXEC_NO_VALUE;
    }
    case WINDOW_AGGREGATE:
        return aggregate_over(pass, frame_of(pass, row));
    default: {
        const struct rows frame = frame_of(pass, row);
        return frame.first == frame.end
                   ? EXEC_NO_VALUE
                   : exec_column_get(pass->operands,
                                     function->kind == WINDOW_FIRST_VALUE ? frame.first : frame.end - 1);
    }
    }
}

static void run_partition(struct window_pass *pass, struct rows partition) {
    pass->partition = partition;
    pass->peers = pass->taken = (struct rows){partition.first, partition.first};
    pass->peer_groups = pass->count = 0;
    pass->leaders.count = pass->first_leader = 0;
    pass->sum = (struct ordered_sum){0};
    pass->magnitude = 0;
    for (uint32_t row = partition.first; row < partition.end; row++) {
        if (row == pass->peers.end) {
            pass->peers = (struct rows){row, row + 1};
            while (pass->peers.end < partition.end && !pass->differences[pass->peers.end])
                pass->peers.end++;
            pass->peer_groups++;
        }
        exec_column_set(pass->results, row, value_at(pass, row));
    }
}

static bool run_function(struct exec_context *context, const struct exec_window *window, int function,
                         const struct row_list *list, const uint16_t *differences) {
    struct window_pass pass = {.context = context,
                               .function = &window->functions.items[function],
                               .differences = differences,
                               .results = &window->results->columns[function],
                               .leaders.space = context->space};
    struct exec_expr *operands[] = {pass.function->aggregate.operand, pass.function->fallback};
    const bool ok = row_list_evaluate(context, list, (exec_expr_list){operands, 2}, pass.operands) &&
                    exec_had_memory(context, exec_column_resize(pass.results, context->space, list->count));
    for (uint32_t first = 0, end; ok && first < list->count && exec_goes_on(context); first = end) {
        end = first + 1;
        while (end < list->count && (!differences[end] || differences[end] > window->partition_keys))
            end++;
        run_partition(&pass, (struct rows){first, end});
    }
    exec_column_free(&pass.operands[0]);
    exec_column_free(&pass.operands[1]);
    vec_free(&pass.leaders);
    return exec_goes_on(context);
}

bool window_run(struct exec_context *context, const struct exec_window *window, struct row_list *list) {
    VEC(uint16_t) differences = {.space = context->space};
    window->results->columns =
        exec_alloc(context, (size_t)window->functions.count, sizeof(struct exec_column));
    bool ok = window->results->columns && exec_had_memory(context, vec_reserve(&differences, list->count)) &&
              sort_rows(context, list, window->keys, differences.items);
    for (int i = 0; ok && i < window->functions.count; i++)
        ok = run_function(context, window, i, list, differences.items);
    vec_free(&differences);
    return ok && row_list_number(context, list, window->results->slot);
}
