/* The tables that SQL offers over the store's columns. */
#ifndef SQL_TABLES_CATALOG_H
#define SQL_TABLES_CATALOG_H

#include "base/stop.h"
#include "base/vec.h"
#include "store/store.h"

/* Runs of rows. */
typedef VEC(struct rows) row_ranges;

/* A table's rows are rows of one table of the store.
 *
 * A list of columns has words such as `ts`, `cat=category` or `tid=track_id>track.utid>thread.tid`, in which
 * each `>` takes the cell so far as a row of the next table. `*` stands for the store table's public columns
 * that have not been named, and columns after `|` are hidden from `select *`. */
struct catalog_entry {
    const char *name;
    enum table_id table;
    const char *columns; /* NULL is "*". */
    /* Which rows it has: those whose `required` column is not NULL, and that are counter tracks or not. */
    const char *required;
    enum {
        ANY_TRACK,
        SLICE_TRACKS,
        COUNTER_TRACKS
    } tracks;
    /* For a derived table: makes sure that it has its rows. Listing its columns does not call this. */
    weft_status (*derive)(struct store *store, struct stop *stop, weft_error *err);
    /* For a table function of a slice: adds its rows, in any order, each once. It can have no hidden columns,
     * which SQLite would take for arguments. */
    weft_status (*walk)(struct store *store, uint32_t slice, struct stop *stop, row_ranges *rows,
                        weft_error *err);
};

size_t catalog_count(void);
const struct catalog_entry *catalog_at(size_t index);
/* Returns catalog_count() if there is none. Case is ignored. */
size_t catalog_find(struct text name);

/* A column that the store does not have, worked out from a row. A list of columns names it like any other. */
struct catalog_formula {
    enum table_id table;
    const char *name;
    enum column_type type;
    struct value (*value)(const struct store *store, uint32_t row, struct buffer *scratch);
    /* Optional: a cell that is equal whenever the values are, by which a search can skip rows. */
    int64_t (*cell)(const struct store *store, uint32_t row);
};

const struct catalog_formula *catalog_find_formula(enum table_id table, struct text name);

#endif
