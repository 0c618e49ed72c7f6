/* Chooses the vector instructions, once. */
#include "base/cpu.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* Relaxed: threads that race to choose all choose the same. */
static atomic_int chosen = SIMD_KINDS;

static bool available(enum simd kind) {
#if defined(__x86_64__)
    if (kind == SIMD_AVX2)
        return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
               __builtin_cpu_supports("bmi2");
    return kind == SIMD_PORTABLE || kind == SIMD_SSE2;
#elif defined(__aarch64__)
    return kind == SIMD_PORTABLE || kind == SIMD_NEON;
#else
    return kind == SIMD_PORTABLE;
#endif
}

static enum simd choose(void) {
    static const char *const names[SIMD_KINDS] = {"portable", "sse2", "avx2", "neon"};
    const char *wanted = getenv("WEFT_SIMD");
    enum simd best = SIMD_PORTABLE;
    for (enum simd kind = SIMD_PORTABLE; kind < SIMD_KINDS; kind++) {
        if (!available(kind))
            continue;
        if (wanted && strcmp(wanted, names[kind]) == 0)
            return kind;
        best = kind;
    }
    return best;
}

enum simd cpu_simd(void) {
    enum simd kind = (enum simd)atomic_load_explicit(&chosen, memory_order_relaxed);
    if (kind == SIMD_KINDS) {
        kind = choose();
        atomic_store_explicit(&chosen, (int)kind, memory_order_relaxed);
    }
    return kind;
}

bool cpu_use_simd(enum simd kind) {
    if (!available(kind))
        return false;
    atomic_store_explicit(&chosen, (int)kind, memory_order_relaxed);
    return true;
}
