/* Finds the rows of a source that can match a row of the others, by equalities and by bounds.
 *
 * The index lists the source's rows in groups of equal keys, which a hash table finds. Within a group they
 * are in the order of one expression, so bounds on that are a binary search. One bound on a second expression
 * is served by a tree of maxima over the list. For `b.name = a.name and b.ts < a.end_ts and b.end_ts > a.ts`,
 * that is b's rows by name, in the order of ts, under a tree of end_ts. */
#ifndef SQL_EXECUTOR_JOIN_INDEX_H
#define SQL_EXECUTOR_JOIN_INDEX_H

#include "sql/executor/row_list.h"

#define JOIN_MAX_KEYS 8
#define JOIN_MAX_BOUNDS 4
#define JOIN_TREE_LEVELS 9

/* `inner` reads the source alone, and `outer` reads only sources that come before it. */
struct join_bound {
    struct exec_expr *inner, *outer;
    bool is_upper, is_strict; /* Both hold for inner < outer. */
};

/* What an index is for. */
struct join_search {
    int key_count;
    struct exec_expr *inner_keys[JOIN_MAX_KEYS], *outer_keys[JOIN_MAX_KEYS];
    bool null_matches[JOIN_MAX_KEYS]; /* It is an IS. */
    struct exec_expr *order;          /* Or NULL. */
    bool descending;
    int bound_count;
    struct join_bound bounds[JOIN_MAX_BOUNDS]; /* On `order`. */
    struct join_bound tree_bound;              /* Its expressions are NULL if there is none. */
};

/* An expression's values as integers in the same order. */
struct join_scale {
    VEC(int64_t) marks;
    bool is_integer; /* They are the values themselves. Otherwise unequal values may have one mark. */
    bool is_strict;  /* No unequal ones do. */
};

/* A zeroed one is empty. */
struct join_index {
    const struct join_search *search;
    struct key_table groups;
    VEC(uint32_t) starts; /* The first place of each group, and the end. */
    VEC(uint32_t) rows;   /* By place. */
    struct join_scale order, tree;
    size_t level_starts[JOIN_TREE_LEVELS + 1]; /* In tree.marks. */
};

/* The list has the rows of the source. Free the index even after a failure. Returns exec_goes_on. */
bool join_index_build(struct exec_context *context, struct join_index *index,
                      const struct join_search *search, const struct row_list *list);
void join_index_free(struct join_index *index);

/* The candidates that are left to look at for one row. */
struct join_candidates {
    uint32_t at, end;
    int64_t floor; /* For the tree. */
};

/* Any thread may call these. The first sets the candidates of each row of the batch. */
void join_index_search(struct exec_worker *worker, const struct join_index *index,
                       const struct exec_batch *batch, struct join_candidates *candidates);
/* Takes up to `most` rows from the candidates, and returns how many. */
uint32_t join_index_take(const struct join_index *index, struct join_candidates *candidates, uint32_t most,
                         uint32_t *rows);

/* Whether every row that it finds keeps to the bounds. It always has the keys. */
static inline bool join_index_is_exact(const struct join_index *index) {
    return (!index->search->bound_count || index->order.is_integer) &&
           (!index->search->tree_bound.inner || index->tree.is_integer);
}

#endif
