/* The tables that SQL offers over the store's columns. */
#ifndef SQL_TABLES_CATALOG_H
#define SQL_TABLES_CATALOG_H

#include "base/stop.h"
#include "base/vec.h"
#include "schema/views.h"
#include "store/store.h"

/* Runs of rows. */
typedef VEC(struct rows) row_ranges;

/* A view of the schema, or a table function. Its rows are rows of one table of the store. */
struct catalog_entry {
    const char *name;
    enum table_id table;
    struct schema_view view;
    /* For a derived table: makes sure that it has its rows. Listing its columns does not call this. */
    weft_status (*derive)(struct store *store, struct stop *stop, weft_error *err);
    /* For a table function of a slice: adds its rows, in any order, each once. It lacks the hidden columns,
     * which SQLite would take for arguments. */
    weft_status (*walk)(struct store *store, uint32_t slice, struct stop *stop, row_ranges *rows,
                        weft_error *err);
};

size_t catalog_count(void);
const struct catalog_entry *catalog_at(size_t index);
/* Returns catalog_count() if there is none. Case is ignored. */
size_t catalog_find(struct text name);

#endif
