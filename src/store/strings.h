/* Reading a store's strings. Each is stored once, so equal ids mean equal text; all are UTF-8. */
#ifndef STORE_STRINGS_H
#define STORE_STRINGS_H

#include "store/store.h"

#define STRING_NONE 0

/* The text lives as long as the store, and a NUL follows it. Its data is NULL for a NULL cell. */
struct text strings_get(const struct store *store, int64_t id);
/* Sets *id to the string's id, or to CELL_NULL if the trace does not have it. */
weft_status strings_find(struct store *store, struct text text, int64_t *id, weft_error *err);
/* The first row of metadata with this name, or NO_ROW. */
uint32_t store_find_metadata(const struct store *store, struct text name);
/* Builds the table that strings_find uses, if that has not been done. */
weft_status strings_index(struct store *store, weft_error *err);

#endif
