/* What the library knows of an address in the program: the rule for unwinding there, and the id by which
 * records refer to it. That id is a request to the launcher, which reads the binary and names the address.
 * The thread must be busy. */
#ifndef PRELOAD_ADDRESSES_H
#define PRELOAD_ADDRESSES_H

#include "preload/cfi.h"
#include "preload/preload.h"

#define ADDRESS_OWN UINT32_MAX /* In place of an id: it lies in this library, or is not to be recorded. */
#define ADDRESS_CACHE_BITS 14

struct address_info {
    struct cfi_rule rule; /* Where there is none, that of a frame pointer. */
    uint32_t id;
};

/* Any thread may overwrite an entry at any time. `check` tells whose it is, and that it is whole. */
struct address_entry {
    uint64_t check, words[3];
};

_Static_assert(sizeof(struct address_info) <= sizeof((struct address_entry *)0)->words,
               "an entry holds the information");

extern struct address_entry address_cache[1 << ADDRESS_CACHE_BITS] __attribute__((visibility("hidden")));
extern uint64_t address_cache_epoch __attribute__((visibility("hidden"))); /* Grows with each dlclose. */

/* `kind` is RECORD_CODE, RECORD_FUNCTION or RECORD_VARIABLE. The rule is that at `address`, and the id that
 * of `named`, which must always be the same for one address and kind. */
struct address_info address_learn(uintptr_t address, enum record_kind kind, uintptr_t named);

static inline uint64_t address_key(uintptr_t address, enum record_kind kind) {
    return (address ^ (uint64_t)kind << 56) * 0x9e3779b97f4a7c15U;
}

static inline uint64_t address_check(uint64_t key, const uint64_t words[static 3]) {
    return key + LOAD_RELAXED(&address_cache_epoch) + (words[0] ^ words[1] * 3 ^ words[2] << 29);
}

/* A key may be in one entry or its neighbour. */
WEFT_INLINE_ struct address_info address_find(uintptr_t address, enum record_kind kind, uintptr_t named) {
    const uint64_t key = address_key(address, kind);
    for (size_t way = 0; way < 2; way++) {
        const struct address_entry *entry = &address_cache[key >> (64 - ADDRESS_CACHE_BITS) ^ way];
        const uint64_t words[3] = {LOAD_RELAXED(&entry->words[0]), LOAD_RELAXED(&entry->words[1]),
                                   LOAD_RELAXED(&entry->words[2])};
        if (WEFT_LIKELY_(LOAD_RELAXED(&entry->check) == address_check(key, words))) {
            struct address_info info;
            memcpy(&info, words, sizeof info);
            return info;
        }
    }
    return address_learn(address, kind, named);
}

#endif
