/* Reads any bytes as a trace and looks at everything that comes out: for fuzzers and fault tests. */
#ifndef WEFT_TESTS_INSPECT_H
#define WEFT_TESTS_INSPECT_H

#include <stdbool.h>
#include <stddef.h>
#include <weft/status.h>

enum inspect_reach {
    INSPECT_TABLES,    /* Import, and read every cell. */
    INSPECT_EVERYTHING /* Also run queries, analyses and every writer. */
};

struct inspection {
    weft_status status;
    weft_error err;
    uint64_t digest; /* Of all rows but the stats: equal for equal results. */
    uint32_t slices; /* How many there are. */
    uint32_t samples;
    bool reports_loss;  /* Whether the stats say that something is missing or faulty. */
    const char *broken; /* The promise that Weft did not keep, whatever the input was; or NULL. */
};

struct inspection inspect_trace(const void *bytes, size_t length, enum inspect_reach reach);

#endif
