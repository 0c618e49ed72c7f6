/* A hash table of records, each some 64-bit words of which the first are its key. Records are numbered in the
 * order in which they came, and are looked up a vector at a time. */
#ifndef SQL_EXECUTOR_KEY_TABLE_H
#define SQL_EXECUTOR_KEY_TABLE_H

#include "sql/executor/vector.h"

#define KEY_TABLE_MAX_KEY_WORDS 32

struct key_table {
    uint32_t key_words, record_words;
    uint32_t count;
    VEC(int64_t) records;
    uint32_t *slots; /* A record's number plus one, or 0. */
    unsigned slot_bits;
    bool is_direct; /* A key's slot is its distance from */
    uint64_t base;  /* this, and not its hash. */
};

void key_table_init(struct key_table *table, struct space *space, int key_words, int other_words);
/* Drops the records, and keeps the memory. */
void key_table_clear(struct key_table *table);
void key_table_free(struct key_table *table);

/* Key i is keys[0][i], keys[1][i] and so on, for at most VECTOR_ROWS keys. These set numbers[i] to its
 * record. The first adds one, zeroed after its key, for each new key, and returns false when memory runs out.
 * The second gives NO_ROW for those, and any thread may call it. */
bool key_table_add(struct key_table *table, const int64_t *const *keys, uint32_t count, uint32_t *numbers);
void key_table_find(const struct key_table *table, const int64_t *const *keys, uint32_t count,
                    uint32_t *numbers);

static inline int64_t *key_table_record(const struct key_table *table, uint32_t number) {
    return table->records.items + (size_t)number * table->record_words;
}

/* The table uses its highest bits. */
uint64_t key_table_hash(const struct key_table *table, const int64_t *record);

#endif
