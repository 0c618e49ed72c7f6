/* The cache, as one opening of traces meets it: look for their store, and failing that, keep the one that the
 * import makes. Whatever goes wrong in the cache, the traces still open. */
#ifndef DB_CACHE_H
#define DB_CACHE_H

#include <weft/db.h>

#include "db/cache_folder.h"
#include "db/cache_key.h"
#include "store/store.h"

/* Start it zeroed, with the first three fields set. */
struct cache_visit {
    const char *const *paths;
    size_t count;
    const weft_db_opts *opts;

    bool eligible; /* The traces may be worth keeping, and have a key. */
    uint64_t source_bytes;
    struct cache_folder folder;
    struct cache_key key;
    weft_error problem; /* Why a large trace was not kept; its cause is empty otherwise. */
};

/* Returns the traces' store, or NULL. Call it before any of them is opened. */
struct store *cache_look_up(struct cache_visit *visit);
/* Keeps the imported store if the traces are large, on disk or as read_bytes after decompression. *store may
 * be replaced by the mapped copy, which needs less memory. */
void cache_keep(struct cache_visit *visit, uint64_t read_bytes, struct store **store);
void cache_leave(struct cache_visit *visit);

/* Adds the paths of the traces that an entry was made from. */
void cache_describe_entry(const struct cache_folder *folder, const char *name, struct buffer *out);

#endif
