/* What the names in a query can stand for. */
#ifndef SQL_EXECUTOR_BIND_SCOPE_H
#define SQL_EXECUTOR_BIND_SCOPE_H

#include "sql/executor/bind/nodes.h"
#include "sql/executor/request.h"

struct scope_column {
    struct text name;
    struct exec_expr *expr; /* NULL for an argument of a table function. */
    bool is_hidden;         /* From every `*`. */
    bool is_merged;         /* By USING, with a column to its left. */
};

struct scope_table {
    struct text name;
    AST_LIST(struct scope_column) columns;
};

/* The WITH clauses around a query, the nearest first. */
struct scope_with {
    const struct ast_select *select;
    const struct scope_with *outer;
    bool only_main; /* The query is that of a view in the main schema, which sees no temporary table. */
};

struct bind_scope;

struct exec_binder {
    struct node_maker nodes;
    struct ast_context *tree;
    const struct exec_request *request;
    int depth, steps;
    /* A subquery in an expression, with `outer` around it. */
    struct exec_query *(*bind_subquery)(struct exec_binder *binder, const struct ast_select *select,
                                        const struct bind_scope *outer);
};

struct bind_scope {
    struct exec_binder *binder;
    struct exec_query *query;
    const struct ast_arm *arm;
    const struct scope_with *with;
    AST_LIST(struct scope_table) tables;
    struct scope_table aliases; /* Of the results, once those are bound. */
    const struct bind_scope *outer;
};

/* The first of that name, or NULL. */
static inline struct scope_column *scope_find_column(const struct scope_table *table, struct text name) {
    for (int i = 0; i < table->columns.count; i++)
        if (names_equal(table->columns.items[i].name, name))
            return &table->columns.items[i];
    return NULL;
}

/* Whether the name is one of the words, which have spaces between them. */
static inline bool name_is_any(struct text name, const char *words) {
    return token_is_any(&(struct token){.kind = TOKEN_WORD, .text = name}, words);
}

/* For a message: "%.*s". */
#define NAME_IN_MESSAGE(name) (int)MIN((name).length, 60), (name).data

#endif
