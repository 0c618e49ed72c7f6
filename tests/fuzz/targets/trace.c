/* Fuzzes every trace format, since Weft tells them apart by content: the seeds choose the parser. */
#include "fuzz/fuzz.h"

#include "base/cpu.h"
#include "base/parallel.h"
#include "support/inspect.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    parallel_set_threads(1);
    /* Queries and writers cost many times what the import does, so most inputs go without. */
    const enum inspect_reach reach = size % 8 == 0 ? INSPECT_EVERYTHING : INSPECT_TABLES;
    const struct inspection result = inspect_trace(data, size, reach);
    fuzz_require(!result.broken, result.broken);

    if (size % 8 == 1) {
        const enum simd best = cpu_simd();
        cpu_use_simd(SIMD_PORTABLE);
        const struct inspection portable = inspect_trace(data, size, reach);
        cpu_use_simd(best);
        fuzz_require(portable.status == result.status && portable.digest == result.digest,
                     "vector and portable code agree");
    }
    return 0;
}
