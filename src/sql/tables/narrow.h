/* Choosing how to reach a scan's rows. */
#ifndef SQL_TABLES_NARROW_H
#define SQL_TABLES_NARROW_H

#include "sql/tables/scan.h"

/* Sets the scan's candidates, and marks the terms that all of them pass. Returns SQLite's code. */
int narrow_scan(struct sql_scan *scan, uint32_t slice);

#endif
