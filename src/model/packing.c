/* Packing by byte shuffles, with AVX2 or by table. Both give the same bytes. */
#include "model/packing.h"

#include <string.h>

#include "base/cpu.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#define HALF 16
#define NOT_KEPT 0x80

_Static_assert(sizeof(struct event) == (size_t)2 * HALF, "an event is two halves without padding");

/* A half as one vector, of whatever instructions the compiler has. */
typedef uint64_t half_bits __attribute__((vector_size(HALF), aligned(8), may_alias));

/* Sets the layout, and for each kept byte where in its half it comes from. */
static void plan(const struct event *events, size_t count, struct packed_block *block, uint8_t *sources) {
    const half_bits *halves = (const half_bits *)events;
    half_bits varied_first = {0}, varied_second = {0};
    for (size_t i = 0; i < 2 * count; i += 2) {
        varied_first |= halves[i] ^ halves[0];
        varied_second |= halves[i + 1] ^ halves[1];
    }
    uint8_t varied_bytes[sizeof *events];
    memcpy(varied_bytes, &varied_first, HALF);
    memcpy(varied_bytes + HALF, &varied_second, HALF);
    *block = (struct packed_block){.first = events[0], .count = (uint32_t)count};
    uint8_t kept[2] = {0};
    for (size_t byte = 0; byte < sizeof varied_bytes; byte++) {
        const size_t half = byte / HALF;
        block->shuffle[byte] = varied_bytes[byte] ? kept[half] : NOT_KEPT;
        if (varied_bytes[byte])
            sources[half * HALF + kept[half]++] = byte % HALF;
    }
    block->first_half_bytes = kept[0];
    block->stride = (uint8_t)(kept[0] + kept[1]);
}

/* For each byte of a packed event, its place in the whole one. */
static void list_kept(const struct packed_block *block, uint8_t *kept) {
    for (uint8_t byte = 0, count = 0; count < block->stride; byte++)
        if (block->shuffle[byte] != NOT_KEPT)
            kept[count++] = byte;
}

static void pack_portable(const struct event *events, struct packed_block *block) {
    uint8_t kept[sizeof *events] = {0};
    list_kept(block, kept);
    unsigned char *restrict out = block->bytes;
    for (size_t i = 0, stride = block->stride; i < block->count; i++)
        for (size_t k = 0; k < stride; k++)
            *out++ = ((const unsigned char *)&events[i])[kept[k]];
}

static void unpack_portable(const struct packed_block *block, const unsigned char *restrict in, size_t count,
                            struct event *events) {
    uint8_t kept[sizeof *events] = {0};
    list_kept(block, kept);
    for (size_t i = 0, stride = block->stride; i < count; i++) {
        events[i] = block->first;
        for (size_t k = 0; k < stride; k++)
            ((unsigned char *)&events[i])[kept[k]] = *in++;
    }
}

#ifdef __x86_64__
/* Each store overwrites the excess of the one before. */
TARGET_AVX2 static void pack_avx2(const struct event *events, struct packed_block *block,
                                  const uint8_t *sources) {
    const __m256i shuffle = _mm256_loadu_si256((const void *)sources);
    const size_t count = block->count, second = block->first_half_bytes, stride = block->stride;
    unsigned char *out = block->bytes;
    for (size_t i = 0; i < count; i++, out += stride) {
        const __m256i kept = _mm256_shuffle_epi8(_mm256_loadu_si256((const void *)&events[i]), shuffle);
        _mm_storeu_si128((void *)out, _mm256_castsi256_si128(kept));
        _mm_storeu_si128((void *)(out + second), _mm256_extracti128_si256(kept, 1));
    }
}

TARGET_AVX2 static void unpack_avx2(const struct packed_block *block, const unsigned char *in, size_t count,
                                    struct event *events) {
    const __m256i shuffle = _mm256_loadu_si256((const void *)block->shuffle);
    const __m256i constant = _mm256_and_si256(_mm256_loadu_si256((const void *)&block->first),
                                              _mm256_cmpgt_epi8(_mm256_setzero_si256(), shuffle));
    const size_t second = block->first_half_bytes, stride = block->stride;
    for (size_t i = 0; i < count; i++, in += stride) {
        const __m256i kept = _mm256_loadu2_m128i((const void *)(in + second), (const void *)in);
        _mm256_storeu_si256((void *)&events[i],
                            _mm256_or_si256(_mm256_shuffle_epi8(kept, shuffle), constant));
    }
}
#else
#define pack_avx2(events, block, sources) pack_portable(events, block)
#define unpack_avx2 unpack_portable
#endif

size_t events_pack(const struct event *events, size_t count, struct packed_block *block) {
    uint8_t sources[sizeof *events] = {0};
    plan(events, count, block, sources);
    if (cpu_simd() == SIMD_AVX2)
        pack_avx2(events, block, sources);
    else
        pack_portable(events, block);
    memset(block->bytes + count * block->stride, 0, PACKING_SLACK_BYTES);
    return offsetof(struct packed_block, bytes) + count * block->stride + PACKING_SLACK_BYTES;
}

void events_unpack(const struct packed_block *block, size_t first, size_t count, struct event *events) {
    const unsigned char *in = block->bytes + first * block->stride;
    if (cpu_simd() == SIMD_AVX2)
        unpack_avx2(block, in, count, events);
    else
        unpack_portable(block, in, count, events);
}
