#include "sql/executor/bind/defined.h"

const struct sql_definition *defined_find(const struct exec_binder *binder, struct text name,
                                          enum sql_definition_kind kind) {
    const struct sql_definition *function =
        definitions_find(&binder->nodes.context->connection->definitions, name, false);
    return function && function->kind == kind ? function : NULL;
}

/* A parameter has no affinity. */
struct exec_query *defined_bind_body(struct exec_binder *binder, const struct sql_definition *function,
                                     exec_expr_list arguments) {
    struct bind_scope parameters = {.binder = binder};
    if (arguments.count != function->parameter_count)
        ast_refuse(binder->tree, "it calls %s() with other arguments than it was defined with",
                   function->name.data);
    for (int i = 0; i < arguments.count; i++)
        ast_push(binder->tree, &parameters.aliases.columns,
                 (struct scope_column){
                     .name = function->parameters[i],
                     .expr = node_with_affinity(&binder->nodes, arguments.items[i], AFFINITY_NONE)});
    return binder->bind_subquery(binder, ast_parse_select(binder->tree, function->body.data), &parameters);
}
