#include "sql/executor/group/partitions.h"

#define CACHED_RECORDS (1U << 14)
#define MOST_RECORDS (1U << 20)

bool partitioned_table_deal(struct partitioned_table *table, struct arena *arena) {
    const size_t words = table->table.record_words;
    for (uint32_t number = 0; number < table->table.count; number++) {
        const int64_t *record = key_table_record(&table->table, number);
        /* Not by the highest bits, which place it in the table that merges the partition. */
        struct partition_block **block =
            &table->partitions[key_table_hash(&table->table, record) >> 24 & (PARTITION_COUNT - 1)];
        if (!*block || (*block)->count == PARTITION_BLOCK_RECORDS) {
            struct partition_block *fresh =
                arena_alloc(arena, sizeof *fresh + PARTITION_BLOCK_RECORDS * words * sizeof *record);
            if (!fresh)
                return false;
            fresh->next = *block;
            *block = fresh;
        }
        int64_t *copy = (*block)->records + (*block)->count++ * words;
        for (size_t i = 0; i < words; i++)
            copy[i] = record[i];
    }
    table->records_dealt += table->table.count;
    table->keys_added = 0;
    key_table_clear(&table->table);
    return true;
}

/* A table may grow further while its keys repeat, since it then saves the partitions records. */
bool partitioned_table_expect(struct partitioned_table *table, struct arena *arena, uint32_t count) {
    const uint64_t records = table->table.count;
    const bool pays = records < MOST_RECORDS && table->keys_added > records + records / 16 &&
                      !space_has_spilled(arena->space);
    const bool ok = records + count <= CACHED_RECORDS || pays || partitioned_table_deal(table, arena);
    table->keys_added += count;
    return ok;
}
