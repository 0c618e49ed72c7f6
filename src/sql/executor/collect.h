/* Gathers the rows of a feed into a list, in the feed's order. */
#ifndef SQL_EXECUTOR_COLLECT_H
#define SQL_EXECUTOR_COLLECT_H

#include "sql/executor/row_list.h"

/* A zeroed one asks for all rows. */
struct collect_options {
    /* If not 0, only so many rows are needed: the first of the feed, or those that come first by `first_key`
     * if that is set. The list then has them and their ties, and may have others. */
    uint64_t needed;
    const struct exec_sort_key *first_key;
    uint64_t most; /* If not 0, it gives up once a thread has more rows than this. */
};

/* Free the list even after a failure. Returns exec_goes_on. */
bool collect_rows(struct exec_context *context, const struct exec_feed *feed, struct collect_options options,
                  struct row_list *list);

#endif
