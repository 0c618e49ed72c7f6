/* The hash that rings and recordings use. docs/internals/format-recording.md specifies it. */
#ifndef RING_HASH_H
#define RING_HASH_H

#include <string.h>

#include "wire/recording.h"

/* The checksum of chunks, and the hash of definitions. */
static inline uint64_t wire_hash(const void *data, size_t bytes, uint64_t seed) {
    const unsigned char *at = data;
    uint64_t hash = (seed ^ bytes) * 0x9e3779b97f4a7c15U + 1;
    for (; bytes >= 8; at += 8, bytes -= 8) {
        uint64_t word;
        memcpy(&word, at, 8);
        hash = (hash ^ word) * 0xd6e8feb86659fd93U;
        hash ^= hash >> 32;
    }
    uint64_t tail = 0;
    if (bytes == 4) /* As all fields end; a copy of a known size is no call. */
        memcpy(&tail, at, 4);
    else if (bytes > 0)
        memcpy(&tail, at, bytes);
    hash = (hash ^ tail) * 0xd6e8feb86659fd93U;
    return hash ^ hash >> 32;
}

static inline uint32_t chunk_header_checksum(const struct chunk_header *header) {
    return (uint32_t)wire_hash(header, offsetof(struct chunk_header, header_checksum), 0);
}

#endif
