/* A hash map from a pair of 64-bit words to a 32-bit value. A zeroed map is empty and lives on the heap;
 * set `space` while it is empty to let it spill. */
#ifndef BASE_MAP_H
#define BASE_MAP_H

#include "base/space.h"

#define MAP_ABSENT UINT32_MAX

struct map_entry {
    uint64_t key, subkey;
    uint32_t value;
    bool used;
};

struct map {
    struct map_entry *entries; /* To visit them, take those of the `capacity` that are `used`. */
    size_t count, capacity;
    struct space *space;
};

/* Returns the value, or MAP_ABSENT. */
uint32_t map_get(const struct map *map, uint64_t key, uint64_t subkey);
/* Returns where the value is kept, until the map next changes; a new key holds MAP_ABSENT.
 * Returns NULL when memory runs out. */
uint32_t *map_slot(struct map *map, uint64_t key, uint64_t subkey);
bool map_put(struct map *map, uint64_t key, uint64_t subkey, uint32_t value);
/* Makes room for so many keys in all, which saves growing step by step. */
bool map_reserve(struct map *map, size_t count);
/* For a large map: call it some keys ahead of the one in hand. */
void map_prefetch(const struct map *map, uint64_t key, uint64_t subkey);
void map_remove(struct map *map, uint64_t key, uint64_t subkey);
/* Leaves the map empty and usable. */
void map_free(struct map *map);

#endif
