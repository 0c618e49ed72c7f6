/* A query must give the same rows, with the same types, in three ways: with the native executor, without it,
 * and on copies of the tables that SQLite holds itself. */
#ifndef TESTS_SQL_WAYS_H
#define TESTS_SQL_WAYS_H

#include "sql/sample.h"

struct ways {
    weft_db *native, *stepped, *copied;
    struct answer answers[3]; /* To the last query, in that order. */
    int ran_natively;         /* How many queries did. */
};

/* Takes the store over. */
struct ways open_ways(struct store *store);
/* Runs statements that make tables or views, in each way. */
void prepare_ways(struct ways *ways, const char *sql);
/* Fails the test unless the answers are equal. The one error that they may share is an overflow. */
void compare_ways(struct ways *ways, const char *sql);
void close_ways(struct ways *ways);

#endif
