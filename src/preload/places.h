/* What the library knows of an address in the program: the rule for unwinding there, and the id by which
 * records refer to it. That id is a request to the launcher, which reads the binary and names the address.
 * The thread must be busy. */
#ifndef PRELOAD_PLACES_H
#define PRELOAD_PLACES_H

#include "preload/cfi.h"
#include "preload/preload.h"

#define PLACE_OWN UINT32_MAX /* In place of an id: it lies in this library, or is not to be recorded. */
#define PLACE_CACHE_BITS 14

struct place {
    struct cfi_rule rule; /* Where there is none, that of a frame pointer. */
    uint32_t id;
};

/* Any thread may overwrite an entry at any time. `check` tells whose it is, and that it is whole. */
struct place_entry {
    uint64_t check, words[3];
};

_Static_assert(sizeof(struct place) <= sizeof((struct place_entry *)0)->words, "an entry holds a place");

extern struct place_entry places_cache[1 << PLACE_CACHE_BITS] __attribute__((visibility("hidden")));
extern uint64_t places_unloads __attribute__((visibility("hidden"))); /* Grows with each dlclose. */

/* `kind` is RECORD_CODE, RECORD_FUNCTION or RECORD_VARIABLE. The rule is that at `address`, and the id that
 * of `named`, which must always be the same for one address and kind. */
struct place places_learn(uintptr_t address, enum record_kind kind, uintptr_t named);

static inline uint64_t place_key(uintptr_t address, enum record_kind kind) {
    return (address ^ (uint64_t)kind << 56) * 0x9e3779b97f4a7c15U;
}

static inline uint64_t place_check(uint64_t key, const uint64_t words[static 3]) {
    return key + LOAD_RELAXED(&places_unloads) + (words[0] ^ words[1] * 3 ^ words[2] << 29);
}

/* A key may be in one entry or its neighbour. */
WEFT_INLINE_ struct place places_find(uintptr_t address, enum record_kind kind, uintptr_t named) {
    const uint64_t key = place_key(address, kind);
    for (size_t way = 0; way < 2; way++) {
        const struct place_entry *entry = &places_cache[key >> (64 - PLACE_CACHE_BITS) ^ way];
        const uint64_t words[3] = {LOAD_RELAXED(&entry->words[0]), LOAD_RELAXED(&entry->words[1]),
                                   LOAD_RELAXED(&entry->words[2])};
        if (WEFT_LIKELY_(LOAD_RELAXED(&entry->check) == place_check(key, words))) {
            struct place place;
            memcpy(&place, words, sizeof place);
            return place;
        }
    }
    return places_learn(address, kind, named);
}

#endif
