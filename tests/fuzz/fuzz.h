/* What a fuzz target is: one function, which libFuzzer or replay/main.c calls with each input. */
#ifndef WEFT_TESTS_FUZZ_H
#define WEFT_TESTS_FUZZ_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The sample traces, merged; the same store each time. */
struct store *fuzz_sample_store(void);
/* Ends SQL that runs for ever by right: true after a few calls with the same int, which starts at 0. */
bool fuzz_has_run_long(void *questions);
/* An input as a string, which the caller frees. */
char *fuzz_text(const uint8_t *data, size_t size);

static inline void fuzz_require(bool holds, const char *promise) {
    if (holds)
        return;
    fprintf(stderr, "it is not true that %s\n", promise);
    abort();
}

#endif
