/* A function that SQL has defined is bound as its body, with the arguments for its parameters. */
#ifndef SQL_EXECUTOR_BIND_DEFINED_H
#define SQL_EXECUTOR_BIND_DEFINED_H

#include "sql/executor/bind/scope.h"

/* NULL if there is none of that name and kind. */
const struct sql_definition *defined_find(const struct exec_binder *binder, struct text name,
                                          enum sql_definition_kind kind);
struct exec_query *defined_bind_body(struct exec_binder *binder, const struct sql_definition *function,
                                     exec_expr_list arguments);

#endif
