/* While the keys are single words that lie close together, as ids and the ids of texts do, each has a slot of
 * its own and is found without a hash. Otherwise it is open addressing with linear probing. Room for a whole
 * vector is made first, so that the loops never grow the table. */
#include "sql/executor/key_table.h"

#define LEAST_SLOT_BITS 4
/* Up to this size slots are cheap, and a sparse table spares the processor wrong guesses at collisions.
 * Beyond it they miss the cache, and are asked for ahead. */
#define CACHED_SLOT_BITS 15
/* Keys lie close together if they span no more than this, and so much more for each. */
#define SMALL_SPAN 16384
#define SPAN_FOR_A_KEY 16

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
    table->is_direct = false;
}

/* The least and the greatest of some keys, without NULL. */
struct key_span {
    int64_t low, high;
};

static struct key_span widen(struct key_span span, const int64_t *keys, size_t count, size_t stride) {
    for (size_t i = 0; i < count; i++) {
        const int64_t key = keys[i * stride];
        span.low = MIN(span.low, key == CELL_NULL ? INT64_MAX : key);
        span.high = MAX(span.high, key);
    }
    return span;
}

/* The first slot is NULL's, and the last stays empty, for every key that is out of range. */
static inline size_t direct_slot(uint64_t base, size_t last, int64_t key) {
    const uint64_t distance = (uint64_t)key - base;
    return key == CELL_NULL ? 0 : distance < last - 1 ? distance + 1 : last;
}

/* Makes new slots, for the records and for keys to come. */
static bool rebuild(struct key_table *table, const int64_t *keys, uint32_t count) {
    const size_t most = (size_t)table->count + count;
    struct key_span span = {INT64_MAX, INT64_MIN};
    if (table->key_words == 1)
        span = widen(widen(span, keys, count, 1), table->records.items, table->count, table->record_words);
    const uint64_t length = span.low <= span.high ? (uint64_t)span.high - (uint64_t)span.low : 0;
    const bool is_direct =
        table->key_words == 1 && length <= MIN(SMALL_SPAN + most * SPAN_FOR_A_KEY, NO_ROW / 8);
    unsigned bits = LEAST_SLOT_BITS;
    while ((is_direct ? length + length / 2 + 4 : most * (bits < CACHED_SLOT_BITS ? 4 : 2)) > (size_t)1
                                                                                                  << bits)
        bits++;
    uint32_t *slots = space_alloc(table->records.space, sizeof *slots << bits);
    if (!slots)
        return false;
    const size_t mask = ((size_t)1 << bits) - 1;
    table->base = (uint64_t)span.low - (mask - 2 - length) / 4; /* Keys mostly rise. */
    for (uint32_t number = 0; number < table->count; number++) {
        const int64_t *record = key_table_record(table, number);
        size_t at = is_direct ? direct_slot(table->base, mask, *record)
                              : key_table_hash(table, record) >> (64 - bits);
        while (slots[at])
            at = (at + 1) & mask;
        slots[at] = number + 1;
    }
    space_free(table->records.space, table->slots, sizeof *slots << table->slot_bits);
    table->slots = slots;
    table->slot_bits = bits;
    table->is_direct = is_direct;
    return true;
}

/* Stops at a key that is out of range, and returns how many it has done. */
static uint32_t add_directly(struct key_table *table, const int64_t *keys, uint32_t count,
                             uint32_t *restrict numbers) {
    uint32_t *restrict slots = table->slots;
    const size_t last = ((size_t)1 << table->slot_bits) - 1;
    const uint64_t base = table->base;
    for (uint32_t i = 0; i < count; i++) {
        const size_t at = direct_slot(base, last, keys[i]);
        if (UNLIKELY(!slots[at])) {
            if (at == last)
                return i;
            int64_t *record = key_table_record(table, table->count);
            record[0] = keys[i];
            for (size_t k = 1; k < table->record_words; k++)
                record[k] = 0;
            slots[at] = ++table->count;
        }
        numbers[i] = slots[at] - 1;
    }
    return count;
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
    const size_t most = (size_t)table->count + count;
    if (most >= NO_ROW / 2 || !vec_reserve(&table->records, most * table->record_words))
        return false;
    static const int64_t no_words[VECTOR_ROWS];
    const int64_t *first_words = table->key_words ? keys[0] : no_words;
    if (table->is_direct && add_directly(table, first_words, count, numbers) == count)
        return true;
    const bool is_full = most * (table->slot_bits < CACHED_SLOT_BITS ? 4 : 2) > (size_t)1 << table->slot_bits;
    if ((table->is_direct || is_full || !table->slots) && !rebuild(table, first_words, count))
        return false;
    if (table->is_direct)
        add_directly(table, first_words, count, numbers);
    else
        table->count = look_up_any(table, keys, true, count, numbers);
    return true;
}

void key_table_find(const struct key_table *table, const int64_t *const *keys, uint32_t count,
                    uint32_t *restrict numbers) {
    const size_t last = ((size_t)1 << table->slot_bits) - 1;
    if (!table->count)
        memset(numbers, 0xff, count * sizeof *numbers);
    else if (!table->is_direct)
        look_up_any(table, keys, false, count, numbers);
    for (uint32_t i = 0; table->count && table->is_direct && i < count; i++)
        numbers[i] = table->slots[direct_slot(table->base, last, keys[0][i])] - 1;
}
