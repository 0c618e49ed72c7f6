/* The .weftdb file: a store's chunks as they lie in memory, which are mapped rather than loaded. Opening
 * reads only a directory, whatever the size; a chunk is checked when it is first touched. */
#ifndef STORE_FILE_H
#define STORE_FILE_H

#include "base/input.h"
#include "base/output.h"
#include "store/store.h"

/* Whether a file that starts so is a store. */
bool store_file_detect(struct text head);

/* Maps the input, from its first byte, into an empty store, which does not need the input afterwards. One
 * that is compressed or piped is first copied to a temporary file. After a failure, destroy the store. */
weft_status store_file_map(struct store *store, struct input *input, weft_error *err);
/* The note that the file was written with. */
struct text store_file_note(const struct store *store);
/* Has the file removed as soon as damage is found in it: for copies that can be made again. */
void store_file_remove_if_damaged(struct store *store);

/* What becomes of a store that is written. */
enum store_fate {
    STORE_KEPT,
    STORE_SPENT /* It gives back its spill as the file grows, and can then only be destroyed. */
};

/* Writes the tables, and those derived tables that are built. The caller commits the output, or aborts it. */
weft_status store_file_write(struct store *store, enum store_fate fate, struct text note,
                             struct output *output, weft_error *err);
/* How large that file would be, to within a few kilobytes. */
uint64_t store_file_bytes(const struct store *store);

#endif
