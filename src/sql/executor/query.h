/* A bound query: the parsed tree with every name resolved, and SQLite's rules for types spelled out. */
#ifndef SQL_EXECUTOR_QUERY_H
#define SQL_EXECUTOR_QUERY_H

#include "sql/executor/key_table.h"
#include "sql/parser/ast.h"
#include "sql/tables/relation.h"

/* Each source of a statement has a slot, and a set of sources is a word with a bit for each. The first slot
 * is not a source: it holds a row's position in a list, or among the rows for which a subquery runs. */
#define EXEC_MAX_SLOTS 64
#define POSITION_SLOT 0
#define SLOT_BIT(slot) ((uint64_t)1 << (slot))
#define FOR_EACH_SLOT(slot, slots)                                                                           \
    for (uint64_t slots_left = (slots), slot;                                                                \
         slots_left && ((slot) = (uint64_t)__builtin_ctzll(slots_left), true); slots_left &= slots_left - 1)

#define EXEC_MAX_OPERANDS 16

/* The type to which SQLite turns a value that is compared with an expression. */
enum exec_affinity {
    AFFINITY_NONE,
    AFFINITY_BLOB, /* Turns nothing, and also keeps the other side's AFFINITY_TEXT from doing so. */
    AFFINITY_TEXT,
    AFFINITY_NUMERIC,
    AFFINITY_INTEGER,
    AFFINITY_REAL,
    AFFINITY_UNSURE /* The arms of a UNION disagree. */
};

enum exec_op {
    OP_CONSTANT,
    OP_COLUMN,
    OP_SAME, /* Its operand, with another affinity. */

    OP_ADD,
    OP_SUBTRACT,
    OP_MULTIPLY,
    OP_DIVIDE,
    OP_REMAINDER,
    OP_BIT_AND,
    OP_BIT_OR,
    OP_SHIFT_LEFT,
    OP_SHIFT_RIGHT,

    OP_ABS,
    OP_ROUND,
    OP_FLOOR,
    OP_CEILING,
    OP_LN,
    OP_SQRT,
    OP_TO_INT,
    OP_TO_REAL,

    /* These give 0, 1 or NULL. */
    OP_TRUTH,
    OP_EQUAL,
    OP_UNEQUAL,
    OP_LESS,
    OP_AT_MOST,
    OP_IS,
    OP_AND,
    OP_OR,
    OP_NOT,
    OP_IN,
    OP_EXISTS,

    OP_IF,
    OP_COALESCE,
    OP_LEAST,
    OP_GREATEST,
    OP_AS_NUMBER, /* Applies an affinity, before a comparison. */
    OP_AS_TEXT,
    OP_EXTRACT_ARG,
    OP_CALL, /* SQLite alone works it out. */
    OP_SUBQUERY
};

/* How to write an expression for SQLite, around its operands. */
struct exec_spelling {
    const char *before, *between, *after;
};

struct exec_worker;
struct exec_batch;
typedef AST_LIST(struct exec_expr *) exec_expr_list;

/* Expressions that are written alike are one node, so they can be compared by address. */
struct exec_expr {
    enum exec_op op;
    enum exec_affinity affinity;
    unsigned
        types; /* The EXEC_TYPE_BIT of each that it can have, but for NULL and the real of an overflow. */
    uint64_t slots;          /* The sources that it reads. */
    exec_expr_list operands; /* Those of a correlated subquery are the outer columns that it reads. */
    struct exec_spelling spelling;
    struct exec_value constant;
    struct exec_source *source;
    int column;
    struct exec_query *query; /* Of a subquery, or of an IN, which otherwise has */
    exec_expr_list choices;   /* these constants. */

    int id, height;
    bool has_subquery;
    bool is_costly; /* It calls SQLite or runs a subquery, and so can fail. */
    unsigned last_walk;
    struct exec_expr *next_of_hash;

    /* Set before the query runs. */
    bool is_prepared;
    struct key_table codes; /* Of an IN's choices. */
    bool has_null_choice;
    void *state; /* The statement of a call, the pipeline of a subquery, the keys of an extract_arg. */
    void (*release)(void *state);
    /* Of a correlated subquery: its values for some rows of a batch, one after another. */
    void (*answer)(struct exec_worker *worker, struct exec_expr *expr, const struct exec_batch *batch,
                   const uint32_t *chosen, uint32_t count, struct exec_vector *out);
};

enum exec_source_kind {
    SOURCE_RELATION, /* One of Weft's tables, read in place. All others are held in `columns`. */
    SOURCE_SQLITE,   /* A table that SQLite reads out. */
    SOURCE_QUERIES,  /* A subquery, or the arms of a UNION. */
    SOURCE_RESULTS   /* What aggregates or window functions gave. */
};

struct exec_source {
    enum exec_source_kind kind;
    int slot;
    bool is_outer;     /* It is on the right of a LEFT JOIN, */
    exec_expr_list on; /* whose conditions these are. */
    struct relation *relation;
    struct exec_table_name {
        struct text name;
        exec_expr_list arguments; /* Of a table function. They read no row. */
        const char *schema;       /* NULL for one of Weft's. */
        bool is_virtual, has_index;
    } table;
    AST_LIST(struct text) column_names; /* Of that table. */
    AST_LIST(struct exec_query *) arms;

    int column_count;
    bool *is_used; /* For each column. */
    struct exec_column *columns;
    bool borrows_columns;
    bool was_read_out; /* By SQLite, for this statement. */
    uint32_t rows;
};

enum exec_aggregate_kind {
    AGGREGATE_COUNT_ROWS,
    AGGREGATE_COUNT,
    AGGREGATE_COUNT_DISTINCT,
    AGGREGATE_SUM,
    AGGREGATE_AVERAGE,
    AGGREGATE_TOTAL,
    AGGREGATE_MIN,
    AGGREGATE_MAX,
    AGGREGATE_PERCENTILE,
    AGGREGATE_CONCAT
};

struct exec_aggregate {
    enum exec_aggregate_kind kind;
    struct exec_expr *operand;   /* NULL counts the rows. */
    struct exec_expr *parameter; /* The percentage or the separator: a constant. */
    bool is_distinct;            /* For a group_concat. */
};

struct exec_sort_key {
    struct exec_expr *expr;
    bool descending, nulls_last;
};

typedef AST_LIST(struct exec_sort_key) exec_sort_list;

/* Turns the ascending order of two values, which is below, at or above zero, into the key's order. */
static inline int exec_sort_order(const struct exec_sort_key *key, struct exec_value a, struct exec_value b,
                                  int ascending) {
    const bool has_null = a.type == EXEC_NULL || b.type == EXEC_NULL;
    return (has_null ? key->nulls_last : key->descending) ? -ascending : ascending;
}

enum exec_window_kind {
    WINDOW_ROW_NUMBER,
    WINDOW_RANK,
    WINDOW_DENSE_RANK,
    WINDOW_PERCENT_RANK,
    WINDOW_CUME_DIST,
    WINDOW_NTILE,
    WINDOW_LAG,
    WINDOW_LEAD,
    WINDOW_FIRST_VALUE,
    WINDOW_LAST_VALUE,
    WINDOW_AGGREGATE
};

struct exec_window_function {
    enum exec_window_kind kind;
    struct exec_aggregate aggregate; /* Its operand is also that of the other kinds. */
    struct ast_frame frame;
    int64_t distance;           /* Of lag and lead; or ntile's count. */
    struct exec_expr *fallback; /* For lag and lead, or NULL. */
};

/* The functions that share one order of the rows. */
struct exec_window {
    exec_sort_list keys; /* Those of the partition come first. */
    int partition_keys;
    AST_LIST(struct exec_window_function) functions;
    struct exec_source *results; /* A column for each function. */
};

typedef AST_LIST(struct exec_source *) exec_source_list;

struct exec_query {
    exec_source_list sources;
    exec_expr_list where; /* The conditions that AND joins, with those of inner joins. */

    bool is_grouped;
    exec_expr_list group_by;
    AST_LIST(struct exec_aggregate) aggregates;
    struct exec_source *results; /* A column for each aggregate, or NULL. */
    bool has_bare_columns;       /* It reads a column that is neither grouped by nor aggregated. */
    exec_expr_list having;

    AST_LIST(struct exec_window *) windows;
    exec_expr_list outputs;
    AST_LIST(struct text) output_names;
    bool is_distinct;
    exec_sort_list order_by;
    struct exec_expr *limit, *offset; /* Or NULL. */
};

void exec_source_free_columns(struct exec_source *source);

/* Those of its FROM clause, and those with its own results too. */
uint64_t query_source_slots(const struct exec_query *query);
uint64_t query_own_slots(const struct exec_query *query);
/* Whether it only filters and joins. */
bool query_is_plain(const struct exec_query *query);

/* A walk visits each expression once, and its operands if `visit` says so. Take its number from a counter
 * that no other walk has used. */
struct exec_walk {
    unsigned number;
    bool (*visit)(void *context, struct exec_expr *expr);
    void *context;
};

void exec_walk_expr(const struct exec_walk *walk, struct exec_expr *expr);
/* All its expressions, but only those outputs that `is_wanted` marks, unless that is NULL. */
void exec_walk_query(const struct exec_walk *walk, const struct exec_query *query, const bool *is_wanted);

/* Whether it is the constant NULL. */
static inline bool expr_is_null(const struct exec_expr *expr) {
    return expr->op == OP_CONSTANT && expr->constant.type == EXEC_NULL;
}

/* The field that the expression is, or NULL. */
static inline const struct sql_field *expr_field(const struct exec_expr *expr) {
    return expr->op == OP_COLUMN && expr->source->relation ? &expr->source->relation->fields[expr->column]
                                                           : NULL;
}

#endif
