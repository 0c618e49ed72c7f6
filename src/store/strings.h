/* Finding a store's strings by their text. */
#ifndef STORE_STRINGS_H
#define STORE_STRINGS_H

#include "store/store.h"

/* Sets *id to the string's id, or to CELL_NULL if the trace does not have it. */
weft_status strings_find(struct store *store, struct text text, int64_t *id, weft_error *err);
/* The first row of metadata with this name, or NO_ROW. */
uint32_t store_find_metadata(const struct store *store, struct text name);
/* Builds the table that strings_find uses, if that has not been done. */
weft_status strings_index(struct store *store, weft_error *err);

#endif
