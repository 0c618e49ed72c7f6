/* Finds what a table's name stands for, in the order in which SQLite looks: the user's temporary tables and
 * views, those of the main schema, and Weft's own. */
#ifndef SQL_EXECUTOR_BIND_TABLES_H
#define SQL_EXECUTOR_BIND_TABLES_H

#include "sql/executor/bind/scope.h"

struct bound_table {
    struct exec_source *source; /* NULL for a view. */
    struct scope_table columns;
    struct ast_named_select view;
    bool view_is_temporary;
};

struct bound_table bind_table(struct exec_binder *binder, const struct ast_source *source, bool only_main);

#endif
