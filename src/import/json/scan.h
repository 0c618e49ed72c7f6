/* JSON's tokens. The text must be followed by SCAN_PADDING_BYTES quotes, so that no loop needs to test for
 * the end: any parse that runs into them fails within a few bytes, at or beyond the end. */
#ifndef IMPORT_JSON_SCAN_H
#define IMPORT_JSON_SCAN_H

#include "base/cpu.h"
#include "base/text.h"
#include "base/word.h"

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#define SCAN_PADDING_BYTES 64

/* Returns false when memory runs out. The padding does not count in the buffer's length. */
static inline bool scan_pad(struct buffer *text) {
    if (!buffer_reserve(text, SCAN_PADDING_BYTES))
        return false;
    memset(text->data + text->length, '"', SCAN_PADDING_BYTES);
    return true;
}

/* Control characters count as space: files that were sized in advance end in zeros. */
ALWAYS_INLINE bool is_space(char c) {
    return (unsigned char)c <= ' ';
}

ALWAYS_INLINE const char *skip_space(const char *at) {
    while (UNLIKELY(is_space(*at)))
        at++;
    return at;
}

#if defined(__x86_64__)
TARGET_AVX2 static inline const char *find_string_stop_avx2(const char *at) {
    for (;; at += 32) {
        const __m256i bytes = _mm256_loadu_si256((const void *)at);
        const unsigned stops =
            (unsigned)_mm256_movemask_epi8(_mm256_or_si256(_mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('"')),
                                                           _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('\\'))));
        if (LIKELY(stops))
            return at + __builtin_ctz(stops);
    }
}

static inline const char *find_string_stop_sse2(const char *at) {
    for (;; at += 16) {
        const __m128i bytes = _mm_loadu_si128((const void *)at);
        const unsigned stops = (unsigned)_mm_movemask_epi8(_mm_or_si128(
            _mm_cmpeq_epi8(bytes, _mm_set1_epi8('"')), _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\'))));
        if (stops)
            return at + __builtin_ctz(stops);
    }
}
#elif defined(__aarch64__)
static inline const char *find_string_stop_neon(const char *at) {
    for (;; at += 16) {
        const uint8x16_t bytes = vld1q_u8((const uint8_t *)at);
        const uint8x16_t hits = vorrq_u8(vceqq_u8(bytes, vdupq_n_u8('"')), vceqq_u8(bytes, vdupq_n_u8('\\')));
        /* Narrowing leaves four bits for each byte. */
        const uint64_t stops =
            vget_lane_u64(vreinterpret_u64_u8(vshrn_n_u16(vreinterpretq_u16_u8(hits), 4)), 0);
        if (stops)
            return at + __builtin_ctzll(stops) / 4;
    }
}
#endif

/* The next quote or backslash. */
ALWAYS_INLINE const char *find_string_stop(const char *at, enum simd simd) {
#if defined(__x86_64__)
    if (simd == SIMD_AVX2)
        return find_string_stop_avx2(at);
    if (simd == SIMD_SSE2)
        return find_string_stop_sse2(at);
#elif defined(__aarch64__)
    if (simd == SIMD_NEON)
        return find_string_stop_neon(at);
#else
    (void)simd;
#endif
    while (*at != '"' && *at != '\\')
        at++;
    return at;
}

/* How many of a word's first bytes are digits. */
ALWAYS_INLINE unsigned count_digits(uint64_t word) {
    const uint64_t values = word ^ 0x3030303030303030U;
    const uint64_t others = ((values + 0x7676767676767676U) | values) & 0x8080808080808080U;
    return others ? (unsigned)__builtin_ctzll(others) / 8 : 8;
}

/* The number that a word's first `count` digits make: pairs, then fours, then all eight, without a branch. */
ALWAYS_INLINE uint64_t word_to_number(uint64_t word, unsigned count) {
    const unsigned half_shift = 32 - 4 * count;
    word = (word & 0x0f0f0f0f0f0f0f0fU) << half_shift << half_shift;
    word = (word * (10 * 0x100 + 1) >> 8) & 0x00ff00ff00ff00ffU;
    word = (word * (100 * 0x10000 + 1) >> 16) & 0x0000ffff0000ffffU;
    return word * (10000 * 0x100000000U + 1) >> 32;
}

/* Reads up to 16 digits, and returns where they stop. */
ALWAYS_INLINE const char *scan_digits(const char *at, uint64_t *number) {
    static const uint32_t powers[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000};
    const uint64_t word = load_word(at);
    const unsigned count = count_digits(word);
    *number = word_to_number(word, count);
    if (count < 8)
        return at + count;
    const uint64_t next = load_word(at + 8);
    const unsigned more = count_digits(next);
    *number = *number * powers[more] + word_to_number(next, more);
    return at + 8 + more;
}

ALWAYS_INLINE bool ends_member(char c) {
    return c == ',' || c == '}';
}

/* These two read only the commonest spelling, and return NULL for any other. */
ALWAYS_INLINE const char *scan_plain_integer(const char *at, int64_t *value) {
    uint64_t number;
    const char *end = scan_digits(at, &number);
    *value = (int64_t)number;
    return end != at && ends_member(*end) ? end : NULL;
}

ALWAYS_INLINE const char *scan_plain_microseconds(const char *at, int64_t *ns) {
    uint64_t number;
    const char *end = scan_digits(at, &number);
    if (UNLIKELY(end == at))
        return NULL;
    number *= 1000;
    if (*end == '.') {
        const uint64_t word = load_word(end + 1);
        const unsigned count = count_digits(word);
        /* Four decimals, with zeros for those that are missing; the fourth only rounds. */
        const uint64_t kept = word & (((uint64_t)1 << 8 * MIN(count, 4)) - 1);
        number += (word_to_number(kept, 4) + 5) / 10;
        end += 1 + count;
    }
    *ns = (int64_t)number;
    return LIKELY(ends_member(*end) && number <= INT64_MAX) ? end : NULL;
}

/* The end of a bare word: a number, true, null, nan and so on. */
const char *scan_word(const char *at);

/* The length of the comment, of either of C's kinds, that begins the text; more than there is if it may be
 * cut short, and 0 if there is none. The text need not be padded. */
size_t scan_comment(struct text text);

/* The first place from `at` on that is neither space nor comment, or the text's length. It need not be
 * padded. */
size_t scan_next_token(struct text text, size_t at);

/* Appends what the escape at `at` stands for, and returns what follows it; it looks at up to
 * ESCAPE_MAX_BYTES. One that JSON does not know is kept as written, as in a Windows path. */
#define ESCAPE_MAX_BYTES 12
const char *scan_escape(const char *at, struct buffer *out);

#endif
