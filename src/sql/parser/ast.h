/* The parsed tree of a SELECT. The text is one that SQLite has accepted, so whatever the parser does not know
 * is never an error: it is only a reason to leave the query to SQLite. */
#ifndef SQL_PARSER_AST_H
#define SQL_PARSER_AST_H

#include <setjmp.h>

#include "sql/parser/tokens.h"

#define AST_MAX_DEPTH 200
#define AST_REASON_BYTES 160

/* Holds a tree, and whatever is made from it. Start the arena with arena_init and call setjmp on `refused`.
 * Code that uses a context owns no other resource, so it can leave from any depth. */
struct ast_context {
    struct arena arena;
    jmp_buf refused;
    char reason[AST_REASON_BYTES];
};

/* Notes the reason and jumps to `refused`. So do the others when memory runs out. */
_Noreturn void ast_refuse(struct ast_context *context, const char *format, ...) PRINTF_LIKE(2, 3);
void *ast_alloc(struct ast_context *context, size_t bytes);
/* A NUL follows the copy. */
struct text ast_copy(struct ast_context *context, struct text text);
void ast_make_room(struct ast_context *context, void *items_pointer, int count, size_t item_bytes);

/* An array in a context's arena. */
#define AST_LIST(type)                                                                                       \
    struct {                                                                                                 \
        type *items;                                                                                         \
        int count;                                                                                           \
    }

/* The new item's expression must not itself add to the list. */
#define ast_push(context, list, ...)                                                                         \
    (ast_make_room(context, &(list)->items, (list)->count, sizeof *(list)->items),                           \
     (list)->items[(list)->count] = (__VA_ARGS__), (void)(list)->count++)

/* Forms that SQL defines by others do not appear: BETWEEN is two comparisons, `a LIKE b` is like(b, a), NOT
 * IN is the NOT of an IN, and `CASE a WHEN b` is `CASE WHEN a = b`. */
enum ast_kind {
    AST_NULL,
    AST_LITERAL,   /* `name` is a number or a blob, as it was written. */
    AST_STRING,    /* `name` is its text. */
    AST_PARAMETER, /* `name` is "?", "?2", ":x" or "@x". One such as "$x" is taken for a column. */
    AST_COLUMN,    /* `table`.`name`; without data in `table` if it has no qualifier. */
    AST_STAR,      /* `table`.*, or a bare one. */
    AST_OPERATOR,  /* `name` is "+", "and", "is" and so on, with one or two operands. */
    AST_CASE,      /* Pairs of a condition and a result, and then the ELSE. */
    AST_CAST,      /* To the type `name`. */
    AST_CALL,
    AST_IN, /* The first operand is among the others, or in `select`. */
    AST_EXISTS,
    AST_SUBQUERY
};

typedef AST_LIST(struct ast_expr *) ast_expr_list;

struct ast_expr {
    enum ast_kind kind;
    struct text name, table;
    int count;      /* For a bare "?": which of those it is, from 1. */
    bool is_quoted; /* The column's name. */
    ast_expr_list operands;
    struct ast_select *select;
    bool is_distinct;          /* Of a call, */
    struct ast_expr *filter;   /* which may have a FILTER */
    struct ast_window *window; /* and an OVER. */
};

struct ast_sort_key {
    struct ast_expr *expr;
    bool descending, nulls_last;
};

typedef AST_LIST(struct ast_sort_key) ast_sort_list;

/* The rows of its partition that a window function sees, counted from the current row. */
struct ast_frame {
    bool has_peers; /* RANGE: an end at the current row takes in the rows that tie with it. */
    int64_t first, last;
};

#define AST_UNBOUNDED ((int64_t)1 << 40)

struct ast_window {
    struct text name; /* In a WINDOW clause its own, and after OVER that of the one that it stands for. */
    ast_expr_list partition;
    ast_sort_list order;
    struct ast_frame frame;
};

struct ast_source {
    struct text schema, name, alias;
    bool is_call;              /* It is a table function, */
    ast_expr_list operands;    /* and these are its arguments. */
    struct ast_select *select; /* In place of a name. */
    bool is_outer; /* It is on the right of a LEFT JOIN; or on the left of a RIGHT JOIN, whose ON it then has.
                    */
    bool is_natural;
    struct ast_expr *on;
    ast_expr_list using_columns;
};

struct ast_output {
    struct ast_expr *expr;
    struct text alias, spelling;
};

/* One SELECT of those that UNION joins. */
struct ast_arm {
    bool is_distinct;
    AST_LIST(struct ast_output) outputs;
    AST_LIST(struct ast_source) sources;
    struct ast_expr *where, *having;
    ast_expr_list group_by;
    AST_LIST(struct ast_window) windows;
};

/* A table of a WITH clause, or a view. */
struct ast_named_select {
    struct text name;
    ast_expr_list columns; /* Empty if the query names them. */
    struct ast_select *select;
};

struct ast_select {
    AST_LIST(struct ast_named_select) with;
    AST_LIST(struct ast_arm) arms;
    bool drops_duplicates; /* The last UNION has no ALL. */
    ast_sort_list order_by;
    struct ast_expr *limit, *offset;
    bool is_being_bound; /* For whoever resolves its names, to notice that it reads itself. */
};

/* The text must live as long as the tree. */
struct ast_select *ast_parse_select(struct ast_context *context, const char *sql);
/* Takes a CREATE VIEW as SQLite's schema keeps it. */
struct ast_named_select ast_parse_view(struct ast_context *context, const char *sql);

#endif
