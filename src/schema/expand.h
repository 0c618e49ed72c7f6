/* Expands the declarations of tables.def. Define TABLE and those of the other macros that matter, and include
 * this file: the others expand to nothing, and all are undefined again afterwards. Each kind of column comes
 * down to COLUMN(column, name, role, members...), by way of STORED_COLUMN or UNSTORED_COLUMN. */
#ifndef PROPERTIES
#define PROPERTIES(...)
#define GROUPED_BY(...)
#define ORDERED_BY(...)
#endif
#ifndef ALIAS
#define ALIAS(...)
#endif
#ifndef COLUMN
#define COLUMN(...)
#endif
#ifndef STORED_COLUMN
#define STORED_COLUMN COLUMN
#endif
#ifndef UNSTORED_COLUMN
#define UNSTORED_COLUMN COLUMN
#endif
#ifndef COMPUTED
#define COMPUTED(id, name, role, by, ...)                                                                    \
    UNSTORED_COLUMN(id, name, role, .kind = COLUMN_COMPUTED, .formula = &by, __VA_ARGS__)
#endif
#define STORED(id, name, role, ...) STORED_COLUMN(id, name, role, .kind = COLUMN_STORED, __VA_ARGS__)
#define ID(id, name) UNSTORED_COLUMN(id, name, INTEGER, .kind = COLUMN_ROW_ID)
#define LOOKUP(id, name, role, through, other, ...)                                                          \
    UNSTORED_COLUMN(id, name, role, .kind = COLUMN_LOOKUP, .via = through, .table = TABLE_OF(other),         \
                    .column = COLUMN_OF(TARGET_OF(through), other), __VA_ARGS__)
#define MACHINE_ID(id) COMPUTED(id, "machine_id", INTEGER, zero_formula, .hidden = true, .sql_only = true)

#include "schema/tables.def"

#undef TABLE
#undef PROPERTIES
#undef GROUPED_BY
#undef ORDERED_BY
#undef ALIAS
#undef COLUMN
#undef STORED_COLUMN
#undef UNSTORED_COLUMN
#undef COMPUTED
#undef STORED
#undef ID
#undef LOOKUP
#undef MACHINE_ID
