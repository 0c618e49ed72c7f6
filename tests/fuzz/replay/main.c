/* Gives a fuzz target the files on the command line, with any compiler and without libFuzzer. */
#include "fuzz/fuzz.h"

#include "support/support.h"

#include <string.h>

int main(int argc, char **argv) {
    fuzz_require(argc > 1, "there are inputs to replay");
    for (int i = 1; i < argc; i++) {
        size_t size;
        const char *bytes = test_read_file(argv[i], &size);
        uint8_t *exact =
            malloc(size ? size : 1); /* No slack, so that a sanitizer sees a read past the end. */
        fuzz_require(exact, "there is memory");
        fprintf(stderr, "%s\n", argv[i]);
        LLVMFuzzerTestOneInput(memcpy(exact, bytes, size), size);
        free(exact);
    }
    return 0;
}
