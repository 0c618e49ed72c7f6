/* Binds calls: of scalar functions, aggregates and window functions. */
#ifndef SQL_EXECUTOR_BIND_CALLS_H
#define SQL_EXECUTOR_BIND_CALLS_H

#include "sql/executor/bind/scope.h"

/* A call whose parts are bound. */
struct bound_call {
    const struct ast_expr *call;
    exec_expr_list operands;
    struct exec_expr *filter;        /* Or NULL. */
    const struct ast_window *window; /* Or NULL. */
    exec_sort_list window_keys;
};

/* An aggregate or a window function is added to the scope's query, and becomes a column of its results. */
struct exec_expr *bind_call(const struct bind_scope *scope, const struct bound_call *call);

#endif
