/* Names a cache entry after everything on which its store depends, so that a stale one is never found. */
#ifndef DB_CACHE_KEY_H
#define DB_CACHE_KEY_H

#include <weft/db.h>

#include "base/text.h"
#include "db/cache_folder.h"

struct cache_key {
    char name[CACHE_NAME_BYTES];
    struct buffer sources; /* The traces' absolute paths, for people. */
};

/* The size of the traces together, or 0 unless all are regular files. */
uint64_t cache_key_source_bytes(const char *const *paths, size_t count);
/* Returns false if the traces could change without changing the key. The key must be
 * zeroed, and is to be freed either way. */
bool cache_key_make(struct cache_key *key, const char *const *paths, size_t count, const weft_db_opts *opts);
void cache_key_free(struct cache_key *key);

#endif
