/* The folder in which stores of large traces are kept: where it is, what it holds and how it stays bounded.
 * An entry is named SOURCES-STATE.weftdb, after two hashes: of the traces' paths, and of all else on which
 * the store depends. Entries appear and vanish whole, so any number of processes share the folder without a
 * lock. Files with other names are never touched. */
#ifndef DB_CACHE_FOLDER_H
#define DB_CACHE_FOLDER_H

#include <limits.h>
#include <time.h>

#include "base/hash.h"
#include "base/vec.h"

#define CACHE_NAME_BYTES sizeof "0123456789abcdef-0123456789abcdef0123456789abcdef.weftdb"
#define CACHE_PATH_BYTES (PATH_MAX + CACHE_NAME_BYTES)

struct cache_folder {
    char path[PATH_MAX];
    uint64_t limit_bytes;     /* Of all entries together. */
    uint64_t threshold_bytes; /* Smaller traces are not kept. */
};

struct cache_entry {
    char name[CACHE_NAME_BYTES];
    uint64_t bytes;
    struct timespec last_used;
};

typedef VEC(struct cache_entry) cache_entries;

/* Reads the settings from the environment. The folder need not exist. */
weft_status cache_folder_find(struct cache_folder *folder, weft_error *err);
void cache_entry_name(char name[static CACHE_NAME_BYTES], uint64_t sources, struct hash128 state);
const char *cache_entry_path(const struct cache_folder *folder, const char *name,
                             char path[static CACHE_PATH_BYTES]);

/* Lists the entries, the most recently used first. The caller frees the vector, also after a failure. */
weft_status cache_folder_list(const struct cache_folder *folder, cache_entries *entries, weft_error *err);
weft_status cache_folder_remove(const struct cache_folder *folder, const char *name, weft_error *err);
/* Makes the folder, and room in it for an entry of this name and size, by removing other states of the same
 * sources and then what was used least recently. Fails if the entry cannot fit the limit or the disk. */
weft_status cache_folder_make_room(const struct cache_folder *folder, const char *name, uint64_t bytes,
                                   weft_error *err);

#endif
