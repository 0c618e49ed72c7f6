/* Which vector instructions to use. WEFT_SIMD=portable|sse2|avx2|neon lowers the choice. */
#ifndef BASE_CPU_H
#define BASE_CPU_H

#include <stdbool.h>

enum simd {
    SIMD_PORTABLE,
    SIMD_SSE2,
    SIMD_AVX2,
    SIMD_NEON,
    SIMD_KINDS
};

/* Marks a function that runs only when cpu_simd() is SIMD_AVX2. */
#ifdef __x86_64__
#define TARGET_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))
#else
#define TARGET_AVX2
#endif

enum simd cpu_simd(void);
/* For tests that compare the paths. Returns false, and changes nothing, if this processor lacks it. */
bool cpu_use_simd(enum simd kind);

#endif
