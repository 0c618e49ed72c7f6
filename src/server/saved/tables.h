/* The tables that a saved page holds, packed for ui/saved/table.js. */
#ifndef SERVER_SAVED_TABLES_H
#define SERVER_SAVED_TABLES_H

#include "store/store.h"

bool saved_page_holds(enum table_id table);
/* Adds such a table to `out`, which fails if memory runs out. It needs lod_index. */
void saved_table_pack(const struct store *store, enum table_id table, struct buffer *out);

#endif
