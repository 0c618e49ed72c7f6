/* The rows of a query, held whole. As in a batch, a row is only a row of each source. Whatever here returns a
 * bool returns exec_goes_on. */
#ifndef SQL_EXECUTOR_ROW_LIST_H
#define SQL_EXECUTOR_ROW_LIST_H

#include "sql/executor/feed.h"

/* A zeroed one is empty. */
struct row_list {
    uint64_t slots;
    uint64_t rising_slots;
    uint32_t count;
    VEC(uint32_t) rows[EXEC_MAX_SLOTS];
};

void row_list_free(struct row_list *list);
/* Frees `list`, and moves `from` into it. */
void row_list_replace(struct row_list *list, struct row_list *from);
/* Makes room for so many rows in these slots. */
bool row_list_reserve(struct exec_context *context, struct row_list *list, uint64_t slots, size_t count);
/* Adds a slot in which each row has its position. */
bool row_list_number(struct exec_context *context, struct row_list *list, int slot);
/* Leaves the rows at these positions, in this order. */
bool row_list_choose(struct exec_context *context, struct row_list *list, const struct keyed *positions,
                     size_t count);
/* Leaves at most `count` rows, after the first `skipped`. */
void row_list_cut(struct row_list *list, uint64_t skipped, uint64_t count);
/* Fills the batch's slots from the list, and POSITION_SLOT if it has that. */
void row_list_read(struct exec_context *context, const struct row_list *list, struct rows range,
                   struct exec_batch *batch);

struct row_list_feed {
    struct exec_feed base;
    const struct row_list *list;
    exec_expr_list conditions;
};

/* Gives the rows that meet the conditions. */
struct row_list_feed row_list_feed(const struct row_list *list, exec_expr_list conditions);

/* Sets columns[i] to the values of exprs[i], and leaves those whose expression is NULL. The list's rows come
 * after any that the columns have. */
bool row_list_evaluate(struct exec_context *context, const struct row_list *list, exec_expr_list exprs,
                       struct exec_column *columns);

#endif
