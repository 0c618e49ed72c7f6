/* A table for people: a row of names, a rule, and rows in aligned columns. Numbers are set to the right. */
#ifndef CLI_GRID_H
#define CLI_GRID_H

#include "base/vec.h"
#include "store/column.h"

struct grid_cell {
    size_t end; /* Of its text. */
    size_t width;
};

struct grid_column {
    size_t width;
    bool has_text;
};

/* Start it zeroed but for `columns`. */
struct grid {
    size_t columns;
    struct buffer text;
    VEC(struct grid_cell) cells;
    VEC(struct grid_column) layout;
    bool has_rule;
};

/* Adds the next cell. The first row is the names. */
void grid_add(struct grid *grid, struct value value);
/* Writes the rows added since the last time. Columns only ever grow. A failure shows in `out`. */
void grid_flush(struct grid *grid, struct buffer *out);
void grid_free(struct grid *grid);

#endif
