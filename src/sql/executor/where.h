/* Splits the WHERE clause of an aggregate query between the scan and SQLite. */
#ifndef SQL_EXECUTOR_WHERE_H
#define SQL_EXECUTOR_WHERE_H

#include "sql/executor/groups.h"
#include "sql/executor/select.h"

/* Adds a term to the aggregation's scan for each condition that can be one, and writes "WHERE ..." with the
 * conditions that SQLite must still test, if there are any. Returns false if something failed. */
bool where_split(const struct select *select, struct aggregation *aggregation, struct buffer *sql);

#endif
