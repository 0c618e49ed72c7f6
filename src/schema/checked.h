/* Lets the compiler check that a declaration names a column of the right table. For this folder alone. */
#ifndef SCHEMA_CHECKED_H
#define SCHEMA_CHECKED_H

#include "schema/schema.h"

/* The table that a column is in, and the table whose rows it refers to or else TABLE_COUNT. */
#define TABLE_OF(column) (PLACE_OF_##column / (TABLE_MAX_COLUMNS + 1))
#define TARGET_OF(column) TARGET_OF_##column

/* The column's number. It does not compile unless the column is in that table. */
#define COLUMN_OF(table, column)                                                                             \
    ((column) + 0 * (int)sizeof(struct {                                                                     \
                    _Static_assert((int)(table) == TABLE_OF(column), #column " is in another table");        \
                    char unused;                                                                             \
                }))

/* clang-format off */
#define TABLE(id, prefix, name, ...) \
    enum { PLACE_OF_##id = (id) * (TABLE_MAX_COLUMNS + 1), __VA_ARGS__ }; \
    _Static_assert(prefix##_COLUMNS <= TABLE_MAX_COLUMNS, "too many columns in " name);
#define COLUMN(id, ...) PLACE_OF_##id,
#include "schema/expand.h"

#define ROLE_TARGET_INTEGER TABLE_COUNT
#define ROLE_TARGET_REAL TABLE_COUNT
#define ROLE_TARGET_NUMBER TABLE_COUNT
#define ROLE_TARGET_TIME TABLE_COUNT
#define ROLE_TARGET_DURATION TABLE_COUNT
#define ROLE_TARGET_STRING TABLE_COUNT
#define ROLE_TARGET_ARG_SET TABLE_ARG_SET
#define ROLE_TARGET_ROW(table) table
#define TABLE(id, prefix, name, ...) enum { __VA_ARGS__ };
#define COLUMN(id, name, role, ...) TARGET_OF_##id = ROLE_TARGET_##role,
#include "schema/expand.h"
/* clang-format on */

#endif
