/* Tables and table functions whose rows some C function works out. To add one, define a struct computed_table
 * in a file of its own and list it in computed.def.
 *
 * This suits results of up to some million rows. One that has a row for each slice is better made a derived
 * table of the store, with its builder named in catalog.c. */
#ifndef SQL_TABLES_COMPUTED_H
#define SQL_TABLES_COMPUTED_H

#include "base/stop.h"
#include "sql/tables/rows.h"
#include "store/store.h"

struct computed_table {
    const char *name;
    /* As in CREATE TABLE. Arguments come last, as HIDDEN columns: "part TEXT, dur INT, of_slice INT
     * HIDDEN". */
    const char *columns;
    /* Adds each row's cells in turn, without the arguments. It is not called if an argument is NULL. A table
     * without arguments is filled once for each connection. What is added after `stop` has fired is
     * dropped. */
    weft_status (*fill)(struct store *store, const struct value *arguments, struct stop *stop,
                        struct sql_rows *rows, weft_error *err);
};

/* The name of each in turn, and then NULL. */
const char *computed_table_name(size_t index);
/* Case is ignored. */
bool computed_table_exists(struct text name);

#define COMPUTED_TABLE(variable) extern const struct computed_table variable;
#include "sql/tables/computed.def"
#undef COMPUTED_TABLE

#endif
