/* A ring's definitions: an append-only list of trace points, strings and descriptors.
 *
 * An entry is claimed by writing its size, and marked ready when it is whole, so a writer that dies in
 * between leaves a hole that others can step over. A hash table of places makes equal entries one. */
#include "ring/ring.h"

#define INTERN_PROBES 16

uint32_t ring_definition_head(const struct ring *ring, uint32_t at) {
    if (at >= ring->definition_words)
        return 0;
    /* define:B pairs with define:A; a ready entry is whole. */
    const uint32_t head = __atomic_load_n(&ring->definitions[at], __ATOMIC_ACQUIRE);
    const uint32_t words = definition_words(head);
    const bool sound = words >= DEFINITION_HEAD_WORDS && words <= DEFINITION_MAX_WORDS &&
                       words <= ring->definition_words - at;
    return sound ? head : 0;
}

struct field_reader ring_definition_fields(const struct ring *ring, uint32_t at, uint32_t head,
                                           uint32_t *words) {
    const uint32_t count = definition_words(head) - DEFINITION_HEAD_WORDS;
    for (uint32_t i = 0; i < count; i++)
        words[i] = LOAD_RELAXED(&ring->definitions[at + DEFINITION_HEAD_WORDS + i]);
    return (struct field_reader){(const unsigned char *)words, (const unsigned char *)(words + count)};
}

uint32_t *ring_define_entry(const struct ring *ring, enum record_kind kind, const struct field_writer *fields,
                            enum definition_share share) {
    const uint32_t words = DEFINITION_HEAD_WORDS + fields->count;
    const uint32_t head = words << 10 | (uint32_t)kind << 4;
    const uint32_t limit = ring->definition_words / 4 * share;
    uint32_t at = LOAD_RELAXED(&ring->header->definitions_end);
    for (;;) {
        uint32_t found = 0;
        if (words > DEFINITION_MAX_WORDS || at > limit || words > limit - at)
            return NULL;
        /* Relaxed: the claim publishes nothing but the size, which is in the word itself. */
        if (__atomic_compare_exchange_n(&ring->definitions[at], &found, head, false, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED))
            break;
        if (definition_words(found) == 0)
            return NULL;
        at += definition_words(found);
    }
    STORE_RELAXED(&ring->header->definitions_end, at + words);
    uint32_t *entry = ring->definitions + at;
    STORE_RELAXED(&entry[1], ADD_RELAXED(&ring->header->next_id, 1) & MAX_DEFINITION_ID);
    for (uint32_t i = 0; i < fields->count; i++)
        STORE_RELAXED(&entry[DEFINITION_HEAD_WORDS + i], fields->words[i]);
    /* define:A pairs with define:B. */
    __atomic_store_n(entry, head | DEFINITION_READY, __ATOMIC_RELEASE);
    return entry;
}

uint32_t ring_define(const struct ring *ring, enum record_kind kind, const struct field_writer *fields,
                     enum definition_share share) {
    return definition_id(ring_define_entry(ring, kind, fields, share));
}

static bool definition_equals(const struct ring *ring, uint32_t at, enum record_kind kind,
                              const struct field_writer *fields) {
    const uint32_t head = ring_definition_head(ring, at);
    if (!(head & DEFINITION_READY) || definition_kind(head) != kind ||
        definition_words(head) != DEFINITION_HEAD_WORDS + fields->count)
        return false;
    for (uint32_t i = 0; i < fields->count; i++) {
        if (LOAD_RELAXED(&ring->definitions[at + DEFINITION_HEAD_WORDS + i]) != fields->words[i])
            return false;
    }
    return true;
}

/* Two threads may race to add one entry. Both ids then mean the same, which does no harm. The table's words
 * are relaxed, since an entry's own head says whether it is ready. */
uint32_t *ring_intern_entry(const struct ring *ring, enum record_kind kind, const struct field_writer *fields,
                            enum definition_share share) {
    const uint32_t hash = (uint32_t)wire_hash(fields->words, (size_t)fields->count * 4, kind);
    uint32_t *slot = NULL;
    for (uint32_t probe = 0; probe < INTERN_PROBES; probe++) {
        slot = &ring->table[(hash + probe) & (ring->table_slots - 1)];
        const uint32_t place = LOAD_RELAXED(slot);
        if (place == 0)
            break;
        if (definition_equals(ring, place - 1, kind, fields))
            return ring->definitions + place - 1;
    }
    uint32_t *entry = ring_define_entry(ring, kind, fields, share);
    if (entry)
        STORE_RELAXED(slot, (uint32_t)(entry - ring->definitions) + 1);
    return entry;
}

uint32_t ring_intern(const struct ring *ring, enum record_kind kind, const struct field_writer *fields,
                     enum definition_share share) {
    return definition_id(ring_intern_entry(ring, kind, fields, share));
}
