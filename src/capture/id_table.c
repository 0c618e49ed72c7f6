/* See id_table.h. */
#include "capture/id_table.h"

#include "base/mem.h"

void *id_table_find(const struct id_table *table, int32_t id) {
    const uint32_t index = map_get(&table->index_of_id, (uint32_t)id, 0);
    return index == MAP_ABSENT ? NULL : id_table_at(table, index);
}

void *id_table_add(struct id_table *table, int32_t id, size_t bytes) {
    void *record = id_table_find(table, id);
    if (record)
        return record;
    record = mem_zeroed(1, bytes);
    if (!record || !vec_reserve(&table->entries, table->entries.count + 1) ||
        !map_put(&table->index_of_id, (uint32_t)id, 0, (uint32_t)table->entries.count)) {
        mem_free(record);
        return NULL;
    }
    table->entries.items[table->entries.count++] = (struct id_entry){id, record};
    return record;
}

void id_table_remove(struct id_table *table, int32_t id) {
    const uint32_t index = map_get(&table->index_of_id, (uint32_t)id, 0);
    if (index == MAP_ABSENT)
        return;
    mem_free(id_table_at(table, index));
    map_remove(&table->index_of_id, (uint32_t)id, 0);
    table->entries.items[index] = table->entries.items[--table->entries.count];
    if (index < table->entries.count) /* The map has room, since it just gave up a key. */
        (void)map_put(&table->index_of_id, (uint32_t)table->entries.items[index].id, 0, index);
}

void id_table_free(struct id_table *table) {
    for (size_t i = 0; i < table->entries.count; i++)
        mem_free(id_table_at(table, i));
    vec_free(&table->entries);
    map_free(&table->index_of_id);
}
