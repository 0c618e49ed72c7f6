/* Sorts a list by the values of expressions. Rows that tie stay in their order. */
#ifndef SQL_EXECUTOR_SORT_H
#define SQL_EXECUTOR_SORT_H

#include "sql/executor/row_list.h"

/* `differences` is NULL, or has a zero for each row. Each then becomes the number, from 1, of the first key
 * in which that row differs from the one before; or stays 0 for the first row, and for a tie. Returns
 * exec_goes_on. */
bool sort_rows(struct exec_context *context, struct row_list *list, exec_sort_list keys,
               uint16_t *differences);

#endif
