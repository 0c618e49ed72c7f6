/* Saving a store together with all that can be derived from it, so that every command is ready at once. */
#ifndef DB_SAVE_H
#define DB_SAVE_H

#include "store/file.h"

/* Builds every derived table that the store does not have yet. */
weft_status db_derive_all(struct store *store, weft_error *err);
/* Writes a .weftdb file, whole or not at all; see output_open for the path. `note` may be empty. */
weft_status db_save(struct store *store, enum store_fate fate, const char *path, struct text note,
                    weft_error *err);

#endif
