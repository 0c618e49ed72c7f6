/* What SQL shows of the tables. A view has some or all rows of one table, with columns of that table or of
 * rows that it refers to. Each table that is exported IN_SQL is a view under its own name; views.c declares
 * the others. */
#ifndef SCHEMA_VIEWS_H
#define SCHEMA_VIEWS_H

#include <stddef.h>

#include "schema/schema.h"

#define VIEW_MAX_STEPS 4
#define VIEW_MAX_COLUMNS 40

/* path[0] is a column of the view's table. Each later step is a column of the row that the one before it
 * refers to. */
struct view_column {
    const char *name; /* NULL for that of the last step. */
    int steps;
    int path[VIEW_MAX_STEPS];
    bool hidden; /* `select *` leaves it out. */
};

struct schema_view {
    const char *name;
    enum table_id table;
    /* These two choose rows, if they have steps: the first must not be NULL, and the second must hold
     * `selected_cell`. */
    struct view_column required, selector;
    int selected_cell;
    const struct view_part *parts; /* NULL for the table's own columns. */
};

size_t schema_view_count(void);
struct schema_view schema_view_at(size_t index);
/* Lists the view's columns, each with its name, and returns how many there are. */
int schema_view_columns(const struct schema_view *view, struct view_column columns[static VIEW_MAX_COLUMNS]);

#endif
