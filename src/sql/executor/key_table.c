/* Open addressing with linear probing. Room for a whole vector is made first, so that the loops never grow
 * it. */
#include "sql/executor/key_table.h"

#define LEAST_SLOT_BITS 4
/* Up to this size slots are cheap, and a sparse table spares the processor wrong guesses at collisions.
 * Beyond it they miss the cache, and are asked for ahead. */
#define CACHED_SLOT_BITS 15

static inline uint64_t mix(uint64_t hash, int64_t word) {
    hash = (hash ^ (uint64_t)word) * 0x9e3779b97f4a7c15U;
    return (hash ^ hash >> 32) * 0xd6e8feb86659fd93U;
}

uint64_t key_table_hash(const struct key_table *table, const int64_t *record) {
    uint64_t hash = 0;
    for (uint32_t k = 0; k < table->key_words; k++)
        hash = mix(hash, record[k]);
    return hash;
}

void key_table_init(struct key_table *table, struct space *space, int key_words, int other_words) {
    *table = (struct key_table){.key_words = (uint32_t)key_words,
                                .record_words = (uint32_t)MAX(key_words + other_words, 1),
                                .records.space = space};
}

void key_table_clear(struct key_table *table) {
    if (table->slots)
        memset(table->slots, 0, sizeof *table->slots << table->slot_bits);
    table->count = 0;
}

void key_table_free(struct key_table *table) {
    space_free(table->records.space, table->slots, sizeof *table->slots << table->slot_bits);
    vec_free(&table->records);
    table->slots = NULL;
    table->count = table->slot_bits = 0;
}

static bool make_room(struct key_table *table, uint32_t more) {
    const size_t most = (size_t)table->count + more;
    if (most >= NO_ROW / 2 || !vec_reserve(&table->records, most * table->record_words))
        return false;
    unsigned bits = MAX(table->slot_bits, LEAST_SLOT_BITS);
    while (most * (bits < CACHED_SLOT_BITS ? 4 : 2) > (size_t)1 << bits)
        bits++;
    if (bits == table->slot_bits)
        return true;
    uint32_t *slots = space_alloc(table->records.space, sizeof *slots << bits);
    if (!slots)
        return false;
    const size_t mask = ((size_t)1 << bits) - 1;
    for (uint32_t number = 0; number < table->count; number++) {
        size_t at = key_table_hash(table, key_table_record(table, number)) >> (64 - bits);
        while (slots[at])
            at = (at + 1) & mask;
        slots[at] = number + 1;
    }
    space_free(table->records.space, table->slots, sizeof *slots << table->slot_bits);
    table->slots = slots;
    table->slot_bits = bits;
    return true;
}

/* Returns the new count of records. The callers give constants, so that each gets a loop of its own. */
ALWAYS_INLINE uint32_t look_up(const struct key_table *table, const int64_t *const *keys, uint32_t key_words,
                               bool adds, uint32_t count, uint32_t *restrict numbers) {
    uint32_t *restrict slots = table->slots;
    int64_t *restrict records = table->records.items;
    const size_t stride = table->record_words;
    const unsigned bits = table->slot_bits;
    const uint32_t mask = (uint32_t)(((size_t)1 << bits) - 1);
    uint32_t total = table->count;
    for (uint32_t i = 0; i < count; i++) {
        uint64_t hash = 0;
        for (uint32_t k = 0; k < key_words; k++)
            hash = mix(hash, keys[k][i]);
        numbers[i] = (uint32_t)(hash >> (64 - bits));
    }
    for (uint32_t i = 0; bits > CACHED_SLOT_BITS && i < count; i++)
        __builtin_prefetch(&records[(size_t)(MAX(slots[numbers[i]], 1) - 1) * stride]);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t at = numbers[i];
        for (; slots[at]; at = (at + 1) & mask) {
            const int64_t *record = &records[(slots[at] - 1) * stride];
            bool is_equal = true;
            for (uint32_t k = 0; k < key_words; k++)
                is_equal &= record[k] == keys[k][i];
            if (LIKELY(is_equal))
                break;
        }
        if (adds && !slots[at]) {
            int64_t *record = &records[total * stride];
            for (uint32_t k = 0; k < key_words; k++)
                record[k] = keys[k][i];
            for (size_t k = key_words; k < stride; k++)
                record[k] = 0;
            slots[at] = ++total;
        }
        numbers[i] = slots[at] - 1;
    }
    return total;
}

ALWAYS_INLINE uint32_t look_up_any(const struct key_table *table, const int64_t *const *keys, bool adds,
                                   uint32_t count, uint32_t *numbers) {
    if (table->key_words == 1)
        return look_up(table, keys, 1, adds, count, numbers);
    return table->key_words == 2 ? look_up(table, keys, 2, adds, count, numbers)
                                 : look_up(table, keys, table->key_words, adds, count, numbers);
}

bool key_table_add(struct key_table *table, const int64_t *const *keys, uint32_t count, uint32_t *numbers) {
    if (!make_room(table, count))
        return false;
    table->count = look_up_any(table, keys, true, count, numbers);
    return true;
}

void key_table_find(const struct key_table *table, const int64_t *const *keys, uint32_t count,
                    uint32_t *numbers) {
    if (table->count)
        look_up_any(table, keys, false, count, numbers);
    else
        memset(numbers, 0xff, count * sizeof *numbers);
}
