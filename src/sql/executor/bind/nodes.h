/* Makes the nodes of bound expressions, with the conversions that SQLite's affinities ask for. Like all
 * binding, these leave through ast_refuse if they cannot go on. */
#ifndef SQL_EXECUTOR_BIND_NODES_H
#define SQL_EXECUTOR_BIND_NODES_H

#include "sql/executor/context.h"

#define NODE_HASH_SLOTS 512

struct node_maker {
    struct exec_context *context;
    struct exec_expr *by_hash[NODE_HASH_SLOTS];
};

/* The node that is like `like`, which needs only what says what it is. Its operands are copied. */
struct exec_expr *node_like(struct node_maker *maker, struct exec_expr like);
struct exec_expr *node_constant(struct node_maker *maker, struct exec_value value);
struct exec_expr *node_column(struct node_maker *maker, struct exec_source *source, int column,
                              enum exec_affinity affinity, unsigned types);
/* An operator that has a spelling of its own. Operands that it does not have are NULL. */
struct exec_expr *node_operator(struct node_maker *maker, enum exec_op op, struct exec_expr *first,
                                struct exec_expr *second);
struct exec_expr *node_call(struct node_maker *maker, enum exec_op op, struct exec_spelling spelling,
                            exec_expr_list operands, unsigned types);
struct exec_expr *node_if(struct node_maker *maker, struct exec_expr *condition, struct exec_expr *then,
                          struct exec_expr *otherwise);
struct exec_expr *node_cast(struct node_maker *maker, struct exec_expr *operand, enum exec_affinity affinity);
struct exec_expr *node_with_affinity(struct node_maker *maker, struct exec_expr *expr,
                                     enum exec_affinity affinity);
/* 0, 1 or NULL, as a condition takes it. */
struct exec_expr *node_truth(struct node_maker *maker, struct exec_expr *expr);

/* Replaces each by what SQLite would compare with the other. */
void node_convert_pair(struct node_maker *maker, struct exec_expr **left, struct exec_expr **right);
struct exec_expr *node_comparison(struct node_maker *maker, enum exec_op op, struct exec_expr *left,
                                  struct exec_expr *right);
/* Adds each of the conditions that AND joins in it. */
void node_add_conditions(struct node_maker *maker, exec_expr_list *list, struct exec_expr *condition);

struct exec_source *node_source(struct node_maker *maker, enum exec_source_kind kind);
enum exec_affinity affinity_of_type(struct text type);

#endif
