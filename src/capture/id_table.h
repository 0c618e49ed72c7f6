/* A record for each thread or process, found by its id. A record stays in its place until it is removed. */
#ifndef CAPTURE_ID_TABLE_H
#define CAPTURE_ID_TABLE_H

#include "base/map.h"
#include "base/vec.h"

struct id_entry {
    int32_t id;
    void *record;
};

/* A zeroed one is empty. */
struct id_table {
    VEC(struct id_entry) entries; /* Removing one moves the last into its place, so visit them backwards. */
    struct map index_of_id;
};

/* NULL if there is none. */
void *id_table_find(const struct id_table *table, int32_t id);
/* The same, but makes a zeroed record of that size if there is none. NULL when memory runs out. */
void *id_table_add(struct id_table *table, int32_t id, size_t bytes);
void id_table_remove(struct id_table *table, int32_t id);
void id_table_free(struct id_table *table);

static inline void *id_table_at(const struct id_table *table, size_t index) {
    return table->entries.items[index].record;
}

#endif
