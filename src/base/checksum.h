/* Comparing checksums, which a fuzzer's build leaves out: it would never get past one. */
#ifndef BASE_CHECKSUM_H
#define BASE_CHECKSUM_H

#include <stdbool.h>
#include <stdint.h>

static inline bool checksums_agree(uint64_t stored, uint64_t computed) {
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
    computed = stored;
#endif
    return stored == computed;
}

#endif
