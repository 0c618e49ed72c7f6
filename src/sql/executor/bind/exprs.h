/* Binds expressions. */
#ifndef SQL_EXECUTOR_BIND_EXPRS_H
#define SQL_EXECUTOR_BIND_EXPRS_H

#include "sql/executor/bind/scope.h"

struct exec_expr *bind_expr(const struct bind_scope *scope, const struct ast_expr *expr);
/* The columns of outer queries that the query reads. */
exec_expr_list bind_outer_columns(struct exec_binder *binder, const struct exec_query *query);
/* Bound the depth and the work of binding, which views upon views could make endless. Pair the two. */
void bind_enter(struct exec_binder *binder);
void bind_leave(struct exec_binder *binder);

#endif
