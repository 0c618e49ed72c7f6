/* The layout of a .weftdb file, which docs/internals/store-format.md specifies:
 *
 *     header | data of all chunks | descriptors of all chunks | directory | note | trailer
 *
 * Each part starts at a multiple of 8, and numbers are little-endian. */
#ifndef STORE_FILE_LAYOUT_H
#define STORE_FILE_LAYOUT_H

#include <assert.h>

#include "base/hash.h"
#include "store/column.h"

#define STORE_MAGIC "\x89WEFTDB\n"
#define STORE_MAGIC_BYTES 8
#define STORE_VERSION 1
#define STORE_ALIGNMENT 8
#define STORE_NAME_BYTES 40
/* The directory's name for the pages of text, as both table and column. */
#define STORE_TEXT_NAME "$text"

struct store_header {
    char magic[STORE_MAGIC_BYTES];
    uint32_t version;
    uint32_t reserved; /* 0. */
};

/* One stored column. Names are padded with NULs, of which there is at least one. */
struct store_entry {
    char table[STORE_NAME_BYTES];
    char column[STORE_NAME_BYTES];
    uint64_t descriptors; /* The offset of its array of struct chunk. */
    uint32_t rows;
    uint32_t reserved; /* 0. */
};

struct store_trailer {
    uint64_t directory; /* Its offset. */
    uint32_t entry_count;
    uint32_t note_bytes;
    uint64_t identity; /* Differs between stores that differ. */
    uint64_t checksum; /* Of all from the directory up to this field. */
    char magic[STORE_MAGIC_BYTES];
};

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "files are mapped as they are");
static_assert(sizeof(struct store_header) == 16 && sizeof(struct chunk) == 40 &&
                  sizeof(struct store_entry) == 96 && sizeof(struct store_trailer) == 40 &&
                  CHUNK_ROWS == 4096,
              "the layout changes only with STORE_VERSION");

static inline uint64_t store_align(uint64_t bytes) {
    return (bytes + STORE_ALIGNMENT - 1) / STORE_ALIGNMENT * STORE_ALIGNMENT;
}

/* The checksum of a chunk whose descriptor lies at `position`. It holds for no other place or store. */
static inline uint64_t store_chunk_checksum(struct chunk chunk, uint64_t data_hash, uint64_t identity,
                                            uint64_t position) {
    chunk.checksum = data_hash;
    return hash_bytes(&chunk, sizeof chunk, identity + position);
}

#endif
