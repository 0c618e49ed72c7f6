/* Window functions. */
#ifndef SQL_EXECUTOR_WINDOW_H
#define SQL_EXECUTOR_WINDOW_H

#include "sql/executor/row_list.h"

/* Puts the list in the window's order, fills the window's results, and adds their slot. Returns
 * exec_goes_on. */
bool window_run(struct exec_context *context, const struct exec_window *window, struct row_list *list);

#endif
