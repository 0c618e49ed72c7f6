/* Open addressing with linear probing. The capacity is a power of two, and the map at most 3/4 full. */
#include "base/map.h"

#include <string.h>

#include "base/hash.h"

#define FIRST_CAPACITY 16

static size_t home_of(const struct map *map, uint64_t key, uint64_t subkey) {
    return hash_pair(key, subkey) & (map->capacity - 1);
}

/* The entry with this key, or the unused one where it belongs. */
static struct map_entry *probe(const struct map *map, uint64_t key, uint64_t subkey) {
    for (size_t at = home_of(map, key, subkey);; at = (at + 1) & (map->capacity - 1)) {
        struct map_entry *entry = &map->entries[at];
        if (!entry->used || (entry->key == key && entry->subkey == subkey))
            return entry;
    }
}

static bool grow(struct map *map, size_t capacity) {
    struct map grown = {.count = map->count, .capacity = capacity, .space = map->space};
    grown.entries = space_alloc(map->space, grown.capacity * sizeof *grown.entries);
    if (!grown.entries)
        return false;
    /* A fresh page that is first read and then written faults twice. */
    memset(grown.entries, 0, grown.capacity * sizeof *grown.entries);
    for (size_t i = 0; i < map->capacity; i++)
        if (map->entries[i].used)
            *probe(&grown, map->entries[i].key, map->entries[i].subkey) = map->entries[i];
    map_free(map);
    *map = grown;
    return true;
}

uint32_t map_get(const struct map *map, uint64_t key, uint64_t subkey) {
    if (map->count == 0)
        return MAP_ABSENT;
    const struct map_entry *entry = probe(map, key, subkey);
    return entry->used ? entry->value : MAP_ABSENT;
}

uint32_t *map_slot(struct map *map, uint64_t key, uint64_t subkey) {
    if (map->count >= map->capacity / 4 * 3 && !grow(map, MAX(map->capacity * 2, FIRST_CAPACITY)))
        return NULL;
    struct map_entry *entry = probe(map, key, subkey);
    if (!entry->used) {
        *entry = (struct map_entry){key, subkey, MAP_ABSENT, true};
        map->count++;
    }
    return &entry->value;
}

bool map_put(struct map *map, uint64_t key, uint64_t subkey, uint32_t value) {
    uint32_t *slot = map_slot(map, key, subkey);
    if (slot)
        *slot = value;
    return slot != NULL;
}

bool map_reserve(struct map *map, size_t count) {
    size_t capacity = FIRST_CAPACITY;
    while (count >= capacity / 4 * 3)
        capacity *= 2;
    return capacity <= map->capacity || grow(map, capacity);
}

void map_prefetch(const struct map *map, uint64_t key, uint64_t subkey) {
    if (map->capacity)
        __builtin_prefetch(&map->entries[home_of(map, key, subkey)], 1);
}

void map_remove(struct map *map, uint64_t key, uint64_t subkey) {
    if (map->count == 0)
        return;
    const size_t mask = map->capacity - 1;
    size_t hole = (size_t)(probe(map, key, subkey) - map->entries);
    if (!map->entries[hole].used)
        return;
    /* Pull back each later entry that the hole would cut off from its home. */
    for (size_t at = (hole + 1) & mask; map->entries[at].used; at = (at + 1) & mask) {
        const size_t home = home_of(map, map->entries[at].key, map->entries[at].subkey);
        if (((at - home) & mask) >= ((at - hole) & mask)) {
            map->entries[hole] = map->entries[at];
            hole = at;
        }
    }
    map->entries[hole].used = false;
    map->count--;
}

void map_free(struct map *map) {
    space_free(map->space, map->entries, map->capacity * sizeof *map->entries);
    *map = (struct map){.space = map->space};
}
