/* Parquet's encodings of numbers, after Encodings.md of the Parquet format. */
#include "export/parquet/encoding.h"

#include <endian.h>

#include "formats/protobuf.h"

#define GROUP_VALUES 8 /* The hybrid packs whole groups. */
#define SHORTEST_RUN 16
#define MINIBLOCK_VALUES ((size_t)32)
#define MINIBLOCKS 4
#define BLOCK_VALUES (MINIBLOCK_VALUES * MINIBLOCKS)

void encode_zigzag(struct buffer *out, int64_t value) {
    buffer_add_varint(out, value < 0 ? ~((uint64_t)value << 1) : (uint64_t)value << 1);
}

void encode_fixed(struct buffer *out, uint64_t value, size_t bytes) {
    const uint64_t little = htole64(value);
    buffer_add(out, &little, bytes);
}

unsigned encode_bit_width(uint64_t value) {
    return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

/* Packs the values from the lowest bit up, then zeros up to `padded_count`, a multiple of 8. */
static void pack_bits(struct buffer *out, const int64_t *values, size_t count, size_t padded_count,
                      unsigned bit_width) {
    const size_t bytes = padded_count / 8 * bit_width;
    if (bytes == 0 || !buffer_reserve(out, bytes + sizeof(uint64_t)))
        return;
    char *at = memset(out->data + out->length, 0, bytes);
    uint64_t word = 0;
    unsigned filled = 0;
    for (size_t i = 0; i < count; i++) {
        const uint64_t value = (uint64_t)values[i];
        word |= value << filled;
        filled += bit_width;
        if (filled >= 64) {
            word = htole64(word);
            at = mempcpy(at, &word, sizeof word);
            filled -= 64;
            word = filled ? value >> (bit_width - filled) : 0;
        }
    }
    word = htole64(word);
    memcpy(at, &word, sizeof word);
    out->length += bytes;
}

static void add_packed_run(struct buffer *out, const int64_t *values, size_t count, unsigned bit_width) {
    const size_t groups = (count + GROUP_VALUES - 1) / GROUP_VALUES;
    if (groups == 0)
        return;
    buffer_add_varint(out, groups << 1 | 1);
    pack_bits(out, values, count, groups * GROUP_VALUES, bit_width);
}

void encode_hybrid(struct buffer *out, const int64_t *values, size_t count, unsigned bit_width) {
    size_t written = 0;
    /* Runs are sought only a whole number of groups after the last, since padding is for the end alone. */
    for (size_t at = 0; at < count;) {
        size_t end = at + 1;
        while (end < count && values[end] == values[at])
            end++;
        if (end - at < SHORTEST_RUN) {
            at += GROUP_VALUES;
            continue;
        }
        add_packed_run(out, values + written, at - written, bit_width);
        buffer_add_varint(out, (end - at) << 1);
        encode_fixed(out, (uint64_t)values[at], (bit_width + 7) / 8);
        written = at = end;
    }
    add_packed_run(out, values + written, count - written, bit_width);
}

/* Encodes the steps from values[0] to values[count]. All arithmetic wraps, as the format says. */
static void add_delta_block(struct buffer *out, const int64_t *values, size_t count) {
    int64_t deltas[BLOCK_VALUES] = {0};
    int64_t least = INT64_MAX;
    for (size_t i = 0; i < count; i++) {
        deltas[i] = (int64_t)((uint64_t)values[i + 1] - (uint64_t)values[i]);
        least = MIN(least, deltas[i]);
    }
    uint64_t bits[MINIBLOCKS] = {0};
    for (size_t i = 0; i < count; i++) {
        deltas[i] = (int64_t)((uint64_t)deltas[i] - (uint64_t)least);
        bits[i / MINIBLOCK_VALUES] |= (uint64_t)deltas[i];
    }
    encode_zigzag(out, least);
    for (size_t i = 0; i < MINIBLOCKS; i++)
        buffer_add_char(out, (char)encode_bit_width(bits[i]));
    for (size_t i = 0; i < MINIBLOCKS; i++)
        pack_bits(out, deltas + i * MINIBLOCK_VALUES, MINIBLOCK_VALUES, MINIBLOCK_VALUES,
                  encode_bit_width(bits[i]));
}

void encode_deltas(struct buffer *out, const int64_t *values, size_t count) {
    buffer_add_varint(out, BLOCK_VALUES);
    buffer_add_varint(out, MINIBLOCKS);
    buffer_add_varint(out, count);
    encode_zigzag(out, count ? values[0] : 0);
    for (size_t at = 0; at + 1 < count; at += BLOCK_VALUES)
        add_delta_block(out, values + at, MIN(BLOCK_VALUES, count - 1 - at));
}
