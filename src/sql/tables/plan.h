/* What SQLite's planner is told about a relation, and the plan that it hands back to a cursor. */
#ifndef SQL_TABLES_PLAN_H
#define SQL_TABLES_PLAN_H

#include "sql/tables/order.h"

/* xBestIndex: takes the constraints and the order that Weft can serve, and prices them. */
int plan_choose(const struct relation *relation, sqlite3_index_info *info);
/* Whether the constraint may compare text other than byte by byte. */
bool plan_may_collate(const struct sql_connection *connection, sqlite3_index_info *info, int constraint);
/* For xFilter: gives the scan its terms and the ordering its keys. A table function's argument is the first
 * operand, and is left to the caller. Returns SQLite's code. */
int plan_apply(const char *plan, sqlite3_value **operands, struct sql_scan *scan,
               struct order_cursor *ordering);

#endif
