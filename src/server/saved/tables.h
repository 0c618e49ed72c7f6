/* The tables that a saved page holds, packed for ui/saved/table.js. */
#ifndef SERVER_SAVED_TABLES_H
#define SERVER_SAVED_TABLES_H

#include "store/store.h"

/* The name of each in turn, and then NULL. */
const char *saved_table_name(size_t index);
/* Adds that table to `out`, which fails if memory runs out. It needs lod_index. */
void saved_table_pack(const struct store *store, size_t index, struct buffer *out);

#endif
