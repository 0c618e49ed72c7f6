/* Reads from a join's conditions what an index could search by. */
#ifndef SQL_EXECUTOR_JOIN_SEARCH_H
#define SQL_EXECUTOR_JOIN_SEARCH_H

#include "sql/executor/join/plan.h"

/* A source, and those whose rows are known when it is joined. */
struct join_sides {
    uint64_t inner, outer;
};

/* `order` is NULL, or the order in which the matches are wanted. */
struct join_search join_search_of(exec_expr_list conditions, struct join_sides sides,
                                  const struct exec_sort_key *order);
/* A search for each side of an OR. Returns how many, or 0 unless each has something to search by. */
int join_searches_of_or(struct exec_expr *condition, struct join_sides sides,
                        struct join_search searches[static JOIN_MAX_WAYS]);
/* Whether the condition is one of the search's keys, and one of its bounds. */
bool join_search_has_key(const struct join_search *search, const struct exec_expr *condition);
bool join_search_has_bound(const struct join_search *search, const struct exec_expr *condition);

static inline int join_search_bounds(const struct join_search *search) {
    return search->bound_count + (search->tree_bound.inner != NULL);
}

#endif
