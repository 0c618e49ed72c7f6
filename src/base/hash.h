/* Hashes that are the same on every machine and in every release: stores and stack ids depend on them. */
#ifndef BASE_HASH_H
#define BASE_HASH_H

#include "base/text.h"

struct hash128 {
    uint64_t low, high;
};

uint64_t hash_bytes(const void *data, size_t bytes, uint64_t seed);
struct hash128 hash_bytes_wide(const void *data, size_t bytes);

/* No text at all gives 0. */
static inline uint64_t hash_text(struct text text) {
    return text.data ? hash_bytes(text.data, text.length, 0) : 0;
}

/* Mixes two words into one; their order matters. */
static inline uint64_t hash_pair(uint64_t first, uint64_t second) {
    uint64_t mixed = (first ^ (first >> 29) ^ 0x243f6a8885a308d3U) * 0x9e3779b97f4a7c15U + second;
    mixed = (mixed ^ (mixed >> 32)) * 0xd6e8feb86659fd93U;
    return mixed ^ (mixed >> 32);
}

#endif
