/* A hash table that outgrows the processor's caches is slow, and one that outgrows memory is hopeless. So a
 * thread's table is emptied whenever it gets large, and its records are dealt out by their hashes into
 * partitions. Equal keys meet in one partition, which is small enough to be merged on its own. Partitions are
 * only appended to and read through, so they spill well. */
#ifndef SQL_EXECUTOR_GROUP_PARTITIONS_H
#define SQL_EXECUTOR_GROUP_PARTITIONS_H

#include "sql/executor/key_table.h"

#define PARTITION_BITS 8
#define PARTITION_COUNT (1U << PARTITION_BITS)
#define PARTITION_BLOCK_RECORDS 256

struct partition_block {
    struct partition_block *next;
    size_t count;
    int64_t records[];
};

/* One thread's. Start it zeroed, and then start its table. */
struct partitioned_table {
    struct key_table table;
    uint64_t keys_added; /* Since the table was last empty. */
    uint64_t records_dealt;
    struct partition_block *partitions[PARTITION_COUNT];
};

/* Empties the table into the partitions, whose blocks come from the arena. Returns false when memory runs
 * out. */
bool partitioned_table_deal(struct partitioned_table *table, struct arena *arena);
/* Call it before adding so many keys. It deals the records out if that is due. */
bool partitioned_table_expect(struct partitioned_table *table, struct arena *arena, uint32_t count);

#endif
